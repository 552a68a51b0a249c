//! What a service owes its client, and the ways in which it can fail that.

use std::collections::BTreeMap;

use yasim_model::{Database, Delivery, Millis, Scn, ServiceTruth};

use super::tables::Tables;
use crate::{api::Gap, chaos::tables::object};

/// What the statuses have shown of a service's gaps.
#[derive(Clone, Default)]
pub struct Listed {
    pub open: Vec<Gap>,
    /// By id, each that was ever shown with its end.
    pub ended: BTreeMap<i64, Gap>,
    /// The highest that there ever was.
    pub last_id: i64,
}

/// What one service owes its client, and where it has failed.
#[derive(Clone, Default)]
pub struct Stream {
    /// The tables, each with the SCN from which it is owed. One is owed once the service has been offered or Ready with
    /// it, and until the spec leaves it out.
    pub owed: BTreeMap<&'static str, Scn>,
    pub whole_rows: bool,
    /// Its resource has accepted the transactions that were open at its start.
    pub skips_transactions: bool,
    pub losses: Vec<Loss>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// Its changes are not in the redo, or not in full, or YStream skips them.
    Unlogged(&'static str),
    /// The service does not have it. Its changes are lost when a client reads past them.
    Unlisted(&'static str),
    /// It was open at the start SCN, and still open when a client took its snapshot.
    Transaction,
    Failover,
    Restore,
}

#[derive(Clone, Copy, Debug)]
pub struct ScnRange {
    pub first: Scn,
    pub last: Scn,
}

#[derive(Clone, Debug)]
pub struct Loss {
    pub cause: Cause,
    pub began_at: Millis,
    /// What is lost, once something is.
    pub lost: Option<ScnRange>,
    pub goes_on: bool,
    /// A reading since has shown that it is over. Until then, a relapse is the same loss.
    pub seen_over: bool,
    /// The operator's last reading of the dictionary has it.
    pub in_dictionary: bool,
    pub shown_at: Option<Millis>,
    /// Since when every pass could have seen it.
    pub visible_since: Option<Millis>,
    /// The operator had the time to see it.
    pub overdue: bool,
    /// The lowest id that acknowledges it: that of the first gap to cover it, or else the next one.
    pub id: i64,
    pub reported: bool,
    /// When it began, this gap had its table and no end yet. Whoever acknowledged that one accepted this too.
    pub joins: Option<i64>,
    /// The standby that was promoted had been shown cut off then.
    pub cut_off_at: Option<Millis>,
    /// So many roles changed between two readings that it looks like a switchover.
    pub hidden: bool,
    /// The roles changed again before the next reading, so that did not show which standby was promoted.
    pub overtaken: bool,
}

impl Cause {
    pub fn table(self) -> Option<&'static str> {
        match self {
            Self::Unlogged(table) | Self::Unlisted(table) => Some(table),
            Self::Transaction | Self::Failover | Self::Restore => None,
        }
    }
}

impl Loss {
    pub fn new(cause: Cause, now: Millis, listed: &Listed) -> Self {
        let ongoing = listed.open.iter().filter(|gap| gap.to_scn.is_none() && is_about(gap, cause));
        Self {
            joins: ongoing.map(|gap| gap.id).min(),
            cause,
            began_at: now,
            lost: None,
            goes_on: false,
            seen_over: false,
            in_dictionary: false,
            shown_at: None,
            visible_since: None,
            overdue: false,
            id: listed.last_id + 1,
            reported: false,
            cut_off_at: None,
            hidden: false,
            overtaken: false,
        }
    }

    pub fn include(&mut self, from: Scn, to: Scn) {
        let lost = self.lost.get_or_insert(ScnRange { first: from, last: to });
        lost.first = lost.first.min(from);
        lost.last = lost.last.max(to);
    }
}

impl Stream {
    /// The loss of this cause that is not over for the operator, or a new one.
    pub fn current(&mut self, cause: Cause, now: Millis, listed: &Listed) -> &mut Loss {
        match self.losses.iter().position(|loss| loss.cause == cause && !loss.seen_over) {
            Some(index) => &mut self.losses[index],
            None => self.losses.push_mut(Loss::new(cause, now, listed)),
        }
    }

    /// The failovers that no reading has shown yet.
    pub fn unshown_failovers(&mut self) -> impl Iterator<Item = &mut Loss> {
        self.losses.iter_mut().filter(|loss| loss.cause == Cause::Failover && loss.shown_at.is_none())
    }

    pub fn suffers(&self, cause: Cause, database: &Database, tables: &Tables, service: &ServiceTruth) -> bool {
        let delivery = |table| if self.owed.contains_key(table) { tables.delivery(table) } else { None };
        match cause {
            Cause::Unlogged(table) => match delivery(table) {
                Some(Delivery::Nothing) => true,
                Some(Delivery::KeyOnly) => self.whole_rows,
                Some(Delivery::WholeRows) | None => false,
            },
            Cause::Unlisted(table) => delivery(table).is_some() && !service.covers(&object(table)),
            Cause::Transaction => straddles(database, service) && !self.skips_transactions,
            Cause::Failover | Cause::Restore => false,
        }
    }
}

/// Whether a transaction that began before the service's start is still open.
pub fn straddles(database: &Database, service: &ServiceTruth) -> bool {
    database.oldest_transaction().is_some_and(|began| began < service.start_scn)
}

/// Whether a gap has the tables that such a loss affects.
pub fn is_about(gap: &Gap, cause: Cause) -> bool {
    if gap.tables.is_empty() {
        return true;
    }
    let Some(table) = cause.table() else { return false };
    gap.tables.iter().any(|entry| match entry.strip_suffix('*') {
        Some(schema) => table.starts_with(schema),
        None => entry == table,
    })
}
