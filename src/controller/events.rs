//! Kubernetes events. They are sent beside the passes, and a lost one stops nothing.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::json;
use tokio::{sync::mpsc, time::Instant};

use super::kubernetes::Kubernetes;
use crate::plan::{step::Notice, text::line};

/// How long an event gives way to the requests that move services on.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Events(mpsc::Sender<(Notice, Timestamp, Instant)>);

impl Events {
    /// The future does the sending.
    pub fn new(kubernetes: Kubernetes) -> (Self, impl Future<Output = ()>) {
        let (sender, mut receiver) = mpsc::channel(1 << 16);
        let publish = async move {
            let queue = futures::stream::poll_fn(|context| receiver.poll_recv(context));
            queue.for_each_concurrent(2, |(notice, at, queued)| send(&kubernetes, notice, at, queued)).await;
        };
        (Self(sender), publish)
    }

    /// Every event is a line of the log too, since events last only an hour.
    pub fn publish(&self, mut notice: Notice) {
        notice.message = line(&notice.message, 1024);
        let (object, reason, message) =
            (format!("{} {}", notice.about.kind, notice.about.key), notice.reason, &notice.message);
        if notice.warning {
            tracing::warn!(object, reason, "{message}");
        } else {
            tracing::info!(object, reason, "{message}");
        }
        let _ = self.0.try_send((notice, Timestamp::now(), Instant::now()));
    }
}

async fn send(
    kubernetes: &Kubernetes,
    Notice { about, warning, reason, message }: Notice,
    at: Timestamp,
    queued: Instant,
) {
    let ((api_version, kind, _), key) = (about.kind.names(), &about.key);
    // `kubectl` lists events of one second in the order of their names.
    let stem = key.name[..key.name.floor_char_boundary(230)].trim_end_matches(['-', '.']);
    let event = json!({
        "metadata": {"name": format!("{stem}.{:x}", at.as_nanosecond())},
        "involvedObject": {"apiVersion": api_version, "kind": kind, "namespace": key.namespace, "name": key.name, "uid": about.uid},
        "type": if warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": message,
        "source": {"component": "ystream-operator"},
        "count": 1,
        "firstTimestamp": Time(at),
        "lastTimestamp": Time(at),
    });
    let patience = PATIENCE.saturating_sub(queued.elapsed());
    if let Err(error) = kubernetes.post_event(&key.namespace, &event, patience).await {
        tracing::debug!("an event for {key} was not stored: {error}");
    }
}
