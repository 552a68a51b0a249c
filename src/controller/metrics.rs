//! Prometheus metrics. They are rendered from each database's last pass, so a series goes when its object does.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex},
};

use k8s_openapi::jiff::Timestamp;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, text::encode},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

use super::{cache::Cache, fence::Fence, incidents::Incidents, lock};
use crate::{
    api::Key,
    plan::figures::{Conditions, Figures, ResourceFigures, ServiceFigures},
};

pub struct Metrics {
    fence: Arc<Fence>,
    cache: Arc<Cache>,
    pub incidents: Arc<Incidents>,
    databases: Mutex<BTreeMap<Key, Database>>,
}

#[derive(Default)]
struct Database {
    figures: Figures,
    good_pass: Option<Timestamp>,
    /// By procedure and result.
    calls: BTreeMap<(&'static str, CallResult), f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CallResult {
    Ok,
    Refused,
    /// No answer came.
    Unknown,
}

impl Metrics {
    pub fn new(fence: Arc<Fence>, cache: Arc<Cache>, incidents: Arc<Incidents>) -> Self {
        Self { fence, cache, incidents, databases: Mutex::default() }
    }

    pub fn publish(&self, key: &Key, figures: Figures) {
        let mut databases = lock(&self.databases);
        let database = databases.entry(key.clone()).or_default();
        if figures.slots_used.is_some() {
            database.good_pass = Some(Timestamp::now());
        }
        database.figures = figures;
    }

    pub fn count_call(&self, key: &Key, procedure: &'static str, result: CallResult) {
        if let Some(database) = lock(&self.databases).get_mut(key) {
            *database.calls.entry((procedure, result)).or_default() += 1.0;
        }
    }

    pub fn forget(&self, key: &Key) {
        lock(&self.databases).remove(key);
    }

    pub fn render(self: &Arc<Self>) -> Result<String, fmt::Error> {
        let mut registry = Registry::with_prefix("ystream");
        registry.register_collector(Box::new(self.clone()));
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let help = "1 on the replica that holds the Lease";
        let leader = encoder.encode_descriptor("leader", help, None, MetricType::Gauge)?;
        ConstGauge::new(flag(self.fence.is_open())).encode(leader)?;
        if let Some(silence) = self.cache.longest_silence() {
            let help = "The longest time since any watch last heard from the API server";
            let gauge = encoder.encode_descriptor("watch_silence_seconds", help, None, MetricType::Gauge)?;
            ConstGauge::new(silence.as_secs_f64()).encode(gauge)?;
        }
        self.incidents.encode(&mut encoder)?;

        let databases = lock(&self.databases);
        let mut page = Page { encoder, databases: &databases };
        database_metrics(&mut page)?;
        resource_metrics(&mut page)?;
        service_metrics(&mut page)
    }
}

fn database_metrics(page: &mut Page) -> fmt::Result {
    page.gauge("database_reachable", "1 while exactly one primary can be read", |database| {
        single(Some(flag(database.figures.slots_used.is_some())))
    })?;
    page.gauge("database_slots_used", "Services in the database, of 32", |database| {
        single(database.figures.slots_used.map(|used| used as f64))
    })?;
    page.gauge("database_last_good_pass_timestamp_seconds", "When a pass last saw the primary", |database| {
        single(database.good_pass.map(|at| at.as_second() as f64))
    })?;
    page.gauge("database_condition", "1 for each condition of the YashanDatabase", |database| {
        each_condition(&Labels::new(), &database.figures.conditions)
    })?;
    page.gauge("database_archive_held_bytes", "Archive that the services together keep from clean-up", |database| {
        single(database.figures.held_bytes.map(|bytes| bytes as f64))
    })?;
    page.gauge("database_archive_growth_bytes_per_hour", "How fast the held archives grow", |database| {
        single(database.figures.bytes_per_hour.map(|bytes| bytes as f64))
    })?;
    page.gauge(
        "database_archive_full_seconds",
        "Time until held archives reach their capacity, while they grow",
        |database| single(database.figures.full_seconds.map(|seconds| seconds as f64)),
    )?;
    page.gauge(
        "password_expiry_seconds",
        "Time until the password of the operator's or a client's user expires",
        |database| {
            let mut samples = Vec::new();
            for (user, seconds) in &database.figures.passwords {
                samples.push(Sample { labels: vec![("user", user.clone())], value: *seconds as f64 });
            }
            samples
        },
    )?;
    page.gauge("maintenance_condition", "1 for each condition of a maintenance that has not ended", |database| {
        let mut samples = Vec::new();
        for (key, conditions) in &database.figures.maintenances {
            samples.extend(each_condition(&vec![("maintenance", key.to_string())], conditions));
        }
        samples
    })?;
    page.gauge("instance_reachable", "1 while the instance is open and can be read", |database| {
        let mut samples = Vec::new();
        for (name, reachable) in &database.figures.instances {
            samples.push(Sample { labels: vec![("instance_name", name.clone())], value: flag(*reachable) });
        }
        samples
    })?;
    page.counter("calls", "Package calls and switchovers, by result: ok, refused or unknown", |database| {
        let mut samples = Vec::new();
        for ((procedure, result), count) in &database.calls {
            let labels = vec![("procedure", procedure.to_string()), ("result", result.to_string())];
            samples.push(Sample { labels, value: *count });
        }
        samples
    })
}

/// Of each YStreamService.
fn resource_metrics(page: &mut Page) -> fmt::Result {
    page.gauge("service_state", "1 for the phase that the resource is in", |database| {
        let mut samples = Vec::new();
        for resource in &database.figures.resources {
            let mut labels = resource_labels(resource);
            labels.push(("phase", resource.phase.clone()));
            samples.push(Sample { labels, value: 1.0 });
        }
        samples
    })?;
    page.gauge("service_condition", "1 for each condition of the resource", |database| {
        let resources = database.figures.resources.iter();
        resources.flat_map(|resource| each_condition(&resource_labels(resource), &resource.conditions)).collect()
    })?;
    page.gauge("service_ready", "1 while the resource is as declared", |database| {
        each_resource(database, |resource| Some(flag(resource.ready)))
    })?;
    page.gauge("service_stalled", "1 while a person must act", |database| {
        each_resource(database, |resource| Some(flag(resource.stalled)))
    })?;
    page.gauge("service_open_gaps", "Gaps in the stream that nobody has acknowledged", |database| {
        each_resource(database, |resource| Some(resource.open_gaps as f64))
    })?;
    page.gauge("service_lag_seconds", "How far parsing is behind, while a client is attached", |database| {
        each_resource(database, |resource| resource.lag_seconds)
    })
}

/// Of each service in the database, whether a resource declares it or not.
fn service_metrics(page: &mut Page) -> fmt::Result {
    page.gauge("service_acknowledged_age_seconds", "The age of the last change that was acknowledged", |database| {
        each_service(database, |service| service.acknowledged_age.map(|age| age as f64))
    })?;
    page.gauge("service_client_attached", "1 while the service's status is RUNNING", |database| {
        each_service(database, |service| Some(flag(service.attached)))
    })?;
    page.gauge("service_held_archive_bytes", "Archive that the service keeps from clean-up", |database| {
        each_service(database, |service| service.held_bytes.map(|bytes| bytes as f64))
    })?;
    page.gauge("service_idle_seconds", "How long the service has been idle", |database| {
        each_service(database, |service| Some(service.idle_seconds))
    })?;
    page.counter("service_sent_records", "Records sent to clients", |database| {
        each_service(database, |service| service.sent.map(|sent| sent.records as f64))
    })?;
    page.counter("service_sent_bytes", "Bytes sent to clients", |database| {
        each_service(database, |service| service.sent.map(|sent| sent.bytes as f64))
    })
}

type Labels = Vec<(&'static str, String)>;

/// One series of one database, without the label `database`.
struct Sample {
    labels: Labels,
    value: f64,
}

/// The answer to one scrape. Each metric gets the samples of every database.
struct Page<'a, 'b> {
    encoder: DescriptorEncoder<'a>,
    databases: &'b BTreeMap<Key, Database>,
}

type Samples = fn(&Database) -> Vec<Sample>;

impl Page<'_, '_> {
    fn gauge(&mut self, name: &str, help: &str, samples: Samples) -> fmt::Result {
        self.family(name, help, MetricType::Gauge, samples)
    }

    fn counter(&mut self, name: &str, help: &str, samples: Samples) -> fmt::Result {
        self.family(name, help, MetricType::Counter, samples)
    }

    fn family(&mut self, name: &str, help: &str, kind: MetricType, samples: Samples) -> fmt::Result {
        let mut family = self.encoder.encode_descriptor(name, help, None, kind)?;
        for (key, database) in self.databases {
            for Sample { mut labels, value } in samples(database) {
                labels.insert(0, ("database", key.to_string()));
                let series = family.encode_family(&labels)?;
                match kind {
                    MetricType::Counter => ConstCounter::new(value).encode(series)?,
                    _ => ConstGauge::new(value).encode(series)?,
                }
            }
        }
        Ok(())
    }
}

fn flag(value: bool) -> f64 {
    u8::from(value).into()
}

/// A figure that is not known has no series.
fn single(value: Option<f64>) -> Vec<Sample> {
    match value {
        Some(value) => vec![Sample { labels: Labels::new(), value }],
        None => Vec::new(),
    }
}

fn each_condition(object: &Labels, conditions: &Conditions) -> Vec<Sample> {
    let mut samples = Vec::new();
    for [type_, status, reason] in conditions {
        let mut labels = object.clone();
        labels.extend([("type", type_.clone()), ("status", status.clone()), ("reason", reason.clone())]);
        samples.push(Sample { labels, value: 1.0 });
    }
    samples
}

fn resource_labels(resource: &ResourceFigures) -> Labels {
    vec![("server_name", resource.name.to_string()), ("resource", resource.key.to_string())]
}

fn each_resource(database: &Database, figure: fn(&ResourceFigures) -> Option<f64>) -> Vec<Sample> {
    let mut samples = Vec::new();
    for resource in &database.figures.resources {
        let Some(value) = figure(resource) else { continue };
        samples.push(Sample { labels: resource_labels(resource), value });
    }
    samples
}

fn each_service(database: &Database, figure: fn(&ServiceFigures) -> Option<f64>) -> Vec<Sample> {
    let mut samples = Vec::new();
    for service in &database.figures.services {
        let Some(value) = figure(service) else { continue };
        let labels = vec![
            ("server_name", service.name.to_string()),
            ("resource", service.resource.as_ref().map(Key::to_string).unwrap_or_default()),
            ("ownership", format!("{:?}", service.ownership)),
        ];
        samples.push(Sample { labels, value });
    }
    samples
}
