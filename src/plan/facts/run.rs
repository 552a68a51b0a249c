//! Where each service runs, and whether that can still be believed.
//!
//! There is one rule for doubt: what we believe of a start holds for one epoch. After a restart, a
//! role change or a failover, a stored status of STARTED may be a leftover, so the start is doubtful.

use super::{base::Facts, instance::Instance};
use crate::{
    plan::{
        ledger::{Doubt, Epoch, Run, Start, StartPoint},
        step::{Notice, StepKind, Subject},
    },
    yashan::{
        call::Procedure,
        view::{Row, Status},
    },
};

pub fn follow(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return without_primary(facts) };
    for row in primary.view.rows() {
        if facts.ledger.intents.contains_key(&Subject::Service(row.name.clone())) {
            continue;
        }
        let run = if row.started() { started(facts, row, primary) } else { Run::Stopped };
        let owner = facts.owner(row);
        // A STOP that failed tells where not to stop that start, and nothing of the next.
        if let Some(track) = facts.memory.tracks.get_mut(&Subject::Service(row.name.clone())) {
            track.failure.take_if(|failure| !row.started() && failure.step == StepKind::Call(Procedure::Stop));
        }
        if let Some(service) = facts.ledger.services.get_mut(&row.name) {
            (service.run, service.reset) = (run, primary.view.reset);
            service.resume &= owner.is_none_or(|it| it.spec.suspend);
            service.resume_pod &= owner.is_some_and(|it| it.spec.suspend && !it.meta.deleting);
        }
        follow_start_point(facts, row);
        withdraw_offer(facts, row);
    }
}

/// An offer is saved before its START, which may then fail, or never be sent. Only a failover can make a service
/// that has run look as if it had not.
fn withdraw_offer(facts: &mut Facts, row: &Row) {
    if let Some(claim) = facts.ledger.claim_mut(row)
        && row.status == Status::Created
        && claim.history.is_unbroken()
    {
        claim.offered = false;
    }
}

/// The doubt about a start that we believed in at `then`.
fn doubt(then: Option<&Epoch>, now: Option<&Epoch>, earlier: Option<Doubt>) -> Option<Doubt> {
    match then.zip(now) {
        _ if matches!(earlier, Some(Doubt::RolesChanged | Doubt::DropUndone)) => earlier,
        Some((then, now)) if (then.role, then.reset) != (now.role, now.reset) => Some(Doubt::RolesChanged),
        Some((then, now)) if then.startup != now.startup => Some(Doubt::Restarted),
        _ => earlier,
    }
}

fn started(facts: &mut Facts, row: &Row, primary: Instance) -> Run {
    let (place, instance, owner) = (facts.locate(row), facts.runner(row), facts.owner(row));
    let Some(service) = facts.ledger.service(row).cloned() else { return Run::Stopped };
    let moved = service.instance.as_deref().zip(place).filter(|(before, now)| before != now);
    let same = |start: &&Start| moved.is_none() && start.node_id.as_ref().is_none_or(|id| *id == row.node_id);
    let believed = service.run.start().filter(same);
    if believed.is_none() {
        // Somebody else has started it, and a standby may not show that yet.
        facts.memory.tracks.entry(Subject::Service(row.name.clone())).or_default().changed_at = Some(facts.now);
    }
    if let Some(((before, now), owner)) = moved.zip(owner) {
        let message = format!("{} was started on {before}, and now runs on {now}", row.name);
        facts.notices.push(Notice::warning(&owner.meta.id, "FoundMoved", message));
    }
    let (mut start, epoch) = (believed.cloned().unwrap_or_default(), instance.map(|it| facts.epoch(it)));
    let dropped = facts.ledger.claims.get(&row.name).is_some_and(|claim| claim.previous.contains(&row.identity));
    let doubt = match service.reset == primary.view.reset {
        true => doubt(start.epoch.as_ref(), epoch.as_ref(), believed.and(service.run.doubt())),
        false if dropped && believed.is_none() => Some(Doubt::DropUndone),
        false => Some(Doubt::RolesChanged),
    };
    // A client that has attached since shows that the start holds. A declared service is renewed
    // after a role change all the same, since its placement has to be worked out again.
    let attached = instance.is_some_and(|it| it.attached(row));
    let doubt = doubt.filter(|doubt| !attached || (*doubt != Doubt::Restarted && owner.is_some()));
    if let Some(instance) = instance {
        start.shown = instance.shows_start(row) && (start.shown || facts.has_replayed(instance, row));
    }
    (start.epoch, start.node_id) = (epoch.or(start.epoch), Some(row.node_id.clone()));
    if let Some(owner) = owner {
        let (pod, capture) =
            (facts.pod(owner.key()).is_some_and(|pod| pod.service == row.name.0), owner.spec.capture.is_some());
        start.had_pod = pod || (start.had_pod && capture);
        facts.ledger.claim_mut(row).into_iter().for_each(|claim| {
            claim.offered |= pod || !capture;
            // For one that was adopted, or started by an earlier release.
            claim.role = claim.role.or(instance.filter(|_| doubt.is_none()).map(|it| it.view.role));
        });
    }
    facts.ledger.services.entry(row.name.clone()).and_modify(|service| service.instance = place.map(Into::into));
    Run::started(start, doubt)
}

/// An instance that restarts may take a service up again, also one that was stopped with force.
fn without_primary(facts: &mut Facts) {
    let own = facts.topology.usable.iter().filter(|it| it.view.database_id == facts.ledger.database_id);
    for instance in own.copied().collect::<Vec<_>>() {
        let epoch = facts.epoch(instance);
        for service in facts.ledger.services.values_mut().filter(|it| it.instance.as_deref() == Some(instance.name)) {
            let Some(start) = service.run.start() else { continue };
            let doubt = doubt(start.epoch.as_ref(), Some(&epoch), service.run.doubt());
            service.run = Run::started(Start { epoch: Some(epoch.clone()), ..start.clone() }, doubt);
        }
    }
}

fn follow_start_point(facts: &mut Facts, row: &Row) {
    let (Some(owner), Some(claim)) = (facts.owner(row), facts.ledger.claim(row)) else { return };
    let testing = match claim.start_point {
        StartPoint::Proven | StartPoint::Refused(_) => return,
        ref point => point.may_be_in_test(),
    };
    let point = match (facts.run(row), facts.runner(row)) {
        // A TEST that is still on its way may land on the next start.
        (Run::Stopped, _) if testing && facts.in_flight(&Subject::Test(row.name.clone())) => StartPoint::Interrupted,
        (Run::Stopped, _) => StartPoint::Untried,
        (Run::Started(Start { shown: true, .. }), Some(instance)) => {
            if owner.spec.verify_start {
                if !facts.has_client_on(instance, row) || facts.in_flight(&Subject::Test(row.name.clone())) {
                    return;
                }
                let message = "a client attached before TEST could run, so the start point was not checked";
                facts.notices.push(Notice::warning(&owner.meta.id, "StartNotVerified", message));
                if let Some(claim) = facts.ledger.claim_mut(row) {
                    claim.untested = true;
                }
            }
            StartPoint::Proven
        }
        _ => return,
    };
    facts.ledger.claim_mut(row).into_iter().for_each(|claim| claim.start_point = point.clone());
}
