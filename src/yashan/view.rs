//! What one instance shows at one moment.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    call::Parameter,
    error::DbError,
    names::{Scn, ServerName},
    scope::Scope,
};

#[derive(Clone, Debug)]
pub struct View {
    /// When the reading began.
    pub at: Timestamp,
    pub database_id: String,
    pub database_name: String,
    pub role: Role,
    pub open: bool,
    /// A role change, or a cluster's reform, is under way.
    pub changing: bool,
    pub scn: Scn,
    /// The first field of RESET_POINT. It grows at a failover, and perhaps at a switchover.
    pub reset: u64,
    pub archiving: bool,
    /// Whether primary keys or all columns are logged for the whole database.
    pub logs_keys: bool,
    /// The table types for which that holds.
    pub logged_types: String,
    pub number: u32,
    pub master: bool,
    pub startup: String,
    pub version: String,
    pub settings: Settings,
    /// On a connected standby, how far behind it is. `None` is cut off, or not known.
    pub lag: Option<SignedDuration>,
    /// The numbers of the open instances of its cluster, if they could be read.
    pub open_peers: Option<Vec<u32>>,
    pub services: Result<BTreeMap<ServerName, Row>, DbError>,
    /// Why the services' tables and parameters could not be read.
    pub config_error: Option<DbError>,
    /// In the order of their last SCN.
    pub archives: Result<Arc<[Archive]>, DbError>,
}

/// What changes seldom enough to be read once a poll.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub cluster: bool,
    pub shared_nothing: bool,
    /// `group-node`, without the endpoint.
    pub node_id: String,
    pub stream_pool: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Primary,
    Standby,
    LogicalStandby,
}

impl View {
    pub fn service(&self, name: &ServerName) -> Option<&Row> {
        self.services.as_ref().ok()?.get(name)
    }

    /// Its row for the service that `row` describes, and not for another of that name.
    pub fn same(&self, row: &Row) -> Option<&Row> {
        self.service(&row.name).filter(|own| own.identity == row.identity)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.services.iter().flat_map(BTreeMap::values)
    }

    /// Whether it has everything that the primary had at `moment`.
    pub fn has_replayed(&self, moment: Timestamp) -> bool {
        self.role == Role::Primary || self.lag.is_some_and(|lag| self.at - lag >= moment)
    }
}

/// Tells a service from a later one of the same name. The database cannot tag a service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub database_id: String,
    pub server_id: i64,
    pub create_time: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Created,
    Started,
    /// Shows only on the instance where a client is attached, or TEST works.
    Running,
    Stopped,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Created, Self::Started, Self::Running, Self::Stopped];

    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "CREATED",
            Self::Started => "STARTED",
            Self::Running => "RUNNING",
            Self::Stopped => "STOPPED",
        }
    }
}

/// One service.
#[derive(Clone, Debug)]
pub struct Row {
    pub name: ServerName,
    pub identity: Identity,
    pub status: Status,
    /// The starting node, as `group-node`. Means nothing unless the service is started.
    pub node_id: String,
    pub start_scn: Scn,
    /// Where parsing would resume. Archives are held from here on.
    pub restart_scn: Scn,
    pub capture_scn: Option<Scn>,
    /// The position that the client last acknowledged.
    pub applied: String,
    /// The last error on this instance. A crashed client leaves one, so it is no failure by itself.
    pub error: String,
    /// The database's own, for a logical standby.
    pub internal: bool,
    pub config: Option<Arc<Config>>,
    pub sent: Option<Sent>,
}

impl Row {
    pub fn started(&self) -> bool {
        matches!(self.status, Status::Started | Status::Running)
    }

    /// Where the stream stands, for a message.
    pub fn position(&self) -> String {
        match Scn::of_position(&self.applied) {
            Some(_) => format!("position {}", self.applied),
            None => format!("SCN {}, with nothing acknowledged", self.restart_scn),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub scope: Scope,
    pub parameters: BTreeMap<Parameter, u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sent {
    pub records: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Archive {
    pub thread: u32,
    pub sequence: u64,
    pub last_scn: Scn,
    pub bytes: u64,
    pub deleted: bool,
}

/// The view and the parameter may or may not carry the endpoint: `1-2` or `1-2:2`.
pub fn node_id(text: &str) -> String {
    text.split(':').next().unwrap_or_default().trim().to_owned()
}
