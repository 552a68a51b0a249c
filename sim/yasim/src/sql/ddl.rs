//! The statements with which a DBA prepares a database.

use yasim_model::{Access, Code, Ddl, Health, Logging, Result, SYS, Table, TableType};

use super::{
    select::is_view,
    tokens::{Token, Tokens, syntax},
};

pub fn read(tokens: &mut Tokens, user: &str) -> Result<Ddl> {
    Ok(if tokens.eat("ALTER DATABASE") {
        alter_database(tokens)?
    } else if tokens.eat("ALTER SYSTEM SET STREAM_POOL_SIZE =") {
        let size = tokens.verbatim()?;
        let _ = tokens.eat("SCOPE = BOTH") || tokens.eat("SCOPE = MEMORY");
        Ddl::SetStreamPool(size)
    } else if tokens.eat("ALTER SYSTEM IGNORE STANDBY MISMATCHED REDO") {
        Ddl::Fix(Health::RedoMismatch)
    } else if tokens.eat("ALTER TABLE") {
        alter_table(tokens, user)?
    } else if tokens.eat("CREATE TABLE") {
        Ddl::CreateTable(tokens.object_name(user)?, table(tokens)?)
    } else if tokens.eat("DROP TABLE") {
        let name = tokens.object_name(user)?;
        tokens.eat("PURGE");
        Ddl::DropTable(name)
    } else if tokens.eat("TRUNCATE TABLE") {
        Ddl::Truncate(tokens.object_name(user)?)
    } else if tokens.eat("CREATE SEQUENCE") {
        Ddl::CreateSequence { name: tokens.object_name(user)?, ordered: order(tokens).unwrap_or(false) }
    } else if tokens.eat("ALTER SEQUENCE") {
        let name = tokens.object_name(user)?;
        Ddl::AlterSequence { name, ordered: order(tokens).ok_or_else(|| tokens.unexpected())? }
    } else if tokens.eat("DROP SEQUENCE") {
        Ddl::DropSequence(tokens.object_name(user)?)
    } else if tokens.eat("GRANT") {
        grant(tokens, user, true)?
    } else if tokens.eat("REVOKE") {
        grant(tokens, user, false)?
    } else if tokens.eat("CREATE USER") {
        let user = tokens.name()?;
        tokens.expect("IDENTIFIED BY")?;
        Ddl::CreateUser { user, password: tokens.verbatim()? }
    } else {
        tokens.expect("ALTER USER")?;
        let user = tokens.name()?;
        if tokens.eat("IDENTIFIED BY") {
            Ddl::SetPassword { user, password: tokens.verbatim()? }
        } else if tokens.eat("ACCOUNT LOCK") {
            Ddl::SetLocked { user, locked: true }
        } else {
            tokens.expect("ACCOUNT UNLOCK")?;
            Ddl::SetLocked { user, locked: false }
        }
    })
}

fn alter_table(tokens: &mut Tokens, user: &str) -> Result<Ddl> {
    let name = tokens.object_name(user)?;
    if tokens.eat("MODIFY") {
        let column = tokens.name()?;
        tokens.expect("DROP IDENTITY")?;
        return Ok(Ddl::DropIdentity(name, column));
    }
    if let Some(word) = ["LOGGING", "NOLOGGING"].into_iter().find(|word| tokens.eat(word)) {
        return Ok(Ddl::SetNologging(name, word == "NOLOGGING"));
    }
    if tokens.eat("DROP COLUMN") {
        return Ok(Ddl::DropColumn(name, tokens.name()?));
    }
    let add = add_or_drop(tokens)?;
    tokens.expect("DATA")?;
    let kind = logging(tokens)?;
    Ok(Ddl::SetTableLogging(name, add.then(|| kind.ok_or_else(|| tokens.unexpected())).transpose()?))
}

fn alter_database(tokens: &mut Tokens) -> Result<Ddl> {
    if tokens.eat("ARCHIVELOG") {
        return Ok(Ddl::Archivelog);
    }
    if tokens.eat("CONVERT TO NORMAL") {
        return Ok(Ddl::Fix(Health::Abnormal));
    }
    if tokens.eat("OPEN") {
        return Ok(Ddl::Open);
    }
    let add = add_or_drop(tokens)?;
    if tokens.eat("TABLE TYPE (") {
        let mut types = vec![table_type(tokens)?];
        while tokens.eat(",") {
            types.push(table_type(tokens)?);
        }
        tokens.expect(")")?;
        return Ok(if add { Ddl::AddLoggedTypes(types) } else { Ddl::DropLoggedTypes(types) });
    }
    tokens.expect("DATA")?;
    match logging(tokens)? {
        kind if !add => Ok(Ddl::DropDatabaseLogging(kind)),
        Some(kind @ (Logging::All | Logging::PrimaryKey)) => Ok(Ddl::AddDatabaseLogging(kind)),
        _ => Err(syntax("expected (ALL) COLUMNS or (PRIMARY KEY) COLUMNS")),
    }
}

/// Reads up to `SUPPLEMENTAL LOG`, and says whether it is to be added.
fn add_or_drop(tokens: &mut Tokens) -> Result<bool> {
    let add = tokens.eat("ADD");
    tokens.expect(if add { "SUPPLEMENTAL LOG" } else { "DROP SUPPLEMENTAL LOG" })?;
    Ok(add)
}

fn logging(tokens: &mut Tokens) -> Result<Option<Logging>> {
    if !tokens.eat("(") {
        return Ok(None);
    }
    let kinds = [Logging::All, Logging::PrimaryKey, Logging::Unique];
    let kind = kinds.into_iter().find(|kind| tokens.eat(kind.name()));
    let kind = kind.ok_or_else(|| tokens.unexpected())?;
    tokens.expect(") COLUMNS")?;
    Ok(Some(kind))
}

fn table_type(tokens: &mut Tokens) -> Result<TableType> {
    tokens.word()?.parse().map_err(|reason| Code::SYNTAX.error(reason))
}

fn order(tokens: &mut Tokens) -> Option<bool> {
    if tokens.eat("ORDER") { Some(true) } else { tokens.eat("NOORDER").then_some(false) }
}

/// Skims a table's definition for what matters to YStream.
fn table(tokens: &mut Tokens) -> Result<Table> {
    tokens.expect("(")?;
    let (mut table, mut depth) = (Table::default(), 1);
    while depth > 0 {
        match tokens.take().ok_or_else(|| tokens.unexpected())? {
            Token::Symbol("(") => depth += 1,
            Token::Symbol(")") => depth -= 1,
            Token::Word(word) if word == "IDENTITY" => table.identity = true,
            Token::Word(word) if word == "VIRTUAL" => table.virtual_column = true,
            Token::Word(word) if word == "ENCRYPT" => table.encrypted_column = true,
            Token::Word(word) if word == "BEAT_AT" => table.heartbeat = true,
            _ => {}
        }
    }
    if tokens.eat("ORGANIZATION") {
        table.kind = table_type(tokens)?;
    }
    table.nologging = tokens.eat("NOLOGGING");
    Ok(table)
}

/// Reads what follows `GRANT`, or `REVOKE`.
fn grant(tokens: &mut Tokens, user: &str, held: bool) -> Result<Ddl> {
    let until = if held { "TO" } else { "FROM" };
    let on_object = [("SELECT ON", Access::Select), ("UPDATE ON", Access::Update)];
    let grants = if let Some((_, access)) = on_object.into_iter().find(|(words, _)| tokens.eat(words)) {
        let table = tokens.object_name(user)?;
        tokens.expect(until)?;
        // A V$ view is a synonym, and the grant may name the V_$ view behind it.
        let view = table.name.replace("V_$", "V$");
        let is_view = [SYS, user].contains(&&*table.owner) && is_view(&view);
        if !is_view || access != Access::Select {
            return Ok(Ddl::SetAccess { table, user: tokens.name()?, access, held });
        }
        vec![format!("SELECT ON {view}")]
    } else {
        privileges(tokens, until)?
    };
    let user = tokens.name()?;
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
