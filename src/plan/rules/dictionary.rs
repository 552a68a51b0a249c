//! When the dictionary is read for preflight, beside the passes, and when its findings hold a service back.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::decision::{Decision, Rule, Task, report};
use crate::{
    api::Finding,
    plan::{
        checks::VIEW_GRANT,
        facts::{Awaited, Facts, Instance, is_void, preflight},
        few::Few,
        memory::Findings,
        resource::Resource,
        state::{Checking, Failure, SpecObstacle},
        step::{Step, Subject},
    },
    yashan::{
        dictionary::Dictionary,
        view::{Row, Status},
    },
};

pub fn refresh(facts: &Facts) -> Option<Decision> {
    let primary = facts.primary()?;
    let is_due = match facts.dictionary.reading {
        Some(reading) => {
            is_outdated(facts, reading, primary) || facts.rows().any(|row| waits_for_reading(facts, row, primary))
        }
        None => true,
    };
    is_due.then(|| read(facts, primary))
}

fn is_outdated(facts: &Facts, reading: &Dictionary, primary: Instance) -> bool {
    let mut metas = declared(facts).map(|resource| &resource.meta).chain(facts.database.meta());
    let is_asked_for = metas.any(|meta| reading.at < facts.refreshed_at(meta));
    let is_old = reading.at + period(facts, reading) <= facts.now;
    // A reading that was planned before a resource came may begin after it, and lack its schemas; likewise a heartbeat.
    let lacks_schemas = !reading.covers(&facts.schemas);
    let was_void = is_void(reading, primary) && reading.at + facts.spec.poll_interval.0 / 2 <= facts.now;
    is_asked_for
        || is_old
        || lacks_schemas
        || facts.heartbeat.is_unread()
        || was_void
        || heartbeat_differs(facts, reading)
        || declared(facts).any(|resource| facts.client_contradicts(resource, reading))
}

fn declared<'a>(facts: &'a Facts) -> impl Iterator<Item = &'a Resource> {
    facts.resources.admitted().filter(|resource| !resource.meta.deleting)
}

fn watches_any(facts: &Facts) -> bool {
    facts.rows().any(|row| facts.watched(row).is_some())
}

/// The time between two readings. A table that breaks and is fixed within it loses changes unseen, so the
/// dictionary is read often, as long as that keeps the database busy for only a hundredth of the time.
fn period(facts: &Facts, reading: &Dictionary) -> SignedDuration {
    const SHORTEST: SignedDuration = SignedDuration::from_secs(10);
    let poll = facts.spec.poll_interval.0;
    let longest = facts.intervals.preflight;
    if !watches_any(facts) {
        return longest;
    }
    // A reading begins just after its poll, and must not miss the next by that moment.
    (reading.took.saturating_mul(100).max(SHORTEST).max(poll) - poll / 2).min(longest)
}

/// A heartbeat has begun to work, or to fail, since the dictionary was read, so the DBA has done something.
fn heartbeat_differs(facts: &Facts, reading: &Dictionary) -> bool {
    let (Some((_, has_row)), Some(track)) = (&reading.heartbeat, facts.track(&Subject::Heartbeat)) else {
        return false;
    };
    if *has_row != Ok(true) {
        return track.beat_at > Some(reading.at);
    }
    let first_error = track.failure.as_ref().filter(|failure| failure.count == 1).and_then(Failure::error);
    first_error.is_some_and(|error| !error.is_transient()) && reading.at < track.began_at
}

/// Whether a service's edit waits for a new look at its tables, or its client for one at the open transactions.
fn waits_for_reading(facts: &Facts, row: &Row, primary: Instance) -> bool {
    let Some(service) = facts.service(row) else { return false };
    let recheck_is_due = facts.ownership(row).owner().is_some_and(|owner| recheck_due(facts, owner));
    if service.edit_hold.is_some() && recheck_is_due {
        return true;
    }
    if row.status == Status::Created || primary.view.is_before_start(row) {
        return false;
    }
    match service.awaited {
        None => false,
        // A void reading is made again in its own time.
        Some(Awaited::Unread) => facts.dictionary.valid(primary).is_some(),
        Some(_) => recheck_is_due,
    }
}

/// For a resource that a finding holds back. A reading scans the dictionary, and a finding may stand for weeks.
fn recheck_due(facts: &Facts, resource: &Resource) -> bool {
    let waited = facts.now - facts.asked_at(&resource.meta);
    age(facts) >= (waited / 10).min(facts.intervals.fresh).max(facts.spec.poll_interval.0 / 2)
}

fn age(facts: &Facts) -> SignedDuration {
    facts.dictionary.reading.map_or(SignedDuration::MAX, |reading| facts.now - reading.at)
}

fn read(facts: &Facts, primary: Instance) -> Decision {
    let step = reader(facts, primary).map(|instance| Step::ReadDictionary {
        instance: instance.name.into(),
        owners: facts.schemas.clone(),
        heartbeat: facts.heartbeat.named.clone(),
    });
    Task::new(facts, Subject::Dictionary, None, Checking::ReadingDictionary).act(step)
}

fn reader<'w>(facts: &Facts<'w>, primary: Instance<'w>) -> Option<Instance<'w>> {
    // No session may stay on an instance that is to be shut down, and any of a cluster has the same dictionary.
    let vacated = facts.vacated();
    let mut candidates = [primary].into_iter().chain(facts.topology.primaries());
    if let Some(instance) = candidates.find(|instance| !vacated.contains(instance.name)) {
        return Some(instance);
    }
    // A table may well lose its logging during a maintenance. That session is closed at once, like a poll's.
    watches_any(facts).then_some(primary)
}

/// Met when a service may be created.
pub fn enforce(facts: &Facts, resource: &Resource, primary: Instance) -> Rule {
    let Some(findings) = facts.findings(resource) else { return report(Checking::Dictionary) };
    let blocking = blocking(facts, resource, findings, primary);
    if !blocking.is_empty() {
        let obstacle = SpecObstacle::PreflightFailed(blocking).of(resource);
        return if recheck_due(facts, resource) {
            Break(read(facts, primary).showing(obstacle))
        } else {
            report(obstacle)
        };
    }
    if age(facts) > facts.intervals.fresh && facts.dictionary.unreadable.is_none() {
        return Break(read(facts, primary).showing(Checking::Dictionary));
    }
    Continue(())
}

fn blocking(facts: &Facts, resource: &Resource, findings: &Findings, primary: Instance) -> Few<Finding> {
    let mut general = preflight::prerequisites(facts, primary);
    // Without the views of VIEW_GRANT the scope cannot be confirmed, and an empty one captures everything.
    general.retain(|finding| resource.is_blocked_by(finding) || finding.check == VIEW_GRANT);
    let own: Vec<_> = findings.listed.iter().filter(|finding| resource.is_blocked_by(finding)).cloned().collect();
    if general.is_empty() && own.is_empty() {
        // No finding can be accepted that would put a password into CREATE.
        return unconfirmed_user(facts, resource).into_iter().collect();
    }
    let unlisted = if own.is_empty() { 0 } else { findings.blocking.saturating_sub(own.len()) };
    let mut all: Few<_> = general.into_iter().chain(own).collect();
    all.more += unlisted;
    all
}

/// For a service that is to admit only the user in its capture Secret.
fn unconfirmed_user(facts: &Facts, resource: &Resource) -> Option<Finding> {
    let source = resource.capture_secret()?;
    let secret = facts.children.client_secret(resource)?;
    if resource.spec.connect_user.is_some() || facts.dictionary.confirmed_user(Some(secret)).is_some() {
        return None;
    }
    match facts.dictionary.reading {
        Some(reading) => Some(preflight::unknown_user(&source.secret, reading, &facts.dictionary.operator)),
        None => preflight::unread(&facts.dictionary),
    }
}
