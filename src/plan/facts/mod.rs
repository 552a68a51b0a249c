//! [`resolve`], which alone interprets: it says what is true of each instance and service, and
//! brings the ledger in step with that. It decides nothing.

pub mod archives;
mod base;
pub mod beat_table;
mod crashes;
pub mod drift;
mod failover;
pub mod gaps;
pub mod heartbeat;
mod history;
pub mod holds;
mod instance;
mod intents;
mod life;
mod passing;
pub mod preflight;
mod reached;
mod refusal;
pub mod room;
mod run;
pub mod tenants;
mod topology;
pub mod transactions;
pub mod usage;

use std::sync::LazyLock;

use self::topology::Topology;
pub use self::{
    base::{Due, Facts, Hold},
    instance::Instance,
};
use super::{ledger::Ledger, memory::Memory, world::World};
use crate::api::{DatabaseSpec, RETRY, TAKEOVER};

/// Resolving again on the result changes nothing.
pub fn resolve(world: &World, mut ledger: Ledger, memory: Memory) -> Facts<'_> {
    static NO_DATABASE: LazyLock<DatabaseSpec> = LazyLock::new(DatabaseSpec::default);
    let database = world.database.as_deref();
    if let Some(meta) = database.map(|database| &database.meta)
        && (ledger.database_uid.is_empty() || meta.annotation(TAKEOVER) == Some(&meta.id.uid))
    {
        ledger.database_uid.clone_from(&meta.id.uid);
    }
    let spec = database.map_or(&*NO_DATABASE, |database| &database.spec);
    let mut facts = Facts {
        world,
        now: world.clock.now,
        wall: world.clock.wall(),
        spec,
        heartbeat: spec.heartbeat.as_ref().and_then(|heartbeat| heartbeat.table.parse().ok()),
        captured_heartbeat: None,
        excesses: tenants::excesses(world, spec),
        topology: Topology::new(world, spec, &ledger),
        ledger,
        memory,
        holds: Vec::new(),
        assessments: Default::default(),
        notices: Vec::new(),
    };
    passing::time_and_requests(&mut facts);
    crashes::follow(&mut facts);
    reached::follow(&mut facts);
    facts.ledger.rejections.clone_from(&world.rejections);
    facts.ledger.refusing.clone_from(&world.refusing);
    beat_table::choose(&mut facts);
    intents::settle(&mut facts);
    life::list_services(&mut facts);
    if facts.restored().is_none() {
        life::follow(&mut facts);
        gaps::recall(&mut facts);
        gaps::reserve_ids(&mut facts);
        failover::follow(&mut facts);
        run::follow(&mut facts);
        drift::follow(&mut facts);
        history::follow(&mut facts);
        transactions::follow(&mut facts);
        gaps::follow(&mut facts);
        gaps::acknowledge(&mut facts);
        record_topology(&mut facts);
    }
    if let Some(database) = database {
        facts.ledger.retry = database.meta.annotation(RETRY).map(Into::into);
    }
    holds::work_out(&mut facts);
    usage::measure(&mut facts);
    if let Some(primary) = facts.primary() {
        preflight::check(&mut facts, primary);
    }
    heartbeat::follow_delivery(&mut facts);
    facts
}

/// Last, since the steps before compare what was read with what is on record.
fn record_topology(Facts { ledger, topology, .. }: &mut Facts) {
    ledger.left_behind = topology.left_behind.filter(|_| topology.login_problem().is_none()).map(Into::into);
    if let Ok(primary) = topology.primary {
        ledger.database_id.clone_from(&primary.view.database_id);
        (ledger.reset, ledger.highest_reset, ledger.promoted) = (primary.view.reset, primary.view.reset, None);
        ledger.instances = topology.known.iter().map(|(name, known)| ((*name).into(), known.clone())).collect();
    } else if topology.refusal.is_none() {
        // Our switchover has ended without promoting it, so whatever promotes it now is a failover.
        ledger.promoted.take_if(|name| topology.instance(name).is_some_and(|it| !it.is_primary()));
        if let Some(first) = topology.seen.first().filter(|_| ledger.database_id.is_empty()) {
            (ledger.database_id, ledger.reset) = (first.view.database_id.clone(), first.view.reset);
        }
        let resets =
            topology.seen.iter().filter(|it| it.view.database_id == ledger.database_id).map(|it| it.view.reset);
        ledger.highest_reset = resets.fold(ledger.highest_reset, u64::max);
    }
}
