//! The YashanDatabase itself, and what the ledger records of it.

use std::sync::LazyLock;

use k8s_openapi::jiff::SignedDuration;

use super::refusal::refusal;
use crate::{
    api::{Database, DatabaseSpec, TAKEOVER},
    plan::{
        checks::OPERATOR_USER,
        facts::{DatabaseFacts, DictionaryFacts, Election, Topology},
        ledger::Ledger,
        memory::{SeenObjects, Tracks},
        state::{DatabaseObstacle, Obstacle},
        step::Subject,
        world::World,
    },
    yashan::names::Ident,
};

/// A new spec gets this many polls to work, and at most this long.
const POLLS: i32 = 12;
const LONGEST: SignedDuration = SignedDuration::from_mins(5);
/// After so many failed readings the dictionary counts as unreadable.
const READINGS: u32 = 3;

pub fn spec(world: &World) -> &DatabaseSpec {
    static NO_DATABASE: LazyLock<DatabaseSpec> = LazyLock::new(DatabaseSpec::default);
    world.database.as_ref().map_or(&NO_DATABASE, |database| &database.spec)
}

/// A ledger belongs to the first YashanDatabase that finds it, or to the one that takes it over.
pub fn record_uid(world: &World, ledger: &mut Ledger) {
    let Some(Database { meta, .. }) = world.database.as_deref() else { return };
    if ledger.database_uid.is_empty() || meta.annotation(TAKEOVER) == Some(&meta.id.uid) {
        ledger.database_uid.clone_from(&meta.id.uid);
    }
}

pub fn facts<'w>(world: &'w World, topology: &Topology, ledger: &Ledger, seen: &SeenObjects) -> DatabaseFacts<'w> {
    let key = &world.key;
    let object = world.database.as_deref();
    let restored = object.map(|database| &database.meta.id.uid).filter(|uid| **uid != ledger.database_uid);
    let unsaved = match (&world.old_picture, &world.storage.failure) {
        (Some(old), _) => Some(DatabaseObstacle::OldPicture(old.clone())),
        (None, failure) => failure.clone().map(|why| DatabaseObstacle::LedgerUnavailable { why }),
    };
    DatabaseFacts {
        key,
        object,
        spec: spec(world),
        refusal: refusal(world, &topology.seen, ledger).map(|refusal| refusal.of(key)),
        restored: restored.map(|uid| DatabaseObstacle::TakeoverRequired { uid: uid.clone() }.of(key)),
        unsaved: unsaved.map(|obstacle| obstacle.of(key)),
        login_problem: login_problem(world),
        rejections: world.rejections.as_ref(),
        ledger_is_deleted: world.storage.deleted,
        ledger_is_readable: world.ledger.is_ok(),
        earlier_ledger: world.ledger(),
        is_overdue: object.is_some_and(|database| is_overdue(world, database, seen)),
    }
}

fn login_problem(world: &World) -> Option<Obstacle> {
    if let Some(problem) = &world.secret_problem {
        return Some(DatabaseObstacle::SecretUnusable { problem: problem.clone() }.of(&world.key));
    }
    let rejections = world.rejections.clone()?;
    let secret = world.database.as_ref()?.spec.credentials_secret.name.clone();
    Some(DatabaseObstacle::LoginRefused { secret, rejections }.of(&world.key))
}

fn is_overdue(world: &World, database: &Database, seen: &SeenObjects) -> bool {
    let patience = (database.spec.poll_interval.0 * POLLS).min(LONGEST);
    seen.get(&database.meta.id.uid).is_some_and(|seen| seen.requested_at + patience <= world.clock.now)
}

pub fn dictionary<'w>(world: &'w World, tracks: &Tracks) -> DictionaryFacts<'w> {
    let failure = tracks.get(&Subject::Dictionary).and_then(|track| track.failure.as_ref());
    let user = world.user.as_deref().and_then(|user| user.parse::<Ident>().ok());
    DictionaryFacts {
        reading: world.dictionary.as_deref(),
        unreadable: failure.filter(|failure| failure.count >= READINGS).and_then(|failure| failure.error()).cloned(),
        login: world.user.as_deref(),
        operator: user.map_or(OPERATOR_USER.into(), |user| user.to_string()),
    }
}

pub fn record_topology(database: &DatabaseFacts, topology: &Topology, election: &Election, ledger: &mut Ledger) {
    // The record says what the status names, and a problem with the login comes first there.
    ledger.left_behind = if database.login_problem.is_none() { election.left_behind.map(Into::into) } else { None };
    if let Some(primary) = election.primary() {
        ledger.database_id.clone_from(&primary.view.database_id);
        ledger.naming = primary.view.settings.naming;
        ledger.reset = primary.view.reset;
        ledger.highest_reset = primary.view.reset;
        ledger.promoted = None;
        ledger.instances = topology.known.iter().map(|(name, known)| ((*name).into(), known.clone())).collect();
        return;
    }
    if database.refusal.is_some() {
        return;
    }
    // Our switchover has ended without promoting it, so whatever promotes it now is a failover.
    ledger.promoted.take_if(|name| topology.instance(name).is_some_and(|instance| !instance.is_primary()));
    if ledger.database_id.is_empty()
        && let Some(first) = topology.seen.first()
    {
        ledger.database_id.clone_from(&first.view.database_id);
        ledger.reset = first.view.reset;
    }
    for instance in topology.seen.iter().filter(|instance| instance.view.database_id == ledger.database_id) {
        ledger.highest_reset = ledger.highest_reset.max(instance.view.reset);
    }
}
