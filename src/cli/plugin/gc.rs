//! `gc`: what would be collected, when, and what that frees.

use anyhow::{Result, bail};
use console::style;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{
    attention::outdated,
    survey::{Selection, Site, Survey},
};
use crate::{
    api::{Database, ListedService, Ownership, condition},
    cli::{
        Outcome,
        cluster::Cluster,
        output::{Format, count, duration, paragraph, print, size, table},
    },
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    namespace: String,
    name: String,
    dry_run: bool,
    /// The earliest first.
    due: Vec<Due>,
    freed_bytes: i64,
    /// Those that no rule collects now, if no resource declares them or they limit what is freed.
    kept: Vec<Kept>,
    /// Why the lists may be missing or old.
    unknown: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Due {
    #[serde(flatten)]
    service: ListedService,
    /// Once those before it are gone.
    freed_bytes: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Kept {
    #[serde(flatten)]
    service: ListedService,
    keep_reason: &'static str,
}

pub async fn run(cluster: &Cluster, selection: &Selection, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, mut warnings } = Survey::take(cluster, selection).await?;
    let reports: Vec<_> = sites.iter().filter_map(|site| site.database.as_ref()).map(Report::new).collect();
    warnings.extend(sites.iter().filter(|site| site.database.is_none()).map(absence));
    if reports.is_empty() {
        bail!("{}", warnings.join("; "));
    }
    match format {
        Some(format) => format.print(&json!({"warnings": warnings, "databases": reports}))?,
        None => {
            let warnings = warnings.iter().map(|it| paragraph(0, &format!("{} {it}", style("Warning:").red().bold())));
            print(&warnings.chain(reports.iter().map(Report::text)).collect::<Vec<_>>().join("\n"))?;
        }
    }
    Ok(Outcome::well_if(warnings.is_empty() && reports.iter().all(|it| it.unknown.is_none())))
}

fn absence(site: &Site) -> String {
    match site.forbidden {
        true => format!("no permission: you may not read YashanDatabase {}, which lists what is collected", site.key),
        false => format!("there is no YashanDatabase {}", site.key),
    }
}

fn held(service: &ListedService) -> i64 {
    service.held_archives.as_ref().map_or(0, |it| it.bytes)
}

fn keep_reason(service: &ListedService, database: &Database, is_the_limit: bool) -> Option<&'static str> {
    let policy = database.spec.garbage_collection.unmanaged.as_ref();
    let matches = policy.is_some_and(|it| wildmatch::WildMatch::new(&it.name_pattern).matches(&service.name));
    Some(match service.ownership {
        Ownership::Managed if is_the_limit => "its resource keeps it, so what it holds is not freed",
        Ownership::Managed => return None,
        Ownership::Retained => "its deletionPolicy was Retain",
        Ownership::LogicalStandby => "a logical standby needs it",
        Ownership::Unmanaged if !matches => "garbageCollection.unmanaged does not cover it",
        _ if service.server_status == "RUNNING" => "a client is attached",
        _ => "it is in use, a resource names it, or its clock is paused (see the database's status.warnings)",
    })
}

impl Report {
    fn new(database: &Database) -> Self {
        let Database { meta, spec, status } = database;
        let (mut doomed, staying): (Vec<_>, Vec<_>) = status.services.iter().partition(|it| it.collect_at.is_some());
        doomed.sort_by_key(|it| it.collect_at.as_ref().map(|at| at.0));
        // Every hold runs to the newest archive, so the largest one that is left decides what stays.
        let left = |from: usize| doomed[from..].iter().chain(&staying).map(|it| held(it)).max().unwrap_or(0);
        let due = doomed
            .iter()
            .enumerate()
            .map(|(index, it)| Due { service: (*it).clone(), freed_bytes: left(index) - left(index + 1) });
        let kept = staying.iter().filter_map(|it| {
            let is_the_limit = !doomed.is_empty() && held(it) > 0 && held(it) == left(doomed.len());
            Some(Kept { keep_reason: keep_reason(it, database, is_the_limit)?, service: (*it).clone() })
        });
        let blind = condition(&status.conditions, "Ready").filter(|_| status.primary.is_none());
        Self {
            namespace: meta.key().namespace.clone(),
            name: meta.key().name.clone(),
            dry_run: spec.garbage_collection.dry_run,
            due: due.collect(),
            freed_bytes: left(0) - left(doomed.len()),
            kept: kept.collect(),
            unknown: outdated(meta, status.observed_generation)
                .map(Into::into)
                .or(blind.map(|it| format!("its services cannot be read: {}", it.message))),
        }
    }

    fn text(&self) -> String {
        let now = Timestamp::now();
        let holds = |it: &ListedService| it.held_archives.as_ref().map_or("?".into(), |it| size(it.bytes));
        let verdict = match (self.due.len(), self.dry_run) {
            (0, _) if self.unknown.is_some() => "unknown".into(),
            (0, _) => "nothing is due for collection".into(),
            (number, dry_run) => {
                let verb = if dry_run { "would be dropped but for dryRun" } else { "will be dropped" };
                format!("{} {verb}, freeing {}", count(number, "service"), size(self.freed_bytes))
            }
        };
        let mut text = format!("{}  {verdict}\n", style(format!("Database {}/{}", self.namespace, self.name)).bold());
        text.extend(self.unknown.iter().map(|why| paragraph(2, why)));
        if !self.due.is_empty() {
            let row = |Due { service, freed_bytes }: &Due| {
                let when = match service.collect_at.as_ref().map_or(0, |at| at.0.duration_since(now).as_secs()) {
                    ..=0 => style("now".to_owned()).red(),
                    seconds => style(format!("in {}", duration(seconds))).yellow(),
                };
                let frees = service.held_archives.as_ref().map_or("?".into(), |_| size(*freed_bytes));
                let rule = service.collect_reason.clone().unwrap_or_default();
                [
                    service.name.clone(),
                    format!("{:?}", service.ownership),
                    when.to_string(),
                    holds(service),
                    frees,
                    rule,
                ]
            };
            let heading = ["TO DROP", "OWNERSHIP", "WHEN", "HOLDS", "FREES", "IF BY THEN"];
            text += &format!("\n{}", table(heading, self.due.iter().map(row).collect()));
        }
        if !self.kept.is_empty() {
            let row = |Kept { service, keep_reason }: &Kept| {
                [service.name.clone(), format!("{:?}", service.ownership), holds(service), (*keep_reason).into()]
            };
            text += &format!("\n{}", table(["KEPT", "OWNERSHIP", "HOLDS", "WHY"], self.kept.iter().map(row).collect()));
        }
        text
    }
}
