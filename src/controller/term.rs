//! One try at the Lease, and the work under it.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context as _, Result};
use futures::FutureExt;
use tokio::{runtime::Handle, task::JoinSet};

use super::{
    cache::Cache, census::Census, context::Context, dispatch, ending::Ending, events::Events, fence::Fence,
    incidents::Incidents, lease::Elector, metrics::Metrics, options::Options, requests::Kubernetes, watch,
};
use crate::kubernetes::Connections;

/// A term takes nothing over from the one before: another replica may have led in between, and the login may
/// have changed.
pub struct Term {
    pub context: Arc<Context>,
    elector: Elector,
    tasks: JoinSet<Result<Ending>>,
}

impl Term {
    pub async fn begin(
        options: &Arc<Options>,
        address: SocketAddr,
        incidents: &Arc<Incidents>,
        work: &Handle,
    ) -> Result<Self> {
        let config = options.cluster.config().await?;
        // A connection is served by the runtime that has made it.
        let of_lease = Connections::new(config.clone()).context("the kubeconfig cannot be used")?;
        let connections = work.spawn(async { Connections::new(config) }).await??;

        let fence = Arc::new(Fence::default());
        let cache = Arc::new(Cache::default());
        let elector = Elector::new(of_lease, options, address, fence.clone());
        let kubernetes = Kubernetes::new(connections.clone(), cache.clone(), fence.clone());
        let (events, send_events) = Events::new(kubernetes.clone());
        let metrics = Arc::new(Metrics::new(fence.clone(), cache.clone(), incidents.clone()));
        let context = Arc::new(Context {
            options: options.clone(),
            connections,
            kubernetes,
            cache,
            census: Census::default(),
            events,
            fence,
            metrics,
            may_list: Default::default(),
        });

        let mut tasks = JoinSet::new();
        tasks.spawn_on(watch::all(context.clone()), work);
        tasks.spawn_on(send_events.map(|()| Ok(Ending::EventsStopped)), work);
        tasks.spawn_on(dispatch::run(context.clone()).map(|()| Ok(Ending::DispatchStopped)), work);
        Ok(Self { context, elector, tasks })
    }

    /// An error ends the program.
    pub async fn run(&mut self) -> Result<Ending> {
        let lead = async {
            // A replica that could not work must not keep another from it.
            let _ = self.context.may_list.subscribe().wait_for(|may_list| *may_list).await;
            match self.elector.acquire().await {
                Ok(()) => self.elector.keep().await,
                Err(ending) => ending,
            }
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
