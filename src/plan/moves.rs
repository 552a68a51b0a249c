//! Which service a resource stands for, where `movedFrom` has a say in that.

use std::{borrow::Cow, sync::Arc};

use super::{
    ledger::{Claim, Ledger, Life},
    names::Names,
    resource::Resource,
    world::World,
};
use crate::{api::Key, yashan::names::ServerName};

type Entry<'l> = (&'l ServerName, &'l Claim);

/// The world with each resource under the name of its service. A service keeps its name in a move, and
/// `movedFrom` may then be removed, so only the ledger knows that name.
pub fn name_services(world: &World) -> Cow<'_, World> {
    let (mut named, empty) = (Cow::Borrowed(world), Ledger::default());
    for (index, resource) in world.resources.iter().enumerate().filter(|(_, it)| it.spec.server_name.is_none()) {
        let name = name_of(world, world.ledger().unwrap_or(&empty), resource);
        if name != resource.name {
            Arc::make_mut(&mut named.to_mut().resources[index]).name = name;
        }
    }
    named
}

fn name_of(world: &World, ledger: &Ledger, resource: &Resource) -> ServerName {
    let (key, own) = (resource.key(), own(ledger, resource.key()));
    let left = ledger.claims.iter().find(|(_, claim)| claim.moves.left.contains(key));
    // The resource that it was once moved from may have been made again since, for another stream.
    let moved = own.is_some_and(|(_, claim)| claim.moves.from == resource.moved_from());
    let source = match sources(world, ledger, resource)[..] {
        [only] if !moved && !resource.meta.deleting => Some(only),
        _ => None,
    };
    let known = left.or(own.filter(|(_, claim)| !claim.is_closed())).or(source).or(own);
    // With the ledger gone, the status is the last witness.
    let witnessed = || resource.status.server_name.clone().filter(|_| resource.status.incarnation.is_some());
    let name = known.map(|(name, _)| name.clone()).or_else(|| witnessed().map(ServerName));
    name.unwrap_or_else(|| Names::default_server(key))
}

/// The claim of a resource that has no `serverName`.
fn own<'l>(ledger: &'l Ledger, key: &Key) -> Option<Entry<'l>> {
    let mut claims = ledger.claims.iter().filter(|(_, claim)| claim.owner == *key);
    claims
        .clone()
        .find(|(_, claim)| claim.moves.inherited)
        .or_else(|| claims.find(|(name, _)| **name == Names::default_server(key)))
}

/// The services that a resource's `movedFrom` can mean. A resource that is gone may have left several.
pub fn sources<'l>(world: &World, ledger: &'l Ledger, resource: &Resource) -> Vec<Entry<'l>> {
    let Some(from) = resource.moved_from().filter(|from| from != resource.key()) else { return Vec::new() };
    let old = world.resources.iter().find(|it| *it.key() == from);
    let declared = |name: &ServerName| match old.map(|old| &old.spec.server_name) {
        Some(Some(given)) => *given == name.0,
        Some(None) => own(ledger, &from).is_some_and(|(own, _)| own == name),
        None => true,
    };
    let live = ledger.claims.iter().filter(|(_, claim)| claim.owner == from && matches!(claim.life, Life::Live(_)));
    live.filter(|(name, claim)| declared(name) && consents(world, claim, resource)).collect()
}

/// Whether a claim's owner lets a resource take its service over.
pub fn consents(world: &World, claim: &Claim, resource: &Resource) -> bool {
    let owner = world.resources.iter().find(|it| *it.key() == claim.owner);
    let to = owner.map_or_else(|| claim.moves.to.clone(), |owner| owner.move_to()?.ok());
    claim.owner.namespace == resource.key().namespace || to.as_ref() == Some(resource.key())
}
