//! The setting of one measurement: a fresh cluster, simulated databases, and one contender.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::api::{condition, text};
use testkit::changes::Changes;
use testkit::cluster::Cluster;
use testkit::operator::Operator;
use testkit::ports::PortBlock;
use testkit::process::{Process, read_log};
use testkit::simulator::{ADMIN, Simulator};
use testkit::testbed::manifests::{resource, secret};
use testkit::wait::wait;
use testkit::workspace;

use super::join_all;

pub const OURS: &str = "/apis/ystream.dev/v1alpha1/namespaces/default";
pub const CORE: &str = "/api/v1/namespaces/default";
pub const SLOTS: usize = 32;
/// How many clients apply services side by side.
const APPLIERS: usize = 32;
const PATIENCE: Duration = Duration::from_mins(15);

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Floor,
    Operator,
}

enum Running {
    Floor(Process),
    Operator(Box<Operator>),
}

pub struct Trial {
    // Dropped in this order: each part goes before what it uses.
    running: Running,
    pub databases: Vec<Simulator>,
    pub cluster: Cluster,
}

fn is_ready(object: &Value) -> bool {
    condition(object, "Ready").is_some_and(|ready| ready["status"] == "True")
}

fn start_floor(cluster: &Cluster) -> Result<Process> {
    let log = cluster.dir().join("floor.log");
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("floor").env("KUBECONFIG", cluster.kubeconfig());
    let mut process = Process::spawn(&mut command, &log)?;
    process.wait_ready(|| read_log(&log).starts_with("ready"))?;
    Ok(process)
}

fn start_operator(cluster: &Cluster) -> Result<Operator> {
    let mut operator = Operator::new(&workspace::operator(), cluster, &[], cluster.dir().join("operator.log"))?;
    operator.try_start()?;
    operator.try_wait_ready()?;
    let checked = |database: &Value| condition(database, "PrerequisitesMet").is_some() && is_ready(database);
    wait("every database is Ready", || {
        let databases = cluster.api().list(&format!("{OURS}/yashandatabases"))?;
        Ok(databases.iter().all(checked).then_some(()))
    })?;
    Ok(operator)
}

impl Trial {
    /// Returns once the contender is logged in to each of the databases `d0`, `d1` and so on.
    pub fn start(contender: Contender, databases: usize) -> Result<Self> {
        let cluster = Cluster::with_crds()?;
        let api = cluster.api();
        api.post(&format!("{CORE}/secrets"), &secret("admin", ADMIN, "yasim"))?;
        let database = |number| {
            let log = cluster.dir().join(format!("yasim-{number}.log"));
            let simulator = Simulator::start("standby", PortBlock::reserve()?, &["--latency", "2"], &log)?;
            let instance = |k| json!({"name": format!("db-{k}"), "host": "127.0.0.1", "port": simulator.port() + k});
            let spec = json!({
                "instances": [instance(1), instance(2)],
                "credentialsSecret": {"name": "admin"},
                // A sample's service has to free its slot for the next.
                "garbageCollection": {"deletionGrace": "0s"},
            });
            api.post(&format!("{OURS}/yashandatabases"), &resource("YashanDatabase", &format!("d{number}"), spec))?;
            Ok(simulator)
        };
        let databases = (0..databases).map(database).collect::<Result<_>>()?;

        let running = match contender {
            Contender::Floor => Running::Floor(start_floor(&cluster)?),
            Contender::Operator => Running::Operator(Box::new(start_operator(&cluster)?)),
        };
        Ok(Self { running, databases, cluster })
    }

    /// The contender's process.
    pub fn pid(&self) -> u32 {
        match &self.running {
            Running::Floor(process) => process.pid(),
            Running::Operator(operator) => operator.pid(),
        }
    }

    /// Applies these services to each of the first `databases`, and returns the time until all are
    /// Ready but those of the database `hung`.
    pub fn apply(&self, databases: usize, services: Range<usize>, hung: Option<usize>) -> Result<Duration> {
        let api = self.cluster.api();
        let name = |database, service| format!("d{database}-s{service}");
        let answering = (0..databases).filter(|database| Some(*database) != hung);
        let mut awaited: BTreeSet<_> =
            answering.flat_map(|database| services.clone().map(move |service| name(database, service))).collect();
        let path = format!("{OURS}/ystreamservices");
        let (mut changes, queue) = (Changes::of(api, path.clone())?, Mutex::new(0..databases));
        let next = || queue.lock().ok()?.next();
        let applier = || {
            while let Some(database) = next() {
                let spec =
                    json!({"databaseRef": {"name": format!("d{database}")}, "scope": {"tables": ["SALES.ORDERS"]}});
                for service in services.clone() {
                    api.post(&path, &resource("YStreamService", &name(database, service), spec.clone()))?;
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let began = Instant::now();
            let appliers: Vec<_> = (0..databases.min(APPLIERS)).map(|_| scope.spawn(applier)).collect();
            changes.until(began + PATIENCE, |event| {
                let object = &event["object"];
                is_ready(object) && awaited.remove(text(&object["metadata"]["name"])) && awaited.is_empty()
            })?;
            let took = began.elapsed();
            join_all(appliers)?;
            anyhow::ensure!(awaited.is_empty(), "{} services did not become Ready", awaited.len());
            Ok(took)
        })
    }

    /// Applies one service, and returns the time until it is Ready. No other resource is read meanwhile.
    pub fn apply_one(&self, name: &str, database: usize, tables: &[String]) -> Result<Duration> {
        let (api, path) = (self.cluster.api(), format!("{OURS}/ystreamservices"));
        let mut changes = Changes::of(api, format!("{path}?fieldSelector=metadata.name%3D{name}"))?;
        let spec = json!({"databaseRef": {"name": format!("d{database}")}, "scope": {"tables": tables}});
        let began = Instant::now();
        api.post(&path, &resource("YStreamService", name, spec))?;
        anyhow::ensure!(
            changes.until(began + PATIENCE, |event| is_ready(&event["object"]))?,
            "{name} did not become Ready"
        );
        Ok(began.elapsed())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let (api, path) = (self.cluster.api(), format!("{OURS}/ystreamservices/{name}"));
        api.delete(&path, &json!({}))?;
        wait("the service is deleted", || Ok(api.get(&path)?.is_none().then_some(())))
    }

    /// Events are sent last, and are part of the work. Returns once none has come for three seconds.
    pub fn await_events(&self) -> Result<()> {
        let count = || {
            let list = self.cluster.api().get(&format!("{CORE}/events?limit=1"))?.unwrap_or_default();
            Ok::<_, anyhow::Error>(list["metadata"]["remainingItemCount"].as_u64())
        };
        loop {
            let before = count()?;
            thread::sleep(Duration::from_secs(3));
            if count()? == before {
                return Ok(());
            }
        }
    }

    /// The queries and the rows of one poll of `d0`, on both instances together, with the check of the tables after it.
    /// That check skips some polls, and other readings join some. So this is the least of three polls that have it.
    pub fn one_poll(&self) -> Result<[u64; 2]> {
        let count = || {
            let state = self.databases[0].state()?;
            let checks = state.reads.get("DBA_LOG_GROUPS").copied().context("the tables were never checked")?;
            anyhow::Ok([state.nodes.iter().map(|node| node.queries).sum(), state.rows, checks])
        };
        // Polls are ten seconds apart, so one is over three seconds after it began.
        let after_poll = |before| {
            wait("a poll", || Ok((count()? > before).then_some(())))?;
            thread::sleep(Duration::from_secs(3));
            count()
        };
        let (mut before, mut polls) = (after_poll(count()?)?, Vec::new());
        while polls.len() < 3 {
            let after = after_poll(before)?;
            let [queries, rows, checks] = [0, 1, 2].map(|index| after[index] - before[index]);
            if checks > 0 {
                polls.push([queries, rows]);
            }
            before = after;
        }
        Ok(polls[0].min(polls[1]).min(polls[2]))
    }
}
