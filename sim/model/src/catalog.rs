//! What the primary stores and a standby replays.

use std::sync::Arc;

use crate::{
    Code, Instance, Name, ObjectName, Result, Scn, Scope,
    dictionary::{Dictionary, StoredTable},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Created,
    Started,
    /// Never stored: it is how one instance shows a started service that is busy there.
    Running,
    Stopped,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "CREATED",
            Self::Started => "STARTED",
            Self::Running => "RUNNING",
            Self::Stopped => "STOPPED",
        }
    }
}

/// A scope, with what decides the meaning of having no entries.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub entries: Scope,
    /// Entries that were dropped and are parsed all the same.
    pub leftover: Scope,
    /// No entries means no tables, where it otherwise means all.
    pub closed: bool,
    pub any_case: bool,
}

impl Filter {
    pub fn is_open(&self) -> bool {
        self.entries.is_empty() && !self.closed
    }

    pub fn covers(&self, table: &ObjectName) -> bool {
        let lists = if self.any_case { Scope::lists_in_any_case } else { Scope::lists };
        self.is_open() || lists(&self.entries, table) || lists(&self.leftover, table)
    }
}

/// One successful START.
#[derive(Clone, Debug)]
pub(crate) struct Start {
    pub instance: Instance,
    pub scn: Scn,
    /// The filter at that moment, which later additions do not reach by themselves.
    pub filter: Arc<Filter>,
}

#[derive(Clone, Debug)]
pub(crate) struct Service {
    pub id: i64,
    pub name: Name,
    /// The SCN of its CREATE. Unlike the id and the name, no other service ever has it.
    pub created: Scn,
    pub logical_standby: bool,
    pub connect_user: Option<Name>,
    pub start_scn: Scn,
    pub explicit_start: bool,
    pub status: Status,
    pub last_start: Option<Start>,
    pub filter: Arc<Filter>,
    /// The SCN of the latest ADD_TABLES.
    pub widened: Scn,
    /// In the order of `Parameter::ALL`.
    pub parameters: [i64; 4],
    /// The acknowledged position as of the last checkpoint.
    pub applied: Option<Scn>,
}

impl Service {
    /// The start that is in force.
    pub fn start(&self) -> Option<&Start> {
        self.last_start.as_ref().filter(|_| self.status == Status::Started)
    }

    /// Whether the start in force, or else the next one, has this table.
    pub fn parses(&self, name: &ObjectName, stored: &StoredTable) -> bool {
        let noticed = stored.announced > self.widened && self.filter.covers(name);
        noticed || self.start().map_or(&self.filter, |start| &start.filter).covers(name)
    }

    /// Where parsing would resume, and so the oldest redo that it holds.
    pub fn restart_scn(&self) -> Scn {
        self.applied.unwrap_or(self.start_scn)
    }

    pub fn wrong_status(&self) -> crate::Error {
        let (name, status) = (&self.name, self.status.name());
        Code::WRONG_STATUS.error(format!("not allowed while ystream server {name} is {status}"))
    }

    pub fn require_idle(&self) -> Result<()> {
        if self.status == Status::Started { Err(self.wrong_status()) } else { Ok(()) }
    }
}

/// Cheap to copy, since each change that a standby has yet to replay is a whole catalogue.
#[derive(Clone, Debug)]
pub(crate) struct Catalog {
    pub services: Vec<Arc<Service>>,
    pub dictionary: Arc<Dictionary>,
    pub last_id: i64,
    /// The SCN of the latest change to any service's entries.
    pub scopes_changed: Scn,
}

impl Catalog {
    /// A service that the package may touch.
    pub fn service(&self, name: &str) -> Result<&Arc<Service>> {
        match self.services.iter().find(|service| &*service.name == name) {
            None => Err(Code::NO_SUCH_SERVICE.error(format!("ystream server {name} does not exist"))),
            Some(service) if service.logical_standby => {
                Err(Code::CHECK_FAILED.error(format!("{name} belongs to a logical standby")))
            }
            Some(service) => Ok(service),
        }
    }

    pub fn created_at(&self, created: Scn) -> Option<&Arc<Service>> {
        self.services.iter().find(|service| service.created == created)
    }

    pub fn edit(&mut self, created: Scn, edit: impl FnOnce(&mut Service)) {
        if let Some(service) = self.services.iter_mut().find(|service| service.created == created) {
            edit(Arc::make_mut(service));
        }
    }
}
