//! Reading one database's instances. One that has failed is tried beside the passes, and delays none.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::join_all;
use k8s_openapi::jiff::SignedDuration;
use tokio::{task::JoinSet, time::sleep};

use super::{context::Context, lock, pool::Pool, secrets::Secrets};
use crate::{
    access::{Access, Login, guard::Purpose},
    api::{Database, DatabaseSpec, Key, RETRY},
    clock::Tick,
    plan::{ledger::Ledger, world::World},
    yashan::{
        error::{Class, DbError},
        read::Earlier,
        view::{Role, Row, View},
    },
};

/// Before an instance that has failed is tried again. It doubles, up to the poll interval.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Nobody knows what a login that is refused for an unknown reason costs.
const PAUSE_AFTER_UNKNOWN_REFUSAL: Duration = Duration::from_secs(30);

pub type Reading = Result<Arc<View>, DbError>;

#[derive(Default)]
pub struct Instances {
    /// The last credentials and CA that could be read. They outlive their Secrets, for clean-up.
    login: Option<Arc<Login>>,
    ca: Option<Arc<str>>,
    secret_problem: Option<String>,
    retry: Retry,
    instances: BTreeMap<String, Instance>,
}

/// The database's retry annotation at the last pass.
#[derive(Default)]
enum Retry {
    #[default]
    NotSeenYet,
    Absent,
    Value(String),
}

struct Instance {
    pool: Arc<Pool>,
    last: Option<Arc<View>>,
    /// While this holds an error, the probe keeps trying.
    failure: Arc<Mutex<Option<DbError>>>,
    /// Dropping it ends the probe.
    probe: JoinSet<()>,
}

impl Instances {
    pub fn pools(&self) -> BTreeMap<String, Arc<Pool>> {
        self.instances.iter().map(|(name, instance)| (name.clone(), instance.pool.clone())).collect()
    }

    /// Follows the spec and the Secrets. A change of address or credentials closes the sessions.
    pub fn configure(&mut self, context: &Context, database: &Database, secrets: &Secrets, ledger: Option<&Ledger>) {
        let login = self.follow_credentials(context, database, secrets, ledger);
        let ca = self.follow_ca(&database.spec, secrets);
        self.secret_problem = login.and(ca).err();
        self.follow_retry(database.meta.annotation(RETRY), ledger);
        self.follow_addresses(&database.spec, &context.options.access);
    }

    fn follow_credentials(
        &mut self,
        context: &Context,
        database: &Database,
        secrets: &Secrets,
        ledger: Option<&Ledger>,
    ) -> Result<(), String> {
        let source = database.spec.credentials_secret.source(database.meta.key());
        let secret = secrets.content(&source.secret.name)?;
        let credentials = secret.credentials(&source.keys).map_err(|error| error.to_string())?;
        let salt = format!("{}/{}/login", context.fence.lease(), database.meta.key());
        let fingerprint = secret.fingerprint(&source.keys, &salt).map_err(|error| error.to_string())?;
        // A Secret that is made again with the same login keeps its sessions, and its count of refusals.
        if let Some(login) = self.login.as_ref().filter(|login| login.credentials == credentials) {
            login.guard().fingerprint = fingerprint;
            return Ok(());
        }
        self.login = Some(Arc::new(Login::new(credentials, &fingerprint, ledger)));
        self.instances.clear();
        Ok(())
    }

    fn follow_ca(&mut self, spec: &DatabaseSpec, secrets: &Secrets) -> Result<(), String> {
        self.ca = match &spec.ca_secret {
            Some(secret) => Some(secrets.content(&secret.name)?.ca().map_err(|error| error.to_string())?),
            None => None,
        };
        Ok(())
    }

    /// A new value of the annotation lets logins be tried again at once.
    fn follow_retry(&mut self, annotation: Option<&str>, ledger: Option<&Ledger>) {
        let Some(value) = annotation else {
            self.retry = Retry::Absent;
            return;
        };
        let is_new = match &self.retry {
            Retry::NotSeenYet => ledger.is_some_and(|ledger| ledger.retry.as_deref() != Some(value)),
            Retry::Absent => true,
            Retry::Value(last) => last != value,
        };
        self.retry = Retry::Value(value.into());
        if !is_new {
            return;
        }
        if let Some(login) = &self.login {
            login.guard().forgive();
        }
        self.instances.retain(|_, instance| lock(&instance.failure).is_none());
    }

    /// An instance keeps its sessions while they go to the same place.
    fn follow_addresses(&mut self, spec: &DatabaseSpec, access: &Access) {
        let mut earlier = mem::take(&mut self.instances);
        let Some(login) = &self.login else { return };
        // Without the CA that was asked for, the password would go to a server that nobody verified.
        if spec.ca_secret.is_some() && self.ca.is_none() {
            return;
        }
        login.guard().forget_all_but(|name| spec.instance(name).is_some());
        for listed in &spec.instances {
            let target = access.target(listed, self.ca.clone());
            let instance = match earlier.remove(&listed.name) {
                Some(instance) if instance.pool.target == target => instance,
                _ => Instance::new(Pool::new(listed.name.clone(), target, login.clone(), access.query_timeout)),
            };
            self.instances.insert(listed.name.clone(), instance);
        }
    }

    /// Tells the planner how the logins have gone.
    pub fn report_login(&self, world: &mut World) {
        world.secret_problem = self.secret_problem.clone();
        if let Some(login) = &self.login {
            login.report(world);
        } else if let Ok(Some(ledger)) = &world.ledger {
            world.rejections = ledger.rejections.clone();
            world.refusing = ledger.refusing.clone();
        }
    }

    /// The last reading, if every instance has answered it, and it is no older than this.
    pub fn latest(&self, age: SignedDuration) -> Option<BTreeMap<String, Reading>> {
        if self.instances.is_empty() {
            return None;
        }
        let mut readings = BTreeMap::new();
        for (name, instance) in &self.instances {
            let view = instance.last.as_ref()?;
            if Tick::now() - view.at >= age {
                return None;
            }
            readings.insert(name.clone(), Ok(view.clone()));
        }
        Some(readings)
    }

    /// Reads every instance that answered last time. With `quick`, what seldom changes is not read again,
    /// and nor is a long list of tables that is `trusted`.
    pub async fn read(
        &mut self,
        context: &Arc<Context>,
        database: &Database,
        quick: bool,
        trusted: impl Fn(&Row) -> bool + Sync,
    ) -> BTreeMap<String, Reading> {
        let primary = self.last_view_of_primary();
        let trusted = |row: &Row| trusted(row) && !primary.as_ref().is_some_and(|view| lists_other_tables(view, row));
        let earlier = Earlier { view: None, quick, trusted: &trusted };
        let reads = self.instances.values_mut().map(|instance| instance.read(context, database, earlier));
        let results = join_all(reads).await;
        let mut readings: BTreeMap<_, _> = self.instances.keys().cloned().zip(results).collect();

        self.ask_for_second_opinion(&readings).await;
        for instance in &database.spec.instances {
            let withheld = || Err(DbError::new(Class::Withheld, "no login is tried without the database's Secrets"));
            readings.entry(instance.name.clone()).or_insert_with(withheld);
        }
        readings
    }

    fn last_view_of_primary(&self) -> Option<Arc<View>> {
        let mut views = self.instances.values().filter_map(|instance| instance.last.as_ref());
        views.find(|view| view.role == Role::Primary).cloned()
    }

    /// After a refused login. An open session says nothing about the password, so an instance that answers is asked
    /// for a new one.
    async fn ask_for_second_opinion(&self, readings: &BTreeMap<String, Reading>) {
        let Some(login) = &self.login else { return };
        for (name, instance) in &self.instances {
            let answers = readings.get(name).is_some_and(Result::is_ok);
            if answers && login.guard().in_doubt() {
                let _ = instance.pool.renew(Purpose::SecondOpinion).await;
            }
        }
    }
}

/// A standby's list that is not the primary's is about to change, and perhaps not in size.
fn lists_other_tables(primary: &View, row: &Row) -> bool {
    let Some(on_primary) = primary.same(row) else { return false };
    match (&on_primary.config, &row.config) {
        (Some(theirs), Some(own)) => theirs.scope != own.scope,
        _ => false,
    }
}

impl Instance {
    fn new(pool: Pool) -> Self {
        Self { pool: Arc::new(pool), last: None, failure: Arc::default(), probe: JoinSet::new() }
    }

    async fn read(&mut self, context: &Arc<Context>, database: &Database, earlier: Earlier<'_>) -> Reading {
        if let Some(error) = lock(&self.failure).clone() {
            return Err(error);
        }
        let reading = self.pool.read(Earlier { view: self.last.as_deref(), ..earlier }).await.map(Arc::new);
        self.last = reading.clone().ok();
        if let Err(error) = &reading {
            *lock(&self.failure) = Some(error.clone());
            let probe = Probe {
                context: context.clone(),
                database: database.meta.key().clone(),
                poll_interval: database.spec.poll_interval.0.unsigned_abs(),
                pool: self.pool.clone(),
                failure: self.failure.clone(),
            };
            self.probe = JoinSet::new();
            self.probe.spawn(probe.run());
        }
        reading
    }
}

/// Tries an instance that has failed, until it can be read.
struct Probe {
    context: Arc<Context>,
    database: Key,
    poll_interval: Duration,
    pool: Arc<Pool>,
    failure: Arc<Mutex<Option<DbError>>>,
}

impl Probe {
    async fn run(self) {
        let mut pause = FIRST_PAUSE;
        loop {
            if self.was_refused_for_unknown_reason() {
                sleep(PAUSE_AFTER_UNKNOWN_REFUSAL).await;
            } else {
                sleep(pause.min(self.poll_interval)).await;
            }
            pause = pause.saturating_mul(2);

            let failure = self.pool.read(Earlier::NONE).await.err();
            let class = failure.as_ref().map(|error| error.class);
            let before = mem::replace(&mut *lock(&self.failure), failure);
            if before.map(|error| error.class) != class {
                self.context.cache.wake(self.database.clone());
            }
            if class.is_none() {
                return;
            }
            // It may be on its way down, and a plain SHUTDOWN waits for every session.
            self.pool.trim(0).await;
        }
    }

    fn was_refused_for_unknown_reason(&self) -> bool {
        lock(&self.failure).as_ref().is_some_and(|error| error.at_login && error.class == Class::Other)
    }
}
