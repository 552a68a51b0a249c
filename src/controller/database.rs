//! One database's loop: observe, plan, save the ledger, start the jobs, write the statuses.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{StreamExt, stream};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep_until, timeout_at},
};
use tracing::Instrument;

use super::{
    Context, cache::Item, execute::Executor, instances::Instances, kubernetes::Error, ledger, lock, secrets::Secrets,
    world,
};
use crate::{
    api::{Database, Key, Kind},
    plan::{
        self, Plan, Report,
        children::Names,
        memory::Memory,
        step::{Job, Outcome, Subject},
        world::{Intervals, World},
    },
    yashan::dictionary::Dictionary,
};

/// Between passes for a database that is missing, or that another installation works on.
const IDLE: Duration = Duration::from_secs(30);
/// After a pass that Kubernetes did not let finish.
const AGAIN: Duration = Duration::from_secs(1);
/// The longest that a pass waits for the jobs of the one before, so as to take in their ends together.
const GATHER: Duration = Duration::from_millis(250);
/// The same, while jobs are slow because the API server is busy. More passes would only add to that.
const GATHER_CONGESTED: Duration = Duration::from_secs(5);
/// Each takes tens of kilobytes while it waits, and all databases may refresh their figures together.
const STATUSES_AT_ONCE: usize = 4;

pub struct Loop {
    context: Arc<Context>,
    key: Key,
    since: Timestamp,
    /// The UID of the YashanDatabase that the sessions and the dictionary are for.
    uid: Option<String>,
    /// What users had asked for at the last reading.
    requests: u64,
    memory: Memory,
    ledger: ledger::Store,
    secrets: Secrets,
    instances: Instances,
    dictionary: Arc<Mutex<Option<Arc<Dictionary>>>>,
    jobs: JoinSet<(Job, Outcome, Timestamp)>,
    busy: BTreeSet<Subject>,
    /// Those of `busy` that the last pass started.
    recent: BTreeSet<Subject>,
    /// The last pass held a new service back, since the API server was busy.
    deferred: bool,
    /// It is this database's turn to create services, until it runs out of jobs.
    admitted: bool,
}

enum Next {
    /// The next poll, and perhaps an earlier pass.
    Poll(Duration, Option<Timestamp>),
    /// Nothing is left to do here until something changes.
    Leave,
}

impl Loop {
    pub fn new(context: Arc<Context>, key: Key) -> Self {
        Self {
            since: Timestamp::now(),
            uid: None,
            requests: 0,
            memory: Memory::default(),
            ledger: ledger::Store::new(&key),
            secrets: Secrets::new(context.clone(), key.clone()),
            instances: Instances::default(),
            dictionary: Arc::default(),
            jobs: JoinSet::new(),
            busy: BTreeSet::new(),
            recent: BTreeSet::new(),
            deferred: false,
            admitted: false,
            context,
            key,
        }
    }

    pub async fn run(mut self, woken: &mut mpsc::Receiver<()>) {
        let mut poll_at = Instant::now();
        loop {
            let _ = woken.try_recv();
            while let Some(finished) = self.jobs.try_join_next() {
                self.finish(finished);
            }
            let began = Instant::now();
            let quick = began < poll_at;
            let (poll, wake) = match Box::pin(self.pass(quick)).await {
                Ok(Next::Poll(poll, wake)) => (poll, wake),
                Ok(Next::Leave) if self.jobs.is_empty() && woken.is_empty() => {
                    return self.context.metrics.forget(&self.key);
                }
                Ok(Next::Leave) => (IDLE, None),
                // Someone else wrote the ledger; it is read again at once.
                Err(Error { code: 409, .. }) => (AGAIN / 10, None),
                Err(error) => {
                    tracing::warn!("the pass did not finish: {error}");
                    (AGAIN, None)
                }
            };
            poll_at = if quick { poll_at.min(began + poll) } else { began + poll };
            let wait = wake.map(|wake| {
                Instant::now() + wake.duration_since(Timestamp::now()).max(SignedDuration::ZERO).unsigned_abs()
            });
            tokio::select! {
                Some(()) = woken.recv() => {}
                Some(finished) = self.jobs.join_next() => self.finish(finished),
                () = self.context.kubernetes.admit(), if self.deferred && !self.admitted => self.admitted = true,
                () = sleep_until(wait.unwrap_or(poll_at).min(poll_at)) => {}
            }
            self.gather(began).await;
        }
    }

    async fn gather(&mut self, began: Instant) {
        let mut until = began + GATHER;
        if self.deferred && !self.admitted {
            sleep_until(until).await;
        }
        while !self.recent.is_empty() {
            match timeout_at(until, self.jobs.join_next()).await {
                Ok(Some(finished)) => self.finish(finished),
                Err(_) if self.context.kubernetes.congested() && until < began + GATHER_CONGESTED => until += GATHER,
                _ => self.recent.clear(),
            }
        }
    }

    fn finish(&mut self, finished: Result<(Job, Outcome, Timestamp), tokio::task::JoinError>) {
        // Which job it was is lost with it, so the whole loop starts over, as after a crash.
        let (job, outcome, at) = finished.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
        self.busy.remove(&job.subject);
        self.recent.remove(&job.subject);
        self.memory.finish(&job, &outcome, at);
    }

    /// `quick` is a pass between two polls.
    async fn pass(&mut self, quick: bool) -> Result<Next, Error> {
        let mut world = self.observe(quick).await?;
        // An instance that has just fallen silent has let all else go stale.
        let slow = |world: &World| world.now.duration_until(Timestamp::now()) > SignedDuration::from_secs(1);
        if world.as_ref().is_some_and(|world| slow(world) && world.views.values().any(Result::is_err)) {
            world = self.observe(true).await?;
        }
        let Some(mut world) = world else { return Ok(Next::Leave) };
        let read = world.now.duration_until(Timestamp::now());
        let mut plan = plan::plan(&world, &mut self.memory);
        tracing::debug!(?read, jobs = plan.jobs.len(), statuses = plan.reports.len(), ledger = ?plan.save, "planned");
        let ledger_owner = plan.ledger.database_uid.clone();
        match self.ledger.save(&self.context, std::mem::take(&mut plan.ledger), plan.save).await {
            // It will be refused again, as by a quota, so the statuses have to say so.
            Err(error @ Error { code: 400 | 403 | 413 | 422, .. }) => {
                world.ledger = Err(format!("ConfigMap {} cannot be written: {error}", Names::ledger(&self.key)));
                plan = plan::plan(&world, &mut self.memory);
            }
            result => result?,
        }
        let Plan { jobs, notices, reports, figures, vacated, deferred, wake, .. } = plan;
        let jobless = jobs.is_empty() && self.busy.is_empty();
        (self.deferred, self.admitted) = (deferred, self.admitted && !jobless);
        let at_rest = !quick && jobless;
        let next = match &world.database {
            Some(database) => Next::Poll(database.spec.poll_interval.0.unsigned_abs(), wake),
            None if world.resources.is_empty() && world.maintenances.is_empty() => Next::Leave,
            None => Next::Poll(IDLE, wake),
        };
        drop(world);
        self.context.metrics.publish(&self.key, figures);
        notices.into_iter().for_each(|notice| self.context.events.publish(notice));
        let pools = self.instances.pools();
        for pool in pools.values().filter(|pool| at_rest || vacated.contains(&pool.name)) {
            pool.trim(usize::from(!vacated.contains(&pool.name))).await;
        }
        let (context, database, dictionary) = (self.context.clone(), self.key.clone(), self.dictionary.clone());
        let executor = Arc::new(Executor { context, database, ledger_owner, pools, dictionary });
        for job in jobs {
            let executor = executor.clone();
            self.busy.insert(job.subject.clone());
            self.recent.insert(job.subject.clone());
            let run = async move {
                let outcome = executor.run(&job).await;
                (job, outcome, Timestamp::now())
            };
            self.jobs.spawn(run.in_current_span());
        }
        let writes = stream::iter(reports).map(|report| self.report(report)).buffer_unordered(STATUSES_AT_ONCE);
        writes.collect::<Vec<_>>().await.into_iter().collect::<Result<(), _>>()?;
        Ok(next)
    }

    async fn report(&self, Report { object, status, notices }: Report) -> Result<(), Error> {
        match self.context.kubernetes.write_status(&object, &status).await {
            Ok(()) => notices.into_iter().for_each(|notice| self.context.events.publish(notice)),
            Err(Error { code: 404, .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn database(&self) -> Option<Arc<Database>> {
        self.context.cache.read(|store| match store.get(Kind::Database, &self.key) {
            Some(Item::Database(database)) => Some(database.clone()),
            _ => None,
        })
    }

    /// `None` if the database is not this installation's to work on.
    async fn observe(&mut self, quick: bool) -> Result<Option<World>, Error> {
        let (context, key) = (&self.context.clone(), &self.key.clone());
        let database = self.database();
        if database.is_none()
            && (!context.options.watches(&key.namespace)
                || context.kubernetes.get(Kind::Database, key).await?.is_some())
        {
            return Ok(None);
        }
        let uid = database.as_ref().map(|database| database.meta.id.uid.clone());
        if std::mem::replace(&mut self.uid, uid.clone()) != uid {
            (self.instances, self.dictionary) = Default::default();
        }
        let ledger = self.ledger.load(context).await?;
        let interval = |duration| SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
        let congested = context.kubernetes.congested();
        let mut world = World {
            crowded: congested && !self.admitted,
            now: Timestamp::now(),
            leading_since: self.since,
            intervals: Intervals {
                figures: interval(context.options.figures_interval),
                preflight: interval(context.options.preflight_interval),
                progress: SignedDuration::from_secs(if congested { 300 } else { 1 }),
            },
            key: key.clone(),
            database,
            ledger,
            ledger_protected: self.ledger.protected(),
            busy: self.busy.clone(),
            others: Vec::new(),
            resources: Vec::new(),
            unseen: BTreeSet::new(),
            maintenances: Vec::new(),
            secret_problem: None,
            user: None,
            rejections: None,
            views: BTreeMap::new(),
            dictionary: lock(&self.dictionary).clone(),
            pods: BTreeMap::new(),
            children: BTreeMap::new(),
            secrets: BTreeMap::new(),
        };
        // Kubernetes comes first, so that no request is judged by a reading from before it was made.
        context.cache.read(|store| world::watched(&mut world, store, &context.options));
        self.secrets.refresh(world::secrets(&world)).await;
        world.secrets = self.secrets.facts();
        // The ledger holds the count of refused logins, so none is tried without it.
        if let (Some(database), Ok(ledger)) = (&world.database, &world.ledger) {
            self.instances.configure(context, database, &self.secrets, ledger.as_ref());
            // What seldom changes is read at each poll, and for each new request.
            let requests = world::requests(&world);
            let quick = std::mem::replace(&mut self.requests, requests) == requests && quick;
            world.views = self.instances.read(context, database, quick).await;
        }
        let login = self.instances.login.as_ref();
        let recorded = || world.ledger.as_ref().ok()?.as_ref()?.rejections.clone();
        world.rejections = login.map_or_else(recorded, |login| login.rejections());
        world.user = login.map(|login| login.credentials.user.clone());
        world.secret_problem.clone_from(&self.instances.secret_problem);
        world.others = context.cache.read(|store| world::others(&world, store));
        Ok(Some(world))
    }
}
