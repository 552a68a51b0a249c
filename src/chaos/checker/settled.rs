//! What has to be so once faults have ended and the operator has fallen silent.

use yasim_model::{Database, Millis, ServiceTruth};

use super::{
    declared::{fits_placement, has_declared_parameters, has_declared_tables},
    name::Name,
    record::Checker,
    stream::Cause,
    tables::{Tables, has_more},
    truth::find,
    verdict::{Breach, Limit},
};
use crate::{
    api::{DeletionPolicy, DesiredState, PlacementRole, condition},
    chaos::{SILENCE, cluster::Cluster},
    plan::resource::Resource,
};

/// As many as the manual promises.
const HISTORY_ENTRIES: usize = 20;

/// How a resource has failed to converge.
enum Complaint {
    /// Nothing that has happened justifies this reason of its `Ready` condition.
    Reason(String),
    Other(String),
}

impl Checker {
    pub fn check_settled(&mut self, database: &Database, cluster: &Cluster) {
        let resources = cluster.resources.values().map(|resource| &resource.meta);
        let maintenances = cluster.maintenances.values().map(|maintenance| &maintenance.meta);
        if let Some(meta) = resources.chain(maintenances).find(|meta| meta.deleting) {
            self.verdicts.fail(Breach::EndlessDeletion, format!("the deletion of {} does not end", meta.key().name));
        }
        let truth = database.truth();
        for resource in cluster.resources.values() {
            let service = find(&truth, &resource.name.0);
            self.check_converged(database, cluster, resource, service);
            self.check_end_reported(resource);
            let Some(service) = service else { continue };
            if self.has_service(resource, service) {
                self.check_failover_listed(resource, service);
                self.check_losses_reported(resource, service);
                self.check_gaps_end(database, cluster, resource, service);
            }
            self.check_history(resource, service);
            self.check_delivery(database, cluster, resource, service);
        }
        self.check_pulse(database, cluster);
        for service in &truth.services {
            if !cluster.resources.values().any(|resource| self.still_wants(resource, service)) {
                self.check_left_over(service, cluster);
            }
        }
    }

    fn check_converged(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        resource: &Resource,
        service: Option<&ServiceTruth>,
    ) {
        let Some(complaint) = self.complaint(database, cluster, resource, service) else { return };
        let unsent = match &complaint {
            Complaint::Reason(reason) => service.is_none() && self.stalls_for_unsent_offer(resource, reason),
            Complaint::Other(_) => false,
        };
        let (Complaint::Reason(text) | Complaint::Other(text)) = complaint;
        let how = format!("{} has not converged: {text}", resource.key().name);
        self.verdicts.fail_unless(&[(Limit::UnsentOffer, unsent)], &resource.name.0, Breach::NoConvergence, how);
    }

    /// Whether a resource names this service, or waits to move it, and has not seen it move away.
    fn still_wants(&self, resource: &Resource, service: &ServiceTruth) -> bool {
        let owners = &self.name(&service.name).owners;
        let names_it = *resource.name.0 == *service.name;
        let moves_it = resource.moved_from().is_some_and(|from| owners.contains_key(&from));
        let has_left = condition(&resource.status.conditions, "Ready").is_some_and(|ready| ready.reason == "Moved");
        (names_it || (moves_it && resource.status.says("Stalled"))) && !has_left
    }

    fn has_service(&self, resource: &Resource, service: &ServiceTruth) -> bool {
        let offers = &self.name(&service.name).offers;
        let has_offered = offers.last_was_of(service) && offers.last_was_for(&resource.meta.id.uid);
        let status = &resource.status;
        status.server_status.is_some() || status.says("Ready") || (has_offered && status.says("Complete"))
    }

    /// An orphan is collected within the silence, so what is left was retained or is not ours. Only the default grace
    /// is longer.
    fn check_left_over(&mut self, service: &ServiceTruth, cluster: &Cluster) {
        let name = &*service.name;
        let grace = cluster.database.spec.garbage_collection.deletion_grace.0.as_millis() as Millis;
        let record = self.name(name);
        let history = self.history(service);
        let retained = record.owners.values().any(|owner| owner.policy == DeletionPolicy::Retain);
        if history.may_be_ours() && (grace > SILENCE || retained) {
            return;
        }
        let left_stopped = history.owed && history.stopped_at.is_some() && !history.may_be_ours();
        let leaked = history.made.is_some() || history.marked || name.starts_with("TMP_");
        let mark_changed = history.made.is_some_and(|asked| service.start_scn != asked);
        let policy_forgotten =
            record.owners.values().any(|owner| owner.was_retained && self.forgot(owner.policy_since));
        let limits = [
            (Limit::UnmarkedCreate, record.meddled && !history.marked && mark_changed),
            (Limit::LateCall, history.made_after_manual_drop),
            (Limit::Unsaved, policy_forgotten),
        ];
        if left_stopped {
            self.verdicts.fail(Breach::NoConvergence, format!("{name} was stopped, and is not started again"));
        }
        if leaked {
            self.verdicts.fail_unless(&limits, name, Breach::Leak, format!("{name} has leaked"));
        }
    }

    /// A failover that nobody has acknowledged is in the history, from where the redo may have parted.
    fn check_failover_listed(&mut self, resource: &Resource, service: &ServiceTruth) {
        let name = &resource.name.0;
        if !self.name(name).acknowledgements.is_empty() {
            return;
        }
        let losses = &self.history(service).stream.losses;
        let Some(loss) = losses.iter().find(|loss| loss.cause == Cause::Failover) else { return };
        let entries =
            resource.status.history.iter().filter(|entry| ["Failover", "DatabaseRestored"].contains(&&*entry.event));
        let from = entries.filter_map(|entry| entry.scn.as_ref()?.parse::<i64>().ok()).min();
        let diverged_at = loss.lost.unwrap().first;
        if from.is_none_or(|from| from > diverged_at) {
            let how = format!("{name} may have lost changes after SCN {diverged_at}, and its history says {from:?}");
            self.verdicts.fail_unless(&[(Limit::HiddenFailover, loss.hidden)], name, Breach::WrongHistory, how);
        }
    }

    /// The last word on a service that runs or is stopped as declared is that it is there.
    fn check_history(&mut self, resource: &Resource, service: &ServiceTruth) {
        let events = resource.status.history.iter().map(|entry| entry.event.as_str());
        let last = events.rev().find(|event| {
            !["ScopeChanged", "Failover", "DatabaseRestored", "Gap", "Acknowledged", "Moved"].contains(event)
        });
        // A full history has given up its oldest entries.
        let is_full = resource.status.history.len() == HISTORY_ENTRIES;
        let there = last.map_or(is_full, |event| ["Created", "Recreated", "Adopted", "Restored"].contains(&event));
        if resource.status.says("Ready") && !there {
            let how = format!("{} is there, and its history ends with {last:?}", service.name);
            self.verdicts.fail(Breach::WrongHistory, how);
        }
    }

    fn complaint(
        &self,
        database: &Database,
        cluster: &Cluster,
        resource: &Resource,
        service: Option<&ServiceTruth>,
    ) -> Option<Complaint> {
        let ready = condition(&resource.status.conditions, "Ready");
        let Some(ready) = ready.filter(|ready| ready.observed_generation == resource.meta.generation) else {
            return Some(Complaint::Other("its status is stale".into()));
        };
        let reason = ready.reason.as_str();
        let waits_to_move = matches!(reason, "Conflict" | "ServiceLost")
            && !resource.status.says("Started")
            && !resource.meta.has_finalizer();
        if waits_to_move && service.is_some_and(|service| self.has_to_move(resource, service)) {
            return Some(Complaint::Other("it has not taken its service over".into()));
        }
        match (reason, service) {
            ("Running" | "Stopped", None) => Some(Complaint::Other("it has no service".into())),
            ("Running" | "Stopped", Some(service)) => {
                let what = difference(database, cluster, resource, service)?;
                Some(Complaint::Other(format!("it is Ready, but differs in {what}: {service:?}")))
            }
            _ if self.justifies(reason, database, resource, service) => None,
            _ => Some(Complaint::Reason(reason.into())),
        }
    }

    /// Whether what has happened is a cause for a resource to end with this reason.
    fn justifies(
        &self,
        reason: &str,
        database: &Database,
        resource: &Resource,
        service: Option<&ServiceTruth>,
    ) -> bool {
        let spec = &resource.spec;
        let name = self.name(&resource.name.0);
        let Name { meddled, lowered, .. } = *name;
        let shared = name.is_shared();
        let moves = spec.moved_from.is_some();
        let outlived = service.is_none() && name.offers.incarnation().is_some_and(|last| spec.incarnation <= last);
        match reason {
            "NotCreated" => spec.state == DesiredState::Stopped && service.is_none(),
            "Conflict" if service.is_none() && self.has_offered_another_name(resource) => true,
            "Conflict" => meddled || shared || moves || (lowered && spec.connect_user.is_some()),
            "Moved" => self.may_have_left(resource),
            // An incarnation that is lowered after its service was dropped accepts no gap any more.
            "ServiceLost" => meddled || lowered || (moves && service.is_none()) || (shared && outlived),
            "NothingToAdopt" => spec.adopt && service.is_none(),
            "AdoptionBlocked" => spec.adopt && service.is_some_and(|service| has_more(service, spec)),
            "PreflightFailed" => Tables::of(database).block(spec),
            "DriftPersists" => meddled,
            "ScopeNarrowed" => spec.scope.all_tables && (meddled || shared || lowered),
            // A DROP by hand, just after the intent of one was saved, is taken for that one.
            "Expired" => name.expiring || (meddled && shared),
            "InvalidStart" => spec.start_scn.is_some() || meddled || shared,
            // An earlier resource has raised the incarnation.
            "InvalidSpec" => ((shared || lowered) && service.is_some()) || self.would_open_up(resource, service),
            "NoEligibleInstance" => {
                spec.placement.role == Some(PlacementRole::Standby) && !database.config().topology.has_standby()
            }
            _ => false,
        }
    }

    /// Whether the resource's next service would admit any user, while the last one did not, or may not have.
    fn would_open_up(&self, resource: &Resource, service: Option<&ServiceTruth>) -> bool {
        let spec = &resource.spec;
        let name = self.name(&resource.name.0);
        let admits_anyone = spec.capture.is_none() && spec.connect_user.is_none();
        let own_incarnation = service.and_then(|service| self.history(service).incarnation);
        let raised = own_incarnation.is_some_and(|own| spec.incarnation > own);
        let follows_offer =
            name.offers.incarnation().is_some_and(|last| spec.incarnation > last || spec.start_scn.is_some());
        name.restricted && admits_anyone && (raised || follows_offer)
    }
}

/// The first thing in which a service differs from its resource.
fn difference(
    database: &Database,
    cluster: &Cluster,
    resource: &Resource,
    service: &ServiceTruth,
) -> Option<&'static str> {
    let should_run = resource.spec.state == DesiredState::Running;
    let client_place = if resource.spec.capture.is_some() { service.instance } else { None };
    let pod_place = cluster.pod_of(resource).map(|live| live.pod.instance.clone());
    let checks = [
        ("whether it is started", service.instance.is_some() == should_run && !service.force_stopped),
        ("its instance", service.instance.is_none_or(|place| fits_placement(database, resource, place))),
        ("its scope", has_declared_tables(service, resource, &cluster.database)),
        ("its parameters", has_declared_parameters(service, resource)),
        ("its pod", pod_place == client_place.map(|place| place.to_string())),
        ("its clients", service.clients == Vec::from_iter(client_place)),
    ];
    checks.into_iter().find(|(_, holds)| !holds).map(|(what, _)| what)
}
