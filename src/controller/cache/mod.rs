//! What the watches have seen, and how far each has got.
//!
//! It is our own because it keeps only what a pass needs of each object, and lets a write wait for its watch.

mod item;
mod store;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
    time::Duration,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::Instant,
};

pub use self::{
    item::{Item, Unread},
    store::{Store, Work},
};
use super::lock;
use crate::{
    api::{Key, Kind, Ref},
    plan::state::OldPicture,
};

/// The longest that a write waits for its watch.
const CATCH_UP: Duration = Duration::from_secs(5);

/// A watch that falls silent is replaced well within this time. After it, what the watch has given is not acted on.
pub const TOO_OLD: Duration = Duration::from_secs(35);
/// The kinds that say what is wanted, and whether a client may be reading.
const DECISIVE: [Kind; 4] = [Kind::Database, Kind::Service, Kind::Maintenance, Kind::Pod];

/// What one watch covers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub kind: Kind,
    /// `None` is all of them.
    pub namespace: Option<String>,
}

#[derive(Default)]
pub struct Cache {
    store: Mutex<Store>,
    progress: Mutex<BTreeMap<Scope, Progress>>,
    /// The watches that have not finished their first list. `None` until they are known.
    unsynced: watch::Sender<Option<BTreeSet<Scope>>>,
}

struct Progress {
    /// The newest resourceVersion that the watch has shown.
    version: u64,
    waiting: Vec<Waiter>,
    /// When the API server last answered it.
    heard_at: Instant,
    /// What has gone wrong since.
    failure: Option<String>,
}

/// A write that waits for the watch.
struct Waiter {
    version: u64,
    /// Dropping it ends the wait.
    signal: oneshot::Sender<()>,
}

/// As a number, so that it can be told which of two is newer.
pub fn resource_version(metadata: &ObjectMeta) -> Option<u64> {
    metadata.resource_version.as_ref()?.parse().ok()
}

impl Cache {
    /// The work for all that there is, and from now on for each change.
    pub fn lead(&self) -> mpsc::UnboundedReceiver<Work> {
        let (sender, receiver) = mpsc::unbounded_channel();
        lock(&self.store).lead(sender);
        receiver
    }

    pub fn read<T>(&self, read: impl FnOnce(&Store) -> T) -> T {
        read(&lock(&self.store))
    }

    pub fn get(&self, kind: Kind, key: &Key) -> Option<Item> {
        lock(&self.store).get(kind, key).cloned()
    }

    /// Says which watches there are.
    pub fn expect(&self, scopes: BTreeSet<Scope>) {
        let progress = || Progress { version: 0, waiting: Vec::new(), heard_at: Instant::now(), failure: None };
        *lock(&self.progress) = scopes.iter().map(|scope| (scope.clone(), progress())).collect();
        self.unsynced.send_replace(Some(scopes));
    }

    /// Until then, a resource that is not in the cache may well exist.
    pub async fn synced(&self) {
        let _ = self.unsynced.subscribe().wait_for(|scopes| scopes.as_ref().is_some_and(BTreeSet::is_empty)).await;
    }

    pub fn wake(&self, database: Key) {
        lock(&self.store).announce([Work::Pass(database)]);
    }

    /// Has `database` woken whenever that Secret or ConfigMap changes.
    pub fn follow(&self, object: &(Kind, Key), database: &Key) {
        lock(&self.store).add_reader(object, database);
    }

    pub fn unfollow(&self, object: &(Kind, Key), database: &Key) {
        lock(&self.store).remove_reader(object, database);
    }

    /// Takes in one change. `None` is a deletion.
    pub fn apply(&self, kind: Kind, key: Key, item: Option<Item>) {
        lock(&self.store).apply(kind, key, item);
    }

    /// Takes in a whole list at once, so that no pass sees half of it.
    pub fn replace(&self, scope: &Scope, mut listed: BTreeMap<Key, Item>) {
        let mut store = lock(&self.store);
        let known: Vec<Key> = match &scope.namespace {
            Some(namespace) => store.in_namespace(scope.kind, namespace).map(|(key, _)| key.clone()).collect(),
            None => store.all(scope.kind).map(|(key, _)| key.clone()).collect(),
        };
        for key in known {
            let item = listed.remove(&key);
            store.apply(scope.kind, key, item);
        }
        for (key, item) in listed {
            store.apply(scope.kind, key, Some(item));
        }
        self.unsynced.send_if_modified(|scopes| scopes.as_mut().is_some_and(|scopes| scopes.remove(scope)));
    }

    /// Notes that a watch has heard from the API server, and that the store has all that it has shown up to `version`.
    pub fn advance(&self, scope: &Scope, version: u64) {
        if let Some(progress) = lock(&self.progress).get_mut(scope) {
            progress.heard_at = Instant::now();
            progress.failure = None;
            progress.version = progress.version.max(version);
            progress.waiting.retain(|waiter| waiter.version > version && !waiter.signal.is_closed());
        }
    }

    pub fn note_failure(&self, scope: &Scope, why: String) {
        if let Some(progress) = lock(&self.progress).get_mut(scope) {
            progress.failure = Some(why);
        }
    }

    /// `None` on a replica that stands by.
    pub fn longest_silence(&self) -> Option<Duration> {
        lock(&self.progress).values().map(|progress| progress.heard_at.elapsed()).max()
    }

    /// Says so if what is known of a namespace is too old to act on.
    pub fn old_picture(&self, namespace: &str) -> Option<OldPicture> {
        let watches = lock(&self.progress);
        DECISIVE.into_iter().find_map(|kind| {
            let progress = watches.get(&scope_of(&watches, kind, namespace))?;
            let why = || progress.failure.clone().unwrap_or_else(|| "the API server does not answer".into());
            (progress.heard_at.elapsed() > TOO_OLD).then(|| OldPicture { kind, why: why() })
        })
    }

    /// Waits until the watch has passed a write of ours. Giving up is safe, only wasteful: names
    /// are fixed, and what matters is asked of the API server again before it is acted on.
    pub async fn catch_up(&self, kind: Kind, namespace: &str, version: u64) {
        if let Some(passed) = self.add_waiter(kind, namespace, version) {
            let _ = tokio::time::timeout(CATCH_UP, passed).await;
        }
    }

    /// The same for a write that has removed an object. Its answer has the version from before.
    pub async fn see_gone(&self, object: &Ref) {
        let is_there = || match self.get(object.kind, &object.key) {
            Some(Item::Database(database)) => database.meta.id == *object,
            Some(Item::Resource(resource)) => resource.meta.id == *object,
            Some(Item::Maintenance(maintenance)) => maintenance.meta.id == *object,
            _ => false,
        };
        let until = Instant::now() + CATCH_UP;
        while is_there() && Instant::now() < until {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// `None` if there is nothing to wait for.
    fn add_waiter(&self, kind: Kind, namespace: &str, version: u64) -> Option<oneshot::Receiver<()>> {
        let mut watches = lock(&self.progress);
        let scope = scope_of(&watches, kind, namespace);
        let progress = watches.get_mut(&scope)?;
        if progress.version >= version {
            return None;
        }
        let (signal, passed) = oneshot::channel();
        progress.waiting.push(Waiter { version, signal });
        Some(passed)
    }
}

/// The watch of that one namespace, or else of all.
fn scope_of(watches: &BTreeMap<Scope, Progress>, kind: Kind, namespace: &str) -> Scope {
    let own = Scope { kind, namespace: Some(namespace.into()) };
    if watches.contains_key(&own) { own } else { Scope { kind, namespace: None } }
}

#[test]
fn the_first_work_has_nothing_of_what_has_come_and_gone() {
    let cache = Cache::default();
    let key = |number| Key::new("a", format!("d{number}-ledger"));
    let ledger = |number| Item::Ledger { database: Key::new("a", format!("d{number}")), version: 1 };
    for number in 0..1000 {
        cache.apply(Kind::ConfigMap, key(number), Some(ledger(number)));
        cache.apply(Kind::ConfigMap, key(number), None);
    }
    cache.apply(Kind::ConfigMap, key(7), Some(ledger(7)));
    let mut work = cache.lead();
    assert!(work.try_recv().is_ok_and(|it| it == Work::Pass(Key::new("a", "d7"))) && work.is_empty());
}
