//! The start point: testing it, waiting for its transactions, and what happens when it is bad.

use std::ops::ControlFlow::{Break, Continue};

use super::case::{Case, Owned};
use crate::{
    api::{OnInvalidStart, Span},
    plan::{
        facts::{Awaited, Instance},
        ledger::{Cause, Claim, End, Intended, StartPoint},
        rules::{
            decision::{Record, Rule, Task, note, report, settled},
            halt::{drop_service, halt},
        },
        state::{RunObstacle, SpecObstacle, WayOut, Work},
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
pub fn test(Case { facts, resource, .. }: Case, Owned { row, claim }: Owned, instance: Instance) -> Rule {
    if claim.start_point == StartPoint::Proven {
        return Continue(());
    }
    let subject = Subject::Test(row.name.clone());
    settled(facts, &subject)?;
    if instance.attached(row) {
        return report(Work::TestStillRuns);
    }
    let task = Task::new(facts, subject, Some(&resource.meta.id), Work::Testing { start: row.start_scn });
    let test =
        task.call(Intended::Test, instance, [Step::call(instance.name, &row.name, Call::Test(instance.view.scn))]);
    Break(test.with([Record::claim(&row.name, Claim { start_point: StartPoint::Testing, ..claim.clone() })]))
}

/// Met once a snapshot has everything that the stream leaves out.
pub fn transactions_ended(Case { facts, resource, .. }: Case, row: &Row) -> Rule {
    match facts.service(row).and_then(|service| service.awaited.as_ref()) {
        None => Continue(()),
        Some(Awaited::Unread) => report(Work::LookingForTransactions),
        Some(Awaited::Unreadable { view, error }) => {
            report(RunObstacle::TransactionsUnreadable { view: *view, error: error.clone() }.of(resource))
        }
        Some(Awaited::Open(open)) => {
            let waited = facts.primary().map_or(0.0, |primary| primary.view.scn.seconds_since(row.start_scn));
            let overdue = (waited >= TRANSACTION_PATIENCE.0.as_secs_f64()).then_some(TRANSACTION_PATIENCE);
            report(RunObstacle::TransactionsOpen { open: open.clone(), start: row.start_scn, overdue }.of(resource))
        }
    }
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
    let is_unread = !claim.offered || row.is_none_or(|row| row.status == Status::Created);
    let may_skip = spec.on_invalid_start == OnInvalidStart::UseCurrent || (claim.operator_chose_start && is_unread);
    let task = case.task(Work::LeavingBadStart(error.clone()));
    if may_skip && claim.bad_starts < ATTEMPTS {
        return match row {
            Some(row) => drop_service(facts, task, row, Cause::BadStart),
            None => note([Record::claim(&resource.name, claim.ended(End::at_start_point(facts.wall)))]),
        };
    }
    if let Some(row) = row {
        halt(facts, &task, row)?;
    }
    let way_out = if may_skip {
        WayOut::FindCause { attempts: ATTEMPTS }
    } else if spec.start_scn.is_some() {
        WayOut::ChangeStartScn { incarnation: claim.incarnation }
    } else {
        WayOut::StartOver { incarnation: claim.incarnation }
    };
    report(SpecObstacle::StartRefused { error: error.clone(), way_out }.of(resource))
}
