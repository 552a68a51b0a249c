//! What is wrong with a resource's capture pod, or with its other children.

use super::{Label, Obstacle, Reason, Who};
use crate::{
    api::{Key, Kind, Ref},
    plan::resource::{Part, Resource},
    yashan::names::Ident,
};

#[derive(Clone, Debug)]
pub enum PodObstacle {
    /// Another resource's child has the name that this one's needs.
    NameTaken {
        kind: Kind,
        key: Key,
        owner: String,
    },
    SecretUnread(Key),
    SecretUnusable {
        problem: String,
    },
    SecretReserved(Reserved),
    /// With the YAS code, and with the user if that code proves that there is one.
    LoginRefused {
        secret: Key,
        user: Option<Ident>,
        code: u32,
    },
    /// No pod is made, because of that obstacle.
    NoPod(Obstacle),
    /// The pod should be replaced, but a new one could not start.
    NextLacks {
        change: PodChange,
        part: Part,
    },
    PastGracePeriod,
    /// With Kubernetes' words, as are the next.
    Stuck(String),
    Ended(String),
    KeepsFailing(Crash),
}

/// A pod would get a Secret that the operator itself logs in with.
#[derive(Clone, Debug)]
pub struct Reserved {
    pub secret: String,
    pub by: Reserver,
}

#[derive(Clone, Debug)]
pub enum Reserver {
    /// This database, or one of its maintenances.
    Here(Ref),
    /// Another, as the controller has described it.
    Elsewhere(String),
}

/// Why a pod is replaced.
#[derive(Clone, Debug)]
pub enum PodChange {
    Deleted,
    Ended(String),
    Pin,
    CaptureRemoved,
    Template,
    /// The content of something that it follows under `restartOnChange`.
    Content(String),
    /// The same, if it is not known which content the pod has.
    UnknownContent(String),
    RestartAsked,
}

/// The last sign that a client fails.
#[derive(Clone, Debug, Default)]
pub enum Crash {
    Exit(String),
    PodEnded(String),
    #[default]
    Restart,
}

impl PodObstacle {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Pod(Who::of(resource), self.into())
    }

    pub(super) fn label(&self) -> Label {
        match self {
            Self::NameTaken { .. } => Reason::Conflict.stalled(),
            Self::SecretUnread(_) => Reason::KubernetesUnavailable.waiting(),
            Self::SecretUnusable { .. } => Reason::CredentialsMissing.stalled(),
            Self::SecretReserved(_) => Reason::InvalidSpec.stalled(),
            Self::LoginRefused { .. } => Reason::CredentialsRejected.stalled(),
            Self::NoPod(obstacle) => obstacle.label(),
            Self::NextLacks { .. } => Reason::PodRefused.stalled(),
            Self::PastGracePeriod => Reason::PodTerminating.waiting(),
            Self::Stuck(_) | Self::KeepsFailing(_) => Reason::CaptureFailing.stalled(),
            Self::Ended(_) => Reason::CaptureFailing.waiting(),
        }
    }
}
