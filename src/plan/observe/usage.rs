//! Whether each service is in use, and since when it has not been.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::{Basics, archives::ArchiveHold};
use crate::{
    api::Key,
    clock::shifted,
    plan::{
        children::Health,
        facts::{Assessment, DatabaseFacts, Hold, Holder, Ownership, Resources, retention::Retentions},
        ledger::{self, Claim, Ledger, Usage},
        memory::{Crashes, Warnings},
        state::{Kept, News, SetBy, Told},
    },
    yashan::{names::Scn, view::Row},
};

#[derive(Clone, Copy)]
pub struct Service<'a, 'w> {
    pub row: &'w Row,
    pub claim: Option<&'a Claim>,
    pub ownership: Ownership<'w>,
    pub pause_of_all: Option<&'a Kept>,
}

pub struct Measured<'w> {
    pub row: &'w Row,
    pub ownership: Ownership<'w>,
    pub retentions: Retentions,
    pub assessment: Assessment,
    pub idle_since: Option<Timestamp>,
    pub unused_since: Option<Timestamp>,
}

/// Says so if its resource keeps its own rules from dropping it.
pub fn held_back(holder: Holder, resources: &Resources) -> Option<Kept> {
    match holder {
        Holder::Resource(owner) if owner.spec.suspend => Some(Kept::OwnerSuspended),
        Holder::Resource(owner) if !resources.allows(owner) => Some(Kept::OwnerBarred),
        Holder::Unseen => Some(Kept::OwnerUnseen),
        _ => None,
    }
}

/// Why the time toward a drop stands still for all services, if it does.
pub fn pause_of_all(database: &DatabaseFacts, holds: &[Hold]) -> Option<Kept> {
    if database.spec.suspend {
        Some(Kept::DatabaseSuspended)
    } else if database.only_observed().is_some() {
        Some(Kept::DatabaseOnlyObserved)
    } else {
        Some(Kept::Maintenance(holds.first()?.maintenance.meta.key().clone()))
    }
}

/// Runs the service's idle clock. The event says that it has come near its size limit.
pub fn measure<'w>(
    basics: Basics,
    service: Service<'_, 'w>,
    hold: Option<ArchiveHold>,
    crashes: &BTreeMap<Key, Crashes>,
    record: &mut ledger::Service,
) -> (Measured<'w>, Option<Told>) {
    let Service { row, claim, ownership, pause_of_all } = service;
    let now = basics.clock.wall();
    let retentions = Retentions::new(ownership, claim, basics.database.spec);
    let is_unobserved = basics.topology.may_hide_client(row, Some(record));
    let held_back = if retentions.imposed.drops() { None } else { held_back(ownership.holder, basics.resources) };
    let pause = pause_of_all.cloned().or(held_back).or(is_unobserved.then_some(Kept::Unobserved));

    follow_holder(ownership.holder.is_declared(), record);
    let usage = &mut record.usage;
    follow_pause(pause.is_some(), now, usage);
    let has_moved = follow_position(basics, row, usage);
    let consumer = claim.and_then(|claim| basics.children.consumer(row, claim, basics.resources));
    usage.failing = consumer.and_then(|owner| crashes.get(owner)).is_some_and(Crashes::are_recent);
    let client = client(basics, row, consumer, usage.failing);
    if has_moved || client == Client::Steady {
        usage.mark_used();
    } else if client == Client::Absent && !is_unobserved {
        // A pause holds back the drop, and not the report.
        let since = *usage.idle_since.get_or_insert(now);
        if retentions.imposed.drops() {
            usage.unused_since.get_or_insert(since);
        }
    }

    let assessment = Assessment {
        growth: hold.as_ref().map_or(0, |hold| hold.growth),
        held: hold.map(|hold| hold.held),
        present: client != Client::Absent,
        pause,
    };
    let Usage { idle_since, unused_since, .. } = *usage;
    let measured = Measured { row, ownership, retentions, assessment, idle_since, unused_since };
    let warning = follow_size(basics, &measured, usage);
    (measured, warning)
}

/// A service that gains or loses its resource comes under another rule, with a clock of its own.
/// Returns whether it has.
fn follow_holder(is_declared: bool, record: &mut ledger::Service) -> bool {
    if record.usage.declared == is_declared {
        return false;
    }
    record.usage.declared = is_declared;
    record.usage.idle_since = None;
    // A start that we owe is owed no more once the service gains a resource, even a suspended one.
    if is_declared {
        record.resume = false;
    }
    true
}

/// The time of a pause does not count as idle.
fn follow_pause(is_paused: bool, now: Timestamp, usage: &mut Usage) {
    if is_paused {
        usage.paused_at.get_or_insert(now);
    } else if let Some(paused_at) = usage.paused_at.take() {
        for since in [&mut usage.idle_since, &mut usage.unused_since].into_iter().flatten() {
            *since = shifted(*since, now.duration_since(paused_at)).min(now);
        }
    }
}

/// Returns whether the acknowledged position has moved.
fn follow_position(basics: Basics, row: &Row, usage: &mut Usage) -> bool {
    usage.restart = row.restart_scn;
    let positions = basics.topology.copies(row).map(|copy| &copy.applied);
    let furthest = positions.max_by_key(|text| (Scn::of_position(text), *text)).unwrap_or(&row.applied);
    if usage.position == *furthest {
        return false;
    }
    usage.position.clone_from(furthest);
    usage.moved_at = basics.clock.wall();
    true
}

#[derive(Clone, Copy, PartialEq)]
enum Client {
    Absent,
    /// A client that crashes in a loop is there for moments. They neither reset the clock nor start it.
    Fleeting,
    Steady,
}

fn client(basics: Basics, row: &Row, consumer: Option<&Key>, has_crashed: bool) -> Client {
    // A Ready pod may be hours into a snapshot, and not yet attached.
    let pod = consumer.and_then(|owner| basics.children.working_pod(owner));
    let is_ready = pod.is_some_and(|pod| pod.health == Health::Ready);
    // Nothing tells whether a logical standby still needs its service, so that is never called idle.
    if !is_ready && !row.internal && !basics.topology.attached_anywhere(row) {
        Client::Absent
    } else if has_crashed {
        Client::Fleeting
    } else {
        Client::Steady
    }
}

/// The size limit can be reached quickly, so its first warning comes at four fifths of it.
fn follow_size(basics: Basics, measured: &Measured, usage: &mut Usage) -> Option<Told> {
    let size = measured.assessment.size()?;
    let owner = measured.ownership.owner()?;
    let near = measured.retentions.dropping_size().filter(|limit| size.0 > limit.0 / 5 * 4);
    let was_near = std::mem::replace(&mut usage.near_size, near.is_some());
    if was_near {
        return None;
    }
    let dry_run = basics.database.spec.garbage_collection.dry_run;
    Some(News::NearSizeLimit { service: measured.row.name.clone(), size, limit: near?, dry_run }.about(&owner.meta.id))
}

/// With no primary the clocks stand, but what is seen all the same still resets them.
pub fn pause(basics: Basics, ledger: &mut Ledger, warnings: &mut Warnings) {
    for name in ledger.services.keys().cloned().collect::<Vec<_>>() {
        let holder = ledger.claims.get(&name).map(|claim| Holder::of_claim(&name, claim, basics.resources));
        let is_declared = ledger.is_live(&name) && holder.is_some_and(Holder::is_declared);
        let Some(record) = ledger.services.get_mut(&name) else { continue };
        let has_client = basics.topology.shows_client(&name, &record.identity);
        let has_new_holder = follow_holder(is_declared, record);
        if has_new_holder || has_client {
            warnings.remove(&(name.clone(), SetBy::Resource));
        }
        if has_client {
            record.usage.mark_used();
            warnings.remove(&(name, SetBy::Tenant));
        }
        follow_pause(true, basics.clock.wall(), &mut record.usage);
    }
}
