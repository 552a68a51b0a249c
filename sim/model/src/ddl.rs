//! What a DBA does to prepare a database, or to spoil it.

use crate::{
    Access, Code, Database, Health, Instance, Limits, Logging, Mode, Name, ObjectName, Reach, Result, Table, TableType,
    accounts::Account, error::require, privileges::CREATE_SESSION,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ddl {
    /// `ALTER DATABASE ARCHIVELOG`, which needs MOUNT.
    Archivelog,
    Open,
    /// `CONVERT TO NORMAL`, or `IGNORE STANDBY MISMATCHED REDO`. Each ends this state.
    Fix(Health),
    AddDatabaseLogging(Logging),
    /// Without a kind, every kind.
    DropDatabaseLogging(Option<Logging>),
    AddLoggedTypes(Vec<TableType>),
    DropLoggedTypes(Vec<TableType>),
    SetTableLogging(ObjectName, Option<Logging>),
    SetNologging(ObjectName, bool),
    /// `MODIFY column DROP IDENTITY`.
    DropIdentity(ObjectName, Name),
    DropColumn(ObjectName, Name),
    SetSystem {
        name: Name,
        value: String,
        reach: Reach,
    },
    /// Privileges, roles, or `SELECT ON view`.
    Grant {
        grants: Vec<String>,
        user: Name,
    },
    Revoke {
        grants: Vec<String>,
        user: Name,
    },
    /// `GRANT` or `REVOKE` on a table.
    SetAccess {
        table: ObjectName,
        user: Name,
        access: Access,
        held: bool,
    },
    CreateUser {
        user: Name,
        password: String,
        profile: Option<Name>,
    },
    SetPassword {
        user: Name,
        password: String,
    },
    SetLocked {
        user: Name,
        locked: bool,
    },
    ExpirePassword(Name),
    SetProfile {
        user: Name,
        profile: Name,
    },
    CreateProfile(Name, Limits),
    AlterProfile(Name, Limits),
    CreateTable(ObjectName, Table),
    DropTable(ObjectName),
    Truncate(ObjectName),
    CreateSequence {
        name: ObjectName,
        ordered: bool,
    },
    AlterSequence {
        name: ObjectName,
        ordered: bool,
    },
    DropSequence(ObjectName),
}

impl Database {
    /// Runs a statement on an instance, as a user who has logged in.
    pub fn alter(&mut self, instance: Instance, user: &str, ddl: &Ddl) -> Result<()> {
        require(self.may_run(user, ddl), Code::NO_PRIVILEGE)?;
        require(self.switch.is_none(), Code::CHANGING_ROLE)?;
        match (ddl, self.is_mounted(instance)) {
            (Ddl::Archivelog | Ddl::Open, false) => {
                return Err(Code::CHECK_FAILED.error("the database is not in MOUNT"));
            }
            (Ddl::Archivelog | Ddl::Open | Ddl::SetSystem { .. }, _) => {}
            (_, true) => return Err(Code::NOT_OPEN.typical()),
            (Ddl::Fix(_), false) => {}
            (_, false) => self.read_write(instance).and_then(|_| self.check_writable(instance, false))?,
        }
        let site = self.site_of(instance);
        match ddl {
            Ddl::Archivelog => self.set_archiving(true),
            Ddl::Open => self.up(instance),
            Ddl::Fix(health) if self.sites[site].health != *health => {
                return Err(Code::CHECK_FAILED.error(format!("the database is not in {}", health.name())));
            }
            Ddl::Fix(_) => {
                self.sites[site].health = Health::Normal;
                self.settle();
            }
            Ddl::SetSystem { name, value, reach } => self.set_system(instance, name, value, *reach)?,
            Ddl::Grant { grants, user } => {
                grants.iter().try_for_each(|grant| self.check_grant(grant))?;
                self.account(user)?.grants.extend(grants.iter().cloned());
            }
            Ddl::Revoke { grants, user } => {
                grants.iter().try_for_each(|grant| self.check_grant(grant))?;
                self.account(user)?.grants.retain(|held| !grants.contains(held));
            }
            Ddl::CreateUser { user, password, profile } => self.create_user(user, password, profile.as_ref())?,
            Ddl::SetPassword { user, password } => self.set_password(user, password)?,
            Ddl::SetLocked { user, locked } => {
                let account = self.account(user)?;
                account.failures.clear();
                account.locked_until = if *locked { i64::MAX } else { 0 };
            }
            Ddl::ExpirePassword(user) => self.expire_password(user, 0)?,
            Ddl::SetProfile { user, profile } => {
                self.check_profile(profile)?;
                self.account(user)?.profile = profile.clone();
            }
            Ddl::CreateProfile(name, _) if self.profiles.contains_key(name) => return Err(in_use(name)),
            Ddl::CreateProfile(name, limits) => self.set_limits(name, limits)?,
            Ddl::AlterProfile(name, limits) => {
                self.check_profile(name)?;
                self.set_limits(name, limits)?;
            }
            _ => self.change_schema(instance, ddl)?,
        }
        Ok(())
    }

    fn create_user(&mut self, user: &Name, password: &str, profile: Option<&Name>) -> Result<()> {
        if self.accounts.contains_key(user) {
            return Err(in_use(user));
        }
        let grants: &[&str] = if self.syntax() == Mode::Mysql { &[CREATE_SESSION] } else { &[] };
        let mut account = Account::user(password, self.now, grants);
        if let Some(profile) = profile {
            self.check_profile(profile)?;
            account.profile = profile.clone();
        }
        self.accounts.insert(user.clone(), account);
        Ok(())
    }
}

pub(crate) fn in_use(name: &str) -> crate::Error {
    Code::NAME_IN_USE.error(format!("the name {name} is already in use"))
}
