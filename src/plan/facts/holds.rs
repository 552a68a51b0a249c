//! Which instances the maintenances hold.

use std::collections::BTreeSet;

use super::base::{Facts, Hold};
use crate::{
    api::{FINISHED, Maintenance, Operation, Phase},
    yashan::view::Role,
};

pub(super) fn work_out(facts: &mut Facts) {
    let all = &facts.world.maintenances;
    let open = |uid: &String| all.iter().any(|it| it.meta.id.uid == *uid && it.meta.annotation(FINISHED).is_none());
    facts.ledger.maintenances.retain(|uid, _| open(uid));
    facts.holds = of(facts, None);
}

/// The holds that there are, or that there would be if another maintenance began.
pub fn of<'w>(facts: &Facts<'w>, another: Option<&'w Maintenance>) -> Vec<Hold<'w>> {
    let all = facts.world.maintenances.iter().map(|it| &**it);
    let holding: Vec<_> = all.filter(|it| facts.is_holding(it)).chain(another).collect();
    if holding.is_empty() {
        return Vec::new();
    }
    // A service on a standby has to stop before the last primary instance goes.
    let topology = &facts.topology;
    let open = |name: &str| topology.instance(name).is_some() || topology.open_to_peers(name).is_some();
    let known = topology.known.iter().filter(|(name, known)| known.role == Role::Primary && open(name));
    let mut primaries: Vec<_> = known.map(|(name, _)| *name).collect();
    if primaries.is_empty() {
        let recorded = facts.ledger.instances.iter().filter(|(_, known)| known.role == Role::Primary);
        primaries.extend(recorded.map(|(name, _)| name.as_str()));
    }
    let all_go = primaries.iter().all(|name| holding.iter().any(|it| it.spec.instances.iter().any(|it| it == name)));
    let holds = holding.iter().map(|maintenance| {
        let named = &maintenance.spec.instances[..];
        let everything = named.is_empty() || (all_go && named.iter().any(|name| primaries.contains(&name.as_str())));
        Hold { maintenance, instances: (!everything).then_some(named) }
    });
    holds.collect()
}

/// Instances about to be shut down. An idle session of ours would block that.
pub fn vacated(facts: &Facts) -> BTreeSet<String> {
    let holders = facts.holds.iter().map(|hold| hold.maintenance);
    let drained =
        holders.filter(|it| it.spec.operation == Operation::Shutdown && facts.phase(it) == Some(Phase::Drained));
    let names = facts.spec.instances.iter().map(|instance| &instance.name);
    names.filter(|name| drained.clone().any(|it| it.spec.names(name))).cloned().collect()
}
