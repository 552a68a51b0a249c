//! What has changed since the last pass, apart from the services: the clock, what users ask, and a recovery.

use std::{collections::BTreeMap, mem::take};

use k8s_openapi::jiff::SignedDuration;

use super::base::Facts;
use crate::{
    api::{Kind, REFRESH, RETRY},
    clock::shifted,
    plan::{
        children::Health,
        memory::{Seen, Timer},
        resource::Resource,
        step::Subject,
    },
};

pub fn time_and_requests(facts: &mut Facts) {
    follow_wall_clock(facts);
    run_timers(facts);
    note_requests(facts);
    note_recovery(facts);
}

/// What an ABNORMAL primary has refused is tried at once when it is well again.
fn note_recovery(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return };
    if facts.memory.abnormal && !primary.view.abnormal {
        for failure in facts.memory.tracks.values_mut().filter_map(|track| track.failure.as_mut()) {
            failure.retry_at = facts.now;
        }
    }
    facts.memory.abnormal = primary.view.abnormal;
}

/// The ledger's times are on the wall clock, so they move with it, and no wait gets longer or shorter.
fn follow_wall_clock(Facts { world, ledger, memory, wall, .. }: &mut Facts) {
    let clock = world.clock;
    let followed = ledger.stepped.filter(|(leader, _)| *leader == clock.began).map_or(SignedDuration::ZERO, |it| it.1);
    let step = clock.stepped.saturating_sub(followed);
    // A time in the future is from a leader whose clock was ahead of ours.
    ledger.clocks().for_each(|time| *time = shifted(*time, step).min(*wall));
    ledger.stepped = (!clock.stepped.is_zero()).then_some((clock.began, clock.stepped));
    if !step.is_zero() {
        // They named times that now mean something else.
        memory.warnings.clear();
    }
}

fn run_timers(facts: &mut Facts) {
    let (world, topology) = (facts.world, &facts.topology);
    let away = |name: &&String| topology.instance(name).map_or(!topology.unreadable(name), |it| it.cut_off());
    let instances = facts.spec.instances.iter().map(|it| &it.name).filter(away).cloned().map(Timer::Away);
    let pods = world.pods.values().map(|pod| match pod.grace {
        Some(grace) => Timer::Ending(pod.id.uid.clone(), grace),
        None => Timer::Pod(pod.id.uid.clone()),
    });
    let podless = world.admitted().filter(|it| it.spec.capture.is_some() && facts.pod(it.key()).is_none());
    let ready = world.pods.values().filter(|pod| pod.health == Health::Ready);
    let ready = ready.map(|pod| Timer::Ready(pod.id.uid.clone(), pod.restarts));
    let timers = instances.chain(pods).chain(ready).chain(podless.map(|it| Timer::NoPod(it.key().clone())));
    facts.memory.timers =
        timers.map(|timer| (facts.since(&timer), timer)).map(|(since, timer)| (timer, since)).collect();
}

/// An edit or a retry is tried at once, whatever failed before it.
fn note_requests(Facts { world, memory, now, ledger, .. }: &mut Facts) {
    // An edit of a resource that only names a service does not hurry the calls for it.
    let own = |it: &&Resource| ledger.claims.get(&it.name).is_none_or(|claim| claim.owner == *it.key());
    let services: BTreeMap<_, _> =
        world.resources.iter().map(|it| &**it).filter(own).map(|it| (&it.meta.id.uid, &it.name)).collect();
    let mut earlier = take(&mut memory.seen);
    for meta in world.metas() {
        let (uid, mut seen) =
            earlier.remove_entry(&meta.id.uid).unwrap_or_else(|| (meta.id.uid.clone(), Seen::default()));
        let asked = (meta.generation, meta.annotation(RETRY).map(Into::into));
        if seen.asked != asked {
            seen = Seen { asked, since: *now, findings: None, hindrance: None, ..seen };
            let service = services.get(&meta.id.uid).copied();
            for (subject, track) in &mut memory.tracks {
                let own = matches!(subject, Subject::Service(name) | Subject::Test(name) if Some(name) == service);
                // The failure of a call that has yet to be settled is part of its outcome.
                if (own || meta.id.kind == Kind::Database) && track.outcome.is_none() {
                    track.failure = None;
                }
            }
        }
        if seen.refresh.0.as_deref() != meta.annotation(REFRESH) {
            seen.refresh = (meta.annotation(REFRESH).map(Into::into), *now);
        }
        memory.seen.insert(uid, seen);
    }
    let Some(ledger) = world.ledger() else { return };
    let seen = &memory.seen;
    memory.tracks.retain(|subject, _| match subject {
        _ if world.busy.contains(subject) || ledger.intents.contains_key(subject) => true,
        Subject::Service(name) | Subject::Test(name) => {
            ledger.claims.contains_key(name)
                || ledger.services.contains_key(name)
                || world.resources.iter().any(|resource| resource.name == *name)
        }
        Subject::Object(uid) | Subject::Pod(uid) => seen.contains_key(uid),
        Subject::Dictionary | Subject::Heartbeat => true,
    });
}
