//! Which services exist, which of them are ours, and what a failover did to them.

use super::{base::Facts, instance::Instance};
use crate::{
    api::{DeletionPolicy, RETRY},
    plan::{
        ledger::{Failover, Life, Service, StartPoint, Usage},
        memory::SETTLE,
        step::Subject,
    },
    yashan::{
        names::ServerName,
        view::{Role, Row, position},
    },
};

/// How many claims stay on record whose service and resource are both gone.
const TOMBSTONES: usize = 64;

impl Facts<'_> {
    /// The record of a service that is seen for the first time. It was absent under the reset number on record.
    pub fn new_record(&self, row: &Row) -> Service {
        let known = self.ledger.database_id == row.identity.database_id;
        Service {
            identity: row.identity.clone(),
            reset: self.primary().filter(|_| !known).map_or(self.ledger.reset, |primary| primary.view.reset),
            usage: Usage { position: row.applied.clone(), moved_at: self.wall, ..Usage::default() },
            ..Service::default()
        }
    }
}

/// Gives each of the primary's services a record, and no other.
pub fn list_services(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return };
    // A call that is being settled finds the record that it was made for.
    let intents = &facts.ledger.intents;
    facts.ledger.services.retain(|name, service| {
        primary.view.service(name).map_or_else(
            || intents.contains_key(&Subject::Service(name.clone())),
            |row| row.identity == service.identity,
        )
    });
    for row in primary.view.rows() {
        if !facts.ledger.services.contains_key(&row.name) {
            facts.ledger.services.insert(row.name.clone(), facts.new_record(row));
        }
    }
}

pub fn follow(facts: &mut Facts) {
    follow_specs(facts);
    let Some(primary) = facts.primary() else { return };
    primary.view.rows().filter(|row| !row.internal).for_each(|row| recognise(facts, row));
    note_failover(facts, primary);
    forget_oldest(facts, primary);
}

/// What has to outlive a resource is copied from its spec.
fn follow_specs(facts: &mut Facts) {
    for resource in &facts.world.resources {
        // A namespace that was taken off the list can have nothing dropped, however its resource goes.
        let barred = facts.world.database.is_some() && !facts.allows(resource);
        let Some(claim) = facts.ledger.claims.get_mut(&resource.name).filter(|it| it.owner == *resource.key()) else {
            continue;
        };
        claim.retain = barred || resource.spec.deletion_policy == DeletionPolicy::Retain;
        let retry = resource.meta.annotation(RETRY);
        if retry.is_some() && claim.retry.as_deref() != retry {
            (claim.retry, claim.drift.tolerated, claim.failover, claim.bad_starts) =
                (retry.map(Into::into), None, None, 0);
            if matches!(claim.start_point, StartPoint::Refused(_)) {
                claim.start_point = StartPoint::Untried;
            }
        }
    }
}

fn recognise(facts: &mut Facts, row: &Row) {
    let subject = Subject::Service(row.name.clone());
    let Some(claim) = facts.ledger.claims.get(&row.name).filter(|it| !it.is_on(row)) else { return };
    let ours = match &claim.life {
        // Its DROP did not land, or a failover undid it. Whoever wanted it decides again. But a
        // resource that has had a later service is not handed this one unasked.
        life if claim.previous.contains(&row.identity) => matches!(life, Life::Ended(_)) || !facts.declared(&row.name),
        // Long after CREATE somebody may have put another in its place, and only the start SCN marks ours.
        Life::Creating(asked) => {
            asked.contains(&row.start_scn) || facts.track(&subject).is_some_and(|it| facts.now < it.created_at + SETTLE)
        }
        Life::Live(_) | Life::Ended(_) => false,
    };
    if let Some(claim) = facts.ledger.claims.get_mut(&row.name).filter(|_| ours) {
        (claim.previous, claim.life) = (claim.history(), Life::Live(row.identity.clone()));
    }
}

/// The reset number may grow at a switchover too, but then the old primary goes on as a standby.
fn note_failover(facts: &mut Facts, primary: Instance) {
    let (ledger, reset) = (&facts.ledger, primary.view.reset);
    if ledger.database_id != primary.view.database_id || reset == ledger.reset {
        return;
    }
    let demoted = facts.topology.seen.iter().filter(|it| !it.is_primary()).any(|standby| {
        ledger
            .instances
            .get(standby.name)
            .is_some_and(|it| it.role == Role::Primary && it.startup == standby.view.startup)
    });
    let promoted = facts.topology.primaries().any(|it| ledger.promoted.as_deref() == Some(it.name));
    if (demoted || promoted) && reset.checked_sub(ledger.reset) == Some(1) {
        return;
    }
    let was_cut_off = facts.topology.primaries().any(|it| ledger.instances.get(it.name).is_some_and(|it| it.cut_off));
    for row in primary.view.rows() {
        let before = facts.ledger.service(row).map(|service| position(&service.usage.position));
        let went_back = matches!((before, position(&row.applied)), (Some(Ok(before)), Ok(now)) if before > now);
        if let Some(claim) = facts.ledger.claim_mut(row).filter(|claim| claim.offered) {
            claim.failover = Some(Failover::after(claim.failover.take(), facts.wall, was_cut_off || went_back));
        }
    }
}

fn forget_oldest(facts: &mut Facts, primary: Instance) {
    let gone = |name: &ServerName| primary.view.service(name).and_then(|row| facts.ledger.claim(row)).is_none();
    let tombstones = facts.ledger.claims.iter().filter(|(name, _)| gone(name) && !facts.declared(name));
    let mut tombstones: Vec<_> =
        tombstones.map(|(name, claim)| (claim.end().map(|end| end.at), name.clone())).collect();
    tombstones.sort();
    for (_, name) in tombstones.iter().rev().skip(TOMBSTONES) {
        facts.ledger.claims.remove(name);
    }
}
