//! One YStreamService: from its spec to its next step.

mod admit;
mod adopt;
mod case;
mod clients;
mod complaint;
mod configure;
mod connector;
mod create;
mod delete;
mod establish;
mod handover;
mod limits;
mod link;
mod login;
mod lost;
mod mend;
mod moving;
mod pod;
mod run;
mod template;
mod terms;
mod verify;

use std::ops::ControlFlow::{Break, Continue};

pub use self::{case::Case, handover::in_turn, login::after_exit as guard_account, mend::decide as mend_pod};
use super::{
    decision::{Decision, Rule, conclude, report, unless},
    halt::halt,
};
use crate::{
    api::DesiredState,
    plan::{
        state::{Checking, Obstacle, Ready, Reason, State, Work},
        step::Step,
    },
};

/// A client that keeps failing takes its service through all of these, again and again.
const ROUND_OF_A_CRASH: [Reason; 6] = [
    Reason::Running,
    Reason::PodStarting,
    Reason::Checking,
    Reason::Restarting,
    Reason::Starting,
    Reason::AwaitingReplay,
];

/// `taken` is what a drain or a collection is doing with its service, if anything.
pub fn decide(case: Case, taken: Option<&State>) -> Decision {
    if case.resource.meta.deleting {
        return delete::decide(case, taken);
    }
    let decision = conclude(live(case, taken));
    if ROUND_OF_A_CRASH.contains(&decision.state.reason()) {
        return decision.despite(case.facts.keeps_failing(case.resource));
    }
    decision
}

fn live(case: Case, taken: Option<&State>) -> Rule<State> {
    let Case { facts, resource, .. } = case;
    admit::admit(case, taken)?;
    if let Some(obstacle) = facts.election.obstacle() {
        return without_primary(case, obstacle);
    }
    let service = establish::establish(case)?;
    if let Some(step) = Step::finalizer(&resource.meta, true) {
        // The resource is new, and the service was kept from an earlier one.
        if !service.row.started() {
            unless(terms::mismatch(case, service.claim))?;
        }
        return Break(case.task(Checking::AddingFinalizer).act([step]));
    }
    link::follow_spec(case, service)?;
    verify::judge_start(case, service.claim, Some(service.row))?;
    configure::follow_filter(case, service)?;
    let state = match resource.spec.state {
        DesiredState::Running => run::decide(case, service)?,
        DesiredState::Stopped => {
            halt(facts, &case.task(Work::DeclaredStopped), service.row)?;
            configure::apply(case, service)?;
            Ready::Stopped.into()
        }
    };
    unless(complaint::complaint(case, service))?;
    Continue(state)
}

/// A pod can be ended without the database, and a fault in the spec can be told.
fn without_primary<T>(case: Case, obstacle: Obstacle) -> Rule<T> {
    if case.resource.spec.state == DesiredState::Stopped {
        case.pod_down(Work::DeclaredStopped)?;
    }
    if case.claim().is_none() {
        case.wanted()?;
    }
    report(obstacle)
}
