//! Stopping every service on the held instances, and seeing it stopped.

use super::{Hold, advance, begin, in_flight, is_over};
use crate::{
    api::{Maintenance, Operation, Phase, UnmanagedServices},
    plan::{
        memory::SETTLE,
        pass::{Pass, Task},
        state::{Gate, Reason, Standing, State},
        step::{Step, Subject},
        text::few,
        topology::Node,
    },
    yashan::{error::Class, view::Row},
};

#[derive(Default)]
struct Tally {
    /// What is not yet stopped.
    open: Vec<State>,
    /// What counts as drained without having been seen stopped.
    remarks: Vec<String>,
}

pub fn drain(pass: &mut Pass) {
    for index in 0..pass.holds.len() {
        let hold = Hold { ..pass.holds[index] };
        let maintenance = hold.maintenance;
        let Some(progress) = pass.ledger.maintenances.get(&maintenance.meta.id.uid).cloned() else { continue };
        if is_over(progress.phase) || progress.reason == Reason::AwaitingReplay {
            continue;
        }
        let switching = pass.topology.changing() || (progress.issued && in_flight(pass, &maintenance.meta.id.uid));
        if switching && progress.phase != Phase::Draining && maintenance.spec.operation != Operation::Shutdown {
            advance(pass, maintenance, Phase::Switching, Reason::Switching, "the roles are changing");
            continue;
        }
        let tally = tally(pass, &hold);
        if let (Ok(tally), Some(progress)) = (&tally, pass.ledger.maintenances.get_mut(&maintenance.meta.id.uid)) {
            progress.all_stopped = tally.open.is_empty() && hold.instances.is_none() && pass.topology.primary.is_ok();
        }
        match tally {
            Ok(tally) if tally.open.is_empty() => drained(pass, maintenance, &tally.remarks),
            Ok(Tally { mut open, .. }) => {
                open.sort_by_key(|state| state.standing != Standing::Stalled);
                let reason =
                    if open[0].standing == Standing::Stalled { Reason::DrainBlocked } else { Reason::Draining };
                advance(pass, maintenance, Phase::Draining, reason, few(open.iter().map(|state| &state.message), ". "));
            }
            // Nothing can start while no primary is in sight, so what was seen stopped stays so.
            Err(_) if progress.phase != Phase::Draining => {}
            Err(_) if maintenance.spec.operation == Operation::Shutdown && all_drained(pass, maintenance) => {
                drained(pass, maintenance, &[])
            }
            Err(state) => {
                let reason = if state.standing == Standing::Stalled { Reason::DrainBlocked } else { Reason::Draining };
                advance(pass, maintenance, Phase::Draining, reason, state.message);
            }
        }
    }
}

/// Whether another Shutdown has seen all stopped that this one has to.
fn all_drained(pass: &Pass, maintenance: &Maintenance) -> bool {
    let ignores = |it: &Maintenance| it.spec.unmanaged_services == UnmanagedServices::Ignore;
    pass.holds.iter().any(|hold| {
        // A change of roles can undo a STOP.
        hold.maintenance.spec.operation == Operation::Shutdown
            && pass.ledger.maintenances.get(&hold.maintenance.meta.id.uid).is_some_and(|it| it.all_stopped)
            && (ignores(maintenance) || !ignores(hold.maintenance))
            && super::phase(pass, hold.maintenance) == Some(Phase::Drained)
    })
}

fn drained(pass: &mut Pass, maintenance: &Maintenance, remarks: &[String]) {
    let (spec, promote) = (&maintenance.spec, maintenance.spec.promote.as_deref().unwrap_or_default());
    let executor = pass.may_change().map_err(|state| state.message).and_then(|()| {
        begin::executor(pass, promote).ok_or_else(|| match pass.topology.node(promote) {
            Some(_) => format!("the master instance of {promote}'s cluster is not in sight"),
            None => pass.topology.absence(promote),
        })
    });
    let next = match (spec.operation, &executor) {
        (Operation::Shutdown, _) => "shut down now, and delete this maintenance once the instances are back".into(),
        (Operation::Switchover, Ok(_)) if spec.execute => format!("switching over to {promote}"),
        (Operation::Switchover, Err(why)) if spec.execute => format!("the switchover waits, since {why}"),
        (Operation::Switchover, _) => match begin::check_standby(pass, promote) {
            Ok(()) => format!("switch over to {promote} now"),
            Err((_, why)) => format!("before you switch over, note that {why}"),
        },
        (Operation::Failover, _) => format!("fail over to {promote} now"),
    };
    let remarks = if remarks.is_empty() { String::new() } else { format!(" But: {}", remarks.join("; ")) };
    let message = format!("the affected services are stopped; {next}.{remarks}");
    if super::phase(pass, maintenance) != Some(Phase::Switching) || !spec.execute || executor.is_err() {
        advance(pass, maintenance, Phase::Drained, Reason::Drained, message.trim_end_matches('.'));
    }
    // The statement waits until the status says `Drained`, so that a watcher sees the true order.
    let shown = matches!(maintenance.status.phase, Some(Phase::Drained | Phase::Switching));
    let Some(node) = executor.ok().filter(|_| spec.execute && shown) else { return };
    let task = Task::on(&maintenance.meta, Reason::Switching, format!("promoting {promote}"));
    let secret = spec.credentials_secret.as_ref().map(|secret| maintenance.meta.key().sibling(&secret.name));
    let step = Step::Switchover { instance: node.name.into(), secret };
    if pass.may(&task, std::slice::from_ref(&step)).is_ok() {
        advance(pass, maintenance, Phase::Switching, Reason::Switching, "the roles are changing");
        pass.ledger
            .maintenances
            .get_mut(&maintenance.meta.id.uid)
            .into_iter()
            .for_each(|progress| progress.issued = true);
        pass.act(&task, [step]);
    }
}

/// Takes the next step for each affected service. Fails if the services cannot be seen.
fn tally<'w>(pass: &mut Pass<'w>, hold: &Hold) -> Gate<Tally> {
    let spec = &hold.maintenance.spec;
    let catalogue = match (pass.topology.primary.clone(), spec.promote.as_deref()) {
        (Ok(primary), _) => primary,
        (Err(state), Some(promote))
            if spec.operation == Operation::Failover
                && matches!(state.reason, Reason::NoPrimary | Reason::DatabaseUnreachable)
                // A primary that a failover has left behind shows only the past.
                && !pass.topology.node(promote).is_some_and(Node::is_primary) =>
        {
            pass.topology.node(promote).ok_or_else(|| Reason::NoPrimary.waiting(pass.topology.absence(promote)))?
        }
        (Err(state), _) => return Err(state),
    };
    let mut tally = Tally::default();
    for row in catalogue.view.rows().filter(|row| !row.internal) {
        if let Err(state) = stop(pass, hold, row, &mut tally.remarks) {
            tally.open.push(State { message: format!("{}: {}", row.name, state.message), ..state });
        }
    }
    // A standby that was cut off has not heard of every service that has a pod.
    for resource in pass.world.resources.iter().filter(|it| catalogue.view.service(&it.name).is_none()) {
        if !catalogue.is_primary() && pass.own_entry(resource).is_some_and(|it| it.end.is_none() && it.start.is_some())
        {
            let (name, standby) = (&resource.name, catalogue.name);
            tally.remarks.push(format!("{name} cannot be stopped, and may be lost: {standby} has not heard of it"));
        }
        if pass.pod(resource.key()).is_some_and(|pod| hold.covers(&pod.instance))
            && pass.may_change().is_ok()
            && !pass.suspended(resource)
        {
            tally.open.extend(pass.pod_down(&Task::of(resource, Reason::Maintenance, why(hold)), resource.key()).err());
        }
    }
    // A call of the last leader's may still land.
    let draining = super::phase(pass, hold.maintenance) == Some(Phase::Draining);
    if !pass.reached(pass.world.leading_since + SETTLE) && draining && tally.open.is_empty() {
        tally.open.push(Reason::Checking.working("waiting a moment, since an earlier call may still land"));
    }
    Ok(tally)
}

fn why(hold: &Hold) -> String {
    format!("{:?} by YStreamMaintenance {}", hold.maintenance.spec.operation, hold.maintenance.meta.key())
}

/// Passes if a service is out of the way.
fn stop<'w>(pass: &mut Pass<'w>, hold: &Hold, row: &'w Row, remarks: &mut Vec<String>) -> Gate {
    let (owner, entry) = (pass.owner(row), pass.ledger.entry_of(row).cloned());
    let instance = pass.locate(row);
    let elsewhere = instance.is_none()
        && pass.topology.known.len() == pass.spec.instances.len()
        && pass.topology.known.values().all(|it| it.node_id != row.node_id);
    let started_here =
        row.started() && instance.map_or(hold.instances.is_none() || !elsewhere, |name| hold.covers(name));
    let consumer = pass.consumer(row);
    let pod_here = consumer.as_ref().and_then(|owner| pass.pod(owner)).is_some_and(|pod| hold.covers(&pod.instance));
    let task = pass.task(row, Reason::Maintenance, why(hold));
    if !started_here {
        let start = entry.as_ref().and_then(|entry| entry.start.as_ref());
        if let Some(start) = start.filter(|start| !start.shown && pass.topology.primary.is_err()) {
            remarks.push(format!("{} may be started on {}, which no view in sight shows", row.name, start.instance));
        }
        // A START that was sent before the hold began may yet land here.
        let intended = start.map(|start| start.instance.clone()).or(pass.usage(row).resume_on.clone());
        let doubtful = intended.is_some_and(|name| hold.covers(&name))
            && super::phase(pass, hold.maintenance) == Some(Phase::Draining);
        if doubtful {
            pass.settled(&task.subject)?;
        }
        if !pod_here {
            return Ok(());
        }
    }
    pass.may_change().map_err(|state| State { standing: Standing::Stalled, ..state })?;
    if let Some(owner) = owner.filter(|owner| pass.suspended(owner)) {
        return Err(
            Reason::Suspended.stalled(format!("YStreamService {} is suspended; set its suspend to false", owner.key()))
        );
    }
    let own = instance.and_then(|name| pass.topology.node(name));
    let headless = pass.topology.primary.is_err();
    if entry.is_none() {
        match hold.maintenance.spec.unmanaged_services {
            UnmanagedServices::Ignore => {
                remarks.push(format!("{} is not ours, and is ignored", row.name));
                return Ok(());
            }
            UnmanagedServices::Block if own.is_some() || !headless => {
                return Err(Reason::Conflict.stalled("it is started and not ours; stop it, or make the maintenance again with unmanagedServices: Stop or Ignore"));
            }
            _ => {}
        }
    }
    let resumes = entry.is_some() || hold.maintenance.spec.unmanaged_services == UnmanagedServices::Stop;
    if started_here && owner.is_none() && resumes {
        pass.usage(row).resume_on = Some(instance.unwrap_or_default().into());
    }
    let outcome = consumer.map_or(Ok(()), |owner| pass.pod_down(&task, &owner));
    let outcome = outcome.and_then(|()| match (started_here, headless) {
        (false, _) => Ok(()),
        (true, false) => pass.halt(&task, row),
        (true, true) => without_primary(pass, &task, row, own, remarks),
    });
    if let Err(state) = &outcome {
        pass.taken.insert(&row.name, state.clone());
    }
    outcome
}

/// In a failover, what cannot be stopped now is finished on the new primary.
fn without_primary(pass: &mut Pass, task: &Task, row: &Row, own: Option<Node>, remarks: &mut Vec<String>) -> Gate {
    pass.settled(&task.subject)?;
    let Some(node) = own else {
        let place = pass.locate(row).map_or_else(|| format!("node {}", row.node_id), String::from);
        remarks.push(format!("{} is still started on {place}, which cannot be reached", row.name));
        pass.usage(row).forced = true;
        return Ok(());
    };
    // A second STOP with force finds nothing left to stop.
    let failure = pass.track(&Subject::Service(row.name.clone())).failure.as_ref();
    let refused = failure
        .and_then(|it| it.error())
        .is_some_and(|error| error.code == Some(2731) && error.class == Class::Outdated);
    if pass.forced(row) || (refused && node.cut_off()) {
        pass.usage(row).forced = true;
        remarks.push(format!("{} was stopped with force on {}", row.name, node.name));
        return Ok(());
    }
    // A connected standby shows a STOP, even one that it took itself, only once it has replayed it.
    if !node.cut_off() && !node.view.has_replayed(pass.track(&task.subject).changed_at) {
        pass.await_replay(node);
        return Err(Reason::AwaitingReplay.working(format!("waiting for {} to replay the last call", node.name)));
    }
    Err(pass.stop_on(task, row, node, node.cut_off()))
}
