//! The controller's loop, on virtual time, with a crash possible between any two of its effects.

use std::sync::Arc;

use yasim_model::Millis;

use super::{Sim, Verdict, checker::Basis, time};
use crate::{
    api::{Kind, Phase, condition},
    plan::{
        self, Report, Save, Status,
        ledger::Ledger,
        memory::Memory,
        step::{Fault, Job},
        world::World,
    },
    yashan::dictionary::Dictionary,
};

const POLL: Millis = 10_000;

pub struct Operator {
    pub since: Millis,
    pub ledger: Option<Ledger>,
    pub dictionary: Option<Arc<Dictionary>>,
    pub running: Vec<Running>,
    memory: Memory,
    pass_at: Millis,
}

pub struct Running {
    pub job: Job,
    pub basis: Arc<Basis>,
    /// The step that runs at `at`, unless `answer` is that of the step before it.
    index: usize,
    pub at: Millis,
    answer: Result<(), Fault>,
}

impl Operator {
    pub fn new(since: Millis) -> Self {
        Self { since, ledger: None, dictionary: None, running: Vec::new(), memory: Memory::default(), pass_at: since }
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
        self.operator.ledger = self.cluster.ledger.as_ref().map(|text| Ledger::parse(text).unwrap());
        self.cache = self.cluster.clone();
    }

    pub(super) fn maybe_crash(&mut self) -> bool {
        let crashes = !self.healed && self.one_in(if self.calm { 150 } else { 50 });
        if crashes {
            self.crash();
        }
        crashes
    }

    pub(super) fn operate(&mut self) -> Verdict {
        while let Some(index) = self.operator.running.iter().position(|running| running.at <= self.now) {
            let mut running = self.operator.running.remove(index);
            if running.answer.is_err() || running.index == running.job.steps.len() {
                let outcome = running.answer.map_err(|fault| (running.index - 1, fault));
                self.operator.memory.finish(&running.job, &outcome, time(self.now));
                self.operator.wake(self.now);
                continue;
            }
            if self.maybe_crash() {
                return Ok(());
            }
            let (answer, takes) = self.step(&running.job.steps[running.index], &running.job, &running.basis)?;
            (running.answer, running.at, running.index) =
                (answer, self.now + takes + self.random.i64(1..12), running.index + 1);
            self.operator.running.push(running);
            if self.maybe_crash() {
                return Ok(());
            }
        }
        if self.operator.pass_at <= self.now { self.pass() } else { Ok(()) }
    }

    fn pass(&mut self) -> Verdict {
        let mut world = self.world();
        self.mislead(&mut world);
        let plan = plan::plan(&world, &mut self.operator.memory);
        let wake = plan.wake.map_or(Millis::MAX, |wake| wake.as_millisecond());
        self.operator.pass_at = wake.min(self.now + POLL).max(self.now + 1);
        if plan.save != Save::Nothing {
            if self.maybe_crash() {
                return Ok(());
            }
            if self.sabotage != Some(9) {
                self.cluster.ledger = Some(plan.ledger.print().unwrap().into());
            }
            self.wrote(world.ledger.iter().flatten().all(|old| !old.same_at_rest(&plan.ledger)), "the ledger");
        }
        self.operator.ledger = (plan.save != Save::Nothing || self.operator.ledger.is_some()).then_some(plan.ledger);
        for notice in &plan.notices {
            self.log(|| format!("event on {}: {}: {}", notice.about.key.name, notice.reason, notice.message));
        }
        if plan.jobs.is_empty() && plan.reports.is_empty() {
            return Ok(());
        }
        let basis = Arc::new(self.basis(world));
        let at = self.now + self.random.i64(1..8);
        let running =
            plan.jobs.into_iter().map(|job| Running { job, basis: basis.clone(), index: 0, at, answer: Ok(()) });
        self.operator.running.extend(running);
        for report in plan.reports {
            if self.maybe_crash() {
                break;
            }
            self.report(report)?;
        }
        Ok(())
    }

    /// `news` is more than a refresh of moving figures.
    fn wrote(&mut self, news: bool, what: &str) {
        if news && self.healed && self.now > self.checker.disturbed_at + super::CONVERGENCE / 2 {
            self.log(|| format!("{what} is still being written"));
        }
        if news {
            self.active_at = self.now;
        }
    }

    fn report(&mut self, Report { object, status, .. }: Report) -> Verdict {
        let (conditions, before) = match status {
            Status::Database(status) => {
                let database = Arc::make_mut(&mut self.cluster.database);
                (status.conditions.clone(), std::mem::replace(&mut database.status, *status).conditions)
            }
            Status::Service(status) => {
                let Some(old) = self.cluster.resources.get(&object.key).filter(|it| it.meta.id == object) else {
                    return Ok(());
                };
                let conditions = (status.conditions.clone(), old.status.conditions.clone());
                self.cluster.edit_resource(&object.key, |it| it.status = *status);
                conditions
            }
            Status::Maintenance(mut status) => {
                if self.sabotage == Some(8) && status.phase == Some(Phase::Draining) {
                    status.phase = Some(Phase::Drained);
                }
                let Some(maintenance) =
                    self.cluster.maintenances.get_mut(&object.key).filter(|it| it.meta.id == object)
                else {
                    return Ok(());
                };
                let (conditions, before) =
                    (status.conditions.clone(), std::mem::replace(&mut Arc::make_mut(maintenance).status, status));
                let maintenance = maintenance.clone();
                self.log(|| format!("{} is {:?}", object.key.name, maintenance.status.phase.unwrap()));
                self.check_drained(&maintenance, before.phase)?;
                self.operator.wake(self.now);
                (conditions, before.conditions)
            }
        };
        let ready = condition(&conditions, "Ready").unwrap();
        if condition(&before, "Ready") != Some(ready) {
            self.log(|| format!("{}: Ready={} {}: {}", object.key.name, ready.status, ready.reason, ready.message));
        }
        self.wrote(conditions != before, &object.key.name);
        self.written(object.kind);
        Ok(())
    }

    /// A write returns once the cache shows it, unless that takes too long.
    pub(super) fn written(&mut self, kind: Kind) {
        if !self.calm && !self.healed && self.one_in(40) {
            self.changed();
        } else {
            self.cache.sync(kind, &self.cluster);
        }
    }

    /// Breaks a promise on purpose, by hiding from the planner what it needs to keep it.
    fn mislead(&self, world: &mut World) {
        let entries = world.ledger.iter_mut().flatten().flat_map(|ledger| ledger.services.values_mut());
        let views = world.views.values_mut().flatten().map(Arc::make_mut);
        match self.sabotage {
            Some(1) => world.pods.retain(|_, pod| pod.deadline.is_none()),
            Some(2) => {
                world.pods.values_mut().for_each(|pod| Arc::make_mut(pod).deadline = pod.deadline.map(|_| world.now))
            }
            Some(4) => entries.for_each(|entry| entry.offered = false),
            Some(5) => {
                for resource in &mut world.resources {
                    let spec = crate::api::ServiceSpec { adopt: true, ..resource.spec.clone() };
                    let object =
                        crate::api::Object { meta: resource.meta.clone(), spec, status: resource.status.clone() };
                    *resource = Arc::new(plan::resource::Resource::new(object));
                }
            }
            Some(6) => {
                let newest =
                    self.database.config().topology.instances().map(|it| self.database.database(it).reset_point).max();
                let newest: u64 = newest.unwrap().split('-').next().unwrap().parse().unwrap();
                views.filter(|view| view.reset < newest).for_each(|view| view.open = false);
            }
            _ => {}
        }
    }
}
