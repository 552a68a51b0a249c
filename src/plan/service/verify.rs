//! The start point: testing it, and what happens when it is bad.

use crate::{
    api::{OnInvalidStart, RETRY},
    plan::{
        ledger::{Cause, End},
        pass::{Pass, Task},
        resource::Resource,
        state::{Gate, Reason},
        step::{Step, Subject},
        topology::Node,
    },
    yashan::{
        call::Call,
        error::Class,
        view::{Row, Status},
    },
};

/// How often a service is created again for a bad start point before a person has to look.
const ATTEMPTS: u8 = 3;

/// Passes once the start point has held.
pub fn test(pass: &mut Pass, resource: &Resource, row: &Row, node: Node) -> Gate {
    let wanted = resource.spec.verify_start.unwrap_or(resource.spec.start_scn.is_some());
    let entry = pass.entry(resource);
    if entry.proven || !wanted {
        (entry.proven, entry.testing) = (true, false);
        return Ok(());
    }
    let testing = entry.testing;
    let task = Task {
        subject: Subject::Test(row.name.clone()),
        ..Task::of(
            resource,
            Reason::Verifying,
            format!("checking that SCN {} is not inside a DDL transaction", row.start_scn),
        )
    };
    pass.idle(&task.subject)?;
    let passed = of_this_start(pass, resource) && !pass.track(&task.subject).succeeded.is_empty();
    // TEST sends nothing, which tells its RUNNING from a client's.
    let sent = node.view.same(row).and_then(|own| own.sent).is_some_and(|sent| sent.records > 0);
    let client = node.attached(row) && (!testing || sent);
    if passed || client {
        let entry = pass.entry(resource);
        (entry.proven, entry.testing) = (true, false);
        if !passed {
            pass.warn(
                &resource.meta.id,
                "StartNotVerified",
                "a client attached before TEST could run, so the start point is unchecked",
            );
        }
        return Ok(());
    }
    if node.attached(row) {
        return Err(Reason::Verifying.working("an earlier TEST is still at work"));
    }
    pass.entry(resource).testing = true;
    Err(pass.act(&task, [Step::call(node.name, &row.name, Call::Test(node.view.scn))]))
}

/// Whether the last TEST began after the last other call. One that a STOP cut short proves nothing.
fn of_this_start(pass: &mut Pass, resource: &Resource) -> bool {
    let changed_at = pass.track(&Subject::Service(resource.name.clone())).changed_at;
    pass.track(&Subject::Test(resource.name.clone())).began_at >= changed_at
}

/// Passes unless the database has refused the start point. `row` is `None` if CREATE itself did.
pub fn judge_start(pass: &mut Pass, resource: &Resource, row: Option<&Row>) -> Gate {
    let entry = pass.entry(resource);
    if entry.proven || entry.end.is_some() || entry.incarnation < resource.spec.incarnation {
        return Ok(());
    }
    // Nobody can have read from a service that never started.
    let unread = !entry.offered || row.is_none_or(|row| row.status == Status::Created);
    if let Some(error) = take_refusal(pass, resource, unread) {
        pass.entry(resource).invalid_start = Some(error);
    }
    let entry = pass.entry(resource).clone();
    let Some(error) = &entry.invalid_start else { return Ok(()) };
    let may_skip =
        resource.spec.on_invalid_start == OnInvalidStart::UseCurrent || (entry.operator_chose_start && unread);
    let task = Task::of(resource, Reason::Recreating, format!("the database cannot start there: {error}"));
    if !may_skip || entry.bad_starts >= ATTEMPTS {
        if let Some(row) = row {
            pass.halt(&task, row)?;
        }
        let next = entry.incarnation + 1;
        let cure = if may_skip {
            format!(
                "{ATTEMPTS} earlier start points failed too; find the cause, then give this resource a new value in \
                 the annotation {RETRY}"
            )
        } else if resource.spec.start_scn.is_some() {
            format!(
                "change or remove spec.startScn and set spec.incarnation to {next}, or set spec.onInvalidStart: \
                 UseCurrent to skip to now"
            )
        } else {
            format!("to start over from now and accept the gap, set spec.incarnation to {next}")
        };
        return Err(Reason::InvalidStart
            .stalled(format!("the database cannot start {} at its start point: {error}; {cure}", resource.name)));
    }
    match row {
        Some(row) => pass.drop_service(task, row, Cause::BadStart),
        None => {
            let end = End { cause: Cause::BadStart, at: pass.now, position: "its start point".into() };
            pass.entry(resource).end = Some(end);
            Ok(())
        }
    }
}

/// A START that fails after a client may have read is about a later position, which is never skipped.
fn take_refusal(pass: &mut Pass, resource: &Resource, unread: bool) -> Option<String> {
    let tested = of_this_start(pass, resource).then(|| Subject::Test(resource.name.clone()));
    unread.then(|| Subject::Service(resource.name.clone())).into_iter().chain(tested).find_map(|subject| {
        let failure = pass.track(&subject).failure.take_if(|failure| {
            // TEST fails for no other reason under the package's general codes.
            failure.error().is_some_and(|error| {
                matches!(error.class, Class::BadStart | Class::LogGone)
                    || (failure.step == "TEST"
                        && error.class == Class::Other
                        && matches!(error.code, Some(2730 | 2736)))
            })
        });
        Some(failure?.error()?.message.clone())
    })
}
