//! Telling a failover from a switchover, and what it may have cost each stream.

use super::{base::Facts, gaps, instance::Instance};
use crate::{
    plan::ledger::{Event, Loss, any_table},
    yashan::view::{Role, position},
};

pub(super) fn follow(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return };
    let same_database = facts.ledger.database_id == primary.view.database_id;
    if same_database && primary.view.reset != facts.ledger.reset && !was_switchover(facts, primary) {
        note(facts, primary);
    }
    // It changes at every reading, so it is kept only where it can be of use.
    let of_use = facts.ledger.claims.values().any(|claim| claim.offered && claim.end().is_none())
        && facts.topology.known.values().any(|known| known.role == Role::Standby);
    let known = &facts.topology.known;
    facts.ledger.shared.retain(|name, _| of_use && same_database && known.contains_key(name.as_str()));
    // A standby that has yet to hear of a failover may be ahead on the timeline that has ended.
    let in_step =
        facts.topology.usable.iter().filter(|it| of_use && it.linked() && it.view.reset == primary.view.reset);
    facts.ledger.shared.extend(in_step.map(|it| (it.name.into(), it.view.scn.min(primary.view.scn))));
}

/// The reset number may grow at a switchover too, but then the old primary goes on as a standby.
fn was_switchover(facts: &Facts, primary: Instance) -> bool {
    let (ledger, topology) = (&facts.ledger, &facts.topology);
    let unbroken = |it: &&Instance| ledger.instances.get(it.name).is_some_and(|known| known.startup == it.view.startup);
    let was_primary = |it: &&Instance| ledger.instances.get(it.name).is_some_and(|known| known.role == Role::Primary);
    let demoted = topology.seen.iter().filter(unbroken).filter(was_primary).find(|it| !it.is_primary());
    // A third that has restarted, or cannot be read, may have been the primary in between, and died.
    let accounted_for = |old: &Instance, name: &str| {
        let beside = |it: Instance| it.name == name || topology.in_cluster_of(it, name);
        beside(*old) || beside(primary) || topology.seen.iter().filter(unbroken).any(|it| it.name == name)
    };
    let demoted = demoted.is_some_and(|old| ledger.instances.keys().all(|name| accounted_for(old, name)));
    let promoted = topology.primaries().any(|it| ledger.promoted.as_deref() == Some(it.name));
    (demoted || promoted) && primary.view.reset.checked_sub(ledger.reset) == Some(1)
}

fn note(facts: &mut Facts, primary: Instance) {
    let (ledger, topology) = (&facts.ledger, &facts.topology);
    let was_cut_off = topology.primaries().any(|it| ledger.instances.get(it.name).is_some_and(|it| it.cut_off));
    // A switchover may have followed, so any standby may have been promoted, unless it still has the old timeline.
    let on_old_timeline = |name: &str| topology.seen.iter().any(|it| it.name == name && it.view.reset == ledger.reset);
    let was_primary = |name: &str| ledger.instances.get(name).is_some_and(|known| known.role == Role::Primary);
    let heirs =
        topology.known.keys().filter(|name| **name == primary.name || !(was_primary(name) || on_old_timeline(name)));
    let shared = heirs.map(|name| ledger.shared.get(*name).copied()).min().flatten();
    let message = format!(
        "the failover to {} {} redo; compare the client's data with the database, starting at this SCN",
        primary.name,
        if was_cut_off { "lost" } else { "may have lost" }
    );
    let mut struck = Vec::new();
    for (name, claim) in facts.ledger.claims.iter_mut().filter(|(_, claim)| claim.offered) {
        let began = claim.history.last_of_life().and_then(|entry| entry.scn);
        let Some(row) = primary.view.service(name).filter(|row| claim.is_on(row)) else {
            // It has taken the service itself. What its client had acknowledged may be on the timeline that has ended.
            let Some(reached) = claim.history.reached.filter(|_| claim.end().is_none()) else { continue };
            claim.history.reached = Some(shared.or(began).map_or(reached, |scn| scn.min(reached)));
            claim.history.add(facts.wall, claim.history.reached, Event::Failover, &message);
            continue;
        };
        let before = facts.ledger.services.get(name).map(|service| position(&service.usage.position));
        let went_back = matches!((before, position(&row.applied)), (Some(Ok(before)), Ok(now)) if before > now);
        // A START since the failover may have moved the start point, if it was the first or the failover undid that.
        let start = began.or(claim.history.reached).map_or(row.start_scn, |began| began.min(row.start_scn));
        let (lost, from) = (was_cut_off || went_back, shared.map_or(start, |scn| scn.max(start)));
        // What was checked later than that was on the timeline that has ended.
        claim.gaps.checked = claim.gaps.checked.min(Some(from));
        struck.push((row, Loss::of_failover(lost), from));
    }
    for (row, loss, from) in struck {
        gaps::open(facts, row, loss, any_table(), from);
    }
}
