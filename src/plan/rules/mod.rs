//! The rules. Each is a function from the facts to a decision, and changes nothing.

mod collect;
mod connector;
mod decision;
mod dictionary;
mod halt;
mod heartbeat;
mod last_checks;
mod maintenance;
mod placement;
mod resume;
mod service;
mod strays;
mod unanswered;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow::{Break, Continue},
};

pub use self::{
    decision::{Action, Advance, Next, Record},
    maintenance::begin::prospect,
};
use self::{
    decision::{Decision, Task, conclude},
    maintenance::{begin, drain, drop, end, prune},
    placement::Calls,
    service::Case,
};
use super::{
    facts::{Facts, ledger_limits},
    state::{News, Reason, State, Work},
    step::{Step, Subject},
};
use crate::{
    api::{FINISHED, Key, Maintenance, Operation, Phase},
    clock::Tick,
    yashan::names::ServerName,
};

#[derive(Default)]
pub struct Decisions<'w> {
    /// In the order of precedence. Each subject has one job at most.
    pub all: Vec<Decision>,
    /// What to report of each YStreamService.
    pub services: BTreeMap<&'w Key, State>,
    /// What to report of each maintenance that has not begun, by UID.
    pub pending: BTreeMap<&'w str, State>,
    /// Where each of the others stands.
    pub advances: Vec<Advance>,
    pub look_again: Vec<Tick>,
    /// The jobs that are to wait no longer for an answer.
    pub given_up: Vec<Subject>,
    /// The YashanDatabase is deleted, and nothing needs it any more.
    pub leaving: bool,
    /// Those that get a job.
    acting: BTreeSet<Subject>,
    calls: Calls,
    /// Services that a maintenance, a collection or a move has in hand.
    taken: BTreeMap<&'w ServerName, State>,
}

impl<'w> Decisions<'w> {
    fn add(&mut self, mut decision: Decision) {
        if let Next::Act(action, records) = &decision.next {
            let is_first = self.acting.insert(action.subject.clone());
            if is_first {
                for record in records {
                    if let Record::Intent(subject, intent) = record {
                        self.calls.insert(subject.clone(), intent.clone());
                    }
                }
            } else {
                decision.next = Next::Rest;
            }
        }
        self.all.push(decision);
    }

    /// The same, and the service's own resource has to stand back.
    fn take(&mut self, service: &'w ServerName, decision: Decision) {
        self.taken.entry(service).or_insert_with(|| decision.state.clone());
        self.add(decision);
    }

    /// The records of the first decision that only wants something written down.
    pub fn first_note(&self) -> Option<&[Record]> {
        self.all.iter().find_map(|decision| match &decision.next {
            Next::Note(records) => Some(&records[..]),
            _ => None,
        })
    }
}

/// The order is the precedence: a service gets one job a pass, from the first rule that has one for it.
pub fn decide<'w>(facts: &Facts<'w>) -> Decisions<'w> {
    let mut decisions = Decisions { calls: facts.ledger.intents.clone(), ..Decisions::default() };
    give_up_calls(facts, &mut decisions);
    begin_and_release(facts, &mut decisions);
    drain_held_instances(facts, &mut decisions);
    for row in facts.rows() {
        if let Break(decision) = collect::decide(facts, row) {
            decisions.take(&row.name, decision);
        }
    }
    follow_resources(facts, &mut decisions);
    for row in facts.rows() {
        if !decisions.taken.contains_key(&row.name)
            && let Break(decision) = resume::decide(facts, row)
        {
            decisions.add(decision);
        }
    }
    let is_working = decisions.acting.iter().chain(facts.busy).any(|subject| matches!(subject, Subject::Service(_)));
    finish_maintenances(facts, is_working, &mut decisions);
    keep_database_finalizer(facts, is_working, &mut decisions);
    if let Some(decision) = dictionary::refresh(facts) {
        decisions.add(decision);
    }
    if let Some(decision) = heartbeat::decide(facts) {
        decisions.add(decision);
    }
    decisions
}

fn give_up_calls(facts: &Facts, decisions: &mut Decisions) {
    for subject in facts.busy {
        match unanswered::deadline(facts, subject) {
            Some(deadline) if deadline <= facts.now => decisions.given_up.push(subject.clone()),
            deadline => decisions.look_again.extend(deadline),
        }
    }
}

fn begin_and_release<'w>(facts: &Facts<'w>, decisions: &mut Decisions<'w>) {
    let recorded = facts.maintenances.iter().filter(|maintenance| facts.progress(maintenance).is_some());
    let mut in_ledger: Vec<_> = recorded.map(|maintenance| maintenance.spec.operation).collect();
    for maintenance in facts.maintenances.iter().filter(|maintenance| maintenance.meta.annotation(FINISHED).is_none()) {
        if let Some(obstacle) = ledger_limits::no_room_for_progress(facts, maintenance, &in_ledger) {
            decisions.pending.insert(&maintenance.meta.id.uid, obstacle.into());
            continue;
        }
        if let Break(decision) = end::release(facts, maintenance) {
            decisions.add(decision);
            continue;
        }
        if maintenance.meta.deleting {
            continue;
        }
        let advances = decisions.advances.len();
        if maintenance.spec.operation == Operation::Drop {
            drop_services(facts, maintenance, decisions);
        } else if !facts.has_begun(maintenance) {
            begin_drain(facts, maintenance, decisions);
        }
        if decisions.advances.len() > advances && facts.progress(maintenance).is_none() {
            in_ledger.push(maintenance.spec.operation);
        }
    }
}

fn begin_drain<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance, decisions: &mut Decisions<'w>) {
    let decision = conclude(begin::decide(facts, maintenance));
    match begin::blocked(facts, maintenance, &decision.state) {
        Some(advance) => {
            decisions.look_again.extend(drain::look_again(facts, maintenance, &advance.progress));
            decisions.advances.push(advance);
        }
        None => _ = decisions.pending.insert(&maintenance.meta.id.uid, decision.state.clone()),
    }
    decisions.add(decision);
}

fn drop_services<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance, decisions: &mut Decisions<'w>) {
    if facts.phase(maintenance).is_some_and(Phase::is_over) {
        return;
    }
    match drop::decide(facts, maintenance) {
        Break(decision) => {
            decisions.pending.insert(&maintenance.meta.id.uid, decision.state.clone());
            decisions.add(decision);
        }
        Continue(drop::UnderWay { advance, services, deadline }) => {
            for (service, decision) in services {
                decisions.take(service, decision);
            }
            decisions.advances.push(advance);
            decisions.look_again.push(deadline);
        }
    }
}

fn drain_held_instances<'w>(facts: &Facts<'w>, decisions: &mut Decisions<'w>) {
    for hold in &facts.holds {
        let Some(before) = facts.progress(hold.maintenance).filter(|progress| !progress.phase.is_over()) else {
            continue;
        };
        let drain = drain::decide(facts, *hold, before);
        for (service, decision) in drain.services {
            decisions.take(service, decision);
        }
        if let Some(decision) = drain.switchover {
            decisions.add(decision);
        }
        decisions.look_again.extend(drain::look_again(facts, hold.maintenance, &drain.advance.progress));
        decisions.advances.push(drain.advance);
    }
}

fn follow_resources<'w>(facts: &Facts<'w>, decisions: &mut Decisions<'w>) {
    for resource in service::in_turn(facts, facts.resources.all()) {
        let case = Case { facts, calls: &decisions.calls, resource };
        let decision = service::decide(case, decisions.taken.get(&resource.name));
        let beside = [service::guard_account(case), service::mend_pod(case)];
        decisions.services.insert(resource.key(), decision.state.clone());
        if decision.state.reason() == Reason::TakingOver {
            decisions.take(&resource.name, decision);
        } else {
            decisions.add(decision);
        }
        for decision in beside.into_iter().flatten() {
            decisions.add(decision);
        }
    }
}

/// `is_working` says that a job for some service is under way or decided.
fn finish_maintenances(facts: &Facts, is_working: bool, decisions: &mut Decisions) {
    for maintenance in facts.maintenances {
        match end::complete(facts, maintenance, &decisions.services, is_working) {
            Break(decision) => decisions.add(decision),
            Continue(advance) => decisions.advances.extend(advance),
        }
        decisions.add(end::keep_metadata(facts, maintenance));
    }
    for decision in prune::decide(facts) {
        decisions.add(decision);
    }
}

fn keep_database_finalizer(facts: &Facts, is_working: bool, decisions: &mut Decisions) {
    decisions.leaving = facts.may_leave() && !is_working;
    let Some(meta) = facts.database.meta() else { return };
    // The finalizer stays until the ledger has been dealt with.
    let keep = !decisions.leaving || facts.database.unsaved.is_some();
    let Some(step) = Step::finalizer(meta, keep) else { return };
    let mut decision = Task::on(facts, meta, Work::UpdatingDatabaseFinalizer).act([step]);
    let services: Vec<_> = facts.ledger.existing().cloned().collect();
    if decisions.leaving && !services.is_empty() {
        let news = News::ServicesLeft { database: meta.key().clone(), services };
        decision = decision.with([Record::News(news.about(&meta.id))]);
    }
    decisions.add(decision);
}
