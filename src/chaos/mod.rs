//! The chaos test: the real planner against the simulator's model and an in-memory
//! Kubernetes, on virtual time, from a seed. `docs/promises.md` says how to run it.
//!
//! A run is a stretch of what `users` and `faults` do, then a heal, then a wait for silence. `checker` holds each step
//! against the promises, from the model's own truth.

mod checker;
mod clients;
mod cluster;
mod events;
mod faults;
mod heartbeat;
mod maintenances;
mod operator;
mod predictions;
mod regressions;
mod restores;
mod sabotage;
mod script;
mod seeds;
mod session;
mod stories;
mod tables;
mod users;
mod where_clause;

use std::{collections::BTreeMap, ops::Range};

use k8s_openapi::api::core::v1::ConfigMap;
use yasim_model::{self as model, Millis, Readings, Topology};

use self::{
    checker::{Breach, Broken, Checker, Landing},
    clients::Consumer,
    cluster::{Cluster, START},
    operator::{Mishap, Operator, Planner, WriteFaults},
    restores::Snapshot,
    session::{Answers, ViewFault},
};
use crate::api::ServiceStatus;

/// Longer than any wait that the simulated specs ask for.
const SILENCE: Millis = 45_000;
/// How long the operator may take to fall silent.
const CONVERGENCE: Millis = 600_000;
/// Two chances for a primary with one standby, the usual case.
const TOPOLOGIES: [Topology; 6] = [
    Topology::Single,
    Topology::Standby,
    Topology::Standby,
    Topology::Cascade,
    Topology::Cluster,
    Topology::ClusterStandby,
];

type Verdict<T = ()> = Result<T, Broken>;

/// One run: the database, Kubernetes, the operator and the clients, and the checker that watches them.
struct Sim {
    random: fastrand::Rng,
    now: Millis,
    /// How far the operator's wall clock is ahead of the true time.
    wall_offset: Millis,
    /// Nothing goes wrong in a calm run but crashes of the operator.
    calm: bool,
    /// For scripts, in which nothing happens by chance.
    next_call: Option<Mishap>,
    healed: bool,
    /// Tables lose their logging in this run, and transactions stay open.
    lossy: bool,
    planner: Planner,
    database: model::Database,
    backup: Option<model::Backup>,
    /// One from before a change of roles is of no use.
    snapshot: Option<Box<Snapshot>>,
    elsewhere: Option<Elsewhere>,
    view_faults: Vec<ViewFault>,
    dictionary_answers: Answers,
    cluster: Cluster,
    /// Apart from the cluster, which the checker sees.
    stored_ledger: Option<ConfigMap>,
    write_faults: WriteFaults,
    /// What the watches have delivered.
    cache: Cluster,
    /// When they next catch up.
    cache_due: Option<Millis>,
    /// In this time they deliver nothing.
    silence: Range<Millis>,
    operator: Operator,
    late: Vec<LateCall>,
    /// By the name of their service.
    consumers: BTreeMap<String, Consumer>,
    checker: Checker,
    /// When the operator last made a call or a write.
    active_at: Millis,
    history: Option<Vec<String>>,
}

/// Another database, which the hosts reach for now.
struct Elsewhere {
    database: model::Database,
    /// The CREATE of a service of ours in the true database. While it exists, the operator must not follow the hosts.
    on_record: model::Scn,
}

/// A call whose caller has given up.
struct LateCall {
    lands_at: Millis,
    /// Its instance's sessions when it was sent.
    sessions: u64,
    landing: Landing,
}

impl Sim {
    fn new(seed: u64, history: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let topology = TOPOLOGIES[random.usize(..TOPOLOGIES.len())];
        let shared_ids = !topology.is_cluster() && random.u8(..8) == 0;
        let readings = Readings::from_bits(random.u64(..)).with(model::Point::SharedNodeIds, shared_ids);
        // Where virtual columns cannot be checked, most services are never created.
        let readings = readings.with(model::Point::NoVirtualColumn, random.u8(..32) == 0);
        let mut sim = Self::with(random, topology, readings, history);
        if sim.one_in(3) {
            sim.set_up_heartbeat();
        }
        // None, shorter than the grace of an orphan, longer, or the default.
        if let Some(grace) = sim.pick(&[Some(0), Some(0), Some(12), Some(30), None, None]) {
            sim.set_deletion_grace(grace);
        }
        sim.lossy = sim.one_in(2);
        if sim.lossy && sim.one_in(2) {
            let rest = sim.pick(&[None, None, Some(model::Logging::PrimaryKey)]);
            sim.log_by_table(rest);
        }
        sim
    }

    fn with(mut random: fastrand::Rng, topology: Topology, readings: Readings, history: bool) -> Self {
        // Archives are kept for the length of a run: losing them has tests of its own.
        let release = model::Release::ALL[random.usize(..model::Release::ALL.len())];
        let config = model::Config {
            readings,
            release,
            archive_keep: 3_600_000,
            archive_every: 600_000,
            ..model::Config::new(topology)
        };
        let mut database = model::Database::new(config, START);
        database.set_switch_time([0, 300, 4000][random.usize(..3)]);
        database.set_test_time([0, 8000][random.usize(..2)]);
        let cluster = Cluster::new(topology);
        let mut sim = Self {
            calm: random.u8(..4) == 0,
            next_call: None,
            random,
            now: START,
            healed: false,
            lossy: false,
            planner: crate::plan::plan,
            wall_offset: 0,
            view_faults: Vec::new(),
            dictionary_answers: Answers::default(),
            stored_ledger: None,
            write_faults: WriteFaults::default(),
            database,
            backup: None,
            snapshot: None,
            elsewhere: None,
            cache: cluster.clone(),
            cache_due: None,
            silence: 0..0,
            cluster,
            operator: Operator::new(START),
            late: Vec::new(),
            consumers: BTreeMap::new(),
            checker: Checker::default(),
            active_at: START,
            history: if history { Some(Vec::new()) } else { None },
        };
        let second: Vec<_> =
            model::Point::ALL.iter().filter(|point| readings.has(**point)).map(|point| point.name()).collect();
        let calm = sim.calm;
        sim.log(|| {
            format!("{} {}, calm: {calm}, second reading of: {}", topology.name(), release.name(), second.join(" "))
        });
        sim
    }

    fn log(&mut self, line: impl FnOnce() -> String) {
        if let Some(history) = &mut self.history {
            history.push(format!("{:8.3}  {}", (self.now - START) as f64 / 1000.0, line()));
        }
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    /// A chance fault.
    fn unlucky(&mut self, chances: u32) -> bool {
        !self.calm && !self.healed && self.one_in(chances)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn run(&mut self) -> Verdict {
        if self.lossy && !self.one_in(3) {
            self.start_a_stream();
            let pause = self.pick(&[20, 9000, 9000]);
            self.run_until(self.now + pause)?;
        }
        for _ in 0..self.random.u8(3..24) {
            self.happen();
            // From between two steps of one job, to well past a poll.
            let longest = self.pick(&[30, 300, 3000, 3000, 15_000]);
            // A loss that lasts for two polls has to be seen.
            let longest = if self.lossy && self.one_in(12) { 50_000 } else { longest };
            let pause = self.random.i64(1..longest);
            self.run_until(self.now + pause)?;
        }
        self.converge()
    }

    fn converge(&mut self) -> Verdict {
        self.heal();
        // The row cannot be put back while a switchover is under way.
        self.run_until(self.now + 10_000)?;
        self.set_heartbeat_row(true);
        self.commit();
        if self.lossy && !self.one_in(4) {
            for table in tables::TABLES {
                self.repair_table(table);
            }
        }
        self.await_silence()?;
        // A day is too long to wait, so the user ends the default grace.
        let grace = self.cluster.database.spec.garbage_collection.deletion_grace.0.as_millis();
        if grace > SILENCE.into() && self.has_service_without_ready_resource() {
            let grace = self.pick(&[0, 12]);
            self.set_deletion_grace(grace);
            self.changed();
            self.await_silence()?;
        }
        Ok(())
    }

    fn has_service_without_ready_resource(&self) -> bool {
        let ready: Vec<_> = self.cluster.resources.values().filter(|resource| resource.status.says("Ready")).collect();
        self.database
            .truth()
            .services
            .iter()
            .any(|service| ready.iter().all(|resource| *resource.name.0 != *service.name))
    }

    fn await_silence(&mut self) -> Verdict {
        let deadline = self.now + CONVERGENCE;
        self.active_at = self.now;
        while self.now < self.active_at + SILENCE {
            if self.now > deadline {
                return Err(Broken { breach: Breach::NoConvergence, how: "the operator does not fall silent".into() });
            }
            self.run_until(self.active_at + SILENCE)?;
        }
        // A client that has failed twice counts as well only after it has run for up to ten minutes.
        let failing = |status: &ServiceStatus| status.conditions.iter().any(|it| it.reason == "CaptureFailing");
        if self.cluster.resources.values().any(|resource| failing(&resource.status)) {
            self.run_until(self.now + 600_000)?;
        }
        self.checker.check_settled(&self.database, &self.cluster);
        self.verdict()
    }

    fn verdict(&mut self) -> Verdict {
        match self.checker.verdicts.broken.take() {
            Some(broken) => Err(broken),
            None => Ok(()),
        }
    }

    fn run_until(&mut self, end: Millis) -> Verdict {
        self.checker.follow_losses(&self.database, &self.cluster);
        for _ in 0..100_000 {
            let next = self.next_event();
            self.now = self.now.max(next.min(end));
            self.database.advance(self.now);
            self.end_elsewhere_if_unrecorded();
            if next > end {
                self.consume();
                return self.verdict();
            }
            if self.cluster.run_kubelet(self.now) {
                self.changed();
            }
            let now = self.now;
            self.land_late_calls();
            if self.cache_due.take_if(|due| *due <= now).is_some() {
                self.cache = self.cluster.clone();
                self.operator.wake(now);
            }
            self.consume();
            self.operate();
            self.verdict()?;
        }
        Err(Broken { breach: Breach::NoConvergence, how: "the operator spins".into() })
    }

    fn next_event(&self) -> Millis {
        let late_call = self.late.iter().map(|call| call.lands_at).min();
        let others = [self.cache_due, self.cluster.next_change(), late_call];
        others.into_iter().flatten().fold(self.operator.next(), Millis::min)
    }

    /// A call that was on its way, or the DBA, may have dropped the one service that was on record.
    fn end_elsewhere_if_unrecorded(&mut self) {
        if let Some(elsewhere) = &self.elsewhere
            && self.database.truth().services.iter().all(|service| service.created != elsewhere.on_record)
        {
            self.elsewhere = None;
        }
    }

    fn land_late_calls(&mut self) {
        let due: Vec<_> = self.late.extract_if(.., |call| call.lands_at <= self.now).collect();
        for LateCall { landing, sessions, .. } in due {
            if landing.is_stray && self.database.session_epoch(landing.instance) != sessions {
                continue;
            }
            self.log(|| format!("a late call lands: {:?}", landing.call));
            self.land_unheard(&landing);
        }
    }

    /// Something in Kubernetes has changed, which the watches deliver sooner or later.
    fn changed(&mut self) {
        let delay = if self.unlucky(6) { self.random.i64(0..2500) } else { 2 };
        self.cache_due.get_or_insert((self.now + delay).max(self.silence.end));
    }

    /// For how long the watches have delivered nothing, if they are silent.
    fn silent_for(&self) -> Option<Millis> {
        self.silence.contains(&self.now).then(|| self.now - self.silence.start)
    }
}
