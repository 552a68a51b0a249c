//! The checker's own record: what has truly happened, and what of it the operator was shown.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use yasim_model::{Database, Instance, InstanceTruth, Millis, Role, Scn, ServiceTruth, Status, Truth};

use super::{
    stream::{Cause, Listed, Loss, Stream},
    tables::{Tables, wants},
    verdict::Verdicts,
};
use crate::{
    api::{self, CheckName, DeletionPolicy, Key, Maintenance, Preflight, UnmanagedServices},
    chaos::{cluster::Cluster, tables::TABLES},
    plan::{children::Health, resource::Resource},
};

#[derive(Default)]
pub struct Checker {
    pub verdicts: Verdicts,
    /// By the SCN of their CREATE, which no two share.
    pub(super) services: BTreeMap<Scn, History>,
    pub(super) names: BTreeMap<String, Name>,
    /// When an instance, a link or a role last changed.
    pub(super) disturbed_at: Millis,
    /// When an instance was last seen unwell, or changed.
    pub(super) upset_at: Millis,
    /// When each instance was first read.
    pub(super) read_since: BTreeMap<Instance, Millis>,
    /// The last reading of the rightful primary, and the standbys that were shown cut off beside it.
    pub(super) primary_read: Option<(Millis, Vec<Instance>)>,
    /// Failovers and switchovers since then.
    pub(super) role_changes: u32,
    /// The highest reset number shown, and the highest shown in a pass that could save.
    pub(super) resets: [u64; 2],
    pub(super) saved_at: Millis,
    /// From the last pass that could save to a crash.
    pub(super) forgotten: Vec<(Millis, Millis)>,
    /// When the operator last started or was shown a step of the wall clock, and that clock's offset.
    pub(super) era: (Millis, Millis),
    /// When it was shown a step, and whether it had seen the clock before it.
    pub(super) steps: Vec<(Millis, bool)>,
    /// Events with the reason `CollectionDue`, by the object that they are about.
    pub(super) warnings: Vec<(Key, Millis)>,
    /// By UID: the services that there were when a maintenance was made, and when the operator was first shown it.
    pub(super) requests: BTreeMap<String, (Vec<Scn>, Option<Millis>)>,
    /// The UIDs of the maintenances that were once shown with nothing in their way.
    pub(super) unblocked: BTreeSet<String>,
    pub(super) beat_at: Millis,
    /// The tables at the last reading of the dictionary, unless that was not whole.
    pub(super) tables_read: Option<Tables>,
    /// A transaction was open at the last reading of the dictionary.
    pub(super) transaction_read: bool,
    /// Each resource's name, with each service that it has offered.
    pub(super) offered_by: BTreeSet<(Key, String)>,
    /// By service name, the last offer that the operator has planned, unless it was carried out.
    pub(super) unsent_offers: BTreeMap<String, UnsentOffer>,
    pub(super) roles_have_changed: bool,
    /// The tables that were ever without whole rows.
    pub(super) spoiled: BTreeSet<&'static str>,
    /// The ids of the gaps that each resource has shown, by its UID.
    pub(super) gap_ids: BTreeMap<String, BTreeSet<i64>>,
}

/// One service, from its CREATE on.
#[derive(Default)]
pub struct History {
    /// The start SCN that the operator asked for, if it made it.
    pub made: Option<Scn>,
    /// The `startScn` of the spec that it was made or adopted from.
    pub start_asked: Option<String>,
    /// It was shown with the SCN in `made`, the one mark of a CREATE.
    pub mark_shown: bool,
    /// The operator could save that, or has adopted it. It is ours for certain.
    pub marked: bool,
    /// The lowest incarnation that it can be in, if it is ours or may have been adopted.
    pub incarnation: Option<i64>,
    pub start: Option<Start>,
    /// The reading from which the operator last started it.
    pub renewed_at: Millis,
    /// The reading from which the operator last stopped it, unless it has been started since.
    pub stopped_at: Option<Millis>,
    /// The operator has stopped it, or was asked to, while no resource declared it.
    pub owed: bool,
    /// A maintenance has had leave to stop it under `suspend`.
    pub overridden: bool,
    /// It was started when the operator crashed, after a warning of a collection.
    pub started_at_crash: bool,
    pub start_refused: bool,
    pub had_pod: bool,
    pub had_outside_client: bool,
    /// When a client was last attached, when one was last sent rows, and when use was last shown.
    pub used_at: Millis,
    pub sent_at: Millis,
    pub use_shown_at: Millis,
    /// The readings from which the operator changed its tables or parameters.
    pub corrections: BTreeSet<Millis>,
    /// The DBA undid a correction before it could be read back.
    pub undone: bool,
    /// The DBA has taken its last entry out.
    pub emptied_by_hand: bool,
    pub emptied_shown_at: Option<Millis>,
    pub first_start_undone: bool,
    pub stream: Stream,
}

pub struct Start {
    pub instance: Instance,
    pub ours: bool,
    /// An instance that has replayed this far shows it.
    pub scn: Scn,
    /// When the rightful primary first showed it.
    pub shown_at: Option<Millis>,
}

/// What goes with a service's name, from one service to the next.
#[derive(Default)]
pub struct Name {
    /// When somebody else last changed it or attached to it, if ever.
    pub changed_at: Millis,
    /// The DBA has touched it, or a failover has undone something of it.
    pub meddled: bool,
    /// The resources that may be its owner. Adoption takes no call, so there may be several.
    pub owners: BTreeMap<Key, Owner>,
    /// Those that it may have been moved away from, and when each was shown to be going.
    pub left: BTreeMap<Key, Option<Millis>>,
    /// Every resource that has ever named it, by UID.
    pub namers: BTreeSet<String>,
    /// It was once declared with `action: Drop`.
    pub expiring: bool,
    /// The service, the resource's UID and the incarnation that it was last offered under.
    pub offered: Option<(Scn, String, i64)>,
    /// The incarnation in which it was last shown open to a client.
    pub open_in: Option<i64>,
    /// The tables that any spec has asked of it, and whether one has said `allTables`.
    pub wanted: BTreeSet<&'static str>,
    pub all_tables: bool,
    /// A spec has had a pod, whose user alone may attach, or `adopt`.
    pub restricted: bool,
    /// A client has attached to a service of this name that may still have awaited a transaction.
    pub read_early: bool,
    /// One has attached while the last reading still showed such a transaction.
    pub seemed_early: bool,
    pub gaps: Listed,
    /// Each resource's acknowledgement as last shown, and when each new one was first shown.
    pub annotations: BTreeMap<Key, Option<i64>>,
    pub acknowledgements: Vec<(Millis, i64)>,
    /// The service that was last offered was dropped for a raised incarnation, which accepts a gap.
    pub given_up: bool,
    /// A raised incarnation was lowered again.
    pub lowered: bool,
    /// When an owner had last been shown, as the operator sent its last DROP.
    pub declared_before_drop: Millis,
    /// The primary's SCN at the operator's last START.
    pub start_scn: Scn,
}

impl Name {
    /// When its owners were last shown. Of several candidates, the one that left first counts.
    pub fn declared_at(&self) -> Millis {
        self.owners.values().map(|owner| owner.shown_at).min().unwrap_or_default()
    }

    /// Whether this is the service that was last offered under the name.
    pub fn has_offered(&self, service: &ServiceTruth) -> bool {
        self.offered.as_ref().is_some_and(|(created, ..)| *created == service.created)
    }
}

#[derive(Default)]
pub struct Owner {
    /// Its policy as last shown, and since when.
    pub policy: (DeletionPolicy, Millis),
    pub was_retained: bool,
    /// It has made or taken the service, and is not just one that may have.
    pub certain: bool,
    /// When it was last shown as deleted in good order.
    pub deleted_at: Option<Millis>,
    pub shown_at: Millis,
}

pub struct UnsentOffer {
    pub resource: Key,
    pub incarnation: i64,
    pub by: Means,
}

/// The step that lets a client read.
pub enum Means {
    /// Nothing shows later whether it was ever there.
    Pod,
    /// The service shows that it was never started, unless a failover may have undone that.
    Start,
}

/// What one pass was given.
#[derive(Clone)]
pub struct Shown {
    pub at: Millis,
    /// The instances whose services could be read.
    pub readable: Vec<Instance>,
    /// The rightful primary was among them, and no other.
    pub primary: bool,
    /// Every primary instance among them showed the services' tables.
    pub scopes: bool,
    /// An instance showed another DATABASE_ID.
    pub elsewhere: bool,
    /// The tables at the last reading of the dictionary, unless that was not whole.
    pub tables: Option<Tables>,
    pub era: Millis,
}

/// What a job was planned from.
pub struct Basis {
    pub shown: Shown,
    /// As the watches had them.
    pub database: Arc<api::Database>,
    pub resources: Vec<Arc<Resource>>,
    pub maintenances: Vec<Arc<Maintenance>>,
    /// As the API server had them.
    pub stored: Vec<Arc<Resource>>,
}

pub fn reset(database: &Database, instance: Instance) -> u64 {
    database.database(instance).reset_point.split('-').next().unwrap().parse().unwrap()
}

pub fn unwell(it: &InstanceTruth) -> bool {
    !it.up || it.hung || it.isolated || it.cut || it.health != yasim_model::Health::Normal
}

pub fn find<'a>(truth: &'a Truth, name: &str) -> Option<&'a ServiceTruth> {
    truth.services.iter().find(|service| *service.name == *name)
}

impl Checker {
    pub(super) fn history(&mut self, service: &ServiceTruth) -> &mut History {
        self.services.entry(service.created).or_default()
    }

    pub(super) fn name(&mut self, name: &str) -> &mut Name {
        if !self.names.contains_key(name) {
            self.names.insert(name.into(), Name::default());
        }
        self.names.get_mut(name).unwrap()
    }

    /// Whether what was shown then was lost in a crash, before it could be saved.
    pub(super) fn forgot(&self, at: Millis) -> bool {
        self.forgotten.iter().any(|(saved, crash)| *saved < at && at <= *crash)
    }

    pub fn knows_reset_above(&self, reset: u64) -> bool {
        self.resets[1] > reset
    }

    /// Whether the operator has made this service, and has yet to be shown it.
    pub fn awaits_reading(&self, service: &ServiceTruth) -> bool {
        self.services.get(&service.created).is_some_and(|it| it.made.is_some() && !it.mark_shown && !it.marked)
    }

    pub fn declared(&mut self, resource: &Resource) {
        let name = self.name(&resource.name.0);
        name.namers.insert(resource.meta.id.uid.clone());
        name.expiring |= resource.spec.retention.action.is_some();
        name.wanted.extend(TABLES.into_iter().filter(|table| wants(&resource.spec, table)));
        name.restricted |= resource.spec.capture.is_some() || resource.spec.adopt;
        name.all_tables |= resource.spec.scope.all_tables;
    }

    pub fn emptied_by_hand(&mut self, service: &ServiceTruth) {
        self.history(service).emptied_by_hand = true;
    }

    pub fn lowered(&mut self, service: &str) {
        self.name(service).lowered = true;
    }

    pub fn requested(&mut self, uid: &str, database: &Database) {
        self.requests.insert(uid.into(), (database.truth().services.iter().map(|it| it.created).collect(), None));
    }

    /// Whether the operator has saved that this service is its own.
    pub fn is_on_record(&self, service: &ServiceTruth) -> bool {
        let failed_over = |history: &History| history.stream.losses.iter().any(|loss| loss.cause == Cause::Failover);
        self.services.get(&service.created).is_some_and(|it| it.marked && !failed_over(it))
            && !self.names[&*service.name].meddled
    }

    pub fn disturbed(&mut self, now: Millis) {
        (self.disturbed_at, self.upset_at) = (now, now);
    }

    pub fn crashed(&mut self, now: Millis) {
        self.forgotten.push((self.saved_at, now));
        (self.resets[0], self.era.0) = (self.resets[1], now);
        for history in self.services.values_mut() {
            history.mark_shown = false;
            history.started_at_crash |= history.start.is_some() && !self.warnings.is_empty();
            for loss in &mut history.stream.losses {
                (loss.in_dictionary, loss.visible_since) = (false, None);
            }
        }
    }

    /// The pass has saved what it was shown, or had nothing to save.
    pub fn saved(&mut self, now: Millis) {
        (self.saved_at, self.resets[1]) = (now, self.resets[0]);
        self.services.values_mut().for_each(|history| history.marked |= history.mark_shown);
    }

    pub fn used(&mut self, service: Scn, rows: i64, now: Millis) {
        let history = self.services.entry(service).or_default();
        history.used_at = now;
        if rows > 0 {
            history.sent_at = now;
        }
    }

    pub fn attached(&mut self, database: &Database, service: &str, outside: bool) {
        if let Some(service) = find(&database.truth(), service) {
            self.history(service).had_outside_client |= outside;
        }
        let transaction_read = self.transaction_read;
        let name = self.name(service);
        name.changed_at = database.now();
        name.seemed_early |= transaction_read;
        name.read_early |= database.oldest_transaction().is_some();
    }

    /// Follows where services are started. `ours` says that the operator has just made a call.
    pub(super) fn follow_starts(&mut self, truth: &Truth, ours: bool) {
        let scn = truth.instances.iter().map(|it| it.current_scn).max().unwrap_or_default();
        for service in &truth.services {
            let history = self.history(service);
            if history.start.as_ref().map(|start| start.instance) != service.instance {
                history.start = service.instance.map(|instance| Start { instance, ours, scn, shown_at: None });
            }
        }
    }

    pub fn called_by_hand(&mut self, database: &Database, name: &str, configures: bool) {
        let (truth, now) = (database.truth(), database.now());
        (self.name(name).changed_at, self.name(name).meddled) = (now, true);
        self.follow_starts(&truth, false);
        let read_at = self.primary_read.as_ref().map_or(0, |(at, _)| *at);
        if let Some(history) = find(&truth, name).map(|service| self.history(service)) {
            history.stopped_at = None;
            // A correction is read back only once its call can no longer land.
            history.undone |= configures && history.corrections.last().is_some_and(|last| read_at < last + 3200);
        }
    }

    pub fn roles_changed(&mut self, before: &Truth, database: &Database, failover: Option<Instance>) {
        let (after, now) = (database.truth(), database.now());
        self.disturbed(now);
        self.role_changes += 1;
        self.roles_have_changed = true;
        self.follow_starts(&after, false);
        let hidden = self.role_changes > 2;
        let shown =
            self.primary_read.clone().filter(|(_, cut)| failover.is_some_and(|it| cut.contains(&it))).map(|it| it.0);
        for service in before.services.iter().chain(&after.services) {
            let [old, new] =
                [before, &after].map(|truth| truth.services.iter().find(|it| it.created == service.created));
            let state = |it: &ServiceTruth| {
                (it.status, it.instance, it.scope().clone(), yasim_model::Parameter::ALL.map(|p| it.parameter(p)))
            };
            let name = self.name(&service.name);
            name.meddled |= failover.is_some() && old.map(state) != new.map(state);
            let offered = name.has_offered(service);
            let loss = Loss::new(Cause::Failover, now, &name.gaps);
            let history = self.history(service);
            if failover.is_some() && old.map(state) != new.map(state) {
                history.stopped_at = None;
                history.start.iter_mut().for_each(|start| (start.ours, start.shown_at) = (false, None));
                history.first_start_undone |= new.is_some_and(|it| it.status == Status::Created);
            }
            let losses = &mut history.stream.losses;
            for loss in losses.iter_mut().filter(|loss| loss.cause == Cause::Failover && loss.shown_at.is_none()) {
                loss.overtaken |= failover.is_none() || loss.began_at < now;
            }
            let noted = losses.last().is_some_and(|loss| loss.cause == Cause::Failover && loss.began_at == now);
            if let Some(promoted) = old.and(new).and(failover).filter(|_| offered && !noted) {
                let diverged_at = before.instances[promoted.0].current_scn.max(service.start_scn);
                losses.push(Loss { lost: Some((diverged_at, diverged_at)), cut_off_at: shown, ..loss });
            }
            let unread = losses.iter_mut().filter(|loss| loss.cause == Cause::Failover && loss.shown_at.is_none());
            unread.for_each(|loss| loss.hidden |= hidden);
        }
    }

    /// Notes what a pass is given. `wall` is the offset of the wall clock.
    pub fn show(
        &mut self,
        database: &Database,
        cache: &Cluster,
        mut shown: Shown,
        cut_off: Vec<Instance>,
        wall: Millis,
    ) -> Shown {
        let (truth, now) = (database.truth(), shown.at);
        if wall != self.era.1 {
            self.steps.push((now, self.saved_at > self.forgotten.last().map_or(0, |(_, crash)| *crash)));
            self.era = (now, wall);
        }
        (shown.era, shown.tables) = (self.era.0, self.tables_read.clone());
        if truth.switching || truth.instances.iter().any(unwell) {
            self.upset_at = now;
        }
        self.follow_starts(&truth, false);
        let resets: Vec<_> = truth.instances.iter().map(|it| reset(database, it.instance)).collect();
        self.resets[0] = shown.readable.iter().map(|it| resets[it.0]).fold(self.resets[0], u64::max);
        let mut primaries = shown.readable.iter().filter(|it| database.role(**it) == Role::Primary).peekable();
        shown.primary = !truth.switching
            && primaries.peek().is_some()
            && primaries.all(|it| Some(&resets[it.0]) == resets.iter().max());
        if shown.primary {
            (self.primary_read, self.role_changes) = (Some((now, cut_off)), 0);
            for instance in &shown.readable {
                if self.read_since.get(instance).is_none_or(|since| self.forgot(*since)) {
                    self.read_since.insert(*instance, now);
                }
            }
        }
        for maintenance in cache.maintenances.values() {
            let seen =
                self.requests.get(&maintenance.meta.id.uid).and_then(|(_, at)| *at).filter(|at| !self.forgot(*at));
            self.requests.entry(maintenance.meta.id.uid.clone()).or_default().1 = seen.or(Some(now));
        }
        truth.services.iter().for_each(|service| self.show_service(service, cache, &shown));
        cache.resources.values().for_each(|resource| self.show_resource(resource, &truth, cache, &shown));
        self.show_obstacles(&truth, cache, &shown);
        shown
    }

    fn show_service(&mut self, service: &ServiceTruth, cache: &Cluster, shown: &Shown) {
        let forgotten = self.forgotten.last().copied().unwrap_or_default();
        let first = |slot: &mut Option<Millis>| {
            *slot = slot.filter(|at| !(forgotten.0 < *at && *at <= forgotten.1)).or(Some(shown.at))
        };
        let history = self.history(service);
        // What a drain has to stop is started afresh afterwards, also if it could not be stopped then.
        let stops = |it: &Arc<Maintenance>| match it.spec.operation {
            _ if it.meta.deleting => false,
            api::Operation::Drop => {
                it.spec.services.iter().any(|name| **name == *service.name)
                    && !it.status.phase.is_some_and(api::Phase::is_final)
            }
            _ => history.incarnation.is_some() || it.spec.unmanaged_services == UnmanagedServices::Stop,
        };
        history.owed |= (service.instance.is_some() || !shown.primary) && cache.maintenances.values().any(stops);
        let ready =
            |live: &&crate::chaos::cluster::LivePod| live.pod.health == Health::Ready && live.deadline.is_none();
        let pod = shown.primary
            && history.had_pod
            && cache.pods.values().filter(ready).any(|live| *live.service.0 == *service.name);
        if pod || service.clients.iter().any(|instance| shown.readable.contains(instance)) {
            history.use_shown_at = shown.at;
        }
        if !shown.primary {
            return;
        }
        history.start.iter_mut().for_each(|start| first(&mut start.shown_at));
        history.mark_shown |= history.made == Some(service.start_scn);
        match (shown.scopes, service.scope().is_empty()) {
            (true, true) => first(&mut history.emptied_shown_at),
            (true, false) => history.emptied_shown_at = None,
            (false, _) => {}
        }
    }

    fn show_resource(&mut self, resource: &Resource, truth: &Truth, cache: &Cluster, shown: &Shown) {
        let (spec, name) = (&resource.spec, &resource.name.0);
        let may_adopt =
            shown.primary && !spec.suspend && !resource.meta.deleting && (self.may_move(resource, cache) || spec.adopt);
        if let Some(service) = find(truth, name).filter(|_| may_adopt) {
            let incarnation = self.history(service).incarnation.get_or_insert(spec.incarnation);
            *incarnation = spec.incarnation.min(*incarnation);
            self.name(name).owners.entry(resource.key().clone()).or_default();
        }
        self.show_access(resource, truth, cache, shown);
        let allows = |check| spec.allow_findings.contains(&check);
        let unchecked =
            self.tables_read.is_none() && (allows(CheckName::NotChecked) || spec.preflight == Preflight::Warn);
        if let Some(service) = find(truth, name).filter(|_| allows(CheckName::OpenTransactions) || unchecked) {
            self.history(service).stream.skips_transactions = true;
        }
        let since = self.name(name).owners.get(resource.key()).map(|owner| owner.policy.1);
        let forgot = since.is_some_and(|since| self.forgot(since));
        if let Some(owner) = self.name(name).owners.get_mut(resource.key()) {
            if forgot || owner.policy.0 != spec.deletion_policy {
                owner.policy = (spec.deletion_policy, shown.at);
            }
            owner.was_retained |= spec.deletion_policy == DeletionPolicy::Retain;
            // One that has come back has undone nothing until it gets the finalizer.
            let still_deleted = owner.deleted_at == Some(owner.shown_at) && !resource.meta.has_finalizer();
            owner.shown_at = shown.at;
            if still_deleted || (resource.meta.deleting && !resource.meta.is_abandoned()) {
                owner.deleted_at = Some(shown.at);
            }
        }
    }

    /// The operator has made or adopted a service for this resource.
    pub(super) fn owned(&mut self, service: &ServiceTruth, resource: &Resource, now: Millis) {
        let policy = resource.spec.deletion_policy;
        let owner = Owner {
            policy: (policy, now),
            was_retained: policy == DeletionPolicy::Retain,
            shown_at: now,
            certain: true,
            deleted_at: None,
        };
        self.name(&service.name).owners = [(resource.key().clone(), owner)].into();
        self.history(service).incarnation = Some(resource.spec.incarnation);
    }

    /// A client may read from it from now on.
    pub(super) fn offer(&mut self, service: &ServiceTruth, resource: &Resource) {
        let incarnation = self.history(service).incarnation.unwrap_or(resource.spec.incarnation);
        self.name(&service.name).given_up = false;
        self.unsent_offers.remove(&*service.name);
        self.offered_by.insert((resource.key().clone(), service.name.to_string()));
        self.name(&service.name).offered = Some((service.created, resource.meta.id.uid.clone(), incarnation));
    }
}
