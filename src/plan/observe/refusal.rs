//! Why a database is not worked on at all.

use crate::{
    api::{ACCEPT_DATABASE_ID, Database},
    plan::{
        facts::Instance,
        ledger::{Claim, Ledger, Life},
        state::{DatabaseObstacle, Duplicate},
        witness::Witness,
        world::World,
    },
    yashan::view::View,
};

pub fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(|(index, first)| items[index + 1..].iter().map(move |second| (first, second)))
}

pub fn refusal(world: &World, seen: &[Instance], ledger: &Ledger) -> Option<DatabaseObstacle> {
    if let Err(why) = &world.ledger {
        return Some(DatabaseObstacle::LedgerUnavailable { why: why.clone() });
    }
    let Some(database) = &world.database else { return Some(DatabaseObstacle::NotFound) };
    if let Some(instance) = seen.iter().find(|instance| instance.view.settings.shared_nothing == Some(true)) {
        return Some(DatabaseObstacle::SharedNothing { instance: instance.name.into() });
    }
    if let Some((first, second)) = pairs(seen).find(|(first, second)| first.view.database_id != second.view.database_id)
    {
        return Some(DatabaseObstacle::MixedDatabases {
            instances: [first.name.into(), second.name.into()],
            ids: [first.view.database_id.clone(), second.view.database_id.clone()],
        });
    }
    if let Some((first, second)) = pairs(seen).find(|(first, second)| is_one_instance(first.view, second.view)) {
        return Some(DatabaseObstacle::SameInstance { instances: [first.name.into(), second.name.into()] });
    }
    let any = *seen.first()?;
    changed(world, database, any, ledger).or_else(|| duplicate(world, database, &any.view.database_id, seen))
}

fn is_one_instance(first: &View, second: &View) -> bool {
    let is_steady = |view: &View| view.open && !view.changing;
    is_steady(first)
        && is_steady(second)
        && first.settings.node_id == second.settings.node_id
        && first.number == second.number
        && first.startup == second.startup
        && first.role == second.role
}

/// The hosts reach another database than the one that the ledger's streams are in.
fn changed(world: &World, database: &Database, instance: Instance, ledger: &Ledger) -> Option<DatabaseObstacle> {
    let before = &ledger.database_id;
    let now = &instance.view.database_id;
    let is_accepted = database.meta.annotation(ACCEPT_DATABASE_ID) == Some(now);
    if before.is_empty() || before == now || is_accepted || !has_work_on_record(world, ledger) {
        return None;
    }
    let is_there = |claim: &Claim| matches!(&claim.life, Life::Live(identity) if identity.database_id == *now);
    Some(DatabaseObstacle::Changed {
        instance: instance.name.into(),
        before: before.clone(),
        now: now.clone(),
        has_streams_there: ledger.claims.values().any(is_there),
    })
}

fn has_work_on_record(world: &World, ledger: &Ledger) -> bool {
    let exists = |owner| world.unseen.contains(owner) || world.resources.iter().any(|resource| resource.key() == owner);
    ledger.claims.values().any(|claim| exists(&claim.owner))
        || ledger.existing().next().is_some()
        || ledger.services.values().any(|service| service.resume)
        || ledger.maintenances.values().any(|progress| !progress.phase.is_final())
        || !ledger.intents.is_empty()
}

/// Another YashanDatabase manages the same services. Each would take the other's for unmanaged, and could drop them.
fn duplicate(world: &World, database: &Database, id: &str, seen: &[Instance]) -> Option<DatabaseObstacle> {
    let has_claimed = Witness::of_database(database).has_claimed(id);
    for other in world.others.iter().filter(|other| Witness::of_database(other).has_claimed(id)) {
        // The one that claimed the id first keeps it. If both have, the one that is no copy does, or else the older.
        let comes_first =
            (other.spec.is_copy, other.meta.seniority()) < (database.spec.is_copy, database.meta.seniority());
        if has_claimed && !comes_first {
            continue;
        }
        let evidence = match shared_instance(database, other, seen) {
            Some(name) if database.spec.is_copy => Duplicate::NoCopy { instance: name.into() },
            Some(_) => Duplicate::SameInstance,
            None if database.spec.is_copy || other.spec.is_copy => continue,
            None => Duplicate::SameId,
        };
        return Some(DatabaseObstacle::Duplicate { other: other.meta.key().clone(), evidence });
    }
    None
}

/// An instance that both reach: under one address, or under two names for the same running server.
fn shared_instance<'d>(database: &'d Database, other: &Database, seen: &[Instance]) -> Option<&'d str> {
    for own in &database.spec.instances {
        let same_address =
            other.spec.instances.iter().any(|theirs| theirs.address().eq_ignore_ascii_case(&own.address()));
        let answer = seen.iter().find(|instance| instance.name == own.name);
        let same_server = answer.is_some_and(|own| Witness::of_database(other).has_instance_from(&own.view.startup));
        if same_address || same_server {
            return Some(&own.name);
        }
    }
    None
}
