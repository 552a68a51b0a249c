//! Heartbeat tables: the only ones whose row is kept, and which only statements write to.

use std::collections::BTreeMap;

use crate::{
    ADMIN, Access, Code, Database, Ddl, Instance, Logging, ObjectName, Result, SYS, Scn, Table, Timestamp,
    error::require,
};

/// The SCN of each write to a heartbeat table that a site has, or has yet to replay. These are apart
/// from the catalogue, of which a standby that is behind would keep a copy for every beat.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writes(BTreeMap<ObjectName, Vec<Scn>>);

impl Writes {
    pub fn until(&self, table: &ObjectName, scn: Scn) -> &[Scn] {
        self.0.get(table).map_or(&[], |all| &all[..all.partition_point(|&at| at <= scn)])
    }

    pub fn any_after(&self, scn: Scn) -> bool {
        self.0.values().any(|all| all.last().is_some_and(|&at| at > scn))
    }

    pub fn lose_after(&mut self, scn: Scn) {
        self.0.values_mut().for_each(|all| all.retain(|&at| at <= scn));
    }
}

impl Database {
    /// Has SYS make a heartbeat table on the primary, with its row, its logging, and both grants to [`ADMIN`].
    pub fn create_heartbeat(&mut self, table: &ObjectName) -> Result<()> {
        let primary = self.open_primary()?;
        self.alter(primary, SYS, &Ddl::CreateTable(table.clone(), Table { heartbeat: true, ..Table::default() }))?;
        self.insert(primary, SYS, table)?;
        self.alter(primary, SYS, &Ddl::SetTableLogging(table.clone(), Some(Logging::All)))?;
        [Access::Select, Access::Update].into_iter().try_for_each(|access| {
            self.alter(primary, SYS, &Ddl::SetAccess { table: table.clone(), user: ADMIN.into(), access, held: true })
        })
    }

    /// Inserts the row whose `ID` is 1.
    pub fn insert(&mut self, instance: Instance, user: &str, table: &ObjectName) -> Result<()> {
        require(!self.check_write(instance, user, table, None)?, Code::DUPLICATE_KEY)?;
        self.set_row(instance, table, true);
        Ok(())
    }

    /// Sets `BEAT_AT` to now, and says whether there was a row.
    pub fn update(&mut self, instance: Instance, user: &str, table: &ObjectName) -> Result<bool> {
        let has_row = self.check_write(instance, user, table, Some(Access::Update))?;
        if has_row {
            self.updates += 1;
            self.last_update = Some(instance);
            self.scn += 1;
            self.log_write(instance, table);
            self.settle();
        }
        Ok(has_row)
    }

    /// Says whether there was a row.
    pub fn delete(&mut self, instance: Instance, user: &str, table: &ObjectName) -> Result<bool> {
        let has_row = self.check_write(instance, user, table, None)?;
        if has_row {
            self.set_row(instance, table, false);
        }
        Ok(has_row)
    }

    /// `BEAT_AT` as the instance shows it, if there is a row.
    pub fn beat_at(&self, instance: Instance, user: &str, table: &ObjectName) -> Result<Option<Timestamp>> {
        require(!self.is_mounted(instance), Code::NOT_OPEN)?;
        self.check_readable(instance)?;
        let has_row = self.has_row(instance, user, table, Some(Access::Select))?;
        let site = self.site(instance);
        Ok(site.writes.until(table, site.applied).last().filter(|_| has_row).map(|&scn| Timestamp::of(scn)))
    }

    /// Says whether there is a row.
    fn check_write(&self, instance: Instance, user: &str, table: &ObjectName, needs: Option<Access>) -> Result<bool> {
        require(self.switch.is_none(), Code::CHANGING_ROLE)?;
        require(!self.is_mounted(instance), Code::NOT_OPEN)?;
        let has_row = self.has_row(instance, user, table, needs)?;
        self.read_write(instance)?;
        self.check_writable(instance, false)?;
        Ok(has_row)
    }

    /// `needs` is `None` for what only the owner and a DBA may do.
    fn has_row(&self, instance: Instance, user: &str, table: &ObjectName, needs: Option<Access>) -> Result<bool> {
        let stored = self.site(instance).catalog.dictionary.tables.get(table);
        let stored =
            stored.filter(|_| self.sees(instance, user, table)).ok_or_else(|| Code::NO_SUCH_TABLE.typical())?;
        if !stored.table.heartbeat {
            return Err(Code::INVALID_IDENTIFIER.error(format!("{table} has no column BEAT_AT")));
        }
        require(self.may_access(instance, user, table, needs), Code::NO_PRIVILEGE)?;
        Ok(stored.has_row)
    }

    fn set_row(&mut self, instance: Instance, table: &ObjectName, has_row: bool) {
        self.edit_dictionary(self.site_of(instance), |dictionary, _| {
            dictionary.tables.entry(table.clone()).and_modify(|stored| stored.has_row = has_row);
        });
        self.log_write(instance, table);
    }

    fn log_write(&mut self, instance: Instance, table: &ObjectName) {
        let writer = self.site_of(instance);
        for (index, site) in self.sites.iter_mut().enumerate() {
            if index == writer || (writer == self.primary && site.follows()) {
                site.writes.0.entry(table.clone()).or_default().push(self.scn);
            }
        }
    }
}
