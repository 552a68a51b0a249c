//! Profiles: how long a password lasts, and how many failed logins and sessions a user may have.

use std::collections::BTreeMap;

use crate::{Code, Config, Database, Millis, Name, Result, accounts::Account, error::require, settings::invalid};

pub(crate) const DEFAULT_PROFILE: &str = "DEFAULT";
pub(crate) const DAY: Millis = 24 * 3_600_000;
const MOST_DAYS: i64 = 24_855;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    FailedLogins,
    LifeTime,
    GraceTime,
    Sessions,
}

/// `None` is `UNLIMITED`. A limit that a profile does not name is that of the default profile.
pub type Limits = BTreeMap<Limit, Option<i64>>;

impl Limit {
    pub const ALL: [Self; 4] = [Self::FailedLogins, Self::LifeTime, Self::GraceTime, Self::Sessions];

    pub fn name(self) -> &'static str {
        match self {
            Self::FailedLogins => "FAILED_LOGIN_ATTEMPTS",
            Self::LifeTime => "PASSWORD_LIFE_TIME",
            Self::GraceTime => "PASSWORD_GRACE_TIME",
            Self::Sessions => "SESSIONS_PER_USER",
        }
    }

    fn allows(self, value: Option<i64>, separate_duties: bool) -> bool {
        let (range, may_be_unlimited) = match (self, separate_duties) {
            (Self::FailedLogins, true) => (1..=5, false),
            (Self::LifeTime, true) => (1..=7, false),
            (Self::GraceTime, true) => (0..=0, false),
            (Self::FailedLogins, false) => (1..=i32::MAX.into(), false),
            (Self::LifeTime, false) => (1..=MOST_DAYS, true),
            (Self::GraceTime, false) => (0..=MOST_DAYS, true),
            (Self::Sessions, _) => (1..=i32::MAX.into(), true),
        };
        value.map_or(may_be_unlimited, |value| range.contains(&value))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PasswordAge {
    Valid,
    /// It has expired, and still works.
    InGrace,
    Expired,
}

pub(crate) fn built_in(config: &Config) -> BTreeMap<Name, Limits> {
    let limits = if config.separate_duties {
        [(Limit::FailedLogins, Some(5)), (Limit::LifeTime, Some(7)), (Limit::GraceTime, Some(0))].into()
    } else {
        [(Limit::FailedLogins, Some(10))].into()
    };
    [(DEFAULT_PROFILE.into(), limits)].into()
}

impl Database {
    /// Makes a password expire after some time, with no grace, whatever its profile says.
    pub fn expire_password(&mut self, user: &str, after: Millis) -> Result<()> {
        self.account(user)?.forced_expiry = Some(self.now + after);
        Ok(())
    }

    /// Checks that a user who has so many sessions may open another.
    pub fn check_room_for_session(&self, user: &str, open: usize) -> Result<()> {
        let limit = self.accounts.get(user).and_then(|account| self.limit(account, Limit::Sessions));
        require(limit.is_none_or(|limit| (open as i64) < limit), Code::TOO_MANY_USER_SESSIONS)
    }

    pub(crate) fn limit(&self, account: &Account, limit: Limit) -> Option<i64> {
        let in_profile = |name: &str| self.profiles.get(name)?.get(&limit).copied();
        in_profile(&account.profile).or_else(|| in_profile(DEFAULT_PROFILE)).flatten()
    }

    pub(crate) fn expiry(&self, account: &Account) -> Option<Millis> {
        account.password.as_ref()?;
        let by_profile = self.limit(account, Limit::LifeTime).map(|days| account.password_set + days * DAY);
        account.forced_expiry.or(by_profile)
    }

    pub(crate) fn password_age(&self, account: &Account) -> PasswordAge {
        let Some(expiry) = self.expiry(account).filter(|expiry| *expiry <= self.now) else {
            return PasswordAge::Valid;
        };
        let grace_is_over = self.limit(account, Limit::GraceTime).is_some_and(|days| expiry + days * DAY <= self.now);
        if account.forced_expiry.is_some() || grace_is_over { PasswordAge::Expired } else { PasswordAge::InGrace }
    }

    pub(crate) fn check_profile(&self, name: &str) -> Result<()> {
        if self.profiles.contains_key(name) { Ok(()) } else { Err(invalid("PROFILE")) }
    }

    pub(crate) fn set_limits(&mut self, profile: &Name, limits: &Limits) -> Result<()> {
        for (limit, value) in limits {
            if !limit.allows(*value, self.config.separate_duties) {
                return Err(invalid(limit.name()));
            }
        }
        self.profiles.entry(profile.clone()).or_default().extend(limits);
        Ok(())
    }
}
