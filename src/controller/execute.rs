//! Runs a job's steps, and leaves an event for each call.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use secrecy::ExposeSecret;
use serde_json::json;
use tokio::sync::Notify;

use super::{
    children,
    confirm::confirm,
    connectors::{Access, Depth},
    context::Context,
    lock,
    metrics::CallResult,
    pool::Pool,
    secrets::read_login,
};
use crate::{
    api::{FINISHED, Key, Kind, Mode, Ref, Source},
    connect::Act,
    plan::{
        children::login_digest,
        step::{Fault, Job, JobResult, LONG_CALL, Manifest, Notice, Step},
        text::cut,
    },
    yashan::{
        call::Call,
        dictionary::{self, Dictionary, Owners},
        error::{Class, DbError},
        grants, heartbeat,
        names::{ServerName, TableName},
        read,
        rows::within,
        session::Session,
        view::Identity,
    },
};

pub type SharedDictionary = Arc<Mutex<Option<Arc<Dictionary>>>>;

pub struct Executor {
    pub context: Arc<Context>,
    pub database: Key,
    pub pools: BTreeMap<String, Arc<Pool>>,
    pub dictionary: SharedDictionary,
    pub connectors: Arc<Access>,
}

impl Executor {
    /// `give_up` ends the wait for a call's answer, and with it the call's session.
    pub async fn run(&self, job: &Job, give_up: &Notify) -> JobResult {
        for (index, step) in job.steps.iter().enumerate() {
            let result = tokio::select! {
                biased;
                () = give_up.notified(), if step.changes().is_some() => Err(Fault::given_up()),
                result = Box::pin(self.step(step)) => result,
            };
            self.count(step, &result);
            self.announce(job, step, &result);
            result.map_err(|fault| (index, fault))?;
        }
        Ok(())
    }

    async fn step(&self, step: &Step) -> Result<(), Fault> {
        let kubernetes = &self.context.kubernetes;
        match step {
            Step::Call { instance, service, call } => self.call(instance, service, call, None).await,
            Step::Drop { instance, service, identity } => {
                self.call(instance, service, &Call::Drop, Some(identity)).await
            }
            Step::Switchover { instance, secret } => self.switch_over(instance, secret.as_ref()).await,
            Step::TryLogin { instance, secret } => self.try_login(instance, secret.as_ref()).await,
            Step::TryClientLogin { instance, secret, digest } => self.try_client_login(instance, secret, digest).await,
            Step::ReadDictionary { instance, owners, heartbeat } => {
                self.read_dictionary(instance, owners.clone(), heartbeat.clone()).await
            }
            Step::Beat { instance, table } => self.beat(instance, table).await,
            Step::ReadConnector(connector) => {
                self.connectors.read(connector, Depth::Whole).await;
                Ok(())
            }
            Step::Steer { connector, settings, act } => Ok(self.connectors.steer(connector, settings, act).await?),
            Step::Confirm(check) => confirm(&*self.context, &self.database, check).await,
            Step::Finalizer { object, current, keep } => Ok(kubernetes.set_finalizer(object, current, *keep).await?),
            Step::MarkFinished(object, phase) => {
                Ok(kubernetes.annotate(object, FINISHED, &format!("{phase:?}")).await?)
            }
            Step::CheckPod { key, pod, .. } => children::check_pod(kubernetes, key, pod).await,
            Step::TrimSecret { from, copy } => children::trim_secret(kubernetes, from, copy).await,
            Step::MendPod(pod, metadata) => children::mend_pod(kubernetes, pod, metadata).await,
            Step::Create(key, manifest) => children::create(kubernetes, manifest.kind(), key, &json!(manifest)).await,
            Step::Replace(key, manifest) => children::replace(kubernetes, manifest.kind(), key, &json!(manifest)).await,
            Step::Delete(object) => Ok(kubernetes.delete(object, None).await?),
            Step::Hurry(pod, seconds) => {
                let seconds = u32::try_from(*seconds).unwrap_or(u32::MAX);
                Ok(kubernetes.delete(pod, Some(seconds)).await?)
            }
        }
    }

    fn pool(&self, instance: &str) -> Result<&Pool, Fault> {
        match self.pools.get(instance) {
            Some(pool) => Ok(pool),
            None => Err(Fault::Outdated(format!("there is no way to reach {instance}"))),
        }
    }

    /// A session of its own, as the user in `secret` or else as the operator's, and that user.
    async fn session(&self, instance: &str, secret: Option<&Source>) -> Result<(Session, String), Fault> {
        let pool = self.pool(instance)?;
        let Some(secret) = secret else { return Ok((pool.take().await?, pool.user())) };
        let credentials = read_login(&self.context.kubernetes, secret).await?;
        let limit = self.context.options.access.query_timeout;
        Ok((Session::open(&pool.target, &credentials, limit).await?, credentials.user))
    }

    async fn switch_over(&self, instance: &str, secret: Option<&Source>) -> Result<(), Fault> {
        let (mut session, _) = self.session(instance, secret).await?;
        Ok(self.send(&mut session, "ALTER DATABASE SWITCHOVER", LONG_CALL.0.unsigned_abs()).await?)
    }

    async fn try_login(&self, instance: &str, secret: Option<&Source>) -> Result<(), Fault> {
        let (mut session, user) = self.session(instance, secret).await?;
        let limit = self.context.options.access.query_timeout;
        let mut answer = within(limit, grants::confirm_switchover(&mut session, &user)).await;
        // The session of another user must not get into the pool.
        if secret.is_none() {
            answer = self.pool(instance)?.give_back(session, answer);
        }
        let may_switch_over = answer?;
        Ok(may_switch_over?)
    }

    async fn try_client_login(&self, instance: &str, secret: &Source, digest: &str) -> Result<(), Fault> {
        let pool = self.pool(instance)?;
        let credentials = read_login(&self.context.kubernetes, secret).await?;
        if login_digest([&credentials.user, credentials.password.expose_secret()]) != digest {
            return Err(Fault::Outdated(format!("Secret {} has changed", secret.secret)));
        }
        match Session::open(&pool.target, &credentials, self.context.options.access.query_timeout).await {
            Ok(session) => {
                session.close().await;
                Ok(())
            }
            // An instance that has just gone into MOUNT may refuse a good password as if it were wrong.
            Err(error) if error.class == Class::Rejected && !pool.is_open().await => {
                Err(Fault::Outdated(format!("{instance} is no longer open")))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn read_dictionary(&self, instance: &str, owners: Owners, heartbeat: Option<TableName>) -> Result<(), Fault> {
        let pool = self.pool(instance)?;
        let limit = self.context.options.access.call_timeout;
        let mut session = pool.take().await?;
        let result = within(limit, dictionary::read(&mut session, owners, heartbeat)).await;
        let dictionary = pool.give_back(session, result)?;
        *lock(&self.dictionary) = Some(Arc::new(dictionary));
        Ok(())
    }

    /// The one way in which a statement that changes something reaches the database.
    async fn send(&self, session: &mut Session, statement: &str, limit: Duration) -> Result<(), DbError> {
        let query_timeout = self.context.options.access.query_timeout;
        within(query_timeout, session.enter(Mode::Yashan)).await.map_err(DbError::before_call)?;
        if !self.context.fence.is_open() {
            return Err(DbError::new(Class::Withheld, "this replica no longer holds the Lease"));
        }
        within(limit, session.execute(statement)).await
    }

    /// With an `identity`, the same session first reads that the service still has it.
    async fn call(
        &self,
        instance: &str,
        service: &ServerName,
        call: &Call,
        identity: Option<&Identity>,
    ) -> Result<(), Fault> {
        let pool = self.pool(instance)?;
        let access = &self.context.options.access;
        let limit = if matches!(call, Call::Test(_)) { LONG_CALL.0.unsigned_abs() } else { access.call_timeout };
        let work = async {
            let mut session = pool.take().await?;
            if let Some(identity) = identity
                && let Err(error) = within(access.query_timeout, read::confirm(&mut session, service, identity)).await
            {
                return pool.give_back(session, Err(error)).map_err(DbError::before_call);
            }
            let mut result = self.send(&mut session, &call.sql(service), limit).await;
            if let Err(DbError { class: Class::Other, mode: Some(Mode::Mysql), .. }) = result
                && let Some(sql) = call.sql_with_bare_user(service)
            {
                result = self.send(&mut session, &sql, limit).await;
            }
            pool.give_back(session, result)
        };
        Ok(pool.in_turn(work).await?)
    }

    /// It takes no turn, so that a row which is locked holds up no call.
    async fn beat(&self, instance: &str, table: &TableName) -> Result<(), Fault> {
        let pool = self.pool(instance)?;
        let mut session = pool.take().await?;
        let result = self.beat_on(&mut session, table).await;
        Ok(pool.give_back(session, result)?)
    }

    async fn beat_on(&self, session: &mut Session, table: &TableName) -> Result<(), DbError> {
        let limit = self.context.options.access.query_timeout;
        self.send(session, &heartbeat::update(table), limit).await?;
        let [answer] = within(limit, session.ask([&heartbeat::select(table)])).await?;
        if !heartbeat::has_row(answer)? {
            return Err(DbError::new(Class::Other, "there is no row with ID 1"));
        }
        Ok(())
    }

    /// Counts a call that has reached the database.
    fn count(&self, step: &Step, result: &Result<(), Fault>) {
        if step.changes().is_none() {
            return;
        }
        let result = match result {
            Ok(()) => CallResult::Ok,
            Err(Fault::Database(error)) if error.class == Class::NoAnswer => CallResult::Unknown,
            Err(Fault::Database(_)) => CallResult::Refused,
            Err(_) => return,
        };
        self.context.metrics.count_call(&self.database, step.kind().name(), result);
    }

    /// Leaves an event, or else a line in the log.
    fn announce(&self, job: &Job, step: &Step, result: &Result<(), Fault>) {
        let what = cut(&step.to_string(), 400);
        match (result, event_reason(step), &job.about) {
            (Ok(()), Some(reason), Some(about)) => {
                self.context.events.publish(Notice::normal(about, reason, format!("{what}: {}", job.why)));
            }
            (Err(Fault::Database(error)), Some(_), Some(about)) => {
                let message = if error.class == Class::NoAnswer && !error.at_login {
                    format!("{what} may or may not have worked: {error}. The operator reads the result, and goes on")
                } else {
                    format!("{what} failed: {}", error.with_fix())
                };
                self.context.events.publish(Notice::warning(about, "CallFailed", message));
            }
            // No resource is there to get the event.
            (Ok(()) | Err(Fault::Database(_)), Some(_), None) => {}
            (Ok(()), None, _) => tracing::debug!("{what}: {}", job.why),
            (Err(fault), ..) => tracing::info!("{what} did not work: {fault}"),
        }
    }
}

/// The reason of the event for a step that worked, if it gets one.
fn event_reason(step: &Step) -> Option<&'static str> {
    Some(match step {
        Step::Call { call: Call::Create { .. }, .. } => "Created",
        Step::Call { call: Call::AddTables(_), .. } => "TablesAdded",
        Step::Call { call: Call::DropTables(_), .. } => "TablesRemoved",
        Step::Call { call: Call::SetParameter(..), .. } => "ParameterSet",
        Step::Call { call: Call::Start, .. } => "Started",
        Step::Call { call: Call::Test(_), .. } => "Tested",
        Step::Call { call: Call::Stop { .. }, .. } => "Stopped",
        Step::Call { call: Call::Drop, .. } | Step::Drop { .. } => "Dropped",
        Step::Switchover { .. } => "SwitchedOver",
        Step::Create(_, Manifest::Pod(_)) => "PodCreated",
        Step::Delete(Ref { kind: Kind::Pod, .. }) => "PodDeleted",
        Step::Hurry(..) => "PodGraceShortened",
        Step::Steer { act, .. } => match act {
            Act::Stop => "ConnectorStopped",
            Act::Configure(_) => "ConnectorConfigured",
            Act::Resume(_) => "ConnectorResumed",
            Act::Restart => "ConnectorRestarted",
            Act::ResetOffsets(_) => "OffsetsReset",
        },
        _ => return None,
    })
}
