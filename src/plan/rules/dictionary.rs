//! When the dictionary is read for preflight, beside the passes, and when its findings hold a service back.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::decision::{Decision, Rule, Task, report};
use crate::{
    api::Preflight,
    plan::{
        checks::VIEW_GRANT,
        facts::{Facts, Instance, beat_table, holds, preflight},
        resource::Resource,
        state::Reason,
        step::{Step, Subject},
    },
    yashan::dictionary::{Dictionary, Owners},
};

fn declared<'a>(facts: &'a Facts) -> impl Iterator<Item = &'a Resource> {
    facts.world.resources.iter().map(|it| &**it).filter(|it| facts.allows(it) && !it.meta.deleting)
}

fn owners(facts: &Facts) -> Owners {
    preflight::owners(declared(facts).filter(|it| facts.wanted(it).is_ok()))
}

fn read(facts: &Facts, primary: Instance) -> Decision {
    // No session may stay on an instance that is to be shut down, and any of a cluster has the same dictionary.
    let vacated = holds::vacated(facts);
    let instance = std::iter::once(primary).chain(facts.topology.primaries()).find(|it| !vacated.contains(it.name));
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
            || it.at + facts.world.intervals.preflight <= facts.now
            || (it.owners.is_some() && !it.covers(&owners(facts)))
            || (preflight::predates_grant(it, primary) && it.at + facts.spec.poll_interval.0 / 2 <= facts.now)
            || (facts.heartbeat.is_some() && beat_table::probe(facts).is_none())
            || heartbeat_differs(facts, it)
    });
    let held = |row| {
        facts.owner(row).filter(|owner| recheck_due(facts, owner) && preflight::holds_edit(facts, owner, row).is_some())
    };
    (due || facts.rows().any(|row| held(row).is_some())).then(|| read(facts, primary))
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

/// Met when a service may be created.
pub fn enforce(facts: &Facts, resource: &Resource, primary: Instance) -> Rule {
    let checking = Reason::Checking.working("checking the database and the tables");
    let Some(own) = facts.seen(&resource.meta).and_then(|seen| seen.findings.as_ref()) else { return report(checking) };
    let (enforced, fresh) = (resource.spec.preflight == Preflight::Enforce, facts.world.intervals.fresh);
    let general = preflight::prerequisites(facts, primary);
    // Without the views of VIEW_GRANT the scope cannot be confirmed, and an empty one captures everything.
    let general = general.iter().filter(|it| it.blocking && (enforced || it.check == VIEW_GRANT));
    let blocking: Vec<_> = general.chain(own.listed.iter().filter(|it| it.blocking && enforced)).collect();
    if !blocking.is_empty() {
        let unlisted = if enforced { own.blocking.saturating_sub(own.listed.len()) } else { 0 };
        let findings = preflight::summary(blocking, unlisted);
        let state = Reason::PreflightFailed
            .stalled(format!("{} is not created until this is fixed: {findings}", resource.name));
        return if recheck_due(facts, resource) {
            Break(read(facts, primary).showing(Some(state)))
        } else {
            report(state)
        };
    }
    if age(facts) > fresh && preflight::unreadable(facts).is_none() {
        return Break(read(facts, primary).showing(Some(checking)));
    }
    Continue(())
}
