//! SQL: tells the kinds of statement apart, and hands each to what understands it.

mod call;
mod ddl;
mod dml;
mod flashback;
mod functions;
mod select;
mod tokens;

use yasim_model::{Ddl, Point, Readings, Result};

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
    Ddl(Ddl),
    Dml(Dml),
}

pub fn parse(sql: &str, parameters: &[Option<String>], user: &str, readings: Readings) -> Result<Statement> {
    let mut tokens = Tokens::new(sql)?;
    let has_markers = tokens.bind(parameters)?;
    let statement = if let Some(query) = Flashback::read(&mut tokens, user)? {
        Statement::Flashback(query)
    } else if matches!(tokens.peek(), Some(Token::Word(word)) if word == "SELECT" || word == "WITH") {
        Statement::Select(Query::read(&mut tokens, user)?)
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
    } else if let Some(dml) = Dml::read(&mut tokens, user)? {
        Statement::Dml(dml)
    } else {
        Statement::Ddl(ddl::read(&mut tokens, user)?)
    };
    tokens.expect_end()?;
    Ok(statement)
}
