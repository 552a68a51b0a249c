//! The controller's own pass on virtual time, with a crash or a failed write possible at each effect.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::FutureExt;
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use yasim_model::{self as model, Instance, Millis};

use super::{
    Sim,
    checker::{Basis, Shown},
    cluster::{START, as_stored, instance, key, time},
    session::Session,
};
use crate::{
    api::{Key, Kind, Ref, condition},
    clock::Clock,
    controller::{
        kubernetes::Error,
        ledger::Shelf,
        pass::{Effects, Passes},
    },
    plan::{
        Plan, Report, Status,
        children::SecretFacts,
        figures::Figures,
        memory::Memory,
        step::{Fault, Job, Notice},
        world::World,
    },
    yashan::{
        dictionary::Dictionary,
        read::{self, Earlier},
        view::{Link, View},
    },
};

const POLL: Millis = 10_000;
/// How long a failing ledger may go unreported: two passes, and a watch that lags.
const UNSAVED_PATIENCE: Millis = 5000;

pub type Planner = fn(&World, &Memory) -> Plan;

/// Until when writes of each kind fail.
#[derive(Default)]
pub struct WriteFaults {
    pub ledger: Millis,
    pub status: Millis,
    /// They land, and only their answers are lost.
    pub lands: bool,
    /// While the ledger's writes fail, so does each reading of it, and not only some.
    pub unreadable: bool,
}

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
        self.checker.crashed(self.now);
    }

    fn maybe_crash(&mut self) -> bool {
        let crashes = !self.healed && self.one_in(if self.calm { 150 } else { 60 });
        if crashes {
            self.crash();
        }
        crashes
    }

    pub(super) fn operate(&mut self) {
        while let Some(index) = self.operator.running.iter().position(|running| running.at <= self.now) {
            let mut running = self.operator.running.remove(index);
            if running.answer.is_err() || running.index == running.job.steps.len() {
                let (result, now) = (running.answer.map_err(|fault| (running.index - 1, fault)), self.tick());
                self.operator.passes.as_mut().unwrap().memory.finish(&running.job, &result, now);
                self.operator.wake(self.now);
                continue;
            }
            if self.maybe_crash() {
                return;
            }
            let (answer, takes) = self.step(&running.job.steps[running.index], &running.job, &running.basis);
            (running.answer, running.at, running.index) =
                (answer, self.now + takes + self.random.i64(1..12), running.index + 1);
            self.operator.running.push(running);
            if self.maybe_crash() {
                return;
            }
        }
        if self.operator.pass_at <= self.now {
            self.pass();
        }
    }

    fn observe(&mut self) -> (World, Shown) {
        let (now, wall, quick) = (self.tick(), time(self.now + self.wall_offset), self.now < self.operator.poll_at);
        let clock = self.operator.clock.get_or_insert(Clock::new(now, wall));
        clock.advance(now, wall);
        let (mut world, cache) = (World::new(key("prod"), *clock), &self.cache);
        world.database = Some(cache.database.clone());
        world.resources = cache.resources.values().map(as_stored).collect();
        world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        world.maintenances = cache.maintenances.values().cloned().collect();
        world.maintenances.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        world.pods = cache.pods.iter().map(|(key, live)| (key.clone(), live.pod.clone())).collect();
        (world.children, world.dictionary) = (cache.children.clone(), self.operator.dictionary.clone());
        world.user = Some(model::ADMIN.into());
        world.secrets.insert(
            crate::api::CredentialsRef::named("cdc").source(&key("cdc")),
            Ok(SecretFacts::new(["", ""], [model::CAPTURE_USER, model::PASSWORD])),
        );
        world.busy = self.operator.running.iter().map(|running| running.job.subject.clone()).collect();
        for listed in &cache.database.spec.instances {
            let place = instance(&listed.name);
            let last = self.operator.views.remove(&place);
            let view =
                read::view(&mut Session::new(self, place), Earlier { view: last.as_deref(), quick, ..Earlier::NONE })
                    .now_or_never()
                    .unwrap()
                    .map(Arc::new);
            self.operator.views.extend(view.iter().map(|view| (place, view.clone())));
            world.views.insert(listed.name.clone(), view);
        }
        let elsewhere = self.elsewhere.is_some();
        let readable = || self.operator.views.iter().filter(|(_, view)| view.services.is_ok() && !elsewhere);
        let shown = Shown {
            at: self.now,
            readable: readable().map(|(place, _)| *place).collect(),
            primary: false,
            scopes: readable().all(|(_, view)| view.link != Link::NotNeeded || view.config_error.is_none()),
            elsewhere: elsewhere && !self.operator.views.is_empty(),
            tables: None,
            era: 0,
        };
        let cut_off = readable()
            .filter(|(_, view)| matches!(view.link, Link::Broken | Link::Damaged(_)))
            .map(|(place, _)| *place)
            .collect();
        let shown = self.checker.show(&self.database, &self.cache, shown, cut_off, self.wall_offset);
        (world, shown)
    }

    fn pass(&mut self) {
        let (mut world, shown) = self.observe();
        if self.operator.poll_at <= self.now {
            self.operator.poll_at = self.now + POLL;
        }
        let stale = |key: &&Key| {
            self.cache.maintenances.get(*key).map(|it| &it.status) != Some(&self.cluster.maintenances[*key].status)
        };
        let unwritten = self.cluster.maintenances.keys().filter(stale).cloned().collect();
        let (mut passes, planner) = (self.operator.passes.take().unwrap(), self.planner);
        // A status write of this pass may bring the watches up to date, after the plan was made.
        let basis = Arc::new(Basis {
            shown: shown.clone(),
            database: self.cache.database.clone(),
            resources: self.cache.resources.values().cloned().collect(),
            maintenances: self.cache.maintenances.values().cloned().collect(),
            stored: self.cluster.resources.values().cloned().collect(),
        });
        let mut pass = Pass { sim: self, basis: basis.clone(), unwritten, unsaved: false, crashed: false };
        passes.ledger.load(&mut pass, &mut world).now_or_never().unwrap();
        if world.ledger.is_ok() {
            let sim = &mut *pass.sim;
            let clear = sim.shows_dictionary();
            sim.checker.show_leavers(&sim.cache, shown.at);
            sim.checker.follow_losses(&sim.database, &sim.cluster);
            sim.checker.show_losses(&sim.database.truth(), &sim.cache, &shown, clear);
        }
        // A crash or a failed write may come between a plan and its jobs.
        let planned = RefCell::new(Vec::new());
        let watched_planner = |world: &World, memory: &Memory| {
            let plan = planner(world, memory);
            planned.borrow_mut().extend(plan.jobs.iter().cloned());
            plan
        };

        let next = passes.run(&mut pass, world, watched_planner).now_or_never().unwrap();
        for job in planned.take() {
            if let Some(resource) = basis.resources.iter().find(|it| Some(&it.meta.id) == job.about.as_ref()) {
                pass.sim.checker.planned(&job, resource);
            }
        }
        let Pass { unwritten, unsaved, crashed: false, .. } = pass else { return };

        let wake =
            next.wake.map_or(Millis::MAX, |wake| START + (wake.0.as_nanos() + 999_999).div_euclid(1_000_000) as Millis);
        let woken = Some(self.operator.pass_at).filter(|at| *at > self.now && *at <= self.now + 1);
        self.operator.pass_at = woken.unwrap_or(wake.min(self.operator.poll_at)).max(self.now + 1);
        self.operator.passes = Some(passes);
        self.checker.check_drained(&self.database, &self.cluster, &shown, &unwritten);
        let since = self.operator.unsaved_since.take().filter(|_| unwritten.is_empty()).unwrap_or(self.now);
        self.operator.unsaved_since = unsaved.then_some(since);
        if unsaved && self.now - since > UNSAVED_PATIENCE {
            self.checker.check_unsaved(&self.cluster, self.now - UNSAVED_PATIENCE);
        }
    }

    /// A write returns once the cache shows it, unless that takes too long.
    pub(super) fn written(&mut self, kind: Kind) {
        if self.unlucky(40) {
            self.changed();
        } else {
            self.cache.sync(kind, &self.cluster);
        }
    }

    /// Whether a write lands, and whether it is answered.
    fn fate(&mut self, fails_until: Millis) -> (bool, bool) {
        match self.now < fails_until {
            true => (self.write_faults.lands, false),
            false if self.unlucky(100) => (self.one_in(2), false),
            false => (true, true),
        }
    }

    fn store_status(&mut self, object: &Ref, status: Status) {
        let clear = self.view_faults.iter().all(|fault| fault.until <= self.now)
            && self.database.config().topology.instances().all(|it| self.answers(it));
        let (conditions, before) = match status {
            Status::Database(status) => {
                self.checker.check_database_status(&status, self.elsewhere.is_some());
                let database = Arc::make_mut(&mut self.cluster.database);
                (status.conditions.clone(), std::mem::replace(&mut database.status, *status).conditions)
            }
            Status::Service(status) => {
                let Some(old) = self.cluster.resources.get_mut(&object.key).filter(|it| it.meta.id == *object) else {
                    return;
                };
                self.checker.check_status(&self.database, old, &status, clear);
                self.checker.check_gaps(&self.database, old, &status);
                if status.gaps != old.status.gaps
                    && let Some(history) = &mut self.history
                {
                    history.push(format!("{:10}{} has the gaps {:?}", "", object.key.name, status.gaps));
                }
                (status.conditions.clone(), std::mem::replace(&mut Arc::make_mut(old).status, *status).conditions)
            }
            Status::Maintenance(status) => {
                let Some(old) = self.cluster.maintenances.get_mut(&object.key).filter(|it| it.meta.id == *object)
                else {
                    return;
                };
                let phase = status.phase;
                let conditions =
                    (status.conditions.clone(), std::mem::replace(&mut Arc::make_mut(old).status, status).conditions);
                self.log(|| format!("{} is {:?}", object.key.name, phase.unwrap()));
                self.operator.pass_at = self.now + 1;
                conditions
            }
        };
        let ready = condition(&conditions, "Ready").unwrap();
        if condition(&before, "Ready") != Some(ready) {
            self.log(|| format!("{}: Ready={} {}: {}", object.key.name, ready.status, ready.reason, ready.message));
        }
        if conditions != before {
            self.active_at = self.now;
        }
        self.written(object.kind);
    }
}

/// One pass's way out to the simulated world. After a crash it has no more effects.
struct Pass<'a> {
    sim: &'a mut Sim,
    basis: Arc<Basis>,
    /// The objects whose status the API server has not taken, or the watch has not shown back.
    unwritten: Vec<Key>,
    unsaved: bool,
    crashed: bool,
}

impl Pass<'_> {
    fn crashes(&mut self) -> bool {
        self.crashed = self.crashed || self.sim.maybe_crash();
        self.crashed
    }

    fn fails<T>(&mut self, code: u16) -> Result<T, Error> {
        self.unsaved = true;
        Err(Error { code, message: "the API server fails".into() })
    }
}

impl Shelf for Pass<'_> {
    fn watched_version(&self, _: &Key) -> Option<u64> {
        self.sim.stored_ledger.as_ref()?.metadata.resource_version.as_ref()?.parse().ok()
    }

    async fn read(&mut self, _: &Key) -> Result<Option<ConfigMap>, Error> {
        let sim = &mut *self.sim;
        if sim.now < sim.write_faults.ledger && (sim.write_faults.unreadable || sim.unlucky(4)) {
            self.fails(500)
        } else {
            Ok(sim.stored_ledger.clone())
        }
    }

    async fn write(&mut self, key: &Key, mut object: ConfigMap) -> Result<ObjectMeta, Error> {
        let version = self.watched_version(key);
        if self.crashes() || object.metadata.resource_version != version.map(|it| it.to_string()) {
            return self.fails(409);
        }
        let (lands, answered) = self.sim.fate(self.sim.write_faults.ledger);
        object.metadata.resource_version = Some((version.unwrap_or(0) + 1).to_string());
        let meta = object.metadata.clone();
        if lands {
            (self.sim.stored_ledger, self.sim.active_at) = (Some(object), self.sim.now);
        }
        if !answered {
            self.sim.log(|| format!("the ledger's write fails; it lands all the same: {lands}"));
            return self.fails(500);
        }
        self.sim.checker.saved(self.sim.now);
        self.crashes();
        Ok(meta)
    }

    async fn delete(&mut self, _: &Key, _: String) -> Result<(), Error> {
        unreachable!("the chaos test never deletes its database")
    }
}

impl Effects for Pass<'_> {
    fn publish(&mut self, notices: Vec<Notice>, _: Figures) {
        let sim = &mut *self.sim;
        if !self.unsaved && !self.crashed && sim.stored_ledger.is_some() {
            sim.checker.saved(sim.now);
        }
        for notice in notices.iter().filter(|_| !self.crashed) {
            sim.log(|| format!("event on {}: {}: {}", notice.about.key.name, notice.reason, notice.message));
            match notice.reason {
                "CollectionDue" => sim.checker.warned(&notice.about.key, sim.now),
                "Adopted" => sim.checker.check_adoption(&sim.database, &sim.cache, &notice.about),
                "Moved" => sim.checker.check_move(&sim.database, &sim.cluster, &sim.cache, &notice.about),
                _ => {}
            }
        }
    }

    async fn start(&mut self, jobs: Vec<Job>, _: BTreeSet<String>) {
        if jobs.is_empty() || self.crashed {
            return;
        }
        let sim = &mut *self.sim;

        let at = sim.now + sim.random.i64(1..8);
        sim.operator.running.extend(jobs.into_iter().map(|job| Running {
            job,
            basis: self.basis.clone(),
            index: 0,
            at,
            answer: Ok(()),
        }));
    }

    async fn report(&mut self, reports: Vec<Report>) -> bool {
        let mut all = true;
        for Report { object, status, .. } in reports {
            if self.crashes() {
                break;
            }
            let (lands, answered) = self.sim.fate(self.sim.write_faults.status);
            if lands {
                self.sim.store_status(&object, status);
            } else {
                self.sim.log(|| format!("the status of {} is not written", object.key.name));
                self.unwritten.push(object.key);
            }
            all &= answered;
        }
        all
    }
}
