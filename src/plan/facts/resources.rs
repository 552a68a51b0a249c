//! The YStreamServices that refer to the database. Each question about one costs a look-up, and no search.

use std::collections::{BTreeMap, BTreeSet};

use super::{Facts, tenants};
use crate::{
    api::{DatabaseSpec, Key, Tenant},
    plan::{
        ledger::Claim,
        memory::Findings,
        moves::{self, ByKey},
        resource::{Resource, Wanted},
        state::{Excess, LimitObstacle, Obstacle, PodObstacle, SpecObstacle},
        world::World,
    },
    yashan::names::ServerName,
};

pub struct Resources<'w> {
    world: &'w World,
    spec: &'w DatabaseSpec,
    pub by_key: ByKey<'w>,
    /// The lists have the oldest first.
    by_service: BTreeMap<&'w ServerName, Vec<&'w Resource>>,
    by_moved_from: BTreeMap<Key, Vec<&'w Resource>>,
    /// For each resource whose spec is past its namespace's limits: all that it has to change.
    excesses: BTreeMap<&'w Key, Vec<Excess>>,
}

impl<'w> Resources<'w> {
    pub fn new(world: &'w World, spec: &'w DatabaseSpec) -> Self {
        let mut by_service = BTreeMap::<_, Vec<_>>::new();
        let mut by_moved_from = BTreeMap::<_, Vec<_>>::new();
        for resource in &world.resources {
            by_service.entry(&resource.name).or_default().push(&**resource);
            if let Some(from) = resource.moved_from() {
                by_moved_from.entry(from).or_default().push(&**resource);
            }
        }
        let mut excesses = BTreeMap::new();
        for resource in world.admitted() {
            let Some(tenant) = spec.tenant(&world.key, &resource.key().namespace) else { continue };
            let found = tenants::of_spec(tenant, resource);
            if !found.is_empty() {
                excesses.insert(resource.key(), found);
            }
        }
        Self { world, spec, by_key: moves::by_key(world), by_service, by_moved_from, excesses }
    }

    /// The oldest first.
    pub fn all(&self) -> impl Iterator<Item = &'w Resource> + use<'w> {
        self.world.resources.iter().map(|resource| &**resource)
    }

    /// Those whose namespace may use the database, if that exists.
    pub fn admitted(&self) -> impl Iterator<Item = &'w Resource> + use<'w> {
        self.world.admitted()
    }

    pub fn get(&self, key: &Key) -> Option<&'w Resource> {
        self.by_key.get(key).copied()
    }

    /// Those that stand for a service of this name, whether or not they have it.
    pub fn naming(&self, service: &ServerName) -> impl Iterator<Item = &'w Resource> + use<'_, 'w> {
        self.by_service.get(service).into_iter().flatten().copied()
    }

    /// Those whose `movedFrom` names this resource.
    pub fn moving_from(&self, owner: &Key) -> impl Iterator<Item = &'w Resource> + use<'_, 'w> {
        self.by_moved_from.get(owner).into_iter().flatten().copied()
    }

    /// The owners in the ledger that may exist, but that this installation cannot see or read.
    pub fn unseen(&self) -> &'w BTreeSet<Key> {
        &self.world.unseen
    }

    /// Whether its last status could not be written.
    pub fn is_unwritable(&self, resource: &Resource) -> bool {
        self.world.unwritable.contains(&resource.meta.id.uid)
    }

    pub fn allows(&self, resource: &Resource) -> bool {
        self.allows_namespace(&resource.key().namespace)
    }

    pub fn allows_namespace(&self, namespace: &str) -> bool {
        self.spec.allows(&self.world.key, namespace)
    }

    /// Whether the database exists, and does not allow the resource's namespace.
    pub fn is_barred(&self, resource: &Resource) -> bool {
        self.world.database.is_some() && !self.allows(resource)
    }

    pub fn allows_adoption_by(&self, resource: &Resource) -> bool {
        resource.key().namespace == self.world.key.namespace || self.spec.allow_adoption
    }

    /// The limits of a resource's namespace.
    pub fn tenant(&self, resource: &Key) -> Option<&'w Tenant> {
        self.spec.tenant(&self.world.key, &resource.namespace)
    }

    pub fn is_past_limits(&self, resource: &Resource) -> bool {
        self.excesses.contains_key(resource.key())
    }

    /// What a spec asks for, if that is valid and within the limits. Otherwise a service that exists stays as it is.
    pub fn wanted<'r>(&self, resource: &'r Resource) -> Result<&'r Wanted, Obstacle> {
        let wanted = resource.wanted.as_ref().map_err(|why| SpecObstacle::Invalid(why.clone()).of(resource))?;
        match self.excesses.get(resource.key()) {
            Some(excesses) => Err(LimitObstacle::Exceeded(excesses.clone()).of(resource)),
            None => Ok(wanted),
        }
    }
}

impl Facts<'_> {
    /// The claim that a resource holds on its name. Its service may be yet to come, or gone.
    pub fn claim_of(&self, resource: &Resource) -> Option<&Claim> {
        self.ledger.claims.get(&resource.name).filter(|claim| claim.owner == *resource.key())
    }

    /// `None` until the dictionary has been read for this generation of the resource.
    pub fn findings(&self, resource: &Resource) -> Option<&Findings> {
        self.seen(&resource.meta)?.findings.as_deref()
    }

    /// What to report of a resource whose client keeps failing, or would. The cause comes first, if it is known.
    pub fn keeps_failing(&self, resource: &Resource) -> Option<Obstacle> {
        if let Some(obstacle) = self.login_obstacle(resource) {
            return Some(obstacle);
        }
        let crashes = self.memory.crashes.get(resource.key())?;
        crashes.is_loop().then(|| PodObstacle::KeepsFailing(crashes.last.clone()).of(resource))
    }
}
