//! The figures of one pass, for metrics. Unlike those in a status, they are always fresh.

use crate::{
    api::{Condition, Key, Ownership, ServiceStatus},
    plan::{
        facts::{Facts, archives, preflight},
        resource::Resource,
    },
    yashan::{
        names::ServerName,
        view::{Row, Sent},
    },
};

/// The type, status and reason of each condition.
pub type Conditions = Vec<[String; 3]>;

pub(super) fn labels(conditions: &[Condition]) -> Conditions {
    conditions
        .iter()
        .map(|condition| [&condition.type_, &condition.status, &condition.reason].map(String::clone))
        .collect()
}

#[derive(Debug, Default)]
pub struct Figures {
    pub conditions: Conditions,
    /// Those that have not ended.
    pub maintenances: Vec<(Key, Conditions)>,
    pub held_bytes: Option<i64>,
    pub bytes_per_hour: Option<i64>,
    pub full_seconds: Option<i64>,
    /// By user, the seconds until the password expires.
    pub passwords: Vec<(String, i64)>,
    /// `None` while no primary is readable.
    pub slots_used: Option<usize>,
    pub instances: Vec<(String, bool)>,
    pub resources: Vec<ResourceFigures>,
    pub services: Vec<ServiceFigures>,
}

#[derive(Debug)]
pub struct ResourceFigures {
    pub key: Key,
    pub name: ServerName,
    pub phase: String,
    pub ready: bool,
    pub stalled: bool,
    pub open_gaps: usize,
    pub lag_seconds: Option<f64>,
    pub conditions: Conditions,
}

/// Of any service in the database, ours or not.
#[derive(Debug)]
pub struct ServiceFigures {
    pub name: ServerName,
    pub resource: Option<Key>,
    pub ownership: Ownership,
    pub attached: bool,
    pub held_bytes: Option<i64>,
    pub idle_seconds: f64,
    pub acknowledged_age: Option<i64>,
    pub sent: Option<Sent>,
}

impl ResourceFigures {
    pub(super) fn new(resource: &Resource, status: &ServiceStatus) -> Self {
        Self {
            key: resource.key().clone(),
            name: resource.name.clone(),
            phase: status.phase.clone().unwrap_or_default(),
            ready: status.says("Ready"),
            stalled: status.says("Stalled"),
            open_gaps: status.gaps.len(),
            lag_seconds: status.lag_seconds,
            conditions: labels(&status.conditions),
        }
    }
}

impl ServiceFigures {
    fn new(facts: &Facts, row: &Row) -> Option<Self> {
        let ownership = facts.ownership(row);
        let idle_since = facts.ledger.service(row)?.usage.idle_since;
        Some(Self {
            name: row.name.clone(),
            resource: ownership.owner().map(|owner| owner.key().clone()),
            ownership: ownership.kind(),
            attached: facts.topology.attached_anywhere(row),
            held_bytes: facts.service(row)?.assessment.held.as_ref().map(|held| held.bytes),
            idle_seconds: idle_since.map_or(0.0, |since| facts.wall.duration_since(since).as_secs_f64()),
            acknowledged_age: facts.acknowledged_age(row),
            sent: facts.runner(row).and_then(|instance| instance.view.same(row)?.sent),
        })
    }
}

impl Figures {
    /// Less those that come from the statuses.
    pub(super) fn new(facts: &Facts) -> Self {
        let topology = &facts.topology;
        let forecast = archives::forecast(facts);
        let passwords = preflight::passwords_left(facts).into_iter();
        let services: Vec<_> = facts.rows().filter_map(|row| ServiceFigures::new(facts, row)).collect();
        Self {
            slots_used: facts.primary().is_some().then_some(services.len()),
            instances: topology.names().map(|name| (name.into(), topology.instance(name).is_some())).collect(),
            held_bytes: forecast.as_ref().map(|forecast| forecast.held),
            bytes_per_hour: forecast.as_ref().map(|forecast| forecast.per_hour),
            full_seconds: forecast.and_then(|forecast| forecast.seconds_left),
            passwords: passwords.map(|(user, left)| (user.as_str().into(), left.as_secs())).collect(),
            services,
            ..Self::default()
        }
    }
}
