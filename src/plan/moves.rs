//! Which service a resource stands for, where `movedFrom` has a say in that.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use super::{
    ledger::{Claim, Ledger, Life},
    names::Names,
    resource::Resource,
    witness::Witness,
    world::World,
};
use crate::{api::Key, yashan::names::ServerName};

pub type ByKey<'w> = BTreeMap<&'w Key, &'w Resource>;

pub fn by_key(world: &World) -> ByKey<'_> {
    world.resources.iter().map(|resource| (resource.key(), &**resource)).collect()
}

/// The world with each resource under the name of its service. A service keeps its name in a move, and
/// `movedFrom` may then be removed, so only the ledger knows that name.
pub fn name_services(world: &World) -> Cow<'_, World> {
    let empty = Ledger::default();
    let ledger = world.ledger().unwrap_or(&empty);
    let resources = by_key(world);
    let mut named = Cow::Borrowed(world);
    for (index, resource) in world.resources.iter().enumerate() {
        if resource.spec.server_name.is_some() {
            continue;
        }
        let name = name_of(resource, &resources, ledger);
        if name != resource.name {
            Arc::make_mut(&mut named.to_mut().resources[index]).name = name;
        }
    }
    named
}

/// For a resource that has no `serverName`.
fn name_of(resource: &Resource, resources: &ByKey, ledger: &Ledger) -> ServerName {
    let key = resource.key();
    if let Some((name, _)) = ledger.claims.iter().find(|(_, claim)| claim.moves.left.contains(key)) {
        return name.clone();
    }
    let own = own_claim(ledger, key);
    if let Some((name, claim)) = own
        && !claim.is_closed()
    {
        return name.clone();
    }
    // The resource that it was once moved from may have been made again since, for another stream.
    let has_moved = own.is_some_and(|(_, claim)| claim.moves.from == resource.moved_from());
    if !has_moved
        && !resource.meta.deleting
        && let [source] = sources(resource, resources, ledger)[..]
    {
        return source.clone();
    }
    match own {
        Some((name, _)) => name.clone(),
        None => Witness::of_resource(resource).service().unwrap_or_else(|| Names::default_server(key)),
    }
}

/// The claim of a resource that has no `serverName`.
fn own_claim<'l>(ledger: &'l Ledger, key: &Key) -> Option<(&'l ServerName, &'l Claim)> {
    let mut claims = ledger.claims.iter().filter(|(_, claim)| claim.owner == *key);
    let inherited = claims.clone().find(|(_, claim)| claim.moves.inherited);
    inherited.or_else(|| claims.find(|(name, _)| **name == Names::default_server(key)))
}

/// The services that a resource's `movedFrom` can mean. A resource that is gone may have left several.
pub fn sources<'l>(resource: &Resource, resources: &ByKey, ledger: &'l Ledger) -> Vec<&'l ServerName> {
    let Some(from) = resource.moved_from().filter(|from| from != resource.key()) else { return Vec::new() };
    let is_meant = |name: &ServerName| {
        let Some(old) = resources.get(&from) else { return true };
        match &old.spec.server_name {
            Some(given) => *given == name.0,
            None => own_claim(ledger, &from).is_some_and(|(own, _)| own == name),
        }
    };
    let mut sources = Vec::new();
    for (name, claim) in &ledger.claims {
        let is_live = matches!(claim.life, Life::Live(_));
        if claim.owner == from && is_live && is_meant(name) && consents(claim, resource, resources) {
            sources.push(name);
        }
    }
    sources
}

/// Whether a claim's owner lets a resource take its service over.
pub fn consents(claim: &Claim, resource: &Resource, resources: &ByKey) -> bool {
    if claim.owner.namespace == resource.key().namespace {
        return true;
    }
    let offered_to = match resources.get(&claim.owner) {
        Some(owner) => owner.move_to().and_then(Result::ok),
        None => claim.moves.to.clone(),
    };
    offered_to.as_ref() == Some(resource.key())
}
