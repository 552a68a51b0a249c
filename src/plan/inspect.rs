//! What the operator would find in a world, for `ystream-operator check` and `export`.

use std::collections::BTreeMap;

use super::{
    commit,
    facts::{self, preflight},
    ledger::Claim,
    memory::Memory,
    moves,
    names::Names,
    report,
    state::{Reason, Standing, State},
    world::World,
};
use crate::{
    api::{DatabaseStatus, Finding, Key, PlacementRole},
    yashan::view::Row,
};

pub struct Inspection {
    pub status: DatabaseStatus,
    pub resources: BTreeMap<Key, Outlook>,
}

pub struct Outlook {
    /// All of them, where a status lists the first few. `None` if preflight could not run.
    pub findings: Option<Vec<Finding>>,
    /// What else it would wait for.
    pub obstacle: Option<State>,
}

/// `None` for a world with no database.
pub fn inspect(world: &World) -> Option<Inspection> {
    let world = &*moves::name_services(world);
    let (facts, decisions, _) = commit::run(world, Memory::default());
    let (mut status, _) = report::database::status(&facts, world.database.as_ref()?);
    status.prerequisites.extend(preflight::closed_dictionary(&facts).filter(|_| world.resources.is_empty()));
    let outlook = |resource: &super::resource::Resource| {
        let basis = facts.wanted(resource).ok().zip(world.dictionary.as_ref()).zip(facts.primary());
        let hinders = |state: &&State| {
            matches!(state.standing, Standing::Waiting | Standing::Stalled) && state.reason != Reason::PreflightFailed
        };
        // A fault in the spec comes last in the rules, since a service that runs is not stopped for it.
        let invalid = facts.wanted(resource).err();
        Outlook {
            findings: basis.map(|((wanted, dictionary), primary)| {
                preflight::all(&facts, resource, wanted, dictionary, primary.view)
            }),
            obstacle: invalid.or_else(|| decisions.services.get(resource.key()).filter(hinders).cloned()),
        }
    };
    Some(Inspection { resources: world.resources.iter().map(|it| (it.key().clone(), outlook(it))).collect(), status })
}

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
    let world = &*moves::name_services(world);
    let facts = facts::resolve(world, world.ledger().cloned().unwrap_or_default(), Memory::default());
    let primary = facts.topology.primary.as_ref().map_err(|state| state.message.clone())?;
    if let Some(error) = &primary.view.config_error {
        return Err(format!("the services' tables and parameters cannot be read: {}", error.with_fix()));
    }
    // Without a ledger, a service that was moved is known only by the name that it began with.
    let moved = |row: &Row| {
        let unnamed = world.resources.iter().filter(|it| it.spec.server_name.is_none() && world.ledger().is_none());
        unnamed.filter_map(|it| it.moved_from()).any(|from| Names::default_server(&from) == row.name)
    };
    let named =
        |row: &Row| world.resources.iter().any(|it| it.name == row.name && !it.meta.deleting && facts.allows(it));
    let declared = |row: &Row| facts.ledger.claim(row).is_some() && facts.declared(&row.name);
    let place = |row: &Row| match (facts.locate(row), facts.runner(row)) {
        _ if !row.started() => Ok(PlacementRole::Primary),
        (None, _) => Err(format!(
            "it was started on node {}, and the operator cannot match that node to an instance",
            row.node_id
        )),
        (Some(name), None) => Err(facts.topology.absence(name)),
        (Some(name), _) if facts.run(row).doubt().is_some() => {
            Err(format!("{name} has restarted or changed its role since the service was started"))
        }
        (_, Some(instance)) if instance.cut_off() => Err(instance.link_problem().unwrap_or_default()),
        (_, Some(instance)) => Ok(if instance.is_primary() { PlacementRole::Primary } else { PlacementRole::Standby }),
    };
    let rows = facts.rows().filter(|row| !declared(row) && !named(row) && !moved(row));
    Ok(rows
        .map(|row| Undeclared { row: row.clone(), claim: facts.ledger.claim(row).cloned(), place: place(row) })
        .collect())
}
