//! Which services exist, and which of them are ours.

use super::{base::Facts, room};
use crate::{
    api::{CheckName, DeletionPolicy, Key, OnInvalidStart, RETRY, Retention},
    plan::{
        ledger::{Claim, Event, Life, Service, StartPoint, Usage},
        memory::SETTLE,
        resource::Resource,
        step::Subject,
    },
    yashan::{scope::Scope, view::Row},
};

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
    room::forget_oldest(facts);
}

/// What has to outlive a resource is copied from its spec.
fn follow_specs(facts: &mut Facts) {
    let world = facts.world;
    if world.ledger.is_err() {
        let ours = world.resources.iter().filter(|it| it.meta.has_finalizer());
        return facts.memory.unrecorded.extend(ours.map(|it| (it.key().clone(), it.clone())));
    }
    let mut gone = std::mem::take(&mut facts.memory.unrecorded);
    gone.retain(|key, _| world.resources.iter().all(|it| it.key() != key));
    let stays = |key: &Key| world.resources.iter().any(|it| it.key() == key && !it.meta.deleting);
    facts.ledger.claims.values_mut().for_each(|claim| claim.moves.left.retain(stays));
    for resource in gone.values().chain(&world.resources) {
        if facts.claim_of(resource).is_none() {
            continue;
        }
        // A namespace that was taken off the list can have nothing dropped, however its resource goes.
        let barred = world.database.is_some() && !facts.allows(resource);
        for (name, claim) in facts.ledger.claims.iter_mut().filter(|(_, it)| it.owner == *resource.key()) {
            claim.moves.inherited = *name == resource.name && resource.inherits_name();
        }
        let Some(claim) = facts.ledger.claims.get_mut(&resource.name) else { continue };
        claim.moves.to = resource.move_to().and_then(Result::ok);
        claim.retain = barred || resource.spec.deletion_policy == DeletionPolicy::Retain || claim.moves.to.is_some();
        // A resource that has come back and is refused gets no finalizer, and leaves the service as it found it.
        if resource.meta.has_finalizer() || resource.meta.deleting {
            claim.deleted = resource.meta.deleting
                && !resource.meta.is_abandoned()
                && facts.spec.garbage_collection.deletion_grace.0.is_positive();
        }
        claim.limits = Retention { action: None, ..resource.spec.retention };
        claim.keys_suffice = resource.allows(CheckName::KeyOnlyLogging);
        if claim.spec_unseen {
            complete_migrated(claim, resource);
        }
        let retry = resource.meta.annotation(RETRY);
        if retry.is_some() && claim.retry.as_deref() != retry {
            (claim.retry, claim.drift.tolerated, claim.bad_starts) = (retry.map(Into::into), None, 0);
            if matches!(claim.start_point, StartPoint::Refused(_)) {
                claim.start_point = StartPoint::Untried;
            }
        }
    }
}

/// An earlier release did not record these. Whatever the spec says of them, the service has run with that.
fn complete_migrated(claim: &mut Claim, resource: &Resource) {
    claim.spec_unseen = false;
    claim.shared_login = resource.shared_login();
    if !claim.operator_chose_start || resource.spec.on_invalid_start == OnInvalidStart::UseCurrent {
        claim.start_asked = resource.spec.start_scn.as_ref().and_then(|scn| scn.parse().ok());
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
        if matches!(claim.life, Life::Creating(_)) && !claim.previous.contains(&row.identity) {
            let event = if claim.previous.is_empty() && claim.history.entries.is_empty() {
                Event::Created
            } else {
                Event::Recreated
            };
            let from = if claim.operator_chose_start { "the current SCN" } else { "spec.startScn" };

            let message = format!("incarnation {} begins at {from}", claim.incarnation);
            claim.history.begin(facts.wall, Some(row.start_scn), event, row, &message);
            // Somebody may have given it a list before this first reading.
            claim.history.scope = Some(Scope::default().digest());
        } else if claim.history.reached.is_none() {
            claim.history.skipped = None;
            let message = "the service exists again, for example because a failover undid its DROP";
            claim.history.begin(facts.wall, row.acknowledged(), Event::Restored, row, message);
        }
        (claim.previous, claim.life) = (claim.identities(), Life::Live(row.identity.clone()));
    }
}
