//! What keeps the operator from working on a database, or from changing anything in it.

use super::{Absence, Label, Obstacle, Reason};
use crate::{
    api::{Key, Kind},
    plan::ledger::Rejections,
    yashan::error::DbError,
};

#[derive(Clone, Debug)]
pub enum DatabaseObstacle {
    // The database is not worked on at all.
    NotFound,
    /// The same, while it may still be on its way from the same `kubectl apply`.
    NotFoundYet,
    LedgerUnavailable {
        why: String,
    },
    SharedNothing {
        instance: String,
    },
    MixedDatabases {
        instances: [String; 2],
        ids: [String; 2],
    },
    SameInstance {
        instances: [String; 2],
    },
    /// The hosts reach another database than the one that the ledger's streams are in.
    Changed {
        instance: String,
        before: String,
        now: String,
        has_streams_there: bool,
    },
    Duplicate {
        other: Key,
        evidence: Duplicate,
    },

    // It is only observed.
    TakeoverRequired {
        uid: String,
    },
    Suspended,
    OldPicture(OldPicture),

    // It has no primary that can be believed.
    DriverMissing(DbError),
    /// It does not support the database's mode.
    DriverUnfit(DbError),
    SecretUnusable {
        problem: String,
    },
    LoginRefused {
        secret: String,
        rejections: Rejections,
    },
    ServicesClosed(DbError),
    ViewsClosed(DbError),
    NoPrimary {
        instances: Vec<NotPrimary>,
        login_works: bool,
    },
    /// The same since its spec was applied, so that the spec is probably wrong.
    NeverReached(Obstacle),
    /// `older` is the one on the earlier timeline, if they differ in that.
    TwoPrimaries {
        instances: [String; 2],
        older: Option<String>,
    },
    /// It says that it is primary, but a failover has replaced it.
    LeftBehind {
        instance: String,
    },
    RoleChanging {
        instance: String,
    },
    SwitchoverUnanswered {
        instance: String,
    },

    // Its primary takes no START now.
    SwitchoverUnderWay,
    Abnormal {
        primary: String,
    },
}

/// A watch that decisions rest on has fallen silent or failed, and no new one has worked.
#[derive(Clone, Debug)]
pub struct OldPicture {
    pub kind: Kind,
    pub why: String,
}

/// Why another YashanDatabase is taken to manage the same database.
#[derive(Clone, Debug)]
pub enum Duplicate {
    SameId,
    SameInstance,
    /// This one says `isCopy`, and yet has that instance of the other.
    NoCopy {
        instance: String,
    },
}

#[derive(Clone, Debug)]
pub enum NotPrimary {
    Standby(String),
    Absent(Absence),
}

impl DatabaseObstacle {
    pub fn of(self, database: &Key) -> Obstacle {
        Obstacle::Database(database.clone(), self.into())
    }

    pub(super) fn label(&self) -> Label {
        match self {
            Self::NotFound => Reason::DatabaseNotFound.stalled(),
            Self::NotFoundYet => Reason::DatabaseNotFound.waiting(),
            Self::LedgerUnavailable { .. } => Reason::LedgerUnavailable.stalled(),
            Self::SharedNothing { .. } => Reason::UnsupportedDeployment.stalled(),
            Self::MixedDatabases { .. } => Reason::MixedDatabases.stalled(),
            Self::SameInstance { .. } => Reason::DuplicateInstance.stalled(),
            Self::Changed { .. } => Reason::DatabaseChanged.stalled(),
            Self::Duplicate { .. } => Reason::DuplicateDatabase.stalled(),
            Self::TakeoverRequired { .. } => Reason::TakeoverRequired.stalled(),
            Self::OldPicture(_) => Reason::WatchFailing.stalled(),
            Self::Suspended => Reason::Suspended.waiting(),
            Self::DriverMissing(_) | Self::DriverUnfit(_) => Reason::DriverMissing.stalled(),
            Self::SecretUnusable { .. } => Reason::CredentialsMissing.stalled(),
            Self::LoginRefused { .. } => Reason::CredentialsRejected.stalled(),
            Self::ServicesClosed(_) | Self::ViewsClosed(_) => Reason::MissingGrant.stalled(),
            Self::NoPrimary { login_works: true, .. } | Self::LeftBehind { .. } => Reason::NoPrimary.waiting(),
            Self::NoPrimary { login_works: false, .. } => Reason::DatabaseUnreachable.waiting(),
            Self::NeverReached(obstacle) => obstacle.reason().stalled(),
            Self::TwoPrimaries { .. } => Reason::TwoPrimaries.stalled(),
            Self::RoleChanging { .. } | Self::SwitchoverUnanswered { .. } | Self::SwitchoverUnderWay => {
                Reason::RoleChanging.waiting()
            }
            Self::Abnormal { .. } => Reason::DatabaseAbnormal.stalled(),
        }
    }
}
