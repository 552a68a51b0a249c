//! The lock-out guard. Ten failed logins in a row lock the account for a day, under some policies five.
//!
//! An instance in MOUNT may refuse a good password as if it were wrong, and a standby may count
//! failures by itself. So refusals are counted twice: in a row over all instances, and on each.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    clock::Tick,
    plan::ledger::{Ledger, Rejections},
    yashan::error::{Class, DbError},
};

/// An instance that has refused lets the others have the next try.
const GIVE_WAY: SignedDuration = SignedDuration::from_secs(15);

/// With when the last one was, on the monotonic clock.
type Counted = (Rejections, Tick);

/// What the database has said to one set of credentials.
#[derive(Default)]
pub struct Guard {
    fingerprint: String,
    in_a_row: Option<Counted>,
    by_instance: BTreeMap<String, Counted>,
    user_exists: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work,
    /// To learn whether the first refusal was about the credentials or about that instance. It need not wait.
    SecondOpinion,
}

impl Guard {
    /// The ledger may know of other credentials.
    pub fn new(fingerprint: &str, ledger: Option<&Ledger>, (now, wall): (Tick, Timestamp)) -> Self {
        let own = |it: &Rejections| {
            (it.fingerprint == fingerprint)
                .then(|| (it.clone(), now + it.last.duration_since(wall).min(SignedDuration::ZERO)))
        };
        let refusing = ledger.iter().flat_map(|ledger| &ledger.refusing);
        let in_a_row = ledger.and_then(|ledger| own(ledger.rejections.as_ref()?));
        Self {
            fingerprint: fingerprint.into(),
            user_exists: in_a_row.as_ref().is_some_and(|(rejections, _)| DbError::proves_user(rejections.code)),
            in_a_row,
            by_instance: refusing.filter_map(|(name, it)| Some((name.clone(), own(it)?))).collect(),
        }
    }

    /// For the ledger: the refusals in a row, and those of each instance.
    pub fn counts(&self) -> (Option<Rejections>, BTreeMap<String, Rejections>) {
        let each = self.by_instance.iter().map(|(name, (it, _))| (name.clone(), it.clone()));
        (self.in_a_row.clone().map(|(it, _)| it), each.collect())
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
        (self.in_a_row, self.by_instance) = Default::default();
    }

    pub fn forget_all_but(&mut self, listed: impl Fn(&str) -> bool) {
        self.by_instance.retain(|name, _| listed(name));
    }

    pub fn allows(&self, instance: &str, purpose: Purpose, now: Tick) -> bool {
        let due = |(it, at): &Counted, more| it.pause().is_some_and(|pause| now >= *at + pause + more);
        match (&self.in_a_row, self.by_instance.get(instance)) {
            (None, own) => own.is_none_or(|own| due(own, SignedDuration::ZERO)),
            (Some(all), Some((own, _))) => own.pause().is_some() && due(all, GIVE_WAY),
            (Some(all), None) => {
                due(all, SignedDuration::ZERO) || (all.0.count == 1 && purpose == Purpose::SecondOpinion)
            }
        }
    }

    pub fn note(&mut self, instance: &str, answer: Option<&DbError>, (now, wall): (Tick, Timestamp)) {
        self.user_exists |= answer.is_none_or(|error| DbError::proves_user(error.code));
        let Some(error) = answer else {
            self.by_instance.remove(instance);
            return self.in_a_row = None;
        };
        let one_more = |earlier: Option<&Counted>| {
            let rejections = Rejections {
                fingerprint: self.fingerprint.clone(),
                count: earlier.map_or(1, |(it, _)| it.count.saturating_add(1)),
                last: wall,
                instance: instance.into(),
                error: error.with_fix(),
                code: error.code,
            };
            (rejections, now)
        };
        if error.class == Class::Rejected {
            let (all, own) = (one_more(self.in_a_row.as_ref()), one_more(self.by_instance.get(instance)));
            self.in_a_row = Some(all);
            self.by_instance.insert(instance.into(), own);
        }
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

        fn clock(&self) -> (Tick, Timestamp) {
            (Tick(SignedDuration::from_secs(self.seconds)), Timestamp::from_second(self.seconds).unwrap())
        }

        /// Whether it was accepted, if it was tried.
        fn login(&mut self, index: usize, purpose: Purpose) -> Option<bool> {
            let name = Instance(index).to_string();
            self.guard.allows(&name, purpose, self.clock().0).then(|| {
                let answer = self.database.login(Instance(index), ADMIN, PASSWORD).err();
                let error = answer.map(|error| DbError::from_driver(0, &error.to_string()));
                self.guard.note(&name, error.as_ref(), self.clock());
                error.is_none()
            })
        }

        fn restart_operator(&mut self) {
            let (rejections, refusing) = self.guard.counts();
            let stored = Ledger { rejections, refusing, ..Ledger::default() }.print().unwrap();
            self.guard = Guard::new("", Some(&Ledger::parse(&stored).unwrap()), self.clock());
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
