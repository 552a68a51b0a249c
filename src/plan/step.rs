//! What a plan asks the controller to do.

use std::fmt;

use k8s_openapi::{
    api::{
        core::v1::{ConfigMap, Service},
        discovery::v1::EndpointSlice,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::contest::Contest;
use crate::{
    api::{Key, Kind, Meta, Phase, Ref, Source, Span},
    connect::{Act, Changes, ConnectError, ConnectorId, ErrorKind},
    yashan::{
        call::{Call, Procedure},
        dictionary::Owners,
        error::{Class, DbError},
        names::{ServerName, TableName},
        view::Identity,
    },
};

/// TEST reads all redo since the start point, and a switchover waits for the standby to replay.
pub const LONG_CALL: Span = Span::seconds(6 * 3600);
/// Those two are given up sooner, once the views have shown no work on them for this long.
pub const NO_SIGN_OF_WORK: Span = Span::seconds(30);

/// Each subject has at most one job under way. Jobs of different subjects run side by side.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Subject {
    Service(ServerName),
    /// TEST may take hours, and must not keep its service from being stopped.
    Test(ServerName),
    /// A resource by its UID, for steps that touch no service.
    Object(String),
    /// The same, for its pod's metadata. Nothing else waits for that.
    Pod(String),
    /// The connector of a service.
    Connector(ServerName),
    /// A user and a password, whichever capture Secrets have them. The digest has no salt, so it is never stored or shown.
    ClientLogin(String),
    Dictionary,
    Heartbeat,
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Service(name) => format!("service/{name}"),
            Subject::Test(name) => format!("test/{name}"),
            Subject::Object(uid) => format!("object/{uid}"),
            Subject::Pod(uid) => format!("pod/{uid}"),
            Subject::Connector(name) => format!("connector/{name}"),
            Subject::ClientLogin(_) => "login".into(),
            Subject::Dictionary => "dictionary".into(),
            Subject::Heartbeat => "heartbeat".into(),
        }
    }
}

impl TryFrom<String> for Subject {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once('/') {
            Some(("service", name)) => Ok(Self::Service(ServerName(name.into()))),
            Some(("test", name)) => Ok(Self::Test(ServerName(name.into()))),
            Some(("object", uid)) => Ok(Self::Object(uid.into())),
            _ => Err(format!("no call is made for {text:?}")),
        }
    }
}

/// Steps that run in order, up to the first that fails.
#[derive(Clone, Debug)]
pub struct Job {
    pub subject: Subject,
    /// The resource that gets an event for each call.
    pub about: Option<Ref>,
    pub why: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Call {
        instance: String,
        service: ServerName,
        call: Call,
    },
    /// The package's DROP, once the same session has read the service's identity again.
    Drop {
        instance: String,
        service: ServerName,
        identity: Identity,
    },
    /// With `secret`, as that Secret's user.
    Switchover {
        instance: String,
        secret: Option<Source>,
    },
    /// Fails if the user of that switchover cannot log in, or surely lacks its privilege.
    TryLogin {
        instance: String,
        secret: Option<Source>,
    },
    /// Logs in as a capture pod would, if its Secret still has the login with this digest.
    TryClientLogin {
        instance: String,
        secret: Source,
        digest: String,
    },
    ReadDictionary {
        instance: String,
        owners: Owners,
        heartbeat: Option<TableName>,
    },
    /// Updates the heartbeat's row. One too many does no harm, so it needs no intent.
    Beat {
        instance: String,
        table: TableName,
    },
    ReadConnector(ConnectorId),
    /// Fails if the connector's settings no longer have this digest.
    Steer {
        connector: ConnectorId,
        settings: [u8; 32],
        act: Act,
    },
    Confirm(Check),
    Finalizer {
        object: Ref,
        current: Vec<String>,
        keep: bool,
    },
    MarkFinished(Ref, Phase),
    /// A dry run. `template` is the digest of what is being checked.
    CheckPod {
        key: Key,
        template: String,
        pod: Value,
    },
    /// Writes the capture credentials, less their trailing newline, into a Secret with this metadata.
    TrimSecret {
        from: Source,
        copy: Box<ObjectMeta>,
    },
    /// Adds these annotations and this owner to a pod.
    MendPod(Ref, Box<ObjectMeta>),
    Create(Key, Manifest),
    Replace(Key, Manifest),
    Delete(Ref),
    /// Cuts the grace period of a terminating pod to this many seconds.
    Hurry(Ref, i64),
}

/// What the API server is asked again before a STOP, a DROP or a change of owner, since a watch may lag.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    /// A resource's pod is gone, or is the one with this UID, which is past its grace period.
    NoPod { owner: Key, overdue: Option<String> },
    /// The pod is gone, or is for another service.
    NoConsumer { key: Key, service: ServerName },
    /// The YStreamService asks for the same as this one or, with `None`, its spec gives none of `names`.
    Resource { key: Key, names: Vec<ServerName>, expected: Option<Box<Meta>> },
    /// The object asks for the same as this one.
    Unchanged(Box<Meta>),
    /// Each YStreamService that contends for a service asks for the same as one of `known`.
    Contenders { contest: Contest, known: Vec<Meta> },
    /// The ledger is for this YashanDatabase, intends this DROP, and has this owner for the service.
    Ledger { database_uid: String, service: ServerName, identity: Identity, owner: Option<Key> },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Manifest {
    /// Untyped, so that the API server sees, and refuses, a misspelt field of the user's template.
    Pod(Value),
    ConfigMap(Box<ConfigMap>),
    Service(Box<Service>),
    EndpointSlice(Box<EndpointSlice>),
}

impl Manifest {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Pod(_) => Kind::Pod,
            Self::ConfigMap(_) => Kind::ConfigMap,
            Self::Service(_) => Kind::DnsService,
            Self::EndpointSlice(_) => Kind::EndpointSlice,
        }
    }
}

/// Steps of one kind share their back-off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Call(Procedure),
    Switchover,
    Login,
    ClientLogin,
    Dictionary,
    Beat,
    ReadConnector,
    Steer,
    Confirm,
    Metadata,
    Write(Kind),
    Delete,
}

impl StepKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Call(procedure) => procedure.name(),
            Self::Switchover => "SWITCHOVER",
            Self::Login => "the login",
            Self::ClientLogin => "the client's login",
            Self::Dictionary => "reading the dictionary",
            Self::Beat => "the heartbeat",
            Self::ReadConnector => "reading the connector",
            Self::Steer => "a request for the connector",
            Self::Confirm => "a last check",
            Self::Metadata => "a change of finalizer or annotation",
            Self::Write(Kind::Pod) => "the capture pod",
            Self::Write(Kind::Secret) => "the trimmed copy of the Secret",
            Self::Write(kind) => kind.names().1,
            Self::Delete => "the deletion of the capture pod, or of another object made for this resource",
        }
    }
}

impl Step {
    pub fn call(instance: &str, service: &ServerName, call: Call) -> Self {
        Self::Call { instance: instance.into(), service: service.clone(), call }
    }

    /// The step that adds or removes our finalizer, unless that is done.
    pub fn finalizer(meta: &Meta, keep: bool) -> Option<Self> {
        // Kubernetes lets no finalizer be added to a deleted object.
        let needed = if keep { !meta.has_finalizer() && !meta.deleting } else { meta.has_finalizer() };
        needed.then(|| Self::Finalizer { object: meta.id.clone(), current: meta.finalizers.clone(), keep })
    }

    pub fn kind(&self) -> StepKind {
        match self {
            Self::Call { call, .. } => StepKind::Call(call.procedure()),
            Self::Drop { .. } => StepKind::Call(Procedure::Drop),
            Self::Switchover { .. } => StepKind::Switchover,
            Self::TryLogin { .. } => StepKind::Login,
            Self::TryClientLogin { .. } => StepKind::ClientLogin,
            Self::ReadDictionary { .. } => StepKind::Dictionary,
            Self::Beat { .. } => StepKind::Beat,
            Self::ReadConnector(_) => StepKind::ReadConnector,
            Self::Steer { .. } => StepKind::Steer,
            Self::Confirm(_) => StepKind::Confirm,
            Self::Finalizer { .. } | Self::MarkFinished(..) | Self::MendPod(..) => StepKind::Metadata,
            Self::CheckPod { .. } => StepKind::Write(Kind::Pod),
            Self::TrimSecret { .. } => StepKind::Write(Kind::Secret),
            Self::Create(_, manifest) | Self::Replace(_, manifest) => StepKind::Write(manifest.kind()),
            Self::Delete(_) | Self::Hurry(..) => StepKind::Delete,
        }
    }

    /// The instance whose state this step changes.
    pub fn changes(&self) -> Option<&str> {
        match self {
            Self::Call { instance, .. } | Self::Drop { instance, .. } | Self::Switchover { instance, .. } => {
                Some(instance)
            }
            _ => None,
        }
    }

    /// Whether it is worth a line in a preview.
    pub fn is_visible(&self) -> bool {
        self.changes().is_some()
            || matches!(self, Self::Create(..) | Self::Replace(..) | Self::Delete(_) | Self::Hurry(..))
            || matches!(self, Self::Steer { .. })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { instance, service, call } => write!(f, "{} on {instance}", call.text(service)),
            Self::Drop { instance, service, .. } => write!(f, "{} on {instance}", Call::Drop.text(service)),
            Self::Switchover { instance, .. } => write!(f, "ALTER DATABASE SWITCHOVER on {instance}"),
            Self::Create(key, manifest) => write!(f, "create {} {}", manifest.kind(), key.name),
            Self::Replace(key, manifest) => write!(f, "update {} {}", manifest.kind(), key.name),
            Self::MendPod(pod, _) => write!(f, "update the metadata of Pod {}", pod.key.name),
            Self::Delete(object) => write!(f, "delete {} {}", object.kind, object.key.name),
            Self::Hurry(pod, seconds) => write!(f, "shorten the grace period of Pod {} to {seconds}s", pod.key.name),
            Self::Steer { connector, act, .. } => {
                let keys = |changes: &Changes| Vec::from_iter(changes.keys().copied()).join(", ");
                match act {
                    Act::Stop => write!(f, "stop {connector}"),
                    Act::Configure(changes) => write!(f, "set {} of {connector}", keys(changes)),
                    Act::Resume(changes) if changes.is_empty() => write!(f, "resume {connector}"),
                    Act::Resume(changes) => write!(f, "set {} of {connector}, and resume it", keys(changes)),
                    Act::Restart => write!(f, "restart {connector}"),
                    Act::ResetOffsets(_) => write!(f, "reset the offsets of {connector}"),
                }
            }
            other => f.write_str(other.kind().name()),
        }
    }
}

/// Why a step failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("{}", .0.with_fix())]
    Database(#[from] DbError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The API server said no, and will again.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
    /// Things are no longer as the plan saw them.
    #[error("{0}")]
    Outdated(String),
}

impl Fault {
    /// That of a call whose wait the planner has ended.
    pub fn given_up() -> Self {
        DbError::new(Class::NoAnswer, "no answer came, and the database shows that the call is no longer running")
            .into()
    }

    /// Whether the same step may well work a moment later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Database(error) => error.is_transient(),
            Self::Connect(error) => error.kind == ErrorKind::Passing,
            Self::Refused(_) => false,
            Self::Unavailable(_) | Self::Outdated(_) => true,
        }
    }
}

/// A job's end: the index of the step that failed, and why.
pub type JobResult = Result<(), (usize, Fault)>;

/// A Kubernetes event.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub about: Ref,
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Notice {
    pub fn normal(about: &Ref, reason: &'static str, message: impl Into<String>) -> Self {
        Self { about: about.clone(), warning: false, reason, message: message.into() }
    }

    pub fn warning(about: &Ref, reason: &'static str, message: impl Into<String>) -> Self {
        Self { warning: true, ..Self::normal(about, reason, message) }
    }
}
