//! The statuses, and which of them are worth a write.

mod conditions;
pub mod database;
pub mod figures;
mod freshness;
mod gaps;
mod heartbeat;
pub mod maintenance;
mod retention;
mod service;

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use self::{
    conditions::Conditions,
    figures::{Figures, ResourceFigures, labels},
    freshness::Moving,
};
use super::{
    facts::Facts,
    pending::PendingSteps,
    rules::Decisions,
    state::{Reason, Standing, State},
    step::Notice,
};
use crate::{
    api::{DatabaseStatus, Key, MaintenanceStatus, Meta, Phase, Ref, ServiceStatus},
    clock::Tick,
};

/// How long the statuses of services may lag behind a switchover, so that its calls wait for no write.
const MOMENT: SignedDuration = SignedDuration::from_secs(1);

pub struct Report {
    pub object: Ref,
    pub status: Status,
    /// Events for what changed, to be sent once the status is written.
    pub notices: Vec<Notice>,
    /// It takes `Drained` back. That is written before anything else, since somebody may be acting on it.
    pub withdraws: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Status {
    Database(Box<DatabaseStatus>),
    Service(Box<ServiceStatus>),
    Maintenance(MaintenanceStatus),
}

impl Status {
    /// Whether two statuses of a resource say the same, though they were made at different moments.
    pub fn agrees(&self, other: &Self) -> bool {
        let (Self::Service(own), Self::Service(other)) = (self, other) else { return false };
        let mut own = own.at_rest();
        let pairs = own.conditions.iter_mut().zip(&other.conditions);
        pairs.for_each(|(own, other)| own.last_transition_time = other.last_transition_time.clone());
        own == other.at_rest()
    }
}

/// How a status differs from the one that is stored.
enum Change {
    None,
    /// Only in figures that keep moving.
    Figures,
    /// In a way that will not last.
    Passing,
    News,
}

/// The reports, the figures, and when a status that is held back is due. `acting` says that jobs start.
pub fn all(
    facts: &mut Facts,
    decisions: &Decisions,
    previews: &BTreeMap<Key, PendingSteps>,
    acting: bool,
) -> (Vec<Report>, Figures, Vec<Tick>) {
    let world = facts.world;
    let (mut reports, mut figures, mut wakes) = (Vec::new(), Figures::new(facts), Vec::new());
    for it in &world.maintenances {
        let status = maintenance::status(facts, it, decisions.pending.get(it.meta.id.uid.as_str()));
        let open = status.iter().filter(|(status, _)| !status.phase.is_some_and(Phase::is_final));
        figures.maintenances.extend(open.map(|(status, _)| (it.meta.key().clone(), labels(&status.conditions))));
        reports.extend(status.filter(|(status, _)| *status != it.status).map(|(status, notices)| {
            let withdraws =
                it.status.phase.is_some_and(Phase::is_drained) && !status.phase.is_some_and(Phase::is_drained);
            Report { object: it.meta.id.clone(), status: Status::Maintenance(status), notices, withdraws }
        }));
    }
    let quiet_until = switchover_just_began(facts);
    let mut offer = |facts: &mut Facts, meta: &Meta, change, status, notices| match write_at(facts, meta, change) {
        Some(at) if at.max(quiet_until) <= facts.now => {
            facts.memory.seen.entry(meta.id.uid.clone()).or_default().reported_at = facts.now;
            reports.push(Report { object: meta.id.clone(), status, notices, withdraws: false });
        }
        at => wakes.extend(at.map(|at| at.max(quiet_until))),
    };
    for (resource, planned) in world.resources.iter().filter_map(|it| Some((it, decisions.services.get(it.key())?))) {
        let state = steady(facts, &resource.meta, planned);
        let (status, notices) = service::status(facts, resource, state, previews.get(resource.key()));
        figures.resources.push(ResourceFigures::new(resource, &status));
        let old = &resource.status;
        // What claims to be Ready, at the generation that is asked for, is corrected at once.
        let misleads = old.observed_generation == resource.meta.generation && !old.says("Reconciling");
        let change = compare(facts, &status, old, planned.standing == Standing::Working && !misleads);
        offer(facts, &resource.meta, change, Status::Service(status.into()), notices);
    }
    if let Some(object) = &world.database {
        let (status, notices) = database::status(facts, object);
        let passing = status.conditions == object.status.conditions && (acting || !world.busy.is_empty());
        let change = compare(facts, &status, &object.status, passing);
        figures.conditions = labels(&status.conditions);
        offer(facts, &object.meta, change, Status::Database(status.into()), notices);
    }
    (reports, figures, wakes)
}

/// Until when statuses wait for a switchover of ours that may be over in a moment.
fn switchover_just_began(facts: &Facts) -> Tick {
    let ours = facts.world.maintenances.iter().filter(|it| it.spec.execute).filter_map(|it| facts.progress(it));
    let began = ours.filter(|progress| !progress.phase.is_final()).map(|progress| progress.began).max();
    began.map(|began| facts.world.clock.tick_at(began) + MOMENT).unwrap_or_default()
}

/// Checks are repeated while a resource waits. That is no progress, so what it waits for stays on show.
fn steady(facts: &mut Facts, meta: &Meta, planned: &State) -> State {
    let Some(seen) = facts.memory.seen.get_mut(&meta.id.uid) else { return planned.clone() };
    if planned.reason != Reason::Checking {
        let hinders = matches!(planned.standing, Standing::Waiting | Standing::Stalled)
            && planned.reason != Reason::LedgerUnavailable;
        seen.hindrance = hinders.then(|| planned.clone());
    }
    seen.hindrance.clone().unwrap_or_else(|| planned.clone())
}

fn compare<S: Moving>(facts: &Facts, new: &S, old: &S, passing: bool) -> Change {
    match passing {
        _ if new == old => Change::None,
        _ if new.at_rest() == old.at_rest() && !new.has_leapt(old, facts) => Change::Figures,
        true => Change::Passing,
        false => Change::News,
    }
}

/// When a change is worth a write, unless that can be left to a later poll.
fn write_at(facts: &mut Facts, meta: &Meta, change: Change) -> Option<Tick> {
    let (now, intervals, asked_at) = (facts.now, facts.world.intervals, facts.refreshed_at(meta));
    let seen = facts.memory.seen.get_mut(&meta.id.uid)?;
    match change {
        Change::None => {
            seen.reported_at = seen.reported_at.max(asked_at);
            None
        }
        Change::Figures => (seen.reported_at < asked_at || now >= seen.reported_at + intervals.figures).then_some(now),
        Change::Passing => Some(seen.since.max(seen.reported_at) + intervals.progress),
        Change::News => Some(now),
    }
}

/// The status of a resource whose spec this release cannot read, unless it already says so.
pub fn unreadable(meta: &Meta, old: &Value, error: &str, now: Timestamp) -> Option<Value> {
    let earlier: Vec<_> = serde_json::from_value(old["conditions"].clone()).unwrap_or_default();
    let mut conditions = Conditions::new(meta, &earlier, now);
    conditions.summarise(
        &Reason::InvalidSpec
            .stalled(format!("the spec cannot be read, so the operator does nothing for this resource: {error}")),
    );
    let mut status = old.as_object().cloned().unwrap_or_default();
    status
        .extend([("observedGeneration".into(), json!(meta.generation)), ("conditions".into(), json!(conditions.list))]);
    Some(Value::Object(status)).filter(|status| status != old)
}
