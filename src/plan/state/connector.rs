//! What is wrong with a resource's connector.

use k8s_openapi::jiff::Timestamp;

use super::{Label, Obstacle, Reason, Who};
use crate::{
    api::Key,
    connect::ConnectorId,
    plan::{few::Few, resource::Resource},
    yashan::names::Scn,
};

#[derive(Clone, Debug)]
pub enum ConnectorObstacle {
    // It cannot be steered.
    Unread,
    UnknownCluster,
    Unreadable(String),
    Missing,
    OtherService(Option<String>),
    /// Its address is an instance of this YashanDatabase.
    OtherDatabase(Key),
    /// Only the database's own namespace may bring a connector here from any address.
    UnknownAddress,

    // Its configuration differs from the service.
    LacksTables(Few<String>),
    UnclearList,
    OtherList(&'static str),
    /// It does not follow the instance.
    FixedAddress(&'static str),
    /// It has no value for this key, and this one is safe.
    UnsafeDefault(&'static str, &'static str),
    OldOffsets(Option<Scn>),
    /// The key that says where that is.
    OldHistory(&'static str),
    /// An edit of the tables waits because of that.
    HoldsEdit(Box<Self>),
    /// The spec names this connector, and the earlier one is kept because of that.
    NotTakenOver(Box<Self>),

    // It does not run.
    Paused,
    StoppedByOther,
    Failed {
        cause: String,
        restarts: u8,
        next: Timestamp,
    },
    LoginRefused(Option<String>),
    /// Strimzi cannot stop it, for this cause.
    Rejected(String),
}

impl ConnectorObstacle {
    pub fn of(self, resource: &Resource, connector: &ConnectorId) -> Obstacle {
        Obstacle::Connector(Who::of(resource), Box::new((connector.clone(), self)))
    }

    pub(super) fn label(&self) -> Label {
        match self {
            Self::Unread => Reason::Checking.working(),
            Self::UnknownCluster => Reason::InvalidSpec.stalled(),
            Self::Unreadable(_) => Reason::ConnectorFailing.waiting(),
            Self::Missing => Reason::ConnectorMismatch.waiting(),
            Self::OtherService(_)
            | Self::OtherDatabase(_)
            | Self::UnknownAddress
            | Self::LacksTables(_)
            | Self::UnclearList
            | Self::OtherList(_)
            | Self::FixedAddress(_)
            | Self::UnsafeDefault(..)
            | Self::OldOffsets(_)
            | Self::OldHistory(_) => Reason::ConnectorMismatch.stalled(),
            Self::HoldsEdit(cause) | Self::NotTakenOver(cause) => cause.label(),
            Self::Paused | Self::StoppedByOther => Reason::ConnectorStopped.stalled(),
            Self::Failed { restarts: 0 | 1, .. } => Reason::ConnectorFailing.waiting(),
            Self::Failed { .. } | Self::LoginRefused(_) | Self::Rejected(_) => Reason::ConnectorFailing.stalled(),
        }
    }
}
