//! The passing of time: steps of the wall clock, and since when things have been as they are.

use k8s_openapi::jiff::SignedDuration;

use super::Basics;
use crate::{
    clock::{Clock, shifted},
    plan::{
        ledger::Ledger,
        memory::{Timer, Timers},
    },
};

/// The ledger's times are on the wall clock, so they move with it, and no wait gets longer or shorter.
/// Returns whether that clock has stepped.
pub fn follow_wall_clock(clock: Clock, ledger: &mut Ledger) -> bool {
    let followed = match ledger.stepped {
        Some((leader, so_far)) if leader == clock.began => so_far,
        _ => SignedDuration::ZERO,
    };
    let step = clock.stepped.saturating_sub(followed);
    let now = clock.wall();
    for time in ledger.clocks() {
        // A time in the future is from a leader whose clock was ahead of ours.
        *time = shifted(*time, step).min(now);
    }
    ledger.stepped = if clock.stepped.is_zero() { None } else { Some((clock.began, clock.stepped)) };
    !step.is_zero()
}

/// The timers that run now, beside those that are `running`. One that ran `earlier` keeps its start.
pub fn timers(basics: Basics, mut running: Vec<Timer>, earlier: &Timers) -> Timers {
    let Basics { clock, topology, resources, children, .. } = basics;
    running.extend(children.unread.iter().cloned().map(Timer::Unread));
    for name in topology.names() {
        let is_away = match topology.instance(name) {
            Some(instance) => instance.cut_off(),
            None => !topology.unreadable(name),
        };
        if is_away {
            running.push(Timer::Away(name.into()));
        }
    }
    for pod in children.pods.values() {
        running.push(match pod.grace {
            Some(grace) => Timer::Ending(pod.id.uid.clone(), grace),
            None => Timer::Pod(pod.id.uid.clone()),
        });
    }
    for resource in resources.admitted() {
        if resource.spec.capture.is_some() && children.pod(resource.key()).is_none() {
            running.push(Timer::NoPod(resource.key().clone()));
        }
    }
    let rows = basics.primary.into_iter().flat_map(|primary| primary.view.rows());
    running.extend(rows.filter(|row| topology.attached_anywhere(row)).map(|row| Timer::Attached(row.name.clone())));
    let with_start = |timer| {
        let since = earlier.since(&timer, clock.now);
        (timer, since)
    };
    Timers(running.into_iter().map(with_start).collect())
}
