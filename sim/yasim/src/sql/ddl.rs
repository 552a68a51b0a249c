//! The statements with which a DBA prepares a database.

use yasim_model::{Code, Ddl, Health, Logging, Mode, Reach, Result, Table, TableType};

use super::{
    tokens::{Token, Tokens, syntax},
    users,
};

pub fn read(tokens: &mut Tokens, user: &str, default_type: TableType) -> Result<Ddl> {
    Ok(if tokens.eat("ALTER DATABASE") {
        alter_database(tokens)?
    } else if tokens.eat("ALTER SYSTEM SET") {
        set_system(tokens)?
    } else if tokens.eat("ALTER SYSTEM IGNORE STANDBY MISMATCHED REDO") {
        Ddl::Fix(Health::RedoMismatch)
    } else if tokens.eat("ALTER TABLE") {
        alter_table(tokens, user)?
    } else if tokens.eat("CREATE TABLE") {
        Ddl::CreateTable(tokens.object_name(user)?, table(tokens, default_type)?)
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
    } else {
        users::read(tokens, user)?
    })
}

fn set_system(tokens: &mut Tokens) -> Result<Ddl> {
    let name = tokens.word()?;
    tokens.expect("=")?;
    let value = tokens.verbatim()?;
    let reach = if tokens.eat("SCOPE = MEMORY") {
        Reach::Memory
    } else if tokens.eat("SCOPE = SPFILE") {
        Reach::Spfile
    } else {
        tokens.eat("SCOPE = BOTH");
        Reach::Both
    };
    Ok(Ddl::SetSystem { name, value, reach })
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
fn table(tokens: &mut Tokens, default_type: TableType) -> Result<Table> {
    tokens.expect("(")?;
    let (mut table, mut depth) = (Table { kind: default_type, ..Table::default() }, 1);
    while depth > 0 {
        match tokens.take().ok_or_else(|| tokens.unexpected())? {
            Token::Symbol("(") => depth += 1,
            Token::Symbol(")") => depth -= 1,
            Token::Word(word) if word == "IDENTITY" => table.identity = true,
            Token::Word(word) if word == "AUTO_INCREMENT" && tokens.mode == Mode::Yashan => {
                return Err(syntax("unexpected word AUTO_INCREMENT"));
            }
            Token::Word(word) if word == "AUTO_INCREMENT" => table.auto_increment = true,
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
