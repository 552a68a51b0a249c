//! The order of a pass's effects: take `Drained` back, save the ledger, start the jobs, write the statuses.
//!
//! The chaos test runs this very code, so it does no I/O of its own.

use std::collections::BTreeSet;

use k8s_openapi::jiff::SignedDuration;

use super::ledger::{Shelf, Store};
use crate::{
    api::{Key, Kind},
    clock::Tick,
    plan::{
        Plan, Report,
        figures::Figures,
        memory::Memory,
        step::{Job, Notice, Subject},
        world::World,
    },
};

/// After a write that failed.
const AGAIN: SignedDuration = SignedDuration::from_secs(1);

pub trait Effects: Shelf {
    fn publish(&mut self, notices: Vec<Notice>, figures: Figures);
    /// The jobs of these subjects stop waiting for the answer to their call.
    fn give_up(&mut self, subjects: Vec<Subject>);
    /// No session of ours may stay on the instances in `vacated`.
    async fn start(&mut self, jobs: Vec<Job>, vacated: BTreeSet<String>);
    /// Writes every status that can be written. Returns whether that was all of them.
    async fn report(&mut self, reports: Vec<Report>) -> bool;
    /// The same for all of a pass's YStreamServices. It need not wait, if it tries again by itself.
    async fn report_aside(&mut self, reports: Vec<Report>) -> bool {
        self.report(reports).await
    }
}

/// What one database's passes carry over.
pub struct Passes {
    pub ledger: Store,
    pub memory: Memory,
    /// The last pass could not save.
    failing: bool,
}

/// When the next pass is due, apart from polls and changes.
pub struct Next {
    pub wake: Option<Tick>,
    /// A new service waits for its turn.
    pub deferred: bool,
}

impl Passes {
    pub fn new(database: &Key) -> Self {
        Self { ledger: Store::new(database), memory: Memory::default(), failing: false }
    }

    pub async fn run(
        &mut self,
        effects: &mut impl Effects,
        mut world: World,
        planner: impl Fn(&World, &Memory) -> Plan,
    ) -> Next {
        self.ledger.mark(&mut world);
        let mut plan = planner(&world, &self.memory);
        let withdrawals: Vec<_> = plan.reports.extract_if(.., |report| report.withdraws).collect();
        let withdrawn: Vec<_> = withdrawals.iter().map(|report| report.object.clone()).collect();
        let mut written = effects.report(withdrawals).await;

        if let Err(why) = self.ledger.save(effects, &plan.ledger, plan.save).await {
            // That plan is void. This one only reports, so there is nothing in it that has to be saved.
            world.storage.failure = Some(why);
            plan = planner(&world, &self.memory);
            plan.reports.retain(|report| !withdrawn.contains(&report.object));
            let _ = self.ledger.save(effects, &plan.ledger, plan.save).await;
        }
        let first_failure = world.storage.failure.is_some() && !self.failing;
        self.failing = world.storage.failure.is_some();
        if let Some(why) = &world.storage.failure {
            tracing::warn!("{why}");
        }
        // Most failures, such as a conflict with another writer, are over at the next try.
        if first_failure {
            plan.reports.retain(|report| report.object.kind == Kind::Maintenance && report.withdraws);
        }
        let again = world.clock.now + if first_failure { AGAIN / 10 } else { AGAIN };
        drop(world);

        self.memory = plan.memory;
        effects.publish(plan.notices, plan.figures);
        effects.give_up(plan.given_up);
        effects.start(plan.jobs, plan.vacated).await;
        let (aside, rest) = plan.reports.into_iter().partition(|report| report.object.kind == Kind::Service);
        written &= effects.report_aside(aside).await;
        written &= effects.report(rest).await;

        let mut wake = plan.wake;
        if self.failing || !written {
            wake = Some(wake.map_or(again, |planned| planned.min(again)));
        }
        Next { wake, deferred: plan.deferred }
    }
}
