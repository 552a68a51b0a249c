//! The checks for what YStream would skip without an error. The operator names the fix, and runs no DDL.

mod client;
mod database;
mod faults;
mod finding;
mod heartbeat;
mod logging;
mod tables;

use std::{collections::BTreeSet, sync::Arc};

use self::finding::blind_spot;
pub use self::{
    client::{confirmed_user, secret_user, unknown_user},
    database::{access, closed_dictionary, operator_user, prerequisites, unreadable},
    faults::Survey,
    finding::summary,
    heartbeat::heartbeat,
};
use super::{base::Facts, drift, instance::Instance};
use crate::{
    api::{Finding, Preflight},
    plan::{
        checks::{CLIENT_FILTER, FUTURE_TABLES, KEY_ONLY, NOT_CHECKED},
        memory::{Basis, Findings},
        resource::{Resource, Wanted},
        state::{Reason, State},
    },
    yashan::{
        dictionary::{Dictionary, Owners},
        filter::Filter,
        scope::Scope,
        view::{Row, View},
    },
};

/// How many findings a status lists.
const LISTED: usize = 20;
/// How many faults a condition spells out.
const FAULTS_SPELLED: usize = 3;

/// The schemas that the dictionary has to be read for.
pub fn owners<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Owners {
    owners_of(resources.into_iter().filter_map(|resource| Some(&resource.wanted.as_ref().ok()?.config.scope)))
}

pub fn owners_of<'a>(scopes: impl IntoIterator<Item = &'a Scope>) -> Owners {
    let mut owners = BTreeSet::new();
    for scope in scopes {
        if scope.is_empty() {
            return None;
        }
        owners.extend(scope.owners().map(|schema| schema.as_str().to_ascii_uppercase()));
    }
    Some(owners)
}

/// A reading from before the DBA's grant checked nothing. Nor did one that reached a standby or another database.
pub fn is_void(dictionary: &Dictionary, primary: Instance) -> bool {
    (!dictionary.saw_scopes && primary.view.config_error.is_none())
        || dictionary.on_standby
        || dictionary.database_id.as_ref().is_some_and(|id| *id != primary.view.database_id)
}

pub(super) fn check(facts: &mut Facts, primary: Instance) {
    for resource in &facts.world.resources {
        let findings = facts.allows(resource).then(|| findings(facts, resource, primary)).flatten();
        facts.memory.seen.get_mut(&resource.meta.id.uid).into_iter().for_each(|seen| seen.findings = findings.clone());
    }
}

/// The finding for a dictionary that stays unread.
pub fn unread(facts: &Facts) -> Option<Finding> {
    Some(blind_spot("the tables", "the dictionary", unreadable(facts)?, &operator_user(facts)))
}

/// `None` until the dictionary has been read for this generation of the resource.
fn findings(facts: &Facts, resource: &Resource, primary: Instance) -> Option<Arc<Findings>> {
    let (wanted, view) = (facts.wanted(resource).ok()?, primary.view);
    if let Some(unread) = unread(facts) {
        return Some(Arc::new(counted(resource, vec![unread], Vec::new())));
    }
    let dictionary: &Dictionary = facts.world.dictionary.as_ref().filter(|it| !is_void(it, primary))?;
    let client = facts.client_secret(resource).and_then(|secret| secret.user.clone());
    let outgoing = outgoing(facts, resource, wanted, view);
    let basis = Basis { client, edit_pending: outgoing.is_some(), ..Basis::of(dictionary, view) };
    let seen = facts.seen(&resource.meta).filter(|seen| seen.since <= dictionary.at)?;
    if let Some(same) = seen.findings.as_ref().filter(|findings| findings.basis == basis) {
        return Some(same.clone());
    }
    if !dictionary.covers(&owners([resource])) {
        return None;
    }
    let of_client = client::check(facts, resource, &wanted.user, dictionary);
    let mut of_tables = of_scope(facts, wanted, dictionary, view);
    // An edit may be held for long, and a gap of such a table needs its fix meanwhile.
    if let Some((scope, filter)) = outgoing {
        let faults = Survey { scope, filter, dictionary, view, user: &operator_user(facts) }.faults();
        let stays = |table| wanted.config.scope.covers(table) && wanted.filter.admits(table);
        let others = faults.iter().filter(|fault| !stays(&fault.table));
        of_tables.extend(others.map(|fault| Finding { blocking: false, ..fault.finding() }));
    }
    Some(Arc::new(Findings { basis, ..counted(resource, of_tables, of_client) }))
}

/// The scope and the filter that a resource's service still has, if an edit is to take tables from them.
fn outgoing<'a>(
    facts: &'a Facts,
    resource: &Resource,
    wanted: &Wanted,
    view: &'a View,
) -> Option<(&'a Scope, &'a Filter)> {
    let row = view.service(&resource.name)?;
    let claim = facts.claim_of(resource).filter(|claim| claim.is_on(row) && claim.offered)?;
    let removes = drift::Difference::of(facts, resource, row).is_some_and(|difference| !difference.remove.is_empty());
    (removes || claim.filter != wanted.filter).then_some((&row.config.as_ref()?.scope, &claim.filter))
}

fn of_scope(facts: &Facts, wanted: &Wanted, dictionary: &Dictionary, view: &View) -> Vec<Finding> {
    let user = &operator_user(facts);
    let survey = Survey { scope: &wanted.config.scope, filter: &wanted.filter, dictionary, view, user };
    [tables::patterns(survey), tables::check(survey)].concat()
}

/// Every finding for one resource, the blocking ones first.
pub fn all(facts: &Facts, resource: &Resource, wanted: &Wanted, dictionary: &Dictionary, view: &View) -> Vec<Finding> {
    let of_client = client::check(facts, resource, &wanted.user, dictionary);
    ranked(resource, [of_scope(facts, wanted, dictionary, view), of_client].concat())
}

fn ranked(resource: &Resource, mut findings: Vec<Finding>) -> Vec<Finding> {
    for finding in findings.iter_mut().filter(|finding| resource.allows_finding(finding)) {
        finding.blocking = false;
    }
    // A long list must not hide that it is incomplete.
    findings.sort_by_key(|finding| (!finding.blocking, finding.check != NOT_CHECKED));
    findings
}

/// Whether a finding on the scope makes `TablesCapturable` false. Some stop doing so once they are accepted,
/// because they are about tables that are yet to come, or columns that the client does not need.
fn is_fault(resource: &Resource, finding: &Finding) -> bool {
    match finding.check.as_str() {
        NOT_CHECKED => false,
        CLIENT_FILTER | FUTURE_TABLES | KEY_ONLY | "TableExists" | "SchemaExists" => {
            finding.blocking && !resource.allows_finding(finding)
        }
        _ => true,
    }
}

fn counted(resource: &Resource, of_scope: Vec<Finding>, of_client: Vec<Finding>) -> Findings {
    let faults = || of_scope.iter().filter(|finding| is_fault(resource, finding));
    let (first_faults, fault_count) = (faults().take(FAULTS_SPELLED).cloned().collect(), faults().count());
    let unchecked = of_scope.iter().filter(|finding| finding.check == NOT_CHECKED).cloned().collect();
    let all = ranked(resource, [of_scope, of_client].concat());
    Findings {
        count: all.len(),
        first_faults,
        faults: fault_count,
        unchecked,
        blocking: all.iter().filter(|finding| finding.blocking).count(),
        listed: all.into_iter().take(LISTED).collect(),
        basis: Basis::default(),
    }
}

/// Why an edit of the scope or of its filter waits, if it does. Only what it brings can block it.
pub fn holds_edit(facts: &Facts, resource: &Resource, row: &Row) -> Option<State> {
    let (claim, wanted) = (facts.ledger.claim(row)?, facts.wanted(resource).ok()?);
    let (added, new_filter) = (added(facts, resource, row), wanted.filter != claim.filter);
    if (added.is_none() && !new_filter) || resource.spec.preflight != Preflight::Enforce {
        return None;
    }
    let Some(findings) = facts.seen(&resource.meta).and_then(|seen| seen.findings.as_ref()) else {
        return Some(Reason::Checking.working("checking the tables that are to be added"));
    };
    if findings.blocking == 0 {
        return None;
    }
    let mut brought = Vec::new();
    if let Some(unread) = unread(facts) {
        brought.push(unread);
    } else {
        let (dictionary, view) = (facts.world.dictionary.as_ref()?, facts.primary()?.view);
        let user = &operator_user(facts);
        let after = Survey { scope: &wanted.config.scope, filter: &wanted.filter, dictionary, view, user };
        if let Some(scope) = &added {
            brought.extend(tables::check(Survey { scope, ..after }));
        }
        if new_filter {
            let before = [tables::check(Survey { filter: &claim.filter, ..after }), brought.clone()].concat();
            let before: BTreeSet<_> = before.iter().map(|finding| (&finding.check, &finding.object)).collect();
            let all = [tables::patterns(after), tables::check(after)].concat();
            brought.extend(all.into_iter().filter(|finding| !before.contains(&(&finding.check, &finding.object))));
        }
    }
    brought.retain(|finding| resource.is_blocked_by(finding));
    (!brought.is_empty()).then(|| {
        Reason::PreflightFailed.stalled(format!(
            "{} keeps its old tables and parameters until you fix this or undo the edit: {}",
            row.name,
            summary(&brought, 0)
        ))
    })
}

/// What an edit adds to a service, less the heartbeat table.
fn added(facts: &Facts, resource: &Resource, row: &Row) -> Option<Scope> {
    // A service's first list was checked just before its CREATE.
    let first = !facts.ledger.claim(row)?.offered && row.config.as_ref()?.scope.is_empty();
    let mut added = drift::outstanding(facts, resource, row)?.add;
    if let Some(table) = facts.heartbeat_for(resource) {
        added.tables.remove(table);
    }
    (!first && !added.is_empty()).then_some(added)
}
