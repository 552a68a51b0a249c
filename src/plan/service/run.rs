//! Starting a service, and every reason to stop and start it again.

use super::{capture, configure, verify};
use crate::{
    api::PlacementRole,
    plan::{
        ledger::{Epoch, Start},
        maintenance,
        memory::LOG_GONE_CURE,
        pass::{Pass, Task},
        placement,
        resource::Resource,
        state::{Gate, Reason, State},
        step::{Step, Subject},
        topology::Node,
    },
    yashan::{
        call::Call,
        error::{Class, DbError},
        view::Row,
    },
};

pub fn plan<'w>(pass: &mut Pass<'w>, resource: &Resource, row: &Row) -> Gate<State> {
    if !row.started() {
        return start(pass, resource, row);
    }
    let node = find(pass, resource, row)?;
    if let Some(holder) = maintenance::holder(pass, node.name) {
        return Err(Reason::Maintenance.waiting(format!(
            "{} is held by YStreamMaintenance {}",
            node.name,
            holder.meta.key()
        )));
    }
    if let Some(why) = outlived(pass, resource, row, node)? {
        return restart(pass, resource, row, Reason::Restarting, why);
    }
    let hindrance = follow_spec(pass, resource, row, node)?;
    shown(pass, resource, row, node)?;
    verify::test(pass, resource, row, node)?;
    let state = capture::serve(pass, resource, row, node);
    match failure(row, node).or(hindrance) {
        Some(problem) => Err(problem),
        None => state,
    }
}

pub fn restart<T>(pass: &mut Pass, resource: &Resource, row: &Row, reason: Reason, why: String) -> Gate<T> {
    let task = Task::of(resource, reason, why);
    pass.halt(&task, row)?;
    Err(task.state())
}

fn start(pass: &mut Pass, resource: &Resource, row: &Row) -> Gate<State> {
    pass.pod_down(&Task::of(resource, Reason::Restarting, format!("{} was found stopped", row.name)), resource.key())?;
    configure::apply(pass, resource, row)?;
    let node = placement::choose(pass, resource, Some(row))?;
    let task = Task::of(
        resource,
        Reason::Starting,
        format!("starting on {}: {}", node.name, placement::describe(&resource.spec.placement)),
    );
    // Otherwise it would start with an older configuration, or show an older start as this one.
    let replayed = node.view.has_replayed(pass.track(&task.subject).changed_at);
    if !replayed || node.view.same(row).is_none_or(|own| own.started() || own.config != row.config) {
        return Err(replay(pass, node, "the service's configuration"));
    }
    let step = Step::call(node.name, &row.name, Call::Start);
    pass.may(&task, std::slice::from_ref(&step))?;
    let start = Start { epoch: Some(epoch(pass, node)?), ..record(resource, node.name) };
    let entry = pass.entry(resource);
    (entry.start, entry.testing) = (Some(start), false);
    entry.offered |= resource.spec.capture.is_none();
    Err(pass.act(&task, [step]))
}

fn record(resource: &Resource, instance: &str) -> Start {
    Start { instance: instance.into(), placement: resource.spec.placement.role.unwrap_or_default(), ..Start::default() }
}

fn epoch(pass: &Pass, node: Node) -> Gate<Epoch> {
    Ok(Epoch {
        role: node.view.role,
        reset: pass.topology.primary.clone()?.view.reset,
        startup: node.view.startup.clone(),
    })
}

fn replay(pass: &mut Pass, node: Node, what: &str) -> State {
    pass.await_replay(node);
    Reason::AwaitingReplay.working(format!("waiting for {} to replay {what}", node.name))
}

/// Passes with the instance that runs the service, if that is in sight and in touch with its primary.
fn find<'w>(pass: &mut Pass<'w>, resource: &Resource, row: &Row) -> Gate<Node<'w>> {
    let Some(instance) = pass.locate(row) else {
        let why = format!(
            "{} was started on node {}, which cannot be told to be one of the database's instances",
            row.name, row.node_id
        );
        pass.pod_down(&Task::of(resource, Reason::Moving, &why), resource.key())?;
        placement::choose(pass, resource, Some(row))?;
        return restart(pass, resource, row, Reason::Moving, why);
    };
    let reset = pass.topology.primary.clone()?.view.reset;
    let entry = pass.entry(resource);
    entry.offered |= resource.spec.capture.is_none();
    let before = entry.start.take_if(|start| start.instance != instance);
    // A failover can bring back a start that ended long ago, so one that is found after it is renewed.
    let epoch = before.as_ref().and_then(|it| it.epoch.clone()).filter(|epoch| epoch.reset != reset);
    entry.start.get_or_insert_with(|| Start { epoch, ..record(resource, instance) }).node_id =
        Some(row.node_id.clone());
    if let Some(before) = before {
        pass.warn(
            &resource.meta.id,
            "FoundMoved",
            format!("{} was started on {}, and now runs on {instance}", row.name, before.instance),
        );
    }
    if pass.pod(resource.key()).is_some_and(|pod| pod.instance != instance) {
        pass.pod_down(&Task::of(resource, Reason::Moving, format!("the service runs on {instance}")), resource.key())?;
    }
    if pass.perhaps_forced(row) {
        return restart(
            pass,
            resource,
            row,
            Reason::Restarting,
            "it was stopped with force, which leaves its stored status as it was".into(),
        );
    }
    match pass.topology.node(instance) {
        Some(node) if !node.cut_off() => Ok(node),
        node => away(pass, resource, row, instance, node.is_some()),
    }
}

/// Its instance is out of sight or cut off. The pod stays until there is a better place.
fn away<T>(pass: &mut Pass, resource: &Resource, row: &Row, instance: &str, cut_off: bool) -> Gate<T> {
    let (reason, what) = match cut_off {
        true => {
            (Reason::StandbyDisconnected, format!("{instance} is cut off from its primary, so no new changes arrive"))
        }
        false => (Reason::InstanceUnreachable, pass.topology.absence(instance)),
    };
    if !cut_off && pass.topology.open_to_peers(instance) {
        return Err(
            reason.waiting(format!("{what}. Its peers list it as open, so the service and its pod are left running"))
        );
    }
    let placement = &resource.spec.placement;
    let reset = pass.topology.primary.clone()?.view.reset;
    // After a failover there is nothing to wait for.
    let replaced =
        pass.entry(resource).start.as_ref().and_then(|it| it.epoch.as_ref()).is_some_and(|epoch| epoch.reset < reset);
    let since = pass.memory.away.get(instance).copied().unwrap_or(pass.now);
    if let Err(nowhere) = placement::choose(pass, resource, Some(row)) {
        return Err(reason.waiting(format!("{what}. The service cannot move: {}", nowhere.message)));
    }
    if !replaced && !pass.reached(since + placement.failover_delay.0) {
        return Err(reason.waiting(format!(
            "{what}. The service moves after placement.failoverDelay ({})",
            placement.failover_delay
        )));
    }
    restart(pass, resource, row, Reason::Moving, format!("{instance} is away"))
}

/// What STATUS means after a restart or a role change is not documented, so the start is renewed.
fn outlived(pass: &mut Pass, resource: &Resource, row: &Row, node: Node) -> Gate<Option<String>> {
    let now = epoch(pass, node)?;
    let Some(start) = &mut pass.entry(resource).start else { return Ok(None) };
    let then = start.epoch.get_or_insert_with(|| now.clone());
    // A client that has attached since shows that the start holds.
    if node.attached(row) {
        then.startup.clone_from(&now.startup);
    }
    Ok(if (then.role, then.reset) != (now.role, now.reset) {
        Some("the database's roles have changed".into())
    } else if then.startup != now.startup {
        Some(format!("{} has restarted", node.name))
    } else {
        None
    })
}

/// Stops a service that works, for an edit or a move. Passes with what prevents a move, if anything.
fn follow_spec(pass: &mut Pass, resource: &Resource, row: &Row, node: Node) -> Gate<Option<State>> {
    let placement = &resource.spec.placement;
    let role = placement.role.unwrap_or_default();
    let asked = pass.entry(resource).start.as_ref().map(|start| start.placement);
    let newly_prefers = role == PlacementRole::PreferStandby && asked != Some(role) && node.is_primary();
    let misplaced = !placement::fits(placement, node);
    let edit = configure::outstanding(pass, resource, row);
    let target = if misplaced || newly_prefers || edit.is_some() {
        placement::choose(pass, resource, Some(row))
    } else {
        Ok(node)
    };
    let target = match target {
        Ok(target) => target,
        Err(state) => {
            return Ok(Some(State {
                message: format!("{}; meanwhile it runs on as it is, on {}", state.message, node.name),
                ..state
            }));
        }
    };
    let (reason, why) = match edit {
        Some(edit) => (Reason::Restarting, format!("it has to stop for a change: {}", edit.summary())),
        None if misplaced || (newly_prefers && !target.is_primary()) => (
            Reason::Moving,
            format!("moving from {} to {}: {}", node.name, target.name, placement::describe(placement)),
        ),
        None => {
            pass.entry(resource).start.iter_mut().for_each(|start| start.placement = role);
            return Ok(None);
        }
    };
    if pass.pod(resource.key()).is_some_and(|pod| pod.deadline.is_none()) {
        capture::check(pass, resource, target)?;
    }
    restart(pass, resource, row, reason, why)
}

/// Passes once the instance itself shows this start. A client that comes earlier may be refused.
fn shown(pass: &mut Pass, resource: &Resource, row: &Row, node: Node) -> Gate {
    let changed_at = pass.track(&Subject::Service(row.name.clone())).changed_at;
    let Some(start) = &mut pass.entry(resource).start else { return Ok(()) };
    start.shown = node.shows_start(row) && (start.shown || node.view.has_replayed(changed_at));
    if start.shown { Ok(()) } else { Err(replay(pass, node, "the start")) }
}

/// An error that the service met after it was started, and that no retry of the client cures.
fn failure(row: &Row, node: Node) -> Option<State> {
    let own = node.view.same(row).filter(|own| !own.error.is_empty() && !node.attached(row))?;
    let error = DbError::from_driver(0, &own.error);
    let what = format!("{} reports on {}: {}", row.name, node.name, error.with_cure());
    match error.class {
        Class::LogGone | Class::BadStart => Some(Reason::LogGone.stalled(format!("{what}; {LOG_GONE_CURE}"))),
        Class::PoolExhausted => Some(Reason::CaptureFailing.stalled(what)),
        _ => None,
    }
}
