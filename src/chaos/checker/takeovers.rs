//! How a resource comes to own a service: by making it, by adoption, or by a move from another resource.

use yasim_model::{Database, Millis, ServiceTruth};

use super::{name::Owner, record::Checker, tables::has_more, truth::find, verdict::Breach};
use crate::{
    api::{DeletionPolicy, Key, Ref},
    chaos::cluster::Cluster,
    plan::resource::Resource,
};

impl Checker {
    /// The operator has made or taken a service for this resource.
    pub(super) fn owned(&mut self, service: &ServiceTruth, resource: &Resource, now: Millis) {
        let planned = resource.spec.deletion_policy;
        let later = self.name(&service.name).policies.get(resource.key()).filter(|(_, since)| *since > now);
        let (policy, policy_since) = later.copied().unwrap_or((planned, now));
        // Taking a deleted resource's service undoes that deletion only once the taker has its finalizer.
        let name = self.name(&service.name);
        let was_deleted = name.last_owned == Some(service.created) && name.owners.values().any(Owner::is_deleted);
        let owner = Owner {
            policy,
            policy_since,
            was_retained: [planned, policy].contains(&DeletionPolicy::Retain),
            shown_at: now,
            certain: true,
            deleted_at: (was_deleted && !resource.meta.has_finalizer()).then_some(now),
        };
        self.name_mut(&service.name).owners = [(resource.key().clone(), owner)].into();
        self.name_mut(&service.name).last_owned = Some(service.created);
        let history = self.history_mut(service);
        history.incarnation = Some(resource.spec.incarnation);
        history.highest_incarnation = history.highest_incarnation.max(resource.spec.incarnation);
    }

    /// An event with the reason `Adopted`.
    pub fn check_adoption(&mut self, database: &Database, cache: &Cluster, about: &Ref) {
        let truth = database.truth();
        let resource = &cache.resources[&about.key];
        let name = &resource.name.0;
        let Some(service) = find(&truth, name) else { return };
        if !resource.spec.adopt || self.is_surely_anothers(service, resource, cache) {
            self.verdicts.fail(Breach::NotOurs, format!("{name} is adopted by {}", about.key.name));
        }
        if has_more(service, &resource.spec) {
            self.verdicts.fail(Breach::WrongScope, format!("{name} is adopted by a resource that has fewer tables"));
        }
        self.owned(service, resource, database.now());
        let history = self.history_mut(service);
        history.marked = true;
        history.start_asked.clone_from(&resource.spec.start_scn);
        self.offer(service, resource);
    }

    /// Whether another resource owns the service, and still declares it.
    fn is_surely_anothers(&self, service: &ServiceTruth, adopter: &Resource, cache: &Cluster) -> bool {
        let owners = &self.name(&service.name).owners;
        // One of the two is the adopter itself, as a candidate.
        if !self.history(service).marked || owners.len() != 2 {
            return false;
        }
        let mut others = owners.keys().filter(|key| *key != adopter.key()).filter_map(|key| cache.resources.get(key));
        others.any(|other| other.name == adopter.name && !self.may_have_left(other))
    }

    /// The resource that this one names in `movedFrom`, if that may own the service.
    fn moves_from_owner(&self, resource: &Resource) -> Option<Key> {
        resource.moved_from().filter(|from| self.name(&resource.name.0).owners.contains_key(from))
    }

    /// Returns whether the operator may now move a service to this resource. A move takes no call, so from then on
    /// the service may have left its owner.
    pub(super) fn show_mover(&mut self, resource: &Resource, cache: &Cluster) -> bool {
        let Some(from) = self.moves_from_owner(resource) else { return false };
        if cache.resources.get(&from).is_some_and(|old| !old.meta.deleting) {
            self.name_mut(&resource.name.0).left.insert(from, None);
        }
        true
    }

    /// Notes when a resource that may have lost its service is first shown to be going, in a pass that has its
    /// ledger. Nothing else tells the operator that a service has left that resource.
    pub fn show_leavers(&mut self, cache: &Cluster, now: Millis) {
        for name in self.names.values_mut() {
            for (key, gone_at) in &mut name.left {
                let going = cache.resources.get(key).is_none_or(|old| old.meta.deleting);
                if going && gone_at.is_none_or(|at| self.crashes.span(at)) {
                    *gone_at = Some(now);
                }
            }
        }
    }

    /// Whether its service may have been moved away from it, so that it has no more say.
    pub(super) fn may_have_left(&self, resource: &Resource) -> bool {
        let Some(gone_at) = self.name(&resource.name.0).left.get(resource.key()) else { return false };
        gone_at.is_none_or(|at| at > self.saved_at || self.forgot(at))
    }

    /// An event with the reason `Moved`.
    pub fn check_move(&mut self, database: &Database, cluster: &Cluster, cache: &Cluster, about: &Ref) {
        let truth = database.truth();
        let resource = &cache.resources[&about.key];
        let name = &resource.name.0;
        let Some(service) = find(&truth, name) else { return };
        let allowed = match self.moves_from_owner(resource) {
            Some(from) => !cache.resources.get(&from).is_some_and(|old| old.spec.suspend && old.name == resource.name),
            None => false,
        };
        if !allowed {
            self.verdicts.fail(Breach::NotOurs, format!("{name} is moved to {}", about.key.name));
        }
        if cluster.pods.values().any(|live| live.service.0 == *name && live.owner.key != about.key) {
            self.verdicts.fail(Breach::SecondPod, format!("{name} is moved while its old pod exists"));
        }
        self.owned(service, resource, database.now());
        self.history_mut(service).marked = true;
        if self.name(name).offers.last_was_of(service) {
            self.offer(service, resource);
        }
    }

    /// Whether nothing can be in the way of its move, so that it has to have happened.
    pub(super) fn has_to_move(&self, resource: &Resource, service: &ServiceTruth) -> bool {
        let Some(from) = resource.moved_from() else { return false };
        let spec = &resource.spec;
        let history = self.history(service);
        let name = self.name(&resource.name.0);
        let same_start = spec.start_scn.is_none() || spec.start_scn == history.start_asked;
        // The service may admit another user than one that the spec names.
        let fits = same_start && spec.connect_user.is_none();
        let alone = name.owners.keys().all(|key| *key == from || key == resource.key());
        let owner_is_clear = history.marked && name.is_surely_owned_by(&from) && alone && !name.meddled;
        fits && owner_is_clear && !self.may_have_left(resource)
    }
}
