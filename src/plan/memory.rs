//! What passes tell one another. Losing it, as at a restart, costs time and never safety.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    preflight::Findings,
    state::{Reason, State},
    step::{Fault, Job, Outcome, Step, Subject},
    world::World,
};
use crate::{
    api::RETRY,
    yashan::error::{Class, DbError},
};

/// Killing a worker does not cancel its call. This long after, it is taken to have landed or failed.
pub const SETTLE: SignedDuration = SignedDuration::from_secs(3);

#[derive(Clone, Default)]
pub struct Memory {
    pub(super) tracks: BTreeMap<Subject, Track>,
    /// By UID, for each resource.
    pub(super) seen: BTreeMap<String, Seen>,
    /// Since when an instance has been out of sight, or cut off from its primary.
    pub(super) away: BTreeMap<String, Timestamp>,
    /// The standbys that were cut off when a primary was last in sight. Promoting one loses redo.
    pub(super) cut_off: BTreeSet<String>,
    pub(super) ledger_saved_at: Timestamp,
    primed: bool,
}

#[derive(Clone, Default)]
pub(super) struct Track {
    /// What to report while its job is under way.
    pub doing: Option<State>,
    pub began_at: Timestamp,
    pub failure: Option<Failure>,
    /// The database steps of the last job that had any, if all of them worked.
    pub succeeded: Vec<Step>,
    /// When a call last may have changed the service. A standby has to replay up to here.
    pub changed_at: Timestamp,
    /// A call with no answer may land until then.
    pub unsettled_until: Timestamp,
    /// The template that last passed a dry run, and when.
    pub checked: Option<(String, Timestamp)>,
}

#[derive(Clone, Default)]
pub(super) struct Seen {
    asked: (i64, Option<String>),
    /// When this generation, or this value of the retry annotation, was first seen.
    pub since: Timestamp,
    pub reported_at: Timestamp,
    pub findings: Option<Arc<Findings>>,
    /// What it was last found to wait for.
    pub hindrance: Option<State>,
}

#[derive(Clone)]
pub(super) struct Failure {
    pub step: &'static str,
    pub instance: Option<String>,
    pub fault: Fault,
    pub count: u32,
    pub retry_at: Timestamp,
}

impl Memory {
    /// Takes in the end of a job.
    pub fn finish(&mut self, job: &Job, outcome: &Outcome, now: Timestamp) {
        let track = self.tracks.entry(job.subject.clone()).or_default();
        let failed = outcome.as_ref().err().and_then(|(index, fault)| Some((*index, job.steps.get(*index)?, fault)));
        let done = &job.steps[..failed.map_or(job.steps.len(), |(index, ..)| index)];
        let in_database = |step: &&Step| step.changes().is_some() || matches!(step, Step::TryLogin { .. });
        if job.steps.iter().any(|step| in_database(&step)) {
            track.changed_at = now;
            track.succeeded = done.iter().filter(in_database).filter(|_| failed.is_none()).cloned().collect();
        }
        if let Some(Step::CheckPod { template, .. }) = done.last() {
            track.checked = Some((template.clone(), now));
        }
        let earlier = track.failure.take();
        let Some((_, step, fault)) = failed else {
            track.failure = earlier.filter(|failure| done.iter().all(|step| step.name() != failure.step));
            return;
        };
        if step.changes().is_some() && matches!(fault, Fault::Database(DbError { class: Class::NoAnswer, .. })) {
            track.unsettled_until = now + SETTLE;
        }
        let count = 1 + earlier.filter(|failure| failure.step == step.name()).map_or(0, |failure| failure.count);
        let first = if passes(fault) { 100 } else { 2000 };
        let delay = SignedDuration::from_millis(first << (count - 1).min(10)).min(SignedDuration::from_mins(1));
        let instance = step.changes().map(Into::into);
        track.failure =
            Some(Failure { step: step.name(), instance, fault: fault.clone(), count, retry_at: now + delay });
    }

    /// Notes what is new since the last pass, and forgets what is gone.
    pub(super) fn refresh(&mut self, world: &World) {
        let ledger = world.ledger.as_ref().ok().and_then(Option::as_ref);
        if world.ledger.is_ok() && !std::mem::replace(&mut self.primed, true) {
            // The last leader wrote down each service before it made a call for it.
            for name in ledger.iter().flat_map(|ledger| ledger.services.keys().chain(ledger.usage.keys())) {
                let track = self.tracks.entry(Subject::Service(name.clone())).or_default();
                track.unsettled_until = world.leading_since + SETTLE;
                track.changed_at = world.leading_since;
            }
        }
        let services = world.resources.iter().map(|resource| (&resource.meta, Some(&resource.name)));
        let others = world.database.iter().map(|it| &it.meta).chain(world.maintenances.iter().map(|it| &it.meta));
        let mut earlier = std::mem::take(&mut self.seen);
        for (meta, service) in others.map(|meta| (meta, None)).chain(services) {
            let (uid, mut seen) =
                earlier.remove_entry(&meta.id.uid).unwrap_or_else(|| (meta.id.uid.clone(), Seen::default()));
            let asked = (meta.generation, meta.annotation(RETRY).map(Into::into));
            if seen.asked != asked {
                seen = Seen { asked, since: world.now, findings: None, hindrance: None, ..seen };
                for (subject, track) in &mut self.tracks {
                    let own = matches!(subject, Subject::Service(name) | Subject::Test(name) if Some(name) == service);
                    if own || meta.id.kind == crate::api::Kind::Database {
                        track.failure = None;
                    }
                }
            }
            self.seen.insert(uid, seen);
        }
        let seen = &self.seen;
        self.tracks.retain(|subject, track| match subject {
            _ if world.busy.contains(subject) || track.unsettled_until > world.now => true,
            Subject::Service(name) | Subject::Test(name) => {
                ledger.is_none_or(|ledger| ledger.services.contains_key(name) || ledger.usage.contains_key(name))
                    || world.resources.iter().any(|resource| resource.name == *name)
            }
            Subject::Object(uid) => seen.contains_key(uid),
            Subject::Dictionary => true,
        });
    }
}

fn passes(fault: &Fault) -> bool {
    match fault {
        Fault::Database(error) => error.passes(),
        Fault::Refused(_) => false,
        Fault::Unavailable(_) | Fault::Outdated(_) => true,
    }
}

impl Failure {
    pub fn error(&self) -> Option<&DbError> {
        match &self.fault {
            Fault::Database(error) => Some(error),
            _ => None,
        }
    }

    /// What to report, unless it is a stumble that the next try will most likely get over.
    pub fn state(&self) -> Option<State> {
        let place = self.instance.as_ref().map(|instance| format!(" on {instance}")).unwrap_or_default();
        let message = format!("{}{place} failed: {}", self.step, self.fault);
        Some(match &self.fault {
            fault if passes(fault) && self.count < 3 => return None,
            Fault::Database(error) if error.passes() => Reason::CallFailed.waiting(message),
            Fault::Database(DbError { class: Class::LogGone, .. }) => {
                Reason::LogGone.stalled(format!("{message}; {LOG_GONE_CURE}"))
            }
            Fault::Database(DbError { class: Class::Full, .. }) if self.step == "CREATE" => {
                Reason::NoFreeSlot.stalled(message)
            }
            Fault::Database(_) => Reason::CallFailed.stalled(message),
            Fault::Refused(why) if self.step == "the capture pod" => Reason::PodRefused.stalled(format!(
                "the API server refuses the capture pod: {why}; correct spec.capture.template, or what it depends on"
            )),
            Fault::Refused(why) => Reason::WriteRefused.stalled(format!("the API server refuses {}: {why}", self.step)),
            Fault::Unavailable(_) | Fault::Outdated(_) => Reason::KubernetesUnavailable.waiting(message),
        })
    }
}

pub(super) const LOG_GONE_CURE: &str =
    "restore the archive log, or raise spec.incarnation to start over and accept the gap";
