//! What one instance shows at one moment.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{
    call::Parameter,
    error::DbError,
    names::{Scn, ServerName},
    rows::unexpected,
    scope::Scope,
};
use crate::clock::Tick;

#[derive(Clone, Debug)]
pub struct View {
    /// When the reading began.
    pub at: Tick,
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
    pub link: Link,
    /// The numbers of the open instances of its cluster.
    pub open_peers: Result<Vec<u32>, DbError>,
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
    /// `None` if `USERENV` does not say.
    pub shared_nothing: Option<bool>,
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

/// How redo reaches an instance.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// It is no standby, and needs none.
    NotNeeded,
    /// With how far behind it is.
    Connected(SignedDuration),
    Broken,
    Unknown(DbError),
}

impl View {
    pub fn lag(&self) -> Option<SignedDuration> {
        match self.link {
            Link::Connected(lag) => Some(lag),
            _ => None,
        }
    }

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
    pub fn has_replayed(&self, moment: Tick) -> bool {
        self.role == Role::Primary || self.lag().is_some_and(|lag| self.at >= moment + lag)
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
    /// Where parsing would resume. Archives are held from here on. `None` if the position has a form
    /// that we do not know.
    pub restart_scn: Option<Scn>,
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
        match (position(&self.applied), self.restart_scn) {
            (Ok(Some(_)), _) => format!("position {}", self.applied),
            (Ok(None), Some(scn)) => format!("SCN {scn}, with nothing acknowledged"),
            _ => "a position that cannot be read".into(),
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

/// The SCN of a position, or `None` if there is none yet.
pub fn position(text: &str) -> Result<Option<Scn>, DbError> {
    match Scn::of_position(text) {
        None if text.bytes().any(|byte| !b"0-, ".contains(&byte)) => Err(unexpected("position", &text)),
        scn => Ok(scn),
    }
}
