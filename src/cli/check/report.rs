//! From what the planner has inspected to the findings of `check`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    api::{DatabaseStatus, Finding, Kind, Ownership, condition},
    cli::{
        findings::{Report, Server, Subject, is_last_chance, open_gaps, switchover_grant},
        input::{Input, Stray, probe::Probe},
        output::{defused, printable},
    },
    plan::{
        Summary,
        predict::check::{Inspection, Outlook},
        resource::Resource,
        state::Reason,
        text::few,
    },
};

/// `status` is that of the inspection, made safe to print. So is the report.
pub fn gather(input: &Input, probe: &Probe, inspection: &Inspection, status: &DatabaseStatus) -> Result<Report> {
    let key = input.database.meta.key();
    let mut subjects = vec![database(input, probe, status)];
    let mut remarks = status.warnings.clone();
    for resource in &input.resources {
        let Some(outlook) = inspection.resources.get(resource.key()) else { continue };
        let mut obstacle = outlook.obstacle.as_ref().filter(|obstacle| is_its_own_fault(obstacle, status));
        let is_conflict = obstacle.is_some_and(|obstacle| obstacle.reason == Reason::Conflict);
        if is_conflict && may_be_its_own(input, status, resource) {
            obstacle = None;
            remarks.push(format!(
                "the database already has a service {}. YStreamService {} needs adopt: true, unless the operator \
                 created the service for that resource",
                resource.name,
                resource.key()
            ));
        }
        subjects.push(service(resource, obstacle, outlook)?);
    }
    subjects.extend(input.strays.iter().map(stray));
    remarks.extend(unavailable_secrets(input));
    if input.ignores_an_edit {
        remarks.push(format!("the cluster's YashanDatabase {key} was checked, and not the edited one in the files"));
    }
    Ok(Report {
        namespace: key.namespace.clone(),
        name: key.name.clone(),
        subjects,
        notes: defused(&input.notes)?,
        remarks: defused(&remarks)?,
        open_gaps: input.resources.iter().filter_map(|it| open_gaps(it.key(), &it.status)).collect(),
        last_chance_for_logging: is_last_chance(status),
        server: Server::of(status),
    })
}

fn database(input: &Input, probe: &Probe, status: &DatabaseStatus) -> Subject {
    let key = input.database.meta.key();
    let unchecked = if status.primary.is_none() {
        Some(condition(&status.conditions, "Ready").map(|ready| ready.message.clone()).unwrap_or_default())
    } else {
        let error = probe.dictionary_error.as_ref();
        error.map(|error| printable(&format!("the dictionary cannot be read: {}", error.with_fix())))
    };
    Subject {
        login: Some(input.database.spec.credentials_secret.source(key)),
        findings: status.prerequisites.clone(),
        optional_grants: switchover_grant(status),
        unchecked,
        ..Subject::new(Kind::Database, key.to_string())
    }
}

/// An obstacle counts as one more finding.
fn service(resource: &Resource, obstacle: Option<&Summary>, outlook: &Outlook) -> Result<Subject> {
    let preflight = outlook.findings.as_deref();
    let mut findings = Vec::new();
    if let Some(obstacle) = obstacle {
        findings.push(Finding {
            check: obstacle.reason.name().into(),
            object: resource.name.to_string(),
            message: obstacle.message.clone(),
            sql: None,
            blocking: true,
        });
    }
    findings.extend_from_slice(preflight.unwrap_or_default());
    let is_unchecked = preflight.is_none() && obstacle.is_none();
    Ok(Subject {
        login: resource.capture_secret(),
        findings: defused(&findings)?,
        allow_findings: resource.spec.allow_findings.clone(),
        optional_grants: defused(&outlook.snapshot_grants)?,
        unchecked: is_unchecked.then(|| "the database cannot be read".into()),
        ..Subject::new(Kind::Service, resource.key().to_string())
    })
}

fn stray(Stray { resource, database }: &Stray) -> Subject {
    Subject {
        unchecked: Some(printable(&format!("its databaseRef names {database}, which was not found"))),
        ..Subject::new(Kind::Service, printable(&resource.to_string()))
    }
}

/// What is wrong with the whole database is said once, in the database's own entry.
fn is_its_own_fault(obstacle: &Summary, status: &DatabaseStatus) -> bool {
    match obstacle.reason {
        Reason::InvalidSpec => true,
        Reason::DatabaseAbnormal => false,
        _ => status.primary.is_some(),
    }
}

/// Without the ledger, the operator's own service cannot be told from another's.
fn may_be_its_own(input: &Input, status: &DatabaseStatus, resource: &Resource) -> bool {
    let alone = input.resources.iter().filter(|other| other.name == resource.name).count() == 1;
    let exists = status.services.iter().any(|it| it.name == resource.name.0 && it.ownership == Ownership::Unmanaged);
    input.ledger.is_none() && alone && exists && !resource.spec.adopt
}

fn unavailable_secrets(input: &Input) -> Option<String> {
    let mut unavailable = BTreeSet::new();
    for login in input.resources.iter().filter_map(Resource::capture_secret) {
        if !input.knows_secret(&login.secret) {
            unavailable.insert(login.secret);
        }
    }
    if unavailable.is_empty() {
        return None;
    }
    Some(format!("not available, so not checked: Secret {}", few(unavailable, ", ")))
}
