//! Logging in, one instance at a time and under the [guard](super::guard).

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::Semaphore, time::sleep};

use super::guard::{Counts, Guard, Moment, Purpose};
use crate::{
    clock::Tick,
    plan::{
        children::Stamp,
        ledger::{Ledger, Rejections},
        world::World,
    },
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
    /// The ledger has the refusals so far, under the [fingerprint](super::Secret::fingerprint) of their credentials.
    pub fn new(credentials: Credentials, fingerprint: &Stamp, ledger: Option<&Ledger>) -> Self {
        Self {
            credentials,
            guard: Mutex::new(Guard::new(fingerprint, ledger, Moment::now())),
            turn: tokio::sync::Mutex::default(),
            unanswered: Semaphore::new(Rejections::LIMIT.into()),
        }
    }

    pub fn guard(&self) -> MutexGuard<'_, Guard> {
        self.guard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the planner what the database has said to these credentials.
    pub fn report(&self, world: &mut World) {
        let guard = self.guard();
        let Counts { in_a_row, by_instance } = guard.counts();
        world.rejections = in_a_row;
        world.refusing = by_instance;
        // If the Secret's keys are swapped, the name is the password. So the database has to confirm it first.
        world.user = guard.user_exists().then(|| self.credentials.user.clone());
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
        self.guard().note(instance, result.as_ref().err(), Moment::now());
        result
    }
}
