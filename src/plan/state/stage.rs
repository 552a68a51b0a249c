//! Where a maintenance stands. Its phase and its reason follow from that.

use std::collections::BTreeMap;

use super::{DropRefusal, Obstacle, Reason, StandbyProblem, State, drain_reason};
use crate::{
    api::{Key, Phase, Span},
    plan::{ledger::Target, step::Fault},
    yashan::names::ServerName,
};

#[derive(Clone, Debug)]
pub enum Stage {
    // It ends, or waits, before it holds anything.
    EndedEarlier(Phase),
    AlreadyPrimary {
        instance: String,
    },
    Refused(Refusal),
    Blocked {
        reason: Reason,
        state: State,
    },
    NeverBegan {
        timeout: Span,
        blocker: Blocker,
    },

    // It holds.
    Begun,
    /// With all that is in its way, the most serious first.
    Draining(Vec<State>),
    Drained {
        next: NextAct,
        exceptions: Vec<(ServerName, Exception)>,
    },
    RolesChanging,
    AwaitingOldPrimary {
        limit: Span,
    },

    // It lets go.
    Withdrawn,
    Promoted {
        primary: String,
        limit: Span,
    },
    SwitchoverRefused(Fault),
    /// With its last message, if it was still draining.
    TimedOut {
        timeout: Span,
        waited_for: Option<String>,
    },
    AwaitingLedger(Obstacle),
    Resuming,
    Resumed {
        primary: Option<String>,
        not_ready: Vec<Key>,
        suspended: Vec<Key>,
        /// Their clients were attached before, and have not come back.
        without_client: Vec<ServerName>,
    },

    // A Drop.
    CheckingTargets,
    DropBegun,
    DropUnderWay {
        phase: Phase,
        state: State,
    },
    Dropped(BTreeMap<ServerName, Target>),
    DropRefused {
        refusals: Vec<(ServerName, DropRefusal)>,
        done: Done,
    },
    DropTimedOut {
        timeout: Span,
        last_message: String,
        done: Done,
    },
}

#[derive(Clone, Debug)]
pub enum Refusal {
    UnknownInstance { instance: String, listed: Vec<String> },
    Standby(StandbyProblem),
    LoginFailed { secret: Key, fault: Fault },
}

/// What a maintenance was waiting for when its time ran out.
#[derive(Clone, Debug)]
pub enum Blocker {
    Found(Vec<State>),
    LastMessage(String),
}

/// What comes after the drain.
#[derive(Clone, Debug)]
pub enum NextAct {
    ShutDown,
    FailOver {
        to: String,
    },
    SwitchOver {
        to: String,
    },
    /// The same, by hand, though the standby is not fit for it.
    Beware(StandbyProblem),
    // With `execute`.
    SwitchoverWaits(StandbyProblem),
    SwitchingOver {
        to: String,
    },
}

/// Why a service counts as drained without having been seen stopped.
#[derive(Clone, Debug)]
pub enum Exception {
    UnknownTo { instance: String },
    MayBeStarted { instance: String },
    Ignored,
    StillStarted { instance: String },
    StillStartedOnNode { node_id: String },
    Forced { instance: String },
}

/// What a Drop that fails has dropped.
#[derive(Clone, Debug)]
pub enum Done {
    Nothing,
    Only(Vec<ServerName>),
    Unknown,
}

impl Stage {
    pub fn phase_and_reason(&self) -> (Phase, Reason) {
        match self {
            Self::EndedEarlier(Phase::Failed) => (Phase::Failed, Reason::Withdrawn),
            Self::EndedEarlier(phase) => (*phase, Reason::Completed),
            Self::Resumed { without_client, .. } if !without_client.is_empty() => {
                (Phase::Completed, Reason::ClientsMissing)
            }
            Self::AlreadyPrimary { .. } | Self::Resumed { .. } | Self::Dropped(_) => {
                (Phase::Completed, Reason::Completed)
            }
            Self::Refused(Refusal::UnknownInstance { .. }) => (Phase::Failed, Reason::InvalidSpec),
            Self::Refused(Refusal::Standby(problem)) => (Phase::Failed, problem.reason()),
            Self::Refused(Refusal::LoginFailed { .. }) => (Phase::Failed, Reason::CredentialsRejected),
            Self::Blocked { reason, .. } => (Phase::Draining, *reason),
            Self::NeverBegan { .. } | Self::TimedOut { .. } | Self::DropTimedOut { .. } => {
                (Phase::Failed, Reason::TimedOut)
            }
            Self::Begun => (Phase::Draining, Reason::Draining),
            Self::Draining(states) => (Phase::Draining, drain_reason(states)),
            Self::Drained { .. } => (Phase::Drained, Reason::Drained),
            Self::RolesChanging => (Phase::Switching, Reason::Switching),
            Self::AwaitingOldPrimary { .. } => (Phase::Switching, Reason::AwaitingReplay),
            Self::Withdrawn => (Phase::Resuming, Reason::Withdrawn),
            Self::Promoted { .. } | Self::Resuming => (Phase::Resuming, Reason::Resuming),
            Self::SwitchoverRefused(_) => (Phase::Failed, Reason::SwitchoverRefused),
            Self::AwaitingLedger(obstacle) => (Phase::Resuming, obstacle.reason()),
            Self::CheckingTargets => (Phase::Pending, Reason::Checking),
            Self::DropBegun => (Phase::Dropping, Reason::Dropping),
            Self::DropUnderWay { phase, state } if state.is_stalled() => (*phase, Reason::DropBlocked),
            Self::DropUnderWay { phase, state } => (*phase, state.reason()),
            Self::DropRefused { .. } => (Phase::Failed, Reason::DropRefused),
        }
    }
}
