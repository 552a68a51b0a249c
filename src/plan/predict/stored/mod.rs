//! A world made of what the cluster stores, for a program that cannot read the database.

mod archives;
mod clients;
mod connectors;
mod rows;
mod surroundings;
mod views;

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use self::archives::HeldSizes;
pub use self::{
    rows::unknown_table,
    surroundings::{Content, GivenConnector, Surroundings, login_parts},
};
use super::engine::name_services;
use crate::{
    api::{ACCEPT_DATABASE_ID, Database, Instance, Key, ListedService, Maintenance, Mode, Preflight, Source},
    clock::{Clock, Tick},
    plan::{
        children::SecretFacts,
        ledger::{Admits, Ledger},
        naming,
        resource::Resource,
        world::World,
    },
    yashan::{
        dictionary::Dictionary,
        names::{Ident, TableName},
    },
};

/// What the cluster has of one database.
pub struct Stored {
    pub key: Key,
    pub now: Timestamp,
    pub database: Option<Database>,
    pub ledger: Ledger,
    pub resources: Vec<Resource>,
    /// Owners in the ledger that may exist, and may not be read.
    pub unseen: BTreeSet<Key>,
    pub maintenances: Vec<Maintenance>,
}

/// What the cluster is to have.
pub(super) struct Declared<'a> {
    pub database: Option<&'a Database>,
    pub resources: &'a [Resource],
    pub surroundings: &'a Surroundings,
}

impl Stored {
    pub(super) fn unchanged_world(&self, other_specs: &[Resource]) -> World {
        let surroundings = &Surroundings::default();
        self.world(Declared { database: self.database.as_ref(), resources: &self.resources, surroundings }, other_specs)
    }

    /// The database and the clients as they are, under these specs. What needs the dictionary is taken to be well.
    /// `other_specs` are more resources whose tables a service may have.
    pub(super) fn world(&self, declared: Declared, other_specs: &[Resource]) -> World {
        let database = declared.database;
        let mut world = World::new(self.key.clone(), Clock::new(Tick::default(), self.now));
        let mut ledger = Ledger { intents: BTreeMap::new(), ..self.ledger.clone() };
        world.unseen = self.unseen.clone();
        world.database = database.cloned().map(Arc::new);

        // The services and the pods are what the stored resources have made them.
        world.resources =
            self.resources.iter().map(|it| Arc::new(naming::under(ledger.naming, it).into_owned())).collect();
        name_services(&mut world);
        let stored_resources = std::mem::take(&mut world.resources);
        let held = HeldSizes::of(self.listed_services());
        let rows = rows::all(self, &stored_resources, other_specs, &held);
        if let Some(database) = database {
            for (index, instance) in database.spec.instances.iter().enumerate() {
                let mut view = views::of_instance(self, index, instance, &rows, &held);
                if let (Ok(view), Some(id)) = (&mut view, self.other_database(database)) {
                    view.database_id = id.into();
                    view.services = Ok(BTreeMap::new());
                }
                world.views.insert(instance.name.clone(), view.map(Arc::new));
            }
        }
        for resource in &stored_resources {
            clients::add(self, &mut world, &mut ledger, resource, &rows);
        }
        world.ledger = Ok(Some(Arc::new(ledger)));

        self.add_resources(&mut world, &declared);
        world.dictionary = Some(Arc::new(faultless_dictionary(&world)));
        world
    }

    /// The ID of another database that an edit lets the operator go over to. Where a host leads cannot be seen here,
    /// so it is taken to lead there.
    pub(super) fn other_database<'d>(&self, edited: &'d Database) -> Option<&'d str> {
        let id = edited.meta.annotation(ACCEPT_DATABASE_ID).filter(|id| *id != self.ledger.database_id)?;
        let addresses = |database: &Database| database.spec.instances.iter().map(Instance::address).collect::<Vec<_>>();
        let is_as_before = self.database.as_ref().is_some_and(|old| {
            old.meta.annotation(ACCEPT_DATABASE_ID) == Some(id) && addresses(old) == addresses(edited)
        });
        if is_as_before { None } else { Some(id) }
    }

    /// The services in the YashanDatabase's status.
    fn listed_services(&self) -> &[ListedService] {
        match &self.database {
            Some(database) => &database.status.services,
            None => &[],
        }
    }

    /// Adds them with the Secrets, ConfigMaps and connectors that they need.
    fn add_resources(&self, world: &mut World, declared: &Declared) {
        let surroundings = declared.surroundings;
        for resource in declared.resources {
            let goes_at_once = resource.meta.deleting && !resource.meta.has_finalizer();
            if goes_at_once {
                continue;
            }
            if let Some(source) = resource.capture_secret() {
                let login = self.client_login(&source, declared);
                world.secrets.insert(source, login);
            }
            for (part, _) in resource.followed() {
                if let Some(stamp) = surroundings.stamp(slice::from_ref(&part)) {
                    world.followed.insert(part, stamp);
                }
            }
            connectors::add_declared(world, &self.ledger, resource, surroundings);
            // The tables cannot be checked here, so no finding may block.
            let mut resource = resource.clone();
            resource.spec.preflight = Preflight::Warn;
            world.resources.push(Arc::new(resource));
        }
        world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    }

    /// A capture Secret is taken to have the user that a service with this Secret admits, unless the files show
    /// another. That one is never named, because with swapped keys it is the password.
    fn client_login(&self, source: &Source, declared: &Declared) -> Result<SecretFacts, String> {
        let Some(stamp) = declared.surroundings.stamp(&login_parts(source)) else {
            return Err(format!("Secret {} in the files lacks the key {}", source.secret, source.keys.join(" or ")));
        };
        let given = declared.surroundings.users.get(source);
        let with_this_secret =
            declared.resources.iter().filter(|other| other.capture_secret().as_ref() == Some(source));
        let mut admitted = with_this_secret.filter_map(|other| self.admitted_user(other));
        let user = admitted.find(|user| given.is_none_or(|given| given == user));
        let user = user.unwrap_or_else(|| Ident::stored("<the user in the Secret>"));
        Ok(SecretFacts { stamp, user: Some(user), ..SecretFacts::default() })
    }

    /// The only user that may attach to a service which this resource names, owns or takes over.
    fn admitted_user(&self, resource: &Resource) -> Option<Ident> {
        let moved_from = resource.moved_from();
        for (name, claim) in &self.ledger.claims {
            let is_its_service =
                *name == resource.name || claim.owner == *resource.key() || Some(&claim.owner) == moved_from.as_ref();
            if is_its_service
                && self.ledger.is_live(name)
                && let Some(Admits::Only(user)) = &claim.admits
                && let Ok(user) = user.parse()
            {
                return Some(user);
            }
        }
        None
    }
}

/// A reading that is newer than every spec. It has the heartbeat table, and the user of each capture Secret.
fn faultless_dictionary(world: &World) -> Dictionary {
    let mut dictionary = Dictionary::of(world.clock.now + SignedDuration::from_hours(24), []);
    let heartbeat = world.database.as_ref().and_then(|database| database.spec.heartbeat.as_ref());
    let table = heartbeat.and_then(|heartbeat| heartbeat.table.parse::<TableName>().ok());
    let in_mysql_mode = naming::of(world).mode == Mode::Mysql;
    dictionary.heartbeat = table.map(|table| (if in_mysql_mode { table.in_upper_case() } else { table }, Ok(true)));
    let users = world.secrets.values().flatten().filter_map(|secret| secret.user.clone());
    dictionary.users = Ok(users.map(|user| (user, String::new())).collect());
    dictionary
}
