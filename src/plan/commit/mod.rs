//! Observes and decides, and carries the decisions into the new ledger and the new memory.

pub mod fit;
mod records;
mod save;
mod served;

pub use self::save::{Save, save};
use super::{
    explain,
    facts::Facts,
    ledger::Ledger,
    memory::Memory,
    observe::{Observation, observe},
    rules::{self, Action, Decisions, Next, Record},
    state::Told,
    step::Job,
    world::World,
};
use crate::yashan::names::ServerName;

/// More notes than 32 services and their maintenances can have in one pass.
const NOTES: usize = 500;

pub struct Decided<'w> {
    /// As the decisions leave them.
    pub facts: Facts<'w>,
    /// Less those that have become jobs.
    pub decisions: Decisions<'w>,
    pub jobs: Vec<Job>,
    pub news: Vec<Told>,
    /// The services that were adopted or moved on the way, which takes no job.
    pub taken_over: Vec<ServerName>,
}

pub fn run(world: &World, mut memory: Memory) -> Decided<'_> {
    let ledger = last_ledger(world, &mut memory);
    let Observation { mut facts, mut news } = observe(world, ledger, memory);
    let mut decisions = rules::decide(&facts);
    let mut taken_over = Vec::new();
    // A note changes the facts, so no other decision that was made beside it counts.
    for _ in 0..NOTES {
        let Some(note) = decisions.first_note() else { break };
        for record in note {
            if let Record::TakeOver { service, .. } = record {
                taken_over.push(service.clone());
            }
        }
        let noted = records::write(facts, note.to_vec(), &mut news);
        let next = observe(world, noted.ledger, noted.memory);
        facts = next.facts;
        news.extend(next.news);
        decisions = rules::decide(&facts);
    }

    let mut written: Vec<_> = decisions.advances.drain(..).map(|advance| Record::Advance(advance.into())).collect();
    let mut jobs = Vec::new();
    for decision in decisions.all.extract_if(.., |decision| decision.acts()) {
        let Next::Act(action, records) = decision.next else { continue };
        let Action { subject, about, work, steps } = *action;
        written.push(Record::JobBegun(subject.clone(), decision.state));
        written.extend(records);
        jobs.push(Job { subject, about, why: explain::work(&work), steps });
    }
    let mut facts = records::write(facts, written, &mut news);
    facts.memory.served = served::served(&decisions.services, &facts.memory.served);
    Decided { facts, decisions, jobs, news, taken_over }
}

/// The stored one, or else what was seen before the first could be saved.
fn last_ledger(world: &World, memory: &mut Memory) -> Ledger {
    let Ok(stored) = &world.ledger else { return Ledger::default() };
    let draft = memory.draft.take();
    if let Some(stored) = stored {
        return Ledger::clone(stored);
    }
    let uid = world.database.as_ref().map(|database| &database.meta.id.uid);
    draft.filter(|draft| Some(&draft.database_uid) == uid).unwrap_or_default()
}
