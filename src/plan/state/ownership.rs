//! What keeps a resource from having the service that it names.

use super::{Label, Obstacle, Reason, Who};
use crate::{
    api::Key,
    plan::{few::Few, resource::Resource},
    yashan::{error::DbError, names::ServerName},
};

#[derive(Clone, Debug)]
pub enum OwnershipObstacle {
    // The name is another's.
    TakenBy {
        owner: Key,
    },
    MovedAway {
        owner: Key,
        way_back: WayBack,
    },
    OfLogicalStandby,
    NotAskedToAdopt {
        origin: Origin,
    },
    LastPodRemains {
        pod: Key,
    },

    // An adoption.
    AdoptionNotAllowed,
    NothingToAdopt,
    NearlyNamed {
        service: ServerName,
    },
    TablesUnreadable(Option<DbError>),
    WouldNarrowAllTables,
    WouldRemoveTables {
        tables: Few<String>,
        server_id: i64,
    },
    IgnoredByMaintenance {
        maintenance: Key,
    },

    // A move.
    NeedsConsent {
        from: Key,
    },
    OwnerUnseen {
        from: Key,
    },
    OwnerSuspended {
        from: Key,
    },
    OtherIncarnation {
        from: Key,
        incarnation: i64,
    },
    NothingToMove {
        from: Key,
    },
    HasOtherServices {
        from: Key,
        services: Vec<ServerName>,
    },
    PassedOn {
        from: Key,
        service: ServerName,
        owner: Key,
    },
    /// The resource had a service of its own before it got `movedFrom`.
    MoveCameLate {
        from: Key,
        service: ServerName,
    },

    /// An earlier resource of this name had another service, and its client may come with that offset.
    HadAnotherName {
        service: ServerName,
        incarnation: i64,
        still_exists: bool,
    },
}

/// How a resource can get back the service that was moved from it.
#[derive(Clone, Copy, Debug)]
pub enum WayBack {
    /// It cannot: the service was dropped.
    Dropped,
    /// It has not asked for that.
    NotAsked,
    WhenOwnerGoes,
    ApplyAgain,
}

/// Where a service comes from that no resource holds.
#[derive(Clone, Debug)]
pub enum Origin {
    Resource { owner: Key, allows_move: bool },
    Failover,
    Unknown,
}

impl OwnershipObstacle {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Ownership(Who::of(resource), self.into())
    }

    pub(super) fn label(&self) -> Label {
        match self {
            Self::TakenBy { .. }
            | Self::OfLogicalStandby
            | Self::NotAskedToAdopt { .. }
            | Self::AdoptionNotAllowed
            | Self::NearlyNamed { .. }
            | Self::NeedsConsent { .. }
            | Self::OwnerUnseen { .. }
            | Self::OwnerSuspended { .. }
            | Self::HasOtherServices { .. }
            | Self::PassedOn { .. }
            | Self::MoveCameLate { .. }
            | Self::HadAnotherName { .. } => Reason::Conflict.stalled(),
            Self::MovedAway { .. } => Reason::Moved.stalled(),
            Self::LastPodRemains { .. } => Reason::PodTerminating.waiting(),
            Self::NothingToAdopt => Reason::NothingToAdopt.stalled(),
            Self::TablesUnreadable(_) => Reason::MissingGrant.stalled(),
            Self::WouldNarrowAllTables | Self::WouldRemoveTables { .. } => Reason::AdoptionBlocked.stalled(),
            Self::IgnoredByMaintenance { .. } => Reason::Maintenance.waiting(),
            Self::OtherIncarnation { .. } => Reason::InvalidSpec.stalled(),
            Self::NothingToMove { .. } => Reason::ServiceLost.stalled(),
        }
    }
}
