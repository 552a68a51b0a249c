//! Whose the service of a resource's name is, and what follows when it is not, or no longer, this resource's.

use std::ops::ControlFlow::Continue;

use super::{
    adopt::adopt,
    case::{Case, Owned},
    create, limits, link,
    lost::lost,
    moving, template, terms, verify,
};
use crate::{
    api::DesiredState,
    plan::{
        ledger::{Cause, Claim, StartPoint},
        rules::{
            decision::{Rule, Task, report, require, unless},
            halt::{drop_service, pod_down, primary},
        },
        state::{How, Lost, Obstacle, Work},
        witness::Witness,
    },
    yashan::view::Row,
};

/// Met with the resource's own service, in its declared incarnation.
pub fn establish(case: Case) -> Rule<Owned> {
    let Case { facts, resource, .. } = case;
    if let Some(service) = case.own_service()
        && !facts.has_moved_away(resource)
    {
        return keep_or_begin_again(case, service);
    }
    match facts.ledger.claims.get(&resource.name) {
        Some(claim) if facts.has_moved_away(resource) => stand_back(case, moving::moved_away(case, claim))?,
        Some(claim) if claim.owner == *resource.key() => own_service_is_absent(case, claim)?,
        Some(claim) => name_is_anothers(case, claim)?,
        None => name_has_no_claim(case)?,
    }
    match case.namesake() {
        Some(row) => adopt(case, row),
        None => create::decide(case),
    }
}

fn keep_or_begin_again<'a>(case: Case, service: Owned<'a>) -> Rule<Owned<'a>> {
    if case.resource.spec.incarnation <= service.claim.incarnation {
        return Continue(service);
    }
    // A service that may not be created again goes on as it is, if it can.
    let can_go_on = !matches!(service.claim.start_point, StartPoint::Refused(_));
    if can_go_on && limits::no_next_incarnation(case).is_some() {
        return Continue(service);
    }
    begin_again(case, service.row)
}

fn begin_again<T>(case: Case, row: &Row) -> Rule<T> {
    let spec = &case.resource.spec;
    // The old stream is not given up for a spec that cannot replace it.
    case.wanted()?;
    unless(limits::no_next_incarnation(case))?;
    if spec.state == DesiredState::Running {
        template::sources_are_read(case)?;
        terms::can_be_met(case, primary(case.facts)?)?;
        if case.has_working_pod() {
            template::check(case, case.subject(), require(case.choose(None))?)?;
        }
        link::can_read_new_service(case)?;
    }
    case.connector_stopped(Work::NewIncarnation(spec.incarnation))?;
    drop_service(case.facts, case.task(Work::NewIncarnation(spec.incarnation)), row, Cause::Incarnation)
}

/// Met if the resource may have a new service. Its last is gone, or its first is yet to come.
fn own_service_is_absent(case: Case, claim: &Claim) -> Rule {
    let spec = &case.resource.spec;
    end_pod(case)?;
    // A resource that comes to take a service over creates none, and is told why.
    let comes_for_another = claim.is_closed() && spec.moved_from.is_some() && case.namesake().is_none();
    if spec.incarnation <= claim.incarnation && !comes_for_another {
        unless(lost(case, claim, case.namesake()))?;
    }
    verify::judge_start(case, claim, None)
}

/// Met if the resource may try for the name, which another has or had.
fn name_is_anothers(case: Case, claim: &Claim) -> Rule {
    let Case { facts, resource, .. } = case;
    if let Some(row) = case.namesake().filter(|row| claim.is_on(row))
        && resource.moved_from().as_ref() == Some(&claim.owner)
    {
        return moving::move_here(case, Owned { row, claim });
    }
    if facts.holder_of_name(&resource.name).is_declared() {
        return stand_back(case, moving::taken_by(resource, &claim.owner));
    }
    // A resource under a new name is often the same stream, and its client has the old offset.
    let may_be_renamed = claim.owner.namespace == resource.key().namespace && resource.spec.moved_from.is_none();
    if may_be_renamed && claim.offered && case.namesake().is_none() && resource.spec.incarnation <= claim.incarnation {
        unless(lost(case, claim, None))?;
    }
    Continue(())
}

/// Met unless the ledger has been lost, and the status is the last witness that there was a stream.
fn name_has_no_claim(case: Case) -> Rule {
    let incarnation = case.resource.spec.incarnation;
    if case.namesake().is_none() && Witness::of_resource(case.resource).incarnation() >= Some(incarnation) {
        end_pod(case)?;
        return report(Lost { incarnation, how: How::NotInLedger }.of(case.resource));
    }
    Continue(())
}

/// Left alone, the client would attach to whatever takes the name next.
fn end_pod(case: Case) -> Rule {
    case.client_down(Work::ServiceIsGone { service: case.resource.name.clone() })
}

/// The job is the resource's own, since those of the service belong to its holder.
fn stand_back(Case { facts, resource, .. }: Case, obstacle: Obstacle) -> Rule {
    let task = Task::on(facts, &resource.meta, Work::ServiceIsAnothers { service: resource.name.clone() });
    pod_down(facts, &task, resource.key())?;
    report(obstacle)
}
