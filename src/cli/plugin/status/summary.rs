//! The lines of `status` about the database as a whole: its archives and its heartbeat.

use console::style;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Serialize;

use super::Read;
use crate::{
    api::{Database, Span, condition},
    cli::output::{duration, paragraph, read_at, size},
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

    pub fn text(&self, read: &Read) -> String {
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
        let read = read_at(&read.figures_at);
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
