//! A deleted YStreamService: clean up, then release the finalizer.

use std::ops::ControlFlow::{Break, Continue};

use super::{admit::admit, case::Case};
use crate::{
    api::{ABANDON, Key, POD_GRACE_LIMIT},
    plan::{
        ledger::{Cause, Claim, End},
        rules::{
            decision::{Decision, Record, Rule, Task, unless},
            halt::{drop_service, halt, no_pod, pod_down, primary},
        },
        state::{Reason, Standing, State},
        step::{Check, Notice, Step, Subject},
    },
};

/// A job that is under way repeats the state that it began with, which has the words of a deletion already.
fn is_on_show(case @ Case { facts, resource, .. }: Case, state: &State) -> bool {
    let subjects = [case.subject(), Subject::Object(resource.meta.id.uid.clone())];
    subjects.iter().filter_map(|subject| facts.track(subject)).any(|track| track.doing.as_ref() == Some(state))
}

pub fn decide(case: Case, taken: Option<&State>) -> Decision {
    let Case { facts, resource, .. } = case;
    match clean_up(case, taken) {
        Continue(notice) => release(case, None).with(notice.map(Record::Notice)),
        Break(decision) if decision.state.standing == Standing::Working || resource.meta.is_abandoned() => decision,
        Break(decision) if is_on_show(case, &decision.state) => decision,
        Break(decision) => {
            let (Key { namespace, name }, state) = (resource.key(), &decision.state);
            let fate = match facts.claim_of(resource).is_some_and(|claim| claim.retain) {
                true => "until it is dropped",
                false => "until it is collected as an orphan",
            };
            // A deletion in the foreground, as Argo CD makes it, removes the children whatever the operator does.
            let had_pod = resource.spec.capture.is_some() && facts.claim_of(resource).is_some_and(|it| it.offered);
            let pod = if had_pod && !case.has_working_pod() {
                ". The capture pod is gone, so the stream is not read"
            } else {
                ""
            };
            let fix = if resource.spec.suspend && facts.allows(resource) {
                ". The deletion continues when spec.suspend is false"
            } else {
                ""
            };
            let state = state.worded(format!(
                "the deletion waits: {}{pod}{fix}. If you finish the deletion now, the service holds archives \
                 {fate}. To do that, run: kubectl annotate -n {namespace} yss {name} {ABANDON}=true",
                state.message
            ));
            Decision { state, ..decision }
        }
    }
}

fn release(Case { facts, resource, .. }: Case, check: Option<Check>) -> Decision {
    Task::on(facts, &resource.meta, Reason::Deleting, "removing the finalizer")
        .act(check.map(Step::Confirm).into_iter().chain(Step::finalizer(&resource.meta, false)))
}

/// Met once the resource may go, perhaps with an event for its database.
fn clean_up(case: Case, taken: Option<&State>) -> Rule<Option<Notice>> {
    let Case { facts, resource, .. } = case;
    let claim = facts.claim_of(resource);
    // Under a restored ledger the service is another installation's. The pod goes with its owner.
    if (claim.is_none() && facts.world.ledger.is_ok()) || facts.restored().is_some() {
        return Continue(None);
    }
    // A namespace that was taken off the list has its service on record as retained.
    let barred = claim.is_some() && facts.world.database.is_some() && !facts.allows(resource);
    if barred && let Break(decision) = stop_barred(case, taken) {
        // The annotation ends a wait, and must not let the team's client read on.
        if !resource.meta.is_abandoned() || decision.state.standing == Standing::Working {
            return Break(decision);
        }
    }
    if resource.meta.is_abandoned() || barred {
        // Only the ledger keeps a retained service from being collected as an orphan.
        unless(facts.unsaved().filter(|_| claim.is_some_and(|claim| claim.retain)))?;
        return Continue(None);
    }
    admit(case, taken)?;
    let (Some(claim), task) = (claim, case.task(Reason::Deleting, "the resource was deleted")) else {
        return Continue(None);
    };
    pod_down(facts, &task, resource.key())?;
    // A service that is known to be gone needs no database.
    if claim.end().is_some() && !facts.ledger.services.contains_key(&resource.name) {
        return record_dropped(case, claim);
    }
    let Some(row) = primary(facts)?.view.service(&resource.name).filter(|row| claim.is_on(row)) else {
        return record_dropped(case, claim);
    };
    // The other resource's client may be reading from it.
    if let Some(heir) = facts.heir(&resource.name) {
        let message = format!(
            "YStreamService {} was deleted, and leaves {} unchanged, so that this resource can take it over",
            resource.key(),
            row.name
        );
        // No STOP will look for this pod: after the adoption, only the heir's counts.
        let notice = Record::Notice(Notice::normal(&heir.meta.id, "ServiceLeft", message));
        return Break(release(case, Some(no_pod(facts, resource.key()))).with([notice]));
    }
    let Key { namespace, name } = &resource.database;
    let (reason, fate) = match &claim.moves.to {
        Some(to) => (
            "ServiceRetained",
            format!("until YStreamService {to} takes it over and reads it, or until it is dropped. To drop it now"),
        ),
        None if claim.retain => {
            ("ServiceRetained", "until it is adopted and read, or until it is dropped. To drop it now".into())
        }
        None if claim.deleted && facts.spec.garbage_collection.dry_run => {
            ("DropPutOff", "and is not dropped while garbageCollection.dryRun is true. To drop it now".into())
        }
        None if claim.deleted => (
            "DropPutOff",
            format!(
                "and is dropped after garbageCollection.deletionGrace ({}), unless the resource is applied again. To drop it now",
                facts.spec.garbage_collection.deletion_grace
            ),
        ),
        None => return drop_service(facts, task, row, Cause::Deleted),
    };
    halt(facts, &task, row)?;
    let message = format!(
        "YStreamService {} was deleted, and {} is {} at {}. It holds archives {fate}: kubectl ystream drop {name} '{}' -n {namespace}",
        resource.key(),
        row.name,
        if claim.retain { "retained" } else { "stopped" },
        row.position(),
        row.name.0.replace('\'', r"'\''")
    );
    Continue(facts.world.database.as_ref().map(|it| Notice::normal(&it.meta.id, reason, message)))
}

/// Without its resource, nothing would stop the service of a namespace that is no longer allowed.
fn stop_barred(case @ Case { facts, resource, .. }: Case, taken: Option<&State>) -> Rule {
    if !facts.ledger.is_live(&resource.name) && !facts.in_flight(&case.subject()) {
        return Continue(());
    }
    unless(facts.frozen())?;
    unless(taken.cloned())?;
    let row = primary(facts)?.view.service(&resource.name).filter(|row| facts.ledger.claim(row).is_some());
    let mut task = case.task(Reason::Deleting, "the resource was deleted, and its namespace is not allowed");
    task.pod_limit = Some(POD_GRACE_LIMIT);
    row.map_or(Continue(()), |row| halt(facts, &task, row))
}

/// After this, the claim says that its resource is gone too.
fn record_dropped(case: Case, claim: &Claim) -> Rule<Option<Notice>> {
    let end = match claim.end() {
        Some(End { cause: Cause::Deleted, .. }) => return Continue(None),
        Some(end) => End { cause: Cause::Deleted, ..end.clone() },
        None => End { cause: Cause::Deleted, at: case.facts.wall, position: "a position that is not known".into() },
    };
    Break(Decision::note([Record::claim(&case.resource.name, claim.ended(end))]))
}
