//! The changes that a stream has missed, or may have, and that nobody has acknowledged.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::history::is_default;
use crate::{api::GapCause, yashan::names::Scn};

/// These two bound the ledger. Past them, gaps merge and tables are only counted.
pub const OPEN_GAPS: usize = 8;
pub const GAP_TABLES: usize = 10;
/// Stands among a gap's tables for any table.
pub const ANY_TABLE: &str = "*.*";
/// An acknowledgement cannot push the ids past this, so they never run out.
const HIGHEST_RESERVED: i64 = 1_000_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gaps {
    /// In the order of their ids.
    #[serde(skip_serializing_if = "is_default")]
    pub open: Vec<Gap>,
    /// The next gap's id is higher than this.
    #[serde(skip_serializing_if = "is_default")]
    pub last_id: i64,
    /// The SCN of the last check that could see every fault of a table. It is saved only in passing.
    #[serde(skip_serializing_if = "is_default")]
    pub checked: Option<Scn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub id: i64,
    pub loss: Loss,
    pub tables: BTreeSet<String>,
    /// How many more it has, at most.
    pub more: usize,
    pub from: Scn,
    /// `None` while the loss goes on.
    pub to: Option<Scn>,
}

/// What a gap is about. That also says what ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Loss {
    /// The service has these tables, and YStream cannot capture them.
    Uncapturable,
    /// The spec has these tables, and somebody else took them out of the service.
    Removed,
    /// A client came before the transactions had ended that were open at the start point.
    EarlyClient,
    RedoLost,
    /// A failover, with no evidence that it lost redo.
    FailedOver,
    /// The database was restored to an earlier time.
    Restored,
    /// The service has these tables, and its connector's list did not.
    Unlisted,
    /// Its connector's offset is from before the service's start.
    OffsetBehind,
}

impl Loss {
    pub const ALL: [Self; 8] = [
        Self::Uncapturable,
        Self::Removed,
        Self::EarlyClient,
        Self::RedoLost,
        Self::FailedOver,
        Self::Restored,
        Self::Unlisted,
        Self::OffsetBehind,
    ];

    pub fn of_failover(lost: bool) -> Self {
        if lost { Self::RedoLost } else { Self::FailedOver }
    }

    pub fn cause(self) -> GapCause {
        match self {
            Self::Uncapturable | Self::Removed | Self::EarlyClient | Self::Unlisted => GapCause::TableNotCaptured,
            Self::RedoLost => GapCause::RedoLost,
            Self::FailedOver => GapCause::FailedOver,
            Self::Restored => GapCause::DatabaseRestored,
            Self::OffsetBehind => GapCause::OffsetBehind,
        }
    }
}

pub fn any_table() -> BTreeSet<String> {
    [ANY_TABLE.to_owned()].into()
}

/// Each is a table, or `SCHEMA.*`. An edit may ask for a table by its schema that was lost under its own name.
fn overlap(first: &str, second: &str) -> bool {
    let holds = |whole: &str, part: &str| whole.strip_suffix('*').is_some_and(|schema| part.starts_with(schema));
    first == second || holds(first, second) || holds(second, first)
}

impl Gap {
    fn goes_on(&self, loss: Loss) -> bool {
        self.loss == loss && self.to.is_none()
    }

    pub fn affects_any_table(&self) -> bool {
        self.tables.contains(ANY_TABLE)
    }

    fn name_at_most(&mut self, names: usize) {
        self.more = self.more.saturating_add(self.tables.len().saturating_sub(names));
        self.tables = std::mem::take(&mut self.tables).into_iter().take(names).collect();
    }

    /// It keeps its own id, which is the higher one. So an acknowledgement of `older` does not close it.
    fn absorb(&mut self, older: Self) {
        self.from = self.from.min(older.from);
        self.to = self.to.zip(older.to).map(|(own, other)| own.max(other));
        self.more = self.more.saturating_add(older.more);
        self.tables.extend(older.tables);
        if self.affects_any_table() {
            self.tables = any_table();
            self.more = 0;
        }
        self.name_at_most(GAP_TABLES);
    }
}

impl Gaps {
    /// Takes in a gap that a status shows, if it is newer than this record.
    pub fn recall(&mut self, gap: Gap) {
        if gap.id > self.last_id {
            self.last_id = gap.id;
            self.add(gap);
        }
    }

    pub fn has_ongoing(&self, loss: Loss) -> bool {
        self.open.iter().any(|gap| gap.goes_on(loss))
    }

    /// Opens a gap for those of `tables` that no ongoing gap of this kind has. Returns it, if there are any.
    pub fn begin(&mut self, loss: Loss, mut tables: BTreeSet<String>, from: Scn) -> Option<Gap> {
        let ongoing = || self.open.iter().filter(|gap| gap.goes_on(loss));
        tables.retain(|table| ongoing().all(|gap| !gap.tables.contains(table)));
        // Of the tables that a gap only counts, it is not known which they are.
        if tables.len() <= ongoing().map(|gap| gap.more).max().unwrap_or(0) {
            return None;
        }
        self.last_id = self.last_id.saturating_add(1);
        let mut gap = Gap { id: self.last_id, loss, tables, more: 0, from, to: None };
        gap.name_at_most(GAP_TABLES);
        self.add(gap.clone());
        Some(gap)
    }

    fn add(&mut self, gap: Gap) {
        self.open.push(gap);
        if self.open.len() > OPEN_GAPS {
            self.merge_oldest();
        }
    }

    /// Ends the gaps of this kind that have none of the tables that are `still` affected.
    pub fn end(&mut self, loss: Loss, still: &BTreeSet<String>, now: Scn) {
        for gap in self.open.iter_mut().filter(|gap| gap.goes_on(loss)) {
            let unnamed = gap.more > 0 || gap.affects_any_table();
            let has = |table: &String| gap.tables.iter().any(|own| overlap(own, table));
            let lasts = if unnamed { !still.is_empty() } else { still.iter().any(has) };
            if !lasts {
                gap.to = Some(now.max(gap.from));
            }
        }
    }

    /// For a service that is gone.
    pub fn end_all(&mut self, now: Scn) {
        for loss in Loss::ALL {
            self.end(loss, &BTreeSet::new(), now);
        }
        self.checked = None;
    }

    /// The id in an annotation, if it is one.
    pub fn parse_id(&self, text: &str) -> Option<i64> {
        text.trim().parse().ok().filter(|id| (0..=self.last_id.max(HIGHEST_RESERVED)).contains(id))
    }

    /// Closes and returns the gaps up to `id` that have ended.
    pub fn acknowledge(&mut self, id: i64) -> Vec<Gap> {
        self.open.extract_if(.., |gap| gap.id <= id && gap.to.is_some()).collect()
    }

    /// Merges the oldest two of one kind, and prefers two that have both ended. Returns whether there were two.
    fn merge_oldest(&mut self) -> bool {
        let count = self.open.len();
        let pairs = (0..count).flat_map(|newer| (0..newer).map(move |older| (older, newer)));
        let alike = pairs.filter(|(older, newer)| self.open[*older].loss == self.open[*newer].loss);
        let goes_on = |index: usize| self.open[index].to.is_none();
        let Some((older, newer)) = alike.min_by_key(|(older, newer)| goes_on(*older) || goes_on(*newer)) else {
            return false;
        };
        let older = self.open.remove(older);
        self.open[newer - 1].absorb(older);
        true
    }

    /// Leaves one gap for each cause. The kind of a gap says what ends it, so this is only for gaps that have ended.
    pub fn merge_by_cause(&mut self) {
        for gap in self.open.iter_mut().filter(|gap| gap.to.is_some() && gap.loss.cause() == GapCause::TableNotCaptured)
        {
            gap.loss = Loss::Uncapturable;
        }
        self.shorten();
    }

    /// For a ledger that is out of room: one gap of each kind, which names no table.
    pub fn shorten(&mut self) {
        while self.merge_oldest() {}
        for gap in self.open.iter_mut().filter(|gap| !gap.affects_any_table()) {
            gap.name_at_most(0);
        }
    }
}
