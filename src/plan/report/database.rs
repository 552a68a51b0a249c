//! A YashanDatabase's status.

use std::{cmp::Reverse, collections::BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::conditions::Conditions;
use crate::{
    api::{Database, DatabaseStatus, InstanceStatus, ListedService},
    plan::{
        children::Names,
        pass::Pass,
        preflight, records, retention,
        state::{Reason, State},
        step::Notice,
        text::{few, whole},
        topology::Node,
    },
    yashan::{
        SLOTS,
        view::{Row, Status},
    },
};

/// The status without the figures that keep moving, or the order that they give.
pub fn at_rest(status: &DatabaseStatus) -> DatabaseStatus {
    let mut status = status.clone();
    status.instances.iter_mut().for_each(|instance| instance.lag_seconds = None);
    status.services.iter_mut().for_each(|service| service.held_archives = None);
    status.services.sort_by(|a, b| a.name.cmp(&b.name));
    status
}

pub fn status(pass: &Pass, database: &Database) -> (DatabaseStatus, Vec<Notice>) {
    let (topology, old) = (&pass.topology, &database.status);
    let mut conditions = Conditions::new(&database.meta, &old.conditions, pass.now);
    conditions.summarise(&state(pass, database));
    let any = topology.primary.as_ref().ok().or(topology.seen.first()).map(|node| node.view);
    let deployment = any.map(|view| match (view.settings.shared_nothing, view.settings.cluster) {
        (true, _) => "SharedNothing",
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
        instances: pass.spec.instances.iter().map(|it| instance(pass, &it.name)).collect(),
        ledger: Some(Names::ledger(&pass.world.key).name),
        ..DatabaseStatus::default()
    };
    if let Ok(primary) = topology.primary {
        status.primary = Some(primary.name.into());
        status.services = primary.view.rows().filter_map(|row| listed(pass, row)).collect();
        status
            .services
            .sort_by_key(|it| Reverse(it.held_archives.as_ref().map(|held| (held.bytes, held.restart_age_seconds))));
        status.slots_used = i32::try_from(status.services.len()).ok();
        status.slots = Some(format!("{}/{SLOTS}", status.services.len()));
        status.prerequisites = preflight::prerequisites(pass, primary);
        let unmet: Vec<_> = status.prerequisites.iter().filter(|finding| finding.blocking).collect();
        if !unmet.is_empty() {
            conditions.watch("PrerequisitesMet", Some(false), Reason::PreflightFailed, &preflight::summary(unmet));
        } else if pass.world.dictionary.is_some() {
            let message = match &status.prerequisites[..] {
                [] => "services can be created".into(),
                warnings => format!("services can be created, but {}", preflight::summary(warnings)),
            };
            conditions.set("PrerequisitesMet", Some(true), Reason::PrerequisitesMet, &message);
        } else {
            conditions.keep("PrerequisitesMet");
        }
        let (healthy, reason, message) = retention::overall(pass, primary.view.rows());
        conditions.watch("RetentionHealthy", Some(healthy), reason, &message);
        status.warnings = retention::warnings(pass, primary.view.rows());
    } else {
        conditions.keep("PrerequisitesMet");
        conditions.keep("RetentionHealthy");
    }
    let ids: BTreeSet<_> = topology.known.values().map(|known| &known.node_id).collect();
    if ids.len() < topology.known.len() && topology.refusal.is_none() {
        let warning = "instances report the same NODE_ID, so the ledger decides where a service runs, and a move by hand \
                       cannot be seen until a client attaches; give each instance a NODE_ID of its own";
        status.warnings.push(warning.into());
    }
    status.conditions = conditions.list;
    (status, conditions.notices)
}

fn state(pass: &Pass, database: &Database) -> State {
    let topology = &pass.topology;
    let waiting = records::remaining(pass).filter(|_| database.meta.deleting);
    if let Some(state) =
        waiting.or(topology.refusal.clone()).or_else(|| topology.login_problem()).or_else(|| pass.restored())
    {
        return state;
    }
    let primary = match &topology.primary {
        Ok(primary) => primary,
        Err(state) => return state.clone(),
    };
    let away: Vec<_> =
        pass.spec.instances.iter().map(|it| &it.name).filter(|name| topology.node(name).is_none()).collect();
    let mut message = format!("{} is primary", primary.name);
    if !away.is_empty() {
        message += &format!(". {}", few(away.iter().map(|name| topology.absence(name)), ". "));
    }
    if pass.spec.suspend {
        return Reason::Suspended.ready(format!("{message}; suspend is true, so nothing is changed"));
    }
    Reason::Connected.ready(message)
}

fn instance(pass: &Pass, name: &str) -> InstanceStatus {
    let seen = pass.topology.seen.iter().copied().find(|node| node.name == name);
    InstanceStatus {
        name: name.into(),
        reachable: seen.is_some(),
        role: seen.map(|node| format!("{:?}", node.view.role)),
        node_id: pass.topology.known.get(name).map(|known| known.node_id.clone()),
        connected: seen.filter(|node| !node.is_primary()).map(|node: Node| !node.cut_off()),
        lag_seconds: seen.and_then(|node| node.view.lag).map(|lag| lag.as_secs_f64()),
        message: pass.topology.node(name).is_none().then(|| pass.topology.absence(name)),
    }
}

fn listed(pass: &Pass, row: &Row) -> Option<ListedService> {
    let assessment = pass.assessments.get(&row.name)?;
    let running = pass.topology.nodes.iter().any(|node| node.attached(row));
    Some(ListedService {
        name: row.name.to_string(),
        ownership: assessment.ownership,
        owner: pass.ledger.entry_of(row).map(|entry| entry.owner.to_string()),
        server_status: if running { Status::Running } else { row.status }.name().into(),
        instance: pass.locate(row).map(Into::into),
        held_archives: assessment.held.clone(),
        idle_since: pass.ledger.usage_of(row).and_then(|usage| usage.idle_since).map(|since| Time(whole(since))),
        collect_at: assessment.due.as_ref().map(|due| Time(whole(due.at))),
        collect_reason: assessment.due.as_ref().map(|due| due.rule.clone()),
    })
}
