//! All input and output: watch Kubernetes, read the instances, run what the planner asks for.
//!
//! Each database has one task, `database::Loop`, so a database that hangs delays no other.

mod cache;
pub mod confirm;
mod context;
mod database;
mod effects;
mod events;
mod execute;
mod fence;
pub mod guard;
mod http;
mod instances;
pub mod kubernetes;
mod lease;
pub mod ledger;
pub mod login;
mod metrics;
mod options;
pub mod pass;
mod pool;
pub mod secrets;
mod watch;
mod world;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Context as _;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    task::JoinSet,
};

pub use self::options::{Access, Options};
use self::{
    cache::Cache, context::Context, events::Events, fence::Fence, kubernetes::Kubernetes, lease::Elector,
    metrics::Metrics,
};
use crate::api::Key;

pub async fn run(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = kube::Client::try_default().await.context("no cluster: run in a pod, or set KUBECONFIG")?;
    let listener = tokio::net::TcpListener::bind(options.http_addr).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}; choose another --http-addr", options.http_addr))?;
    let fence = Arc::new(Fence::default());
    let mut elector = Elector::new(&client, &options, listener.local_addr()?, fence.clone());
    let (cache, changed) = Cache::new();
    let kubernetes = Kubernetes::new(client.clone(), cache.clone(), fence.clone());
    let (events, publish) = Events::new(kubernetes.clone());
    let metrics = Arc::new(Metrics::new(fence.clone()));
    let context = Arc::new(Context { options, kubernetes, cache, events, fence, metrics });
    let (address, driver) = (listener.local_addr()?, context.options.access.driver());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, %driver, "starting");

    let work = async {
        context.cache.synced().await;
        elector.acquire().await;
        tokio::select! {
            () = elector.keep() => anyhow::bail!("the Lease was not renewed in time, so another replica may lead"),
            () = dispatch(&context, changed) => Ok(()),
        }
    };
    let result = tokio::select! {
        // The watches come first, so that each knows that it is awaited before anything asks.
        biased;
        result = watch::all(&client, &context) => result,
        result = work => result,
        result = http::serve(listener, context.clone()) => result,
        () = publish => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    elector.release().await;
    result
}

/// Wakes the loop of each database that something has changed for, starting it if need be.
async fn dispatch(context: &Arc<Context>, mut changed: mpsc::UnboundedReceiver<Key>) {
    let mut loops = HashMap::<Key, mpsc::Sender<()>>::new();
    let mut tasks = JoinSet::new();
    loop {
        tokio::select! {
            Some(key) = changed.recv() => {
                if loops.get(&key).is_none_or(mpsc::Sender::is_closed) {
                    let (wake, woken) = mpsc::channel(1);
                    tasks.spawn(supervise(context.clone(), key.clone(), woken));
                    loops.insert(key.clone(), wake);
                }
                loops.get(&key).map(|wake| wake.try_send(()));
            }
            Some(_) = tasks.join_next() => loops.retain(|_, wake| !wake.is_closed()),
            else => return,
        }
    }
}

/// A defect that one database provokes costs the others nothing.
async fn supervise(context: Arc<Context>, key: Key, mut woken: mpsc::Receiver<()>) {
    use futures::FutureExt;
    use tracing::Instrument;
    let span = tracing::error_span!("pass", database = %key);
    loop {
        let run = Box::pin(database::Loop::new(context.clone(), key.clone()).run(&mut woken).instrument(span.clone()));
        if std::panic::AssertUnwindSafe(run).catch_unwind().await.is_ok() {
            return;
        }
        tracing::error!(database = %key, "a pass panicked; this is a defect of the operator");
        tokio::time::sleep(Duration::from_secs(10)).await;
    }
}

/// No lock is held across a step that could leave its data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
