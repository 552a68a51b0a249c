//! The capture pods that the stored resources are taken to have.

use serde_json::Value;

use super::{Stored, rows::Rows};
use crate::{
    api::Database,
    plan::{
        children::{Pin, PodPlan, SecretFacts},
        include_list,
        predict::apply::create_pod,
        resource::Resource,
        world::World,
    },
};

/// Adds the pod that a resource has by its stored spec, if its service is started.
pub fn add(stored: &Stored, world: &mut World, resource: &Resource, rows: &Rows) {
    let Some(database) = last_reached(stored).or(world.database.as_deref()) else { return };
    if let Some(manifest) = manifest(stored, database, resource, rows) {
        create_pod(world, &resource.children.pod, &manifest);
    }
}

/// The stored database, unless its addresses never answered. No pod is at such an address, and the change is
/// then taken to put the earlier one back.
fn last_reached(stored: &Stored) -> Option<&Database> {
    let database = stored.database.as_ref()?;
    let was_reached = stored.ledger.reached.is_none_or(|generation| generation == database.meta.generation);
    (was_reached || database.status.primary.is_some()).then_some(database)
}

fn manifest(stored: &Stored, database: &Database, resource: &Resource, rows: &Rows) -> Option<Value> {
    let capture = resource.spec.capture.as_ref()?;
    let row = rows.get(&resource.name).filter(|row| row.started())?;
    let claim = stored.ledger.claim(row).filter(|claim| claim.owner == *resource.key())?;
    let instance_name = stored.ledger.service(row)?.instance.as_ref()?;
    let pin = Pin {
        resource,
        instance: database.spec.instance(instance_name)?,
        database_name: "",
        incarnation: claim.incarnation,
        start_scn: row.start_scn,
        filter: &claim.filter,
        list_by_file: row.config.as_ref().is_some_and(|config| {
            capture.preset.is_some() && include_list::needs_file(include_list::bytes(&config.scope, &claim.filter))
        }),
    };
    let followed = resource.followed().map(|(part, _)| (part, Default::default())).collect();
    let secret = SecretFacts::default();
    let mut plan = PodPlan::new(&pin, capture, &secret, &followed).ok()?;
    if resource.status.pod_outdated == Some(true) {
        // No template has an empty digest.
        plan.template.clear();
    }
    plan.render().ok()
}
