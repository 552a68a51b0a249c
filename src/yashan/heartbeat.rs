//! The heartbeat table, as SQL. The DBA makes it, and the operator only reads and updates its one row.

use super::{
    error::DbError,
    names::TableName,
    rows::{Answer, columns},
};

pub fn create(table: &TableName) -> String {
    format!("CREATE TABLE {table} (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP)")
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

/// From the answer to [`select`].
pub fn has_row(answer: Answer) -> Result<bool, DbError> {
    columns::<2>(answer).map(|rows| !rows.is_empty())
}
