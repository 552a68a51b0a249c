//! Whether this replica may act.

use tokio::{sync::watch, time::Instant};

/// It closes by the clock, so also for a process that was frozen.
#[derive(Default)]
pub struct Fence(watch::Sender<Option<Instant>>);

impl Fence {
    pub fn is_open(&self) -> bool {
        self.0.borrow().is_some_and(|until| Instant::now() < until)
    }

    pub async fn opened(&self) {
        let _ = self.0.subscribe().wait_for(Option::is_some).await;
    }

    pub fn open_until(&self, until: Instant) {
        self.0.send_replace(Some(until));
    }

    /// Returns whether it had ever been opened.
    pub fn close(&self) -> bool {
        self.0.send_replace(None).is_some()
    }
}
