//! The views of users and their grants.

use super::row::{rows, y_n};
use crate::{
    Database, Name, Point,
    accounts::{Account, CAPTURE, MAINTAINED, PRIVILEGES, ROLES},
};

rows! {
    /// `DBA_USERS`
    UserRow {
        user: Name = "USERNAME",
        status: &'static str = "ACCOUNT_STATUS",
        maintained: &'static str = "DATABASE_MAINTAINED",
    }
    /// `USER_SYS_PRIVS`
    PrivilegeRow {
        user: Name = "USERNAME",
        privilege: &'static str = "PRIVILEGE",
    }
    /// `USER_ROLE_PRIVS`
    RoleRow {
        user: Name = "USERNAME",
        role: &'static str = "GRANTED_ROLE",
    }
    /// `ROLE_SYS_PRIVS`
    RolePrivilegeRow {
        role: &'static str = "ROLE",
        privilege: &'static str = "PRIVILEGE",
    }
}

impl Database {
    pub fn users(&self) -> Vec<UserRow> {
        let row = |(user, account): (&Name, &Account)| UserRow {
            user: user.clone(),
            status: if account.locked_until > self.now { "LOCKED" } else { "OPEN" },
            maintained: y_n(MAINTAINED.contains(&&**user)),
        };
        self.accounts.iter().map(row).collect()
    }

    pub fn privileges(&self, user: &str) -> Vec<PrivilegeRow> {
        let capture = self.reads(Point::CaptureIsPrivilege).then_some(CAPTURE);
        let held = PRIVILEGES.into_iter().chain(capture).filter(|name| self.was_granted(user, name));
        held.map(|privilege| PrivilegeRow { user: user.into(), privilege }).collect()
    }

    pub fn roles(&self, user: &str) -> Vec<RoleRow> {
        let capture = (!self.reads(Point::CaptureIsPrivilege)).then_some(CAPTURE);
        let roles = ROLES.into_iter().map(|(role, _)| role).chain(capture);
        let held = roles.filter(|role| self.was_granted(user, role));
        held.map(|role| RoleRow { user: user.into(), role }).collect()
    }

    pub fn role_privileges(&self, user: &str) -> Vec<RolePrivilegeRow> {
        let held = ROLES.into_iter().filter(|(role, _)| self.was_granted(user, role));
        held.flat_map(|(role, all)| all.iter().map(move |&privilege| RolePrivilegeRow { role, privilege })).collect()
    }

    fn was_granted(&self, user: &str, grant: &str) -> bool {
        self.accounts.get(user).is_some_and(|account| account.grants.contains(grant))
    }
}
