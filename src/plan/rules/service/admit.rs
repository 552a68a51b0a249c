//! What has to hold before anything is done for a resource, deleted or not.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::{case::Case, clients, limits::held_drop, lost::lost};
use crate::{
    api::{DesiredState, POD_GRACE_LIMIT},
    plan::{
        rules::{
            decision::{Decision, Rule, report, settled, unless},
            halt::halt,
        },
        state::{Barred, DatabaseObstacle, LimitObstacle, Obstacle, Reason, SpecObstacle, State, Work},
        step::Subject,
        witness::Witness,
    },
};

/// A YashanDatabase that is applied together with its services may arrive a moment after them.
const DATABASE_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

pub fn admit(case: Case, taken: Option<&State>) -> Rule {
    let Case { facts, resource, .. } = case;
    if facts.resources.is_barred(resource) {
        return barred(case, taken);
    }
    if let Some(obstacle) = facts.database.frozen() {
        return frozen(case, obstacle);
    }
    if resource.spec.suspend {
        if taken.is_none() {
            clients::give_back_pod(case)?;
        }
        return report(SpecObstacle::Suspended.of(resource));
    }
    settled(facts, &Subject::Object(resource.meta.id.uid.clone()))?;
    if case.claim().is_some() {
        unless(taken.cloned())?;
    } else if facts.ledger.claims.contains_key(&resource.name) {
        // Another resource's job is none of this one's business.
        return Continue(());
    }
    settled(facts, &case.subject())
}

fn frozen(Case { facts, resource, .. }: Case, obstacle: Obstacle) -> Rule {
    if obstacle.reason() == Reason::DatabaseNotFound {
        let witness = Witness::of_resource(resource);
        let until = facts.asked_at(&resource.meta) + DATABASE_PATIENCE;
        if witness.is_new() || (facts.now < until && witness.waited_for(Reason::DatabaseNotFound)) {
            return Break(Decision::wait(DatabaseObstacle::NotFoundYet.of(facts.database.key), until));
        }
    }
    report(obstacle)
}

/// A resource whose namespace is not allowed can stop the service that it has, and do nothing else.
fn barred(case: Case, taken: Option<&State>) -> Rule {
    let Case { facts, resource, .. } = case;
    let wants_stop = resource.spec.state == DesiredState::Stopped && !resource.spec.suspend;
    if wants_stop
        && facts.database.frozen().is_none()
        && let Some(service) = case.own_service()
    {
        unless(taken.cloned())?;
        halt(facts, &case.task(Work::DeclaredStopped).with_pod_limit(POD_GRACE_LIMIT), service.row)?;
    }
    report(LimitObstacle::NamespaceNotAllowed(fate_of_service(case)).of(resource))
}

fn fate_of_service(case: Case) -> Option<Barred> {
    case.facts.primary()?;
    let claim = case.claim()?;
    let held_drop = held_drop(case.resource, claim);
    match case.own_service() {
        Some(service) if service.row.started() => {
            Some(Barred::Runs { suspended: case.resource.spec.suspend, held_drop })
        }
        Some(_) => Some(Barred::Stopped { held_drop }),
        None => lost(case, claim, case.namesake()).map(Barred::Lost),
    }
}
