//! `ystream-operator export`: the services that no resource declares, and what an adoption would do to each.

use super::engine::{Horizon, predict};
use crate::{
    api::PlacementRole,
    plan::{explain, facts::Facts, ledger::Claim, memory::Memory, names::Names, world::World},
    yashan::view::Row,
};

/// A service that no resource declares.
pub struct Undeclared {
    pub row: Row,
    /// If it was ours once.
    pub claim: Option<Claim>,
    /// The role under which an adoption leaves it where it is, or why an adoption would stop it.
    pub place: Result<PlacementRole, String>,
}

/// In the order of their names. An error says why the services cannot be listed.
pub fn undeclared(world: &World) -> Result<Vec<Undeclared>, String> {
    let mut world = world.clone();
    let facts = predict(&mut world, Memory::default(), Horizon::Now).facts;
    let primary = facts.election.result.as_ref().map_err(explain::obstacle)?;
    if let Some(error) = &primary.view.config_error {
        return Err(format!("the services' tables and parameters cannot be read: {}", error.with_fix()));
    }
    let mut services = Vec::new();
    for row in facts.rows() {
        if !has_resource(&facts, row) {
            let claim = facts.ledger.claim(row).cloned();
            services.push(Undeclared { row: row.clone(), claim, place: place(&facts, row) });
        }
    }
    Ok(services)
}

/// Whether a resource owns the service, or has come for it.
fn has_resource(facts: &Facts, row: &Row) -> bool {
    let resources = &facts.resources;
    if facts.ownership(row).holder.is_declared() {
        return true;
    }
    if resources.naming(&row.name).any(|resource| !resource.meta.deleting && resources.allows(resource)) {
        return true;
    }
    if facts.database.earlier_ledger.is_some() {
        return false;
    }
    // Without a ledger, a service that was moved is known only by the name that it began with.
    let unnamed = resources.all().filter(|resource| resource.spec.server_name.is_none());
    unnamed.filter_map(|resource| resource.moved_from()).any(|from| Names::default_server(&from) == row.name)
}

fn place(facts: &Facts, row: &Row) -> Result<PlacementRole, String> {
    if !row.started() {
        return Ok(PlacementRole::Primary);
    }
    let Some(name) = facts.locate(row) else {
        return Err(explain::unknown_node("it", &row.node_id));
    };
    let Some(instance) = facts.runner(row) else { return Err(explain::absence(&facts.topology.absence(name))) };
    if facts.run(row).doubt().is_some() {
        return Err(format!("{name} has restarted or changed its role since the service was started"));
    }
    if instance.cut_off()
        && let Some(problem) = instance.link_problem()
    {
        return Err(explain::link(&problem));
    }
    Ok(if instance.is_primary() { PlacementRole::Primary } else { PlacementRole::Standby })
}
