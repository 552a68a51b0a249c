//! Telling a failover from a switchover, and what it may have cost each stream.

use super::{Basics, gaps, restore};
use crate::{
    plan::{
        explain,
        facts::{Holder, Instance, Topology},
        ledger::{Claim, Event, Ledger, Loss, Service, any_table},
        state::{Happened, News, Told},
    },
    yashan::{
        names::Scn,
        view::{Role, Row, position},
    },
};

#[derive(Clone, Copy)]
struct Failover<'w> {
    primary: Instance<'w>,
    /// The promoted standby got no redo at the end, so some is surely lost.
    was_cut_off: bool,
    /// Up to here, nothing is lost.
    shared: Option<Scn>,
}

pub fn follow(basics: Basics, ledger: &mut Ledger) -> Vec<Told> {
    let Some(primary) = basics.primary else { return Vec::new() };
    let mut told = Vec::new();
    let has_restarted = has_restarted(basics.topology, ledger);
    let failover = detect(primary, basics.topology, ledger, has_restarted);
    let is_restored = has_restarted && restore::is_shown(primary, basics.topology, ledger, failover.is_some());
    for (name, claim) in &mut ledger.claims {
        for row in offered_services(primary.view.service(name), claim) {
            let news = match (failover, row) {
                _ if is_restored => restore::open_gap(basics, name, row, claim),
                (Some(failover), Some(row)) => open_gap(basics, failover, row, ledger.services.get(name), claim),
                (Some(failover), None) => {
                    note_lost_service(basics, failover, claim);
                    None
                }
                (None, _) => None,
            };
            if let Some(news) = news
                && let Some(about) =
                    basics.database.events_go_to(Holder::of_claim(name, claim, basics.resources).resource())
            {
                told.push(news.about(about));
            }
        }
    }
    record_shared_scns(primary, basics.topology, ledger);
    told
}

/// The services of a claim that a client may have read, with `None` for one that is gone. An earlier one that is back
/// may yet be taken over. It comes first, since its gap begins first.
fn offered_services<'w>(namesake: Option<&'w Row>, claim: &Claim) -> impl Iterator<Item = Option<&'w Row>> + use<'w> {
    let own = namesake.filter(|row| claim.is_on(row));
    let earlier = namesake.filter(|row| own.is_none() && claim.earlier(row).is_some_and(|earlier| !earlier.unread));
    earlier.map(Some).into_iter().chain(claim.offered.then_some(own))
}

/// Whether the primary has, since it was last read. No restore is made on a running instance.
fn has_restarted(topology: &Topology, ledger: &Ledger) -> bool {
    topology.primaries().all(|now| ledger.instances.get(now.name).is_none_or(|then| then.startup != now.view.startup))
}

fn detect<'w>(
    primary: Instance<'w>,
    topology: &Topology,
    ledger: &Ledger,
    has_restarted: bool,
) -> Option<Failover<'w>> {
    let is_new_timeline = ledger.database_id == primary.view.database_id && primary.view.reset != ledger.reset;
    if !is_new_timeline || was_switchover(primary, topology, ledger) {
        return None;
    }
    let was_cut_off = topology.primaries().any(|now| ledger.instances.get(now.name).is_some_and(|then| then.cut_off));
    // A switchover may have followed, so any standby may have been promoted, unless it still has the old timeline.
    let on_old_timeline =
        |name: &str| topology.answered(name).is_some_and(|instance| instance.view.reset == ledger.reset);
    let may_have_been_promoted =
        |name: &str| name == primary.name || !(was_primary(ledger, name) || on_old_timeline(name));
    let candidates = topology.known.keys().filter(|name| may_have_been_promoted(name));
    // Not knowing of one of them counts as the earliest. And one that has restarted may have been restored.
    let shared = candidates.map(|name| ledger.shared.get(*name).copied()).min().flatten();
    let shared = if has_restarted { None } else { shared };
    Some(Failover { primary, was_cut_off, shared })
}

fn was_primary(ledger: &Ledger, name: &str) -> bool {
    ledger.instances.get(name).is_some_and(|known| known.role == Role::Primary)
}

/// The reset number may grow at a switchover too, but then the old primary goes on as a standby.
fn was_switchover(primary: Instance, topology: &Topology, ledger: &Ledger) -> bool {
    if primary.view.reset.checked_sub(ledger.reset) != Some(1) {
        return false;
    }
    let has_run_on = |instance: &Instance| {
        ledger.instances.get(instance.name).is_some_and(|known| known.startup == instance.view.startup)
    };
    if topology.primaries().any(|instance| ledger.promoted.as_deref() == Some(instance.name) && has_run_on(&instance)) {
        return true;
    }
    let is_demoted = |instance: &&Instance| was_primary(ledger, instance.name) && !instance.is_primary();
    let Some(old) = topology.seen.iter().filter(is_demoted).find(|instance| has_run_on(instance)) else { return false };
    // A third that has restarted, or cannot be read, may have been the primary in between, and died.
    ledger.instances.keys().all(|name| {
        let is_with = |instance: Instance| instance.name == name || topology.in_cluster_of(instance, name);
        is_with(*old) || is_with(primary) || topology.answered(name).as_ref().is_some_and(has_run_on)
    })
}

/// The failover has taken the service itself. What its client had acknowledged may be on the timeline that has ended.
fn note_lost_service(basics: Basics, failover: Failover, claim: &mut Claim) {
    let (Some(reached), None) = (claim.history.reached, claim.end()) else { return };
    let safe = failover.shared.or(claim.history.began()).map_or(reached, |scn| scn.min(reached));
    claim.history.reached = Some(safe);
    let happened = Happened::TakenByFailover { primary: failover.primary.name.into(), lost_redo: failover.was_cut_off };
    claim.history.add(basics.clock.wall(), Some(safe), Event::Failover, &explain::news::entry(&happened));
}

fn open_gap(
    basics: Basics,
    failover: Failover,
    row: &Row,
    record: Option<&Service>,
    claim: &mut Claim,
) -> Option<News> {
    let before = record.map(|record| position(&record.usage.position));
    let went_back = matches!((before, position(&row.applied)), (Some(Ok(before)), Ok(now)) if before > now);
    let start = gaps::start_of_stream(row, claim);
    let from = failover.shared.map_or(start, |shared| shared.max(start));
    // What was checked later than that was on the timeline that has ended.
    claim.gaps.checked = claim.gaps.checked.min(Some(from));
    gaps::open(basics, &row.name, Loss::of_failover(failover.was_cut_off || went_back), any_table(), from, claim)
}

/// These change at every reading, so they are kept only where they can be of use.
fn record_shared_scns(primary: Instance, topology: &Topology, ledger: &mut Ledger) {
    let has_stream = ledger.claims.values().any(|claim| claim.offered && claim.end().is_none());
    if !has_stream {
        return ledger.shared.clear();
    }
    let same_database = ledger.database_id == primary.view.database_id;
    ledger.shared.retain(|name, _| same_database && topology.known.contains_key(name.as_str()));
    // A standby that has yet to hear of a failover may be ahead on the timeline that has ended.
    for instance in &topology.usable {
        if instance.linked() && instance.view.reset == primary.view.reset {
            ledger.shared.insert(instance.name.into(), instance.view.scn.min(primary.view.scn));
        }
    }
}
