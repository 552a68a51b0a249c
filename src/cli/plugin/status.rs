//! `status`: a database on one screen.

use anyhow::Result;
use console::style;
use serde::Serialize;
use serde_json::json;

use super::{
    attention::{self, Item},
    survey::{Selection, Service, Site, Survey},
};
use crate::{
    api::{HeldArchives, InstanceStatus, Operation, Ownership, Phase, condition},
    cli::{
        Outcome,
        cluster::Cluster,
        output::{Format, lag, paragraph, print, role, size, table},
    },
    plan::text::few,
};

const BAR: usize = 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    namespace: String,
    name: String,
    /// `Ready`, or why not.
    state: String,
    version: Option<String>,
    deployment: Option<String>,
    primary: Option<String>,
    slots: Option<String>,
    instances: Vec<InstanceStatus>,
    services: Vec<Row>,
    maintenances: Vec<Underway>,
    attention: Vec<Item>,
    notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: Option<String>,
    owner: Option<String>,
    ownership: Ownership,
    phase: Option<String>,
    server_status: Option<String>,
    instance: Option<String>,
    lag_seconds: Option<f64>,
    held_archives: Option<HeldArchives>,
}

#[derive(Serialize)]
struct Underway {
    name: String,
    operation: Operation,
    phase: Phase,
    message: String,
}

pub async fn run(cluster: &Cluster, selection: &Selection, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, warnings } = Survey::take(cluster, selection).await?;
    let reports: Vec<_> = sites.iter().map(Report::new).collect();
    match format {
        Some(format) => format.print(&json!({"warnings": warnings, "databases": reports}))?,
        None => {
            let warnings = warnings.iter().map(|it| paragraph(0, &format!("{} {it}", style("Warning:").red().bold())));
            let screens = reports.iter().map(Report::text);
            print(&warnings.chain(screens).collect::<Vec<_>>().join("\n"))?;
        }
    }
    Ok(Outcome::well_if(warnings.is_empty() && reports.iter().all(|it| it.attention.is_empty())))
}

impl Report {
    fn new(site: &Site) -> Self {
        let status = site.database.as_ref().map(|it| it.status.clone()).unwrap_or_default();
        let state = match (&site.database, condition(&status.conditions, "Ready")) {
            (None, _) if site.forbidden => "Unknown",
            (None, _) => "DatabaseNotFound",
            (_, None) => "NotObserved",
            (_, Some(ready)) if ready.status == "True" && ready.reason != "Suspended" => "Ready",
            (_, Some(ready)) => &ready.reason,
        };
        let underway = site.maintenances.iter().filter(|it| !attention::is_over(it)).map(|it| Underway {
            name: it.meta.key().name.clone(),
            operation: it.spec.operation,
            phase: it.status.phase.unwrap_or(Phase::Pending),
            message: condition(&it.status.conditions, "Ready").map(|it| it.message.clone()).unwrap_or_default(),
        });
        Self {
            namespace: site.key.namespace.clone(),
            name: site.key.name.clone(),
            state: state.into(),
            version: status.version,
            deployment: status.deployment,
            primary: status.primary,
            slots: status.slots,
            instances: status.instances,
            services: rows(site),
            maintenances: underway.collect(),
            attention: attention::of(site),
            notes: site.notes.clone(),
        }
    }

    fn text(&self) -> String {
        let state = match self.state.as_str() {
            "Ready" => style(&self.state).green(),
            "Unknown" | "Suspended" => style(&self.state).yellow(),
            _ => style(&self.state).red(),
        };
        let slots = self.slots.as_ref().map(|slots| format!("{slots} slots"));
        let facts = [&self.deployment, &self.version, &slots].into_iter().flatten().map(|fact| format!("  {fact}"));
        let title = style(format!("Database {}/{}", self.namespace, self.name)).bold();
        let mut text = format!("{title}  {state}{}\n\n{}", facts.collect::<String>(), self.topology());
        for Underway { name, operation, phase, message } in &self.maintenances {
            text += &format!("\n{} {name}  {operation:?}  {phase:?}\n", style("Maintenance").yellow().bold());
            text += &paragraph(2, message);
        }
        match self.attention.is_empty() {
            true => text += "\nNothing needs attention.\n",
            false => text += &format!("\n{}\n", style("Needs attention").red().bold()),
        }
        // A fault of the database shows on each of its services, and is said once.
        let mut rest: Vec<_> = self.attention.iter().collect();
        while let Some(&Item { reason, message, .. }) = rest.first() {
            let alike = rest.extract_if(.., |it| it.reason == *reason && it.message == *message);
            let objects = few(alike.map(|it| format!("{} -n {}", it.object, it.namespace)), ", ");
            text += &format!("  {objects}  {}\n{}", style(reason).yellow(), paragraph(4, message));
        }
        text + &self.notes.iter().map(|note| paragraph(0, &format!("Note: {note}."))).collect::<String>()
    }

    fn topology(&self) -> String {
        let most = self.services.iter().filter_map(|row| Some(row.held_archives.as_ref()?.bytes)).max().unwrap_or(0);
        let mut places: Vec<_> = self.instances.iter().map(|it| Some(it.name.as_str())).collect();
        for place in self.services.iter().map(|row| row.instance.as_deref()) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places.sort_by_key(Option::is_none);
        let mut lines = Vec::new();
        for place in places {
            let instance = self.instances.iter().find(|it| Some(it.name.as_str()) == place);
            let (name, role) = (style(place.unwrap_or("(no instance)")).bold(), instance.map(role).unwrap_or_default());
            let lag = lag(instance.and_then(|it| it.lag_seconds));
            lines.push([name.to_string(), role, String::new(), lag, String::new()]);
            lines
                .extend(self.services.iter().filter(|row| row.instance.as_deref() == place).map(|row| row.cells(most)));
        }
        table(["INSTANCE / SERVICE", "STATE", "OWNER", "LAG", "HELD ARCHIVES"], lines)
    }
}

/// What the database lists, and then the resources that it does not.
fn rows(site: &Site) -> Vec<Row> {
    let mut unlisted: Vec<&Service> = site.services.iter().collect();
    let mut rows = Vec::new();
    for listed in site.database.iter().flat_map(|it| &it.status.services) {
        let declares =
            |it: &&Service| listed.ownership == Ownership::Managed && listed.owner == Some(it.meta.key().to_string());
        let resource = unlisted.iter().position(declares).map(|index| unlisted.remove(index));
        rows.push(Row {
            name: Some(listed.name.clone()),
            owner: listed.owner.clone(),
            ownership: listed.ownership,
            phase: resource.and_then(|it| it.status.phase.clone()),
            server_status: Some(listed.server_status.clone()),
            instance: listed.instance.clone(),
            lag_seconds: resource.and_then(|it| it.status.lag_seconds),
            held_archives: listed.held_archives.clone(),
        });
    }
    rows.extend(unlisted.into_iter().map(|Service { meta, spec, status }| Row {
        name: status.server_name.clone().or(spec.server_name.clone()),
        owner: Some(meta.key().to_string()),
        ownership: Ownership::Managed,
        phase: status.phase.clone(),
        server_status: status.server_status.clone(),
        instance: status.instance.clone(),
        lag_seconds: status.lag_seconds,
        held_archives: status.held_archives.clone(),
    }));
    rows
}

impl Row {
    fn cells(&self, most: i64) -> [String; 5] {
        let server = self.server_status.as_deref().unwrap_or("-");
        let state = match self.phase.as_deref() {
            None | Some("Running" | "Stopped") if server == "RUNNING" => style(server.to_owned()).green(),
            None | Some("Running" | "Stopped") => style(server.to_owned()),
            Some(phase) => {
                let text = style(self.server_status.as_ref().map_or(phase.into(), |it| format!("{it}, {phase}")));
                if ["Stalled", "Expired"].contains(&phase) { text.red() } else { text.yellow() }
            }
        };
        let owner = match (self.ownership, &self.owner) {
            (Ownership::Managed, Some(owner)) => owner.clone(),
            (ownership, Some(owner)) => format!("{ownership:?}, was {owner}"),
            (ownership, None) => format!("{ownership:?}"),
        };
        let held = self.held_archives.as_ref().map(|it| format!("{} {}", bar(it.bytes, most), size(it.bytes)));
        let name = format!("  {}", self.name.as_deref().unwrap_or("-"));
        [name, state.to_string(), owner, lag(self.lag_seconds), held.unwrap_or_default()]
    }
}

/// Against the service that holds most. Rounded up, so that only nothing looks like nothing.
fn bar(bytes: i64, most: i64) -> String {
    let filled = ((bytes as f64 / most.max(1) as f64 * BAR as f64).ceil() as usize).min(BAR);
    format!("{}{}", style("█".repeat(filled)).cyan(), style("░".repeat(BAR - filled)).dim())
}
