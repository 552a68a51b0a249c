//! The lines of `status` about the database as a whole: its archives, its heartbeat and its limits.

use std::collections::BTreeSet;

use console::style;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Serialize;

use crate::{
    api::{Database, Span, Tenant, condition},
    cli::output::{duration, paragraph, size},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Archives {
    held_bytes: i64,
    capacity_bytes: Option<i64>,
    bytes_per_hour: i64,
    full_at: Option<Time>,
    full_in_seconds: Option<i64>,
}

impl Archives {
    pub fn new(Database { spec, status, .. }: &Database) -> Option<Self> {
        let archives = status.archives.as_ref()?;
        Some(Self {
            held_bytes: archives.held_bytes,
            capacity_bytes: spec.archive_capacity.map(|it| it.0.try_into().unwrap_or(i64::MAX)),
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
        let forecast = match self.full_at.as_ref().zip(self.full_in_seconds) {
            _ if self.capacity_bytes.is_some_and(|it| self.held_bytes >= it) => format!(", {}", style("full").red()),
            Some((at, 0)) => format!(", {} (expected at {})", style("probably full").red(), at.0),
            Some((at, seconds)) => format!(", full in {}, at {}", duration(seconds), at.0),
            None => String::new(),
        };
        let mut text = format!("Archives   {} held{capacity}, {growth}{forecast}{read}\n", size(self.held_bytes));
        if grows && self.capacity_bytes.is_none() {
            text += &paragraph(11, "To see when they fill the disk, set spec.archiveCapacity of the database.");
        }
        text
    }
}

#[derive(Serialize)]
pub struct Heartbeat {
    /// `Off`, `Healthy`, `Unknown`, or the reason of the condition `HeartbeatHealthy`.
    state: String,
    table: Option<String>,
    interval: Option<Span>,
}

impl Heartbeat {
    pub fn new(Database { spec, status, .. }: &Database) -> Self {
        let wanted = spec.heartbeat.as_ref();
        let state = match (wanted, condition(&status.conditions, "HeartbeatHealthy")) {
            (None, _) => "Off",
            // The condition is kept as it was while no primary can be read.
            _ if status.primary.is_none() => "Unknown",
            (_, None) => "Unknown",
            (_, Some(it)) if it.status == "True" => "Healthy",
            (_, Some(it)) => &it.reason,
        };
        Self { state: state.into(), table: wanted.map(|it| it.table.clone()), interval: wanted.map(|it| it.interval) }
    }

    pub fn text(&self) -> String {
        let word = self.state.trim_start_matches("Heartbeat");
        let state = match word {
            "Off" => style(word),
            "Healthy" => style(word).green(),
            "Failing" => style(word).red(),
            _ => style(word).yellow(),
        };
        let setting = self.table.as_ref().zip(self.interval).map(|(table, every)| format!(", {table} every {every}"));
        format!("Heartbeat  {state}{}\n", setting.unwrap_or_default())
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
        let owners: Vec<_> =
            status.services.iter().filter_map(|it| Some(it.owner.as_ref()?.split_once('/')?.0)).collect();
        let named = spec.tenants.iter().flat_map(|it| &it.namespaces).map(String::as_str);
        let namespaces: BTreeSet<_> = named.chain(owners.iter().copied()).map(|name| (name == "*", name)).collect();
        let of = |(others, name): (bool, &str)| {
            let services =
                (!others && status.primary.is_some()).then(|| owners.iter().filter(|it| **it == name).count());
            Some(Self { namespace: name.into(), services, limits: spec.tenant(meta.key(), name)?.clone() })
        };
        namespaces.into_iter().filter_map(of).collect()
    }

    pub fn text(all: &[Self]) -> String {
        let line = |(index, it): (usize, &Self)| {
            let who = if it.namespace == "*" { "each other namespace" } else { &it.namespace };
            let text = paragraph(11, &format!("{who}: {}", it.limits.describe(it.services)));
            if index == 0 { format!("Limits     {}", text.trim_start()) } else { text }
        };
        all.iter().enumerate().map(line).collect()
    }
}
