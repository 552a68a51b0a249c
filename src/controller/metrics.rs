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

use super::{fence::Fence, lock};
use crate::{
    api::Key,
    plan::figures::{Conditions, Figures, ResourceFigures, ServiceFigures},
};

pub struct Metrics {
    fence: Arc<Fence>,
    databases: Mutex<BTreeMap<Key, Database>>,
}

#[derive(Default)]
struct Database {
    figures: Figures,
    good_pass: Option<Timestamp>,
    /// By procedure and result.
    calls: BTreeMap<(&'static str, &'static str), f64>,
}

type Labels = Vec<(&'static str, String)>;

impl Metrics {
    pub fn new(fence: Arc<Fence>) -> Self {
        Self { fence, databases: Mutex::default() }
    }

    pub fn publish(&self, key: &Key, figures: Figures) {
        let mut databases = lock(&self.databases);
        let database = databases.entry(key.clone()).or_default();
        database.good_pass = figures.slots_used.map(|_| Timestamp::now()).or(database.good_pass);
        database.figures = figures;
    }

    pub fn count_call(&self, key: &Key, procedure: &'static str, result: &'static str) {
        if let Some(database) = lock(&self.databases).get_mut(key) {
            *database.calls.entry((procedure, result)).or_default() += 1.0;
        }
    }

    pub fn forget(&self, key: &Key) {
        lock(&self.databases).remove(key);
    }

    pub fn render(self: &Arc<Self>) -> Result<String, fmt::Error> {
        let (mut registry, mut text) = (Registry::with_prefix("ystream"), String::new());
        registry.register_collector(Box::new(self.clone()));
        encode(&mut text, &registry).map(|()| text)
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Metrics")
    }
}

fn flag(value: bool) -> f64 {
    u8::from(value).into()
}

fn conditions(of: Labels, conditions: &Conditions) -> impl Iterator<Item = (Labels, f64)> {
    let own = |values: &[String; 3]| ["type", "status", "reason"].into_iter().zip(values.clone());
    conditions.iter().map(move |values| (of.iter().cloned().chain(own(values)).collect(), 1.0))
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        use MetricType::{Counter, Gauge};
        let leader = ConstGauge::new(flag(self.fence.is_open()));
        leader.encode(encoder.encode_descriptor("leader", "1 on the replica that holds the Lease", None, Gauge)?)?;

        let databases = lock(&self.databases);
        let mut family =
            |name: &str, help: &str, kind: MetricType, samples: &dyn Fn(&Database) -> Vec<(Labels, f64)>| {
                let mut family = encoder.encode_descriptor(name, help, None, kind)?;
                for (key, (labels, value)) in
                    databases.iter().flat_map(|(key, it)| samples(it).into_iter().map(move |sample| (key, sample)))
                {
                    let labels: Labels = [("database", key.to_string())].into_iter().chain(labels).collect();
                    let sample = family.encode_family(&labels)?;
                    if matches!(kind, Counter) {
                        ConstCounter::new(value).encode(sample)
                    } else {
                        ConstGauge::new(value).encode(sample)
                    }?;
                }
                Ok::<(), fmt::Error>(())
            };
        let one = |value: Option<f64>| value.map(|value| (Labels::new(), value)).into_iter().collect::<Vec<_>>();
        let declared =
            |it: &ResourceFigures| vec![("server_name", it.name.to_string()), ("resource", it.key.to_string())];
        let resources = |database: &Database, value: fn(&ResourceFigures) -> Option<f64>| {
            database.figures.resources.iter().filter_map(|it| Some((declared(it), value(it)?))).collect::<Vec<_>>()
        };
        let services = |database: &Database, value: fn(&ServiceFigures) -> Option<f64>| {
            let labels = |it: &ServiceFigures| {
                let resource = it.resource.as_ref().map(Key::to_string).unwrap_or_default();
                vec![
                    ("server_name", it.name.to_string()),
                    ("resource", resource),
                    ("ownership", format!("{:?}", it.ownership)),
                ]
            };
            database.figures.services.iter().filter_map(|it| Some((labels(it), value(it)?))).collect::<Vec<_>>()
        };

        family("database_reachable", "1 while exactly one primary can be read", Gauge, &|it| {
            one(Some(flag(it.figures.slots_used.is_some())))
        })?;
        family("database_slots_used", "Services in the database, of 32", Gauge, &|it| {
            one(it.figures.slots_used.map(|used| used as f64))
        })?;
        family("database_last_good_pass_timestamp_seconds", "When a pass last saw the primary", Gauge, &|it| {
            one(it.good_pass.map(|at| at.as_second() as f64))
        })?;
        family("database_condition", "1 for each condition of the YashanDatabase", Gauge, &|it| {
            conditions(Labels::new(), &it.figures.conditions).collect()
        })?;
        family("database_archive_held_bytes", "Archive that the services together keep from clean-up", Gauge, &|it| {
            one(it.figures.held_bytes.map(|bytes| bytes as f64))
        })?;
        family("database_archive_growth_bytes_per_hour", "How fast the held archives grow", Gauge, &|it| {
            one(it.figures.bytes_per_hour.map(|bytes| bytes as f64))
        })?;
        family(
            "database_archive_full_seconds",
            "Time until held archives reach archiveCapacity, while they grow",
            Gauge,
            &|it| one(it.figures.full_seconds.map(|seconds| seconds as f64)),
        )?;
        family("maintenance_condition", "1 for each condition of a maintenance that has not ended", Gauge, &|it| {
            let each = it.figures.maintenances.iter();
            each.flat_map(|(key, all)| conditions(vec![("maintenance", key.to_string())], all)).collect()
        })?;
        family("instance_reachable", "1 while the instance is open and can be read", Gauge, &|it| {
            it.figures.instances.iter().map(|(name, up)| (vec![("instance_name", name.clone())], flag(*up))).collect()
        })?;
        family("calls", "Package calls and switchovers, by result: ok, refused or unknown", Counter, &|it| {
            let labels = |(procedure, result): &(&str, &str)| {
                vec![("procedure", (*procedure).into()), ("result", (*result).into())]
            };
            it.calls.iter().map(|(call, count)| (labels(call), *count)).collect()
        })?;
        family("service_state", "1 for the phase that the resource is in", Gauge, &|it| {
            it.figures
                .resources
                .iter()
                .map(|it| ([declared(it), vec![("phase", it.phase.clone())]].concat(), 1.0))
                .collect()
        })?;
        family("service_condition", "1 for each condition of the resource", Gauge, &|it| {
            it.figures.resources.iter().flat_map(|it| conditions(declared(it), &it.conditions)).collect()
        })?;
        family("service_ready", "1 while the resource is as declared", Gauge, &|it| {
            resources(it, |it| Some(flag(it.ready)))
        })?;
        family("service_stalled", "1 while a person must act", Gauge, &|it| {
            resources(it, |it| Some(flag(it.stalled)))
        })?;
        family("service_open_gaps", "Gaps in the stream that nobody has acknowledged", Gauge, &|it| {
            resources(it, |it| Some(it.open_gaps as f64))
        })?;
        family("service_lag_seconds", "How far parsing is behind, while a client is attached", Gauge, &|it| {
            resources(it, |it| it.lag_seconds)
        })?;
        family("service_acknowledged_age_seconds", "The age of the last change that was acknowledged", Gauge, &|it| {
            services(it, |it| it.acknowledged_age.map(|age| age as f64))
        })?;
        family("service_client_attached", "1 while the service's status is RUNNING", Gauge, &|it| {
            services(it, |it| Some(flag(it.attached)))
        })?;
        family("service_held_archive_bytes", "Archive that the service keeps from clean-up", Gauge, &|it| {
            services(it, |it| it.held_bytes.map(|bytes| bytes as f64))
        })?;
        family("service_idle_seconds", "How long the service has been idle", Gauge, &|it| {
            services(it, |it| Some(it.idle_seconds))
        })?;
        family("service_sent_records", "Records sent to clients", Counter, &|it| {
            services(it, |it| it.sent.map(|sent| sent.records as f64))
        })?;
        family("service_sent_bytes", "Bytes sent to clients", Counter, &|it| {
            services(it, |it| it.sent.map(|sent| sent.bytes as f64))
        })
    }
}
