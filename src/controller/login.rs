//! The lock-out guard. Ten failed logins in a row lock the account for a day, under some policies five.

use std::{sync::Mutex, time::Duration};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};

use super::lock;
use crate::{
    clock::Tick,
    plan::ledger::Rejections,
    yashan::{
        error::{Class, DbError},
        session::{Credentials, Session, Target},
    },
};

/// An instance that is silent for this long no longer keeps the others from logging in.
const PATIENCE: Duration = Duration::from_secs(2);

/// One set of credentials, and what the database has said to them.
pub struct Login {
    pub credentials: Credentials,
    pub fingerprint: String,
    /// With when the last one was, on the monotonic clock.
    rejections: Mutex<Option<(Rejections, Tick)>>,
    turn: tokio::sync::Mutex<()>,
    /// Even logins that have run out of patience cannot add up to more than the limit.
    unanswered: Semaphore,
}

impl Login {
    /// `recorded` is what the ledger knows, perhaps of other credentials.
    pub fn new(credentials: Credentials, fingerprint: String, recorded: Option<Rejections>) -> Self {
        let dated = |it: Rejections| {
            let at = Tick::now() + it.last.duration_since(Timestamp::now()).min(SignedDuration::ZERO);
            (it, at)
        };
        Self {
            rejections: Mutex::new(recorded.filter(|it| it.fingerprint == fingerprint).map(dated)),
            credentials,
            fingerprint,
            turn: tokio::sync::Mutex::default(),
            unanswered: Semaphore::new(Rejections::LIMIT.into()),
        }
    }

    pub fn rejections(&self) -> Option<Rejections> {
        lock(&self.rejections).clone().map(|(rejections, _)| rejections)
    }

    /// A person has asked for another try.
    pub fn forgive(&self) {
        *lock(&self.rejections) = None;
    }

    pub async fn open(&self, instance: &str, target: &Target, limit: Duration) -> Result<Session, DbError> {
        let _permit = self.unanswered.acquire().await;
        let turn = self.turn.lock().await;
        let earlier = lock(&self.rejections).clone();
        if earlier.as_ref().is_some_and(|(it, at)| it.next_try().is_none() || Tick::now() < *at + Rejections::APART) {
            return Err(DbError::new(Class::Withheld, "no login is tried, since the last one was refused"));
        }
        let mut attempt = std::pin::pin!(within(limit, Session::open(target, &self.credentials)));
        let result = tokio::select! {
            result = &mut attempt => result,
            () = sleep(PATIENCE), if earlier.is_none() => {
                drop(turn);
                attempt.await
            }
        };
        let mut rejections = lock(&self.rejections);
        match &result {
            Err(error) if error.class == Class::Rejected => {
                let rejection = Rejections {
                    fingerprint: self.fingerprint.clone(),
                    count: rejections.as_ref().map_or(1, |(it, _)| it.count.saturating_add(1)),
                    last: Timestamp::now(),
                    instance: instance.into(),
                    error: error.with_fix(),
                };
                *rejections = Some((rejection, Tick::now()));
            }
            // A standby that has not replayed a new password goes on refusing it, whatever others say.
            Ok(_) => drop(rejections.take_if(|(it, _)| it.instance == instance)),
            Err(_) => {}
        }
        result
    }
}

/// The driver has no timeouts. Past the limit the work is dropped, and with it its session.
pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, DbError>>) -> Result<T, DbError> {
    let silent = |_| DbError::new(Class::NoAnswer, format!("no answer within {limit:?}"));
    timeout(limit, work).await.map_err(silent)?
}
