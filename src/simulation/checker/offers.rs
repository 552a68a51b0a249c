//! Offers that the operator has planned, and may have saved, but has not carried out.

use super::record::{Checker, Means, UnsentOffer};
use crate::{
    plan::{
        resource::Resource,
        step::{Job, Manifest, Step},
    },
    yashan::call::Call,
};

impl Checker {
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
