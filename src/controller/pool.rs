//! The sessions to one instance. At rest there is one; a slow call gets one of its own.
//!
//! A session is taken out of the pool for its work, and given back after it. Now and then the pool logs in again:
//! a role counts only from the next login, and a new worker process frees memory.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::join_all;
use tokio::time::Instant;

use super::{lock, turns::Turns};
use crate::{
    access::{Login, guard::Purpose},
    yashan::{
        error::{Class, DbError},
        read::{self, Earlier},
        rows::Timed,
        session::{Session, Target},
        view::View,
    },
};

/// How often a session that is denied something is replaced, for a role that no view of ours shows.
const RENEWAL: Duration = Duration::from_mins(5);
/// After a renewal that failed.
const RENEWAL_RETRY: Duration = Duration::from_secs(30);

pub struct Pool {
    /// The instance's.
    pub name: String,
    pub target: Target,
    login: Arc<Login>,
    query_timeout: Duration,
    idle: Mutex<Vec<Session>>,
    /// When to log in again.
    renew_at: Mutex<Option<Instant>>,
    turns: Turns,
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
            turns: Turns::new(),
        }
    }

    pub fn user(&self) -> String {
        self.login.credentials.user.clone()
    }

    /// An idle session, or else a new one.
    pub async fn take(&self) -> Result<Session, DbError> {
        match self.take_idle() {
            Some(session) => Ok(session),
            None => self.open(Purpose::Work).await,
        }
    }

    /// Keeps the session unless its work went unanswered. Passes the result of that work on.
    pub fn give_back<T>(&self, mut session: Session, result: Result<T, DbError>) -> Result<T, DbError> {
        let failure = result.as_ref().err().map(|error| error.class);
        if session.take_swelling() || failure == Some(Class::Privilege) {
            self.renew_within(Duration::ZERO);
        }
        if failure == Some(Class::NoAnswer) {
            // What cut this session has most likely cut the others.
            lock(&self.idle).clear();
        } else {
            lock(&self.idle).push(session);
        }
        result
    }

    /// Closes idle sessions, down to `keep`.
    pub async fn trim(&self, keep: usize) {
        let surplus = {
            let mut idle = lock(&self.idle);
            let keep = keep.min(idle.len());
            idle.split_off(keep)
        };
        join_all(surplus.into_iter().map(Session::close)).await;
    }

    /// Runs a call when the calls before it have had their turns.
    pub async fn in_turn<T>(&self, call: impl Future<Output = T>) -> T {
        self.turns.run(call, self.provide_session()).await
    }

    /// Reads the instance, and logs in again if that is due.
    pub async fn read(&self, earlier: Earlier<'_>) -> Result<View, DbError> {
        let view = self.read_on_any(earlier).await?;
        if earlier.view.is_some_and(|last| roles_differ(last, &view)) {
            self.renew_within(Duration::ZERO);
        } else if view.was_denied() {
            self.renew_within(RENEWAL);
        }
        if !self.renewal_is_due() {
            return Ok(view);
        }
        if self.renew(Purpose::Work).await.is_err() {
            // The old session still works, and the next reading must not wait for a login too.
            *lock(&self.renew_at) = Some(Instant::now() + RENEWAL_RETRY);
            return Ok(view);
        }
        // The new session may see more. The lists of tables have just been read.
        self.read_on_any(Earlier { view: Some(&view), quick: false, trusted: &|_| true }).await
    }

    /// Whether the instance can be read now, and is open.
    pub async fn is_open(&self) -> bool {
        self.read_on_any(Earlier::NONE).await.is_ok_and(|view| view.open)
    }

    /// Logs in again. The idle sessions go only if that works.
    pub async fn renew(&self, purpose: Purpose) -> Result<(), DbError> {
        let session = self.open(purpose).await?;
        *lock(&self.idle) = vec![session];
        *lock(&self.renew_at) = None;
        Ok(())
    }

    /// An earlier renewal stays planned.
    fn renew_within(&self, time: Duration) {
        let at = Instant::now() + time;
        let mut planned = lock(&self.renew_at);
        if planned.is_none_or(|planned| at < planned) {
            *planned = Some(at);
        }
    }

    fn renewal_is_due(&self) -> bool {
        lock(&self.renew_at).is_some_and(|at| at <= Instant::now())
    }

    fn take_idle(&self) -> Option<Session> {
        lock(&self.idle).pop()
    }

    async fn open(&self, purpose: Purpose) -> Result<Session, DbError> {
        self.login.open(&self.name, &self.target, self.query_timeout, purpose).await
    }

    /// Returns whether there is an idle session. Speed is not worth a login that may be refused.
    async fn provide_session(&self) -> bool {
        if self.login.guard().in_doubt() {
            return false;
        }
        if !lock(&self.idle).is_empty() {
            return true;
        }
        let Ok(session) = self.open(Purpose::Work).await else { return false };
        lock(&self.idle).push(session);
        true
    }

    async fn read_on_any(&self, earlier: Earlier<'_>) -> Result<View, DbError> {
        let Some(session) = self.take_idle() else { return self.read_on_new(earlier).await };
        let began = Instant::now();
        match self.read_on(session, earlier).await {
            // A session that was cut while idle, as by a switchover, says nothing about the instance.
            Err(error) if error.class == Class::NoAnswer && began.elapsed() < self.query_timeout => {
                self.read_on_new(Earlier::NONE).await
            }
            result => result,
        }
    }

    async fn read_on_new(&self, earlier: Earlier<'_>) -> Result<View, DbError> {
        let session = self.take().await?;
        let began = Instant::now();
        match self.read_on(session, earlier).await {
            // The instance has just accepted a login, so it can be reached.
            Err(error) if error.class == Class::NoAnswer && began.elapsed() >= self.query_timeout => {
                Err(DbError { class: Class::Slow, ..error })
            }
            result => result,
        }
    }

    async fn read_on(&self, mut session: Session, earlier: Earlier<'_>) -> Result<View, DbError> {
        let result = read::view(&mut Timed(self.query_timeout, &mut session), earlier).await;
        self.give_back(session, result)
    }
}

/// Whether the user has gained or lost a role between two readings, as far as both could tell.
fn roles_differ(before: &View, now: &View) -> bool {
    match (&before.roles, &now.roles) {
        (Some(before), Some(now)) => before != now,
        _ => false,
    }
}
