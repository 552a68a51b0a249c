//! The capture pod or the connector that each stored resource is taken to have, and what points them to the service.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Stored, connectors, rows::Rows};
use crate::{
    api::Database,
    plan::{
        children::{self, Pin, PodPlan, SecretFacts},
        include_list::{self, IncludeList},
        ledger::{Ledger, Run},
        predict::apply::{apply_step, create_pod},
        resource::Resource,
        world::World,
    },
    yashan::view::Row,
};

/// Adds the client that a resource has by its stored spec. `ledger` gets the digests that go with it.
pub fn add(stored: &Stored, world: &mut World, ledger: &mut Ledger, resource: &Resource, rows: &Rows) {
    let changed = world.database.clone();
    let Some(database) = last_reached(stored).or(changed.as_deref()) else { return };
    let Some(row) = rows.get(&resource.name) else { return };
    let Some(pin) = pin(stored, database, resource, row) else { return };

    let table = stored.ledger.heartbeat.as_ref().and_then(|table| table.parse().ok());
    let heartbeat = if resource.spec.heartbeat { table.as_ref() } else { None };
    let list = row.config.as_ref().map(|config| IncludeList { scope: &config.scope, filter: pin.filter, heartbeat });

    if let Some(Run::Started(start)) = ledger.services.get_mut(&row.name).map(|service| &mut service.run) {
        if let Some(secret) = &mut start.secret {
            *secret = SecretFacts::default().stamp.object;
        }
        if start.had_pod
            && let Some(manifest) = pod(&pin)
        {
            create_pod(world, &resource.children.pod, &manifest);
        }
        for step in children::writes(&pin, list, &BTreeMap::new()) {
            apply_step(world, &step);
        }
    }
    if let Some(record) = ledger.claims.get_mut(&row.name).and_then(|claim| claim.connector.as_mut())
        && let Some(list) = list
    {
        connectors::add_steered(world, record, &pin, list);
    }
}

/// The stored database, unless its addresses never answered. No pod is at such an address, and the change is
/// then taken to put the earlier one back.
fn last_reached(stored: &Stored) -> Option<&Database> {
    let database = stored.database.as_ref()?;
    let was_reached = stored.ledger.reached.is_none_or(|generation| generation == database.meta.generation);
    (was_reached || database.status.primary.is_some()).then_some(database)
}

/// That of the service's last start.
fn pin<'a>(stored: &'a Stored, database: &'a Database, resource: &'a Resource, row: &Row) -> Option<Pin<'a>> {
    let claim = stored.ledger.claim(row).filter(|claim| claim.owner == *resource.key())?;
    let instance_name = stored.ledger.service(row)?.instance.as_ref()?;
    Some(Pin {
        resource,
        instance: database.spec.instance(instance_name)?,
        database_name: "",
        incarnation: claim.incarnation,
        start_scn: row.start_scn,
        filter: &claim.filter,
        list_by_file: row.config.as_ref().is_some_and(|config| {
            resource.spec.has_preset() && include_list::needs_file(include_list::bytes(&config.scope, &claim.filter))
        }),
    })
}

fn pod(pin: &Pin) -> Option<Value> {
    let resource = pin.resource;
    let followed = resource.followed().map(|(part, _)| (part, Default::default())).collect();
    let secret = SecretFacts::default();
    let mut plan = PodPlan::new(pin, resource.spec.capture.as_ref()?, &secret, &followed).ok()?;
    if resource.status.pod_outdated == Some(true) {
        // No template has an empty digest.
        plan.template.clear();
    }
    plan.render().ok()
}
