//! A call's wait for its answer ends when the views have shown that none is needed, or that none is coming.

use k8s_openapi::jiff::SignedDuration;

use crate::{
    clock::Tick,
    plan::{
        facts::Facts,
        memory::Timer,
        step::{NO_SIGN_OF_WORK, Subject},
    },
};

/// A view may show a result a moment before the answer comes.
const AFTER_RESULT: SignedDuration = SignedDuration::from_secs(3);

/// When a job that is under way is given up, if the views give a reason to. It then counts as unanswered.
pub fn deadline(facts: &Facts, subject: &Subject) -> Option<Tick> {
    let since = |timer: fn(Subject) -> Timer| facts.memory.timers.0.get(&timer(subject.clone())).copied();
    match since(Timer::ResultSeen) {
        Some(seen) => Some(seen + AFTER_RESULT),
        None => Some(since(Timer::NoSignOfWork)? + NO_SIGN_OF_WORK.0),
    }
}
