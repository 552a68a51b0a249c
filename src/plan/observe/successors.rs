//! Which resource has come for each service, beside the one that holds it.

use std::collections::BTreeMap;

use super::Basics;
use crate::{
    plan::{
        facts::{
            Instance, Resources, Successor,
            ownership::{first_in_line, has_moved_away, may_have},
        },
        ledger::Ledger,
        moves,
        resource::Resource,
    },
    yashan::{names::ServerName, view::Row},
};

pub fn find<'w>(
    basics: Basics<'_, 'w>,
    primary: Instance<'w>,
    ledger: &Ledger,
) -> BTreeMap<&'w ServerName, Successor<'w>> {
    let resources = basics.resources;
    let mut successors = BTreeMap::new();
    for row in primary.view.rows() {
        let named = first_in_line(&row.name, resources, ledger).or_else(|| mover(row, resources, ledger));
        if let Some(resource) = named {
            successors.insert(&row.name, Successor::Named(resource));
        }
    }
    for resource in resources.all().filter(|resource| resource.spec.adopt && !resource.meta.deleting) {
        if primary.view.service(&resource.name).is_none()
            && let Some(name) = primary.view.near(&resource.name)
            && may_have(resource, name, resources, ledger)
        {
            successors.entry(name).or_insert(Successor::Misspelt(resource));
        }
    }
    successors
}

/// A resource whose `movedFrom` means this service, even if that move is stalled.
fn mover<'w>(row: &Row, resources: &Resources<'w>, ledger: &Ledger) -> Option<&'w Resource> {
    let holder = &ledger.claims.get(&row.name)?.owner;
    resources.moving_from(holder).find(|resource| {
        let own = ledger.claims.get(&resource.name).filter(|claim| claim.owner == *resource.key());
        let has_moved = own.is_some_and(|claim| claim.moves.from == resource.moved_from());
        !has_moved
            && !resource.meta.deleting
            && !has_moved_away(resource, resources, ledger)
            && resources.allows(resource)
            && moves::sources(resource, &resources.by_key, ledger).contains(&&row.name)
    })
}
