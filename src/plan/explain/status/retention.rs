//! The conditions `RetentionHealthy` and `ArchiveRoom`: which limit is passed or near, and the fix.

use super::conditions::{Conditions, Verdict};
use crate::{
    api::{DeletionPolicy, DesiredState, Key, Size, Span},
    plan::{
        explain::{LOG_GONE_FIX, dropping},
        facts::{
            Facts, Holder,
            archives::{self, Forecast},
        },
        ledger::Cause,
        resource::Resource,
        state::{Reason, SetBy},
        text::{few, whole},
    },
    yashan::{clean_up::CleanUp, view::Row},
};

const HOUR: i64 = 3600;
/// `ArchiveRoom` turns false this many hours ahead, and true again at twice as many.
const NOTICE: i64 = 12;
const UNSIZED: &str = "maxArchiveSize is not checked, since V$ARCHIVED_LOG or a restart position cannot be read";

/// A limit that a service has passed.
#[derive(Clone, Copy)]
enum Breach {
    LogGone,
    Size(Size),
    NoClient(Span),
    NotAcknowledging(Span),
}

impl Breach {
    fn of(facts: &Facts, row: &Row) -> Option<Self> {
        let limits = facts.retentions(row);
        let usage = &facts.ledger.service(row)?.usage;
        if archives::lost(facts, row) {
            return Some(Self::LogGone);
        }
        if facts.service(row)?.assessment.size() > Some(limits.max_size()) {
            return Some(Self::Size(limits.max_size()));
        }
        // By the position and not the idle clock, which a client that comes and goes keeps resetting.
        let timeout = limits.idle_timeout();
        if facts.wall.duration_since(usage.moved_at) < timeout.0 {
            return None;
        }
        Some(if usage.idle_since.is_some() { Self::NoClient(timeout) } else { Self::NotAcknowledging(timeout) })
    }

    fn reason(self) -> Reason {
        match self {
            Self::LogGone => Reason::LogGone,
            Self::Size(_) => Reason::ArchiveLimit,
            Self::NoClient(_) => Reason::NoClient,
            Self::NotAcknowledging(_) => Reason::NotAcknowledging,
        }
    }

    /// The rest of a sentence about the service.
    fn words(self) -> String {
        match self {
            Self::LogGone => "needs an archive log that has been deleted, so it cannot continue".into(),
            Self::Size(limit) => format!("holds more than maxArchiveSize ({limit})"),
            Self::NoClient(limit) => format!("has no client, and its position has not moved for idleTimeout ({limit})"),
            Self::NotAcknowledging(limit) => {
                format!("has a client that has acknowledged nothing for idleTimeout ({limit})")
            }
        }
    }
}

pub fn of_service(facts: &Facts, resource: &Resource, row: &Row) -> Option<Verdict> {
    let service = facts.service(row)?;
    let Some(breach) = Breach::of(facts, row) else {
        let limits = facts.retentions(row);
        let within = format!("within idleTimeout ({})", limits.idle_timeout());
        return Some(match service.assessment.held {
            Some(_) => {
                Verdict::yes(Reason::WithinLimits, format!("{within} and maxArchiveSize ({})", limits.max_size()))
            }
            None => Verdict::unknown(Reason::NotChecked, format!("{within}, but {UNSIZED}")),
        });
    };
    let what = format!("{} {}", row.name, breach.words());
    let is_idle = facts.ledger.service(row)?.usage.idle_since.is_some();
    let fix = match breach {
        Breach::LogGone => return Some(Verdict::no(Reason::LogGone, format!("{what}; {LOG_GONE_FIX}"))),
        Breach::Size(_) if is_idle => format!("It has no client. To release the archives, {}", attach(resource)),
        Breach::Size(_) => {
            format!("Its client is far behind, or does not acknowledge: {}", acknowledge(facts, resource))
        }
        Breach::NoClient(_) => format!("To release the archives, {}", attach(resource)),
        Breach::NotAcknowledging(_) => format!("To release the archives: {}", acknowledge(facts, resource)),
    };
    let mut message = format!("{what}, so the database cannot clean up its archives. {fix}");
    if let Some(due) = service.fate.due()
        && matches!(due.rule.cause(), Cause::Idle | Cause::Size)
        && !facts.spec.garbage_collection.dry_run
    {
        let at = whole(facts.clock.wall_at(due.at));
        let limit = match due.rule.set_by() {
            SetBy::Resource => "retention.action is Drop",
            SetBy::Tenant => "the namespace's tenant limits have retention.action: Drop",
        };
        message += &format!(". Otherwise the service is dropped at {at}, because {limit}");
    }
    Some(Verdict::no(breach.reason(), message))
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

pub fn is_past_limit(facts: &Facts, row: &Row) -> bool {
    !row.internal && Breach::of(facts, row).is_some()
}

/// It is the only condition that speaks for services without a resource.
pub fn of_database(facts: &Facts) -> Verdict {
    let rows = facts.rows().filter(|row| !row.internal);
    let mut breaches: Vec<_> = rows.filter_map(|row| Some((row, Breach::of(facts, row)?))).collect();
    breaches.sort_by_key(|(_, breach)| !matches!(breach, Breach::Size(_)));
    if let Some((_, worst)) = breaches.first() {
        let each =
            breaches.iter().map(|(row, breach)| format!("{} ({}) {}", row.name, whose(facts, row), breach.words()));
        return Verdict::no(worst.reason(), format!("{}. {}", few(each, ". "), how_to_free(facts)));
    }
    if facts.services.values().any(|service| service.assessment.held.is_none()) {
        return Verdict::unknown(Reason::NotChecked, UNSIZED);
    }
    Verdict::yes(Reason::WithinLimits, "no service exceeds its retention limits")
}

fn whose(facts: &Facts, row: &Row) -> String {
    match (facts.ownership(row).holder, facts.ledger.claim(row)) {
        (Holder::Resource(_) | Holder::Unseen, Some(claim)) => format!("YStreamService {}", claim.owner),
        (Holder::Retained, _) => "retained".into(),
        (Holder::Deleted, _) => "deleted".into(),
        (Holder::Orphaned, _) => "orphaned".into(),
        _ => "unmanaged".into(),
    }
}

fn how_to_free(facts: &Facts) -> String {
    let Key { namespace, name } = facts.database.key;
    format!(
        "A service holds archives until its client acknowledges the changes, or until the service is dropped and \
         loses its position; see: kubectl ystream gc {name} -n {namespace}"
    )
}

pub fn clean_up(clean_up: CleanUp) -> String {
    match clean_up {
        CleanUp::Off => "only if you raise ARCH_CLEAN_UPPER_THRESHOLD, which is 0".into(),
        CleanUp::Above { threshold, needs_backup: false } => format!("when all archives together pass {threshold}"),
        CleanUp::Above { threshold, needs_backup: true } => {
            format!("when all archives together pass {threshold}, and only after a backup; without backups, never")
        }
    }
}

/// For a database whose capacity is known.
pub fn archive_room(facts: &Facts, forecast: Option<&Forecast>, conditions: &mut Conditions) {
    const TYPE: &str = "ArchiveRoom";
    let was_filling = conditions.was_false(TYPE);
    let Some(forecast) = forecast else {
        // A primary may be away because the disk is full.
        if was_filling {
            return conditions.keep(TYPE);
        }
        if facts.spec.archive_capacity.is_some() {
            conditions.set(TYPE, Verdict::unknown(Reason::Unobserved, "the held archives cannot be read now"));
        }
        return;
    };
    let Some(capacity) = forecast.capacity.map(dropping::limit) else { return };
    let hours = if was_filling { 2 * NOTICE } else { NOTICE };
    let verdict = match forecast.seconds_left.filter(|left| *left < hours * HOUR) {
        Some(left) => filling(facts, &capacity, forecast.held, left),
        None => Verdict::yes(
            Reason::RoomLeft,
            format!("at their present rate, held archives stay below {capacity} for {NOTICE}h or more"),
        ),
    };
    conditions.watch(TYPE, verdict);
}

fn filling(facts: &Facts, capacity: &str, held: i64, seconds_left: i64) -> Verdict {
    let mut message = if seconds_left == 0 {
        format!("held archives have reached {capacity}")
    } else {
        let within = if seconds_left < HOUR { "an hour" } else { "a day" };
        format!("held archives will reach {capacity} within {within} (status.archives.fullAt has the time)")
    };
    let mut holders = Vec::new();
    for (name, service) in &facts.services {
        if service.assessment.held.as_ref().is_some_and(|own| own.bytes == held) {
            holders.push(name);
        }
    }
    match holders[..] {
        [] => {}
        [only] => message += &format!(", and {only} holds the most"),
        _ => message += &format!(", and these services each hold all of them: {}", few(holders, ", ")),
    }
    Verdict::no(Reason::ArchivesFilling, format!("{message}. {}", how_to_free(facts)))
}
