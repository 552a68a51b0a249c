//! Whose the service of that name is, and what follows when it is not, or no longer, ours.

use std::ops::ControlFlow::Continue;

use super::{
    capture,
    case::{Case, Owned},
    create::{self, taken_by},
    limits,
    take_over::{adopt, left_behind, move_here},
    terms, verify,
};
use crate::{
    api::DesiredState,
    plan::{
        facts::Facts,
        ledger::{Cause, Claim, End, StartPoint},
        resource::Resource,
        rules::{
            decision::{Rule, Task, report, require, unless},
            halt::{drop_service, pod_down, primary},
        },
        state::{Reason, State},
        text::whole,
    },
    yashan::view::Row,
};

const LOWERED: &str =
    "was dropped because spec.incarnation was raised. Lowering spec.incarnation does not restore the service";

/// Met with the resource's own service, in its declared incarnation.
pub fn establish(case: Case) -> Rule<Owned> {
    let Case { facts, resource, .. } = case;
    let (name, incarnation) = (&resource.name, resource.spec.incarnation);
    let row = primary(facts)?.view.service(name);
    // Left alone, the pod would attach to whatever takes the name next.
    let end_pod = || case.pod_down(Reason::Stopping, format!("{name} is gone"));
    let stand_back = |state| {
        let task = Task::on(facts, &resource.meta, Reason::Stopping, format!("{name} belongs to another resource"));
        pod_down(facts, &task, resource.key())?;
        report(state)
    };
    match facts.ledger.claims.get(name).map(|claim| (claim, row.filter(|row| claim.is_on(row)))) {
        Some((claim, row)) if facts.moved_away(resource) => return stand_back(left_behind(resource, claim, row)),
        Some((claim, Some(row)))
            if claim.owner != *resource.key() && resource.moved_from().as_ref() == Some(&claim.owner) =>
        {
            return move_here(case, Owned { row, claim });
        }
        Some((claim, _)) if claim.owner != *resource.key() && facts.declared(name) => {
            return stand_back(taken_by(resource, &claim.owner));
        }
        Some((claim, _)) if claim.owner != *resource.key() => {
            // A resource under a new name is often the same stream, and its client has the old offset.
            let renamed = claim.owner.namespace == resource.key().namespace && resource.spec.moved_from.is_none();
            if renamed && claim.offered && row.is_none() && incarnation <= claim.incarnation {
                unless(report_lost(facts, resource, claim, None))?;
            }
        }
        // A service that may not be created again goes on as it is, if it can.
        Some((claim, Some(row)))
            if incarnation > claim.incarnation
                && (matches!(claim.start_point, StartPoint::Refused(_)) || limits::no_successor(case).is_none()) =>
        {
            return begin_again(case, row);
        }
        Some((claim, Some(row))) => return Continue(Owned { row, claim }),
        Some((claim, None)) => {
            end_pod()?;
            // A resource that comes to take a service over creates none, and is told why.
            let comes_for_another = claim.is_closed() && resource.spec.moved_from.is_some() && row.is_none();
            if incarnation <= claim.incarnation && !comes_for_another {
                unless(report_lost(facts, resource, claim, row))?;
            }
            verify::judge_start(case, claim, None)?;
        }
        // With the ledger gone, the status is the last witness that there was a stream.
        None if row.is_none() && resource.status.incarnation >= Some(incarnation) => {
            end_pod()?;
            return report(lost(resource, incarnation, "is missing from both the database and the ledger", ""));
        }
        None => {}
    }
    row.map_or_else(|| create::decide(case), |row| adopt(case, row))
}

/// Why creating the service again would be a gap that the user has not accepted, if it would.
pub fn report_lost(facts: &Facts, resource: &Resource, claim: &Claim, namesake: Option<&Row>) -> Option<State> {
    let lost = |what, rest| Some(lost(resource, claim.incarnation, what, rest));
    let is_successor = !claim.previous.is_empty() || resource.status.incarnation.is_some();
    match (claim.end(), namesake) {
        (Some(End { cause: Cause::BadStart, .. }), _) => None,
        // A resource that comes with our finalizer is a restored one, and not a new one.
        (Some(End { cause: Cause::Incarnation, .. }), _) if resource.meta.has_finalizer() => lost(LOWERED, ""),
        (Some(End { cause, at, position }), _)
            if *cause == Cause::Deleted
                || (!resource.meta.has_finalizer() && (claim.is_closed() || *cause == Cause::Incarnation)) =>
        {
            let what = format!("was dropped at {}, at {position}, because {}", whole(*at), cause.why());
            if claim.offered { lost(&what, "") } else { None }
        }
        (Some(End { cause, at, position }), _) => {
            let why = cause.why();
            Some(Reason::Expired.stalled(format!(
                "{} was dropped at {}, at {position}, because {why}; to start over and accept the gap, set spec.incarnation to {}",
                resource.name,
                whole(*at),
                Resource::incarnation_after(claim.incarnation)
            )))
        }
        // Its successor was on its way. Only a resource that has been here before can have lowered it.
        (None, _)
            if resource.spec.incarnation < claim.incarnation
                && resource.meta.has_finalizer()
                && is_successor
                && !claim.offered =>
        {
            Some(self::lost(resource, claim.incarnation - 1, LOWERED, ""))
        }
        (None, _) if !claim.offered => None,
        (None, _) if claim.identities().first().is_some_and(|own| own.database_id != facts.ledger.database_id) => {
            Some(Reason::ServiceLost.stalled(format!(
                "{} remains in the previous database, and holds archives there until it is dropped manually. To \
                 resume it, point the hosts to the previous database again. To start over in this database and \
                 accept the gap, set spec.incarnation to {}{}",
                resource.name,
                Resource::incarnation_after(claim.incarnation),
                if namesake.is_some() { ", and take over the service of that name with spec.adopt: true" } else { "" }
            )))
        }
        (None, Some(row)) => lost(
            match claim.previous.contains(&row.identity) {
                true => "was lost in a failover, which brought back an earlier service of that name",
                false => "was dropped, and the service that now has its name is unmanaged",
            },
            ". Also either adopt the existing service with spec.adopt: true, or drop it manually, which loses its \
             position too",
        ),
        (None, None) => lost(
            "is no longer in the database, and the operator did not drop it. A manual DROP or a failover removed it",
            "",
        ),
    }
}

fn lost(resource: &Resource, incarnation: i64, what: &str, rest: &str) -> State {
    Reason::ServiceLost.stalled(format!(
        "{} {what}. Its position is lost; to start over and accept the gap, set spec.incarnation to {}{rest}",
        resource.name,
        Resource::incarnation_after(incarnation)
    ))
}

fn begin_again<T>(case: Case, row: &Row) -> Rule<T> {
    let spec = &case.resource.spec;
    // The old stream is not given up for a spec that cannot replace it.
    case.wanted()?;
    unless(limits::no_successor(case))?;
    if spec.state == DesiredState::Running {
        terms::can_be_met(case, primary(case.facts)?)?;
        if case.has_working_pod() {
            capture::check(case, case.subject(), require(case.choose(None))?)?;
        }
    }
    let task = case.task(Reason::Recreating, format!("spec.incarnation was raised to {}", spec.incarnation));
    drop_service(case.facts, task, row, Cause::Incarnation)
}
