//! `status.gaps`, and the conditions that show them: `Complete` and `RedoIntact`.

use super::conditions::Conditions;
use crate::{
    api::{self, ACKNOWLEDGE, GapCause, ServiceStatus},
    plan::{
        facts::{
            Facts, archives,
            gaps::{Sight, knows_list},
            preflight,
        },
        gap_text,
        ledger::{Claim, Gap, StartPoint},
        resource::Resource,
        state::{Reason, State},
        text::plain,
    },
    yashan::{
        error::{Class, DbError},
        view::Row,
    },
};

const COMPLETE: &str = "Complete";

/// `row` is the resource's own service.
pub fn report(
    facts: &Facts,
    resource: &Resource,
    row: Option<&Row>,
    state: &State,
    status: &mut ServiceStatus,
    conditions: &mut Conditions,
) {
    let claim = facts.claim_of(resource);
    status.gaps = match claim {
        Some(claim) => claim.gaps.open.iter().map(|gap| listed(gap, resource)).collect(),
        None if facts.moved_away(resource) => Vec::new(),
        // Without the ledger, the status is all that is left of them.
        None => resource.status.gaps.clone(),
    };
    if let Some((claim, text)) = claim.zip(resource.meta.annotation(ACKNOWLEDGE)) {
        status.warnings.extend(acknowledgement_warning(claim, text));
    }
    redo_intact(&status.gaps, conditions);

    if let Some(oldest) = status.gaps.first() {
        let more = match status.gaps.len() {
            1 => String::new(),
            count => format!("{count} gaps are open; see status.gaps. The oldest is "),
        };
        let message = format!("{more}gap {}: {}", oldest.id, oldest.message);
        conditions.set(COMPLETE, Some(false), Reason::GapsOpen, &message);
    } else if has_ended(facts, resource, row, state) {
        let message =
            "the stream cannot continue at its position; to start over and accept the gap, raise spec.incarnation";
        conditions.set(COMPLETE, Some(false), Reason::GapsOpen, message);
    } else if let Some((claim, row)) = claim.zip(row) {
        without_gaps(facts, resource, claim, row, conditions);
    } else if facts.primary().is_some() {
        conditions.set(COMPLETE, None, Reason::NotChecked, "this resource has no service in the database");
    } else if conditions.was_false(COMPLETE) && claim.is_none_or(|_| !facts.ledger.is_live(&resource.name)) {
        conditions.keep(COMPLETE);
    } else {
        conditions.set(COMPLETE, None, Reason::NotChecked, "the database's services cannot be read now");
    }
}

/// `text` is the value of the annotation.
fn acknowledgement_warning(claim: &Claim, text: &str) -> Option<String> {
    let Some(id) = claim.gaps.parse_id(text) else {
        return Some(format!("the annotation {ACKNOWLEDGE} is not a gap's id, so it acknowledges nothing"));
    };
    let ongoing = claim.gaps.open.iter().find(|gap| gap.id <= id && gap.to.is_none())?;
    Some(format!(
        "gap {} still goes on. The annotation {ACKNOWLEDGE} closes it as soon as it ends, and so accepts all that is \
         lost until then. To repair it first, remove the annotation",
        ongoing.id
    ))
}

fn listed(gap: &Gap, resource: &Resource) -> api::Gap {
    api::Gap {
        id: gap.id,
        cause: gap.loss.cause(),
        tables: if gap.affects_any_table() { Vec::new() } else { gap.tables.iter().cloned().collect() },
        more_tables: i64::try_from(gap.more).ok().filter(|more| *more > 0),
        from_scn: gap.from.to_string(),
        to_scn: gap.to.map(String::from),
        message: plain(&gap_text::with_repair(gap, resource.key())),
    }
}

/// Present only while a failover's gap is open.
fn redo_intact(gaps: &[api::Gap], conditions: &mut Conditions) {
    let first = |cause| gaps.iter().find(|gap| gap.cause == cause);
    let (gap, intact, reason) = match (first(GapCause::RedoLost), first(GapCause::FailedOver)) {
        (Some(gap), _) => (gap, Some(false), Reason::RedoLost),
        (None, Some(gap)) => (gap, None, Reason::FailedOver),
        (None, None) => return,
    };
    conditions.watch("RedoIntact", intact, reason, &format!("gap {}: {}", gap.id, gap.message));
}

/// Whether the stream can go on only as a new incarnation.
fn has_ended(facts: &Facts, resource: &Resource, row: Option<&Row>, state: &State) -> bool {
    let Some(row) = row else {
        let is_gone = |claim: &Claim| claim.offered && claim.incarnation >= resource.spec.incarnation;
        return matches!(state.reason, Reason::ServiceLost | Reason::Expired)
            || (facts.primary().is_some() && facts.claim_of(resource).is_some_and(is_gone));
    };
    let stuck = facts.runner(row).filter(|runner| !runner.attached(row)).and_then(|runner| runner.view.same(row));
    let error = stuck.filter(|own| !own.error.is_empty()).map(|own| DbError::from_driver(0, &own.error).class);
    state.reason == Reason::LogGone || error == Some(Class::Unparsable) || archives::lost(facts, row)
}

fn without_gaps(facts: &Facts, resource: &Resource, claim: &Claim, row: &Row, conditions: &mut Conditions) {
    if claim.start_point != StartPoint::Proven || claim.awaits_transactions {
        conditions.set(COMPLETE, None, Reason::NotChecked, "the start point is not checked yet");
        return;
    }
    if facts.primary().is_some_and(|primary| primary.view.is_before_start(row)) {
        conditions.set(COMPLETE, None, Reason::NotChecked, "the start point is in the database's future");
        return;
    }
    if claim.untested && resource.spec.verify_start {
        let message = "a client attached before TEST could run, so the start point may lie inside a DDL transaction. \
                       If no DDL ran at that time, set spec.verifyStart: false. Otherwise stop the client, and raise \
                       spec.incarnation";
        conditions.set(COMPLETE, None, Reason::NotChecked, message);
        return;
    }
    match facts.sight(row) {
        Sight::Clear if knows_list(claim, row) => {
            conditions.set(COMPLETE, Some(true), Reason::NoGaps, "no gap is open");
        }
        Sight::Clear => {
            let message = "the service's list of tables is being changed, or cannot be read";
            conditions.set(COMPLETE, None, Reason::NotChecked, message);
        }
        Sight::Blind(finding) => {
            conditions.set(COMPLETE, None, Reason::NotChecked, &preflight::summary([&finding], 0));
        }
        // A new leader checks them in a moment, and then finds whatever has broken since.
        Sight::Pending if conditions.was_true(COMPLETE) && facts.world.dictionary.is_none() => {
            conditions.keep(COMPLETE)
        }
        Sight::Pending => {
            conditions.set(COMPLETE, None, Reason::NotChecked, "the tables are not checked yet");
        }
    }
}
