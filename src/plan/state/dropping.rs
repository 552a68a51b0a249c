//! Why a service is dropped, and why it is not.

use crate::{
    api::{Key, Size, Span},
    plan::ledger::Cause,
    yashan::names::ServerName,
};

/// A rule that collects a service, with its limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DropRule {
    Deleted {
        grace: Span,
    },
    /// Its resource has vanished, and `deletionGrace` is the longer of the two graces.
    OrphanedUnderDeletionGrace {
        grace: Span,
    },
    Orphaned {
        grace: Span,
    },
    /// One of these graces is cut short.
    DiskFilling {
        capacity: Capacity,
    },
    Unmanaged {
        timeout: Span,
    },
    Idle {
        timeout: Span,
        set_by: SetBy,
    },
    Size {
        limit: Size,
        set_by: SetBy,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetBy {
    /// Or a rule of the database, which depends on what the resource says and on whether it exists.
    Resource,
    /// The limits of its namespace, which no resource can change.
    Tenant,
}

impl DropRule {
    pub fn cause(self) -> Cause {
        match self {
            Self::Deleted { .. } => Cause::Deleted,
            Self::OrphanedUnderDeletionGrace { .. } | Self::Orphaned { .. } => Cause::Orphaned,
            Self::DiskFilling { .. } => Cause::DiskFilling,
            Self::Unmanaged { .. } => Cause::Unmanaged,
            Self::Idle { .. } => Cause::Idle,
            Self::Size { .. } => Cause::Size,
        }
    }

    pub fn set_by(self) -> SetBy {
        match self {
            Self::Idle { set_by, .. } | Self::Size { set_by, .. } => set_by,
            _ => SetBy::Resource,
        }
    }
}

/// Why no rule is on its way to dropping a service.
#[derive(Clone, Debug)]
pub enum Kept {
    // No rule applies to it.
    OfLogicalStandby,
    Retained,
    NotCovered,
    OnlyWarns,
    NamedBy(Key),
    OwnerUnseen,
    OwnerSuspended,
    OwnerBarred,
    OwnerIsBeingDeleted,
    // It is within the limits of its rule.
    ClientAttached,
    InUse,
    WithinSize,
    // Its use cannot be judged.
    Unobserved,
    Uncounted,
    DatabaseSuspended,
    DatabaseOnlyObserved,
    Maintenance(Key),
}

/// Why a collection that had begun is called off.
#[derive(Clone, Copy, Debug)]
pub enum Spared {
    ClientPresent,
    DryRun,
    AnnouncedAgain,
    UseUnknown,
    RuleNoLongerApplies,
    SentAtLastMoment,
    InstanceUnreachable,
    StartedByHand,
}

/// Why nobody may drop a service with a maintenance now.
#[derive(Clone, Debug)]
pub enum DropBlocker {
    OfLogicalStandby,
    Declared {
        owner: Key,
    },
    /// That resource may be about to take it over.
    Named {
        resource: Key,
        as_: NamedAs,
    },
    ClientPresent,
}

#[derive(Clone, Debug)]
pub enum NamedAs {
    Service(ServerName),
    MovedFrom(Key),
}

/// Why a maintenance refuses to drop one of the services that it names.
#[derive(Clone, Debug)]
pub enum DropRefusal {
    Blocked(DropBlocker),
    NoSuchService { near: Option<ServerName> },
    MayBeAnother,
    HadClient,
    PositionMoved,
}

/// The room for held archives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Capacity {
    Given(Size),
    /// Other files share a disk group, so this figure keeps moving.
    DiskGroup(Size),
}

impl Capacity {
    pub fn size(self) -> Size {
        match self {
            Self::Given(size) | Self::DiskGroup(size) => size,
        }
    }
}
