//! The limits that a resource or its service is past: those of its namespace, the ledger and the database.

use super::{ForbiddenRole, Label, Obstacle, Reason, State, Who};
use crate::{
    api::{Placement, PlacementRole, Size, Span, TenantRole},
    plan::{
        few::Few,
        ledger::Admits,
        resource::{ConnectUser, Resource},
    },
    yashan::names::Ident,
};

#[derive(Clone, Debug)]
pub enum LimitObstacle {
    NamespaceNotAllowed(Option<Barred>),
    /// What the resource asks for is past the limits of its namespace.
    Exceeded(Vec<Excess>),
    /// What the service has that it would adopt, or get by a move, is past them.
    TooWideToTake(Vec<Excess>),
    /// What its service has is past them. The service goes on.
    Outgrown(Vec<Excess>),
    /// What its service has is past them, and is not what it last ran with. `cause` says why that is not corrected.
    NotStarted {
        excesses: Vec<Excess>,
        cause: Option<State>,
    },
    /// The ledger has no room for another claim.
    LedgerFull(Crowd),
    NoFreeSlot,
    /// Its service stays as it is, because its spec meets that obstacle.
    SpecHeld {
        obstacle: Obstacle,
        held_drop: Option<HeldDrop>,
    },
    /// Its service is not created again, because the next one would meet that obstacle.
    IncarnationHeld {
        obstacle: Obstacle,
        held_drop: HeldDrop,
    },
}

/// `spec.incarnation` was raised from this one. The drop follows as soon as somebody else lifts a limit.
#[derive(Clone, Copy, Debug)]
pub struct HeldDrop {
    pub incarnation: i64,
}

/// What becomes of the service of a namespace that is no longer allowed.
#[derive(Clone, Debug)]
pub enum Barred {
    Runs { suspended: bool, held_drop: Option<HeldDrop> },
    Stopped { held_drop: Option<HeldDrop> },
    Lost(Obstacle),
}

/// Who has too many resources whose service is gone or was refused.
#[derive(Clone, Copy, Debug)]
pub enum Crowd {
    Namespace { most: usize },
    Database { most: usize },
}

/// One limit of `spec.tenants`, and how it is passed.
#[derive(Clone, Debug)]
pub enum Excess {
    // By the spec.
    AllTables { allowed: Few<Ident> },
    Schemas { others: Few<Ident>, allowed: Few<Ident> },
    Role { asked: PlacementRole, allowed: TenantRole },
    Placement { asked: Placement, forbidden: ForbiddenRole },
    Parallelism { asked: i32, most: i32 },
    ConnectUser { asked: ConnectUser, allowed: Few<Ident> },
    IdleTimeout { asked: Span, most: Span },
    ArchiveSize { asked: Size, most: Size },
    MilderAction,
    AnotherService { most: i32 },

    // By the service.
    CapturesAll { allowed: Few<Ident> },
    Captures { others: Few<Ident>, allowed: Few<Ident> },
    HasParallelism { has: u64, most: i32 },
    TooManyServices { most: i32 },
    RunsOn(ForbiddenRole),
    CreatedFor { admits: Admits, allowed: Few<Ident> },
}

impl LimitObstacle {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Limit(Who::of(resource), self.into())
    }

    pub(super) fn label(&self) -> Label {
        match self {
            Self::NamespaceNotAllowed(_) => Reason::NamespaceNotAllowed.stalled(),
            Self::Exceeded(_)
            | Self::TooWideToTake(_)
            | Self::Outgrown(_)
            | Self::NotStarted { .. }
            | Self::LedgerFull(_) => Reason::LimitExceeded.stalled(),
            Self::NoFreeSlot => Reason::NoFreeSlot.stalled(),
            Self::SpecHeld { obstacle, .. } | Self::IncarnationHeld { obstacle, .. } => obstacle.label(),
        }
    }
}
