//! A YashanDatabase's status.

use std::{cmp::Reverse, collections::BTreeSet};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::SignedDuration};

use serde_json::json;

use super::{conditions::Conditions, freshness::observed_refresh, heartbeat, retention};
use crate::{
    api::{ABANDON, Archives, Database, DatabaseStatus, InstanceStatus, Key, ListedService},
    clock::shifted,
    plan::{
        checks::BACK_TO_NORMAL,
        facts::{Facts, archives, preflight, tenants},
        names::Names,
        state::{Reason, Standing, State},
        step::{Notice, Subject},
        text::{few, plain, whole},
    },
    yashan::{
        SLOTS,
        view::{Row, Status},
    },
};

pub fn status(facts: &Facts, database: &Database) -> (DatabaseStatus, Vec<Notice>) {
    let (topology, old) = (&facts.topology, &database.status);
    let mut conditions = Conditions::new(&database.meta, &old.conditions, facts.wall);
    conditions.summarise(&state(facts, database));
    let any = topology.primary.as_ref().ok().or(topology.seen.first()).map(|it| it.view);
    let deployment = any.map(|view| match (view.settings.shared_nothing, view.settings.cluster) {
        (Some(true), _) => "SharedNothing",
        (_, true) => "Cluster",
        _ => "Standalone",
    });
    let claimed = any.filter(|_| topology.refusal.is_none()).map(|view| view.database_id.clone());
    let duplicate = topology.refusal.as_ref().is_some_and(|state| state.reason == Reason::DuplicateDatabase);
    let mut status = DatabaseStatus {
        observed_generation: database.meta.generation,
        version: any.map(|view| view.version.clone()).or(old.version.clone()),
        deployment: deployment.map(Into::into).or(old.deployment.clone()),
        database_id: claimed.or(old.database_id.clone().filter(|_| !duplicate)),
        instances: facts.spec.instances.iter().map(|it| instance(facts, &it.name)).collect(),
        ledger: Some(Names::ledger(&facts.world.key).name),
        observed_refresh: observed_refresh(facts, &database.meta, true, &old.observed_refresh),
        ..DatabaseStatus::default()
    };
    if let Ok(primary) = topology.primary {
        status.primary = Some(primary.name.into());
        status.services = primary.view.rows().filter_map(|row| listed(facts, row)).collect();
        status
            .services
            .sort_by_key(|it| Reverse(it.held_archives.as_ref().map(|held| (held.bytes, held.restart_age_seconds))));
        status.slots_used = i32::try_from(status.services.len()).ok();
        status.slots = Some(format!("{}/{SLOTS}", status.services.len()));
        status.supplemental_logging = Some(primary.view.logged_for_database().map(Into::into).collect());
        let granted = facts.world.dictionary.as_ref().zip(facts.world.user.as_ref());
        status.switchover_granted = granted.map_or(old.switchover_granted, |(it, user)| it.may_switch_over(user));
        status.prerequisites = preflight::prerequisites(facts, primary);
        let unmet: Vec<_> = status.prerequisites.iter().filter(|finding| finding.blocking).collect();
        if !unmet.is_empty() {
            conditions.watch("PrerequisitesMet", Some(false), Reason::PreflightFailed, &preflight::summary(unmet, 0));
        } else if facts.world.dictionary.is_some() {
            let message = match &status.prerequisites[..] {
                [] => "services can be created".into(),
                warnings => format!("services can be created, but {}", preflight::summary(warnings, 0)),
            };
            conditions.set("PrerequisitesMet", Some(true), Reason::PrerequisitesMet, &message);
        } else {
            conditions.keep("PrerequisitesMet");
        }
        let (healthy, reason, message) = retention::overall(facts);
        conditions.watch("RetentionHealthy", healthy, reason, &message);
        status.prerequisites.extend(preflight::heartbeat(facts, primary));
        status.warnings = retention::warnings(facts);
        status.figures_at = Some(Time(whole(facts.wall)));
    } else {
        status.prerequisites.extend(preflight::access(facts));
        conditions.keep("PrerequisitesMet");
        conditions.keep("RetentionHealthy");
    }
    let forecast = archives::forecast(facts);
    retention::room(facts, forecast.as_ref(), &mut conditions);
    status.archives = forecast.map(|it| Archives {
        held_bytes: it.held,
        bytes_per_hour: it.per_hour,
        full_at: it.seconds_left.map(|left| Time(whole(shifted(facts.wall, SignedDuration::from_secs(left))))),
    });
    heartbeat::health(facts, &mut conditions);
    let unknown_links = topology.usable.iter().filter(|it| !it.cut_off()).filter_map(|it| it.link_problem());
    status.warnings.extend(
        unknown_links
            .map(|why| format!("{why}. Each service on this instance keeps running, but no service is started there")),
    );
    let finalizer = facts.failure(&Subject::Object(database.meta.id.uid.clone()));
    status.warnings.extend(finalizer.and_then(|failure| failure.state()).map(|state| state.message));
    let ids: BTreeSet<_> = topology.known.values().map(|known| &known.node_id).collect();
    if ids.len() < topology.known.len() && topology.refusal.is_none() {
        let warning = "instances report the same NODE_ID, so the ledger decides where a service runs. The operator \
                       cannot see a manual move until a client attaches. NODE_ID must not be changed, so move a \
                       service only with its spec.placement";
        status.warnings.push(warning.into());
    }
    status.warnings.extend(tenants::warnings(facts));
    status.warnings.iter_mut().for_each(|warning| *warning = plain(warning));
    status.conditions = conditions.list;
    (status, conditions.notices)
}

fn state(facts: &Facts, database: &Database) -> State {
    let topology = &facts.topology;
    if database.meta.deleting && !facts.may_leave() && facts.dependants().next().is_some() {
        let Key { namespace, name } = &facts.world.key;
        return Reason::ServicesRemain.stalled(format!(
            "the deletion waits for the YStreamServices that refer to this database: {}. Delete them. Each service is \
             then dropped after garbageCollection.deletionGrace, unless its deletionPolicy is Retain. To keep the streams, \
             run: kubectl annotate -n {namespace} yasdb {name} {ABANDON}=true, and apply this database again",
            few(facts.dependants().map(|resource| resource.key()), ", ")
        ));
    }
    if let Some(state) = awaiting_drops(facts) {
        return state;
    }
    let obstacle = topology.refusal.clone().or_else(|| facts.unsaved()).or_else(|| topology.login_problem());
    if let Some(state) = obstacle.or_else(|| facts.restored()) {
        return state;
    }
    let primary = match &topology.primary {
        Ok(primary) => primary,
        Err(state) => return state.clone(),
    };
    if let Some(why) = facts.why_abnormal() {
        return Reason::DatabaseAbnormal.stalled(format!("{why}; run: {BACK_TO_NORMAL}"));
    }
    let away: Vec<_> = facts.spec.instances.iter().filter_map(|it| problem(facts, &it.name)).collect();
    let mut message = format!("{} is primary", primary.name);
    if !away.is_empty() {
        message += &format!(". {}", few(away, ". "));
    }
    if facts.spec.suspend {
        return Reason::Suspended.ready(format!("{message}; suspend is true, so nothing is changed"));
    }
    Reason::Connected.ready(message)
}

/// For a deleted YashanDatabase that stays, because nothing else would drop its services.
fn awaiting_drops(facts: &Facts) -> Option<State> {
    let awaited = facts.awaited_drops();
    if awaited.is_empty() {
        return None;
    }
    let due = |name| Some(facts.assessments.get(name)?.due.as_ref()?.at);
    let last_due = awaited.iter().map(|name| due(*name)).collect::<Option<Vec<_>>>().into_iter().flatten().max();
    let obstacle = facts.frozen().or_else(|| facts.topology.primary.clone().err());
    let (standing, when) = match (obstacle, last_due) {
        (Some(obstacle), _) => (Standing::Stalled, format!(", but {}", obstacle.message)),
        _ if facts.spec.garbage_collection.dry_run => {
            (Standing::Stalled, ", but garbageCollection.dryRun is true".into())
        }
        (None, Some(at)) => (Standing::Waiting, format!(", until {}", whole(facts.world.clock.wall_at(at)))),
        (None, None) => (
            Standing::Stalled,
            ", but a client, a maintenance or a missing grant puts that off; see status.services".into(),
        ),
    };
    let Key { namespace, name } = &facts.world.key;
    let mut at_once = json!({"deletionGrace": "0s"});
    if awaited.iter().any(|name| facts.ledger.claims.get(*name).is_some_and(|claim| !claim.deleted)) {
        at_once["orphanGrace"] = json!("1s");
    }
    let message = format!(
        "the deletion waits for the drop of {}{when}. To drop now and lose the position: kubectl patch -n {namespace} \
         yasdb {name} --type=merge -p '{}'. To keep the position, and the archives that it holds: kubectl annotate -n \
         {namespace} yasdb {name} {ABANDON}=true",
        few(awaited, ", "),
        json!({"spec": {"garbageCollection": at_once}})
    );
    Some(State { standing, reason: Reason::AwaitingDrops, message })
}

fn instance(facts: &Facts, name: &str) -> InstanceStatus {
    let seen = facts.topology.seen.iter().copied().find(|it| it.name == name);
    InstanceStatus {
        name: name.into(),
        reachable: facts.topology.reachable(name),
        role: seen.map(|it| format!("{:?}", it.view.role)),
        node_id: facts.topology.known.get(name).map(|known| known.node_id.clone()),
        startup_time: facts.topology.known.get(name).map(|known| known.startup.clone()),
        connected: seen.filter(|it| it.cut_off() || it.lag().is_some()).map(|it| it.linked()),
        lag_seconds: seen.and_then(|it| it.lag()).map(|lag| lag.as_secs_f64()),
        message: problem(facts, name),
    }
}

/// Why an instance is known to be unfit for services. A link that is not known has a warning of its own.
fn problem(facts: &Facts, name: &str) -> Option<String> {
    match facts.topology.instance(name) {
        Some(instance) => instance.objection().filter(|_| instance.cut_off() || instance.linked()),
        None => Some(facts.topology.absence(name)),
    }
}

fn listed(facts: &Facts, row: &Row) -> Option<ListedService> {
    let assessment = facts.assessments.get(&row.name)?;
    let running = facts.topology.usable.iter().any(|it| it.attached(row));
    Some(ListedService {
        name: row.name.to_string(),
        ownership: assessment.ownership,
        owner: facts.ledger.claim(row).map(|claim| claim.owner.to_string()),
        server_status: if running { Status::Running } else { row.status }.name().into(),
        instance: facts.locate(row).map(Into::into),
        create_time: Some(row.identity.create_time.clone()).filter(|time| !time.is_empty()),
        config_digest: row.config.as_ref().map(|config| config.digest()),
        position: Some(row.applied.clone()).filter(|position| !position.is_empty()),
        acknowledged_age_seconds: facts.acknowledged_age(row),
        held_archives: assessment.held.clone(),
        idle_since: facts.ledger.service(row).and_then(|it| it.usage.idle_since).map(|since| Time(whole(since))),
        collect_at: assessment.due.as_ref().map(|due| Time(whole(facts.world.clock.wall_at(due.at)))),
        collect_reason: assessment.due.as_ref().map(|due| due.rule.clone()),
    })
}
