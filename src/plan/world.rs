//! Everything that one pass knows about one database.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    children::{Child, Pod},
    ledger::{Ledger, Rejections},
    resource::Resource,
    step::Subject,
};
use crate::{
    api::{Database, Key, Kind, Maintenance},
    yashan::{dictionary::Dictionary, error::DbError, view::View},
};

#[derive(Clone)]
pub struct World {
    /// When the observation began. Everything below was read no earlier.
    pub now: Timestamp,
    /// When this process began to lead. Its predecessor's last calls may still land after that.
    pub leading_since: Timestamp,
    pub intervals: Intervals,
    pub key: Key,
    /// `None` only if the API server says that there is none.
    pub database: Option<Arc<Database>>,
    /// Other YashanDatabases that claim a DATABASE_ID, and are no copies.
    pub others: Vec<Arc<Database>>,
    /// The YStreamServices that refer to it, the oldest first.
    pub resources: Vec<Arc<Resource>>,
    /// Owners in the ledger that may exist, but that this installation cannot see or read.
    pub unseen: BTreeSet<Key>,
    /// The oldest first.
    pub maintenances: Vec<Arc<Maintenance>>,
    pub ledger: Result<Option<Ledger>, String>,
    /// Whether the ledger's ConfigMap carries our finalizer.
    pub ledger_protected: bool,
    /// Why the database's Secrets cannot be used as they are now.
    pub secret_problem: Option<String>,
    /// The user that the operator logs in as.
    pub user: Option<String>,
    pub rejections: Option<Rejections>,
    pub views: BTreeMap<String, Result<Arc<View>, DbError>>,
    pub dictionary: Option<Arc<Dictionary>>,
    pub pods: BTreeMap<Key, Arc<Pod>>,
    pub children: BTreeMap<(Kind, Key), Arc<Child>>,
    /// The Secrets that resources and maintenances name, or what is wrong with each.
    pub secrets: BTreeMap<Key, Result<SecretFacts, String>>,
    /// Subjects that had a job under way when the observation began.
    pub busy: BTreeSet<Subject>,
    /// The API server is too busy for new services. Those that exist go on as ever.
    pub crowded: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Intervals {
    /// Between writes of figures that keep moving.
    pub figures: SignedDuration,
    /// Between checks of the tables.
    pub preflight: SignedDuration,
    /// Steps that follow one another faster than this share one write of a status.
    pub progress: SignedDuration,
}

/// What the planner may know of a Secret.
#[derive(Clone, Debug, PartialEq)]
pub struct SecretFacts {
    /// Changes with the credentials. Salted with the Secret's UID, so that it gives nothing away to
    /// someone who cannot read the Secret.
    pub fingerprint: String,
    pub ends_in_newline: bool,
}

impl SecretFacts {
    pub fn new(uid: &str, values: [&str; 2]) -> Self {
        Self {
            fingerprint: super::text::digest(&serde_json::json!([uid, values])),
            ends_in_newline: values.iter().any(|value| value.ends_with(['\n', '\r'])),
        }
    }
}
