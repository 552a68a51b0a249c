//! A YStreamMaintenance's status.

use super::{Report, Status, conditions::Conditions};
use crate::{
    api::{FINISHED, Maintenance, MaintenanceStatus, Operation, Phase},
    plan::{
        pass::Pass,
        state::{Reason, Standing, State},
    },
};

pub fn report(pass: &Pass, maintenance: &Maintenance) -> Option<Report> {
    let (meta, old) = (&maintenance.meta, &maintenance.status);
    let (phase, state) = match (meta.annotation(FINISHED), pass.ledger.maintenances.get(&meta.id.uid)) {
        (Some(_), _) if matches!(old.phase, Some(Phase::Completed | Phase::Failed)) => return None,
        (Some("Failed"), _) => (Phase::Failed, Reason::Withdrawn.stalled("it failed earlier, and does not run again")),
        (Some(_), _) => (Phase::Completed, Reason::Completed.ready("it finished earlier, and does not run again")),
        (None, Some(progress)) => {
            let standing = match progress.phase {
                Phase::Completed => Standing::Ready,
                Phase::Drained if maintenance.spec.operation == Operation::Shutdown => Standing::Ready,
                Phase::Failed => Standing::Stalled,
                _ if progress.reason == Reason::DrainBlocked => Standing::Stalled,
                _ => Standing::Working,
            };
            (progress.phase, State { standing, reason: progress.reason, message: progress.message.clone() })
        }
        (None, None) => (Phase::Pending, pass.pending.get(meta.id.uid.as_str())?.clone()),
    };
    let mut conditions = Conditions::new(meta, &old.conditions, pass.now);
    conditions.set("Drained", Some(matches!(phase, Phase::Drained | Phase::Switching)), state.reason, &state.message);
    conditions.summarise(&state);
    if old.phase != Some(phase) && conditions.notices.is_empty() {
        conditions.notify(false, state.reason, &state.message);
    }
    let status =
        MaintenanceStatus { observed_generation: meta.generation, conditions: conditions.list, phase: Some(phase) };
    (status != *old).then(|| Report {
        object: meta.id.clone(),
        status: Status::Maintenance(status),
        notices: conditions.notices,
    })
}
