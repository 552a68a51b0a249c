//! A YStreamService's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    conditions::{Conditions, Verdict},
    gaps, heartbeat, observed_refresh, retention, warnings,
};
use crate::{
    api::{HistoryEntry, RESTART, ServiceStatus, condition},
    plan::{
        explain::Summary,
        facts::{Facts, Instance, preflight},
        ledger::{Claim, Entry, Life},
        memory::Findings,
        resource::Resource,
        state::{Reason, Standing, State},
        step::Notice,
        text::whole,
    },
    yashan::{
        names::ServerName,
        view::{Row, Status},
    },
};

const TABLES_CAPTURABLE: &str = "TablesCapturable";

/// What a suspended resource would have done.
pub struct PendingSteps {
    /// The lines of `status.pendingSteps`.
    pub steps: Vec<String>,
    /// One of them replaces the pod, and not because the service is stopped.
    pub pod_is_outdated: bool,
    /// Where it would stand after them.
    pub state: Option<State>,
}

pub fn status(
    facts: &Facts,
    resource: &Resource,
    state: &State,
    pending: Option<PendingSteps>,
) -> (ServiceStatus, Vec<Notice>) {
    let old = &resource.status;
    let claim = facts.claim_of(resource);
    let namesake = facts.primary().and_then(|primary| primary.view.service(&resource.name));
    let row = namesake.filter(|row| claim.is_some_and(|claim| claim.is_on(row)));

    let summary = summary(resource, state, pending.as_ref());
    let mut conditions = Conditions::new(&resource.meta, &old.conditions, facts.wall);
    conditions.summarise(&summary);
    tell_of_deletion(resource, &summary, &mut conditions);

    let mut status = names_and_records(facts, resource, claim);
    if let Some(pending) = pending {
        status.pending_steps = pending.steps;
        status.pod_outdated = pending.pod_is_outdated.then_some(true);
    }
    status.warnings = warnings::of_resource(facts, resource, row);
    status.gaps = gaps::listed(facts, resource);
    gaps::conditions(facts, resource, row, summary.reason, &status.gaps, &mut conditions);

    match (facts.primary(), claim) {
        (Some(primary), _) if claim.is_some() || facts.resources.allows(resource) => {
            if let (Some(claim), Some(row)) = (claim, row) {
                add_figures(facts, primary, claim, row, &mut status);
                add_conditions(facts, resource, claim, row, &mut conditions);
            } else {
                conditions
                    .set("Started", Verdict::no(Reason::NotCreated, "this resource has no service in the database"));
            }
            add_findings(facts.findings(resource), old, &mut status, &mut conditions);
        }
        (None, Some(_)) => keep_what_was_seen(resource, &mut status, &mut conditions),
        _ => {}
    }
    status.phase = Some(phase(resource, state, &summary, &status).into());
    status.conditions = conditions.list;
    (status, conditions.notices)
}

/// A suspended resource that has nothing to do stands where it would without `suspend`.
fn summary(resource: &Resource, state: &State, pending: Option<&PendingSteps>) -> Summary {
    let mut summary = Summary::of(state);
    if summary.reason == Reason::Suspended
        && !resource.meta.deleting
        && let Some(pending) = pending
    {
        match &pending.state {
            Some(unsuspended) if pending.steps.is_empty() => return Summary::of(unsuspended),
            _ => summary.message += ", so the steps in status.pendingSteps wait",
        }
    }
    summary
}

/// Argo CD shows no status of a deleted resource, but it does show the events. So each new message gets one.
fn tell_of_deletion(resource: &Resource, summary: &Summary, conditions: &mut Conditions) {
    let is_shown =
        condition(&resource.status.conditions, "Ready").is_some_and(|ready| ready.message == summary.message);
    if resource.meta.deleting && summary.standing.is_blocked() && conditions.notices.is_empty() && !is_shown {
        conditions.warn(summary.reason, &summary.message);
    }
}

/// The part that needs no database.
fn names_and_records(facts: &Facts, resource: &Resource, claim: Option<&Claim>) -> ServiceStatus {
    let Resource { meta, spec, status: old, children: names, .. } = resource;
    let is_checked = facts.resources.allows(resource) && !meta.deleting;
    let live = claim.filter(|claim| matches!(claim.life, Life::Live(_)));
    ServiceStatus {
        observed_generation: meta.generation,
        server_name: Some(resource.name.to_string()),
        // These two outlive the service, as the last witness if the ledger is lost.
        start_scn: old.start_scn.clone(),
        incarnation: old.incarnation,
        pod_name: spec.capture.is_some().then(|| names.pod.name.clone()),
        config_map_name: Some(names.config_map.name.clone()),
        service_name: spec.children.service.then(|| names.service.name.clone()),
        label: Some(names.label.clone()),
        connect_user: live.and_then(|claim| claim.admits.as_ref()).map(|admits| admits.spelled().into()),
        observed_refresh: observed_refresh(facts, meta, is_checked, &old.observed_refresh),
        observed_restart: match meta.annotation(RESTART) {
            Some(value) if claim.is_some_and(|claim| claim.restart == resource.restart()) => Some(value.into()),
            _ => old.observed_restart.clone(),
        },
        history: match claim {
            Some(claim) => claim.history.entries.iter().map(entry).collect(),
            None => old.history.clone(),
        },
        ..ServiceStatus::default()
    }
}

/// What the ledger still has of the status of a resource that is gone.
pub fn of_deleted(name: &ServerName, claim: &Claim) -> ServiceStatus {
    ServiceStatus {
        server_name: Some(name.to_string()),
        history: claim.history.entries.iter().map(entry).collect(),
        gaps: claim.gaps.open.iter().map(|gap| gaps::published(gap, &claim.owner)).collect(),
        ..ServiceStatus::default()
    }
}

fn entry(Entry { at, scn, event, message }: &Entry) -> HistoryEntry {
    HistoryEntry { at: Time(*at), scn: scn.map(String::from), event: format!("{event:?}"), message: message.clone() }
}

fn phase(resource: &Resource, state: &State, summary: &Summary, status: &ServiceStatus) -> &'static str {
    if resource.meta.deleting {
        return "Deleting";
    }
    if state.reason() == Reason::Suspended {
        return "Suspended";
    }
    let has_had_service = status.incarnation.is_some() || status.server_status.is_some();
    match (summary.standing, summary.reason) {
        (Standing::Ready, Reason::Running) => "Running",
        (Standing::Ready, _) => "Stopped",
        (_, Reason::Expired) => "Expired",
        (Standing::Stalled, _) => "Stalled",
        (_, Reason::Maintenance) => "Maintenance",
        _ if has_had_service => "Progressing",
        _ => "Pending",
    }
}

fn add_figures(facts: &Facts, primary: Instance, claim: &Claim, row: &Row, status: &mut ServiceStatus) {
    let runner = facts.runner(row);
    let attached_to = runner.filter(|runner| runner.attached(row));
    let parsed_up_to = attached_to.and_then(|runner| runner.view.same(row)?.capture_scn);
    status.server_status = Some(if attached_to.is_some() { Status::Running } else { row.status }.name().into());
    status.instance = facts.locate(row).map(Into::into);
    status.start_scn = Some(row.start_scn.to_string());
    if claim.offered {
        status.incarnation = Some(claim.incarnation);
    }
    status.position = Some(row.applied.clone()).filter(|position| !position.is_empty());
    status.acknowledged_age_seconds = facts.acknowledged_age(row);
    status.figures_at = Some(Time(whole(facts.wall)));
    status.lag_seconds = parsed_up_to.map(|scn| primary.view.scn.seconds_since(scn));
    status.instance_lag_seconds = runner.and_then(Instance::lag).map(|lag| lag.as_secs_f64());
    status.held_archives = facts.service(row).and_then(|service| service.assessment.held.clone());
    status.idle_since =
        facts.ledger.service(row).and_then(|record| record.usage.idle_since).map(|since| Time(whole(since)));
}

fn add_conditions(facts: &Facts, resource: &Resource, claim: &Claim, row: &Row, conditions: &mut Conditions) {
    conditions.set("Started", started(facts, row));
    conditions.set("ClientAttached", client_attached(facts, claim, row));
    if let Some(verdict) = retention::of_service(facts, resource, row) {
        conditions.watch("RetentionHealthy", verdict);
    }
    heartbeat::up_to_date(facts, resource, row, conditions);
}

fn started(facts: &Facts, row: &Row) -> Verdict {
    if !row.started() {
        return Verdict::no(Reason::Stopped, format!("the service is {}", row.status.name()));
    }
    match facts.locate(row) {
        Some(instance) => Verdict::yes(Reason::Started, format!("started on {instance}")),
        None => Verdict::yes(Reason::Started, format!("started on node {}", row.node_id)),
    }
}

fn client_attached(facts: &Facts, claim: &Claim, row: &Row) -> Verdict {
    if !row.started() {
        return Verdict::no(Reason::NoClient, "no client can attach until the service is started");
    }
    let Some(runner) = facts.runner(row) else {
        return Verdict::unknown(Reason::Unobserved, "the service's instance cannot be read now");
    };
    if runner.attached(row) && claim.start_point.may_be_in_test() {
        return Verdict::no(Reason::Verifying, "TEST is running");
    }
    if runner.attached(row) {
        return Verdict::yes(Reason::Attached, format!("a client is attached to {}", runner.name));
    }
    let mut message = match facts.ledger.service(row).and_then(|record| record.client_left_at) {
        Some(at) => format!("no client has been seen since {}", whole(at)),
        None if row.acknowledged() > Some(row.start_scn) => "no client is attached".into(),
        None => "no client is attached; a client that takes a snapshot attaches only after the snapshot".into(),
    };
    if let Some(own) = runner.view.same(row).filter(|own| !own.error.is_empty()) {
        message += &format!("; the last error was: {}", own.error);
    }
    Verdict::no(Reason::NoClient, message)
}

/// For a resource that has a claim, while no primary can be read.
fn keep_what_was_seen(resource: &Resource, status: &mut ServiceStatus, conditions: &mut Conditions) {
    let old = &resource.status;
    let unobserved = || Verdict::unknown(Reason::Unobserved, "the database's services cannot be read now");
    conditions.set("Started", unobserved());
    conditions.set("ClientAttached", unobserved());
    conditions.keep("RetentionHealthy");
    add_findings(None, old, status, conditions);
    if resource.spec.heartbeat {
        conditions.set("UpToDate", unobserved());
    }
    status.instance.clone_from(&old.instance);
    status.position.clone_from(&old.position);
    status.figures_at.clone_from(&old.figures_at);
}

fn add_findings(
    findings: Option<&Findings>,
    old: &ServiceStatus,
    status: &mut ServiceStatus,
    conditions: &mut Conditions,
) {
    let Some(findings) = findings else {
        status.findings.clone_from(&old.findings);
        status.finding_count = old.finding_count;
        status.snapshot_grants.clone_from(&old.snapshot_grants);
        return conditions.keep(TABLES_CAPTURABLE);
    };
    status.findings.clone_from(&findings.listed);
    status.snapshot_grants.clone_from(&findings.snapshot_grants);
    status.finding_count = i64::try_from(findings.count).ok().filter(|count| *count > 0);
    conditions.watch(TABLES_CAPTURABLE, tables_capturable(findings));
}

fn tables_capturable(findings: &Findings) -> Verdict {
    if !findings.faults.is_empty() {
        Verdict::no(Reason::NotCapturable, preflight::summary(&findings.faults.first, findings.faults.more))
    } else if findings.unchecked.is_empty() {
        Verdict::yes(Reason::Capturable, "every table in scope can be captured")
    } else {
        Verdict::unknown(Reason::NotChecked, preflight::summary(&findings.unchecked, 0))
    }
}
