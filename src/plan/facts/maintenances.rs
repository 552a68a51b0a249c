//! Where each maintenance stands, and which instances it holds.

use std::{collections::BTreeSet, sync::Arc};

use super::{Facts, Topology};
use crate::{
    api::{Maintenance, Operation, Phase},
    plan::{
        ledger::{Ledger, Progress},
        witness::Witness,
    },
    yashan::view::Role,
};

/// A maintenance, and the instances on which nothing may run for its sake.
#[derive(Clone, Copy)]
pub struct Hold<'w> {
    pub maintenance: &'w Maintenance,
    /// `None` is every instance.
    pub instances: Option<&'w [String]>,
}

impl Hold<'_> {
    pub fn covers(&self, instance: &str) -> bool {
        self.instances.is_none_or(|instances| instances.iter().any(|name| name == instance))
    }
}

/// What the holds are worked out from.
pub struct Maintenances<'a, 'w> {
    pub all: &'w [Arc<Maintenance>],
    pub topology: &'a Topology<'w>,
    pub ledger: &'a Ledger,
}

impl<'w> Maintenances<'_, 'w> {
    /// The holds that there are, or that there would be if another maintenance began. That one's comes last.
    pub fn holds(&self, another: Option<&'w Maintenance>) -> Vec<Hold<'w>> {
        let all = self.all.iter().map(|maintenance| &**maintenance);
        let holding: Vec<_> = all.filter(|maintenance| is_holding(self.ledger, maintenance)).chain(another).collect();
        if holding.is_empty() {
            return Vec::new();
        }
        // A service on a standby has to stop before the last primary instance goes.
        let primaries = self.primaries();
        let is_named = |name: &&str| holding.iter().any(|holder| holder.spec.instances.iter().any(|own| own == name));
        let all_primaries_go = primaries.iter().all(is_named);
        let hold = |maintenance: &&'w Maintenance| {
            let named = &maintenance.spec.instances[..];
            let names_a_primary = named.iter().any(|name| primaries.contains(&name.as_str()));
            let holds_all = named.is_empty() || (all_primaries_go && names_a_primary);
            Hold { maintenance, instances: if holds_all { None } else { Some(named) } }
        };
        holding.iter().map(hold).collect()
    }

    /// The primary instances that are open or, if none is, those on record.
    fn primaries(&self) -> Vec<&str> {
        let topology = self.topology;
        let is_open = |name: &str| topology.instance(name).is_some() || topology.open_to_peers(name).is_some();
        let open = topology.known.iter().filter(|(name, known)| known.role == Role::Primary && is_open(name));
        let open: Vec<_> = open.map(|(name, _)| *name).collect();
        if !open.is_empty() {
            return open;
        }
        let recorded = self.ledger.instances.iter().filter(|(_, known)| known.role == Role::Primary);
        recorded.map(|(name, _)| name.as_str()).collect()
    }
}

/// A hold ends only once the status, too, no longer says `Drained`.
fn is_holding(ledger: &Ledger, maintenance: &Maintenance) -> bool {
    let Some(progress) = ledger.maintenances.get(&maintenance.meta.id.uid) else { return false };
    let shows_end = Witness::of_maintenance(maintenance).phase().is_some_and(Phase::is_over);
    progress.holds && !(progress.phase.is_over() && shows_end)
}

impl<'w> Facts<'w> {
    pub fn progress(&self, maintenance: &Maintenance) -> Option<&Progress> {
        self.ledger.maintenances.get(&maintenance.meta.id.uid)
    }

    pub fn phase(&self, maintenance: &Maintenance) -> Option<Phase> {
        self.progress(maintenance).map(|progress| progress.phase)
    }

    /// False while it is pending, or blocked with nothing stopped.
    pub fn has_begun(&self, maintenance: &Maintenance) -> bool {
        self.progress(maintenance).is_some_and(|progress| progress.holds || progress.phase.is_over())
    }

    pub fn is_holding(&self, maintenance: &Maintenance) -> bool {
        is_holding(&self.ledger, maintenance)
    }

    /// The maintenances that hold any instance.
    pub fn holding(&self) -> impl Iterator<Item = &'w Maintenance> {
        self.holds.iter().map(|hold| hold.maintenance)
    }

    pub fn held_by(&self, instance: &str) -> Option<&'w Maintenance> {
        self.holds.iter().find(|hold| hold.covers(instance)).map(|hold| hold.maintenance)
    }

    /// The hold that a maintenance would have if it began now.
    pub fn hold_if_begun(&self, maintenance: &'w Maintenance) -> Option<Hold<'w>> {
        let maintenances = Maintenances { all: self.maintenances, topology: &self.topology, ledger: &self.ledger };
        maintenances.holds(Some(maintenance)).pop()
    }

    /// Instances about to be shut down. An idle session of ours would block that.
    pub fn vacated(&self) -> BTreeSet<String> {
        let mut vacated = BTreeSet::new();
        for maintenance in self.holding() {
            if maintenance.spec.operation == Operation::Shutdown && self.phase(maintenance) == Some(Phase::Drained) {
                let names = self.spec.instances.iter().map(|instance| &instance.name);
                vacated.extend(names.filter(|name| maintenance.spec.names(name)).cloned());
            }
        }
        vacated
    }
}
