//! Reads the Secrets and ConfigMaps of pods beside the passes. A namespace has one reader, and so waits for no other.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::{Arc, Mutex},
};

use tokio::task::JoinSet;
use tracing::Instrument;

use super::held::{Held, Id, Need};
use crate::{
    api::Key,
    controller::{context::Context, lock},
};

/// An object that is to be read.
pub struct Order {
    pub id: Id,
    pub need: Need,
    /// The one that the watch shows.
    pub version: Option<u64>,
}

#[derive(Default)]
pub struct Readers {
    tasks: JoinSet<()>,
    /// The namespaces whose reader's results have not been collected.
    busy: BTreeSet<String>,
    results: Arc<Mutex<ByNamespace>>,
}

type ByNamespace = BTreeMap<String, Vec<(Id, Held)>>;

impl Readers {
    /// What has been read since the last call.
    pub fn collect(&mut self) -> Vec<(Id, Held)> {
        while self.tasks.try_join_next().is_some() {}
        let results = mem::take(&mut *lock(&self.results));
        self.busy.retain(|namespace| !results.contains_key(namespace));
        results.into_values().flatten().collect()
    }

    /// The orders for a namespace that is being read are left to a later pass. `database` is woken for the results.
    pub fn order(&mut self, context: &Arc<Context>, database: &Key, orders: Vec<Order>) {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for order in orders {
            let (_, key) = &order.id;
            by_namespace.entry(key.namespace.clone()).or_default().push(order);
        }
        for (namespace, orders) in by_namespace {
            if !self.busy.insert(namespace.clone()) {
                continue;
            }
            let context = context.clone();
            let database = database.clone();
            let results = self.results.clone();
            let read = async move {
                let read = read_all(&context, orders).await;
                // After a failure, the next poll is soon enough.
                let has_news = !read.is_empty();
                lock(&results).insert(namespace, read);
                if has_news {
                    context.cache.wake(database);
                }
            };
            self.tasks.spawn(read.in_current_span());
        }
    }
}

/// Ends at the first object that the API server cannot answer for.
async fn read_all(context: &Context, orders: Vec<Order>) -> Vec<(Id, Held)> {
    let mut read = Vec::new();
    for Order { id, need, version } in orders {
        let (kind, key) = &id;
        let answer = context.kubernetes.get_in_turn(*kind, key).await;
        let Some(held) = Held::new(&id, need, version, answer, context.fence.lease()) else { break };
        read.push((id, held));
    }
    read
}
