//! What the API server is asked again, past the watches, before a step that gives something up.

use std::collections::BTreeSet;

use super::decision::Task;
use crate::{
    api::Key,
    plan::{contest::Contest, facts::Facts, names::Names, state::SetBy, step::Check},
    yashan::view::Row,
};

/// The watch may not show a new pod yet.
pub fn no_pod(facts: &Facts, owner: &Key) -> Check {
    Check::NoPod { owner: owner.clone(), overdue: facts.children.pod(owner).map(|pod| pod.id.uid.clone()) }
}

/// Whether the service's resource is still as the plan saw it, or still gone.
pub fn same_resource(facts: &Facts, row: &Row) -> Option<Check> {
    let claim = facts.ledger.claim(row)?;
    let mut names = Vec::new();
    if claim.moves.inherited {
        names.push(Names::default_server(&claim.owner));
    }
    names.push(row.name.clone());
    let expected = facts.ownership(row).owner().map(|owner| owner.meta.clone().into());
    Some(Check::Resource { key: claim.owner.clone(), names, expected })
}

/// Everything that a DROP rests on. The slowest check comes first, so that the others are the more recent.
pub fn before_drop(facts: &Facts, task: &Task, row: &Row) -> Vec<Check> {
    let mut checks = Vec::from_iter(contenders(facts, row));
    let request =
        facts.maintenances.iter().map(|maintenance| &maintenance.meta).find(|meta| Some(&meta.id) == task.about);
    for meta in facts.database.meta().into_iter().chain(request) {
        checks.push(Check::Unchanged(meta.clone().into()));
    }
    checks.extend(same_resource(facts, row));
    checks.push(Check::Ledger {
        database_uid: facts.ledger.database_uid.clone(),
        service: row.name.clone(),
        identity: row.identity.clone(),
        owner: facts.ledger.claim(row).map(|claim| claim.owner.clone()),
    });
    checks
}

/// `None` for the drop of a tenant limit, which no resource puts off.
fn contenders(facts: &Facts, row: &Row) -> Option<Check> {
    let due = facts.service(row).and_then(|service| service.fate.due());
    if due.is_some_and(|due| due.rule.set_by() == SetBy::Tenant && due.at <= facts.now) {
        return None;
    }
    let holder = facts.ledger.claim(row).map(|claim| claim.owner.clone());
    let contest = Contest { service: row.name.clone(), holder, namespaces: namespaces_that_may_take(facts, row) };
    let known = facts.resources.all().filter(|resource| contest.has(resource)).map(|it| it.meta.clone()).collect();
    Some(Check::Contenders { contest, known })
}

/// A team that cannot take a service must not be able to hold up its drop. `None` is all namespaces.
fn namespaces_that_may_take(facts: &Facts, row: &Row) -> Option<BTreeSet<String>> {
    let mut namespaces = BTreeSet::from([facts.database.key.namespace.clone()]);
    if let Some(claim) = facts.ledger.claim(row) {
        namespaces.extend([&claim.owner].into_iter().chain(&claim.moves.to).map(|key| key.namespace.clone()));
    }
    if facts.spec.allow_adoption {
        namespaces.extend(facts.spec.allowed_namespaces.iter().cloned());
    }
    namespaces.retain(|namespace| facts.resources.allows_namespace(namespace));
    if namespaces.contains("*") { None } else { Some(namespaces) }
}
