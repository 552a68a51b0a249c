//! The rows of the application's tables: what each numbered change does to them, as records and as a snapshot.
//!
//! Nothing is stored. Of five changes, three insert a row whose `ID` is the change's number. The fourth updates
//! `DATA` of the second row, and the fifth deletes the third row.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Access, Batch, Client, Code, Database, Instance, Logging, ObjectName, Offset, Point, Result, Scn, Timestamp,
    dictionary::{Dictionary, StoredTable},
    error::require,
    scn_at,
};

/// A row's columns, by name.
pub type Values = BTreeMap<&'static str, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Operation {
    Insert,
    Update,
    Delete,
    Truncate,
}

/// One change of one row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Record {
    /// The SCN of its commit.
    pub scn: Scn,
    /// Its place among the records with that SCN.
    pub row: usize,
    pub owner: String,
    pub table: String,
    pub operation: Operation,
    /// The columns that supplemental logging keeps of the row as it was.
    pub old: Values,
    /// The columns that the statement has set.
    pub new: Values,
}

/// A table as of one SCN.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub columns: &'static [&'static str],
    pub rows: Vec<Values>,
}

struct Edit {
    operation: Operation,
    old: Values,
    new: Values,
}

fn inserted(id: i64) -> Values {
    [("ID", id.to_string()), ("DATA", format!("new {id}")), ("NOTE", format!("note {id}"))].into()
}

fn beat(scn: Scn) -> Values {
    [("ID", "1".into()), ("BEAT_AT", Timestamp::of(scn).to_string())].into()
}

/// What a change does to a table that was empty after the change `emptied`.
fn edit(change: i64, emptied: i64) -> Option<Edit> {
    let earlier = change - 2;
    match change % 5 {
        1..=3 => Some(Edit { operation: Operation::Insert, old: Values::new(), new: inserted(change) }),
        _ if earlier <= emptied => None,
        4 => {
            let new = [("DATA", format!("changed {earlier}"))].into();
            Some(Edit { operation: Operation::Update, old: inserted(earlier), new })
        }
        _ => Some(Edit { operation: Operation::Delete, old: inserted(earlier), new: Values::new() }),
    }
}

impl Dictionary {
    fn logs_all_columns(&self, stored: &StoredTable) -> bool {
        let by_database = self.logging.contains(&Logging::All) && self.logged_types.contains(&stored.table.kind);
        by_database || stored.table.logging == Some(Logging::All)
    }
}

impl Database {
    /// Attaches a client that gives the SCN of the first commit that it wants, as the vendor's API does.
    pub fn attach_at(&mut self, instance: Instance, name: &str, login: (&str, &str), position: Scn) -> Result<Client> {
        let service = self.site(instance).catalog.service(name).ok();
        let offset = service.map(|service| Offset { origin: service.created, scn: position - 1, change: 0 });
        let is_early = service.is_some_and(|service| position < service.start_scn);
        if is_early && self.reads(Point::EarlyPositionRefused) {
            self.login(instance, login.0, login.1)?;
            return Err(Code::CHECK_FAILED.error(format!("position {position} is before the start of {name}")));
        }
        self.attach(instance, name, login, offset)
    }

    /// The records of a batch that the client has just received, in the order of their positions.
    pub fn records(&self, client: Client, batch: &Batch) -> Vec<Record> {
        let catalog = &self.site(client.instance).catalog;
        let Some(service) = catalog.created_at(batch.from.origin) else {
            return Vec::new();
        };
        let mut records = Vec::new();
        for name in self.captured_tables(catalog, service) {
            let stored = &catalog.dictionary.tables[name];
            // A table's place does not depend on the scope, so a position keeps its meaning after an edit.
            let row = catalog.dictionary.tables.range(..name).count();
            for (scn, Edit { operation, mut old, new }) in self.edits(client.instance, name, stored, batch) {
                if !catalog.dictionary.logs_all_columns(stored) {
                    old.retain(|column, _| *column == "ID" || new.contains_key(column));
                }
                let (owner, table) = (name.owner.to_string(), name.name.to_string());
                records.push(Record { scn, row, owner, table, operation, old, new });
            }
        }
        records.sort_by_key(|record| (record.scn, record.row));
        records
    }

    fn edits(&self, instance: Instance, name: &ObjectName, stored: &StoredTable, batch: &Batch) -> Vec<(Scn, Edit)> {
        let is_in_batch = |scn: &Scn| batch.from.scn < *scn && *scn <= batch.to.scn;
        let mut edits = Vec::new();
        if stored.table.heartbeat {
            for pair in self.site(instance).writes.until(name, batch.to.scn).windows(2) {
                if is_in_batch(&pair[1]) {
                    let update = Edit { operation: Operation::Update, old: beat(pair[0]), new: beat(pair[1]) };
                    edits.push((pair[1], update));
                }
            }
            return edits;
        }
        let first = batch.from.change.max(self.traffic.changes_until(stored.created)) + 1;
        for change in first..=batch.to.change {
            let scn = self.traffic.scn_of(change);
            let emptied = stored.truncated.filter(|truncated| *truncated < scn).unwrap_or(stored.created);
            edits.extend(edit(change, self.traffic.changes_until(emptied)).map(|edit| (scn, edit)));
        }
        if let Some(scn) = stored.truncated.filter(is_in_batch) {
            edits.push((scn, Edit { operation: Operation::Truncate, old: Values::new(), new: Values::new() }));
        }
        edits
    }

    /// `SELECT * FROM table AS OF SCN scn`.
    pub fn contents(&self, instance: Instance, user: &str, name: &ObjectName, scn: Scn) -> Result<Contents> {
        require(!self.config.basic_edition, Code::NOT_IN_EDITION)?;
        self.check_readable(instance)?;
        let site = self.site(instance);
        let stored = site.catalog.dictionary.tables.get(name);
        let stored = stored.filter(|_| self.sees(instance, user, name)).ok_or_else(|| Code::NO_SUCH_TABLE.typical())?;
        let may_read = self.may_access(instance, user, name, Some(Access::Select));
        require(may_read && self.holds(user, "FLASHBACK ANY TABLE"), Code::NO_PRIVILEGE)?;
        let emptied = stored.truncated.unwrap_or(stored.created);
        require(scn >= emptied.max(scn_at(self.now - self.config.undo_retention)), Code::SNAPSHOT_TOO_OLD)?;
        let scn = scn.min(site.applied);

        if stored.table.heartbeat {
            let last = site.writes.until(name, scn).last().filter(|_| stored.has_row);
            return Ok(Contents { columns: &["ID", "BEAT_AT"], rows: last.map(|at| beat(*at)).into_iter().collect() });
        }
        let emptied = self.traffic.changes_until(emptied);
        let mut rows = BTreeMap::new();
        for change in emptied + 1..=self.traffic.changes_until(scn) {
            match edit(change, emptied) {
                Some(Edit { operation: Operation::Insert, new, .. }) => rows.insert(change, new),
                Some(Edit { operation: Operation::Update, mut old, new }) => {
                    old.extend(new);
                    rows.insert(change - 2, old)
                }
                Some(_) => rows.remove(&(change - 2)),
                None => None,
            };
        }
        Ok(Contents { columns: &["ID", "DATA", "NOTE"], rows: rows.into_values().collect() })
    }
}
