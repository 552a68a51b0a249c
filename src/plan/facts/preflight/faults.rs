//! The tables of a scope whose changes YStream skips, and the checks for that which cannot be made.

use std::collections::BTreeSet;

use super::finding::{blind_spot, finding};
use crate::{
    api::Finding,
    plan::checks::{KEY_ONLY, LOG_GROUPS_VIEW, TABLE_LOGGING, TABLES_VIEW, VIRTUAL_COLUMN},
    yashan::{
        dictionary::{Columns, Dictionary, HEAP, Part},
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
    pub fn finding(&self) -> Finding {
        finding(self.check, &self.table, format!("{} {}", self.table, self.problem), self.sql.clone(), true)
    }
}

fn among(names: &Part<Tables>, name: &TableName) -> bool {
    names.as_ref().is_ok_and(|names| names.contains(name))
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
        schema.as_str() != "SYS" && !self.dictionary.system_users.as_ref().is_ok_and(|users| users.contains(schema))
    }

    /// Such a table holds no data that a stream is for, and may refuse supplemental logging.
    fn is_auxiliary(self, name: &TableName) -> bool {
        name.table.as_str().starts_with(RECYCLED) || among(&self.dictionary.auxiliary, name)
    }

    /// The tables in the scope that exist, whatever the filter says.
    pub fn existing(self) -> Vec<TableName> {
        let Ok(catalogue) = &self.dictionary.tables else { return Vec::new() };
        let named = self.scope.tables.iter().filter(|name| !self.has_whole(&name.schema) || self.is_auxiliary(name));
        let whole = catalogue.names.within(|schema| self.has_whole(schema)).filter(|name| !self.is_auxiliary(name));
        named.filter(|name| catalogue.names.contains(name)).chain(whole).collect()
    }

    pub fn kind_of(self, name: &TableName) -> &'a str {
        self.dictionary.tables.as_ref().map_or(HEAP, |catalogue| catalogue.type_of(name))
    }

    pub fn faults(self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for table in self.existing().into_iter().filter(|name| self.filter.admits(name)) {
            let mut report = |check, problem, sql| faults.push(Fault { table: table.clone(), check, problem, sql });
            self.examine(&table, &mut report);
        }
        faults
    }

    fn examine(self, name: &TableName, report: &mut impl FnMut(&'static str, String, Option<String>)) {
        let (dictionary, kind) = (self.dictionary, self.kind_of(name));
        if kind != HEAP && kind != "TAC" {
            let problem =
                format!("is of type {kind}, which YStream does not capture; rebuild it as a HEAP or TAC table");
            return report("TableType", problem, None);
        }
        if self.is_auxiliary(name) {
            let problem =
                "is temporary, nested or in the recycle bin, so it should not be captured; remove it from the scope";
            return report("TableType", problem.into(), None);
        }
        uncapturable(name, kind, dictionary, report);
        // The database refuses supplemental logging for such a table, so it must not be waited for.
        if kind == "TAC" && dictionary.dictionary_columns.as_ref().is_ok_and(|columns| columns.contains_key(name)) {
            return;
        }
        let Ok(groups) = &dictionary.logged else { return };
        let for_database = self.view.logging_of(kind);
        if for_database == Logging::All || groups.all.contains(name) {
            return;
        }
        let (key_only, add) =
            ("logs only its key, so an UPDATE arrives without the unchanged columns", table_logging(name));
        if groups.keys.contains(name) {
            // A table has one kind of logging, and the database refuses a second (YAS-02294).
            let sql = format!("ALTER TABLE {name} DROP SUPPLEMENTAL LOG DATA; {add}");
            report(KEY_ONLY, format!("{key_only}; change that while nothing writes to the table"), Some(sql));
        } else if for_database == Logging::Keys {
            report(KEY_ONLY, key_only.into(), Some(add));
        } else {
            report(TABLE_LOGGING, "has no supplemental logging, so its changes are not captured".into(), Some(add));
        }
    }

    /// The checks that cannot be made, and that may hide a fault.
    pub fn blind_spots(self) -> Vec<Finding> {
        let dictionary = self.dictionary;
        let blind = |what, view, error| blind_spot(what, view, error, self.user);
        if let Err(error) = &dictionary.tables {
            return vec![blind("the tables", TABLES_VIEW, error)];
        }
        let mut parts = vec![
            ("temporary and nested tables", "DBA_TABLES.TEMPORARY", dictionary.auxiliary.as_ref().err()),
            ("NOLOGGING tables", "DBA_TABLES.LOGGING", dictionary.nologging.as_ref().err()),
            ("identity columns", "DBA_TAB_COLS.IDENTITY_COLUMN", dictionary.identity_columns.as_ref().err()),
            ("virtual columns", VIRTUAL_COLUMN, dictionary.virtual_columns.as_ref().err()),
            ("column encodings", "DBA_TAB_COLS.COLUMN_ENCODING", dictionary.dictionary_columns.as_ref().err()),
            ("encrypted tables", "DBA_TAB_ENCRYPTED", dictionary.encrypted.as_ref().err()),
            ("encrypted columns", "DBA_ENCRYPTED_COLUMNS", dictionary.encrypted_columns.as_ref().err()),
        ];
        if dictionary.logged.is_err() && self.relies_on_log_groups() {
            parts.insert(0, ("supplemental logging", LOG_GROUPS_VIEW, dictionary.logged.as_ref().err()));
        }
        if self.scope.is_empty() {
            let error = dictionary.system_users.as_ref().err();
            parts.push(("which schemas are system schemas", "DBA_USERS.DATABASE_MAINTAINED", error));
        }
        parts.into_iter().filter_map(|(what, view, error)| Some(blind(what, view, error?))).collect()
    }

    fn relies_on_log_groups(self) -> bool {
        let kinds: BTreeSet<_> =
            self.existing().iter().filter(|name| self.filter.admits(name)).map(|name| self.kind_of(name)).collect();
        kinds.into_iter().any(|kind| self.view.logging_of(kind) != Logging::All)
    }
}

/// The manual has no statement that takes encryption or an encoding off a table.
fn uncapturable(
    name: &TableName,
    kind: &str,
    dictionary: &Dictionary,
    report: &mut impl FnMut(&'static str, String, Option<String>),
) {
    let column = |columns: &Part<Columns>| columns.as_ref().ok()?.get(name).cloned();
    if among(&dictionary.nologging, name) {
        let problem = "is NOLOGGING, so its inserts write no redo and are not captured";
        report("NoLogging", problem.into(), Some(format!("ALTER TABLE {name} LOGGING")));
    }
    if let Some(column) = column(&dictionary.identity_columns) {
        let problem = format!(
            "has the identity column {column}, so no data is captured; first fill the column from a sequence, \
             because inserts without a value for it fail after the fix"
        );
        report("IdentityColumn", problem, Some(format!("ALTER TABLE {name} MODIFY {column} DROP IDENTITY")));
    }
    if let Some(column) = column(&dictionary.virtual_columns) {
        let problem = format!(
            "has the virtual column {column}, so only its DDL is captured; compute the column in a view instead"
        );
        report("VirtualColumn", problem, Some(format!("ALTER TABLE {name} DROP COLUMN {column}")));
    }
    if among(&dictionary.encrypted, name) {
        report("Encrypted", "is encrypted, so nothing is captured; rebuild it without encryption".into(), None);
    }
    if among(&dictionary.encrypted_columns, name) {
        report(
            "EncryptedColumn",
            "has an encrypted column, so nothing is captured; rebuild it without that encryption".into(),
            None,
        );
    }
    if let Some(column) = column(&dictionary.dictionary_columns).filter(|_| kind == "TAC") {
        let problem = format!(
            "has the dictionary-encoded column {column}, so nothing is captured; rebuild it with another encoding"
        );
        report("DictionaryEncoding", problem, None);
    }
}
