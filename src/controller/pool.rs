//! The sessions to one instance. At rest there is one; a slow call gets one of its own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{
    guard::Purpose,
    lock,
    login::{Login, within},
};
use crate::yashan::{
    error::{Class, DbError},
    read,
    session::{Session, Target},
    view::View,
};

/// Calls to one instance take turns, but none waits longer than this for another.
const TURN: Duration = Duration::from_millis(250);
/// How often a session that is denied something is replaced, for a role that no view of ours shows.
const RENEWAL: Duration = Duration::from_mins(5);

pub struct Pool {
    pub name: String,
    pub target: Target,
    login: Arc<Login>,
    query_timeout: Duration,
    idle: Mutex<Vec<Session>>,
    /// When to log in again, since a role counts only from the next login.
    renew_at: Mutex<Option<Instant>>,
    turn: tokio::sync::Mutex<()>,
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
            turn: tokio::sync::Mutex::default(),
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
    pub fn give_back<T>(&self, session: Session, result: Result<T, DbError>) -> Result<T, DbError> {
        match &result {
            // What cut this session has most likely cut the others.
            Err(DbError { class: Class::NoAnswer, .. }) => lock(&self.idle).clear(),
            _ => lock(&self.idle).push(session),
        }
        if result.as_ref().is_err_and(|error| error.class == Class::Privilege) {
            self.renew_within(Duration::ZERO);
        }
        result
    }

    pub async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let turn = self.turn.lock().await;
        let mut work = std::pin::pin!(work);
        tokio::select! {
            result = &mut work => result,
            () = sleep(TURN) => {
                drop(turn);
                work.await
            }
        }
    }

    pub async fn read(&self, last: Option<&View>, quick: bool) -> Result<View, DbError> {
        let view = self.read_on_any(last, quick).await?;
        let roles = last.and_then(|last| last.roles.as_ref()).zip(view.roles.as_ref());
        if roles.is_some_and(|(before, now)| before != now) {
            self.renew_within(Duration::ZERO);
        } else if view.was_denied() {
            self.renew_within(RENEWAL);
        }
        if lock(&self.renew_at).is_none_or(|at| Instant::now() < at) {
            return Ok(view);
        }
        match self.renew(Purpose::Work).await {
            Ok(()) => return self.read_on_any(Some(&view), false).await,
            // The session that there is still works, and the next reading must not wait for a login too.
            Err(_) => *lock(&self.renew_at) = Some(Instant::now() + RENEWAL / 10),
        }
        Ok(view)
    }

    async fn read_on_any(&self, last: Option<&View>, quick: bool) -> Result<View, DbError> {
        let (reused, began) = (!lock(&self.idle).is_empty(), Instant::now());
        match self.read_once(last, quick).await {
            // A session that was cut while idle, as by a switchover, says nothing about the instance.
            Err(DbError { class: Class::NoAnswer, .. }) if reused && began.elapsed() < self.query_timeout => {
                self.read_once(None, false).await
            }
            result => result,
        }
    }

    async fn read_once(&self, last: Option<&View>, quick: bool) -> Result<View, DbError> {
        let mut session = self.take().await?;
        let result = within(self.query_timeout, read::view(&mut session, last, quick)).await;
        self.give_back(session, result)
    }
}
