//! One database's loop: when a pass runs. What it reads is in `observe`.

mod observe;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout_at},
};

use self::observe::LastReading;
use super::{
    connectors::Connectors,
    context::Context,
    effects::{Jobs, Real},
    execute::SharedDictionary,
    instances::Instances,
    outbox::Outbox,
    pass::Passes,
    secrets::Secrets,
};
use crate::{
    api::Key,
    clock::{Clock, Tick},
    kubernetes::Error,
    plan::{self, world::World},
};

/// Between passes for a database that is missing, or that another installation works on.
const IDLE: Duration = Duration::from_secs(30);
/// After a pass that Kubernetes did not let begin.
const AGAIN: Duration = Duration::from_secs(1);
/// The longest that a pass waits for the jobs of the one before, so as to take in their ends together.
const GATHER: Duration = Duration::from_millis(250);
/// The same, while jobs are slow because the API server is busy. More passes would only add to that.
const GATHER_CONGESTED: Duration = Duration::from_secs(5);
/// An observation that has waited this long for an instance is made again.
const STALE: SignedDuration = SignedDuration::from_secs(1);

pub struct Loop {
    context: Arc<Context>,
    key: Key,
    clock: Clock,
    /// The UID of the YashanDatabase that the sessions and the dictionary are for.
    uid: Option<String>,
    last_reading: LastReading,
    passes: Passes,
    secrets: Secrets,
    connectors: Connectors,
    instances: Instances,
    dictionary: SharedDictionary,
    jobs: Jobs,
    outbox: Outbox,
    /// The UIDs of the objects whose last status was refused.
    refused: BTreeSet<String>,
    /// The last pass held a new service back, since the API server was busy.
    deferred: bool,
    /// It is this database's turn to create services, until it runs out of jobs.
    admitted: bool,
}

/// Why a pass runs.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Poll,
    /// Something has changed, or a wait has ended.
    BetweenPolls,
}

/// When the next pass is due, if nothing changes before.
struct Schedule {
    poll_interval: Duration,
    /// A pass that the plan has asked for.
    wake: Option<Tick>,
}

impl Schedule {
    fn poll_only(poll_interval: Duration) -> Self {
        Self { poll_interval, wake: None }
    }

    fn time_left(&self) -> Duration {
        let Some(wake) = self.wake else { return self.poll_interval };
        let until_wake = (wake - Tick::now()).max(SignedDuration::ZERO).unsigned_abs();
        until_wake.min(self.poll_interval)
    }
}

impl Loop {
    pub fn new(context: Arc<Context>, key: Key) -> Self {
        Self {
            clock: Clock::new(Tick::now(), Timestamp::now()),
            uid: None,
            last_reading: LastReading::default(),
            passes: Passes::new(&key),
            secrets: Secrets::new(context.clone(), key.clone()),
            connectors: Connectors::new(context.clone(), key.clone()),
            instances: Instances::default(),
            dictionary: Arc::default(),
            jobs: Jobs::default(),
            outbox: Outbox::default(),
            refused: BTreeSet::new(),
            deferred: false,
            admitted: false,
            context,
            key,
        }
    }

    /// Ends when nothing is left to do until something changes.
    pub async fn run(mut self, woken: &mut mpsc::Receiver<()>) {
        let mut poll_at = Instant::now();
        loop {
            // This pass sees every change so far.
            let _ = woken.try_recv();
            while let Some(ended) = self.jobs.running.try_join_next() {
                self.jobs.finish(ended, &mut self.passes.memory);
            }
            let began = Instant::now();
            let occasion = if began < poll_at { Occasion::BetweenPolls } else { Occasion::Poll };
            let schedule = match Box::pin(self.pass(occasion)).await {
                Ok(Some(schedule)) => schedule,
                Ok(None) if self.jobs.running.is_empty() && woken.is_empty() => break,
                Ok(None) => Schedule::poll_only(IDLE),
                Err(error) => {
                    tracing::warn!("the pass did not begin: {error}");
                    Schedule::poll_only(AGAIN)
                }
            };
            poll_at = match occasion {
                Occasion::Poll => began + schedule.poll_interval,
                Occasion::BetweenPolls => poll_at.min(began + schedule.poll_interval),
            };
            self.wait(woken, poll_at.min(Instant::now() + schedule.time_left())).await;
            self.gather(began).await;
        }
        self.context.metrics.forget(&self.key);
    }

    /// Waits for a reason to run a pass.
    async fn wait(&mut self, woken: &mut mpsc::Receiver<()>, until: Instant) {
        let wants_admission = self.wants_admission();
        tokio::select! {
            Some(()) = woken.recv() => {}
            Some(ended) = self.jobs.running.join_next() => self.jobs.finish(ended, &mut self.passes.memory),
            () = self.context.kubernetes.admit(), if wants_admission => self.admitted = true,
            () = sleep_until(until) => {}
        }
    }

    fn wants_admission(&self) -> bool {
        self.deferred && !self.admitted
    }

    /// Gives the jobs of the pass that `began` then a moment to end.
    async fn gather(&mut self, began: Instant) {
        let mut until = began + GATHER;
        if self.wants_admission() {
            sleep_until(until).await;
        }
        while !self.jobs.recent.is_empty() {
            match timeout_at(until, self.jobs.running.join_next()).await {
                Ok(Some(ended)) => self.jobs.finish(ended, &mut self.passes.memory),
                Err(_) if self.context.kubernetes.congested() && until < began + GATHER_CONGESTED => until += GATHER,
                _ => self.jobs.recent.clear(),
            }
        }
    }

    /// `None` if no further pass is needed until something changes.
    async fn pass(&mut self, occasion: Occasion) -> Result<Option<Schedule>, Error> {
        let mut world = self.observe(occasion).await?;
        if world.as_ref().is_some_and(has_gone_stale) {
            world = self.observe(Occasion::BetweenPolls).await?;
        }
        let Some(world) = world else { return Ok(None) };
        tracing::debug!(took = ?Tick::now() - world.clock.now, "read");
        let poll_interval = world.database.as_ref().map_or(IDLE, |it| it.spec.poll_interval.0.unsigned_abs());
        let has_objects = world.metas().next().is_some();
        if occasion == Occasion::Poll && self.jobs.busy.is_empty() {
            self.close_spare_sessions(&world).await;
        }

        let (passes, mut effects) = self.effects();
        let next = passes.run(&mut effects, world, plan::plan).await;
        self.deferred = next.deferred;
        if self.jobs.busy.is_empty() {
            self.admitted = false;
        }
        if !has_objects && next.wake.is_none() {
            return Ok(None);
        }
        Ok(Some(Schedule { poll_interval, wake: next.wake }))
    }

    /// A poll and the check of the tables after it share one session. A heartbeat may come at the same moment.
    async fn close_spare_sessions(&self, world: &World) {
        let has_heartbeat = world.database.as_ref().is_some_and(|database| database.spec.heartbeat.is_some());
        for pool in self.instances.pools().values() {
            pool.trim(if has_heartbeat { 2 } else { 1 }).await;
        }
    }

    /// The two borrow different fields, and a pass needs both at once.
    fn effects(&mut self) -> (&mut Passes, Real<'_>) {
        let effects = Real {
            context: &self.context,
            database: &self.key,
            pools: self.instances.pools(),
            dictionary: &self.dictionary,
            connectors: &self.connectors.access,
            jobs: &mut self.jobs,
            outbox: &mut self.outbox,
            refused: &mut self.refused,
        };
        (&mut self.passes, effects)
    }
}

/// An instance that has just fallen silent has kept the observation waiting, and all else in it is old.
fn has_gone_stale(world: &World) -> bool {
    Tick::now() - world.clock.now > STALE && world.views.values().any(Result::is_err)
}
