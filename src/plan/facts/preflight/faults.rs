//! The tables of a scope whose changes YStream skips, and the checks for that which cannot be made.

use std::collections::BTreeSet;

use super::finding::{blind_spot, finding};
use crate::{
    api::Finding,
    plan::checks::{AUTO_INCREMENT, KEY_ONLY, LOG_GROUPS_VIEW, TABLE_LOGGING, TABLES_VIEW, VIRTUAL_COLUMN},
    yashan::{
        dictionary::{Columns, Dictionary, HEAP, Part},
        error::DbError,
        filter::Filter,
        names::{Ident, TableName},
        scope::Scope,
        tables::Tables,
        view::{Logging, View},
    },
};

/// How the name of a table in the recycle bin begins.
const RECYCLED: &str = "BIN$";

/// The tables that a client reads, as one reading of the database shows them.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub scope: &'a Scope,
    pub filter: &'a Filter,
    pub dictionary: &'a Dictionary,
    pub view: &'a View,
    /// The operator's user, for the grants that a check lacks.
    pub user: &'a str,
}

/// One reason why a table's changes do not arrive, or not whole.
pub struct Fault {
    pub table: TableName,
    pub check: &'static str,
    problem: String,
    sql: Option<String>,
}

impl Fault {
    fn new(table: &TableName, check: &'static str, problem: impl Into<String>, sql: Option<String>) -> Self {
        Self { table: table.clone(), check, problem: problem.into(), sql }
    }

    pub fn finding(&self) -> Finding {
        finding(self.check, &self.table, format!("{} {}", self.table, self.problem), self.sql.clone(), true)
    }
}

fn among(names: &Part<Tables>, name: &TableName) -> bool {
    names.as_ref().is_ok_and(|names| names.contains(name))
}

/// The column of this table that a part of the dictionary lists.
fn column_among<'d>(columns: &'d Part<Columns>, name: &TableName) -> Option<&'d Ident> {
    columns.as_ref().ok()?.get(name)
}

pub fn table_logging(name: &TableName) -> String {
    format!("ALTER TABLE {name} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
}

impl<'a> Survey<'a> {
    /// Whether the scope has every table of a schema.
    pub fn has_whole(self, schema: &Ident) -> bool {
        if !self.scope.is_empty() {
            return self.scope.schemas.contains(schema);
        }
        let is_system_user = self.dictionary.system_users.as_ref().is_ok_and(|users| users.contains(schema));
        schema.as_str() != "SYS" && !is_system_user
    }

    /// Such a table holds no data that a stream is for, and may refuse supplemental logging.
    fn is_auxiliary(self, name: &TableName) -> bool {
        name.table.as_str().starts_with(RECYCLED) || among(&self.dictionary.auxiliary, name)
    }

    /// The tables in the scope that exist, whatever the filter says.
    pub fn existing(self) -> Vec<TableName> {
        let Ok(catalogue) = &self.dictionary.tables else { return Vec::new() };
        // A whole schema brings its tables, but an auxiliary table counts only if the scope names it.
        let named = self.scope.tables.iter().filter(|name| !self.has_whole(&name.schema) || self.is_auxiliary(name));
        let whole = catalogue.names.within(|schema| self.has_whole(schema)).filter(|name| !self.is_auxiliary(name));
        named.filter(|name| catalogue.names.contains(name)).chain(whole).collect()
    }

    /// Those of them that the filter admits.
    pub(super) fn read_by_client(self) -> impl Iterator<Item = TableName> {
        self.existing().into_iter().filter(move |name| self.filter.admits(name))
    }

    pub fn kind_of(self, name: &TableName) -> &'a str {
        self.dictionary.tables.as_ref().map_or(HEAP, |catalogue| catalogue.type_of(name))
    }

    pub fn faults(self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for table in self.read_by_client() {
            if let Some(fault) = self.wrong_type(&table) {
                faults.push(fault);
                continue;
            }
            faults.extend(self.uncapturable(&table));
            faults.extend(self.lacking_logging(&table));
        }
        faults
    }

    fn wrong_type(self, name: &TableName) -> Option<Fault> {
        let kind = self.kind_of(name);
        if kind != HEAP && kind != "TAC" {
            let problem =
                format!("is of type {kind}, which YStream does not capture; rebuild it as a HEAP or TAC table");
            return Some(Fault::new(name, "TableType", problem, None));
        }
        if self.is_auxiliary(name) {
            let problem =
                "is temporary, nested or in the recycle bin, so it should not be captured; remove it from the scope";
            return Some(Fault::new(name, "TableType", problem, None));
        }
        None
    }

    /// The manual has no statement that takes encryption or an encoding off a table, so those faults have no SQL.
    fn uncapturable(self, name: &TableName) -> Vec<Fault> {
        let dictionary = self.dictionary;
        let alter = |clause: &str| format!("ALTER TABLE {} {clause}", dictionary.spelled(name));
        let mut faults = Vec::new();
        if among(&dictionary.nologging, name) {
            let mut problem = "is NOLOGGING, so its inserts write no redo and are not captured; the fix forces a full \
                               checkpoint"
                .to_owned();
            if self.view.settings.cluster {
                problem += ", and works only on the instance that the table is bound to (others give YAS-02829)";
            }
            faults.push(Fault::new(name, "NoLogging", problem, Some(alter("LOGGING"))));
        }
        if self.is_skipped_for_auto_increment(name) {
            let problem = "has an auto-increment column, and this release parses no such table; upgrade YashanDB, rebuild \
                           the table without AUTO_INCREMENT, or leave it out";
            faults.push(Fault::new(name, AUTO_INCREMENT, problem, None));
        }
        if let Some(column) = column_among(&dictionary.identity_columns, name) {
            let problem = format!(
                "has the identity column {column}, so no data is captured; first fill the column from a sequence, \
                 because inserts without a value for it fail after the fix"
            );
            let sql = alter(&format!("MODIFY {column} DROP IDENTITY"));
            faults.push(Fault::new(name, "IdentityColumn", problem, Some(sql)));
        }
        if let Some(column) = column_among(&dictionary.virtual_columns, name) {
            let problem = format!(
                "has the virtual column {column}, so only its DDL is captured; compute the column in a view instead"
            );
            let sql = alter(&format!("DROP COLUMN {column}"));
            faults.push(Fault::new(name, "VirtualColumn", problem, Some(sql)));
        }
        if among(&dictionary.encrypted, name) {
            let problem = "is encrypted, so nothing is captured; rebuild it without encryption";
            faults.push(Fault::new(name, "Encrypted", problem, None));
        }
        if among(&dictionary.encrypted_columns, name) {
            let problem = "has an encrypted column, so nothing is captured; rebuild it without that encryption";
            faults.push(Fault::new(name, "EncryptedColumn", problem, None));
        }
        if let Some(column) = self.dictionary_encoded_column(name) {
            let problem = format!(
                "has the dictionary-encoded column {column}, so nothing is captured; rebuild it with another encoding"
            );
            faults.push(Fault::new(name, "DictionaryEncoding", problem, None));
        }
        faults
    }

    /// The encoding matters only in a TAC table.
    fn dictionary_encoded_column(self, name: &TableName) -> Option<&'a Ident> {
        if self.kind_of(name) != "TAC" {
            return None;
        }
        column_among(&self.dictionary.dictionary_columns, name)
    }

    fn lacking_logging(self, name: &TableName) -> Option<Fault> {
        const LOGS_ONLY_KEY: &str = "logs only its key, so an UPDATE arrives without the unchanged columns";
        // The database refuses supplemental logging for such a table, so it must not be waited for.
        if self.dictionary_encoded_column(name).is_some() {
            return None;
        }
        let groups = self.dictionary.logged.as_ref().ok()?;
        let for_database = self.view.logging_of(self.kind_of(name));
        if for_database == Logging::All || groups.all.contains(name) {
            return None;
        }
        let spelled = self.dictionary.spelled(name);
        let add = table_logging(&spelled);
        if groups.keys.contains(name) {
            // A table has one kind of logging, and the database refuses a second (YAS-02294).
            let sql = format!("ALTER TABLE {spelled} DROP SUPPLEMENTAL LOG DATA; {add}");
            let problem = format!("{LOGS_ONLY_KEY}; change that while nothing writes to the table");
            return Some(Fault::new(name, KEY_ONLY, problem, Some(sql)));
        }
        if for_database == Logging::Keys {
            return Some(Fault::new(name, KEY_ONLY, LOGS_ONLY_KEY, Some(add)));
        }
        Some(Fault::new(name, TABLE_LOGGING, "has no supplemental logging, so its changes are not captured", Some(add)))
    }

    /// The checks that cannot be made, and that may hide a fault.
    pub fn blind_spots(self) -> Vec<Finding> {
        let dictionary = self.dictionary;
        if let Err(error) = &dictionary.tables {
            return vec![blind_spot("the tables", TABLES_VIEW, error, self.user)];
        }
        let mut findings = Vec::new();
        let mut check = |what: &str, view: &str, error: Option<&DbError>| {
            if let Some(error) = error {
                findings.push(blind_spot(what, view, error, self.user));
            }
        };
        if dictionary.logged.is_err() && self.relies_on_log_groups() {
            check("supplemental logging", LOG_GROUPS_VIEW, dictionary.logged.as_ref().err());
        }
        check("temporary and nested tables", "DBA_TABLES.TEMPORARY", dictionary.auxiliary.as_ref().err());
        check("NOLOGGING tables", "DBA_TABLES.LOGGING", dictionary.nologging.as_ref().err());
        check("identity columns", "DBA_TAB_COLS.IDENTITY_COLUMN", dictionary.identity_columns.as_ref().err());
        check("virtual columns", VIRTUAL_COLUMN, dictionary.virtual_columns.as_ref().err());
        check("column encodings", "DBA_TAB_COLS.COLUMN_ENCODING", dictionary.dictionary_columns.as_ref().err());
        check("encrypted tables", "DBA_TAB_ENCRYPTED", dictionary.encrypted.as_ref().err());
        check("encrypted columns", "DBA_ENCRYPTED_COLUMNS", dictionary.encrypted_columns.as_ref().err());
        if self.scope.is_empty() {
            let error = dictionary.system_users.as_ref().err();
            check("which schemas are system schemas", "DBA_USERS.DATABASE_MAINTAINED", error);
        }
        findings.extend(self.unseen_auto_increment());
        findings
    }

    /// Whether the client reads a table that the database's own logging does not cover.
    fn relies_on_log_groups(self) -> bool {
        let kinds: BTreeSet<_> = self.read_by_client().map(|name| self.kind_of(&name)).collect();
        kinds.into_iter().any(|kind| self.view.logging_of(kind) != Logging::All)
    }
}
