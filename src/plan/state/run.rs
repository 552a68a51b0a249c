//! What keeps a service from being started, from delivering, or from being stopped.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Absence, Label, LinkProblem, MayBeOpen, Obstacle, Reason, Replay, Unfit, Who, Work};
use crate::{
    api::{Key, Placement, Span},
    plan::{ledger::StrayCall, resource::Resource},
    yashan::{
        dictionary::Transaction,
        error::DbError,
        names::{Scn, ServerName},
    },
};

#[derive(Clone, Debug)]
pub enum RunObstacle {
    // It has nowhere to start.
    UnknownInstance {
        instance: String,
        listed: Vec<String>,
    },
    /// `may_be_mistyped` says that one of the instances has never answered, and has had the time to.
    NoInstance {
        placement: Placement,
        unfit: Vec<Unfit>,
        may_be_mistyped: bool,
    },
    ArchivesMissing {
        placement: Placement,
        instance: String,
    },
    /// It goes on unchanged on that instance, because it could not be started again.
    StaysOn {
        instance: String,
        obstacle: Obstacle,
    },
    RestartWaits(Obstacle),

    // Its instance.
    UnknownNode {
        node_id: String,
        perhaps: Absence,
    },
    InstanceAbsent(Absence),
    InstanceMayBeOpen(Absence, MayBeOpen),
    InstanceHeld {
        instance: String,
        maintenance: Key,
    },
    CannotMove {
        outage: Outage,
        obstacle: Obstacle,
    },
    MovesLater {
        outage: Outage,
        delay: Span,
    },

    // Its client may not start yet.
    TransactionsUnreadable {
        view: Option<&'static str>,
        error: DbError,
    },
    /// `overdue` is the time that they have been open for at least, once that is too long.
    TransactionsOpen {
        open: OpenTransactions,
        start: Scn,
        overdue: Option<Span>,
    },

    /// The service has met an error that no retry of the client fixes.
    CaptureError {
        instance: String,
        fault: CaptureFault,
        error: DbError,
    },
}

/// Why the instance of a started service delivers nothing.
#[derive(Clone, Debug)]
pub enum Outage {
    Absent(Absence),
    CutOff(LinkProblem),
}

#[derive(Clone, Debug)]
pub struct OpenTransactions {
    pub view: &'static str,
    pub count: usize,
    pub oldest: Transaction,
}

#[derive(Clone, Copy, Debug)]
pub enum CaptureFault {
    LogGone,
    Unparsable,
    PoolExhausted,
}

impl RunObstacle {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Run(Who::of(resource), self.into())
    }

    pub(super) fn label(&self) -> Label {
        let is_held = |unfit: &Unfit| matches!(unfit, Unfit::Held { .. });
        match self {
            Self::UnknownInstance { .. } => Reason::InvalidSpec.stalled(),
            Self::NoInstance { unfit, .. } if unfit.iter().any(is_held) => Reason::Maintenance.waiting(),
            Self::NoInstance { may_be_mistyped: true, .. } => Reason::NoEligibleInstance.stalled(),
            Self::NoInstance { may_be_mistyped: false, .. } => Reason::NoEligibleInstance.waiting(),
            Self::ArchivesMissing { .. } => Reason::ArchivesMissing.stalled(),
            Self::StaysOn { obstacle, .. } | Self::RestartWaits(obstacle) => obstacle.label(),
            Self::UnknownNode { .. } | Self::InstanceAbsent(_) | Self::InstanceMayBeOpen(..) => {
                Reason::InstanceUnreachable.waiting()
            }
            Self::InstanceHeld { .. } => Reason::Maintenance.waiting(),
            Self::CannotMove { outage, .. } | Self::MovesLater { outage, .. } => match outage {
                Outage::Absent(_) => Reason::InstanceUnreachable.waiting(),
                Outage::CutOff(_) => Reason::StandbyDisconnected.waiting(),
            },
            Self::TransactionsOpen { overdue: None, .. } => Reason::AwaitingTransactions.waiting(),
            Self::TransactionsOpen { overdue: Some(_), .. } | Self::TransactionsUnreadable { .. } => {
                Reason::AwaitingTransactions.stalled()
            }
            Self::CaptureError { fault: CaptureFault::LogGone, .. } => Reason::LogGone.stalled(),
            Self::CaptureError { .. } => Reason::CaptureFailing.stalled(),
        }
    }
}

/// What keeps a call for any service from being made.
#[derive(Clone, Debug)]
pub enum HaltObstacle {
    /// In a cluster, only an open instance may stop what it has started. `work` is what the STOP is for.
    OutOfReach {
        absence: Absence,
        open: MayBeOpen,
        work: Option<Work>,
    },
    /// It is not known when a standby will have replayed something.
    ReplayUnknown {
        replay: Replay,
        problem: LinkProblem,
    },
    /// It runs on an open instance of the cluster that is not listed, or `perhaps` on one that has never answered.
    UnknownMember {
        service: ServerName,
        node_id: String,
        database: Key,
        perhaps: Option<Absence>,
    },
    CallMayLand {
        service: ServerName,
        call: StrayCall,
        until: Timestamp,
    },
    TooManyStrays {
        most: usize,
        limit: SignedDuration,
    },
}

impl HaltObstacle {
    pub(super) fn label(&self) -> Label {
        match self {
            Self::UnknownMember { perhaps: None, .. } => Reason::InstanceNotListed.stalled(),
            Self::CallMayLand { .. } | Self::TooManyStrays { .. } => Reason::CallUnanswered.waiting(),
            Self::OutOfReach { .. } | Self::UnknownMember { .. } => Reason::InstanceUnreachable.waiting(),
            Self::ReplayUnknown { .. } => Reason::AwaitingReplay.waiting(),
        }
    }
}

impl From<HaltObstacle> for Obstacle {
    fn from(obstacle: HaltObstacle) -> Self {
        Self::Halt(obstacle.into())
    }
}
