//! A service's tables and parameters. They are changed only while it is stopped.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    case::{Case, Owned, ask_again},
    limits, take_over, terms,
};
use crate::{
    plan::{
        facts::{
            beat_table,
            drift::{self, Difference},
            preflight,
        },
        ledger::{Event, Intended, StartPoint},
        resource::Resource,
        rules::{
            decision::{Decision, Record, Rule, unless},
            halt::primary,
        },
        state::{Reason, Standing, State},
        step::{Notice, Step},
        text::{few, stored},
    },
    yashan::{call::Call, scope::Scope},
};

/// Puts the spec's filter in force. That comes before any change of the tables, or a client would drop the rows of
/// a table that both edits bring.
pub fn follow_filter(Case { facts, resource, .. }: Case, Owned { row, claim }: Owned) -> Rule {
    let Ok(wanted) = facts.wanted(resource) else { return Continue(()) };
    if wanted.filter == claim.filter || preflight::holds_edit(facts, resource, row).is_some() {
        return Continue(());
    }
    let mut noted = claim.clone();
    noted.filter = wanted.filter.clone();
    let mut records = Vec::new();
    if claim.offered {
        let message =
            "scope.clientFilter has changed; the existing rows of a table that it now lets through are not sent";
        noted.history.add(facts.wall, row.acknowledged(), Event::ScopeChanged, message);
        records.push(Record::Notice(Notice::normal(&resource.meta.id, "ScopeChanged", message)));
    }
    records.push(Record::claim(&row.name, noted));
    Break(Decision::note(records))
}

/// Met once a stopped service is fit to start.
pub fn apply(case: Case, service @ Owned { row, claim }: Owned) -> Rule {
    let Case { facts, resource, .. } = case;
    let (primary, proven) = (primary(facts)?, claim.start_point == StartPoint::Proven);
    let Some(actual) = row.config.as_ref().map(|config| &config.scope) else {
        // If it has run before and is no wider than a list, keeping it stopped would help nobody.
        let listed = resource.spec.scope.all_tables || facts.ledger.service(row).is_some_and(|service| service.listed);
        return unless(complaint(case, service).filter(|_| !proven || !listed));
    };
    // Started without its heartbeat table, it would be stopped again a moment later.
    let unread =
        facts.heartbeat.is_some() && beat_table::probe(facts).is_none() && preflight::unreadable(facts).is_none();
    let first = unread && resource.spec.heartbeat && facts.captured_heartbeat.is_none();
    unless(first.then(|| Reason::Checking.working("checking the heartbeat table")))?;
    let held = preflight::holds_edit(facts, resource, row);
    unless(held.clone().filter(|state| state.standing == Standing::Working))?;
    if let Some(difference) = drift::outstanding(facts, resource, row).filter(|_| held.is_none()) {
        unless(facts.abnormal())?;
        // An empty list captures everything. So where the whole list is exchanged, the new entries
        // are read back before the old ones go.
        let exchanged = !difference.remove.is_empty() && actual.len() == difference.remove.len();
        let removals = difference.remove.batches().into_iter().map(Call::DropTables);
        let rest =
            removals.chain(difference.set.iter().map(|(parameter, value)| Call::SetParameter(*parameter, *value)));
        let calls = difference.add.batches().into_iter().map(Call::AddTables).chain(rest.filter(|_| !exchanged));
        let steps = calls.map(|call| Step::call(primary.name, &row.name, call));
        let notice = explain(actual, &difference, exchanged).filter(|_| claim.offered);
        let notice = notice.map(|message| Record::Notice(Notice::normal(&resource.meta.id, "ScopeChanged", message)));
        let mut noted = claim.clone();
        noted.history.changing = entry(actual, &difference)
            .map(|new| claim.history.changing.clone().filter(|_| difference.add.is_empty()).unwrap_or(new));
        noted.history.aims = aims(actual, &difference);
        let task = case.task(Reason::Configuring, format!("to match the spec: {}", difference.summary()));
        return Break(
            task.call(Intended::Configure(difference.digest()), primary, steps)
                .with(notice)
                .with([Record::claim(&row.name, noted)]),
        );
    }
    // With no entry at all it would capture every table. And a first start waits for the whole list and its filter.
    let too_wide = actual.is_empty() && !resource.spec.scope.all_tables;
    let incomplete = claim.drift.narrowed
        || !facts.wanted(resource).is_ok_and(|wanted| wanted.filter == claim.filter)
        || Difference::of(facts, resource, row).is_some_and(|it| !it.add.is_empty());
    unless(complaint(case, service).filter(|_| too_wide || (incomplete && !proven)))
}

/// The digests of the scope after the additions, and after the removals too.
fn aims(actual: &Scope, Difference { add, remove, .. }: &Difference) -> Vec<String> {
    let widest = actual.plus(add);
    let mut aims = Vec::new();
    if !add.is_empty() {
        aims.push(widest.digest());
    }
    if !remove.is_empty() {
        aims.push(widest.minus(remove).digest());
    }
    aims
}

/// For the history, if the scope is to change.
fn entry(actual: &Scope, Difference { add, remove, .. }: &Difference) -> Option<String> {
    let added = (!add.is_empty()).then(|| match actual.is_empty() {
        true => format!("narrowed from all tables to {}", few(add.names(), ", ")),
        false => format!("added {}, with no backfill", few(add.names(), ", ")),
    });
    let removed = (!remove.is_empty()).then(|| format!("removed {}", few(remove.names(), ", ")));
    let parts = added.into_iter().chain(removed).map(|part| stored(&part, 148));
    parts.reduce(|first, second| format!("{first}; {second}"))
}

fn explain(actual: &Scope, Difference { add, remove, .. }: &Difference, exchanged: bool) -> Option<String> {
    let adding = (!add.is_empty()).then(|| match actual.is_empty() {
        true => {
            "narrowing from all tables: the database may still parse other tables, so filter them in the client too"
                .into()
        }
        false => format!("adding {}: existing rows are not backfilled", few(add.names(), ", ")),
    });
    let removing = (!remove.is_empty() && !exchanged).then(|| {
        format!(
            "removing {}: the database may still parse removed tables, so filter them in the client too",
            few(remove.names(), ", ")
        )
    });
    adding.into_iter().chain(removing).reduce(|first, second| format!("{first}; {second}"))
}

/// What keeps a service from being as declared, though it may go on running.
pub fn complaint(case @ Case { facts, resource, .. }: Case, service @ Owned { row, claim }: Owned) -> Option<State> {
    let (name, incarnation) = (&resource.name, claim.incarnation);
    Some(if let Err(state) = facts.wanted(resource) {
        let drop = limits::waiting_drop(resource, claim);
        let held = format!(". Until the spec is within the limits, {name} keeps its tables, parameters and role{drop}");
        if state.reason == Reason::LimitExceeded { state.worded(state.message.clone() + &held) } else { state }
    } else if let Some(error) = &facts.primary()?.view.config_error {
        Reason::MissingGrant.stalled(format!(
            "DBA_YSTREAM_TABLES or DBA_YSTREAM_PARAMETERS cannot be read, so the scope of {name} cannot be checked \
             or changed: {}",
            error.with_fix()
        ))
    } else if let Some(held) = preflight::holds_edit(facts, resource, row) {
        held
    } else if claim.drift.narrowed {
        Reason::ScopeNarrowed.stalled(format!(
            "the spec says allTables, but {name} now has a table list, and a service whose list is emptied may \
             capture nothing. List the tables in spec.scope, or set spec.incarnation to {} to start over and accept \
             the gap",
            Resource::incarnation_after(incarnation)
        ))
    } else if claim.drift.tolerated.is_some() {
        Reason::DriftPersists.stalled(format!(
            "the database accepted the calls to {}, but the changes do not last, so the operator leaves {name} \
             unchanged. Find what undoes the changes, then {}",
            Difference::of(facts, resource, row)?.summary(),
            ask_again()
        ))
    } else if resource.spec.incarnation > incarnation {
        let state = limits::no_successor(case)?;
        let drop = limits::waiting_drop(resource, claim);
        state.worded(format!("{name} stays at incarnation {incarnation}, because {}{drop}", state.message))
    } else if resource.spec.incarnation < incarnation {
        Reason::InvalidSpec.stalled(format!(
            "{name} is at incarnation {incarnation}; set spec.incarnation to that number. This restarts nothing"
        ))
    } else {
        return take_over::came_too_late(case, claim)
            .or_else(|| terms::mismatch(case, claim))
            .or_else(|| terms::starts_in_future(case, service))
            .or_else(|| limits::outgrown(case, service));
    })
}
