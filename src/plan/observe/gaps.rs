//! When a gap opens, ends and is acknowledged.

use std::collections::{BTreeMap, BTreeSet};

use super::{Basics, Stream, claims::Claims, drift, findings};
use crate::{
    api::{ACKNOWLEDGE, CheckName},
    plan::{
        checks::{KEY_ONLY, LOG_GROUPS_VIEW, TABLES_VIEW, VIRTUAL_COLUMN},
        explain,
        facts::{
            EditHold, Resources, knows_list,
            preflight::{self, Survey},
            watched,
        },
        ledger::{Claim, Event, Loss, any_table},
        memory::{Audit, Basis, SeenObjects},
        resource::Resource,
        state::{News, Told},
        witness::Witness,
    },
    yashan::{
        names::{Scn, ServerName},
        scope::Scope,
        view::Row,
    },
};

/// Opens a gap for those of `tables` that have none, with its entry in the history.
pub fn open(
    basics: Basics,
    service: &ServerName,
    loss: Loss,
    tables: BTreeSet<String>,
    from: Scn,
    claim: &mut Claim,
) -> Option<News> {
    let gap = claim.gaps.begin(loss, tables, from)?;
    let event = match loss {
        Loss::RedoLost | Loss::FailedOver => Event::Failover,
        Loss::Restored => Event::DatabaseRestored,
        Loss::Uncapturable | Loss::Removed | Loss::EarlyClient | Loss::Unlisted | Loss::OffsetBehind => Event::Gap,
    };
    claim.history.add(basics.clock.wall(), Some(from), event, &explain::news::gap_opened(&gap));
    Some(News::GapOpened { service: service.clone(), gap })
}

/// A failover or a restore may have undone the first START, and a new one may have moved the start point since.
pub fn start_of_stream(row: &Row, claim: &Claim) -> Scn {
    claim.history.began().or(claim.history.reached).map_or(row.start_scn, |scn| scn.min(row.start_scn))
}

fn claim_of<'c>(resource: &Resource, claims: &'c mut Claims) -> Option<&'c mut Claim> {
    claims.get_mut(&resource.name).filter(|claim| claim.owner == *resource.key())
}

fn acknowledged_id(resource: &Resource, claim: &Claim) -> Option<i64> {
    claim.gaps.parse_id(resource.meta.annotation(ACKNOWLEDGE)?)
}

/// Takes in the ids that the resources know of, before any new gap gets one.
pub fn recall(resources: &Resources, claims: &mut Claims) {
    for resource in resources.all() {
        let Some(claim) = claim_of(resource, claims) else { continue };
        // A gap is shown even while the ledger cannot be saved. After a crash, only the status has it.
        claim.gaps = Witness::of_resource(resource).with_gaps(std::mem::take(&mut claim.gaps));
        // An acknowledgement may stay in Git, and must then close no gap that comes later.
        if let Some(id) = acknowledged_id(resource, claim) {
            claim.gaps.last_id = claim.gaps.last_id.max(id);
        }
    }
}

pub fn acknowledge(basics: Basics, claims: &mut Claims) -> Vec<Told> {
    let mut told = Vec::new();
    for resource in basics.resources.all() {
        let Some(claim) = claim_of(resource, claims) else { continue };
        let Some(id) = acknowledged_id(resource, claim) else { continue };
        for gap in claim.gaps.acknowledge(id) {
            let message = explain::news::gap_acknowledged(&gap);
            claim.history.add(basics.clock.wall(), Some(gap.from), Event::Acknowledged, &message);
            told.push(News::GapAcknowledged(gap).about(&resource.meta.id));
        }
    }
    told
}

/// The SCN up to which the service's tables are known to have had no fault without a gap.
fn last_good_check(claim: &Claim, row: &Row) -> Scn {
    claim.gaps.checked.map_or(row.start_scn, |checked| checked.max(row.start_scn))
}

/// Takes in a new reading of the dictionary, or a change of the scope or of the database's own logging. Any of them
/// may be the older.
pub fn audit(
    basics: Basics,
    stream: Stream,
    seen: &SeenObjects,
    claim: &mut Claim,
    audits: &mut BTreeMap<ServerName, Audit>,
) -> Option<News> {
    let Stream { primary, row, owner } = stream;
    let dictionary = basics.dictionary.of_primary(primary)?;
    let scope = watched(claim, row, owner)?;
    let basis = Basis::of(dictionary, primary.view);
    let digest = scope.digest();
    let is_current = |last: &Audit| last.identity == row.identity && last.basis == basis && last.scope == digest;
    if audits.get(&row.name).is_some_and(is_current) || !dictionary.covers(&preflight::owners_of([scope])) {
        return None;
    }

    let user = &basics.dictionary.operator;
    let survey = Survey { scope, filter: &claim.filter, dictionary, view: primary.view, user };
    let hold = findings::edit_hold(basics, stream, claim, drift::difference(basics, stream).as_ref(), seen);
    let faulty = faulty_tables(basics, stream, survey, claim, hold.as_ref());
    let blind_spots = survey.blind_spots();
    let last_good = last_good_check(claim, row);

    // A reading that could not see everything ends no gap, unless the resource does without those checks.
    let sees_logging = blind_spots.iter().all(|spot| ![TABLES_VIEW, LOG_GROUPS_VIEW].contains(&spot.object.as_str()));
    let sees_enough = blind_spots.is_empty() || (sees_logging && owner.is_some_and(Resource::accepts_unchecked));
    // If the edit turns out to be blocked, the tables that it would remove count again, from the last good check.
    let is_edit_undecided = matches!(hold, Some(EditHold::Unchecked));
    if sees_enough && !is_edit_undecided {
        claim.gaps.end(Loss::Uncapturable, &faulty, dictionary.scns.end.max(primary.view.scn));
        // A view that opens later may show a fault that was there all along. A column that the release lacks never will.
        if knows_list(claim, row) && blind_spots.iter().all(|spot| spot.object == VIRTUAL_COLUMN) {
            claim.gaps.checked = Some(dictionary.scns.start.min(primary.view.scn));
        }
    }
    let blind_spot = blind_spots.into_iter().next();
    audits.insert(row.name.clone(), Audit { identity: row.identity.clone(), basis, scope: digest, blind_spot });
    open(basics, &row.name, Loss::Uncapturable, faulty, last_good, claim)
}

/// The tables whose changes the client needs, and YStream cannot capture.
fn faulty_tables(
    basics: Basics,
    stream: Stream,
    survey: Survey,
    claim: &Claim,
    hold: Option<&EditHold>,
) -> BTreeSet<String> {
    let mut faults = survey.faults();
    faults.retain(|fault| Some(&fault.table) != basics.heartbeat.named.as_ref());
    faults.retain(|fault| fault.check != KEY_ONLY || !claim.keys_suffice);
    if let Some(wanted) = stream.owner.and_then(|owner| basics.resources.wanted(owner).ok()) {
        // A new filter comes into force a moment before the tables go that the same edit removes.
        let edit_may_be_made = matches!(hold, None | Some(EditHold::Unchecked));
        if !wanted.config.scope.is_empty() && edit_may_be_made {
            faults.retain(|fault| wanted.config.scope.covers(&fault.table));
        }
        // The spec stands in for a list that cannot be read. Its filter may not be in force yet, and counts too.
        if stream.row.config.is_none() {
            faults.retain(|fault| wanted.filter.admits(&fault.table));
        }
    }
    let mut faulty: BTreeSet<_> = faults.iter().map(|fault| fault.table.to_string()).collect();
    if !stream.owner.is_some_and(|owner| owner.allows(CheckName::NotChecked)) {
        let in_doubt = preflight::in_doubt(stream.row, Some(claim), survey.dictionary);
        faulty.extend(read_by_client(basics, &in_doubt.in_upper_case(), claim));
    }
    faulty
}

/// What the client is to read, and the service does not have. Without a valid spec, that may be anything.
fn lacking(basics: Basics, stream: Stream, claim: &Claim) -> BTreeSet<String> {
    let Some(actual) = &stream.row.config else { return any_table() };
    if !stream.has_valid_spec(basics) || claim.drift.narrowed {
        return any_table();
    }
    let Some(difference) = drift::difference(basics, stream) else { return BTreeSet::new() };
    // An empty list may capture nothing.
    let missing = if actual.scope.is_empty() { difference.add } else { difference.add.beyond(&actual.scope) };
    read_by_client(basics, &missing, claim)
}

/// As a gap names them.
fn read_by_client(basics: Basics, scope: &Scope, claim: &Claim) -> BTreeSet<String> {
    let heartbeat = basics.heartbeat.named.as_ref();
    let tables = scope.tables.iter().filter(|table| claim.filter.admits(table) && Some(table) != heartbeat);
    let schemas = scope.schemas.iter().map(|schema| format!("{schema}.*"));
    tables.map(|table| table.to_string()).chain(schemas).collect()
}

/// The scope has changed, and not by a call of ours. The client had acknowledged up to `position` before that.
pub fn scope_changed(basics: Basics, stream: Stream, position: Scn, claim: &mut Claim) -> Option<News> {
    let row = stream.row;
    // Those tables are not checked any more, and may have had a fault since the last check.
    // The checks of a service that was narrowed from all tables say nothing of the tables outside its list.
    let checked = if claim.drift.narrowed { row.start_scn } else { last_good_check(claim, row) };
    let lacking = lacking(basics, stream, claim);
    open(basics, &row.name, Loss::Removed, lacking, position.min(checked), claim)
}

/// Ends the gaps of tables that are back in the scope, and of failovers and restores: one is over once its primary is read.
pub fn end_those_over(basics: Basics, stream: Stream, claim: &mut Claim) {
    let now = stream.primary.view.scn;
    if claim.gaps.has_ongoing(Loss::Removed) {
        let lacking = lacking(basics, stream, claim);
        if lacking != any_table() {
            claim.gaps.end(Loss::Removed, &lacking, now);
        }
    }
    for loss in [Loss::RedoLost, Loss::FailedOver, Loss::Restored] {
        claim.gaps.end(loss, &BTreeSet::new(), now);
    }
}
