//! The checks for what YStream would skip without an error. The operator names the cure, and runs no DDL.

mod database;
mod tables;

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use self::database::operator_user;
pub use self::database::prerequisites;
use super::{
    maintenance,
    pass::{Pass, Task},
    resource::Resource,
    state::{Gate, Reason},
    step::{Step, Subject},
    topology::Node,
};
use crate::{
    api::{Finding, Preflight},
    yashan::{
        dictionary::{Dictionary, Owners},
        error::{Class, DbError},
    },
};

/// How many findings a status lists.
const LISTED: usize = 20;
/// How many a message spells out.
const SPELLED: usize = 5;
/// How old a reading may be that lets a service be created.
const FRESH: SignedDuration = SignedDuration::from_secs(30);
/// The check that stands for one that could not be made.
pub const NOT_CHECKED: &str = "NotChecked";

/// What the checks found for one resource.
#[derive(Default)]
pub struct Findings {
    /// The first few, blocking ones first.
    pub listed: Vec<Finding>,
    pub count: usize,
    /// How many of them are faults in what it captures.
    pub faults: usize,
    blocking: usize,
    basis: (Timestamp, bool, String, bool),
}

impl Findings {
    fn new(mut all: Vec<Finding>) -> Self {
        // A long list of warnings must not hide that it is incomplete.
        all.sort_by_key(|finding| (!finding.blocking, finding.check != NOT_CHECKED));
        let faults = all.iter().filter(|finding| is_fault(finding)).count();
        let blocking = all.iter().filter(|finding| finding.blocking).count();
        Self { count: all.len(), faults, blocking, listed: all.into_iter().take(LISTED).collect(), ..Self::default() }
    }
}

pub fn is_fault(finding: &Finding) -> bool {
    ![NOT_CHECKED, database::CONNECT_USER].contains(&finding.check.as_str())
}

fn finding(check: &str, object: impl ToString, message: String, sql: Option<String>, blocking: bool) -> Finding {
    Finding { check: check.into(), object: object.to_string(), message, sql, blocking }
}

fn not_checked(what: &str, view: &str, error: &DbError, user: &str) -> Finding {
    let message = format!("{what} could not be checked, since {view} cannot be read: {error}");
    // A missing grant reads like a missing view.
    let sql = (error.class == Class::NoView).then(|| format!("GRANT SELECT ANY DICTIONARY TO {user}"));
    finding(NOT_CHECKED, view, message, sql, false)
}

/// Findings as one message, each with its cure.
pub fn summary<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let findings: Vec<_> = findings.into_iter().collect();
    summary_of(&findings, findings.len())
}

/// `findings` are the first of `count`.
fn summary_of(findings: &[&Finding], count: usize) -> String {
    let line = |finding: &&Finding| match &finding.sql {
        Some(sql) => format!("{}; run: {sql}", finding.message),
        None => finding.message.clone(),
    };
    let rest = (count > SPELLED).then(|| format!("And {} more", count - SPELLED));
    findings.iter().take(SPELLED).map(line).chain(rest).collect::<Vec<_>>().join(". ").replace("?. ", "? ")
}

fn owners<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Owners {
    let mut owners = BTreeSet::new();
    for scope in resources.into_iter().filter_map(|resource| Some(&resource.wanted.as_ref().ok()?.config.scope)) {
        if scope.is_empty() {
            return None;
        }
        let schemas: BTreeSet<_> = scope.tables.iter().map(|name| &name.schema).chain(&scope.schemas).collect();
        owners.extend(schemas.into_iter().map(|schema| schema.as_str().to_ascii_uppercase()));
    }
    Some(owners)
}

fn asked_at(pass: &Pass, uid: &str) -> Timestamp {
    pass.memory.seen.get(uid).map_or(pass.now, |seen| seen.since)
}

/// Why the dictionary stays unread, once that is more than a stumble.
fn unreadable<'a>(pass: &'a Pass) -> Option<&'a DbError> {
    pass.memory.tracks.get(&Subject::Dictionary)?.failure.as_ref().filter(|failure| failure.count >= 3)?.error()
}

/// A reading from before the DBA's grant checked nothing, and must not let a service through.
fn predates_grant(dictionary: &Dictionary, primary: Node) -> bool {
    !dictionary.saw_scopes && primary.view.config_error.is_none()
}

/// `None` until the dictionary has been read for this generation of the resource.
pub fn findings(pass: &mut Pass, resource: &Resource, primary: Node) -> Option<Arc<Findings>> {
    let wanted = resource.wanted.as_ref().ok()?;
    let user = operator_user(pass);
    if let Some(error) = unreadable(pass) {
        return Some(Arc::new(Findings::new(vec![not_checked("the tables", "the dictionary", error, &user)])));
    }
    let dictionary: &Dictionary = pass.world.dictionary.as_ref().filter(|it| !predates_grant(it, primary))?;
    let view = primary.view;
    let basis = (dictionary.at, view.logs_keys, view.logged_types.clone(), view.rows().next().is_some());
    let seen = pass.memory.seen.get_mut(&resource.meta.id.uid).filter(|seen| seen.since <= dictionary.at)?;
    if seen.findings.as_ref().is_none_or(|findings| findings.basis != basis) {
        if !dictionary.covers(&owners([resource])) {
            return None;
        }
        let mut all = tables::check(&wanted.config.scope, dictionary, view, &user);
        all.extend(wanted.user.iter().flat_map(|client| database::connect_user(client, dictionary, &user)));
        seen.findings = Some(Arc::new(Findings { basis, ..Findings::new(all) }));
    }
    seen.findings.clone()
}

/// Passes when a service may be created.
pub fn enforce(pass: &mut Pass, resource: &Resource, primary: Node) -> Gate {
    let checking = || Reason::Checking.working("checking the database and the tables");
    let own = findings(pass, resource, primary).ok_or_else(checking)?;
    let age = pass.world.dictionary.as_ref().map_or(SignedDuration::MAX, |it| pass.now.duration_since(it.at));
    let general = prerequisites(pass, primary);
    let enforced = resource.spec.preflight == Preflight::Enforce;
    // Without these two views the scope cannot be confirmed, and an empty one captures everything.
    let mut blocking: Vec<_> =
        general.iter().filter(|it| it.blocking && (enforced || it.check == database::VIEW_GRANT)).collect();
    let count = blocking.len() + if enforced { own.blocking } else { 0 };
    blocking.extend(own.listed.iter().filter(|it| it.blocking && enforced));
    if count > 0 {
        // A reading scans the dictionary, and a finding may stand for weeks.
        let waited = pass.now.duration_since(asked_at(pass, &resource.meta.id.uid));
        pass.wants_dictionary |= age >= (waited / 10).min(FRESH).max(pass.spec.poll_interval.0 / 2);
        return Err(Reason::PreflightFailed.stalled(format!(
            "{} is not created until this is cured: {}",
            resource.name,
            summary_of(&blocking, count)
        )));
    }
    if age > FRESH && !pass.preview && unreadable(pass).is_none() {
        pass.wants_dictionary = true;
        return Err(checking());
    }
    Ok(())
}

/// Has the dictionary read again, beside the passes, when it is due.
pub fn refresh(pass: &mut Pass) {
    let (Ok(primary), Some(database)) = (pass.topology.primary.clone(), &pass.world.database) else { return };
    let resources = || pass.world.resources.iter().map(|it| &**it).filter(|it| pass.allows(it) && !it.meta.deleting);
    let asked = resources().map(|it| &it.meta).chain([&database.meta]).map(|meta| asked_at(pass, &meta.id.uid)).max();
    let owners = owners(resources());
    // A reading that was planned before a resource came may begin after it, and lack its schemas.
    let due = pass.world.dictionary.as_ref().is_none_or(|it| {
        Some(it.at) < asked
            || it.at + pass.world.intervals.preflight <= pass.now
            || !it.covers(&owners)
            || (predates_grant(it, primary) && it.at + pass.spec.poll_interval.0 / 2 <= pass.now)
    });
    if (due || pass.wants_dictionary) && !pass.preview && !maintenance::vacated(pass).contains(primary.name) {
        let step = Step::ReadDictionary { instance: primary.name.into(), owners };
        pass.act(
            &Task { subject: Subject::Dictionary, about: None, reason: Reason::Checking, why: String::new() },
            [step],
        );
    }
}
