//! Users, grants and logins. These are not replayed: a change holds on every instance at once.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Code, Database, Instance, Millis, Name, Result, error::require, scope::parse_name};

/// A user who may manage YStream, read every view and switch over.
pub const ADMIN: &str = "YSTREAM_ADMIN";
/// A user who may only attach a client.
pub const CAPTURE_USER: &str = "CDC";
pub const SYS: &str = "SYS";
/// The first password of each of those users.
pub const PASSWORD: &str = "yasim";

/// The schemas that the database makes for itself. The second is there once it has a table.
pub(crate) const MAINTAINED: [&str; 2] = [SYS, "MDSYS"];

pub(crate) const CAPTURE: &str = "YSTREAM_CAPTURE";
pub(crate) const CREATE_SESSION: &str = "CREATE SESSION";
pub(crate) const ANY_DICTIONARY: &str = "SELECT ANY DICTIONARY";
pub(crate) const CATALOG_ROLE: &str = "SELECT_CATALOG_ROLE";

pub(crate) const PRIVILEGES: [&str; 6] =
    [CREATE_SESSION, ANY_DICTIONARY, "ALTER DATABASE", "ALTER SYSTEM", "CREATE TABLE", "SELECT ANY TABLE"];

/// Each role, with the system privileges in it.
pub(crate) const ROLES: [(&str, &[&str]); 4] =
    [("CONNECT", &[CREATE_SESSION]), ("RESOURCE", &["CREATE TABLE"]), (CATALOG_ROLE, &[]), ("DBA", &PRIVILEGES)];

const FAILURES_TO_LOCK: u32 = 10;
const LOCK_TIME: Millis = 24 * 3_600_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Account {
    /// `None` for a schema that nobody logs in to.
    pub password: Option<String>,
    /// Privileges, roles, and `SELECT ON name` for one object.
    pub grants: BTreeSet<String>,
    pub failures: u32,
    pub locked_until: Millis,
}

pub(crate) fn sample() -> BTreeMap<Name, Account> {
    let user = |grants: &[&str]| Account {
        password: Some(PASSWORD.into()),
        grants: grants.iter().map(|&grant| grant.into()).collect(),
        ..Account::default()
    };
    let admin = [CREATE_SESSION, CAPTURE, CATALOG_ROLE, ANY_DICTIONARY, "ALTER DATABASE"];
    BTreeMap::from([
        (SYS.into(), user(&["DBA", CAPTURE])),
        (ADMIN.into(), user(&admin)),
        (CAPTURE_USER.into(), user(&[CREATE_SESSION, CAPTURE])),
        ("SALES".into(), Account::default()),
        ("HR".into(), Account::default()),
    ])
}

impl Database {
    /// Opens a session, and returns the user's name as it is stored.
    pub fn login(&mut self, instance: Instance, user: &str, password: &str) -> Result<Name> {
        require(self.is_reachable(instance), Code::CANNOT_CONNECT)?;
        self.authenticate(user, password)
    }

    pub(crate) fn authenticate(&mut self, user: &str, password: &str) -> Result<Name> {
        let denied = || Code::WRONG_PASSWORD.typical();
        let name = parse_name(user).map_err(|_| denied())?;
        let account = self.accounts.get_mut(&name).ok_or_else(denied)?;
        require(account.locked_until <= self.now, Code::ACCOUNT_LOCKED)?;
        if account.password.as_deref() != Some(password) {
            account.failures += 1;
            if account.failures == FAILURES_TO_LOCK {
                account.failures = 0;
                account.locked_until = self.now + LOCK_TIME;
            }
            return Err(denied());
        }
        account.failures = 0;
        if !self.holds(&name, CREATE_SESSION) {
            return Err(Code::NO_CREATE_SESSION.error(format!("user {name} lacks CREATE SESSION")));
        }
        Ok(name)
    }

    /// Changes a password. Open sessions go on, and a locked account stays locked.
    pub fn set_password(&mut self, user: &str, password: &str) -> Result<()> {
        self.account(user)?.password = Some(password.into());
        Ok(())
    }

    pub(crate) fn account(&mut self, user: &str) -> Result<&mut Account> {
        let missing = || Code::NO_SUCH_USER.error(format!("user {user} does not exist"));
        self.accounts.get_mut(user).ok_or_else(missing)
    }

    /// Whether the user has a grant, directly or through a role.
    pub(crate) fn holds(&self, user: &str, grant: &str) -> bool {
        self.accounts.get(user).is_some_and(|account| {
            account.grants.contains(grant)
                || ROLES.iter().any(|(role, privileges)| privileges.contains(&grant) && account.grants.contains(*role))
        })
    }
}
