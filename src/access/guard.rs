//! The lock-out guard. Ten failed logins in a row lock the account for a day, under some policies five.
//!
//! An instance in MOUNT may refuse a good password as if it were wrong, and a standby may count
//! failures by itself. So refusals are counted twice: in a row over all instances, and on each.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    clock::Tick,
    plan::{
        children::Stamp,
        ledger::{Ledger, Rejections},
    },
    yashan::error::{Class, DbError},
};

/// An instance that has refused lets the others have the next try.
const GIVE_WAY: SignedDuration = SignedDuration::from_secs(15);

/// One moment on both clocks. The guard waits on the first, and the ledger stores the second.
#[derive(Clone, Copy)]
pub struct Moment {
    pub tick: Tick,
    pub wall: Timestamp,
}

impl Moment {
    pub fn now() -> Self {
        Self { tick: Tick::now(), wall: Timestamp::now() }
    }
}

/// Refused logins, with no accepted one between them.
struct Streak {
    rejections: Rejections,
    /// When the last one was.
    last: Tick,
}

impl Streak {
    /// From the ledger, unless that is about other credentials.
    fn restore(stored: &Rejections, fingerprint: &Stamp, now: Moment) -> Option<Self> {
        if !fingerprint
            .same_content(&Stamp { object: stored.fingerprint.clone(), lease: stored.lease_fingerprint.clone() })
        {
            return None;
        }
        // A time that lies ahead counts as now.
        let offset = stored.last.duration_since(now.wall).min(SignedDuration::ZERO);
        Some(Self { rejections: stored.clone(), last: now.tick + offset })
    }

    /// Whether the pause after it has passed, and `extra` too. At the limit, no pause is long enough.
    fn has_rested(&self, extra: SignedDuration, now: Tick) -> bool {
        self.rejections.pause().is_some_and(|pause| now >= self.last + pause + extra)
    }

    fn is_at_limit(&self) -> bool {
        self.rejections.pause().is_none()
    }
}

/// What the database has said to one set of credentials.
#[derive(Default)]
pub struct Guard {
    /// It changes when the Secret is made again, and the counts do not.
    pub fingerprint: Stamp,
    in_a_row: Option<Streak>,
    by_instance: BTreeMap<String, Streak>,
    user_exists: bool,
}

/// The refusals, as the ledger stores them.
#[derive(Debug, Default, PartialEq)]
pub struct Counts {
    pub in_a_row: Option<Rejections>,
    pub by_instance: BTreeMap<String, Rejections>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work,
    /// To learn whether the first refusal was about the credentials or about that instance. It need not wait.
    SecondOpinion,
}

impl Guard {
    /// Goes on from what the ledger has for the credentials with this fingerprint.
    pub fn new(fingerprint: &Stamp, ledger: Option<&Ledger>, now: Moment) -> Self {
        let mut guard = Self { fingerprint: fingerprint.clone(), ..Self::default() };
        let Some(ledger) = ledger else { return guard };
        if let Some(stored) = &ledger.rejections
            && let Some(streak) = Streak::restore(stored, fingerprint, now)
        {
            guard.user_exists = DbError::proves_user(stored.code);
            guard.in_a_row = Some(streak);
        }
        for (instance, stored) in &ledger.refusing {
            if let Some(streak) = Streak::restore(stored, fingerprint, now) {
                guard.by_instance.insert(instance.clone(), streak);
            }
        }
        guard
    }

    pub fn counts(&self) -> Counts {
        let stored = |streak: &Streak| Rejections {
            fingerprint: self.fingerprint.object.clone(),
            lease_fingerprint: self.fingerprint.lease.clone(),
            ..streak.rejections.clone()
        };
        let by_instance = self.by_instance.iter().map(|(name, streak)| (name.clone(), stored(streak)));
        Counts { in_a_row: self.in_a_row.as_ref().map(stored), by_instance: by_instance.collect() }
    }

    /// Whether the last login that was answered was refused.
    pub fn in_doubt(&self) -> bool {
        self.in_a_row.is_some()
    }

    /// Whether a login has worked, or was refused in a way that only a user who exists can be.
    pub fn user_exists(&self) -> bool {
        self.user_exists
    }

    pub fn forgive(&mut self) {
        self.in_a_row = None;
        self.by_instance.clear();
    }

    pub fn forget_all_but(&mut self, is_listed: impl Fn(&str) -> bool) {
        self.by_instance.retain(|name, _| is_listed(name));
    }

    /// Whether a login to this instance may be tried now.
    pub fn allows(&self, instance: &str, purpose: Purpose, now: Tick) -> bool {
        match (&self.in_a_row, self.by_instance.get(instance)) {
            (None, None) => true,
            // Another instance has accepted the credentials since this one refused them.
            (None, Some(own)) => own.has_rested(SignedDuration::ZERO, now),
            (Some(all), Some(own)) => !own.is_at_limit() && all.has_rested(GIVE_WAY, now),
            (Some(all), None) => {
                let is_second_opinion = all.rejections.count == 1 && purpose == Purpose::SecondOpinion;
                is_second_opinion || all.has_rested(SignedDuration::ZERO, now)
            }
        }
    }

    /// Takes in how a login ended. Without an error, it was accepted.
    pub fn note(&mut self, instance: &str, error: Option<&DbError>, now: Moment) {
        let Some(error) = error else {
            self.user_exists = true;
            self.in_a_row = None;
            self.by_instance.remove(instance);
            return;
        };
        self.user_exists |= DbError::proves_user(error.code);
        if error.class != Class::Rejected {
            return;
        }
        let one_more = |earlier: Option<&Streak>| Streak {
            rejections: Rejections {
                fingerprint: self.fingerprint.object.clone(),
                lease_fingerprint: self.fingerprint.lease.clone(),
                count: earlier.map_or(1, |streak| streak.rejections.count.saturating_add(1)),
                last: now.wall,
                instance: instance.into(),
                error: error.with_fix(),
                code: error.code,
            },
            last: now.tick,
        };
        let all = one_more(self.in_a_row.as_ref());
        let own = one_more(self.by_instance.get(instance));
        self.in_a_row = Some(all);
        self.by_instance.insert(instance.into(), own);
    }
}

#[cfg(test)]
mod tests {
    use yasim_model::{ADMIN, Config, Database, Instance, PASSWORD, Point, Readings, Topology};

    use super::*;

    struct Trial {
        database: Database,
        guard: Guard,
        seconds: i64,
    }

    impl Trial {
        fn new(per_site: bool) -> Self {
            let readings =
                Readings::FIRST.with(Point::MountLooksLikeWrongPassword, true).with(Point::FailuresPerSite, per_site);
            let config = Config { readings, ..Config::new(Topology::Cascade) };
            Self { database: Database::new(config, 1_800_000_000_000), guard: Guard::default(), seconds: 0 }
        }

        fn clock(&self) -> Moment {
            Moment {
                tick: Tick(SignedDuration::from_secs(self.seconds)),
                wall: Timestamp::from_second(self.seconds).unwrap(),
            }
        }

        /// Whether it was accepted, if it was tried.
        fn login(&mut self, index: usize, purpose: Purpose) -> Option<bool> {
            let name = Instance(index).to_string();
            if !self.guard.allows(&name, purpose, self.clock().tick) {
                return None;
            }
            let answer = self.database.login(Instance(index), ADMIN, PASSWORD).err();
            let error = answer.map(|error| DbError::from_driver(0, &error.to_string()));
            self.guard.note(&name, error.as_ref(), self.clock());
            Some(error.is_none())
        }

        fn restart_operator(&mut self) {
            let Counts { in_a_row: rejections, by_instance: refusing } = self.guard.counts();
            let stored = Ledger { rejections, refusing, ..Ledger::default() }.print().unwrap();
            self.guard = Guard::new(&Stamp::default(), Some(&Ledger::parse(&stored).unwrap()), self.clock());
        }
    }

    #[test]
    fn a_mounted_instance_blocks_only_itself_and_is_tried_again_after_a_minute() {
        let mut trial = Trial::new(false);
        trial.database.mount(Instance(1));
        assert_eq!(trial.login(1, Purpose::Work), Some(false));
        assert_eq!((trial.login(2, Purpose::Work), trial.login(1, Purpose::SecondOpinion)), (None, None));
        assert_eq!(trial.login(0, Purpose::SecondOpinion), Some(true));
        assert_eq!((trial.login(2, Purpose::Work), trial.login(1, Purpose::Work)), (Some(true), None));
        trial.database.up(Instance(1));
        trial.seconds += 60;
        assert_eq!(trial.login(1, Purpose::Work), Some(true));
        assert_eq!(trial.guard.counts(), Default::default());
    }

    #[test]
    fn with_no_session_open_the_next_try_goes_to_another_instance() {
        let mut trial = Trial::new(false);
        trial.database.mount(Instance(0));
        assert_eq!(trial.login(0, Purpose::Work), Some(false));
        trial.seconds += 60;
        assert_eq!((trial.login(0, Purpose::Work), trial.login(1, Purpose::Work)), (None, Some(true)));
    }

    #[test]
    fn no_order_of_events_makes_more_than_three_logins_fail_in_a_row() {
        let mut most = 0;
        for seed in 0..400 {
            let (mut random, mut trial) = (fastrand::Rng::with_seed(seed), Trial::new(seed % 2 == 0));
            for _ in 0..300 {
                let index = random.usize(..3);
                match random.u8(..40) {
                    0 => trial.database.mount(Instance(index)),
                    1 => trial.database.up(Instance(index)),
                    2 => trial.database.set_password(ADMIN, if index == 0 { "another" } else { PASSWORD }).unwrap(),
                    3 => trial.restart_operator(),
                    4..20 => trial.seconds += random.i64(0..400),
                    20..30 => drop(trial.login(index, Purpose::Work)),
                    _ => drop(trial.login(index, Purpose::SecondOpinion)),
                }
                most = most.max(trial.database.failed_logins(ADMIN));
            }
        }
        assert_eq!(most, 3);
    }
}
