//! Which instance a service is started on.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{DesiredState, Placement, PlacementRole, Span},
    plan::{
        facts::{Facts, Instance},
        ledger::{Intended, Intent},
        resource::Resource,
        state::{Reason, State},
        step::Subject,
        text::few,
    },
    yashan::view::{Archive, Row},
};

/// The calls that are under way, or were decided earlier in this pass.
pub type Calls = BTreeMap<Subject, Intent>;

/// Whether a service that runs here may stay. Lag and load are reasons to choose, never to move.
pub fn fits(placement: &Placement, instance: Instance) -> bool {
    match (&placement.instance, placement.role.unwrap_or_default()) {
        (Some(name), _) => name == instance.name,
        (None, PlacementRole::Primary) => instance.is_primary(),
        (None, PlacementRole::Standby) => !instance.is_primary(),
        (None, PlacementRole::PreferStandby) => true,
    }
}

pub fn describe(placement: &Placement) -> String {
    match &placement.instance {
        Some(instance) => format!("placement.instance is {instance}"),
        None => format!("placement.role is {:?}", placement.role.unwrap_or_default()),
    }
}

pub fn switchover_under_way(facts: &Facts) -> Option<State> {
    facts.switching().then(|| Reason::RoleChanging.waiting("a switchover is under way; nothing starts until it ends"))
}

/// The best instance, or why none will do. `row` is the service, unless it is yet to be created.
pub fn choose<'w>(
    facts: &Facts<'w>,
    calls: &Calls,
    resource: &Resource,
    row: Option<&Row>,
) -> Result<Instance<'w>, State> {
    // START is a write. So nothing that runs is stopped for an edit or a move either.
    switchover_under_way(facts).or_else(|| facts.abnormal()).map_or(Ok(()), Err)?;
    let (placement, names) = (&resource.spec.placement, || facts.spec.instances.iter().map(|it| it.name.as_str()));
    if let Some(instance) = placement.instance.as_ref().filter(|name| facts.spec.instance(name).is_none()) {
        let message =
            format!("placement.instance is {instance}, but the database's instances are {}", few(names(), ", "));
        return Err(Reason::InvalidSpec.stalled(message));
    }
    let (mut eligible, mut objections, mut reason) = (Vec::new(), Vec::new(), Reason::NoEligibleInstance);
    let candidates = || names().filter(|name| placement.instance.as_ref().is_none_or(|it| it == name));
    for name in candidates() {
        objections.extend(match (facts.topology.instance(name), facts.holder(name)) {
            (Some(instance), _) if !fits(placement, instance) => {
                Some(format!("{name} is {}", if instance.is_primary() { "primary" } else { "a standby" }))
            }
            (_, Some(holder)) => {
                reason = Reason::Maintenance;
                Some(format!("{name} is held by YStreamMaintenance {}", holder.meta.key()))
            }
            (None, _) => Some(facts.topology.absence(name)),
            (Some(instance), _) if let Some(objection) = instance.objection() => Some(objection),
            (Some(instance), _) if instance.lag().map(Span) > Some(placement.max_lag) => {
                Some(format!("{name} is further behind than placement.maxLag ({})", placement.max_lag))
            }
            (Some(instance), _) => {
                eligible.push(instance);
                None
            }
        });
    }
    let previous = row.and_then(|row| facts.ledger.service(row)?.instance.as_deref());
    let lacks = |it: Instance| row.is_some_and(|row| Some(it.name) != previous && lacks_archives(facts, it, row));
    let rank =
        |it: &Instance| (lacks(*it), it.is_primary(), Some(it.name) != previous, load(facts, calls, resource, *it));
    match eligible.into_iter().min_by_key(rank) {
        Some(best) if lacks(best) => Err(Reason::ArchivesMissing.stalled(format!(
            "{}, but {} no longer has archive logs that the service needs; let the client catch up where the logs \
             are, or restore them there",
            describe(placement),
            best.name
        ))),
        Some(best) => Ok(best),
        None => {
            let state = reason.waiting(format!("{}, and {}", describe(placement), few(objections, ". ")));
            // An instance that has never answered may have a mistyped address.
            let never_read = candidates().any(|name| !facts.topology.known.contains_key(name));
            Err(if reason != Reason::Maintenance && never_read && facts.spec_is_overdue() {
                state.stalled()
            } else {
                state
            })
        }
    }
}

/// How many other services run on an instance, or are about to.
fn load(facts: &Facts, calls: &Calls, resource: &Resource, instance: Instance) -> usize {
    let place = |row: &Row| {
        let starting = calls.get(&Subject::Service(row.name.clone())).filter(|intent| intent.call == Intended::Start);
        let runs = facts.owner(row).map_or(row.started(), |owner| owner.spec.state == DesiredState::Running);
        starting.map(|intent| &intent.instance).or(facts.ledger.service(row)?.instance.as_ref().filter(|_| runs))
    };
    facts.rows().filter(|row| row.name != resource.name && place(row).is_some_and(|name| name == instance.name)).count()
}

/// Whether another instance has an archive that the service needs, and this one has lost it.
/// Not every instance may hold archives for a service.
pub fn lacks_archives(facts: &Facts, instance: Instance, row: &Row) -> bool {
    let (Ok(own), Some(restart)) = (&instance.view.archives, row.restart_scn) else { return false };
    let kept: BTreeSet<_> = own.iter().filter(|file| !file.deleted).map(|file| (file.thread, file.sequence)).collect();
    // A file that is newer than all of its thread here may still be in this instance's online redo.
    let lost = |file: &Archive| {
        !kept.contains(&(file.thread, file.sequence))
            && own.iter().rev().any(|it| it.thread == file.thread && it.sequence >= file.sequence)
    };
    let theirs = facts.topology.usable.iter().filter_map(|other| other.view.archives.as_deref().ok());
    theirs.flatten().any(|file| !file.deleted && file.last_scn > restart && lost(file))
}
