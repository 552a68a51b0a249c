//! What passes tell one another. Losing it, as at a restart, costs time and never safety, except for `draft`
//! and `unrecorded`. They hold what could not be saved yet: the exception `Unsaved` of `docs/promises.md`.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;

use super::{
    ledger::{Cause, Ledger},
    resource::Resource,
    state::{Reason, State},
    step::{Check, Fault, Job, JobResult, Step, StepKind, Subject},
    text::is_policy,
};
use crate::{
    api::{Finding, Key, Kind},
    clock::Tick,
    yashan::{
        call::Procedure,
        dictionary::Dictionary,
        error::{Class, DbError},
        names::{Ident, Scn, ServerName},
        view::{Identity, Logging, View},
    },
};

/// Killing a worker does not cancel its call. This long after, it is taken to have landed or failed.
pub const SETTLE: SignedDuration = SignedDuration::from_secs(3);
pub const LOG_GONE_FIX: &str = "restore the archive log, or raise spec.incarnation to start over and accept the gap";

#[derive(Clone, Default)]
pub struct Memory {
    pub(super) tracks: BTreeMap<Subject, Track>,
    /// By UID, for each resource.
    pub(super) seen: BTreeMap<String, Seen>,
    /// Since when each of these has been so.
    pub(super) timers: BTreeMap<Timer, Tick>,
    /// Not in the ledger: a new leader cannot tell how long ago a warning was, so it gives its own.
    pub(super) warnings: BTreeMap<ServerName, Warning>,
    /// Where each service's hold on archives began, at two moments some minutes apart.
    pub(super) holds: BTreeMap<ServerName, (Identity, [(Tick, Scn); 2])>,
    /// When the oldest heartbeat was written that each service has yet to acknowledge.
    pub(super) owed: BTreeMap<ServerName, Tick>,
    /// The last check of each service's tables for gaps.
    pub(super) audits: BTreeMap<ServerName, Audit>,
    /// The primary was ABNORMAL when it was last read.
    pub(super) abnormal: bool,
    pub(super) ledger_saved_at: Tick,
    /// What was seen before the first ledger could be saved.
    pub(super) draft: Option<Ledger>,
    /// Our resources as last seen while the ledger could not be read. Some may be gone before it can.
    pub(super) unrecorded: BTreeMap<Key, Arc<Resource>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// An instance is unreachable, or cut off from its primary.
    Away(String),
    /// The pod with this UID exists.
    Pod(String),
    /// It is terminating, with this grace period.
    Ending(String, SignedDuration),
    /// It is Ready, after this many restarts.
    Ready(String, i32),
    /// This resource has no pod.
    NoPod(Key),
}

/// One subject's jobs.
#[derive(Clone, Default)]
pub struct Track {
    /// What to report while its job is under way.
    pub doing: Option<State>,
    pub began_at: Tick,
    pub failure: Option<Failure>,
    /// What became of its last call, until `resolve` has taken that in.
    pub outcome: Option<Outcome>,
    /// When a call last may have changed the service. A standby has to replay up to here.
    pub changed_at: Option<Tick>,
    /// When a CREATE last worked.
    pub created_at: Tick,
    /// The template that last passed a dry run, and when.
    pub checked: Option<(String, Tick)>,
    pub logged_in: bool,
    /// The pod that the API server last said is no consumer, and when it was asked.
    pub no_consumer: Option<(Key, Tick)>,
    /// When the last heartbeat that worked began.
    pub beat_at: Option<Tick>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Landed,
    Refused,
    /// No answer came. It may land until then.
    Unknown(Tick),
}

#[derive(Clone, Default)]
pub struct Seen {
    /// Its generation and its retry annotation.
    pub asked: (i64, Option<String>),
    /// When these were first seen.
    pub since: Tick,
    /// Its refresh annotation, and when that was first seen.
    pub refresh: (Option<String>, Tick),
    pub reported_at: Tick,
    pub findings: Option<Arc<Findings>>,
    /// What it was last found to wait for.
    pub hindrance: Option<State>,
    pub crashes: Option<Crashes>,
}

/// How a resource's capture pods have failed of late.
#[derive(Clone, Default)]
pub struct Crashes {
    /// The UID of the last pod that was seen, and the digests of what it was made from.
    pub pod: String,
    pub made: [String; 3],
    /// How many of that pod's exits are counted, and whether it has ended.
    pub counted: i32,
    pub ended: bool,
    /// The crashes with no steady run between them, and the longest run that there was.
    pub recent: u8,
    pub longest_run: SignedDuration,
    pub up_since: Option<Tick>,
    pub why: String,
}

/// What preflight found for one resource.
#[derive(Default)]
pub struct Findings {
    /// The first few, blocking ones first.
    pub listed: Vec<Finding>,
    pub count: usize,
    /// The first few of them that are faults in what it captures, and how many there are.
    pub first_faults: Vec<Finding>,
    pub faults: usize,
    pub blocking: usize,
    /// Those that are about a check of its tables that could not be made.
    pub unchecked: Vec<Finding>,
    pub basis: Basis,
}

/// What a check of tables rests on, beside the spec. It is made again only when this changes.
#[derive(Clone, Default, PartialEq)]
pub struct Basis {
    pub dictionary_at: Tick,
    pub logging: Logging,
    pub logged_types: String,
    pub has_services: bool,
    /// The user in the capture Secret.
    pub client: Option<Ident>,
    /// The service has tables that its spec no longer has.
    pub edit_pending: bool,
}

impl Basis {
    pub fn of(dictionary: &Dictionary, view: &View) -> Self {
        Self {
            dictionary_at: dictionary.at,
            logging: view.logging,
            logged_types: view.logged_types.clone(),
            has_services: view.rows().next().is_some(),
            client: None,
            edit_pending: false,
        }
    }
}

#[derive(Clone)]
pub struct Audit {
    pub identity: Identity,
    pub basis: Basis,
    /// The digest of the tables that were checked.
    pub scope: String,
    /// What it could not see, if anything.
    pub blind_spot: Option<Finding>,
}

/// A drop has been announced.
#[derive(Clone, Debug)]
pub struct Warning {
    pub cause: Cause,
    pub at: Tick,
    /// It was given under `dryRun`, and so announced no real drop.
    pub dry_run: bool,
    /// The drop itself was reported, under `dryRun`.
    pub rehearsed: bool,
}

#[derive(Clone)]
pub struct Failure {
    pub step: StepKind,
    pub instance: Option<String>,
    pub fault: Fault,
    pub count: u32,
    pub retry_at: Tick,
}

impl Memory {
    /// Takes in the end of a job.
    pub fn finish(&mut self, job: &Job, result: &JobResult, now: Tick) {
        let track = self.tracks.entry(job.subject.clone()).or_default();
        let failed = result.as_ref().err().and_then(|(index, fault)| Some((*index, job.steps.get(*index)?, fault)));
        let done = &job.steps[..failed.map_or(job.steps.len(), |(index, ..)| index)];
        if job.steps.iter().any(|step| step.changes().is_some()) {
            track.changed_at = Some(now);
            track.outcome = Some(match failed {
                None => Outcome::Landed,
                Some((.., Fault::Database(DbError { class: Class::NoAnswer, .. }))) => Outcome::Unknown(now + SETTLE),
                Some(_) => Outcome::Refused,
            });
        }
        match done.last() {
            Some(Step::CheckPod { template, .. }) => track.checked = Some((template.clone(), now)),
            Some(Step::TryLogin { .. }) => track.logged_in = true,
            Some(Step::Confirm(Check::NoConsumer { key, .. })) => {
                track.no_consumer = Some((key.clone(), track.began_at))
            }
            Some(Step::Beat { .. }) => track.beat_at = Some(track.began_at),
            Some(step) if step.kind() == StepKind::Call(Procedure::Create) => track.created_at = now,
            _ => {}
        }
        let earlier = track.failure.take();
        let Some((_, step, fault)) = failed else {
            track.failure = earlier.filter(|failure| done.iter().all(|step| step.kind() != failure.step));
            return;
        };
        let before = earlier.filter(|failure| failure.step == step.kind()).map_or(0, |failure| failure.count);
        let first = if is_transient(fault) { 100 } else { 2000 };
        let delay = SignedDuration::from_millis(first << before.min(10)).min(SignedDuration::from_mins(1));
        track.failure = Some(Failure {
            step: step.kind(),
            instance: step.changes().map(Into::into),
            fault: fault.clone(),
            count: before.saturating_add(1),
            retry_at: now + delay,
        });
    }
}

fn is_transient(fault: &Fault) -> bool {
    match fault {
        Fault::Database(error) => error.is_transient(),
        Fault::Refused(_) => false,
        Fault::Unavailable(_) | Fault::Outdated(_) => true,
    }
}

impl Failure {
    /// Whether the next try will most likely work.
    pub fn is_passing(&self) -> bool {
        is_transient(&self.fault) && self.count < 3
    }

    pub fn error(&self) -> Option<&DbError> {
        match &self.fault {
            Fault::Database(error) => Some(error),
            _ => None,
        }
    }

    /// What to report, unless the next try will most likely work.
    pub fn state(&self) -> Option<State> {
        let place = self.instance.as_ref().map(|instance| format!(" on {instance}")).unwrap_or_default();
        let message = format!("{}{place} failed: {}", self.step.name(), self.fault);
        Some(match (&self.fault, self.step) {
            _ if self.is_passing() => return None,
            (Fault::Database(error), _) if error.is_transient() => Reason::CallFailed.waiting(message),
            (Fault::Database(DbError { class: Class::LogGone, .. }), _) => {
                Reason::LogGone.stalled(format!("{message}; {LOG_GONE_FIX}"))
            }
            (Fault::Database(DbError { class: Class::Full, .. }), StepKind::Call(Procedure::Create)) => {
                Reason::NoFreeSlot.stalled(message)
            }
            (Fault::Database(_), _) => Reason::CallFailed.stalled(message),
            (Fault::Refused(why), StepKind::Write(Kind::Pod)) => Reason::PodRefused.stalled(format!(
                "the API server refuses the capture pod: {why}; correct the cause, for example in spec.capture.template, spec.children or a quota"
            )),
            (Fault::Refused(why), step @ StepKind::Write(Kind::ConfigMap | Kind::DnsService | Kind::EndpointSlice)) if is_policy(why) => {
                Reason::WriteRefused.stalled(format!(
                    "the API server refuses the {}: {why}. With spec.children you can add labels and annotations, or turn the Service off",
                    step.name()
                ))
            }
            (Fault::Refused(why), step) => {
                Reason::WriteRefused.stalled(format!("the API server refuses {}: {why}", step.name()))
            }
            (Fault::Unavailable(why) | Fault::Outdated(why), step) => Reason::KubernetesUnavailable.waiting(format!(
                "the API server did not accept {}: {why}; if this continues, check the API server and its webhooks",
                step.name()
            )),
        })
    }
}
