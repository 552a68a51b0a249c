//! When a gap opens, ends and is acknowledged.

use std::collections::BTreeSet;

use super::{
    base::Facts,
    drift::Difference,
    instance::Instance,
    preflight::{self, Survey},
};
use crate::{
    api::{ACKNOWLEDGE, Finding},
    plan::{
        checks::{KEY_ONLY, LOG_GROUPS_VIEW, TABLES_VIEW, VIRTUAL_COLUMN},
        gap_text,
        ledger::{Claim, Event, Loss, any_table},
        memory::{Audit, Basis},
        step::{Notice, Subject},
    },
    yashan::{
        names::{Scn, ServerName},
        scope::Scope,
        view::{Row, Status},
    },
};

/// What is known of whether a service's tables can be captured.
pub enum Sight {
    /// This leader has yet to check them.
    Pending,
    Blind(Finding),
    Clear,
}

impl Facts<'_> {
    pub fn sight(&self, row: &Row) -> Sight {
        if let Some(unread) = preflight::unread(self) {
            return Sight::Blind(unread);
        }
        match self.memory.audits.get(&row.name).filter(|audit| audit.identity == row.identity) {
            Some(Audit { blind_spot: Some(finding), .. }) => Sight::Blind(finding.clone()),
            Some(_) => Sight::Clear,
            None => Sight::Pending,
        }
    }

    /// The tables of one of our services that are watched for gaps: those that it really has, if that is known.
    pub fn watched<'a>(&'a self, row: &'a Row) -> Option<&'a Scope> {
        if self.ledger.claim(row).is_none() || row.status == Status::Created {
            return None;
        }
        let declared = self.owner(row).and_then(|owner| Some(&owner.wanted.as_ref().ok()?.config.scope));
        match row.config.as_ref().map(|config| &config.scope) {
            // A list that was emptied is not a wish for every table.
            Some(actual) if !actual.is_empty() || declared.is_none() => Some(actual),
            _ => declared,
        }
    }
}

/// Whether the service's list of tables can be read, and every change of it has been taken in.
pub fn knows_list(claim: &Claim, row: &Row) -> bool {
    row.config.as_ref().is_some_and(|config| claim.history.scope == Some(config.scope.digest()))
}

/// The SCN up to which the service's tables are known to have had no fault without a gap.
fn last_good_check(claim: &Claim, row: &Row) -> Scn {
    claim.gaps.checked.map_or(row.start_scn, |checked| checked.max(row.start_scn))
}

/// Opens a gap for those of `tables` that have none, with its entry in the history and its event.
pub(super) fn open(facts: &mut Facts, row: &Row, loss: Loss, tables: BTreeSet<String>, from: Scn) {
    let about = facts.about(row);
    let Some(claim) = facts.ledger.claim_mut(row) else { return };
    let Some(gap) = claim.gaps.begin(loss, tables, from) else { return };
    let event = if matches!(loss, Loss::RedoLost | Loss::FailedOver) { Event::Failover } else { Event::Gap };
    let what = gap_text::headline(&gap);
    claim.history.add(facts.wall, Some(from), event, &what);
    facts.notices.extend(about.map(|about| Notice::warning(about, "GapOpened", format!("{}: {what}", row.name))));
}

/// A gap is shown even while the ledger cannot be saved. After a crash, only the status has it.
pub(super) fn recall(facts: &mut Facts) {
    for resource in &facts.world.resources {
        if facts.claim_of(resource).is_some()
            && let Some(claim) = facts.ledger.claims.get_mut(&resource.name)
        {
            claim.gaps.recall(&resource.status);
        }
    }
}

/// An acknowledgement may stay in Git, and must then close no gap that comes later.
pub(super) fn reserve_ids(facts: &mut Facts) {
    for (name, id) in acknowledgements(facts) {
        if let Some(claim) = facts.ledger.claims.get_mut(name) {
            claim.gaps.last_id = claim.gaps.last_id.max(id);
        }
    }
}

fn acknowledgements<'w>(facts: &Facts<'w>) -> Vec<(&'w ServerName, i64)> {
    let resources = facts.world.resources.iter();
    resources
        .filter_map(|it| Some((&it.name, facts.claim_of(it)?.gaps.parse_id(it.meta.annotation(ACKNOWLEDGE)?)?)))
        .collect()
}

pub(super) fn acknowledge(facts: &mut Facts) {
    for (name, id) in acknowledgements(facts) {
        let about = facts.declarer(name).map(|resource| &resource.meta.id);
        let Some(claim) = facts.ledger.claims.get_mut(name) else { continue };
        for gap in claim.gaps.acknowledge(id) {
            let message = gap_text::acknowledged(&gap);
            claim.history.add(facts.wall, Some(gap.from), Event::Acknowledged, &message);
            facts.notices.extend(about.map(|about| Notice::normal(about, "GapAcknowledged", message)));
        }
    }
}

pub(super) fn follow(facts: &mut Facts) {
    let Some(primary) = facts.primary() else { return };
    facts.memory.audits.retain(|name, _| primary.view.service(name).is_some());
    for name in facts.ledger.claims.keys().cloned().collect::<Vec<_>>() {
        if let Some(row) = primary.view.service(&name).filter(|row| facts.ledger.claim(row).is_some()) {
            audit(facts, row, primary);
            end_removals(facts, row, primary.view.scn);
            end_failovers(facts, row, primary.view.scn);
        } else if !facts.in_flight(&Subject::Service(name.clone()))
            && let Some(claim) = facts.ledger.claims.get_mut(&name)
        {
            claim.gaps.end_all(primary.view.scn);
        }
    }
}

/// Takes in a new reading of the dictionary, or a change of the scope or of the database's own logging. Any of them
/// may be the older.
fn audit(facts: &mut Facts, row: &Row, primary: Instance) {
    let Some(dictionary) = facts.world.dictionary.as_ref().filter(|it| !preflight::is_void(it, primary)) else {
        return;
    };
    let (Some(claim), Some(scope)) = (facts.ledger.claim(row), facts.watched(row)) else { return };
    let last = facts.memory.audits.get(&row.name).filter(|audit| audit.identity == row.identity);
    let (basis, digest) = (Basis::of(dictionary, primary.view), scope.digest());
    let is_current = last.is_some_and(|audit| audit.basis == basis && audit.scope == digest);
    if is_current || !dictionary.covers(&preflight::owners_of([scope])) {
        return;
    }
    let user = &preflight::operator_user(facts);
    let survey = Survey { scope, filter: &claim.filter, dictionary, view: primary.view, user };
    let mut faults = survey.faults();
    faults.retain(|fault| Some(&fault.table) != facts.heartbeat.as_ref());
    faults.retain(|fault| fault.check != KEY_ONLY || !claim.keys_suffice);
    // A new filter comes into force a moment before the tables go that the same edit removes.
    let followed = facts.owner(row).filter(|owner| preflight::holds_edit(facts, owner, row).is_none());
    if let Some(wanted) = followed.and_then(|owner| facts.wanted(owner).ok()).map(|wanted| &wanted.config.scope) {
        faults.retain(|fault| wanted.is_empty() || wanted.covers(&fault.table));
    }
    let faulty: BTreeSet<_> = faults.iter().map(|fault| fault.table.to_string()).collect();
    let blind_spots = survey.blind_spots();
    // A reading that could not see everything ends no gap, unless the resource does without those checks.
    let sees_logging = blind_spots.iter().all(|spot| ![TABLES_VIEW, LOG_GROUPS_VIEW].contains(&spot.object.as_str()));
    let ends_gaps =
        blind_spots.is_empty() || (sees_logging && facts.owner(row).is_some_and(|it| it.accepts_unchecked()));
    // A view that opens later may show a fault that was there all along. A column that the release lacks never will.
    let vouches = ends_gaps && knows_list(claim, row) && blind_spots.iter().all(|spot| spot.object == VIRTUAL_COLUMN);
    let last_good = last_good_check(claim, row);

    let audit =
        Audit { identity: row.identity.clone(), basis, scope: digest, blind_spot: blind_spots.into_iter().next() };
    facts.memory.audits.insert(row.name.clone(), audit);
    if ends_gaps && let Some(claim) = facts.ledger.claim_mut(row) {
        claim.gaps.end(Loss::Uncapturable, &faulty, dictionary.scns.end.max(primary.view.scn));
        if vouches {
            claim.gaps.checked = Some(dictionary.scns.start.min(primary.view.scn));
        }
    }
    open(facts, row, Loss::Uncapturable, faulty, last_good);
}

/// What the client is to read, and the service does not have. Without a valid spec, that may be anything.
fn lacking(facts: &Facts, row: &Row) -> BTreeSet<String> {
    let owner = facts.owner(row).filter(|owner| facts.wanted(owner).is_ok());
    let (Some(owner), Some(claim), Some(actual)) = (owner, facts.ledger.claim(row), &row.config) else {
        return any_table();
    };
    if claim.drift.narrowed {
        return any_table();
    }
    let Some(Difference { add, .. }) = Difference::of(facts, owner, row) else { return BTreeSet::new() };
    // An empty list may capture nothing.
    let add = if actual.scope.is_empty() { add } else { add.beyond(&actual.scope) };
    let tables = add.tables.iter().filter(|name| claim.filter.admits(name) && Some(name) != facts.heartbeat.as_ref());
    tables.map(|name| name.to_string()).chain(add.schemas.iter().map(|schema| format!("{schema}.*"))).collect()
}

/// The scope has changed, and not by a call of ours. The client had acknowledged up to `position` before that.
pub(super) fn scope_changed(facts: &mut Facts, row: &Row, position: Scn) {
    let lacking = lacking(facts, row);
    // Those tables are not checked any more, and may have had a fault since the last check.
    // The checks of a service that was narrowed from all tables say nothing of the tables outside its list.
    let whole = facts.ledger.claim(row).filter(|claim| !claim.drift.narrowed);
    let checked = whole.map_or(row.start_scn, |claim| last_good_check(claim, row));
    open(facts, row, Loss::Removed, lacking, position.min(checked));
}

fn end_removals(facts: &mut Facts, row: &Row, now: Scn) {
    if !facts.ledger.claim(row).is_some_and(|claim| claim.gaps.has_ongoing(Loss::Removed)) {
        return;
    }
    let lacking = lacking(facts, row);
    if lacking != any_table()
        && let Some(claim) = facts.ledger.claim_mut(row)
    {
        claim.gaps.end(Loss::Removed, &lacking, now);
    }
}

/// A failover is over once its new primary is read.
fn end_failovers(facts: &mut Facts, row: &Row, now: Scn) {
    let Some(claim) = facts.ledger.claim_mut(row) else { return };
    for loss in [Loss::RedoLost, Loss::FailedOver] {
        claim.gaps.end(loss, &BTreeSet::new(), now);
    }
}
