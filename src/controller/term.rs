//! One try at the Lease, and the work under it.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context as _, Result};
use futures::{FutureExt, TryFutureExt};
use tokio::{runtime::Handle, task::JoinSet};

use super::{
    cache::Cache,
    context::Context,
    dispatch,
    events::Events,
    fence::Fence,
    lease::Elector,
    metrics::Metrics,
    options::Options,
    requests::{Kubernetes, LoginRefused},
    watch,
};
use crate::kubernetes::config;

/// A term takes nothing over from the one before: another replica may have led in between, and the login may
/// have changed.
pub struct Term {
    pub context: Arc<Context>,
    elector: Elector,
    tasks: JoinSet<Result<Ending>>,
}

/// Why a new term is needed.
#[derive(strum::Display)]
pub enum Ending {
    #[strum(to_string = "the API server does not accept the operator's credentials, which may have expired")]
    LoginRefused,
    #[strum(to_string = "the Lease was not renewed in time, so another replica may lead")]
    LeaseLost,
    #[strum(to_string = "events are no longer sent")]
    EventsStopped,
    #[strum(to_string = "changes are no longer followed")]
    DispatchStopped,
}

impl Term {
    pub async fn begin(options: &Arc<Options>, address: SocketAddr, work: &Handle) -> Result<Self> {
        let config = options.cluster.config().await?;
        // A connection is served by the runtime that has made it.
        let lease_connection = config::connect(config.clone()).context("the kubeconfig cannot be used")?;
        let connection = work.spawn(async { config::connect(config) }).await??;

        let fence = Arc::new(Fence::default());
        let cache = Arc::new(Cache::default());
        let elector = Elector::new(lease_connection, options, address, fence.clone());
        let kubernetes = Kubernetes::new(connection.clone(), cache.clone(), fence.clone());
        let (events, send_events) = Events::new(kubernetes.clone());
        let metrics = Arc::new(Metrics::new(fence.clone()));
        let context = Arc::new(Context { options: options.clone(), kubernetes, cache, events, fence, metrics });

        let mut tasks = JoinSet::new();
        tasks.spawn_on(watch::all(connection, context.clone()).map_ok(|LoginRefused| Ending::LoginRefused), work);
        tasks.spawn_on(send_events.map(|()| Ok(Ending::EventsStopped)), work);
        tasks.spawn_on(dispatch::run(context.clone()).map(|()| Ok(Ending::DispatchStopped)), work);
        Ok(Self { context, elector, tasks })
    }

    /// An error ends the program.
    pub async fn run(&mut self) -> Result<Ending> {
        let lead = async {
            self.context.cache.synced().await;
            if let Err(LoginRefused) = self.elector.acquire().await {
                return Ending::LoginRefused;
            }
            self.elector.keep().await;
            Ending::LeaseLost
        };
        tokio::select! {
            Some(ended) = self.tasks.join_next() => ended?,
            ending = lead => Ok(ending),
        }
    }

    /// Its fence stays closed for good, so nothing that is left of it can act.
    pub async fn end(&mut self) {
        self.context.fence.close();
        self.tasks.shutdown().await;
    }

    /// For the end of the program. Another replica can take over at once.
    pub async fn resign(&mut self) {
        self.tasks.abort_all();
        self.elector.release().await;
    }
}
