//! Which table services get as their heartbeat. A wrong name must put no application's rows into a stream.

use super::base::Facts;
use crate::yashan::{dictionary::Part, error::Class};

/// Whether the table of the spec has its row, once the dictionary has been read for it.
pub fn probe<'w>(facts: &Facts<'w>) -> Option<&'w Part<bool>> {
    let (table, has_row) = facts.world.dictionary.as_ref()?.heartbeat.as_ref()?;
    (Some(table) == facts.heartbeat.as_ref()).then_some(has_row)
}

pub fn choose(facts: &mut Facts) {
    let (named, before) = (facts.heartbeat.as_ref().map(ToString::to_string), facts.ledger.heartbeat.clone());
    let tables = facts.world.dictionary.as_ref().and_then(|dictionary| dictionary.tables.as_ref().ok());
    let absent = tables.zip(facts.heartbeat.as_ref()).is_some_and(|(tables, table)| !tables.names.contains(table));
    let chosen = match probe(facts) {
        _ if facts.world.database.is_none() => before.clone(),
        _ if facts.spec.heartbeat.is_none() => None,
        Some(Ok(_)) => named,
        // One that is yet to be created has no rows. It displaces none that works, since it may be a typing mistake.
        Some(Err(_)) if absent => before.clone().or(named),
        Some(Err(error)) if error.class == Class::Other && before == named => None,
        _ => before.clone(),
    };
    facts.captured_heartbeat = chosen.as_ref().and_then(|table| table.parse().ok());
    if chosen != before {
        // The corrections that follow are no relapse.
        facts.ledger.claims.values_mut().for_each(|claim| claim.drift.corrections = Default::default());
        facts.ledger.heartbeat = chosen;
    }
}
