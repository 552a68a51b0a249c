//! A deleted YStreamService: clean up, then release the finalizer.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    admit::admit,
    case::{Case, Owned},
};
use crate::{
    api::POD_GRACE_LIMIT,
    plan::{
        ledger::{Cause, Claim, End, Gone},
        rules::{
            decision::{Decision, Record, Rule, Task, note, unless},
            halt::{drop_service, halt, primary},
            last_checks::no_pod,
            strays,
        },
        state::{DeletionWaits, Leftover, News, Obstacle, Outlives, Standing, State, Told, Work},
        step::{Check, Step},
    },
};

pub fn decide(case: Case, taken: Option<&State>) -> Decision {
    match clean_up(case, taken) {
        Continue(news) => release(case, None).with(news.map(Record::News)),
        Break(decision) if case.resource.meta.is_abandoned() => decision,
        Break(Decision { state, next }) => Decision { state: with_way_out(case, state), next },
    }
}

/// A deletion that is blocked says how to finish it all the same.
fn with_way_out(case: Case, state: State) -> State {
    let Case { facts, resource, .. } = case;
    let obstacle = match state {
        // A job that is under way repeats the state that it began with.
        State::Blocked(Obstacle::Deletion(..)) | State::Ready(_) | State::Working(_) => return state,
        State::Blocked(obstacle) => obstacle,
    };
    let had_pod = resource.spec.capture.is_some() && case.claim().is_some_and(|claim| claim.offered);
    let waits = DeletionWaits {
        obstacle,
        leaves: leftover(case),
        // A deletion in the foreground, as Argo CD makes it, removes the children whatever the operator does.
        pod_is_gone: had_pod && !case.has_working_pod(),
        suspended: resource.spec.suspend && facts.resources.allows(resource),
    };
    waits.of(resource).into()
}

fn leftover(case: Case) -> Leftover {
    match case.claim() {
        Some(claim) if is_known_gone(case, claim) => Leftover::Nothing,
        Some(claim) if claim.retain => Leftover::Retained,
        _ => Leftover::Orphan,
    }
}

fn is_known_gone(case: Case, claim: &Claim) -> bool {
    claim.end().is_some() && !case.facts.ledger.services.contains_key(&case.resource.name)
}

fn release(case: Case, check: Option<Check>) -> Decision {
    let Case { facts, resource, .. } = case;
    let mut steps = Vec::from_iter(check.map(Step::Confirm));
    if let Some(release) = Step::finalizer(&resource.meta, false) {
        // A last edit may retain the service, and would go unseen with the resource.
        if facts.ledger.is_live(&resource.name) && case.claim().is_some() {
            steps.push(Step::Confirm(Check::Unchanged(resource.meta.clone().into())));
        }
        steps.push(release);
    }
    Task::on(facts, &resource.meta, Work::RemovingFinalizer).act(steps)
}

/// Met once the resource may go, perhaps with an event for its database.
fn clean_up(case: Case, taken: Option<&State>) -> Rule<Option<Told>> {
    let Case { facts, resource, .. } = case;
    let has_nothing = case.claim().is_none() && facts.database.ledger_is_readable;
    // Under a restored ledger the service is another installation's. The pod goes with its owner.
    if has_nothing || facts.database.restored.is_some() {
        return Continue(None);
    }
    // A namespace that was taken off the list has its service on record as retained.
    let is_barred = case.claim().is_some() && facts.resources.is_barred(resource);
    if is_barred && let Break(decision) = stop_barred(case, taken) {
        // The annotation ends a wait, and must not let the team's client read on.
        if !resource.meta.is_abandoned() || decision.state.standing() == Standing::Working {
            return Break(decision);
        }
    }
    if is_barred || resource.meta.is_abandoned() {
        // Only the ledger keeps a retained service from being collected as an orphan.
        if case.claim().is_some_and(|claim| claim.retain) {
            unless(facts.database.unsaved.clone())?;
        }
        return Continue(None);
    }

    admit(case, taken)?;
    let Some(claim) = case.claim() else { return Continue(None) };
    case.pod_down(Work::Deleting)?;
    // A service that is known to be gone needs no database.
    if !is_known_gone(case, claim) {
        primary(facts)?;
        if let Some(service) = case.own_service() {
            return give_up(case, service);
        }
    }
    strays::no_late_create(facts, &resource.name)?;
    record_dropped(case, claim)?;
    Continue(None)
}

/// Leaves the service to a successor, stops it, or drops it.
fn give_up(case: Case, Owned { row, claim }: Owned) -> Rule<Option<Told>> {
    let Case { facts, resource, .. } = case;
    // The other resource's client may be reading from it.
    if let Some(successor) = facts.ownership(row).successor.filter(|successor| !successor.is_misspelt) {
        let news = News::LeftToSuccessor { resource: resource.key().clone(), service: row.name.clone() };
        // No STOP will look for this pod: after the adoption, only the successor's counts.
        let leave = release(case, Some(no_pod(facts, resource.key())));
        return Break(leave.with([Record::News(news.about(&successor.resource.meta.id))]));
    }
    let task = case.task(Work::Deleting);
    let Some(until) = facts.after_deletion(resource, claim) else {
        return drop_service(facts, task, row, Cause::Deleted);
    };
    halt(facts, &task, row)?;
    let news = News::Outlives(Outlives {
        resource: resource.key().clone(),
        service: row.name.clone(),
        database: resource.database.clone(),
        position: row.position(),
        until,
        is_limited: facts.retentions(row).imposed.drops(),
    });
    Continue(facts.database.meta().map(|database| news.about(&database.id)))
}

/// Without its resource, nothing would stop the service of a namespace that is no longer allowed.
fn stop_barred(case: Case, taken: Option<&State>) -> Rule {
    let facts = case.facts;
    if !facts.ledger.is_live(&case.resource.name) && !facts.in_flight(&case.subject()) {
        return Continue(());
    }
    unless(facts.database.frozen())?;
    unless(taken.cloned())?;
    primary(facts)?;
    let Some(service) = case.own_service() else { return Continue(()) };
    halt(facts, &case.task(Work::DeletingBarred).with_pod_limit(POD_GRACE_LIMIT), service.row)
}

/// Met once the claim says that its resource is gone too.
fn record_dropped(case: Case, claim: &Claim) -> Rule {
    let end = match claim.end() {
        Some(End { cause: Cause::Deleted, .. }) => return Continue(()),
        Some(end) => End { cause: Cause::Deleted, gone: Some(Gone::Dropped(end.cause)), ..end.clone() },
        None => End { gone: Some(Gone::Lost), ..End::at_unknown_position(Cause::Deleted, case.facts.wall) },
    };
    note([Record::claim(&case.resource.name, claim.ended(end))])
}
