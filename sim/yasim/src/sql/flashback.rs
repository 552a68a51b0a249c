//! `SELECT * FROM table AS OF SCN n`: the one query that reads the rows of an application's table.

use yasim_model::{Database, Instance, ObjectName, Result, Scn};
use yasim_wire::{Column, Response, Table};

use super::tokens::{Tokens, syntax};

pub struct Flashback {
    table: ObjectName,
    scn: Scn,
}

impl Flashback {
    /// Takes nothing if the statement is another one.
    pub(super) fn read(tokens: &mut Tokens, user: &str) -> Result<Option<Self>> {
        let mut rest = tokens.clone();
        if !rest.eat("SELECT * FROM") {
            return Ok(None);
        }
        let table = match rest.object_name(user) {
            Ok(table) if rest.eat("AS OF SCN") => table,
            _ => return Ok(None),
        };
        let scn = rest.verbatim()?.parse().map_err(|_| syntax("an SCN is a number"))?;
        *tokens = rest;
        Ok(Some(Self { table, scn }))
    }

    pub fn run(&self, database: &Database, instance: Instance, user: &str) -> Result<Response> {
        let contents = database.contents(instance, user, &self.table, self.scn)?;
        let columns = contents.columns.iter().map(|name| Column { name: name.to_string(), integer: *name == "ID" });
        let cells = contents.rows.iter().flat_map(|row| contents.columns.iter().map(|name| row.get(name).cloned()));
        Ok(Response::Rows(Table { columns: columns.collect(), cells: cells.collect(), garbled: None }))
    }
}
