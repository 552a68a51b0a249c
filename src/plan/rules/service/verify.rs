//! The start point: testing it, waiting for its transactions, and what happens when it is bad.

use std::ops::ControlFlow::{Break, Continue};

use super::case::{Case, Owned, ask_again};
use crate::{
    api::{OnInvalidStart, Span},
    plan::{
        facts::{
            Instance,
            transactions::{self, Awaited},
        },
        ledger::{Cause, Claim, End, Intended, StartPoint},
        resource::Resource,
        rules::{
            decision::{Decision, Record, Rule, report, settled, unless},
            halt::{drop_service, halt},
        },
        state::Reason,
        step::{Step, Subject},
    },
    yashan::{
        call::Call,
        view::{Row, Status},
    },
};

/// How often a service is created again for a bad start point before a person has to look.
const ATTEMPTS: u8 = 3;
/// A transaction that stays open for longer has probably been forgotten.
const TRANSACTION_PATIENCE: Span = Span::seconds(600);

/// Met once the start point has held.
pub fn test(case: Case, Owned { row, claim }: Owned, instance: Instance) -> Rule {
    if claim.start_point == StartPoint::Proven {
        return Continue(());
    }
    let mut task =
        case.task(Reason::Verifying, format!("checking that SCN {} is not inside a DDL transaction", row.start_scn));
    task.subject = Subject::Test(row.name.clone());
    settled(case.facts, &task.subject)?;
    unless(instance.attached(row).then(|| Reason::Verifying.working("an earlier TEST is still running")))?;
    let testing = Record::claim(&row.name, Claim { start_point: StartPoint::Testing, ..claim.clone() });
    Break(
        task.call(Intended::Test, instance, [Step::call(instance.name, &row.name, Call::Test(instance.view.scn))])
            .with([testing]),
    )
}

/// Met once a snapshot has everything that the stream leaves out.
pub fn transactions_ended(Case { facts, .. }: Case, row: &Row) -> Rule {
    let Some(awaited) = transactions::awaited(facts, row) else { return Continue(()) };
    report(match awaited {
        Awaited::Unread => Reason::AwaitingTransactions.working("looking for transactions open at the start point"),
        Awaited::Unreadable(view, error) => Reason::AwaitingTransactions.stalled(format!(
            "no client may start until the open transactions are known, but {view} cannot be read: {}",
            error.with_fix()
        )),
        Awaited::Open { view, count, oldest } => {
            let what = format!(
                "no client may start until {count} transaction(s) from before the start point have ended. The oldest is \
                 in session {}, since SCN {}; see: SELECT * FROM {view} WHERE START_SCN <= {}",
                oldest.session, oldest.began, row.start_scn
            );
            let waited = facts.primary().map_or(0.0, |primary| primary.view.scn.seconds_since(row.start_scn));
            if waited < TRANSACTION_PATIENCE.0.as_secs_f64() {
                Reason::AwaitingTransactions.waiting(what)
            } else {
                Reason::AwaitingTransactions.stalled(format!(
                    "{what}. They are open for more than {TRANSACTION_PATIENCE}; end them or, if they change no \
                     captured table, add OpenTransactions to spec.allowFindings"
                ))
            }
        }
    })
}

/// Met unless the database has refused the start point. `row` is `None` if CREATE itself did.
pub fn judge_start(case: Case, claim: &Claim, row: Option<&Row>) -> Rule {
    let Case { facts, resource, .. } = case;
    let spec = &resource.spec;
    let StartPoint::Refused(error) = &claim.start_point else { return Continue(()) };
    if claim.end().is_some() || claim.incarnation < spec.incarnation {
        return Continue(());
    }
    // Nobody can have read from a service that never started.
    let unread = !claim.offered || row.is_none_or(|row| row.status == Status::Created);
    let may_skip = spec.on_invalid_start == OnInvalidStart::UseCurrent || (claim.operator_chose_start && unread);
    let task =
        case.task(Reason::Recreating, format!("the database cannot start the service at its start point: {error}"));
    if may_skip && claim.bad_starts < ATTEMPTS {
        let Some(row) = row else {
            let end = End { cause: Cause::BadStart, at: facts.wall, position: "its start point".into() };
            return Break(Decision::note([Record::claim(&resource.name, claim.ended(end))]));
        };
        return drop_service(facts, task, row, Cause::BadStart);
    }
    row.map_or(Continue(()), |row| halt(facts, &task, row))?;
    let next = Resource::incarnation_after(claim.incarnation);
    let fix = if may_skip {
        format!("{ATTEMPTS} earlier start points failed too; find the cause, then {}", ask_again())
    } else if spec.start_scn.is_some() {
        format!(
            "change or remove spec.startScn and set spec.incarnation to {next}, or set spec.onInvalidStart: \
             UseCurrent to skip to now. A later start point skips the changes before that point"
        )
    } else {
        format!("to start over from now and accept the gap, set spec.incarnation to {next}")
    };
    report(
        Reason::InvalidStart
            .stalled(format!("the database cannot start {} at its start point: {error}; {fix}", resource.name)),
    )
}
