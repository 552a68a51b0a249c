//! The operation `Drop`: services that no resource declares, as they were when it was asked.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::progress::{self, enter};
use crate::{
    api::{Maintenance, Phase, condition},
    clock::Tick,
    plan::{
        facts::{Facts, Instance, usage::unobserved},
        ledger::{Cause, Progress, Target},
        rules::{
            decision::{Decision, Rule, Task, conclude, settled, unless},
            halt::drop_service,
            placement::switchover_under_way,
            resume,
        },
        state::{Reason, Standing, State},
        step::Subject,
        text::few,
    },
    yashan::{
        names::{Scn, ServerName},
        view::Row,
    },
};

/// A service may be too new to have been read. A maintenance that is no older than this may name one.
const FRESH: SignedDuration = SignedDuration::from_secs(10);

pub struct Outlook<'w> {
    pub progress: Progress,
    /// The next step for each service.
    pub services: Vec<(&'w ServerName, Decision)>,
    pub deadline: Tick,
}

/// For one that has not ended.
pub fn decide<'w>(facts: &Facts<'w>, maintenance: &Maintenance) -> Rule<Outlook<'w>> {
    let Some(before) = facts.progress(maintenance) else { return pin(facts, maintenance) };
    let deadline = facts.world.clock.tick_at(before.began) + maintenance.spec.timeout.0;
    let is_target = |row: &&Row| before.targets.get(&row.name).is_some_and(|target| target.identity == row.identity);
    let left: Vec<_> = facts.rows().filter(is_target).collect();
    note_clients(facts, maintenance, before, &left)?;
    let outlook = |state: &State, services| {
        let reason = if state.standing == Standing::Stalled { Reason::DropBlocked } else { state.reason };
        let progress = progress::next(facts, maintenance, before.phase, reason, &state.message);
        Continue(Outlook { progress, services, deadline })
    };
    // What a last message says was dropped has to be the whole truth.
    let in_flight =
        before.targets.keys().find_map(|name| settled(facts, &Subject::Service(name.clone())).break_value());
    if let Some(wait) = in_flight.filter(|_| before.phase == Phase::Dropping) {
        return outlook(&wait.state, left.iter().map(|row| (&row.name, wait.clone())).collect());
    }
    let fail = |reason, why: &str| {
        let gone: Vec<_> = before.targets.keys().filter(|name| left.iter().all(|row| row.name != **name)).collect();
        let done = match (before.phase, facts.primary(), &gone[..]) {
            (Phase::Pending, ..) | (_, Some(_), []) => "Nothing was dropped".into(),
            (_, Some(_), _) => format!("Only these services were dropped: {}", few(gone, ", ")),
            (_, None, _) => "Some services may have been dropped; see the database's status.services".into(),
        };
        enter(facts, maintenance, Phase::Failed, reason, format!("{why}. {done}"))
    };
    let primary = facts.topology.primary.clone().and_then(|primary| facts.frozen().map_or(Ok(primary), Err));
    if primary.is_ok() && left.is_empty() && before.phase == Phase::Dropping {
        let message =
            format!("dropped {}; the database cleans up the archives that no other service holds", ends(before));
        return enter(facts, maintenance, Phase::Completed, Reason::Completed, message);
    }
    if let Some(why) = primary.as_ref().ok().and_then(|primary| refusals(facts, maintenance, before, *primary)) {
        return fail(Reason::DropRefused, &why);
    }
    if deadline <= facts.now {
        let why = format!(
            "the Drop did not finish within {}. Its last state was: {}",
            maintenance.spec.timeout, before.message
        );
        return fail(Reason::TimedOut, &why);
    }
    if let Some(state) = primary.map_or_else(Some, |primary| obstacle(facts, primary, &left)) {
        return outlook(&state, Vec::new());
    }
    if before.phase == Phase::Pending {
        return enter(facts, maintenance, Phase::Dropping, Reason::Dropping, "dropping the services");
    }
    let services: Vec<_> = left.iter().map(|row| (&row.name, conclude(drop_one(facts, maintenance, row)))).collect();
    let worst = services.iter().map(|(_, decision)| &decision.state).max_by_key(|it| it.standing == Standing::Stalled);
    outlook(&worst.cloned().unwrap_or_else(|| Reason::Dropping.working("dropping the services")), services)
}

/// A client may be gone again before the Drop can be refused, for example through a STOP that is on its way.
fn note_clients(facts: &Facts, maintenance: &Maintenance, before: &Progress, left: &[&Row]) -> Rule {
    let mut noted = before.clone();
    for row in left {
        if let (Some(target), Some(assessment)) = (noted.targets.get_mut(&row.name), facts.assessments.get(&row.name)) {
            target.used |= assessment.present;
        }
    }
    if noted == *before { Continue(()) } else { Break(Decision::note([progress::record(maintenance, noted)])) }
}

/// Writes down what the names stand for, whatever the maintenance then has to wait for. That is taken
/// from the readings before this one, so a service that has taken a name since is not among them.
fn pin<T>(facts: &Facts, maintenance: &Maintenance) -> Rule<T> {
    unless(facts.frozen().filter(|_| facts.world.ledger.is_err() || facts.world.database.is_none()))?;
    let fresh = facts.wall.duration_since(maintenance.meta.created).abs() <= FRESH;
    let target = |name: &String| {
        let name = ServerName(name.clone());
        let earlier = facts.world.ledger().and_then(|ledger| ledger.services.get(&name));
        let service = earlier.or(facts.ledger.services.get(&name).filter(|_| fresh))?;
        Some((
            name,
            Target { identity: service.identity.clone(), position: service.usage.position.clone(), used: false },
        ))
    };
    let first = progress::next(facts, maintenance, Phase::Pending, Reason::Checking, "checking the services");
    // While it waited for room in the ledger, a name may have passed to another service.
    let waited =
        condition(&maintenance.status.conditions, "Ready").is_some_and(|it| it.reason == Reason::Queued.name());
    let targets = maintenance.spec.services.iter().filter(|_| !waited).filter_map(target).collect();
    Break(Decision::note([progress::record(maintenance, Progress { targets, ..first })]))
}

/// Why the services that are left are not to be dropped, if there is a reason against any of them.
fn refusals(facts: &Facts, maintenance: &Maintenance, progress: &Progress, primary: Instance) -> Option<String> {
    let mut names: Vec<_> = maintenance.spec.services.iter().cloned().map(ServerName).collect();
    names.sort();
    names.dedup();
    let refusal = |name: &ServerName| match (primary.view.service(name), progress.targets.get(name)) {
        (Some(row), Some(target)) if target.identity == row.identity => in_use(facts, row, target),
        _ if progress.phase == Phase::Dropping => None,
        (Some(_), _) => Some(format!(
            "{name} might not be the same service as when the drop was requested; to drop the service that has this \
             name now, create a new maintenance"
        )),
        (None, _) => {
            let hint = primary.view.near(name).map(|near| format!(" (did you mean {near}?)"));
            Some(format!("the database has no service {name}{}", hint.unwrap_or_default()))
        }
    };
    Some(few(names.iter().filter_map(refusal), ". ")).filter(|all| !all.is_empty())
}

fn in_use(facts: &Facts, row: &Row, target: &Target) -> Option<String> {
    let name = &row.name;
    let owner = facts.ledger.claim(row).filter(|_| facts.declared(name)).map(|claim| &claim.owner);
    Some(if row.internal {
        format!("{name} is the database's own service for a logical standby")
    } else if let Some(owner) = owner {
        format!(
            "YStreamService {owner} declares {name}; to drop the service, delete that resource with deletionPolicy: \
             Delete"
        )
    } else if let Some(resource) = facts.suitor(name) {
        format!(
            "YStreamService {} names {}, and may be about to adopt {name}",
            resource.key(),
            resource.moved_from().map_or(resource.name.to_string(), |it| it.to_string())
        )
    } else if facts.assessments.get(name)?.present {
        format!("{name} has a client; stop the client, and wait until the service's status is no longer RUNNING")
    } else if target.used {
        format!("{name} has had a client since the drop was requested")
    } else if facts.ledger.service(row)?.usage.position != target.position {
        format!("the position of {name} has moved since the drop was requested, so a client may still use the service")
    } else {
        return None;
    })
}

fn obstacle(facts: &Facts, primary: Instance, left: &[&Row]) -> Option<State> {
    let holder = facts.holder(primary.name).map(|it| {
        Reason::Queued
            .waiting(format!("waiting for YStreamMaintenance {} to end, or to be deleted", it.meta.key().name))
    });
    let unseen = left.iter().find(|row| unobserved(facts, row)).map(|row| {
        Reason::InstanceUnreachable.waiting(format!(
            "{} may have a client on an instance that is unreachable, disconnected or missing from spec.instances. \
             Make that instance available again. If it is gone permanently, STOP the service manually",
            row.name
        ))
    });
    holder.or_else(|| switchover_under_way(facts)).or(unseen)
}

fn drop_one(facts: &Facts, maintenance: &Maintenance, row: &Row) -> Rule<State> {
    // If the drop does not follow the STOP, the service is started again.
    if let Some(owed) = resume::owe(facts, row).filter(|_| row.started()) {
        return Break(Decision::note([owed]));
    }
    let why = format!("dropping {} for YStreamMaintenance {}", row.name, maintenance.meta.key());
    let mut task = Task::for_row(facts, row, Reason::Dropping, why);
    (task.about, task.pod_limit) = (Some(&maintenance.meta.id), Some(maintenance.spec.pod_grace_limit));
    drop_service(facts, task, row, Cause::Requested)
}

fn ends(progress: &Progress) -> String {
    let end = |(name, target): (_, &Target)| match Scn::of_position(&target.position) {
        Some(_) => format!("{name} at position {}", target.position),
        None => format!("{name}, with nothing acknowledged"),
    };
    few(progress.targets.iter().map(end), "; ")
}
