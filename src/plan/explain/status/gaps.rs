//! `status.gaps`, and the conditions that show them: `Complete` and `RedoIntact`.

use super::conditions::{Conditions, Verdict};
use crate::{
    api::{self, GapCause, Key},
    plan::{
        explain::gaps::with_repair,
        facts::{Facts, Sight, archives, knows_list, preflight},
        ledger::{Claim, Gap, StartPoint},
        resource::Resource,
        state::Reason,
        text::plain,
    },
    yashan::{error::Class, view::Row},
};

const COMPLETE: &str = "Complete";

pub fn listed(facts: &Facts, resource: &Resource) -> Vec<api::Gap> {
    match facts.claim_of(resource) {
        Some(claim) => claim.gaps.open.iter().map(|gap| published(gap, resource.key())).collect(),
        None if facts.has_moved_away(resource) => Vec::new(),
        // Without the ledger, the status is all that is left of them.
        None => resource.status.gaps.clone(),
    }
}

pub fn published(gap: &Gap, owner: &Key) -> api::Gap {
    api::Gap {
        id: gap.id,
        cause: gap.loss.cause(),
        tables: if gap.affects_any_table() { Vec::new() } else { gap.tables.iter().cloned().collect() },
        more_tables: i64::try_from(gap.more).ok().filter(|more| *more > 0),
        from_scn: gap.from.to_string(),
        to_scn: gap.to.map(String::from),
        message: plain(&with_repair(gap, owner)),
    }
}

/// `row` is the resource's own service, and `reason` that of its condition `Ready`.
pub fn conditions(
    facts: &Facts,
    resource: &Resource,
    row: Option<&Row>,
    reason: Reason,
    gaps: &[api::Gap],
    conditions: &mut Conditions,
) {
    if let Some(verdict) = redo_intact(gaps) {
        conditions.watch("RedoIntact", verdict);
    }
    let claim = facts.claim_of(resource);
    let verdict = if let Some(oldest) = gaps.first() {
        Verdict::no(Reason::GapsOpen, open_gaps(oldest, gaps.len()))
    } else if has_ended(facts, resource, row, reason) {
        let message =
            "the stream cannot continue at its position; to start over and accept the gap, raise spec.incarnation";
        Verdict::no(Reason::GapsOpen, message)
    } else if let (Some(claim), Some(row)) = (claim, row) {
        match doubt_of_start(facts, resource, claim, row).or_else(|| by_tables(facts, claim, row)) {
            Some(verdict) => verdict,
            // A new leader checks them in a moment, and then finds whatever has broken since.
            None if conditions.was_true(COMPLETE) && facts.dictionary.reading.is_none() => {
                return conditions.keep(COMPLETE);
            }
            None => not_checked("the tables are not checked yet"),
        }
    } else if facts.primary().is_some() {
        not_checked("this resource has no service in the database")
    } else if conditions.was_false(COMPLETE) && !(claim.is_some() && facts.ledger.is_live(&resource.name)) {
        return conditions.keep(COMPLETE);
    } else {
        not_checked("the database's services cannot be read now")
    };
    conditions.set(COMPLETE, verdict);
}

fn not_checked(why: impl Into<String>) -> Verdict {
    Verdict::unknown(Reason::NotChecked, why)
}

fn described(gap: &api::Gap) -> String {
    format!("gap {}: {}", gap.id, gap.message)
}

fn open_gaps(oldest: &api::Gap, count: usize) -> String {
    match count {
        1 => described(oldest),
        _ => format!("{count} gaps are open; see status.gaps. The oldest is {}", described(oldest)),
    }
}

/// Present only while the gap of a failover or a restore is open.
fn redo_intact(gaps: &[api::Gap]) -> Option<Verdict> {
    let first = |cause| gaps.iter().find(|gap| gap.cause == cause);
    if let Some(gap) = first(GapCause::DatabaseRestored) {
        return Some(Verdict::no(Reason::DatabaseRestored, described(gap)));
    }
    match first(GapCause::RedoLost) {
        Some(gap) => Some(Verdict::no(Reason::RedoLost, described(gap))),
        None => Some(Verdict::unknown(Reason::FailedOver, described(first(GapCause::FailedOver)?))),
    }
}

/// Whether the stream can go on only as a new incarnation.
fn has_ended(facts: &Facts, resource: &Resource, row: Option<&Row>, reason: Reason) -> bool {
    let Some(row) = row else {
        let was_read = |claim: &Claim| claim.offered && claim.incarnation >= resource.spec.incarnation;
        let is_gone = facts.primary().is_some() && facts.claim_of(resource).is_some_and(was_read);
        return is_gone || matches!(reason, Reason::ServiceLost | Reason::Expired);
    };
    let error = facts.runner(row).filter(|runner| !runner.attached(row)).and_then(|runner| runner.error_of(row));
    reason == Reason::LogGone
        || error.is_some_and(|error| error.class == Class::Unparsable)
        || archives::lost(facts, row)
}

fn doubt_of_start(facts: &Facts, resource: &Resource, claim: &Claim, row: &Row) -> Option<Verdict> {
    if claim.start_point != StartPoint::Proven || claim.awaits_transactions {
        Some(not_checked("the start point is not checked yet"))
    } else if facts.primary()?.view.is_before_start(row) {
        Some(not_checked("the start point is in the database's future"))
    } else if claim.untested && resource.spec.verify_start {
        Some(not_checked(
            "a client attached before TEST could run, so the start point may lie inside a DDL transaction. If no DDL \
             ran at that time, set spec.verifyStart: false. Otherwise stop the client, and raise spec.incarnation",
        ))
    } else {
        None
    }
}

/// `None` until this leader has checked them.
fn by_tables(facts: &Facts, claim: &Claim, row: &Row) -> Option<Verdict> {
    match facts.sight(row) {
        Sight::Clear if knows_list(claim, row) => Some(Verdict::yes(Reason::NoGaps, "no gap is open")),
        Sight::Clear => Some(not_checked("the service's list of tables is being changed, or cannot be read")),
        Sight::Blind(finding) => Some(not_checked(preflight::summary([&finding], 0))),
        Sight::Pending => None,
    }
}
