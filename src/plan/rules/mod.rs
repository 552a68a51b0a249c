//! The rules. Each is a function from the facts to a decision, and changes nothing.

mod collect;
mod decision;
mod dictionary;
mod halt;
mod heartbeat;
mod maintenance;
mod placement;
mod resume;
mod service;

use std::{
    collections::BTreeMap,
    ops::ControlFlow::{Break, Continue},
};

use self::{
    decision::{Decision, Task, conclude},
    maintenance::{begin, drain, drop, end},
    placement::Calls,
    service::Case,
};
pub use self::{
    decision::{Next, Record},
    maintenance::begin::rehearse,
};
use super::{
    facts::{Facts, room},
    ledger::Progress,
    state::{Reason, State},
    step::{Notice, Step, Subject},
    text::few,
};
use crate::{
    api::{FINISHED, Key, Maintenance, Meta, Operation},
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
    /// Where each drain or Drop stands, by UID.
    pub drains: Vec<(&'w str, Progress)>,
    pub look_again: Vec<Tick>,
    /// The YashanDatabase is deleted, and nothing needs it any more.
    pub leaving: bool,
    /// The services that were adopted or moved on the way to these decisions.
    pub adopted: Vec<ServerName>,
    calls: Calls,
    /// Services that a maintenance, a collection or a move has in hand.
    taken: BTreeMap<&'w ServerName, State>,
}

impl<'w> Decisions<'w> {
    fn add(&mut self, mut decision: Decision) {
        if let Next::Act(job, records) = &decision.next {
            if self.subjects().any(|subject| *subject == job.subject) {
                decision.next = Next::Rest;
            } else {
                self.calls.extend(records.iter().filter_map(|record| match record {
                    Record::Intent(subject, intent) => Some((subject.clone(), intent.clone())),
                    _ => None,
                }));
            }
        }
        self.all.push(decision);
    }

    fn take(&mut self, service: &'w ServerName, decision: Decision) {
        self.taken.entry(service).or_insert_with(|| decision.state.clone());
        self.add(decision);
    }

    /// Those that get a job.
    fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.all.iter().filter_map(|it| if let Next::Act(job, _) = &it.next { Some(&job.subject) } else { None })
    }
}

/// The order is the precedence: a service gets one job a pass, from the first rule that has one for it.
pub fn decide<'w>(facts: &Facts<'w>) -> Decisions<'w> {
    let mut decisions = Decisions { calls: facts.ledger.intents.clone(), ..Decisions::default() };
    hold_and_drain(facts, &mut decisions);
    for row in facts.rows() {
        collect::decide(facts, row).break_value().into_iter().for_each(|it| decisions.take(&row.name, it));
    }
    for resource in facts.in_turn() {
        let decision =
            service::decide(Case { facts, calls: &decisions.calls, resource }, decisions.taken.get(&resource.name));
        decisions.services.insert(resource.key(), decision.state.clone());
        match decision.state.reason {
            Reason::TakingOver => decisions.take(&resource.name, decision),
            _ => decisions.add(decision),
        }
        service::mend_pod(Case { facts, calls: &decisions.calls, resource })
            .into_iter()
            .for_each(|it| decisions.add(it));
    }
    for row in facts.rows() {
        if !decisions.taken.contains_key(&row.name) {
            resume::decide(facts, row).break_value().into_iter().for_each(|it| decisions.add(it));
        }
    }
    finish(facts, &mut decisions);
    dictionary::refresh(facts).into_iter().chain(heartbeat::decide(facts)).for_each(|it| decisions.add(it));
    decisions
}

fn hold_and_drain<'w>(facts: &Facts<'w>, decisions: &mut Decisions<'w>) {
    for maintenance in facts.world.maintenances.iter().filter(|it| it.meta.annotation(FINISHED).is_none()) {
        let more: Vec<_> = decisions.drains.iter().map(|(uid, _)| *uid).collect();
        if let Some(why) = room::no_progress(facts, maintenance, &more) {
            decisions.pending.insert(&maintenance.meta.id.uid, Reason::Queued.waiting(why));
            continue;
        }
        let released = end::release(facts, maintenance);
        if released.is_continue() && maintenance.spec.operation == Operation::Drop {
            drop_services(facts, maintenance, decisions);
        } else if released.is_continue() && !facts.has_begun(maintenance) && !maintenance.meta.deleting {
            let (uid, decision) = (maintenance.meta.id.uid.as_str(), conclude(begin::decide(facts, maintenance)));
            match begin::blocked(facts, maintenance, &decision.state) {
                Some(progress) => {
                    decisions.look_again.extend(drain::look_again(facts, maintenance, &progress));
                    decisions.drains.push((uid, progress));
                }
                None => _ = decisions.pending.insert(uid, decision.state.clone()),
            }
            decisions.add(decision);
        }
        released.break_value().into_iter().for_each(|it| decisions.add(it));
    }
    for hold in &facts.holds {
        let Some(before) = facts.progress(hold.maintenance).filter(|it| !it.phase.is_over()) else { continue };
        let drain = drain::decide(facts, *hold, before);
        drain.services.into_iter().for_each(|(service, decision)| decisions.take(service, decision));
        drain.switchover.into_iter().for_each(|it| decisions.add(it));
        decisions.look_again.extend(drain::look_again(facts, hold.maintenance, &drain.progress));
        decisions.drains.push((&hold.maintenance.meta.id.uid, drain.progress));
    }
}

fn drop_services<'w>(facts: &Facts<'w>, maintenance: &'w Maintenance, decisions: &mut Decisions<'w>) {
    let uid = maintenance.meta.id.uid.as_str();
    if maintenance.meta.deleting || facts.phase(maintenance).is_some_and(|phase| phase.is_over()) {
        return;
    }
    match drop::decide(facts, maintenance) {
        Break(decision) => {
            decisions.pending.insert(uid, decision.state.clone());
            decisions.add(decision);
        }
        Continue(drop::Outlook { progress, services, deadline }) => {
            services.into_iter().for_each(|(service, decision)| decisions.take(service, decision));
            decisions.drains.push((uid, progress));
            decisions.look_again.push(deadline);
        }
    }
}

/// After the services have had their turn: the ends of maintenances, and the finalizers.
fn finish(facts: &Facts, decisions: &mut Decisions) {
    let working = decisions.subjects().chain(&facts.world.busy).any(|subject| matches!(subject, Subject::Service(_)));
    for maintenance in &facts.world.maintenances {
        end::complete(facts, maintenance, &decisions.services, working)
            .break_value()
            .into_iter()
            .for_each(|it| decisions.add(it));
        decisions.add(end::keep_metadata(facts, maintenance));
    }
    let database = facts.world.database.as_ref().map(|database| &database.meta);
    decisions.leaving = facts.may_leave() && !working;
    // The finalizer stays until the ledger has been dealt with.
    let step =
        database.and_then(|meta| Some((meta, Step::finalizer(meta, !decisions.leaving || facts.unsaved().is_some())?)));
    if let Some((meta, step)) = step {
        let task = Task::on(facts, meta, Reason::Deleting, "updating the finalizer");
        decisions.add(task.act([step]).with(left_behind(facts, meta).filter(|_| decisions.leaving)));
    }
}

/// The warning that a deleted YashanDatabase leaves services of ours in the database.
fn left_behind(facts: &Facts, database: &Meta) -> Option<Record> {
    let left: Vec<_> = facts.ledger.existing().collect();
    let message = format!(
        "these services stay in the database and hold archives, and nothing collects them any more: {}. Drop them \
         manually, or apply YashanDatabase {} again and take over its ledger",
        few(&left, ", "),
        database.key()
    );
    (!left.is_empty()).then(|| Record::Notice(Notice::warning(&database.id, "ServicesLeft", message)))
}
