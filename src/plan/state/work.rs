//! What the operator is doing: the purpose of a job, or of a wait that will end by itself.

use k8s_openapi::jiff::Timestamp;

use super::{DropRule, PodChange, Reason, Reserved};
use crate::{
    api::{Key, Operation, Placement, Size, Span},
    connect::ConnectorId,
    plan::{difference::Edit, few::Few, ledger::Doubt},
    yashan::names::{Scn, ServerName},
};

#[derive(Clone, Debug)]
pub enum Work {
    Checking(Checking),

    // On the way to a running service.
    Creating {
        service: ServerName,
        from_spec: bool,
    },
    RemovingEarlierPod,
    AwaitingEarlierTest,
    TakingOver {
        service: ServerName,
        from: Key,
        to: Key,
    },
    Configuring(Few<Edit>),
    /// Without a placement, the spec's is refused and the service keeps the role that it had.
    Starting {
        instance: String,
        placement: Option<Placement>,
    },
    /// Starting what a drain or a collection has stopped.
    Resuming {
        service: ServerName,
    },
    AwaitingReplay {
        instance: String,
        replay: Replay,
    },
    Testing {
        start: Scn,
    },
    TestStillRuns,
    LookingForTransactions,

    // Its pod.
    Publishing {
        instance: String,
    },
    MakingPod {
        instance: String,
    },
    ReplacingPod(PodChange),
    /// With Kubernetes' words, if it has any.
    PodNotReady {
        pod: String,
        why: Option<String>,
    },
    AwaitingOldClient {
        limit: Span,
    },

    // Its connector.
    Connector(ConnectorId, ConnectorWork),
    ReplacingConnector,
    /// No client may run before it.
    BeforeFirstStart {
        service: ServerName,
    },

    // Stopping, for another start.
    FoundStopped {
        service: ServerName,
    },
    Renewing {
        instance: String,
        doubt: Doubt,
    },
    StoppingForEdit(Few<Edit>),
    ChangingFilter,
    RestartAsked,
    ClearingOldClient,
    Moving {
        from: String,
        to: String,
        placement: Placement,
    },
    LeavingUnknownNode {
        service: ServerName,
        node_id: String,
    },
    LeavingUnavailable {
        instance: String,
    },
    FollowingService {
        instance: String,
    },

    // Stopping, for good.
    DeclaredStopped,
    ServiceIsGone {
        service: ServerName,
    },
    ServiceIsAnothers {
        service: ServerName,
    },
    ProtectingSecret(Reserved),
    ProtectingAccount,
    NewIncarnation(i64),
    /// With the database's words.
    LeavingBadStart(String),
    Collecting {
        service: ServerName,
        rule: DropRule,
    },
    Deleting,
    DeletingBarred,
    RemovingFinalizer,
    UpdatingDatabaseFinalizer,

    // For a maintenance.
    Draining {
        operation: Operation,
        maintenance: Key,
    },
    Promoting {
        instance: String,
    },
    ResumingAll,
    DroppingAll,
    DroppingFor {
        service: ServerName,
        maintenance: Key,
    },

    Heartbeat,

    // A later part of some other work.
    AwaitingPodEnd {
        work: Box<Work>,
        pod: Key,
        until: Timestamp,
        is_long: bool,
    },
    /// For its stop. After `limit`, the work goes on without that.
    AwaitingConnector {
        work: Box<Work>,
        connector: ConnectorId,
        limit: Option<Span>,
    },
    /// `limit` is that of each of its calls.
    AwaitingAnswer {
        work: Box<Work>,
        instance: String,
        limit: Span,
    },
    AwaitingLateClient {
        work: Box<Work>,
        until: Timestamp,
    },
    Freeing {
        work: Box<Work>,
        archives: Option<Size>,
    },
    Dropping {
        work: Box<Work>,
        service: ServerName,
        position: String,
    },
}

#[derive(Clone, Debug)]
pub enum ConnectorWork {
    /// It is stopped, since its list lacks tables.
    KeepingRows,
    Resetting,
    AwaitingReset,
    Configuring {
        instance: String,
    },
    Resuming {
        instance: String,
    },
    Starting,
    Restarting {
        cause: String,
    },
}

/// Work that is over in a moment, and is no progress. What a resource waited for stays on show meanwhile.
#[derive(Clone, Debug)]
pub enum Checking {
    UpdatingLedger,
    StepInProgress,
    EarlierCallMayLand,
    AwaitingTurn,
    ReadingDictionary,
    Dictionary,
    AddedTables,
    HeartbeatTable,
    Sources,
    SecretUser,
    PodTemplate,
    Connector(ConnectorId),
    /// That of the user in this Secret, or else the operator's.
    Login(Option<Key>),
    AddingFinalizer,
    Adopting(ServerName),
    MendingPod,
    UpdatingMaintenance,
}

/// What a standby has to replay before the next step.
#[derive(Clone, Copy, Debug)]
pub enum Replay {
    Configuration,
    Start,
    Stop,
    LastCall,
}

impl From<Checking> for Work {
    fn from(checking: Checking) -> Self {
        Self::Checking(checking)
    }
}

impl Work {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Checking(_) => Reason::Checking,
            Self::Creating { .. } | Self::RemovingEarlierPod | Self::AwaitingEarlierTest => Reason::Creating,
            Self::TakingOver { .. } => Reason::TakingOver,
            Self::Configuring(_) => Reason::Configuring,
            Self::BeforeFirstStart { .. } | Self::Starting { .. } | Self::Resuming { .. } => Reason::Starting,
            Self::AwaitingReplay { .. } => Reason::AwaitingReplay,
            Self::Testing { .. } | Self::TestStillRuns => Reason::Verifying,
            Self::LookingForTransactions => Reason::AwaitingTransactions,
            Self::Publishing { .. }
            | Self::MakingPod { .. }
            | Self::ReplacingPod(_)
            | Self::PodNotReady { .. }
            | Self::AwaitingOldClient { .. } => Reason::PodStarting,
            Self::Connector(_, ConnectorWork::Restarting { .. }) => Reason::ConnectorFailing,
            Self::Connector(..) | Self::ReplacingConnector => Reason::ConnectorStarting,
            Self::FoundStopped { .. }
            | Self::Renewing { .. }
            | Self::StoppingForEdit(_)
            | Self::ChangingFilter
            | Self::RestartAsked
            | Self::ClearingOldClient => Reason::Restarting,
            Self::Moving { .. }
            | Self::LeavingUnknownNode { .. }
            | Self::LeavingUnavailable { .. }
            | Self::FollowingService { .. } => Reason::Moving,
            Self::DeclaredStopped
            | Self::ServiceIsGone { .. }
            | Self::ServiceIsAnothers { .. }
            | Self::ProtectingSecret(_)
            | Self::ProtectingAccount => Reason::Stopping,
            Self::NewIncarnation(_) | Self::LeavingBadStart(_) => Reason::Recreating,
            Self::Collecting { .. } => Reason::Collecting,
            Self::Deleting | Self::DeletingBarred | Self::RemovingFinalizer | Self::UpdatingDatabaseFinalizer => {
                Reason::Deleting
            }
            Self::Draining { .. } => Reason::Maintenance,
            Self::Promoting { .. } => Reason::Switching,
            Self::ResumingAll => Reason::Resuming,
            Self::DroppingAll | Self::DroppingFor { .. } => Reason::Dropping,
            Self::Heartbeat => Reason::Beating,
            Self::AwaitingPodEnd { work, .. }
            | Self::AwaitingConnector { work, .. }
            | Self::AwaitingAnswer { work, .. }
            | Self::AwaitingLateClient { work, .. }
            | Self::Freeing { work, .. }
            | Self::Dropping { work, .. } => work.reason(),
        }
    }
}
