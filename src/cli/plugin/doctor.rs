//! `doctor`: the preflight findings of a database and its services.

use anyhow::{Result, bail};
use console::style;
use serde_json::json;

use super::{
    Outcome,
    attention::outdated,
    cluster::{Cluster, choices},
    findings::{Report, Subject},
    output::{Format, count, paragraph, print},
    script,
    survey::{Selection, Service, Site, Survey},
};
use crate::api::{Condition, Database, Kind, condition};

pub async fn run(cluster: &Cluster, selection: &Selection, sql: bool, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, warnings } = Survey::take(cluster, selection).await?;
    let reports: Vec<_> = sites.iter().map(Report::new).collect();
    match (format, &reports[..]) {
        (Some(format), _) => format.print(&json!({"warnings": warnings, "databases": reports}))?,
        (None, [report]) if sql => print(&script::write(report, &warnings))?,
        (None, [_, _, ..]) if sql => {
            let names = sites.iter().map(|site| format!("{} -n {}", site.key.name, site.key.namespace)).collect();
            bail!("a script is for one database, so name one, or one service{}", choices(names));
        }
        (None, []) => bail!("{}", warnings.join("; ")),
        (None, _) => {
            let warnings = warnings.iter().map(|it| paragraph(0, &format!("{} {it}", style("Warning:").red().bold())));
            let parts = warnings.chain(reports.iter().map(Report::text)).chain([summary(&reports)]);
            print(&parts.collect::<Vec<_>>().join("\n"))?;
        }
    }
    let mut subjects = reports.iter().flat_map(|report| &report.subjects);
    Ok(Outcome::well_if(warnings.is_empty() && subjects.all(Subject::is_well)))
}

fn summary(reports: &[Report]) -> String {
    let subjects = || reports.iter().flat_map(|report| &report.subjects);
    let total = subjects().map(|it| it.findings.len() + it.omitted).sum();
    let mut text = if total == 0 { "No findings".into() } else { count(total, "finding") };
    match subjects().filter(|it| it.unchecked.is_some()).count() {
        0 => text += ".",
        number => text += &format!("; {} not checked.", count(number, "resource")),
    }
    if subjects().flat_map(|it| &it.findings).any(|finding| finding.sql.is_some()) {
        text += " Add --sql for a script to give to the DBA.";
    }
    text
}

impl Report {
    fn new(site: &Site) -> Self {
        let subjects = site.database.iter().map(Subject::database).chain(site.services.iter().map(Subject::service));
        Self {
            namespace: site.key.namespace.clone(),
            name: site.key.name.clone(),
            subjects: subjects.collect(),
            notes: site.notes.clone(),
        }
    }

    fn text(&self) -> String {
        let notes = self.notes.iter().map(|note| paragraph(0, &format!("Note: {note}.")));
        self.subjects.iter().map(Subject::text).chain(notes).collect()
    }
}

fn because(conditions: &[Condition]) -> String {
    condition(conditions, "Ready").map_or("it has no status".into(), |it| format!("{}: {}", it.reason, it.message))
}

impl Subject {
    fn database(Database { meta, status, .. }: &Database) -> Self {
        let checked = status.primary.is_some() && condition(&status.conditions, "PrerequisitesMet").is_some();
        let unchecked = (!checked).then(|| match status.primary {
            Some(_) => "the first check is under way".into(),
            None => because(&status.conditions),
        });
        Self {
            kind: Kind::Database.names().1,
            resource: meta.key().to_string(),
            findings: status.prerequisites.clone(),
            omitted: 0,
            unchecked: outdated(meta, status.observed_generation).map(Into::into).or(unchecked),
        }
    }

    fn service(Service { meta, status, .. }: &Service) -> Self {
        let total = usize::try_from(status.finding_count.unwrap_or_default()).unwrap_or_default();
        // The operator keeps the last findings while it cannot look again.
        let unchecked = match condition(&status.conditions, "TablesCapturable") {
            None => Some(because(&status.conditions)),
            Some(_) if condition(&status.conditions, "Started").is_some_and(|it| it.status == "Unknown") => {
                Some(because(&status.conditions))
            }
            Some(_) => None,
        };
        Self {
            kind: Kind::Service.names().1,
            resource: meta.key().to_string(),
            findings: status.findings.clone(),
            omitted: total.saturating_sub(status.findings.len()),
            unchecked: outdated(meta, status.observed_generation).map(Into::into).or(unchecked),
        }
    }

    fn is_well(&self) -> bool {
        self.findings.is_empty() && self.unchecked.is_none()
    }

    pub fn is_database(&self) -> bool {
        self.kind == Kind::Database.names().1
    }

    /// Why its findings are not the whole truth.
    pub fn caveats(&self) -> Vec<String> {
        let cut = (self.omitted > 0).then(|| {
            let (listed, all) = (self.findings.len(), self.findings.len() + self.omitted);
            format!("its status lists only {listed} of {all} findings; cure these, then run doctor again for the rest")
        });
        self.unchecked.iter().map(|why| format!("not checked: {why}")).chain(cut).collect()
    }

    fn text(&self) -> String {
        let verdict = if self.is_well() { format!("  {}", style("ok").green()) } else { String::new() };
        let mut text = format!("{}{verdict}\n", style(format!("{} {}", self.kind, self.resource)).bold());
        for finding in &self.findings {
            let weight = if finding.blocking { style("blocking").red() } else { style("warning ").yellow() };
            text += &format!("  {weight}  {}  {}\n{}", finding.check, finding.object, paragraph(4, &finding.message));
            text.extend(finding.sql.iter().map(|sql| format!("    cure: {}\n", style(sql).cyan())));
        }
        text + &self.caveats().iter().map(|it| paragraph(2, &style(it).yellow().to_string())).collect::<String>()
    }
}
