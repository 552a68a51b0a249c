//! The vendor's C client, through the vendor's crate.

use yashandb::{DataType, Error, Number, Row};

use super::{Connection, Sink};
use crate::yashan::error::{Class, DbError};

pub fn connect(library: &str, address: &str, user: &str, password: &str) -> Result<Box<dyn Connection>, DbError> {
    yashandb::load_library_with_path(library).map_err(translate)?;
    // It is off by default, and the manual does not say that the package commits by itself.
    let connection = yashandb::Connection::builder().auto_commit(true).connect(address, user, password);
    Ok(Box::new(connection.map_err(translate)?))
}

impl Connection for yashandb::Connection {
    fn run(&self, statement: &str, rows: Sink) -> Result<(), DbError> {
        let end = if statement.starts_with("SELECT") {
            fetch(self, statement, rows)
        } else {
            self.execute(statement).map(drop)
        };
        end.map_err(translate)
    }
}

fn fetch(connection: &yashandb::Connection, query: &str, rows: Sink) -> Result<(), Error> {
    let mut result = connection.query(query)?;
    while let Some(row) = result.fetch()? {
        let mut cells = Vec::new();
        for index in 0..row.column_count() {
            cells.push(text(&row, index)?.unwrap_or_default());
        }
        rows(cells);
    }
    result.finish()
}

/// The crate converts nothing, and a column's type differs between releases. Times are asked for as text.
fn text(row: &Row, index: usize) -> Result<Option<String>, Error> {
    fn shown<T: ToString>(value: Option<T>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    Ok(match row.columns()[index].data_type_info().data_type() {
        DataType::Bool => shown::<bool>(row.get(index)?),
        DataType::TinyInt => shown::<i8>(row.get(index)?),
        DataType::SmallInt => shown::<i16>(row.get(index)?),
        DataType::Integer => shown::<i32>(row.get(index)?),
        DataType::BigInt => shown::<i64>(row.get(index)?),
        DataType::Float => shown::<f32>(row.get(index)?),
        DataType::Double => shown::<f64>(row.get(index)?),
        DataType::Number => shown::<Number>(row.get(index)?),
        // The crate takes the bytes for UTF-8 without checking them.
        _ => row.get::<Option<&str>>(index)?.map(|text| String::from_utf8_lossy(text.as_bytes()).into_owned()),
    })
}

fn translate(error: Error) -> DbError {
    match error {
        Error::Database { code, message, .. } => {
            DbError::from_driver(code, &String::from_utf8_lossy(message.as_bytes()))
        }
        Error::ClientLibrary(why) => DbError::new(Class::Driver, why),
        other => DbError::new(Class::Nonsense, other.to_string()),
    }
}
