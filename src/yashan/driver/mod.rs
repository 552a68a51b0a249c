//! The two ways into the database. Only a [`worker`](super::worker) loads either.

pub mod client;
pub mod odbc;

use std::fmt;

use super::error::DbError;

#[derive(Clone, Debug, PartialEq)]
pub enum Driver {
    /// The path of the ODBC driver, or its name in `odbcinst.ini`.
    Odbc(String),
    /// The path of the C client.
    Client(String),
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Odbc(driver) => write!(f, "ODBC driver {driver}"),
            Self::Client(library) => write!(f, "C client {library}"),
        }
    }
}

/// A connection on which each statement commits by itself. Nothing here has a timeout.
pub trait Connection {
    fn run(&self, statement: &str, rows: Sink) -> Result<(), DbError>;
}

/// Takes each row of an answer.
pub type Sink<'a> = &'a mut dyn FnMut(Vec<String>);
