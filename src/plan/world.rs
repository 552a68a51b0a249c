//! Everything that one pass has read about one database.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::SignedDuration;

use super::{
    children::{Child, Pod, SecretFacts, Stamp},
    ledger::{Ledger, Rejections},
    resource::{Part, Resource},
    state::OldPicture,
    step::Subject,
};
use crate::{
    api::{Database, Key, Kind, Maintenance, Meta, Source},
    clock::Clock,
    connect::{ConnectorId, Reading},
    yashan::{dictionary::Dictionary, error::DbError, view::View},
};

#[derive(Clone)]
pub struct World {
    /// When the observation began. Everything below was read no earlier.
    pub clock: Clock,
    pub intervals: Intervals,
    pub key: Key,
    /// What the watches have given is too old to act on. A plan then only reports.
    pub old_picture: Option<OldPicture>,
    /// `None` only if the API server says that there is none.
    pub database: Option<Arc<Database>>,
    /// Other YashanDatabases that claim the same DATABASE_ID.
    pub others: Vec<Arc<Database>>,
    /// The YStreamServices that refer to it, the oldest first.
    pub resources: Vec<Arc<Resource>>,
    /// Owners in the ledger that may exist, but that this installation cannot see or read.
    pub unseen: BTreeSet<Key>,
    /// The oldest first.
    pub maintenances: Vec<Arc<Maintenance>>,
    pub ledger: Result<Option<Arc<Ledger>>, String>,
    pub storage: Storage,
    /// Why the database's Secrets cannot be used as they are now.
    pub secret_problem: Option<String>,
    /// The user that the operator logs in as.
    pub user: Option<String>,
    pub rejections: Option<Rejections>,
    pub refusing: BTreeMap<String, Rejections>,
    pub views: BTreeMap<String, Result<Arc<View>, DbError>>,
    pub dictionary: Option<Arc<Dictionary>>,
    pub pods: BTreeMap<Key, Arc<Pod>>,
    pub children: BTreeMap<(Kind, Key), Arc<Child>>,
    /// They are read beside the passes, so a reading may be as old as a poll.
    pub connectors: BTreeMap<ConnectorId, Reading>,
    /// The Secrets that resources and maintenances name, or what is wrong with each.
    pub secrets: BTreeMap<Source, Result<SecretFacts, String>>,
    /// The ConfigMaps and Secrets that pods follow under `restartOnChange`, as far as they exist and could be read.
    pub followed: BTreeMap<Part, Stamp>,
    /// The resources whose Secrets and ConfigMaps have not all been read. They are read beside the passes, and only
    /// for a resource that has a claim, or is in [`Memory::served`](super::memory::Memory).
    pub unread: BTreeSet<Key>,
    /// The Secrets that a capture pod would get, and that any database or maintenance names, with which one.
    /// `None` if it is a CA that cannot be read now, and so may hold nothing secret.
    pub reserved: BTreeMap<Key, Option<String>>,
    /// The UIDs of the resources whose last status could not be written.
    pub unwritable: BTreeSet<String>,
    /// Subjects that had a job under way when the observation began.
    pub busy: BTreeSet<Subject>,
    /// The API server is too busy for new services. Those that exist go on as ever.
    pub crowded: bool,
}

/// How the ledger's ConfigMap stands to [`World::ledger`].
#[derive(Clone, Debug, Default)]
pub struct Storage {
    /// It carries our finalizer.
    pub protected: bool,
    /// Somebody has deleted it, and that finalizer keeps it.
    pub deleted: bool,
    /// It lacks what was seen while it could not be written, or the metadata that `spec.children` asks for.
    pub behind: bool,
    /// Why it cannot be written now. A plan then only reports.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Intervals {
    /// Between writes of figures that keep moving.
    pub figures: SignedDuration,
    /// Between checks of the tables, at most.
    pub preflight: SignedDuration,
    /// How old such a check may be that lets a service be created.
    pub fresh: SignedDuration,
    /// Steps that follow one another faster than this share one write of a status.
    pub progress: SignedDuration,
    /// How long a package call waits for its answer.
    pub call: SignedDuration,
    /// How long a CREATE or a DROP that got none may still land.
    pub late_call: SignedDuration,
}

impl World {
    /// One in which nothing has been read yet.
    pub fn new(key: Key, clock: Clock) -> Self {
        Self {
            clock,
            intervals: Intervals {
                figures: SignedDuration::from_mins(5),
                preflight: SignedDuration::from_mins(3),
                fresh: SignedDuration::from_secs(30),
                progress: SignedDuration::from_secs(1),
                call: SignedDuration::from_mins(1),
                late_call: SignedDuration::from_mins(15),
            },
            key,
            old_picture: None,
            database: None,
            others: Vec::new(),
            resources: Vec::new(),
            unseen: BTreeSet::new(),
            maintenances: Vec::new(),
            ledger: Ok(None),
            storage: Storage::default(),
            secret_problem: None,
            user: None,
            rejections: None,
            refusing: BTreeMap::new(),
            views: BTreeMap::new(),
            dictionary: None,
            pods: BTreeMap::new(),
            children: BTreeMap::new(),
            connectors: BTreeMap::new(),
            secrets: BTreeMap::new(),
            followed: BTreeMap::new(),
            unread: BTreeSet::new(),
            reserved: BTreeMap::new(),
            unwritable: BTreeSet::new(),
            busy: BTreeSet::new(),
            crowded: false,
        }
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_ref().ok()?.as_deref()
    }

    /// Whether a resource's namespace may use the database.
    pub fn admits(&self, resource: &Resource) -> bool {
        self.database.as_ref().is_some_and(|database| database.spec.allows(&self.key, &resource.key().namespace))
    }

    pub fn admitted(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().map(|resource| &**resource).filter(|resource| self.admits(resource))
    }

    /// The database, its maintenances and its resources.
    pub fn metas(&self) -> impl Iterator<Item = &Meta> {
        let others = self.database.iter().map(|it| &it.meta).chain(self.maintenances.iter().map(|it| &it.meta));
        others.chain(self.resources.iter().map(|it| &it.meta))
    }
}
