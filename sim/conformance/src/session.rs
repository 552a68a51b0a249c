//! A connection that reads everything as text.

use std::fmt;

use odbc_api::{Connection, ConnectionOptions, Cursor, ParameterCollectionRef, ResultSetMetadata};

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

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (SQLSTATE {}, native code {})", self.text, self.state, self.native)
    }
}

impl std::error::Error for Refusal {}

pub struct Session(pub Connection<'static>);

impl Session {
    pub fn with_data_source(name: &str, user: &str, password: &str) -> Result<Self, Refusal> {
        Ok(Self(odbc_api::environment()?.connect(name, user, password, ConnectionOptions::default())?))
    }

    pub fn with_connection_string(text: &str) -> Result<Self, Refusal> {
        Ok(Self(odbc_api::environment()?.connect_with_connection_string(text, ConnectionOptions::default())?))
    }

    pub fn query(&self, sql: &str) -> Result<Vec<Row>, Refusal> {
        self.query_with(sql, ())
    }

    pub fn query_with(&self, sql: &str, parameters: impl ParameterCollectionRef) -> Result<Vec<Row>, Refusal> {
        let Some(mut cursor) = self.0.execute(sql, parameters, None)? else {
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
        Ok(rows)
    }

    /// The first column of every row.
    pub fn column(&self, sql: &str) -> Result<Vec<String>, Refusal> {
        Ok(self.query(sql)?.into_iter().filter_map(|row| row.into_iter().next()).collect())
    }

    /// The first column of the first row; empty if there is no row.
    pub fn value(&self, sql: &str) -> Result<String, Refusal> {
        Ok(self.column(sql)?.into_iter().next().unwrap_or_default())
    }

    /// Makes a call of the package, given as `START('NAME')`.
    pub fn call(&self, call: &str) -> Result<(), Refusal> {
        self.query(&format!("BEGIN DBMS_YSTREAM_ADM.{call}; END;")).map(|_| ())
    }
}
