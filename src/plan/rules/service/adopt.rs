//! Taking over a service that no resource holds, by `spec.adopt`.

use super::{case::Case, handover, limits, terms};
use crate::{
    api::{DeletionPolicy, RETRY, UnmanagedServices},
    plan::{
        facts::{Holder, Instance},
        ledger::{Claim, Gaps, Life, StartPoint},
        moves,
        resource::Wanted,
        rules::{
            decision::{Record, Rule, Task, note, report, settled, unless},
            halt::{primary, test_has_landed},
        },
        state::{Checking, Handover, Obstacle, Origin, OwnershipObstacle, SpecObstacle},
        witness::Witness,
    },
    yashan::{
        scope::Scope,
        view::{Row, Status},
    },
};

pub fn adopt<T>(case: Case, row: &Row) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    // Somebody else's CREATE came before ours, so the claim stands for nothing.
    if case.claim().is_some_and(|claim| matches!(claim.life, Life::Creating(_)) && claim.previous.is_empty()) {
        return note([Record::NoClaim(row.name.clone())]);
    }
    if matches!(facts.ownership(row).holder, Holder::LogicalStandby) {
        return report(OwnershipObstacle::OfLogicalStandby.of(resource));
    }
    if !resource.spec.adopt {
        return report(OwnershipObstacle::NotAskedToAdopt { origin: origin(case, row) }.of(resource));
    }
    if !facts.resources.may_adopt(resource) {
        return report(OwnershipObstacle::AdoptionNotAllowed.of(resource));
    }
    let wanted = case.wanted()?;
    let primary = primary(facts)?;
    let earlier = facts.ledger.claim(row);
    unless(limits::may_not_take(case, row))?;
    unless(removes_tables(case, wanted, row, primary))?;
    if primary.view.is_before_start(row) {
        return report(SpecObstacle::AdoptsFuture { start: row.start_scn }.of(resource));
    }
    unless(earlier.and_then(|claim| terms::mismatch(case, claim)))?;
    settled(facts, &case.subject())?;
    unless(ignored_by_maintenance(case, row))?;
    let task = Task::on(facts, &resource.meta, Checking::Adopting(row.name.clone()));
    test_has_landed(facts, &task, row)?;
    handover::confirm_last_pod_gone(case, &task)?;

    let handover = Handover::Adopted { from: earlier.map(|claim| claim.owner.clone()), position: row.position() };
    note([Record::TakeOver {
        resource: resource.meta.id.clone(),
        service: row.name.clone(),
        claim: new_claim(case, wanted, row).into(),
        handover: handover.into(),
    }])
}

fn origin(Case { facts, resource, .. }: Case, row: &Row) -> Origin {
    match facts.ledger.claims.get(&row.name) {
        Some(claim) if claim.is_on(row) => Origin::Resource {
            owner: claim.owner.clone(),
            allows_move: moves::consents(claim, resource, &facts.resources.by_key),
        },
        Some(claim) if claim.identities().contains(&row.identity) => Origin::Failover,
        _ => Origin::Unknown,
    }
}

/// A list that was written from memory must not take tables out of a stream that somebody reads.
fn removes_tables(
    Case { facts, resource, .. }: Case,
    wanted: &Wanted,
    row: &Row,
    primary: Instance,
) -> Option<Obstacle> {
    let Some(config) = &row.config else {
        return Some(OwnershipObstacle::TablesUnreadable(primary.view.config_error.clone()).of(resource));
    };
    let wanted = &wanted.config.scope;
    if wanted.is_empty() {
        return None;
    }
    // A service that has never been started may be waiting for its first list.
    if config.scope.is_empty() && row.status != Status::Created {
        return Some(OwnershipObstacle::WouldNarrowAllTables.of(resource));
    }
    let mut removed: Scope = config.scope.minus(wanted);
    if let Some(table) = &facts.heartbeat.named {
        removed.tables.remove(table);
    }
    if removed.is_empty() {
        return None;
    }
    let tables = removed.names().collect();
    Some(OwnershipObstacle::WouldRemoveTables { tables, server_id: row.identity.server_id }.of(resource))
}

/// That maintenance may have said `Drained` with this service started, and somebody may be acting on that.
fn ignored_by_maintenance(Case { facts, resource, .. }: Case, row: &Row) -> Option<Obstacle> {
    if !row.started() {
        return None;
    }
    let holder = facts.holding().find(|holder| holder.spec.unmanaged_services == UnmanagedServices::Ignore)?;
    Some(OwnershipObstacle::IgnoredByMaintenance { maintenance: holder.meta.key().clone() }.of(resource))
}

fn new_claim(case: Case, wanted: &Wanted, row: &Row) -> Claim {
    let Case { facts, resource, .. } = case;
    let mut previous = facts.ledger.claims.get(&row.name).map(Claim::identities).unwrap_or_default();
    previous.retain(|identity| *identity != row.identity);
    let known = match facts.ledger.claim(row) {
        Some(earlier) => earlier.clone(),
        None => of_unmanaged(case, wanted, row),
    };
    Claim {
        owner: resource.key().clone(),
        moves: case.moves(),
        incarnation: resource.spec.incarnation,
        retain: resource.spec.deletion_policy == DeletionPolicy::Retain,
        life: Life::Live(row.identity.clone()),
        previous,
        offered: true,
        start_point: if row.status == Status::Created { StartPoint::Untried } else { StartPoint::Proven },
        placement: resource.spec.placement.role.unwrap_or_default(),
        retry: resource.meta.annotation(RETRY).map(Into::into),
        restart: resource.restart(),
        ..known
    }
}

/// What is known of a service that was never ours. The resource brings its own past along.
fn of_unmanaged(case: Case, wanted: &Wanted, row: &Row) -> Claim {
    let witness = Witness::of_resource(case.resource);
    let (history, gaps) = match case.claim() {
        Some(own) => (own.history.carried_on(own.offered), own.gaps.clone()),
        None => (witness.history(), witness.with_gaps(Gaps::default())),
    };
    Claim {
        history,
        gaps,
        awaits_transactions: row.status == Status::Created,
        start_asked: wanted.start_scn,
        filter: wanted.filter.clone(),
        ..Claim::default()
    }
}
