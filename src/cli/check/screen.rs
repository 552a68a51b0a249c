//! What `check` has found, on one screen.

use std::slice;

use anyhow::Result;
use console::style;

use super::report;
use crate::{
    api::{DatabaseStatus, InstanceStatus, ListedService, Ownership},
    cli::{
        findings::{Report, summary},
        input::{
            Input,
            probe::{Probe, Transcript},
        },
        output::{count, defused, duration, headline_facts, lag, paragraph, printable, role, size, table},
        statuses::{is_true, not_ready},
    },
    plan::{predict::check::Inspection, state::Reason, world::World},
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
}

impl<'a> Screen<'a> {
    pub fn new(input: &Input, world: &World, probe: &'a Probe, mut inspection: Inspection) -> Result<Self> {
        explain_refusals(world, probe, &mut inspection.status);
        let status = defused(&inspection.status)?;
        let report = report::gather(input, probe, &inspection, &status)?;
        let user = printable(world.user.as_deref().unwrap_or("not confirmed"));
        Ok(Self { status, report, probe, user, knows_owners: input.ledger.is_some() })
    }

    pub fn is_well(&self) -> bool {
        is_true(&self.status.conditions, "Ready") && self.report.is_well() && self.unfit().is_empty()
    }

    /// Why each instance that cannot run services cannot. With no primary, the database's own entry says it all.
    pub fn unfit(&self) -> Vec<String> {
        if self.status.primary.is_none() {
            return Vec::new();
        }
        self.status.instances.iter().filter_map(|instance| instance.message.clone()).collect()
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}\nUser {}, {}\n\n", self.title(), self.user, self.probe.driver);
        text += &self.instances();
        if !self.status.services.is_empty() {
            text += &format!("\n{}", self.services());
        }
        text += &format!("\n{}", self.report.text(SHOWN));
        format!("{text}\n{}", self.verdict())
    }

    fn title(&self) -> String {
        let status = &self.status;
        let name = style(format!("Database {}/{}", self.report.namespace, self.report.name)).bold();
        let state = match not_ready(&status.conditions) {
            Some(ready) => style(ready.reason.as_str()).red(),
            None => style("Connected").green(),
        };
        let facts = headline_facts(status.deployment.as_deref(), status.version.as_deref(), status.slots.as_deref());
        format!("{name}  {state}{facts}")
    }

    fn verdict(&self) -> String {
        let findings = summary(slice::from_ref(&self.report));
        match self.unfit().len() {
            0 => findings,
            unfit if self.report.is_well() => format!("{} cannot run services.", count(unfit, "instance")),
            unfit => format!("{} cannot run services. {findings}", count(unfit, "instance")),
        }
    }

    fn instances(&self) -> String {
        let instances = self.status.instances.iter().zip(&self.probe.transcripts);
        let rows = instances.map(|(instance, transcript)| instance_cells(instance, transcript));
        let mut text = table(["INSTANCE", "ADDRESS", "ROLE", "NODE_ID", "LAG"], rows.collect());

        let mut problems = self.unfit();
        // With no primary, or an ABNORMAL one, the database's own entry below gives the cause.
        if let Some(ready) = not_ready(&self.status.conditions)
            && self.status.primary.is_some()
            && ready.reason != Reason::DatabaseAbnormal.name()
        {
            problems.insert(0, ready.message.clone());
        }
        for problem in problems {
            text += &paragraph(2, &style(problem).yellow().to_string());
        }
        text
    }

    fn services(&self) -> String {
        let rows = self.status.services.iter().map(|service| self.service_cells(service));
        let owner = if self.knows_owners { "OWNER" } else { "" };
        table(["SERVICE", "STATUS", "INSTANCE", "HELD ARCHIVES", "POSITION AGE", owner], rows.collect())
    }

    fn service_cells(&self, service: &ListedService) -> [String; 6] {
        let held = service.held_archives.as_ref();
        let owner = match (service.ownership, &service.owner) {
            (Ownership::Managed, Some(owner)) => owner.clone(),
            (Ownership::Unmanaged, _) if !self.knows_owners => String::new(),
            (ownership, _) => format!("{ownership:?}"),
        };
        [
            service.name.clone(),
            service.server_status.clone(),
            service.instance.clone().unwrap_or_default(),
            held.map_or("unknown".into(), |held| size(held.bytes)),
            held.map(|held| duration(held.restart_age_seconds)).unwrap_or_default(),
            owner,
        ]
    }
}

fn instance_cells(instance: &InstanceStatus, transcript: &Transcript) -> [String; 5] {
    let role = match transcript.error.as_ref().map(|error| error.class) {
        Some(Class::Rejected) => style("Login refused").red().to_string(),
        Some(Class::Withheld | Class::Driver) => style("Not tried").yellow().to_string(),
        Some(Class::Busy) => style("Not open").yellow().to_string(),
        _ => role(instance),
    };
    let node_id = instance.node_id.clone().unwrap_or_default();
    [instance.name.clone(), transcript.address.clone(), role, node_id, lag(instance.lag_seconds)]
}

/// The operator's words for a refused login speak of its next try, and here there is none.
fn explain_refusals(world: &World, probe: &Probe, status: &mut DatabaseStatus) {
    let accepted_elsewhere = world.rejections.is_none();
    for (instance, transcript) in status.instances.iter_mut().zip(&probe.transcripts) {
        let Some(error) = transcript.refusal() else { continue };
        let name = &instance.name;
        instance.message = Some(if accepted_elsewhere {
            format!(
                "{name} refuses a login that another instance accepts. It may be in MOUNT, or may not have replayed a \
                 new password yet ({error})"
            )
        } else {
            format!("{name} refused the login ({error})")
        });
    }
    let Some(message) = refusal(probe) else { return };
    for condition in &mut status.conditions {
        let gives_the_cause = condition.type_ == "Ready" || condition.status == "True";
        if gives_the_cause && condition.reason == Reason::CredentialsRejected.name() {
            condition.message = message.clone();
        }
    }
}

/// `None` if no login was refused.
fn refusal(probe: &Probe) -> Option<String> {
    let refused = probe.transcripts.iter().find(|transcript| transcript.refusal().is_some())?;
    Some(format!(
        "{} refused the login: {}. The account is locked after ten failures in a row, or five under some policies",
        refused.name,
        refused.refusal()?.with_fix()
    ))
}
