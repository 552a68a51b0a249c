//! Whether the tables in a scope will yield their changes.

use std::collections::{BTreeMap, BTreeSet};

use super::{finding, not_checked};
use crate::{
    api::Finding,
    yashan::{
        dictionary::{Columns, Dictionary, Part},
        names::{Ident, TableName},
        scope::Scope,
        view::View,
    },
};

const LOGGING: &str = "SupplementalLogging";

pub fn check(scope: &Scope, dictionary: &Dictionary, view: &View) -> Vec<Finding> {
    let tables = match &dictionary.tables {
        Ok(tables) => tables,
        Err(error) => return vec![not_checked("the tables", "DBA_TABLES", error)],
    };
    let system = |schema: &Ident| {
        schema.as_str() == "SYS" || dictionary.system_users.as_ref().is_ok_and(|users| users.contains(schema))
    };
    let whole = |schema: &Ident| if scope.is_empty() { !system(schema) } else { scope.schemas.contains(schema) };
    let mut findings = missing(scope, tables);
    let mut unlogged = BTreeMap::<&Ident, BTreeSet<&str>>::new();
    let mut relies_on_groups = false;
    for (name, kind) in tables {
        let named = scope.tables.contains(name);
        if !named && !whole(&name.schema) {
            continue;
        }
        let mut report =
            |check, problem: String, sql| findings.push(finding(check, name, format!("{name} {problem}"), sql, named));
        if kind != "HEAP" && kind != "TAC" {
            report(
                "TableType",
                format!("is of type {kind}, which YStream does not capture; rebuild it as a HEAP or TAC table"),
                None,
            );
            continue;
        }
        uncapturable(name, kind, dictionary, &mut report);
        let covered = view.logs_keys && view.logged_types.contains(kind.as_str());
        relies_on_groups |= !covered;
        if !covered && dictionary.logged.as_ref().is_ok_and(|logged| !logged.contains(name)) {
            let sql = format!("ALTER TABLE {name} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS");
            report(LOGGING, "has no supplemental logging, so its changes are silently missing".into(), Some(sql));
            if whole(&name.schema) {
                unlogged.entry(&name.schema).or_default().insert(kind);
            }
        }
    }
    findings.extend(unlogged.iter().map(|(schema, kinds)| database_logging(schema, kinds, view)));
    if view.settings.cluster {
        for name in dictionary.unordered_sequences.iter().flatten().filter(|name| whole(&name.schema)) {
            let message =
                format!("sequence {name} is NOORDER, so on a cluster its values arrive out of order or repeated");
            findings.push(finding("SequenceOrder", name, message, Some(format!("ALTER SEQUENCE {name} ORDER")), false));
        }
    }
    let parts = [
        ("supplemental logging", "DBA_LOG_GROUPS", dictionary.logged.as_ref().err().filter(|_| relies_on_groups)),
        ("identity columns", "DBA_TAB_COLS.IDENTITY_COLUMN", dictionary.identity_columns.as_ref().err()),
        ("virtual columns", "DBA_TAB_COLS.VIRTUAL_COLUMN", dictionary.virtual_columns.as_ref().err()),
        ("column encodings", "DBA_TAB_COLS.COLUMN_ENCODING", dictionary.dictionary_columns.as_ref().err()),
        ("encrypted tables", "DBA_TAB_ENCRYPTED", dictionary.encrypted.as_ref().err()),
        ("encrypted columns", "DBA_ENCRYPTED_COLUMNS", dictionary.encrypted_columns.as_ref().err()),
        ("sequences", "DBA_SEQUENCES", dictionary.unordered_sequences.as_ref().err().filter(|_| view.settings.cluster)),
    ];
    findings.extend(parts.into_iter().filter_map(|(what, view, error)| Some(not_checked(what, view, error?))));
    findings
}

/// The database checks no name, so a wrong one captures nothing and raises nothing.
fn missing(scope: &Scope, tables: &BTreeMap<TableName, String>) -> Vec<Finding> {
    let hint = |near: Option<String>| {
        near.map_or("; that is fine if it is yet to come".into(), |near| format!("; did you mean '{near}'?"))
    };
    let fold = |name: &TableName| (name.schema.as_str().to_uppercase(), name.table.as_str().to_uppercase());
    let absent: Vec<_> = scope.tables.iter().filter(|name| !tables.contains_key(name)).collect();
    let folded: BTreeMap<_, _> = tables.keys().filter(|_| !absent.is_empty()).map(|name| (fold(name), name)).collect();
    let absent = absent.into_iter().map(|name| {
        let hint = hint(folded.get(&fold(name)).map(ToString::to_string));
        finding("TableExists", name, format!("{name} does not exist, so nothing is captured for it{hint}"), None, false)
    });
    let schemas: BTreeSet<_> = tables.keys().map(|name| &name.schema).collect();
    let empty = scope.schemas.iter().filter(|schema| !schemas.contains(schema)).map(|schema| {
        let near = schemas.iter().find(|other| other.as_str().to_uppercase() == schema.as_str().to_uppercase());
        let message = format!(
            "schema {schema} has no tables, so nothing is captured for it{}",
            hint(near.map(ToString::to_string))
        );
        finding("SchemaExists", schema, message, None, false)
    });
    absent.chain(empty).collect()
}

/// Most of these are cured only by rebuilding the table, which no one statement does.
fn uncapturable(
    name: &TableName,
    kind: &str,
    dictionary: &Dictionary,
    report: &mut impl FnMut(&'static str, String, Option<String>),
) {
    let column = |columns: &Part<Columns>| columns.as_ref().ok()?.get(name).cloned();
    let among = |names: &Part<BTreeSet<TableName>>| names.as_ref().is_ok_and(|names| names.contains(name));
    if let Some(column) = column(&dictionary.identity_columns) {
        let problem = format!(
            "has the identity column {column}, so no data is captured; fill the column from a sequence instead"
        );
        report("IdentityColumn", problem, None);
    }
    if let Some(column) = column(&dictionary.virtual_columns) {
        let problem = format!(
            "has the virtual column {column}, so only its DDL is captured; compute the column in a view instead"
        );
        report("VirtualColumn", problem, Some(format!("ALTER TABLE {name} DROP COLUMN {column}")));
    }
    if among(&dictionary.encrypted) {
        report("Encrypted", "is encrypted, so nothing is captured; rebuild it unencrypted".into(), None);
    }
    if among(&dictionary.encrypted_columns) {
        report(
            "EncryptedColumn",
            "has an encrypted column, so nothing is captured; rebuild it with that column unencrypted".into(),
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

fn database_logging(schema: &Ident, kinds: &BTreeSet<&str>, view: &View) -> Finding {
    let problem =
        format!("schema {schema} has tables with no supplemental logging, at their own level or the database's");
    if view.rows().next().is_some() {
        let message =
            format!("{problem}, and the database's cannot be enabled once a service exists; give each table its own");
        return finding(LOGGING, schema, message, None, true);
    }
    let keys = (!view.logs_keys).then(|| "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS".to_owned());
    let kinds = kinds.iter().filter(|kind| !view.logged_types.contains(**kind));
    let sql: Vec<_> = keys
        .into_iter()
        .chain(kinds.map(|kind| format!("ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE ({kind})")))
        .collect();
    finding(
        LOGGING,
        schema,
        format!("{problem}, and the database's can be enabled only before the first service"),
        Some(sql.join("; ")),
        true,
    )
}
