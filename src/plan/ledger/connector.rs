//! What the ledger holds for the connector that reads a service.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::history::is_default;
use crate::connect::ConnectorId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Steered {
    #[serde(flatten)]
    pub id: ConnectorId,
    /// It is saved before the stop. Without it, a stopped connector is somebody else's to resume.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pause: Option<Pause>,
    /// Its offsets and its schema history are from an earlier service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale: bool,
    /// The digest of the address and the list that we last resumed it with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub given: Option<String>,
    /// The digest of the name that we gave its schema history.
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Option<String>,
    /// The database has refused its login. This is the digest of the retry annotation at that time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub restarts: Option<Restarts>,
}

/// How far our stop of a connector has got. Kafka Connect shows the result of each request only later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pause {
    Stopping,
    Stopped,
    Resuming,
}

/// Our restarts of a failed task, each soon after the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restarts {
    pub count: u8,
    pub last: Timestamp,
    /// The digest of the retry annotation at that time.
    pub retry: String,
}

impl Steered {
    pub fn new(id: ConnectorId) -> Self {
        Self { id, pause: None, stale: false, given: None, history: None, refused: None, restarts: None }
    }
}
