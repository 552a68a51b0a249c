//! Which table services get as their heartbeat, and which heartbeats each has yet to acknowledge.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;

use super::Basics;
use crate::{
    clock::Tick,
    plan::{
        facts::{DatabaseFacts, DictionaryFacts, HeartbeatTable, Instance},
        ledger::Ledger,
        memory::Tracks,
        step::Subject,
    },
    yashan::{
        dictionary::Part,
        error::Class,
        names::{ServerName, TableName},
    },
};

/// A heartbeat that is older may be from before the table came into a scope.
const JUST_NOW: SignedDuration = SignedDuration::from_secs(15);
const ROUNDING: SignedDuration = SignedDuration::from_secs(2);

pub fn choose_table<'w>(
    database: &DatabaseFacts,
    dictionary: &DictionaryFacts<'w>,
    ledger: &mut Ledger,
) -> HeartbeatTable<'w> {
    let named: Option<TableName> = database.spec.heartbeat.as_ref().and_then(|heartbeat| heartbeat.table.parse().ok());
    let has_row = match dictionary.reading.and_then(|reading| reading.heartbeat.as_ref()) {
        Some((table, has_row)) if Some(table) == named.as_ref() => Some(has_row),
        _ => None,
    };
    let before = ledger.heartbeat.clone();
    let chosen = if database.object.is_none() {
        before
    } else if database.spec.heartbeat.is_none() {
        None
    } else if let (Some(table), Some(has_row)) = (&named, has_row) {
        judge(table, has_row, dictionary, before)
    } else {
        before
    };
    if chosen != ledger.heartbeat {
        // The corrections that follow are no relapse.
        for claim in ledger.claims.values_mut() {
            claim.drift.corrections = Default::default();
        }
        ledger.heartbeat = chosen;
    }
    let captured = ledger.heartbeat.as_ref().and_then(|table| table.parse().ok());
    HeartbeatTable { named, has_row, captured }
}

/// The table to use, once the spec's has been looked at. A wrong name must put no application's rows into a stream.
fn judge(
    table: &TableName,
    has_row: &Part<bool>,
    dictionary: &DictionaryFacts,
    before: Option<String>,
) -> Option<String> {
    let named = Some(table.to_string());
    let Err(error) = has_row else { return named };
    let tables = dictionary.reading.and_then(|reading| reading.tables.as_ref().ok());
    if tables.is_some_and(|tables| !tables.names.contains(table)) {
        // One that is yet to be created has no rows. It displaces none that works, since it may be a typing mistake.
        return before.or(named);
    }
    let has_other_columns = error.class == Class::Other;
    if has_other_columns && before == named { None } else { before }
}

/// When the oldest heartbeat was written that each service's client has yet to acknowledge, as far as this leader knows.
pub fn owed(
    basics: Basics,
    primary: Instance,
    tracks: &Tracks,
    earlier: &BTreeMap<ServerName, Tick>,
) -> BTreeMap<ServerName, Tick> {
    let now = basics.clock.now;
    let latest = tracks.get(&Subject::Heartbeat).and_then(|track| track.beat_at).filter(|at| now - *at <= JUST_NOW);
    let mut owed = BTreeMap::new();
    for row in primary.view.rows().filter(|row| basics.heartbeat.is_captured_by(row)) {
        let Some(age) = basics.topology.acknowledged_age(row, primary) else { continue };
        let is_unacknowledged = |written_at: &Tick| SignedDuration::from_secs(age) > now - *written_at + ROUNDING;
        let mut oldest_first = earlier.get(&row.name).copied().into_iter().chain(latest);
        if let Some(since) = oldest_first.find(is_unacknowledged) {
            owed.insert(row.name.clone(), since);
        }
    }
    owed
}
