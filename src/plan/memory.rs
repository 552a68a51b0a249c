//! What passes tell one another. Losing it, as at a restart, costs time and never safety, except for `draft`
//! and `unrecorded`. They hold what could not be saved yet: the exception `Unsaved` of `docs/promises.md`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::SignedDuration;

pub use super::track::{Answer, Logins, Outcome, SETTLE, Track};
use super::{
    few::Few,
    ledger::Ledger,
    resource::Resource,
    state::{Crash, DropRule, Obstacle, SetBy},
    step::{Job, JobResult, Subject},
};
use crate::{
    api::{Finding, Key},
    clock::Tick,
    yashan::{
        dictionary::Dictionary,
        names::{Ident, Scn, ServerName},
        view::{Identity, Logging, View},
    },
};

pub type Tracks = BTreeMap<Subject, Track>;
/// By UID.
pub type SeenObjects = BTreeMap<String, Seen>;
/// A tenant limit has a warning of its own, so that nothing which a team does begins its notice again.
pub type Warnings = BTreeMap<(ServerName, SetBy), Warning>;

#[derive(Clone, Default)]
pub struct Memory {
    pub(super) tracks: Tracks,
    pub(super) seen: SeenObjects,
    pub(super) timers: Timers,
    /// The resources that the rules have taken as far as their pod's Secrets and ConfigMaps, and not refused since.
    pub served: BTreeSet<Key>,
    /// By the resource that the pods are for.
    pub(super) crashes: BTreeMap<Key, Crashes>,
    /// Not in the ledger: a new leader cannot tell how long ago a warning was, so it gives its own.
    pub(super) warnings: Warnings,
    pub(super) hold_samples: BTreeMap<ServerName, HoldSamples>,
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

impl Memory {
    /// Takes in the end of a job.
    pub fn finish(&mut self, job: &Job, result: &JobResult, now: Tick) {
        self.tracks.entry(job.subject.clone()).or_default().finish(&job.steps, result, now);
    }
}

/// Since when each of these has been so.
#[derive(Clone, Default)]
pub struct Timers(pub BTreeMap<Timer, Tick>);

impl Timers {
    /// One that does not run yet begins `now`.
    pub fn since(&self, timer: &Timer, now: Tick) -> Tick {
        self.0.get(timer).copied().unwrap_or(now)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// An instance is unreachable, or cut off from its primary.
    Away(String),
    /// The pod with this UID exists.
    Pod(String),
    /// It is terminating, with this grace period.
    Ending(String, SignedDuration),
    /// This resource has no pod.
    NoPod(Key),
    /// A client is attached to this service.
    Attached(ServerName),
    /// The connector of this service is on its way to a stop, or cannot be read.
    Connector(ServerName),
    /// Its Secrets and ConfigMaps have not all been read.
    Unread(Key),
    /// The views show the result of a call that still waits for its answer.
    ResultSeen(Subject),
    /// They show no work on a TEST or a switchover that does.
    NoSignOfWork(Subject),
}

/// What is remembered of one object of our three kinds.
#[derive(Clone, Default)]
pub struct Seen {
    pub request: Request,
    /// When that was first seen.
    pub requested_at: Tick,
    /// Its refresh annotation.
    pub refresh: Option<String>,
    pub refreshed_at: Tick,
    pub shown: Shown,
    pub findings: Option<Arc<Findings>>,
}

/// What a user last asked of an object.
#[derive(Clone, Default, PartialEq)]
pub struct Request {
    pub generation: i64,
    /// Its retry annotation.
    pub retry: Option<String>,
}

/// What an object's status was last made to say, and when.
#[derive(Clone, Default)]
pub struct Shown {
    pub at: Tick,
    pub obstacle: Option<Obstacle>,
}

/// How a resource's capture pods have failed of late.
#[derive(Clone, Default)]
pub struct Crashes {
    /// The UID of the last pod that was seen.
    pub pod: String,
    pub made_from: PodInputs,
    /// How many of that pod's exits are counted, and whether it has ended.
    pub counted: i32,
    pub ended: bool,
    /// The same count for the containers that have the login, and when it last grew.
    pub client_exits: i32,
    pub client_exited_at: Option<Tick>,
    /// The crashes with no steady run between them, and the longest run that there was.
    pub recent: u8,
    pub longest_run: SignedDuration,
    pub up_since: Option<Tick>,
    pub last: Crash,
}

impl Crashes {
    /// After so many crashes, each soon after the one before, a client keeps failing.
    pub const LOOP: u8 = 2;

    pub fn is_loop(&self) -> bool {
        self.recent >= Self::LOOP
    }

    /// Whether the client has crashed, and has not run steadily since.
    pub fn are_recent(&self) -> bool {
        self.recent > 0
    }
}

/// The digests of what a pod was made from.
#[derive(Clone, Default, PartialEq)]
pub struct PodInputs {
    pub template: String,
    pub pin: String,
    pub restart: Option<String>,
}

/// Where a service's hold on archives began, at two moments some minutes apart.
#[derive(Clone)]
pub struct HoldSamples {
    pub identity: Identity,
    pub older: HoldSample,
    pub newer: HoldSample,
}

#[derive(Clone, Copy)]
pub struct HoldSample {
    pub at: Tick,
    pub restart: Scn,
}

/// What preflight found for one resource.
pub struct Findings {
    /// The first few, blocking ones first.
    pub listed: Vec<Finding>,
    pub count: usize,
    /// Those that are faults in what it captures.
    pub faults: Few<Finding>,
    pub blocking: usize,
    /// Those that are about a check of its tables that could not be made.
    pub unchecked: Vec<Finding>,
    /// The statements that its client's user still needs for a snapshot. They are no finding, since it may take none.
    pub snapshot_grants: Vec<String>,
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
    pub rule: DropRule,
    pub at: Tick,
    /// It was given under `dryRun`, and so announced no real drop.
    pub dry_run: bool,
    /// The drop itself was reported, under `dryRun`.
    pub drop_reported: bool,
}
