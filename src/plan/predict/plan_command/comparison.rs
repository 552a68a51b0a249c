//! The predictions with a change and without it, and the questions that every verdict asks of them.

use std::sync::Arc;

use super::outcome::Outcome;
use crate::{
    api::{Database, Key, Maintenance, Meta, Operation, Size},
    plan::{
        predict::stored::{Declared, Stored, Surroundings},
        resource::Resource,
    },
    yashan::names::ServerName,
};

/// No stream stays below a smaller limit for long. Its unit has probably been left out.
const LEAST_LIMIT: Size = Size(1 << 20);

/// The objects as they would be stored. One that is to be pruned is `deleting`.
#[derive(Default)]
pub struct Change {
    pub database: Option<Database>,
    pub resources: Vec<Resource>,
    /// Only new ones.
    pub maintenances: Vec<Maintenance>,
    pub surroundings: Surroundings,
}

impl Change {
    pub(super) fn resource(&self, key: &Key) -> Option<&Resource> {
        self.resources.iter().find(|it| it.key() == key)
    }
}

pub struct Comparison<'a> {
    pub stored: &'a Stored,
    pub change: &'a Change,
    /// All resources once the change is made.
    pub resources: Vec<Resource>,
    /// Without the change.
    pub before: Outcome,
    /// With the change.
    pub after: Outcome,
}

impl<'a> Comparison<'a> {
    pub fn new(stored: &'a Stored, change: &'a Change) -> Self {
        let unchanged = stored.unchanged_world(&change.resources);

        let untouched = stored.resources.iter().filter(|old| change.resource(old.key()).is_none());
        let resources: Vec<_> = untouched.chain(&change.resources).cloned().collect();
        let database = change.database.as_ref().or(stored.database.as_ref());
        let declared = Declared { database, resources: &resources, surroundings: &change.surroundings };
        let mut changed = stored.world(declared, &change.resources);
        // The other operations wait for a person, and leave the services as they were.
        let drops = change.maintenances.iter().filter(|it| it.spec.operation == Operation::Drop);
        changed.maintenances = drops.cloned().map(Arc::new).collect();

        Self { stored, change, resources, before: Outcome::of(unchanged), after: Outcome::of(changed) }
    }

    /// The database once the change is made.
    pub fn database(&self) -> Option<&'a Database> {
        self.change.database.as_ref().or(self.stored.database.as_ref())
    }

    /// The ID of the database that the change goes over to.
    pub fn other_database(&self) -> Option<&'a str> {
        self.stored.other_database(self.change.database.as_ref()?)
    }

    pub fn stored_resource(&self, key: &Key) -> Option<&'a Resource> {
        self.stored.resources.iter().find(|it| it.key() == key)
    }

    /// Whether it is new, or the change has another version of it.
    pub fn is_edited(&self, resource: &Resource) -> bool {
        let old = self.stored_resource(resource.key());
        old.is_none_or(|old| old.spec != resource.spec || metadata_differs(&old.meta, &resource.meta))
    }

    /// The service that a resource has now, or that was kept when a resource of its name was deleted.
    pub fn service_of(&self, key: &Key) -> Option<&'a ServerName> {
        let ledger = &self.stored.ledger;
        let resource = self.stored_resource(key).or(self.change.resource(key))?;
        let mut inherited = None;
        let mut named = None;
        for (name, claim) in &ledger.claims {
            if claim.owner != *key || !ledger.is_live(name) {
                continue;
            }
            if claim.moves.inherited {
                inherited = Some(name);
            } else if *name == resource.name {
                named = Some(name);
            }
        }
        inherited.or(named)
    }

    /// Whether a service would stay without the change. If not, its loss is told only for a resource that is
    /// edited: something that the cluster does not store may be holding the drop back, and the edit may end that.
    pub fn is_safe_today(&self, name: &ServerName) -> bool {
        let Some(service) = self.stored.ledger.services.get(name) else { return false };
        self.before.same_service(name, &service.identity).is_some()
    }

    /// How a service loses its position through the change, if it does.
    pub fn loss(&self, name: &ServerName) -> Option<String> {
        let identity = &self.stored.ledger.services.get(name)?.identity;
        if self.other_database().is_some() {
            return Some(format!("{name} is left behind in the old database, and still holds archives there"));
        }
        if !self.after.has_primary {
            return None;
        }
        let Some(after) = self.after.same_service(name, identity) else {
            return Some(format!("{name} is dropped immediately"));
        };
        let before = self.before.same_service(name, identity);
        if let Some(limit) = after.limits.size.filter(|limit| *limit < LEAST_LIMIT)
            && before.is_none_or(|before| before.limits.size != Some(limit))
        {
            return Some(format!(
                "{name} is dropped once it holds an archive, because maxArchiveSize is only {} bytes; add a unit, \
                 such as Gi",
                limit.0
            ));
        }
        let due = after.due.as_ref()?;
        let due_before = before.and_then(|before| before.due.as_ref());
        if due_before.is_some_and(|before| before.at <= due.at) {
            return None;
        }
        Some(format!("{name} is dropped at about {}, if by then {}", due.at, due.rule))
    }
}

/// Whether the operator would see a difference between the two.
pub fn metadata_differs(old: &Meta, new: &Meta) -> bool {
    old.annotations != new.annotations || old.deleting != new.deleting
}
