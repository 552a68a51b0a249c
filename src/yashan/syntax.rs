//! A session's SQL syntax. In mysql mode a session starts in mysql syntax, where `"TYPE"` is a string and no column.

use super::{
    error::{Class, DbError},
    grants,
    rows::{Answer, single},
};
use crate::api::Mode;

pub(super) const PARAMETER: &str = "SELECT VALUE FROM V$PARAMETER WHERE NAME = 'COMPAT_VECTOR'";
/// It needs no grant, and works only in mysql syntax.
pub(super) const PROBE: &str = "SELECT \"mysql\" FROM DUAL";
/// The manual describes this view only for mysql syntax.
pub const MYSQL_TABLES: &str = "SELECT TABLE_SCHEMA, TABLE_NAME, AUTO_INCREMENT FROM INFORMATION_SCHEMA.TABLES";

pub fn switch_to(syntax: Mode) -> String {
    format!("ALTER SESSION SET COMPAT_VECTOR = {syntax}")
}

/// The syntax that one of our statements is written in.
pub(super) fn of_statement(statement: &str) -> Mode {
    if statement.starts_with(MYSQL_TABLES) { Mode::Mysql } else { Mode::Yashan }
}

/// What a session has learnt about its database.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub mode: Mode,
    /// The syntax that the session is in now.
    pub syntax: Mode,
    pub reads_parameters: bool,
}

/// `None` if there is none, or the query was refused. An instance that is busy has refused nothing.
pub(super) fn cell(answer: Answer) -> Result<Option<String>, DbError> {
    match single(answer) {
        Ok([value]) => Ok(Some(value)),
        Err(error) if error.is_transient() => Err(error),
        Err(_) => Ok(None),
    }
}

/// Without the switch no view can be read, so a refusal counts as a closed view.
pub(super) fn with_grants(error: DbError, known: Known) -> DbError {
    if error.class != Class::Privilege {
        return error;
    }
    let mut grants = vec![grants::ALTER_SESSION.to_owned()];
    if !known.reads_parameters {
        grants.extend(grants::beyond_login());
    }
    let message = format!("in mysql mode, a session has to switch to yashan syntax first: {error}");
    DbError { class: Class::NoView, message, grants, ..error }
}
