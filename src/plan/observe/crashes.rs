//! Whether a client keeps failing. A crash loop looks well for a moment at each start, and a pod
//! that has ended is replaced by a new one, so one look at a pod cannot tell.

use k8s_openapi::jiff::SignedDuration;

use crate::{
    api::DesiredState,
    clock::Tick,
    plan::{
        children::{Health, Pod},
        facts::{CRASH_LOOP, Children, Resources},
        memory::{Crashes, PodInputs, SeenObjects},
        resource::Resource,
        state::{Crash, Reason},
        witness::Witness,
    },
};

/// How long a pod has to stay Ready after a crash before it counts as use. Kubernetes forgets a crash as late.
pub const STEADY: SignedDuration = SignedDuration::from_mins(10);
/// It has recovered once it has run three times as long as between those crashes, and at least this long.
const SHORTEST_RECOVERY: SignedDuration = SignedDuration::from_secs(30);

pub fn follow(now: Tick, resources: &Resources, children: &Children, seen: &mut SeenObjects) {
    for resource in resources.admitted() {
        if let Some(seen) = seen.get_mut(&resource.meta.id.uid) {
            seen.crashes = of_resource(resource, children.working_pod(resource.key()), seen.crashes.take(), now);
        }
    }
}

fn of_resource(resource: &Resource, pod: Option<&Pod>, earlier: Option<Crashes>, now: Tick) -> Option<Crashes> {
    if resource.spec.capture.is_none() || resource.spec.state == DesiredState::Stopped {
        return None;
    }
    match pod {
        Some(pod) => Some(count(carry_over(earlier, pod, resource), pod, now)),
        // Any other pod is ended for a move, an edit or a restart, which may well be the fix.
        None => earlier.filter(|crashes| crashes.ended),
    }
}

fn carry_over(earlier: Option<Crashes>, pod: &Pod, resource: &Resource) -> Crashes {
    let made_from = PodInputs { template: pod.template.clone(), pin: pod.pin.clone(), restart: resource.restart() };
    let fresh = Crashes { pod: pod.id.uid.clone(), made_from, ..Crashes::default() };
    let was_reported = Witness::of_resource(resource).was_stalled_by(Reason::CaptureFailing);
    match earlier {
        Some(earlier) if earlier.pod == fresh.pod => earlier,
        Some(earlier) if earlier.ended && earlier.made_from == fresh.made_from => {
            Crashes { recent: earlier.recent, longest_run: earlier.longest_run, last: earlier.last, ..fresh }
        }
        // A new leader goes on from what the last one reported.
        None if was_reported && pod.exits.count > 0 => Crashes { recent: CRASH_LOOP, ..fresh },
        _ if pod.health == Health::Ready => Crashes { counted: pod.exits.count, ..fresh },
        _ => fresh,
    }
}

fn count(mut crashes: Crashes, pod: &Pod, now: Tick) -> Crashes {
    let end = if let Health::Ended { why, .. } = &pod.health { Some(why) } else { None };
    // A pod can end without any exit of a container, as when its node refuses it.
    let exits = pod.exits.count.max(end.is_some().into());
    if exits > crashes.counted && !crashes.ended {
        if let Some(since) = crashes.up_since.take()
            && crashes.recent > 0
        {
            crashes.longest_run = crashes.longest_run.max(now - since);
        }
        crashes.recent = crashes.recent.saturating_add(1);
        crashes.last = match (&pod.exits.last, end) {
            (Some(exit), _) => Crash::Exit(exit.clone()),
            (None, Some(why)) => Crash::PodEnded(why.clone()),
            (None, None) => Crash::Restart,
        };
    }
    crashes.counted = crashes.counted.max(exits);
    crashes.ended = end.is_some();
    if pod.exits.down || crashes.ended {
        return Crashes { up_since: None, ..crashes };
    }
    let run = now - *crashes.up_since.get_or_insert(now);
    if run >= STEADY {
        crashes.recent = 0;
        crashes.longest_run = SignedDuration::ZERO;
    } else if run >= SHORTEST_RECOVERY.max(crashes.longest_run * 3) {
        crashes.recent = crashes.recent.min(CRASH_LOOP - 1);
    }
    crashes
}
