//! What keeps a service from being as declared, though it may go on running.

use super::{
    case::{Case, Owned},
    limits, link, moving, terms,
};
use crate::plan::{
    facts::EditHold,
    state::{Checking, ConnectorObstacle, LimitObstacle, Obstacle, SpecObstacle, State},
};

/// The first that applies.
pub fn complaint(case: Case, service: Owned) -> Option<State> {
    let Case { facts, resource, .. } = case;
    if let Some(obstacle) = refused_spec(case, service) {
        return Some(obstacle.into());
    }
    if let Some(error) = &facts.primary()?.view.config_error {
        return Some(SpecObstacle::ScopeUnreadable(error.clone()).of(resource).into());
    }
    match &facts.service(service.row)?.edit_hold {
        Some(EditHold::Unchecked) => Some(Checking::AddedTables.into()),
        Some(EditHold::Blocked(findings)) => Some(SpecObstacle::EditHeld(findings.clone()).of(resource).into()),
        Some(EditHold::Connector(obstacle)) => {
            let connector = &service.claim.connector.as_ref()?.id;
            Some(ConnectorObstacle::HoldsEdit(obstacle.clone().into()).of(resource, connector).into())
        }
        Some(EditHold::OldSpec) | None => of_service(case, service).map(State::from),
    }
}

fn refused_spec(Case { facts, resource, .. }: Case, service: Owned) -> Option<Obstacle> {
    let obstacle = facts.resources.wanted(resource).err()?;
    if facts.resources.is_past_limits(resource) {
        let held_drop = limits::held_drop(resource, service.claim);
        return Some(LimitObstacle::SpecHeld { obstacle, held_drop }.of(resource));
    }
    Some(obstacle)
}

/// For a spec that is accepted.
fn of_service(case: Case, service: Owned) -> Option<Obstacle> {
    let Case { facts, resource, .. } = case;
    let Owned { row, claim } = service;
    let incarnation = claim.incarnation;
    if claim.drift.narrowed {
        return Some(SpecObstacle::Narrowed { incarnation }.of(resource));
    }
    if claim.drift.tolerated.is_some() {
        let difference = facts.service(row)?.difference.as_ref()?;
        return Some(SpecObstacle::DriftPersists(difference.first_edits()).of(resource));
    }
    if let Some(held_drop) = limits::held_drop(resource, claim) {
        let obstacle = limits::no_next_incarnation(case)?;
        return Some(LimitObstacle::IncarnationHeld { obstacle, held_drop }.of(resource));
    }
    if resource.spec.incarnation < incarnation {
        return Some(SpecObstacle::IncarnationLowered { incarnation }.of(resource));
    }
    moving::came_too_late(case, claim)
        // A limit on the user comes first, because a spec without that user would break the limit.
        .or_else(|| limits::outgrown(case, service))
        .or_else(|| terms::mismatch(case, claim))
        .or_else(|| terms::starts_in_future(case, service))
        .or_else(|| link::cannot_replace(case, claim))
}
