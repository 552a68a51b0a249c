//! Whether there is room for one more service, and which limits a service that exists is past.

use super::case::{Case, Owned};
use crate::{
    plan::{
        facts::tenants,
        ledger::Claim,
        resource::Resource,
        rules::placement,
        state::{Excess, HeldDrop, LimitObstacle, Obstacle},
    },
    yashan::SLOTS,
};

/// Why a resource's namespace can have no service beside its others, if that is so.
pub fn no_room(case: Case) -> Option<Obstacle> {
    case.rights()?.has_room(case.resource).err()
}

/// Why the limits would refuse the service that a raised `incarnation` asks for, if they would.
pub fn no_next_incarnation(case: Case) -> Option<Obstacle> {
    let resources = &case.facts.resources;
    if resources.is_past_limits(case.resource) { resources.wanted(case.resource).err() } else { no_room(case) }
}

/// Whether a logical standby's services count toward the limit is not documented, so they do here.
pub fn no_slot(case: Case) -> Option<Obstacle> {
    let is_full = case.facts.rows().count() + case.rights()?.coming().count() >= SLOTS;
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
    if let Some(role) =
        facts.runner(row).and_then(|instance| tenants::forbids(tenant, instance.name, instance.view.role))
    {
        excesses.push(Excess::RunsOn(role));
    }
    excesses.extend(placement::refused_move(facts, resource));
    excesses.extend(tenants::admitted_user(tenant, claim));
    if excesses.is_empty() { None } else { Some(LimitObstacle::Outgrown(excesses).of(resource)) }
}
