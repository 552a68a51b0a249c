//! A resource's service is gone, and a new one would be a gap that the user has not accepted.

use super::{Label, Obstacle, Reason, Who};
use crate::plan::{ledger::End, resource::Resource};

#[derive(Clone, Debug)]
pub struct Lost {
    /// The one that is lost.
    pub incarnation: i64,
    pub how: How,
}

#[derive(Clone, Debug)]
pub enum How {
    /// It was dropped for a higher `incarnation`, which was then lowered again.
    Lowered,
    /// It was dropped for an earlier resource of this name.
    Dropped(End),
    /// A rule or a maintenance dropped it under this resource.
    Expired(End),
    /// The hosts reach another database now.
    InOtherDatabase {
        name_is_taken: bool,
    },
    /// A failover took it, and brought back an earlier service of that name.
    ReplacedByEarlier,
    ReplacedByUnmanaged,
    /// The database was restored to a time before the service was created.
    InRestore,
    /// By a manual DROP, a failover, or a restore that left no other trace.
    Removed,
    /// Only the status remembers it.
    NotInLedger,
}

impl Lost {
    pub fn of(self, resource: &Resource) -> Obstacle {
        Obstacle::Loss(Who::of(resource), self.into())
    }

    pub(super) fn label(&self) -> Label {
        match self.how {
            How::Expired(_) => Reason::Expired.stalled(),
            _ => Reason::ServiceLost.stalled(),
        }
    }
}
