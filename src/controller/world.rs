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
        !options.watches(&owner.namespace) || matches!(store.get(Kind::Service, owner), Some(Item::Unreadable(_)))
    };
    world.unseen = owners.iter().filter(unseen).map(|owner| (*owner).clone()).collect();
    for key in owners.into_iter().chain(world.resources.iter().map(|it| it.key())).map(Names::pod) {
        if let Some(Item::Pod(pod)) = store.get(Kind::Pod, &key) {
            world.pods.insert(key, pod.clone());
        }
    }
    for Names { config_map, service, .. } in world.resources.iter().map(|it| &it.children) {
        for (kind, key) in [(Kind::ConfigMap, config_map), (Kind::DnsService, service), (Kind::EndpointSlice, service)]
        {
            if let Some(Item::Child(child)) = store.get(kind, key) {
                world.children.insert((kind, key.clone()), child.clone());
            }
        }
    }
}

/// A Secret that a capture pod would get, and that a database or a maintenance names.
pub struct Named {
    pub secret: Key,
    pub by: String,
    pub as_ca: bool,
}

/// By those of any database.
pub fn named_elsewhere(world: &World, store: &Store) -> Vec<Named> {
    let mounted: BTreeSet<_> = world.admitted().flat_map(|it| it.pod_secrets()).collect();
    let namespaces: BTreeSet<_> = mounted.iter().map(|key| &key.namespace).collect();
    let mut named = Vec::new();
    for (kind, namespace) in namespaces
        .into_iter()
        .flat_map(|it| [Kind::Database, Kind::AnyDatabase, Kind::Maintenance].map(|kind| (kind, it)))
    {
        for (key, item) in store.in_namespace(kind, namespace) {
            for (name, as_ca) in item.secrets().into_iter().zip([false, true]) {
                let secret = name.map(|name| key.sibling(name)).filter(|secret| mounted.contains(secret));
                named.extend(secret.map(|secret| Named { secret, by: format!("{kind} {key}"), as_ca }));
            }
        }
    }
    named
}

/// Changes when an object is made or edited, or asked to try again or for fresh figures.
pub fn requests(world: &World) -> u64 {
    let mut hasher = DefaultHasher::new();
    let others = world.database.iter().map(|it| &it.meta).chain(world.maintenances.iter().map(|it| &it.meta));
    for meta in others.chain(world.admitted().map(|it| &it.meta)) {
        (&meta.id.uid, meta.generation, meta.annotation(RETRY), meta.annotation(REFRESH)).hash(&mut hasher);
    }
    hasher.finish()
}

/// The other YashanDatabases that claim the DATABASE_ID that was read.
pub fn others(world: &World, store: &Store) -> Vec<Arc<Database>> {
    let Some(view) = world.views.values().flatten().next() else { return Vec::new() };
    let rival =
        |it: &Database| it.status.database_id.as_ref() == Some(&view.database_id) && *it.meta.key() != world.key;
    let all = store.all(Kind::Database).filter_map(|item| match item {
        Item::Database(it) if rival(it) => Some(it.clone()),
        _ => None,
    });
    all.collect()
}
