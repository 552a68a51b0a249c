//! The connectors, which cannot be read here. Each is taken to have what the operator has given it, or else to read
//! everything from its resource's ConfigMap.

use std::sync::Arc;

use super::surroundings::Surroundings;
use crate::{
    connect::{
        Connector, ConnectorId, Offset, Reading, RunState, Settings,
        settings::{Config, HOST, PORT, SAFE_VALUES, SERVICE, TABLES, reference},
    },
    plan::{
        children::Pin,
        connector_settings::Wanted,
        include_list::{INCLUDE_LIST, IncludeList},
        ledger::{Ledger, Steered},
        resource::Resource,
        world::World,
    },
};

/// Adds the connector that is on record for a service, as the operator has left it.
pub fn add_steered(world: &mut World, record: &mut Steered, pin: &Pin, list: IncludeList) {
    let wanted = Wanted { pin, list };
    let mut settings = Settings::new(&from_config_map(pin.resource));
    settings = settings.with(&[(SERVICE, pin.resource.name.0.clone())].into());
    if !record.id.is_strimzi() {
        settings = settings.with(&wanted.changes(&settings));
    }
    // The real digest is of an SCN that is made up here.
    if record.given.is_some() {
        record.given = Some(wanted.digest());
    }
    let state = if record.pause.is_some() { RunState::Stopped } else { RunState::Running };
    insert(world, record.id.clone(), settings, state, Offset::Hidden);
}

/// Adds a resource's connector as the files have it, or as it would have to be.
pub fn add_declared(world: &mut World, ledger: &Ledger, resource: &Resource, surroundings: &Surroundings) {
    let Some(id) = resource.connector() else { return };
    let steered = world.connectors.get(&id).and_then(|reading| reading.found.clone().ok()?);
    let is_own = |owner, record: &Steered| owner == resource.key() && record.id == id;
    let steers_it =
        ledger.claims.values().any(|claim| claim.connector.iter().any(|record| is_own(&claim.owner, record)));
    let settings = match (surroundings.connectors.get(&id), &steered) {
        (Some(given), _) => Settings::new(&given.config),
        (None, Some(_)) if steers_it || !id.is_strimzi() => return,
        (None, _) => Settings::new(&from_config_map(resource)),
    };
    match steered {
        Some(Connector { state, offset, .. }) => insert(world, id, settings, state, offset),
        None => insert(world, id, settings, RunState::Running, Offset::Empty),
    }
}

fn from_config_map(resource: &Resource) -> Config {
    let variables =
        [(SERVICE, "YSTREAM_SERVER_NAME"), (HOST, "YSTREAM_HOST"), (PORT, "YSTREAM_PORT"), (TABLES, INCLUDE_LIST)];
    let mut config: Config = SAFE_VALUES.map(|(key, value)| (key.into(), value.into())).into();
    for (key, variable) in variables {
        config.insert(key.into(), reference(&resource.children.config_map, variable));
    }
    config
}

fn insert(world: &mut World, id: ConnectorId, settings: Settings, state: RunState, offset: Offset) {
    let connector = Connector { settings: Arc::new(settings), state, offset, other_database: None };
    world.connectors.insert(id, Reading { at: world.clock.now, found: Ok(Some(connector)) });
}
