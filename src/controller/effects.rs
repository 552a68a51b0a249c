//! A pass's effects on the real cluster and the real database.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use tokio::task::{JoinError, JoinSet};
use tracing::Instrument;

use super::{
    cache::Item,
    context::Context,
    execute::{Executor, SharedDictionary},
    kubernetes::{Error, unanswered},
    ledger::Shelf,
    pass::Effects,
    pool::Pool,
    statuses::{self, Outbox},
};
use crate::{
    api::{Key, Kind, Ref},
    clock::Tick,
    plan::{
        Report,
        figures::Figures,
        memory::Memory,
        step::{Job, JobResult, Notice, Step, Subject},
    },
    yashan::{call::Call, names::ServerName},
};

type Ended = (Job, JobResult, Tick);

/// One database's jobs that are under way.
#[derive(Default)]
pub struct Jobs {
    pub running: JoinSet<Ended>,
    pub busy: BTreeSet<Subject>,
    /// Those of `busy` that the last pass started.
    pub recent: BTreeSet<Subject>,
    /// The services whose tables a job has set out to change, and that have not been read since its end.
    pub edited: BTreeSet<ServerName>,
}

impl Jobs {
    pub fn finish(&mut self, ended: Result<Ended, JoinError>, memory: &mut Memory) {
        // Which job it was is lost with it, so the whole loop starts over, as after a crash.
        let (job, result, at) = ended.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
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
    pub jobs: &'a mut Jobs,
    pub outbox: &'a mut Outbox,
    /// The UIDs of those whose last status was refused.
    pub refused: &'a mut BTreeSet<String>,
    /// A pass between two polls.
    pub quick: bool,
}

impl Shelf for Real<'_> {
    fn watched_version(&self, key: &Key) -> Option<u64> {
        self.context.cache.read(|store| match store.get(Kind::ConfigMap, key) {
            Some(Item::Ledger(_, version)) => Some(*version),
            _ => None,
        })
    }

    async fn read(&mut self, key: &Key) -> Result<Option<ConfigMap>, Error> {
        self.context.kubernetes.get(Kind::ConfigMap, key).await
    }

    async fn write(&mut self, key: &Key, object: ConfigMap) -> Result<ObjectMeta, Error> {
        let (kubernetes, body) = (self.context.kubernetes.urgent(), serde_json::to_value(&object).map_err(unanswered)?);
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
        notices.into_iter().for_each(|notice| self.context.events.publish(notice));
    }

    async fn start(&mut self, jobs: Vec<Job>, vacated: BTreeSet<String>) {
        tracing::debug!(jobs = jobs.len(), "planned");
        let at_rest = !self.quick && jobs.is_empty() && self.jobs.busy.is_empty();
        for pool in self.pools.values().filter(|pool| at_rest || vacated.contains(&pool.name)) {
            pool.trim(usize::from(!vacated.contains(&pool.name))).await;
        }
        let (context, database, dictionary) = (self.context.clone(), self.database.clone(), self.dictionary.clone());
        let executor = Arc::new(Executor { context, database, pools: self.pools.clone(), dictionary });
        for job in jobs {
            let executor = executor.clone();
            self.jobs.busy.insert(job.subject.clone());
            self.jobs.recent.insert(job.subject.clone());
            let run = async move {
                let result = executor.run(&job).await;
                (job, result, Tick::now())
            };
            self.jobs.running.spawn(run.in_current_span());
        }
    }

    async fn report(&mut self, reports: Vec<Report>) -> bool {
        let (context, earlier) = (self.context, &*self.refused);
        let write = async |report: Report| {
            let mut refused = earlier.contains(&report.object.uid);
            (statuses::write(context, &report, &mut refused).await, refused, report.object.uid)
        };
        let results: Vec<_> = stream::iter(reports).map(write).buffer_unordered(statuses::AT_ONCE).collect().await;
        let all = results.iter().all(|(done, ..)| *done);
        for (_, refused, uid) in results {
            _ = if refused { self.refused.insert(uid) } else { self.refused.remove(&uid) };
        }
        all
    }

    async fn report_aside(&mut self, reports: Vec<Report>) -> bool {
        self.outbox.replace(self.context, self.database, reports);
        true
    }
}
