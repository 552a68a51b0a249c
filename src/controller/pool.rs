//! The sessions to one instance. At rest there is one; a slow call gets one of its own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{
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

pub struct Pool {
    pub name: String,
    pub target: Target,
    login: Arc<Login>,
    query_timeout: Duration,
    idle: Mutex<Vec<Session>>,
    turn: tokio::sync::Mutex<()>,
}

impl Pool {
    pub fn new(name: String, target: Target, login: Arc<Login>, query_timeout: Duration) -> Self {
        Self { name, target, login, query_timeout, idle: Mutex::default(), turn: tokio::sync::Mutex::default() }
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

    pub async fn take(&self) -> Result<Session, DbError> {
        let idle = lock(&self.idle).pop();
        match idle {
            Some(session) => Ok(session),
            None => self.login.open(&self.name, &self.target, self.query_timeout).await,
        }
    }

    /// Keeps the session unless its last work went unanswered.
    pub fn give_back<T>(&self, session: Session, result: Result<T, DbError>) -> Result<T, DbError> {
        match &result {
            // What cut this session has most likely cut the others.
            Err(DbError { class: Class::NoAnswer, .. }) => lock(&self.idle).clear(),
            _ => lock(&self.idle).push(session),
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
