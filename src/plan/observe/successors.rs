//! Which resource has come for each service, beside the one that holds it.

use std::collections::BTreeMap;

use super::Basics;
use crate::{
    plan::{
        facts::{
            Instance, Resources, Successor,
            ownership::{Bid, Rights, has_moved_away},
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
    let Basics { resources, topology, heartbeat, .. } = basics;
    let rights = Rights { primary, topology, resources, heartbeat, ledger, calls: &ledger.intents };
    let mut successors = BTreeMap::<_, Successor>::new();
    for Candidate { resource, row, is_misspelt } in candidates(resources, primary, ledger) {
        let Some(bid) = bid(basics, rights, resource, row) else { continue };
        // Of equal bids, the first counts.
        if successors.get(&row.name).is_none_or(|first| first.bid < bid) {
            successors.insert(&row.name, Successor { resource, bid, is_misspelt });
        }
    }
    successors
}

struct Candidate<'w> {
    resource: &'w Resource,
    row: &'w Row,
    is_misspelt: bool,
}

/// Every resource that means a service which it does not hold. Those that name it exactly come first.
fn candidates<'w>(resources: &Resources<'w>, primary: Instance<'w>, ledger: &Ledger) -> Vec<Candidate<'w>> {
    let mut candidates = Vec::new();
    for row in primary.view.rows() {
        let holder = ledger.claim(row).map(|claim| &claim.owner);
        let naming = resources.naming(&row.name).filter(|resource| Some(resource.key()) != holder);
        let moving = holder.into_iter().flat_map(|holder| resources.moving_from(holder));
        let moving =
            moving.filter(|resource| resource.name != row.name && awaits_move(resource, row, resources, ledger));
        candidates.extend(naming.chain(moving).map(|resource| Candidate { resource, row, is_misspelt: false }));
    }
    for resource in resources.all() {
        if resource.spec.adopt && primary.view.service(&resource.name).is_none() {
            let similar = primary.view.similar(&resource.name);
            candidates.extend(similar.map(|row| Candidate { resource, row, is_misspelt: true }));
        }
    }
    candidates.retain(|Candidate { resource, .. }| {
        !resource.meta.deleting && resources.allows(resource) && !has_moved_away(resource, resources, ledger)
    });
    candidates
}

/// Whether a resource's `movedFrom` means this service, and has not been carried out.
fn awaits_move(resource: &Resource, row: &Row, resources: &Resources, ledger: &Ledger) -> bool {
    let own = ledger.claims.get(&resource.name).filter(|claim| claim.owner == *resource.key());
    let has_moved = own.is_some_and(|claim| claim.moves.from == resource.moved_from());
    !has_moved && moves::sources(resource, &resources.by_key, ledger).contains(&&row.name)
}

/// A team that cannot take a service must not be able to hold it up, for its holder or for the database's owner.
fn bid(basics: Basics, rights: Rights, resource: &Resource, row: &Row) -> Option<Bid> {
    let is_database_owners = resource.key().namespace == basics.database.key.namespace;
    if is_database_owners || could_take_now(rights, resource, row) {
        return Some(Bid::Binding);
    }
    let claim = rights.ledger.claim(row)?;
    moves::consents(claim, resource, &basics.resources.by_key).then_some(Bid::ByConsent)
}

fn could_take_now(rights: Rights, resource: &Resource, row: &Row) -> bool {
    if resource.name != row.name || resource.spec.suspend {
        return false;
    }
    match rights.ledger.claim(row) {
        Some(claim) if resource.moved_from().as_ref() == Some(&claim.owner) => {
            rights.may_move(resource, row, claim).is_ok()
        }
        _ => rights.may_adopt(resource, row).is_ok(),
    }
}
