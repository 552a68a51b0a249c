//! SQL: tells the kinds of statement apart, and hands each to what understands it.

mod call;
mod ddl;
mod dml;
mod flashback;
mod functions;
mod select;
mod tokens;
mod users;

use yasim_model::{Database, Ddl, Mode, Point, Result, Session};

pub use call::{Invocation, PROCEDURES};
pub use dml::Dml;
pub use flashback::Flashback;
pub use select::{Engine, Query};
use tokens::{Token, Tokens, syntax};

pub enum Statement {
    Select(Query),
    Flashback(Flashback),
    Call(Invocation),
    Switchover,
    SetSyntax(Mode),
    Ddl(Ddl),
    Dml(Dml),
}

impl Statement {
    /// Administration needs yashan syntax.
    fn is_in_mysql_syntax(&self) -> bool {
        match self {
            Self::Select(_) | Self::Call(_) | Self::SetSyntax(_) | Self::Dml(_) => true,
            Self::Flashback(_) | Self::Switchover => false,
            Self::Ddl(ddl) => matches!(
                ddl,
                Ddl::CreateTable(..)
                    | Ddl::DropTable(_)
                    | Ddl::Truncate(_)
                    | Ddl::SetAccess { .. }
                    | Ddl::CreateUser { profile: None, .. }
                    | Ddl::SetPassword { .. }
                    | Ddl::SetLocked { .. }
                    | Ddl::ExpirePassword(_)
            ),
        }
    }
}

pub fn parse(sql: &str, parameters: &[Option<String>], database: &Database, session: &Session) -> Result<Statement> {
    let any_case = session.syntax == Mode::Mysql || database.config().mysql_reads(Point::MysqlMatchesAnyCase);
    read(Tokens::new(sql, session.syntax, any_case.then_some(database))?, parameters, database, session)
}

/// For `yasim ctl sql`, so that one statement sets a test up in either mode.
pub fn parse_in_any_case(sql: &str, database: &Database, session: &Session) -> Result<Statement> {
    let any_case = database.config().mode == Mode::Mysql;
    read(Tokens::new(sql, session.syntax, any_case.then_some(database))?, &[], database, session)
}

fn read(
    mut tokens: Tokens,
    parameters: &[Option<String>],
    database: &Database,
    session: &Session,
) -> Result<Statement> {
    let user = &*session.user;
    let readings = database.config().readings;
    let has_markers = tokens.bind(parameters)?;
    let statement = if let Some(query) = Flashback::read(&mut tokens, user)? {
        Statement::Flashback(query)
    } else if matches!(tokens.peek(), Some(Token::Word(word)) if word == "SELECT" || word == "WITH") {
        Statement::Select(Query::read(&mut tokens, user, database)?)
    } else if tokens.eat("BEGIN") {
        if has_markers && !readings.has(Point::BlockMarkersAccepted) {
            return Err(syntax("a block takes no markers"));
        }
        let invocation = Invocation::read(&mut tokens)?;
        tokens.expect("; END ;")?;
        Statement::Call(invocation)
    } else if readings.has(Point::CallEscapeAccepted) && tokens.eat("{ CALL") {
        let invocation = Invocation::read(&mut tokens)?;
        tokens.expect("}")?;
        Statement::Call(invocation)
    } else if tokens.eat("ALTER DATABASE SWITCHOVER") {
        Statement::Switchover
    } else if tokens.eat("ALTER SESSION SET COMPAT_VECTOR =") {
        Statement::SetSyntax(tokens.verbatim()?.parse().map_err(syntax)?)
    } else if let Some(dml) = Dml::read(&mut tokens, user)? {
        Statement::Dml(dml)
    } else {
        Statement::Ddl(ddl::read(&mut tokens, user, database.default_table_type(session.instance))?)
    };
    tokens.expect_end()?;
    if session.syntax == Mode::Mysql && !statement.is_in_mysql_syntax() {
        return Err(syntax("unexpected statement"));
    }
    Ok(statement)
}
