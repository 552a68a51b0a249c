//! Notes what each pass of the operator is given.

use std::sync::Arc;

use yasim_model::{Database, Instance, Millis, Role, ServiceTruth, Truth};

use super::{
    history::History,
    record::{Checker, ClockStep, Crash, PrimaryReading},
    tables::Tables,
    truth::{find, reset, unwell},
};
use crate::{
    api::{self, CheckName, DeletionPolicy, Maintenance, Operation, Phase, Preflight, UnmanagedServices},
    chaos::cluster::Cluster,
    plan::{children::Health, resource::Resource},
};

/// What the instances have answered for one pass.
pub struct Reading {
    pub at: Millis,
    /// The instances whose services could be read.
    pub readable: Vec<Instance>,
    /// Those of them that show a broken or damaged link.
    pub cut_off: Vec<Instance>,
    /// Every primary instance among them showed the services' tables.
    pub scopes: bool,
    /// An instance showed another DATABASE_ID.
    pub elsewhere: bool,
    pub wall_offset: Millis,
}

/// What one pass was given: a [`Reading`], and what the checker knows beside it.
#[derive(Clone)]
pub struct Shown {
    pub at: Millis,
    pub readable: Vec<Instance>,
    /// The rightful primary was among them, and no other.
    pub primary: bool,
    pub scopes: bool,
    pub elsewhere: bool,
    /// The tables at the last reading of the dictionary, unless that was not whole.
    pub tables: Option<Tables>,
    /// When the operator last started, or was shown a step of the wall clock.
    pub era: Millis,
}

/// What a job was planned from.
pub struct Basis {
    pub shown: Shown,
    /// As the watches had them.
    pub database: Arc<api::Database>,
    pub resources: Vec<Arc<Resource>>,
    pub maintenances: Vec<Arc<Maintenance>>,
    /// For how long the watches had been silent.
    pub silence: Millis,
    /// As the API server had it.
    pub stored: Cluster,
}

impl Checker {
    pub fn show(&mut self, database: &Database, cache: &Cluster, reading: Reading) -> Shown {
        let truth = database.truth();
        let now = reading.at;
        self.show_wall_clock(reading.wall_offset, now);
        if truth.switching || truth.instances.iter().any(unwell) {
            self.upset_at = now;
        }
        self.follow_starts(&truth, false);
        for instance in &reading.readable {
            self.reset_shown = self.reset_shown.max(reset(database, *instance));
        }
        let shown = Shown {
            at: now,
            primary: shows_rightful_primary(database, &truth, &reading.readable),
            readable: reading.readable,
            scopes: reading.scopes,
            elsewhere: reading.elsewhere,
            tables: self.tables_read.clone(),
            era: self.era,
        };
        if shown.primary {
            self.show_primary(&shown, reading.cut_off);
        }
        for maintenance in cache.maintenances.values() {
            let request = self.requests.entry(maintenance.meta.id.uid.clone()).or_default();
            if request.shown_at.is_none_or(|at| self.crashes.lost(at)) {
                request.shown_at = Some(now);
            }
        }
        for service in &truth.services {
            self.show_service(service, cache, &shown);
        }
        for resource in cache.resources.values() {
            self.show_resource(resource, &truth, cache, &shown);
        }
        self.show_obstacles(&truth, cache, &shown);
        shown
    }

    fn show_wall_clock(&mut self, offset: Millis, now: Millis) {
        if offset != self.wall_offset {
            self.clock_steps.push(ClockStep { shown_at: now, noticeable: self.saved_at > self.crashes.last_at() });
            self.era = now;
            self.wall_offset = offset;
        }
    }

    fn show_primary(&mut self, shown: &Shown, cut_off: Vec<Instance>) {
        self.primary_read = Some(PrimaryReading { at: shown.at, cut_off });
        self.role_changes = 0;
        for instance in &shown.readable {
            if !self.remembers_reading(*instance) {
                self.read_since.insert(*instance, shown.at);
            }
        }
    }

    /// Whether the operator has read this instance, and has not lost that in a crash.
    pub(super) fn remembers_reading(&self, instance: Instance) -> bool {
        self.read_since.get(&instance).is_some_and(|since| !self.forgot(*since))
    }

    fn show_service(&mut self, service: &ServiceTruth, cache: &Cluster, shown: &Shown) {
        let last_crash = self.crashes.last();
        let history = self.history_mut(service);
        // What a drain has to stop is started afresh afterwards, also if it could not be stopped then.
        let may_be_started = service.instance.is_some() || !shown.primary;
        let drained = cache.maintenances.values().any(|maintenance| has_to_stop(maintenance, service, history));
        history.owed |= may_be_started && drained;

        if service.running {
            history.running_shown_at = shown.at;
        }
        let pod_shown = shown.primary && history.had_pod && has_ready_pod(cache, service);
        let client_shown = service.clients.iter().any(|instance| shown.readable.contains(instance));
        if pod_shown || client_shown {
            history.use_shown_at = shown.at;
        }
        if !shown.primary {
            return;
        }
        if let Some(start) = &mut history.start {
            start.shown_at = Some(first_shown(start.shown_at, last_crash, shown.at));
        }
        history.mark_shown |= history.made == Some(service.start_scn);
        if shown.scopes && service.scope().is_empty() {
            history.emptied_shown_at = Some(first_shown(history.emptied_shown_at, last_crash, shown.at));
        } else if shown.scopes {
            history.emptied_shown_at = None;
        }
    }

    fn show_resource(&mut self, resource: &Resource, truth: &Truth, cache: &Cluster, shown: &Shown) {
        let service = find(truth, &resource.name.0);
        let may_take = shown.primary
            && !resource.spec.suspend
            && !resource.meta.deleting
            && (self.show_mover(resource, cache) || resource.spec.adopt);
        if let Some(service) = service {
            if may_take && !self.has_already(service, resource) {
                self.note_candidate(service, resource);
            }
            self.show_access(resource, service, cache, shown);
            if self.accepts_open_transactions(resource) {
                self.history_mut(service).stream.skips_transactions = true;
            }
        }
        self.show_owner(resource, shown.at);
    }

    /// A resource that is applied again goes on with its service, at the incarnation of that service.
    fn has_already(&self, service: &ServiceTruth, resource: &Resource) -> bool {
        let name = self.name(&service.name);
        let is_only_owner = name.owners.len() == 1 && name.is_surely_owned_by(resource.key());
        is_only_owner && name.last_owned == Some(service.created) && self.history(service).marked
    }

    /// The operator may have taken the service for this resource, which needs no call.
    fn note_candidate(&mut self, service: &ServiceTruth, resource: &Resource) {
        let incarnation = self.history_mut(service).incarnation.get_or_insert(resource.spec.incarnation);
        *incarnation = resource.spec.incarnation.min(*incarnation);
        self.name_mut(&service.name).owners.entry(resource.key().clone()).or_default();
    }

    fn accepts_open_transactions(&self, resource: &Resource) -> bool {
        let allows = |check| resource.spec.allow_findings.contains(&check);
        let accepts_unchecked = allows(CheckName::NotChecked) || resource.spec.preflight == Preflight::Warn;
        allows(CheckName::OpenTransactions) || (self.tables_read.is_none() && accepts_unchecked)
    }

    fn show_owner(&mut self, resource: &Resource, now: Millis) {
        let name = self.names.entry(resource.name.0.clone()).or_default();
        let policy = resource.spec.deletion_policy;
        if name.policies.get(resource.key()).is_none_or(|(last, since)| *last != policy || self.crashes.lost(*since)) {
            name.policies.insert(resource.key().clone(), (policy, now));
        }
        let Some(owner) = name.owners.get_mut(resource.key()) else { return };
        if owner.policy != policy || self.crashes.lost(owner.policy_since) {
            owner.policy = policy;
            owner.policy_since = now;
        }
        owner.was_retained |= policy == DeletionPolicy::Retain;
        // One that has come back has undone nothing until it gets the finalizer.
        let still_deleted = owner.is_deleted() && !resource.meta.has_finalizer();
        owner.shown_at = now;
        if still_deleted || (resource.meta.deleting && !resource.meta.is_abandoned()) {
            owner.deleted_at = Some(now);
        }
    }
}

fn shows_rightful_primary(database: &Database, truth: &Truth, readable: &[Instance]) -> bool {
    let newest = truth.instances.iter().map(|known| reset(database, known.instance)).max();
    let primaries: Vec<_> = readable.iter().filter(|instance| database.role(**instance) == Role::Primary).collect();
    !truth.switching
        && !primaries.is_empty()
        && primaries.iter().all(|primary| Some(reset(database, **primary)) == newest)
}

/// When something was first shown that is shown now. What the last crash has lost counts as never shown.
fn first_shown(earlier: Option<Millis>, last_crash: Option<Crash>, now: Millis) -> Millis {
    match earlier {
        Some(at) if !last_crash.is_some_and(|crash| crash.lost(at)) => at,
        _ => now,
    }
}

fn has_to_stop(maintenance: &Maintenance, service: &ServiceTruth, history: &History) -> bool {
    let spec = &maintenance.spec;
    if maintenance.meta.deleting {
        return false;
    }
    if spec.operation == Operation::Drop {
        let named = spec.services.iter().any(|name| **name == *service.name);
        return named && !maintenance.status.phase.is_some_and(Phase::is_final);
    }
    history.may_be_ours() || spec.unmanaged_services == UnmanagedServices::Stop
}

fn has_ready_pod(cache: &Cluster, service: &ServiceTruth) -> bool {
    let mut pods = cache.pods.values().filter(|live| *live.service.0 == *service.name);
    pods.any(|live| live.pod.health == Health::Ready && live.deadline.is_none())
}
