//! A service that passes from one resource to another.

use yasim_model::{Database, Millis, ServiceTruth};

use super::{
    record::{Checker, find},
    verdict::Breach,
};
use crate::{api::Ref, chaos::cluster::Cluster, plan::resource::Resource};

impl Checker {
    /// Whether the operator may now move a service to this resource. A move takes no call.
    pub(super) fn may_move(&mut self, resource: &Resource, cache: &Cluster) -> bool {
        let name = self.name(&resource.name.0);
        let Some(from) = resource.moved_from().filter(|from| name.owners.contains_key(from)) else { return false };
        if cache.resources.get(&from).is_some_and(|it| !it.meta.deleting) {
            name.left.insert(from, None);
        }
        true
    }

    /// Notes when a resource that may have lost its service is first shown to be going, in a pass that has its
    /// ledger. Nothing else tells the operator that a service has left that resource.
    pub fn show_leavers(&mut self, cache: &Cluster, now: Millis) {
        let forgotten = self.forgotten.last().map_or(0, |(_, crash)| *crash);
        let unsaved = |at: Millis| self.forgotten.iter().any(|(saved, _)| *saved < at && at <= forgotten);
        for (key, gone_at) in self.names.values_mut().flat_map(|name| &mut name.left) {
            if cache.resources.get(key).is_none_or(|it| it.meta.deleting) && gone_at.is_none_or(unsaved) {
                *gone_at = Some(now);
            }
        }
    }

    /// Whether its service may have been moved away from it, so that it has no more say.
    pub(super) fn may_have_left(&self, resource: &Resource) -> bool {
        let gone_at = self.names.get(&resource.name.0).and_then(|name| name.left.get(resource.key()));
        gone_at.is_some_and(|at| at.is_none_or(|at| at > self.saved_at || self.forgot(at)))
    }

    /// An event with the reason `Moved`.
    pub fn check_move(&mut self, database: &Database, cluster: &Cluster, cache: &Cluster, about: &Ref) {
        let (truth, resource) = (database.truth(), &cache.resources[&about.key]);
        let (name, Some(service)) = (&resource.name.0, find(&truth, &resource.name.0)) else { return };
        let old = resource.moved_from().filter(|from| self.name(name).owners.contains_key(from));
        let suspended = old
            .as_ref()
            .and_then(|from| cache.resources.get(from))
            .is_some_and(|it| it.spec.suspend && it.name == resource.name);
        if old.is_none() || suspended {
            self.verdicts.fail(Breach::NotOurs, format!("{name} is moved to {}", about.key.name));
        }
        if cluster.pods.values().any(|live| live.service.0 == *name && live.owner.key != about.key) {
            self.verdicts.fail(Breach::SecondPod, format!("{name} is moved while its old pod exists"));
        }
        let offered = self.name(name).has_offered(service);
        self.owned(service, resource, database.now());
        self.history(service).marked = true;
        if offered {
            self.offer(service, resource);
        }
    }

    /// Whether nothing can be in the way of its move, so that it has to have happened.
    pub(super) fn has_to_move(&mut self, resource: &Resource, service: Option<&ServiceTruth>) -> bool {
        let Some((from, service)) = resource.moved_from().zip(service) else { return false };
        let (left, marked) = (self.may_have_left(resource), self.history(service).marked);
        let spec = &resource.spec;
        let same_start = spec.start_scn.is_none() || spec.start_scn == self.history(service).start_asked;
        let name = self.name(&resource.name.0);
        let alone = name.owners.keys().all(|key| *key == from || key == resource.key());
        // The service may admit another user.
        let fits = same_start && spec.connect_user.is_none();
        fits && marked && alone && !left && !name.meddled && name.owners.get(&from).is_some_and(|it| it.certain)
    }
}
