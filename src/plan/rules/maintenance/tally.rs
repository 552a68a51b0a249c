//! Stopping every service on the held instances, and seeing it stopped.

use std::ops::ControlFlow::{Break, Continue};

use crate::{
    api::{Operation, Phase, SuspendedServices, UnmanagedServices},
    plan::{
        facts::{Facts, Hold, Instance},
        ledger::{Doubt, Intended},
        resource::Resource,
        rules::{
            connector,
            decision::{Decision, Rule, Task, settled, unless},
            halt::{self, Stopper, await_replay, halt, out_of_reach, pod_down},
            resume,
        },
        state::{Exception, MaintenanceObstacle, Obstacle, Reason, Replay, Work},
        step::Subject,
    },
    yashan::{names::ServerName, view::Row},
};

#[derive(Default)]
pub struct Tally<'w> {
    /// What is not yet stopped, with its next step.
    pub open: Vec<(&'w ServerName, Decision)>,
    pub exceptions: Vec<(ServerName, Exception)>,
}

/// The instance whose list of services a drain goes by, or why there is none. In a Failover that may be the standby.
pub fn catalogue<'w>(facts: &Facts<'w>, hold: Hold) -> Result<Instance<'w>, Obstacle> {
    let spec = &hold.maintenance.spec;
    let obstacle = match &facts.election.result {
        Ok(primary) => return Ok(*primary),
        Err(obstacle) => obstacle.clone(),
    };
    let has_failed =
        matches!(obstacle.reason(), Reason::NoPrimary | Reason::DatabaseUnreachable | Reason::MissingGrant);
    let (Operation::Failover, Some(promote), true) = (spec.operation, &spec.promote, has_failed) else {
        return Err(obstacle);
    };
    match facts.topology.instance(promote) {
        // A primary that a failover has left behind shows only the past.
        Some(instance) if instance.is_primary() => Err(obstacle),
        Some(standby) => Ok(standby),
        None => Err(MaintenanceObstacle::NoCatalogue(facts.topology.absence(promote)).into()),
    }
}

pub fn count<'w>(facts: &Facts<'w>, hold: Hold, catalogue: Instance<'w>) -> Tally<'w> {
    let mut tally = Tally::default();
    for row in catalogue.view.rows().filter(|row| !row.internal) {
        match stop(facts, hold, row) {
            Break(decision) => tally.open.push((&row.name, decision)),
            Continue(Some(exception)) => tally.exceptions.push((row.name.clone(), exception)),
            Continue(None) => {}
        }
    }
    // A standby that was cut off has not heard of every service that has a pod.
    for resource in facts.resources.all().filter(|resource| catalogue.view.service(&resource.name).is_none()) {
        let name = &resource.name;
        let was_started = facts.ledger.services.get(name).is_some_and(|service| service.run.start().is_some());
        if was_started && !catalogue.is_primary() {
            tally.exceptions.push((name.clone(), Exception::UnknownTo { instance: catalogue.name.into() }));
        }
        if let Break(decision) = end_pod(facts, hold, resource, catalogue) {
            tally.open.push((name, decision));
        }
    }
    tally
}

fn end_pod(facts: &Facts, hold: Hold, resource: &Resource, catalogue: Instance) -> Rule {
    let is_in_the_way = facts.children.pod(resource.key()).is_some_and(|pod| hold.covers(&pod.instance));
    if !is_in_the_way {
        return Continue(());
    }
    let objection = if is_protected(hold, resource) {
        Some(MaintenanceObstacle::ResourceIsSuspended(resource.key().clone()))
    } else {
        facts.database.frozen().map(MaintenanceObstacle::Frozen)
    };
    if objection.is_some() && catalogue.is_primary() {
        // The service is surely gone, so the pod reads nothing.
        return Continue(());
    }
    unless(objection)?;
    let task = Task::of(facts, resource, work(hold)).with_pod_limit(hold.maintenance.spec.pod_grace_limit);
    pod_down(facts, &task, resource.key())
}

fn work(Hold { maintenance, .. }: Hold) -> Work {
    Work::Draining { operation: maintenance.spec.operation, maintenance: maintenance.meta.key().clone() }
}

/// Whether a service is started on an instance that is held, or on one that may be.
fn is_started_in_the_way(facts: &Facts, hold: Hold, row: &Row) -> bool {
    if !row.started() {
        return false;
    }
    // A failover or a restore may have brought back an earlier start, so the record does not say where this one is.
    let record = facts.ledger.service(row).filter(|record| record.run.doubt() != Some(Doubt::RolesChanged));
    if let Some(name) = facts.topology.locate(row, record) {
        return hold.covers(name);
    }
    let is_elsewhere = facts.topology.known.len() == facts.spec.instances.len() && facts.topology.is_foreign(row);
    hold.instances.is_none() || !is_elsewhere
}

fn has_pod_in_the_way(facts: &Facts, hold: Hold, row: &Row) -> bool {
    facts.consuming_pod(row).is_some_and(|pod| hold.covers(&pod.instance))
}

/// What a maintenance is told to do with a service, if that is not ours.
fn policy_for(facts: &Facts, hold: Hold, row: &Row) -> Option<UnmanagedServices> {
    facts.ledger.claim(row).is_none().then_some(hold.maintenance.spec.unmanaged_services)
}

fn is_ignored(facts: &Facts, hold: Hold, row: &Row) -> bool {
    row.internal || policy_for(facts, hold, row) == Some(UnmanagedServices::Ignore)
}

/// Why the maintenance may not stop a service that is in its way.
fn objection(facts: &Facts, hold: Hold, row: &Row) -> Option<Obstacle> {
    let can_be_stopped = facts.primary().is_some() || facts.runner(row).is_some();
    if policy_for(facts, hold, row) == Some(UnmanagedServices::Block) && can_be_stopped {
        return Some(MaintenanceObstacle::UnmanagedIsStarted.into());
    }
    let owner = facts.ownership(row).owner().filter(|owner| is_protected(hold, owner))?;
    Some(MaintenanceObstacle::ResourceIsSuspended(owner.key().clone()).into())
}

fn is_protected(hold: Hold, resource: &Resource) -> bool {
    resource.spec.suspend && hold.maintenance.spec.suspended_services == SuspendedServices::Block
}

/// The services that a drain has to stop, each with what is known to prevent that.
pub fn affected<'w>(facts: &Facts<'w>, hold: Hold) -> Vec<(&'w Row, Option<Obstacle>)> {
    let mut affected = Vec::new();
    for row in facts.rows().filter(|row| !is_ignored(facts, hold, row)) {
        if is_started_in_the_way(facts, hold, row) || has_pod_in_the_way(facts, hold, row) {
            affected.push((row, objection(facts, hold, row).or_else(|| out_of_reach(facts, row, None))));
        }
    }
    affected
}

/// Met once a service is out of the way, or has to be taken as that.
fn stop(facts: &Facts, hold: Hold, row: &Row) -> Rule<Option<Exception>> {
    let task = Task::for_row(facts, row, work(hold)).with_pod_limit(hold.maintenance.spec.pod_grace_limit);
    if start_may_land(facts, hold, &task.subject) {
        settled(facts, &task.subject)?;
    }
    let is_started = is_started_in_the_way(facts, hold, row);
    if !is_started && !has_pod_in_the_way(facts, hold, row) {
        return Continue(unreplayed_start(facts, row));
    }
    if is_ignored(facts, hold, row) {
        return Continue(Some(Exception::Ignored));
    }
    unless(objection(facts, hold, row))?;
    unless(facts.database.frozen().map(MaintenanceObstacle::Frozen))?;
    if is_started && policy_for(facts, hold, row) != Some(UnmanagedServices::Block) {
        resume::owe_start(facts, row)?;
    }
    if let Some(owner) = facts.consumer(row) {
        pod_down(facts, &task, owner)?;
    }
    if !is_started {
        return Continue(unreplayed_start(facts, row));
    }
    if facts.primary().is_none() {
        connector::down(facts, &task, &row.name)?;
        return Continue(Some(stop_without_primary(facts, &task, row)?));
    }
    halt(facts, &task, row)?;
    Continue(None)
}

/// A START that was sent before the hold began may yet land.
fn start_may_land(facts: &Facts, hold: Hold, subject: &Subject) -> bool {
    facts.ledger.intents.get(subject).is_some_and(|intent| match intent.call {
        Intended::Start => hold.covers(&intent.instance),
        Intended::Unrecorded => facts.phase(hold.maintenance) == Some(Phase::Draining),
        _ => false,
    })
}

/// Without a primary, the ledger may know of a start that the standby has never heard of.
fn unreplayed_start(facts: &Facts, row: &Row) -> Option<Exception> {
    let service = facts.ledger.service(row)?;
    if facts.primary().is_some() || service.run.start().is_none() {
        return None;
    }
    Some(Exception::MayBeStarted { instance: service.instance.clone()? })
}

/// In a failover, what cannot be stopped now is finished on the new primary.
fn stop_without_primary(facts: &Facts, task: &Task, row: &Row) -> Rule<Exception> {
    settled(facts, &task.subject)?;
    let Some(instance) = facts.runner(row).filter(|instance| !instance.is_primary()) else {
        return Continue(match facts.locate(row) {
            Some(name) => Exception::StillStarted { instance: name.into() },
            None => Exception::StillStartedOnNode { node_id: row.node_id.clone() },
        });
    };
    if facts.run(row).doubt() == Some(Doubt::Forced) {
        return Continue(Exception::Forced { instance: instance.name.into() });
    }
    // A connected standby shows a STOP, even one that it took itself, only once it has replayed it.
    if instance.linked() && !facts.has_replayed(instance, row) {
        return await_replay(facts, instance, Replay::LastCall);
    }
    halt::stop(facts, task, row, Stopper { instance, force: !instance.linked() })
}

/// A service that a standby shows started in the way, with every call of ours replayed.
pub fn seen_started<'w>(facts: &Facts<'w>, hold: Hold) -> Option<&'w Row> {
    for instance in facts.topology.seen.iter().filter(|instance| instance.view.open) {
        for row in instance.view.rows().filter(|row| !is_ignored(facts, hold, row)) {
            // On a later timeline, there is nothing of ours left to replay.
            let is_current = instance.view.reset > facts.ledger.reset || facts.has_replayed(*instance, row);
            let is_settled = !facts.in_flight(&Subject::Service(row.name.clone()));
            if is_current && is_settled && is_started_in_the_way(facts, hold, row) {
                return Some(row);
            }
        }
    }
    None
}
