//! Calls to one instance take turns, so that they can share a session.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

/// A call that takes longer than this goes on beside the next one.
const TURN: Duration = Duration::from_millis(250);
/// A call that finds this many before it, as in a switchover, opens one more session for them.
const LONG_QUEUE: usize = 8;
const EXTRA_SESSIONS: usize = 2;

pub struct Turns {
    /// One permit, and one more for each extra session.
    turns: Semaphore,
    extra_sessions: Semaphore,
    /// Each call that waits, or is under way, holds a clone.
    queue: Arc<()>,
    /// The added turns that are no longer needed. Each call that ends its turn takes one away.
    spare: AtomicUsize,
}

/// Makes a turn spare when it is dropped, also if its call is given up in the queue.
struct AddedTurn<'a>(&'a AtomicUsize);

impl Drop for AddedTurn<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

impl Turns {
    pub fn new() -> Self {
        Self {
            turns: Semaphore::new(1),
            extra_sessions: Semaphore::new(EXTRA_SESSIONS),
            queue: Arc::default(),
            spare: AtomicUsize::new(0),
        }
    }

    /// Runs `call` in its turn. `open_session` runs first if the queue is long, and says whether it has worked.
    pub async fn run<T>(&self, call: impl Future<Output = T>, open_session: impl Future<Output = bool>) -> T {
        let place = self.queue.clone();
        // Two of the references are not those of other calls: the field, and this call's own.
        let ahead = Arc::strong_count(&place) - 2;
        let extra_session = if ahead >= LONG_QUEUE { self.add_turn(open_session).await } else { None };
        let added = extra_session.as_ref().map(|_| AddedTurn(&self.spare));

        let turn = self.turns.acquire().await;
        let mut call = pin!(call);
        let in_time = timeout(TURN, &mut call).await;
        // The calls that were before this one have had their turns.
        drop(added);
        match turn {
            Ok(turn) if self.spare.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).is_ok() => {
                turn.forget()
            }
            _ => drop(turn),
        }
        match in_time {
            Ok(result) => result,
            Err(_) => call.await,
        }
    }

    /// Lets one more call run at a time. The permit stands for the session that is opened for this.
    async fn add_turn(&self, open_session: impl Future<Output = bool>) -> Option<SemaphorePermit<'_>> {
        let permit = self.extra_sessions.try_acquire().ok()?;
        if !open_session.await {
            return None;
        }
        self.turns.add_permits(1);
        Some(permit)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        cell::Cell,
        future::{pending, ready},
    };

    use futures::{FutureExt, future::join_all};
    use tokio::{sync::Barrier, task::yield_now};

    use super::*;

    /// Queues this many calls at once. Returns how many sessions they opened, and how many turns are left.
    async fn burst(calls: usize, logins_work: bool) -> (usize, usize) {
        let turns = Turns::new();
        let opened = Cell::new(0);
        let open_session = async || {
            opened.set(opened.get() + usize::from(logins_work));
            logins_work
        };
        join_all((0..calls).map(|_| turns.run(yield_now(), open_session()))).await;
        (opened.get(), turns.turns.available_permits())
    }

    #[tokio::test]
    async fn only_a_long_queue_opens_sessions_and_it_leaves_one_turn() {
        assert_eq!(burst(LONG_QUEUE, true).await, (0, 1));
        assert_eq!(burst(LONG_QUEUE + 1, true).await, (1, 1));
        assert_eq!(burst(20, true).await, (EXTRA_SESSIONS, 1));
        assert_eq!(burst(20, false).await, (0, 1));
    }

    #[tokio::test]
    async fn calls_that_are_given_up_in_the_queue_leave_no_turn_behind() {
        let turns = Turns::new();
        assert!(join_all((0..20).map(|_| turns.run(pending::<()>(), ready(true)))).now_or_never().is_none());
        assert_eq!(turns.turns.available_permits(), 1 + EXTRA_SESSIONS);
        join_all((0..EXTRA_SESSIONS).map(|_| turns.run(yield_now(), ready(false)))).await;
        assert_eq!(turns.turns.available_permits(), 1);
    }

    #[tokio::test]
    async fn a_slow_call_lets_the_next_one_begin() {
        let turns = Turns::new();
        let both_began = Barrier::new(2);
        let calls = join_all((0..2).map(|_| turns.run(both_began.wait(), ready(false))));
        assert!(timeout(Duration::from_secs(60), calls).await.is_ok());
    }
}
