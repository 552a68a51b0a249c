//! What is checked before a maintenance stops anything.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    drain,
    progress::{advance, enter, note_advance, stay},
    standby, tally,
};
use crate::{
    api::{FINISHED, Maintenance, Operation, Phase},
    plan::{
        facts::{Facts, Instance},
        rules::{
            decision::{Advance, Decision, Rule, Task, report, unless},
            halt::primary,
        },
        state::{Checking, MaintenanceObstacle, Obstacle, Reason, Refusal, Stage, StandbyProblem, State},
        step::{Step, StepKind},
    },
    yashan::{
        grants::SWITCHOVER,
        view::{Role, Row},
    },
};

/// Gives the maintenance its first phase, or says what it waits for.
pub fn decide<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance) -> Rule<Decision> {
    let spec = &maintenance.spec;
    unless(facts.database.frozen())?;
    if let Some(unknown) = spec.promote.iter().chain(&spec.instances).find(|name| facts.spec.instance(name).is_none()) {
        let listed = facts.topology.names().map(String::from).collect();
        return refuse(facts, maintenance, Refusal::UnknownInstance { instance: unknown.clone(), listed });
    }
    if let Some(promote) = &spec.promote {
        can_promote(facts, maintenance, promote)?;
    }
    // After a failure of the primary, whatever can be stopped has to be.
    if spec.operation != Operation::Failover {
        way_is_clear(facts, maintenance)?;
    }
    let mut first = advance(facts, maintenance, Stage::Begun);
    first.progress.holds = true;
    first.progress.primaries = old_primaries(facts, spec.promote.as_deref());
    note_advance(first)
}

fn refuse<T>(facts: &Facts, maintenance: &Maintenance, refusal: Refusal) -> Rule<T> {
    enter(facts, maintenance, Stage::Refused(refusal))
}

fn can_promote(facts: &Facts, maintenance: &Maintenance, promote: &str) -> Rule {
    unless(queued(facts, maintenance))?;
    unless(facts.switchover_under_way())?;
    if facts.primary().is_some() && is_primary(facts, promote) {
        return enter(facts, maintenance, Stage::AlreadyPrimary { instance: promote.into() });
    }
    if maintenance.spec.operation == Operation::Switchover
        && let Some(problem) = standby::impossible(facts, promote)
    {
        return refuse(facts, maintenance, Refusal::Standby(problem));
    }
    if maintenance.spec.execute {
        primary(facts)?;
        if let Some(problem) = standby::objection(facts, promote) {
            return refuse(facts, maintenance, Refusal::Standby(problem));
        }
    }
    Continue(())
}

fn is_primary(facts: &Facts, name: &str) -> bool {
    facts.topology.instance(name).is_some_and(Instance::is_primary)
}

/// The instances that a change of roles takes the primary's role from.
fn old_primaries(facts: &Facts, promote: Option<&str>) -> Vec<String> {
    let topology = &facts.topology;
    // An old primary that is unreachable is still on record as one; but so is a member of the primary's cluster.
    let is_current = |name: &str| {
        facts.primary().is_none_or(|primary| topology.instance(name).is_some() || topology.in_cluster_of(primary, name))
    };
    let recorded = topology.known.iter().filter(|(_, known)| known.role == Role::Primary).map(|(name, _)| *name);
    recorded.filter(|name| is_current(name) && Some(*name) != promote).map(String::from).collect()
}

/// Role changes go one at a time, the oldest first.
fn queued(facts: &Facts, maintenance: &Maintenance) -> Option<MaintenanceObstacle> {
    let mut changes = facts.maintenances.iter().filter(|other| other.spec.operation.changes_roles());
    let ahead = changes.find(|other| is_ahead(facts, other, maintenance))?;
    Some(MaintenanceObstacle::Queued { behind: ahead.meta.key().clone() })
}

fn is_ahead(facts: &Facts, other: &Maintenance, own: &Maintenance) -> bool {
    if facts.has_begun(other) {
        return facts.is_holding(other) || (facts.phase(other) == Some(Phase::Resuming) && !other.meta.deleting);
    }
    // A switchover that has not begun may wait for a primary, which only the failover can bring.
    if other.spec.operation == Operation::Switchover && own.spec.operation == Operation::Failover {
        return false;
    }
    other.meta.seniority() < own.meta.seniority() && !other.meta.deleting && other.meta.annotation(FINISHED).is_none()
}

/// Met unless the drain is known not to get to its end. The streams then have no reason to pause.
fn way_is_clear<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance) -> Rule {
    let mut found = obstacles(facts, maintenance);
    if maintenance.spec.execute
        && let Some(promote) = &maintenance.spec.promote
        && let Some(next_try) = try_login(facts, maintenance, promote)?
    {
        found.push(next_try.state.clone());
        return Break(next_try.showing(MaintenanceObstacle::WayIsBlocked(found)));
    }
    if found.is_empty() { Continue(()) } else { report(MaintenanceObstacle::WayIsBlocked(found)) }
}

/// The services that would pause for a maintenance that has not begun, each with what keeps it from stopping.
fn affected<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance) -> Vec<(&'w Row, Option<Obstacle>)> {
    facts.hold_if_begun(maintenance).map(|hold| tally::affected(facts, hold)).unwrap_or_default()
}

/// What the views show to be in the way of a drain, the most serious first.
fn obstacles<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance) -> Vec<State> {
    let mut all = Vec::from_iter(fault_of_instances(facts, maintenance));
    for (row, obstacle) in affected(facts, maintenance) {
        if let Some(obstacle) = obstacle {
            all.push(MaintenanceObstacle::Service(row.name.clone(), obstacle.into()).into());
        }
    }
    all.sort_by_key(|state: &State| !state.is_stalled());
    all
}

fn fault_of_instances(facts: &Facts, maintenance: &Maintenance) -> Option<State> {
    // Such a fault is the very reason for a Failover.
    if maintenance.spec.operation == Operation::Failover {
        return None;
    }
    match no_primary(facts, maintenance) {
        Some(obstacle) => Some(obstacle.into()),
        None => Some(MaintenanceObstacle::Standby(cut_off_standby(facts, maintenance)?).into()),
    }
}

fn no_primary(facts: &Facts, maintenance: &Maintenance) -> Option<Obstacle> {
    if drain::is_vouched_for(facts, maintenance) { None } else { facts.election.obstacle() }
}

fn cut_off_standby(facts: &Facts, maintenance: &Maintenance) -> Option<StandbyProblem> {
    let standby = facts.topology.instance(maintenance.spec.promote.as_ref()?)?;
    if standby.cut_off() { standby.link_problem().map(StandbyProblem::CutOff) } else { None }
}

/// Met once the user of the switchover has logged in. If it lacks the privilege, that is with the next try.
fn try_login(facts: &Facts, maintenance: &Maintenance, promote: &str) -> Rule<Option<Decision>> {
    let source = maintenance.spec.credentials_secret.as_ref().map(|secret| secret.source(maintenance.meta.key()));
    if let Some(Err(problem)) = source.as_ref().and_then(|source| facts.children.secrets.get(source)) {
        return report(MaintenanceObstacle::SecretUnusable { problem: problem.clone() });
    }
    let secret = source.as_ref().map(|source| source.secret.clone());
    let task = Task::on(facts, &maintenance.meta, Checking::Login(secret.clone()));
    let attempt = task.act([Step::TryLogin { instance: promote.into(), secret: source }]);
    let Some(failure) = facts.failure_of(&task.subject, StepKind::Login) else {
        let has_logged_in = facts.track(&task.subject).is_some_and(|track| track.logged_in);
        return if has_logged_in { Continue(None) } else { Break(attempt) };
    };
    let fault = failure.fault.clone();
    if failure.error().is_some_and(|error| error.grants == [SWITCHOVER]) {
        return Continue(Some(attempt.showing(MaintenanceObstacle::MayNotSwitchOver(fault))));
    }
    match secret {
        // One try only, since each failure counts toward locking the account.
        Some(secret) => refuse(facts, maintenance, Refusal::LoginFailed { secret, fault }),
        // The operator's own login has just read the views, and only its privilege is not known.
        None => Continue(None),
    }
}

/// The record of one that waits in this state with its timeout running, and holds nothing.
pub fn blocked(facts: &Facts, maintenance: &Maintenance, state: &State) -> Option<Advance> {
    let reason = match state.reason() {
        reason @ (Reason::DrainBlocked | Reason::Draining) => reason,
        Reason::Checking => return Some(stay(maintenance, facts.progress(maintenance)?.clone())),
        _ if facts.progress(maintenance).is_some() => Reason::DrainBlocked,
        _ => return None,
    };
    Some(advance(facts, maintenance, Stage::Blocked { reason, state: state.clone() }))
}

/// What a maintenance would meet if it were made now.
#[derive(Default)]
pub struct Prospect<'w> {
    pub obstacles: Vec<State>,
    /// The services that would pause for it.
    pub paused: Vec<&'w Row>,
}

pub fn prospect<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance) -> Prospect<'w> {
    let promote = maintenance.spec.promote.as_deref();
    if promote.is_some_and(|name| is_primary(facts, name)) {
        return Prospect::default();
    }
    let mut all = Vec::from_iter(facts.database.frozen().map(State::from));
    if promote.is_some() {
        all.extend(queued(facts, maintenance).map(State::from));
    }
    all.extend(obstacles(facts, maintenance));
    if maintenance.spec.operation == Operation::Switchover
        && let Some(problem) = promote.and_then(|name| standby::objection(facts, name))
    {
        let is_listed = matches!(problem, StandbyProblem::CutOff(_)) && no_primary(facts, maintenance).is_none();
        if !is_listed {
            all.push(MaintenanceObstacle::Standby(problem).into());
        }
    }
    Prospect { obstacles: all, paused: affected(facts, maintenance).into_iter().map(|(row, _)| row).collect() }
}
