//! One database's connectors. They are read beside the passes, so that no answer can delay one.

mod access;
mod rest;
mod strimzi;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tokio::{
    task::{AbortHandle, JoinSet},
    time::sleep,
};
use tracing::Instrument;

pub use self::access::{Access, Depth};
use self::rest::Rest;
use super::{context::Context, lock, secrets::Secrets};
use crate::{
    api::{KafkaConnect, Key},
    connect::ConnectorId,
    plan::{children::Stamp, world::World},
};

/// The wait before the first reading after a request. Each further one is a tenth longer, up to the poll interval.
const FIRST_WAIT: Duration = Duration::from_millis(15);

pub struct Connectors {
    pub access: Arc<Access>,
    /// What each cluster's client was made from.
    clusters: BTreeMap<String, Inputs>,
    poll_interval: Duration,
    followed: BTreeMap<ConnectorId, AbortHandle>,
    /// They end with this value.
    followers: JoinSet<()>,
}

#[derive(PartialEq)]
struct Inputs {
    url: String,
    login: Option<Result<Stamp, String>>,
    ca: Option<Result<Arc<str>, String>>,
}

impl Connectors {
    pub fn new(context: Arc<Context>, database: Key) -> Self {
        Self {
            access: Arc::new(Access { context, database, clusters: Default::default(), slots: Default::default() }),
            clusters: BTreeMap::new(),
            poll_interval: Duration::ZERO,
            followed: BTreeMap::new(),
            followers: JoinSet::new(),
        }
    }

    /// Follows the connectors of the services, and gives `world` the last readings.
    pub fn refresh(&mut self, world: &mut World, secrets: &Secrets) {
        let Some(database) = &world.database else { return self.follow_only(BTreeSet::new()) };
        let poll_interval = database.spec.poll_interval.0.unsigned_abs();
        if self.configure(&database.spec.kafka_connect, secrets) || poll_interval != self.poll_interval {
            // New followers begin with a reading.
            self.follow_only(BTreeSet::new());
            self.poll_interval = poll_interval;
        }
        let mut named = of_services(world);
        self.follow_only(named.clone());

        // The connector of a resource that has no service yet is read only when a rule asks for that.
        named.extend(world.admitted().filter_map(|resource| resource.connector()));
        let mut slots = lock(&self.access.slots);
        slots.retain(|id, _| named.contains(id));
        world.connectors = slots.iter().filter_map(|(id, slot)| Some((id.clone(), slot.reading.clone()?))).collect();
    }

    /// Returns whether anything has changed.
    fn configure(&mut self, entries: &[KafkaConnect], secrets: &Secrets) -> bool {
        let inputs = entries.iter().map(|entry| (entry.name.clone(), Inputs::of(entry, secrets))).collect();
        if self.clusters == inputs {
            return false;
        }
        self.clusters = inputs;
        *lock(&self.access.clusters) =
            entries.iter().map(|entry| (entry.name.clone(), client(entry, secrets))).collect();
        true
    }

    fn follow_only(&mut self, wanted: BTreeSet<ConnectorId>) {
        for (_, follower) in self.followed.extract_if(.., |id, _| !wanted.contains(id)) {
            follower.abort();
        }
        while self.followers.try_join_next().is_some() {}
        for id in wanted {
            let follow = follow(self.access.clone(), id.clone(), self.poll_interval).in_current_span();
            self.followed.entry(id).or_insert_with(|| self.followers.spawn(follow));
        }
    }
}

impl Inputs {
    fn of(entry: &KafkaConnect, secrets: &Secrets) -> Self {
        let login = entry.credentials_secret.as_ref().map(|login| {
            secrets.content(&login.name)?.fingerprint(&login.keys(), "").map_err(|error| error.to_string())
        });
        Self { url: entry.url.clone(), login, ca: ca(entry, secrets) }
    }
}

fn ca(entry: &KafkaConnect, secrets: &Secrets) -> Option<Result<Arc<str>, String>> {
    let name = &entry.ca_secret.as_ref()?.name;
    Some(secrets.content(name).and_then(|secret| secret.ca().map_err(|error| error.to_string())))
}

fn client(entry: &KafkaConnect, secrets: &Secrets) -> Result<Arc<Rest>, String> {
    let login = entry
        .credentials_secret
        .as_ref()
        .map(|login| secrets.content(&login.name)?.credentials(&login.keys()).map_err(|error| error.to_string()));
    Rest::new(&entry.url, login.transpose()?, ca(entry, secrets).transpose()?.as_deref()).map(Arc::new)
}

/// Those on record for a service that exists or has a resource, and those that such a resource names.
fn of_services(world: &World) -> BTreeSet<ConnectorId> {
    let Some(ledger) = world.ledger() else { return BTreeSet::new() };
    let resources: BTreeMap<_, _> = world.admitted().map(|resource| (resource.key(), resource)).collect();
    let mut ids = BTreeSet::new();
    for (name, claim) in &ledger.claims {
        let owner = resources.get(&claim.owner);
        if owner.is_some() || ledger.is_live(name) {
            ids.extend(claim.connector.as_ref().map(|record| record.id.clone()));
            ids.extend(owner.and_then(|owner| owner.connector()));
        }
    }
    ids
}

/// Reads a connector at each poll, and more often after a request. It wakes the database's loop for any change.
async fn follow(access: Arc<Access>, id: ConnectorId, poll_interval: Duration) {
    let changing = lock(&access.slots).entry(id.clone()).or_default().changing.clone();
    let mut wait = poll_interval;
    let mut waited = poll_interval;
    loop {
        let depth = if waited >= poll_interval { Depth::Whole } else { Depth::WithoutOffsets };
        if depth == Depth::Whole {
            waited = Duration::ZERO;
        }
        // A reading that a request overtakes is of no use any more.
        let read_and_wait = async {
            if access.read(&id, depth).await {
                access.context.cache.wake(access.database.clone());
            }
            sleep(wait).await;
        };
        tokio::select! {
            () = read_and_wait => {
                waited += wait;
                wait = wait.mul_f32(1.1).min(poll_interval);
            }
            () = changing.notified() => (wait, waited) = (FIRST_WAIT, Duration::ZERO),
        }
    }
}
