//! A call of `DBMS_YSTREAM_ADM`, and its answer.

use crate::{Millis, Result, Scn};

/// A call of the package. An empty text is NULL, as it is to the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Create { name: String, connect_user: String, start_scn: Option<Scn> },
    AddTables { name: String, tables: String, schemas: String },
    DropTables { name: String, tables: String, schemas: String },
    SetParameter { name: String, parameter: String, value: String },
    Start { name: String },
    Test { name: String, target_scn: Scn },
    Stop { name: String, force: bool },
    Drop { name: String },
}

impl Call {
    /// CREATE with its defaults: any user, from now.
    pub fn create(name: &str) -> Self {
        Self::Create { name: name.into(), connect_user: String::new(), start_scn: None }
    }

    pub fn service(&self) -> &str {
        match self {
            Self::Create { name, .. }
            | Self::AddTables { name, .. }
            | Self::DropTables { name, .. }
            | Self::SetParameter { name, .. }
            | Self::Start { name }
            | Self::Test { name, .. }
            | Self::Stop { name, .. }
            | Self::Drop { name } => name,
        }
    }
}

/// An outcome, and how long the caller waits for it. Only TEST and a switchover take time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Reply {
    pub result: Result<()>,
    pub after: Millis,
}

impl From<Result<()>> for Reply {
    fn from(result: Result<()>) -> Self {
        Self { result, after: 0 }
    }
}
