//! What the rules of one YStreamService are given.

use crate::{
    api::{RESTART, RETRY},
    plan::{
        facts::{Facts, Instance},
        ledger::{Claim, Moves},
        resource::{Resource, Wanted},
        rules::{
            decision::{Rule, Task, require, unless},
            halt,
            placement::{self, Calls},
        },
        state::{Reason, State},
        step::Subject,
    },
    yashan::view::Row,
};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub facts: &'a Facts<'a>,
    pub calls: &'a Calls,
    pub resource: &'a Resource,
}

/// A resource's own service.
#[derive(Clone, Copy)]
pub struct Owned<'a> {
    pub row: &'a Row,
    pub claim: &'a Claim,
}

/// The advice to ask for another try.
pub fn ask_again() -> String {
    format!("annotate this resource with a new value of {RETRY}")
}

impl<'a> Case<'a> {
    pub fn subject(self) -> Subject {
        Subject::Service(self.resource.name.clone())
    }

    pub fn task(self, reason: Reason, why: impl Into<String>) -> Task<'a> {
        Task::of(self.facts, self.resource, reason, why)
    }

    pub fn wanted(self) -> Rule<&'a Wanted> {
        require(self.facts.wanted(self.resource))
    }

    pub fn choose(self, row: Option<&Row>) -> Result<Instance<'a>, State> {
        placement::choose(self.facts, self.calls, self.resource, row)
    }

    /// For a new claim of this resource's on its name.
    pub fn moves(self) -> Moves {
        let left = self.facts.ledger.claims.get(&self.resource.name).into_iter().flat_map(|claim| &claim.moves.left);
        Moves {
            from: self.facts.claim_of(self.resource).and_then(|claim| claim.moves.from.clone()),
            left: left.filter(|key| *key != self.resource.key()).cloned().collect(),
            to: None,
            inherited: self.resource.inherits_name(),
        }
    }

    /// Why it has to restart, if its annotation asks for that.
    pub fn restart_asked(self, claim: &Claim) -> Option<String> {
        let asked = self.resource.restart().is_some_and(|value| claim.restart != Some(value));
        asked.then(|| format!("the annotation {RESTART} has a new value"))
    }

    /// The claim once a START or a new pod has answered that annotation.
    pub fn restarted(self, claim: &Claim) -> Claim {
        Claim { restart: self.resource.restart().or_else(|| claim.restart.clone()), ..claim.clone() }
    }

    /// Its claim on a service that exists, and that is not about to be created again.
    pub fn present_claim(self) -> Option<&'a Claim> {
        let claim = self.facts.claim_of(self.resource)?;
        let stays = claim.incarnation >= self.resource.spec.incarnation;
        (stays && self.facts.ledger.is_live(&self.resource.name)).then_some(claim)
    }

    pub fn has_working_pod(self) -> bool {
        self.facts.pod(self.resource.key()).is_some_and(|pod| pod.grace.is_none())
    }

    pub fn pod_down(self, reason: Reason, why: impl Into<String>) -> Rule {
        halt::pod_down(self.facts, &self.task(reason, why), self.resource.key())
    }

    /// Stops the service, which leads to a new start. A primary that refuses writes may take the first and not the second.
    pub fn restart<T>(self, row: &Row, reason: Reason, why: impl Into<String>) -> Rule<T> {
        unless(self.facts.abnormal())?;
        let task = self.task(reason, why);
        halt::halt(self.facts, &task, row)?;
        Rule::Break(task.state().into())
    }
}
