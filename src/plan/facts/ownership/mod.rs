//! Whose a service is. Every rule that adopts, moves, keeps or drops a service asks [`Ownership`].

mod rights;

pub use self::rights::{Rights, has_same_terms};
use super::{Facts, Resources};
use crate::{
    api::{self, Tenant},
    plan::{
        ledger::{Claim, Ledger},
        resource::Resource,
        state::{DropBlocker, NamedAs, Until},
    },
    yashan::{names::ServerName, view::Row},
};

#[derive(Clone, Copy)]
pub struct Ownership<'w> {
    pub holder: Holder<'w>,
    /// Another resource that has come for the service.
    pub successor: Option<Successor<'w>>,
    /// Those of the namespace that holds the service, or last held it.
    pub limits: Option<&'w Tenant>,
}

#[derive(Clone, Copy)]
pub enum Holder<'w> {
    Resource(&'w Resource),
    /// Its resource may exist, but this installation cannot see or read it.
    Unseen,
    // Its resource is gone.
    Retained,
    Deleted,
    Orphaned,
    /// The ledger has no claim on it.
    Nobody,
    LogicalStandby,
}

/// A resource that names a service, or names its holder in `movedFrom`.
#[derive(Clone, Copy)]
pub struct Successor<'w> {
    pub resource: &'w Resource,
    pub bid: Bid,
    /// It wants to adopt a service whose name differs from this one's only in a way that a person would overlook.
    pub is_misspelt: bool,
}

/// How far a successor keeps a service from being dropped. No bid puts off a tenant limit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bid {
    /// It cannot take the service now, but the holder's team wants it to. That outlasts the holder's own deletion and
    /// its grace. It gives way to a Drop, and to a disk that fills.
    ByConsent,
    /// It could take the service now, or the database's owner has written it.
    Binding,
}

impl<'w> Ownership<'w> {
    /// `claim` is the one on this very service.
    pub fn new(row: &Row, claim: Option<&Claim>, successor: Option<Successor<'w>>, resources: &Resources<'w>) -> Self {
        let holder = match claim {
            _ if row.internal => Holder::LogicalStandby,
            Some(claim) => Holder::of_claim(&row.name, claim, resources),
            None => Holder::Nobody,
        };
        Self { holder, successor, limits: claim.and_then(|claim| resources.tenant(&claim.owner)) }
    }

    /// The resource that declares the service.
    pub fn owner(self) -> Option<&'w Resource> {
        self.holder.resource()
    }

    /// The successor that the database's owner has to respect.
    pub fn binding_successor(self) -> Option<&'w Resource> {
        self.successor.filter(|successor| successor.bid == Bid::Binding).map(|successor| successor.resource)
    }

    /// As a status says it.
    pub fn kind(self) -> api::Ownership {
        match self.holder {
            Holder::Resource(_) | Holder::Unseen => api::Ownership::Managed,
            Holder::Retained => api::Ownership::Retained,
            Holder::Deleted => api::Ownership::Deleted,
            Holder::Orphaned => api::Ownership::Orphaned,
            Holder::Nobody => api::Ownership::Unmanaged,
            Holder::LogicalStandby => api::Ownership::LogicalStandby,
        }
    }
}

impl<'w> Holder<'w> {
    /// A claim may be on a name that has no service: before its CREATE, and after its end.
    pub fn of_claim(name: &ServerName, claim: &Claim, resources: &Resources<'w>) -> Self {
        // A resource of that key may have been made again, for another service.
        if let Some(resource) = resources.get(&claim.owner).filter(|resource| resource.name == *name) {
            Self::Resource(resource)
        } else if resources.unseen().contains(&claim.owner) {
            Self::Unseen
        } else if claim.retain {
            Self::Retained
        } else if claim.deleted {
            Self::Deleted
        } else {
            Self::Orphaned
        }
    }

    pub fn resource(self) -> Option<&'w Resource> {
        match self {
            Self::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    /// Whether it has a resource, or may have.
    pub fn is_declared(self) -> bool {
        matches!(self, Self::Resource(_) | Self::Unseen)
    }
}

/// Whether another resource has taken this one's service over. Once that one goes, as when a rename is
/// reverted before the old resource was pruned, this one may have the service back. Not before, or two resources that
/// name each other would exchange it forever.
pub fn has_moved_away(resource: &Resource, resources: &Resources, ledger: &Ledger) -> bool {
    let Some(claim) = ledger.claims.get(&resource.name) else { return false };
    if !claim.moves.left.contains(resource.key()) {
        return false;
    }
    let owner_stays = match Holder::of_claim(&resource.name, claim, resources) {
        Holder::Resource(owner) => !owner.meta.deleting,
        holder => holder.is_declared(),
    };
    owner_stays || !ledger.is_live(&resource.name) || claim.owner.namespace != resource.key().namespace
}

impl<'w> Facts<'w> {
    /// `row` may be from any instance.
    pub fn ownership(&self, row: &Row) -> Ownership<'w> {
        let successor = self.services.get(&row.name).and_then(|service| service.successor);
        Ownership::new(row, self.ledger.claim(row), successor, &self.resources)
    }

    /// Who holds the claim on a name, whether or not its service exists.
    pub fn holder_of_name(&self, name: &ServerName) -> Holder<'w> {
        self.ledger.claims.get(name).map_or(Holder::Nobody, |claim| Holder::of_claim(name, claim, &self.resources))
    }

    pub fn has_moved_away(&self, resource: &Resource) -> bool {
        has_moved_away(resource, &self.resources, &self.ledger)
    }

    /// How long a declared service stays after its resource is deleted. `None` if it is dropped at once.
    pub fn after_deletion(&self, owner: &Resource, claim: &Claim) -> Option<Until> {
        let policy = &self.spec.garbage_collection;
        if let Some(to) = &claim.moves.to {
            Some(Until::MovedTo(to.clone()))
        } else if claim.retain {
            Some(Until::Adopted)
        } else if owner.meta.is_abandoned() {
            Some(Until::Collected)
        } else if !policy.deletion_grace.0.is_positive() {
            None
        } else if policy.dry_run {
            Some(Until::DryRunEnds)
        } else {
            Some(Until::GraceEnds(policy.deletion_grace))
        }
    }

    /// Why nobody may drop one of the primary's services with a maintenance now, if that is so.
    pub fn drop_blocker(&self, row: &Row) -> Option<DropBlocker> {
        let ownership = self.ownership(row);
        if matches!(ownership.holder, Holder::LogicalStandby) {
            return Some(DropBlocker::OfLogicalStandby);
        }
        if ownership.holder.is_declared() {
            return Some(DropBlocker::Declared { owner: self.ledger.claim(row)?.owner.clone() });
        }
        if let Some(resource) = ownership.binding_successor() {
            let as_ = match resource.moved_from() {
                Some(owner) if self.ledger.claim(row).is_some_and(|claim| claim.owner == owner) => {
                    NamedAs::MovedFrom(owner)
                }
                _ => NamedAs::Service(resource.name.clone()),
            };
            return Some(DropBlocker::Named { resource: resource.key().clone(), as_ });
        }
        self.service(row)?.assessment.present.then_some(DropBlocker::ClientPresent)
    }
}
