//! What is remembered of one subject's jobs: their results, and their back-off.

use k8s_openapi::jiff::SignedDuration;

use super::{
    state::{Failure, State},
    step::{Check, Fault, JobResult, Step, StepKind},
};
use crate::{
    api::Key,
    clock::{Clock, Tick},
    yashan::{
        call::Procedure,
        error::{Class, DbError},
    },
};

/// Killing a worker does not cancel its call. This long after, it is taken to have landed or failed. The next pass
/// corrects what a later one does. Only a CREATE and a DROP cannot be corrected, and so become a `Stray`.
pub const SETTLE: SignedDuration = SignedDuration::from_secs(3);

#[derive(Clone, Default)]
pub struct Track {
    /// What to report while its job is under way.
    pub doing: Option<State>,
    pub began_at: Tick,
    pub failure: Option<Failure>,
    /// What became of its last call, until `observe` has taken that in.
    pub outcome: Option<Outcome>,
    /// When a call last may have changed the service. A standby has to replay up to here.
    pub changed_at: Option<Tick>,
    /// When a CREATE last worked.
    pub created_at: Tick,
    /// When this leader last gave up a CREATE or a DROP.
    pub stray_since: Option<Tick>,
    pub dry_run: Option<DryRun>,
    pub logged_in: bool,
    pub logins: Logins,
    pub no_consumer: Option<NoConsumer>,
    /// When the last heartbeat that worked began.
    pub beat_at: Option<Tick>,
    /// When the last request for a connector ended, if it worked.
    pub steered_at: Option<Tick>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Landed,
    Refused,
    /// No answer came. It may land until then.
    Unknown(Tick),
}

impl Outcome {
    /// For a subject that has an intent. One with no outcome is the last leader's.
    pub fn of(track: Option<&Track>, clock: Clock) -> Self {
        track.and_then(|track| track.outcome).unwrap_or(Self::Unknown(clock.since + SETTLE))
    }
}

/// The last dry run of a pod that the API server accepted.
#[derive(Clone)]
pub struct DryRun {
    pub template: String,
    pub at: Tick,
}

/// The operator's tries of one client's login.
#[derive(Clone, Copy, Default)]
pub struct Logins {
    pub last: Option<Try>,
    /// The last that was not refused.
    pub passed: Option<Try>,
    /// How many there have been since one was accepted.
    pub failed: u8,
}

#[derive(Clone, Copy)]
pub struct Try {
    pub began: Tick,
    pub ended: Tick,
    pub answer: Answer,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Accepted,
    /// With the YAS code.
    Refused(u32),
    /// It says nothing of the login, as when the instance is silent.
    Unclear,
}

impl Logins {
    /// When the last try began, if it was accepted.
    pub fn accepted_at(&self) -> Option<Tick> {
        self.last.filter(|last| last.answer == Answer::Accepted).map(|last| last.began)
    }

    fn add(&mut self, result: &JobResult, began: Tick, ended: Tick) {
        let answer = match result {
            Ok(()) => Answer::Accepted,
            Err((_, Fault::Database(DbError { class: Class::Rejected, code: Some(code), .. }))) => {
                Answer::Refused(*code)
            }
            Err(_) => Answer::Unclear,
        };
        self.last = Some(Try { began, ended, answer });
        if !matches!(answer, Answer::Refused(_)) {
            self.passed = self.last;
        }
        self.failed = if answer == Answer::Accepted { 0 } else { self.failed.saturating_add(1) };
    }
}

/// The API server's last answer that a pod does not read the service.
#[derive(Clone)]
pub struct NoConsumer {
    pub pod: Key,
    pub asked_at: Tick,
}

impl Track {
    /// Until when a subject's stray call may land. A new leader cannot tell how old one is, so it waits afresh.
    pub fn stray_until(track: Option<&Self>, clock: Clock, limit: SignedDuration) -> Tick {
        track.and_then(|track| track.stray_since).unwrap_or(clock.since) + limit
    }

    /// Takes in the end of a job of these steps.
    pub fn finish(&mut self, steps: &[Step], result: &JobResult, now: Tick) {
        // Its rule has pauses of its own, and no back-off.
        if let [Step::TryClientLogin { .. }] = steps {
            return self.logins.add(result, self.began_at, now);
        }
        let (done, failed) = match result {
            Err((index, fault)) if *index < steps.len() => (&steps[..*index], Some((&steps[*index], fault))),
            _ => (steps, None),
        };
        if steps.iter().any(|step| step.changes().is_some()) {
            self.changed_at = Some(now);
            self.outcome = Some(match failed {
                None => Outcome::Landed,
                Some((_, Fault::Database(error))) if error.may_yet_land() => Outcome::Unknown(now + SETTLE),
                Some(_) => Outcome::Refused,
            });
        }
        if matches!(failed, Some((Step::Steer { .. }, _))) {
            self.steered_at = None;
        }
        if let Some(last) = done.last() {
            self.note_success(last, now);
        }
        match failed {
            Some((step, fault)) => self.note_failure(step, fault, now),
            // A failure is over only once a step of its own kind has worked.
            None => _ = self.failure.take_if(|failure| done.iter().any(|step| step.kind() == failure.step)),
        }
    }

    fn note_success(&mut self, step: &Step, now: Tick) {
        match step {
            Step::CheckPod { template, .. } => self.dry_run = Some(DryRun { template: template.clone(), at: now }),
            Step::TryLogin { .. } => self.logged_in = true,
            Step::Confirm(Check::NoConsumer { key, .. }) => {
                self.no_consumer = Some(NoConsumer { pod: key.clone(), asked_at: self.began_at });
            }
            Step::Steer { .. } => self.steered_at = Some(now),
            Step::Beat { .. } => self.beat_at = Some(self.began_at),
            _ if step.kind() == StepKind::Call(Procedure::Create) => self.created_at = now,
            _ => {}
        }
    }

    fn note_failure(&mut self, step: &Step, fault: &Fault, now: Tick) {
        let earlier = match &self.failure {
            Some(failure) if failure.step == step.kind() => failure.count,
            _ => 0,
        };
        self.failure = Some(Failure {
            step: step.kind(),
            instance: step.changes().map(Into::into),
            fault: fault.clone(),
            count: earlier.saturating_add(1),
            retry_at: now + back_off(fault, earlier),
        });
    }
}

/// It doubles with each earlier failure, up to a minute.
fn back_off(fault: &Fault, earlier: u32) -> SignedDuration {
    let first_millis = if fault.is_transient() { 100 } else { 2000 };
    SignedDuration::from_millis(first_millis << earlier.min(10)).min(SignedDuration::from_mins(1))
}
