//! Which statuses are worth a write, and when.

pub mod figures;
mod freshness;

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;
use serde::Serialize;

use self::{
    figures::{Figures, ResourceFigures, labels},
    freshness::Moving,
};
use super::{
    commit::Decided,
    explain::status::{self, service::PendingSteps},
    facts::Facts,
    memory::{Shown, Timer},
    resource::Resource,
    state::{Reason, Standing, State},
    step::Notice,
};
use crate::{
    api::{Database, DatabaseStatus, Key, Maintenance, MaintenanceStatus, Meta, Phase, Ref, ServiceStatus},
    clock::Tick,
};

/// How long the statuses of services may lag behind a switchover, so that its calls wait for no write.
const MOMENT: SignedDuration = SignedDuration::from_secs(1);
/// How long a status waits for the reading of its pod's Secrets and ConfigMaps.
const SOURCES: SignedDuration = SignedDuration::from_secs(10);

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
        for (own, other) in own.conditions.iter_mut().zip(&other.conditions) {
            own.last_transition_time = other.last_transition_time.clone();
        }
        own == other.at_rest()
    }
}

pub struct Published {
    pub reports: Vec<Report>,
    pub figures: Figures,
    /// When each status that is held back is due.
    pub held_until: Vec<Tick>,
    /// For the memory, by UID.
    pub shown: Vec<(String, Shown)>,
}

/// How a status differs from the one that is stored.
#[derive(Clone, Copy)]
enum Change {
    None,
    /// Only in figures that keep moving.
    Figures,
    /// In a way that will not last.
    Passing,
    News,
}

pub fn publish(decided: &Decided, mut pending: BTreeMap<Key, PendingSteps>) -> Published {
    let Decided { facts, decisions, jobs, .. } = decided;
    let mut published =
        Published { reports: Vec::new(), figures: Figures::new(facts), held_until: Vec::new(), shown: Vec::new() };
    for maintenance in facts.maintenances {
        published.add_maintenance(facts, maintenance, decisions.pending.get(maintenance.meta.id.uid.as_str()));
    }
    let not_before = switchover_just_began(facts);
    for resource in facts.resources.all() {
        if let Some(planned) = decisions.services.get(resource.key()) {
            published.add_resource(facts, resource, planned, pending.remove(resource.key()), not_before);
        }
    }
    if let Some(database) = facts.database.object {
        let is_at_work = !jobs.is_empty() || !facts.busy.is_empty();
        published.add_database(facts, database, is_at_work, not_before);
    }
    published
}

impl Published {
    /// Every change of a maintenance is written at once.
    fn add_maintenance(&mut self, facts: &Facts, maintenance: &Maintenance, pending: Option<&State>) {
        let Some((status, notices)) = status::maintenance::status(facts, maintenance, pending) else { return };
        if !status.phase.is_some_and(Phase::is_final) {
            self.figures.maintenances.push((maintenance.meta.key().clone(), labels(&status.conditions)));
        }
        if status != maintenance.status {
            let says_drained = |status: &MaintenanceStatus| status.phase.is_some_and(Phase::is_drained);
            let withdraws = says_drained(&maintenance.status) && !says_drained(&status);
            let object = maintenance.meta.id.clone();
            self.reports.push(Report { object, status: Status::Maintenance(status), notices, withdraws });
        }
    }

    fn add_resource(
        &mut self,
        facts: &Facts,
        resource: &Resource,
        planned: &State,
        pending: Option<PendingSteps>,
        not_before: Tick,
    ) {
        let Resource { meta, status: old, .. } = resource;
        // A new leader reads them all again, and a stream that works stays Ready meanwhile.
        let not_before = if planned.awaits_sources() {
            not_before.max(facts.since(&Timer::Unread(meta.key().clone())) + facts.intervals.progress.max(SOURCES))
        } else {
            not_before
        };
        let mut shown = facts.seen(meta).map(|seen| seen.shown.clone()).unwrap_or_default();
        let state = steady(planned, &mut shown);
        let (status, notices) = status::service::status(facts, resource, &state, pending);
        self.figures.resources.push(ResourceFigures::new(resource, &status));
        // What claims to be Ready, at the generation that is asked for, is corrected at once.
        let old_misleads = old.observed_generation == meta.generation && !old.says("Reconciling");
        let change = compare(facts, &status, old, planned.standing() == Standing::Working && !old_misleads);
        let report =
            Report { object: meta.id.clone(), status: Status::Service(status.into()), notices, withdraws: false };
        self.offer(facts, meta, shown, change, report, not_before);
    }

    fn add_database(&mut self, facts: &Facts, database: &Database, is_at_work: bool, not_before: Tick) {
        let Database { meta, status: old, .. } = database;
        let (status, notices) = status::database::status(facts, database);
        self.figures.conditions = labels(&status.conditions);
        let change = compare(facts, &status, old, is_at_work && status.conditions == old.conditions);
        let shown = facts.seen(meta).map(|seen| seen.shown.clone()).unwrap_or_default();
        let report =
            Report { object: meta.id.clone(), status: Status::Database(status.into()), notices, withdraws: false };
        self.offer(facts, meta, shown, change, report, not_before);
    }

    /// Takes the report if its change is worth a write now.
    fn offer(
        &mut self,
        facts: &Facts,
        meta: &Meta,
        mut shown: Shown,
        change: Change,
        report: Report,
        not_before: Tick,
    ) {
        let refreshed_at = facts.refreshed_at(meta);
        let due = match change {
            Change::None => {
                shown.at = shown.at.max(refreshed_at);
                None
            }
            // Otherwise they are left to a later poll.
            Change::Figures => {
                (shown.at < refreshed_at || shown.at + facts.intervals.figures <= facts.now).then_some(facts.now)
            }
            Change::Passing => Some(facts.asked_at(meta).max(shown.at) + facts.intervals.progress),
            Change::News => Some(facts.now),
        };
        match due.map(|due| due.max(not_before)) {
            Some(due) if due <= facts.now => {
                shown.at = facts.now;
                self.reports.push(report);
            }
            Some(due) => self.held_until.push(due),
            None => {}
        }
        self.shown.push((meta.id.uid.clone(), shown));
    }
}

/// Until when statuses wait for a switchover of ours that may be over in a moment.
fn switchover_just_began(facts: &Facts) -> Tick {
    let ours = facts.maintenances.iter().filter(|maintenance| maintenance.spec.execute);
    let open = ours.filter_map(|maintenance| facts.progress(maintenance)).filter(|progress| !progress.phase.is_final());
    match open.map(|progress| progress.began).max() {
        Some(began) => facts.clock.tick_at(began) + MOMENT,
        None => Tick::default(),
    }
}

/// Checks are repeated while a resource waits. That is no progress, so what it waits for stays on show.
fn steady(planned: &State, shown: &mut Shown) -> State {
    match planned {
        State::Working(_) if planned.reason() == Reason::Checking => {}
        State::Blocked(obstacle) if !obstacle.is_about_saving() => {
            shown.obstacle = Some(obstacle.clone());
        }
        _ => shown.obstacle = None,
    }
    shown.obstacle.clone().map_or_else(|| planned.clone(), State::from)
}

fn compare<S: Moving>(facts: &Facts, new: &S, old: &S, is_passing: bool) -> Change {
    if new == old {
        Change::None
    } else if new.at_rest() == old.at_rest() && !new.has_leapt(old, facts) {
        Change::Figures
    } else if is_passing {
        Change::Passing
    } else {
        Change::News
    }
}
