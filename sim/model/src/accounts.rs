//! Users and logins. These are not replayed: a change holds on every instance at once.
//! Grants on tables are the exception, and lie in the dictionary.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Code, Config, Database, Instance, Limit, Millis, Mode, Name, Point, Result,
    error::require,
    privileges::{ANY_DICTIONARY, CAPTURE, CATALOG_ROLE, CREATE_SESSION, SECURITY_ROLE},
    profiles::{DAY, DEFAULT_PROFILE, PasswordAge},
    scope::parse_name,
    views::GUARDED,
};

/// A user who may manage YStream, read every view and switch over.
pub const ADMIN: &str = "YSTREAM_ADMIN";
/// A user who may only attach a client, and read the views that Debezium reads at its start.
pub const CAPTURE_USER: &str = "CDC";
pub const SYS: &str = "SYS";
/// The user who grants, under separation of duties.
pub const SECURITOR: &str = "SECURITOR";
/// The first password of each of those users.
pub const PASSWORD: &str = "yasim";

/// The schemas that the database makes for itself. The second is there once it has a table.
pub(crate) const MAINTAINED: [&str; 3] = [SYS, "MDSYS", SECURITOR];

const LOCK_TIME: Millis = DAY;

#[derive(Clone, Debug)]
pub struct Session {
    pub instance: Instance,
    pub user: Name,
    pub syntax: Mode,
    /// The roles that the user had at the login.
    pub(crate) roles: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Account {
    /// `None` for a schema that nobody logs in to.
    pub password: Option<String>,
    pub password_set: Millis,
    pub forced_expiry: Option<Millis>,
    pub profile: Name,
    /// Privileges, roles, and `SELECT ON view`.
    pub grants: BTreeSet<String>,
    /// Failed logins in a row, for each site that counts them.
    pub failures: BTreeMap<usize, u32>,
    pub locked_until: Millis,
}

impl Account {
    pub fn user(password: &str, now: Millis, grants: &[&str]) -> Self {
        Self {
            password: Some(password.into()),
            password_set: now,
            forced_expiry: None,
            profile: DEFAULT_PROFILE.into(),
            grants: grants.iter().map(|&grant| grant.into()).collect(),
            failures: BTreeMap::new(),
            locked_until: 0,
        }
    }

    /// The owner of an application's tables. Under separation of duties, nobody else can have created them.
    pub fn schema(config: &Config) -> Self {
        let grants: &[&str] = if config.separate_duties { &[CREATE_SESSION, "CREATE TABLE"] } else { &[] };
        Self { password: None, ..Self::user("", 0, grants) }
    }
}

pub(crate) fn sample(config: &Config, now: Millis) -> BTreeMap<Name, Account> {
    let user = |grants: &[&str]| Account::user(PASSWORD, now, grants);
    let mut accounts = BTreeMap::from([(SYS.into(), user(&["DBA", CAPTURE]))]);
    accounts.extend(["SALES", "HR"].map(|name| (config.stored_name(name), Account::schema(config))));
    if config.separate_duties {
        accounts.insert(SECURITOR.into(), user(&[SECURITY_ROLE, CATALOG_ROLE]));
    }
    if !config.prepared {
        return accounts;
    }
    let mut admin = user(&[CREATE_SESSION, CAPTURE, CATALOG_ROLE, "ALTER DATABASE"]);
    if config.release.has_later_features() {
        admin.grants.insert(ANY_DICTIONARY.into());
    } else {
        admin
            .grants
            .extend(GUARDED.iter().filter(|view| view.starts_with("DBA_")).map(|view| format!("SELECT ON {view}")));
    }
    if config.mode == Mode::Mysql {
        admin.grants.insert("ALTER SESSION".into());
    }
    let client = user(&[CREATE_SESSION, CAPTURE, "SELECT ON V$YSTREAM_SERVER", "SELECT ON V$DATABASE"]);
    accounts.extend([(ADMIN.into(), admin), (CAPTURE_USER.into(), client)]);
    accounts
}

impl Database {
    /// Checks a login, and returns the user's name as it is stored.
    pub fn login(&mut self, instance: Instance, user: &str, password: &str) -> Result<Name> {
        require(self.is_reachable(instance), Code::CANNOT_CONNECT)?;
        self.authenticate(instance, user, password)
    }

    /// The session that a user gets who logs in now. It takes no password.
    pub fn open_session(&mut self, instance: Instance, user: &str) -> Result<Session> {
        let mut roles = self.account(user)?.grants.clone();
        self.check_may_connect(user)?;
        roles.retain(|grant| self.is_role(grant));
        let syntax = if self.is_mounted(instance) { Mode::Yashan } else { self.config.mode };
        Ok(Session { instance, user: user.into(), syntax, roles })
    }

    /// Acts as a session, for which a role that was granted after its login does not count yet.
    pub fn in_session<T>(&mut self, session: &Session, act: impl FnOnce(&mut Self) -> T) -> T {
        self.session = Some(session.clone());
        let result = act(self);
        self.session = None;
        result
    }

    pub(crate) fn authenticate(&mut self, instance: Instance, user: &str, password: &str) -> Result<Name> {
        require(!self.nodes[instance.0].upgrading, Code::NOT_OPEN)?;
        let denied = || Code::WRONG_PASSWORD.typical();
        let name = parse_name(user, self.config.charset).map_err(|_| denied())?;
        let refused = self.is_mounted(instance) && &*name != SYS;
        require(!refused || self.mount_refusal() == Code::WRONG_PASSWORD, Code::NOT_OPEN)?;
        let counter = if self.reads(Point::FailuresPerSite) { self.site_of(instance) } else { 0 };
        let account = self.accounts.get(&name).ok_or_else(denied)?;
        require(account.locked_until <= self.now, Code::ACCOUNT_LOCKED)?;
        let most_failures = self.limit(account, Limit::FailedLogins);
        let age = self.password_age(account);

        let now = self.now;
        let account = self.account(&name)?;
        let failures = account.failures.remove(&counter).unwrap_or_default() + 1;
        if refused || account.password.as_deref() != Some(password) {
            if most_failures.is_some_and(|most| i64::from(failures) >= most) {
                account.locked_until = now + LOCK_TIME;
            } else {
                account.failures.insert(counter, failures);
            }
            return Err(denied());
        }
        require(age != PasswordAge::Expired, Code::PASSWORD_EXPIRED)?;
        self.check_may_connect(&name)?;
        Ok(name)
    }

    /// Changes a password, whose life begins again. Open sessions go on, and a locked account stays locked.
    pub fn set_password(&mut self, user: &str, password: &str) -> Result<()> {
        let now = self.now;
        let account = self.account(user)?;
        account.password = Some(password.into());
        account.password_set = now;
        account.forced_expiry = None;
        Ok(())
    }

    pub(crate) fn account(&mut self, user: &str) -> Result<&mut Account> {
        let missing = || Code::NO_SUCH_USER.error(format!("user {user} does not exist"));
        self.accounts.get_mut(user).ok_or_else(missing)
    }

    /// The most failed logins in a row that any site has counted for a user.
    pub fn failed_logins(&self, user: &str) -> u32 {
        self.accounts.get(user).and_then(|account| account.failures.values().copied().max()).unwrap_or_default()
    }

    fn check_may_connect(&self, user: &str) -> Result<()> {
        if !self.holds(user, CREATE_SESSION) {
            return Err(Code::NO_CREATE_SESSION.error(format!("user {user} lacks CREATE SESSION")));
        }
        Ok(())
    }
}
