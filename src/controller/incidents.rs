//! The metrics of what has gone wrong between this process and Kubernetes. They outlive a term.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use prometheus_client::{
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter},
};

use super::lock;
use crate::api::Kind;

#[derive(Default)]
pub struct Incidents {
    /// By the plural of the kind.
    broken_watches: Mutex<BTreeMap<(&'static str, Breakdown), u64>>,
    versions_that_went_back: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Breakdown {
    Silent,
    Failed,
}

impl Incidents {
    pub fn count_broken_watch(&self, kind: Kind, how: Breakdown) {
        let (_, _, plural) = kind.names();
        *lock(&self.broken_watches).entry((plural, how)).or_default() += 1;
    }

    pub fn count_version_that_went_back(&self) {
        self.versions_that_went_back.fetch_add(1, Ordering::Relaxed);
    }

    pub fn encode(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let help = "Watches that were replaced, by cause: silent or failed";
        let mut family = encoder.encode_descriptor("watch_restarts", help, None, MetricType::Counter)?;
        // Each series begins at 0, or Prometheus would miss its first increase.
        for plural in BTreeSet::from(Kind::WATCHED.map(|kind| kind.names().2)) {
            for how in [Breakdown::Silent, Breakdown::Failed] {
                let count = lock(&self.broken_watches).get(&(plural, how)).copied().unwrap_or(0);
                let labels = vec![("kind", plural.to_string()), ("cause", how.to_string())];
                ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
            }
        }
        let help = "How often a resource version went back, as after a restore of etcd";
        let went_back = encoder.encode_descriptor("kubernetes_restores", help, None, MetricType::Counter)?;
        ConstCounter::new(self.versions_that_went_back.load(Ordering::Relaxed)).encode(went_back)
    }
}
