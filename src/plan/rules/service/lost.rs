//! Whether creating a service again would be a gap that the user has not accepted.

use super::case::Case;
use crate::{
    plan::{
        ledger::{Cause, Claim, End},
        state::{How, Lost, Obstacle},
        witness::Witness,
    },
    yashan::view::Row,
};

/// For a claim whose service is not there. `namesake` is another service that has its name.
pub fn lost(case: Case, claim: &Claim, namesake: Option<&Row>) -> Option<Obstacle> {
    let incarnation = claim.incarnation;
    let lowered = || Lost { incarnation: incarnation - 1, how: How::Lowered };
    let lost = match claim.end() {
        Some(_) if claim.is_closed() && is_raise_taken_back(case, claim) => lowered(),
        Some(end) => Lost { incarnation, how: dropped(case, claim, end)? },
        None if claim.offered => Lost { incarnation, how: vanished(case, claim, namesake) },
        None if is_raise_taken_back(case, claim) || is_lowered_too_late(case, claim) => lowered(),
        None => return None,
    };
    Some(lost.of(case.resource))
}

/// For a service that we have dropped.
fn dropped(case: Case, claim: &Claim, end: &End) -> Option<How> {
    // A resource that comes with our finalizer is a restored one, and not a new one.
    let is_new = !case.resource.meta.has_finalizer();
    let was_for_earlier_resource = match end.cause {
        Cause::BadStart => return None,
        Cause::Incarnation if !is_new => return Some(How::Lowered),
        Cause::Deleted | Cause::Incarnation => true,
        _ => is_new && claim.is_closed(),
    };
    if !was_for_earlier_resource {
        return Some(How::Expired(end.clone()));
    }
    claim.offered.then(|| How::Dropped(end.clone()))
}

/// For a service that a client may have read from, and that we have not dropped.
fn vanished(case: Case, claim: &Claim, namesake: Option<&Row>) -> How {
    if claim.services().first().is_some_and(|own| own.identity.database_id != case.facts.ledger.database_id) {
        return How::InOtherDatabase { name_is_taken: namesake.is_some() };
    }
    match namesake {
        Some(row) if claim.earlier(row).is_some() => How::ReplacedByEarlier,
        Some(_) => How::ReplacedByUnmanaged,
        None if claim.history.was_lost_in_restore() => How::InRestore,
        None => How::Removed,
    }
}

/// The claim's service never came to be, and a client may have read from the one before it.
fn is_raise_taken_back(case: Case, claim: &Claim) -> bool {
    case.resource.spec.incarnation < claim.incarnation && claim.history.skipped.is_some()
}

/// The claim is for the next incarnation already. Only a resource that has been here before can have lowered it.
fn is_lowered_too_late(Case { resource, .. }: Case, claim: &Claim) -> bool {
    let follows_another = !claim.previous.is_empty() || Witness::of_resource(resource).incarnation().is_some();
    resource.spec.incarnation < claim.incarnation && resource.meta.has_finalizer() && follows_another
}
