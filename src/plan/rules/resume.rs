//! Starting again what a drain or a collection stopped, where no resource would.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    decision::{Decision, Record, Rule, Task, settled, unless},
    halt::{await_replay, halt, primary},
    placement,
};
use crate::{
    api::Operation,
    plan::{
        facts::Facts,
        ledger::{Intended, Run},
        state::Reason,
        step::Step,
    },
    yashan::{call::Call, view::Row},
};

/// The note that we owe a service a start, unless that is on record or its resource sees to it.
pub fn owe(facts: &Facts, row: &Row) -> Option<Record> {
    let (noted, owner) = (facts.ledger.service(row).is_some_and(|service| service.resume), facts.owner(row));
    (!noted && owner.is_none_or(|it| it.spec.suspend)).then(|| {
        let place = facts.locate(row).map(String::from);
        let pod = owner.is_some_and(|it| facts.pod(it.key()).is_some_and(|pod| pod.grace.is_none()));
        Record::service(facts, row, |service| {
            (service.resume, service.resume_pod, service.instance) = (true, service.resume_pod || pod, place);
        })
    })
}

pub fn decide(facts: &Facts, row: &Row) -> Rule {
    let Some(service) = facts.ledger.service(row).filter(|service| service.resume) else { return Continue(()) };
    let (primary, place) = (primary(facts)?, service.instance.as_deref());
    // If its place is not known, any drain would stop it again.
    if place.map_or(!facts.holds.is_empty(), |name| facts.holder(name).is_some()) || facts.switching() {
        return Continue(());
    }
    unless(facts.frozen())?;
    let task = Task::for_row(facts, row, Reason::Starting, format!("the operator had stopped {}", row.name));
    settled(facts, &task.subject)?;
    if matches!(service.run, Run::Started(_)) {
        return Break(Decision::note([Record::service(facts, row, |service| service.resume = false)]));
    }
    unless(facts.abnormal())?;
    // A list that was emptied meanwhile may capture everything.
    let emptied = row.config.as_ref().map_or(!service.listed, |config| config.scope.is_empty());
    if emptied && facts.owner(row).is_some_and(|owner| !owner.spec.scope.all_tables) {
        return Continue(());
    }
    // Its client knows one address, so it goes back to that instance unless a failover took it.
    let was_primary = |name: &str| facts.topology.known.get(name).is_some_and(|known| known.role == primary.view.role);
    let failed_over = |it: &std::sync::Arc<_>| facts.progress(it).is_some() && it.spec.operation == Operation::Failover;
    let replaced = place.is_none_or(|name| !primary.view.settings.cluster && was_primary(name))
        || facts.world.maintenances.iter().any(failed_over);
    let own = place.and_then(|name| facts.topology.instance(name)).filter(|instance| !instance.cut_off());
    let Some(instance) = own.or(replaced.then_some(primary)).filter(|it| facts.holder(it.name).is_none()) else {
        return Continue(());
    };
    // Its namespace gets no start by this way that it would not get by its resource.
    let forbidden = facts.ledger.claim(row).and_then(|it| placement::forbidden(facts, &it.owner, Some(row), instance));
    let barred = facts.ledger.claim(row).is_some_and(|it| !facts.spec.allows(&facts.world.key, &it.owner.namespace));
    if forbidden.is_some() || barred {
        return Continue(());
    }
    halt(facts, &task, row)?;
    if !facts.has_replayed(instance, row) || instance.view.same(row).is_none_or(Row::started) {
        return await_replay(facts, instance, "the STOP");
    }
    Break(task.call(Intended::Start, instance, [Step::call(instance.name, &row.name, Call::Start)]))
}
