//! The watched objects, and which database each change concerns.

use std::collections::{BTreeMap, BTreeSet};

use tokio::sync::mpsc;

use super::item::Item;
use crate::{
    api::{Key, Kind},
    plan::resource::Resource,
};

/// What a change gives the leader to do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Pass(Key),
    Unreadable(Kind, Key),
}

#[derive(Default)]
pub struct Store {
    items: BTreeMap<Kind, BTreeMap<Key, Item>>,
    /// For each database, the services and maintenances that refer to it.
    members: BTreeMap<Key, BTreeSet<(Kind, Key)>>,
    /// For each Secret or ConfigMap, the databases whose passes read it.
    readers: BTreeMap<(Kind, Key), BTreeSet<Key>>,
    /// `None` until every kind has been listed.
    leader: Option<mpsc::UnboundedSender<Work>>,
}

impl Store {
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Item> {
        self.items.get(&kind)?.get(key)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&Key, &Item)> {
        self.items.get(&kind).into_iter().flatten()
    }

    pub fn in_namespace(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = (&Key, &Item)> {
        let first = Key::new(namespace, "");
        let from_there = self.items.get(&kind).map(|items| items.range(first..));
        from_there.into_iter().flatten().take_while(move |(key, _)| key.namespace == namespace)
    }

    /// The services and maintenances that refer to a database.
    pub fn members(&self, database: &Key) -> impl Iterator<Item = &Item> {
        let members = self.members.get(database).into_iter().flatten();
        members.filter_map(|(kind, key)| self.get(*kind, key))
    }

    /// Sends the work for all that there is, and from then on for each change.
    pub(super) fn lead(&mut self, leader: mpsc::UnboundedSender<Work>) {
        self.leader = Some(leader);
        let mut all = BTreeSet::new();
        for (kind, items) in &self.items {
            for (key, item) in items {
                all.extend(self.work_for(*kind, key, item));
            }
        }
        self.announce(all);
    }

    pub(super) fn announce(&self, all: impl IntoIterator<Item = Work>) {
        let Some(leader) = &self.leader else { return };
        for work in all {
            // It fails only when the term is over.
            let _ = leader.send(work);
        }
    }

    pub(super) fn add_reader(&mut self, object: &(Kind, Key), database: &Key) {
        self.readers.entry(object.clone()).or_default().insert(database.clone());
    }

    pub(super) fn remove_reader(&mut self, object: &(Kind, Key), database: &Key) {
        remove_from_set(&mut self.readers, object, database);
    }

    /// Takes in one change. `None` is a deletion.
    pub(super) fn apply(&mut self, kind: Kind, key: Key, new: Option<Item>) {
        let items = self.items.entry(kind).or_default();
        let old = match &new {
            Some(item) => items.insert(key.clone(), item.clone()),
            None => items.remove(&key),
        };
        if let Some(database) = old.as_ref().and_then(Item::referent) {
            remove_from_set(&mut self.members, &database, &(kind, key.clone()));
        }
        if let Some(database) = new.as_ref().and_then(Item::referent) {
            self.members.entry(database).or_default().insert((kind, key.clone()));
        }
        if let (Some(old), Some(new)) = (&old, &new)
            && self.same_for_a_pass(old, new)
        {
            return;
        }
        let work: BTreeSet<_> = old.iter().chain(&new).flat_map(|item| self.work_for(kind, &key, item)).collect();
        self.announce(work);
    }

    fn same_for_a_pass(&self, old: &Item, new: &Item) -> bool {
        match (old, new) {
            // Such a resource can stop its service or leave it, and do nothing else.
            (Item::Resource(old), Item::Resource(new)) if self.is_barred(old) && self.is_barred(new) => {
                old.spec.state == new.spec.state
                    && old.spec.suspend == new.spec.suspend
                    && old.meta.deleting == new.meta.deleting
            }
            _ => old.same_for_a_pass(new),
        }
    }

    /// Whether a resource's database does not allow its namespace.
    fn is_barred(&self, resource: &Resource) -> bool {
        let Some(Item::Database(database)) = self.get(Kind::Database, &resource.database) else { return false };
        !database.spec.allows(database.meta.key(), &resource.key().namespace)
    }

    /// What a change of this object calls for.
    fn work_for(&self, kind: Kind, key: &Key, item: &Item) -> Vec<Work> {
        // That watch only shows which Secrets are named.
        if kind == Kind::AnyDatabase {
            return Vec::new();
        }
        match item {
            // It gets its status at the next poll, so that it cannot have the database read.
            Item::Resource(resource) if self.is_barred(resource) && resource.status.server_status.is_none() => {
                Vec::new()
            }
            Item::Resource(_) | Item::Maintenance(_) => item.referent().into_iter().map(Work::Pass).collect(),
            Item::Database(_) => vec![Work::Pass(key.clone())],
            Item::Ledger { database, .. } => vec![Work::Pass(database.clone())],
            Item::Version(_) => {
                let readers = self.readers.get(&(kind, key.clone())).into_iter().flatten();
                readers.cloned().map(Work::Pass).collect()
            }
            Item::Pod(pod) => self.work_for_owner(key, pod.owner.as_deref()),
            Item::Child(child) => self.work_for_owner(key, child.owner.as_deref()),
            Item::Unreadable(_) => vec![Work::Unreadable(kind, key.clone())],
        }
    }

    /// A change of a child counts as one of the YStreamService that owns it.
    fn work_for_owner(&self, child: &Key, owner: Option<&str>) -> Vec<Work> {
        let Some(owner) = owner else { return Vec::new() };
        let key = child.sibling(owner);
        match self.get(Kind::Service, &key) {
            Some(item @ Item::Resource(_)) => self.work_for(Kind::Service, &key, item),
            _ => Vec::new(),
        }
    }
}

/// A set goes with its last value, so that the map does not grow with what has come and gone.
fn remove_from_set<K: Ord, V: Ord>(sets: &mut BTreeMap<K, BTreeSet<V>>, key: &K, value: &V) {
    let Some(set) = sets.get_mut(key) else { return };
    set.remove(value);
    if set.is_empty() {
        sets.remove(key);
    }
}
