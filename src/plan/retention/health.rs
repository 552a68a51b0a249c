//! The `RetentionHealthy` conditions: which limit a service has passed, and the cure.

use super::{limits, out_of_sight};
use crate::{
    api::{Ownership, Size},
    plan::{
        ledger::Cause,
        pass::Pass,
        resource::Resource,
        state::Reason,
        text::{few, whole},
    },
    yashan::view::Row,
};

const ATTACH: &str = "attach a client, or delete the resource if the stream is no longer needed";
const ACKNOWLEDGE: &str = "if its tables are quiet, add one that changes often, such as a heartbeat table, to the scope \
                           and to the client; otherwise see why the client does not commit its offsets";

/// Whether a condition is true, its reason and its message.
type Verdict = (bool, Reason, String);

/// The limit that a service has passed, and the rest of a sentence that says so.
fn breach(pass: &Pass, row: &Row) -> Option<(Reason, String)> {
    let (limits, usage) = (limits(pass, pass.owner(row)), pass.ledger.usage_of(row)?);
    let bytes = pass.assessments.get(&row.name)?.held.as_ref().map(|held| Size(held.bytes.unsigned_abs()));
    if let Some(limit) = limits.size.filter(|limit| bytes > Some(*limit)) {
        return Some((Reason::ArchiveLimit, format!("holds more than maxArchiveSize ({limit})")));
    }
    // By the position and not the idle clock, which a client that comes and goes keeps resetting.
    if usage.paused_at.unwrap_or(pass.now).duration_since(usage.moved_at) < limits.idle.0 {
        return None;
    }
    Some(match usage.idle_since {
        Some(_) => (Reason::NoClient, format!("has no client, and has not moved for idleTimeout ({})", limits.idle)),
        None => (
            Reason::NotAcknowledging,
            format!("has a client that has acknowledged nothing for idleTimeout ({})", limits.idle),
        ),
    })
}

/// The condition of a YStreamService.
pub fn health(pass: &Pass, resource: &Resource, row: &Row) -> Option<Verdict> {
    let (usage, assessment) = (pass.ledger.usage_of(row)?, pass.assessments.get(&row.name)?);
    let Some((reason, what)) = breach(pass, row) else {
        let limits = limits(pass, Some(resource));
        let size = match (limits.size, &assessment.held) {
            (Some(size), Some(_)) => format!(" and maxArchiveSize ({size})"),
            (Some(_), None) => "; maxArchiveSize is not checked, since V$ARCHIVED_LOG cannot be read".into(),
            (None, _) => String::new(),
        };
        return Some((true, Reason::WithinLimits, format!("within idleTimeout ({}){size}", limits.idle)));
    };
    let cure = match (reason, usage.idle_since) {
        (Reason::ArchiveLimit, Some(_)) => format!("It has no client: {ATTACH}"),
        (Reason::ArchiveLimit, None) => format!("Its client is far behind, or does not acknowledge: {ACKNOWLEDGE}"),
        (_, Some(_)) => format!("To release them, {ATTACH}"),
        (_, None) => format!("To release them: {ACKNOWLEDGE}"),
    };
    let due = assessment.due.as_ref().filter(|due| matches!(due.cause, Cause::Idle | Cause::Size));
    let fate = due
        .filter(|_| !pass.spec.garbage_collection.dry_run)
        .map(|due| format!(". Otherwise it is dropped at {}, as retention.action says", whole(due.at)))
        .unwrap_or_default();
    Some((false, reason, format!("{} {what}, so the database cannot clean its archives up. {cure}{fate}", row.name)))
}

/// The condition of a YashanDatabase. It is the only one that speaks for services without a resource.
pub fn overall<'a>(pass: &Pass, rows: impl Iterator<Item = &'a Row>) -> Verdict {
    let mut breaches: Vec<_> =
        rows.filter(|row| !row.internal).filter_map(|row| Some((row, breach(pass, row)?))).collect();
    breaches.sort_by_key(|(_, (reason, _))| *reason != Reason::ArchiveLimit);
    let Some((_, (reason, _))) = breaches.first() else {
        return (true, Reason::WithinLimits, "no service is past its retention limits".into());
    };
    let each = breaches.iter().map(|(row, (_, what))| {
        let whose = match (pass.assessments.get(&row.name).map(|it| it.ownership), pass.ledger.entry_of(row)) {
            (Some(Ownership::Managed), Some(entry)) => format!("YStreamService {}", entry.owner),
            (Some(Ownership::Retained), _) => "retained".into(),
            (Some(Ownership::Orphaned), _) => "orphaned".into(),
            _ => "unmanaged".into(),
        };
        format!("{} ({whose}) {what}", row.name)
    });
    let message = format!(
        "{}. A service holds archives until its client acknowledges or it is dropped; status.services shows what each holds",
        few(each, ". ")
    );
    (false, *reason, message)
}

/// Why figures are missing, or a collection that one might expect does not come.
pub fn warnings<'a>(pass: &Pass, rows: impl Iterator<Item = &'a Row>) -> Vec<String> {
    let mut warnings = Vec::new();
    let archives = || pass.topology.nodes.iter().map(|node| &node.view.archives);
    if let Some(Err(error)) = archives().next().filter(|_| archives().all(Result::is_err)) {
        warnings.push(format!(
            "V$ARCHIVED_LOG cannot be read, so held archives are not shown and maxArchiveSize is not checked: {}",
            error.with_cure()
        ));
    }
    let unseen: Vec<_> = rows.filter(|row| !row.internal && out_of_sight(pass, row)).map(|row| &row.name).collect();
    if !unseen.is_empty() {
        warnings.push(format!(
            "not judged for idleness, and not collected, while the instance that may run them is out of sight, cut off \
             or missing from spec.instances: {}",
            few(unseen, ", ")
        ));
    }
    warnings
}
