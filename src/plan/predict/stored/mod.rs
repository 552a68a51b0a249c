//! A world made of what the cluster stores, for a program that cannot read the database.

mod archives;
mod pods;
mod rows;
mod views;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use self::archives::HeldSizes;
pub use self::rows::unknown_table;
use super::engine::name_services;
use crate::{
    api::{Database, Key, ListedService, Maintenance, Preflight},
    clock::{Clock, Tick},
    plan::{
        children::SecretFacts,
        ledger::{Admits, Ledger},
        resource::Resource,
        world::World,
    },
    yashan::{dictionary::Dictionary, names::Ident},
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

impl Stored {
    /// The database and the pods as they are, under these specs. What needs the dictionary is taken to be well.
    /// `other_specs` are more resources whose tables a service may have.
    pub(super) fn world(&self, database: Option<&Database>, resources: &[Resource], other_specs: &[Resource]) -> World {
        let mut world = World::new(self.key.clone(), Clock::new(Tick::default(), self.now));
        let mut ledger = Ledger { intents: BTreeMap::new(), ..self.ledger.clone() };
        // No connector can be read here, so each counts as a client that runs elsewhere.
        ledger.claims.values_mut().for_each(|claim| claim.connector = None);
        world.ledger = Ok(Some(Arc::new(ledger)));
        world.unseen = self.unseen.clone();
        world.database = database.cloned().map(Arc::new);

        // The services and the pods are what the stored resources have made them.
        world.resources = self.resources.iter().cloned().map(Arc::new).collect();
        name_services(&mut world);
        let stored_resources = std::mem::take(&mut world.resources);
        let held = HeldSizes::of(self.listed_services());
        let rows = rows::all(self, &stored_resources, other_specs, &held);
        if let Some(database) = database {
            for (index, instance) in database.spec.instances.iter().enumerate() {
                let view = views::of_instance(self, index, instance, &rows, &held);
                world.views.insert(instance.name.clone(), view.map(Arc::new));
            }
        }
        for resource in &stored_resources {
            pods::add(self, &mut world, resource, &rows);
        }

        self.add_resources(&mut world, resources);
        world.dictionary = Some(Arc::new(faultless_dictionary(&world)));
        world
    }

    /// The services in the YashanDatabase's status.
    fn listed_services(&self) -> &[ListedService] {
        match &self.database {
            Some(database) => &database.status.services,
            None => &[],
        }
    }

    /// Adds them with the Secrets and ConfigMaps that they need.
    fn add_resources(&self, world: &mut World, resources: &[Resource]) {
        for resource in resources {
            let goes_at_once = resource.meta.deleting && !resource.meta.has_finalizer();
            if goes_at_once {
                continue;
            }
            if let Some(source) = resource.capture_secret() {
                let user = self.client_user(resource, resources);
                world.secrets.insert(source, Ok(SecretFacts { user: Some(user), ..SecretFacts::default() }));
            }
            world.followed.extend(resource.followed().map(|(part, _)| (part, Default::default())));
            // The tables cannot be checked here, so no finding may block.
            let mut resource = resource.clone();
            resource.spec.preflight = Preflight::Warn;
            resource.spec.connector = None;
            world.resources.push(Arc::new(resource));
        }
        world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    }

    /// A capture Secret cannot be read here. It is taken to have the user that a service with this Secret admits.
    fn client_user(&self, resource: &Resource, all: &[Resource]) -> Ident {
        let mut with_same_secret = all.iter().filter(|other| other.capture_secret() == resource.capture_secret());
        let admitted = with_same_secret.find_map(|other| self.admitted_user(other));
        admitted.unwrap_or_else(|| Ident::stored("<the user in the Secret>"))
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
    let table = heartbeat.and_then(|heartbeat| heartbeat.table.parse().ok());
    dictionary.heartbeat = table.map(|table| (table, Ok(true)));
    let users = world.secrets.values().flatten().filter_map(|secret| secret.user.clone());
    dictionary.users = Ok(users.map(|user| (user, String::new())).collect());
    dictionary
}
