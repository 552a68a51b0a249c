//! Stopping every service on the held instances, and seeing it stopped.

use std::ops::ControlFlow::{Break, Continue};

use crate::{
    api::{Operation, Phase, SuspendedServices, UnmanagedServices},
    plan::{
        facts::{Facts, Hold, Instance},
        ledger::{Doubt, Intended},
        resource::Resource,
        rules::{
            decision::{Decision, Rule, Task, settled, unless},
            halt::{await_replay, halt, out_of_reach, pod_down, stop_on},
            resume,
        },
        state::{Reason, State},
        step::Subject,
    },
    yashan::{names::ServerName, view::Row},
};

#[derive(Default)]
pub struct Tally<'w> {
    /// What is not yet stopped, with its next step.
    pub open: Vec<(&'w ServerName, Decision)>,
    /// What counts as drained without having been seen stopped.
    pub remarks: Vec<String>,
}

/// The instance whose list of services a drain goes by, or why there is none.
pub fn catalogue<'w>(facts: &Facts<'w>, hold: Hold) -> Result<Instance<'w>, State> {
    let (spec, topology) = (&hold.maintenance.spec, &facts.topology);
    match (&topology.primary, spec.promote.as_deref().filter(|_| spec.operation == Operation::Failover)) {
        (Ok(primary), _) => Ok(*primary),
        (Err(state), Some(promote))
            if matches!(state.reason, Reason::NoPrimary | Reason::DatabaseUnreachable | Reason::MissingGrant) =>
        {
            match topology.instance(promote) {
                // A primary that a failover has left behind shows only the past.
                Some(instance) if instance.is_primary() => Err(state.clone()),
                instance => instance.ok_or_else(|| Reason::NoPrimary.waiting(topology.absence(promote))),
            }
        }
        (Err(state), _) => Err(state.clone()),
    }
}

pub fn count<'w>(facts: &Facts<'w>, hold: Hold, catalogue: Instance<'w>) -> Tally<'w> {
    let mut tally = Tally::default();
    for row in catalogue.view.rows().filter(|row| !row.internal) {
        match stop(facts, hold, row) {
            Break(decision) => tally.open.push((&row.name, decision)),
            Continue(remark) => tally.remarks.extend(remark.map(|remark| format!("{} {remark}", row.name))),
        }
    }
    // A standby that was cut off has not heard of every service that has a pod.
    for resource in facts.world.resources.iter().filter(|it| catalogue.view.service(&it.name).is_none()) {
        let name = &resource.name;
        let started = facts.ledger.services.get(name).is_some_and(|service| service.run.start().is_some());
        if started && !catalogue.is_primary() {
            tally.remarks.push(format!(
                "{name} cannot be stopped, and may be lost: {} does not know this service",
                catalogue.name
            ));
        }
        if facts.pod(resource.key()).is_some_and(|pod| hold.covers(&pod.instance))
            && facts.frozen().is_none()
            && !is_protected(hold, resource)
        {
            let down = pod_down(
                facts,
                &limited(hold, Task::of(facts, resource, Reason::Maintenance, why(hold))),
                resource.key(),
            );
            tally.open.extend(down.break_value().map(|decision| (name, decision)));
        }
    }
    tally
}

fn limited<'a>(hold: Hold, mut task: Task<'a>) -> Task<'a> {
    task.pod_limit = Some(hold.maintenance.spec.pod_grace_limit);
    task
}

fn why(hold: Hold) -> String {
    format!("{:?} by YStreamMaintenance {}", hold.maintenance.spec.operation, hold.maintenance.meta.key())
}

/// Whether a service is started on an instance that is held, or on one that may be.
pub fn in_the_way(facts: &Facts, hold: Hold, row: &Row) -> bool {
    let elsewhere = || facts.topology.known.len() == facts.spec.instances.len() && facts.topology.is_foreign(row);
    row.started()
        && facts.locate(row).map_or_else(|| hold.instances.is_none() || !elsewhere(), |name| hold.covers(name))
}

fn pod_in_the_way(facts: &Facts, hold: Hold, row: &Row) -> bool {
    facts.consumer(row).and_then(|owner| facts.pod(owner)).is_some_and(|pod| hold.covers(&pod.instance))
}

/// Why the maintenance may not stop a service that is in its way.
fn objection(facts: &Facts, hold: Hold, row: &Row) -> Option<State> {
    let (spec, stoppable) = (&hold.maintenance.spec, facts.primary().or(facts.runner(row)).is_some());
    if facts.ledger.claim(row).is_none() && spec.unmanaged_services == UnmanagedServices::Block && stoppable {
        let fix = "this unmanaged service is started; stop it, or create the maintenance again with unmanagedServices: Stop or Ignore";
        return Some(Reason::Conflict.stalled(fix));
    }
    let key = facts.owner(row).filter(|owner| is_protected(hold, owner))?.key();
    Some(Reason::Suspended.stalled(format!(
        "YStreamService {key} is suspended; set its suspend to false, or create the maintenance again with suspendedServices: Stop"
    )))
}

fn is_protected(hold: Hold, resource: &Resource) -> bool {
    resource.spec.suspend && hold.maintenance.spec.suspended_services == SuspendedServices::Block
}

/// The services that a drain has to stop, each with what is known to prevent that.
pub fn affected<'w>(facts: &Facts<'w>, hold: Hold) -> Vec<(&'w Row, Option<State>)> {
    let ignores = hold.maintenance.spec.unmanaged_services == UnmanagedServices::Ignore;
    let rows = facts.rows().filter(|row| !row.internal && (!ignores || facts.ledger.claim(row).is_some()));
    rows.filter(|row| in_the_way(facts, hold, row) || pod_in_the_way(facts, hold, row))
        .map(|row| (row, objection(facts, hold, row).or_else(|| out_of_reach(facts, row))))
        .collect()
}

/// Met once a service is out of the way, perhaps with the rest of a sentence about it.
fn stop(facts: &Facts, hold: Hold, row: &Row) -> Rule<Option<String>> {
    let (policy, ours) = (hold.maintenance.spec.unmanaged_services, facts.ledger.claim(row).is_some());
    let (started, headless) = (in_the_way(facts, hold, row), facts.primary().is_none());
    let task = limited(hold, Task::for_row(facts, row, Reason::Maintenance, why(hold)));
    // A START that was sent before the hold began may yet land.
    let starting = facts.ledger.intents.get(&task.subject).is_some_and(|intent| match intent.call {
        Intended::Start => hold.covers(&intent.instance),
        Intended::Unrecorded => facts.phase(hold.maintenance) == Some(Phase::Draining),
        _ => false,
    });
    if starting {
        settled(facts, &task.subject)?;
    }
    let pod = facts.consumer(row).filter(|_| started || pod_in_the_way(facts, hold, row));
    let unreplayed =
        facts.ledger.service(row).filter(|it| headless && it.run.start().is_some()).and_then(|it| it.instance.as_ref());
    let unreplayed = unreplayed.map(|instance| format!("may be started on {instance}, although no view shows this"));
    if !started && pod.is_none() {
        return Continue(unreplayed);
    }
    if !ours && policy == UnmanagedServices::Ignore {
        return Continue(Some("is an unmanaged service, and is ignored".into()));
    }
    unless(objection(facts, hold, row).or_else(|| facts.frozen().map(State::stalled)))?;
    if let Some(owed) = resume::owe(facts, row).filter(|_| started && (ours || policy == UnmanagedServices::Stop)) {
        return Break(Decision::note([owed]));
    }
    pod.map_or(Continue(()), |owner| pod_down(facts, &task, owner))?;
    match (started, headless) {
        (false, _) => Continue(unreplayed),
        (true, false) => halt(facts, &task, row).map_continue(|()| None),
        (true, true) => stop_without_primary(facts, &task, row).map_continue(Some),
    }
}

/// In a failover, what cannot be stopped now is finished on the new primary.
fn stop_without_primary(facts: &Facts, task: &Task, row: &Row) -> Rule<String> {
    settled(facts, &task.subject)?;
    let Some(instance) = facts.runner(row).filter(|instance| !instance.is_primary()) else {
        let place = facts.locate(row).map_or_else(|| format!("node {}", row.node_id), String::from);
        return Continue(format!("is still started on {place}, which is unreachable"));
    };
    if facts.run(row).doubt() == Some(Doubt::Forced) {
        return Continue(format!("was stopped with force on {}", instance.name));
    }
    // A connected standby shows a STOP, even one that it took itself, only once it has replayed it.
    if instance.linked() && !facts.has_replayed(instance, row) {
        return await_replay(facts, instance, "the last call");
    }
    Break(stop_on(facts, task, row, instance, !instance.linked()))
}

/// A service that a standby shows started in the way, with every call of ours replayed.
pub fn seen_started<'w>(facts: &Facts<'w>, hold: Hold) -> Option<&'w Row> {
    let ignores = hold.maintenance.spec.unmanaged_services == UnmanagedServices::Ignore;
    let open = facts.topology.seen.iter().filter(|instance| instance.view.open);
    let mut rows = open.flat_map(|instance| instance.view.rows().map(move |row| (*instance, row)));
    let found = rows.find(|(instance, row)| {
        // On a later timeline, there is nothing of ours left to replay.
        let is_current = instance.view.reset > facts.ledger.reset || facts.has_replayed(*instance, row);
        !row.internal
            && (!ignores || facts.ledger.claim(row).is_some())
            && in_the_way(facts, hold, row)
            && !facts.in_flight(&Subject::Service(row.name.clone()))
            && is_current
    });
    found.map(|(_, row)| row)
}
