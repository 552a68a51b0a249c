//! What keeps the ledger within a ConfigMap, whatever users write.
//!
//! Each record has a largest size. The records that must be kept are limited in number here, and `commit::fit`
//! sheds the rest when room runs out. `plan::tests::ledger::size` works out the worst case.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Facts, Holder, Instance, Resources};
use crate::{
    api::{Maintenance, Operation, Phase},
    plan::{
        ledger::{Claim, Intended, Ledger},
        resource::Resource,
        state::{Crowd, MaintenanceObstacle},
        step::Subject,
        witness::Witness,
    },
    yashan::{SLOTS, names::ServerName},
};

/// A ConfigMap takes 1,048,576.
pub const BYTES: usize = 1_000_000;
/// No service is created or adopted while a namespace has this many resources whose service is gone or was refused.
pub const DORMANT_IN_NAMESPACE: usize = 32;
/// The same for all namespaces together. One alone cannot get there, even if it then loses every slot's service.
pub const DORMANT: usize = DORMANT_IN_NAMESPACE + SLOTS;
/// How many claims stay on record whose service and resource are both gone.
pub const TOMBSTONES: usize = 64;
/// No other name is created while this many have a stray call. A DROP needs a service, so the slots limit those.
pub const STRAYS: usize = SLOTS;
/// How many maintenances are worked on at once: Drops, and the others.
pub const DROPS: usize = 4;
pub const DRAINS: usize = 16;

/// A claim that has no service, and none on its way.
pub struct Dormant<'l, 'w> {
    pub name: &'l ServerName,
    pub claim: &'l Claim,
    pub holder: Holder<'w>,
}

/// Without a primary, none is known to be dormant.
pub fn dormant<'l, 'w>(
    ledger: &'l Ledger,
    primary: Option<Instance>,
    resources: &Resources<'w>,
) -> Vec<Dormant<'l, 'w>> {
    let Some(primary) = primary else { return Vec::new() };
    let is_coming = |name: &ServerName| {
        ledger.intents.get(&Subject::Service(name.clone())).is_some_and(|intent| intent.call == Intended::Create)
    };
    let mut dormant = Vec::new();
    for (name, claim) in &ledger.claims {
        let exists = primary.view.service(name).is_some_and(|row| claim.is_on(row));
        if !exists && !is_coming(name) {
            dormant.push(Dormant { name, claim, holder: Holder::of_claim(name, claim, resources) });
        }
    }
    dormant
}

/// The dormant claims that have no resource either. The first to be forgotten comes last.
///
/// That is the oldest record of the namespace that has the most. One team then cannot push out another team's records.
pub fn tombstones(mut dormant: Vec<Dormant>) -> Vec<ServerName> {
    dormant.retain(|record| !record.holder.is_declared());
    dormant.sort_by_key(|record| Reverse((record.claim.end().map(|end| end.at), record.name)));
    let mut counts = BTreeMap::new();
    let mut ranked = Vec::new();
    for record in dormant {
        let count = counts.entry(&record.claim.owner.namespace).or_insert(0);
        *count += 1;
        ranked.push((*count, record.name));
    }
    ranked.sort_by_key(|(place_in_namespace, _)| *place_in_namespace);
    ranked.into_iter().map(|(_, name)| name.clone()).collect()
}

/// Says so if a resource can have no new claim.
pub fn no_room_for_claim(
    resource: &Resource,
    ledger: &Ledger,
    primary: Instance,
    resources: &Resources,
) -> Option<Crowd> {
    if ledger.claims.get(&resource.name).is_some_and(|claim| claim.owner == *resource.key()) {
        return None;
    }
    let mut kept = dormant(ledger, Some(primary), resources);
    kept.retain(|record| record.holder.is_declared());
    let own = kept.iter().filter(|record| record.claim.owner.namespace == resource.key().namespace);
    if own.count() >= DORMANT_IN_NAMESPACE {
        Some(Crowd::Namespace { most: DORMANT_IN_NAMESPACE })
    } else if kept.len() >= DORMANT {
        Some(Crowd::Database { most: DORMANT })
    } else {
        None
    }
}

/// Says so if a maintenance that is not in the ledger has to wait for room. `open` are those that are, or are about to be.
pub fn no_room_for_progress(
    facts: &Facts,
    maintenance: &Maintenance,
    open: &[Operation],
) -> Option<MaintenanceObstacle> {
    let has_ended = Witness::of_maintenance(maintenance).phase().is_some_and(Phase::is_final);
    if facts.progress(maintenance).is_some() || has_ended {
        return None;
    }
    let drops = open.iter().filter(|operation| **operation == Operation::Drop).count();
    match maintenance.spec.operation {
        Operation::Drop => (drops >= DROPS).then_some(MaintenanceObstacle::TooManyDrops { most: DROPS }),
        // The first Failover never waits.
        Operation::Failover if !open.contains(&Operation::Failover) => None,
        _ => (open.len() - drops >= DRAINS).then_some(MaintenanceObstacle::TooManyDrains { most: DRAINS }),
    }
}
