//! Which rule is on its way to dropping each service, and when.

use k8s_openapi::jiff::SignedDuration;
use wildmatch::WildMatch;

use super::{
    Basics,
    usage::{Measured, is_held_back},
};
use crate::{
    api::{Span, TenantRetention},
    clock::Tick,
    plan::{
        facts::{Due, Holder, archives, retention::drops},
        ledger::Cause,
        memory::{Warning, Warnings},
        state::{DropRule, SetBy},
    },
};

/// A grace is cut short only when the disk is forecast to fill within this time. A forecast for longer may well change.
const DISK_HORIZON: SignedDuration = SignedDuration::from_hours(2);
const DISK_NOTICE: SignedDuration = SignedDuration::from_mins(30);

/// A drop that a rule asks for, if nothing changes.
#[derive(Clone, Copy)]
struct Threat {
    due: Due,
    /// The least time between the warning and the drop.
    notice: SignedDuration,
}

impl Threat {
    /// One that waits for nothing but its notice.
    fn at_once(rule: DropRule, notice: SignedDuration) -> Self {
        Self { due: Due { rule, at: Tick::default(), warn_at: Tick::default() }, notice }
    }
}

/// For each service, in order: when it is to be dropped. That is never before its warning has had its full notice.
/// Only the warnings that still stand are kept.
pub fn schedule(basics: Basics, services: &[Measured], warnings: &mut Warnings) -> Vec<Option<Due>> {
    let mut earlier = std::mem::take(warnings);
    let mut dues = Vec::new();
    for service in services {
        let Some(Threat { due, notice }) = threat(basics, service, services) else {
            dues.push(None);
            continue;
        };
        let mut warned_at = basics.clock.now;
        if let Some(warning) = earlier.remove(&service.row.name).filter(|warning| stands(basics, warning, due)) {
            warned_at = warning.at;
            warnings.insert(service.row.name.clone(), warning);
        }
        let due = Due { at: due.at.max(warned_at + notice), ..due };
        dues.push(if service.assessment.paused { None } else { Some(due) });
    }
    dues
}

fn stands(basics: Basics, warning: &Warning, due: Due) -> bool {
    // What was said under dryRun was no warning of a real drop.
    warning.dry_run == basics.database.spec.garbage_collection.dry_run
        && warning.cause == due.rule.cause()
        && due.warn_at <= basics.clock.now
}

fn threat(basics: Basics, service: &Measured, all: &[Measured]) -> Option<Threat> {
    let own = by_holder(basics, service, all);
    let imposed = by_retention(basics, service, &service.retentions.imposed, SetBy::Tenant);
    own.into_iter().chain(imposed).min_by_key(|threat| threat.due.at)
}

/// By the rule for whoever holds the service.
fn by_holder(basics: Basics, service: &Measured, all: &[Measured]) -> Option<Threat> {
    let policy = &basics.database.spec.garbage_collection;
    let ownership = service.ownership;
    if is_held_back(ownership.holder, basics.resources) {
        return None;
    }
    let (rule, grace) = match ownership.holder {
        Holder::Resource(owner) if owner.meta.deleting => return None,
        Holder::Resource(_) => return by_retention(basics, service, &service.retentions.own, SetBy::Resource),
        Holder::Unseen | Holder::Retained | Holder::LogicalStandby => return None,
        // A resource that names it may be about to adopt it.
        _ if ownership.successor.is_some() => return None,
        Holder::Nobody => {
            let unmanaged = policy.unmanaged.as_ref()?;
            if !WildMatch::new(&unmanaged.name_pattern).matches(&service.row.name.0) {
                return None;
            }
            let timeout = unmanaged.idle_timeout;
            return when_idle(basics, service, DropRule::Unmanaged { timeout }, timeout);
        }
        Holder::Deleted => (DropRule::Deleted { grace: policy.deletion_grace }, policy.deletion_grace),
        Holder::Orphaned if policy.deletion_grace > policy.orphan_grace => {
            (DropRule::OrphanedUnderDeletionGrace { grace: policy.deletion_grace }, policy.deletion_grace)
        }
        Holder::Orphaned => (DropRule::Orphaned { grace: policy.orphan_grace }, policy.orphan_grace),
    };
    let after_grace = when_idle(basics, service, rule, grace)?;
    // Only the deletion grace gives way to the disk.
    if grace == policy.deletion_grace
        && let Some(sooner) = fills_disk(basics, service, all, after_grace.due.at - basics.clock.now)
    {
        return Some(sooner);
    }
    Some(after_grace)
}

/// The early end of a grace, if the disk would be full first, and dropping what has no resource prevents that.
fn fills_disk(basics: Basics, service: &Measured, all: &[Measured], grace_left: SignedDuration) -> Option<Threat> {
    let capacity = basics.database.spec.archive_capacity?;
    let time_left = |Measured { assessment, .. }: &Measured| {
        let seconds = archives::seconds_left(capacity, assessment.held.as_ref()?.bytes, assessment.growth)?;
        Some(SignedDuration::from_secs(seconds)).filter(|left| *left < DISK_HORIZON)
    };
    let left = time_left(service).filter(|left| left.is_zero() || *left < grace_left)?;
    let mut staying = all.iter().filter(|other| !matches!(other.ownership.holder, Holder::Deleted | Holder::Orphaned));
    if staying.any(|other| time_left(other).is_some()) {
        return None;
    }
    let notice = if left > DISK_NOTICE { DISK_NOTICE.max(shortest_notice(basics)) } else { shortest_notice(basics) };
    Some(Threat::at_once(DropRule::DiskFilling { capacity }, notice))
}

fn shortest_notice(basics: Basics) -> SignedDuration {
    basics.database.spec.poll_interval.0 * 3
}

fn by_retention(basics: Basics, service: &Measured, limits: &TenantRetention, set_by: SetBy) -> Option<Threat> {
    if !drops(limits) {
        return None;
    }
    if let Some(limit) = limits.max_archive_size
        && service.assessment.size() > Some(limit)
    {
        return Some(Threat::at_once(DropRule::Size { limit, set_by }, shortest_notice(basics)));
    }
    let timeout = limits.idle_timeout?;
    when_idle(basics, service, DropRule::Idle { timeout, set_by }, timeout)
}

fn when_idle(basics: Basics, service: &Measured, rule: DropRule, timeout: Span) -> Option<Threat> {
    if basics.topology.is_uncounted(service.row) {
        return None;
    }
    let since = basics.clock.tick_at(service.idle_since?);
    let warn_at = if matches!(rule.cause(), Cause::Deleted | Cause::Orphaned) { since } else { since + timeout.0 / 2 };
    let notice = (timeout.0 / 4).min(SignedDuration::from_hours(1));
    Some(Threat { due: Due { rule, at: since + timeout.0, warn_at }, notice })
}
