//! What `check` has found, on one screen.

use std::collections::BTreeSet;

use anyhow::Result;
use console::style;

use crate::cli::input::probe::Probe;
use crate::{
    api::{DatabaseStatus, Finding, Kind, Ownership, condition},
    cli::{
        findings::{Report, Subject, is_last_chance, open_gaps, summary},
        input::Input,
        output::{count, defused, duration, lag, paragraph, role, size, table},
    },
    plan::{Inspection, resource::Resource, state::Reason, text::few, world::World},
    yashan::error::Class,
};

/// How many findings of one resource are shown.
const SHOWN: usize = 5;

pub struct Screen<'a> {
    pub status: DatabaseStatus,
    pub report: Report,
    probe: &'a Probe,
    user: String,
    /// Whose a service is, only the ledger says.
    knows_owners: bool,
    remarks: Vec<String>,
}

impl<'a> Screen<'a> {
    pub fn new(input: &Input, world: &World, probe: &'a Probe, mut inspection: Inspection) -> Result<Self> {
        explain_refusals(world, probe, &mut inspection.status);
        let (status, key) = (defused(&inspection.status)?, &world.key);
        let ready = condition(&status.conditions, "Ready").map(|it| it.message.clone()).unwrap_or_default();
        let unchecked = match &probe.dictionary_error {
            _ if status.primary.is_none() => Some(ready),
            error => {
                defused(&error.as_ref().map(|error| format!("the dictionary cannot be read: {}", error.with_fix())))?
            }
        };
        let subject = |kind: Kind, resource: String, findings, unchecked| Subject {
            kind: kind.names().1,
            resource,
            login: None,
            findings,
            allow_findings: Vec::new(),
            omitted: 0,
            unchecked,
        };
        let mut subjects = vec![Subject {
            login: Some(input.database.spec.credentials_secret.source(key)),
            ..subject(Kind::Database, key.to_string(), status.prerequisites.clone(), unchecked)
        }];
        let mut remarks = status.warnings.clone();
        for (resource, outlook) in
            world.resources.iter().filter_map(|it| Some((it, inspection.resources.get(it.key())?)))
        {
            // What is wrong with the whole database is said once, in its own entry.
            let mut obstacle = outlook.obstacle.as_ref().filter(|it| match it.reason {
                Reason::InvalidSpec => true,
                Reason::DatabaseAbnormal => false,
                _ => status.primary.is_some(),
            });
            if obstacle
                .take_if(|it| it.reason == Reason::Conflict && may_be_its_own(input, &status, resource))
                .is_some()
            {
                remarks.push(format!(
                    "the database already has a service {}. YStreamService {} needs adopt: true, unless the operator \
                     created the service for that resource",
                    resource.name,
                    resource.key()
                ));
            }
            let obstacle = obstacle.map(|state| Finding {
                check: state.reason.name().into(),
                object: resource.name.to_string(),
                message: state.message.clone(),
                sql: None,
                blocking: true,
            });
            let unchecked =
                (outlook.findings.is_none() && obstacle.is_none()).then(|| "the database cannot be read".into());
            let findings: Vec<_> = obstacle.into_iter().chain(outlook.findings.iter().flatten().cloned()).collect();
            subjects.push(Subject {
                login: resource.capture_secret(),
                allow_findings: resource.spec.allow_findings.clone(),
                ..subject(Kind::Service, resource.key().to_string(), defused(&findings)?, unchecked)
            });
        }
        for (key, database) in &input.strays {
            let why = defused(&format!("its databaseRef names {database}, which is not in the files"))?;
            subjects.push(subject(Kind::Service, defused(&key.to_string())?, Vec::new(), Some(why)));
        }
        let unseen = input
            .resources
            .iter()
            .filter_map(Resource::capture_secret)
            .map(|it| it.secret)
            .filter(|it| !input.knows_secret(it));
        let unseen = BTreeSet::from_iter(unseen);
        remarks.extend(
            (!unseen.is_empty()).then(|| format!("not available, so not checked: Secret {}", few(unseen, ", "))),
        );
        let report = Report {
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            subjects,
            notes: defused(&input.notes)?,
            open_gaps: input.resources.iter().filter_map(|it| open_gaps(it.key(), &it.status)).collect(),
            last_chance_for_logging: is_last_chance(&status),
        };
        let user = defused(&world.user)?.unwrap_or_else(|| "not confirmed".into());
        Ok(Self { status, report, probe, user, knows_owners: input.ledger.is_some(), remarks: defused(&remarks)? })
    }

    pub fn is_well(&self) -> bool {
        let ready = condition(&self.status.conditions, "Ready").is_some_and(|it| it.status == "True");
        ready && self.report.is_well() && self.unfit().is_empty()
    }

    /// Why each instance that cannot run services cannot. With no primary, the database's own entry says it all.
    pub fn unfit(&self) -> Vec<String> {
        self.status
            .instances
            .iter()
            .filter(|_| self.status.primary.is_some())
            .filter_map(|it| it.message.clone())
            .collect()
    }

    pub fn text(&self) -> String {
        let Self { status, report, probe, .. } = self;
        let state = match condition(&status.conditions, "Ready") {
            Some(ready) if ready.status != "True" => style(ready.reason.as_str()).red(),
            _ => style("Connected").green(),
        };
        let slots = status.slots.as_ref().map(|slots| format!("{slots} slots"));
        let facts: String =
            [&status.deployment, &status.version, &slots].into_iter().flatten().map(|it| format!("  {it}")).collect();
        let title = style(format!("Database {}/{}", report.namespace, report.name)).bold();
        let mut text = format!("{title}  {state}{facts}\nUser {}, {}\n\n{}", self.user, probe.driver, self.instances());
        if !status.services.is_empty() {
            text += &format!("\n{}", self.services());
        }
        text += &format!("\n{}", report.text(SHOWN));
        text.extend(self.remarks.iter().map(|remark| paragraph(0, &format!("Note: {remark}."))));
        let verdict = match self.unfit().len() {
            0 => summary(std::slice::from_ref(report)),
            number if report.is_well() => format!("{} cannot run services.", count(number, "instance")),
            number => {
                format!("{} cannot run services. {}", count(number, "instance"), summary(std::slice::from_ref(report)))
            }
        };
        format!("{text}\n{verdict}")
    }

    fn instances(&self) -> String {
        let instances = &self.status.instances;
        let rows = instances.iter().zip(&self.probe.transcripts).map(|(it, transcript)| {
            let role = match transcript.error.as_ref().map(|error| error.class) {
                Some(Class::Rejected) => style("Login refused").red().to_string(),
                Some(Class::Withheld | Class::Driver) => style("Not tried").yellow().to_string(),
                Some(Class::Busy) => style("Not open").yellow().to_string(),
                _ => role(it),
            };
            [
                it.name.clone(),
                transcript.address.clone(),
                role,
                it.node_id.clone().unwrap_or_default(),
                lag(it.lag_seconds),
            ]
        });
        let text = table(["INSTANCE", "ADDRESS", "ROLE", "NODE_ID", "LAG"], rows.collect());
        // With no primary, or an ABNORMAL one, the database's own entry below gives the cause.
        let ready = condition(&self.status.conditions, "Ready").filter(|it| {
            self.status.primary.is_some() && it.status != "True" && it.reason != Reason::DatabaseAbnormal.name()
        });
        let problems = ready.map(|it| it.message.clone()).into_iter().chain(self.unfit());
        text + &problems.map(|it| paragraph(2, &style(it).yellow().to_string())).collect::<String>()
    }

    fn services(&self) -> String {
        let rows = self.status.services.iter().map(|it| {
            let held = it.held_archives.as_ref();
            let owner = match (it.ownership, &it.owner) {
                (Ownership::Managed, Some(owner)) => owner.clone(),
                (Ownership::Unmanaged, _) if !self.knows_owners => String::new(),
                (ownership, _) => format!("{ownership:?}"),
            };
            [
                it.name.clone(),
                it.server_status.clone(),
                it.instance.clone().unwrap_or_default(),
                held.map_or("unknown".into(), |held| size(held.bytes)),
                held.map(|held| duration(held.restart_age_seconds)).unwrap_or_default(),
                owner,
            ]
        });
        let owner = if self.knows_owners { "OWNER" } else { "" };
        table(["SERVICE", "STATUS", "INSTANCE", "HELD ARCHIVES", "POSITION AGE", owner], rows.collect())
    }
}

/// Without the ledger, the operator's own service cannot be told from another's.
fn may_be_its_own(input: &Input, status: &DatabaseStatus, resource: &Resource) -> bool {
    let alone = input.resources.iter().filter(|other| other.name == resource.name).count() == 1;
    let exists = status.services.iter().any(|it| it.name == resource.name.0 && it.ownership == Ownership::Unmanaged);
    input.ledger.is_none() && alone && exists && !resource.spec.adopt
}

/// The operator's words for a refused login speak of its next try, and here there is none.
fn explain_refusals(world: &World, probe: &Probe, status: &mut DatabaseStatus) {
    for (instance, transcript) in status.instances.iter_mut().zip(&probe.transcripts) {
        let name = &instance.name;
        instance.message = Some(match transcript.error.as_ref().map(|error| (error.class, error)) {
            Some((Class::Rejected, error)) if world.rejections.is_none() => format!(
                "{name} refuses a login that another instance accepts. It may be in MOUNT, or may not have replayed a new password yet ({error})"
            ),
            Some((Class::Rejected, error)) => format!("{name} refused the login ({error})"),
            _ => continue,
        });
    }
    let refusals: Vec<_> = probe.refused().collect();
    let Some((_, error)) = refusals.last() else { return };
    let cost = format!(
        "{} failed in this run. The account is locked after ten failures in a row, or five under some policies",
        count(refusals.len(), "login")
    );
    let message = format!(
        "{} refused the login: {}. {cost}",
        few(refusals.iter().map(|(it, _)| &it.name), ", "),
        error.with_fix()
    );
    for condition in status.conditions.iter_mut().filter(|it| it.status == "True" || it.type_ == "Ready") {
        if condition.reason == Reason::CredentialsRejected.name() {
            condition.message.clone_from(&message);
        }
    }
}
