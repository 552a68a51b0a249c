//! What is checked before a maintenance stops anything.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    progress::{self, enter},
    standby,
};
use crate::{
    api::{FINISHED, Maintenance, Operation, Phase},
    plan::{
        facts::{Facts, Instance},
        ledger::Progress,
        rules::{
            decision::{Decision, Rule, Task, report, settled, unless},
            halt::primary,
            placement::switchover_under_way,
        },
        state::{Reason, State},
        step::Step,
        text::few,
    },
    yashan::view::Role,
};

/// Gives the maintenance its first phase, or says what it waits for.
pub fn decide(facts: &Facts, maintenance: &Maintenance) -> Rule<Decision> {
    let (spec, topology) = (&maintenance.spec, &facts.topology);
    unless(facts.frozen())?;
    if let Some(unknown) = spec.promote.iter().chain(&spec.instances).find(|name| facts.spec.instance(name).is_none()) {
        let listed = few(facts.spec.instances.iter().map(|it| &it.name), ", ");
        return fail(
            facts,
            maintenance,
            Reason::InvalidSpec,
            format!("there is no instance {unknown}; the database's are {listed}"),
        );
    }
    if let Some(promote) = &spec.promote {
        unless(queued(facts, maintenance).or_else(|| switchover_under_way(facts)))?;
        if facts.primary().and(topology.instance(promote)).is_some_and(Instance::is_primary) {
            let message = format!("{promote} is already primary; nothing was stopped");
            return enter(facts, maintenance, Phase::Completed, Reason::Completed, message);
        }
        if let Some(why) = standby::impossible(facts, promote).filter(|_| spec.operation == Operation::Switchover) {
            return fail(facts, maintenance, Reason::StandbyNotReady, why);
        }
        if spec.execute {
            primary(facts)?;
            standby::objection(facts, promote)
                .map_or(Continue(()), |(reason, why)| fail(facts, maintenance, reason, why))?;
            try_login(facts, maintenance, promote)?;
        }
    }
    // An old primary that is unreachable is still on record as one; but so is a member of the primary's cluster.
    let current = |name: &str| {
        facts.primary().is_none_or(|it| topology.instance(name).is_some() || topology.in_cluster_of(it, name))
    };
    let primaries = topology.known.iter().filter(|(name, known)| known.role == Role::Primary && current(name));
    let primaries =
        primaries.map(|(name, _)| (*name).to_owned()).filter(|name| Some(name) != spec.promote.as_ref()).collect();
    let first = progress::next(facts, maintenance, Phase::Draining, Reason::Draining, "stopping the services");
    Continue(Decision::note([progress::record(maintenance, Progress { holds: true, primaries, ..first })]))
}

fn fail<T>(facts: &Facts, maintenance: &Maintenance, reason: Reason, why: String) -> Rule<T> {
    let message = format!("{why}. Nothing was stopped; delete this maintenance and make another");
    enter(facts, maintenance, Phase::Failed, reason, message)
}

/// Role changes go one at a time, the oldest first.
fn queued(facts: &Facts, maintenance: &Maintenance) -> Option<State> {
    let changes = facts.world.maintenances.iter().filter(|other| other.spec.operation.changes_roles());
    let ahead = changes.into_iter().find(|other| match facts.phase(other) {
        Some(phase) => facts.is_holding(other) || (phase == Phase::Resuming && !other.meta.deleting),
        // A switchover that has not begun waits for a primary, which only the failover can bring.
        None if (other.spec.operation, maintenance.spec.operation) == (Operation::Switchover, Operation::Failover) => {
            false
        }
        None => {
            other.meta.seniority() < maintenance.meta.seniority()
                && !other.meta.deleting
                && other.meta.annotation(FINISHED).is_none()
        }
    })?;
    Some(
        Reason::Queued
            .waiting(format!("waiting for YStreamMaintenance {} to end, or to be deleted", ahead.meta.key().name)),
    )
}

/// Met once the maintenance's own credentials have worked.
fn try_login(facts: &Facts, maintenance: &Maintenance, promote: &str) -> Rule {
    let Some(secret) = &maintenance.spec.credentials_secret else { return Continue(()) };
    let secret = maintenance.meta.key().sibling(&secret.name);
    if let Some(Err(problem)) = facts.world.secrets.get(&secret) {
        return report(Reason::CredentialsMissing.stalled(format!("credentialsSecret: {problem}")));
    }
    let task = Task::on(facts, &maintenance.meta, Reason::Checking, format!("trying the login from Secret {secret}"));
    settled(facts, &task.subject)?;
    // One try only, since each failure counts toward locking the account.
    if let Some(failure) = facts.failure(&task.subject) {
        return fail(
            facts,
            maintenance,
            Reason::CredentialsRejected,
            format!("the login from Secret {secret} failed: {}", failure.fault),
        );
    }
    if facts.track(&task.subject).is_some_and(|track| track.logged_in) {
        return Continue(());
    }
    Break(task.act([Step::TryLogin { instance: promote.into(), secret }]))
}
