//! `status`: a database, or one of its services, on one screen.

mod deletions;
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
    selection::{Extent, Selection},
    survey::{Site, Survey},
};
use crate::{
    api::{InstanceStatus, Key, Maintenance, Operation, Phase, condition},
    cli::{
        Outcome,
        cluster::Cluster,
        output::{self, Format, headline_facts, paragraph, print_screen, seconds_since},
        statuses::is_over,
    },
    plan::{state::Reason, text::few},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(skip)]
    extent: Extent,
    namespace: String,
    name: String,
    state: State,
    version: Option<String>,
    operator_version: Option<String>,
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

/// `Ready`, or why not.
#[derive(Serialize, strum::Display)]
enum State {
    Ready,
    Suspended,
    /// The user may not read the database.
    Unknown,
    DatabaseNotFound,
    NotObserved,
    /// The reason of the condition `Ready`.
    #[serde(untagged)]
    #[strum(transparent)]
    NotReady(String),
}

impl State {
    fn of(site: &Site) -> Self {
        let Some(database) = &site.database else {
            return if site.forbidden { Self::Unknown } else { Self::DatabaseNotFound };
        };
        match condition(&database.status.conditions, "Ready") {
            None => Self::NotObserved,
            Some(ready) if ready.reason == Reason::Suspended.name() => Self::Suspended,
            Some(ready) if ready.status == "True" => Self::Ready,
            Some(ready) => Self::NotReady(ready.reason.clone()),
        }
    }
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

impl Underway {
    fn new(Maintenance { meta, spec, status }: &Maintenance) -> Self {
        Self {
            name: meta.key().name.clone(),
            operation: spec.operation,
            phase: status.phase.unwrap_or(Phase::Pending),
            message: condition(&status.conditions, "Ready").map(|ready| ready.message.clone()).unwrap_or_default(),
        }
    }
}

pub async fn run(cluster: &Cluster, selection: &Selection, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, extent, warnings, .. } = Survey::take(cluster, selection).await?;
    let report = match extent {
        Extent::Database => Report::of_database,
        Extent::NamedService => Report::of_service,
    };
    let reports: Vec<_> = sites.iter().map(report).collect();
    match format {
        Some(format) => format.print(&json!({"warnings": warnings, "databases": reports}))?,
        None => print_screen(&warnings, reports.iter().map(|report| report.text(!warnings.is_empty())))?,
    }
    Ok(Outcome::well_if(warnings.is_empty() && reports.iter().all(|it| it.attention.is_empty())))
}

impl Report {
    fn of_database(site: &Site) -> Self {
        let status = site.database.as_ref().map(|it| it.status.clone()).unwrap_or_default();
        let mut notes = site.database.as_ref().map(deletions::notes).unwrap_or_default();
        notes.extend_from_slice(&site.notes);
        Self {
            extent: Extent::Database,
            namespace: site.key.namespace.clone(),
            name: site.key.name.clone(),
            state: State::of(site),
            version: status.version,
            operator_version: status.operator_version,
            deployment: status.deployment,
            primary: status.primary,
            slots: status.slots,
            read: Read::at(&status.figures_at),
            archives: site.database.as_ref().and_then(Archives::new),
            heartbeat: site.database.as_ref().map(Heartbeat::new),
            tenants: site.database.as_ref().map(Limits::all).unwrap_or_default(),
            instances: status.instances,
            services: topology::rows(site),
            maintenances: site.maintenances.iter().filter(|it| !is_over(it)).map(Underway::new).collect(),
            attention: attention::of(site),
            notes,
        }
    }

    /// Of the database, only what bears on the named service.
    fn of_service(site: &Site) -> Self {
        let mut report = Self::of_database(site);
        let attention = attention::of_named_service(site);
        report.notes.clone_from(&site.notes);
        if report.attention.iter().any(|item| !attention.contains(item)) {
            let Key { namespace, name } = &site.key;
            report.notes.push(format!(
                "something else in this database needs attention; see: kubectl ystream status {name} -n {namespace}"
            ));
        }
        report.services.retain(|row| site.services.iter().any(|service| row.is_of(service)));
        report.instances.retain(|instance| report.services.iter().any(|row| row.is_on(instance)));
        report.maintenances.retain(|maintenance| maintenance.operation != Operation::Drop);
        Self { extent: Extent::NamedService, attention, ..report }
    }

    /// `warned` says that the screen begins with a warning.
    fn text(&self, warned: bool) -> String {
        let mut text = self.title();
        if self.extent == Extent::Database {
            text += &self.summary();
        }
        text += &format!("\n{}", topology::text(&self.instances, &self.read, &self.services));
        for Underway { name, operation, phase, message } in &self.maintenances {
            text += &format!("\n{} {name}  {operation:?}  {phase:?}\n", style("Maintenance").yellow().bold());
            text += &paragraph(2, message);
        }
        if !self.attention.is_empty() {
            text += &attention_text(&self.attention);
        } else if warned {
            text += "\nThese statuses show no fault, but see the warning above.\n";
        } else {
            text += "\nNothing needs attention.\n";
        }
        text + &output::notes(&self.notes)
    }

    fn summary(&self) -> String {
        let mut text = String::new();
        if let Some(archives) = &self.archives {
            text += &archives.text(&output::read_at(&self.read.figures_at));
        }
        if let Some(heartbeat) = &self.heartbeat {
            text += &heartbeat.text();
        }
        text + &Limits::text(&self.tenants)
    }

    fn title(&self) -> String {
        let name = style(format!("Database {}/{}", self.namespace, self.name)).bold();
        let state = match self.state {
            State::Ready => style(&self.state).green(),
            State::Unknown | State::Suspended => style(&self.state).yellow(),
            _ => style(&self.state).red(),
        };
        let facts = headline_facts(self.deployment.as_deref(), self.version.as_deref(), self.slots.as_deref());
        let operator = self.operator_version.as_ref().map(|it| format!("  operator {it}")).unwrap_or_default();
        format!("{name}  {state}{facts}{operator}\n")
    }
}

/// A fault of the database shows on each of its services, and is said once.
fn attention_text(items: &[Item]) -> String {
    let mut text = format!("\n{}\n", style("Needs attention").red().bold());
    let mut rest: Vec<_> = items.iter().collect();
    while let Some(&Item { reason, message, .. }) = rest.first() {
        let alike = rest.extract_if(.., |item| item.reason == *reason && item.message == *message);
        let objects = few(alike.map(|item| format!("{} -n {}", item.object, item.namespace)), ", ");
        text += &format!("  {objects}  {}\n", style(reason).yellow());
        text += &paragraph(4, message);
    }
    text
}
