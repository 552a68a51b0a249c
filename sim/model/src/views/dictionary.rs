//! The views of tables and sequences.

use super::row::{rows, y_n, yes_no};
use crate::{Database, Instance, Name, ObjectName, Point, Table, Usage};

rows! {
    /// `DBA_TABLES` and `ALL_TABLES`
    TableRow {
        owner: Name = "OWNER",
        table: Name = "TABLE_NAME",
        kind: &'static str = "TABLE_TYPE",
        logging: &'static str = "LOGGING",
        temporary: &'static str = "TEMPORARY",
        nested: &'static str = "NESTED",
    }
    /// `INFORMATION_SCHEMA.TABLES`
    InformationRow {
        schema: String = "TABLE_SCHEMA",
        table: String = "TABLE_NAME",
        auto_increment: Option<i64> = "AUTO_INCREMENT",
    }
    /// `DBA_TAB_COLS`
    ColumnRow {
        owner: Name = "OWNER",
        table: Name = "TABLE_NAME",
        column: &'static str = "COLUMN_NAME",
        identity: &'static str = "IDENTITY_COLUMN",
        is_virtual: &'static str = "VIRTUAL_COLUMN",
        user_generated: &'static str = "USER_GENERATED",
        encoding: Option<&'static str> = "COLUMN_ENCODING",
    }
    /// `DBA_TAB_ENCRYPTED` and `DBA_ENCRYPTED_COLUMNS`
    NameRow {
        owner: Name = "OWNER",
        table: Name = "TABLE_NAME",
    }
    /// `DBA_LOG_GROUPS`
    LogGroupRow {
        owner: Name = "OWNER",
        table: Name = "TABLE_NAME",
        kind: &'static str = "LOG_GROUP_TYPE",
    }
    /// `DBA_SEQUENCES`
    SequenceRow {
        owner: Name = "SEQUENCE_OWNER",
        name: Name = "SEQUENCE_NAME",
        order_flag: &'static str = "ORDER_FLAG",
        maintained: &'static str = "DATABASE_MAINTAINED",
    }
}

impl Database {
    pub fn tables(&self, instance: Instance) -> Vec<TableRow> {
        let row = |(name, table): (&ObjectName, &Table)| TableRow {
            owner: name.owner.clone(),
            table: name.name.clone(),
            kind: table.kind.name(),
            logging: y_n(!table.nologging && table.usage != Usage::Temporary),
            temporary: y_n(table.usage == Usage::Temporary),
            nested: y_n(table.usage == Usage::Nested),
        };
        self.each_table(instance).map(row).collect()
    }

    pub fn readable_tables(&self, instance: Instance, user: &str) -> Vec<TableRow> {
        let mut rows = self.tables(instance);
        if !self.holds(user, "SELECT ANY TABLE") {
            rows.retain(|row| {
                self.sees(instance, user, &ObjectName { owner: row.owner.clone(), name: row.table.clone() })
            });
        }
        rows
    }

    pub fn information(&self, instance: Instance, user: &str) -> Vec<InformationRow> {
        let shows_all = !self.reads(Point::InformationOnlyReadable);
        let next_id = self.traffic.changes_until(self.current_scn(instance)) + 1;
        let row = |(name, table): (&ObjectName, &Table)| InformationRow {
            schema: name.owner.to_ascii_lowercase(),
            table: name.name.to_ascii_lowercase(),
            auto_increment: table.auto_increment.then_some(next_id),
        };
        self.each_table(instance).filter(|(name, _)| shows_all || self.sees(instance, user, name)).map(row).collect()
    }

    pub fn columns(&self, instance: Instance) -> Vec<ColumnRow> {
        let mut rows = Vec::new();
        for (name, table) in self.each_table(instance) {
            let plain = |column| ColumnRow {
                owner: name.owner.clone(),
                table: name.name.clone(),
                column,
                identity: "N",
                is_virtual: "NO",
                user_generated: "Y",
                encoding: None,
            };
            rows.push(ColumnRow { identity: y_n(table.identity), ..plain("ID") });
            rows.push(ColumnRow {
                is_virtual: yes_no(table.virtual_column),
                encoding: table.dictionary_encoded.then_some("DICTIONARY(PLAIN)"),
                ..plain(if table.heartbeat { "BEAT_AT" } else { "DATA" })
            });
            if !table.heartbeat {
                rows.push(plain("NOTE"));
            }
        }
        rows
    }

    pub fn encrypted_tables(&self, instance: Instance) -> Vec<NameRow> {
        self.names_where(instance, |table| table.encrypted)
    }

    pub fn encrypted_columns(&self, instance: Instance) -> Vec<NameRow> {
        self.names_where(instance, |table| table.encrypted_column)
    }

    pub fn log_groups(&self, instance: Instance) -> Vec<LogGroupRow> {
        let row = |(name, table): (&ObjectName, &Table)| {
            let kind = table.logging?.name();
            Some(LogGroupRow { owner: name.owner.clone(), table: name.name.clone(), kind })
        };
        self.each_table(instance).filter_map(row).collect()
    }

    pub fn sequences(&self, instance: Instance) -> Vec<SequenceRow> {
        let flags = if self.reads(Point::OrderFlagDigits) { ["0", "1"] } else { ["N", "Y"] };
        let row = |name: ObjectName, ordered: bool, maintained: bool| SequenceRow {
            owner: name.owner,
            name: name.name,
            order_flag: flags[usize::from(ordered)],
            maintained: y_n(maintained),
        };
        let dictionary = &self.site(instance).catalog.dictionary;
        let is_marked = !self.reads(Point::IdentitySequenceUnmarked);
        let created = dictionary.sequences.iter().map(|(name, ordered)| row(name.clone(), *ordered, false));
        created.chain(dictionary.identity_sequences().map(|name| row(name, false, is_marked))).collect()
    }

    fn each_table(&self, instance: Instance) -> impl Iterator<Item = (&ObjectName, &Table)> {
        let tables = &self.site(instance).catalog.dictionary.tables;
        let hidden = |table: &Table| table.usage == Usage::Recycled && self.reads(Point::RecycleBinHidden);
        tables.iter().map(|(name, stored)| (name, &stored.table)).filter(move |(_, table)| !hidden(table))
    }

    fn names_where(&self, instance: Instance, matches: fn(&Table) -> bool) -> Vec<NameRow> {
        let tables = self.each_table(instance).filter(|(_, table)| matches(table));
        tables.map(|(name, _)| NameRow { owner: name.owner.clone(), table: name.name.clone() }).collect()
    }
}
