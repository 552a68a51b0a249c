//! What has to hold before anything is done for a resource, deleted or not.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::{capture, case::Case};
use crate::{
    api::{DesiredState, condition},
    plan::{
        rules::{
            decision::{Decision, Rule, report, settled, unless},
            halt::halt,
        },
        state::{Reason, Standing, State},
        step::Subject,
    },
};

pub const STOPPED: &str = "spec.state is Stopped";

/// A YashanDatabase that is applied together with its services may arrive a moment after them.
const DATABASE_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

pub fn admit(case: Case, taken: Option<&State>) -> Rule {
    let Case { facts, resource, .. } = case;
    if facts.world.database.is_some() && !facts.allows(resource) {
        return barred(case, taken);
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

/// A resource whose namespace is not allowed can stop the service that it has, and do nothing else.
fn barred(case @ Case { facts, resource, .. }: Case, taken: Option<&State>) -> Rule {
    let own = facts
        .claim_of(resource)
        .and_then(|claim| facts.rows().find(|row| row.name == resource.name && claim.is_on(row)));
    let stops = resource.spec.state == DesiredState::Stopped && !resource.spec.suspend && facts.frozen().is_none();
    if let Some(row) = own.filter(|_| stops) {
        unless(taken.cloned())?;
        halt(facts, &case.task(Reason::Stopping, STOPPED), row)?;
    }
    let service = own.map(|row| match row.started() {
        true if resource.spec.suspend => {
            format!(". {} runs on; to stop it, set suspend: false and state: Stopped", row.name)
        }
        true => format!(". {} runs on, with nothing to repair it; spec.state: Stopped stops it", row.name),
        false => format!(". {} is stopped, and holds archives", row.name),
    });
    report(Reason::NamespaceNotAllowed.stalled(format!(
        "YashanDatabase {} does not allow namespace {}; ask its owner to add it to spec.allowedNamespaces{}",
        resource.database,
        resource.key().namespace,
        service.unwrap_or_default()
    )))
}
