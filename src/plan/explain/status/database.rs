//! A YashanDatabase's status.

use std::cmp::Reverse;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::SignedDuration};
use serde_json::json;

use super::{
    conditions::{Conditions, Verdict},
    heartbeat, observed_refresh, retention, warnings,
};
use crate::{
    api::{ABANDON, Archives, Database, DatabaseStatus, Finding, InstanceStatus, Key, ListedService},
    clock::shifted,
    plan::{
        checks::BACK_TO_NORMAL,
        explain::{self, Summary, dropping, instance},
        facts::{Facts, Fate, Instance, archives, preflight},
        names::Names,
        state::Reason,
        step::Notice,
        text::{few, plain, whole},
    },
    yashan::{
        SLOTS,
        names::ServerName,
        view::{Row, Status, View},
    },
};

pub fn status(facts: &Facts, database: &Database) -> (DatabaseStatus, Vec<Notice>) {
    let old = &database.status;
    let mut conditions = Conditions::new(&database.meta, &old.conditions, facts.wall);
    conditions.summarise(&summary(facts));
    let any_view = facts.primary().or(facts.topology.seen.first().copied()).map(|instance| instance.view);
    let mut status = DatabaseStatus {
        observed_generation: database.meta.generation,
        version: any_view.map(|view| view.version.clone()).or(old.version.clone()),
        operator_version: Some(env!("CARGO_PKG_VERSION").into()),
        mode: any_view.map(|view| view.settings.naming.mode).or(facts.topology.mode_in_errors()).or(old.mode),
        separation_of_duties: any_view.map(|view| view.settings.separate_duties).or(old.separation_of_duties),
        user: facts.dictionary.login.map(|_| facts.dictionary.operator.clone()),
        deployment: any_view.map(|view| deployment(view).into()).or(old.deployment.clone()),
        database_id: claimed_id(facts, any_view, old),
        instances: facts.topology.names().map(|name| instance_status(facts, name)).collect(),
        ledger: Some(Names::ledger(facts.database.key).name),
        observed_refresh: observed_refresh(facts, &database.meta, true, &old.observed_refresh),
        warnings: warnings::of_database(facts, &database.meta),
        ..DatabaseStatus::default()
    };
    match facts.primary() {
        Some(primary) => describe(facts, primary, old, &mut status, &mut conditions),
        None => {
            status.prerequisites.extend(preflight::access(facts));
            conditions.keep("PrerequisitesMet");
            conditions.keep("RetentionHealthy");
        }
    }
    let forecast = archives::forecast(facts);
    retention::archive_room(facts, forecast.as_ref(), &mut conditions);
    let in_seconds = |seconds| Time(whole(shifted(facts.wall, SignedDuration::from_secs(seconds))));
    status.archives = forecast.map(|forecast| Archives {
        held_bytes: forecast.held,
        bytes_per_hour: forecast.per_hour,
        capacity_bytes: forecast.capacity.map(|capacity| capacity.size().0.try_into().unwrap_or(i64::MAX)),
        clean_up: facts.primary().and_then(|primary| primary.view.settings.clean_up).map(retention::clean_up),
        full_at: forecast.seconds_left.map(in_seconds),
    });
    heartbeat::health(facts, &mut conditions);
    status.conditions = conditions.list;
    (status, conditions.notices)
}

fn deployment(view: &View) -> &'static str {
    if view.settings.shared_nothing == Some(true) {
        "SharedNothing"
    } else if view.settings.cluster {
        "Cluster"
    } else {
        "Standalone"
    }
}

/// Other YashanDatabases read this as a claim on the database. So one that is refused makes no new claim, and a
/// duplicate gives its own up.
fn claimed_id(facts: &Facts, view: Option<&View>, old: &DatabaseStatus) -> Option<String> {
    match (&facts.database.refusal, view) {
        (None, Some(view)) => Some(view.database_id.clone()),
        (Some(refusal), _) if refusal.reason() == Reason::DuplicateDatabase => None,
        _ => old.database_id.clone(),
    }
}

/// The part that needs a primary.
fn describe(
    facts: &Facts,
    primary: Instance,
    old: &DatabaseStatus,
    status: &mut DatabaseStatus,
    conditions: &mut Conditions,
) {
    status.primary = Some(primary.name.into());
    status.services = primary.view.rows().filter_map(|row| listed(facts, row)).collect();
    let held =
        |service: &ListedService| service.held_archives.as_ref().map(|held| (held.bytes, held.restart_age_seconds));
    status.services.sort_by_key(|service| Reverse(held(service)));
    status.slots_used = i32::try_from(status.services.len()).ok();
    status.slots = Some(format!("{}/{SLOTS}", status.services.len()));
    status.supplemental_logging = Some(primary.view.logged_for_database().map(Into::into).collect());
    status.switchover_granted = match (facts.dictionary.reading, facts.dictionary.login) {
        (Some(reading), Some(user)) => reading.may_switch_over(user),
        _ => old.switchover_granted,
    };
    status.figures_at = Some(Time(whole(facts.wall)));

    status.prerequisites = preflight::prerequisites(facts, primary);
    prerequisites_met(facts, &status.prerequisites, conditions);
    status.prerequisites.extend(preflight::heartbeat(facts, primary));
    conditions.watch("RetentionHealthy", retention::of_database(facts));
}

fn prerequisites_met(facts: &Facts, findings: &[Finding], conditions: &mut Conditions) {
    const TYPE: &str = "PrerequisitesMet";
    let unmet: Vec<_> = findings.iter().filter(|finding| finding.blocking).collect();
    if !unmet.is_empty() {
        conditions.watch(TYPE, Verdict::no(Reason::PreflightFailed, preflight::summary(unmet, 0)));
    } else if facts.dictionary.reading.is_none() {
        conditions.keep(TYPE);
    } else if findings.is_empty() {
        conditions.set(TYPE, Verdict::yes(Reason::PrerequisitesMet, "services can be created"));
    } else {
        let message = format!("services can be created, but {}", preflight::summary(findings, 0));
        conditions.set(TYPE, Verdict::yes(Reason::PrerequisitesMet, message));
    }
}

/// What the database's condition `Ready` says.
pub fn summary(facts: &Facts) -> Summary {
    if let Some(summary) = services_remain(facts).or_else(|| awaiting_drops(facts)) {
        return summary;
    }
    let database = &facts.database;
    let obstacles = [&database.refusal, &database.unsaved, &database.login_problem, &database.restored];
    if let Some(obstacle) = obstacles.into_iter().flatten().next() {
        return Summary::of_obstacle(obstacle);
    }
    let primary = match &facts.election.result {
        Ok(primary) => *primary,
        Err(obstacle) => return Summary::of_obstacle(obstacle),
    };
    if let Some(finding) = preflight::abnormal(facts, primary) {
        return Summary::new(Reason::DatabaseAbnormal.stalled(), format!("{}; run: {BACK_TO_NORMAL}", finding.message));
    }
    let mut message = format!("{} is primary", primary.name);
    let problems: Vec<_> = facts.topology.names().filter_map(|name| problem(facts, name)).collect();
    if !problems.is_empty() {
        message += &format!(". {}", few(problems, ". "));
    }
    if facts.spec.suspend {
        return Summary::new(Reason::Suspended.ready(), format!("{message}; suspend is true, so nothing is changed"));
    }
    Summary::new(Reason::Connected.ready(), message)
}

fn services_remain(facts: &Facts) -> Option<Summary> {
    if !facts.database.is_deleted() || facts.may_leave() || facts.dependants().next().is_none() {
        return None;
    }
    let Key { namespace, name } = facts.database.key;
    let message = format!(
        "the deletion waits for the YStreamServices that refer to this database: {}. Delete them. Each service is then \
         dropped after garbageCollection.deletionGrace, unless its deletionPolicy is Retain. To keep the streams, run: \
         kubectl annotate -n {namespace} yasdb {name} {ABANDON}=true, and apply this database again",
        few(facts.dependants().map(|resource| resource.key()), ", ")
    );
    Some(Summary::new(Reason::ServicesRemain.stalled(), message))
}

/// For a deleted YashanDatabase that stays, because nothing else would drop its services.
fn awaiting_drops(facts: &Facts) -> Option<Summary> {
    let awaited = facts.awaited_drops();
    if awaited.is_empty() {
        return None;
    }
    let stalled = Reason::AwaitingDrops.stalled();
    let due_at = |name: &&ServerName| Some(facts.services.get(*name)?.fate.due()?.at);
    let all_due: Option<Vec<_>> = awaited.iter().map(due_at).collect();
    let (label, when) = if let Some(obstacle) = facts.database.frozen().or_else(|| facts.election.obstacle()) {
        (stalled, format!("but {}", explain::obstacle(&obstacle)))
    } else if facts.spec.garbage_collection.dry_run {
        (stalled, "but garbageCollection.dryRun is true".into())
    } else if let Some(last) = all_due.into_iter().flatten().max() {
        (Reason::AwaitingDrops.waiting(), format!("until {}", whole(facts.clock.wall_at(last))))
    } else {
        (stalled, "but a client, a maintenance or a missing grant puts that off; see status.services".into())
    };
    let mut at_once = json!({"deletionGrace": "0s"});
    if awaited.iter().any(|name| facts.ledger.claims.get(*name).is_some_and(|claim| !claim.deleted)) {
        at_once["orphanGrace"] = json!("1s");
    }
    let Key { namespace, name } = facts.database.key;
    let message = format!(
        "the deletion waits for the drop of {}, {when}. To drop now and lose the position: kubectl patch -n {namespace} \
         yasdb {name} --type=merge -p '{}'. To keep the position, and the archives that it holds: kubectl annotate -n \
         {namespace} yasdb {name} {ABANDON}=true",
        few(awaited, ", "),
        json!({"spec": {"garbageCollection": at_once}})
    );
    Some(Summary::new(label, message))
}

fn instance_status(facts: &Facts, name: &str) -> InstanceStatus {
    let answer = facts.topology.answered(name);
    let known = facts.topology.known.get(name);
    let has_known_link = |standby: &Instance| standby.cut_off() || standby.lag().is_some();
    InstanceStatus {
        name: name.into(),
        reachable: facts.topology.reachable(name),
        role: answer.map(|instance| format!("{:?}", instance.view.role)),
        node_id: known.map(|known| known.node_id.clone()),
        startup_time: known.map(|known| known.startup.clone()),
        connected: answer.filter(has_known_link).map(Instance::linked),
        lag_seconds: answer.and_then(Instance::lag).map(|lag| lag.as_secs_f64()),
        message: problem(facts, name),
    }
}

/// Why an instance is known to be unfit for services. A link that is not known has a warning of its own.
fn problem(facts: &Facts, name: &str) -> Option<String> {
    match facts.topology.instance(name) {
        Some(usable) if usable.unknown_link().is_some() => None,
        Some(usable) => Some(instance::unfit(&usable.objection()?)),
        None => Some(instance::absence(&facts.topology.absence(name))),
    }
}

fn listed(facts: &Facts, row: &Row) -> Option<ListedService> {
    let service = facts.service(row)?;
    let status = if facts.topology.attached_anywhere(row) { Status::Running } else { row.status };
    let unless_empty = |text: &String| if text.is_empty() { None } else { Some(text.clone()) };
    let ownership = facts.ownership(row);
    let claim = facts.ledger.claim(row);
    let declarer = if ownership.holder.is_declared() { claim.map(|claim| &claim.owner) } else { None };
    let after_deletion = |(owner, claim)| Some(dropping::after_deletion(&facts.after_deletion(owner, claim)?, owner));
    let due = service.fate.due();
    Some(ListedService {
        name: row.name.to_string(),
        ownership: ownership.kind(),
        named_by: ownership.successor.map(|successor| successor.resource.key().to_string()),
        owner: claim.map(|claim| claim.owner.to_string()),
        server_status: status.name().into(),
        instance: facts.locate(row).map(Into::into),
        create_time: unless_empty(&row.identity.create_time),
        config_digest: row.config.as_ref().map(|config| config.digest()),
        position: unless_empty(&row.applied),
        acknowledged_age_seconds: facts.acknowledged_age(row),
        held_archives: service.assessment.held.clone(),
        idle_since: facts
            .ledger
            .service(row)
            .and_then(|record| record.usage.idle_since)
            .map(|since| Time(whole(since))),
        past_limit: retention::is_past_limit(facts, row).then_some(true),
        collect_at: due.map(|due| Time(whole(facts.clock.wall_at(due.at)))),
        collect_reason: due.map(|due| dropping::rule(due.rule)),
        keep_reason: match &service.fate {
            Fate::Kept(why) => Some(dropping::kept(why, declarer)),
            Fate::Dropped(_) => None,
        },
        drop_blocker: facts.drop_blocker(row).map(|blocker| plain(&dropping::blocker(&row.name, &blocker))),
        outlives_resource: ownership.owner().zip(claim).and_then(after_deletion),
    })
}
