//! Questions about the model's true state.

use std::collections::BTreeSet;

use yasim_model::{Database, Health, Instance, InstanceTruth, Scn, ServiceTruth, Truth};

/// The first field of an instance's RESET_POINT, which grows at a failover.
pub fn reset(database: &Database, instance: Instance) -> u64 {
    database.database(instance).reset_point.split('-').next().unwrap().parse().unwrap()
}

pub fn unwell(instance: &InstanceTruth) -> bool {
    !instance.up || instance.hung || instance.isolated || instance.cut || instance.health != Health::Normal
}

pub fn find<'a>(truth: &'a Truth, name: &str) -> Option<&'a ServiceTruth> {
    truth.services.iter().find(|service| *service.name == *name)
}

pub fn find_created(truth: &Truth, created: Scn) -> Option<&ServiceTruth> {
    truth.services.iter().find(|service| service.created == created)
}

/// Its tables and schemas, named as the operator names those of a spec.
pub fn scope_of(service: &ServiceTruth) -> BTreeSet<String> {
    let scope = service.scope();
    let tables = scope.tables.iter().map(|table| table.to_string());
    let schemas = scope.schemas.iter().map(|schema| format!("schema {schema}"));
    tables.chain(schemas).collect()
}
