//! A pass's effects on the real cluster and the real database.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use tokio::{
    sync::Notify,
    task::{JoinError, JoinSet},
};
use tracing::Instrument;

use super::{
    cache::Item,
    connectors::Access,
    context::Context,
    execute::{Executor, SharedDictionary},
    ledger::Shelf,
    outbox::Outbox,
    pass::Effects,
    pool::Pool,
    statuses::{self, Outcome},
};
use crate::{
    api::{Key, Kind, Ref},
    clock::Tick,
    kubernetes::Error,
    plan::{
        Report,
        figures::Figures,
        memory::Memory,
        step::{Job, JobResult, Notice, Step, Subject},
    },
    yashan::{call::Call, names::ServerName},
};

/// A job that has ended.
pub struct Ended {
    job: Job,
    result: JobResult,
    at: Tick,
}

/// One database's jobs that are under way.
#[derive(Default)]
pub struct Jobs {
    pub running: JoinSet<Ended>,
    /// Each with the signal that gives up its call.
    pub busy: BTreeMap<Subject, Arc<Notify>>,
    /// Those of `busy` that the last pass started.
    pub recent: BTreeSet<Subject>,
    /// The services whose tables a job has set out to change, and that have not been read since its end.
    pub edited: BTreeSet<ServerName>,
}

impl Jobs {
    pub fn finish(&mut self, ended: Result<Ended, JoinError>, memory: &mut Memory) {
        // Which job it was is lost with it, so the whole loop starts over, as after a crash.
        let Ended { job, result, at } = ended.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
        self.busy.remove(&job.subject);
        self.recent.remove(&job.subject);
        for step in &job.steps {
            if let Step::Call { service, call: Call::AddTables(_) | Call::DropTables(_), .. } = step {
                self.edited.insert(service.clone());
            }
        }
        memory.finish(&job, &result, at);
    }
}

pub struct Real<'a> {
    pub context: &'a Arc<Context>,
    pub database: &'a Key,
    pub pools: BTreeMap<String, Arc<Pool>>,
    pub dictionary: &'a SharedDictionary,
    pub connectors: &'a Arc<Access>,
    pub jobs: &'a mut Jobs,
    pub outbox: &'a mut Outbox,
    /// The UIDs of those whose last status was refused.
    pub refused: &'a mut BTreeSet<String>,
}

impl Shelf for Real<'_> {
    fn watched_version(&self, key: &Key) -> Option<u64> {
        match self.context.cache.get(Kind::ConfigMap, key) {
            Some(Item::Ledger { version, .. }) => Some(version),
            _ => None,
        }
    }

    async fn read(&mut self, key: &Key) -> Result<Option<ConfigMap>, Error> {
        self.context.kubernetes.get(Kind::ConfigMap, key).await
    }

    async fn write(&mut self, key: &Key, object: ConfigMap) -> Result<ObjectMeta, Error> {
        let kubernetes = self.context.kubernetes.urgent();
        let body = serde_json::to_value(&object).map_err(|error| Error::NotSent(error.to_string()))?;
        match object.metadata.resource_version {
            None => kubernetes.create(Kind::ConfigMap, key, &body).await,
            Some(_) => kubernetes.replace(Kind::ConfigMap, key, &body).await,
        }
    }

    async fn delete(&mut self, key: &Key, uid: String) -> Result<(), Error> {
        self.context.kubernetes.urgent().delete(&Ref { kind: Kind::ConfigMap, key: key.clone(), uid }, None).await
    }
}

impl Effects for Real<'_> {
    fn publish(&mut self, notices: Vec<Notice>, figures: Figures) {
        self.context.metrics.publish(self.database, figures);
        for notice in notices {
            self.context.events.publish(notice);
        }
    }

    fn give_up(&mut self, subjects: Vec<Subject>) {
        for signal in subjects.iter().filter_map(|subject| self.jobs.busy.get(subject)) {
            signal.notify_one();
        }
    }

    async fn start(&mut self, jobs: Vec<Job>, vacated: BTreeSet<String>) {
        tracing::debug!(jobs = jobs.len(), "planned");
        for pool in vacated.iter().filter_map(|instance| self.pools.get(instance)) {
            pool.trim(0).await;
        }
        let executor = Arc::new(Executor {
            context: self.context.clone(),
            database: self.database.clone(),
            pools: self.pools.clone(),
            dictionary: self.dictionary.clone(),
            connectors: self.connectors.clone(),
        });
        for job in jobs {
            let executor = executor.clone();
            let give_up = Arc::new(Notify::new());
            self.jobs.busy.insert(job.subject.clone(), give_up.clone());
            // No pass waits for Kafka Connect.
            if !matches!(job.subject, Subject::Connector(_)) {
                self.jobs.recent.insert(job.subject.clone());
            }
            let run = async move {
                let result = executor.run(&job, &give_up).await;
                Ended { job, result, at: Tick::now() }
            };
            self.jobs.running.spawn(run.in_current_span());
        }
    }

    async fn report(&mut self, reports: Vec<Report>) -> bool {
        let context = self.context;
        let refused = &*self.refused;
        let write = async |report: Report| {
            let outcome = statuses::write(context, &report, refused.contains(&report.object.uid)).await;
            (report.object.uid, outcome)
        };
        let outcomes: Vec<_> = stream::iter(reports).map(write).buffer_unordered(statuses::AT_ONCE).collect().await;
        let all_done = outcomes.iter().all(|(_, outcome)| *outcome == Outcome::Done);
        for (uid, outcome) in outcomes {
            if outcome == Outcome::Done {
                self.refused.remove(&uid);
            } else if outcome == Outcome::Refused {
                self.refused.insert(uid);
            }
        }
        all_done
    }

    async fn report_aside(&mut self, reports: Vec<Report>) -> bool {
        self.outbox.replace(self.context, self.database, reports);
        true
    }
}
