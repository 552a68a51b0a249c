//! Taking over another resource's service, by `spec.movedFrom`.

use std::ops::ControlFlow::Continue;

use super::{
    case::{Case, Owned},
    handover, template,
};
use crate::{
    api::{DesiredState, Key, RETRY},
    plan::{
        ledger::{Claim, Drift, Life, Moves},
        moves,
        resource::Resource,
        rules::{
            decision::{Record, Rule, Task, note, settled, unless},
            halt::{pod_down, test_has_landed},
        },
        state::{Handover, Obstacle, OwnershipObstacle, SetBy, WayBack, Work},
    },
};

/// `service` is still the old resource's, which goes on as ever until this one can take its place.
pub fn move_here<T>(case: Case, service: Owned) -> Rule<T> {
    let Case { facts, resource, .. } = case;
    let Owned { row, claim } = service;
    unless(case.rights().and_then(|rights| rights.may_move(resource, row, claim).err()))?;
    settled(facts, &case.subject())?;
    let from = claim.owner.clone();
    let to = resource.key().clone();
    let work = Work::TakingOver { service: row.name.clone(), from: from.clone(), to: to.clone() };
    let task = Task::on(facts, &resource.meta, work);
    test_has_landed(facts, &task, row)?;
    end_old_pod(case, &task, service)?;
    handover::confirm_last_pod_gone(case, &task)?;

    let take_over = Record::TakeOver {
        resource: resource.meta.id.clone(),
        service: row.name.clone(),
        claim: moved_claim(case, service).into(),
        handover: Handover::Moved { from, to, position: row.position() }.into(),
    };
    // The new resource gets a warning of its own before any drop. A tenant limit does not wait for that.
    note([take_over, Record::NoWarning(row.name.clone(), SetBy::Resource)])
}

/// A pod that works is given up only once the API server has said that it would take the new one.
fn end_old_pod(case: Case, task: &Task, Owned { row, claim }: Owned) -> Rule {
    let Some(pod) = case.facts.consuming_pod(row) else { return Continue(()) };
    if pod.grace.is_none()
        && case.resource.spec.state == DesiredState::Running
        && let Some(instance) = case.facts.runner(row)
    {
        template::check(case, task.subject.clone(), instance)?;
    }
    pod_down(case.facts, task, &claim.owner)
}

fn moved_claim(case: Case, Owned { row, claim }: Owned) -> Claim {
    let resource = case.resource;
    let mut moves = Moves { from: Some(claim.owner.clone()), ..case.moves() };
    if let Some(old) = case.facts.ownership(row).owner() {
        moves.left.insert(0, old.key().clone());
    }
    moves.left.truncate(Moves::LEFT);
    Claim {
        owner: resource.key().clone(),
        moves,
        drift: Drift { corrections: Default::default(), ..claim.drift.clone() },
        retry: resource.meta.annotation(RETRY).map(Into::into),
        restart: resource.restart(),
        role: case.inherited_role(claim),
        ..claim.clone()
    }
}

/// For a resource whose name another has, or is first in line for.
pub fn taken_by(resource: &Resource, owner: &Key) -> Obstacle {
    if resource.moved_from().as_ref() == Some(owner) {
        OwnershipObstacle::NothingToMove { from: owner.clone() }.of(resource)
    } else {
        OwnershipObstacle::TakenBy { owner: owner.clone() }.of(resource)
    }
}

/// For the resource that a service has left.
pub fn moved_away(case: Case, claim: &Claim) -> Obstacle {
    let resource = case.resource;
    let way_back = if !case.namesake().is_some_and(|row| claim.is_on(row)) {
        WayBack::Dropped
    } else if resource.moved_from().as_ref() != Some(&claim.owner) {
        WayBack::NotAsked
    } else if claim.owner.namespace == resource.key().namespace {
        WayBack::WhenOwnerGoes
    } else {
        WayBack::ApplyAgain
    };
    OwnershipObstacle::MovedAway { owner: claim.owner.clone(), way_back }.of(resource)
}

/// Why no service is created for a resource that came to take one over, if that is so.
pub fn nothing_to_move(case: Case) -> Option<Obstacle> {
    let resource = case.resource;
    let from = resource.moved_from()?;
    if let Some(claim) = case.claim() {
        // An earlier resource of this name may have left a CREATE that never landed.
        let is_leftover = matches!(claim.life, Life::Creating(_)) && claim.moves.from.as_ref() != Some(&from);
        if !claim.is_closed() && !is_leftover {
            return None;
        }
    }
    Some(why_not_moved(case, from).of(resource))
}

fn why_not_moved(case: Case, from: Key) -> OwnershipObstacle {
    let Case { facts, resource, .. } = case;
    let by_key = &facts.resources.by_key;
    let sources = moves::sources(resource, by_key, &facts.ledger);
    let services: Vec<_> = sources.into_iter().filter(|name| **name != resource.name).cloned().collect();
    if !services.is_empty() {
        return OwnershipObstacle::HasOtherServices { from, services };
    }
    for (name, claim) in &facts.ledger.claims {
        let is_neighbours = claim.owner.namespace == resource.key().namespace && claim.owner != *resource.key();
        if is_neighbours && matches!(claim.life, Life::Live(_)) && claim.moves.from.as_ref() == Some(&from) {
            return OwnershipObstacle::PassedOn { from, service: name.clone(), owner: claim.owner.clone() };
        }
    }
    let is_offered =
        facts.ledger.claims.values().any(|claim| claim.owner == from && moves::consents(claim, resource, by_key));
    if from.namespace != resource.key().namespace && !is_offered && case.claim().is_none() {
        return OwnershipObstacle::NeedsConsent { from };
    }
    OwnershipObstacle::NothingToMove { from }
}

/// A `movedFrom` that came after the resource had a service of its own, while the one that it means is still there.
pub fn came_too_late(Case { facts, resource, .. }: Case, claim: &Claim) -> Option<Obstacle> {
    let from = resource.moved_from().filter(|from| claim.moves.from.as_ref() != Some(from))?;
    let service = *moves::sources(resource, &facts.resources.by_key, &facts.ledger).first()?;
    Some(OwnershipObstacle::MoveCameLate { from, service: service.clone() }.of(resource))
}
