//! A maintenance that cannot go on stops nothing, and none stops a suspended service unasked.

use yasim_model::{ServiceTruth, Truth};

use super::{record::Checker, shown::Shown};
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
            if !certain || !truth.services.iter().any(|service| self.blocks(service, maintenance, cache)) {
                self.unblocked.insert(maintenance.meta.id.uid.clone());
            }
            if spec.suspended_services == SuspendedServices::Stop {
                for service in &truth.services {
                    self.history_mut(service).overridden = true;
                }
            }
        }
    }

    fn blocks(&self, service: &ServiceTruth, maintenance: &Maintenance, cache: &Cluster) -> bool {
        if service.instance.is_none() || service.logical_standby {
            return false;
        }
        let spec = &maintenance.spec;
        let unmanaged = !self.history(service).may_be_ours() && self.name(&service.name).owners.is_empty();
        (unmanaged && spec.unmanaged_services == UnmanagedServices::Block)
            || (self.is_surely_suspended(service, cache) && spec.suspended_services == SuspendedServices::Block)
    }

    fn is_surely_suspended(&self, service: &ServiceTruth, cache: &Cluster) -> bool {
        let name = self.name(&service.name);
        if !self.history(service).marked || name.owners.len() != 1 || name.meddled {
            return false;
        }
        let mut owners = name.owners.keys().filter_map(|key| cache.resources.get(key));
        owners.any(|owner| owner.spec.suspend && *owner.name.0 == *service.name)
    }
}
