//! A call of the operator's, on its way to an instance.

use std::sync::Arc;

use yasim_model::{Call, Instance};

use super::shown::Basis;
use crate::{
    api::{FINISHED, Maintenance, Meta, Operation, Ref, Retention},
    plan::resource::Resource,
};

pub struct Landing {
    pub instance: Instance,
    /// `None` is a switchover.
    pub call: Option<Call>,
    pub basis: Arc<Basis>,
    /// The object that the operator makes it for.
    pub about: Option<Ref>,
    /// It comes long after its caller has given up.
    pub is_stray: bool,
}

impl Landing {
    /// A resource's own, and the database's default for what it leaves out.
    pub(super) fn retention(&self, resource: &Resource) -> Retention {
        let own = resource.spec.retention.clone();
        let default = &self.basis.database.spec.default_retention;
        Retention {
            idle_timeout: own.idle_timeout.or(default.idle_timeout),
            action: own.action.or(default.action),
            ..own
        }
    }

    pub(super) fn is_about(&self, object: &Meta) -> bool {
        self.about.as_ref() == Some(&object.id)
    }

    /// That object as the operator was shown it, if it is a resource that names this service.
    pub(super) fn resource(&self, name: &str) -> Option<&Resource> {
        let mut resources = self.basis.resources.iter().map(Arc::as_ref);
        resources.find(|resource| self.is_about(&resource.meta) && resource.name.0 == name)
    }

    /// That object, if it is a Drop that names this service.
    pub(super) fn request(&self, name: &str) -> Option<&Maintenance> {
        let request = self.basis.maintenances.iter().find(|maintenance| self.is_about(&maintenance.meta))?;
        let named = request.spec.services.iter().any(|service| service == name);
        if named && request.meta.annotation(FINISHED).is_none() { Some(request) } else { None }
    }

    /// The maintenances that the operator was shown, and that hold instances.
    pub(super) fn drains(&self) -> impl Iterator<Item = &Maintenance> {
        self.basis.maintenances.iter().map(Arc::as_ref).filter(|maintenance| {
            maintenance.meta.annotation(FINISHED).is_none()
                && !maintenance.meta.deleting
                && maintenance.spec.operation != Operation::Drop
        })
    }
}
