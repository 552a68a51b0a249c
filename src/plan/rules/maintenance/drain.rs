//! Whether a maintenance is drained, and what follows once it is.

use k8s_openapi::jiff::SignedDuration;

use super::{
    progress::{advance, stay},
    roles, standby, tally,
};
use crate::{
    api::{Maintenance, Operation, Phase, Span, UnmanagedServices},
    clock::Tick,
    plan::{
        facts::{Facts, Hold},
        ledger::{Intended, Progress},
        rules::decision::{Advance, Decision, Task},
        state::{Exception, MaintenanceObstacle, NextAct, Obstacle, Reason, Stage, StandbyProblem, State, Work},
        step::{Step, Subject},
        witness::Witness,
    },
    yashan::names::ServerName,
};

pub struct Drain<'w> {
    pub advance: Advance,
    /// The next step for each service that is in the way.
    pub services: Vec<(&'w ServerName, Decision)>,
    pub switchover: Option<Decision>,
}

/// For a maintenance whose hold has not ended.
pub fn decide<'w>(facts: &Facts<'w>, hold: Hold, before: &Progress) -> Drain<'w> {
    let maintenance = hold.maintenance;
    let tally = match tally::catalogue(facts, hold) {
        Ok(catalogue) => tally::count(facts, hold, catalogue),
        Err(obstacle) => {
            let advance = without_catalogue(facts, hold, before, obstacle);
            return Drain { advance, services: Vec::new(), switchover: None };
        }
    };
    if !tally.open.is_empty() {
        let mut states = Vec::new();
        for (name, decision) in &tally.open {
            states.push(MaintenanceObstacle::Service((*name).clone(), decision.state.clone()).into());
        }
        return Drain { advance: draining(facts, maintenance, states), services: tally.open, switchover: None };
    }
    let (stage, switchover) = drained(facts, maintenance, tally.exceptions);
    let mut advance = advance(facts, maintenance, stage);
    advance.progress.all_stopped = hold.instances.is_none() && facts.primary().is_some();
    Drain { advance, services: Vec::new(), switchover }
}

fn draining(facts: &Facts, maintenance: &Maintenance, mut states: Vec<State>) -> Advance {
    states.sort_by_key(|state| !state.is_stalled());
    let mut advance = advance(facts, maintenance, Stage::Draining(states));
    advance.progress.all_stopped = false;
    advance
}

/// There is no list of services to go by. But nothing can start while the primary is down or changes its role, so
/// what was seen stopped stays so.
fn without_catalogue(facts: &Facts, hold: Hold, before: &Progress, obstacle: Obstacle) -> Advance {
    let maintenance = hold.maintenance;
    if let Some(row) = tally::seen_started(facts, hold) {
        let started = MaintenanceObstacle::StartedWithoutCatalogue { service: row.name.clone(), obstacle };
        return draining(facts, maintenance, vec![started.into()]);
    }
    let is_down = matches!(obstacle.reason(), Reason::NoPrimary | Reason::DatabaseUnreachable | Reason::RoleChanging)
        && facts.election.left_behind.is_none()
        && !facts.topology.names().any(|name| facts.topology.unreadable(name));
    let was_seen_stopped = before.phase.is_drained() || is_vouched_for(facts, maintenance);
    if !is_down || !was_seen_stopped {
        return draining(facts, maintenance, vec![obstacle.into()]);
    }
    if before.phase == Phase::Draining || is_switching(facts, maintenance) {
        let (stage, _) = drained(facts, maintenance, Vec::new());
        return advance(facts, maintenance, stage);
    }
    stay(maintenance, before.clone())
}

/// Whether another maintenance has seen every service stopped.
pub fn is_vouched_for(facts: &Facts, maintenance: &Maintenance) -> bool {
    let ignores = |one: &Maintenance| one.spec.unmanaged_services == UnmanagedServices::Ignore;
    // Only a Shutdown vouches for another, since a change of roles can undo a STOP.
    let is_shutdown = |one: &Maintenance| one.spec.operation == Operation::Shutdown;
    facts.holding().any(|other| {
        let saw_all =
            facts.progress(other).is_some_and(|progress| progress.all_stopped && progress.phase == Phase::Drained);
        is_shutdown(maintenance) && is_shutdown(other) && saw_all && (ignores(maintenance) || !ignores(other))
    })
}

fn is_switching(facts: &Facts, maintenance: &Maintenance) -> bool {
    let has_intent = facts.ledger.intents.contains_key(&Subject::Object(maintenance.meta.id.uid.clone()));
    maintenance.spec.operation.changes_roles() && (facts.topology.changing() || has_intent)
}

/// The stage of a maintenance that has nothing left in its way, and perhaps the switchover.
fn drained(
    facts: &Facts,
    maintenance: &Maintenance,
    exceptions: Vec<(ServerName, Exception)>,
) -> (Stage, Option<Decision>) {
    if is_switching(facts, maintenance) {
        return (Stage::RolesChanging, None);
    }
    if roles::new_primary(facts, maintenance).is_some() {
        return (Stage::AwaitingOldPrimary { limit: Span(roles::REJOIN) }, None);
    }
    let spec = &maintenance.spec;
    let Some(to) = spec.promote.clone() else { return (Stage::Drained { next: NextAct::ShutDown, exceptions }, None) };
    if spec.operation == Operation::Failover {
        return (Stage::Drained { next: NextAct::FailOver { to }, exceptions }, None);
    }
    if !spec.execute {
        let next = standby::objection(facts, &to).map_or(NextAct::SwitchOver { to }, NextAct::Beware);
        return (Stage::Drained { next, exceptions }, None);
    }
    match switch_over(facts, maintenance, &to) {
        Err(problem) => (Stage::Drained { next: NextAct::SwitchoverWaits(problem), exceptions }, None),
        Ok(Some(decision)) if decision.acts() || facts.phase(maintenance) == Some(Phase::Switching) => {
            (Stage::RolesChanging, Some(decision))
        }
        Ok(decision) => (Stage::Drained { next: NextAct::SwitchingOver { to }, exceptions }, decision),
    }
}

/// The statement waits until the status says `Drained`, so that a watcher sees the true order.
fn switch_over(facts: &Facts, maintenance: &Maintenance, promote: &str) -> Result<Option<Decision>, StandbyProblem> {
    if let Some(obstacle) = facts.database.frozen() {
        return Err(StandbyProblem::Database(obstacle));
    }
    let instance = standby::executor(facts, promote)?;
    if !Witness::of_maintenance(maintenance).phase().is_some_and(Phase::is_drained) {
        return Ok(None);
    }
    let secret = maintenance.spec.credentials_secret.as_ref().map(|secret| secret.source(maintenance.meta.key()));
    let task = Task::on(facts, &maintenance.meta, Work::Promoting { instance: promote.into() });
    Ok(Some(task.call(Intended::Switchover, instance, [Step::Switchover { instance: instance.name.into(), secret }])))
}

/// When a role change is looked for next. Every moment of waiting for it is downtime for the streams.
pub fn look_again(facts: &Facts, maintenance: &Maintenance, progress: &Progress) -> Option<Tick> {
    if maintenance.spec.operation == Operation::Shutdown {
        return None;
    }
    if progress.phase == Phase::Draining {
        return Some(facts.clock.tick_at(progress.began) + maintenance.spec.timeout.0);
    }
    let millis = if facts.topology.changing() {
        100
    } else if progress.reason == Reason::AwaitingReplay {
        250
    } else {
        1000
    };
    Some(facts.now + SignedDuration::from_millis(millis))
}
