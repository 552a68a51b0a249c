//! When the dictionary is read for preflight, beside the passes, and when its findings hold a service back.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::decision::{Decision, Rule, Task, report};
use crate::{
    api::Finding,
    plan::{
        checks::VIEW_GRANT,
        facts::{
            Facts, Instance, beat_table, holds, preflight,
            transactions::{self, Awaited},
        },
        resource::Resource,
        state::Reason,
        step::{Step, Subject},
    },
    yashan::{
        dictionary::{Dictionary, Owners},
        view::{Row, Status},
    },
};

fn declared<'a>(facts: &'a Facts) -> impl Iterator<Item = &'a Resource> {
    facts.world.resources.iter().map(|it| &**it).filter(|it| facts.allows(it) && !it.meta.deleting)
}

fn owners(facts: &Facts) -> Owners {
    let wanted = declared(facts).filter_map(|resource| Some(&facts.wanted(resource).ok()?.config.scope));
    preflight::owners_of(wanted.chain(facts.rows().filter_map(|row| facts.watched(row))))
}

/// The time between two readings. A table that breaks and is fixed within it loses changes unseen, so the
/// dictionary is read often, as long as that keeps the database busy for only a hundredth of the time.
fn period(facts: &Facts, dictionary: &Dictionary) -> SignedDuration {
    const SHORTEST: SignedDuration = SignedDuration::from_secs(10);
    let (poll, longest) = (facts.spec.poll_interval.0, facts.world.intervals.preflight);
    if facts.rows().all(|row| facts.watched(row).is_none()) {
        return longest;
    }
    // A reading begins just after its poll, and must not miss the next by that moment.
    (dictionary.took.saturating_mul(100).max(SHORTEST).max(poll) - poll / 2).min(longest)
}

/// Whether a service's client waits for a new look at the open transactions.
fn transactions_due(facts: &Facts, row: &Row, primary: Instance) -> bool {
    match transactions::awaited(facts, row) {
        None => false,
        Some(_) if row.status == Status::Created || primary.view.is_before_start(row) => false,
        // A void reading is made again in its own time.
        Some(Awaited::Unread) => !facts.world.dictionary.as_ref().is_some_and(|it| preflight::is_void(it, primary)),
        Some(_) => facts.owner(row).is_some_and(|owner| recheck_due(facts, owner)),
    }
}

fn read(facts: &Facts, primary: Instance) -> Decision {
    // No session may stay on an instance that is to be shut down, and any of a cluster has the same dictionary.
    let vacated = holds::vacated(facts);
    let instance = std::iter::once(primary).chain(facts.topology.primaries()).find(|it| !vacated.contains(it.name));
    // A table may well lose its logging during a maintenance. That session is closed at once, like a poll's.
    let instance = instance.or(facts.rows().any(|row| facts.watched(row).is_some()).then_some(primary));
    let step = instance.map(|it| Step::ReadDictionary {
        instance: it.name.into(),
        owners: owners(facts),
        heartbeat: facts.heartbeat.clone(),
    });
    Task::new(facts, Subject::Dictionary, None, Reason::Checking, "").act(step)
}

pub fn refresh(facts: &Facts) -> Option<Decision> {
    let (primary, database) = (facts.primary()?, facts.world.database.as_ref()?);
    let asked = declared(facts).map(|it| &it.meta).chain([&database.meta]).map(|meta| facts.refreshed_at(meta)).max();
    // A reading that was planned before a resource came may begin after it, and lack its schemas; likewise a heartbeat.
    let due = facts.world.dictionary.as_ref().is_none_or(|it| {
        Some(it.at) < asked
            || it.at + period(facts, it) <= facts.now
            || (it.owners.is_some() && !it.covers(&owners(facts)))
            || (preflight::is_void(it, primary) && it.at + facts.spec.poll_interval.0 / 2 <= facts.now)
            || (facts.heartbeat.is_some() && beat_table::probe(facts).is_none())
            || heartbeat_differs(facts, it)
    });
    let held = |row| {
        facts.owner(row).filter(|owner| recheck_due(facts, owner) && preflight::holds_edit(facts, owner, row).is_some())
    };
    (due || facts.rows().any(|row| held(row).is_some() || transactions_due(facts, row, primary)))
        .then(|| read(facts, primary))
}

/// A heartbeat has begun to work, or to fail, since the dictionary was read, so the DBA has done something.
fn heartbeat_differs(facts: &Facts, dictionary: &Dictionary) -> bool {
    let (Some((_, has_row)), Some(track)) = (&dictionary.heartbeat, facts.track(&Subject::Heartbeat)) else {
        return false;
    };
    let refused =
        track.failure.as_ref().is_some_and(|it| it.count == 1 && it.error().is_some_and(|it| !it.is_transient()));
    match has_row {
        Ok(true) => refused && dictionary.at < track.began_at,
        _ => track.beat_at > Some(dictionary.at),
    }
}

/// For a resource that a finding holds back. A reading scans the dictionary, and a finding may stand for weeks.
fn recheck_due(facts: &Facts, resource: &Resource) -> bool {
    let waited = facts.now - facts.asked_at(&resource.meta);
    age(facts) >= (waited / 10).min(facts.world.intervals.fresh).max(facts.spec.poll_interval.0 / 2)
}

fn age(facts: &Facts) -> SignedDuration {
    facts.world.dictionary.as_ref().map_or(SignedDuration::MAX, |it| facts.now - it.at)
}

/// For a service that is to admit only the user in its capture Secret.
fn unconfirmed_user(facts: &Facts, resource: &Resource) -> Option<Finding> {
    let source = resource.capture_secret().filter(|_| resource.spec.connect_user.is_none())?;
    if facts.client_secret(resource).is_none() || preflight::confirmed_user(facts, resource).is_some() {
        return None;
    }
    let dictionary = facts.world.dictionary.as_ref();
    dictionary.map(|it| preflight::unknown_user(facts, &source.secret, it)).or_else(|| preflight::unread(facts))
}

/// Met when a service may be created.
pub fn enforce(facts: &Facts, resource: &Resource, primary: Instance) -> Rule {
    let checking = Reason::Checking.working("checking the database and the tables");
    let Some(own) = facts.seen(&resource.meta).and_then(|seen| seen.findings.as_ref()) else { return report(checking) };

    let general = preflight::prerequisites(facts, primary);
    // Without the views of VIEW_GRANT the scope cannot be confirmed, and an empty one captures everything.
    let general = general.iter().filter(|it| resource.is_blocked_by(it) || it.check == VIEW_GRANT);
    let blocked: Vec<_> = own.listed.iter().filter(|it| resource.is_blocked_by(it)).collect();
    let unlisted = if blocked.is_empty() { 0 } else { own.blocking.saturating_sub(blocked.len()) };
    let mut blocking: Vec<_> = general.chain(blocked).collect();
    // No finding can be accepted that would put a password into CREATE.
    let unconfirmed = unconfirmed_user(facts, resource);
    if blocking.is_empty() {
        blocking.extend(&unconfirmed);
    }
    if !blocking.is_empty() {
        let findings = preflight::summary(blocking, unlisted);
        let state = Reason::PreflightFailed
            .stalled(format!("{} is not created until this is fixed: {findings}", resource.name));
        return if recheck_due(facts, resource) {
            Break(read(facts, primary).showing(Some(state)))
        } else {
            report(state)
        };
    }
    if age(facts) > facts.world.intervals.fresh && preflight::unreadable(facts).is_none() {
        return Break(read(facts, primary).showing(Some(checking)));
    }
    Continue(())
}
