//! Reads and steers one database's connectors, and keeps the last reading of each.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tokio::sync::Notify;

use super::{rest::Rest, strimzi};
use crate::{
    api::{Key, Kind},
    clock::Tick,
    connect::{Act, ConnectError, Connector, ConnectorId, Home, Offset, Reading, RunState, Settings, settings::Config},
    controller::{cache::Item, context::Context, lock},
};

pub struct Access {
    pub(super) context: Arc<Context>,
    pub(super) database: Key,
    /// By their names in the database's `kafkaConnect`, or why one cannot be used.
    pub(super) clusters: Mutex<BTreeMap<String, Result<Arc<Rest>, String>>>,
    pub(super) slots: Mutex<BTreeMap<ConnectorId, Slot>>,
}

#[derive(Default)]
pub(super) struct Slot {
    pub reading: Option<Reading>,
    /// When that began.
    began: Tick,
    /// Says that a change is on its way.
    pub changing: Arc<Notify>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Whole,
    /// Kafka Connect reads a topic to its end for the offsets, which is too slow while a stream waits.
    WithoutOffsets,
}

impl Access {
    /// Returns whether it differs from the last reading. A failure is a reading too.
    pub async fn read(&self, id: &ConnectorId, depth: Depth) -> bool {
        let began = Tick::now();
        let mut found = self.fetch(id, depth).await.map_err(|error| error.message);
        let mut slots = lock(&self.slots);
        let slot = slots.entry(id.clone()).or_default();
        // A slow answer must not replace one that was asked for later.
        if began < slot.began {
            return false;
        }
        let last = slot.reading.as_ref().map(|reading| &reading.found);
        if let (Ok(Some(connector)), Some(Ok(Some(last)))) = (&mut found, last)
            && connector.offset == Offset::Unread
            && connector.state == last.state
        {
            connector.offset = last.offset.clone();
        }
        let differs = last.is_none_or(|last| !is_same_for_a_pass(last, &found));
        slot.reading = Some(Reading { at: Tick::now(), found });
        slot.began = began;
        differs
    }

    async fn fetch(&self, id: &ConnectorId, depth: Depth) -> Result<Option<Connector>, ConnectError> {
        match &id.home {
            Home::Rest(cluster) => {
                let rest = self.cluster(cluster)?;
                let Some(remote) = rest.open(&id.name).await? else { return Ok(None) };
                let state = remote.state().await?;
                let offset = if depth == Depth::Whole { remote.offset().await? } else { Offset::Unread };
                Ok(Some(self.connector(&remote.config, state, offset)))
            }
            Home::Strimzi(namespace) => {
                let object = strimzi::Object::open(&self.context.kubernetes, &Key::new(namespace, &id.name)).await?;
                Ok(object.map(|object| self.connector(&object.config, object.state(), object.offset())))
            }
        }
    }

    fn connector(&self, config: &Config, state: RunState, offset: Offset) -> Connector {
        let settings = Arc::new(Settings::new(config));
        let other_database = self.context.cache.read(|store| {
            let has_it = |item: &Item| {
                matches!(item, Item::Database(other) if other.spec.instances.iter().any(|instance| settings.is_at(instance)))
            };
            store.all(Kind::Database).find(|(key, item)| **key != self.database && has_it(item)).map(|(key, _)| key.clone())
        });
        Connector { settings, state, offset, other_database }
    }

    fn cluster(&self, name: &str) -> Result<Arc<Rest>, ConnectError> {
        let cluster = lock(&self.clusters).get(name).cloned();
        cluster
            .unwrap_or_else(|| Err(format!("the YashanDatabase has no Kafka Connect {name}")))
            .map_err(ConnectError::passing)
    }

    /// Acts only if the connector's settings still have this digest. Whatever comes of it, it is read again.
    pub async fn steer(&self, id: &ConnectorId, settings: &[u8; 32], act: &Act) -> Result<(), ConnectError> {
        let result = self.context.fence.guard(self.request(id, settings, act)).await;
        let changes_offsets = matches!(act, Act::ResetOffsets(_));
        self.read(id, if changes_offsets { Depth::Whole } else { Depth::WithoutOffsets }).await;
        lock(&self.slots).entry(id.clone()).or_default().changing.notify_one();
        result.unwrap_or_else(|| Err(ConnectError::passing("this replica does not hold the Lease")))
    }

    async fn request(&self, id: &ConnectorId, settings: &[u8; 32], act: &Act) -> Result<(), ConnectError> {
        let changed = || ConnectError::passing("the connector has changed since it was read");
        let is_same = |config: &Config| Settings::new(config).digest == *settings;
        match &id.home {
            Home::Rest(cluster) => {
                let rest = self.cluster(cluster)?;
                let remote = rest.open(&id.name).await?.filter(|remote| is_same(&remote.config));
                remote.ok_or_else(changed)?.act(act).await
            }
            Home::Strimzi(namespace) => {
                let kubernetes = &self.context.kubernetes;
                let object = strimzi::Object::open(kubernetes, &Key::new(namespace, &id.name)).await?;
                object.filter(|object| is_same(&object.config)).ok_or_else(changed)?.act(kubernetes, act).await
            }
        }
    }
}

/// An offset that moves on is no news.
fn is_same_for_a_pass(last: &Result<Option<Connector>, String>, new: &Result<Option<Connector>, String>) -> bool {
    let (Ok(Some(last_connector)), Ok(Some(connector))) = (last, new) else { return last == new };
    match (last_connector.offset.position(), connector.offset.position()) {
        (Some(then), Some(now)) if then <= now => {
            *connector == Connector { offset: connector.offset.clone(), ..last_connector.clone() }
        }
        _ => last == new,
    }
}
