//! A service's tables and parameters. They are changed only while it is stopped.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    case::{Case, Owned},
    complaint::complaint,
};
use crate::{
    plan::{
        difference::Difference,
        facts::EditHold,
        ledger::{Claim, Intended, StartPoint},
        rules::{
            decision::{Record, Rule, note, report, unless},
            halt::primary,
        },
        state::{Checking, News, ScopeChange, Work},
        step::Step,
    },
    yashan::{call::Call, scope::Scope, view::Config},
};

/// Puts the spec's filter in force. That comes before any change of the tables, or a client would drop the rows of
/// a table that both edits bring.
pub fn follow_filter(case: Case, Owned { row, claim }: Owned) -> Rule {
    let Some(wanted) = case.accepted_spec() else { return Continue(()) };
    let is_held = case.facts.service(row).is_some_and(|service| service.edit_hold.is_some());
    if wanted.filter == claim.filter || is_held {
        return Continue(());
    }
    case.connector_stopped(Work::ChangingFilter)?;
    let mut records = vec![Record::claim(&row.name, Claim { filter: wanted.filter.clone(), ..claim.clone() })];
    if claim.offered {
        records.push(Record::FilterChanged(row.name.clone()));
        records.push(Record::News(News::FilterChanged.about(&case.resource.meta.id)));
    }
    note(records)
}

/// Met once a stopped service is fit to start.
pub fn apply(case: Case, service: Owned) -> Rule {
    let Case { facts, resource, .. } = case;
    let Owned { row, claim } = service;
    let has_run = claim.start_point == StartPoint::Proven;
    let Some(config) = &row.config else {
        // If it has run before and is no wider than a list, keeping it stopped would help nobody.
        let is_listed = resource.spec.scope.all_tables || facts.ledger.service(row).is_some_and(|record| record.listed);
        return if has_run && is_listed { Continue(()) } else { unless(complaint(case, service)) };
    };
    if awaits_heartbeat_table(case) {
        return report(Checking::HeartbeatTable);
    }
    if facts.service(row).is_some_and(|service| matches!(service.edit_hold, Some(EditHold::Unchecked))) {
        return report(Checking::AddedTables);
    }
    if let Some(difference) = facts.edit_to_make(row) {
        return make_edit(case, service, config, difference);
    }
    // With no entry at all it would capture every table. And a first start waits for the whole list and its filter.
    let is_too_wide = config.scope.is_empty() && !resource.spec.scope.all_tables;
    if is_too_wide || (!has_run && is_incomplete(case, service)) {
        unless(complaint(case, service))?;
    }
    Continue(())
}

/// Started without its heartbeat table, a service would be stopped again a moment later.
fn awaits_heartbeat_table(Case { facts, resource, .. }: Case) -> bool {
    let is_being_read = facts.heartbeat.is_unread() && facts.dictionary.unreadable.is_none();
    resource.spec.heartbeat && facts.heartbeat.captured.is_none() && is_being_read
}

fn is_incomplete(case: Case, Owned { row, claim }: Owned) -> bool {
    let has_filter = case.accepted_spec().is_some_and(|wanted| wanted.filter == claim.filter);
    let difference = case.facts.service(row).and_then(|service| service.difference.as_ref());
    claim.drift.narrowed || !has_filter || difference.is_some_and(|difference| !difference.add.is_empty())
}

fn make_edit(case: Case, Owned { row, claim }: Owned, config: &Config, difference: &Difference) -> Rule {
    let actual = &config.scope;
    let primary = primary(case.facts)?;
    unless(case.facts.abnormal())?;
    if difference.changes_scope() {
        case.connector_stopped(Work::Configuring(difference.first_edits()))?;
    }
    let Difference { add, remove, set } = difference;
    // An empty list captures everything. So where the whole list is exchanged, the new entries
    // are read back before the old ones go.
    let removes_later = !remove.is_empty() && actual.len() == remove.len();
    let added = case.facts.dictionary.entries(add, primary.view.settings.naming.mode);
    let mut calls: Vec<_> = added.batches().into_iter().map(Call::AddTables).collect();
    if !removes_later {
        calls.extend(config.entries_of(remove).batches().into_iter().map(Call::DropTables));
        calls.extend(set.iter().map(|(parameter, value)| Call::SetParameter(*parameter, *value)));
    }
    let steps = calls.into_iter().map(|call| Step::call(primary.name, &row.name, call));

    let change = difference.changes_scope().then(|| ScopeChange {
        added: add.names().collect(),
        removed: remove.names().collect(),
        from_all_tables: actual.is_empty(),
    });
    let mut records = Vec::new();
    if claim.offered
        && let Some(change) = change.clone()
    {
        records.push(Record::News(News::ScopeChanging { change, removes_later }.about(&case.resource.meta.id)));
    }
    records.push(Record::EditBegun { service: row.name.clone(), change, aims: aims(actual, difference, claim) });
    let task = case.task(Work::Configuring(difference.first_edits()));
    Break(task.call(Intended::Configure(difference.digest()), primary, steps).with(records))
}

/// The digests of the scope after the additions, and after the removals too.
fn aims(actual: &Scope, Difference { add, remove, .. }: &Difference, claim: &Claim) -> Vec<String> {
    let widest = actual.plus(add);
    let mut aims = Vec::new();
    if !add.is_empty() {
        aims.push(widest.digest());
    }
    if !remove.is_empty() {
        aims.push(widest.minus(remove).digest());
    }
    // These calls may never be made, so the scope that earlier ones have led to stays. The ledger has room for two.
    let present = actual.digest();
    if aims.len() < 2 && claim.history.aims.contains(&present) {
        aims.push(present);
    }
    aims
}
