//! A connection that reads everything as text.

use std::fmt;

use odbc_api::{
    ConnectionOptions, Cursor, ParameterCollectionRef, ResultSetMetadata,
    handles::{AsStatementRef, Statement},
};
use yashandb::{DataType, Number};
use yasim_model::Mode;

/// The columns of one row. NULL is the empty text, as the empty text is NULL.
pub type Row = Vec<String>;

/// An error as the driver reported it.
#[derive(Debug)]
pub struct Refusal {
    pub state: String,
    pub native: i32,
    pub text: String,
}

impl Refusal {
    pub fn code_in_text(&self) -> Option<u32> {
        self.text.split_once("YAS-")?.1.get(..5)?.parse().ok()
    }

    /// The YAS code, from wherever the driver put it; 0 if it gave none.
    pub fn code(&self) -> u32 {
        self.code_in_text().unwrap_or(self.native.unsigned_abs())
    }
}

impl From<odbc_api::Error> for Refusal {
    fn from(error: odbc_api::Error) -> Self {
        match error {
            odbc_api::Error::Diagnostics { record, .. } => Self {
                state: record.state.as_str().into(),
                native: record.native_error,
                text: String::from_utf8_lossy(&record.message).into(),
            },
            other => Self { state: String::new(), native: 0, text: other.to_string() },
        }
    }
}

impl From<yashandb::Error> for Refusal {
    fn from(error: yashandb::Error) -> Self {
        match error {
            yashandb::Error::Database { code, message, .. } => {
                Self { state: String::new(), native: code, text: message }
            }
            other => Self { state: String::new(), native: 0, text: other.to_string() },
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.state.is_empty() { String::new() } else { format!("SQLSTATE {}, ", self.state) };
        write!(f, "{} ({state}native code {})", self.text, self.native)
    }
}

impl std::error::Error for Refusal {}

pub enum Session {
    Odbc(odbc_api::Connection<'static>),
    Client(yashandb::Connection),
}

impl Session {
    pub fn with_data_source(name: &str, user: &str, password: &str) -> Result<Self, Refusal> {
        Ok(Self::Odbc(odbc_api::environment()?.connect(name, user, password, ConnectionOptions::default())?))
    }

    pub fn with_connection_string(text: &str) -> Result<Self, Refusal> {
        Ok(Self::Odbc(odbc_api::environment()?.connect_with_connection_string(text, ConnectionOptions::default())?))
    }

    pub fn with_client(library: &str, address: &str, user: &str, password: &str) -> Result<Self, Refusal> {
        yashandb::load_library_with_path(library)?;
        Ok(Self::Client(yashandb::Connection::builder().auto_commit(true).connect(address, user, password)?))
    }

    pub fn query(&self, sql: &str) -> Result<Vec<Row>, Refusal> {
        match self {
            Self::Odbc(connection) => through_odbc(connection, sql, ()),
            Self::Client(connection) => Ok(through_client(connection, sql)?),
        }
    }

    /// The first column of every row.
    pub fn column(&self, sql: &str) -> Result<Vec<String>, Refusal> {
        Ok(self.query(sql)?.into_iter().filter_map(|row| row.into_iter().next()).collect())
    }

    /// The first column of the first row; empty if there is no row.
    pub fn value(&self, sql: &str) -> Result<String, Refusal> {
        Ok(self.column(sql)?.into_iter().next().unwrap_or_default())
    }

    /// The syntax of the session. Only mysql syntax reads double quotes as a string.
    pub fn syntax(&self) -> Mode {
        if self.value(r#"SELECT "mysql" FROM DUAL"#).is_ok_and(|text| text == "mysql") {
            Mode::Mysql
        } else {
            Mode::Yashan
        }
    }

    pub fn set_syntax(&self, syntax: Mode) -> Result<(), Refusal> {
        self.query(&format!("ALTER SESSION SET COMPAT_VECTOR = {}", syntax.name())).map(drop)
    }

    /// Makes a call of the package, given as `START('NAME')`.
    pub fn call(&self, call: &str) -> Result<(), Refusal> {
        self.query(&format!("BEGIN DBMS_YSTREAM_ADM.{call}; END;")).map(|_| ())
    }
}

pub(crate) fn through_odbc(
    connection: &odbc_api::Connection,
    sql: &str,
    parameters: impl ParameterCollectionRef,
) -> Result<Vec<Row>, Refusal> {
    let Some(mut cursor) = connection.execute(sql, parameters, None)? else {
        return Ok(Vec::new());
    };
    let width = cursor.num_result_cols()?.unsigned_abs();
    let mut rows = Vec::new();
    while let Some(mut row) = cursor.next_row()? {
        let mut texts = Vec::new();
        for column in 1..=width {
            let mut bytes = Vec::new();
            row.get_text(column, &mut bytes)?;
            texts.push(String::from_utf8_lossy(&bytes).into_owned());
        }
        rows.push(texts);
    }
    let mut statement = cursor.as_stmt_ref();
    statement.close_cursor().into_result(&statement)?;
    Ok(rows)
}

fn through_client(connection: &yashandb::Connection, sql: &str) -> Result<Vec<Row>, yashandb::Error> {
    if !sql.to_uppercase().starts_with("SELECT") {
        return connection.execute(sql).map(|_| Vec::new());
    }
    let (mut result, mut rows) = (connection.query(sql)?, Vec::new());
    while let Some(row) = result.fetch()? {
        let mut texts = Vec::new();
        for (index, column) in row.columns().iter().enumerate() {
            let text = match column.data_type_info().data_type() {
                DataType::TinyInt => row.get::<Option<i8>>(index)?.map(|it| it.to_string()),
                DataType::SmallInt => row.get::<Option<i16>>(index)?.map(|it| it.to_string()),
                DataType::Integer => row.get::<Option<i32>>(index)?.map(|it| it.to_string()),
                DataType::BigInt => row.get::<Option<i64>>(index)?.map(|it| it.to_string()),
                DataType::Number => row.get::<Option<Number>>(index)?.map(|it| it.to_string()),
                _ => row.get(index)?,
            };
            texts.push(text.unwrap_or_default());
        }
        rows.push(texts);
    }
    result.finish()?;
    Ok(rows)
}
