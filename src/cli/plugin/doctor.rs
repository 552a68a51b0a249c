//! `doctor`: the preflight findings of a database and its services.

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    attention::outdated,
    survey::{Selection, Service, Site, Survey},
};
use crate::{
    api::{Condition, Database, Kind, condition},
    cli::{
        Outcome,
        cluster::{Cluster, choices},
        findings::{Report, Subject, is_last_chance, open_gaps, summary},
        output::{self, Format, print},
        script,
    },
    plan::state::Reason,
};

pub async fn run(cluster: &Cluster, selection: &Selection, sql: bool, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, warnings } = Survey::take(cluster, selection).await?;
    let reports: Vec<_> = sites.iter().map(report).collect();
    match (format, &reports[..]) {
        (Some(format), _) => format.print(&json!({"warnings": warnings, "databases": reports}))?,
        (None, [report]) if sql => print(&script::write(report, &warnings))?,
        (None, [_, _, ..]) if sql => {
            let names = sites.iter().map(|site| format!("{} -n {}", site.key.name, site.key.namespace)).collect();
            bail!("a script covers only one database, so name a database or a service{}", choices(names));
        }
        (None, []) => bail!("{}", warnings.join("; ")),
        (None, _) => {
            let warnings = output::warnings(&warnings);
            let parts = warnings
                .chain(reports.iter().map(|it| it.text(usize::MAX)))
                .chain([summary(&reports) + &pointer(&sites)]);
            print(&parts.collect::<Vec<_>>().join("\n"))?;
        }
    }
    Ok(Outcome::well_if(warnings.is_empty() && reports.iter().all(Report::is_well)))
}

/// A service may be stuck for a reason that is no finding.
fn pointer(sites: &[Site]) -> String {
    let stuck = |it: &&Service| {
        condition(&it.status.conditions, "Ready")
            .is_some_and(|ready| ready.status != "True" && ready.reason != Reason::PreflightFailed.name())
    };
    match sites.iter().flat_map(|site| &site.services).filter(stuck).count() {
        0 => String::new(),
        number => format!(
            " For another reason, {} not Ready; see: kubectl ystream status",
            if number == 1 { "1 service is".into() } else { format!("{number} services are") }
        ),
    }
}

fn report(site: &Site) -> Report {
    let subjects = site.database.iter().map(database).chain(site.services.iter().map(service));
    Report {
        namespace: site.key.namespace.clone(),
        name: site.key.name.clone(),
        subjects: subjects.collect(),
        notes: site.notes.clone(),
        open_gaps: site.services.iter().filter_map(|it| open_gaps(it.meta.key(), &it.status)).collect(),
        last_chance_for_logging: site.database.as_ref().is_some_and(|it| is_last_chance(&it.status)),
    }
}

fn because(conditions: &[Condition]) -> String {
    condition(conditions, "Ready").map_or("it has no status".into(), |it| format!("{}: {}", it.reason, it.message))
}

fn database(Database { meta, spec, status }: &Database) -> Subject {
    let checked = status.primary.is_some() && condition(&status.conditions, "PrerequisitesMet").is_some();
    let unchecked = (!checked).then(|| match status.primary {
        Some(_) => "the first check is in progress".into(),
        None => because(&status.conditions),
    });
    Subject {
        kind: Kind::Database.names().1,
        resource: meta.key().to_string(),
        login: Some(spec.credentials_secret.source(meta.key())),
        findings: status.prerequisites.clone(),
        allow_findings: Vec::new(),
        omitted: 0,
        unchecked: outdated(meta, status.observed_generation).map(Into::into).or(unchecked),
    }
}

fn service(Service { meta, spec, status }: &Service) -> Subject {
    let total = usize::try_from(status.finding_count.unwrap_or_default()).unwrap_or_default();
    // The operator keeps the last findings while it cannot look again.
    let unchecked = match condition(&status.conditions, "TablesCapturable") {
        None => Some(because(&status.conditions)),
        Some(_) if condition(&status.conditions, "Started").is_some_and(|it| it.status == "Unknown") => {
            Some(because(&status.conditions))
        }
        Some(_) => None,
    };
    Subject {
        kind: Kind::Service.names().1,
        resource: meta.key().to_string(),
        login: spec.capture.as_ref().map(|capture| capture.credentials_secret.source(meta.key())),
        findings: status.findings.clone(),
        allow_findings: spec.allow_findings.clone(),
        omitted: total.saturating_sub(status.findings.len()),
        unchecked: outdated(meta, status.observed_generation).map(Into::into).or(unchecked),
    }
}
