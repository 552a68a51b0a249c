//! A Debezium connector in Kafka Connect, as the operator reads it. There is no I/O here, and no password.

pub mod redact;
pub mod settings;
pub mod status;
pub mod tables;

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

pub use self::{
    settings::{Changes, Settings},
    status::{Offset, RunState},
};
use crate::{
    api::{ConnectorSpec, Key},
    clock::Tick,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ConnectorId {
    pub name: String,
    pub home: Home,
}

/// How a connector is steered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Home {
    /// Through the REST API of this entry of the database's `kafkaConnect`.
    Rest(String),
    /// Through a KafkaConnector in this namespace.
    Strimzi(String),
}

impl ConnectorId {
    pub fn new(spec: &ConnectorSpec, resource: &Key) -> Self {
        let home = match &spec.kafka_connect {
            Some(cluster) => Home::Rest(cluster.clone()),
            None => Home::Strimzi(resource.namespace.clone()),
        };
        Self { name: spec.name.clone(), home }
    }

    pub fn is_strimzi(&self) -> bool {
        matches!(self.home, Home::Strimzi(_))
    }
}

impl fmt::Display for ConnectorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.home {
            Home::Rest(_) => write!(f, "connector {}", self.name),
            Home::Strimzi(_) => write!(f, "KafkaConnector {}", self.name),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Reading {
    /// When it ended.
    pub at: Tick,
    /// `Ok(None)` if there is no such connector.
    pub found: Result<Option<Connector>, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Connector {
    pub settings: Arc<Settings>,
    pub state: RunState,
    /// Read after `state`. So if that is stopped, this is final.
    pub offset: Offset,
    /// Another YashanDatabase that has an instance at its address.
    pub other_database: Option<Key>,
}

/// What the operator can do to a connector.
#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Stop,
    Configure(Changes),
    /// Makes the changes first, if there are any.
    Resume(Changes),
    /// Restarts what has failed. Only the REST API has this.
    Restart,
    /// With the mark for [`Offset::ResetFor`].
    ResetOffsets(String),
}

/// Why a request about a connector has failed. Its message has no password.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ConnectError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// The next try may well work.
    Passing,
    Refused,
    /// Kafka Connect has tried the connector's login, and the database has refused it. Each try counts toward a lock.
    LoginRefused,
}

impl ConnectError {
    pub fn passing(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Passing, message: message.into() }
    }
}
