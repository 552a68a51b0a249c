//! What the simulator says is really so, and what it has been asked. SCNs are strings, as in the operator's statuses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The simulator's user for the operator.
pub const ADMIN: &str = "YSTREAM_ADMIN";

/// A login, a package call or a role change.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Call {
    pub instance: String,
    pub procedure: String,
    pub args: Vec<Option<String>>,
    /// The number of the YAS code that it was refused with.
    pub error: Option<u32>,
    pub user: String,
    /// Milliseconds since the Unix epoch.
    pub at: i64,
}

impl Call {
    /// Whether it is a package call or a switchover of the operator.
    pub fn is_operators(&self) -> bool {
        self.user == ADMIN && self.procedure != "LOGIN"
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct State {
    pub nodes: Vec<Node>,
    pub services: Vec<Service>,
    /// The calls that wait for `release`.
    pub held: Vec<Call>,
    /// How many queries have named each view.
    pub reads: BTreeMap<String, u64>,
    /// The rows that all queries were answered with.
    pub rows: u64,
    /// How many updates of a heartbeat table have found a row.
    pub updates: u64,
    /// The instance that took the last of them.
    pub last_update: Option<String>,
    /// Changes that a client has missed.
    pub gaps: Vec<Anomaly>,
    /// Changes that a client has got twice.
    pub repeats: Vec<Anomaly>,
}

impl State {
    #[track_caller]
    pub fn node(&self, name: &str) -> &Node {
        self.nodes.iter().find(|node| node.name == name).expect("the topology has that instance")
    }

    pub fn service(&self, name: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.name == name)
    }

    pub fn reads_of(&self, view: &str) -> u64 {
        self.reads.get(view).copied().unwrap_or(0)
    }

    /// How often an instance has been read. Each pass of the operator asks each instance for its services once.
    pub fn readings(&self) -> u64 {
        self.reads_of("V$YSTREAM_SERVER")
    }
}

/// An instance.
#[derive(Clone, Debug, Deserialize)]
pub struct Node {
    pub name: String,
    /// `PRIMARY` or `STANDBY`.
    pub role: String,
    pub current_scn: String,
    /// The number of open sessions of each user who has any.
    pub sessions: BTreeMap<String, u32>,
    pub queries: u64,
    pub archive_bytes: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub id: i64,
    pub name: String,
    #[serde(rename = "type")]
    pub type_: String,
    /// `CREATED`, `STARTED`, `RUNNING` or `STOPPED`.
    pub status: String,
    pub force_stopped: bool,
    /// Where it is started.
    pub instance: Option<String>,
    /// The instance that its client is attached to.
    pub client: Option<String>,
    pub connect_user: Option<String>,
    pub tables: Vec<String>,
    pub schemas: Vec<String>,
    /// The tables whose changes a client would get.
    pub captures: Vec<String>,
    pub parameters: BTreeMap<String, i64>,
    /// No other service ever has the same.
    pub create_scn: String,
    pub start_scn: String,
    /// As of the last checkpoint.
    pub acknowledged: Option<String>,
}

/// A break in a stream, as its client has reported it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Anomaly {
    pub service: String,
    pub text: String,
}
