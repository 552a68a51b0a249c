//! The heartbeat table, as SQL. The DBA makes it, and the operator only reads and updates its one row.

use super::{
    call::literal,
    error::{Class, DbError},
    names::TableName,
    rows::{Answer, columns},
};

/// It names the type, because `DEFAULT_TABLE_TYPE` may be one that cannot be captured.
pub fn create(table: &TableName) -> String {
    format!("CREATE TABLE {table} (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP) ORGANIZATION HEAP")
}

pub fn insert(table: &TableName) -> String {
    format!("INSERT INTO {table} (ID, BEAT_AT) VALUES (1, SYSTIMESTAMP); COMMIT")
}

/// The column's name keeps this from changing a table that was named by mistake.
pub fn update(table: &TableName) -> String {
    format!("UPDATE {table} SET BEAT_AT = SYSTIMESTAMP WHERE ID = 1")
}

/// An UPDATE that finds no row raises nothing, so the row is looked for.
pub fn select(table: &TableName) -> String {
    format!("SELECT ID, TO_CHAR(BEAT_AT, 'YYYY-MM-DD HH24:MI:SS.FF6') FROM {table} WHERE ID = 1")
}

/// Its columns, also where the user has no grant on it.
pub fn describe(TableName { schema, table }: &TableName) -> String {
    let schema = literal(schema.as_str());
    let table = literal(table.as_str());
    format!("SELECT COLUMN_NAME FROM DBA_TAB_COLS WHERE OWNER = {schema} AND TABLE_NAME = {table}")
}

/// From the answer to [`describe`]. Fails for an application's table, on which no grant must be advised.
pub fn has_columns(answer: Answer) -> Result<(), DbError> {
    let names = columns(answer).unwrap_or_default();
    let has = |needed: &str| names.iter().any(|[name]| name.eq_ignore_ascii_case(needed));
    if names.is_empty() || (has("ID") && has("BEAT_AT")) {
        Ok(())
    } else {
        Err(DbError::new(Class::Other, "it has other columns"))
    }
}

/// From the answer to [`select`].
pub fn has_row(answer: Answer) -> Result<bool, DbError> {
    columns::<2>(answer).map(|rows| !rows.is_empty())
}
