//! Whether a service is as its resource declares it.

use std::collections::BTreeSet;

use yasim_model::{Database, Instance, Parameter, Role, ServiceTruth};

use super::truth::scope_of;
use crate::{
    api::{self, PlacementRole},
    plan::resource::Resource,
};

pub fn has_declared_tables(service: &ServiceTruth, resource: &Resource, database: &api::Database) -> bool {
    let mut names: BTreeSet<_> = resource.wanted.as_ref().unwrap().config.scope.names().collect();
    // An empty list captures every table, and so the heartbeat table too.
    if let Some(heartbeat) = &database.spec.heartbeat
        && resource.spec.heartbeat
        && !names.is_empty()
    {
        let (schema, _) = heartbeat.table.split_once('.').unwrap();
        if !names.contains(&format!("schema {schema}")) {
            names.insert(heartbeat.table.clone());
        }
    }
    scope_of(service) == names
}

pub fn has_declared_parameters(service: &ServiceTruth, resource: &Resource) -> bool {
    let declared = resource.wanted.as_ref().unwrap().config.parameters.values().copied();
    let actual = Parameter::ALL.iter().map(|parameter| service.parameter(*parameter).unsigned_abs());
    actual.eq(declared)
}

pub fn fits_placement(database: &Database, resource: &Resource, place: Instance) -> bool {
    match (&resource.spec.placement.instance, resource.spec.placement.role.unwrap_or_default()) {
        (Some(name), _) => *name == place.to_string(),
        (None, PlacementRole::Primary) => database.role(place) == Role::Primary,
        (None, PlacementRole::Standby) => database.role(place) == Role::Standby,
        (None, PlacementRole::PreferStandby) => true,
    }
}
