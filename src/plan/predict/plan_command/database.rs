//! The effect on a YashanDatabase, which also speaks for the services that have no resource.

use super::{
    cautions,
    comparison::{Comparison, metadata_differs},
    effect::{Effect, Verdict},
    unchecked,
};
use crate::{
    api::{ACCEPT_DATABASE_ID, Condition, Database, DatabaseSpec, Kind, RETRY},
    plan::{
        explain,
        predict::stored::Stored,
        state::{News, Reason},
        text::few,
    },
    yashan::names::ServerName,
};

const NEVER_READ: &str = "no operator has read this database, so the plan assumes that it has no services and that \
                          its first instance is primary";

/// `None` for a database that is not in the change, unless it has a loss to tell.
pub fn effect(comparison: &Comparison) -> Option<Effect> {
    let Comparison { stored, change, after, .. } = comparison;
    let old = stored.database.as_ref();
    let new = comparison.database()?;
    let mut losses = Vec::from_iter(accepted_loss(comparison, new));
    losses.extend(other_losses(comparison));
    if change.database.is_none() && losses.is_empty() {
        return None;
    }
    let fault = new_fault(comparison);
    let verdict = if losses.is_empty() { verdict(old, new, fault) } else { Verdict::LosesPosition };

    let mut details = losses;
    if let Some(fault) = fault {
        details.push(fault.message.clone());
    }
    if let Some(warning) = after.news.iter().find(|told| matches!(*told.news, News::ServicesLeft { .. })) {
        details.push(explain::news::notice(warning).message);
    }
    details.extend(cautions::of_annotations(old.map(|old| &old.meta), &new.meta));
    match old {
        Some(old) => {
            details.extend(removed_instances(stored, &old.spec, &new.spec));
            details.extend(unchecked_instances(&old.spec, &new.spec));
            details.extend(barred_namespaces(stored, &old.spec, &new.spec));
        }
        None => details.push(NEVER_READ.into()),
    }
    let unchecked = unchecked::of_database(comparison, new);
    Some(Effect { unchecked, ..Effect::new(Kind::Database, &stored.key, verdict, details) })
}

/// For a change that loses no position.
fn verdict(old: Option<&Database>, new: &Database, fault: Option<&Condition>) -> Verdict {
    if new.meta.deleting {
        let is_held_up = fault.is_some_and(|ready| ready.reason == Reason::ServicesRemain.name());
        return if is_held_up { Verdict::Refused } else { Verdict::Deleted };
    }
    if fault.is_some() {
        return Verdict::Refused;
    }
    match old {
        None => Verdict::New,
        Some(old) if old.spec != new.spec || metadata_differs(&old.meta, &new.meta) => Verdict::Updated,
        Some(_) => Verdict::Unchanged,
    }
}

/// The loss that an annotation accepts for every stream.
fn accepted_loss(comparison: &Comparison, new: &Database) -> Option<String> {
    let Stored { ledger, database: old, .. } = comparison.stored;
    if ledger.services.is_empty() {
        return None;
    }
    if let Some(id) = comparison.other_database() {
        return Some(format!(
            "{ACCEPT_DATABASE_ID} accepts the database {id} in the place of {}. Once the hosts reach it, every \
             stream needs a new incarnation and a new snapshot",
            ledger.database_id
        ));
    }
    let instance = ledger.left_behind.as_ref()?;
    let retry = new.meta.annotation(RETRY)?;
    if old.as_ref().is_some_and(|old| old.meta.annotation(RETRY) == Some(retry)) {
        return None;
    }
    Some(format!(
        "{RETRY} accepts {instance} as the primary, although a failover has replaced it. The clients may have \
         changes that it lacks"
    ))
}

/// The losses that no other effect tells.
fn other_losses(comparison: &Comparison) -> Vec<String> {
    let mut losses = Vec::new();
    for name in comparison.stored.ledger.services.keys() {
        if !is_told_elsewhere(comparison, name) && comparison.is_safe_today(name) {
            losses.extend(comparison.loss(name));
        }
    }
    losses
}

/// A service's loss is told with its resource, or with the Drop that names it.
fn is_told_elsewhere(comparison: &Comparison, name: &ServerName) -> bool {
    let has_resource = comparison.resources.iter().any(|it| comparison.service_of(it.key()) == Some(name));
    has_resource || comparison.change.maintenances.iter().any(|it| it.spec.services.contains(&name.0))
}

/// The condition `Ready`, if the change is the reason why it is not true.
fn new_fault<'c>(comparison: &'c Comparison) -> Option<&'c Condition> {
    let ready = comparison.after.ready.as_ref()?;
    let is_as_before = comparison.before.ready.as_ref().is_some_and(|before| before.reason == ready.reason);
    if ready.status == "True" || is_as_before { None } else { Some(ready) }
}

fn removed_instances(stored: &Stored, old: &DatabaseSpec, new: &DatabaseSpec) -> Vec<String> {
    let mut lines = Vec::new();
    for instance in old.instances.iter().filter(|it| new.instance(&it.name).is_none()) {
        let mut started_there = Vec::new();
        for (name, service) in &stored.ledger.services {
            if service.run.start().is_some() && service.instance.as_ref() == Some(&instance.name) {
                started_there.push(name);
            }
        }
        let mut line = format!("instance {} is removed", instance.name);
        if !started_there.is_empty() {
            line += &format!(", but it runs these services: {}", few(started_there, ", "));
        }
        lines.push(line);
    }
    lines
}

fn unchecked_instances(old: &DatabaseSpec, new: &DatabaseSpec) -> Vec<String> {
    let mut lines = Vec::new();
    for instance in &new.instances {
        let address = instance.address();
        if old.instances.iter().any(|known| known.address() == address) {
            continue;
        }
        let assumed = if old.instance(&instance.name).is_some() { "the same instance" } else { "a standby" };
        lines.push(format!(
            "{} at {address} has not been checked; the plan assumes that it is {assumed}",
            instance.name
        ));
    }
    lines
}

fn barred_namespaces(stored: &Stored, old: &DatabaseSpec, new: &DatabaseSpec) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in old.allowed_namespaces.iter().filter(|it| !new.allows(&stored.key, it)) {
        let mut services = Vec::new();
        for name in stored.ledger.existing() {
            let Some(claim) = stored.ledger.claims.get(name) else { continue };
            let namespace = &claim.owner.namespace;
            if (entry == "*" || entry == namespace) && !new.allows(&stored.key, namespace) {
                services.push(name);
            }
        }
        let mut line = format!("namespace {entry} is no longer allowed");
        if !services.is_empty() {
            line += &format!(
                ", so these services keep running, but the operator no longer repairs them: {}",
                few(services, ", ")
            );
        }
        lines.push(line);
    }
    lines
}
