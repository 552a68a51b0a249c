//! What the DBA and the application do to tables and transactions.

use yasim_model::{Ddl, Logging, ObjectName, SYS, Table};

use super::Sim;

/// The application's tables. The last is there only once the DBA has made it.
pub const TABLES: [&str; 4] = ["SALES.ORDERS", "SALES.CUSTOMERS", "HR.EMPLOYEES", "SALES.RETURNS"];

pub fn object(table: &str) -> ObjectName {
    let (owner, name) = table.split_once('.').unwrap();
    ObjectName::new(owner, name)
}

impl Sim {
    /// Returns whether the primary took it.
    pub(super) fn alter(&mut self, ddl: Ddl) -> bool {
        let done = self.database.open_primary().and_then(|primary| self.database.alter(primary, SYS, &ddl)).is_ok();
        if done {
            self.log(|| format!("the DBA runs {ddl:?}"));
        }
        done
    }

    /// A table has one kind of logging at a time.
    pub(super) fn set_table_logging(&mut self, table: &str, logging: Option<Logging>) {
        self.alter(Ddl::SetTableLogging(object(table), None));
        if logging.is_some() {
            self.alter(Ddl::SetTableLogging(object(table), logging));
        }
    }

    /// Each table gets `(ALL)` of its own, and the database keeps only `rest`.
    pub(super) fn log_by_table(&mut self, rest: Option<Logging>) {
        for table in TABLES {
            self.set_table_logging(table, Some(Logging::All));
        }
        self.alter(Ddl::DropDatabaseLogging(None));
        if let Some(logging) = rest {
            self.alter(Ddl::AddDatabaseLogging(logging));
        }
    }

    pub(super) fn change_table(&mut self) {
        let table = self.pick(&[TABLES[0], TABLES[0], TABLES[0], TABLES[1], TABLES[1], TABLES[2], TABLES[3]]);
        let spoiled: Vec<_> = TABLES.into_iter().filter(|table| self.is_spoiled(table)).collect();
        if !spoiled.is_empty() && self.one_in(2) {
            let table = self.pick(&spoiled);
            return self.repair_table(table);
        }
        match self.random.u8(..12) {
            // A database with a standby has no NOLOGGING tables.
            0..=2 if !self.database.config().topology.has_standby() => {
                self.alter(Ddl::SetNologging(object(table), true));
            }
            0..=4 => self.set_table_logging(table, None),
            5..=6 => self.set_table_logging(table, Some(Logging::PrimaryKey)),
            7..=9 => {
                let identity = self.one_in(2);
                self.alter(Ddl::DropTable(object(table)));
                self.alter(Ddl::CreateTable(object(table), Table { identity, ..Table::default() }));
            }
            10 => drop(self.alter(Ddl::DropTable(object(table)))),
            _ => drop(self.alter(Ddl::DropDatabaseLogging(None))),
        }
    }

    fn is_spoiled(&self, table: &str) -> bool {
        match self.database.delivery(&object(table)) {
            Some(delivery) => delivery != yasim_model::Delivery::WholeRows,
            None => table != TABLES[3],
        }
    }

    pub(super) fn repair_table(&mut self, table: &str) {
        if !self.is_spoiled(table) {
            return;
        }
        self.alter(Ddl::CreateTable(object(table), Table::default()));
        self.alter(Ddl::SetNologging(object(table), false));
        self.alter(Ddl::DropIdentity(object(table), "ID".into()));
        self.set_table_logging(table, Some(Logging::All));
    }

    pub(super) fn open_transaction(&mut self) {
        if self.database.open_primary().is_ok() {
            self.log(|| "a long transaction begins".into());
            self.database.open_transaction();
        }
    }

    pub(super) fn commit(&mut self) {
        if self.database.oldest_transaction().is_some() && self.database.open_primary().is_ok() {
            self.log(|| "the long transactions commit".into());
            self.database.close_transactions();
        }
    }
}
