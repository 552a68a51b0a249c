//! `kubectl ystream plan`: what a change of manifests would do. It has no rules of its own. It predicts where the
//! stored objects end up with the change and without it, and tells the difference.

mod cautions;
mod comparison;
mod database;
mod effect;
mod maintenance;
mod outcome;
mod service;
mod template;
mod unchecked;
mod verdict;

use std::collections::BTreeSet;

use serde::Serialize;

use self::comparison::Comparison;
pub use self::{
    comparison::Change,
    effect::{Effect, Verdict},
    unchecked::Unchecked,
};
use super::stored::Stored;
use crate::api::Tenant;

/// A namespace's limits, and its use of them once the change is made.
#[derive(Serialize)]
pub struct Use {
    pub database: String,
    pub namespace: String,
    pub services: Option<usize>,
    pub limits: Tenant,
}

/// For each object of the change, and for each other resource that it would affect. Then for their namespaces.
pub fn effects(stored: &Stored, change: &Change) -> (Vec<Effect>, Vec<Use>) {
    let comparison = Comparison::new(stored, change);
    let mut effects = Vec::new();
    effects.extend(database::effect(&comparison));
    for resource in &comparison.resources {
        effects.extend(service::effect(&comparison, resource));
    }
    for new in &change.maintenances {
        effects.push(maintenance::effect(&comparison, new));
    }
    (effects, uses(&comparison))
}

/// For the namespaces of the change that have limits. A change of the database concerns every namespace.
fn uses(comparison: &Comparison) -> Vec<Use> {
    let Comparison { stored, change, after, .. } = comparison;
    let Some(database) = comparison.database() else { return Vec::new() };
    let mut namespaces: BTreeSet<_> = change.resources.iter().map(|it| &it.key().namespace).collect();
    if change.database.is_some() {
        namespaces.extend(stored.resources.iter().map(|it| &it.key().namespace));
    }
    let mut uses = Vec::new();
    for namespace in namespaces {
        let Some(limits) = database.spec.tenant(&stored.key, namespace) else { continue };
        let owners = after.services.values().filter_map(|service| service.owner.as_ref());
        let count = owners.filter(|owner| owner.namespace == *namespace).count();
        uses.push(Use {
            database: stored.key.to_string(),
            namespace: namespace.clone(),
            services: after.has_primary.then_some(count),
            limits: limits.clone(),
        });
    }
    uses
}
