//! The services in their `deletionGrace`. Somebody has asked for that, so they get a note, and need no attention.

use crate::{
    api::{Database, ListedService, Ownership},
    cli::{output::size, plugin::holds::drop_command, statuses::owner_key},
};

/// One for each service, and then the advice for all of them.
pub fn notes(database: &Database) -> Vec<String> {
    if database.spec.garbage_collection.dry_run {
        return Vec::new();
    }
    let is_waiting = |service: &&ListedService| service.ownership == Ownership::Deleted && service.collect_at.is_some();
    let waiting: Vec<_> = database.status.services.iter().filter(is_waiting).collect();
    if waiting.is_empty() {
        return Vec::new();
    }
    waiting.iter().filter_map(|service| fate(service)).chain([advice(database, &waiting)]).collect()
}

fn fate(service: &ListedService) -> Option<String> {
    let ListedService { name, owner, collect_at, collect_reason, held_archives, .. } = service;
    let held = held_archives.as_ref().map(|held| format!(" and holds {}", size(held.bytes))).unwrap_or_default();
    let rule = collect_reason.as_ref().map(|rule| format!(", if by then {rule}")).unwrap_or_default();
    Some(format!(
        "{name} is unused{held}, because YStreamService {} was deleted; it will be dropped at {}{rule}",
        owner.as_ref()?,
        collect_at.as_ref()?.0
    ))
}

fn advice(database: &Database, waiting: &[&ListedService]) -> String {
    let mut advice =
        "to undo a deletion, apply the resource again, or name it in movedFrom of a new resource".to_owned();
    if waiting.iter().any(|service| has_dropping_limit(database, service)) {
        advice += ". A client must then read it too, or the tenant limit retention drops it";
    }
    let free = waiting.iter().filter(|service| service.drop_blocker.is_none());
    let names: Vec<_> = free.map(|service| service.name.as_str()).collect();
    if !names.is_empty() {
        advice += &format!(". To drop now, run `{}`", drop_command(database.meta.key(), names));
    }
    advice
}

fn has_dropping_limit(database: &Database, service: &ListedService) -> bool {
    let Some(owner) = owner_key(service) else { return false };
    let limits = database.spec.tenant(database.meta.key(), &owner.namespace).and_then(|tenant| tenant.retention);
    limits.is_some_and(|limits| limits.drops())
}
