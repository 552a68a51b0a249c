//! `doctor`: the preflight findings of a database and its services.

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    selection::Selection,
    survey::{Service, Site, Survey},
};
use crate::{
    api::{Condition, Database, Kind, condition},
    cli::{
        Outcome,
        cluster::{Cluster, choices},
        findings::{Report, Server, Subject, is_last_chance, open_gaps, summary, switchover_grant},
        output::{Format, print, print_screen},
        script,
        statuses::{not_ready, outdated, reason_and_message},
    },
    plan::state::Reason,
};

pub async fn run(cluster: &Cluster, selection: &Selection, sql: bool, format: Option<Format>) -> Result<Outcome> {
    let Survey { sites, warnings, .. } = Survey::take(cluster, selection).await?;
    let reports: Vec<_> = sites.iter().map(report).collect();
    if let Some(format) = format {
        format.print(&json!({"warnings": warnings, "databases": reports}))?;
    } else if reports.is_empty() {
        bail!("{}", warnings.join("; "));
    } else if sql {
        let [report] = reports.as_slice() else {
            let names = sites.iter().map(|site| format!("{} -n {}", site.key.name, site.key.namespace)).collect();
            bail!("a script covers only one database, so name a database or a service{}", choices(names));
        };
        print(&script::write(report, &warnings))?;
    } else {
        let mut parts: Vec<_> = reports.iter().map(|report| report.text(usize::MAX)).collect();
        parts.push(summary(&reports) + &pointer_to_status(&sites));
        print_screen(&warnings, parts)?;
    }
    Ok(Outcome::well_if(warnings.is_empty() && reports.iter().all(Report::is_well)))
}

/// A service may be stuck for a reason that is no finding.
fn pointer_to_status(sites: &[Site]) -> String {
    let services = sites.iter().flat_map(|site| &site.services);
    let is_stuck = |service: &&Service| {
        not_ready(&service.status.conditions).is_some_and(|ready| ready.reason != Reason::PreflightFailed.name())
    };
    let namespaces: Vec<_> = services.filter(is_stuck).map(|service| &service.meta.key().namespace).collect();
    let Some(first) = namespaces.first() else { return String::new() };
    let subject =
        if namespaces.len() == 1 { "1 service is".into() } else { format!("{} services are", namespaces.len()) };
    let place = if namespaces.iter().all(|other| other == first) { format!("-n {first}") } else { "-A".into() };
    format!(" For another reason, {subject} not Ready; see: kubectl ystream status {place}")
}

fn report(site: &Site) -> Report {
    let subjects = site.database.iter().map(database).chain(site.services.iter().map(service));
    Report {
        namespace: site.key.namespace.clone(),
        name: site.key.name.clone(),
        subjects: subjects.collect(),
        notes: site.notes.clone(),
        remarks: site.database.iter().flat_map(|it| it.status.warnings.clone()).collect(),
        open_gaps: site.services.iter().filter_map(|it| open_gaps(it.meta.key(), &it.status)).collect(),
        last_chance_for_logging: site.database.as_ref().is_some_and(|it| is_last_chance(&it.status)),
        server: site.database.as_ref().map(|it| Server::of(&it.status)).unwrap_or_default(),
    }
}

fn because(conditions: &[Condition]) -> String {
    condition(conditions, "Ready").map_or("it has no status".into(), reason_and_message)
}

fn database(Database { meta, spec, status }: &Database) -> Subject {
    let unchecked = if let Some(why) = outdated(meta, status.observed_generation) {
        Some(why.into())
    } else if status.primary.is_none() {
        Some(because(&status.conditions))
    } else if condition(&status.conditions, "PrerequisitesMet").is_none() {
        Some("the first check is in progress".into())
    } else {
        None
    };
    Subject {
        login: Some(spec.credentials_secret.source(meta.key())),
        findings: status.prerequisites.clone(),
        optional_grants: switchover_grant(status),
        unchecked,
        ..Subject::new(Kind::Database, meta.key().to_string())
    }
}

fn service(Service { meta, spec, status }: &Service) -> Subject {
    let never_checked = condition(&status.conditions, "TablesCapturable").is_none();
    // The operator keeps the last findings while it cannot look again.
    let cannot_look = condition(&status.conditions, "Started").is_some_and(|started| started.status == "Unknown");
    let unchecked = match outdated(meta, status.observed_generation) {
        Some(why) => Some(why.into()),
        None if never_checked || cannot_look => Some(because(&status.conditions)),
        None => None,
    };
    let total = usize::try_from(status.finding_count.unwrap_or_default()).unwrap_or_default();
    Subject {
        kind: Kind::Service,
        resource: meta.key().to_string(),
        login: spec.capture.as_ref().map(|capture| capture.credentials_secret.source(meta.key())),
        findings: status.findings.clone(),
        allow_findings: spec.allow_findings.clone(),
        optional_grants: status.snapshot_grants.clone(),
        omitted: total.saturating_sub(status.findings.len()),
        unchecked,
    }
}
