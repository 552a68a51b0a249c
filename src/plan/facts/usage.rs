//! What each service holds, whether it is in use, and when a rule would have it dropped.

use k8s_openapi::jiff::SignedDuration;
use wildmatch::WildMatch;

use super::{
    archives,
    base::{Assessment, Due, Facts},
};
use crate::{
    api::{Ownership, RetentionAction, Size, Span, TenantRetention},
    clock::{Tick, shifted},
    plan::{
        children::Health,
        ledger::{Cause, Service},
        memory::Timer,
        step::Notice,
    },
    yashan::{
        names::Scn,
        view::{Row, Status},
    },
};

/// How long a pod has to stay Ready after a crash before it counts as use. Kubernetes forgets a crash as late.
pub(super) const STEADY: SignedDuration = SignedDuration::from_mins(10);

const IDLE: Span = Span::seconds(86_400);
/// The limit where none is set. It only reports, since nobody has asked for a drop at this size.
const SIZE: Size = Size(100 << 30);
/// A grace is cut short only when the disk is forecast to fill within this time. A forecast for longer may well change.
const DISK_HORIZON: SignedDuration = SignedDuration::from_hours(2);
const DISK_NOTICE: SignedDuration = SignedDuration::from_mins(30);

/// The strictest of a service's limits, whatever happens at each.
pub struct Limits {
    pub idle: Span,
    pub size: Size,
}

/// Those of a service's resource, or of its last one, or else the database's defaults.
fn own(facts: &Facts, row: &Row) -> TenantRetention {
    let default = &facts.spec.default_retention;
    let own =
        facts.owner(row).map(|owner| &owner.spec.retention).or(facts.ledger.claim(row).map(|claim| &claim.limits));
    let own = own.unwrap_or(default);
    let action = own.action.or(default.action);
    TenantRetention {
        idle_timeout: own
            .idle_timeout
            .or(default.idle_timeout)
            .or(action.filter(|it| *it == RetentionAction::Drop).map(|_| IDLE)),
        max_archive_size: own.max_archive_size.or(default.max_archive_size),
        action,
    }
}

/// Those of its namespace. They hold whatever its resource says or does, unless that cannot be read.
fn imposed(facts: &Facts, row: &Row) -> TenantRetention {
    let claim = facts.ledger.claim(row).filter(|claim| !facts.world.unseen.contains(&claim.owner));
    claim.and_then(|claim| facts.tenant(&claim.owner)?.retention).unwrap_or_default()
}

fn drops(limits: &TenantRetention) -> bool {
    limits.action == Some(RetentionAction::Drop)
}

pub fn limits(facts: &Facts, row: &Row) -> Limits {
    let both = [own(facts, row), imposed(facts, row)];
    Limits {
        idle: both.iter().filter_map(|it| it.idle_timeout).min().unwrap_or(IDLE),
        size: both.iter().filter_map(|it| it.max_archive_size).min().unwrap_or(SIZE),
    }
}

/// Whether its resource keeps its own rules from dropping it.
fn held_back(facts: &Facts, row: &Row, ownership: Ownership) -> bool {
    facts.owner(row).map_or(ownership == Ownership::Managed, |it| it.spec.suspend || !facts.allows(it))
}

/// Whether a client could be attached to it where we cannot look.
pub fn unobserved(facts: &Facts, row: &Row) -> bool {
    let topology = &facts.topology;
    row.started()
        && match facts.locate(row) {
            Some(name) => topology.instance(name).is_none_or(|instance| !instance.linked()),
            // It runs on an instance that is not listed, or that cannot be told from another.
            None => topology.usable.len() < facts.spec.instances.len() || topology.is_foreign(row),
        }
}

/// Whether a client that came and went between two polls would leave no trace.
pub fn uncounted(facts: &Facts, row: &Row) -> bool {
    facts.topology.usable.iter().filter_map(|instance| instance.view.same(row)).any(|own| own.sent.is_none())
}

pub(super) fn measure(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return pause(facts) };
    facts.memory.warnings.retain(|name, _| primary.view.service(name).is_some());
    let all_paused = facts.only_observed().is_some() || !facts.holds.is_empty();
    for (row, held) in primary.view.rows().zip(archives::held(facts, primary)) {
        let (held, growth) = held.unzip();
        let ownership = ownership(facts, row);
        let held_back = held_back(facts, row, ownership) && !drops(&imposed(facts, row));
        let paused = all_paused || held_back || unobserved(facts, row);
        let size = held.as_ref().map(|held| Size(held.bytes.unsigned_abs()));
        let present = run_clocks(facts, row, paused, ownership == Ownership::Managed);
        note_growth(facts, row, size);
        let assessment = Assessment { ownership, held, growth: growth.unwrap_or(0), present, paused, due: None };
        facts.assessments.insert(&row.name, assessment);
    }
    // Whether a drop would save the disk depends on what the other services hold.
    for row in primary.view.rows() {
        let Some(Assessment { ownership, held, .. }) = facts.assessments.get(&row.name) else { continue };
        let size = held.as_ref().map(|held| Size(held.bytes.unsigned_abs()));
        let due = schedule(facts, row, *ownership, size);
        if let Some(assessment) = facts.assessments.get_mut(&row.name).filter(|it| !it.paused) {
            assessment.due = due;
        }
    }
}

fn ownership(facts: &Facts, row: &Row) -> Ownership {
    match facts.ledger.claim(row) {
        _ if row.internal => Ownership::LogicalStandby,
        None => Ownership::Unmanaged,
        Some(_) if facts.declared(&row.name) => Ownership::Managed,
        Some(claim) if claim.retain => Ownership::Retained,
        Some(claim) if claim.deleted => Ownership::Deleted,
        Some(_) => Ownership::Orphaned,
    }
}

/// With no primary the clocks stand, but what is seen all the same still resets them.
fn pause(facts: &mut Facts) {
    for name in facts.ledger.services.keys().cloned().collect::<Vec<_>>() {
        let declared = facts.declared(&name) && facts.ledger.is_live(&name);
        let Some(service) = facts.ledger.services.get_mut(&name) else { continue };
        hand_over(service, declared);
        let Service { identity, usage, .. } = service;
        let mut rows = facts.topology.usable.iter().filter_map(|instance| instance.view.service(&name));
        if usage.declared != declared || rows.any(|row| row.identity == *identity && row.status == Status::Running) {
            (usage.idle_since, usage.declared) = (None, declared);
            facts.memory.warnings.remove(&name);
        }
        usage.paused_at.get_or_insert(facts.wall);
    }
}

/// A start that we owe is owed no more once the service gains a resource, even a suspended one.
fn hand_over(service: &mut Service, declared: bool) {
    service.resume &= service.usage.declared || !declared;
}

/// Returns whether a client is there at this moment.
fn run_clocks(facts: &mut Facts, row: &Row, paused: bool, declared: bool) -> bool {
    let (now, usable) = (facts.wall, &facts.topology.usable);
    let copies = usable.iter().filter_map(|instance| instance.view.same(row)).map(|own| &own.applied);
    let position = copies.max_by_key(|text| (Scn::of_position(text), *text)).unwrap_or(&row.applied);
    // A Ready pod may be hours into a snapshot, and not yet attached.
    let pod = facts.consumer(row).and_then(|owner| facts.pod(owner));
    // Nothing tells whether a logical standby still needs its service, so that is never called idle.
    let present = pod.is_some_and(|pod| pod.health == Health::Ready && pod.grace.is_none())
        || row.internal
        || facts.attached_anywhere(row);
    let steady =
        pod.is_some_and(|pod| facts.now >= facts.since(&Timer::Ready(pod.id.uid.clone(), pod.restarts)) + STEADY);
    let observed = !unobserved(facts, row);
    let Some(service) = facts.ledger.services.get_mut(&row.name) else { return present };
    hand_over(service, declared);
    let usage = &mut service.usage;
    if let Some(paused_at) = usage.paused_at.take_if(|_| !paused) {
        let later = |time| shifted(time, now.duration_since(paused_at)).min(now);
        usage.idle_since = usage.idle_since.map(later);
    }
    let moved = usage.position != *position;
    if moved {
        (usage.position, usage.moved_at) = (position.clone(), now);
    }
    let ended =
        pod.is_some_and(|pod| matches!(pod.health, Health::Ended { evicted: false, .. }) && pod.grace.is_none());
    usage.failing = (usage.failing || ended) && !steady && !moved;
    // A client that crashes in a loop is there for moments. They neither reset the clock nor start it.
    let active = present && !pod.is_some_and(|pod| (usage.failing || pod.restarts > 0) && !steady);
    // A service that gains or loses its resource comes under another rule, with a clock of its own.
    if active || moved || usage.declared != declared {
        (usage.idle_since, usage.declared) = (None, declared);
    }
    if paused {
        usage.paused_at.get_or_insert(now);
    }
    // A pause holds back the drop, and not the report.
    if observed && !present && !moved {
        usage.idle_since.get_or_insert(now);
    }
    present
}

/// The size limit can be reached quickly, so its first warning comes at four fifths of it.
fn note_growth(facts: &mut Facts, row: &Row, size: Option<Size>) {
    let (Some(size), Some(owner)) = (size, facts.owner(row)) else { return };
    let limit =
        [own(facts, row), imposed(facts, row)].into_iter().filter(drops).filter_map(|it| it.max_archive_size).min();
    let near = limit.filter(|limit| size.0 > limit.0 / 5 * 4);
    let Some(service) = facts.ledger.services.get_mut(&row.name) else { return };
    if let (false, Some(limit)) = (std::mem::replace(&mut service.usage.near_size, near.is_some()), near) {
        let verb = if facts.spec.garbage_collection.dry_run { "would be" } else { "will be" };
        let message =
            format!("{} holds {size} of archives, and {verb} dropped if it exceeds maxArchiveSize ({limit})", row.name);
        facts.notices.push(Notice::warning(&owner.meta.id, "NearArchiveLimit", message));
    }
}

/// When a service is to be dropped: never before its warning has had its full notice.
fn schedule(facts: &mut Facts, row: &Row, ownership: Ownership, size: Option<Size>) -> Option<Due> {
    let own = threat(facts, row, ownership, size).filter(|_| !held_back(facts, row, ownership));
    let imposed = past(facts, row, size, &imposed(facts, row), true);
    let threat = own.into_iter().chain(imposed).min_by_key(|(due, _)| due.at);
    // What was said under dryRun was no warning of a real drop.
    let warning = facts.memory.warnings.remove(&row.name).filter(|warning| {
        warning.dry_run == facts.spec.garbage_collection.dry_run
            && threat.as_ref().is_some_and(|(due, _)| due.warn_at <= facts.now && due.cause == warning.cause)
    });
    let warned_at = warning.as_ref().map_or(facts.now, |warning| warning.at);
    facts.memory.warnings.extend(warning.map(|warning| (row.name.clone(), warning)));
    threat.map(|(due, notice)| Due { at: due.at.max(warned_at + notice), ..due })
}

/// The rule that is on its way to dropping a service, and the least time between warning and drop.
fn threat(facts: &Facts, row: &Row, ownership: Ownership, size: Option<Size>) -> Option<(Due, SignedDuration)> {
    let policy = &facts.spec.garbage_collection;
    let (cause, timeout, rule) = match ownership {
        Ownership::Managed => {
            facts.owner(row).filter(|owner| !owner.meta.deleting)?;
            return past(facts, row, size, &own(facts, row), false);
        }
        // A resource that names it may be about to adopt it.
        _ if facts.suitor(&row.name).is_some() => return None,
        Ownership::Deleted => (
            Cause::Deleted,
            policy.deletion_grace,
            "its resource has been deleted for longer than garbageCollection.deletionGrace",
        ),
        Ownership::Orphaned if policy.deletion_grace > policy.orphan_grace => (
            Cause::Orphaned,
            policy.deletion_grace,
            "its resource is gone, and it is idle for longer than garbageCollection.deletionGrace",
        ),
        Ownership::Orphaned => (
            Cause::Orphaned,
            policy.orphan_grace,
            "its resource is gone, and it is idle for longer than garbageCollection.orphanGrace",
        ),
        Ownership::Unmanaged => {
            let policy =
                policy.unmanaged.as_ref().filter(|it| WildMatch::new(&it.name_pattern).matches(&row.name.0))?;
            let rule = "it matches garbageCollection.unmanaged.namePattern, and is idle for longer than \
                 unmanaged.idleTimeout";
            (Cause::Unmanaged, policy.idle_timeout, rule)
        }
        Ownership::Retained | Ownership::LogicalStandby => return None,
    };
    let (due, notice) = when_idle(facts, row, cause, timeout, rule)?;
    if ownership != Ownership::Unmanaged && timeout == policy.deletion_grace {
        return fills_disk(facts, row, due.at - facts.now).or(Some((due, notice)));
    }
    Some((due, notice))
}

/// The early end of a grace, if the disk would be full first, and dropping what has no resource prevents that.
fn fills_disk(facts: &Facts, row: &Row, grace_left: SignedDuration) -> Option<(Due, SignedDuration)> {
    let time_left = |assessment: &Assessment| {
        let seconds = archives::seconds_left(facts, assessment.held.as_ref()?.bytes, assessment.growth)?;
        Some(SignedDuration::from_secs(seconds)).filter(|left| *left < DISK_HORIZON)
    };
    let left = time_left(facts.assessments.get(&row.name)?).filter(|left| left.is_zero() || *left < grace_left)?;
    let stays = |assessment: &&Assessment| !matches!(assessment.ownership, Ownership::Deleted | Ownership::Orphaned);
    if facts.assessments.values().filter(stays).any(|other| time_left(other).is_some()) {
        return None;
    }
    let rule = format!(
        "its resource is gone, and its archives are about to reach archiveCapacity ({}) before \
         garbageCollection.deletionGrace ends",
        facts.spec.archive_capacity?
    );
    let due = Due { at: Tick::default(), cause: Cause::DiskFilling, rule, imposed: false, warn_at: Tick::default() };
    let soonest = facts.spec.poll_interval.0 * 3;
    Some((due, if left > DISK_NOTICE { DISK_NOTICE.max(soonest) } else { soonest }))
}

/// The same for limits on retention.
fn past(
    facts: &Facts,
    row: &Row,
    size: Option<Size>,
    limits: &TenantRetention,
    imposed: bool,
) -> Option<(Due, SignedDuration)> {
    let field = if imposed { "the tenant limit retention" } else { "retention" };
    let (due, notice) = match limits.max_archive_size.filter(|limit| size > Some(*limit)) {
        _ if !drops(limits) => return None,
        Some(limit) => {
            let rule = format!("it holds more than {field}.maxArchiveSize ({limit})");
            let due = Due { at: Default::default(), cause: Cause::Size, rule, imposed, warn_at: Default::default() };
            (due, facts.spec.poll_interval.0 * 3)
        }
        None => when_idle(
            facts,
            row,
            Cause::Idle,
            limits.idle_timeout?,
            &format!("it is idle for longer than {field}.idleTimeout"),
        )?,
    };
    Some((Due { imposed, ..due }, notice))
}

fn when_idle(facts: &Facts, row: &Row, cause: Cause, timeout: Span, rule: &str) -> Option<(Due, SignedDuration)> {
    let since = facts.ledger.service(row)?.usage.idle_since.filter(|_| !uncounted(facts, row))?;
    let since = facts.world.clock.tick_at(since);
    let warn_at = if matches!(cause, Cause::Deleted | Cause::Orphaned) { since } else { since + timeout.0 / 2 };
    let due = Due { at: since + timeout.0, cause, rule: format!("{rule} ({timeout})"), imposed: false, warn_at };
    Some((due, (timeout.0 / 4).min(SignedDuration::from_hours(1))))
}
