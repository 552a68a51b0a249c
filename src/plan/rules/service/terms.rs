//! The terms that CREATE fixes for the whole life of a service: who may attach, and the start point.

use std::ops::ControlFlow::Continue;

use super::case::{Case, Owned};
use crate::{
    plan::{
        children::preset,
        facts::{Instance, ownership::has_same_terms},
        ledger::{Admits, Claim},
        resource::ConnectUser,
        rules::{
            decision::{Rule, report, unless},
            dictionary,
        },
        state::{Checking, Obstacle, SpecObstacle},
    },
    yashan::names::Ident,
};

/// Met when a service could be created from the spec, so far as the database's tables and users go.
pub fn can_be_met(case: Case, primary: Instance) -> Rule {
    unless(asks_for_future(case, primary))?;
    if case.resource.spec.capture.as_ref().is_some_and(preset::begins_without_offset) {
        unless(ignored_start(case))?;
    }
    unless(lifts_restriction(case))?;
    unless(unnamed_client(case))?;
    dictionary::enforce(case.facts, case.resource, primary)
}

/// The only user who may attach to a new service, or `None` for any user.
pub fn user(case: Case) -> Rule<Option<Ident>> {
    match &case.wanted()?.user {
        ConnectUser::Only(user) => Continue(Some(user.clone())),
        ConnectUser::Unset if case.resource.spec.capture.is_some() => match confirmed_user(case) {
            Some(user) => Continue(Some(user)),
            None => report(Checking::SecretUser),
        },
        ConnectUser::Unset | ConnectUser::Anyone => Continue(None),
    }
}

fn confirmed_user(Case { facts, resource, .. }: Case) -> Option<Ident> {
    facts.dictionary.confirmed_user(facts.children.client_secret(resource)).cloned()
}

/// The database would take it, and send nothing until it gets there.
fn asks_for_future(case: Case, primary: Instance) -> Option<Obstacle> {
    let start = case.accepted_spec()?.start_scn.filter(|start| *start > primary.view.scn)?;
    Some(SpecObstacle::AsksForFuture { start, incarnation: highest_incarnation(case) }.of(case.resource))
}

/// For a Debezium that has no offset. It never looks at the service's start point.
pub fn ignored_start(case: Case) -> Option<Obstacle> {
    case.accepted_spec()?.start_scn?;
    Some(SpecObstacle::StartIsIgnored { incarnation: highest_incarnation(case) }.of(case.resource))
}

fn highest_incarnation(case: Case) -> i64 {
    let declared = case.resource.spec.incarnation;
    case.claim().map_or(declared, |claim| claim.incarnation.max(declared))
}

/// Release 0.1.0 created and adopted such services.
pub fn starts_in_future(case: Case, Owned { row, claim }: Owned) -> Option<Obstacle> {
    let primary = case.facts.primary()?;
    if claim.operator_chose_start {
        return None;
    }
    if let Some(obstacle) = asks_for_future(case, primary) {
        return Some(obstacle);
    }
    let future = SpecObstacle::StartsInFuture { start: row.start_scn, incarnation: claim.incarnation };
    primary.view.is_before_start(row).then(|| future.of(case.resource))
}

/// Says so if the service admits only one user, or may, and a new one from this spec would admit any.
fn lifts_restriction(case: Case) -> Option<Obstacle> {
    let spec = &case.resource.spec;
    let claim = case.claim().filter(|claim| claim.offered)?;
    if spec.connect_user.is_some() || spec.capture.is_some() {
        return None;
    }
    let was_adopted = spec.adopt || (!claim.operator_chose_start && spec.start_scn.is_none());
    let only = match &claim.admits {
        Some(Admits::Only(user)) => Some(user.clone()),
        None if was_adopted => None,
        Some(Admits::Anyone) | None => return None,
    };
    Some(SpecObstacle::LiftsRestriction { only }.of(case.resource))
}

/// Why a service that is there already is not the one that the spec describes, if it is not.
pub fn mismatch(case: Case, claim: &Claim) -> Option<Obstacle> {
    has_same_terms(case.resource, case.accepted_spec()?, claim).err()
}

/// The claim on the name, if its service exists and is not about to be created again. In a move, it is still the old
/// resource's.
fn lasting_claim<'a>(Case { facts, resource, .. }: Case<'a>) -> Option<&'a Claim> {
    let claim = facts.ledger.claims.get(&resource.name)?;
    (facts.ledger.is_live(&resource.name) && claim.incarnation >= resource.spec.incarnation).then_some(claim)
}

/// Why a pod with the present capture Secret would be refused by the service, if it would.
pub fn other_user(case: Case) -> Option<Obstacle> {
    let resource = case.resource;
    let claim = lasting_claim(case).filter(|claim| claim.owner == *resource.key())?;
    let Some(Admits::Only(admitted)) = &claim.admits else { return None };
    let in_secret = case.facts.children.client_secret(resource)?.user.as_ref();
    if in_secret.is_some_and(|user| user.to_string() == *admitted) {
        return None;
    }
    let obstacle = SpecObstacle::OtherUserInSecret {
        admitted: admitted.clone(),
        secret: resource.capture_secret()?.secret,
        found: confirmed_user(case),
        incarnation: claim.incarnation,
    };
    Some(obstacle.of(resource))
}

/// Says so if a template would give the login to each of its containers. One that already did so may go on.
pub fn unnamed_client(case: Case) -> Option<Obstacle> {
    let template = case.resource.shared_login()?;
    let did_so_before = lasting_claim(case).is_some_and(|claim| claim.shared_login.as_ref() == Some(&template));
    if did_so_before { None } else { Some(SpecObstacle::UnnamedClient.of(case.resource)) }
}
