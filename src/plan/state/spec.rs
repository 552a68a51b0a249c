//! What keeps a service from being created, or changed, as its spec asks.

use super::{Label, Obstacle, Reason, Who};
use crate::{
    api::{Finding, Key},
    plan::{difference::Edit, few::Few, ledger::Admits, resource::Resource},
    yashan::{
        error::DbError,
        names::{Ident, Scn},
    },
};

/// `incarnation` is always the present one. Starting over takes the next.
#[derive(Clone, Debug)]
pub enum SpecObstacle {
    /// With the parser's words.
    Invalid(String),
    Suspended,
    DatabaseIsDeleted,
    IncarnationLowered {
        incarnation: i64,
    },

    // The start point.
    AsksForFuture {
        start: Scn,
        incarnation: i64,
    },
    StartsInFuture {
        start: Scn,
        incarnation: i64,
    },
    AdoptsFuture {
        start: Scn,
    },
    /// The client has no offset, so it would begin at a snapshot of its own.
    StartIsIgnored {
        incarnation: i64,
    },
    OtherStartPoint {
        /// `None` if the service is not this resource's yet.
        incarnation: Option<i64>,
    },
    /// With the database's words.
    StartRefused {
        error: String,
        way_out: WayOut,
    },

    // Who may attach.
    /// A new service would admit any user. The present one admits `only` that user or, with `None`, may admit only one.
    LiftsRestriction {
        only: Option<String>,
    },
    OtherConnectUser {
        admits: Admits,
        /// `None` if the service is not this resource's yet.
        incarnation: Option<i64>,
    },
    /// `found` is the Secret's user, if the database has shown that it is a user's name and no password.
    OtherUserInSecret {
        admitted: String,
        secret: Key,
        found: Option<Ident>,
        incarnation: i64,
    },
    UnnamedClient,

    // Tables and parameters.
    PreflightFailed(Few<Finding>),
    EditHeld(Few<Finding>),
    ScopeUnreadable(DbError),
    Narrowed {
        incarnation: i64,
    },
    DriftPersists(Few<Edit>),
}

/// What a person can do about a start point that the database refuses.
#[derive(Clone, Copy, Debug)]
pub enum WayOut {
    /// The operator has itself started over so many times.
    FindCause {
        attempts: u8,
    },
    ChangeStartScn {
        incarnation: i64,
    },
    StartOver {
        incarnation: i64,
    },
}

impl SpecObstacle {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Spec(Who::of(resource), self.into())
    }

    pub(super) fn label(&self) -> Label {
        match self {
            Self::Invalid(_)
            | Self::IncarnationLowered { .. }
            | Self::LiftsRestriction { .. }
            | Self::UnnamedClient => Reason::InvalidSpec.stalled(),
            Self::Suspended => Reason::Suspended.waiting(),
            Self::DatabaseIsDeleted => Reason::DatabaseNotFound.stalled(),
            Self::AsksForFuture { .. }
            | Self::StartsInFuture { .. }
            | Self::AdoptsFuture { .. }
            | Self::StartIsIgnored { .. }
            | Self::StartRefused { .. } => Reason::InvalidStart.stalled(),
            Self::OtherStartPoint { .. } | Self::OtherConnectUser { .. } | Self::OtherUserInSecret { .. } => {
                Reason::Conflict.stalled()
            }
            Self::PreflightFailed(_) | Self::EditHeld(_) => Reason::PreflightFailed.stalled(),
            Self::ScopeUnreadable(_) => Reason::MissingGrant.stalled(),
            Self::Narrowed { .. } => Reason::ScopeNarrowed.stalled(),
            Self::DriftPersists(_) => Reason::DriftPersists.stalled(),
        }
    }
}
