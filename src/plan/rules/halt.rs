//! Taking a service down: the pod first, then STOP on an instance that may, then perhaps DROP.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::decision::{Decision, Record, Rule, Task, report, require, settled, unless};
use crate::{
    api::{Key, POD_GRACE_LIMIT},
    plan::{
        facts::{Facts, Instance},
        ledger::{Cause, Claim, Doubt, End, Intended, StartPoint},
        memory::{SETTLE, Timer},
        names::Names,
        state::{Reason, State},
        step::{Check, Step, StepKind, Subject},
        text::whole,
    },
    yashan::{
        call::{Call, Procedure},
        error::Class,
        names::ServerName,
        view::Row,
    },
};

pub fn primary<'w>(facts: &Facts<'w>) -> Rule<Instance<'w>> {
    require(facts.topology.primary.clone())
}

/// Met once the pod is gone or, as on a lost node, past its grace period.
pub fn pod_down(facts: &Facts, task: &Task, owner: &Key) -> Rule {
    let Some(pod) = facts.pod(owner) else { return Continue(()) };
    let Some((grace, deadline)) = pod.grace.zip(facts.pod_deadline(pod)) else {
        return Break(task.act([Step::Delete(pod.id.clone())]));
    };
    match task.pod_limit.map(|limit| limit.0.as_secs().max(1)).filter(|limit| *limit < grace.as_secs()) {
        _ if deadline <= facts.now => Continue(()),
        // The limit holds even if the API server refuses to cut the grace period.
        Some(limit) => {
            let refused = facts.failure(&task.subject).is_some_and(|failure| failure.step == StepKind::Delete);
            let over =
                facts.since(&Timer::Ending(pod.id.uid.clone(), grace)) + SignedDuration::from_secs(limit) <= facts.now;
            if refused && over { Continue(()) } else { Break(task.act([Step::Hurry(pod.id.clone(), limit)])) }
        }
        None => {
            let (Key { namespace, name }, until) = (&pod.id.key, whole(facts.world.clock.wall_at(deadline)));
            let mut message = format!("{}; waiting for pod {name} to end, until {until} at the latest", task.why);
            if grace > POD_GRACE_LIMIT.0 {
                message +=
                    &format!(". To end it sooner, run: kubectl delete pod {name} -n {namespace} --grace-period=30");
            }
            Break(Decision::wait(task.reason.working(message), deadline))
        }
    }
}

/// The watch may not show a new pod yet, so the API server is asked.
pub fn no_pod(facts: &Facts, owner: &Key) -> Check {
    Check::NoPod { owner: owner.clone(), overdue: facts.pod(owner).map(|pod| pod.id.uid.clone()) }
}

/// Met once the pod is down and the primary shows the service stopped.
pub fn halt(facts: &Facts, task: &Task, row: &Row) -> Rule {
    settled(facts, &task.subject)?;
    facts.consumer(row).map_or(Continue(()), |owner| pod_down(facts, task, owner))?;
    if !row.started() {
        return Continue(());
    }
    let (instance, force) = stopper(facts, task, row)?;
    Break(stop_on(facts, task, row, instance, force))
}

/// For a service whose pod is down.
pub fn stop_on(facts: &Facts, task: &Task, row: &Row, instance: Instance, force: bool) -> Decision {
    if let Break(wait) = test_has_landed(facts, task, row) {
        return wait;
    }
    let no_pod = facts.consumer(row).map(|owner| no_pod(facts, owner));
    // What is not declared is stopped only because of that, so the API server is asked again.
    let undeclared = same_resource(facts, row).filter(|_| facts.owner(row).is_none());
    let checks = undeclared.into_iter().chain(no_pod).map(Step::Confirm);
    let steps = checks.chain([Step::call(instance.name, &row.name, Call::Stop { force })]);
    let tested = facts.ledger.claim(row).filter(|claim| claim.start_point == StartPoint::Testing);
    task.call(if force { Intended::ForceStop } else { Intended::Stop }, instance, steps)
        // With no primary, the service may have no record yet.
        .with([Record::service(facts, row, |_| ())])
        .with(
            tested
                .map(|claim| Record::claim(&row.name, Claim { start_point: StartPoint::Interrupted, ..claim.clone() })),
        )
}

/// A STOP ends a TEST that is at work, but must not overtake one that is on its way. Nor must a change of owner.
pub fn test_has_landed(facts: &Facts, task: &Task, row: &Row) -> Rule {
    let is_busy = facts.world.busy.contains(&Subject::Test(row.name.clone()));
    if is_busy && facts.runner(row).is_some_and(|instance| instance.attached(row)) {
        return Continue(());
    }
    no_test_on_its_way(facts, task, &row.name)
}

/// A TEST names its service, so it may land on the next service of that name.
pub fn no_test_on_its_way(facts: &Facts, task: &Task, name: &ServerName) -> Rule {
    let subject = Subject::Test(name.clone());
    if facts.world.busy.contains(&subject)
        && let Some(track) = facts.track(&subject)
    {
        let until = track.began_at + SETTLE;
        return if until <= facts.now { Continue(()) } else { Break(Decision::wait(task.state(), until)) };
    }
    settled(facts, &subject)
}

/// The instance that takes the STOP, and whether it needs `force`.
fn stopper<'w>(facts: &Facts<'w>, task: &Task, row: &Row) -> Rule<(Instance<'w>, bool)> {
    let (primary, topology, run) = (primary(facts)?, &facts.topology, facts.run(row));
    let failure = facts.failure(&task.subject).filter(|failure| failure.step == StepKind::Call(Procedure::Stop));
    // YAS-02795 says that another instance started it. From a standby, that rules out no member of the primary.
    let refusal = failure.filter(|it| it.error().is_some_and(|error| error.class == Class::OtherNode));
    let refuser =
        refusal.and_then(|it| it.instance.as_deref()).filter(|name| topology.primaries().any(|it| it.name == *name));
    match facts.runner(row) {
        Some(own) if own.is_primary() && refuser.is_none() => return Continue((own, false)),
        // A standby is asked only while it knows of this very start, and has not failed before.
        Some(own) if !own.is_primary() && failure.is_none() && own.shows_start(row) => {
            if own.cut_off() && run.doubt() != Some(Doubt::Forced) {
                return Continue((own, true));
            }
            if own.linked() && run.start().is_some_and(|start| start.shown) {
                return Continue((own, false));
            }
        }
        _ => {}
    }
    unless(out_of_reach(facts, row).map(|it| it.worded(format!("{}; {}", task.why, it.message))))?;
    let after_refuser = topology.primaries().skip_while(|it| Some(it.name) != refuser).nth(1);
    Continue((after_refuser.or(refuser.and(topology.primaries().next())).unwrap_or(primary), false))
}

/// Why nobody can be asked to stop a service, if that is so.
pub fn out_of_reach(facts: &Facts, row: &Row) -> Option<State> {
    let (topology, primary) = (&facts.topology, facts.primary()?);
    let name =
        facts.locate(row).filter(|name| topology.instance(name).is_none() && topology.in_cluster_of(primary, name))?;
    let why = topology.open_to_peers(name)?;
    let message = format!("only {name} may stop the service, because {why}, but {}", topology.absence(name));
    Some(Reason::InstanceUnreachable.waiting(message))
}

fn same_resource(facts: &Facts, row: &Row) -> Option<Check> {
    let claim = facts.ledger.claim(row)?;
    let (key, default) = (claim.owner.clone(), claim.moves.inherited.then(|| Names::default_server(&claim.owner)));
    let expected = facts.owner(row).map(|owner| (owner.meta.id.uid.clone(), owner.meta.generation));
    Some(Check::Resource { key, names: default.into_iter().chain([row.name.clone()]).collect(), expected })
}

/// Halts the service, and drops it.
pub fn drop_service<T>(facts: &Facts, mut task: Task, row: &Row, cause: Cause) -> Rule<T> {
    halt(facts, &task, row)?;
    let (primary, service, identity) = (primary(facts)?, row.name.clone(), row.identity.clone());
    task.why += &format!("; {service} ends at {}", row.position());
    let ledger = Check::Ledger {
        database_uid: facts.ledger.database_uid.clone(),
        service: service.clone(),
        identity: identity.clone(),
        owner: facts.ledger.claim(row).map(|claim| claim.owner.clone()),
    };
    let checks = same_resource(facts, row).into_iter().chain([ledger]).map(Step::Confirm);
    let steps = checks.chain([Step::Drop { instance: primary.name.into(), service, identity }]);
    Break(task.call(Intended::Drop(End { cause, at: facts.wall, position: row.position() }), primary, steps))
}

/// Looks again when a standby should have caught up, and not only at the next poll.
pub fn await_replay<T>(facts: &Facts, instance: Instance, what: &str) -> Rule<T> {
    let message = format!("waiting for {} to replay {what}", instance.name);
    let Some(lag) = instance.lag().or(instance.is_primary().then_some(SignedDuration::ZERO)) else {
        return report(
            Reason::AwaitingReplay.waiting(format!("{message}; {}", instance.link_problem().unwrap_or_default())),
        );
    };
    let soon = facts.now + (lag / 4).max(SignedDuration::from_millis(50));
    Break(Decision::wait(Reason::AwaitingReplay.working(message), soon))
}
