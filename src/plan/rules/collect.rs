//! Dropping what is unused: warn, stop, wait a checkpoint, look again, and only then drop.

use std::{
    collections::BTreeMap,
    ops::ControlFlow::{Break, Continue},
};

use k8s_openapi::jiff::SignedDuration;

use super::{
    decision::{Decision, Record, Rule, Task, note, settled},
    halt::{drop_service, halt},
    resume,
};
use crate::{
    api::{DesiredState, POD_GRACE_LIMIT, Size},
    plan::{
        facts::{Assessment, Due, Facts, ServiceFacts},
        ledger::{Cause, Probe},
        memory::Warning,
        state::{DropWarning, News, SetBy, Spared, Work},
    },
    yashan::view::Row,
};

pub fn decide(facts: &Facts, row: &Row) -> Rule {
    let Some(ServiceFacts { assessment, fate, .. }) = facts.service(row) else { return Continue(()) };
    if facts.database.unsaved.is_some() {
        return Continue(());
    }
    let warning_of = |due: Due| facts.memory.warnings.get(&(row.name.clone(), due.rule.set_by()));
    match (fate.due(), fate.due().and_then(warning_of)) {
        (Some(due), None) if due.warn_at <= facts.now => warn(facts, row, due),
        (Some(due), Some(warning)) => follow_warning(facts, row, assessment, due, warning),
        _ if assessment.pause.is_some() => spare(facts, row, Spared::UseUnknown),
        _ => spare(facts, row, Spared::RuleNoLongerApplies),
    }
}

fn follow_warning(facts: &Facts, row: &Row, assessment: &Assessment, due: Due, warning: &Warning) -> Rule {
    // A client that has crashed before may be back for good.
    if assessment.present && due.rule.cause() != Cause::Size {
        return spare(facts, row, Spared::ClientPresent);
    }
    let frees = assessment.held.as_ref().map(|held| Size(held.freed_by_drop.unsigned_abs()));
    let is_time = due.at <= facts.now;
    if !warning.dry_run {
        return if is_time { drop_unused(facts, row, due, frees) } else { spare(facts, row, Spared::AnnouncedAgain) };
    }
    if is_time && !warning.drop_reported {
        let news = News::WouldCollect { service: row.name.clone(), position: row.position(), frees, rule: due.rule };
        let reported = Warning { drop_reported: true, ..warning.clone() };
        return tell(facts, row, news, [Record::Warning(row.name.clone(), due.rule.set_by(), reported)]);
    }
    spare(facts, row, Spared::DryRun)
}

/// Notes these records, with an event.
fn tell(facts: &Facts, row: &Row, news: News, records: impl IntoIterator<Item = Record>) -> Rule {
    let about = facts.database.events_go_to(facts.ownership(row).owner());
    let event = about.map(|about| Record::News(news.about(about)));
    note(event.into_iter().chain(records))
}

fn warn(facts: &Facts, row: &Row, due: Due) -> Rule {
    let dry_run = facts.spec.garbage_collection.dry_run;
    let news = News::CollectionDue(DropWarning {
        service: row.name.clone(),
        at: facts.clock.wall_at(due.at),
        rule: due.rule,
        dry_run,
        is_started: row.started(),
        is_declared_stopped: facts
            .ownership(row)
            .owner()
            .is_some_and(|owner| owner.spec.state == DesiredState::Stopped),
    });
    let warning = Warning { rule: due.rule, at: facts.now, dry_run, drop_reported: false };
    tell(facts, row, news, [Record::Warning(row.name.clone(), due.rule.set_by(), warning)])
}

/// Calls off a collection that has begun. Its resource, or `resume`, starts the service again.
fn spare(facts: &Facts, row: &Row, why: Spared) -> Rule {
    if probe(facts, row).is_none() {
        return Continue(());
    }
    let called_off = Record::service(facts, row, |service| service.usage.probe = None);
    tell(facts, row, News::CollectionCancelled { service: row.name.clone(), why }, [called_off])
}

fn probe<'a>(facts: &'a Facts, row: &Row) -> Option<&'a Probe> {
    facts.ledger.service(row)?.usage.probe.as_ref()
}

fn drop_unused(facts: &Facts, row: &Row, Due { rule, watch, .. }: Due, frees: Option<Size>) -> Rule {
    let work = Work::Collecting { service: row.name.clone(), rule };
    let task = Task::for_row(facts, row, work).with_pod_limit(POD_GRACE_LIMIT);
    settled(facts, &task.subject)?;
    if watch.is_positive() {
        watch_for_life(facts, &task, row, watch)?;
    }
    drop_service(facts, task.then(|work| Work::Freeing { work, archives: frees }), row, rule.cause())
}

/// Met once the service has been stopped for `watch`, and nothing has stirred.
fn watch_for_life(facts: &Facts, task: &Task, row: &Row, watch: SignedDuration) -> Rule {
    let note_probe = |probe| note([Record::service(facts, row, |service| service.usage.probe = Some(probe))]);
    let sent = records_sent(facts, row);
    let Some(probe) = probe(facts, row) else { return note_probe(Probe { sent, stopped_at: None }) };
    if let Some(why) = sign_of_life(row, probe, &sent) {
        let used = Record::service(facts, row, |service| {
            service.usage.probe = None;
            service.usage.mark_used();
        });
        let [own, imposed] = [SetBy::Resource, SetBy::Tenant].map(|by| Record::NoWarning(row.name.clone(), by));
        let news = News::CollectionCancelled { service: row.name.clone(), why };
        return tell(facts, row, news, [used, own, imposed]);
    }
    resume::owe_start(facts, row)?;
    halt(facts, task, row)?;
    let Some(stopped_at) = probe.stopped_at else {
        return note_probe(Probe { stopped_at: Some(facts.wall), ..probe.clone() });
    };
    let until = facts.clock.tick_at(stopped_at) + watch;
    if facts.now < until {
        let waiting = Work::AwaitingLateClient { work: task.work.clone().into(), until: facts.clock.wall_at(until) };
        return Break(Decision::wait(waiting, until));
    }
    Continue(())
}

/// By instance.
fn records_sent(facts: &Facts, row: &Row) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for instance in &facts.topology.usable {
        let sent = instance.view.same(row).and_then(|own| own.sent);
        counts.insert(instance.name.to_owned(), sent.map_or(0, |sent| sent.records));
    }
    counts
}

fn sign_of_life(row: &Row, probe: &Probe, sent: &BTreeMap<String, u64>) -> Option<Spared> {
    // STOP cuts off a client that has only just attached. What it was sent still shows.
    if sent.iter().any(|(instance, now)| now > probe.sent.get(instance).unwrap_or(&0)) {
        Some(Spared::SentAtLastMoment)
    } else if probe.sent.keys().any(|instance| !sent.contains_key(instance)) {
        Some(Spared::InstanceUnreachable)
    } else if row.started() && probe.stopped_at.is_some() {
        Some(Spared::StartedByHand)
    } else {
        None
    }
}
