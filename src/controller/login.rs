//! Logging in, one instance at a time and under the [guard](super::guard).

use std::{
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;
use tokio::{sync::Semaphore, time::sleep};

use super::{
    guard::{Guard, Purpose},
    lock,
};
use crate::{
    clock::Tick,
    plan::ledger::{Ledger, Rejections},
    yashan::{
        error::{Class, DbError},
        session::{Credentials, Session, Target},
    },
};

/// An instance that is silent for this long no longer keeps the others from logging in.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Login {
    pub credentials: Credentials,
    guard: Mutex<Guard>,
    turn: tokio::sync::Mutex<()>,
    /// Even logins that have run out of patience cannot add up to more than the limit.
    unanswered: Semaphore,
}

impl Login {
    pub fn new(credentials: Credentials, fingerprint: &str, ledger: Option<&Ledger>) -> Self {
        Self {
            guard: Mutex::new(Guard::new(fingerprint, ledger, (Tick::now(), Timestamp::now()))),
            credentials,
            turn: tokio::sync::Mutex::default(),
            unanswered: Semaphore::new(Rejections::LIMIT.into()),
        }
    }

    pub fn guard(&self) -> MutexGuard<'_, Guard> {
        lock(&self.guard)
    }

    /// The user's name, once the database has confirmed it. If the Secret's keys are swapped, it is the password.
    pub fn confirmed_user(&self) -> Option<String> {
        self.guard().user_exists().then(|| self.credentials.user.clone())
    }

    pub async fn open(
        &self,
        instance: &str,
        target: &Target,
        limit: Duration,
        purpose: Purpose,
    ) -> Result<Session, DbError> {
        let _permit = self.unanswered.acquire().await;
        let turn = self.turn.lock().await;
        if !self.guard().allows(instance, purpose, Tick::now()) {
            return Err(DbError::new(Class::Withheld, "no login is tried, because the last login was refused"));
        }
        let in_doubt = self.guard().in_doubt();
        let mut attempt = std::pin::pin!(Session::open(target, &self.credentials, limit));
        let result = tokio::select! {
            result = &mut attempt => result,
            () = sleep(PATIENCE), if !in_doubt => {
                drop(turn);
                attempt.await
            }
        };
        self.guard().note(instance, result.as_ref().err(), (Tick::now(), Timestamp::now()));
        result
    }
}
