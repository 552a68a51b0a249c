//! The one judgement of whether a client keeps failing. A crash loop looks well for a moment at each start, and a pod
//! that has ended is replaced by a new one, so one look at a pod cannot tell.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;

use crate::{
    api::{DesiredState, Key},
    clock::Tick,
    plan::{
        children::{Health, Pod},
        facts::{Children, Resources},
        ledger::Ledger,
        memory::{Crashes, PodInputs},
        resource::Resource,
        state::{Crash, Reason},
        witness::Witness,
    },
};

/// After a run of this length, earlier crashes are forgotten. Kubernetes forgets them as late.
const STEADY: SignedDuration = SignedDuration::from_mins(10);
/// A loop is over once the client has run three times as long as between those crashes, and at least this long.
const SHORTEST_RECOVERY: SignedDuration = SignedDuration::from_secs(30);

/// By the owner of each claim. A pod can outlive its resource.
pub fn follow(
    now: Tick,
    resources: &Resources,
    children: &Children,
    ledger: &Ledger,
    earlier: &BTreeMap<Key, Crashes>,
) -> BTreeMap<Key, Crashes> {
    let mut all = BTreeMap::new();
    for (name, claim) in &ledger.claims {
        let resource = resources.get(&claim.owner);
        let wants_no_pod = |own: &Resource| own.spec.capture.is_none() || own.spec.state == DesiredState::Stopped;
        if resource.is_some_and(|resource| wants_no_pod(resource) || resource.name != *name) {
            continue;
        }
        let earlier = earlier.get(&claim.owner).cloned();
        let crashes = match (children.working_pod(&claim.owner), earlier) {
            (Some(pod), Some(earlier)) => count(carry_over(earlier, pod, resource), pod, now),
            (Some(pod), None) => {
                let had_crashed = ledger.services.get(name).is_some_and(|record| record.usage.failing);
                count(first_sight(pod, resource, had_crashed), pod, now)
            }
            (None, Some(earlier)) if earlier.ended => earlier,
            // Any other pod is ended for a move, an edit or a restart, which may well be the fix.
            (None, _) => continue,
        };
        all.insert(claim.owner.clone(), crashes);
    }
    all
}

/// A pod that is ready has left its exits behind.
fn fresh(pod: &Pod, resource: Option<&Resource>) -> Crashes {
    let restart = resource.and_then(Resource::restart);
    Crashes {
        pod: pod.id.uid.clone(),
        made_from: PodInputs { template: pod.template.clone(), pin: pod.pin.clone(), restart },
        counted: if pod.health == Health::Ready { pod.exits.count } else { 0 },
        client_exits: if pod.health == Health::Ready { pod.exits.of_client } else { 0 },
        ..Crashes::default()
    }
}

/// A new leader goes on from what the last one reported, and from what it wrote into the ledger.
fn first_sight(pod: &Pod, resource: Option<&Resource>, had_crashed: bool) -> Crashes {
    let fresh = fresh(pod, resource);
    let was_reported = resource.is_some_and(|own| Witness::of_resource(own).was_stalled_by(Reason::CaptureFailing));
    if was_reported && pod.exits.count > 0 {
        Crashes { recent: Crashes::LOOP, counted: 0, ..fresh }
    } else if had_crashed && pod.health == Health::Ready {
        Crashes { recent: 1, ..fresh }
    } else {
        fresh
    }
}

fn carry_over(earlier: Crashes, pod: &Pod, resource: Option<&Resource>) -> Crashes {
    if earlier.pod == pod.id.uid {
        return earlier;
    }
    let fresh = fresh(pod, resource);
    if earlier.ended && earlier.made_from == fresh.made_from {
        return Crashes {
            recent: earlier.recent,
            longest_run: earlier.longest_run,
            last: earlier.last,
            counted: 0,
            client_exits: 0,
            client_exited_at: earlier.client_exited_at,
            ..fresh
        };
    }
    fresh
}

fn count(mut crashes: Crashes, pod: &Pod, now: Tick) -> Crashes {
    let exits = match pod.health {
        // Kubernetes has ended the containers, which says nothing of the client.
        Health::Ended { evicted: true, .. } => crashes.counted,
        // A pod can end without any exit of a container, as when its node refuses it.
        Health::Ended { evicted: false, .. } => pod.exits.count.max(1),
        _ => pod.exits.count,
    };
    if exits > crashes.counted && !crashes.ended {
        note_crash(&mut crashes, pod, exits, now);
    }
    if pod.exits.of_client > crashes.client_exits {
        crashes.client_exited_at = Some(now);
    }
    crashes.client_exits = pod.exits.of_client;
    crashes.ended = matches!(pod.health, Health::Ended { .. });
    if pod.exits.down || crashes.ended {
        return Crashes { counted: crashes.counted.max(exits), up_since: None, ..crashes };
    }
    // Kubernetes may count from 0 again after a node has restarted.
    crashes.counted = exits;
    let run = now - *crashes.up_since.get_or_insert(now);
    if run >= STEADY {
        crashes.recent = 0;
        crashes.longest_run = SignedDuration::ZERO;
    } else if run >= SHORTEST_RECOVERY.max(crashes.longest_run * 3) {
        crashes.recent = crashes.recent.min(Crashes::LOOP - 1);
    }
    crashes
}

fn note_crash(crashes: &mut Crashes, pod: &Pod, exits: i32, now: Tick) {
    if let Some(since) = crashes.up_since.take()
        && crashes.recent > 0
    {
        crashes.longest_run = crashes.longest_run.max(now - since);
    }
    // Several containers that end together are one crash. A back-off after several exits is a loop that went unseen.
    let is_unseen_loop =
        matches!(pod.health, Health::BackingOff(_)) && pod.exits.repeated && exits - crashes.counted > 1;
    crashes.recent = crashes.recent.saturating_add(if is_unseen_loop { Crashes::LOOP } else { 1 });
    crashes.last = match (&pod.exits.last, &pod.health) {
        (Some(exit), _) => Crash::Exit(exit.clone()),
        (None, Health::Ended { why, .. }) => Crash::PodEnded(why.clone()),
        (None, _) => Crash::Restart,
    };
}
