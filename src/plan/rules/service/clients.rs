//! What the clients of a started service get: its address, its settings, and the capture pod or the connector.

use std::{
    borrow::Cow,
    ops::ControlFlow::{Break, Continue},
};

use super::{
    case::{Case, Owned},
    connector, pod, template,
};
use crate::{
    api::Kind,
    plan::{
        children,
        facts::Instance,
        include_list::IncludeList,
        ledger::Run,
        rules::decision::{Decision, Record, Rule, note, settled, unless},
        state::{Obstacle, PodObstacle, Ready, Running, State, Work},
    },
    yashan::scope::Scope,
};

/// Met with the state of a service whose clients have all that they need.
pub fn serve(case: Case, service: Owned, instance: Instance) -> Rule<State> {
    unless(name_clash(case, &[Kind::Pod, Kind::ConfigMap]))?;
    let pin = template::pin(case, instance, service.row.start_scn)?;
    let scope = match &service.row.config {
        Some(config) => Some(Cow::Borrowed(&config.scope)),
        None => declared_scope(case).map(Cow::Owned),
    };
    let heartbeat = case.facts.heartbeat.wanted_by(case.resource);
    let tables = scope.as_deref().map(|scope| IncludeList { scope, filter: pin.filter, heartbeat });
    let writes = children::writes(&pin, tables, case.facts.children.others);
    let pod = pod::decide(case, &pin, service, instance, &writes);
    // The address is published whatever becomes of the pod, unless the pod's own job comes first.
    if !writes.is_empty() && !matches!(&pod, Break(decision) if decision.acts()) {
        let publishing = case.task(Work::Publishing { instance: instance.name.into() }).act(writes);
        return match pod {
            Break(Decision { state, .. }) if state.is_stalled() => Break(publishing.showing(state)),
            _ => Break(publishing),
        };
    }
    let client = match (pod?, tables) {
        (None, Some(tables)) => connector::decide(case, &pin, service, instance, tables)?,
        (pod, _) => pod,
    };
    let running = Running {
        instance: instance.name.into(),
        on_primary: instance.is_primary(),
        placement: case.resource.spec.placement.clone(),
        client,
    };
    // The stream works without its Service, so any other complaint comes before this one.
    Continue(name_clash(case, &[Kind::DnsService]).map_or(Ready::Running(running.into()).into(), State::from))
}

/// Says so if another resource has the name of one of this resource's children of these kinds.
pub fn name_clash(case: Case, kinds: &[Kind]) -> Option<Obstacle> {
    kinds.iter().find_map(|kind| name_clash_of(case, *kind))
}

fn name_clash_of(Case { facts, resource, .. }: Case, kind: Kind) -> Option<Obstacle> {
    let names = &resource.children;
    let owner_of = |key: &_| facts.children.others.get(&(kind, Clone::clone(key)))?.owner.as_ref();
    let (key, owner) = match kind {
        Kind::Pod if resource.spec.capture.is_some() => {
            (&names.pod, facts.children.pods.get(&names.pod)?.owner.as_ref()?)
        }
        Kind::ConfigMap => (&names.config_map, owner_of(&names.config_map)?),
        Kind::DnsService if resource.spec.children.service => (&names.service, owner_of(&names.service)?),
        _ => return None,
    };
    if *owner == resource.key().name {
        return None;
    }
    Some(PodObstacle::NameTaken { kind, key: key.clone(), owner: owner.clone() }.of(resource))
}

fn declared_scope(case: Case) -> Option<Scope> {
    let mut scope = case.accepted_spec()?.config.scope.clone();
    if let Some(table) = case.facts.heartbeat.wanted_by(case.resource)
        && !scope.covers(table)
    {
        scope.tables.extend([table.clone()]);
    }
    Some(scope)
}

/// Met unless a suspended resource is owed the pod or the connector that a drain has ended, and can have it now.
pub fn give_back_pod(case: Case) -> Rule {
    let facts = case.facts;
    let (Some(row), Some(claim)) = (case.namesake(), case.claim()) else { return Continue(()) };
    if !facts.ledger.service(row).is_some_and(|record| record.resume_pod && !record.resume) {
        return Continue(());
    }
    settled(facts, &case.subject())?;
    let lacks_pod = case.resource.spec.capture.is_some() && !case.has_working_pod();
    if !lacks_pod && claim.connector.as_ref().is_none_or(|record| record.pause.is_none()) {
        return note([Record::service(facts, row, |record| record.resume_pod = false)]);
    }
    let (Some(instance), Run::Started(start)) = (facts.runner(row), facts.run(row)) else { return Continue(()) };
    // A RUNNING that lingers is waited for, since no STOP is ours to make.
    if start.shown && facts.held_by(instance.name).is_none() && !instance.attached(row) {
        serve(case, Owned { row, claim }, instance)?;
    }
    Continue(())
}
