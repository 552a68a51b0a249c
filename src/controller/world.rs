//! The part of a pass's world that comes from the watches.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use super::{
    cache::{Item, Store},
    context::Context,
};
use crate::{
    api::{Database, Key, Kind, Meta, REFRESH, RETRY},
    plan::{names::Names, resource::Resource, world::World},
};

/// Adds the resources, the maintenances and the children. `world` has its ledger already.
pub fn add_watched(world: &mut World, Context { cache, options, .. }: &Context) {
    world.old_picture = cache.old_picture(&world.key.namespace);
    // A team's namespace may have watches of its own. If those fail, that holds up no other team.
    let mut is_followed = BTreeMap::new();
    let all_are_old = world.old_picture.is_some();
    let mut is_in_sight = |namespace: &String| {
        let look = || options.watches(namespace) && (all_are_old || cache.old_picture(namespace).is_none());
        *is_followed.entry(namespace.clone()).or_insert_with(look)
    };
    cache.read(|store| {
        add_members(world, store);
        world.resources.retain(|resource| is_in_sight(&resource.key().namespace));
        let owners = owners_in_ledger(world);
        for owner in &owners {
            let is_unreadable = matches!(store.get(Kind::Service, owner), Some(Item::Unreadable(_)));
            if is_unreadable || !is_in_sight(&owner.namespace) {
                world.unseen.insert(owner.clone());
            }
        }
        add_pods(world, store, &owners);
        add_children(world, store);
    });
}

/// Whether the watches show nothing of a database, and none of the objects that name it has been worked on.
pub fn is_only_named(database: &Key, store: &Store) -> bool {
    let is_untouched = |member: &Item| matches!(member, Item::Resource(resource) if !resource.meta.has_finalizer());
    [Kind::Database, Kind::AnyDatabase].into_iter().all(|kind| store.get(kind, database).is_none())
        && store.get(Kind::ConfigMap, &Names::ledger(database)).is_none()
        && store.members(database).all(is_untouched)
}

fn add_members(world: &mut World, store: &Store) {
    for member in store.members(&world.key) {
        match member {
            Item::Resource(resource) => world.resources.push(resource.clone()),
            Item::Maintenance(maintenance) => world.maintenances.push(maintenance.clone()),
            _ => {}
        }
    }
    world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    world.maintenances.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
}

fn owners_in_ledger(world: &World) -> BTreeSet<Key> {
    let Some(ledger) = world.ledger() else { return BTreeSet::new() };
    ledger.claims.values().map(|claim| claim.owner.clone()).collect()
}

/// A pod may outlive its resource, so those of the ledger's `owners` count too.
fn add_pods(world: &mut World, store: &Store, owners: &BTreeSet<Key>) {
    let resources = world.resources.iter().map(|resource| resource.key());
    for owner in owners.iter().chain(resources) {
        let key = Names::pod(owner);
        if let Some(Item::Pod(pod)) = store.get(Kind::Pod, &key) {
            world.pods.insert(key, pod.clone());
        }
    }
}

fn add_children(world: &mut World, store: &Store) {
    for resource in &world.resources {
        let Names { config_map, service, .. } = &resource.children;
        let children = [(Kind::ConfigMap, config_map), (Kind::DnsService, service), (Kind::EndpointSlice, service)];
        for (kind, key) in children {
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
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Credentials,
    Ca,
}

/// For the pods of these resources. Looks at every database and maintenance, and not only at their own.
pub fn named_elsewhere(resources: &[Arc<Resource>], store: &Store) -> Vec<Named> {
    let mounted: BTreeSet<_> = resources.iter().flat_map(|resource| resource.pod_secrets()).collect();
    let namespaces: BTreeSet<_> = mounted.iter().map(|key| &key.namespace).collect();
    let mut named = Vec::new();
    for namespace in namespaces {
        for kind in [Kind::Database, Kind::AnyDatabase, Kind::Maintenance] {
            for (key, item) in store.in_namespace(kind, namespace) {
                named.extend(named_by(kind, key, item, &mounted));
            }
        }
    }
    named
}

/// Those of `mounted` that one object names.
fn named_by(kind: Kind, key: &Key, item: &Item, mounted: &BTreeSet<Key>) -> Vec<Named> {
    let mut named = Vec::new();
    let mut names = vec![(item.credentials_secret(), Purpose::Credentials), (item.ca_secret(), Purpose::Ca)];
    if let Item::Database(database) = item {
        for cluster in &database.spec.kafka_connect {
            names.push((cluster.credentials_secret.as_ref().map(|secret| &*secret.name), Purpose::Credentials));
            names.push((cluster.ca_secret.as_ref().map(|secret| &*secret.name), Purpose::Ca));
        }
    }
    for (name, purpose) in names {
        let Some(name) = name else { continue };
        let secret = key.sibling(name);
        if mounted.contains(&secret) {
            named.push(Named { secret, by: format!("{kind} {key}"), purpose });
        }
    }
    named
}

/// Changes when an object is made or edited, or asked to try again or for fresh figures.
pub fn hash_of_requests(world: &World) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut add = |meta: &Meta| {
        (&meta.id.uid, meta.generation, meta.annotation(RETRY), meta.annotation(REFRESH)).hash(&mut hasher);
    };
    if let Some(database) = &world.database {
        add(&database.meta);
    }
    for maintenance in &world.maintenances {
        add(&maintenance.meta);
    }
    for resource in world.admitted() {
        add(&resource.meta);
    }
    hasher.finish()
}

/// The other YashanDatabases that claim the DATABASE_ID that was read.
pub fn others(world: &World, store: &Store) -> Vec<Arc<Database>> {
    let Some(view) = world.views.values().find_map(|view| view.as_ref().ok()) else { return Vec::new() };
    let mut others = Vec::new();
    for (key, item) in store.all(Kind::Database) {
        if let Item::Database(database) = item
            && *key != world.key
            && database.status.database_id.as_ref() == Some(&view.database_id)
        {
            others.push(database.clone());
        }
    }
    others
}
