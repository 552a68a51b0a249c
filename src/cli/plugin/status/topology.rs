//! The table of `status`: each instance, with its services under it.

use console::style;
use serde::Serialize;

use super::Read;
use crate::{
    api::{Gap, HeldArchives, InstanceStatus, ListedService, Ownership, condition},
    cli::{
        output::{count, duration, lag, paragraph, role, size, table},
        plugin::survey::{Service, Site},
    },
    plan::state::Reason,
};

const BAR: usize = 10;
const NO_HEARTBEAT: &str = "* Without a heartbeat, this age also grows while the tables have no changes.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    name: Option<String>,
    owner: Option<String>,
    ownership: Ownership,
    /// A resource that names it, and does not have it yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    claimant: Option<String>,
    phase: Option<String>,
    server_status: Option<String>,
    /// The status of the condition `Complete`.
    complete: Option<String>,
    gaps: Vec<Gap>,
    instance: Option<String>,
    lag_seconds: Option<f64>,
    held_archives: Option<HeldArchives>,
    acknowledged_age_seconds: Option<i64>,
    /// Whether a heartbeat is known to feed it, which makes that age the delay from end to end.
    heartbeat: bool,
    #[serde(flatten)]
    read: Read,
}

/// What the database lists, and then the resources that it does not.
pub fn rows(site: &Site) -> Vec<Row> {
    let mut unlisted: Vec<&Service> = site.services.iter().collect();
    let mut rows = Vec::new();
    if let Some(status) = site.database.as_ref().map(|it| &it.status) {
        for listed in &status.services {
            // One that is yet to adopt it, as in a preview, shares its row.
            let claimant = if listed.ownership == Ownership::Managed { None } else { site.successor(listed) };
            let resource = site.owner(listed).or(claimant);
            if let Some(resource) = resource {
                unlisted.retain(|other| other.meta.id != resource.meta.id);
            }
            let claimant = claimant.map(|successor| successor.meta.key().to_string());
            rows.push(Row { claimant, ..Row::listed(listed, Read::at(&status.figures_at), resource) });
        }
    }
    rows.extend(unlisted.into_iter().map(Row::declared));
    rows
}

pub fn text(instances: &[InstanceStatus], read: &Read, rows: &[Row]) -> String {
    let most = rows.iter().filter_map(|row| Some(row.held_archives.as_ref()?.bytes)).max().unwrap_or(0);
    let mut lines = Vec::new();
    for place in places(instances, rows) {
        let instance = instances.iter().find(|instance| Some(instance.name.as_str()) == place);
        lines.push(instance_cells(place, instance, read));
        for row in rows.iter().filter(|row| row.instance.as_deref() == place) {
            lines.push(row.cells(most));
        }
    }
    let mut text = table(["INSTANCE / SERVICE", "STATE", "OWNER", "LAG", "ACK AGE", "HELD ARCHIVES", "READ"], lines);
    if rows.iter().any(|row| row.acknowledged_age_seconds.is_some() && !row.heartbeat) {
        text += &paragraph(0, NO_HEARTBEAT);
    }
    text
}

/// The database's instances, then any other that a service names, and last `None` for the services that have none.
fn places<'a>(instances: &'a [InstanceStatus], rows: &'a [Row]) -> Vec<Option<&'a str>> {
    let mut places: Vec<_> = instances.iter().map(|instance| Some(instance.name.as_str())).collect();
    for place in rows.iter().map(|row| row.instance.as_deref()) {
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places.sort_by_key(Option::is_none);
    places
}

fn instance_cells(place: Option<&str>, instance: Option<&InstanceStatus>, read: &Read) -> [String; 7] {
    let name = style(place.unwrap_or("(no instance)")).bold().to_string();
    let role = instance.map(role).unwrap_or_default();
    let behind = instance.and_then(|instance| instance.lag_seconds);
    let age = if behind.is_some() { read.ago() } else { None };
    [name, role, String::new(), lag(behind), String::new(), String::new(), age.unwrap_or_default()]
}

impl Row {
    pub fn is_of(&self, resource: &Service) -> bool {
        let own = if self.ownership == Ownership::Managed { &self.owner } else { &self.claimant };
        *own == Some(resource.meta.key().to_string())
    }

    pub fn is_on(&self, instance: &InstanceStatus) -> bool {
        self.instance.as_ref() == Some(&instance.name)
    }

    fn declared(Service { meta, spec, status }: &Service) -> Self {
        Self {
            name: status.server_name.clone().or(spec.server_name.clone()),
            owner: Some(meta.key().to_string()),
            ownership: Ownership::Managed,
            claimant: None,
            phase: status.phase.clone(),
            server_status: status.server_status.clone(),
            complete: condition(&status.conditions, "Complete").map(|it| it.status.clone()),
            gaps: status.gaps.clone(),
            instance: status.instance.clone(),
            lag_seconds: status.lag_seconds,
            held_archives: status.held_archives.clone(),
            acknowledged_age_seconds: status.acknowledged_age_seconds,
            heartbeat: condition(&status.conditions, "UpToDate")
                .is_some_and(|it| it.reason != Reason::NoHeartbeat.name()),
            read: Read::at(&status.figures_at),
        }
    }

    /// Its figures come from one status, so that they have one age. Only a resource has the lag, so
    /// while there is one it is the resource's; otherwise it is the newer of the two.
    fn listed(listed: &ListedService, read: Read, resource: Option<&Service>) -> Self {
        let mut row = Self {
            name: Some(listed.name.clone()),
            owner: listed.owner.clone(),
            ownership: listed.ownership,
            claimant: None,
            phase: None,
            server_status: Some(listed.server_status.clone()),
            complete: None,
            gaps: Vec::new(),
            instance: listed.instance.clone(),
            lag_seconds: None,
            held_archives: listed.held_archives.clone(),
            acknowledged_age_seconds: listed.acknowledged_age_seconds,
            heartbeat: false,
            read,
        };
        let Some(own) = resource.map(Self::declared) else { return row };
        row.phase = own.phase;
        row.complete = own.complete;
        row.gaps = own.gaps;
        row.heartbeat = own.heartbeat;
        let is_newer = own.server_status.is_some() && own.read.figures_at > row.read.figures_at;
        if own.lag_seconds.is_some() || is_newer {
            row.lag_seconds = own.lag_seconds;
            row.held_archives = own.held_archives;
            row.acknowledged_age_seconds = own.acknowledged_age_seconds;
            row.read = own.read;
        }
        row
    }

    /// `most` is what the largest holder holds.
    fn cells(&self, most: i64) -> [String; 7] {
        let name = format!("  {}", self.name.as_deref().unwrap_or("-"));
        let mark = if self.heartbeat { "" } else { "*" };
        let acknowledged = self.acknowledged_age_seconds.map(|seconds| duration(seconds) + mark);
        let held = self.held_archives.as_ref().map(|held| format!("{} {}", bar(held.bytes, most), size(held.bytes)));
        let has_figures = held.is_some() || acknowledged.is_some() || self.lag_seconds.is_some();
        let read = if has_figures { self.read.ago() } else { None };
        [
            name,
            self.state_cell(),
            self.owner_cell(),
            lag(self.lag_seconds),
            acknowledged.unwrap_or_default(),
            held.unwrap_or_default(),
            read.unwrap_or_default(),
        ]
    }

    fn state_cell(&self) -> String {
        let server = self.server_status.as_deref().unwrap_or("-");
        let state = match self.phase.as_deref() {
            None | Some("Running" | "Stopped") if server == "RUNNING" => style(server.to_owned()).green(),
            None | Some("Running" | "Stopped") => style(server.to_owned()),
            Some(phase) => {
                let text = if self.server_status.is_some() { format!("{server}, {phase}") } else { phase.to_owned() };
                if matches!(phase, "Stalled" | "Expired") { style(text).red() } else { style(text).yellow() }
            }
        };
        match self.gaps.len() {
            0 => state.to_string(),
            number => format!("{state}, {}", style(count(number, "gap")).red()),
        }
    }

    fn owner_cell(&self) -> String {
        let mut text = match (self.ownership, &self.owner) {
            (Ownership::Managed, Some(owner)) => owner.clone(),
            (ownership, Some(owner)) => format!("{ownership:?}, was {owner}"),
            (ownership, None) => format!("{ownership:?}"),
        };
        if let Some(claimant) = &self.claimant {
            text += &format!(", named by {claimant}");
        }
        text
    }
}

/// Against the service that holds most. Rounded up, so that only nothing looks like nothing.
fn bar(bytes: i64, most: i64) -> String {
    let filled = ((bytes as f64 / most.max(1) as f64 * BAR as f64).ceil() as usize).min(BAR);
    format!("{}{}", style("█".repeat(filled)).cyan(), style("░".repeat(BAR - filled)).dim())
}
