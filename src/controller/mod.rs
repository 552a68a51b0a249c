//! All input and output: watch Kubernetes, read the instances, run what the planner asks for.
//!
//! Each database has one task, `database::Loop`, so a database that hangs delays no other. The Lease
//! has a thread and a connection of its own, so that no amount of work lets it run out.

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
mod statuses;
mod watch;
mod world;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Context as _;
use futures::FutureExt;
use tokio::{
    runtime::Handle,
    signal::unix::{SignalKind, signal},
    sync::mpsc::{self, error::TrySendError::Closed},
    task::JoinSet,
};
use tracing::Instrument;

pub use self::options::{Access, Options};
use self::{
    cache::{Cache, Work},
    context::Context,
    events::Events,
    fence::Fence,
    kubernetes::Kubernetes,
    lease::Elector,
    metrics::Metrics,
};
use crate::api::Key;

const NO_CLUSTER: &str = "no cluster: run in a pod, or set KUBECONFIG";

/// This thread keeps the Lease and answers probes. All else is done on `work`.
pub async fn run(options: Options, work: &Handle) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let config = kube::Config::infer().await.context(NO_CLUSTER)?;
    let own_client = kube::Client::try_from(config.clone()).context(NO_CLUSTER)?;
    let client = work.spawn(async { kube::Client::try_from(config) }).await??;
    let listener = tokio::net::TcpListener::bind(options.http_addr).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}; choose another --http-addr", options.http_addr))?;

    let (fence, cache) = (Arc::new(Fence::default()), Arc::new(Cache::default()));
    let mut elector = Elector::new(&own_client, &options, listener.local_addr()?, fence.clone());
    let kubernetes = Kubernetes::new(client.clone(), cache.clone(), fence.clone());
    let (events, publish) = Events::new(kubernetes.clone());
    let metrics = Arc::new(Metrics::new(fence.clone()));
    let context = Arc::new(Context { options, kubernetes, cache, events, fence, metrics });
    let (address, driver) = (listener.local_addr()?, context.options.access.driver());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, %driver, "starting");

    let mut tasks = JoinSet::new();
    tasks.spawn_on(watch::all(client, context.clone()), work);
    tasks.spawn_on(publish.map(Ok), work);
    tasks.spawn_on(dispatch(context.clone()).map(Ok), work);
    let lead = async {
        context.cache.synced().await;
        elector.acquire().await;
        elector.keep().await;
        anyhow::bail!("the Lease was not renewed in time, so another replica may lead")
    };
    let result = tokio::select! {
        Some(ended) = tasks.join_next() => ended.unwrap_or_else(|error| Err(error.into())),
        result = lead => result,
        result = http::serve(listener, context.clone()) => result,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tasks.abort_all();
    elector.release().await;
    result
}

/// Once this replica leads: wakes the loop of each database that something has changed for, starting it if need be.
async fn dispatch(context: Arc<Context>) {
    context.fence.opened().await;
    let (mut changed, mut loops) = (context.cache.lead(), HashMap::<Key, mpsc::Sender<()>>::new());
    let (mut tasks, mut unreadable) = (JoinSet::new(), JoinSet::new());
    loop {
        tokio::select! {
            Some(work) = changed.recv() => match work {
                Work::Pass(key) if loops.get(&key).is_none_or(|wake| wake.try_send(()) == Err(Closed(()))) => {
                    let (wake, woken) = mpsc::channel(1);
                    tasks.spawn(supervise(context.clone(), key.clone(), woken));
                    loops.insert(key, wake);
                }
                Work::Pass(_) => {}
                Work::Unreadable(kind, key) => drop(unreadable.spawn(statuses::unreadable(context.clone(), kind, key))),
            },
            Some(_) = tasks.join_next() => loops.retain(|_, wake| !wake.is_closed()),
            Some(_) = unreadable.join_next() => {}
            else => return,
        }
    }
}

/// A defect that one database provokes costs the others nothing.
async fn supervise(context: Arc<Context>, key: Key, mut woken: mpsc::Receiver<()>) {
    let span = tracing::error_span!("pass", database = %key);
    loop {
        let run = Box::pin(database::Loop::new(context.clone(), key.clone()).run(&mut woken).instrument(span.clone()));
        if std::panic::AssertUnwindSafe(run).catch_unwind().await.is_ok() {
            break;
        }
        tracing::error!(database = %key, "a pass panicked; this is a defect of the operator");
        tokio::time::sleep(Duration::from_secs(10)).await;
    }
    // A change may have come just as the loop ended.
    woken.close();
    if woken.recv().await.is_some() {
        context.cache.wake(key);
    }
}

/// No lock is held across a step that could leave its data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
