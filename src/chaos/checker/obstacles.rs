//! A maintenance that cannot go on stops nothing, and none stops a suspended service unasked.

use yasim_model::{ServiceTruth, Truth};

use super::record::{Checker, Shown};
use crate::{
    api::{Maintenance, Operation, SuspendedServices, UnmanagedServices},
    chaos::cluster::Cluster,
};

impl Checker {
    /// Notes each maintenance that is shown with nothing in its way.
    pub(super) fn show_obstacles(&mut self, truth: &Truth, cache: &Cluster, shown: &Shown) {
        for maintenance in cache.maintenances.values() {
            let spec = &maintenance.spec;
            // Where a service runs may not be known, which matters if only some instances are held.
            let certain = spec.operation != Operation::Failover && spec.instances.is_empty() && shown.primary;
            if !certain || !truth.services.iter().any(|it| self.blocks(it, maintenance, cache)) {
                self.unblocked.insert(maintenance.meta.id.uid.clone());
            }
            for service in truth.services.iter().filter(|_| spec.suspended_services == SuspendedServices::Stop) {
                self.history(service).overridden = true;
            }
        }
    }

    fn blocks(&mut self, service: &ServiceTruth, maintenance: &Maintenance, cache: &Cluster) -> bool {
        let (spec, history) = (&maintenance.spec, self.history(service));
        let (theirs, marked) = (history.incarnation.is_none(), history.marked);
        let name = self.name(&service.name);
        let owner = name.owners.keys().next().filter(|_| marked && name.owners.len() == 1 && !name.meddled);
        let suspended = owner
            .and_then(|key| cache.resources.get(key))
            .is_some_and(|it| it.spec.suspend && *it.name.0 == *service.name);
        let refused = (theirs && name.owners.is_empty() && spec.unmanaged_services == UnmanagedServices::Block)
            || (suspended && spec.suspended_services == SuspendedServices::Block);
        refused && service.instance.is_some() && !service.logical_standby
    }
}
