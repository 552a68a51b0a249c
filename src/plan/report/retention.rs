//! The `RetentionHealthy` conditions: which limit a service has passed, and the fix.

use crate::{
    api::{Ownership, Size},
    plan::{
        facts::{
            Facts,
            usage::{limits, uncounted, unobserved},
        },
        ledger::Cause,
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
fn breach(facts: &Facts, row: &Row) -> Option<(Reason, String)> {
    let (limits, usage) = (limits(facts, facts.owner(row)), facts.ledger.service(row).map(|it| &it.usage)?);
    let bytes = facts.assessments.get(&row.name)?.held.as_ref().map(|held| Size(held.bytes.unsigned_abs()));
    if let Some(limit) = limits.size.filter(|limit| bytes > Some(*limit)) {
        return Some((Reason::ArchiveLimit, format!("holds more than maxArchiveSize ({limit})")));
    }
    // By the position and not the idle clock, which a client that comes and goes keeps resetting.
    if usage.paused_at.unwrap_or(facts.wall).duration_since(usage.moved_at) < limits.idle.0 {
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
pub fn health(facts: &Facts, resource: &Resource, row: &Row) -> Option<Verdict> {
    let (usage, assessment) = (facts.ledger.service(row).map(|it| &it.usage)?, facts.assessments.get(&row.name)?);
    let Some((reason, what)) = breach(facts, row) else {
        let limits = limits(facts, Some(resource));
        let size = match (limits.size, &assessment.held) {
            (Some(size), Some(_)) => format!(" and maxArchiveSize ({size})"),
            (Some(_), None) => "; maxArchiveSize is not checked, since V$ARCHIVED_LOG cannot be read".into(),
            (None, _) => String::new(),
        };
        return Some((true, Reason::WithinLimits, format!("within idleTimeout ({}){size}", limits.idle)));
    };
    let fix = match (reason, usage.idle_since) {
        (Reason::ArchiveLimit, Some(_)) => format!("It has no client: {ATTACH}"),
        (Reason::ArchiveLimit, None) => format!("Its client is far behind, or does not acknowledge: {ACKNOWLEDGE}"),
        (_, Some(_)) => format!("To release them, {ATTACH}"),
        (_, None) => format!("To release them: {ACKNOWLEDGE}"),
    };
    let due = assessment.due.as_ref().filter(|due| matches!(due.cause, Cause::Idle | Cause::Size));
    let fate = due
        .filter(|_| !facts.spec.garbage_collection.dry_run)
        .map(|due| {
            format!(
                ". Otherwise it is dropped at {}, as retention.action says",
                whole(facts.world.clock.wall_at(due.at))
            )
        })
        .unwrap_or_default();
    Some((false, reason, format!("{} {what}, so the database cannot clean its archives up. {fix}{fate}", row.name)))
}

/// The condition of a YashanDatabase. It is the only one that speaks for services without a resource.
pub fn overall(facts: &Facts) -> Verdict {
    let mut breaches: Vec<_> =
        facts.rows().filter(|row| !row.internal).filter_map(|row| Some((row, breach(facts, row)?))).collect();
    breaches.sort_by_key(|(_, (reason, _))| *reason != Reason::ArchiveLimit);
    let Some((_, (reason, _))) = breaches.first() else {
        return (true, Reason::WithinLimits, "no service is past its retention limits".into());
    };
    let each = breaches.iter().map(|(row, (_, what))| {
        let whose = match (facts.assessments.get(&row.name).map(|it| it.ownership), facts.ledger.claim(row)) {
            (Some(Ownership::Managed), Some(claim)) => format!("YStreamService {}", claim.owner),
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
pub fn warnings(facts: &Facts) -> Vec<String> {
    let mut warnings = Vec::new();
    let archives = || facts.topology.usable.iter().map(|it| &it.view.archives);
    if let Some(Err(error)) = archives().next().filter(|_| archives().all(Result::is_err)) {
        warnings.push(format!(
            "V$ARCHIVED_LOG cannot be read, so held archives are not shown and maxArchiveSize is not checked: {}",
            error.with_fix()
        ));
    }
    let unseen: Vec<_> =
        facts.rows().filter(|row| !row.internal && unobserved(facts, row)).map(|row| &row.name).collect();
    if !unseen.is_empty() {
        warnings.push(format!(
            "not judged for idleness, and not collected, while the instance that may run them is out of sight, cut off \
             or missing from spec.instances: {}. Bring that instance back; if it is gone for good, STOP them by hand",
            few(unseen, ", ")
        ));
    }
    if facts.rows().any(|row| uncounted(facts, row)) {
        let why = "V$YSTREAM_STAT cannot be read, so a client that comes and goes cannot be seen, and nothing is collected \
                   for idleness; grant the operator's user SELECT on it";
        warnings.push(why.into());
    }
    warnings
}
