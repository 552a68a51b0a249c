//! Changes of the dictionary: tables, sequences, grants on tables, and supplemental logging.

use std::sync::Arc;

use crate::{
    Code, Database, Ddl, Instance, Millis, Mode, ObjectName, Result, Scn, Table, TableType, Usage,
    accounts::Account,
    ddl::in_use,
    dictionary::{Dictionary, StoredTable},
    error::require,
};

impl Database {
    /// Creates or replaces tables on the primary, and their schemas where those are missing.
    pub fn put_tables(&mut self, tables: Vec<(ObjectName, Table)>) -> Result<()> {
        let binding = (self.open_primary()?, self.now);
        tables.iter().try_for_each(|(_, table)| self.check_table(table))?;
        for (name, _) in &tables {
            self.accounts.entry(name.owner.clone()).or_insert_with(|| Account::schema(&self.config));
        }
        self.edit_dictionary(self.primary, |dictionary, announced| {
            let stored = tables.into_iter().map(|(name, table)| (name, new_table(table, announced, binding)));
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

    pub(crate) fn change_schema(&mut self, instance: Instance, ddl: &Ddl) -> Result<()> {
        let site = self.site_of(instance);
        self.check_dictionary_change(site, ddl)?;
        if let Ddl::SetNologging(table, false) = ddl {
            self.check_bound_here(instance, table)?;
        }
        let binding = (instance, self.now);
        self.edit_dictionary(site, |dictionary, scn| apply(dictionary, ddl, scn, binding));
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
            Ddl::AlterSequence { name, .. } if catalog.dictionary.is_identity_sequence(name) => {
                Err(Code::ALTER_SYSTEM_SEQUENCE.typical())
            }
            Ddl::DropSequence(name) if catalog.dictionary.is_identity_sequence(name) => {
                Err(Code::DROP_SYSTEM_SEQUENCE.typical())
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

    /// A NOLOGGING table of a cluster is bound to one instance, until that is down or any instance starts.
    fn check_bound_here(&self, instance: Instance, table: &ObjectName) -> Result<()> {
        let Some((bound, since)) = self.site(instance).catalog.dictionary.tables[table].bound else {
            return Ok(());
        };
        let is_unchanged = self.members(self.site_of(instance)).all(|index| self.nodes[index].startup < since);
        if bound != instance && is_unchanged && self.open_peers(instance).any(|peer| peer == bound) {
            let number = self.instance_number(bound);
            return Err(Code::BOUND_ELSEWHERE.error(format!("the nologging table is bound to instance: {number}")));
        }
        Ok(())
    }

    pub(crate) fn edit_dictionary(&mut self, site: usize, edit: impl FnOnce(&mut Dictionary, Scn)) {
        self.commit(site, |catalog, scn| {
            let dictionary = Arc::make_mut(&mut catalog.dictionary);
            dictionary.changed = scn;
            edit(dictionary, scn);
        });
    }
}

/// `binding` is the instance that runs the statement, and the time.
fn new_table(table: Table, scn: Scn, binding: (Instance, Millis)) -> StoredTable {
    StoredTable { bound: table.nologging.then_some(binding), ..StoredTable::new(table, scn) }
}

fn apply(dictionary: &mut Dictionary, ddl: &Ddl, scn: Scn, binding: (Instance, Millis)) {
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
            dictionary.tables.entry(name.clone()).and_modify(|stored| {
                stored.table.nologging = *on;
                stored.bound = on.then(|| stored.bound.unwrap_or(binding));
            });
        }
        Ddl::DropIdentity(name, _) => {
            dictionary.tables.entry(name.clone()).and_modify(|stored| stored.table.identity = false);
        }
        Ddl::DropColumn(name, _) => {
            dictionary.tables.entry(name.clone()).and_modify(|stored| stored.table.virtual_column = false);
        }
        Ddl::CreateTable(name, table) => {
            dictionary.tables.insert(name.clone(), new_table(*table, scn, binding));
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
