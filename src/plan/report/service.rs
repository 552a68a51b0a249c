//! A YStreamService's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{conditions::Conditions, freshness::observed_refresh, gaps, heartbeat, retention};
use crate::{
    api::{HistoryEntry, RESTART, ServiceStatus, condition},
    plan::{
        children,
        facts::{Facts, preflight},
        ledger::{Admits, Entry, Life},
        memory::Findings,
        pending::PendingSteps,
        resource::Resource,
        state::{Reason, Standing, State},
        step::{Notice, Subject},
        text::{cut, plain, whole},
    },
    yashan::{
        error::{Class, DbError},
        view::{Row, Status},
    },
};

pub fn status(
    facts: &Facts,
    resource: &Resource,
    planned: State,
    preview: Option<&PendingSteps>,
) -> (ServiceStatus, Vec<Notice>) {
    let old = &resource.status;
    let suspended = planned.reason == Reason::Suspended;
    let state = match preview.filter(|_| suspended && !resource.meta.deleting) {
        Some(PendingSteps { steps, state: Some(state) }) if steps.is_empty() => state.clone(),
        Some(_) => {
            State { message: format!("{}, so the steps in status.pendingSteps wait", planned.message), ..planned }
        }
        None => planned,
    };
    let mut conditions = Conditions::new(&resource.meta, &old.conditions, facts.wall);
    conditions.summarise(&state);
    // Argo CD shows no status of a deleted resource, but it does show the events.
    let waits = resource.meta.deleting && matches!(state.standing, Standing::Waiting | Standing::Stalled);
    if waits
        && conditions.notices.is_empty()
        && condition(&old.conditions, "Ready").is_none_or(|it| it.message != state.message)
    {
        conditions.notify(true, state.reason, &state.message);
    }
    let (names, claim) = (&resource.children, facts.claim_of(resource));
    let mut status = ServiceStatus {
        observed_generation: resource.meta.generation,
        server_name: Some(resource.name.to_string()),
        // These two outlive the service, as the last witness if the ledger is lost.
        start_scn: old.start_scn.clone(),
        incarnation: old.incarnation,
        pod_name: resource.spec.capture.as_ref().map(|_| names.pod.name.clone()),
        config_map_name: Some(names.config_map.name.clone()),
        service_name: resource.spec.children.service.then(|| names.service.name.clone()),
        label: Some(names.label.clone()),
        pending_steps: preview.map(|preview| preview.steps.clone()).unwrap_or_default(),
        observed_refresh: observed_refresh(
            facts,
            &resource.meta,
            facts.allows(resource) && !resource.meta.deleting,
            &old.observed_refresh,
        ),
        observed_restart: match resource.meta.annotation(RESTART) {
            Some(value) if claim.is_some_and(|claim| claim.restart == resource.restart()) => Some(value.into()),
            _ => old.observed_restart.clone(),
        },
        history: claim.map_or_else(|| old.history.clone(), |claim| claim.history.entries.iter().map(entry).collect()),
        ..ServiceStatus::default()
    };
    let admits = claim.filter(|claim| matches!(claim.life, Life::Live(_))).and_then(|claim| claim.admits.as_ref());
    status.connect_user = admits.map(|admits| admits.spelled().into());
    if admits == Some(&Admits::Anyone) && resource.spec.capture.is_some() && resource.spec.connect_user.is_none() {
        status.warnings.push(format!(
            "{} was created for any user, so another client could take changes from the capture pod. Only a new \
             incarnation limits it to the pod's user. To accept this, set spec.connectUser: \"*\"",
            resource.name
        ));
    }
    status.warnings.extend(resource.move_to().and_then(Result::err));
    if facts.allows(resource) {
        status.warnings.extend(children::advice::warnings(resource, facts.spec, facts.client_secret(resource)));
    }
    let mending = facts.failure(&Subject::Pod(resource.meta.id.uid.clone())).filter(|it| !it.is_passing());
    status.warnings.extend(mending.filter(|_| facts.needs_mending(resource)).map(|failure| {
        cut(&format!("pod {} still runs, but the operator cannot update its metadata or its trimmed Secret; check the operator's permissions: {}", names.pod.name, failure.fault), 1024)
    }));
    let namesake = facts.primary().and_then(|primary| primary.view.service(&resource.name));
    let row = namesake.filter(|row| facts.owner(row).is_some_and(|owner| owner.key() == resource.key()));
    gaps::report(facts, resource, row, &state, &mut status, &mut conditions);
    match facts.primary().filter(|_| facts.allows(resource) || claim.is_some()) {
        Some(_) => {
            match row {
                Some(row) => describe(facts, resource, row, &mut status, &mut conditions),
                None => drop(conditions.set(
                    "Started",
                    Some(false),
                    Reason::NotCreated,
                    "this resource has no service in the database",
                )),
            }
            let findings = facts.seen(&resource.meta).and_then(|seen| seen.findings.as_deref());
            tables(findings, old, &mut status, &mut conditions);
        }
        None if claim.is_some() => {
            conditions.set("Started", None, Reason::Unobserved, "the database's services cannot be read now");
            conditions.set("ClientAttached", None, Reason::Unobserved, "the database's services cannot be read now");
            conditions.keep("RetentionHealthy");
            tables(None, old, &mut status, &mut conditions);
            if resource.spec.heartbeat {
                conditions.set("UpToDate", None, Reason::Unobserved, "the database's services cannot be read now");
            }
            (status.instance, status.position) = (old.instance.clone(), old.position.clone());
            status.figures_at.clone_from(&old.figures_at);
        }
        None => {}
    }
    status.phase = Some(phase(resource, &state, suspended, &status).into());
    status.warnings.iter_mut().for_each(|warning| *warning = plain(warning));
    status.conditions = conditions.list;
    (status, conditions.notices)
}

fn entry(Entry { at, scn, event, message }: &Entry) -> HistoryEntry {
    HistoryEntry { at: Time(*at), scn: scn.map(String::from), event: format!("{event:?}"), message: message.clone() }
}

fn phase(resource: &Resource, state: &State, suspended: bool, status: &ServiceStatus) -> &'static str {
    match (state.standing, state.reason) {
        _ if resource.meta.deleting => "Deleting",
        _ if suspended => "Suspended",
        (Standing::Ready, Reason::Running) => "Running",
        (Standing::Ready, _) => "Stopped",
        (_, Reason::Expired) => "Expired",
        (Standing::Stalled, _) => "Stalled",
        (_, Reason::Maintenance) => "Maintenance",
        _ if status.incarnation.is_none() && status.server_status.is_none() => "Pending",
        _ => "Progressing",
    }
}

fn describe(facts: &Facts, resource: &Resource, row: &Row, status: &mut ServiceStatus, conditions: &mut Conditions) {
    let (Some(claim), Ok(primary)) = (facts.claim_of(resource), &facts.topology.primary) else { return };
    let instance = facts.locate(row);
    let runner = facts.runner(row);
    let own = runner.and_then(|it| it.view.same(row));
    let running = runner.is_some_and(|it| it.attached(row));
    status.server_status = Some(if running { Status::Running } else { row.status }.name().into());
    status.instance = instance.map(Into::into);
    status.start_scn = Some(row.start_scn.to_string());
    status.incarnation = claim.offered.then_some(claim.incarnation).or(status.incarnation);
    status.position = Some(row.applied.clone()).filter(|position| !position.is_empty());
    (status.acknowledged_age_seconds, status.figures_at) = (facts.acknowledged_age(row), Some(Time(whole(facts.wall))));
    status.lag_seconds =
        own.filter(|_| running).and_then(|own| own.capture_scn).map(|scn| primary.view.scn.seconds_since(scn));
    status.instance_lag_seconds = runner.and_then(|it| it.lag()).map(|lag| lag.as_secs_f64());
    status.held_archives = facts.assessments.get(&row.name).and_then(|assessment| assessment.held.clone());
    status.idle_since = facts.ledger.service(row).and_then(|it| it.usage.idle_since).map(|since| Time(whole(since)));

    match (row.started(), instance) {
        (true, Some(instance)) => {
            conditions.set("Started", Some(true), Reason::Started, &format!("started on {instance}"))
        }
        (true, None) => {
            conditions.set("Started", Some(true), Reason::Started, &format!("started on node {}", row.node_id))
        }
        (false, _) => {
            conditions.set("Started", Some(false), Reason::Stopped, &format!("the service is {}", row.status.name()))
        }
    };
    let last_error = own
        .filter(|own| !own.error.is_empty())
        .map(|own| format!("; the last error was: {}", own.error))
        .unwrap_or_default();
    match runner {
        None if row.started() => {
            conditions.set("ClientAttached", None, Reason::Unobserved, "the service's instance cannot be read now")
        }
        Some(_) if running && claim.start_point.may_be_in_test() => {
            conditions.set("ClientAttached", Some(false), Reason::Verifying, "TEST is running")
        }
        Some(runner) if running => conditions.set(
            "ClientAttached",
            Some(true),
            Reason::Attached,
            &format!("a client is attached to {}", runner.name),
        ),
        _ if !row.started() => conditions.set(
            "ClientAttached",
            Some(false),
            Reason::NoClient,
            "no client can attach until the service is started",
        ),
        _ => conditions.set(
            "ClientAttached",
            Some(false),
            Reason::NoClient,
            &format!(
                "no client is attached; a client that takes a snapshot attaches only after the snapshot{last_error}"
            ),
        ),
    };
    if let Some((healthy, reason, message)) = retention::health(facts, resource, row) {
        conditions.watch("RetentionHealthy", healthy, reason, &message);
    }
    heartbeat::up_to_date(facts, resource, row, conditions);
    if claim.start_asked.is_some() && claim.operator_chose_start && claim.incarnation >= resource.spec.incarnation {
        let why = "spec.startScn is not used, because the service began at another point. To start from \
                   spec.startScn, raise spec.incarnation, which drops the service and loses its position";
        status.warnings.push(why.into());
    }
    // A client that has crashed leaves an error too, which needs nobody. The known faults stall the service.
    let error = own.filter(|own| !own.error.is_empty()).map(|own| DbError::from_driver(0, &own.error));
    if let Some((error, runner)) = error.filter(|it| it.class != Class::NoAnswer || it.code.is_none()).zip(runner) {
        let message = format!(
            "{} reports an error on {}, which is shown until the service's next start: {}",
            row.name,
            runner.name,
            error.with_fix()
        );
        status.warnings.push(cut(&message, 1024));
    }
    let unknown_link = runner.filter(|it| !it.cut_off()).and_then(|it| it.link_problem());
    status
        .warnings
        .extend(unknown_link.map(|why| format!("{why}. The service keeps running, but may receive no changes")));
    if !resource.spec.children.service {
        return;
    }
    let instances = &facts.spec.instances;
    if instances.iter().any(|other| other.port != instances[0].port) {
        status.warnings.push(format!(
            "the instances' ports differ, and a DNS name does not include a port. A client of Service {} needs a new \
             port when the service moves",
            resource.children.service.name
        ));
    }
    if let Some(address) = instance.and_then(|name| facts.spec.instance(name)).and_then(children::unpublishable) {
        status.warnings.push(format!(
            "Service {} has no endpoint, because Kubernetes does not accept {address} as an endpoint",
            resource.children.service.name
        ));
    }
}

fn tables(findings: Option<&Findings>, old: &ServiceStatus, status: &mut ServiceStatus, conditions: &mut Conditions) {
    let Some(findings) = findings else {
        (status.findings, status.finding_count) = (old.findings.clone(), old.finding_count);
        return conditions.keep("TablesCapturable");
    };
    status.findings.clone_from(&findings.listed);
    status.finding_count = i64::try_from(findings.count).ok().filter(|count| *count > 0);
    if findings.faults > 0 {
        let rest = if findings.faults > findings.first_faults.len() {
            format!(". {} findings in total; see status.findings", findings.count)
        } else {
            String::new()
        };
        conditions.watch(
            "TablesCapturable",
            Some(false),
            Reason::NotCapturable,
            &format!("{}{rest}", preflight::summary(&findings.first_faults, 0)),
        );
    } else if findings.unchecked.is_empty() {
        conditions.set("TablesCapturable", Some(true), Reason::Capturable, "every table in scope can be captured");
    } else {
        conditions.watch("TablesCapturable", None, Reason::NotChecked, &preflight::summary(&findings.unchecked, 0));
    }
}
