//! The statuses, and which of them are worth a write.

mod conditions;
mod database;
pub mod figures;
mod maintenance;
mod service;

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use self::{
    conditions::Conditions,
    figures::{Figures, ResourceFigures},
};
use super::{pass::Pass, preview::Preview, state::Reason, step::Notice, world::Intervals};
use crate::api::{DatabaseStatus, Key, MaintenanceStatus, Meta, Ref, ServiceStatus, condition};

pub struct Report {
    pub object: Ref,
    pub status: Status,
    /// Events for what changed, to be sent once the status is written.
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Status {
    Database(Box<DatabaseStatus>),
    Service(Box<ServiceStatus>),
    Maintenance(MaintenanceStatus),
}

pub fn all(pass: &mut Pass, previews: &BTreeMap<Key, Preview>) -> (Vec<Report>, Figures) {
    let world = pass.world;
    let mut figures = Vec::new();
    let mut reports: Vec<_> = world.maintenances.iter().filter_map(|it| maintenance::report(pass, it)).collect();
    let fleeting = super::maintenance::fleeting(pass);
    for resource in &world.resources {
        let (status, notices) = service::status(pass, resource, previews.get(resource.key()));
        figures.push(ResourceFigures::new(resource, &status));
        let old = &resource.status;
        let says =
            |status: &ServiceStatus, type_| condition(&status.conditions, type_).is_some_and(|it| it.status == "True");
        let working =
            pass.states.get(resource.key()).is_some_and(|state| state.standing == super::state::Standing::Working);
        // What claims to be Ready, at the generation that is asked for, is corrected at once.
        let misleads = old.observed_generation == resource.meta.generation && !says(old, "Reconciling");
        let news = status != *old && service::at_rest(&status) != service::at_rest(old);
        if !fleeting && worth_writing(pass, &resource.meta, status != *old, news, working && !misleads) {
            reports.push(Report { object: resource.meta.id.clone(), status: Status::Service(status.into()), notices });
        }
    }
    if let Some(object) = &world.database {
        let (status, notices) = database::status(pass, object);
        let old = &object.status;
        let news = database::at_rest(&status) != database::at_rest(old);
        let in_passing = status.conditions == old.conditions && pass.jobs.len() + world.busy.len() > 0;
        if !fleeting && worth_writing(pass, &object.meta, status != *old, news, in_passing) {
            reports.push(Report { object: object.meta.id.clone(), status: Status::Database(status.into()), notices });
        }
    }
    (reports, Figures::new(pass, figures))
}

/// `news` is a change beyond figures that keep moving. `in_passing` is one that will not last.
fn worth_writing(pass: &mut Pass, meta: &Meta, changed: bool, news: bool, in_passing: bool) -> bool {
    let (now, Intervals { figures, progress, .. }) = (pass.now, pass.world.intervals);
    let seen = pass.memory.seen.entry(meta.id.uid.clone()).or_default();
    let (asked_at, reported_at) = (seen.since, seen.reported_at);
    let write = match (changed, news) {
        (false, _) => false,
        (true, true) => !in_passing || pass.reached(asked_at.max(reported_at) + progress),
        // A retry annotation also asks for fresh figures.
        (true, false) => reported_at < asked_at || now >= reported_at + figures,
    };
    if write || !changed {
        let seen = pass.memory.seen.entry(meta.id.uid.clone()).or_default();
        seen.reported_at = if write { now } else { reported_at.max(asked_at) };
    }
    write
}

/// The status of a resource whose spec this release cannot read, unless it already says so.
pub fn unreadable(meta: &Meta, old: &Value, error: &str, now: Timestamp) -> Option<Value> {
    let earlier: Vec<_> = serde_json::from_value(old["conditions"].clone()).unwrap_or_default();
    let mut conditions = Conditions::new(meta, &earlier, now);
    conditions.summarise(
        &Reason::InvalidSpec.stalled(format!("the spec cannot be read, so nothing is done for it: {error}")),
    );
    let mut status = old.as_object().cloned().unwrap_or_default();
    status
        .extend([("observedGeneration".into(), json!(meta.generation)), ("conditions".into(), json!(conditions.list))]);
    Some(Value::Object(status)).filter(|status| status != old)
}
