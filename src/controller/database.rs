//! One database's loop: when a pass runs, and what it reads.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    cache::Item,
    context::Context,
    effects::{Jobs, Real},
    execute::SharedDictionary,
    instances::Instances,
    kubernetes::Error,
    lock,
    pass::Passes,
    secrets::Secrets,
    statuses::Outbox,
    world,
};
use crate::{
    api::{Key, Kind, REFRESH},
    clock::{Clock, Tick},
    plan::{self, world::World},
    yashan::view::Row,
};

/// Between passes for a database that is missing, or that another installation works on.
const IDLE: Duration = Duration::from_secs(30);
/// After a pass that Kubernetes did not let begin.
const AGAIN: Duration = Duration::from_secs(1);
/// The longest that a pass waits for the jobs of the one before, so as to take in their ends together.
const GATHER: Duration = Duration::from_millis(250);
/// The same, while jobs are slow because the API server is busy. More passes would only add to that.
const GATHER_CONGESTED: Duration = Duration::from_secs(5);

/// How old a reading may be that a pass takes over from the one before.
const JUST_READ: SignedDuration = SignedDuration::from_millis(50);

pub struct Loop {
    context: Arc<Context>,
    key: Key,
    clock: Clock,
    /// The UID of the YashanDatabase that the sessions and the dictionary are for.
    uid: Option<String>,
    /// What users had asked for at the last reading.
    requests: u64,
    /// The database's refresh annotation at that reading.
    refresh: Option<String>,
    passes: Passes,
    secrets: Secrets,
    instances: Instances,
    dictionary: SharedDictionary,
    jobs: Jobs,
    outbox: Outbox,
    refused: BTreeSet<String>,
    /// The last pass held a new service back, since the API server was busy.
    deferred: bool,
    /// It is this database's turn to create services, until it runs out of jobs.
    admitted: bool,
}

enum Next {
    /// The next poll, and perhaps an earlier pass.
    Poll(Duration, Option<Tick>),
    /// Nothing is left to do here until something changes.
    Leave,
}

impl Loop {
    pub fn new(context: Arc<Context>, key: Key) -> Self {
        Self {
            clock: Clock::new(Tick::now(), Timestamp::now()),
            uid: None,
            requests: 0,
            refresh: None,
            passes: Passes::new(&key),
            secrets: Secrets::new(context.clone(), key.clone()),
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

    pub async fn run(mut self, woken: &mut mpsc::Receiver<()>) {
        let mut poll_at = Instant::now();
        loop {
            let _ = woken.try_recv();
            while let Some(ended) = self.jobs.running.try_join_next() {
                self.jobs.finish(ended, &mut self.passes.memory);
            }
            let began = Instant::now();
            let quick = began < poll_at;
            let (poll, wake) = match Box::pin(self.pass(quick)).await {
                Ok(Next::Poll(poll, wake)) => (poll, wake),
                Ok(Next::Leave) if self.jobs.running.is_empty() && woken.is_empty() => {
                    return self.context.metrics.forget(&self.key);
                }
                Ok(Next::Leave) => (IDLE, None),
                Err(error) => {
                    tracing::warn!("the pass did not begin: {error}");
                    (AGAIN, None)
                }
            };
            poll_at = if quick { poll_at.min(began + poll) } else { began + poll };
            let wait =
                wake.map_or(poll, |wake| (wake - Tick::now()).max(SignedDuration::ZERO).unsigned_abs().min(poll));
            tokio::select! {
                Some(()) = woken.recv() => {}
                Some(ended) = self.jobs.running.join_next() => self.jobs.finish(ended, &mut self.passes.memory),
                () = self.context.kubernetes.admit(), if self.deferred && !self.admitted => self.admitted = true,
                () = sleep_until((Instant::now() + wait).min(poll_at)) => {}
            }
            self.gather(began).await;
        }
    }

    async fn gather(&mut self, began: Instant) {
        let mut until = began + GATHER;
        if self.deferred && !self.admitted {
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

    /// `quick` is a pass between two polls.
    async fn pass(&mut self, quick: bool) -> Result<Next, Error> {
        let mut world = self.observe(quick).await?;
        // An instance that has just fallen silent has let all else go stale.
        let slow = |world: &World| Tick::now() - world.clock.now > SignedDuration::from_secs(1);
        if world.as_ref().is_some_and(|world| slow(world) && world.views.values().any(Result::is_err)) {
            world = self.observe(true).await?;
        }
        let Some(world) = world else { return Ok(Next::Leave) };
        tracing::debug!(took = ?Tick::now() - world.clock.now, "read");
        let poll = world.database.as_ref().map(|database| database.spec.poll_interval.0.unsigned_abs());
        let poll = poll.or(world.metas().next().map(|_| IDLE));
        let (passes, mut effects) = self.effects(quick);
        let next = passes.run(&mut effects, world, plan::plan).await;
        (self.deferred, self.admitted) = (next.deferred, self.admitted && !self.jobs.busy.is_empty());
        Ok(poll.or(next.wake.map(|_| IDLE)).map_or(Next::Leave, |poll| Next::Poll(poll, next.wake)))
    }

    fn effects(&mut self, quick: bool) -> (&mut Passes, Real<'_>) {
        let Self { context, key, dictionary, jobs, outbox, refused, .. } = self;
        (
            &mut self.passes,
            Real { context, database: key, pools: self.instances.pools(), dictionary, jobs, outbox, refused, quick },
        )
    }

    /// `None` if the database is not this installation's to work on.
    async fn observe(&mut self, quick: bool) -> Result<Option<World>, Error> {
        let (context, key) = (&self.context.clone(), &self.key.clone());
        let database = context.cache.read(|store| match store.get(Kind::Database, key) {
            Some(Item::Database(database)) => Some(database.clone()),
            _ => None,
        });
        if database.is_none()
            && (!context.options.watches(&key.namespace)
                || context.kubernetes.metadata(Kind::Database, key).await?.is_some())
        {
            return Ok(None);
        }
        let uid = database.as_ref().map(|database| database.meta.id.uid.clone());
        if std::mem::replace(&mut self.uid, uid.clone()) != uid {
            (self.instances, self.dictionary) = Default::default();
        }
        let mut world = World::new(key.clone(), self.clock);
        let (passes, mut effects) = self.effects(quick);
        passes.ledger.load(&mut effects, &mut world).await;

        self.clock.advance(Tick::now(), Timestamp::now());
        let (congested, options) = (context.kubernetes.congested(), &context.options);
        [world.intervals.figures, world.intervals.preflight] = [options.figures_interval, options.preflight_interval]
            .map(|interval| SignedDuration::try_from(interval).unwrap_or(SignedDuration::MAX));
        if congested {
            world.intervals.progress = SignedDuration::from_mins(5);
        }
        (world.clock, world.database, world.crowded) = (self.clock, database, congested && !self.admitted);
        (world.busy, world.dictionary) = (self.jobs.busy.clone(), lock(&self.dictionary).clone());
        // Kubernetes comes first, so that no request is judged by a reading from before it was made.
        world.unwritable = self.outbox.begin();
        let named = context.cache.read(|store| {
            world::watched(&mut world, store, options);
            world::named_elsewhere(&world, store)
        });
        self.secrets.refresh(&mut world, named).await;
        // The ledger holds the count of refused logins, so none is tried without it.
        if let (Some(database), Ok(ledger)) = (&world.database, &world.ledger) {
            self.instances.configure(context, database, &self.secrets, ledger.as_deref());
            // Settings and archives are read at each poll, and for each new request.
            let requests = world::requests(&world);
            let quick = std::mem::replace(&mut self.requests, requests) == requests && quick;
            let (edited, refresh) = (std::mem::take(&mut self.jobs.edited), database.meta.annotation(REFRESH));
            let refreshed = std::mem::replace(&mut self.refresh, refresh.map(Into::into)).as_deref() != refresh;
            let recent =
                |row: &Row| world.clock.now - row.listed_at < world.intervals.preflight - database.spec.poll_interval.0;
            let trusted = |row: &Row| !refreshed && recent(row) && !edited.contains(&row.name);
            // A reading of a moment ago will do, if nothing has been asked or called since before it.
            let undisturbed = quick && ledger.as_ref().is_some_and(|it| it.intents.is_empty());
            world.views = match self.instances.latest(JUST_READ).filter(|_| undisturbed) {
                Some(views) => views,
                None => self.instances.read(context, database, quick, trusted).await,
            };
        }
        let login = self.instances.login.as_ref();
        let recorded = || world.ledger().map(|it| (it.rejections.clone(), it.refusing.clone())).unwrap_or_default();
        (world.rejections, world.refusing) = login.map_or_else(recorded, |login| login.guard().counts());
        world.user = login.and_then(|login| login.confirmed_user());
        world.secret_problem.clone_from(&self.instances.secret_problem);
        world.others = context.cache.read(|store| world::others(&world, store));
        Ok(Some(world))
    }
}
