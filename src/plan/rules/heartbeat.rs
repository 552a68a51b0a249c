//! When the next heartbeat is written. Nothing else waits for it, or depends on its outcome.

use super::decision::{Action, Decision, Next};
use crate::{
    plan::{
        facts::{Facts, heartbeat},
        state::Work,
        step::{Step, Subject},
    },
    yashan::error::Class,
};

pub fn decide(facts: &Facts) -> Option<Decision> {
    let interval = facts.spec.heartbeat.as_ref()?.interval.0;
    let table = facts.heartbeat.named.clone()?;
    let instance = heartbeat::writer(facts).ok()?;
    if facts.busy.contains(&Subject::Heartbeat) {
        return None;
    }
    let pause = match facts.failure(&Subject::Heartbeat) {
        // Each UPDATE that waits for a lock may leave a session behind in the database.
        Some(failure) if failure.class() == Some(Class::NoAnswer) => {
            interval.saturating_mul(1 << failure.count.saturating_sub(1).min(5))
        }
        Some(_) => interval.min(facts.spec.poll_interval.0),
        None => interval,
    };
    if let Some(track) = facts.track(&Subject::Heartbeat)
        && facts.now < track.began_at + pause
    {
        return Some(Decision::wait(Work::Heartbeat, track.began_at + pause));
    }
    let table = facts.dictionary.reading.map(|dictionary| dictionary.spelled(&table)).unwrap_or(table);
    let steps = vec![Step::Beat { instance: instance.name.into(), table }];
    let action = Action { subject: Subject::Heartbeat, about: None, work: Work::Heartbeat, steps };
    Some(Decision { state: Work::Heartbeat.into(), next: Next::Act(action.into(), Vec::new()) })
}
