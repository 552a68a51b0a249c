//! Which rule is on its way to dropping each service and when, or why none is.

use k8s_openapi::jiff::SignedDuration;
use wildmatch::WildMatch;

use super::{
    Basics,
    usage::{Measured, held_back},
};
use crate::{
    api::{Span, TenantRetention},
    clock::Tick,
    plan::{
        facts::{Due, Fate, Holder, archives},
        ledger::Cause,
        memory::{Warning, Warnings},
        resource::Resource,
        state::{DropRule, Kept, SetBy},
    },
    yashan::{call::Parameter, names::ServerName, view::Row},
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
    fn at_once(rule: DropRule, row: &Row, notice: SignedDuration) -> Self {
        Self { due: Due { rule, at: Tick::default(), warn_at: Tick::default(), watch: watch(rule, row) }, notice }
    }
}

/// A client's acknowledgement shows only after a checkpoint.
fn watch(rule: DropRule, row: &Row) -> SignedDuration {
    const LONGEST: u64 = 3600;
    let longest = match rule {
        DropRule::Size { .. } => return SignedDuration::ZERO,
        // A team sets the interval, and must not put off its limit with that.
        DropRule::Idle { set_by: SetBy::Tenant, .. } => Parameter::CheckpointInterval.of(&Default::default()),
        _ => LONGEST,
    };
    let interval = row.config.as_ref().map_or(longest, |config| config.parameter(Parameter::CheckpointInterval));
    SignedDuration::from_secs(interval.min(longest).cast_signed() + 1)
}

/// A threat, once its notice is counted in.
#[derive(Clone, Copy)]
struct Scheduled {
    due: Due,
    /// Nobody is warned of it yet, and its time moves away until that happens.
    needs_warning: bool,
}

/// For each service, in order. A drop is never due before its warning has had its full notice.
/// Only the warnings that still stand are kept.
pub fn schedule(basics: Basics, services: &[Measured], warnings: &mut Warnings) -> Vec<Fate> {
    let earlier = std::mem::take(warnings);
    let mut fates = Vec::new();
    for service in services {
        let mut with_notice = |threat| add_notice(basics, &service.row.name, threat, &earlier, warnings);
        let mut first = by_holder(basics, service, services).map(&mut with_notice);
        if service.retentions.imposed.drops() {
            let imposed = by_retention(basics, service, &service.retentions.imposed, SetBy::Tenant);
            first = sooner(first, imposed.map(with_notice));
        }
        fates.push(match (first, service.assessment.pause.clone()) {
            // During a pause, a service that is not idle may only seem so.
            (Ok(_) | Err(Kept::InUse), Some(pause)) => Fate::Kept(pause),
            (Ok(scheduled), None) => Fate::Dropped(scheduled.due),
            (Err(kept), _) => Fate::Kept(kept),
        });
    }
    fates
}

/// Its warning is copied from `earlier` to `standing`, if it still holds.
fn add_notice(
    basics: Basics,
    service: &ServerName,
    Threat { due, notice }: Threat,
    earlier: &Warnings,
    standing: &mut Warnings,
) -> Scheduled {
    let key = (service.clone(), due.rule.set_by());
    let warning = earlier.get(&key).filter(|warning| stands(basics, warning, due));
    let notice_ends = warning.map_or(basics.clock.now, |warning| warning.at) + notice;
    standing.extend(warning.map(|warning| (key, warning.clone())));
    let needs_warning = warning.is_none() && due.at <= notice_ends;
    Scheduled { due: Due { at: due.at.max(notice_ends), ..due }, needs_warning }
}

fn stands(basics: Basics, warning: &Warning, due: Due) -> bool {
    let is_of_this_rule = match due.rule.set_by() {
        SetBy::Resource => warning.rule.cause() == due.rule.cause(),
        // A service that changes hands may come under a much shorter limit.
        SetBy::Tenant => warning.rule == due.rule,
    };
    // What was said under dryRun was no warning of a real drop.
    let is_of_this_mode = warning.dry_run == basics.database.spec.garbage_collection.dry_run;
    is_of_this_rule && is_of_this_mode && due.warn_at <= basics.clock.now
}

/// The tenant limit gets its warning in time even if the other rule is sooner, because a team can take that one back.
fn sooner(own: Result<Scheduled, Kept>, imposed: Result<Scheduled, Kept>) -> Result<Scheduled, Kept> {
    let dropped_at = |scheduled: Scheduled| scheduled.due.at + scheduled.due.watch;
    match (own, imposed) {
        (Ok(own), Ok(imposed)) if imposed.needs_warning || dropped_at(imposed) <= dropped_at(own) => Ok(imposed),
        (Ok(own), _) => Ok(own),
        (Err(_), imposed) => imposed,
    }
}

/// By the rule for whoever holds the service.
fn by_holder(basics: Basics, service: &Measured, all: &[Measured]) -> Result<Threat, Kept> {
    let policy = &basics.database.spec.garbage_collection;
    let ownership = service.ownership;
    if let Some(kept) = held_back(ownership.holder, basics.resources) {
        return Err(kept);
    }
    let named_by = |resource: &Resource| Kept::NamedBy(resource.key().clone());
    let (rule, grace) = match (ownership.holder, ownership.binding_successor()) {
        (Holder::Resource(owner), _) if owner.meta.deleting => return Err(Kept::OwnerIsBeingDeleted),
        (Holder::Resource(_), _) => return by_retention(basics, service, &service.retentions.own, SetBy::Resource),
        (Holder::Unseen, _) => return Err(Kept::OwnerUnseen),
        (Holder::LogicalStandby, _) => return Err(Kept::OfLogicalStandby),
        (_, Some(successor)) => return Err(named_by(successor)),
        (Holder::Retained, None) => return Err(Kept::Retained),
        (Holder::Nobody, None) => return when_unmanaged(basics, service),
        (Holder::Deleted, None) => (DropRule::Deleted { grace: policy.deletion_grace }, policy.deletion_grace),
        (Holder::Orphaned, None) if policy.deletion_grace > policy.orphan_grace => {
            (DropRule::OrphanedUnderDeletionGrace { grace: policy.deletion_grace }, policy.deletion_grace)
        }
        (Holder::Orphaned, None) => (DropRule::Orphaned { grace: policy.orphan_grace }, policy.orphan_grace),
    };
    let after_grace = match (when_idle(basics, service, rule, grace)?, ownership.successor) {
        (threat, None) => Ok(threat),
        (_, Some(successor)) => Err(named_by(successor.resource)),
    };
    let grace_left = after_grace.as_ref().map_or(SignedDuration::MAX, |threat| threat.due.at - basics.clock.now);
    // Only the deletion grace gives way to the disk.
    if grace == policy.deletion_grace
        && let Some(sooner) = fills_disk(basics, service, all, grace_left)
    {
        return Ok(sooner);
    }
    after_grace
}

fn when_unmanaged(basics: Basics, service: &Measured) -> Result<Threat, Kept> {
    let policy = basics.database.spec.garbage_collection.unmanaged.as_ref().ok_or(Kept::NotCovered)?;
    if !WildMatch::new(&policy.name_pattern).matches(&service.row.name.0) {
        return Err(Kept::NotCovered);
    }
    when_idle(basics, service, DropRule::Unmanaged { timeout: policy.idle_timeout }, policy.idle_timeout)
}

/// The early end of a grace, if the disk would be full first, and dropping what has no resource prevents that.
fn fills_disk(basics: Basics, service: &Measured, all: &[Measured], grace_left: SignedDuration) -> Option<Threat> {
    let held = all.iter().filter_map(|other| other.assessment.held.as_ref()).map(|held| held.bytes).max()?;
    let capacity = archives::capacity(basics.database.spec, basics.primary?, held)?;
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
    Some(Threat::at_once(DropRule::DiskFilling { capacity }, service.row, notice))
}

fn shortest_notice(basics: Basics) -> SignedDuration {
    basics.database.spec.poll_interval.0 * 3
}

fn by_retention(basics: Basics, service: &Measured, limits: &TenantRetention, set_by: SetBy) -> Result<Threat, Kept> {
    if !limits.drops() {
        return Err(if is_attached(basics, service) { Kept::ClientAttached } else { Kept::OnlyWarns });
    }
    if let Some(limit) = limits.max_archive_size
        && service.assessment.size() > Some(limit)
    {
        return Ok(Threat::at_once(DropRule::Size { limit, set_by }, service.row, shortest_notice(basics)));
    }
    let timeout = limits.idle_timeout.ok_or(Kept::WithinSize)?;
    when_idle(basics, service, DropRule::Idle { timeout, set_by }, timeout)
}

fn is_attached(basics: Basics, service: &Measured) -> bool {
    basics.topology.attached_anywhere(service.row)
}

fn when_idle(basics: Basics, service: &Measured, rule: DropRule, timeout: Span) -> Result<Threat, Kept> {
    let since = match rule.set_by() {
        SetBy::Resource => service.idle_since,
        SetBy::Tenant => service.unused_since,
    };
    let Some(since) = since else {
        return Err(if is_attached(basics, service) { Kept::ClientAttached } else { Kept::InUse });
    };
    if basics.topology.is_uncounted(service.row) {
        return Err(Kept::Uncounted);
    }
    let since = basics.clock.tick_at(since);
    let warn_at = if matches!(rule.cause(), Cause::Deleted | Cause::Orphaned) { since } else { since + timeout.0 / 2 };
    let notice = (timeout.0 / 4).min(SignedDuration::from_hours(1));
    Ok(Threat { due: Due { rule, at: since + timeout.0, warn_at, watch: watch(rule, service.row) }, notice })
}
