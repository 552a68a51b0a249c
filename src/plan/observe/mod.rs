//! [`observe`], which alone interprets: it says what is true of each instance and service, and brings the ledger
//! and the memory in step with that. It decides nothing.
//!
//! Each step is given what it needs, and the records that it keeps up to date. So the order can be read off here.

mod answers;
mod archives;
mod claims;
mod clock;
mod collection;
mod connectors;
mod crashes;
mod database;
mod drift;
mod election;
mod failover;
mod findings;
mod gaps;
mod heartbeat;
mod history;
mod intents;
mod logins;
mod refusal;
mod requests;
mod restore;
mod run;
mod services;
mod strays;
mod successors;
mod transactions;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    facts::{
        Children, Connectors, DatabaseFacts, DictionaryFacts, Facts, HeartbeatTable, Hold, Instance, Maintenances,
        Ownership, Resources, ServiceFacts, Topology,
    },
    ledger::Ledger,
    memory::Memory,
    resource::Resource,
    state::Told,
    step::Subject,
    world::{Intervals, World},
};
use crate::{
    api::{FINISHED, RETRY},
    clock::Clock,
    yashan::{names::ServerName, view::Row},
};

pub struct Observation<'w> {
    pub facts: Facts<'w>,
    /// Events for what was found out.
    pub news: Vec<Told>,
}

/// The facts that do not depend on the ledger's records of the services. Those records are worked out from these.
#[derive(Clone, Copy)]
struct Basics<'a, 'w> {
    clock: Clock,
    intervals: Intervals,
    database: &'a DatabaseFacts<'w>,
    topology: &'a Topology<'w>,
    primary: Option<Instance<'w>>,
    dictionary: &'a DictionaryFacts<'w>,
    heartbeat: &'a HeartbeatTable<'w>,
    resources: &'a Resources<'w>,
    children: &'a Children<'w>,
    connectors: &'a Connectors<'w>,
    busy: &'w BTreeSet<Subject>,
}

/// One of the primary's services.
#[derive(Clone, Copy)]
struct Stream<'w> {
    primary: Instance<'w>,
    row: &'w Row,
    /// The resource that declares it.
    owner: Option<&'w Resource>,
}

impl Stream<'_> {
    fn has_valid_spec(self, basics: Basics) -> bool {
        self.owner.is_some_and(|owner| basics.resources.wanted(owner).is_ok())
    }
}

/// Observing again, with the ledger and the memory that this gives, changes nothing.
pub fn observe(world: &World, mut ledger: Ledger, mut memory: Memory) -> Observation<'_> {
    let clock = world.clock;
    if clock::follow_wall_clock(clock, &mut ledger) {
        // They named times that now mean something else.
        memory.warnings.clear();
    }
    memory.seen = requests::take_in(world, &ledger, memory.seen, &mut memory.tracks);
    requests::forget_unused_tracks(world, &memory.seen, &mut memory.tracks);

    // The database.
    database::record_uid(world, &mut ledger);
    let topology = Topology::new(world, database::spec(world), &ledger);
    let database = database::facts(world, &topology, &ledger, &memory.seen);
    let election = election::hold(world, &database, &topology, &ledger);
    let primary = election.primary();
    if let Some(primary) = primary {
        if memory.abnormal && !primary.view.abnormal {
            requests::retry_all(clock.now, &mut memory.tracks);
        }
        memory.abnormal = primary.view.abnormal;
    }
    let dictionary = database::dictionary(world, &memory.tracks);
    let heartbeat = heartbeat::choose_table(&database, &dictionary, &mut ledger);

    // Kubernetes.
    let resources = Resources::new(world, database.spec);
    let children = Children::new(world);
    let connectors = Connectors::new(world, database.spec);
    memory.crashes = crashes::follow(clock.now, &resources, &children, &ledger, &memory.crashes);

    // The records of the services.
    let basics = Basics {
        clock,
        intervals: world.intervals,
        database: &database,
        topology: &topology,
        primary,
        dictionary: &dictionary,
        heartbeat: &heartbeat,
        resources: &resources,
        children: &children,
        connectors: &connectors,
        busy: &world.busy,
    };
    let mut news = Vec::new();
    connectors::follow_requests(basics, &mut ledger.claims, &memory.tracks);
    let mut timers = answers::timers(basics, &ledger);
    timers.extend(connectors::timers(basics, &ledger.claims));
    memory.timers = clock::timers(basics, timers, &memory.timers);
    intents::settle(basics, &mut ledger, &mut memory.tracks);
    services::list(basics, &mut ledger);
    logins::forget_refusals(basics, &mut ledger, &memory.tracks);
    // A restored ledger is another installation's record, and says nothing of what has happened here.
    if database.restored.is_none() {
        claims::follow_specs(world, basics, &mut ledger.claims, &mut memory.unrecorded);
        claims::recognise_services(basics, &mut ledger, &memory.tracks);
        strays::follow(basics, &mut ledger, &memory.tracks);
        gaps::recall(&resources, &mut ledger.claims);
        news.extend(failover::follow(basics, &mut ledger));
        // Whether an edit is held decides which tables can have a gap.
        if let Some(primary) = primary {
            findings::renew(basics, primary, &ledger, &mut memory.seen);
        }
        news.extend(services::follow(basics, &mut ledger, &mut memory));
        news.extend(gaps::acknowledge(basics, &mut ledger.claims));
        // Last, since the steps before compare what was read with what is on record.
        database::record_topology(&database, &topology, &election, &mut ledger);
    }
    record_the_rest(world, primary, &mut ledger);

    // What follows from those records.
    let holds = Maintenances { all: &world.maintenances, topology: &topology, ledger: &ledger }.holds(None);
    let schemas = findings::schemas(basics, &ledger);
    let services = match primary {
        Some(primary) => {
            // Again, since findings depend on the claims. Those that are still current are not made again.
            findings::renew(basics, primary, &ledger, &mut memory.seen);
            memory.owed = heartbeat::owed(basics, primary, &memory.tracks, &memory.owed);
            assess(basics, primary, &holds, &mut ledger, &mut memory, &mut news)
        }
        None => {
            usage::pause(basics, &mut ledger, &mut memory.warnings);
            BTreeMap::new()
        }
    };

    let facts = Facts {
        clock,
        now: clock.now,
        wall: clock.wall(),
        intervals: world.intervals,
        spec: database.spec,
        database,
        topology,
        election,
        dictionary,
        schemas,
        heartbeat,
        resources,
        children,
        connectors,
        maintenances: &world.maintenances,
        holds,
        services,
        busy: &world.busy,
        crowded: world.crowded,
        ledger,
        memory,
    };
    Observation { facts, news }
}

/// What the ledger copies from the world, and no step reads.
fn record_the_rest(world: &World, primary: Option<Instance>, ledger: &mut Ledger) {
    ledger.rejections.clone_from(&world.rejections);
    ledger.refusing.clone_from(&world.refusing);
    if let Some(database) = &world.database {
        ledger.retry = database.meta.annotation(RETRY).map(Into::into);
        if primary.is_some() {
            ledger.reached = Some(database.meta.generation);
        }
    }
    let open = world.maintenances.iter().filter(|maintenance| maintenance.meta.annotation(FINISHED).is_none());
    let open: BTreeSet<_> = open.map(|maintenance| &maintenance.meta.id.uid).collect();
    ledger.maintenances.retain(|uid, _| open.contains(uid));
}

/// The facts of each of the primary's services.
fn assess<'w>(
    basics: Basics<'_, 'w>,
    primary: Instance<'w>,
    holds: &[Hold],
    ledger: &mut Ledger,
    memory: &mut Memory,
    news: &mut Vec<Told>,
) -> BTreeMap<&'w ServerName, ServiceFacts<'w>> {
    let successors = successors::find(basics, primary, ledger);
    memory.hold_samples = archives::sample(basics.clock.now, primary, &memory.hold_samples);
    let shelves = archives::Shelves::new(basics.topology, primary);
    let pause_of_all = usage::pause_of_all(basics.database, holds);

    let mut measured = Vec::new();
    for row in primary.view.rows() {
        let claim = ledger.claims.get(&row.name).filter(|claim| claim.is_on(row));
        let Some(record) = ledger.services.get_mut(&row.name) else { continue };
        let ownership = Ownership::new(row, claim, successors.get(&row.name).copied(), basics.resources);
        let hold = shelves.hold_of(basics, row, memory.hold_samples.get(&row.name));
        let service = usage::Service { row, claim, ownership, pause_of_all: pause_of_all.as_ref() };
        let (one, warning) = usage::measure(basics, service, hold, &memory.crashes, record);
        measured.push(one);
        news.extend(warning);
    }
    // Whether a drop would save the disk depends on what the other services hold.
    let fates = collection::schedule(basics, &measured, &mut memory.warnings);

    let mut services = BTreeMap::new();
    for (usage::Measured { row, ownership, assessment, .. }, fate) in measured.into_iter().zip(fates) {
        let stream = Stream { primary, row, owner: ownership.owner() };
        let claim = ledger.claim(row);
        let difference = drift::difference(basics, stream);
        let facts = ServiceFacts {
            successor: ownership.successor,
            edit_hold: claim
                .and_then(|claim| findings::edit_hold(basics, stream, claim, difference.as_ref(), &memory.seen)),
            awaited: claim.and_then(|claim| transactions::awaited(basics, stream, claim)),
            difference,
            assessment,
            fate,
        };
        services.insert(&row.name, facts);
    }
    services
}
