//! Taking over a service that no resource holds, by `spec.adopt`.

use super::{case::Case, handover};
use crate::{
    api::{DeletionPolicy, RETRY, UnmanagedServices},
    plan::{
        ledger::{Claim, Gaps, Life, StartPoint},
        resource::Wanted,
        rules::{
            decision::{Record, Rule, Task, note, settled, unless},
            halt::test_has_landed,
        },
        state::{Checking, Handover, Obstacle, OwnershipObstacle},
        witness::Witness,
    },
    yashan::view::{Row, Status},
};

pub fn adopt<T>(case: Case, row: &Row) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    // Somebody else's CREATE came before ours, so the claim stands for nothing.
    if case.claim().is_some_and(|claim| matches!(claim.life, Life::Creating(_)) && claim.previous.is_empty()) {
        return note([Record::NoClaim(row.name.clone())]);
    }
    unless(case.rights().and_then(|rights| rights.may_adopt(resource, row).err()))?;
    let wanted = case.wanted()?;
    settled(facts, &case.subject())?;
    unless(ignored_by_maintenance(case, row))?;
    let task = Task::on(facts, &resource.meta, Checking::Adopting(row.name.clone()));
    test_has_landed(facts, &task, row)?;
    handover::confirm_last_pod_gone(case, &task)?;

    let from = facts.ledger.claim(row).map(|claim| claim.owner.clone());
    let handover = Handover::Adopted { from, position: row.position() };
    note([Record::TakeOver {
        resource: resource.meta.id.clone(),
        service: row.name.clone(),
        claim: new_claim(case, wanted, row).into(),
        handover: handover.into(),
    }])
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
    let mut previous = facts.ledger.claims.get(&row.name).map(Claim::services).unwrap_or_default();
    previous.retain(|made| made.identity != row.identity);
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
        role: case.inherited_role(&known),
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
        connector: case.claim().and_then(|own| own.connector.clone()),
        history,
        gaps,
        awaits_transactions: row.status == Status::Created,
        start_asked: wanted.start_scn,
        filter: wanted.filter.clone(),
        ..Claim::default()
    }
}
