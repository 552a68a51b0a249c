//! The application's work: numbered changes, and the transactions that matter at a start point.

use std::ops::Range;

use crate::{Database, Millis, ObjectName, Scn, scn_at, time::time_of};

/// A change writes one row to every table but a heartbeat table, and there is one this often.
const CHANGE_EVERY: Millis = 100;
/// A DDL transaction lasts four microseconds.
const DDL_LENGTH: Scn = 4 << 12;

#[derive(Clone, Debug)]
pub(crate) struct Traffic {
    wanted: bool,
    /// When changes were made. They are counted and never stored, so time costs nothing.
    busy: Vec<Range<Millis>>,
    ddl: Vec<Range<Scn>>,
    /// Long transactions. One that is open ends at `Scn::MAX`.
    pub transactions: Vec<Range<Scn>>,
}

impl Traffic {
    pub fn new(now: Millis) -> Self {
        let mut traffic = Self { wanted: true, busy: Vec::new(), ddl: Vec::new(), transactions: Vec::new() };
        traffic.follow(now, true);
        traffic
    }

    /// Pauses or resumes: nothing changes while the primary is away.
    pub fn follow(&mut self, now: Millis, primary_open: bool) {
        let flowing = self.busy.last_mut().filter(|span| span.end == Millis::MAX);
        match (flowing, self.wanted && primary_open) {
            (Some(span), false) => span.end = now,
            (None, true) => self.busy.push(now..Millis::MAX),
            _ => {}
        }
    }

    /// The number of the last change up to an SCN.
    pub fn changes_until(&self, scn: Scn) -> i64 {
        let time = time_of(scn);
        self.busy.iter().map(|span| (span.end.min(time) - span.start).max(0) / CHANGE_EVERY).sum()
    }

    /// The SCN at which a change is committed.
    pub fn scn_of(&self, change: i64) -> Scn {
        let mut left = change;
        for span in &self.busy {
            let made = (span.end - span.start) / CHANGE_EVERY;
            if left <= made {
                return scn_at(span.start + left * CHANGE_EVERY);
            }
            left -= made;
        }
        Scn::MAX
    }

    /// Forgets the changes after an SCN, so that their numbers are given out again.
    pub fn lose_after(&mut self, scn: Scn) {
        let time = time_of(scn);
        self.busy.retain(|span| span.start < time);
        if let Some(span) = self.busy.last_mut() {
            span.end = span.end.min(time);
        }
    }

    /// The commit of the DDL transaction that an SCN lies in.
    pub fn ddl_around(&self, scn: Scn) -> Option<Scn> {
        self.ddl.iter().find(|ddl| ddl.start < scn && scn < ddl.end).map(|ddl| ddl.end)
    }
}

impl Database {
    /// With traffic off the tables are quiet, while SCNs and archives go on.
    pub fn set_traffic(&mut self, on: bool) {
        self.traffic.wanted = on;
        self.settle();
    }

    /// Runs a DDL transaction on `SALES.ORDERS`, and returns an SCN in the middle of it.
    pub fn ddl_transaction(&mut self) -> Scn {
        let begin = self.scn;
        self.scn += DDL_LENGTH;
        self.traffic.ddl.push(begin..self.scn);
        self.settle();
        begin + DDL_LENGTH / 2
    }

    /// The table that DDL transactions alter.
    pub(crate) fn altered_table(&self) -> ObjectName {
        self.config.stored_object("SALES", "ORDERS")
    }

    pub fn open_transaction(&mut self) {
        self.traffic.transactions.push(self.scn..Scn::MAX);
        self.scn += 1;
        self.settle();
    }

    /// Commits every open transaction.
    pub fn close_transactions(&mut self) {
        self.scn += 1;
        for transaction in &mut self.traffic.transactions {
            transaction.end = transaction.end.min(self.scn);
        }
        self.settle();
    }
}
