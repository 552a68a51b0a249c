//! What ends a maintenance's hold, and what finishes it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow::{Break, Continue},
};

use k8s_openapi::jiff::SignedDuration;

use super::{
    begin,
    progress::{advance, enter},
    roles::{REJOIN, new_primary},
};
use crate::{
    api::{Key, Maintenance, Operation, Phase, Span},
    plan::{
        facts::Facts,
        ledger::Progress,
        rules::decision::{Advance, Decision, Rule, Task, conclude},
        state::{Blocker, Checking, MaintenanceObstacle, Obstacle, Reason, Stage, Standing, State, Work},
        step::{Fault, Step, StepKind, Subject},
        witness::Witness,
    },
    yashan::error::Class,
};

/// How long `Resuming` waits for slow pods.
const RESUME: SignedDuration = SignedDuration::from_mins(2);

/// Met unless the maintenance was deleted, has changed the roles, was refused, or has timed out.
pub fn release<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance) -> Rule {
    let progress = facts.progress(maintenance);
    if progress.is_some_and(|progress| progress.phase.is_over()) {
        return Continue(());
    }
    // The status may be ahead of the ledger, as in a backup or after a save that failed.
    if let Some(phase) = Witness::of_maintenance(maintenance).phase().filter(|phase| phase.is_final()) {
        return enter(facts, maintenance, Stage::EndedEarlier(phase));
    }
    let Some(progress) = progress else { return Continue(()) };
    if maintenance.meta.deleting {
        return enter(facts, maintenance, Stage::Withdrawn);
    }
    if !maintenance.spec.operation.changes_roles() {
        return Continue(());
    }
    if let Some(primary) = new_primary(facts, maintenance) {
        if awaits_old_primary(facts, maintenance, progress) {
            return Continue(());
        }
        return enter(facts, maintenance, Stage::Promoted { primary: primary.into(), limit: Span(RESUME) });
    }
    if let Some(fault) = refusal(facts, maintenance) {
        return enter(facts, maintenance, Stage::SwitchoverRefused(fault.clone()));
    }
    if facts.clock.tick_at(progress.began) + maintenance.spec.timeout.0 <= facts.now {
        return enter(facts, maintenance, timed_out(facts, maintenance, progress));
    }
    Continue(())
}

fn awaits_old_primary(facts: &Facts, maintenance: &Maintenance, progress: &Progress) -> bool {
    // `Switching` says `Drained`, which is not so if the roles changed before the drain had ended.
    if maintenance.spec.operation != Operation::Switchover || progress.phase == Phase::Draining {
        return false;
    }
    let mut old = progress.primaries.iter().filter_map(|name| facts.topology.instance(name));
    let has_rejoined = old.any(|instance| instance.lag().is_some());
    let has_waited =
        progress.reason == Reason::AwaitingReplay && facts.clock.tick_at(progress.since) + REJOIN <= facts.now;
    !has_rejoined && !has_waited
}

/// Why the database has refused our switchover, if it has, and has a primary still.
fn refusal<'a>(facts: &'a Facts, maintenance: &Maintenance) -> Option<&'a Fault> {
    facts.primary()?;
    let failure = facts.failure_of(&Subject::Object(maintenance.meta.id.uid.clone()), StepKind::Switchover)?;
    if matches!(failure.class(), Some(Class::NoAnswer | Class::Busy)) { None } else { Some(&failure.fault) }
}

fn timed_out<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance, progress: &Progress) -> Stage {
    let timeout = maintenance.spec.timeout;
    if progress.holds {
        // A drained one's last words, "switch over now", must not outlive the drain.
        let waited_for = (progress.phase == Phase::Draining).then(|| progress.message.clone());
        return Stage::TimedOut { timeout, waited_for };
    }
    if let State::Blocked(Obstacle::Maintenance(obstacle)) = conclude(begin::decide(facts, maintenance)).state
        && let MaintenanceObstacle::WayIsBlocked(states) = *obstacle
    {
        return Stage::NeverBegan { timeout, blocker: Blocker::Found(states) };
    }
    Stage::NeverBegan { timeout, blocker: Blocker::LastMessage(progress.message.clone()) }
}

/// Met unless it is resuming, and can. `is_working` says that a job for some service is under way or decided.
pub fn complete(
    facts: &Facts,
    maintenance: &Maintenance,
    services: &BTreeMap<&Key, State>,
    is_working: bool,
) -> Rule<Option<Advance>> {
    let Some(progress) = facts.progress(maintenance) else { return Continue(None) };
    if progress.phase != Phase::Resuming || facts.is_holding(maintenance) || maintenance.meta.deleting {
        return Continue(None);
    }
    // Nothing resumes without the ledger, so the wait begins again once it can be written.
    if let Some(obstacle) = &facts.database.unsaved {
        return Continue(Some(advance(facts, maintenance, Stage::AwaitingLedger(obstacle.clone()))));
    }
    if matches!(progress.reason, Reason::LedgerUnavailable | Reason::WatchFailing) {
        return enter(facts, maintenance, Stage::Resuming);
    }

    // A resource that has no service was not stopped, and is none of the maintenance's business.
    let owners: BTreeSet<_> = facts.ledger.claims.values().map(|claim| &claim.owner).collect();
    let states: Vec<_> = owners.into_iter().filter_map(|owner| Some((owner, services.get(owner)?))).collect();
    let is_on_its_way = |state: &State| state.standing() == Standing::Working || state.reason() == Reason::RoleChanging;
    let until = facts.clock.tick_at(progress.since) + RESUME;
    if facts.now < until && (is_working || states.iter().any(|(_, state)| is_on_its_way(state))) {
        return Break(Decision::wait(Work::ResumingAll, until));
    }
    let (mut not_ready, mut suspended) = (Vec::new(), Vec::new());
    for (owner, state) in states {
        if state.reason() == Reason::Suspended {
            suspended.push(owner.clone());
        } else if state.standing() != Standing::Ready {
            not_ready.push(owner.clone());
        }
    }
    let unread = facts.rows().filter(|row| row.started() && !facts.topology.attached_anywhere(row));
    let resumed = Stage::Resumed {
        primary: facts.primary().map(|primary| primary.name.into()),
        not_ready,
        suspended,
        without_client: unread
            .filter_map(|row| facts.ownership(row).owner())
            .map(|owner| owner.key().clone())
            .collect(),
    };
    enter(facts, maintenance, resumed)
}

/// Keeps its finalizer while it holds, and marks it once it is finished.
pub fn keep_metadata(facts: &Facts, maintenance: &Maintenance) -> Decision {
    let meta = &maintenance.meta;
    let mut steps = Vec::new();
    // The mark comes after the status, since the ledger forgets the reason once the mark is seen.
    if let Some(phase) = facts.phase(maintenance)
        && phase.is_final()
        && Witness::of_maintenance(maintenance).phase() == Some(phase)
    {
        steps.push(Step::MarkFinished(meta.id.clone(), phase));
    }
    steps.extend(Step::finalizer(meta, facts.is_holding(maintenance)));
    Task::on(facts, meta, Checking::UpdatingMaintenance).act(steps)
}
