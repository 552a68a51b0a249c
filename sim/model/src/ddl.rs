//! What a DBA does to prepare a database, or to spoil it.

use std::sync::Arc;

use crate::{
    Access, Code, Database, Health, Instance, Limits, Logging, Mode, Name, ObjectName, Result, Scn, Table, TableType,
    Usage,
    accounts::Account,
    dictionary::{Dictionary, StoredTable},
    error::require,
    parameters::parse_size,
    privileges::CREATE_SESSION,
    scope::invalid,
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
    SetStreamPool(String),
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
            (Ddl::Archivelog | Ddl::Open | Ddl::SetStreamPool(_), _) => {}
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
            Ddl::SetStreamPool(size) => {
                self.stream_pool = parse_size(size).ok_or_else(|| invalid("not a size"))?;
            }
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
            _ => {
                self.check_dictionary_change(site, ddl)?;
                self.edit_dictionary(site, |dictionary, scn| apply(dictionary, ddl, scn));
            }
        }
        Ok(())
    }

    /// Creates or replaces tables on the primary, and their schemas where those are missing.
    pub fn put_tables(&mut self, tables: Vec<(ObjectName, Table)>) -> Result<()> {
        self.open_primary()?;
        tables.iter().try_for_each(|(_, table)| self.check_table(table))?;
        for (name, _) in &tables {
            self.accounts.entry(name.owner.clone()).or_insert_with(|| Account::schema(&self.config));
        }
        self.edit_dictionary(self.primary, |dictionary, announced| {
            let stored = tables.into_iter().map(|(name, table)| (name, StoredTable::new(table, announced)));
            dictionary.tables.extend(stored);
        });
        Ok(())
    }

    /// Creates or replaces a `NOORDER` sequence on the primary.
    pub fn put_sequence(&mut self, name: ObjectName) -> Result<()> {
        self.open_primary()?;
        self.accounts.entry(name.owner.clone()).or_insert_with(|| Account::schema(&self.config));
        self.edit_dictionary(self.primary, |dictionary, _| {
            dictionary.sequences.insert(name, false);
        });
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

    fn check_table(&self, table: &Table) -> Result<()> {
        match self.config.mode {
            Mode::Yashan if table.auto_increment => Err(Code::SYNTAX.error("only mysql mode has AUTO_INCREMENT")),
            Mode::Mysql if table.kind != TableType::Heap => {
                Err(Code::UNSUPPORTED.error("only HEAP tables can be created"))
            }
            _ if table.virtual_column && !self.config.release.has_later_features() => {
                Err(Code::SYNTAX.error("this release has no virtual columns"))
            }
            _ => Ok(()),
        }
    }

    fn check_dictionary_change(&mut self, site: usize, ddl: &Ddl) -> Result<()> {
        if let Ddl::CreateTable(_, table) = ddl {
            self.check_table(table)?;
        }
        let catalog = &self.sites[site].catalog;
        let Dictionary { tables, sequences, .. } = &*catalog.dictionary;
        let too_late = "supplemental logging cannot be enabled while a ystream server exists";
        match ddl {
            Ddl::AddDatabaseLogging(_) | Ddl::AddLoggedTypes(_) if !catalog.services.is_empty() => {
                Err(Code::LOGGING_TOO_LATE.error(too_late))
            }
            Ddl::SetTableLogging(name, Some(_)) => {
                let table = tables.get(name).ok_or_else(|| Code::NO_SUCH_TABLE.typical())?.table;
                if table.usage != Usage::Ordinary {
                    return Err(Code::CHECK_FAILED.error(format!("{name} takes no supplemental logging")));
                }
                require(table.logging.is_none(), Code::LOGGING_EXISTS)
            }
            Ddl::SetTableLogging(name, None)
            | Ddl::SetNologging(name, _)
            | Ddl::DropTable(name)
            | Ddl::Truncate(name) => require(tables.contains_key(name), Code::NO_SUCH_TABLE),
            Ddl::DropIdentity(name, column) | Ddl::DropColumn(name, column) => {
                let table = tables.get(name).ok_or_else(|| Code::NO_SUCH_TABLE.typical())?.table;
                let known = match ddl {
                    Ddl::DropIdentity(..) => table.identity && &**column == "ID",
                    _ => table.virtual_column && &**column == "DATA",
                };
                require(known, Code::INVALID_IDENTIFIER)
            }
            Ddl::SetAccess { table, user, .. } => {
                require(tables.contains_key(table), Code::NO_SUCH_TABLE)?;
                self.account(user).map(|_| ())
            }
            Ddl::AlterSequence { name, .. } | Ddl::DropSequence(name) => {
                require(sequences.contains_key(name), Code::NO_SUCH_TABLE)
            }
            Ddl::CreateTable(name, _) | Ddl::CreateSequence { name, .. } => {
                if tables.contains_key(name) || sequences.contains_key(name) {
                    return Err(in_use(&name.name));
                }
                self.account(&name.owner).map(|_| ())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn edit_dictionary(&mut self, site: usize, edit: impl FnOnce(&mut Dictionary, Scn)) {
        self.commit(site, |catalog, scn| {
            let dictionary = Arc::make_mut(&mut catalog.dictionary);
            dictionary.changed = scn;
            edit(dictionary, scn);
        });
    }
}

fn apply(dictionary: &mut Dictionary, ddl: &Ddl, scn: Scn) {
    match ddl {
        Ddl::AddDatabaseLogging(kind) => dictionary.logging.extend([*kind]),
        Ddl::DropDatabaseLogging(kind) => dictionary.logging.retain(|on| kind.is_some_and(|kind| kind != *on)),
        Ddl::AddLoggedTypes(types) => dictionary.logged_types.extend(types),
        Ddl::DropLoggedTypes(types) => dictionary.logged_types.retain(|on| !types.contains(on)),
        Ddl::SetTableLogging(name, logging) => {
            if let Some(stored) = dictionary.tables.get_mut(name) {
                if stored.table.logging.is_none() && logging.is_some() {
                    stored.announced = scn;
                }
                stored.table.logging = *logging;
            }
        }
        Ddl::SetNologging(name, on) => {
            dictionary.tables.entry(name.clone()).and_modify(|stored| stored.table.nologging = *on);
        }
        Ddl::DropIdentity(name, _) => {
            dictionary.tables.entry(name.clone()).and_modify(|stored| stored.table.identity = false);
        }
        Ddl::DropColumn(name, _) => {
            dictionary.tables.entry(name.clone()).and_modify(|stored| stored.table.virtual_column = false);
        }
        Ddl::CreateTable(name, table) => {
            dictionary.tables.insert(name.clone(), StoredTable::new(*table, scn));
        }
        Ddl::DropTable(name) => {
            dictionary.tables.remove(name);
            dictionary.grants.retain(|(table, ..)| table != name);
        }
        Ddl::Truncate(name) => {
            dictionary.tables.entry(name.clone()).and_modify(|stored| stored.truncated = Some(scn));
        }
        Ddl::SetAccess { table, user, access, held } => {
            let grant = (table.clone(), user.clone(), *access);
            if *held {
                dictionary.grants.insert(grant);
            } else {
                dictionary.grants.remove(&grant);
            }
        }
        Ddl::CreateSequence { name, ordered } | Ddl::AlterSequence { name, ordered } => {
            dictionary.sequences.insert(name.clone(), *ordered);
        }
        Ddl::DropSequence(name) => {
            dictionary.sequences.remove(name);
        }
        _ => {}
    }
}

fn in_use(name: &str) -> crate::Error {
    Code::NAME_IN_USE.error(format!("the name {name} is already in use"))
}
