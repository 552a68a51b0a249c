//! What is true in one pass. `observe` makes [`Facts`], and the rules and the statuses read nothing else.

pub mod archives;
mod children;
mod connectors;
mod database;
mod dictionary;
pub mod heartbeat;
mod instance;
mod jobs;
pub mod ledger_limits;
pub mod login;
mod maintenances;
pub mod ownership;
pub mod preflight;
mod resources;
pub mod retention;
mod service;
pub mod tenants;
mod topology;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

pub use self::{
    children::Children,
    connectors::{Connectors, Link},
    database::{DatabaseFacts, Election},
    dictionary::{DictionaryFacts, is_void},
    heartbeat::HeartbeatTable,
    instance::Instance,
    maintenances::{Hold, Maintenances},
    ownership::{Holder, Ownership, Successor},
    resources::Resources,
    service::{Assessment, Awaited, Due, EditHold, Fate, ServiceFacts, Sight, knows_list, new_record, watched},
    topology::Topology,
};
use super::{
    ledger::Ledger,
    memory::{Memory, Seen, Timer},
    step::Subject,
    world::Intervals,
};
use crate::{
    api::{DatabaseSpec, Maintenance, Meta},
    clock::{Clock, Tick},
    yashan::{dictionary::Owners, names::ServerName, view::Row},
};

pub struct Facts<'w> {
    pub clock: Clock,
    pub now: Tick,
    pub wall: Timestamp,
    pub intervals: Intervals,

    pub database: DatabaseFacts<'w>,
    /// The database's.
    pub spec: &'w DatabaseSpec,
    pub topology: Topology<'w>,
    pub election: Election<'w>,
    pub dictionary: DictionaryFacts<'w>,
    /// The schemas that the next reading of the dictionary has to cover.
    pub schemas: Owners,
    pub heartbeat: HeartbeatTable<'w>,

    pub resources: Resources<'w>,
    pub children: Children<'w>,
    pub connectors: Connectors<'w>,
    /// The oldest first.
    pub maintenances: &'w [Arc<Maintenance>],
    pub holds: Vec<Hold<'w>>,
    /// For each of the primary's services.
    pub services: BTreeMap<&'w ServerName, ServiceFacts<'w>>,

    /// Subjects that had a job under way when the observation began.
    pub busy: &'w BTreeSet<Subject>,
    /// The API server is too busy for new services.
    pub crowded: bool,
    /// Both are in step with what was read.
    pub ledger: Ledger,
    pub memory: Memory,
}

impl<'w> Facts<'w> {
    pub fn primary(&self) -> Option<Instance<'w>> {
        self.election.primary()
    }

    /// The primary's services.
    pub fn rows(&self) -> impl Iterator<Item = &'w Row> + use<'w> {
        self.primary().into_iter().flat_map(|primary| primary.view.rows())
    }

    pub fn since(&self, timer: &Timer) -> Tick {
        self.memory.timers.since(timer, self.now)
    }

    pub fn seen(&self, meta: &Meta) -> Option<&Seen> {
        self.memory.seen.get(&meta.id.uid)
    }

    /// When this generation, or this value of the retry annotation, was first seen.
    pub fn asked_at(&self, meta: &Meta) -> Tick {
        self.seen(meta).map_or(self.now, |seen| seen.requested_at)
    }

    /// When fresh figures and findings were last asked for, on this object or on the database.
    pub fn refreshed_at(&self, meta: &Meta) -> Tick {
        let metas = [meta].into_iter().chain(self.database.meta());
        let refreshes = metas.filter_map(|meta| self.seen(meta)).map(|seen| seen.refreshed_at);
        refreshes.fold(self.asked_at(meta), Tick::max)
    }
}
