//! `ystream-operator export`: the services that no resource declares, and what an adoption would do to each.

use super::engine::{Horizon, predict};
use crate::{
    api::PlacementRole,
    plan::{facts::Facts, ledger::Claim, memory::Memory, names::Names, world::World},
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
    let primary = facts.topology.primary.as_ref().map_err(|state| state.message.clone())?;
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
    let resources = &facts.world.resources;
    if facts.ledger.claim(row).is_some() && facts.declared(&row.name) {
        return true;
    }
    if resources.iter().any(|it| it.name == row.name && !it.meta.deleting && facts.allows(it)) {
        return true;
    }
    if facts.world.ledger().is_some() {
        return false;
    }
    // Without a ledger, a service that was moved is known only by the name that it began with.
    let unnamed = resources.iter().filter(|it| it.spec.server_name.is_none());
    unnamed.filter_map(|it| it.moved_from()).any(|from| Names::default_server(&from) == row.name)
}

fn place(facts: &Facts, row: &Row) -> Result<PlacementRole, String> {
    if !row.started() {
        return Ok(PlacementRole::Primary);
    }
    let Some(name) = facts.locate(row) else {
        return Err(format!(
            "it was started on node {}, and the operator cannot match that node to an instance",
            row.node_id
        ));
    };
    let Some(instance) = facts.runner(row) else { return Err(facts.topology.absence(name)) };
    if facts.run(row).doubt().is_some() {
        return Err(format!("{name} has restarted or changed its role since the service was started"));
    }
    if instance.cut_off() {
        return Err(instance.link_problem().unwrap_or_default());
    }
    Ok(if instance.is_primary() { PlacementRole::Primary } else { PlacementRole::Standby })
}
