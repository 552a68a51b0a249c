//! Wakes the loop of each database that something has changed for, and starts that loop if need be.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{
    sync::mpsc::{self, error::TrySendError},
    task::JoinSet,
};
use tracing::Instrument;

use super::{cache::Work, context::Context, database::Loop, statuses};
use crate::api::Key;

const AFTER_PANIC: Duration = Duration::from_secs(10);

/// Begins once this replica leads, and has listed everything.
pub async fn run(context: Arc<Context>) {
    context.cache.synced().await;
    let mut changes = context.cache.lead();
    let mut bells = HashMap::<Key, mpsc::Sender<()>>::new();
    let mut loops = JoinSet::new();
    let mut reports = JoinSet::new();
    loop {
        tokio::select! {
            Some(work) = changes.recv() => match work {
                Work::Pass(key) => {
                    let is_woken = bells.get(&key).is_some_and(ring);
                    if !is_woken {
                        let (bell, woken) = mpsc::channel(1);
                        loops.spawn(supervise(context.clone(), key.clone(), woken));
                        bells.insert(key, bell);
                    }
                }
                Work::Unreadable(kind, key) => {
                    reports.spawn(statuses::unreadable(context.clone(), kind, key));
                }
            },
            Some(_) = loops.join_next() => bells.retain(|_, bell| !bell.is_closed()),
            Some(_) = reports.join_next() => {}
            else => return,
        }
    }
}

/// Wakes a loop. Returns `false` if that loop has ended.
fn ring(bell: &mpsc::Sender<()>) -> bool {
    match bell.try_send(()) {
        Ok(()) | Err(TrySendError::Full(())) => true,
        Err(TrySendError::Closed(())) => false,
    }
}

/// A defect that one database provokes costs the others nothing.
async fn supervise(context: Arc<Context>, key: Key, mut woken: mpsc::Receiver<()>) {
    let span = tracing::error_span!("pass", database = %key);
    loop {
        let run = Box::pin(Loop::new(context.clone(), key.clone()).run(&mut woken).instrument(span.clone()));
        if AssertUnwindSafe(run).catch_unwind().await.is_ok() {
            break;
        }
        tracing::error!(database = %key, "a pass panicked; this is a defect of the operator");
        tokio::time::sleep(AFTER_PANIC).await;
    }
    // A change may have come just as the loop ended.
    woken.close();
    if woken.recv().await.is_some() {
        context.cache.wake(key);
    }
}
