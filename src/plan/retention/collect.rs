//! Dropping what is unused: warn, stop, wait a checkpoint, look again, and only then drop.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;
use wildmatch::WildMatch;

use super::{Due, checkpoint, limits, subject};
use crate::{
    api::{Ownership, Size},
    plan::{
        ledger::{Cause, Probe, Warning},
        pass::{Pass, Task},
        state::{Gate, Reason},
        text::whole,
    },
    yashan::view::Row,
};

pub fn collect(pass: &mut Pass) {
    let Ok(primary) = pass.topology.primary else { return };
    for row in primary.view.rows() {
        let due = schedule(pass, row);
        let Some(assessment) = pass.assessments.get_mut(&row.name) else { continue };
        assessment.due.clone_from(&due);
        let paused = assessment.paused;
        let due = due.filter(|due| !paused && pass.reached(due.at));
        let outcome = match due {
            Some(due) if pass.spec.garbage_collection.dry_run => rehearse(pass, row, &due),
            Some(due) => drop_unused(pass, row, &due),
            None if paused => spare(pass, row, "whether it is in use cannot be judged now"),
            None => spare(pass, row, "it was used, or the rule no longer applies"),
        };
        if let Err(state) = outcome {
            pass.taken.insert(&row.name, state);
        }
    }
}

/// A rule that is on its way to dropping a service.
struct Threat {
    due: Due,
    /// Whether it is near enough for the warning.
    near: bool,
    /// The least time between the warning and the drop.
    notice: SignedDuration,
}

fn threat(pass: &Pass, row: &Row) -> Option<Threat> {
    let (assessment, usage) = (pass.assessments.get(&row.name)?, pass.ledger.usage_of(row)?);
    let policy = &pass.spec.garbage_collection;
    let (cause, timeout, rule) = match assessment.ownership {
        Ownership::Managed => {
            let owner = pass.owner(row).filter(|owner| !owner.meta.deleting)?;
            let limits = Some(limits(pass, Some(owner))).filter(|limits| limits.drop)?;
            let bytes = assessment.held.as_ref().map_or(0, |held| held.bytes.unsigned_abs());
            if let Some(limit) = limits.size.filter(|limit| Size(bytes) > *limit) {
                let due = Due {
                    at: pass.now,
                    cause: Cause::Size,
                    rule: format!("it holds more than retention.maxArchiveSize ({limit})"),
                };
                return Some(Threat { due, near: true, notice: pass.spec.poll_interval.0 * 3 });
            }
            (Cause::Idle, limits.idle, "it is idle past retention.idleTimeout")
        }
        // A resource that names it may be about to adopt it.
        _ if !pass.claimants(&row.name).is_empty() => return None,
        Ownership::Orphaned => (
            Cause::Orphaned,
            policy.orphan_grace,
            "its resource is gone, and it is idle past garbageCollection.orphanGrace",
        ),
        Ownership::Unmanaged => {
            let policy =
                policy.unmanaged.as_ref().filter(|policy| WildMatch::new(&policy.name_pattern).matches(&row.name.0))?;
            (
                Cause::Unmanaged,
                policy.idle_timeout,
                "it matches garbageCollection.unmanaged.namePattern, and is idle past its idleTimeout",
            )
        }
        Ownership::Retained | Ownership::LogicalStandby => return None,
    };
    let since = usage.idle_since?;
    Some(Threat {
        due: Due { at: since + timeout.0, cause, rule: format!("{rule} ({timeout})") },
        near: cause == Cause::Orphaned || pass.now >= since + timeout.0 / 2,
        notice: (timeout.0 / 4).min(SignedDuration::from_hours(1)),
    })
}

/// When a service is to be dropped. Gives the warning, and never a time too soon after it.
fn schedule(pass: &mut Pass, row: &Row) -> Option<Due> {
    warn_of_growth(pass, row);
    let threat = threat(pass, row);
    let (now, paused) = (pass.now, pass.assessments.get(&row.name)?.paused);
    let dry_run = pass.spec.garbage_collection.dry_run;
    let usage = pass.usage(row);
    // What was said under dryRun was no warning of a real drop.
    usage.warning.take_if(|warning| {
        warning.dry_run != dry_run
            || threat.as_ref().is_none_or(|threat| !threat.near || threat.due.cause != warning.cause)
    });
    let Threat { mut due, near, notice } = threat.filter(|_| !paused)?;
    let Some(warning) = &usage.warning else {
        due.at = due.at.max(now + notice);
        if near {
            usage.warning = Some(Warning { cause: due.cause, at: now, rehearsed: false, dry_run });
            let (prefix, verb) = if dry_run { ("dryRun: ", "would") } else { ("", "will") };
            let message = format!(
                "{prefix}{} {verb} be dropped at {}, if by then {}. To keep it, {}",
                row.name,
                whole(due.at),
                due.rule,
                reprieve(due.cause)
            );
            tell(pass, row, "CollectionDue", message);
        }
        return Some(due);
    };
    due.at = if due.cause == Cause::Size { warning.at + notice } else { due.at.max(warning.at + notice) };
    Some(due)
}

fn reprieve(cause: Cause) -> &'static str {
    match cause {
        Cause::Size => "raise that limit, or set retention.action: Warn",
        Cause::Idle => "attach a client, or set retention.action: Warn",
        Cause::Orphaned => "attach a client, or apply its YStreamService again",
        _ => "attach a client, or adopt it with a YStreamService",
    }
}

/// The size limit can be reached quickly, so its first warning comes at four fifths of it.
fn warn_of_growth(pass: &mut Pass, row: &Row) {
    let limit = pass
        .owner(row)
        .map(|owner| limits(pass, Some(owner)))
        .filter(|limits| limits.drop)
        .and_then(|limits| limits.size);
    let bytes =
        pass.assessments.get(&row.name).and_then(|it| it.held.as_ref()).map_or(0, |held| held.bytes.unsigned_abs());
    let near = limit.filter(|limit| bytes > limit.0 / 5 * 4);
    if let (false, Some(limit)) = (std::mem::replace(&mut pass.usage(row).near_size, near.is_some()), near) {
        let verb = if pass.spec.garbage_collection.dry_run { "would be" } else { "will be" };
        let message = format!(
            "{} holds {} of archives, and {verb} dropped above retention.maxArchiveSize ({limit})",
            row.name,
            Size(bytes)
        );
        tell(pass, row, "NearArchiveLimit", message);
    }
}

fn tell(pass: &mut Pass, row: &Row, reason: &'static str, message: String) {
    if let Some(about) = pass.task(row, Reason::Collecting, "").about {
        pass.warn(&about, reason, message);
    }
}

fn freed(pass: &Pass, row: &Row) -> Size {
    Size(
        pass.assessments
            .get(&row.name)
            .and_then(|it| it.held.as_ref())
            .map_or(0, |held| held.freed_by_drop.unsigned_abs()),
    )
}

fn rehearse(pass: &mut Pass, row: &Row, due: &Due) -> Gate {
    if pass.usage(row).warning.as_mut().is_some_and(|warning| !std::mem::replace(&mut warning.rehearsed, true)) {
        let message = format!(
            "dryRun: {} would be dropped now, at {}, freeing {}: {}",
            row.name,
            row.position(),
            freed(pass, row),
            due.rule
        );
        tell(pass, row, "WouldCollect", message);
    }
    spare(pass, row, "garbageCollection.dryRun is true")
}

/// Calls off a collection that has begun. Whatever it stopped is started again.
fn spare(pass: &mut Pass, row: &Row, why: &str) -> Gate {
    if pass.usage(row).probe.take().is_some() {
        tell(
            pass,
            row,
            "CollectionCancelled",
            format!("{} is kept, and started again if the collection had stopped it: {why}", row.name),
        );
    }
    Ok(())
}

fn drop_unused(pass: &mut Pass, row: &Row, due: &Due) -> Gate {
    pass.idle(&subject(row))?;
    let task = pass.task(row, Reason::Collecting, format!("collecting {}: {}", row.name, due.rule));
    if due.cause != Cause::Size {
        let counts = pass.topology.nodes.iter().map(|node| {
            (node.name.to_owned(), node.view.same(row).and_then(|own| own.sent).map_or(0, |sent| sent.records))
        });
        let sent: BTreeMap<_, _> = counts.collect();
        let (now, instance, declared) = (pass.now, pass.locate(row), pass.owner(row).is_some());
        let usage = pass.usage(row);
        let probe = usage.probe.get_or_insert_with(|| Probe { sent: sent.clone(), stopped_at: None });
        // STOP cuts off a client that has only just attached. What it was sent still shows.
        let objection = if sent.iter().any(|(instance, now)| now > probe.sent.get(instance).unwrap_or(&0)) {
            Some("a client was sent changes at the last moment")
        } else if probe.sent.keys().any(|instance| !sent.contains_key(instance)) {
            Some("an instance that could show a late client is out of sight")
        } else {
            (row.started() && probe.stopped_at.is_some()).then_some("someone has started it")
        };
        if let Some(why) = objection {
            (usage.idle_since, usage.warning) = (None, None);
            return spare(pass, row, why);
        }
        if row.started() {
            usage.resume_on = (!declared).then(|| instance.unwrap_or_default().into());
            return pass.halt(&task, row);
        }
        let stopped_at = *probe.stopped_at.get_or_insert(now);
        pass.halt(&task, row)?;
        if !pass.reached(stopped_at + checkpoint(row)) {
            return Err(
                Reason::Collecting.working(format!("{}; waiting a checkpoint for a late acknowledgement", task.why))
            );
        }
    }
    let task = Task { why: format!("{}; that frees {} of archives", task.why, freed(pass, row)), ..task };
    pass.drop_service(task, row, due.cause)
}
