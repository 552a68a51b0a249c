//! For which resources the Secrets and ConfigMaps of a pod are read. Anybody can make many resources that name many.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::Key,
    plan::state::{Reason, State},
};

/// No Secret or ConfigMap has a part in these.
const REFUSALS: [Reason; 5] =
    [Reason::NamespaceNotAllowed, Reason::LimitExceeded, Reason::NoFreeSlot, Reason::Conflict, Reason::Moved];

pub fn served(states: &BTreeMap<&Key, State>, earlier: &BTreeSet<Key>) -> BTreeSet<Key> {
    let is_served = |key: &Key, state: &State| {
        state.awaits_sources() || (earlier.contains(key) && !REFUSALS.contains(&state.reason()))
    };
    states.iter().filter(|(key, state)| is_served(key, state)).map(|(key, _)| (*key).clone()).collect()
}
