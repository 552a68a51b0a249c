//! The YashanDatabase: whether anything in it may be changed, and what keeps it from going.

use super::{Facts, Holder, Instance};
use crate::{
    api::{Database, DatabaseSpec, Key, Meta, Ref},
    plan::{
        ledger::{Epoch, Ledger, Rejections},
        resource::Resource,
        state::{DatabaseObstacle, Obstacle},
    },
    yashan::names::ServerName,
};

pub struct DatabaseFacts<'w> {
    pub key: &'w Key,
    pub object: Option<&'w Database>,
    /// Without an object, every field has its default.
    pub spec: &'w DatabaseSpec,
    /// Why it is not worked on at all.
    pub refusal: Option<Obstacle>,
    /// The ledger was written for another YashanDatabase, as after a restore.
    pub restored: Option<Obstacle>,
    /// Why the ledger cannot be written now, or may not be.
    pub unsaved: Option<Obstacle>,
    /// Why no login is being tried.
    pub login_problem: Option<Obstacle>,
    pub rejections: Option<&'w Rejections>,
    pub ledger_is_readable: bool,
    /// Only its finalizer keeps the ConfigMap.
    pub ledger_is_deleted: bool,
    /// The ledger as the last pass left it, before this one's readings were taken in.
    pub earlier_ledger: Option<&'w Ledger>,
    /// Its spec has had time enough to work.
    pub is_overdue: bool,
}

impl<'w> DatabaseFacts<'w> {
    pub fn meta(&self) -> Option<&'w Meta> {
        self.object.map(|database| &database.meta)
    }

    pub fn is_deleted(&self) -> bool {
        self.meta().is_some_and(|meta| meta.deleting)
    }

    /// Why it is only observed, if it is.
    pub fn only_observed(&self) -> Option<Obstacle> {
        if let Some(obstacle) = self.refusal.as_ref().or(self.restored.as_ref()) {
            return Some(obstacle.clone());
        }
        self.spec.suspend.then(|| DatabaseObstacle::Suspended.of(self.key))
    }

    /// Why nothing in it may be changed now, if that is so.
    pub fn frozen(&self) -> Option<Obstacle> {
        self.only_observed().or_else(|| self.unsaved.clone())
    }

    /// What a service's events are about: its resource, or else the database.
    pub fn events_go_to(&self, owner: Option<&'w Resource>) -> Option<&'w Ref> {
        owner.map(|owner| &owner.meta).or(self.meta()).map(|meta| &meta.id)
    }
}

pub struct Election<'w> {
    /// The instance whose catalogue is the truth and that takes configuration calls, or why there is none.
    pub result: Result<Instance<'w>, Obstacle>,
    /// A primary that is not believed, because a failover has left it behind.
    pub left_behind: Option<&'w str>,
}

impl<'w> Election<'w> {
    pub fn primary(&self) -> Option<Instance<'w>> {
        self.result.as_ref().ok().copied()
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.result.as_ref().err().cloned()
    }
}

impl<'w> Facts<'w> {
    pub fn abnormal(&self) -> Option<Obstacle> {
        let primary = self.primary().filter(|primary| primary.view.abnormal)?;
        Some(DatabaseObstacle::Abnormal { primary: primary.name.into() }.of(self.database.key))
    }

    pub fn epoch(&self, instance: Instance) -> Epoch {
        instance.epoch(self.primary().map_or(self.ledger.reset, |primary| primary.view.reset))
    }

    /// The resources that a deleted YashanDatabase waits for.
    pub fn dependants(&self) -> impl Iterator<Item = &'w Resource> {
        self.resources.all().filter(|resource| self.resources.allows(resource) || self.claim_of(resource).is_some())
    }

    /// The services that a deleted YashanDatabase waits for: their resources are gone, and their drops are to come.
    pub fn awaited_drops(&self) -> Vec<&ServerName> {
        let waits = self.database.meta().is_some_and(|meta| meta.deleting && !meta.is_abandoned());
        if !waits || self.database.restored.is_some() {
            return Vec::new();
        }
        let is_awaited = |name: &&ServerName| {
            self.ledger.is_live(name) && matches!(self.holder_of_name(name), Holder::Deleted | Holder::Orphaned)
        };
        self.ledger.claims.keys().filter(is_awaited).collect()
    }

    /// Whether the YashanDatabase is deleted, and nothing needs it any more or it is told not to wait.
    pub fn may_leave(&self) -> bool {
        let is_needed = || self.dependants().next().is_some() || !self.awaited_drops().is_empty();
        match self.database.meta() {
            Some(meta) => meta.deleting && (meta.is_abandoned() || !is_needed()),
            None => !is_needed(),
        }
    }
}
