//! Starting a service, and every reason to stop and start it again.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    case::{Case, Owned},
    clients,
    complaint::complaint,
    configure, template, verify,
};
use crate::{
    api::PlacementRole,
    plan::{
        facts::Instance,
        ledger::{Claim, Intended},
        memory::Timer,
        rules::{
            decision::{Decision, Record, Rule, note, report, require, unless},
            halt::{await_replay, on_unknown_member},
            placement,
        },
        state::{CaptureFault, LimitObstacle, MayBeOpen, Obstacle, Outage, Replay, RunObstacle, State, Work},
        step::Step,
    },
    yashan::{
        call::Call,
        error::Class,
        view::{Row, Status},
    },
};

/// Met with the state of a service that runs as declared.
pub fn decide(case: Case, service: Owned) -> Rule<State> {
    let row = service.row;
    if !row.started() {
        return start(case, service);
    }
    let instance = find(case, row)?;
    let held_change = follow_spec(case, service, instance)?;
    let held_restart = restart_on_request(case, service)?;
    // A client that comes before the instance itself shows this start may be refused.
    if !case.facts.run(row).start().is_some_and(|start| start.shown) {
        return await_replay(case.facts, instance, Replay::Start);
    }
    verify::test(case, service, instance)?;
    verify::transactions_ended(case, row)?;
    // Its clients are served all the same.
    let problem = capture_error(case, row, instance).or(held_change).or(held_restart);
    match clients::serve(case, service, instance) {
        Break(decision) => Break(decision.despite(problem)),
        Continue(state) => {
            unless(problem)?;
            Continue(state)
        }
    }
}

fn start<T>(case: Case, service: Owned) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let Owned { row, claim } = service;
    let is_first = row.status == Status::Created;
    let name = row.name.clone();
    let work = if is_first { Work::BeforeFirstStart { service: name } } else { Work::FoundStopped { service: name } };
    case.client_down(work.clone())?;
    configure::apply(case, service)?;
    unless(past_limits(case, service))?;
    let instance = require(case.choose(Some(row)))?;
    // A connector would attach at once, with whatever offset and list it has.
    if is_first {
        case.connector_stopped(work)?;
    }
    if !facts.has_replayed(instance, row) || is_behind(instance, row) {
        return await_replay(facts, instance, Replay::Configuration);
    }
    let placement = placement::of(facts, resource);
    let claim = Claim {
        placement: placement.role.unwrap_or_default(),
        offered: claim.offered || resource.spec.capture.is_none(),
        role: Some(instance.view.role),
        ..case.restarted(claim)
    };
    let placement = Some(placement).filter(|placement| *placement == resource.spec.placement);
    let task = case.task(Work::Starting { instance: instance.name.into(), placement });
    let start = task.call(Intended::Start, instance, [Step::call(instance.name, &row.name, Call::Start)]);
    Break(start.with([Record::claim(&row.name, claim)]))
}

/// The edit that would bring a service within its limits may be held back.
fn past_limits(case: Case, service: Owned) -> Option<Obstacle> {
    let excesses = case.facts.limits_against_start(service.row);
    if excesses.is_empty() {
        return None;
    }
    Some(LimitObstacle::NotStarted { excesses, cause: complaint(case, service) }.of(case.resource))
}

/// Whether an instance would start a stopped service with an older configuration, or show an older start as this one.
fn is_behind(instance: Instance, row: &Row) -> bool {
    let Some(own) = instance.view.same(row) else { return true };
    let has_other_config = own.config.is_some() && row.config.is_some() && own.config != row.config;
    own.started() || has_other_config
}

/// Met with the instance that runs the service, if it can be read and the start is beyond doubt.
fn find<'a>(case: Case<'a>, row: &Row) -> Rule<Instance<'a>> {
    let Case { facts, resource, .. } = case;
    let Some(name) = facts.locate(row) else { return leave_unknown_node(case, row) };
    if facts.children.pod(resource.key()).is_some_and(|pod| pod.instance != name) {
        case.pod_down(Work::FollowingService { instance: name.into() })?;
    }
    unless(may_be_open(case, name))?;
    if let Some(doubt) = facts.run(row).doubt() {
        return case.restart(row, Work::Renewing { instance: name.into(), doubt });
    }
    let Some(instance) = facts.topology.instance(name).filter(|instance| !instance.cut_off()) else {
        return leave_unavailable(case, row, name);
    };
    if let Some(holder) = facts.held_by(name) {
        let maintenance = holder.meta.key().clone();
        return report(RunObstacle::InstanceHeld { instance: name.into(), maintenance }.of(resource));
    }
    Continue(instance)
}

fn leave_unknown_node<T>(case: Case, row: &Row) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let topology = &facts.topology;
    let work = Work::LeavingUnknownNode { service: row.name.clone(), node_id: row.node_id.clone() };
    // A pod for an instance that was taken off the list may still be reading.
    if facts.children.pod(resource.key()).is_some_and(|pod| facts.spec.instance(&pod.instance).is_some()) {
        case.pod_down(work.clone())?;
    }
    unless(on_unknown_member(facts, row))?;
    // It may be an instance that is open, and has never been read.
    if let Some(name) = topology.names().find(|name| !topology.known.contains_key(name) && topology.unreadable(name)) {
        let obstacle = RunObstacle::UnknownNode { node_id: row.node_id.clone(), perhaps: topology.absence(name) };
        return report(obstacle.of(resource));
    }
    require(case.choose(Some(row)))?;
    case.restart(row, work)
}

/// Not being able to read an instance is no evidence that it is down.
fn may_be_open(Case { facts, resource, .. }: Case, name: &str) -> Option<Obstacle> {
    let topology = &facts.topology;
    if topology.instance(name).is_some() {
        return None;
    }
    let why = if topology.unreadable(name) { MayBeOpen::Answers } else { topology.open_to_peers(name)? };
    Some(RunObstacle::InstanceMayBeOpen(topology.absence(name), why).of(resource))
}

/// Its instance is down or cut off. The pod stays until there is a better place.
fn leave_unavailable<T>(case: Case, row: &Row, name: &str) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let outage = match facts.topology.instance(name).and_then(Instance::link_problem) {
        Some(problem) => Outage::CutOff(problem),
        None => Outage::Absent(facts.topology.absence(name)),
    };
    if let Err(obstacle) = case.choose(Some(row)) {
        return report(RunObstacle::CannotMove { outage, obstacle }.of(resource));
    }
    let delay = resource.spec.placement.failover_delay;
    let until = facts.since(&Timer::Away(name.into())) + delay.0;
    if facts.now < until {
        return Break(Decision::wait(RunObstacle::MovesLater { outage, delay }.of(resource), until));
    }
    case.restart(row, Work::LeavingUnavailable { instance: name.into() })
}

/// Stops a service that works, for an edit or a move. Met with what prevents that, if anything.
fn follow_spec(case: Case, Owned { row, claim }: Owned, instance: Instance) -> Rule<Option<Obstacle>> {
    let Case { facts, resource, .. } = case;
    let placement = placement::of(facts, resource);
    let role = placement.role.unwrap_or_default();
    let is_forbidden = placement::forbidden(facts, facts.ownership(row).limits, Some(row), instance).is_some();
    let is_misplaced = is_forbidden || !placement::fits(&placement, instance);
    let newly_prefers_standby =
        role == PlacementRole::PreferStandby && claim.placement != role && instance.is_primary();
    let edit = facts.edit_to_make(row);

    if is_misplaced || newly_prefers_standby || edit.is_some() {
        let target = match case.choose(Some(row)) {
            Ok(target) => target,
            Err(obstacle) => {
                return Continue(Some(RunObstacle::StaysOn { instance: instance.name.into(), obstacle }.of(resource)));
            }
        };
        if let Some(edit) = edit {
            let work = Work::StoppingForEdit(edit.first_edits());
            if edit.changes_scope() {
                case.connector_stopped(work.clone())?;
            }
            return stop_to_start_on(case, row, target, work);
        }
        if is_misplaced || !target.is_primary() {
            let work = Work::Moving { from: instance.name.into(), to: target.name.into(), placement };
            return stop_to_start_on(case, row, target, work);
        }
    }
    if claim.placement != role {
        return note([Record::claim(&row.name, Claim { placement: role, ..claim.clone() })]);
    }
    Continue(None)
}

fn stop_to_start_on<T>(case: Case, row: &Row, target: Instance, work: Work) -> Rule<T> {
    if case.has_working_pod() {
        template::check(case, case.subject(), target)?;
    }
    case.restart(row, work)
}

/// A resource with a capture pod gets a new pod instead. Met with what prevents the next start, if anything.
fn restart_on_request(case: Case, Owned { row, claim }: Owned) -> Rule<Option<Obstacle>> {
    if case.resource.spec.capture.is_some() || !case.asks_for_restart(claim) {
        return Continue(None);
    }
    match case.choose(Some(row)) {
        Ok(_) => case.restart(row, Work::RestartAsked),
        Err(obstacle) => Continue(Some(RunObstacle::RestartWaits(obstacle).of(case.resource))),
    }
}

/// An error that the service met after it was started, and that no retry of the client fixes.
fn capture_error(case: Case, row: &Row, instance: Instance) -> Option<Obstacle> {
    if instance.attached(row) {
        return None;
    }
    let error = instance.error_of(row)?;
    let fault = match error.class {
        Class::LogGone | Class::BadStart => CaptureFault::LogGone,
        Class::Unparsable => CaptureFault::Unparsable,
        Class::PoolExhausted => CaptureFault::PoolExhausted,
        _ => return None,
    };
    Some(RunObstacle::CaptureError { instance: instance.name.into(), fault, error }.of(case.resource))
}
