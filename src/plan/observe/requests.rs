//! What users have asked since the last pass: an edit, a retry, or a refresh.

use std::collections::BTreeSet;

use crate::{
    api::{Kind, Meta, REFRESH, RETRY},
    clock::Tick,
    plan::{
        ledger::Ledger,
        memory::{Request, Seen, SeenObjects, Track, Tracks},
        step::Subject,
        world::World,
    },
};

/// What is remembered of each object that exists. An edit or a retry is tried at once, whatever failed before it.
pub fn take_in(world: &World, ledger: &Ledger, mut earlier: SeenObjects, tracks: &mut Tracks) -> SeenObjects {
    let mut all = SeenObjects::new();
    let mut renewed = BTreeSet::new();
    for meta in world.metas() {
        let (uid, mut seen) =
            earlier.remove_entry(&meta.id.uid).unwrap_or_else(|| (meta.id.uid.clone(), Seen::default()));
        if renew(&mut seen, meta, world.clock.now) {
            renewed.insert(&meta.id.uid);
            if meta.id.kind == Kind::Database {
                tracks.values_mut().for_each(forget_failure);
            }
        }
        all.insert(uid, seen);
    }
    for resource in world.resources.iter().filter(|resource| renewed.contains(&resource.meta.id.uid)) {
        // An edit of a resource that only names a service does not hurry the calls for it.
        if ledger.claims.get(&resource.name).is_some_and(|claim| claim.owner != *resource.key()) {
            continue;
        }
        for subject in [Subject::Service, Subject::Test, Subject::Connector] {
            if let Some(track) = tracks.get_mut(&subject(resource.name.clone())) {
                forget_failure(track);
            }
        }
    }
    all
}

/// Returns whether the object has a new generation, or a new value of its retry annotation.
fn renew(seen: &mut Seen, meta: &Meta, now: Tick) -> bool {
    if seen.refresh.as_deref() != meta.annotation(REFRESH) {
        seen.refresh = meta.annotation(REFRESH).map(Into::into);
        seen.refreshed_at = now;
    }
    let request = Request { generation: meta.generation, retry: meta.annotation(RETRY).map(Into::into) };
    if seen.request == request {
        return false;
    }
    seen.request = request;
    seen.requested_at = now;
    seen.findings = None;
    seen.shown.obstacle = None;
    true
}

fn forget_failure(track: &mut Track) {
    // The failure of a call that has yet to be settled is part of its outcome.
    if track.outcome.is_none() {
        track.failure = None;
    }
}

/// What an ABNORMAL primary has refused is tried at once when it is well again.
pub fn retry_all(now: Tick, tracks: &mut Tracks) {
    for failure in tracks.values_mut().filter_map(|track| track.failure.as_mut()) {
        failure.retry_at = now;
    }
}

pub fn forget_unused_tracks(world: &World, seen: &SeenObjects, tracks: &mut Tracks) {
    let Some(ledger) = world.ledger() else { return };
    let named: BTreeSet<_> = world.resources.iter().map(|resource| &resource.name).collect();
    let logins: BTreeSet<_> = world.secrets.values().flatten().map(|secret| &secret.trimmed).collect();
    tracks.retain(|subject, _| {
        let exists = match subject {
            Subject::Service(name) | Subject::Test(name) | Subject::Connector(name) => {
                ledger.claims.contains_key(name)
                    || ledger.services.contains_key(name)
                    || ledger.strays.contains_key(name)
                    || named.contains(name)
            }
            Subject::Object(uid) | Subject::Pod(uid) => seen.contains_key(uid),
            Subject::ClientLogin(digest) => logins.contains(digest),
            Subject::Dictionary | Subject::Heartbeat => true,
        };
        exists || world.busy.contains(subject) || ledger.intents.contains_key(subject)
    });
}
