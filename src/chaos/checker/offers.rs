//! Notes when a client may have read from a service.

use yasim_model::ServiceTruth;

use super::{
    name::{Means, Offer, UnsentOffer},
    record::Checker,
    shown::Shown,
};
use crate::{
    chaos::cluster::Cluster,
    plan::{
        resource::Resource,
        step::{Job, Manifest, Step},
    },
    yashan::call::Call,
};

impl Checker {
    /// A client may read from it from now on.
    pub(super) fn offer(&mut self, service: &ServiceTruth, resource: &Resource) {
        let incarnation = self.history(service).incarnation.unwrap_or(resource.spec.incarnation);
        let offers = &mut self.name_mut(&service.name).offers;
        offers.last = Some(Offer { service: service.created, uid: resource.meta.id.uid.clone(), incarnation });
        offers.given_up = false;
        offers.unsent = None;
        offers.resources.insert(resource.key().clone());
    }

    /// A started service is open to any client once its resource has no pod, and to a pod that is left over. A move or
    /// an adoption passes an offer on.
    pub(super) fn show_access(&mut self, resource: &Resource, service: &ServiceTruth, cache: &Cluster, shown: &Shown) {
        let Some(incarnation) = self.history(service).incarnation else { return };
        let name = self.name_mut(&service.name);
        if !shown.primary || !name.owners.contains_key(resource.key()) {
            return;
        }
        let has_pod = cache.pods.values().any(|live| live.service == resource.name);
        let open = service.instance.is_some() && (resource.spec.capture.is_none() || has_pod);
        if open {
            name.offers.open_in = Some(incarnation);
        }
        if open || name.offers.last_was_of(service) {
            name.offers.resources.insert(resource.key().clone());
        }
    }

    /// Whether a client could once read under this resource from a service of another name.
    pub(super) fn has_offered_another_name(&self, resource: &Resource) -> bool {
        self.names
            .iter()
            .any(|(name, record)| *name != resource.name.0 && record.offers.resources.contains(resource.key()))
    }

    /// The operator saves a claim or an offer before its job, which may then never run.
    pub fn planned(&mut self, job: &Job, resource: &Resource) {
        if job.steps.iter().any(|step| matches!(step, Step::Call { call: Call::Create { .. }, .. })) {
            self.name_mut(&resource.name.0).last_owned = None;
        }
        for step in &job.steps {
            let by = match step {
                Step::Create(_, Manifest::Pod(_)) => Means::Pod,
                Step::Call { call: Call::Start, .. } if resource.spec.capture.is_none() => Means::Start,
                _ => continue,
            };
            let incarnation = resource.spec.incarnation;
            let offer = UnsentOffer { resource: resource.key().clone(), incarnation, by, dropped_by_hand: false };
            self.name_mut(&resource.name.0).offers.unsent = Some(offer);
        }
    }

    /// Whether a resource with no service would rightly have stalled for this reason, had such an offer been made.
    pub(super) fn stalls_for_unsent_offer(&self, resource: &Resource, reason: &str) -> bool {
        let spec = &resource.spec;
        self.names.iter().any(|(name, record)| {
            let Some(offer) = &record.offers.unsent else { return false };
            let may_have_been_made =
                matches!(offer.by, Means::Pod) || self.roles_have_changed || self.was_restored || offer.dropped_by_hand;
            let same_name = *name == resource.name.0;
            let same_stream = spec.incarnation <= offer.incarnation;
            let follows = match reason {
                "ServiceLost" => same_name && same_stream,
                "Conflict" => !same_name && same_stream && offer.resource == *resource.key(),
                // The next service would admit any user.
                "InvalidSpec" => same_name && spec.capture.is_none() && spec.connect_user.is_none(),
                _ => false,
            };
            may_have_been_made && follows
        })
    }
}
