//! A session's SQL syntax. In mysql mode a session starts in mysql syntax, where `"TYPE"` is a string and no column.

use super::{
    error::{Class, DbError},
    grants,
    rows::{Answer, single},
    session::Session,
};
use crate::api::Mode;

const PARAMETER: &str = "SELECT VALUE FROM V$PARAMETER WHERE NAME = 'COMPAT_VECTOR'";
/// It needs no grant, and works only in mysql syntax.
const PROBE: &str = "SELECT \"mysql\" FROM DUAL";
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
    syntax: Mode,
    reads_parameters: bool,
}

impl Session {
    /// Puts the session into this syntax. After an error, it is of no more use.
    pub async fn enter(&mut self, syntax: Mode) -> Result<(), DbError> {
        let known = match self.known {
            Some(known) => known,
            None => self.find_mode().await?,
        };
        self.known = Some(known);
        if known.mode == Mode::Mysql && self.through_odbc {
            let why = "the database is in mysql mode, which YashanDB's ODBC driver does not support";
            return Err(self.signed(DbError::new(Class::Driver, why)));
        }
        if known.syntax == syntax {
            return Ok(());
        }
        let [answer] = self.ask_as_it_is([&switch_to(syntax)]).await?;
        answer.map_err(|error| with_grants(error, known))?;
        self.known = Some(Known { syntax, ..known });
        Ok(())
    }

    async fn find_mode(&mut self) -> Result<Known, DbError> {
        let [parameter] = self.ask_as_it_is([PARAMETER]).await?;
        let reads_parameters = parameter.is_ok();
        let mut value = cell(parameter)?;
        if value.is_none() {
            let [probe] = self.ask_as_it_is([PROBE]).await?;
            value = cell(probe)?;
        }
        let mode =
            if value.is_some_and(|value| value.eq_ignore_ascii_case("mysql")) { Mode::Mysql } else { Mode::Yashan };
        Ok(Known { mode, syntax: mode, reads_parameters })
    }
}

/// `None` if there is none, or the query was refused. An instance that is busy has refused nothing.
fn cell(answer: Answer) -> Result<Option<String>, DbError> {
    match single(answer) {
        Ok([value]) => Ok(Some(value)),
        Err(error) if error.is_transient() => Err(error),
        Err(_) => Ok(None),
    }
}

/// Without the switch no view can be read, so a refusal counts as a closed view.
fn with_grants(error: DbError, known: Known) -> DbError {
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
