//! `gc`: what would be collected, when, and what that frees; what is kept; and what would free the disk.

mod kept;
mod release;

use anyhow::{Result, bail};
use console::style;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Serialize;
use serde_json::json;

use self::{kept::Kept, release::Step};
use super::{
    holds::{largest, shown},
    selection::Selection,
    status::summary::Archives,
    survey::{Site, Survey},
};
use crate::{
    api::{Condition, Database, ListedService, condition},
    cli::{
        Outcome,
        cluster::Cluster,
        output::{self, Format, count, duration, paragraph, print, size, table},
        statuses::outdated,
    },
    plan::state::Reason,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    namespace: String,
    name: String,
    dry_run: bool,
    archives: Option<Archives>,
    /// That the disk is full or filling, or that a limit is passed or cannot be checked.
    attention: Vec<Problem>,
    /// The earliest first.
    due: Vec<Due>,
    freed_bytes: i64,
    /// Those that no rule collects now, unless they are declared, in use, and hold nothing.
    kept: Vec<Kept>,
    release: Vec<Step>,
    /// Why the lists may be missing or old.
    unknown: Option<String>,
    figures_at: Option<Time>,
    notes: Vec<String>,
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
struct Problem {
    reason: String,
    message: String,
}

pub async fn run(cluster: &Cluster, selection: &Selection, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, mut warnings, .. } = Survey::take(cluster, selection).await?;
    let reports: Vec<_> = sites.iter().filter_map(|site| Some(Report::new(site, site.database.as_ref()?))).collect();
    warnings.extend(sites.iter().filter(|site| site.database.is_none()).map(absence));
    if reports.is_empty() {
        bail!("{}", warnings.join("; "));
    }
    match format {
        Some(format) => format.print(&json!({"warnings": warnings, "databases": reports}))?,
        None => {
            let warnings = output::warnings(&warnings);
            print(&warnings.chain(reports.iter().map(Report::text)).collect::<Vec<_>>().join("\n"))?;
        }
    }
    Ok(Outcome::well_if(
        warnings.is_empty() && reports.iter().all(|it| it.unknown.is_none() && it.attention.is_empty()),
    ))
}

fn absence(site: &Site) -> String {
    match site.forbidden {
        true => format!("no permission: you may not read YashanDatabase {}, which lists what is collected", site.key),
        false => format!("there is no YashanDatabase {}", site.key),
    }
}

fn problems(database: &Database) -> Vec<Problem> {
    let is_problem = |condition: &&Condition| match condition.type_.as_str() {
        "ArchiveRoom" => condition.status == "False",
        "RetentionHealthy" => condition.status == "False" || condition.reason == Reason::NotChecked.name(),
        // A full disk makes the primary ABNORMAL, also where no archiveCapacity gave notice of it.
        "Ready" => condition.reason == Reason::DatabaseAbnormal.name(),
        _ => false,
    };
    let found = database.status.conditions.iter().filter(is_problem);
    found.map(|condition| Problem { reason: condition.reason.clone(), message: condition.message.clone() }).collect()
}

impl Report {
    fn new(site: &Site, database: &Database) -> Self {
        let Database { meta, spec, status } = database;
        let (mut doomed, staying): (Vec<_>, Vec<_>) = status.services.iter().partition(|it| it.collect_at.is_some());
        doomed.sort_by_key(|it| it.collect_at.as_ref().map(|at| at.0));
        let left = |from: usize| largest(doomed.iter().skip(from).chain(&staying).copied());
        let due = doomed.iter().enumerate().map(|(index, it)| Due {
            service: (*it).clone(),
            freed_bytes: left(index).saturating_sub(left(index + 1)),
        });
        let kept = staying.iter().filter_map(|service| Kept::new(site, service));
        let blind = condition(&status.conditions, "Ready").filter(|_| status.primary.is_none());
        Self {
            namespace: meta.key().namespace.clone(),
            name: meta.key().name.clone(),
            dry_run: spec.garbage_collection.dry_run,
            archives: Archives::new(database),
            attention: problems(database),
            due: due.collect(),
            freed_bytes: left(0).saturating_sub(left(doomed.len())),
            kept: kept.collect(),
            release: release::steps(site, database),
            figures_at: status.figures_at.clone(),
            notes: site.notes.clone(),
            unknown: outdated(meta, status.observed_generation)
                .map(Into::into)
                .or(blind.map(|it| format!("its services cannot be read: {}", it.message))),
        }
    }

    fn text(&self) -> String {
        let now = Timestamp::now();
        let verdict = match (self.due.len(), self.dry_run) {
            (0, _) if self.unknown.is_some() => "unknown".into(),
            (0, _) => "nothing is due for collection".into(),
            (number, dry_run) => {
                let verb = if dry_run { "would be dropped without dryRun" } else { "will be dropped" };
                format!("{} {verb}, freeing {}", count(number, "service"), size(self.freed_bytes))
            }
        };
        let title = style(format!("Database {}/{}", self.namespace, self.name)).bold();
        let mut text = format!("{title}  {verdict}{}\n", output::read_at(&self.figures_at));
        text.extend(self.unknown.iter().map(|why| paragraph(2, why)));
        text.extend(self.archives.as_ref().map(|archives| archives.text("")));
        text.extend(self.archives.as_ref().and_then(Archives::clean_up));
        for Problem { reason, message } in &self.attention {
            text += &format!("\n{}\n{}", style(reason).red().bold(), paragraph(2, message));
        }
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
                    shown(service),
                    frees,
                    rule,
                ]
            };
            let heading = ["TO DROP", "OWNERSHIP", "WHEN", "HOLDS", "FREES", "IF BY THEN"];
            text += &format!("\n{}", table(heading, self.due.iter().map(row).collect()));
        }
        text + &kept::text(&self.kept) + &release::text(&self.release) + &output::notes(&self.notes)
    }
}
