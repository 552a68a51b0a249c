//! What the watches have seen, reduced to what a pass needs, and which database each change concerns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::{mpsc, oneshot, watch};

use super::lock;
use crate::{
    api::{Database, Key, Kind, Maintenance},
    plan::{
        children::{Child, Pod},
        resource::Resource,
    },
};

#[derive(Clone)]
pub enum Item {
    Database(Arc<Database>),
    Resource(Arc<Resource>),
    Maintenance(Arc<Maintenance>),
    /// With the YStreamService that owns it.
    Pod(Arc<Pod>, Option<Key>),
    Child(Arc<Child>, Option<Key>),
    /// The database that it belongs to, and its resourceVersion.
    Ledger(Key, u64),
    Secret(u64),
    /// One of our kinds that does not parse.
    Unreadable,
}

/// One watch: a kind, in one namespace or, if that is empty, in all.
pub type Scope = (Kind, String);

pub struct Cache {
    store: Mutex<Store>,
    /// The watches that have not finished their first list.
    unsynced: watch::Sender<Option<BTreeSet<Scope>>>,
    changed: mpsc::UnboundedSender<Key>,
}

#[derive(Default)]
pub struct Store {
    items: BTreeMap<Kind, BTreeMap<Key, Item>>,
    /// For each database, the services and maintenances that refer to it.
    members: BTreeMap<Key, BTreeSet<(Kind, Key)>>,
    /// For each Secret, the databases whose passes read it.
    readers: BTreeMap<Key, BTreeSet<Key>>,
    progress: BTreeMap<Scope, Progress>,
}

#[derive(Default)]
struct Progress {
    version: u64,
    waiting: Vec<(u64, oneshot::Sender<()>)>,
}

impl Cache {
    pub fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<Key>) {
        let (changed, receiver) = mpsc::unbounded_channel();
        (Arc::new(Self { store: Mutex::default(), unsynced: watch::Sender::new(None), changed }), receiver)
    }

    pub fn read<T>(&self, read: impl FnOnce(&Store) -> T) -> T {
        read(&lock(&self.store))
    }

    pub fn expect(&self, scopes: BTreeSet<Scope>) {
        lock(&self.store).progress = scopes.iter().map(|scope| (scope.clone(), Progress::default())).collect();
        self.unsynced.send_replace(Some(scopes));
    }

    pub fn is_synced(&self) -> bool {
        self.unsynced.borrow().as_ref().is_some_and(BTreeSet::is_empty)
    }

    /// Until then, a resource that is not in the cache may well exist.
    pub async fn synced(&self) {
        let _ = self.unsynced.subscribe().wait_for(|scopes| scopes.as_ref().is_some_and(BTreeSet::is_empty)).await;
    }

    pub fn wake(&self, database: Key) {
        let _ = self.changed.send(database);
    }

    /// Has `database` woken whenever that Secret changes, or no longer.
    pub fn follow_secret(&self, secret: &Key, database: &Key, follow: bool) {
        let readers = &mut lock(&self.store).readers;
        let set = readers.entry(secret.clone()).or_default();
        if follow {
            set.insert(database.clone());
        } else if set.remove(database) && set.is_empty() {
            readers.remove(secret);
        }
    }

    /// Takes in one change. `None` is a deletion.
    pub fn apply(&self, kind: Kind, key: Key, item: Option<Item>) {
        let mut store = lock(&self.store);
        let items = store.items.entry(kind).or_default();
        let old = match &item {
            Some(item) => items.insert(key.clone(), item.clone()),
            None => items.remove(&key),
        };
        if let Some(database) = old.as_ref().and_then(Item::referent) {
            let members = store.members.entry(database.clone()).or_default();
            if members.remove(&(kind, key.clone())) && members.is_empty() {
                store.members.remove(&database);
            }
        }
        if let Some(database) = item.as_ref().and_then(Item::referent) {
            store.members.entry(database).or_default().insert((kind, key.clone()));
        }
        if !old.as_ref().zip(item.as_ref()).is_some_and(|(old, new)| old.same_for_a_pass(new)) {
            let concerned: BTreeSet<_> = old.iter().chain(&item).flat_map(|item| store.concerned(&key, item)).collect();
            concerned.into_iter().for_each(|database| self.wake(database));
        }
    }

    /// Takes in a whole list at once, so that no pass sees half of it.
    pub fn replace(&self, scope: &Scope, mut listed: BTreeMap<Key, Item>) {
        let (kind, namespace) = scope;
        let held = self.read(|store| {
            let keys = store.items.get(kind).into_iter().flat_map(BTreeMap::keys);
            keys.filter(|key| namespace.is_empty() || key.namespace == *namespace).cloned().collect::<Vec<_>>()
        });
        for key in held {
            let item = listed.remove(&key);
            self.apply(*kind, key, item);
        }
        listed.into_iter().for_each(|(key, item)| self.apply(*kind, key, Some(item)));
        self.unsynced.send_if_modified(|scopes| scopes.as_mut().is_some_and(|scopes| scopes.remove(scope)));
    }

    pub fn advance(&self, scope: &Scope, version: u64) {
        if let Some(progress) = lock(&self.store).progress.get_mut(scope) {
            progress.version = progress.version.max(version);
            progress.waiting.retain(|(awaited, waiter)| *awaited > version && !waiter.is_closed());
        }
    }

    /// Waits until the watch has passed a write of ours. Giving up is safe, only wasteful: names
    /// are fixed, and what matters is asked of the API server again before it is acted on.
    pub async fn catch_up(&self, kind: Kind, namespace: &str, version: u64) {
        let (waiter, passed) = oneshot::channel();
        {
            let progress = &mut lock(&self.store).progress;
            let scope = [namespace, ""]
                .map(|namespace| (kind, namespace.to_owned()))
                .into_iter()
                .find(|scope| progress.contains_key(scope));
            match scope.and_then(|scope| progress.get_mut(&scope)) {
                Some(progress) if progress.version < version => progress.waiting.push((version, waiter)),
                _ => return,
            }
        }
        let _ = tokio::time::timeout(Duration::from_secs(5), passed).await;
    }
}

impl Item {
    fn referent(&self) -> Option<Key> {
        match self {
            Self::Resource(resource) => Some(resource.database.clone()),
            Self::Maintenance(it) => Some(it.meta.key().sibling(&it.spec.database_ref.name)),
            _ => None,
        }
    }

    /// Our own writes of a status or the ledger call for no pass. A maintenance's status does: its
    /// next step waits for it.
    fn same_for_a_pass(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Database(a), Self::Database(b)) => a.meta == b.meta,
            (Self::Resource(a), Self::Resource(b)) => a.meta == b.meta,
            (Self::Maintenance(a), Self::Maintenance(b)) => a == b,
            (Self::Pod(a, _), Self::Pod(b, _)) => a == b,
            (Self::Child(a, _), Self::Child(b, _)) => a == b,
            (Self::Secret(a), Self::Secret(b)) => a == b,
            (Self::Ledger(..), Self::Ledger(..)) => true,
            _ => false,
        }
    }
}

impl Store {
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Item> {
        self.items.get(&kind)?.get(key)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        self.items.get(&kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn members(&self, database: &Key) -> impl Iterator<Item = &Item> {
        self.members.get(database).into_iter().flatten().filter_map(|(kind, key)| self.get(*kind, key))
    }

    fn concerned(&self, key: &Key, item: &Item) -> Vec<Key> {
        match item {
            Item::Database(_) => vec![key.clone()],
            Item::Ledger(database, _) => vec![database.clone()],
            Item::Secret(_) => self.readers.get(key).into_iter().flatten().cloned().collect(),
            Item::Pod(_, owner) | Item::Child(_, owner) => {
                owner.iter().filter_map(|owner| self.get(Kind::Service, owner)?.referent()).collect()
            }
            other => other.referent().into_iter().collect(),
        }
    }
}
