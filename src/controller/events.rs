//! Kubernetes events. They are sent beside the passes, and a lost one stops nothing.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::Instant};

use super::requests::Kubernetes;
use crate::plan::{step::Notice, text::line};

/// How long an event gives way to the requests that move services on.
const PATIENCE: Duration = Duration::from_secs(30);

/// More events than this are only logged.
const QUEUE: usize = 1 << 16;
const AT_ONCE: usize = 2;

pub struct Events(mpsc::Sender<Event>);

struct Event {
    notice: Notice,
    at: Timestamp,
    queued: Instant,
}

impl Events {
    /// The future does the sending.
    pub fn new(kubernetes: Kubernetes) -> (Self, impl Future<Output = ()>) {
        let (sender, mut receiver) = mpsc::channel::<Event>(QUEUE);
        let send_all = async move {
            let queue = futures::stream::poll_fn(|context| receiver.poll_recv(context));
            queue.for_each_concurrent(AT_ONCE, |event| event.send(&kubernetes)).await;
        };
        (Self(sender), send_all)
    }

    /// Every event is a line of the log too, since events last only an hour.
    pub fn publish(&self, mut notice: Notice) {
        notice.message = line(&notice.message, 1024);
        let Notice { about, warning, reason, message } = &notice;
        let object = format!("{} {}", about.kind, about.key);
        if *warning {
            tracing::warn!(object, reason, "{message}");
        } else {
            tracing::info!(object, reason, "{message}");
        }
        let _ = self.0.try_send(Event { notice, at: Timestamp::now(), queued: Instant::now() });
    }
}

impl Event {
    async fn send(self, kubernetes: &Kubernetes) {
        let key = &self.notice.about.key;
        let patience = PATIENCE.saturating_sub(self.queued.elapsed());
        if let Err(error) = kubernetes.post_event(&key.namespace, &self.manifest(), patience).await {
            tracing::debug!("an event for {key} was not stored: {error}");
        }
    }

    fn manifest(&self) -> Value {
        let Notice { about, warning, reason, message } = &self.notice;
        let (api_version, kind, _) = about.kind.names();
        let name = &about.key.name;
        let stem = name[..name.floor_char_boundary(230)].trim_end_matches(['-', '.']);
        json!({
            // `kubectl` lists events of one second in the order of their names.
            "metadata": {"name": format!("{stem}.{:x}", self.at.as_nanosecond())},
            "involvedObject": {
                "apiVersion": api_version,
                "kind": kind,
                "namespace": about.key.namespace,
                "name": name,
                "uid": about.uid,
            },
            "type": if *warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message,
            "source": {"component": "ystream-operator"},
            "count": 1,
            "firstTimestamp": Time(self.at),
            "lastTimestamp": Time(self.at),
        })
    }
}
