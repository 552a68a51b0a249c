//! Carries decisions into the new ledger and the new memory.

use super::{
    facts::{self, Facts},
    memory::Memory,
    rules::{self, Decisions, Next, Record},
    step::Job,
    world::World,
};

/// More notes than 32 services and their maintenances can have in one pass.
const NOTES: usize = 500;

/// What to do with the ledger's ConfigMap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Save {
    Nothing,
    Write,
    /// Its database is going: write it without the finalizer.
    Release,
    Delete,
}

/// Resolves and decides. Returns the facts as the decisions leave them, and the jobs to start.
pub fn run(world: &World, mut memory: Memory) -> (Facts<'_>, Decisions<'_>, Vec<Job>) {
    let uid = world.database.as_ref().map(|database| &database.meta.id.uid);
    let draft = memory.draft.take_if(|_| world.ledger.is_ok()).filter(|draft| Some(&draft.database_uid) == uid);
    let mut facts = facts::resolve(world, world.ledger().cloned().or(draft).unwrap_or_default(), memory);
    let mut decisions = rules::decide(&facts);
    // A note changes the facts, so no other decision that was made beside it counts.
    for _ in 0..NOTES {
        let note =
            decisions.all.iter().find_map(|it| if let Next::Note(records) = &it.next { Some(records) } else { None });
        let Some(records) = note else { break };
        records.iter().for_each(|record| write(&mut facts, record.clone()));
        let mut adopted = decisions.adopted;
        adopted.extend(
            records.iter().filter_map(|it| if let Record::Adoption(name, _) = it { Some(name.clone()) } else { None }),
        );
        let Facts { ledger, memory, notices, .. } = facts;
        facts = facts::resolve(world, ledger, memory);
        facts.notices.splice(..0, notices);
        decisions = rules::decide(&facts);
        decisions.adopted = adopted;
    }
    for (uid, progress) in decisions.drains.drain(..) {
        write(&mut facts, Record::Progress(uid.into(), progress));
    }
    let mut jobs = Vec::new();
    for decision in decisions.all.extract_if(.., |decision| decision.acts()) {
        let Next::Act(job, records) = decision.next else { continue };
        let track = facts.memory.tracks.entry(job.subject.clone()).or_default();
        (track.doing, track.began_at) = (Some(decision.state), facts.now);
        records.into_iter().for_each(|record| write(&mut facts, record));
        jobs.push(*job);
    }
    (facts, decisions, jobs)
}

fn write(Facts { ledger, memory, notices, .. }: &mut Facts, record: Record) {
    match record {
        Record::Intent(subject, intent) => {
            let track = memory.tracks.entry(subject.clone()).or_default();
            (track.outcome, track.created_at) = Default::default();
            ledger.intents.insert(subject, intent);
        }
        Record::Claim(name, Some(claim)) | Record::Adoption(name, claim) => drop(ledger.claims.insert(name, *claim)),
        Record::Claim(name, None) => drop(ledger.claims.remove(&name)),
        Record::Service(name, service) => drop(ledger.services.insert(name, *service)),
        Record::Warning(name, Some(warning)) => drop(memory.warnings.insert(name, warning)),
        Record::Warning(name, None) => drop(memory.warnings.remove(&name)),
        Record::Progress(uid, progress) => drop(ledger.maintenances.insert(uid, progress)),
        Record::Notice(notice) => notices.push(notice),
    }
}

/// `leaving` says that the YashanDatabase is gone, or is about to go.
pub fn save(facts: &mut Facts, leaving: bool) -> Save {
    let Facts { world, ledger, .. } = &*facts;
    let database = world.database.as_ref().map(|database| &database.meta);
    let nothing_to_record = world.resources.is_empty()
        && world.maintenances.is_empty()
        && world.rejections.is_none()
        && world.refusing.is_empty();
    let stored = match &world.ledger {
        _ if world.storage.failure.is_some() => return Save::Nothing,
        Err(_) => return Save::Nothing,
        Ok(None) if database.is_none_or(|meta| meta.deleting) => return Save::Nothing,
        // Until the finalizer is on, the database could go unseen and leave an empty ledger behind.
        Ok(None) if database.is_some_and(|meta| !meta.has_finalizer()) && nothing_to_record => return Save::Nothing,
        Ok(stored) => stored.as_deref(),
    };
    if leaving {
        // A ledger that is found alone may be the first part of a restore, and is what makes that safe.
        let has_services = ledger.existing().next().is_some();
        if !has_services && !ledger.remembers_stream() && database.is_some() {
            return Save::Delete;
        }
        let save = if world.storage.protected { Save::Release } else { Save::Nothing };
        // With no service left that two operators could fight over, the next YashanDatabase needs no takeover.
        if !has_services && database.is_some() {
            facts.ledger.database_uid.clear();
        }
        return save;
    }
    let due = facts.now >= facts.memory.ledger_saved_at + world.intervals.figures;
    let changed = stored.is_none_or(|stored| if due { ledger != stored } else { !ledger.same_at_rest(stored) });
    if changed || world.storage.behind || (!world.storage.protected && database.is_some_and(|meta| !meta.deleting)) {
        facts.memory.ledger_saved_at = facts.now;
        facts::room::fit(facts);
        return Save::Write;
    }
    Save::Nothing
}
