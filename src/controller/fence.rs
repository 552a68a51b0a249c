//! Whether this replica may act.

use std::{future::poll_fn, pin::pin, sync::OnceLock, task::Poll};

use tokio::{sync::watch, time::Instant};

/// It closes by the clock, so also for a process that was frozen.
#[derive(Default)]
pub struct Fence {
    until: watch::Sender<Option<Instant>>,
    lease: OnceLock<String>,
}

impl Fence {
    pub fn is_open(&self) -> bool {
        self.until.borrow().is_some_and(|until| Instant::now() < until)
    }

    pub async fn opened(&self) {
        let _ = self.until.subscribe().wait_for(Option::is_some).await;
    }

    /// Lets a request go on only while the fence is open, or else gives `None`. Looking once would not do: a request
    /// may wait for its connection, and the client sends it again after an answer such as 429.
    pub async fn guard<T>(&self, request: impl Future<Output = T>) -> Option<T> {
        let mut request = pin!(request);
        poll_fn(|context| if self.is_open() { request.as_mut().poll(context).map(Some) } else { Poll::Ready(None) })
            .await
    }

    /// The UID of the Lease. It is the same for every leader, and the users of a namespace cannot read it.
    pub fn lease(&self) -> &str {
        self.lease.get().map_or("", String::as_str)
    }

    pub fn open_until(&self, until: Instant, lease: &str) {
        self.lease.get_or_init(|| lease.into());
        self.until.send_replace(Some(until));
    }

    /// Returns whether it had ever been opened.
    pub fn close(&self) -> bool {
        self.until.send_replace(None).is_some()
    }
}
