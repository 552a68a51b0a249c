//! What every task shares.

use std::sync::Arc;

use tokio::sync::watch;

use super::{
    cache::{Cache, Scope},
    census::Census,
    events::Events,
    fence::Fence,
    metrics::Metrics,
    options::Options,
    requests::Kubernetes,
    source::Source,
};
use crate::kubernetes::Connections;

pub struct Context {
    pub options: Arc<Options>,
    pub connections: Arc<Connections>,
    pub kubernetes: Kubernetes,
    pub cache: Arc<Cache>,
    pub census: Census,
    pub events: Events,
    pub fence: Arc<Fence>,
    pub metrics: Arc<Metrics>,
    /// The API server has answered a list of each kind that is to be watched.
    pub may_list: watch::Sender<bool>,
}

impl Context {
    pub fn source<'a, const METADATA: bool>(&'a self, scope: &'a Scope) -> Source<'a, METADATA> {
        Source { connections: &self.connections, options: &self.options, scope }
    }
}
