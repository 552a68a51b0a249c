//! Starting a service, and every reason to stop and start it again.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    capture,
    case::{Case, Owned},
    configure, verify,
};
use crate::{
    api::PlacementRole,
    plan::{
        facts::{Instance, drift, preflight},
        ledger::{Claim, Doubt, Intended},
        memory::{LOG_GONE_FIX, Timer},
        rules::{
            decision::{Decision, Record, Rule, report, require, unless},
            halt::await_replay,
            placement,
        },
        state::{Reason, State},
        step::Step,
    },
    yashan::{
        call::Call,
        error::{Class, DbError},
        view::Row,
    },
};

/// Met with the state of a service that runs as declared.
pub fn decide(case: Case, service @ Owned { row, .. }: Owned) -> Rule<State> {
    if !row.started() {
        return start(case, service);
    }
    let instance = find(case, row)?;
    let hindrance = follow_spec(case, service, instance)?.or(restart_on_request(case, service)?);
    // A client that comes before the instance itself shows this start may be refused.
    if !case.facts.run(row).start().is_some_and(|start| start.shown) {
        return await_replay(case.facts, instance, "the start");
    }
    verify::test(case, service, instance)?;
    verify::transactions_ended(case, row)?;
    let problem = capture_error(row, instance).or(hindrance);
    let ready = capture::serve(case, service, instance).map_break(|decision| decision.showing(problem.clone()))?;
    problem.map_or(Continue(ready), report)
}

fn start<T>(case: Case, service @ Owned { row, claim }: Owned) -> Rule<T> {
    let (facts, spec) = (case.facts, &case.resource.spec);
    case.pod_down(Reason::Restarting, format!("{} was found stopped", row.name))?;
    configure::apply(case, service)?;
    let instance = require(case.choose(Some(row)))?;
    // Otherwise it would start with an older configuration, or show an older start as this one.
    let behind = |own: &Row| own.started() || own.config.as_ref().zip(row.config.as_ref()).is_some_and(|(a, b)| a != b);
    if !facts.has_replayed(instance, row) || instance.view.same(row).is_none_or(behind) {
        return await_replay(facts, instance, "the service's configuration");
    }
    let placement = placement::of(facts, case.resource);
    let why = if placement == spec.placement {
        placement::describe(&placement)
    } else {
        "the service stays on an instance of the same role".into()
    };
    let task = case.task(Reason::Starting, format!("starting on {}: {why}", instance.name));
    let (placement, offered) = (placement.role.unwrap_or_default(), claim.offered || spec.capture.is_none());
    let claim =
        Record::claim(&row.name, Claim { placement, offered, role: Some(instance.view.role), ..case.restarted(claim) });
    Break(task.call(Intended::Start, instance, [Step::call(instance.name, &row.name, Call::Start)]).with([claim]))
}

/// Met with the instance that runs the service, if it can be read and the start is beyond doubt.
fn find<'a>(case: Case<'a>, row: &Row) -> Rule<Instance<'a>> {
    let (facts, topology) = (case.facts, &case.facts.topology);
    let Some(name) = facts.locate(row) else {
        let why = format!(
            "{} was started on node {}, and the operator cannot match that node to an instance",
            row.name, row.node_id
        );
        case.pod_down(Reason::Moving, &why)?;
        let mut unknown =
            facts.spec.instances.iter().map(|it| it.name.as_str()).filter(|name| !topology.known.contains_key(name));
        let maybe = unknown.find(|name| topology.unreadable(name)).map(|name| topology.absence(name));
        unless(maybe.map(|absence| Reason::InstanceUnreachable.waiting(format!("{why}, because {absence}"))))?;
        require(case.choose(Some(row)))?;
        return case.restart(row, Reason::Moving, why);
    };
    if facts.pod(case.resource.key()).is_some_and(|pod| pod.instance != name) {
        case.pod_down(Reason::Moving, format!("the service runs on {name}"))?;
    }
    let instance = topology.instance(name);
    // Not being able to read an instance is no evidence that it is down.
    let unsure = || {
        topology.unreadable(name).then(|| "the instance may be open".into()).or_else(|| topology.open_to_peers(name))
    };
    if let Some(why) = instance.is_none().then(unsure).flatten() {
        let message = format!("{}. The service and its pod keep running, because {why}", topology.absence(name));
        return report(Reason::InstanceUnreachable.waiting(message));
    }
    if let Some(doubt) = facts.run(row).doubt() {
        let why = match doubt {
            Doubt::Forced => "the service was stopped with force, which does not update its stored status".into(),
            Doubt::PerhapsForced => {
                "the service may have been stopped with force, which does not update its stored status".into()
            }
            Doubt::Restarted => format!("{name} has restarted"),
            Doubt::RolesChanged => "the database's roles have changed".into(),
            Doubt::DropUndone => "a failover undid the DROP of the service, and its stored status is now wrong".into(),
        };
        return case.restart(row, Reason::Restarting, why);
    }
    let Some(instance) = instance.filter(|instance| !instance.cut_off()) else { return away(case, row, name) };
    let held = facts.holder(name).map(|it| format!("{name} is blocked by YStreamMaintenance {}", it.meta.key()));
    unless(held.map(|message| Reason::Maintenance.waiting(message)))?;
    Continue(instance)
}

/// Its instance is down or cut off. The pod stays until there is a better place.
fn away<T>(case: Case, row: &Row, name: &str) -> Rule<T> {
    let (facts, delay) = (case.facts, case.resource.spec.placement.failover_delay);
    let (reason, cause, effect) = match facts.topology.instance(name).and_then(Instance::link_problem) {
        Some(problem) => (Reason::StandbyDisconnected, problem, ", so no new changes arrive"),
        None => (Reason::InstanceUnreachable, facts.topology.absence(name), ""),
    };
    let what = format!("{cause}{effect}");
    if let Err(nowhere) = case.choose(Some(row)) {
        let why = nowhere.message.replace(&cause, &format!("{name} cannot be used"));
        return report(reason.waiting(format!("{what}. The service cannot move: {why}")));
    }
    let until = facts.since(&Timer::Away(name.into())) + delay.0;
    if facts.now < until {
        let message = format!("{what}. The service moves after placement.failoverDelay ({delay})");
        return Break(Decision::wait(reason.waiting(message), until));
    }
    case.restart(row, Reason::Moving, format!("{name} is unavailable"))
}

/// Stops a service that works, for an edit or a move. Met with what prevents that, if anything.
fn follow_spec(case: Case, Owned { row, claim }: Owned, instance: Instance) -> Rule<Option<State>> {
    let placement = &placement::of(case.facts, case.resource);
    let forbidden = placement::forbidden(case.facts, case.resource.key(), Some(row), instance).is_some();
    let (role, misplaced) = (placement.role.unwrap_or_default(), forbidden || !placement::fits(placement, instance));
    let newly_prefers = role == PlacementRole::PreferStandby && claim.placement != role && instance.is_primary();
    let edit = drift::outstanding(case.facts, case.resource, row);
    let edit = edit.filter(|_| preflight::holds_edit(case.facts, case.resource, row).is_none());
    let target = if misplaced || newly_prefers || edit.is_some() { case.choose(Some(row)) } else { Ok(instance) };
    let target = match target {
        Ok(target) => target,
        Err(state) => {
            return Continue(Some(state.worded(format!(
                "{}; meanwhile the service keeps running unchanged on {}",
                state.message, instance.name
            ))));
        }
    };
    let (reason, why) = match edit {
        Some(edit) => (Reason::Restarting, format!("the service must stop for a change: {}", edit.summary())),
        None if misplaced || (newly_prefers && !target.is_primary()) => (
            Reason::Moving,
            format!("moving from {} to {}: {}", instance.name, target.name, placement::describe(placement)),
        ),
        None if claim.placement == role => return Continue(None),
        None => return Break(Decision::note([Record::claim(&row.name, Claim { placement: role, ..claim.clone() })])),
    };
    if case.has_working_pod() {
        capture::check(case, case.subject(), target)?;
    }
    case.restart(row, reason, why)
}

/// A resource with a capture pod gets a new pod instead. Met with what prevents the next start, if anything.
fn restart_on_request(case: Case, Owned { row, claim }: Owned) -> Rule<Option<State>> {
    let Some(why) = case.restart_asked(claim).filter(|_| case.resource.spec.capture.is_none()) else {
        return Continue(None);
    };
    match case.choose(Some(row)) {
        Ok(_) => case.restart(row, Reason::Restarting, why),
        Err(state) => {
            Continue(Some(state.worded(format!("{}; the restart waits, and the service still runs", state.message))))
        }
    }
}

/// An error that the service met after it was started, and that no retry of the client fixes.
fn capture_error(row: &Row, instance: Instance) -> Option<State> {
    let own = instance.view.same(row).filter(|own| !own.error.is_empty() && !instance.attached(row))?;
    let error = DbError::from_driver(0, &own.error);
    let what = format!("{} reports an error on {}: {}", row.name, instance.name, error.with_fix());
    match error.class {
        Class::LogGone | Class::BadStart => Some(Reason::LogGone.stalled(format!("{what}; {LOG_GONE_FIX}"))),
        Class::Unparsable => Some(Reason::CaptureFailing.stalled(format!(
            "{what}; parsing cannot continue after that point, so raise spec.incarnation to start over and accept \
             the gap"
        ))),
        Class::PoolExhausted => Some(Reason::CaptureFailing.stalled(what)),
        _ => None,
    }
}
