//! The terms that CREATE fixes for the whole life of a service: who may attach, and the start point.

use std::ops::ControlFlow::Continue;

use super::case::{Case, Owned};
use crate::{
    plan::{
        facts::{Instance, preflight},
        ledger::{Admits, Claim},
        resource::{ConnectUser, Resource},
        rules::{
            decision::{Rule, report, unless},
            dictionary,
        },
        state::{Reason, State},
    },
    yashan::{names::Ident, view::Row},
};

/// Met when a service could be created from the spec, so far as the database's tables and users go.
pub fn can_be_met(case @ Case { facts, resource, .. }: Case, primary: Instance) -> Rule {
    unless(future_start(case, primary))?;
    unless(lifts_restriction(case))?;
    unless(unnamed_client(case))?;
    dictionary::enforce(facts, resource, primary)
}

/// The only user who may attach to a new service, or `None` for any user.
pub fn user(case @ Case { facts, resource, .. }: Case) -> Rule<Option<Ident>> {
    match (&case.wanted()?.user, preflight::confirmed_user(facts, resource)) {
        (ConnectUser::Only(user), _) | (ConnectUser::Unset, Some(user)) => Continue(Some(user.clone())),
        (ConnectUser::Unset, None) if resource.spec.capture.is_some() => {
            report(Reason::Checking.working("checking the user in the capture Secret"))
        }
        (ConnectUser::Unset | ConnectUser::Anyone, _) => Continue(None),
    }
}

/// The database would take it, and send nothing until it gets there.
fn future_start(Case { facts, resource, .. }: Case, primary: Instance) -> Option<State> {
    let start = facts.wanted(resource).ok()?.start_scn.filter(|start| *start > primary.view.scn)?;
    let claim = facts.claim_of(resource);
    let next = claim.map_or(resource.spec.incarnation, |claim| claim.incarnation.max(resource.spec.incarnation));
    Some(Reason::InvalidStart.stalled(format!(
        "spec.startScn {start} is in the database's future (SELECT CURRENT_SCN FROM V$DATABASE), so no change up to \
         it would be captured; correct or remove it, and set spec.incarnation to {}",
        Resource::incarnation_after(next)
    )))
}

/// The same for a service that somebody made by hand. `fix` says what to do.
pub fn made_for_future(row: &Row, primary: Instance, fix: &str) -> Option<State> {
    if !primary.view.is_before_start(row) {
        return None;
    }
    Some(Reason::InvalidStart.stalled(format!(
        "{} starts at SCN {}, which is in the database's future (SELECT CURRENT_SCN FROM V$DATABASE), so no change up \
         to it is captured; {fix}",
        row.name, row.start_scn
    )))
}

/// Release 0.1.0 created and adopted such services.
pub fn starts_in_future(case: Case, Owned { row, claim }: Owned) -> Option<State> {
    if claim.operator_chose_start {
        return None;
    }
    let primary = case.facts.primary()?;
    let fix =
        format!("to start over from now, set spec.incarnation to {}", Resource::incarnation_after(claim.incarnation));
    future_start(case, primary).or_else(|| made_for_future(row, primary, &fix))
}

fn lifts_restriction(Case { facts, resource, .. }: Case) -> Option<State> {
    let restriction = facts.claim_of(resource).filter(|claim| claim.offered)?.restriction(&resource.spec)?;
    Some(Reason::InvalidSpec.stalled(format!(
        "{} {restriction}, and a new service would allow any user. Set spec.connectUser to a user, or to \"*\"",
        resource.name
    )))
}

/// Why a service that is there already is not the one that the spec describes, if it is not.
pub fn mismatch(Case { facts, resource, .. }: Case, claim: &Claim) -> Option<State> {
    let wanted = facts.wanted(resource).ok()?;
    if resource.spec.incarnation > claim.incarnation {
        return None;
    }
    let asked = match &wanted.user {
        ConnectUser::Only(user) => Some(Admits::Only(user.to_string())),
        ConnectUser::Anyone => Some(Admits::Anyone),
        ConnectUser::Unset => None,
    };
    let (field, difference) = match (asked, &claim.admits) {
        (Some(asked), Some(admits)) if asked != *admits => {
            ("connectUser", format!("was created for {}", admits.described()))
        }
        _ if wanted.start_scn.is_some() && wanted.start_scn != claim.start_asked => {
            ("startScn", "began at another point".into())
        }
        _ => return None,
    };
    Some(Reason::Conflict.stalled(format!(
        "{} {difference}, so spec.{field} cannot take effect. To keep the position, delete this resource and apply \
         it without that field. To start over and accept the gap, set spec.incarnation to {}",
        resource.name,
        Resource::incarnation_after(claim.incarnation)
    )))
}

/// Why a pod with the present capture Secret would be refused by the service, if it would.
pub fn other_user(case @ Case { facts, resource, .. }: Case) -> Option<State> {
    let claim = case.present_claim()?;
    let Some(Admits::Only(admitted)) = &claim.admits else { return None };
    let in_secret = facts.client_secret(resource)?.user.as_ref();
    if in_secret.is_some_and(|user| user.to_string() == *admitted) {
        return None;
    }
    Some(Reason::Conflict.stalled(format!(
        "{} allows only {admitted} to attach, but Secret {} has {}, so no pod is made from it. Put {admitted} back, \
         or correct capture.credentialsSecret.usernameKey. To start over with the other user and accept the gap, \
         set spec.incarnation to {}",
        resource.name,
        resource.capture_secret()?.secret,
        preflight::secret_user(facts, resource),
        Resource::incarnation_after(claim.incarnation)
    )))
}

/// Why a template may not give the login to each of its containers. One that already did so may go on.
pub fn unnamed_client(Case { facts, resource, .. }: Case) -> Option<State> {
    let template = resource.shared_login()?;
    // In a move, the claim is still the old resource's.
    let claim = facts.ledger.claims.get(&resource.name).filter(|_| facts.ledger.is_live(&resource.name));
    let claim = claim.filter(|claim| claim.incarnation >= resource.spec.incarnation);
    if claim.is_some_and(|claim| claim.shared_login.as_ref() == Some(&template)) {
        return None;
    }
    Some(Reason::InvalidSpec.stalled(
        "capture.template has several containers, and each would get the password; name the client in \
         spec.capture.containers",
    ))
}
