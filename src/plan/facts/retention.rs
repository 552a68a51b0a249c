//! The limits on how long a service may be idle, and on how much it may hold.

use super::{Facts, Holder, Ownership};
use crate::{
    api::{DatabaseSpec, Size, Span, TenantRetention},
    plan::ledger::Claim,
    yashan::view::Row,
};

const IDLE: Span = Span::seconds(86_400);
/// The limit where none is set. It only reports, since nobody has asked for a drop at this size.
const SIZE: Size = Size(100 << 30);

#[derive(Clone, Copy)]
pub struct Retentions {
    /// Those of the service's resource, or of its last one, or else the database's defaults.
    pub own: TenantRetention,
    /// Those of its namespace. They hold whatever its resource says or does, unless that cannot be read.
    pub imposed: TenantRetention,
}

impl Retentions {
    pub fn new(ownership: Ownership, claim: Option<&Claim>, database: &DatabaseSpec) -> Self {
        let default = &database.default_retention;
        let given = match (ownership.owner(), claim) {
            (Some(owner), _) => &owner.spec.retention,
            (None, Some(claim)) => &claim.limits,
            (None, None) => default,
        };
        let mut own = TenantRetention {
            idle_timeout: given.idle_timeout.or(default.idle_timeout),
            max_archive_size: given.max_archive_size.or(default.max_archive_size),
            action: given.action.or(default.action),
        };
        if own.drops() {
            own.idle_timeout.get_or_insert(IDLE);
        }
        let imposed = match ownership.holder {
            Holder::Unseen => None,
            _ => ownership.limits.and_then(|tenant| tenant.retention),
        };
        Self { own, imposed: imposed.unwrap_or_default() }
    }

    /// The stricter of the two, whatever happens at each.
    pub fn idle_timeout(self) -> Span {
        [self.own.idle_timeout, self.imposed.idle_timeout].into_iter().flatten().min().unwrap_or(IDLE)
    }

    pub fn max_size(self) -> Size {
        [self.own.max_archive_size, self.imposed.max_archive_size].into_iter().flatten().min().unwrap_or(SIZE)
    }

    /// The least size at which the service is dropped.
    pub fn dropping_size(self) -> Option<Size> {
        self.dropping().filter_map(|limits| limits.max_archive_size).min()
    }

    /// The least idle time at which the service is dropped.
    pub fn dropping_idle_timeout(self) -> Option<Span> {
        self.dropping().filter_map(|limits| limits.idle_timeout).min()
    }

    fn dropping(self) -> impl Iterator<Item = TenantRetention> {
        [self.own, self.imposed].into_iter().filter(TenantRetention::drops)
    }
}

impl Facts<'_> {
    pub fn retentions(&self, row: &Row) -> Retentions {
        Retentions::new(self.ownership(row), self.ledger.claim(row), self.spec)
    }
}
