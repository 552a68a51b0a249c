//! Why a database is not worked on at all.

use super::instance::Instance;
use crate::{
    api::{ACCEPT_DATABASE_ID, Database},
    plan::{
        ledger::{Claim, Ledger, Life},
        state::{Reason, State},
        world::World,
    },
    yashan::view::View,
};

pub fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(|(index, a)| items[index + 1..].iter().map(move |b| (a, b)))
}

pub fn refusal(world: &World, seen: &[Instance], ledger: &Ledger) -> Option<State> {
    let key = &world.key;
    if let Err(why) = &world.ledger {
        return Some(Reason::LedgerUnavailable.stalled(format!(
            "the operator changes nothing while the ledger of YashanDatabase {key} is unavailable: {why}"
        )));
    }
    let Some(database) = &world.database else {
        return Some(
            Reason::DatabaseNotFound
                .stalled(format!("there is no YashanDatabase {key}; create it. databaseRef cannot be edited, so to use another database, apply a new resource")),
        );
    };
    if let Some(instance) = seen.iter().find(|it| it.view.settings.shared_nothing == Some(true)) {
        return Some(Reason::UnsupportedDeployment.stalled(format!(
            "{} belongs to a shared-nothing (ISC) deployment, which has no YStream; use a standalone database or a shared cluster",
            instance.name
        )));
    }
    if let Some((a, b)) = pairs(seen).find(|(a, b)| a.view.database_id != b.view.database_id) {
        return Some(Reason::MixedDatabases.stalled(format!(
            "{} and {} are different databases (DATABASE_ID {} and {}); create a YashanDatabase for each database",
            a.name, b.name, a.view.database_id, b.view.database_id
        )));
    }
    let same = |a: &View, b: &View| {
        (&a.settings.node_id, a.number, &a.startup, a.role) == (&b.settings.node_id, b.number, &b.startup, b.role)
    };
    let steady = |view: &View| view.open && !view.changing;
    if let Some((a, b)) = pairs(seen).find(|(a, b)| steady(a.view) && steady(b.view) && same(a.view, b.view)) {
        return Some(Reason::DuplicateInstance.stalled(format!(
            "{} and {} reach the same instance; list each instance once, with its own address. Do not use a load \
             balancer's address",
            a.name, b.name
        )));
    }
    if let Some(state) = seen.first().and_then(|instance| changed(world, *instance, ledger)) {
        return Some(state);
    }
    duplicate(world, database, seen)
}

/// Another YashanDatabase manages the same services. Each would take the other's for unmanaged, and could drop them.
fn duplicate(world: &World, database: &Database, seen: &[Instance]) -> Option<State> {
    let id = Some(&seen.first()?.view.database_id);
    // The one that claimed the id first keeps it. If both have, the one that is no copy does, or else the older.
    let claimed = database.status.database_id.as_ref() == id;
    let comes_first = |other: &Database| {
        (other.spec.is_copy, other.meta.seniority()) < (database.spec.is_copy, database.meta.seniority())
    };
    let mut others = world.others.iter().filter(|other| other.status.database_id.as_ref() == id);
    others.find_map(|other| {
        if claimed && !comes_first(other) {
            return None;
        }
        let key = other.meta.key();
        let message = match shared_instance(database, other, seen) {
            Some(name) if database.spec.is_copy => format!(
                "isCopy is true, but {name} is an instance of YashanDatabase {key}; list the copy's own hosts, or use \
                 that YashanDatabase"
            ),
            Some(_) => format!("YashanDatabase {key} already manages this database; use that YashanDatabase"),
            None if database.spec.is_copy || other.spec.is_copy => return None,
            None => format!(
                "YashanDatabase {key} already manages this database; use that YashanDatabase, or set isCopy: true if \
                 this database is a restored copy"
            ),
        };
        Some(Reason::DuplicateDatabase.stalled(message))
    })
}

/// An instance that both reach: under one address, or under two names for the same running server.
fn shared_instance<'d>(database: &'d Database, other: &Database, seen: &[Instance]) -> Option<&'d str> {
    let shared = database.spec.instances.iter().find(|own| {
        let startup = seen.iter().find(|instance| instance.name == own.name).map(|instance| &instance.view.startup);
        other.spec.instances.iter().any(|theirs| theirs.address().eq_ignore_ascii_case(&own.address()))
            || (startup.is_some()
                && other.status.instances.iter().any(|theirs| theirs.startup_time.as_ref() == startup))
    });
    shared.map(|instance| instance.name.as_str())
}

/// The hosts reach another database than the one that the ledger's streams are in.
fn changed(world: &World, instance: Instance, ledger: &Ledger) -> Option<State> {
    let (key, before, now) = (&world.key, &ledger.database_id, &instance.view.database_id);
    let declared = |owner| world.unseen.contains(owner) || world.resources.iter().any(|it| it.key() == owner);
    let on_record = || {
        ledger.claims.values().any(|claim| declared(&claim.owner))
            || ledger.existing().next().is_some()
            || ledger.services.values().any(|service| service.resume)
            || ledger.maintenances.values().any(|progress| !progress.phase.is_final())
            || !ledger.intents.is_empty()
    };
    let accepted = world.database.as_ref()?.meta.annotation(ACCEPT_DATABASE_ID) == Some(now);
    (!before.is_empty() && before != now && !accepted && on_record()).then(|| {
        let back = |claim: &Claim| matches!(&claim.life, Life::Live(identity) if identity.database_id == *now);
        let which = if ledger.claims.values().any(back) {
            "the streams that still exist there resume, and every other stream"
        } else {
            "every stream"
        };
        Reason::DatabaseChanged.stalled(format!(
            "{} reaches DATABASE_ID {now}, but the services of YashanDatabase {key} are in {before}, so the operator \
             changes nothing. Point the hosts to the previous database again. If you accept the other database \
             instead, {which} starts over there with a gap. The old services remain in the previous database and \
             hold archives. To accept the other database, run: kubectl annotate --overwrite -n {} yasdb {} \
             {ACCEPT_DATABASE_ID}={now}",
            instance.name, key.namespace, key.name
        ))
    })
}
