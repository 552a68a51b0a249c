//! Whether there is room for one more service, and which limits a service that exists is past.

use super::case::{Case, Owned};
use crate::{
    plan::{
        facts::{ledger_limits, tenants},
        ledger::{Claim, Intended},
        resource::Resource,
        rules::placement,
        state::{Excess, HeldDrop, LimitObstacle, Obstacle},
        step::Subject,
    },
    yashan::{SLOTS, names::ServerName, view::Row},
};

/// The services that a CREATE is about to add.
fn coming<'a>(Case { facts, calls, .. }: Case<'a>) -> impl Iterator<Item = &'a ServerName> {
    let names = calls.iter().filter_map(|(subject, intent)| match subject {
        Subject::Service(name) if intent.call == Intended::Create => Some(name),
        _ => None,
    });
    names.filter(|name| !facts.services.contains_key(name))
}

/// Why a resource's namespace can have no service beside its others, if that is so.
pub fn no_room(case: Case) -> Option<Obstacle> {
    let Case { facts, resource, .. } = case;
    if let Some(most) = facts.resources.tenant(resource.key()).and_then(|tenant| tenant.max_services)
        && others_in_namespace(case) >= most.unsigned_abs() as usize
    {
        return Some(LimitObstacle::Exceeded(vec![Excess::AnotherService { most }]).of(resource));
    }
    Some(LimitObstacle::LedgerFull(ledger_limits::no_room_for_claim(facts, resource)?).of(resource))
}

fn others_in_namespace(case: Case) -> usize {
    let Case { facts, resource, .. } = case;
    let namespace = &resource.key().namespace;
    let is_theirs = |name: &&ServerName| facts.resources.naming(name).any(|other| other.key().namespace == *namespace);
    let existing = facts.services_of(namespace).into_iter().map(|row| &row.name);
    existing.chain(coming(case).filter(is_theirs)).filter(|name| **name != resource.name).count()
}

/// Why it cannot take over a service that is there already. One that stays in its namespace adds nothing.
pub fn may_not_take(case: Case, row: &Row) -> Option<Obstacle> {
    let Case { facts, resource, .. } = case;
    let claim = facts.ledger.claim(row);
    if claim.is_some_and(|claim| claim.owner.namespace == resource.key().namespace) {
        return None;
    }
    if let Some(obstacle) = no_room(case) {
        return Some(obstacle);
    }
    let excess = tenants::admitted_user(facts.resources.tenant(resource.key())?, claim?)?;
    Some(LimitObstacle::Exceeded(vec![excess]).of(resource))
}

/// Why the limits would refuse the service that a raised `incarnation` asks for, if they would.
pub fn no_next_incarnation(case: Case) -> Option<Obstacle> {
    let resources = &case.facts.resources;
    if resources.is_past_limits(case.resource) { resources.wanted(case.resource).err() } else { no_room(case) }
}

/// Whether a logical standby's services count toward the limit is not documented, so they do here.
pub fn no_slot(case: Case) -> Option<Obstacle> {
    let is_full = case.facts.rows().count() + coming(case).count() >= SLOTS;
    is_full.then(|| LimitObstacle::NoFreeSlot.of(case.resource))
}

/// For a service that something holds at its incarnation: whether the spec asks for a later one.
pub fn held_drop(resource: &Resource, claim: &Claim) -> Option<HeldDrop> {
    (resource.spec.incarnation > claim.incarnation).then_some(HeldDrop { incarnation: claim.incarnation })
}

/// For a service that is past a limit which its spec alone does not show.
pub fn outgrown(Case { facts, resource, .. }: Case, Owned { row, claim }: Owned) -> Option<Obstacle> {
    let tenant = facts.ownership(row).limits?;
    let older = facts.services_of(&resource.key().namespace).iter().position(|other| other.name == row.name)?;
    let mut excesses = Vec::new();
    if let Some(most) = tenant.max_services
        && older >= most.unsigned_abs() as usize
    {
        excesses.push(Excess::TooManyServices { most });
    }
    if let Some(role) = facts.runner(row).and_then(|instance| tenants::forbids(tenant, instance)) {
        excesses.push(Excess::RunsOn(role));
    }
    excesses.extend(placement::refused_move(facts, resource));
    excesses.extend(tenants::admitted_user(tenant, claim));
    if excesses.is_empty() { None } else { Some(LimitObstacle::Outgrown(excesses).of(resource)) }
}
