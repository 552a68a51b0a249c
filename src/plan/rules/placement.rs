//! Which instance a service is started on.

use std::collections::BTreeMap;

use crate::{
    api::{DesiredState, Placement, PlacementRole, Span, Tenant},
    plan::{
        facts::{Facts, Instance, archives::lacks_archives, tenants},
        ledger::{Intended, Intent},
        resource::Resource,
        state::{Excess, ForbiddenRole, LimitObstacle, Obstacle, RunObstacle, Unfit},
        step::Subject,
    },
    yashan::view::{Role, Row},
};

/// The calls that are under way, or were decided earlier in this pass.
pub type Calls = BTreeMap<Subject, Intent>;

/// The spec's placement. If that asks for a place that its namespace may not use, a service keeps the role that it had.
pub fn of(facts: &Facts, resource: &Resource) -> Placement {
    let asked = resource.spec.placement.clone();
    let Some(tenant) = facts.resources.tenant(resource.key()) else { return asked };
    let Some(had) = facts.claim_of(resource).and_then(|claim| claim.role) else { return asked };
    if tenants::role(tenant, resource).is_none() && refused_move(facts, resource).is_none() {
        return asked;
    }
    let role = if had == Role::Primary { PlacementRole::Primary } else { PlacementRole::Standby };
    Placement { role: Some(role), instance: None, ..asked }
}

/// Says so if a service may not move to the instance that `placement.instance` names, and it last ran on another.
pub fn refused_move(facts: &Facts, resource: &Resource) -> Option<Excess> {
    facts.claim_of(resource)?;
    let target = facts.topology.instance(resource.spec.placement.instance.as_ref()?)?;
    let row = facts.primary()?.view.service(&resource.name)?;
    if facts.ledger.service(row)?.instance.as_ref()? == target.name {
        return None;
    }
    let forbidden = forbidden(facts, facts.resources.tenant(resource.key()), Some(row), target)?;
    Some(Excess::Placement { asked: resource.spec.placement.clone(), forbidden })
}

/// Says so if these limits let no service be started on an instance. One may be where it was before those limits.
pub fn forbidden(
    facts: &Facts,
    limits: Option<&Tenant>,
    row: Option<&Row>,
    instance: Instance,
) -> Option<ForbiddenRole> {
    let had = row.and_then(|row| facts.ledger.claim(row)?.role);
    if had == Some(instance.view.role) { None } else { tenants::forbids(limits?, instance.name, instance.view.role) }
}

/// Whether a service that runs here may stay. Lag and load are reasons to choose, never to move.
pub fn fits(placement: &Placement, instance: Instance) -> bool {
    match (&placement.instance, placement.role.unwrap_or_default()) {
        (Some(name), _) => name == instance.name,
        (None, PlacementRole::Primary) => instance.is_primary(),
        (None, PlacementRole::Standby) => !instance.is_primary(),
        (None, PlacementRole::PreferStandby) => true,
    }
}

/// The best instance, or why none will do. `row` is the service, unless it is yet to be created.
pub fn choose<'w>(
    facts: &Facts<'w>,
    calls: &Calls,
    resource: &Resource,
    row: Option<&Row>,
) -> Result<Instance<'w>, Obstacle> {
    // START is a write. So nothing that runs is stopped for an edit or a move either.
    if let Some(obstacle) = facts.switchover_under_way().or_else(|| facts.abnormal()) {
        return Err(obstacle);
    }
    let placement = of(facts, resource);
    let candidates = candidates(facts, resource, &placement)?;
    // With PreferStandby, an instance of the allowed role may yet come.
    let role_may_change = placement.role == Some(PlacementRole::PreferStandby) && facts.spec.instances.len() > 1;
    let mut eligible = Vec::new();
    let mut unfit = Vec::new();
    for name in &candidates {
        match judge(facts, resource, row, &placement, name) {
            Ok(instance) => eligible.push(instance),
            Err(Unfit::Forbidden(forbidden)) if !role_may_change => {
                return Err(
                    LimitObstacle::Exceeded(vec![Excess::Placement { asked: placement, forbidden }]).of(resource)
                );
            }
            Err(why) => unfit.push(why),
        }
    }

    let previous = row.and_then(|row| facts.ledger.service(row)?.instance.as_deref());
    let rank = |instance: Instance| Rank {
        lacks_archives: Some(instance.name) != previous && row.is_some_and(|row| lacks_archives(facts, instance, row)),
        is_primary: instance.is_primary(),
        is_new_place: Some(instance.name) != previous,
        load: load(facts, calls, resource, instance),
    };
    match eligible.into_iter().map(|instance| (rank(instance), instance)).min_by_key(|(rank, _)| *rank) {
        Some((rank, best)) if rank.lacks_archives => {
            Err(RunObstacle::ArchivesMissing { placement, instance: best.name.into() }.of(resource))
        }
        Some((_, best)) => Ok(best),
        None => {
            // An instance that has never answered may have a mistyped address.
            let never_read = candidates.iter().any(|name| !facts.topology.known.contains_key(name));
            let may_be_mistyped = never_read && facts.database.is_overdue;
            Err(RunObstacle::NoInstance { placement, unfit, may_be_mistyped }.of(resource))
        }
    }
}

/// The lowest is the best. An earlier field weighs more than all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    lacks_archives: bool,
    is_primary: bool,
    is_new_place: bool,
    load: usize,
}

fn candidates<'w>(facts: &Facts<'w>, resource: &Resource, placement: &Placement) -> Result<Vec<&'w str>, Obstacle> {
    let Some(wanted) = &placement.instance else { return Ok(facts.topology.names().collect()) };
    match facts.topology.names().find(|name| name == wanted) {
        Some(name) => Ok(vec![name]),
        None => {
            let listed = facts.topology.names().map(String::from).collect();
            Err(RunObstacle::UnknownInstance { instance: wanted.clone(), listed }.of(resource))
        }
    }
}

/// The instance of that name, if the service can be started there.
fn judge<'w>(
    facts: &Facts<'w>,
    resource: &Resource,
    row: Option<&Row>,
    placement: &Placement,
    name: &str,
) -> Result<Instance<'w>, Unfit> {
    let usable = facts.topology.instance(name);
    if let Some(instance) = usable {
        if !fits(placement, instance) {
            return Err(Unfit::OtherRole { instance: name.into(), is_primary: instance.is_primary() });
        }
        if let Some(role) = forbidden(facts, facts.resources.tenant(resource.key()), row, instance) {
            return Err(Unfit::Forbidden(role));
        }
    }
    if let Some(maintenance) = facts.held_by(name) {
        return Err(Unfit::Held { instance: name.into(), maintenance: maintenance.meta.key().clone() });
    }
    let instance = usable.ok_or_else(|| Unfit::Absent(facts.topology.absence(name)))?;
    if let Some(objection) = instance.objection() {
        return Err(objection);
    }
    if instance.lag().map(Span) > Some(placement.max_lag) {
        return Err(Unfit::Lags { instance: name.into(), limit: placement.max_lag });
    }
    Ok(instance)
}

/// How many other services run on an instance, or are about to.
fn load(facts: &Facts, calls: &Calls, resource: &Resource, instance: Instance) -> usize {
    let others = facts.rows().filter(|row| row.name != resource.name);
    others.filter(|row| next_place(facts, calls, row) == Some(instance.name)).count()
}

fn next_place<'a>(facts: &'a Facts, calls: &'a Calls, row: &Row) -> Option<&'a str> {
    let record = facts.ledger.service(row)?;
    if let Some(intent) = calls.get(&Subject::Service(row.name.clone()))
        && intent.call == Intended::Start
    {
        return Some(&intent.instance);
    }
    let is_to_run = match facts.ownership(row).owner() {
        Some(owner) => owner.spec.state == DesiredState::Running,
        None => row.started(),
    };
    if is_to_run { record.instance.as_deref() } else { None }
}
