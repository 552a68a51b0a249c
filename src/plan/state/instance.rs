//! What can be wrong with one instance. These are parts of obstacles.

use crate::{
    api::{Key, Span, TenantRole},
    plan::ledger::Rejections,
    yashan::{error::DbError, view::Damage},
};

/// Why an instance cannot be used at all.
#[derive(Clone, Debug)]
pub struct Absence {
    pub instance: String,
    pub cause: Box<Absent>,
}

#[derive(Clone, Debug)]
pub enum Absent {
    ChangingRole,
    NotOpen,
    Upgrading,
    LogicalStandby,
    HidesServices(DbError),
    /// It refuses a login that another instance accepts.
    RefusesLogin {
        refusals: Rejections,
        database: Key,
    },
    Unreadable {
        address: String,
        error: DbError,
    },
    NotListed {
        database: Key,
    },
}

/// Why a standby is not known to get the primary's redo.
#[derive(Clone, Debug)]
pub struct LinkProblem {
    pub standby: String,
    /// Where the way from the primary fails: at that standby, or at an instance that it gets its redo through.
    pub at: String,
    pub fault: Box<LinkFault>,
}

#[derive(Clone, Debug)]
pub enum LinkFault {
    CutOff,
    Damaged(Damage),
    Unreadable(DbError),
    /// It shows no link, and has no master that does.
    NoLink,
    /// With the NODE_ID of the upstream that cannot be found.
    NoUpstream(String),
}

/// Why an instance that cannot be read has to be taken as open.
#[derive(Clone, Debug)]
pub enum MayBeOpen {
    /// Only its views or its login fail.
    Answers,
    ListedByPeers,
    PeersUnreadable(DbError),
}

/// A namespace's limits allow only instances of the other role.
#[derive(Clone, Debug)]
pub struct ForbiddenRole {
    pub instance: String,
    pub allowed: TenantRole,
}

/// Why a service is not started on an instance.
#[derive(Clone, Debug)]
pub enum Unfit {
    Absent(Absence),
    Link(LinkProblem),
    RecoverOnly { instance: String },
    NoStreamPool { instance: String },
    OtherRole { instance: String, is_primary: bool },
    Forbidden(ForbiddenRole),
    Held { instance: String, maintenance: Key },
    Lags { instance: String, limit: Span },
}
