//! Whether a resource may have a service: a new one, or one that is there already.
//!
//! The rules ask this before they create, adopt or move a service. `observe` asks the same to find each service's
//! successor. So a resource that is refused here blocks no Drop, unless it is in the database's own namespace.

use std::collections::BTreeMap;

use super::Holder;
use crate::{
    plan::{
        facts::{HeartbeatTable, Instance, Resources, Topology, ledger_limits, tenants},
        ledger::{Admits, Claim, Intended, Intent, Ledger},
        moves,
        resource::{ConnectUser, Resource, Wanted},
        state::{Excess, LimitObstacle, Obstacle, Origin, OwnershipObstacle, SpecObstacle},
        step::Subject,
    },
    yashan::{
        names::ServerName,
        view::{Row, Status},
    },
};

#[derive(Clone, Copy)]
pub struct Rights<'a> {
    pub primary: Instance<'a>,
    pub topology: &'a Topology<'a>,
    pub resources: &'a Resources<'a>,
    pub heartbeat: &'a HeartbeatTable<'a>,
    pub ledger: &'a Ledger,
    /// The calls that are under way, or decided.
    pub calls: &'a BTreeMap<Subject, Intent>,
}

impl<'a> Rights<'a> {
    /// For a service that no resource holds. What passes by itself, such as an old pod, is left to the rule.
    pub fn may_adopt(self, resource: &Resource, row: &Row) -> Result<(), Obstacle> {
        if row.internal {
            return Err(OwnershipObstacle::OfLogicalStandby.of(resource));
        }
        if !resource.spec.adopt {
            return Err(OwnershipObstacle::NotAskedToAdopt { origin: self.origin(resource, row) }.of(resource));
        }
        if !self.resources.allows_adoption_by(resource) {
            return Err(OwnershipObstacle::AdoptionNotAllowed.of(resource));
        }
        let wanted = self.resources.wanted(resource)?;
        self.has_room_for(resource, row)?;
        self.is_within_limits(resource, row)?;
        self.keeps_tables(resource, wanted, row)?;
        if self.primary.view.is_before_start(row) {
            return Err(SpecObstacle::AdoptsFuture { start: row.start_scn }.of(resource));
        }
        match self.ledger.claim(row) {
            Some(claim) => has_same_terms(resource, wanted, claim),
            None => Ok(()),
        }
    }

    /// For a service whose holder the resource names in `movedFrom`.
    pub fn may_move(self, resource: &Resource, row: &Row, claim: &Claim) -> Result<(), Obstacle> {
        let from = claim.owner.clone();
        if !moves::consents(claim, resource, &self.resources.by_key) {
            return Err(OwnershipObstacle::NeedsConsent { from }.of(resource));
        }
        match Holder::of_claim(&row.name, claim, self.resources) {
            Holder::Unseen => return Err(OwnershipObstacle::OwnerUnseen { from }.of(resource)),
            Holder::Resource(old) if old.spec.suspend => {
                return Err(OwnershipObstacle::OwnerSuspended { from }.of(resource));
            }
            _ => {}
        }
        let wanted = self.resources.wanted(resource)?;
        self.has_room_for(resource, row)?;
        self.is_within_limits(resource, row)?;
        // A higher one would drop the service, and a client may key its offset by it.
        if resource.spec.incarnation != claim.incarnation {
            return Err(OwnershipObstacle::OtherIncarnation { from, incarnation: claim.incarnation }.of(resource));
        }
        has_same_terms(resource, wanted, claim)
    }

    /// Whether a resource's namespace, and the ledger, can have its service beside the others.
    pub fn has_room(self, resource: &Resource) -> Result<(), Obstacle> {
        if let Some(most) = self.resources.tenant(resource.key()).and_then(|tenant| tenant.max_services)
            && self.others_in_namespace(resource) >= most.unsigned_abs() as usize
        {
            return Err(LimitObstacle::Exceeded(vec![Excess::AnotherService { most }]).of(resource));
        }
        match ledger_limits::no_room_for_claim(resource, self.ledger, self.primary, self.resources) {
            Some(crowd) => Err(LimitObstacle::LedgerFull(crowd).of(resource)),
            None => Ok(()),
        }
    }

    /// The services that a CREATE is about to add.
    pub fn coming(self) -> impl Iterator<Item = &'a ServerName> {
        self.calls.iter().filter_map(move |(subject, intent)| match subject {
            Subject::Service(name) if intent.call == Intended::Create && self.primary.view.service(name).is_none() => {
                Some(name)
            }
            _ => None,
        })
    }

    fn others_in_namespace(self, resource: &Resource) -> usize {
        let namespace = &resource.key().namespace;
        let existing = self.primary.view.rows().filter(|row| self.is_in_namespace_of(resource, row));
        let is_theirs =
            |name: &&ServerName| self.resources.naming(name).any(|other| other.key().namespace == *namespace);
        let all = existing.map(|row| &row.name).chain(self.coming().filter(is_theirs));
        all.filter(|name| **name != resource.name).count()
    }

    /// A service that stays in its namespace gives that namespace nothing new.
    fn is_in_namespace_of(self, resource: &Resource, row: &Row) -> bool {
        self.ledger.claim(row).is_some_and(|claim| claim.owner.namespace == resource.key().namespace)
    }

    fn has_room_for(self, resource: &Resource, row: &Row) -> Result<(), Obstacle> {
        if self.is_in_namespace_of(resource, row) { Ok(()) } else { self.has_room(resource) }
    }

    /// By what the service has, and not by the spec: the edit that would bring it to the spec may never be made.
    fn is_within_limits(self, resource: &Resource, row: &Row) -> Result<(), Obstacle> {
        let Some(tenant) = self.resources.tenant(resource.key()) else { return Ok(()) };
        if self.is_in_namespace_of(resource, row) {
            return Ok(());
        }
        if row.config.is_none() && (tenant.schemas.is_some() || tenant.max_parallelism.is_some()) {
            return Err(self.tables_unreadable(resource));
        }
        let mut excesses = tenants::of_service(tenant, row, self.heartbeat);
        if let Some(name) = self.topology.locate(row, self.ledger.service(row))
            && let Some(known) = self.topology.known.get(name)
        {
            excesses.extend(tenants::forbids(tenant, name, known.role).map(Excess::RunsOn));
        }
        if let Some(claim) = self.ledger.claim(row) {
            excesses.extend(tenants::admitted_user(tenant, claim));
        }
        if excesses.is_empty() { Ok(()) } else { Err(LimitObstacle::TooWideToTake(excesses).of(resource)) }
    }

    fn tables_unreadable(self, resource: &Resource) -> Obstacle {
        OwnershipObstacle::TablesUnreadable(self.primary.view.config_error.clone()).of(resource)
    }

    /// A list that was written from memory must not take tables out of a stream that somebody reads.
    fn keeps_tables(self, resource: &Resource, wanted: &Wanted, row: &Row) -> Result<(), Obstacle> {
        let Some(config) = &row.config else { return Err(self.tables_unreadable(resource)) };
        let wanted = &wanted.config.scope;
        if wanted.is_empty() {
            return Ok(());
        }
        // A service that has never been started may be waiting for its first list.
        if config.scope.is_empty() && row.status != Status::Created {
            return Err(OwnershipObstacle::WouldNarrowAllTables.of(resource));
        }
        let mut removed = config.scope.minus(wanted);
        if let Some(table) = &self.heartbeat.named {
            removed.tables.remove(table);
        }
        if removed.is_empty() {
            return Ok(());
        }
        let tables = removed.names().collect();
        Err(OwnershipObstacle::WouldRemoveTables { tables, server_id: row.identity.server_id }.of(resource))
    }

    fn origin(self, resource: &Resource, row: &Row) -> Origin {
        match self.ledger.claims.get(&row.name) {
            Some(claim) if claim.is_on(row) => Origin::Resource {
                owner: claim.owner.clone(),
                allows_move: moves::consents(claim, resource, &self.resources.by_key),
            },
            Some(claim) if claim.knows(&row.identity) => Origin::Failover,
            _ => Origin::Unknown,
        }
    }
}

/// Whether a service that is there already has the user and the start point that a spec asks for. CREATE fixes both.
pub fn has_same_terms(resource: &Resource, wanted: &Wanted, claim: &Claim) -> Result<(), Obstacle> {
    // Only its owner can have it created again.
    let incarnation = (claim.owner == *resource.key()).then_some(claim.incarnation);
    if incarnation.is_some_and(|incarnation| resource.spec.incarnation > incarnation) {
        return Ok(());
    }
    let asked = match &wanted.user {
        ConnectUser::Only(user) => Some(Admits::Only(user.to_string())),
        ConnectUser::Anyone => Some(Admits::Anyone),
        ConnectUser::Unset => None,
    };
    if let (Some(asked), Some(admits)) = (asked, &claim.admits)
        && asked != *admits
    {
        return Err(SpecObstacle::OtherConnectUser { admits: admits.clone(), incarnation }.of(resource));
    }
    if wanted.start_scn.is_some() && wanted.start_scn != claim.start_asked {
        return Err(SpecObstacle::OtherStartPoint { incarnation }.of(resource));
    }
    Ok(())
}
