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
    api::{DesiredState, Key, Maintenance, Operation, Phase, Span},
    plan::{
        facts::Facts,
        ledger::Progress,
        rules::decision::{Advance, Decision, Rule, Task, conclude},
        state::{Blocker, Checking, MaintenanceObstacle, Obstacle, Reason, Stage, Standing, State, Work},
        step::{Fault, Step, StepKind, Subject},
        witness::Witness,
    },
    yashan::{error::Class, view::Row},
};

/// How long `Resuming` waits for slow pods, and for the clients to attach.
const RESUME: SignedDuration = SignedDuration::from_mins(2);
const LOOK_FOR_CLIENTS: SignedDuration = SignedDuration::from_millis(500);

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
    let missing = missing_clients(facts);
    // Nothing announces a client. One whose service is stalled cannot come.
    let may_come = |row: &&Row| {
        let owner = facts.ownership(row).owner().filter(|owner| !owner.spec.suspend);
        !owner.and_then(|owner| services.get(owner.key())).is_some_and(State::is_stalled)
    };
    if facts.now < until && missing.iter().any(may_come) {
        return Break(Decision::wait(Work::ResumingAll, until.min(facts.now + LOOK_FOR_CLIENTS)));
    }
    let (mut not_ready, mut suspended) = (Vec::new(), Vec::new());
    for (owner, state) in states {
        if state.reason() == Reason::Suspended {
            suspended.push(owner.clone());
        } else if state.standing() != Standing::Ready {
            not_ready.push(owner.clone());
        }
    }
    let resumed = Stage::Resumed {
        primary: facts.primary().map(|primary| primary.name.into()),
        not_ready,
        suspended,
        without_client: missing.into_iter().map(|row| row.name.clone()).collect(),
    };
    enter(facts, maintenance, resumed)
}

/// The services that had a client before the roles changed, are meant to have one, and have none.
fn missing_clients<'w>(facts: &Facts<'w>) -> Vec<&'w Row> {
    let is_meant_to_run = |row: &Row| match facts.ownership(row).owner() {
        Some(owner) => owner.spec.state == DesiredState::Running && !owner.meta.deleting,
        None => facts.ledger.claim(row).is_none_or(|claim| !claim.deleted),
    };
    let had_client = |row: &Row| facts.ledger.service(row).is_some_and(|service| service.had_client);
    facts
        .rows()
        .filter(|row| had_client(row) && is_meant_to_run(row) && !facts.topology.attached_anywhere(row))
        .collect()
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
