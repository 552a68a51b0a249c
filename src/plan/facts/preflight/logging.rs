//! Supplemental logging of whole schemas. Only that of the database covers a table from its creation on.

use std::collections::BTreeSet;

use super::{
    faults::{Fault, Survey, table_logging},
    finding::finding,
};
use crate::{
    api::Finding,
    plan::{
        checks::{DATABASE_LOGGING, FUTURE_TABLES, TABLE_LOGGING},
        text::few,
    },
    yashan::{dictionary::HEAP, names::TableName, view::Logging},
};

/// How many tables a fix names.
const SPELLED: usize = 5;
const ENABLE_FIRST: &str = "enable database-level logging before the first service is created";
const TOO_LATE: &str = "database-level logging cannot be enabled while a service exists";

pub fn of_schemas(survey: Survey, faults: &[Fault]) -> Vec<Finding> {
    let mut unlogged = Vec::new();
    for fault in faults {
        if fault.check == TABLE_LOGGING && survey.has_whole(&fault.table.schema) {
            unlogged.push(&fault.table);
        }
    }
    let mut findings = Vec::new();
    if !unlogged.is_empty() {
        findings.push(existing_tables(survey, &unlogged));
    }
    // While it is not too late, the fix for those also covers future tables.
    if unlogged.is_empty() || is_too_late(survey) {
        findings.extend(future_tables(survey));
    }
    findings
}

/// The database refuses a change of its own logging while any service exists.
fn is_too_late(survey: Survey) -> bool {
    survey.view.rows().next().is_some()
}

/// The statements that log all columns of every table of these types.
fn enable<'a>(survey: Survey, kinds: impl IntoIterator<Item = &'a str>) -> String {
    let mut sql = Vec::new();
    if survey.view.logging != Logging::All {
        sql.push("ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS".to_owned());
    }
    let kinds: BTreeSet<_> = kinds.into_iter().filter(|kind| !survey.view.logged_types.contains(kind)).collect();
    sql.extend(kinds.iter().map(|kind| format!("ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE ({kind})")));
    sql.join("; ")
}

/// One finding for all schemas, since they share the fix.
fn existing_tables(survey: Survey, unlogged: &[&TableName]) -> Finding {
    let schemas = few(unlogged.iter().map(|name| &name.schema).collect::<BTreeSet<_>>(), ", ");
    let problem = format!(
        "{} table(s) in {schemas} have no supplemental logging at table level or database level, so their \
         changes are not captured",
        unlogged.len()
    );
    if is_too_late(survey) {
        let rest = if unlogged.len() > SPELLED { format!(", {SPELLED} at a time") } else { String::new() };
        let message = format!("{problem}; {TOO_LATE}, so enable it on each table{rest}");
        let statements: Vec<_> =
            unlogged.iter().take(SPELLED).map(|name| table_logging(&survey.dictionary.spelled(name))).collect();
        return finding(DATABASE_LOGGING, schemas, message, Some(statements.join("; ")), true);
    }
    let kinds = unlogged.iter().map(|name| survey.kind_of(name)).chain([HEAP]);
    finding(DATABASE_LOGGING, schemas, format!("{problem}; {ENABLE_FIRST}"), Some(enable(survey, kinds)), true)
}

fn future_tables(survey: Survey) -> Option<Finding> {
    let scope = survey.scope;
    let names_each_table = !scope.is_empty() && scope.schemas.is_empty();
    if names_each_table {
        return None;
    }
    let problem = match survey.view.logging_of(HEAP) {
        Logging::All => return None,
        Logging::Keys => "would log only its key, so an UPDATE would arrive without the unchanged columns",
        Logging::None => "would have no supplemental logging, so its changes would not be captured",
    };
    let schemas = if scope.is_empty() { "any schema".into() } else { few(&scope.schemas, ", ") };
    let problem = format!("a new table in {schemas} {problem}");
    if is_too_late(survey) {
        let message = format!(
            "{problem}; {TOO_LATE}, so name the tables in scope.tables, or add {FUTURE_TABLES} to spec.allowFindings"
        );
        return Some(finding(FUTURE_TABLES, schemas, message, None, true));
    }
    Some(finding(FUTURE_TABLES, schemas, format!("{problem}; {ENABLE_FIRST}"), Some(enable(survey, [HEAP])), true))
}
