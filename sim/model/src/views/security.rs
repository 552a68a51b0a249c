//! The views of users and their grants.

use super::row::{rows, y_n};
use crate::{
    Access, Database, Instance, Millis, Name, Point, SYS, Timestamp,
    accounts::{Account, MAINTAINED},
    privileges::{CAPTURE, PRIVILEGES, ROLES},
    profiles::PasswordAge,
};

rows! {
    /// `DBA_USERS`
    UserRow {
        user: Name = "USERNAME",
        status: String = "ACCOUNT_STATUS",
        expiry: Option<Timestamp> = "EXPIRY_DATE",
        profile: Name = "PROFILE",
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
    /// `DBA_SYS_PRIVS`
    GrantedPrivilegeRow {
        grantee: Name = "GRANTEE",
        privilege: &'static str = "PRIVILEGE",
    }
    /// `DBA_ROLE_PRIVS`
    GrantedRoleRow {
        grantee: Name = "GRANTEE",
        role: &'static str = "GRANTED_ROLE",
    }
    /// `DBA_TAB_PRIVS`
    ObjectGrantRow {
        grantee: Name = "GRANTEE",
        owner: Name = "OWNER",
        table: Name = "TABLE_NAME",
        privilege: &'static str = "PRIVILEGE",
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
            status: self.account_status(account),
            expiry: self.expiry(account).map(Timestamp::date_at),
            profile: account.profile.clone(),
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
        let roles = ROLES.into_iter().chain(capture);
        let held = roles.filter(|role| self.was_granted(user, role));
        held.map(|role| RoleRow { user: user.into(), role }).collect()
    }

    pub fn role_privileges(&self, user: &str) -> Vec<RolePrivilegeRow> {
        let held = ROLES.into_iter().filter(|role| self.was_granted(user, role));
        held.flat_map(|role| self.privileges_of_role(role)).collect()
    }

    pub fn granted_privileges(&self) -> Vec<GrantedPrivilegeRow> {
        let of_users = self.accounts.keys().flat_map(|user| self.privileges(user)).map(|row| (row.user, row.privilege));
        let of_roles = ROLES.into_iter().flat_map(|role| self.privileges_of_role(role));
        let of_roles = of_roles.map(|row| (row.role.into(), row.privilege));
        of_users.chain(of_roles).map(|(grantee, privilege)| GrantedPrivilegeRow { grantee, privilege }).collect()
    }

    pub fn granted_roles(&self) -> Vec<GrantedRoleRow> {
        let all = self.accounts.keys().flat_map(|user| self.roles(user));
        all.map(|row| GrantedRoleRow { grantee: row.user, role: row.role }).collect()
    }

    pub fn object_grants(&self, instance: Instance) -> Vec<ObjectGrantRow> {
        let on_views = self.accounts.iter().flat_map(|(user, account)| {
            account.grants.iter().filter_map(|grant| grant.strip_prefix("SELECT ON ")).map(|view| ObjectGrantRow {
                grantee: user.clone(),
                owner: SYS.into(),
                table: view.replace("V$", "V_$").into(),
                privilege: "SELECT",
            })
        });
        let on_tables =
            self.site(instance).catalog.dictionary.grants.iter().map(|(table, user, access)| ObjectGrantRow {
                grantee: user.clone(),
                owner: table.owner.clone(),
                table: table.name.clone(),
                privilege: if *access == Access::Select { "SELECT" } else { "UPDATE" },
            });
        on_views.chain(on_tables).collect()
    }

    fn account_status(&self, account: &Account) -> String {
        let expired = match self.password_age(account) {
            PasswordAge::Valid => None,
            PasswordAge::InGrace => Some("EXPIRED(GRACE)"),
            PasswordAge::Expired => Some("EXPIRED"),
        };
        let locked = match account.locked_until {
            Millis::MAX => Some("LOCKED"),
            until if until > self.now => Some("LOCKED(TIMED)"),
            _ => None,
        };
        match (expired, locked) {
            (Some(expired), Some(locked)) => format!("{expired} & {locked}"),
            _ => expired.or(locked).unwrap_or("OPEN").into(),
        }
    }

    fn privileges_of_role(&self, role: &'static str) -> impl Iterator<Item = RolePrivilegeRow> {
        let held = PRIVILEGES.into_iter().filter(move |privilege| self.role_has(role, privilege));
        held.map(move |privilege| RolePrivilegeRow { role, privilege })
    }

    fn was_granted(&self, user: &str, grant: &str) -> bool {
        self.accounts.get(user).is_some_and(|account| account.grants.contains(grant))
    }
}
