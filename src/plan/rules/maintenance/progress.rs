//! Moving a maintenance from phase to phase.

use crate::{
    api::Maintenance,
    plan::{
        facts::Facts,
        ledger::Progress,
        rules::decision::{Advance, Record, Rule, note},
        state::Stage,
    },
};

pub fn advance(facts: &Facts, maintenance: &Maintenance, stage: Stage) -> Advance {
    let (phase, reason) = stage.phase_and_reason();
    let now = facts.wall;
    let progress = match facts.progress(maintenance) {
        Some(old) if old.phase == phase && old.reason == reason => old.clone(),
        Some(old) => Progress { phase, reason, since: now, ..old.clone() },
        None => Progress {
            phase,
            began: now,
            since: now,
            primaries: Vec::new(),
            holds: false,
            all_stopped: false,
            targets: Default::default(),
            reason,
            message: String::new(),
        },
    };
    Advance { uid: maintenance.meta.id.uid.clone(), progress, stage: Some(stage) }
}

/// This record, with the message that it has.
pub fn stay(maintenance: &Maintenance, progress: Progress) -> Advance {
    Advance { uid: maintenance.meta.id.uid.clone(), progress, stage: None }
}

/// Notes a record, so that the rules are asked again under it.
pub fn note_advance<T>(advance: Advance) -> Rule<T> {
    note([Record::Advance(advance.into())])
}

pub fn enter<T>(facts: &Facts, maintenance: &Maintenance, stage: Stage) -> Rule<T> {
    note_advance(advance(facts, maintenance, stage))
}
