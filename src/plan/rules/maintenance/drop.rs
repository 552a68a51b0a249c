//! The operation `Drop`: services that no resource declares, as they were when it was asked.

use std::{
    collections::BTreeSet,
    ops::ControlFlow::{Break, Continue},
};

use k8s_openapi::jiff::SignedDuration;

use super::progress::{advance, enter, note_advance, stay};
use crate::{
    api::{Key, Maintenance, Phase},
    clock::Tick,
    plan::{
        facts::{Facts, Instance},
        ledger::{Cause, Progress, Target},
        rules::{
            decision::{Advance, Decision, Rule, Task, conclude, settled, unless},
            halt::drop_service,
            resume,
        },
        state::{Done, DropRefusal, MaintenanceObstacle, Obstacle, Stage, State, Work},
        step::Subject,
        witness::Witness,
    },
    yashan::{names::ServerName, view::Row},
};

/// A service may be too new to have been read. A maintenance that is no older than this may name one.
const FRESH: SignedDuration = SignedDuration::from_secs(10);

pub struct UnderWay<'w> {
    pub advance: Advance,
    /// The next step for each service.
    pub services: Vec<(&'w ServerName, Decision)>,
    pub deadline: Tick,
}

/// For one that has not ended.
pub fn decide<'w>(facts: &Facts<'w>, maintenance: &Maintenance) -> Rule<UnderWay<'w>> {
    let Some(before) = facts.progress(maintenance) else { return pin_targets(facts, maintenance) };
    let is_target = |row: &&Row| before.targets.get(&row.name).is_some_and(|target| target.identity == row.identity);
    let left: Vec<_> = facts.rows().filter(is_target).collect();
    note_clients(facts, maintenance, before, &left)?;

    let deadline = facts.clock.tick_at(before.began) + maintenance.spec.timeout.0;
    let under_way = |state: State, services| {
        let advance = advance(facts, maintenance, Stage::DropUnderWay { phase: before.phase, state });
        Continue(UnderWay { advance, services, deadline })
    };
    // What a last message says was dropped has to be the whole truth.
    if before.phase == Phase::Dropping {
        for name in before.targets.keys() {
            if let Break(wait) = settled(facts, &Subject::Service(name.clone())) {
                return under_way(wait.state.clone(), left.iter().map(|row| (&row.name, wait.clone())).collect());
            }
        }
    }
    let primary = writable_primary(facts);
    if let Ok(primary) = primary {
        if left.is_empty() && before.phase == Phase::Dropping {
            return enter(facts, maintenance, Stage::Dropped(before.targets.clone()));
        }
        let refusals = refusals(facts, maintenance, before, primary);
        if !refusals.is_empty() {
            return enter(facts, maintenance, Stage::DropRefused { refusals, done: done(facts, before, &left) });
        }
    }
    if deadline <= facts.now {
        let timeout = maintenance.spec.timeout;
        let done = done(facts, before, &left);
        return enter(facts, maintenance, Stage::DropTimedOut { timeout, last_message: before.message.clone(), done });
    }
    if let Some(obstacle) = primary.map_or_else(Some, |primary| obstacle(facts, primary, &left)) {
        return under_way(obstacle.into(), Vec::new());
    }
    if before.phase == Phase::Pending {
        return enter(facts, maintenance, Stage::DropBegun);
    }
    let services: Vec<_> = left.iter().map(|row| (&row.name, conclude(drop_one(facts, maintenance, row)))).collect();
    let worst = services.iter().map(|(_, decision)| &decision.state).max_by_key(|state| state.is_stalled());
    under_way(worst.cloned().unwrap_or_else(|| Work::DroppingAll.into()), services)
}

/// Writes down what the names stand for, whatever the maintenance then has to wait for. That is taken
/// from the readings before this one, so a service that has taken a name since is not among them.
fn pin_targets<T>(facts: &Facts, maintenance: &Maintenance) -> Rule<T> {
    if !facts.database.ledger_is_readable || facts.database.object.is_none() {
        unless(facts.database.frozen())?;
    }
    let mut first = advance(facts, maintenance, Stage::CheckingTargets);
    // While it waited for room in the ledger, a name may have passed to another service.
    if Witness::of_maintenance(maintenance).was_queued() {
        return note_advance(first);
    }
    let is_fresh = facts.wall.duration_since(maintenance.meta.created).abs() <= FRESH;
    for name in named(maintenance) {
        let mut service = facts.database.earlier_ledger.and_then(|ledger| ledger.services.get(&name));
        if is_fresh {
            service = service.or(facts.ledger.services.get(&name));
        }
        if let Some(service) = service {
            let position = service.usage.position.clone();
            first.progress.targets.insert(name, Target { identity: service.identity.clone(), position, used: false });
        }
    }
    note_advance(first)
}

fn named(maintenance: &Maintenance) -> BTreeSet<ServerName> {
    maintenance.spec.services.iter().cloned().map(ServerName).collect()
}

/// A client may be gone again before the Drop can be refused, for example through a STOP that is on its way.
fn note_clients(facts: &Facts, maintenance: &Maintenance, before: &Progress, left: &[&Row]) -> Rule {
    let mut noted = before.clone();
    for (name, target) in &mut noted.targets {
        // With no primary nothing is assessed, and a standby may still show a client.
        let assessed = left.iter().find(|row| row.name == *name).and_then(|row| facts.service(row));
        target.used |= assessed.is_some_and(|service| service.assessment.present)
            || facts.topology.shows_client(name, &target.identity);
    }
    if noted == *before { Continue(()) } else { note_advance(stay(maintenance, noted)) }
}

fn writable_primary<'w>(facts: &Facts<'w>) -> Result<Instance<'w>, Obstacle> {
    let primary = facts.election.result.clone()?;
    facts.database.frozen().map_or(Ok(primary), Err)
}

/// A reason against any of the services that are left keeps all of them.
fn refusals(
    facts: &Facts,
    maintenance: &Maintenance,
    progress: &Progress,
    primary: Instance,
) -> Vec<(ServerName, DropRefusal)> {
    let mut refusals = Vec::new();
    for name in named(maintenance) {
        let refusal = match (primary.view.service(&name), progress.targets.get(&name)) {
            (Some(row), Some(target)) if target.identity == row.identity => in_use(facts, row, target),
            // The target is dropped already.
            _ if progress.phase == Phase::Dropping => None,
            (Some(_), _) => Some(DropRefusal::MayBeAnother),
            (None, _) => Some(DropRefusal::NoSuchService {
                near: primary.view.similar(&name).next().map(|row| row.name.clone()),
            }),
        };
        refusals.extend(refusal.map(|refusal| (name, refusal)));
    }
    refusals
}

fn in_use(facts: &Facts, row: &Row, target: &Target) -> Option<DropRefusal> {
    if let Some(blocker) = facts.drop_blocker(row)
        && resource_being_deleted(facts, row).is_none()
    {
        Some(DropRefusal::Blocked(blocker))
    } else if target.used {
        Some(DropRefusal::HadClient)
    } else if facts.ledger.service(row)?.usage.position != target.position {
        Some(DropRefusal::PositionMoved)
    } else {
        None
    }
}

/// A refusal is final, so it must not rest on a resource that may be gone already: its watch can be behind the Drop's.
fn resource_being_deleted<'w>(facts: &Facts<'w>, row: &Row) -> Option<&'w Key> {
    let ownership = facts.ownership(row);
    let resource = ownership.owner().or(ownership.binding_successor())?;
    resource.meta.deleting.then(|| resource.key())
}

fn done(facts: &Facts, progress: &Progress, left: &[&Row]) -> Done {
    if progress.phase == Phase::Pending {
        return Done::Nothing;
    }
    if facts.primary().is_none() {
        return Done::Unknown;
    }
    let gone: Vec<_> =
        progress.targets.keys().filter(|name| left.iter().all(|row| row.name != **name)).cloned().collect();
    if gone.is_empty() { Done::Nothing } else { Done::Only(gone) }
}

fn obstacle(facts: &Facts, primary: Instance, left: &[&Row]) -> Option<Obstacle> {
    if let Some(holder) = facts.held_by(primary.name) {
        return Some(MaintenanceObstacle::Queued { behind: holder.meta.key().clone() }.into());
    }
    if let Some(obstacle) = facts.switchover_under_way() {
        return Some(obstacle);
    }
    for row in left {
        if let Some(resource) = resource_being_deleted(facts, row) {
            let waiting =
                MaintenanceObstacle::AwaitingDeletion { service: row.name.clone(), resource: resource.clone() };
            return Some(waiting.into());
        }
    }
    let unobserved = left.iter().find(|row| facts.is_unobserved(row))?;
    Some(MaintenanceObstacle::ClientUnknown { service: unobserved.name.clone() }.into())
}

fn drop_one(facts: &Facts, maintenance: &Maintenance, row: &Row) -> Rule<State> {
    // If the drop does not follow the STOP, the service is started again.
    resume::owe_start(facts, row)?;
    let work = Work::DroppingFor { service: row.name.clone(), maintenance: maintenance.meta.key().clone() };
    let task = Task::new(facts, Subject::Service(row.name.clone()), Some(&maintenance.meta.id), work);
    drop_service(facts, task.with_pod_limit(maintenance.spec.pod_grace_limit), row, Cause::Requested)
}
