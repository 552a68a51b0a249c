//! The two words that sum up where an object stands: its standing, and the reason of its `Ready` condition.

use serde::{Deserialize, Serialize};

macro_rules! reasons {
    ($($name:ident)*) => {
        /// The reasons of conditions. Scripts rely on them, and `docs/troubleshooting.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Reason { $($name),* }

        impl Reason {
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }
        }

        #[test]
        fn every_reason_is_in_the_troubleshooting_tables() {
            let page = std::fs::read_to_string("docs/troubleshooting.md").unwrap();
            let missing: Vec<_> = [$(stringify!($name)),*].into_iter().filter(|name| !page.contains(&format!("`{name}`"))).collect();
            assert_eq!(missing, [""; 0]);
        }
    };
}

reasons! {
    // The database.
    Connected DatabaseNotFound DatabaseUnreachable DriverMissing CredentialsMissing CredentialsRejected
    MissingGrant NoPrimary TwoPrimaries RoleChanging UnsupportedDeployment DuplicateInstance MixedDatabases
    DuplicateDatabase LedgerUnavailable TakeoverRequired Suspended ServicesRemain PrerequisitesMet DatabaseAbnormal
    DatabaseChanged AwaitingDrops WatchFailing
    // A service on its way.
    Checking Creating Configuring Starting Verifying AwaitingReplay PodStarting Restarting Moving Stopping
    Recreating Collecting Deleting Maintenance TakingOver AwaitingTransactions ConnectorStarting
    // A service at rest.
    Running Stopped NotCreated
    // A service that waits, or needs a person.
    NoEligibleInstance InstanceUnreachable StandbyDisconnected PodTerminating KubernetesUnavailable
    InvalidSpec NamespaceNotAllowed LimitExceeded Conflict Moved ServiceLost Expired InvalidStart PreflightFailed NoFreeSlot
    ScopeNarrowed DriftPersists ArchivesMissing LogGone CallFailed PodRefused WriteRefused CaptureFailing
    NothingToAdopt AdoptionBlocked InstanceNotListed CallUnanswered ConnectorFailing ConnectorMismatch ConnectorStopped
    // The detail conditions.
    Started Attached NoClient NotAcknowledging Capturable NotCapturable NotChecked WithinLimits ArchiveLimit
    FailedOver RedoLost Unobserved Current Late NoHeartbeat Beating HeartbeatFailing HeartbeatPaused
    RoomLeft ArchivesFilling NoGaps GapsOpen DatabaseRestored
    // A maintenance.
    Queued Draining DrainBlocked Drained Switching Resuming Completed Withdrawn TimedOut StandbyNotReady
    SwitchoverRefused Dropping DropBlocked DropRefused ClientsMissing
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// As declared.
    Ready,
    /// The operator is at work, and will get there by itself.
    Working,
    /// Something else has to happen first.
    Waiting,
    /// A person has to act.
    Stalled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub standing: Standing,
    pub reason: Reason,
}

impl Standing {
    /// Whether the operator cannot get any further by itself.
    pub fn is_blocked(self) -> bool {
        matches!(self, Self::Waiting | Self::Stalled)
    }
}

impl Reason {
    pub fn ready(self) -> Label {
        Label { standing: Standing::Ready, reason: self }
    }

    pub fn working(self) -> Label {
        Label { standing: Standing::Working, reason: self }
    }

    pub fn waiting(self) -> Label {
        Label { standing: Standing::Waiting, reason: self }
    }

    pub fn stalled(self) -> Label {
        Label { standing: Standing::Stalled, reason: self }
    }
}
