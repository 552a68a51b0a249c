//! One YStreamService: from its spec to its next step.

mod admit;
mod capture;
mod case;
mod claim;
mod configure;
mod create;
mod delete;
mod limits;
mod mend;
mod run;
mod take_over;
mod terms;
mod verify;

use std::ops::ControlFlow::{Break, Continue};

use self::admit::STOPPED;
pub use self::{case::Case, mend::decide as mend_pod};
use super::{
    decision::{Decision, Rule, conclude, report, unless},
    halt::halt,
};
use crate::{
    api::DesiredState,
    plan::{
        state::{Reason, State},
        step::Step,
    },
};

/// `taken` is what a drain or a collection is doing with its service, if anything.
pub fn decide(case: Case, taken: Option<&State>) -> Decision {
    if case.resource.meta.deleting {
        return delete::decide(case, taken);
    }
    let decision = conclude(live(case, taken));
    // A client that keeps failing takes its service through all of these, again and again.
    let round = [
        Reason::Running,
        Reason::PodStarting,
        Reason::Checking,
        Reason::Restarting,
        Reason::Starting,
        Reason::AwaitingReplay,
    ];
    let failing = case.facts.keeps_failing(case.resource).filter(|_| round.contains(&decision.state.reason));
    decision.showing(failing)
}

fn live(case: Case, taken: Option<&State>) -> Rule<State> {
    let Case { facts, resource, .. } = case;
    admit::admit(case, taken)?;
    if let Err(no_primary) = &facts.topology.primary {
        if resource.spec.state == DesiredState::Stopped {
            case.pod_down(Reason::Stopping, STOPPED)?;
        }
        if facts.claim_of(resource).is_none() {
            case.wanted()?;
        }
        return report(no_primary.clone());
    }
    let service = claim::establish(case)?;
    if let Some(step) = Step::finalizer(&resource.meta, true) {
        // The resource is new, and the service was kept from an earlier one.
        if !service.row.started() {
            unless(terms::mismatch(case, service.claim))?;
        }
        return Break(case.task(Reason::Checking, "adding the finalizer").act([step]));
    }
    verify::judge_start(case, service.claim, Some(service.row))?;
    configure::follow_filter(case, service)?;
    let ready = match resource.spec.state {
        DesiredState::Running => run::decide(case, service)?,
        DesiredState::Stopped => {
            halt(facts, &case.task(Reason::Stopping, STOPPED), service.row)?;
            configure::apply(case, service)?;
            Reason::Stopped.ready("stopped as declared; the service keeps its position, and still holds archives")
        }
    };
    Continue(configure::complaint(case, service).unwrap_or(ready))
}
