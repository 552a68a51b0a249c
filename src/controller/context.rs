//! What every task shares.

use std::sync::Arc;

use super::{cache::Cache, events::Events, fence::Fence, metrics::Metrics, options::Options, requests::Kubernetes};

pub struct Context {
    pub options: Arc<Options>,
    pub kubernetes: Kubernetes,
    pub cache: Arc<Cache>,
    pub events: Events,
    pub fence: Arc<Fence>,
    pub metrics: Arc<Metrics>,
}
