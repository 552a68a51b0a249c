//! The lines of `status` about the database as a whole: its archives, its heartbeat and its limits.

use std::collections::BTreeSet;

use console::style;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Serialize;

use crate::{
    api::{Database, Span, Tenant, condition},
    cli::{
        output::{duration, labelled, paragraph, size},
        statuses::{capacity_bytes, owner_key},
    },
    plan::state::Reason,
};

/// Where the text begins, after a label such as "Heartbeat".
const INDENT: usize = 11;
/// Stands for each namespace that no tenant names.
const OTHERS: &str = "*";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Archives {
    held_bytes: i64,
    capacity_bytes: Option<i64>,
    bytes_per_hour: i64,
    full_at: Option<Time>,
    full_in_seconds: Option<i64>,
    clean_up: Option<String>,
}

impl Archives {
    pub fn new(database: &Database) -> Option<Self> {
        let archives = database.status.archives.as_ref()?;
        Some(Self {
            held_bytes: archives.held_bytes,
            capacity_bytes: capacity_bytes(database),
            clean_up: archives.clean_up.clone(),
            bytes_per_hour: archives.bytes_per_hour,
            full_at: archives.full_at.clone(),
            full_in_seconds: archives.full_at.as_ref().map(|at| at.0.duration_since(Timestamp::now()).as_secs().max(0)),
        })
    }

    /// `read` ends the first line.
    pub fn text(&self, read: &str) -> String {
        let grows = self.bytes_per_hour > 0;
        let capacity = self.capacity_bytes.map(|it| format!(" of {}", size(it))).unwrap_or_default();
        let growth =
            if grows { format!("growing by {} an hour", size(self.bytes_per_hour)) } else { "not growing".into() };
        let forecast = self.forecast();
        let mut text = format!("Archives   {} held{capacity}, {growth}{forecast}{read}\n", size(self.held_bytes));
        if grows && self.capacity_bytes.is_none() {
            text += &paragraph(INDENT, "To see when they fill the disk, set spec.archiveCapacity of the database.");
        }
        text
    }

    /// When the space comes free that a service releases.
    pub fn clean_up(&self) -> Option<String> {
        Some(paragraph(INDENT, &format!("The database deletes released archives {}.", self.clean_up.as_ref()?)))
    }

    fn forecast(&self) -> String {
        if self.capacity_bytes.is_some_and(|capacity| self.held_bytes >= capacity) {
            return format!(", {}", style("full").red());
        }
        match (&self.full_at, self.full_in_seconds) {
            (Some(at), Some(0)) => format!(", {} (expected at {})", style("probably full").red(), at.0),
            (Some(at), Some(seconds)) => format!(", full in {}, at {}", duration(seconds), at.0),
            _ => String::new(),
        }
    }
}

#[derive(Serialize)]
pub struct Heartbeat {
    state: Beat,
    table: Option<String>,
    interval: Option<Span>,
}

/// As data, a fault has the reason of the condition `HeartbeatHealthy`.
#[derive(Serialize, strum::Display)]
enum Beat {
    Off,
    Healthy,
    Unknown,
    #[serde(rename = "HeartbeatPaused")]
    Paused,
    #[serde(rename = "HeartbeatFailing")]
    Failing,
    /// A reason that this release does not know.
    #[serde(untagged)]
    #[strum(transparent)]
    Other(String),
}

impl Beat {
    fn of(Database { spec, status, .. }: &Database) -> Self {
        if spec.heartbeat.is_none() {
            return Self::Off;
        }
        // The condition is kept as it was while no primary can be read.
        if status.primary.is_none() {
            return Self::Unknown;
        }
        match condition(&status.conditions, "HeartbeatHealthy") {
            None => Self::Unknown,
            Some(healthy) if healthy.status == "True" => Self::Healthy,
            Some(healthy) if healthy.reason == Reason::HeartbeatPaused.name() => Self::Paused,
            Some(healthy) if healthy.reason == Reason::HeartbeatFailing.name() => Self::Failing,
            Some(healthy) => Self::Other(healthy.reason.clone()),
        }
    }
}

impl Heartbeat {
    pub fn new(database: &Database) -> Self {
        let wanted = database.spec.heartbeat.as_ref();
        Self {
            state: Beat::of(database),
            table: wanted.map(|it| it.table.clone()),
            interval: wanted.map(|it| it.interval),
        }
    }

    pub fn text(&self) -> String {
        let state = style(&self.state);
        let state = match self.state {
            Beat::Off => state,
            Beat::Healthy => state.green(),
            Beat::Failing => state.red(),
            Beat::Unknown | Beat::Paused | Beat::Other(_) => state.yellow(),
        };
        match (&self.table, self.interval) {
            (Some(table), Some(interval)) => format!("Heartbeat  {state}, {table} every {interval}\n"),
            _ => format!("Heartbeat  {state}\n"),
        }
    }
}

/// The limits of one namespace, and its use of them.
#[derive(Serialize)]
pub struct Limits {
    /// `*` is each of the others.
    namespace: String,
    /// `None` for `*`, and while the services cannot be read.
    services: Option<usize>,
    limits: Tenant,
}

impl Limits {
    pub fn all(Database { meta, spec, status }: &Database) -> Vec<Self> {
        // One entry for each service.
        let users: Vec<_> = status.services.iter().filter_map(owner_key).map(|owner| owner.namespace).collect();
        let named = spec.tenants.iter().flat_map(|tenant| &tenant.namespaces);
        let namespaces: BTreeSet<_> = named.chain(&users).collect();
        let mut all = Vec::new();
        for namespace in namespaces {
            let Some(limits) = spec.tenant(meta.key(), namespace) else { continue };
            let can_count = namespace != OTHERS && status.primary.is_some();
            let services = can_count.then(|| users.iter().filter(|user| *user == namespace).count());
            all.push(Self { namespace: namespace.clone(), services, limits: limits.clone() });
        }
        // The others come last.
        all.sort_by_key(|limits| limits.namespace == OTHERS);
        all
    }

    pub fn text(all: &[Self]) -> String {
        let mut text = String::new();
        for (index, Self { namespace, services, limits }) in all.iter().enumerate() {
            let label = if index == 0 { "Limits" } else { "" };
            let who = if namespace == OTHERS { "each other namespace" } else { namespace };
            text += &labelled(label, INDENT, &format!("{who}: {}", limits.describe(*services)));
        }
        text
    }
}
