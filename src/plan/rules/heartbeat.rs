//! When the next heartbeat is written. Nothing else waits for it, or depends on its outcome.

use super::decision::{Decision, Next};
use crate::{
    plan::{
        facts::{Facts, heartbeat},
        state::Reason,
        step::{Job, Step, Subject},
    },
    yashan::error::Class,
};

pub fn decide(facts: &Facts) -> Option<Decision> {
    let (interval, table) = (facts.spec.heartbeat.as_ref()?.interval.0, facts.heartbeat.clone()?);
    let instance = heartbeat::writer(facts).ok().filter(|_| !facts.world.busy.contains(&Subject::Heartbeat))?;
    let pause = match facts.failure(&Subject::Heartbeat) {
        // Each UPDATE that waits for a lock may leave a session behind in the database.
        Some(failure) if failure.error().is_some_and(|error| error.class == Class::NoAnswer) => {
            interval.saturating_mul(1 << failure.count.saturating_sub(1).min(5))
        }
        Some(_) => interval.min(facts.spec.poll_interval.0),
        None => interval,
    };
    let (due, state) = (facts.track(&Subject::Heartbeat).map(|it| it.began_at + pause), Reason::Beating.working(""));
    if let Some(due) = due.filter(|due| facts.now < *due) {
        return Some(Decision::wait(state, due));
    }
    let steps = vec![Step::Beat { instance: instance.name.into(), table }];
    let job = Job { subject: Subject::Heartbeat, about: None, why: "the heartbeat is due".into(), steps };
    Some(Decision { state, next: Next::Act(job.into(), Vec::new()) })
}
