//! The vendor's ODBC driver, under unixODBC.

use odbc_api::{
    ConnectionOptions, Cursor,
    handles::{AsStatementRef, Statement},
    parameter::VarCharArray,
};

use super::{Connection, Sink};
use crate::yashan::error::DbError;

/// The section of the `ODBCINI` file that names the driver and the address.
pub const DATA_SOURCE: &str = "ystream";

/// As separate arguments, the credentials need no escaping.
pub fn connect(user: &str, password: &str) -> Result<Box<dyn Connection>, DbError> {
    let connect = || odbc_api::environment()?.connect(DATA_SOURCE, user, password, ConnectionOptions::default());
    Ok(Box::new(connect().map_err(translate)?))
}

impl Connection for odbc_api::Connection<'static> {
    fn run(&self, statement: &str, rows: Sink) -> Result<(), DbError> {
        let Some(mut cursor) = self.execute(statement, (), None).map_err(translate)? else { return Ok(()) };
        let fetched = fetch(&mut cursor, rows);
        // The driver requires this after a fetch, and `odbc-api` leaves it out for a statement that it owns.
        let mut handle = cursor.as_stmt_ref();
        let closed = handle.close_cursor().into_result(&handle);
        fetched.and(closed).map_err(translate)
    }
}

fn fetch(cursor: &mut impl Cursor, rows: Sink) -> Result<(), odbc_api::Error> {
    let columns = cursor.num_result_cols()?.unsigned_abs();
    // `get_text` alone would fill a buffer of this size with zeros for every cell.
    let mut start = VarCharArray::<4096>::NULL;
    while let Some(mut row) = cursor.next_row()? {
        let mut cells = Vec::new();
        for column in 1..=columns {
            row.get_data(column, &mut start)?;
            let text = start.as_bytes().unwrap_or_default();
            let mut rest = Vec::new();
            if !start.is_complete() {
                row.get_text(column, &mut rest)?;
            }
            cells.push(String::from_utf8_lossy(&[text, &rest].concat()).into_owned());
        }
        rows(cells);
    }
    Ok(())
}

fn translate(error: odbc_api::Error) -> DbError {
    match error {
        odbc_api::Error::Diagnostics { record, .. } => {
            DbError::from_driver(record.native_error, String::from_utf8_lossy(&record.message).trim_end_matches('\0'))
        }
        other => DbError::from_driver(0, &other.to_string()),
    }
}
