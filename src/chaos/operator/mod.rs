//! The operator's process on virtual time: its passes, its jobs, and a crash that is possible between any two effects.

mod calls;
mod effects;
mod observe;
mod pass;
mod steps;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use yasim_model::{Instance, Millis};

pub use self::{calls::Mishap, writes::WriteFaults};
use super::{
    Sim,
    checker::{Basis, Wait},
    cluster::key,
};
use crate::{
    clock::Clock,
    controller::pass::Passes,
    plan::{
        Plan,
        memory::Memory,
        step::{Fault, Job, Subject},
        world::World,
    },
    yashan::{dictionary::Dictionary, view::View},
};

pub type Planner = fn(&World, &Memory) -> Plan;

/// One process.
pub struct Operator {
    since: Millis,
    clock: Option<Clock>,
    /// Taken out during a pass.
    passes: Option<Passes>,
    views: BTreeMap<Instance, Arc<View>>,
    pub dictionary: Option<Arc<Dictionary>>,
    pub running: Vec<Running>,
    pass_at: Millis,
    poll_at: Millis,
    /// Since when no pass could save, while every status could be written.
    unsaved_since: Option<Millis>,
}

pub struct Running {
    pub job: Job,
    basis: Arc<Basis>,
    /// The step that runs at `at`, unless `answer` is the failure of the step before it.
    index: usize,
    pub at: Millis,
    answer: Result<(), Fault>,
    /// It waits for an answer that will not come.
    mute: Option<Wait>,
    given_up: bool,
}

impl Operator {
    pub fn new(since: Millis) -> Self {
        Self {
            since,
            clock: None,
            passes: Some(Passes::new(&key("prod"))),
            views: BTreeMap::new(),
            dictionary: None,
            running: Vec::new(),
            pass_at: since,
            poll_at: since,
            unsaved_since: None,
        }
    }

    pub fn next(&self) -> Millis {
        self.running.iter().map(|running| running.at).fold(self.pass_at, Millis::min)
    }

    pub fn wake(&mut self, now: Millis) {
        self.pass_at = self.pass_at.min(now + 1).max(self.since);
    }
}

impl Sim {
    pub(super) fn crash(&mut self) {
        self.log(|| "the operator crashes".into());
        self.operator = Operator::new(self.now + self.pick(&[1, 200, 5000]));
        self.cache = self.cluster.clone();
        self.cache_due = None;
        self.silence = 0..0;
        self.checker.crashed(self.now);
    }

    fn maybe_crash(&mut self) -> bool {
        let crashes = !self.healed && self.one_in(if self.calm { 150 } else { 60 });
        if crashes {
            self.crash();
        }
        crashes
    }

    /// Does all that is due: the steps of jobs, and then a pass.
    pub(super) fn operate(&mut self) {
        while let Some(index) = self.operator.running.iter().position(|running| running.at <= self.now) {
            let running = self.operator.running.remove(index);
            if running.answer.is_err() || running.index == running.job.steps.len() {
                self.finish_job(running);
                continue;
            }
            if self.maybe_crash() {
                return;
            }
            self.run_next_step(running);
            if self.maybe_crash() {
                return;
            }
        }
        if self.operator.pass_at <= self.now {
            self.pass();
        }
    }

    fn run_next_step(&mut self, mut running: Running) {
        let step = &running.job.steps[running.index];
        let outcome = if running.given_up && step.changes().is_some() {
            Err(Fault::given_up()).into()
        } else {
            self.step(step, &running.job, &running.basis)
        };
        running.answer = outcome.answer;
        running.mute = outcome.mute;
        running.at = self.now + outcome.takes + self.random.i64(1..12);
        running.index += 1;
        self.operator.running.push(running);
    }

    /// As the executor does, this ends the wait for the present call, or else the next one.
    fn give_up(&mut self, subject: &Subject) {
        self.log(|| format!("the job of {subject:?} is given up"));
        let Some(running) = self.operator.running.iter_mut().find(|running| running.job.subject == *subject) else {
            return;
        };
        running.given_up = true;
        if running.job.steps[..running.index].last().is_some_and(|step| step.changes().is_some()) {
            running.at = self.now + 1;
            running.answer = Err(Fault::given_up());
            running.mute = None;
        }
    }

    fn finish_job(&mut self, running: Running) {
        let result = running.answer.map_err(|fault| (running.index - 1, fault));
        let now = self.tick();
        self.operator.passes.as_mut().unwrap().memory.finish(&running.job, &result, now);
        self.operator.wake(self.now);
    }
}
