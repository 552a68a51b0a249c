//! Dropping what is unused: warn, stop, wait a checkpoint, look again, and only then drop.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;
use wildmatch::WildMatch;

use super::{Due, checkpoint, limits, subject};
use crate::{
    api::{Ownership, Size},
    plan::{
        ledger::{Cause, Probe, Warning},
        pass::Pass,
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
            None => spare(pass, row),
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
            let limits = Some(limits(pass, owner)).filter(|limits| limits.drop)?;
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
    let usage = pass.usage(row);
    usage
        .warning
        .take_if(|warning| threat.as_ref().is_none_or(|threat| !threat.near || threat.due.cause != warning.cause));
    let Threat { mut due, near, notice } = threat.filter(|_| !paused)?;
    let Some(warning) = &usage.warning else {
        due.at = due.at.max(now + notice);
        if near {
            usage.warning = Some(Warning { cause: due.cause, at: now, rehearsed: false });
            let verb = if pass.spec.garbage_collection.dry_run { "would" } else { "will" };
            let message = format!("{} {verb} be dropped at {}, if by then {}", row.name, whole(due.at), due.rule);
            tell(pass, row, "CollectionDue", message);
        }
        return Some(due);
    };
    due.at = if due.cause == Cause::Size { warning.at + notice } else { due.at.max(warning.at + notice) };
    Some(due)
}

/// The size limit can be reached quickly, so its first warning comes at four fifths of it.
fn warn_of_growth(pass: &mut Pass, row: &Row) {
    let limit =
        pass.owner(row).map(|owner| limits(pass, owner)).filter(|limits| limits.drop).and_then(|limits| limits.size);
    let bytes =
        pass.assessments.get(&row.name).and_then(|it| it.held.as_ref()).map_or(0, |held| held.bytes.unsigned_abs());
    let near = limit.filter(|limit| bytes > limit.0 / 5 * 4);
    if let (false, Some(limit)) = (std::mem::replace(&mut pass.usage(row).near_size, near.is_some()), near) {
        let message = format!(
            "{} holds {} of archives, and is dropped above retention.maxArchiveSize ({limit})",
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
    spare(pass, row)
}

/// Calls off a collection that has begun. Whatever it stopped is started again.
fn spare(pass: &mut Pass, row: &Row) -> Gate {
    if pass.usage(row).probe.take().is_some() {
        tell(
            pass,
            row,
            "CollectionCancelled",
            format!("{} is kept: it was used, or the rule no longer applies", row.name),
        );
    }
    Ok(())
}

fn drop_unused(pass: &mut Pass, row: &Row, due: &Due) -> Gate {
    pass.idle(&subject(row))?;
    let task = pass.task(row, Reason::Collecting, format!("collecting {}: {}", row.name, due.rule));
    if due.cause != Cause::Size {
        let counts = pass
            .topology
            .nodes
            .iter()
            .filter_map(|node| Some((node.name.to_owned(), node.view.same(row)?.sent?.records)));
        let sent: BTreeMap<_, _> = counts.collect();
        let (now, instance, declared) = (pass.now, pass.locate(row), pass.owner(row).is_some());
        let usage = pass.usage(row);
        let probe = usage.probe.get_or_insert_with(|| Probe { sent: sent.clone(), stopped_at: None });
        // STOP cuts off a client that has only just attached. What it was sent still shows.
        let was_sent = sent.iter().any(|(instance, now)| probe.sent.get(instance).is_some_and(|before| now > before));
        if was_sent || (row.started() && probe.stopped_at.is_some()) {
            (usage.idle_since, usage.warning) = (None, None);
            return spare(pass, row);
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
    let task = crate::plan::pass::Task { why: format!("{}; that frees {}", task.why, freed(pass, row)), ..task };
    pass.drop_service(task, row, due.cause)
}
