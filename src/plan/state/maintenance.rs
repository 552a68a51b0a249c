//! What keeps a maintenance from beginning, or from getting further.

use super::{Absence, Label, LinkProblem, Obstacle, Reason, State};
use crate::{api::Key, plan::step::Fault, yashan::names::ServerName};

#[derive(Clone, Debug)]
pub enum MaintenanceObstacle {
    // Before it begins.
    Queued {
        behind: Key,
    },
    TooManyDrops {
        most: usize,
    },
    TooManyDrains {
        most: usize,
    },
    SecretUnusable {
        problem: String,
    },
    MayNotSwitchOver(Fault),
    Standby(StandbyProblem),
    /// All that is known to keep the drain from getting to its end. Nothing is stopped meanwhile.
    WayIsBlocked(Vec<State>),

    // In its drain.
    /// Where one of the services stands.
    Service(ServerName, State),
    UnmanagedIsStarted,
    ResourceIsSuspended(Key),
    /// The database is only observed, so only a person can let the drain go on.
    Frozen(Obstacle),
    /// A Failover goes by the standby's list of services, and cannot read it.
    NoCatalogue(Absence),
    StartedWithoutCatalogue {
        service: ServerName,
        obstacle: Obstacle,
    },

    // In a Drop.
    ClientUnknown {
        service: ServerName,
    },
    AwaitingDeletion {
        service: ServerName,
        resource: Key,
    },
}

/// Why a standby cannot be switched over to, or could not then run the services.
#[derive(Clone, Debug)]
pub enum StandbyProblem {
    Absent(Absence),
    Cascade {
        standby: String,
    },
    NeedsRepair(LinkProblem),
    CutOff(LinkProblem),
    LinkUnknown(LinkProblem),
    NoMaster {
        standby: String,
    },
    Held {
        standby: String,
        maintenance: Key,
    },
    LacksArchives {
        standby: String,
        services: Vec<ServerName>,
    },
    /// The fault is in the database as a whole.
    Database(Obstacle),
}

impl StandbyProblem {
    pub fn reason(&self) -> Reason {
        match self {
            Self::LacksArchives { .. } => Reason::ArchivesMissing,
            _ => Reason::StandbyNotReady,
        }
    }
}

/// The reason of a drain that waits for these.
pub fn drain_reason(states: &[State]) -> Reason {
    if states.iter().any(State::is_stalled) { Reason::DrainBlocked } else { Reason::Draining }
}

impl MaintenanceObstacle {
    pub(super) fn label(&self) -> Label {
        match self {
            Self::Queued { .. } | Self::TooManyDrops { .. } | Self::TooManyDrains { .. } => Reason::Queued.waiting(),
            Self::SecretUnusable { .. } => Reason::CredentialsMissing.stalled(),
            Self::MayNotSwitchOver(_) => Reason::MissingGrant.stalled(),
            Self::Standby(problem) => problem.reason().stalled(),
            Self::WayIsBlocked(states) => drain_reason(states).waiting(),
            Self::Service(_, state) => state.label(),
            Self::UnmanagedIsStarted => Reason::Conflict.stalled(),
            Self::ResourceIsSuspended(_) => Reason::Suspended.stalled(),
            Self::Frozen(obstacle) => obstacle.reason().stalled(),
            Self::NoCatalogue(_) => Reason::NoPrimary.waiting(),
            Self::StartedWithoutCatalogue { obstacle, .. } => obstacle.label(),
            Self::ClientUnknown { .. } => Reason::InstanceUnreachable.waiting(),
            Self::AwaitingDeletion { .. } => Reason::Deleting.waiting(),
        }
    }
}

impl From<MaintenanceObstacle> for Obstacle {
    fn from(obstacle: MaintenanceObstacle) -> Self {
        Self::Maintenance(obstacle.into())
    }
}
