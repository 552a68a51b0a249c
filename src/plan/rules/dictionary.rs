//! When the dictionary is read for preflight, beside the passes, and when its findings hold a service back.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::decision::{Decision, Rule, Task, report};
use crate::{
    api::Preflight,
    plan::{
        checks::VIEW_GRANT,
        facts::{Facts, Instance, holds, preflight},
        resource::Resource,
        state::Reason,
        step::{Step, Subject},
    },
};

fn declared<'a>(facts: &'a Facts) -> impl Iterator<Item = &'a Resource> {
    facts.world.resources.iter().map(|it| &**it).filter(|it| facts.allows(it) && !it.meta.deleting)
}

fn read(facts: &Facts, primary: Instance) -> Decision {
    // No session may stay on an instance that is to be shut down, and any of a cluster has the same dictionary.
    let vacated = holds::vacated(facts);
    let instance = std::iter::once(primary).chain(facts.topology.primaries()).find(|it| !vacated.contains(it.name));
    let step = instance
        .map(|it| Step::ReadDictionary { instance: it.name.into(), owners: preflight::owners(declared(facts)) });
    Task::new(facts, Subject::Dictionary, None, Reason::Checking, "").act(step)
}

pub fn refresh(facts: &Facts) -> Option<Decision> {
    let (primary, database) = (facts.primary()?, facts.world.database.as_ref()?);
    let asked = declared(facts).map(|it| &it.meta).chain([&database.meta]).map(|meta| facts.asked_at(meta)).max();
    // A reading that was planned before a resource came may begin after it, and lack its schemas.
    let due = facts.world.dictionary.as_ref().is_none_or(|it| {
        Some(it.at) < asked
            || it.at + facts.world.intervals.preflight <= facts.now
            || (it.owners.is_some() && !it.covers(&preflight::owners(declared(facts))))
            || (preflight::predates_grant(it, primary) && it.at + facts.spec.poll_interval.0 / 2 <= facts.now)
    });
    due.then(|| read(facts, primary))
}

/// Met when a service may be created.
pub fn enforce(facts: &Facts, resource: &Resource, primary: Instance) -> Rule {
    let checking = Reason::Checking.working("checking the database and the tables");
    let Some(own) = facts.seen(&resource.meta).and_then(|seen| seen.findings.as_ref()) else { return report(checking) };
    let age = facts.world.dictionary.as_ref().map_or(SignedDuration::MAX, |it| facts.now - it.at);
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
        // A reading scans the dictionary, and a finding may stand for weeks.
        let waited = facts.now - facts.asked_at(&resource.meta);
        let due = age >= (waited / 10).min(fresh).max(facts.spec.poll_interval.0 / 2);
        return if due { Break(read(facts, primary).showing(Some(state))) } else { report(state) };
    }
    if age > fresh && preflight::unreadable(facts).is_none() {
        return Break(read(facts, primary).showing(Some(checking)));
    }
    Continue(())
}
