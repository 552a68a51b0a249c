//! What preflight finds for each resource, and whether that holds an edit back.

use std::{collections::BTreeSet, sync::Arc};

use super::{Basics, Stream, drift};
use crate::{
    api::{Finding, Preflight},
    plan::{
        difference::Difference,
        facts::{
            EditHold, Holder, Instance, Link,
            preflight::{self, Survey},
            watched,
        },
        ledger::{Claim, Ledger},
        memory::{Basis, Findings, Seen, SeenObjects},
        resource::{Resource, Wanted},
    },
    yashan::{dictionary::Owners, filter::Filter, scope::Scope, view::Status},
};

/// What a service still has, while an edit is to take tables from it.
struct Outgoing<'a> {
    scope: &'a Scope,
    filter: &'a Filter,
}

pub fn renew(basics: Basics, primary: Instance, ledger: &Ledger, seen: &mut SeenObjects) {
    for resource in basics.resources.all() {
        if let Some(seen) = seen.get_mut(&resource.meta.id.uid) {
            seen.findings = of_resource(basics, primary, ledger, resource, seen);
        }
    }
}

/// Those that the resources ask for, and those that our services capture.
pub fn schemas(basics: Basics, ledger: &Ledger) -> Owners {
    let resources = basics.resources;
    let declared = resources.admitted().filter(|resource| !resource.meta.deleting);
    let wanted = declared.filter_map(|resource| Some(&resources.wanted(resource).ok()?.config.scope));
    let rows = basics.primary.into_iter().flat_map(|primary| primary.view.rows());
    let captured = rows.filter_map(|row| {
        let claim = ledger.claim(row)?;
        watched(claim, row, Holder::of_claim(&row.name, claim, resources).resource())
    });
    preflight::owners_of(wanted.chain(captured))
}

/// `None` until the dictionary has been read for this generation of the resource.
fn of_resource(
    basics: Basics,
    primary: Instance,
    ledger: &Ledger,
    resource: &Resource,
    seen: &Seen,
) -> Option<Arc<Findings>> {
    if !basics.resources.allows(resource) {
        return None;
    }
    let wanted = basics.resources.wanted(resource).ok()?;
    if let Some(unread) = preflight::unread(basics.dictionary) {
        return Some(preflight::counted(resource, vec![unread], Vec::new(), Basis::default()).into());
    }
    let dictionary = basics.dictionary.valid(primary).filter(|reading| reading.at >= seen.requested_at)?;
    let secret = basics.children.client_secret(resource);
    let outgoing = outgoing(basics, primary, ledger, resource, wanted);
    let basis = Basis {
        client: secret.and_then(|secret| secret.user.clone()),
        edit_pending: outgoing.is_some(),
        ..Basis::of(dictionary, primary.view)
    };
    if let Some(same) = seen.findings.as_ref().filter(|findings| findings.basis == basis) {
        return Some(same.clone());
    }
    if !dictionary.covers(&preflight::owners([resource])) {
        return None;
    }

    let user = &basics.dictionary.operator;
    let survey = Survey { scope: &wanted.config.scope, filter: &wanted.filter, dictionary, view: primary.view, user };
    let mut of_scope = preflight::of_scope(survey);
    // An edit may be held for long, and a gap of such a table needs its fix meanwhile.
    if let Some(Outgoing { scope, filter }) = outgoing {
        for fault in (Survey { scope, filter, ..survey }).faults() {
            let stays = wanted.config.scope.covers(&fault.table) && wanted.filter.admits(&fault.table);
            if !stays {
                of_scope.push(Finding { blocking: false, ..fault.finding() });
            }
        }
    }
    if let Some(row) = primary.view.service(&resource.name)
        && let Some(claim) = ledger.claim(row).filter(|claim| claim.owner == *resource.key())
    {
        of_scope.extend(preflight::other_case(row, Some(claim), dictionary));
    }
    let of_client = preflight::of_client(resource, &wanted.user, secret, survey);
    let snapshot_grants = preflight::snapshot_grants(&wanted.user, secret, survey);
    Some(Findings { snapshot_grants, ..preflight::counted(resource, of_scope, of_client, basis) }.into())
}

fn outgoing<'a>(
    basics: Basics,
    primary: Instance<'a>,
    ledger: &'a Ledger,
    resource: &Resource,
    wanted: &Wanted,
) -> Option<Outgoing<'a>> {
    let row = primary.view.service(&resource.name)?;
    let claim = ledger.claim(row).filter(|claim| claim.owner == *resource.key() && claim.offered)?;
    let difference = drift::difference(basics, Stream { primary, row, owner: Some(resource) });
    let removes_tables = difference.is_some_and(|difference| !difference.remove.is_empty());
    if !removes_tables && claim.filter == wanted.filter {
        return None;
    }
    Some(Outgoing { scope: &row.config.as_ref()?.scope, filter: &claim.filter })
}

/// Why an edit of the scope or of its filter waits, if it does. Only what it brings can block it.
pub fn edit_hold(
    basics: Basics,
    stream: Stream,
    claim: &Claim,
    difference: Option<&Difference>,
    seen: &SeenObjects,
) -> Option<EditHold> {
    let has_run = claim.offered && stream.row.status != Status::Created;
    if has_run && stream.owner.is_some_and(|owner| owner.spec.incarnation < claim.incarnation) {
        return Some(EditHold::OldSpec);
    }
    hold_by_findings(basics, stream, claim, difference, seen)
        .or_else(|| hold_by_connector(basics, stream, claim, difference))
}

fn hold_by_connector(
    basics: Basics,
    stream: Stream,
    claim: &Claim,
    difference: Option<&Difference>,
) -> Option<EditHold> {
    let link = Link::of(&stream.row.name, claim)?;
    let wanted = basics.resources.wanted(stream.owner?).ok()?;
    let changes_scope = difference.is_some_and(Difference::changes_scope) && claim.drift.tolerated.is_none();
    if !changes_scope && wanted.filter == claim.filter {
        return None;
    }
    basics.connectors.objection_to(link, wanted.list()).map(EditHold::Connector)
}

fn hold_by_findings(
    basics: Basics,
    stream: Stream,
    claim: &Claim,
    difference: Option<&Difference>,
    seen: &SeenObjects,
) -> Option<EditHold> {
    let owner = stream.owner.filter(|owner| owner.spec.preflight == Preflight::Enforce)?;
    let wanted = basics.resources.wanted(owner).ok()?;
    let added = difference.and_then(|difference| added(basics, stream, claim, difference));
    if added.is_none() && wanted.filter == claim.filter {
        return None;
    }
    let Some(findings) = seen.get(&owner.meta.id.uid).and_then(|seen| seen.findings.as_ref()) else {
        return Some(EditHold::Unchecked);
    };
    if findings.blocking == 0 {
        return None;
    }
    let mut brought = match preflight::unread(basics.dictionary) {
        Some(unread) => vec![unread],
        None => {
            let after = Survey {
                scope: &wanted.config.scope,
                filter: &wanted.filter,
                dictionary: basics.dictionary.reading?,
                view: stream.primary.view,
                user: &basics.dictionary.operator,
            };
            brought_by_edit(after, added.as_ref(), &claim.filter)
        }
    };
    brought.retain(|finding| owner.is_blocked_by(finding));
    if brought.is_empty() { None } else { Some(EditHold::Blocked(brought.into_iter().collect())) }
}

/// What an edit adds to a service, less the heartbeat table.
fn added(basics: Basics, stream: Stream, claim: &Claim, difference: &Difference) -> Option<Scope> {
    // A service's first list was checked just before its CREATE.
    let is_first_list = !claim.offered && stream.row.config.as_ref()?.scope.is_empty();
    if is_first_list || claim.drift.tolerated.is_some() {
        return None;
    }
    let mut added = difference.add.clone();
    if let Some(table) = basics.heartbeat.wanted_by(stream.owner?) {
        added.tables.remove(table);
    }
    if added.is_empty() { None } else { Some(added) }
}

/// The findings for the added tables, and those that the old filter did not have.
fn brought_by_edit(after: Survey, added: Option<&Scope>, old_filter: &Filter) -> Vec<Finding> {
    let mut brought = added.map(|scope| preflight::of_tables(Survey { scope, ..after })).unwrap_or_default();
    if after.filter != old_filter {
        let before = preflight::of_tables(Survey { filter: old_filter, ..after });
        let known: BTreeSet<_> =
            before.iter().chain(&brought).map(|finding| (&finding.check, &finding.object)).collect();
        let mut new = preflight::of_scope(after);
        new.retain(|finding| !known.contains(&(&finding.check, &finding.object)));
        brought.extend(new);
    }
    brought
}
