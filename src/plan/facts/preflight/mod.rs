//! The checks for what YStream would skip without an error. The operator names the fix, and runs no DDL.
//!
//! A finding is published as it is, so each check words its own.

mod client;
mod database;
mod faults;
mod finding;
mod heartbeat;
mod logging;
mod mysql;
mod passwords;
mod snapshot;
mod tables;

use std::collections::BTreeSet;

use self::finding::blind_spot;
pub use self::{
    client::{check as of_client, secret_user, unknown_user},
    database::{abnormal, access, closed_dictionary, prerequisites},
    faults::Survey,
    finding::summary,
    heartbeat::heartbeat,
    mysql::{in_doubt, other_case},
    passwords::time_left as passwords_left,
    snapshot::grants as snapshot_grants,
    tables::check as of_tables,
};
use super::{DictionaryFacts, Facts};
use crate::{
    api::Finding,
    plan::{
        checks::{AUTO_INCREMENT, CLIENT_FILTER, FUTURE_TABLES, KEY_ONLY, NOT_CHECKED},
        memory::{Basis, Findings},
        resource::{Resource, Wanted},
    },
    yashan::{
        dictionary::{Dictionary, MOST_OWNERS, Owners},
        scope::Scope,
        view::View,
    },
};

/// How many findings a status lists.
const LISTED: usize = 20;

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
    if owners.len() <= MOST_OWNERS { Some(owners) } else { None }
}

/// The finding for a dictionary that stays unread.
pub fn unread(dictionary: &DictionaryFacts) -> Option<Finding> {
    Some(blind_spot("the tables", "the dictionary", dictionary.unreadable.as_ref()?, &dictionary.operator))
}

/// For the patterns of a filter, and for the tables.
pub fn of_scope(survey: Survey) -> Vec<Finding> {
    [tables::patterns(survey), tables::check(survey)].concat()
}

/// Every finding for one resource, the blocking ones first.
pub fn all(facts: &Facts, resource: &Resource, wanted: &Wanted, dictionary: &Dictionary, view: &View) -> Vec<Finding> {
    let user = &facts.dictionary.operator;
    let survey = Survey { scope: &wanted.config.scope, filter: &wanted.filter, dictionary, view, user };
    let of_client = of_client(resource, &wanted.user, facts.children.client_secret(resource), survey);
    let of_list = view.service(&resource.name).and_then(|row| other_case(row, facts.ledger.claim(row), dictionary));
    ranked(resource, [of_scope(survey), Vec::from_iter(of_list), of_client].concat())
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
        AUTO_INCREMENT => finding.blocking,
        CLIENT_FILTER | FUTURE_TABLES | KEY_ONLY | "TableExists" | "SchemaExists" => {
            finding.blocking && !resource.allows_finding(finding)
        }
        _ => true,
    }
}

/// The little of all findings that is kept from pass to pass.
pub fn counted(resource: &Resource, of_scope: Vec<Finding>, of_client: Vec<Finding>, basis: Basis) -> Findings {
    let faults = of_scope.iter().filter(|finding| is_fault(resource, finding)).cloned().collect();
    let unchecked = of_scope.iter().filter(|finding| finding.check == NOT_CHECKED).cloned().collect();
    let all = ranked(resource, [of_scope, of_client].concat());
    Findings {
        count: all.len(),
        faults,
        unchecked,
        snapshot_grants: Vec::new(),
        blocking: all.iter().filter(|finding| finding.blocking).count(),
        listed: all.into_iter().take(LISTED).collect(),
        basis,
    }
}
