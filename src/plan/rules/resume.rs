//! Starting again what a drain or a collection stopped, where no resource would.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    decision::{Record, Rule, Task, note, settled, unless},
    halt::{await_replay, halt, primary},
    placement,
};
use crate::{
    api::Operation,
    plan::{
        facts::{Facts, Instance},
        ledger::{Intended, Run, Service},
        state::{Replay, Work},
        step::Step,
    },
    yashan::{call::Call, view::Row},
};

/// Comes before a STOP. Met once it is on record that we owe the service a start, or its resource sees to that.
pub fn owe_start(facts: &Facts, row: &Row) -> Rule {
    let owner = facts.ownership(row).owner();
    let is_on_record = facts.ledger.service(row).is_some_and(|service| service.resume);
    if !row.started() || is_on_record || owner.is_some_and(|owner| !owner.spec.suspend) {
        return Continue(());
    }
    let has_pod = owner.is_some_and(|owner| facts.children.working_pod(owner.key()).is_some());
    let has_connector = owner.is_some() && facts.link(&row.name).is_some();
    note([Record::service(facts, row, |service| {
        service.resume = true;
        service.resume_pod |= has_pod || has_connector;
        service.instance = facts.locate(row).map(String::from);
    })])
}

pub fn decide(facts: &Facts, row: &Row) -> Rule {
    let Some(service) = facts.ledger.service(row).filter(|service| service.resume) else { return Continue(()) };
    let primary = primary(facts)?;
    let place = service.instance.as_deref();
    let is_held = match place {
        Some(name) => facts.held_by(name).is_some(),
        // Any drain would stop it again.
        None => !facts.holds.is_empty(),
    };
    if is_held || facts.switchover_under_way().is_some() {
        return Continue(());
    }
    unless(facts.database.frozen())?;
    let task = Task::for_row(facts, row, Work::Resuming { service: row.name.clone() });
    settled(facts, &task.subject)?;
    if matches!(service.run, Run::Started(_)) {
        return note([Record::service(facts, row, |service| service.resume = false)]);
    }
    unless(facts.abnormal())?;
    let Some(instance) = instance_for(facts, place, primary) else { return Continue(()) };
    if !may_start(facts, row, service, instance) {
        return Continue(());
    }
    halt(facts, &task, row)?;
    if !facts.has_replayed(instance, row) || instance.view.same(row).is_none_or(Row::started) {
        return await_replay(facts, instance, Replay::Stop);
    }
    Break(task.call(Intended::Start, instance, [Step::call(instance.name, &row.name, Call::Start)]))
}

/// Its client knows one address, so it goes back to that instance unless a failover took it.
fn instance_for<'w>(facts: &Facts<'w>, place: Option<&str>, primary: Instance<'w>) -> Option<Instance<'w>> {
    let own = place.and_then(|name| facts.topology.instance(name)).filter(|instance| !instance.cut_off());
    let instance = match own {
        Some(instance) => instance,
        None if place.is_none_or(|name| is_replaced(facts, name, primary)) => primary,
        None => return None,
    };
    facts.held_by(instance.name).is_none().then_some(instance)
}

fn is_replaced(facts: &Facts, name: &str, primary: Instance) -> bool {
    let was_primary = facts.topology.known.get(name).is_some_and(|known| known.role == primary.view.role);
    let mut failovers =
        facts.maintenances.iter().filter(|maintenance| maintenance.spec.operation == Operation::Failover);
    (was_primary && !primary.view.settings.cluster) || failovers.any(|failover| facts.progress(failover).is_some())
}

fn may_start(facts: &Facts, row: &Row, service: &Service, instance: Instance) -> bool {
    let ownership = facts.ownership(row);
    // A list that was emptied meanwhile may capture everything.
    let has_no_list = row.config.as_ref().map_or(!service.listed, |config| config.scope.is_empty());
    if has_no_list && ownership.owner().is_some_and(|owner| !owner.spec.scope.all_tables) {
        return false;
    }
    // Its namespace gets no start by this way that it would not get by its resource.
    let is_barred =
        facts.ledger.claim(row).is_some_and(|claim| !facts.resources.allows_namespace(&claim.owner.namespace));
    !is_barred
        && placement::forbidden(facts, ownership.limits, Some(row), instance).is_none()
        && facts.limits_against_start(row).is_empty()
}
