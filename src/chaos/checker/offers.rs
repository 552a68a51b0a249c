//! When a client may have read, though the operator has made no START or pod for it.

use yasim_model::Truth;

use super::record::{Checker, Means, Shown, UnsentOffer, find};
use crate::{
    chaos::cluster::Cluster,
    plan::{
        resource::Resource,
        step::{Job, Manifest, Step},
    },
    yashan::call::Call,
};

impl Checker {
    /// A started service is open to any client once its resource has no pod, and to a pod that is left over. A move or
    /// an adoption passes an offer on.
    pub(super) fn show_access(&mut self, resource: &Resource, truth: &Truth, cache: &Cluster, shown: &Shown) {
        let name = &resource.name.0;
        let Some(service) = find(truth, name) else { return };
        let Some(incarnation) = self.history(service).incarnation else { return };
        if !shown.primary || !self.name(name).owners.contains_key(resource.key()) {
            return;
        }
        let has_pod = cache.pods.values().any(|live| live.service == resource.name);
        let open = service.instance.is_some() && (resource.spec.capture.is_none() || has_pod);
        let offered = self.name(name).has_offered(service);
        if open {
            self.name(name).open_in = Some(incarnation);
        }
        if open || offered {
            self.offered_by.insert((resource.key().clone(), name.clone()));
        }
    }

    /// The operator saves an offer before its job, which may then never run.
    pub fn planned(&mut self, job: &Job, resource: &Resource) {
        for step in &job.steps {
            let by = match step {
                Step::Create(_, Manifest::Pod(_)) => Means::Pod,
                Step::Call { call: Call::Start, .. } if resource.spec.capture.is_none() => Means::Start,
                _ => continue,
            };
            let offer = UnsentOffer { resource: resource.key().clone(), incarnation: resource.spec.incarnation, by };
            self.unsent_offers.insert(resource.name.0.clone(), offer);
        }
    }

    /// Whether a resource with no service would rightly have stalled for this reason, had such an offer been made.
    pub(super) fn stalls_for_unsent_offer(&self, resource: &Resource, reason: &str) -> bool {
        self.unsent_offers.iter().any(|(name, offer)| {
            let may_have_been_made = matches!(offer.by, Means::Pod) || self.roles_have_changed;
            let same_name = *name == resource.name.0;
            let (spec, same_stream) = (&resource.spec, resource.spec.incarnation <= offer.incarnation);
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
