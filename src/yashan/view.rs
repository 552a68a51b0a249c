//! What one instance shows at one moment.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{
    archives::Archives,
    call::Parameter,
    clean_up::CleanUp,
    error::DbError,
    names::{Naming, Scn, ServerName},
    rows::{unexpected, word},
    scope::Scope,
};
use crate::{
    api::{Mode, Size},
    clock::Tick,
};

#[derive(Clone, Debug)]
pub struct View {
    /// When the reading began.
    pub at: Tick,
    pub database_id: String,
    pub database_name: String,
    pub role: Role,
    pub open: bool,
    /// It is open only for an upgrade.
    pub upgrading: bool,
    /// A role change, or a cluster's reform, is under way.
    pub changing: bool,
    /// It is a primary that refuses writes, as with a full archive disk.
    pub abnormal: bool,
    pub scn: Scn,
    /// The first field of RESET_POINT. It grows at a failover, and perhaps at a switchover.
    pub reset: u64,
    pub archiving: bool,
    /// The supplemental logging of the whole database.
    pub logging: Logging,
    /// The table types for which that holds.
    pub logged_types: String,
    pub number: u32,
    pub master: bool,
    pub startup: String,
    pub version: String,
    pub settings: Settings,
    pub link: Link,
    /// On a cascade standby, the NODE_ID of the standby that sends it redo.
    pub upstream: Option<String>,
    /// The roles of the operator's user. One that is new counts only from the next login.
    pub roles: Option<BTreeSet<String>>,
    /// The numbers of the open instances of its cluster.
    pub open_peers: Result<Vec<u32>, DbError>,
    pub services: Result<BTreeMap<ServerName, Row>, DbError>,
    /// Why the services' tables and parameters could not be read.
    pub config_error: Option<DbError>,
    pub archives: Archives,
}

/// How much of a row is logged when it is updated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Logging {
    #[default]
    None,
    /// The key and the changed columns.
    Keys,
    All,
}

/// What changes seldom enough to be read once a poll.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub cluster: bool,
    /// `None` if `USERENV` does not say.
    pub shared_nothing: Option<bool>,
    /// `group-node`, without the endpoint.
    pub node_id: String,
    pub naming: Naming,
    /// `STREAM_POOL_SIZE` is 0.
    pub lacks_stream_pool: bool,
    /// `ENABLE_SEPARATE_DUTY`.
    pub separate_duties: bool,
    /// `None` if the parameters do not say.
    pub clean_up: Option<CleanUp>,
    /// The free space in the disk group that has the archives. `None` if they are in none.
    pub archive_room: Option<Result<Size, DbError>>,
    /// `STANDBY_RECOVER_ONLY`.
    pub recover_only: bool,
    /// Whether it is a container database. `None` if that cannot be read.
    pub container: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Primary,
    Standby,
    LogicalStandby,
}

impl Role {
    pub(super) fn from_cell(text: &str) -> Result<Self, DbError> {
        let roles = [("PRIMARY", Self::Primary), ("STANDBY", Self::Standby), ("LOGICAL STANDBY", Self::LogicalStandby)];
        word("DATABASE_ROLE", text, &roles)
    }
}

/// What an instance shows of its own link. A cascade standby's ends at its upstream.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// It is no standby, and needs none.
    NotNeeded,
    /// With how far behind it is.
    Connected(SignedDuration),
    Broken,
    /// It may be connected, and replays nothing.
    Damaged(Damage),
    /// It shows no link at all, as an instance of a standby cluster may that is not the master.
    Absent,
    Unknown(DbError),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Damage {
    NeedRepair,
    RedoMismatch,
}

impl View {
    /// The table types whose primary keys, or all columns, are logged for the whole database.
    pub fn logged_for_database(&self) -> impl Iterator<Item = &str> {
        let types = if self.logging == Logging::None { "" } else { &self.logged_types };
        types.split([',', ' ']).filter(|kind| !kind.is_empty())
    }

    /// What the database logs for every table of this type.
    pub fn logging_of(&self, kind: &str) -> Logging {
        if self.logged_types.contains(kind) { self.logging } else { Logging::None }
    }

    pub fn service(&self, name: &ServerName) -> Option<&Row> {
        self.services.as_ref().ok()?.get(name)
    }

    /// The services whose names a person would take for this one.
    pub fn similar(&self, name: &ServerName) -> impl Iterator<Item = &Row> {
        self.rows().filter(move |row| row.name != *name && row.name.resembles(name))
    }

    /// Whether the database has yet to reach the service's start point.
    pub fn is_before_start(&self, row: &Row) -> bool {
        self.scn < row.start_scn
    }

    /// Its row for the service that `row` describes, and not for another of that name.
    pub fn same(&self, row: &Row) -> Option<&Row> {
        self.service(&row.name).filter(|own| own.identity == row.identity)
    }

    /// Whether a view that it needs, or could use, was closed to the session that read it.
    pub fn was_denied(&self) -> bool {
        let link = if let Link::Unknown(error) = &self.link { Some(error) } else { None };
        let errors = [self.services.as_ref().err(), self.config_error.as_ref(), self.archives.as_ref().err(), link];
        errors.into_iter().flatten().any(DbError::is_denial)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.services.iter().flat_map(BTreeMap::values)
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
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
        self.into()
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
    /// When its list of tables was read. A long one may be older than the view.
    pub listed_at: Tick,
    pub sent: Option<Sent>,
}

impl Row {
    pub fn started(&self) -> bool {
        matches!(self.status, Status::Started | Status::Running)
    }

    /// The SCN up to which the client has acknowledged, or else the start. `None` if that cannot be read.
    pub fn acknowledged(&self) -> Option<Scn> {
        position(&self.applied).ok().map(|scn| scn.unwrap_or(self.start_scn))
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
    /// In mysql mode, the same as the database lists it. `scope` is then in upper case.
    pub spelled: Option<Scope>,
    pub parameters: BTreeMap<Parameter, u64>,
}

impl Config {
    /// The scope as the database lists it.
    pub fn entries(&self) -> &Scope {
        self.spelled.as_ref().unwrap_or(&self.scope)
    }

    pub fn set_entries(&mut self, entries: Scope, mode: Mode) {
        (self.scope, self.spelled) = match mode {
            Mode::Yashan => (entries, None),
            Mode::Mysql => (entries.in_upper_case(), Some(entries)),
        };
    }

    /// The entries that stand for a part of the scope.
    pub fn entries_of(&self, part: &Scope) -> Scope {
        let Some(spelled) = &self.spelled else { return part.clone() };
        let tables = spelled.tables.iter().filter(|name| part.tables.contains(&name.in_upper_case()));
        let schemas = spelled.schemas.iter().filter(|schema| part.schemas.contains(&schema.in_upper_case()));
        Scope { tables: tables.collect(), schemas: schemas.cloned().collect() }
    }

    /// One that the view leaves out has its default.
    pub fn parameter(&self, parameter: Parameter) -> u64 {
        self.parameters.get(&parameter).copied().unwrap_or(parameter.of(&Default::default()))
    }

    /// The digest of its scope, and then each parameter.
    pub fn digest(&self) -> String {
        let mut text = self.scope.digest();
        for parameter in Parameter::ALL {
            text += &format!("/{}", self.parameter(parameter));
        }
        text
    }

    /// The reverse, with the scope that `find` gives for its digest.
    pub fn from_digest(text: &str, find: impl Fn(&str) -> Scope) -> Option<Self> {
        let mut parts = text.split('/');
        let scope = find(parts.next()?);
        let mut parameters = BTreeMap::new();
        for parameter in Parameter::ALL {
            parameters.insert(parameter, parts.next()?.parse().ok()?);
        }
        Some(Self { scope, spelled: None, parameters })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sent {
    pub records: u64,
    pub bytes: u64,
}

/// The SCN of a position, or `None` if there is none yet.
pub fn position(text: &str) -> Result<Option<Scn>, DbError> {
    if let Some(scn) = Scn::of_position(text) {
        return Ok(Some(scn));
    }
    let is_unset = text.bytes().all(|byte| b"0-, ".contains(&byte));
    if is_unset { Ok(None) } else { Err(unexpected("position", &text)) }
}
