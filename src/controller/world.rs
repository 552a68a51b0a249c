//! The part of a pass's world that comes from the watches.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use super::{
    cache::{Item, Store},
    options::Options,
};
use crate::{
    api::{Database, Key, Kind, REFRESH, RETRY},
    plan::{names::Names, world::World},
};

/// Adds the resources, the maintenances and the children.
pub fn watched(world: &mut World, store: &Store, options: &Options) {
    for member in store.members(&world.key) {
        match member {
            Item::Resource(resource) => world.resources.push(resource.clone()),
            Item::Maintenance(maintenance) => world.maintenances.push(maintenance.clone()),
            _ => {}
        }
    }
    world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    world.maintenances.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    let owners: BTreeSet<_> =
        world.ledger.iter().flatten().flat_map(|ledger| ledger.claims.values().map(|claim| &claim.owner)).collect();
    let unseen = |owner: &&&Key| {
        !options.watches(&owner.namespace) || matches!(store.get(Kind::Service, owner), Some(Item::Unreadable))
    };
    world.unseen = owners.iter().filter(unseen).map(|owner| (*owner).clone()).collect();
    for key in owners.into_iter().chain(world.resources.iter().map(|it| it.key())).map(Names::pod) {
        if let Some(Item::Pod(pod, _)) = store.get(Kind::Pod, &key) {
            world.pods.insert(key, pod.clone());
        }
    }
    for Names { config_map, service, .. } in world.resources.iter().map(|it| &it.children) {
        for (kind, key) in [(Kind::ConfigMap, config_map), (Kind::DnsService, service), (Kind::EndpointSlice, service)]
        {
            if let Some(Item::Child(child, _)) = store.get(kind, key) {
                world.children.insert((kind, key.clone()), child.clone());
            }
        }
    }
}

/// The Secrets that the database, its resources and its maintenances name.
pub fn secrets(world: &World) -> BTreeSet<Key> {
    let own = world.database.iter().flat_map(|it| it.spec.ca_secret.iter().chain([&it.spec.credentials_secret]));
    let beside = own.chain(world.maintenances.iter().flat_map(|it| &it.spec.credentials_secret));
    let captures = world.resources.iter().filter_map(|resource| resource.capture_secret());
    beside.map(|secret| world.key.sibling(&secret.name)).chain(captures).collect()
}

/// Changes when an object is made or edited, or asked to try again or for fresh figures.
pub fn requests(world: &World) -> u64 {
    let mut hasher = DefaultHasher::new();
    for meta in world.metas() {
        (&meta.id.uid, meta.generation, meta.annotation(RETRY), meta.annotation(REFRESH)).hash(&mut hasher);
    }
    hasher.finish()
}

/// The other YashanDatabases that claim the DATABASE_ID that was read.
pub fn others(world: &World, store: &Store) -> Vec<Arc<Database>> {
    let Some(view) = world.views.values().flatten().next() else { return Vec::new() };
    let rival = |it: &Database| {
        it.status.database_id.as_ref() == Some(&view.database_id) && !it.spec.is_copy && *it.meta.key() != world.key
    };
    let all = store.all(Kind::Database).filter_map(|item| match item {
        Item::Database(it) if rival(it) => Some(it.clone()),
        _ => None,
    });
    all.collect()
}
