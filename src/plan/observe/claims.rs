//! Which services are ours, and what their claims copy from their resources.

use std::{collections::BTreeMap, sync::Arc};

use super::Basics;
use crate::{
    api::{CheckName, DeletionPolicy, Key, OnInvalidStart, RETRY, Retention},
    plan::{
        explain,
        facts::{Holder, ledger_limits},
        ledger::{Claim, Event, Ledger, Life, StartPoint},
        memory::{SETTLE, Tracks},
        resource::Resource,
        state::Happened,
        step::Subject,
        world::World,
    },
    yashan::{names::ServerName, scope::Scope, view::Row},
};

pub type Claims = BTreeMap<ServerName, Claim>;

/// What has to outlive a resource is copied from its spec. While the ledger cannot be read, it waits in `unrecorded`.
pub fn follow_specs(world: &World, basics: Basics, claims: &mut Claims, unrecorded: &mut BTreeMap<Key, Arc<Resource>>) {
    if world.ledger.is_err() {
        for resource in world.resources.iter().filter(|resource| resource.meta.has_finalizer()) {
            unrecorded.insert(resource.key().clone(), resource.clone());
        }
        return;
    }
    let stays = |key: &Key| basics.resources.get(key).is_some_and(|resource| !resource.meta.deleting);
    for claim in claims.values_mut() {
        claim.moves.left.retain(stays);
    }
    let mut gone = std::mem::take(unrecorded);
    gone.retain(|key, _| basics.resources.get(key).is_none());
    for resource in gone.values().chain(&world.resources) {
        if claims.get(&resource.name).is_none_or(|claim| claim.owner != *resource.key()) {
            continue;
        }
        // It may have claims from earlier resources of its name too.
        for (name, claim) in claims.iter_mut().filter(|(_, claim)| claim.owner == *resource.key()) {
            let is_present = *name == resource.name;
            claim.moves.inherited = is_present && resource.inherits_name();
            if is_present {
                follow_spec(basics, resource, claim);
            }
        }
    }
}

fn follow_spec(basics: Basics, resource: &Resource, claim: &mut Claim) {
    let Resource { meta, spec, .. } = resource;
    claim.moves.to = resource.move_to().and_then(Result::ok);
    // A namespace that was taken off the list can have nothing dropped, however its resource goes.
    let is_barred = basics.resources.is_barred(resource);
    claim.retain = is_barred || spec.deletion_policy == DeletionPolicy::Retain || claim.moves.to.is_some();
    // A resource that has come back and is refused gets no finalizer, and leaves the service as it found it.
    if meta.has_finalizer() || meta.deleting {
        let has_grace = basics.database.spec.garbage_collection.deletion_grace.0.is_positive();
        claim.deleted = meta.deleting && !meta.is_abandoned() && has_grace;
    }
    // They are counted by generation, and a resource that is made again begins with generation 1.
    if meta.deleting || !meta.has_finalizer() {
        claim.drift.corrections = Default::default();
    }
    claim.limits = Retention { action: None, ..spec.retention };
    claim.keys_suffice = resource.allows(CheckName::KeyOnlyLogging);
    if claim.spec_unseen {
        complete_migrated(resource, claim);
    }
    if let Some(retry) = meta.annotation(RETRY)
        && claim.retry.as_deref() != Some(retry)
    {
        try_again(retry, claim);
    }
}

/// An earlier release did not record these. Whatever the spec says of them, the service has run with that.
fn complete_migrated(resource: &Resource, claim: &mut Claim) {
    claim.spec_unseen = false;
    claim.shared_login = resource.shared_login();
    if !claim.operator_chose_start || resource.spec.on_invalid_start == OnInvalidStart::UseCurrent {
        claim.start_asked = resource.spec.start_scn.as_ref().and_then(|scn| scn.parse().ok());
    }
}

fn try_again(retry: &str, claim: &mut Claim) {
    claim.retry = Some(retry.into());
    claim.drift.tolerated = None;
    claim.bad_starts = 0;
    if matches!(claim.start_point, StartPoint::Refused(_)) {
        claim.start_point = StartPoint::Untried;
    }
}

/// Puts each claim on the service of its name, if that has turned out to be ours.
pub fn recognise_services(basics: Basics, ledger: &mut Ledger, tracks: &Tracks) {
    let Some(primary) = basics.primary else { return };
    for row in primary.view.rows().filter(|row| !row.internal) {
        if let Some(claim) = ledger.claims.get_mut(&row.name)
            && !claim.is_on(row)
            && is_ours(basics, row, claim, tracks)
        {
            note_beginning(basics, row, claim);
            claim.previous = claim.services();
            claim.offered |= claim.earlier(row).is_some_and(|earlier| !earlier.unread);
            claim.life = Life::Live(row.identity.clone());
        }
    }
    let tombstones = ledger_limits::tombstones(ledger_limits::dormant(ledger, basics.primary, basics.resources));
    for name in tombstones.iter().skip(ledger_limits::TOMBSTONES) {
        ledger.claims.remove(name);
    }
}

fn is_ours(basics: Basics, row: &Row, claim: &Claim, tracks: &Tracks) -> bool {
    if claim.earlier(row).is_some() {
        // Its DROP did not land, or a failover undid it. Whoever wanted it decides again. But a
        // resource that has had a later service is not handed this one unasked.
        return claim.end().is_some() || !Holder::of_claim(&row.name, claim, basics.resources).is_declared();
    }
    let Life::Creating(asked) = &claim.life else { return false };
    // Long after CREATE somebody may have put another in its place, and only the start SCN marks ours.
    let track = tracks.get(&Subject::Service(row.name.clone()));
    asked.contains(&row.start_scn) || track.is_some_and(|track| basics.clock.now < track.created_at + SETTLE)
}

fn note_beginning(basics: Basics, row: &Row, claim: &mut Claim) {
    let now = basics.clock.wall();
    if matches!(claim.life, Life::Creating(_)) && claim.earlier(row).is_none() {
        let is_first = claim.previous.is_empty() && claim.history.entries.is_empty();
        let event = if is_first { Event::Created } else { Event::Recreated };
        let begun = Happened::Begun { incarnation: claim.incarnation, from_spec: !claim.operator_chose_start };
        claim.history.begin(now, Some(row.start_scn), event, row, &explain::news::entry(&begun));
        // Somebody may have given it a list before this first reading.
        claim.history.scope = Some(Scope::default().digest());
    } else if claim.history.reached.is_none() {
        claim.history.skipped = None;
        let message = explain::news::entry(&Happened::ExistsAgain);
        claim.history.begin(now, row.acknowledged(), Event::Restored, row, &message);
    }
}
