//! What the ledger holds for one service: our claim on it, how it runs, and how it is used.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    connector::Steered,
    gaps::Gaps,
    history::{History, is_default},
};
use crate::{
    api::{Key, PlacementRole, Retention},
    plan::{stamp::Stamp, text::digest},
    yashan::{
        filter::Filter,
        names::Scn,
        view::{Config, Identity, Role, Row, Status},
    },
};

/// What makes a service ours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Claim {
    pub owner: Key,
    pub incarnation: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub retain: bool,
    /// Its resource was deleted under a `deletionGrace`.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub moves: Moves,
    /// Its resource's limits. They outlive that, so that deleting it silences no warning.
    #[serde(skip_serializing_if = "is_default")]
    pub limits: Retention,
    pub life: Life,
    /// Our last few services of this name. A failover can bring one back.
    #[serde(skip_serializing_if = "is_default")]
    pub previous: Vec<Made>,
    /// A client may have read from it, so it is never created again unasked.
    #[serde(skip_serializing_if = "is_default")]
    pub offered: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub start_point: StartPoint,
    #[serde(skip_serializing_if = "is_default")]
    pub operator_chose_start: bool,
    /// How often this incarnation was begun again for a bad start point.
    #[serde(skip_serializing_if = "is_default")]
    pub bad_starts: u8,
    /// The role that its instance was chosen for.
    #[serde(skip_serializing_if = "is_default")]
    pub placement: PlacementRole,
    /// The role of the instance that we last started it on. A limit that came later does not keep it from there.
    #[serde(skip_serializing_if = "is_default")]
    pub role: Option<Role>,
    #[serde(skip_serializing_if = "is_default")]
    pub drift: Drift,
    #[serde(skip_serializing_if = "is_default")]
    pub gaps: Gaps,
    /// The filter that its client's list has. An edit of the spec's may be held back.
    #[serde(skip_serializing_if = "is_default")]
    pub filter: Filter,
    /// Its resource has said that the client needs no whole rows.
    #[serde(skip_serializing_if = "is_default")]
    pub keys_suffice: bool,
    /// Transactions that were open at its start point may not have ended.
    #[serde(skip_serializing_if = "is_default")]
    pub awaits_transactions: bool,
    /// A client attached before TEST could run.
    #[serde(skip_serializing_if = "is_default")]
    pub untested: bool,
    /// The `startScn` of the spec that it was created or adopted from.
    #[serde(skip_serializing_if = "is_default")]
    pub start_asked: Option<Scn>,
    /// The digest of a template whose containers all had the login before a template had to name its client.
    #[serde(skip_serializing_if = "is_default")]
    pub shared_login: Option<String>,
    /// It was migrated, and `start_asked` and `shared_login` have yet to be taken from its resource.
    #[serde(skip_serializing_if = "is_default")]
    pub spec_unseen: bool,
    /// The last value of the resource's retry annotation that was acted on.
    #[serde(skip_serializing_if = "is_default")]
    pub retry: Option<String>,
    /// The digest of the same for its restart annotation.
    #[serde(skip_serializing_if = "is_default")]
    pub restart: Option<String>,
    /// Who may attach. No view shows that, so it is known only for a service that we created.
    #[serde(skip_serializing_if = "is_default")]
    pub admits: Option<Admits>,
    #[serde(skip_serializing_if = "is_default")]
    pub connector: Option<Steered>,
    #[serde(skip_serializing_if = "is_default")]
    pub history: History,
}

/// A service that has been ours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Made {
    #[serde(flatten)]
    pub identity: Identity,
    /// It was never offered to a client.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unread: bool,
}

/// How a service has passed from resource to resource, or may.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Moves {
    /// The resource that its owner took it from.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<Key>,
    /// Those that it was taken from, and that are still there. None of them takes it from an owner that stays.
    #[serde(skip_serializing_if = "is_default")]
    pub left: Vec<Key>,
    /// The resource that its owner named in `move-to`.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<Key>,
    /// Its name came with a move, so its owner's spec does not give it.
    #[serde(skip_serializing_if = "is_default")]
    pub inherited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Admits {
    Anyone,
    Only(String),
}

impl Admits {
    pub fn described(&self) -> &str {
        match self {
            Self::Anyone => "any user",
            Self::Only(user) => user,
        }
    }

    /// As `connectUser` would say it.
    pub fn spelled(&self) -> &str {
        match self {
            Self::Anyone => "*",
            Self::Only(user) => user,
        }
    }
}

impl Moves {
    /// How many of `left` are remembered.
    pub const LEFT: usize = 3;
}

impl Claim {
    pub fn is_on(&self, row: &Row) -> bool {
        matches!(&self.life, Life::Live(identity) if *identity == row.identity)
    }

    /// Its record, if this is one of our earlier services.
    pub fn earlier(&self, row: &Row) -> Option<&Made> {
        self.previous.iter().find(|made| made.identity == row.identity)
    }

    /// Only a failover or a restore can make a service that has run look as if it had not.
    pub fn may_have_run(&self, row: &Row) -> bool {
        row.status != Status::Created || (self.offered && !self.history.is_unbroken())
    }

    pub fn end(&self) -> Option<&End> {
        match &self.life {
            Life::Ended(end) => Some(end),
            _ => None,
        }
    }

    /// It was dropped with no resource left to declare it.
    pub fn is_closed(&self) -> bool {
        self.end().is_some_and(|end| {
            matches!(end.cause, Cause::Deleted | Cause::Orphaned | Cause::DiskFilling | Cause::Requested)
        })
    }

    /// What `previous` is for whatever comes after this life.
    pub fn services(&self) -> Vec<Made> {
        let own = if let Life::Live(identity) = &self.life { Some(identity) } else { None };
        let others = self.previous.iter().filter(|made| Some(&made.identity) != own).cloned();
        let own = own.map(|identity| Made { identity: identity.clone(), unread: !self.offered });
        own.into_iter().chain(others).take(4).collect()
    }

    /// Whether this is its service, or one of the earlier ones.
    pub fn knows(&self, identity: &Identity) -> bool {
        self.services().iter().any(|made| made.identity == *identity)
    }

    pub fn ended(&self, end: End) -> Self {
        Self { life: Life::Ended(end), previous: self.services(), ..self.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Life {
    /// With the start SCNs of the CREATEs that may have worked. They tell our service from another.
    Creating(Vec<Scn>),
    /// If the database no longer has it, it is lost.
    Live(Identity),
    Ended(End),
}

impl Default for Life {
    fn default() -> Self {
        Self::Creating(Vec::new())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub cause: Cause,
    pub at: Timestamp,
    /// Where the stream stood, in words.
    pub position: String,
    /// How the service went, if its resource was deleted only afterwards. `cause` is then `Deleted`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gone: Option<Gone>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gone {
    Dropped(Cause),
    /// Not by a DROP of ours.
    Lost,
}

impl End {
    /// For a service that CREATE refused.
    pub fn at_start_point(at: Timestamp) -> Self {
        Self { cause: Cause::BadStart, at, position: "its start point".into(), gone: None }
    }

    /// For a service that was gone before it could be dropped.
    pub fn at_unknown_position(cause: Cause, at: Timestamp) -> Self {
        Self { cause, at, position: "a position that is not known".into(), gone: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Deleted,
    Incarnation,
    BadStart,
    Idle,
    Size,
    Orphaned,
    /// Its grace was cut short.
    DiskFilling,
    Unmanaged,
    /// A YStreamMaintenance asked for it.
    Requested,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum StartPoint {
    #[default]
    Untried,
    /// A TEST of the present start may be at work, so RUNNING is no sign of a client.
    Testing,
    /// The same, but a STOP may have cut that TEST short, so its answer proves nothing.
    Interrupted,
    /// It was started, and tested if that was asked.
    Proven,
    /// With the database's words.
    Refused(String),
}

impl StartPoint {
    /// Whether RUNNING may be a TEST of ours.
    pub fn may_be_in_test(&self) -> bool {
        matches!(self, Self::Testing | Self::Interrupted)
    }
}

/// What is known of differences between the spec and a service's tables and parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drift {
    /// The digest of a difference that survived being corrected.
    #[serde(skip_serializing_if = "is_default")]
    pub tolerated: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub corrections: Corrections,
    /// It is declared `allTables`, and has had a list. Emptying that may capture nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub narrowed: bool,
}

/// How often in a row one generation of the spec was put in place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Corrections {
    pub generation: i64,
    pub count: u8,
    pub last: Timestamp,
}

/// A service that the database has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Service {
    pub identity: Identity,
    /// Where it runs, or last ran, if that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub instance: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub run: Run,
    /// The reset number under which `run` was last read.
    #[serde(skip_serializing_if = "is_default")]
    pub reset: u64,
    /// We stop it, and no resource would start it again, so we owe it a start.
    #[serde(skip_serializing_if = "is_default")]
    pub resume: bool,
    /// A drain has ended the pod or the connector of its suspended resource, so we owe it one.
    #[serde(skip_serializing_if = "is_default")]
    pub resume_pod: bool,
    /// A client was attached at the last reading outside a maintenance. It is saved only in passing.
    #[serde(skip_serializing_if = "is_default")]
    pub had_client: bool,
    /// Since when the client that it had has not been seen.
    #[serde(skip_serializing_if = "is_default")]
    pub client_left_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub refused_login: Option<RefusedLogin>,
    /// It is ours, and had a list of tables when that was last read. With none it may capture everything.
    pub listed: bool,
    /// It is ours, and the digest of the tables and parameters that it last ran with.
    #[serde(skip_serializing_if = "is_default")]
    pub ran_with: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
}

impl Service {
    /// For [`Self::ran_with`].
    pub fn digest_of(config: &Config) -> String {
        digest(config.digest().into())
    }
}

/// The database has refused the login in a capture Secret. It is stored, so that a new leader adds no refusal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefusedLogin {
    pub secret: Stamp,
    /// The YAS code.
    pub code: u32,
    /// The digest of the resource's retry and restart annotations at the last try.
    pub request: String,
}

impl RefusedLogin {
    pub const WRONG_PASSWORD: u32 = 2143;
    pub const LOCKED: u32 = 2193;

    pub fn blames_lock(&self) -> bool {
        self.code == Self::LOCKED
    }

    pub fn blames_password(&self) -> bool {
        self.code == Self::WRONG_PASSWORD
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Run {
    #[default]
    Stopped,
    Started(Start),
    /// Its stored status says started, and that may not be true.
    Doubtful(Start, Doubt),
}

impl Run {
    pub fn start(&self) -> Option<&Start> {
        match self {
            Self::Stopped => None,
            Self::Started(start) | Self::Doubtful(start, _) => Some(start),
        }
    }

    pub fn doubt(&self) -> Option<Doubt> {
        match self {
            Self::Doubtful(_, doubt) => Some(*doubt),
            _ => None,
        }
    }

    pub fn started(start: Start, doubt: Option<Doubt>) -> Self {
        match doubt {
            Some(doubt) => Self::Doubtful(start, doubt),
            None => Self::Started(start),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Start {
    /// When what we believe of this start was last true. `None` while its instance is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub epoch: Option<Epoch>,
    /// The NODE_ID that goes with its instance. `None` from a START that worked until it is read.
    #[serde(skip_serializing_if = "is_default")]
    pub node_id: Option<String>,
    /// The instance itself has shown this start.
    #[serde(skip_serializing_if = "is_default")]
    pub shown: bool,
    /// A pod of ours has existed since, or our connector has run. RUNNING stays for a while after its client has gone.
    #[serde(skip_serializing_if = "is_default")]
    pub had_pod: bool,
    /// The fingerprint of the credentials that the last pod was made with.
    pub secret: Option<String>,
}

impl Start {
    /// Whether this may be the start that a row shows.
    pub fn may_be(&self, row: &Row) -> bool {
        self.node_id.as_ref().is_none_or(|node_id| *node_id == row.node_id)
    }
}

/// A stretch of an instance's life. The manual does not say what a start means after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub role: Role,
    pub reset: u64,
    pub startup: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    /// STOP with `force` leaves the stored status as it was.
    Forced,
    /// Such a STOP got no answer, and no view tells whether it worked.
    PerhapsForced,
    Restarted,
    RolesChanged,
    /// A failover undid its DROP, and so its STOP.
    DropUndone,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    #[serde(skip_serializing_if = "is_default")]
    pub declared: bool,
    /// The acknowledged position and when it last moved. They are saved only in passing.
    #[serde(skip_serializing_if = "is_default")]
    pub position: String,
    #[serde(skip_serializing_if = "is_default")]
    pub moved_at: Timestamp,
    /// Where parsing would resume, on the primary. It is saved only in passing too.
    #[serde(skip_serializing_if = "is_default")]
    pub restart: Option<Scn>,
    /// Begins again when the service gains or loses its resource.
    #[serde(skip_serializing_if = "is_default")]
    pub idle_since: Option<Timestamp>,
    /// The same for a tenant limit. Only use resets it, so a team cannot put off a drop by deleting and applying.
    #[serde(skip_serializing_if = "is_default")]
    pub unused_since: Option<Timestamp>,
    /// The time toward a drop stands still since then.
    #[serde(skip_serializing_if = "is_default")]
    pub paused_at: Option<Timestamp>,
    /// Its client has crashed, and has not run steadily since.
    #[serde(skip_serializing_if = "is_default")]
    pub failing: bool,
    /// It has been reported as close to its size limit.
    #[serde(skip_serializing_if = "is_default")]
    pub near_size: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub probe: Option<Probe>,
}

impl Usage {
    pub fn mark_used(&mut self) {
        self.idle_since = None;
        self.unused_since = None;
    }
}

/// A collection has begun, and watches for a last sign of life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    /// Records sent, by instance, when it began.
    pub sent: BTreeMap<String, u64>,
    pub stopped_at: Option<Timestamp>,
}
