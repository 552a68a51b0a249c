//! What has to hold before anything is done for a resource, deleted or not.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::{capture, case::Case};
use crate::{
    api::condition,
    plan::{
        rules::decision::{Decision, Rule, report, settled, unless},
        state::{Reason, Standing, State},
        step::Subject,
    },
};

/// A YashanDatabase that is applied together with its services may arrive a moment after them.
const DATABASE_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

pub fn admit(case: Case, taken: Option<&State>) -> Rule {
    let Case { facts, resource, .. } = case;
    if facts.world.database.is_some() && !facts.allows(resource) {
        return report(Reason::NamespaceNotAllowed.stalled(format!(
            "YashanDatabase {} does not allow namespace {}; ask its owner to add it to spec.allowedNamespaces",
            resource.database,
            resource.key().namespace
        )));
    }
    if let Some(state) = facts.frozen() {
        let until = facts.asked_at(&resource.meta) + DATABASE_PATIENCE;
        let new = condition(&resource.status.conditions, "Ready").is_none_or(|ready| {
            facts.now < until && ready.reason == state.reason.name() && !resource.status.says("Stalled")
        });
        let patient = state.reason == Reason::DatabaseNotFound && new;
        return if patient {
            Break(Decision::wait(State { standing: Standing::Waiting, ..state }, until))
        } else {
            report(state)
        };
    }
    if resource.spec.suspend {
        taken.map_or_else(|| capture::give_back(case), |_| Continue(()))?;
        return report(Reason::Suspended.waiting("spec.suspend is true"));
    }
    settled(facts, &Subject::Object(resource.meta.id.uid.clone()))?;
    // Another resource's job is none of this one's business.
    if facts.claim_of(resource).is_some() {
        unless(taken.cloned())?;
    } else if facts.ledger.claims.contains_key(&resource.name) {
        return Continue(());
    }
    settled(facts, &case.subject())
}
