//! What has happened, for a Kubernetes event or an entry in a stream's history.

use k8s_openapi::jiff::Timestamp;

use super::{DropRule, Spared};
use crate::{
    api::{Key, Ref, Size, Span},
    connect::ConnectorId,
    plan::{
        few::Few,
        ledger::{End, Gap},
    },
    yashan::names::{Scn, ServerName},
};

/// An event, and the object that gets it.
#[derive(Clone, Debug)]
pub struct Told {
    pub about: Ref,
    pub news: Box<News>,
}

#[derive(Clone, Debug)]
pub enum News {
    // A stream.
    /// The service follows one that a client may have read from.
    NewStream {
        service: ServerName,
        earlier: Option<End>,
    },
    StartSkipped {
        error: String,
        start: Scn,
    },
    StartNotVerified,
    FoundMoved {
        service: ServerName,
        from: String,
        to: String,
    },
    GapOpened {
        service: ServerName,
        gap: Gap,
    },
    GapAcknowledged(Gap),
    FilterChanged,
    /// The spec no longer names a connector that we have stopped.
    ConnectorLeftStopped(ConnectorId),
    /// `removes_later` says that the removals wait for a job of their own.
    ScopeChanging {
        change: ScopeChange,
        removes_later: bool,
    },

    // Its owner.
    Handover {
        service: ServerName,
        handover: Handover,
    },
    /// A deleted resource leaves its service to the one that gets this event.
    LeftToSuccessor {
        resource: Key,
        service: ServerName,
    },
    Outlives(Outlives),
    /// A deleted YashanDatabase leaves these in the database.
    ServicesLeft {
        database: Key,
        services: Vec<ServerName>,
    },

    // Its collection.
    NearSizeLimit {
        service: ServerName,
        size: Size,
        limit: Size,
        dry_run: bool,
    },
    CollectionDue(DropWarning),
    WouldCollect {
        service: ServerName,
        position: String,
        frees: Option<Size>,
        rule: DropRule,
    },
    CollectionCancelled {
        service: ServerName,
        why: Spared,
    },
}

impl News {
    pub fn about(self, object: &Ref) -> Told {
        Told { about: object.clone(), news: self.into() }
    }
}

#[derive(Clone, Debug)]
pub struct ScopeChange {
    pub added: Few<String>,
    pub removed: Few<String>,
    /// The service had no list before.
    pub from_all_tables: bool,
}

/// A resource has taken over a service that was there already.
#[derive(Clone, Debug)]
pub enum Handover {
    Adopted { from: Option<Key>, position: String },
    Moved { from: Key, to: Key, position: String },
}

/// A service stays, though its resource was deleted.
#[derive(Clone, Debug)]
pub struct Outlives {
    pub resource: Key,
    pub service: ServerName,
    pub database: Key,
    pub position: String,
    pub until: Until,
    /// A tenant limit drops it, whatever `until` says.
    pub is_limited: bool,
}

#[derive(Clone, Debug)]
pub enum Until {
    MovedTo(Key),
    Adopted,
    /// As an orphan.
    Collected,
    DryRunEnds,
    GraceEnds(Span),
}

#[derive(Clone, Debug)]
pub struct DropWarning {
    pub service: ServerName,
    pub at: Timestamp,
    pub rule: DropRule,
    pub dry_run: bool,
    pub is_started: bool,
    pub is_declared_stopped: bool,
}

/// What `observe` has seen happen to a stream.
#[derive(Clone, Debug)]
pub enum Happened {
    Begun {
        incarnation: i64,
        from_spec: bool,
    },
    /// It had been dropped, or was another life's.
    ExistsAgain,
    /// It had been found lost.
    FoundAgain,
    Dropped(End),
    LeftInOtherDatabase {
        database_id: String,
    },
    Vanished,
    TakenByRestore,
    TakenByFailover {
        primary: String,
        lost_redo: bool,
    },
    /// Somebody else has changed its scope, which now lacks these.
    ScopeChangedByOthers {
        removed: Few<String>,
    },
}
