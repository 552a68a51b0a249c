//! A step that has failed.

use super::{Label, Obstacle, Reason};
use crate::{
    api::Kind,
    clock::Tick,
    plan::step::{Fault, StepKind},
    yashan::{
        call::Procedure,
        error::{Class, DbError},
    },
};

#[derive(Clone, Debug)]
pub struct Failure {
    pub step: StepKind,
    pub instance: Option<String>,
    pub fault: Fault,
    /// How often in a row a step of this kind has failed.
    pub count: u32,
    pub retry_at: Tick,
}

impl Failure {
    /// Whether the next try will most likely work.
    pub fn is_passing(&self) -> bool {
        self.fault.is_transient() && self.count < 3
    }

    pub fn error(&self) -> Option<&DbError> {
        match &self.fault {
            Fault::Database(error) => Some(error),
            _ => None,
        }
    }

    pub fn class(&self) -> Option<Class> {
        self.error().map(|error| error.class)
    }

    /// What to report, unless the next try will most likely work.
    pub fn obstacle(&self) -> Option<Obstacle> {
        if self.is_passing() {
            return None;
        }
        Some(Obstacle::Failed(self.clone().into()))
    }

    pub fn label(&self) -> Label {
        let creates = self.step == StepKind::Call(Procedure::Create);
        match &self.fault {
            Fault::Database(error) if error.is_transient() => Reason::CallFailed.waiting(),
            Fault::Database(error) if error.class == Class::LogGone => Reason::LogGone.stalled(),
            Fault::Database(error) if error.class == Class::Full && creates => Reason::NoFreeSlot.stalled(),
            Fault::Database(_) => Reason::CallFailed.stalled(),
            Fault::Connect(_) if self.fault.is_transient() => Reason::ConnectorFailing.waiting(),
            Fault::Connect(_) => Reason::ConnectorFailing.stalled(),
            Fault::Refused(_) if self.step == StepKind::Write(Kind::Pod) => Reason::PodRefused.stalled(),
            Fault::Refused(_) => Reason::WriteRefused.stalled(),
            Fault::Unavailable(_) | Fault::Outdated(_) => Reason::KubernetesUnavailable.waiting(),
        }
    }
}
