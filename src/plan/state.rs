//! Where an object stands, and why: what its `Ready` condition says.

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
    DatabaseChanged AwaitingDrops
    // A service on its way.
    Checking Creating Configuring Starting Verifying AwaitingReplay PodStarting Restarting Moving Stopping
    Recreating Collecting Deleting Maintenance TakingOver AwaitingTransactions
    // A service at rest.
    Running Stopped NotCreated
    // A service that waits, or needs a person.
    NoEligibleInstance InstanceUnreachable StandbyDisconnected PodTerminating KubernetesUnavailable
    InvalidSpec NamespaceNotAllowed LimitExceeded Conflict Moved ServiceLost Expired InvalidStart PreflightFailed NoFreeSlot
    ScopeNarrowed DriftPersists ArchivesMissing LogGone CallFailed PodRefused WriteRefused CaptureFailing
    NothingToAdopt AdoptionBlocked
    // The detail conditions.
    Started Attached NoClient NotAcknowledging Capturable NotCapturable NotChecked WithinLimits ArchiveLimit
    FailedOver RedoLost Unobserved Current Late NoHeartbeat Beating HeartbeatFailing HeartbeatPaused
    RoomLeft ArchivesFilling NoGaps GapsOpen
    // A maintenance.
    Queued Draining DrainBlocked Drained Switching Resuming Completed Withdrawn TimedOut StandbyNotReady
    SwitchoverRefused Dropping DropBlocked DropRefused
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

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub standing: Standing,
    pub reason: Reason,
    pub message: String,
}

impl State {
    /// The same, in other words.
    pub fn worded(&self, message: String) -> Self {
        Self { message, ..*self }
    }

    /// The same, as something that a person has to act on.
    pub fn stalled(self) -> Self {
        Self { standing: Standing::Stalled, ..self }
    }
}

impl Reason {
    pub fn ready(self, message: impl Into<String>) -> State {
        State { standing: Standing::Ready, reason: self, message: message.into() }
    }

    pub fn working(self, message: impl Into<String>) -> State {
        State { standing: Standing::Working, ..self.ready(message) }
    }

    pub fn waiting(self, message: impl Into<String>) -> State {
        State { standing: Standing::Waiting, ..self.ready(message) }
    }

    pub fn stalled(self, message: impl Into<String>) -> State {
        State { standing: Standing::Stalled, ..self.ready(message) }
    }
}
