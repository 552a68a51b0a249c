//! The checks for what YStream would skip without an error. The operator names the cure, and runs no DDL.

mod database;
mod tables;

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

pub use self::database::prerequisites;
use super::{
    maintenance,
    pass::{Pass, Task},
    resource::Resource,
    state::{Gate, Reason},
    step::{Step, Subject},
    text::few,
    topology::Node,
};
use crate::{
    api::{Finding, Preflight},
    yashan::{
        dictionary::{Dictionary, Owners},
        error::DbError,
    },
};

/// How many findings a status lists.
const LISTED: usize = 20;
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
    basis: (Timestamp, bool, String, bool),
}

impl Findings {
    fn new(mut all: Vec<Finding>) -> Self {
        all.sort_by_key(|finding| (!finding.blocking, finding.check == NOT_CHECKED));
        let faults = all.iter().filter(|finding| is_fault(finding)).count();
        Self { count: all.len(), faults, listed: all.into_iter().take(LISTED).collect(), ..Self::default() }
    }
}

pub fn is_fault(finding: &Finding) -> bool {
    ![NOT_CHECKED, database::CONNECT_USER].contains(&finding.check.as_str())
}

fn finding(check: &str, object: impl ToString, message: String, sql: Option<String>, blocking: bool) -> Finding {
    Finding { check: check.into(), object: object.to_string(), message, sql, blocking }
}

fn not_checked(what: &str, view: &str, error: &DbError) -> Finding {
    finding(
        NOT_CHECKED,
        view,
        format!("{what} could not be checked, since {view} cannot be read: {}", error.with_cure()),
        None,
        false,
    )
}

/// Findings as one message, each with its cure.
pub fn summary<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let line = |finding: &Finding| match &finding.sql {
        Some(sql) => format!("{}; run: {sql}", finding.message),
        None => finding.message.clone(),
    };
    few(findings.into_iter().map(line), ". ")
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

/// `None` until the dictionary has been read for this generation of the resource.
pub fn findings(pass: &mut Pass, resource: &Resource, primary: Node) -> Option<Arc<Findings>> {
    let wanted = resource.wanted.as_ref().ok()?;
    if let Some(error) = unreadable(pass) {
        return Some(Arc::new(Findings::new(vec![not_checked("the tables", "the dictionary", error)])));
    }
    let dictionary: &Dictionary = pass.world.dictionary.as_ref()?;
    let view = primary.view;
    let basis = (dictionary.at, view.logs_keys, view.logged_types.clone(), view.rows().next().is_some());
    let seen = pass.memory.seen.get_mut(&resource.meta.id.uid).filter(|seen| seen.since <= dictionary.at)?;
    if seen.findings.as_ref().is_none_or(|findings| findings.basis != basis) {
        if !dictionary.covers(&owners([resource])) {
            return None;
        }
        let mut all = tables::check(&wanted.config.scope, dictionary, view);
        all.extend(wanted.user.as_ref().and_then(|user| database::connect_user(user, dictionary)));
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
    // Without these two views the scope cannot be confirmed, and an empty one captures everything.
    let enforced =
        |finding: &&Finding| resource.spec.preflight == Preflight::Enforce || finding.check == database::VIEW_GRANT;
    let blocking: Vec<_> =
        general.iter().chain(&own.listed).filter(|finding| finding.blocking).filter(enforced).collect();
    if !blocking.is_empty() {
        pass.wants_dictionary |= age >= pass.spec.poll_interval.0 / 2;
        return Err(Reason::PreflightFailed.stalled(format!(
            "{} is not created until this is cured: {}",
            resource.name,
            summary(blocking)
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
    let due = pass
        .world
        .dictionary
        .as_ref()
        .is_none_or(|it| Some(it.at) < asked || it.at + pass.world.intervals.preflight <= pass.now);
    if (due || pass.wants_dictionary) && !pass.preview && !maintenance::vacated(pass).contains(primary.name) {
        let step = Step::ReadDictionary { instance: primary.name.into(), owners: owners(resources()) };
        pass.act(
            &Task { subject: Subject::Dictionary, about: None, reason: Reason::Checking, why: String::new() },
            [step],
        );
    }
}
