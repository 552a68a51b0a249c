//! One watched object, reduced to what a pass needs.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    api::{Database, Key, Maintenance, Meta},
    plan::{
        children::{Child, Pod},
        resource::Resource,
    },
};

#[derive(Clone)]
pub enum Item {
    Database(Arc<Database>),
    Resource(Arc<Resource>),
    Maintenance(Arc<Maintenance>),
    Pod(Arc<Pod>),
    Child(Arc<Child>),
    Ledger {
        database: Key,
        version: u64,
    },
    /// The resourceVersion of a Secret, or of any ConfigMap.
    Version(u64),
    /// One of our kinds that does not parse.
    Unreadable(Arc<Unread>),
}

pub struct Unread {
    pub meta: Meta,
    pub status: Value,
    pub error: String,
    /// The name in its `credentialsSecret`.
    pub credentials_secret: Option<String>,
    /// The name in its `caSecret`.
    pub ca_secret: Option<String>,
}

impl Item {
    /// The database that a YStreamService or a maintenance refers to.
    pub(super) fn referent(&self) -> Option<Key> {
        match self {
            Self::Resource(resource) => Some(resource.database.clone()),
            Self::Maintenance(maintenance) => Some(maintenance.meta.key().sibling(&maintenance.spec.database_ref.name)),
            _ => None,
        }
    }

    /// Our own writes of a status or the ledger call for no pass. A maintenance's status does: its
    /// next step waits for it.
    pub(super) fn same_for_a_pass(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Database(a), Self::Database(b)) => a.meta == b.meta,
            (Self::Resource(a), Self::Resource(b)) => a.meta == b.meta,
            (Self::Maintenance(a), Self::Maintenance(b)) => a == b,
            (Self::Pod(a), Self::Pod(b)) => a == b,
            (Self::Child(a), Self::Child(b)) => a == b,
            (Self::Version(a), Self::Version(b)) => a == b,
            (Self::Ledger { .. }, Self::Ledger { .. }) => true,
            (Self::Unreadable(a), Self::Unreadable(b)) => a.meta == b.meta,
            _ => false,
        }
    }

    /// The name in a database's or a maintenance's `credentialsSecret`.
    pub fn credentials_secret(&self) -> Option<&str> {
        match self {
            Self::Database(database) => Some(&database.spec.credentials_secret.name),
            Self::Maintenance(maintenance) => Some(&maintenance.spec.credentials_secret.as_ref()?.name),
            Self::Unreadable(unread) => unread.credentials_secret.as_deref(),
            _ => None,
        }
    }

    /// The name in a database's `caSecret`.
    pub fn ca_secret(&self) -> Option<&str> {
        match self {
            Self::Database(database) => Some(&database.spec.ca_secret.as_ref()?.name),
            Self::Unreadable(unread) => unread.ca_secret.as_deref(),
            _ => None,
        }
    }
}
