//! A YStreamMaintenance's status.

use super::conditions::{Conditions, Verdict};
use crate::{
    api::{FINISHED, Maintenance, MaintenanceStatus, Operation, Phase},
    plan::{
        explain::{self, Summary},
        facts::Facts,
        ledger::Progress,
        state::{Label, Reason, Stage, Standing, State},
        step::Notice,
    },
};

/// `pending` is what it waits for, if it has not begun. `None` if there is nothing to say that is worth a write.
pub fn status(
    facts: &Facts,
    maintenance: &Maintenance,
    pending: Option<&State>,
) -> Option<(MaintenanceStatus, Vec<Notice>)> {
    let Maintenance { meta, status: old, .. } = maintenance;
    let (phase, summary) = stand(facts, maintenance, pending)?;
    let mut conditions = Conditions::new(meta, &old.conditions, facts.wall);
    let drained = Verdict { holds: Some(phase.is_drained()), reason: summary.reason, message: summary.message.clone() };
    conditions.set("Drained", drained);
    conditions.summarise(&summary);
    if old.phase != Some(phase) && conditions.notices.is_empty() {
        conditions.tell(summary.reason, &summary.message);
    }
    let status =
        MaintenanceStatus { observed_generation: meta.generation, conditions: conditions.list, phase: Some(phase) };
    Some((status, conditions.notices))
}

fn stand(facts: &Facts, maintenance: &Maintenance, pending: Option<&State>) -> Option<(Phase, Summary)> {
    let Maintenance { meta, status: old, .. } = maintenance;
    if let Some(mark) = meta.annotation(FINISHED) {
        return if old.phase.is_some_and(Phase::is_final) { None } else { Some(restored(mark)) };
    }
    if let Some(progress) = facts.progress(maintenance) {
        return Some((progress.phase, Summary::new(label(maintenance, progress), &progress.message)));
    }
    if meta.deleting && old.phase.is_some_and(Phase::is_drained) {
        return Some((Phase::Resuming, Summary::new(Reason::Withdrawn.working(), explain::stage(&Stage::Withdrawn))));
    }
    // A check that is over in a moment is not worth a write, which the drain would wait for.
    let pending = pending?;
    let is_momentary =
        pending.standing() == Standing::Working && facts.now < facts.asked_at(meta) + facts.intervals.progress;
    if is_momentary { None } else { Some((Phase::Pending, Summary::of(pending))) }
}

/// For one that has its mark, and has lost its status.
fn restored(mark: &str) -> (Phase, Summary) {
    if mark == "Failed" {
        let message = "this maintenance failed earlier, and does not run again";
        (Phase::Failed, Summary::new(Reason::Withdrawn.stalled(), message))
    } else {
        let message = "this maintenance finished earlier, and does not run again";
        (Phase::Completed, Summary::new(Reason::Completed.ready(), message))
    }
}

fn label(maintenance: &Maintenance, Progress { phase, reason, .. }: &Progress) -> Label {
    match (phase, reason) {
        (Phase::Completed, Reason::ClientsMissing) => reason.stalled(),
        (Phase::Completed, _) => reason.ready(),
        (Phase::Drained, _) if maintenance.spec.operation == Operation::Shutdown => reason.ready(),
        (Phase::Failed, _)
        | (_, Reason::DrainBlocked | Reason::DropBlocked | Reason::LedgerUnavailable | Reason::WatchFailing) => {
            reason.stalled()
        }
        _ => reason.working(),
    }
}
