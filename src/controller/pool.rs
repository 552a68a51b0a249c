//! The sessions to one instance. At rest there is one; a slow call gets one of its own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};

use super::{guard::Purpose, lock, login::Login};
use crate::yashan::{
    error::{Class, DbError},
    read::{self, Earlier},
    rows::Timed,
    session::{Session, Target},
    view::View,
};

/// Calls to one instance take turns, but none waits longer than this for another.
const TURN: Duration = Duration::from_millis(250);
/// From this many calls on, as in a switchover, they share up to that many more sessions.
const LONG_QUEUE: usize = 8;
const EXTRA_SESSIONS: usize = 2;
/// How often a session that is denied something is replaced, for a role that no view of ours shows.
const RENEWAL: Duration = Duration::from_mins(5);

pub struct Pool {
    pub name: String,
    pub target: Target,
    login: Arc<Login>,
    query_timeout: Duration,
    idle: Mutex<Vec<Session>>,
    /// When to log in again, since a role counts only from the next login, and a new process frees memory.
    renew_at: Mutex<Option<Instant>>,
    turns: Semaphore,
    extra: Semaphore,
    /// Each call that waits, or is under way, holds a clone.
    queue: Arc<()>,
}

impl Pool {
    pub fn new(name: String, target: Target, login: Arc<Login>, query_timeout: Duration) -> Self {
        Self {
            name,
            target,
            login,
            query_timeout,
            idle: Mutex::default(),
            renew_at: Mutex::default(),
            turns: Semaphore::new(1),
            extra: Semaphore::new(EXTRA_SESSIONS),
            queue: Arc::default(),
        }
    }

    /// Closes idle sessions, down to `keep`.
    pub async fn trim(&self, keep: usize) {
        let surplus = {
            let mut idle = lock(&self.idle);
            let keep = keep.min(idle.len());
            idle.split_off(keep)
        };
        futures::future::join_all(surplus.into_iter().map(Session::close)).await;
    }

    pub fn user(&self) -> String {
        self.login.credentials.user.clone()
    }

    pub async fn take(&self) -> Result<Session, DbError> {
        let idle = lock(&self.idle).pop();
        match idle {
            Some(session) => Ok(session),
            None => self.login.open(&self.name, &self.target, self.query_timeout, Purpose::Work).await,
        }
    }

    /// Logs in again. The idle sessions go only if that works.
    pub async fn renew(&self, purpose: Purpose) -> Result<(), DbError> {
        let session = self.login.open(&self.name, &self.target, self.query_timeout, purpose).await?;
        (*lock(&self.idle), *lock(&self.renew_at)) = (vec![session], None);
        Ok(())
    }

    fn renew_within(&self, time: Duration) {
        let (mut planned, at) = (lock(&self.renew_at), Instant::now() + time);
        *planned = Some(planned.map_or(at, |earlier| earlier.min(at)));
    }

    /// Keeps the session unless its last work went unanswered.
    pub fn give_back<T>(&self, mut session: Session, result: Result<T, DbError>) -> Result<T, DbError> {
        if session.take_swelling() || result.as_ref().is_err_and(|error| error.class == Class::Privilege) {
            self.renew_within(Duration::ZERO);
        }
        match &result {
            // What cut this session has most likely cut the others.
            Err(DbError { class: Class::NoAnswer, .. }) => lock(&self.idle).clear(),
            _ => lock(&self.idle).push(session),
        }
        result
    }

    pub async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        // A call that finds a long queue first adds a session, and a turn. By then it is the last, and takes the turn away again.
        let (_queued, ahead) = (self.queue.clone(), Arc::strong_count(&self.queue) - 2);
        let mut extra = self.extra.try_acquire().ok().filter(|_| ahead >= LONG_QUEUE && !self.login.guard().in_doubt());
        if extra.is_some() {
            match self.login.open(&self.name, &self.target, self.query_timeout, Purpose::Work).await {
                Ok(session) => {
                    lock(&self.idle).push(session);
                    self.turns.add_permits(1);
                }
                Err(_) => extra = None,
            }
        }
        let (turn, mut work) = (self.turns.acquire().await, std::pin::pin!(work));
        let early = timeout(TURN, &mut work).await;
        turn.into_iter().filter(|_| extra.is_some()).for_each(|turn| turn.forget());
        match early {
            Ok(result) => result,
            Err(_) => work.await,
        }
    }

    pub async fn read(&self, earlier: Earlier<'_>) -> Result<View, DbError> {
        let view = self.read_on_any(earlier).await?;
        let roles = earlier.view.and_then(|last| last.roles.as_ref()).zip(view.roles.as_ref());
        if roles.is_some_and(|(before, now)| before != now) {
            self.renew_within(Duration::ZERO);
        } else if view.was_denied() {
            self.renew_within(RENEWAL);
        }
        if lock(&self.renew_at).is_none_or(|at| Instant::now() < at) {
            return Ok(view);
        }
        match self.renew(Purpose::Work).await {
            Ok(()) => return self.read_on_any(Earlier { view: Some(&view), quick: false, trusted: &|_| true }).await,
            // The session that there is still works, and the next reading must not wait for a login too.
            Err(_) => *lock(&self.renew_at) = Some(Instant::now() + RENEWAL / 10),
        }
        Ok(view)
    }

    async fn read_on_any(&self, earlier: Earlier<'_>) -> Result<View, DbError> {
        let (idle, began) = (lock(&self.idle).pop(), Instant::now());
        let Some(session) = idle else { return self.read_on_new(earlier).await };
        match self.read_on(session, earlier).await {
            // A session that was cut while idle, as by a switchover, says nothing about the instance.
            Err(DbError { class: Class::NoAnswer, .. }) if began.elapsed() < self.query_timeout => {
                self.read_on_new(Earlier::NONE).await
            }
            result => result,
        }
    }

    async fn read_on_new(&self, earlier: Earlier<'_>) -> Result<View, DbError> {
        let (session, began) = (self.take().await?, Instant::now());
        self.read_on(session, earlier).await.map_err(|error| match error.class {
            Class::NoAnswer if began.elapsed() >= self.query_timeout => DbError { class: Class::Slow, ..error },
            _ => error,
        })
    }

    async fn read_on(&self, mut session: Session, earlier: Earlier<'_>) -> Result<View, DbError> {
        let result = read::view(&mut Timed(self.query_timeout, &mut session), earlier).await;
        self.give_back(session, result)
    }
}
