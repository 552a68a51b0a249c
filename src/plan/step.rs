//! What a plan asks the controller to do.

use std::fmt;

use serde_json::Value;

use crate::{
    api::{Key, Kind, Phase, Ref},
    yashan::{call::Call, dictionary::Owners, error::DbError, names::ServerName, view::Identity},
};

/// Each subject has at most one job under way. Jobs of different subjects run side by side.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Service(ServerName),
    /// TEST may take hours, and must not keep its service from being stopped.
    Test(ServerName),
    /// A resource by its UID, for steps that touch no service.
    Object(String),
    Dictionary,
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
    /// The package's DROP, after the ledger and the service's identity have been read afresh.
    Drop {
        instance: String,
        service: ServerName,
        identity: Identity,
        owner: Option<Key>,
    },
    /// With `secret`, as that Secret's user.
    Switchover {
        instance: String,
        secret: Option<Key>,
    },
    TryLogin {
        instance: String,
        secret: Key,
    },
    ReadDictionary {
        instance: String,
        owners: Owners,
    },

    /// Asks the API server, since a watch may lag: the pod is gone or past its grace period.
    ConfirmNoPod(Key),
    /// Likewise: the YStreamService has this UID and generation, or with `None`, does not
    /// declare `service`.
    ConfirmResource {
        key: Key,
        service: ServerName,
        expected: Option<(String, i64)>,
    },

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
    /// Writes the capture credentials, less their trailing newline, into the Secret `copy`.
    TrimSecret {
        from: Key,
        to: Key,
        copy: Value,
    },
    Create {
        kind: Kind,
        key: Key,
        object: Value,
    },
    Replace {
        kind: Kind,
        key: Key,
        object: Value,
    },
    Delete(Ref),
}

impl Step {
    pub fn call(instance: &str, service: &ServerName, call: Call) -> Self {
        Self::Call { instance: instance.into(), service: service.clone(), call }
    }

    /// Steps of one name share their back-off.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Call { call, .. } => call.procedure(),
            Self::Drop { .. } => "DROP",
            Self::Switchover { .. } => "SWITCHOVER",
            Self::TryLogin { .. } => "the login",
            Self::ReadDictionary { .. } => "reading the dictionary",
            Self::ConfirmNoPod(_) | Self::ConfirmResource { .. } => "a last check",
            Self::Finalizer { .. } | Self::MarkFinished(..) => "updating the resource",
            Self::CheckPod { .. } | Self::Create { kind: Kind::Pod, .. } => "the capture pod",
            Self::TrimSecret { .. } => "the trimmed copy of the Secret",
            Self::Create { kind, .. } | Self::Replace { kind, .. } => kind.names().1,
            Self::Delete(_) => "a deletion",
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
        self.changes().is_some() || matches!(self, Self::Create { .. } | Self::Replace { .. } | Self::Delete(_))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { instance, service, call } => write!(f, "{} on {instance}", call.text(service)),
            Self::Drop { instance, service, .. } => write!(f, "{} on {instance}", Call::Drop.text(service)),
            Self::Switchover { instance, .. } => write!(f, "ALTER DATABASE SWITCHOVER on {instance}"),
            Self::Create { kind, key, .. } => write!(f, "create {kind} {}", key.name),
            Self::Replace { kind, key, .. } => write!(f, "update {kind} {}", key.name),
            Self::Delete(object) => write!(f, "delete {} {}", object.kind, object.key.name),
            other => f.write_str(other.name()),
        }
    }
}

/// Why a step failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("{}", .0.with_cure())]
    Database(#[from] DbError),
    /// The API server said no, and will again.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
    /// Things are no longer as the plan saw them.
    #[error("{0}")]
    Outdated(String),
}

/// A job's end: the index of the step that failed, and why.
pub type Outcome = Result<(), (usize, Fault)>;

/// A Kubernetes event.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub about: Ref,
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}
