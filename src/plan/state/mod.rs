//! What the rules can say of an object, as data. `explain` has the words for each value here.
//!
//! An obstacle is a variant of the enum for its topic, with the data that its message needs. That enum's `label`
//! gives its reason, and says whether it passes by itself (`waiting`) or needs a person (`stalled`).

mod connector;
mod database;
mod dropping;
mod failure;
mod instance;
mod limit;
mod loss;
mod maintenance;
mod news;
mod ownership;
mod pod;
mod run;
mod spec;
mod stage;
mod work;

pub use self::{
    connector::*, database::*, dropping::*, failure::*, instance::*, limit::*, loss::*, maintenance::*, news::*,
    ownership::*, pod::*, run::*, spec::*, stage::*, work::*,
};
pub use super::reason::{Label, Reason, Standing};
use super::resource::Resource;
use crate::{
    api::{Key, Placement},
    connect::ConnectorId,
    yashan::names::ServerName,
};

#[derive(Clone, Debug)]
pub enum State {
    Ready(Ready),
    Working(Box<Work>),
    Blocked(Obstacle),
}

/// A resource that is as declared.
#[derive(Clone, Debug)]
pub enum Ready {
    Running(Box<Running>),
    Stopped,
    /// It is declared stopped, and has never run.
    NotCreated,
}

#[derive(Clone, Debug)]
pub struct Running {
    pub instance: String,
    pub on_primary: bool,
    pub placement: Placement,
    pub client: Option<ReadyClient>,
}

#[derive(Clone, Debug)]
pub enum ReadyClient {
    Pod { name: String, attached: bool },
    Connector { id: ConnectorId, attached: bool },
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    /// Of the YashanDatabase with this key.
    Database(Key, Box<DatabaseObstacle>),
    Maintenance(Box<MaintenanceObstacle>),
    /// Of any service, with a resource or without.
    Halt(Box<HaltObstacle>),
    /// A step has failed, and the next try is not sure to work.
    Failed(Box<Failure>),
    // The rest are of one YStreamService.
    Ownership(Box<Who>, Box<OwnershipObstacle>),
    Loss(Box<Who>, Box<Lost>),
    Limit(Box<Who>, Box<LimitObstacle>),
    Spec(Box<Who>, Box<SpecObstacle>),
    Run(Box<Who>, Box<RunObstacle>),
    Pod(Box<Who>, Box<PodObstacle>),
    Connector(Box<Who>, Box<(ConnectorId, ConnectorObstacle)>),
    Deletion(Box<Who>, Box<DeletionWaits>),
}

/// The names that any message about a YStreamService may need.
#[derive(Clone, Debug)]
pub struct Who {
    pub resource: Key,
    pub service: ServerName,
    pub database: Key,
}

impl Who {
    fn of(resource: &Resource) -> Box<Self> {
        Box::new(Self {
            resource: resource.key().clone(),
            service: resource.name.clone(),
            database: resource.database.clone(),
        })
    }
}

/// A deleted resource cannot go yet.
#[derive(Clone, Debug)]
pub struct DeletionWaits {
    pub obstacle: Obstacle,
    pub leaves: Leftover,
    pub pod_is_gone: bool,
    pub suspended: bool,
}

/// What would stay in the database if the resource went now.
#[derive(Clone, Copy, Debug)]
pub enum Leftover {
    Nothing,
    Orphan,
    Retained,
}

impl DeletionWaits {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Deletion(Who::of(resource), self.into())
    }
}

impl State {
    pub fn label(&self) -> Label {
        match self {
            Self::Ready(Ready::Running(_)) => Reason::Running.ready(),
            Self::Ready(Ready::Stopped) => Reason::Stopped.ready(),
            Self::Ready(Ready::NotCreated) => Reason::NotCreated.ready(),
            Self::Working(work) => work.reason().working(),
            Self::Blocked(obstacle) => obstacle.label(),
        }
    }

    pub fn reason(&self) -> Reason {
        self.label().reason
    }

    pub fn standing(&self) -> Standing {
        self.label().standing
    }

    pub fn awaits_sources(&self) -> bool {
        matches!(self, Self::Working(work) if matches!(**work, Work::Checking(Checking::Sources)))
    }

    pub fn is_stalled(&self) -> bool {
        self.standing() == Standing::Stalled
    }
}

impl Obstacle {
    pub fn label(&self) -> Label {
        match self {
            Self::Database(_, obstacle) => obstacle.label(),
            Self::Maintenance(obstacle) => obstacle.label(),
            Self::Halt(obstacle) => obstacle.label(),
            Self::Failed(failure) => failure.label(),
            Self::Ownership(_, obstacle) => obstacle.label(),
            Self::Loss(_, lost) => lost.label(),
            Self::Limit(_, obstacle) => obstacle.label(),
            Self::Spec(_, obstacle) => obstacle.label(),
            Self::Run(_, obstacle) => obstacle.label(),
            Self::Pod(_, obstacle) => obstacle.label(),
            Self::Connector(_, about) => about.1.label(),
            Self::Deletion(_, waits) => waits.obstacle.label(),
        }
    }

    pub fn reason(&self) -> Reason {
        self.label().reason
    }

    /// Whether it is that a pass can only report, which says nothing about the object itself.
    pub fn is_about_saving(&self) -> bool {
        self.reason() == Reason::LedgerUnavailable || self.reason() == Reason::WatchFailing
    }
}

impl From<Ready> for State {
    fn from(ready: Ready) -> Self {
        Self::Ready(ready)
    }
}

impl From<Work> for State {
    fn from(work: Work) -> Self {
        Self::Working(work.into())
    }
}

impl From<Obstacle> for State {
    fn from(obstacle: Obstacle) -> Self {
        Self::Blocked(obstacle)
    }
}

impl From<Checking> for State {
    fn from(checking: Checking) -> Self {
        Work::Checking(checking).into()
    }
}

impl From<MaintenanceObstacle> for State {
    fn from(obstacle: MaintenanceObstacle) -> Self {
        Self::Blocked(obstacle.into())
    }
}
