//! What the views show of the calls that still wait for their answer. A connection can die without a word.

use super::{Basics, drift, intents, run};
use crate::{
    plan::{
        ledger::{Intended, Intent, Ledger, Life},
        memory::Timer,
        step::Subject,
    },
    yashan::names::ServerName,
};

/// A timer for each call whose answer is of no more use, or may never come.
pub fn timers(basics: Basics, ledger: &Ledger) -> Vec<Timer> {
    let mut timers = Vec::new();
    for (subject, intent) in ledger.intents.iter().filter(|(subject, _)| basics.busy.contains(subject)) {
        timers.extend(match subject {
            Subject::Service(name) => {
                has_result(basics, name, intent, ledger).then(|| Timer::ResultSeen(subject.clone()))
            }
            Subject::Test(name) => {
                (!test_is_at_work(basics, name, intent, ledger)).then(|| Timer::NoSignOfWork(subject.clone()))
            }
            _ => of_switchover(basics, subject, intent),
        });
    }
    timers
}

fn has_result(basics: Basics, name: &ServerName, intent: &Intent, ledger: &Ledger) -> bool {
    let Some(primary) = basics.primary else { return false };
    let claim = ledger.claims.get(name);
    let Some(row) = primary.view.service(name) else { return matches!(intent.call, Intended::Drop(_)) };
    match intent.call {
        Intended::Create => claim.is_some_and(|claim| {
            claim.is_on(row) || matches!(&claim.life, Life::Creating(asked) if asked.contains(&row.start_scn))
        }),
        Intended::Configure(_) => {
            claim.and_then(|claim| intents::stream_of(basics, name, claim)).is_some_and(|stream| {
                row.config.is_some() && stream.has_valid_spec(basics) && drift::difference(basics, stream).is_none()
            })
        }
        Intended::Start => row.started(),
        Intended::Stop => !row.started(),
        // No view shows a STOP with force.
        _ => false,
    }
}

/// Only its answer tells how a TEST has ended. But while it works, its service reads RUNNING.
fn test_is_at_work(basics: Basics, name: &ServerName, intent: &Intent, ledger: &Ledger) -> bool {
    let Some(instance) = basics.topology.instance(&intent.instance) else { return false };
    let Some(row) = instance.view.service(name) else { return false };
    instance.attached(row) && ledger.claim(row).is_some_and(|claim| !run::has_client_on(instance, row, claim, true))
}

fn of_switchover(basics: Basics, subject: &Subject, intent: &Intent) -> Option<Timer> {
    let topology = basics.topology;
    if topology.changing() || topology.primaries().next().is_none() {
        return None;
    }
    // With a new reset number and an instance that cannot be read, only the answer tells this from a failover.
    let is_promoted = topology.primaries().any(|primary| {
        primary.name == intent.instance && (primary.view.reset == intent.epoch.reset || topology.all_are_usable())
    });
    Some(if is_promoted { Timer::ResultSeen(subject.clone()) } else { Timer::NoSignOfWork(subject.clone()) })
}
