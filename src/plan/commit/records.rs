//! Writes down what the rules have decided, with its entry in the history if it gets one.

use k8s_openapi::jiff::Timestamp;

use crate::{
    clock::Tick,
    plan::{
        explain,
        facts::Facts,
        ledger::{Event, History, Progress},
        rules::{Advance, Record},
        state::{Handover, News, ScopeChange, Told},
        text::stored,
    },
    yashan::view::Row,
};

/// The same facts, with these records in their ledger and their memory. Events are added to `news`.
pub fn write<'w>(facts: Facts<'w>, records: Vec<Record>, news: &mut Vec<Told>) -> Facts<'w> {
    let primary = facts.primary();
    let row_of = |name: &_| primary?.view.service(name);
    let mut ledger = facts.ledger;
    let mut memory = facts.memory;
    for record in records {
        match record {
            Record::JobBegun(subject, state) => {
                let track = memory.tracks.entry(subject).or_default();
                track.doing = Some(state);
                track.began_at = facts.now;
            }
            Record::Intent(subject, intent) => {
                let track = memory.tracks.entry(subject.clone()).or_default();
                track.outcome = None;
                track.created_at = Tick::default();
                ledger.intents.insert(subject, intent);
            }
            Record::Claim(name, claim) => _ = ledger.claims.insert(name, *claim),
            Record::NoClaim(name) => _ = ledger.claims.remove(&name),
            Record::TakeOver { resource, service, mut claim, handover } => {
                if let Some(row) = row_of(&service) {
                    note_handover(&mut claim.history, row, &handover, facts.wall);
                }
                ledger.claims.insert(service.clone(), *claim);
                news.push(News::Handover { service, handover: *handover }.about(&resource));
            }
            Record::FilterChanged(name) => {
                if let (Some(claim), Some(row)) = (ledger.claims.get_mut(&name), row_of(&name)) {
                    claim.history.add(
                        facts.wall,
                        row.acknowledged(),
                        Event::ScopeChanged,
                        explain::news::FILTER_CHANGED,
                    );
                }
            }
            Record::EditBegun { service, change, aims } => {
                if let Some(claim) = ledger.claims.get_mut(&service) {
                    note_edit(&mut claim.history, change.as_ref(), aims);
                }
            }
            Record::Service(name, service) => _ = ledger.services.insert(name, *service),
            Record::Warning(name, set_by, warning) => _ = memory.warnings.insert((name, set_by), warning),
            Record::NoWarning(name, set_by) => _ = memory.warnings.remove(&(name, set_by)),
            Record::Advance(advance) => {
                let Advance { uid, mut progress, stage } = *advance;
                if let Some(stage) = stage {
                    progress.message = stored(&explain::stage(&stage), Progress::MESSAGE_BYTES);
                }
                ledger.maintenances.insert(uid, progress);
            }
            Record::News(told) => news.push(told),
        }
    }
    Facts { ledger, memory, ..facts }
}

/// An adoption or a move takes no call, so no view will show it.
fn note_handover(history: &mut History, row: &Row, handover: &Handover, now: Timestamp) {
    let message = explain::news::handover(&row.name, handover);
    match handover {
        Handover::Adopted { .. } => history.begin(now, row.acknowledged(), Event::Adopted, row, &message),
        Handover::Moved { .. } => history.add(now, row.acknowledged(), Event::Moved, &message),
    }
}

/// The entry is kept ready. `observe` adds it once the database shows a change.
fn note_edit(history: &mut History, change: Option<&ScopeChange>, aims: Vec<String>) {
    history.aims = aims;
    match change {
        None => history.changing = None,
        // The removals of an edit may come in a later job. The entry from its first job names them already.
        Some(change) if change.added.is_empty() && history.changing.is_some() => {}
        Some(change) => history.changing = Some(explain::news::scope_changed(change)),
    }
}
