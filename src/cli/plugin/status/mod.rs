//! `status`: a database on one screen.

pub mod summary;
mod topology;

use anyhow::Result;
use console::style;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Serialize;
use serde_json::json;

use self::{
    summary::{Archives, Heartbeat, Limits},
    topology::Row,
};
use super::{
    attention::{self, Item},
    survey::{Selection, Site, Survey},
};
use crate::{
    api::{InstanceStatus, Operation, Phase, condition},
    cli::{
        Outcome,
        cluster::Cluster,
        output::{self, Format, paragraph, print, seconds_since},
    },
    plan::text::few,
};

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
    /// When the figures of the instances and the archives were read.
    #[serde(flatten)]
    read: Read,
    archives: Option<Archives>,
    heartbeat: Option<Heartbeat>,
    tenants: Vec<Limits>,
    instances: Vec<InstanceStatus>,
    services: Vec<Row>,
    maintenances: Vec<Underway>,
    attention: Vec<Item>,
    notes: Vec<String>,
}

/// When the figures of one status were read.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Read {
    figures_at: Option<Time>,
    figures_age_seconds: Option<i64>,
}

impl Read {
    fn at(time: &Option<Time>) -> Self {
        Self { figures_at: time.clone(), figures_age_seconds: time.as_ref().map(seconds_since) }
    }

    fn ago(&self) -> Option<String> {
        self.figures_age_seconds.map(output::ago)
    }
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
            let (warned, warnings) = (!warnings.is_empty(), output::warnings(&warnings));
            let screens = reports.iter().map(|report| report.text(warned));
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
            read: Read::at(&status.figures_at),
            archives: site.database.as_ref().and_then(Archives::new),
            heartbeat: site.database.as_ref().map(Heartbeat::new),
            tenants: site.database.as_ref().map(Limits::all).unwrap_or_default(),
            instances: status.instances,
            services: topology::rows(site),
            maintenances: underway.collect(),
            attention: attention::of(site),
            notes: site.notes.clone(),
        }
    }

    fn text(&self, warned: bool) -> String {
        let state = match self.state.as_str() {
            "Ready" => style(&self.state).green(),
            "Unknown" | "Suspended" => style(&self.state).yellow(),
            _ => style(&self.state).red(),
        };
        let slots = self.slots.as_ref().map(|slots| format!("{slots} slots"));
        let facts = [&self.deployment, &self.version, &slots].into_iter().flatten().map(|fact| format!("  {fact}"));
        let title = style(format!("Database {}/{}", self.namespace, self.name)).bold();
        let mut text = format!("{title}  {state}{}\n", facts.collect::<String>());
        text.extend(self.archives.as_ref().map(|it| it.text(&output::read_at(&self.read.figures_at))));
        text.extend(self.heartbeat.as_ref().map(Heartbeat::text));
        text += &Limits::text(&self.tenants);
        text += &format!("\n{}", topology::text(&self.instances, &self.read, &self.services));
        for Underway { name, operation, phase, message } in &self.maintenances {
            text += &format!("\n{} {name}  {operation:?}  {phase:?}\n", style("Maintenance").yellow().bold());
            text += &paragraph(2, message);
        }
        match self.attention.is_empty() {
            true if warned => text += "\nThese statuses show no fault, but see the warning above.\n",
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
        text + &output::notes(&self.notes)
    }
}
