//! What the rules of one YStreamService are given.

use std::ops::ControlFlow::Continue;

use crate::{
    plan::{
        facts::{Facts, Instance, ownership::Rights},
        ledger::{Claim, Moves},
        resource::{Resource, Wanted},
        rules::{
            connector,
            decision::{Rule, Task, report, require, unless},
            halt,
            placement::{self, Calls},
        },
        state::{Obstacle, Work},
        step::Subject,
    },
    yashan::view::{Role, Row},
};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub facts: &'a Facts<'a>,
    pub calls: &'a Calls,
    pub resource: &'a Resource,
}

/// A service that exists, and the claim on it.
#[derive(Clone, Copy)]
pub struct Owned<'a> {
    pub row: &'a Row,
    pub claim: &'a Claim,
}

impl<'a> Case<'a> {
    pub fn subject(self) -> Subject {
        Subject::Service(self.resource.name.clone())
    }

    pub fn task(self, work: impl Into<Work>) -> Task<'a> {
        Task::of(self.facts, self.resource, work)
    }

    pub fn wanted(self) -> Rule<&'a Wanted> {
        require(self.facts.resources.wanted(self.resource))
    }

    /// The same, for a rule that has nothing to say about a spec that is refused.
    pub fn accepted_spec(self) -> Option<&'a Wanted> {
        self.facts.resources.wanted(self.resource).ok()
    }

    /// The resource's claim on its name. Its service may be yet to come, or gone.
    pub fn claim(self) -> Option<&'a Claim> {
        self.facts.claim_of(self.resource)
    }

    /// The primary's service of the resource's name, whoever holds it.
    pub fn namesake(self) -> Option<&'a Row> {
        self.facts.primary()?.view.service(&self.resource.name)
    }

    /// The same, if the resource holds it.
    pub fn own_service(self) -> Option<Owned<'a>> {
        let row = self.namesake()?;
        let claim = self.claim().filter(|claim| claim.is_on(row))?;
        Some(Owned { row, claim })
    }

    pub fn rights(self) -> Option<Rights<'a>> {
        let Facts { topology, resources, heartbeat, ledger, .. } = self.facts;
        Some(Rights { primary: self.facts.primary()?, topology, resources, heartbeat, ledger, calls: self.calls })
    }

    pub fn choose(self, row: Option<&Row>) -> Result<Instance<'a>, Obstacle> {
        placement::choose(self.facts, self.calls, self.resource, row)
    }

    /// For a new claim of this resource's on its name.
    pub fn moves(self) -> Moves {
        let left = self.facts.ledger.claims.get(&self.resource.name).into_iter().flat_map(|claim| &claim.moves.left);
        Moves {
            from: self.claim().and_then(|claim| claim.moves.from.clone()),
            left: left.filter(|key| *key != self.resource.key()).cloned().collect(),
            to: None,
            inherited: self.resource.inherits_name(),
        }
    }

    /// The role that a service may keep, whatever the limits say. That holds only for the namespace that had it.
    pub fn inherited_role(self, earlier: &Claim) -> Option<Role> {
        if earlier.owner.namespace == self.resource.key().namespace { earlier.role } else { None }
    }

    /// Whether its restart annotation has a new value.
    pub fn asks_for_restart(self, claim: &Claim) -> bool {
        self.resource.restart().is_some_and(|value| claim.restart != Some(value))
    }

    /// The claim once a START or a new pod has answered that annotation.
    pub fn restarted(self, claim: &Claim) -> Claim {
        Claim { restart: self.resource.restart().or_else(|| claim.restart.clone()), ..claim.clone() }
    }

    /// For a job beside the resource's own rules: whether nothing may be done for its pod.
    pub fn is_left_alone(self) -> bool {
        let Self { facts, resource, .. } = self;
        resource.spec.suspend
            || resource.meta.deleting
            || !facts.resources.allows(resource)
            || facts.database.frozen().is_some()
    }

    pub fn has_working_pod(self) -> bool {
        self.facts.children.working_pod(self.resource.key()).is_some()
    }

    pub fn pod_down(self, work: Work) -> Rule {
        halt::pod_down(self.facts, &self.task(work), self.resource.key())
    }

    /// Waits for the connector only up to a limit.
    pub fn client_down(self, work: Work) -> Rule {
        self.pod_down(work.clone())?;
        if self.claim().is_none() {
            return Continue(());
        }
        connector::down(self.facts, &self.task(work), &self.resource.name)
    }

    /// Waits for as long as it takes.
    pub fn connector_stopped(self, work: Work) -> Rule {
        connector::stopped(self.facts, &self.task(work), &self.resource.name)
    }

    /// Stops the service, which leads to a new start. A primary that refuses writes may take the first and not the second.
    pub fn restart<T>(self, row: &Row, work: Work) -> Rule<T> {
        unless(self.facts.abnormal())?;
        let task = self.task(work);
        halt::halt(self.facts, &task, row)?;
        report(task.work)
    }
}
