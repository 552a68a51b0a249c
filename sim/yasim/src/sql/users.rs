//! The statements about users, their profiles and their grants.

use yasim_model::{Access, Ddl, Limit, Limits, Result, SYS};

use super::{
    select::is_view,
    tokens::{Tokens, syntax},
};

pub fn read(tokens: &mut Tokens, user: &str) -> Result<Ddl> {
    Ok(if tokens.eat("GRANT") {
        grant(tokens, user, true)?
    } else if tokens.eat("REVOKE") {
        grant(tokens, user, false)?
    } else if tokens.eat("CREATE PROFILE") {
        Ddl::CreateProfile(tokens.name()?, limits(tokens)?)
    } else if tokens.eat("ALTER PROFILE") {
        Ddl::AlterProfile(tokens.word()?, limits(tokens)?)
    } else if tokens.eat("CREATE USER") {
        let user = tokens.user_name()?;
        tokens.expect("IDENTIFIED BY")?;
        let password = tokens.verbatim()?;
        let profile = if tokens.eat("PROFILE") { Some(tokens.word()?) } else { None };
        Ddl::CreateUser { user, password, profile }
    } else {
        tokens.expect("ALTER USER")?;
        alter_user(tokens)?
    })
}

fn alter_user(tokens: &mut Tokens) -> Result<Ddl> {
    let user = tokens.user_name()?;
    Ok(if tokens.eat("IDENTIFIED BY") {
        Ddl::SetPassword { user, password: tokens.verbatim()? }
    } else if tokens.eat("PASSWORD EXPIRE") {
        Ddl::ExpirePassword(user)
    } else if tokens.eat("PROFILE") {
        Ddl::SetProfile { user, profile: tokens.word()? }
    } else if tokens.eat("ACCOUNT LOCK") {
        Ddl::SetLocked { user, locked: true }
    } else {
        tokens.expect("ACCOUNT UNLOCK")?;
        Ddl::SetLocked { user, locked: false }
    })
}

fn limits(tokens: &mut Tokens) -> Result<Limits> {
    tokens.expect("LIMIT")?;
    let mut limits = Limits::new();
    while let Some(limit) = Limit::ALL.into_iter().find(|limit| tokens.eat(limit.name())) {
        let value = if tokens.eat("UNLIMITED") {
            None
        } else {
            Some(tokens.verbatim()?.parse().map_err(|_| syntax("a limit is a whole number or UNLIMITED"))?)
        };
        limits.insert(limit, value);
    }
    if limits.is_empty() { Err(tokens.unexpected()) } else { Ok(limits) }
}

/// Reads what follows `GRANT`, or `REVOKE`.
fn grant(tokens: &mut Tokens, user: &str, held: bool) -> Result<Ddl> {
    let until = if held { "TO" } else { "FROM" };
    let on_object = [("SELECT ON", Access::Select), ("UPDATE ON", Access::Update)];
    let grants = if let Some((_, access)) = on_object.into_iter().find(|(words, _)| tokens.eat(words)) {
        let table = tokens.written_object_name(user)?;
        tokens.expect(until)?;
        // A V$ view is a synonym, and the grant may name the V_$ view behind it.
        let view = table.name.replace("V_$", "V$");
        let is_view = [SYS, user].contains(&&*table.owner) && is_view(&view);
        if !is_view || access != Access::Select {
            return Ok(Ddl::SetAccess { table: tokens.find(table), user: tokens.user_name()?, access, held });
        }
        vec![format!("SELECT ON {view}")]
    } else {
        privileges(tokens, until)?
    };
    let user = tokens.user_name()?;
    Ok(if held { Ddl::Grant { grants, user } } else { Ddl::Revoke { grants, user } })
}

/// Reads a list of privileges and roles, and the keyword that ends it.
fn privileges(tokens: &mut Tokens, until: &str) -> Result<Vec<String>> {
    let (mut grants, mut words) = (Vec::new(), Vec::new());
    loop {
        words.push(tokens.word()?);
        let last = tokens.eat(until);
        if last || tokens.eat(",") {
            grants.push(std::mem::take(&mut words).join(" "));
        }
        if last {
            return Ok(grants);
        }
    }
}
