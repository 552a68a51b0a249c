//! Taking a service down: its client first, then STOP on an instance that may, then perhaps DROP.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::{
    connector,
    decision::{Decision, Record, Rule, Task, report, require, settled, unless},
    last_checks::{before_drop, no_pod, same_resource},
    strays,
};
use crate::{
    api::{Key, POD_GRACE_LIMIT},
    plan::{
        facts::{Facts, Instance},
        ledger::{Cause, Claim, Doubt, End, Intended, StartPoint},
        memory::SETTLE,
        state::{HaltObstacle, Obstacle, Replay, Work},
        step::{Step, StepKind, Subject},
    },
    yashan::{
        call::{Call, Procedure},
        error::Class,
        names::ServerName,
        view::Row,
    },
};

/// Where a STOP goes.
#[derive(Clone, Copy)]
pub struct Stopper<'w> {
    pub instance: Instance<'w>,
    pub force: bool,
}

pub fn primary<'w>(facts: &Facts<'w>) -> Rule<Instance<'w>> {
    require(facts.election.result.clone())
}

/// Met once the pod is gone or, as on a lost node, past its grace period.
pub fn pod_down(facts: &Facts, task: &Task, owner: &Key) -> Rule {
    let Some(pod) = facts.children.pod(owner) else { return Continue(()) };
    let Some(grace) = pod.grace else { return Break(task.act([Step::Delete(pod.id.clone())])) };
    let since = facts.ending_since(pod, grace);
    // Kubernetes counts the grace period in whole seconds.
    let deadline = since + grace + SignedDuration::from_secs(1);
    if deadline <= facts.now {
        return Continue(());
    }
    if let Some(seconds) = task.pod_limit.map(|limit| limit.0.as_secs().max(1))
        && seconds < grace.as_secs()
    {
        // The limit holds even if the API server refuses to cut the grace period.
        let was_refused = facts.failure_of(&task.subject, StepKind::Delete).is_some();
        if was_refused && since + SignedDuration::from_secs(seconds) <= facts.now {
            return Continue(());
        }
        return Break(task.act([Step::Hurry(pod.id.clone(), seconds)]));
    }
    let waiting = Work::AwaitingPodEnd {
        work: task.work.clone().into(),
        pod: pod.id.key.clone(),
        until: facts.clock.wall_at(deadline),
        is_long: grace > POD_GRACE_LIMIT.0,
    };
    Break(Decision::wait(waiting, deadline))
}

/// Met once the pod and the connector are down, and the primary shows the service stopped.
pub fn halt(facts: &Facts, task: &Task, row: &Row) -> Rule {
    settled(facts, &task.subject)?;
    if let Some(owner) = facts.consumer(row) {
        pod_down(facts, task, owner)?;
    }
    if facts.ledger.claim(row).is_some() {
        connector::down(facts, task, &row.name)?;
    }
    if !row.started() {
        return Continue(());
    }
    stop(facts, task, row, stopper(facts, task, row)?)
}

/// For a service whose pod is down.
pub fn stop<T>(facts: &Facts, task: &Task, row: &Row, Stopper { instance, force }: Stopper) -> Rule<T> {
    test_has_landed(facts, task, row)?;
    let mut steps = Vec::new();
    // What is not declared is stopped only because of that, so the API server is asked again.
    if facts.ownership(row).owner().is_none() {
        steps.extend(same_resource(facts, row).map(Step::Confirm));
    }
    if let Some(owner) = facts.consumer(row) {
        steps.push(Step::Confirm(no_pod(facts, owner)));
    }
    steps.push(Step::call(instance.name, &row.name, Call::Stop { force }));

    // With no primary, the service may have no record yet.
    let mut records = vec![Record::service(facts, row, |_| ())];
    if let Some(claim) = facts.ledger.claim(row).filter(|claim| claim.start_point == StartPoint::Testing) {
        records.push(Record::claim(&row.name, Claim { start_point: StartPoint::Interrupted, ..claim.clone() }));
    }
    Break(task.call(if force { Intended::ForceStop } else { Intended::Stop }, instance, steps).with(records))
}

/// A STOP ends a TEST that is at work, but must not overtake one that is on its way. Nor must a change of owner.
pub fn test_has_landed(facts: &Facts, task: &Task, row: &Row) -> Rule {
    let is_busy = facts.busy.contains(&Subject::Test(row.name.clone()));
    if is_busy && facts.runner(row).is_some_and(|instance| instance.attached(row)) {
        return Continue(());
    }
    no_test_on_its_way(facts, task, &row.name)
}

/// A TEST names its service, so it may land on the next service of that name.
pub fn no_test_on_its_way(facts: &Facts, task: &Task, name: &ServerName) -> Rule {
    let subject = Subject::Test(name.clone());
    if facts.busy.contains(&subject)
        && let Some(track) = facts.track(&subject)
    {
        let until = track.began_at + SETTLE;
        return if until <= facts.now { Continue(()) } else { Break(Decision::wait(task.state(), until)) };
    }
    settled(facts, &subject)
}

fn stopper<'w>(facts: &Facts<'w>, task: &Task, row: &Row) -> Rule<Stopper<'w>> {
    let primary = primary(facts)?;
    let failure = facts.failure_of(&task.subject, StepKind::Call(Procedure::Stop));
    // YAS-02795 says that another instance started it. From a standby, that rules out no member of the primary.
    let members: Vec<_> = facts.topology.primaries().collect();
    let refusal = failure.filter(|failure| failure.class() == Some(Class::OtherNode));
    let refuser = refusal.and_then(|failure| failure.instance.as_deref());
    let refuser = members.iter().position(|member| Some(member.name) == refuser);

    if let Some(instance) = facts.runner(row) {
        if instance.is_primary() && refuser.is_none() {
            return Continue(Stopper { instance, force: false });
        }
        // A standby is asked only while it knows of this very start, and has not failed before.
        if !instance.is_primary() && failure.is_none() && instance.shows_start(row) {
            let run = facts.run(row);
            if instance.cut_off() && run.doubt() != Some(Doubt::Forced) {
                return Continue(Stopper { instance, force: true });
            }
            if instance.linked() && run.start().is_some_and(|start| start.shown) {
                return Continue(Stopper { instance, force: false });
            }
        }
    }
    unless(out_of_reach(facts, row, Some(&task.work)))?;
    // After a refusal, the members are asked in turn.
    let instance = refuser.map_or(primary, |index| members[(index + 1) % members.len()]);
    Continue(Stopper { instance, force: false })
}

/// Why nobody can be asked to stop a service, if that is so. `work` is what the STOP would be for.
pub fn out_of_reach(facts: &Facts, row: &Row, work: Option<&Work>) -> Option<Obstacle> {
    let topology = &facts.topology;
    let Some(name) = facts.locate(row) else { return on_unknown_member(facts, row) };
    if topology.instance(name).is_some() || !topology.in_cluster_of(facts.primary()?, name) {
        return None;
    }
    let open = topology.open_to_peers(name)?;
    Some(HaltObstacle::OutOfReach { absence: topology.absence(name), open, work: work.cloned() }.into())
}

/// Says so if a service may run on an open instance of the primary's cluster that the operator does not know.
pub fn on_unknown_member(facts: &Facts, row: &Row) -> Option<Obstacle> {
    let topology = &facts.topology;
    if !row.started() || !topology.may_be_on_unknown_member(facts.primary()?, row) {
        return None;
    }
    let never_read = topology.names().find(|name| !topology.known.contains_key(name));
    let obstacle = HaltObstacle::UnknownMember {
        service: row.name.clone(),
        node_id: row.node_id.clone(),
        database: facts.database.key.clone(),
        perhaps: never_read.map(|name| topology.absence(name)),
    };
    Some(obstacle.into())
}

/// Halts the service, and drops it.
pub fn drop_service<T>(facts: &Facts, task: Task, row: &Row, cause: Cause) -> Rule<T> {
    strays::no_late_create(facts, &row.name)?;
    halt(facts, &task, row)?;
    let primary = primary(facts)?;
    let mut steps: Vec<_> = before_drop(facts, &task, row).into_iter().map(Step::Confirm).collect();
    steps.push(Step::Drop { instance: primary.name.into(), service: row.name.clone(), identity: row.identity.clone() });
    let task = task.then(|work| Work::Dropping { work, service: row.name.clone(), position: row.position() });
    let end = End { cause, at: facts.wall, position: row.position(), gone: None };
    Break(task.call(Intended::Drop(end), primary, steps))
}

/// Looks again when a standby should have caught up, and not only at the next poll.
pub fn await_replay<T>(facts: &Facts, instance: Instance, replay: Replay) -> Rule<T> {
    if !instance.is_primary()
        && let Some(problem) = instance.link_problem()
    {
        return report(Obstacle::from(HaltObstacle::ReplayUnknown { replay, problem }));
    }
    let lag = instance.lag().unwrap_or(SignedDuration::ZERO);
    let soon = facts.now + (lag / 4).max(SignedDuration::from_millis(50));
    Break(Decision::wait(Work::AwaitingReplay { instance: instance.name.into(), replay }, soon))
}
