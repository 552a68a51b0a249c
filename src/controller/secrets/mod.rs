//! The Secrets that one database's passes need, and the ConfigMaps that its pods follow. Each is read again only when
//! it has changed. A pass waits for those that the database's owner has named, and for no others.

mod held;
mod readers;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use self::{
    held::{Held, Id, Need},
    readers::{Order, Readers},
};
use super::{
    cache::Item,
    context::Context,
    requests::Kubernetes,
    world::{self, Named, Purpose},
};
use crate::{
    access::{Secret, SecretError, database_secrets},
    api::{Key, Kind, Source},
    plan::{
        resource::{Part, Resource},
        step::Fault,
        world::World,
    },
    yashan::session::Credentials,
};

/// The login that a Secret has now, past the watch.
pub async fn read_login(kubernetes: &Kubernetes, source: &Source) -> Result<Credentials, Fault> {
    let key = &source.secret;
    let secret = match kubernetes.get(Kind::Secret, key).await? {
        Some(object) => Secret::parse(key, object),
        None => Err(SecretError::Missing(key.clone())),
    };
    let credentials = secret.and_then(|secret| secret.credentials(&source.keys));
    credentials.map_err(|error| Fault::Refused(error.to_string()))
}

pub struct Secrets {
    context: Arc<Context>,
    database: Key,
    /// All that the last pass needed. `None` until it is read.
    held: BTreeMap<Id, Option<Held>>,
    readers: Readers,
}

type Needs = BTreeMap<Id, Need>;

impl Secrets {
    pub fn new(context: Arc<Context>, database: Key) -> Self {
        Self { context, database, held: BTreeMap::new(), readers: Readers::default() }
    }

    /// Tells `world` of the Secrets that its database and its maintenances need. It does the same for the pods of the
    /// resources that have a claim or are `served`, as far as they have been read.
    pub async fn refresh(&mut self, world: &mut World, served: &BTreeSet<Key>) {
        for (id, held) in self.readers.collect() {
            self.keep(&id, Some(held));
        }
        let resources = with_pods(world, served);
        let named = self.context.cache.read(|store| world::named_elsewhere(&resources, store));
        let mut needs = needs_of_owner(world);
        let of_owner: BTreeSet<_> = needs.keys().cloned().collect();
        self.add_needs_of_pods(&mut needs, &resources, &named);
        self.follow_only(&needs);

        let mut orders = Vec::new();
        for order in self.outdated(needs) {
            if of_owner.contains(&order.id) {
                self.read_now(order).await;
            } else {
                orders.extend(self.unless_missing(order, &named));
            }
        }
        self.readers.order(&self.context, &self.database, orders);

        self.add_facts(world);
        self.add_unread(world, &resources);
        self.add_reserved(world, named);
    }

    /// One of the database's own Secrets.
    pub fn content(&self, name: &str) -> Result<&Secret, String> {
        let held = self.secret(&self.database.sibling(name));
        match held.and_then(|held| held.content.as_ref()) {
            Some(content) => content.as_ref().map_err(Clone::clone),
            None => Err(format!("Secret {name} could not be read")),
        }
    }

    fn get(&self, id: &Id) -> Option<&Held> {
        self.held.get(id)?.as_ref()
    }

    fn secret(&self, key: &Key) -> Option<&Held> {
        self.get(&(Kind::Secret, key.clone()))
    }

    /// With `None`, an object stays as it was last read.
    fn keep(&mut self, id: &Id, read: Option<Held>) {
        if let (Some(slot), Some(read)) = (self.held.get_mut(id), read) {
            *slot = Some(read);
        }
    }

    fn add_needs_of_pods(&self, needs: &mut Needs, resources: &[Arc<Resource>], named: &[Named]) {
        // It has to be known whether these are public.
        for ca in named.iter().filter(|named| named.purpose == Purpose::Ca) {
            needs.entry((Kind::Secret, ca.secret.clone())).or_default();
        }
        for resource in resources {
            let Some(login) = resource.capture_secret() else { continue };
            // A copy is read from the pass after the one that found the need for it.
            if self.needs_copy(resource, &login) {
                add_login(needs, resource.trimmed_secret());
            }
            add_login(needs, login);
            for (part, _) in resource.followed() {
                needs.entry(id_of(&part)).or_default().parts.insert(part.key);
            }
        }
    }

    fn needs_copy(&self, resource: &Resource, login: &Source) -> bool {
        let facts = self.secret(&login.secret).and_then(|held| held.logins.get(&login.keys));
        matches!(facts, Some(Ok(facts)) if facts.needs_copy(resource))
    }

    /// Has the database woken for a change of these objects, and forgets all others.
    fn follow_only(&mut self, needs: &Needs) {
        for (id, _) in self.held.extract_if(.., |id, _| !needs.contains_key(id)) {
            self.context.cache.unfollow(&id, &self.database);
        }
        for id in needs.keys() {
            if !self.held.contains_key(id) {
                self.context.cache.follow(id, &self.database);
                self.held.insert(id.clone(), None);
            }
        }
    }

    /// Those that are not held in the version that the watch shows.
    fn outdated(&mut self, needs: Needs) -> Vec<Order> {
        let mut orders = Vec::new();
        for (id, need) in needs {
            let (kind, key) = &id;
            let version = match self.context.cache.get(*kind, key) {
                Some(Item::Version(version)) => Some(version),
                _ => None,
            };
            let Some(slot) = self.held.get_mut(&id) else { continue };
            if slot.as_ref().is_some_and(|held| held.version == version && held.need == need) {
                continue;
            }
            // That it was missing is no longer worth telling.
            slot.take_if(|held| held.version.is_none() && version.is_some());
            orders.push(Order { id, need, version });
        }
        orders
    }

    async fn read_now(&mut self, Order { id, need, version }: Order) {
        let (kind, key) = &id;
        let answer = self.context.kubernetes.get(*kind, key).await;
        self.keep(&id, Held::new(&id, need, version, answer, self.context.fence.lease()));
    }

    /// The watch is believed when it lacks an object that a pod only follows. A login or a CA is asked for all the same.
    fn unless_missing(&mut self, order: Order, named: &[Named]) -> Option<Order> {
        let (_, key) = &order.id;
        if order.version.is_some() || !order.need.logins.is_empty() || named.iter().any(|named| named.secret == *key) {
            return Some(order);
        }
        self.keep(&order.id, Some(Held { need: order.need, ..Held::default() }));
        None
    }

    fn add_facts(&self, world: &mut World) {
        for ((watched_as, key), held) in &self.held {
            let Some(held) = held else { continue };
            for (keys, facts) in &held.logins {
                world.secrets.insert(Source { secret: key.clone(), keys: keys.clone() }, facts.clone());
            }
            let kind = if *watched_as == Kind::Secret { Kind::Secret } else { Kind::ConfigMap };
            for (part, stamp) in &held.stamps {
                world.followed.insert(Part { kind, object: key.clone(), key: part.clone() }, stamp.clone());
            }
        }
    }

    /// `resources` are those whose objects were asked for.
    fn add_unread(&self, world: &mut World, resources: &[Arc<Resource>]) {
        let with_pod = world.resources.iter().filter(|resource| resource.spec.capture.is_some());
        world.unread = with_pod.map(|resource| resource.key().clone()).collect();
        for resource in resources {
            let has_login = resource.capture_secret().is_some_and(|login| world.secrets.contains_key(&login));
            let is_read = |part: &Part| self.get(&id_of(part)).is_some_and(|held| held.need.parts.contains(&part.key));
            if has_login && resource.followed().all(|(part, _)| is_read(&part)) {
                world.unread.remove(resource.key());
            }
        }
    }

    /// No pod may get a Secret of a database or a maintenance, unless it holds only a CA certificate.
    fn add_reserved(&self, world: &mut World, named: Vec<Named>) {
        for Named { secret, by, purpose } in named {
            match (purpose, self.secret(&secret)) {
                (Purpose::Ca, Some(held)) if held.public => {}
                (Purpose::Ca, None) => {
                    world.reserved.entry(secret).or_insert(None);
                }
                _ => {
                    world.reserved.insert(secret, Some(by));
                }
            }
        }
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        for id in self.held.keys() {
            self.context.cache.unfollow(id, &self.database);
        }
    }
}

/// The resources that have a capture pod, or are about to get one.
fn with_pods(world: &World, served: &BTreeSet<Key>) -> Vec<Arc<Resource>> {
    let claims = world.ledger().into_iter().flat_map(|ledger| ledger.claims.values());
    let owners: BTreeSet<_> = claims.map(|claim| &claim.owner).collect();
    let is_served = |resource: &&Arc<Resource>| {
        let key = resource.key();
        resource.spec.capture.is_some() && world.admits(resource) && (owners.contains(key) || served.contains(key))
    };
    world.resources.iter().filter(is_served).cloned().collect()
}

/// Those of the database and its maintenances.
fn needs_of_owner(world: &World) -> Needs {
    let mut needs = Needs::new();
    if let Some(database) = &world.database {
        let of_connect = database.spec.kafka_connect.iter().flat_map(|cluster| {
            let login = cluster.credentials_secret.iter().map(|secret| &secret.name);
            login.chain(cluster.ca_secret.iter().map(|secret| &secret.name)).map(|name| world.key.sibling(name))
        });
        for key in database_secrets(&world.key, &database.spec).into_iter().chain(of_connect) {
            needs.entry((Kind::Secret, key)).or_default().content = true;
        }
    }
    for secret in world.maintenances.iter().filter_map(|maintenance| maintenance.spec.credentials_secret.as_ref()) {
        add_login(&mut needs, secret.source(&world.key));
    }
    needs
}

fn add_login(needs: &mut Needs, Source { secret, keys }: Source) {
    needs.entry((Kind::Secret, secret)).or_default().logins.insert(keys);
}

fn id_of(part: &Part) -> Id {
    let watched_as = if part.kind == Kind::Secret { Kind::Secret } else { Kind::AnyConfigMap };
    (watched_as, part.object.clone())
}
