//! All input and output: watch Kubernetes, read the instances, run what the planner asks for.
//!
//! Each database has one task, `database::Loop`, so a database that hangs delays no other. The Lease
//! has a thread and a connection of its own, so that no amount of work lets it run out.

mod cache;
mod census;
mod children;
pub mod confirm;
mod connectors;
mod context;
mod database;
mod dispatch;
mod effects;
mod ending;
mod events;
mod execute;
mod fence;
mod fresh;
mod http;
mod incidents;
mod instances;
mod lease;
pub mod ledger;
mod metrics;
mod options;
mod outbox;
pub mod pass;
mod pool;
mod requests;
mod secrets;
mod source;
mod statuses;
mod term;
mod turns;
mod watch;
mod world;

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Context as _;
use tokio::{
    runtime::Handle,
    signal::unix::{SignalKind, signal},
};

#[cfg(test)]
pub use self::cache::TOO_OLD;
pub use self::options::Options;
use self::{ending::Ending, incidents::Incidents, term::Term};

/// Before connecting again.
const PAUSE: Duration = Duration::from_secs(2);

/// This thread keeps the Lease and answers probes. All else is done on `work`.
pub async fn run(options: Options, work: &Handle) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let options = Arc::new(options);
    let listener = http::listen(options.http_addr)
        .with_context(|| format!("cannot listen on {}; choose another --http-addr", options.http_addr))?;
    let address = listener.local_addr()?;
    let incidents = Arc::new(Incidents::default());
    let mut term = Term::begin(&options, address, &incidents, work).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), %address, driver = %options.access.driver(), "starting");

    let (present, served) = tokio::sync::watch::channel(term.context.clone());
    let terms = async {
        loop {
            let why = term.run().await?;
            term.end().await;
            if matches!(why, Ending::WentBack { .. }) {
                incidents.count_version_that_went_back();
            }
            tracing::warn!("{why}; this replica has stopped acting, and stands for election again");
            term = next_term(&options, address, &incidents, work).await;
            present.send_replace(term.context.clone());
        }
    };
    let result = tokio::select! {
        result = terms => result,
        result = http::serve(listener, served) => result,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    term.resign().await;
    result
}

/// The settings have worked once, so a failure is tried again.
async fn next_term(options: &Arc<Options>, address: SocketAddr, incidents: &Arc<Incidents>, work: &Handle) -> Term {
    loop {
        tokio::time::sleep(PAUSE).await;
        match Term::begin(options, address, incidents, work).await {
            Ok(term) => return term,
            Err(error) => tracing::error!("{error:#}"),
        }
    }
}

/// No lock is held across a step that could leave its data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
