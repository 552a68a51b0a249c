//! One database's loop: observe, plan, save the ledger, start the jobs, write the statuses.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::join_all;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tracing::Instrument;

use super::{
    Context,
    cache::{Item, Store},
    execute::Executor,
    instances::Instances,
    kubernetes::Error,
    ledger, lock,
    secrets::Secrets,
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

pub struct Loop {
    context: Arc<Context>,
    key: Key,
    since: Timestamp,
    /// The UID of the YashanDatabase that the sessions and the dictionary are for.
    uid: Option<String>,
    memory: Memory,
    ledger: ledger::Store,
    secrets: Secrets,
    instances: Instances,
    dictionary: Arc<Mutex<Option<Arc<Dictionary>>>>,
    jobs: JoinSet<(Job, Outcome, Timestamp)>,
    busy: BTreeSet<Subject>,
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
            memory: Memory::default(),
            ledger: ledger::Store::new(&key),
            secrets: Secrets::new(context.clone(), key.clone()),
            instances: Instances::default(),
            dictionary: Arc::default(),
            jobs: JoinSet::new(),
            busy: BTreeSet::new(),
            context,
            key,
        }
    }

    pub async fn run(mut self, woken: &mut mpsc::Receiver<()>) {
        let (mut quick, mut poll_at) = (false, Instant::now());
        loop {
            let _ = woken.try_recv();
            while let Some(finished) = self.jobs.try_join_next() {
                self.finish(finished);
            }
            let began = Instant::now();
            quick &= began < poll_at;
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
            quick = tokio::select! {
                Some(()) = woken.recv() => false,
                Some(finished) = self.jobs.join_next() => {
                    self.finish(finished);
                    true
                }
                () = sleep_until(wait.unwrap_or(poll_at).min(poll_at)) => true,
            };
        }
    }

    fn finish(&mut self, finished: Result<(Job, Outcome, Timestamp), tokio::task::JoinError>) {
        // Which job it was is lost with it, so the whole loop starts over, as after a crash.
        let (job, outcome, at) = finished.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
        self.busy.remove(&job.subject);
        self.memory.finish(&job, &outcome, at);
    }

    async fn pass(&mut self, quick: bool) -> Result<Next, Error> {
        let Some(mut world) = self.observe(quick).await? else { return Ok(Next::Leave) };
        let mut plan = plan::plan(&world, &mut self.memory);
        let ledger_owner = plan.ledger.database_uid.clone();
        match self.ledger.save(&self.context, std::mem::take(&mut plan.ledger), plan.save).await {
            // It will be refused again, as by a quota, so the statuses have to say so.
            Err(error @ Error { code: 400 | 403 | 413 | 422, .. }) => {
                world.ledger = Err(format!("ConfigMap {} cannot be written: {error}", Names::ledger(&self.key)));
                plan = plan::plan(&world, &mut self.memory);
            }
            result => result?,
        }
        let Plan { jobs, notices, reports, figures, vacated, wake, .. } = plan;
        let at_rest = !quick && jobs.is_empty() && self.busy.is_empty();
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
            let run = async move {
                let outcome = executor.run(&job).await;
                (job, outcome, Timestamp::now())
            };
            self.jobs.spawn(run.in_current_span());
        }
        join_all(reports.into_iter().map(|report| self.report(report))).await.into_iter().collect::<Result<(), _>>()?;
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
        let own = database.iter().flat_map(|it| it.spec.ca_secret.iter().chain([&it.spec.credentials_secret]));
        let mut secrets: BTreeSet<_> = own.map(|secret| key.sibling(&secret.name)).collect();
        let (mut now, mut views) = (Timestamp::now(), BTreeMap::new());
        secrets.extend(context.cache.read(|store| named_secrets(store, key)));
        self.secrets.refresh(secrets).await;
        // The ledger holds the count of refused logins, so none is tried without it.
        if let (Some(database), Ok(ledger)) = (&database, &ledger) {
            self.instances.configure(context, database, &self.secrets, ledger.as_ref());
            views = self.instances.read(context, database, quick).await;
            // An instance that has just fallen silent has let the other readings go stale.
            if now.duration_until(Timestamp::now()) > SignedDuration::from_secs(1) && views.values().any(Result::is_err)
            {
                now = Timestamp::now();
                views = self.instances.read(context, database, true).await;
            }
        }
        let interval = |duration| SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
        let login = self.instances.login.as_ref();
        let recorded = || ledger.as_ref().ok()?.as_ref()?.rejections.clone();
        let mut world = World {
            now,
            leading_since: self.since,
            intervals: Intervals {
                figures: interval(context.options.figures_interval),
                preflight: interval(context.options.preflight_interval),
            },
            key: key.clone(),
            database,
            others: Vec::new(),
            resources: Vec::new(),
            unseen: BTreeSet::new(),
            maintenances: Vec::new(),
            ledger_protected: self.ledger.protected(),
            secret_problem: self.instances.secret_problem.clone(),
            user: login.map(|login| login.credentials.user.clone()),
            rejections: login.map_or_else(recorded, |login| login.rejections()),
            ledger,
            views,
            dictionary: lock(&self.dictionary).clone(),
            pods: BTreeMap::new(),
            children: BTreeMap::new(),
            secrets: self.secrets.facts(),
            busy: self.busy.clone(),
        };
        context.cache.read(|store| fill(&mut world, store, context));
        Ok(Some(world))
    }
}

fn named_secrets(store: &Store, database: &Key) -> Vec<Key> {
    let named = store.members(database).filter_map(|member| match member {
        Item::Resource(resource) => resource.capture_secret(),
        Item::Maintenance(it) => Some(database.sibling(&it.spec.credentials_secret.as_ref()?.name)),
        _ => None,
    });
    named.collect()
}

/// Adds what the watches know.
fn fill(world: &mut World, store: &Store, context: &Context) {
    for member in store.members(&world.key) {
        match member {
            Item::Resource(resource) => world.resources.push(resource.clone()),
            Item::Maintenance(maintenance) => world.maintenances.push(maintenance.clone()),
            _ => {}
        }
    }
    world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    world.maintenances.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
    let id = world.views.values().flatten().next().map(|view| &view.database_id);
    world.others.extend(store.all(Kind::Database).filter_map(|other| match other {
        Item::Database(it)
            if id.is_some()
                && it.status.database_id.as_ref() == id
                && !it.spec.is_copy
                && *it.meta.key() != world.key =>
        {
            Some(it.clone())
        }
        _ => None,
    }));
    let owners: BTreeSet<_> =
        world.ledger.iter().flatten().flat_map(|ledger| ledger.services.values().map(|entry| &entry.owner)).collect();
    let unseen = |owner: &&&Key| {
        !context.options.watches(&owner.namespace) || matches!(store.get(Kind::Service, owner), Some(Item::Unreadable))
    };
    world.unseen = owners.iter().filter(unseen).map(|owner| (*owner).clone()).collect();
    for key in owners.into_iter().chain(world.resources.iter().map(|it| it.key())).map(Names::pod) {
        if let Some(Item::Pod(pod, _)) = store.get(Kind::Pod, &key) {
            world.pods.insert(key, pod.clone());
        }
    }
    for Names { config_map, service, .. } in world.resources.iter().map(|it| &it.children) {
        for (kind, key) in [(Kind::ConfigMap, config_map), (Kind::DnsService, service), (Kind::EndpointSlice, service)]
        {
            if let Some(Item::Child(child, _)) = store.get(kind, key) {
                world.children.insert((kind, key.clone()), child.clone());
            }
        }
    }
}
