//! Queries. The views that one names are copied into SQLite, which then judges and answers it.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{
    Connection,
    config::DbConfig,
    params_from_iter,
    types::{Value, ValueRef},
};
use yasim_model::{
    Code, Database, Error, Instance, Mode, ObjectName, Result, Scn, Timestamp,
    views::{self, Cell, Rows},
};
use yasim_wire::{Column, Response, Table};

use super::{
    functions,
    tokens::{Token, Tokens, syntax},
};

const VIEW_PREFIXES: [&str; 8] = ["V$", "GV$", "DBA_", "ALL_", "USER_", "ROLE_", "DUAL", "INFORMATION_SCHEMA."];

/// What SQLite calls the one table that a query may read.
const TABLE: &str = "the table";

pub(super) fn is_view(name: &str) -> bool {
    VIEW_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub struct Query {
    /// In SQLite's spelling.
    sql: String,
    /// The names in it that may be views.
    pub views: BTreeSet<String>,
    /// The table that it reads `BEAT_AT` from.
    heartbeat: Option<ObjectName>,
}

impl Query {
    /// What a fault can name: each of its views, and `UNION` if it has one.
    pub fn subjects(&self) -> impl Iterator<Item = String> {
        self.views.iter().cloned().chain(self.sql.contains(" UNION ").then(|| "UNION".into()))
    }

    pub(super) fn read(tokens: &mut Tokens, user: &str, database: &Database) -> Result<Self> {
        let (mut parts, mut views) = (Vec::new(), BTreeSet::new());
        let mut heartbeat = None;
        let mut names_beat_at = false;
        while tokens.peek().is_some_and(|token| *token != Token::Symbol(";")) {
            if heartbeat.is_none() && names_beat_at && tokens.eat("FROM") {
                heartbeat = Some(tokens.object_name(user)?);
                parts.extend(["FROM".into(), format!("\"{TABLE}\"")]);
                continue;
            }
            if tokens.eat("SYSDATE") {
                add_date(&mut parts, tokens, database.date())?;
                continue;
            }
            let in_sys = tokens.eat("SYS .");
            let in_information_schema = tokens.eat("INFORMATION_SCHEMA .");
            let token = match tokens.take().ok_or_else(|| tokens.unexpected())? {
                // A V$ view is a synonym of a V_$ view in SYS.
                Token::Word(name) if in_sys => Token::Word(name.replace("V_$", "V$")),
                Token::Word(name) if in_information_schema => Token::Quoted(format!("INFORMATION_SCHEMA.{name}")),
                token => token,
            };
            if let Token::Word(name) | Token::Quoted(name) = &token {
                let name = name.to_ascii_uppercase();
                if name.starts_with("SQLITE_") || name.starts_with("PRAGMA_") {
                    return Err(Code::NO_SUCH_TABLE.typical());
                }
                if is_view(&name) {
                    views.insert(name);
                }
            }
            let part = match token {
                Token::Word(word) if !word.contains(['$', '#']) => word,
                Token::Word(name) | Token::Quoted(name) => format!("\"{name}\""),
                // In yashan mode the empty text is NULL, so comparing with it finds nothing.
                Token::Text(text) if text.is_empty() && database.config().mode == Mode::Yashan => "NULL".into(),
                Token::Text(text) => format!("'{}'", text.replace('\'', "''")),
                Token::Number(number) => number,
                Token::Symbol(symbol) => symbol.into(),
            };
            names_beat_at |= part == "BEAT_AT";
            parts.push(part);
        }
        if tokens.mode == Mode::Yashan && !parts.iter().any(|part| part == "FROM") {
            return Err(syntax("a query needs FROM"));
        }
        Ok(Self { sql: parts.join(" "), views, heartbeat })
    }
}

/// Adds `SYSDATE` to a query. SQLite would calculate with a date as with its year, so only `COLUMN - SYSDATE` passes.
fn add_date(parts: &mut Vec<String>, rest: &Tokens, date: Timestamp) -> Result<()> {
    if matches!(rest.peek(), Some(Token::Symbol("+" | "-"))) {
        return Err(syntax("the simulator calculates only COLUMN - SYSDATE"));
    }
    let part = match parts.pop_if(|part| part == "-").and_then(|_| parts.pop()) {
        Some(column) => format!("(julianday({column}) - julianday('{date}'))"),
        None => format!("'{date}'"),
    };
    parts.push(part);
    Ok(())
}

pub struct Engine {
    sqlite: Connection,
    /// The views that have a table, each with the revision of its contents if it has revisions.
    loaded: HashMap<String, Option<Scn>>,
}

impl Engine {
    pub fn new(database: &Database) -> rusqlite::Result<Self> {
        let sqlite = Connection::open_in_memory()?;
        // SQLite would otherwise read a quoted name that it does not know as a text.
        sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        sqlite.execute_batch("PRAGMA case_sensitive_like = ON; PRAGMA temp_store = MEMORY")?;
        functions::register(&sqlite, database.group_id())?;
        Ok(Self { sqlite, loaded: HashMap::new() })
    }

    pub fn run(&mut self, database: &Database, instance: Instance, user: &str, query: &Query) -> Result<Response> {
        database.check_readable(instance)?;
        if let Some(table) = &query.heartbeat {
            let row = database.beat_at(instance, user, table)?;
            let rows = Rows {
                columns: [("ID", true), ("BEAT_AT", false)]
                    .map(|(name, integer)| views::Column { name, integer })
                    .into(),
                rows: row.iter().map(|at| vec![Cell::Integer(1), Cell::Text(at.to_string())]).collect(),
            };
            self.load(TABLE, None, &rows).map_err(translate)?;
        }
        for view in &query.views {
            let revision = database.revision(instance, view);
            let fresh = revision.is_some() && self.loaded.get(view) == Some(&revision);
            if fresh && database.may_select(user, view) {
                continue;
            }
            match database.select(instance, user, view) {
                Ok(rows) => self.load(view, revision, &rows),
                // Without its table, SQLite refuses the name if it was meant as a view.
                Err(_) => self.unload(view),
            }
            .map_err(translate)?;
        }
        self.answer(&query.sql).map_err(translate)
    }

    fn load(&mut self, view: &str, revision: Option<Scn>, Rows { columns, rows }: &Rows) -> rusqlite::Result<()> {
        let transaction = self.sqlite.transaction()?;
        if self.loaded.contains_key(view) {
            transaction.execute(&format!("DELETE FROM \"{view}\""), [])?;
        } else {
            let kind = |integer| if integer { "INTEGER" } else { "TEXT" };
            let list: Vec<_> = columns.iter().map(|c| format!("\"{}\" {}", c.name, kind(c.integer))).collect();
            transaction.execute(&format!("CREATE TABLE \"{view}\" ({})", list.join(", ")), [])?;
            // Without it, a correlated subquery would be quadratic, and one service's list would cost as much as all.
            let key = if view == "DBA_YSTREAM_TABLES" { "SERVER_ID" } else { "TABLE_NAME" };
            if columns.iter().any(|column| column.name == key) {
                transaction.execute(&format!("CREATE INDEX \"{view} INDEX\" ON \"{view}\" ({key})"), [])?;
            }
        }
        let markers = vec!["?"; columns.len()].join(", ");
        let mut insert = transaction.prepare(&format!("INSERT INTO \"{view}\" VALUES ({markers})"))?;
        for row in rows {
            insert.execute(params_from_iter(row.iter().map(|cell| match cell {
                Cell::Null => ValueRef::Null,
                Cell::Integer(number) => ValueRef::Integer(*number),
                Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            })))?;
        }
        drop(insert);
        transaction.commit()?;
        self.loaded.insert(view.into(), revision);
        Ok(())
    }

    fn unload(&mut self, view: &str) -> rusqlite::Result<()> {
        match self.loaded.remove(view) {
            Some(_) => self.sqlite.execute_batch(&format!("DROP TABLE \"{view}\"")),
            None => Ok(()),
        }
    }

    fn answer(&self, sql: &str) -> rusqlite::Result<Response> {
        let mut statement = self.sqlite.prepare(sql)?;
        if !statement.readonly() {
            return Err(rusqlite::Error::InvalidQuery);
        }
        let mut columns: Vec<_> =
            statement.column_names().map(|name| Column { name: name.into(), integer: true }).collect();
        let (mut rows, mut cells) = (statement.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            for (index, column) in columns.iter_mut().enumerate() {
                let value = row.get(index)?;
                column.integer &= matches!(value, Value::Integer(_) | Value::Null);
                cells.push(functions::text(value));
            }
        }
        Ok(Response::Rows(Table { columns, cells, garbled: None }))
    }
}

fn translate(error: rusqlite::Error) -> Error {
    let text = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    };
    if text.starts_with("no such table") {
        Code::NO_SUCH_TABLE.typical()
    } else if text.starts_with("no such") {
        Code::INVALID_IDENTIFIER.error(format!("invalid identifier: {text}"))
    } else {
        syntax(text)
    }
}
