//! What a prediction says of one YStreamService.

use super::apply::FUTURE_SCN;
use crate::{
    api::Key,
    plan::{
        state::{Reason, State, Work},
        step::{Step, StepKind},
        text,
    },
    yashan::{
        call::{Call, Procedure, literal},
        names::ServerName,
    },
};

/// Where a step's line is cut.
const LINE_BYTES: usize = 4500;

#[derive(Clone, Default)]
pub struct Course {
    /// This comes before the steps, and takes no call.
    pub take_over: Option<TakeOver>,
    /// The steps that change something.
    pub steps: Vec<PredictedStep>,
    /// Where the resource would stand after them.
    pub state: Option<State>,
}

/// How a resource gets a service that exists.
#[derive(Clone, PartialEq)]
pub enum TakeOver {
    Adoption,
    Move { from: Key },
}

#[derive(Clone)]
pub struct PredictedStep {
    pub step: Step,
    pub why: String,
    /// The resource's state while the step is taken.
    pub state: Option<State>,
}

impl Course {
    pub fn first(&self, kind: StepKind) -> Option<&PredictedStep> {
        self.steps.iter().find(|it| it.step.kind() == kind)
    }

    pub fn has(&self, kind: StepKind) -> bool {
        self.first(kind).is_some()
    }

    pub fn has_call(&self, procedure: Procedure) -> bool {
        self.has(StepKind::Call(procedure))
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.steps.iter().filter_map(|predicted| match &predicted.step {
            Step::Call { call, .. } => Some(call),
            _ => None,
        })
    }

    pub fn ends_in(&self, reason: Reason) -> bool {
        self.state.as_ref().is_some_and(|state| state.reason() == reason)
    }

    /// For people.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match &self.take_over {
            Some(TakeOver::Move { from }) => {
                lines.push(format!("take the service over from YStreamService {from}, at its position"));
            }
            Some(TakeOver::Adoption) => lines.push("adopt the existing service, at its position".into()),
            None => {}
        }
        lines.extend(self.steps.iter().map(PredictedStep::line));
        lines
    }
}

impl PredictedStep {
    /// What the step is a part of.
    pub fn work(&self) -> Option<&Work> {
        match &self.state {
            Some(State::Working(work)) => Some(work),
            _ => None,
        }
    }

    fn line(&self) -> String {
        let line = match &self.step {
            Step::Call { call: Call::Stop { .. }, .. } => format!("{}: {}", self.step, self.why),
            Step::Call { instance, service, call } => format!("{} on {instance}", call_text(call, service)),
            step => step.to_string(),
        };
        text::line(&line, LINE_BYTES)
    }
}

/// [`Call::text`], with words in the place of an SCN that is not known yet.
fn call_text(call: &Call, service: &ServerName) -> String {
    let mut arguments = vec![literal(&service.0)];
    match call {
        Call::Create { user: Some(user), scn: FUTURE_SCN } => arguments.push(literal(&user.to_string())),
        Call::Create { user: None, scn: FUTURE_SCN } => arguments.push("NULL".into()),
        Call::Test(FUTURE_SCN) => {}
        _ => return call.text(service),
    }
    format!("DBMS_YSTREAM_ADM.{}({}, <the current SCN>)", call.procedure().name(), arguments.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yashan::names::Ident;

    #[test]
    fn a_call_with_a_future_scn_differs_from_the_real_call_only_in_that() {
        let service = ServerName("O'S".into());
        let create = |user| Call::Create { user, scn: FUTURE_SCN };
        for call in [create(None), create(Some(Ident::stored("o'Neil"))), Call::Test(FUTURE_SCN)] {
            let expected = call.text(&service).replace(&FUTURE_SCN.to_string(), "<the current SCN>");
            assert_eq!(call_text(&call, &service), expected);
        }
    }
}
