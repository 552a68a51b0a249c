//! The conditions `RetentionHealthy` and `ArchiveRoom`: which limit is passed or near, and the fix.

use super::conditions::Conditions;
use crate::{
    api::{DeletionPolicy, DesiredState, Key, Ownership, Size},
    plan::{
        facts::{
            Facts,
            archives::{self, Forecast},
            usage::{limits, uncounted, unobserved},
        },
        ledger::Cause,
        memory::LOG_GONE_FIX,
        resource::Resource,
        state::Reason,
        text::{few, whole},
    },
    yashan::view::Row,
};

/// `ArchiveRoom` turns false this many hours ahead, and true again at twice as many.
const NOTICE: i64 = 12;
const UNSIZED: &str = "maxArchiveSize is not checked, since V$ARCHIVED_LOG or a restart position cannot be read";

/// Whether a condition is true, if that is known; its reason and its message.
type Verdict = (Option<bool>, Reason, String);

/// The limit that a service has passed, and the rest of a sentence that says so.
fn breach(facts: &Facts, row: &Row) -> Option<(Reason, String)> {
    let (limits, usage) = (limits(facts, row), facts.ledger.service(row).map(|it| &it.usage)?);
    if archives::lost(facts, row) {
        return Some((Reason::LogGone, "needs an archive log that has been deleted, so it cannot continue".into()));
    }
    let bytes = facts.assessments.get(&row.name)?.held.as_ref().map(|held| Size(held.bytes.unsigned_abs()));
    if bytes > Some(limits.size) {
        return Some((Reason::ArchiveLimit, format!("holds more than maxArchiveSize ({})", limits.size)));
    }
    // By the position and not the idle clock, which a client that comes and goes keeps resetting.
    if facts.wall.duration_since(usage.moved_at) < limits.idle.0 {
        return None;
    }
    Some(match usage.idle_since {
        Some(_) => (
            Reason::NoClient,
            format!("has no client, and its position has not moved for idleTimeout ({})", limits.idle),
        ),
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
        let limits = limits(facts, row);
        if assessment.held.is_none() {
            return Some((None, Reason::NotChecked, format!("within idleTimeout ({}), but {UNSIZED}", limits.idle)));
        }
        let message = format!("within idleTimeout ({}) and maxArchiveSize ({})", limits.idle, limits.size);
        return Some((Some(true), Reason::WithinLimits, message));
    };
    if reason == Reason::LogGone {
        return Some((Some(false), reason, format!("{} {what};  {LOG_GONE_FIX}", row.name)));
    }
    let fix = match (reason, usage.idle_since) {
        (Reason::ArchiveLimit, Some(_)) => format!("It has no client. To release the archives, {}", attach(resource)),
        (Reason::ArchiveLimit, None) => {
            format!("Its client is far behind, or does not acknowledge: {}", acknowledge(facts, resource))
        }
        (_, Some(_)) => format!("To release the archives, {}", attach(resource)),
        (_, None) => format!("To release the archives: {}", acknowledge(facts, resource)),
    };
    let due = assessment.due.as_ref().filter(|due| matches!(due.cause, Cause::Idle | Cause::Size));
    let fate = due
        .filter(|_| !facts.spec.garbage_collection.dry_run)
        .map(|due| {
            format!(
                ". Otherwise the service is dropped at {}, because retention.action is Drop",
                whole(facts.world.clock.wall_at(due.at))
            )
        })
        .unwrap_or_default();
    Some((
        Some(false),
        reason,
        format!("{} {what}, so the database cannot clean up its archives. {fix}{fate}", row.name),
    ))
}

fn attach(resource: &Resource) -> String {
    let start = if resource.spec.state == DesiredState::Stopped { "set spec.state: Running and " } else { "" };
    let first = match resource.spec.deletion_policy {
        DeletionPolicy::Retain => "set deletionPolicy: Delete (a retained service still holds archives) and ",
        DeletionPolicy::Delete => "",
    };
    format!(
        "{start}let a client read the service. If the stream is no longer needed, {first}delete the resource, which \
         loses its position"
    )
}

fn acknowledge(facts: &Facts, resource: &Resource) -> String {
    let quiet = match (facts.spec.heartbeat.is_some(), resource.spec.heartbeat) {
        (true, true) => {
            "check that the database's HeartbeatHealthy is true, and that the client reads the heartbeat table"
        }
        (true, false) => {
            "if the tables rarely change, set spec.heartbeat: true, and let the client read the heartbeat table"
        }
        (false, true) => "if the tables rarely change, ask the owner of the YashanDatabase to set its spec.heartbeat",
        (false, false) => "if the tables rarely change, set spec.heartbeat on the YashanDatabase and on this resource",
    };
    format!("{quiet}; otherwise check why the client does not commit its offsets")
}

/// The condition of a YashanDatabase. It is the only one that speaks for services without a resource.
pub fn overall(facts: &Facts) -> Verdict {
    let mut breaches: Vec<_> =
        facts.rows().filter(|row| !row.internal).filter_map(|row| Some((row, breach(facts, row)?))).collect();
    breaches.sort_by_key(|(_, (reason, _))| *reason != Reason::ArchiveLimit);
    let Some((_, (reason, _))) = breaches.first() else {
        if facts.assessments.values().any(|assessment| assessment.held.is_none()) {
            return (None, Reason::NotChecked, UNSIZED.into());
        }
        return (Some(true), Reason::WithinLimits, "no service exceeds its retention limits".into());
    };
    let each = breaches.iter().map(|(row, (_, what))| {
        let whose = match (facts.assessments.get(&row.name).map(|it| it.ownership), facts.ledger.claim(row)) {
            (Some(Ownership::Managed), Some(claim)) => format!("YStreamService {}", claim.owner),
            (Some(Ownership::Retained), _) => "retained".into(),
            (Some(Ownership::Deleted), _) => "deleted".into(),
            (Some(Ownership::Orphaned), _) => "orphaned".into(),
            _ => "unmanaged".into(),
        };
        format!("{} ({whose}) {what}", row.name)
    });
    (Some(false), *reason, format!("{}. {}", few(each, ". "), how_to_free(facts)))
}

fn how_to_free(facts: &Facts) -> String {
    let Key { namespace, name } = &facts.world.key;
    format!(
        "A service holds archives until its client acknowledges the changes, or until the service is dropped and \
         loses its position; see: kubectl ystream gc {name} -n {namespace}"
    )
}

/// The condition `ArchiveRoom` of a YashanDatabase that has an `archiveCapacity`.
pub fn room(facts: &Facts, forecast: Option<&Forecast>, conditions: &mut Conditions) {
    const TYPE: &str = "ArchiveRoom";
    let Some(capacity) = facts.spec.archive_capacity else { return };
    let hours = if conditions.was_false(TYPE) { 2 * NOTICE } else { NOTICE };
    let left = forecast.map(|it| it.seconds_left.unwrap_or(i64::MAX));
    let what = match left {
        // A primary may be away because the disk is full.
        None if conditions.was_false(TYPE) => return conditions.keep(TYPE),
        Some(0) => format!("held archives have reached archiveCapacity ({capacity})"),
        Some(left) if left < hours * 3600 => {
            let within = if left < 3600 { "an hour" } else { "a day" };
            format!(
                "held archives will reach archiveCapacity ({capacity}) within {within} (status.archives.fullAt has the time)"
            )
        }
        _ => {
            let room = format!(
                "at their present rate, held archives stay below archiveCapacity ({capacity}) for {NOTICE}h or more"
            );
            match left {
                Some(_) => conditions.set(TYPE, Some(true), Reason::RoomLeft, &room),
                None => conditions.set(TYPE, None, Reason::Unobserved, "the held archives cannot be read now"),
            };
            return;
        }
    };
    let most = forecast.map(|forecast| forecast.held);
    let holders = facts.assessments.iter().filter(|(_, it)| it.held.as_ref().map(|held| held.bytes) == most);
    let holder = match holders.map(|(name, _)| name).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => format!(", and {only} holds the most"),
        ref several => format!(", and these services each hold all of them: {}", few(several, ", ")),
    };
    conditions.watch(TYPE, Some(false), Reason::ArchivesFilling, &format!("{what}{holder}. {}", how_to_free(facts)));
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
            "these services are not checked for idleness and are not collected, because the instance that may run \
             them is unreachable, disconnected or missing from spec.instances: {}. Make that instance available \
             again. If it is gone permanently, STOP the services manually",
            few(unseen, ", ")
        ));
    }
    if facts.rows().any(|row| uncounted(facts, row)) {
        let why = "V$YSTREAM_STAT cannot be read, so the operator cannot see a client that attaches only briefly, \
                   and collects no idle service; grant SELECT on this view to the operator's user";
        warnings.push(why.into());
    }
    warnings
}
