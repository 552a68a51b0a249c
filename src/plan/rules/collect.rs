//! Dropping what is unused: warn, stop, wait a checkpoint, look again, and only then drop.

use std::{
    collections::BTreeMap,
    ops::ControlFlow::{Break, Continue},
};

use k8s_openapi::jiff::SignedDuration;

use super::{
    decision::{Decision, Record, Rule, Task, settled},
    halt::{drop_service, halt},
    resume,
};
use crate::{
    api::{DesiredState, POD_GRACE_LIMIT, Size},
    plan::{
        facts::{Due, Facts},
        ledger::{Cause, Probe},
        memory::Warning,
        state::Reason,
        step::Notice,
        text::whole,
    },
    yashan::{call::Parameter, view::Row},
};

pub fn decide(facts: &Facts, row: &Row) -> Rule {
    let Some(assessment) = facts.assessments.get(&row.name).filter(|_| facts.unsaved().is_none()) else {
        return Continue(());
    };
    let freed = assessment
        .held
        .as_ref()
        .map_or("an unknown size".into(), |it| Size(it.freed_by_drop.unsigned_abs()).to_string());
    match (&assessment.due, facts.memory.warnings.get(&row.name)) {
        (Some(due), None) if due.warn_at <= facts.now => warn(facts, row, due),
        // A client that has crashed before may be back for good.
        (Some(due), Some(_)) if due.cause != Cause::Size && assessment.present => {
            spare(facts, row, "a client is present")
        }
        (Some(due), Some(warning)) if due.at <= facts.now && !warning.dry_run => drop_unused(facts, row, due, &freed),
        (Some(due), Some(warning)) if due.at <= facts.now && !warning.rehearsed => {
            let message = format!(
                "dryRun: {} would be dropped now, at {}, freeing {freed}: {}",
                row.name,
                row.position(),
                due.rule
            );
            let rehearsed = Record::Warning(row.name.clone(), Some(Warning { rehearsed: true, ..warning.clone() }));
            Break(Decision::note(tell(facts, row, "WouldCollect", message).chain([rehearsed])))
        }
        (_, Some(Warning { dry_run: true, .. })) => spare(facts, row, "garbageCollection.dryRun is true"),
        (Some(_), Some(_)) => {
            spare(facts, row, "the drop was announced again, and the new notice period must end first")
        }
        _ if assessment.paused => spare(facts, row, "the operator cannot check now whether the service is in use"),
        _ => spare(facts, row, "the service was used, or the rule no longer applies"),
    }
}

fn tell(facts: &Facts, row: &Row, reason: &'static str, message: String) -> impl Iterator<Item = Record> {
    facts.about(row).map(|about| Record::Notice(Notice::warning(about, reason, message))).into_iter()
}

fn warn(facts: &Facts, row: &Row, due: &Due) -> Rule {
    let dry_run = facts.spec.garbage_collection.dry_run;
    let (prefix, verb) = if dry_run { ("dryRun: ", "would") } else { ("", "will") };
    let fix = match due.cause {
        Cause::Size if due.imposed => {
            "let a client catch up, or ask the owner of the YashanDatabase to raise that limit in spec.tenants"
        }
        _ if due.imposed => {
            "let a client read it, or ask the owner of the YashanDatabase to raise that limit in spec.tenants"
        }
        Cause::Size => "raise that limit, or set retention.action: Warn",
        Cause::Idle if facts.owner(row).is_some_and(|owner| owner.spec.state == DesiredState::Stopped) => {
            "set spec.state: Running and attach a client, or set retention.action: Warn"
        }
        Cause::Idle => "attach a client, or set retention.action: Warn",
        Cause::DiskFilling => "apply its YStreamService again and let a client read, or raise archiveCapacity",
        Cause::Deleted | Cause::Orphaned if !row.started() => {
            "apply its YStreamService again, or apply a new YStreamService that names the old resource in \
             spec.movedFrom"
        }
        Cause::Deleted | Cause::Orphaned => "attach a client, or apply its YStreamService again",
        _ if !row.started() => "start it and attach a client, or adopt it with a YStreamService",
        _ => "attach a client, or adopt it with a YStreamService",
    };
    let at = whole(facts.world.clock.wall_at(due.at));
    let message =
        format!("{prefix}{} {verb} be dropped at {at}, if by then {}. To keep the service, {fix}", row.name, due.rule);
    let warning = Warning { cause: due.cause, at: facts.now, dry_run, rehearsed: false };
    Break(Decision::note(
        tell(facts, row, "CollectionDue", message).chain([Record::Warning(row.name.clone(), Some(warning))]),
    ))
}

fn cancelled(facts: &Facts, row: &Row, why: &str) -> impl Iterator<Item = Record> {
    let message = format!("{} is not dropped, and is started again if it was stopped for the drop: {why}", row.name);
    tell(facts, row, "CollectionCancelled", message)
}

/// Calls off a collection that has begun. Its resource, or `resume`, starts the service again.
fn spare(facts: &Facts, row: &Row, why: &str) -> Rule {
    if facts.ledger.service(row).is_none_or(|service| service.usage.probe.is_none()) {
        return Continue(());
    }
    Break(Decision::note(cancelled(facts, row, why).chain([Record::service(facts, row, |it| it.usage.probe = None)])))
}

fn drop_unused(facts: &Facts, row: &Row, due: &Due, freed: &str) -> Rule {
    let mut task = Task::for_row(facts, row, Reason::Collecting, format!("collecting {}: {}", row.name, due.rule));
    task.pod_limit = Some(POD_GRACE_LIMIT);
    settled(facts, &task.subject)?;
    if due.cause != Cause::Size {
        watch_for_life(facts, &task, row)?;
    }
    task.why += &format!("; that frees {freed} of archives");
    drop_service(facts, task, row, due.cause)
}

/// Met once the service has been stopped for a checkpoint, and nothing has stirred.
fn watch_for_life(facts: &Facts, task: &Task, row: &Row) -> Rule {
    let counts = facts.topology.usable.iter().map(|instance| {
        (instance.name.to_owned(), instance.view.same(row).and_then(|own| own.sent).map_or(0, |sent| sent.records))
    });
    let sent: BTreeMap<_, _> = counts.collect();
    let note =
        |probe| Break(Decision::note([Record::service(facts, row, |service| service.usage.probe = Some(probe))]));
    let Some(probe) = facts.ledger.service(row).and_then(|service| service.usage.probe.as_ref()) else {
        return note(Probe { sent, stopped_at: None });
    };
    // STOP cuts off a client that has only just attached. What it was sent still shows.
    let objection = if sent.iter().any(|(instance, now)| now > probe.sent.get(instance).unwrap_or(&0)) {
        Some("a client was sent changes at the last moment")
    } else if probe.sent.keys().any(|instance| !sent.contains_key(instance)) {
        Some("an instance that could show a late client is unreachable")
    } else {
        (row.started() && probe.stopped_at.is_some()).then_some("someone has started the service")
    };
    if let Some(why) = objection {
        let used =
            Record::service(facts, row, |service| (service.usage.probe, service.usage.idle_since) = (None, None));
        return Break(Decision::note(
            cancelled(facts, row, why).chain([used, Record::Warning(row.name.clone(), None)]),
        ));
    }
    if let Some(owed) = resume::owe(facts, row).filter(|_| row.started()) {
        return Break(Decision::note([owed]));
    }
    halt(facts, task, row)?;
    let Some(stopped_at) = probe.stopped_at else {
        return note(Probe { stopped_at: Some(facts.wall), ..probe.clone() });
    };
    let until = facts.world.clock.tick_at(stopped_at) + checkpoint(row);
    if facts.now < until {
        let message = format!(
            "{}; waiting until {} for a late acknowledgement",
            task.why,
            whole(facts.world.clock.wall_at(until))
        );
        return Break(Decision::wait(Reason::Collecting.working(message), until));
    }
    Continue(())
}

/// How long after a client's acknowledgement the database shows it.
fn checkpoint(row: &Row) -> SignedDuration {
    const LONGEST: u64 = 3600;
    let known = row.config.as_ref().map(|it| it.parameter(Parameter::CheckpointInterval));
    SignedDuration::from_secs(known.unwrap_or(LONGEST).min(LONGEST).cast_signed() + 1)
}
