//! What has to be so once faults have ended and the operator has fallen silent.

use yasim_model::{Database, ServiceTruth};

use super::{
    calls::{configured, placed},
    record::{Checker, find},
    verdict::{Breach, Limit},
};
use crate::{
    api::{DeletionPolicy, DesiredState, PlacementRole, condition},
    plan::resource::Resource,
    simulation::cluster::Cluster,
};

impl Checker {
    pub fn check_settled(&mut self, database: &Database, cluster: &Cluster) {
        let mut metas =
            cluster.resources.values().map(|it| &it.meta).chain(cluster.maintenances.values().map(|it| &it.meta));
        if let Some(meta) = metas.find(|meta| meta.deleting) {
            self.verdicts.fail(Breach::EndlessDeletion, format!("the deletion of {} does not end", meta.key().name));
        }
        let truth = database.truth();
        for resource in cluster.resources.values() {
            let service = find(&truth, &resource.name.0);
            if let Some(complaint) = self.complaint(database, cluster, resource, service) {
                self.verdicts
                    .fail(Breach::NoConvergence, format!("{} has not converged: {complaint}", resource.key().name));
            }
            if let Some(service) = service {
                self.check_failover_reported(resource, service);
                self.check_history(resource, service);
                self.check_delivery(database, cluster, resource, service);
            }
        }
        self.check_pulse(database, cluster);
        for service in &truth.services {
            let has_left =
                |it: &Resource| condition(&it.status.conditions, "Ready").is_some_and(|it| it.reason == "Moved");
            let owners = &self.name(&service.name).owners;
            let comes = |it: &Resource| {
                it.moved_from().is_some_and(|from| owners.contains_key(&from)) && it.status.says("Stalled")
            };
            if cluster.resources.values().all(|it| (*it.name.0 != *service.name && !comes(it)) || has_left(it)) {
                self.check_left_over(service);
            }
        }
    }

    /// An orphan is collected within the silence, so what is left was retained or is not ours.
    fn check_left_over(&mut self, service: &ServiceTruth) {
        let name = &*service.name;
        let owners: Vec<_> = self.name(name).owners.values().map(|it| (it.policy, it.was_retained)).collect();
        let (meddled, history) = (self.name(name).meddled, &*self.history(service));
        let (made, marked, ours) = (history.made, history.marked, history.incarnation.is_some());
        if ours && owners.iter().any(|((policy, _), _)| *policy == DeletionPolicy::Retain) {
            return;
        }
        if history.owed && history.stopped_at.is_some() && !ours {
            self.verdicts.fail(Breach::NoConvergence, format!("{name} was stopped, and is not started again"));
        }
        if made.is_some() || marked || name.starts_with("TMP_") {
            let limits = [
                (Limit::UnmarkedCreate, meddled && !marked && made.is_some_and(|asked| service.start_scn != asked)),
                (Limit::Unsaved, owners.iter().any(|((_, since), retained)| *retained && self.forgot(*since))),
            ];
            self.verdicts.fail_unless(&limits, name, Breach::Leak, format!("{name} has leaked"));
        }
    }

    fn check_failover_reported(&mut self, resource: &Resource, service: &ServiceTruth) {
        let name = &resource.name.0;
        let Some((at, loss_shown_at, hidden)) = self.history(service).failover else { return };
        let record = self.name(name);
        // A retry acknowledges it, and a watch may deliver one that came a little earlier.
        if record.offered.as_ref().is_none_or(|(_, uid, _)| *uid != resource.meta.id.uid)
            || record.retried_at + 10_000 > at
        {
            return;
        }
        let reported = condition(&resource.status.conditions, "RedoIntact").map(|it| it.status.as_str());
        if reported.is_none() || (loss_shown_at.is_some() && reported != Some("False")) {
            let unsaved = reported.is_some() && loss_shown_at.is_some_and(|at| self.forgot(at));
            let how = format!("after a failover, RedoIntact of {name} is {reported:?}");
            self.verdicts.fail_unless(
                &[(Limit::Unsaved, unsaved), (Limit::HiddenFailover, hidden)],
                name,
                Breach::FailoverUnreported,
                how,
            );
        }
        let entries = resource.status.history.iter().filter(|entry| entry.event == "Failover");
        let from = entries.filter_map(|entry| entry.scn.as_ref()?.parse::<i64>().ok()).min();
        let diverged_at = self.history(service).diverged_at.max(service.start_scn);
        if reported.is_some() && from.is_none_or(|from| from > diverged_at) {
            let how = format!("{name} may have lost changes after SCN {diverged_at}, and its history says {from:?}");
            self.verdicts.fail_unless(&[(Limit::HiddenFailover, hidden)], name, Breach::WrongHistory, how);
        }
    }

    /// The last word on a service that runs or is stopped as declared is that it is there.
    fn check_history(&mut self, resource: &Resource, service: &ServiceTruth) {
        let events = resource.status.history.iter().map(|entry| entry.event.as_str());
        let last = events.rev().find(|event| !["ScopeChanged", "Failover", "Acknowledged", "Moved"].contains(event));
        let there = last.is_some_and(|event| ["Created", "Recreated", "Adopted", "Restored"].contains(&event));
        if resource.status.says("Ready") && !there {
            self.verdicts
                .fail(Breach::WrongHistory, format!("{} is there, and its history ends with {last:?}", service.name));
        }
    }

    fn complaint(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        resource: &Resource,
        service: Option<&ServiceTruth>,
    ) -> Option<String> {
        let spec = &resource.spec;
        let ready = condition(&resource.status.conditions, "Ready")
            .filter(|it| it.observed_generation == resource.meta.generation);
        let Some(ready) = ready else { return Some("its status is stale".into()) };
        if self.has_to_move(resource, service)
            && ["Conflict", "ServiceLost"].contains(&ready.reason.as_str())
            && !resource.status.says("Started")
            && !resource.meta.has_finalizer()
        {
            return Some("it has not taken its service over".into());
        }
        let (left, moves) = (self.may_have_left(resource), spec.moved_from.is_some());
        let name = self.name(&resource.name.0);
        let (meddled, shared, lowered) = (name.meddled, name.namers.len() > 1, name.lowered);
        let justified = match ready.reason.as_str() {
            "Running" | "Stopped" => {
                return service
                    .map_or(Some("it has no service".into()), |it| difference(database, cluster, resource, it));
            }
            "NotCreated" => spec.state == DesiredState::Stopped && service.is_none(),
            "Conflict" => meddled || shared || moves,
            "Moved" => left,
            // An incarnation that is lowered after its service was dropped accepts no gap any more.
            "ServiceLost" => meddled || lowered || (moves && service.is_none()),
            "DriftPersists" => meddled,
            "ScopeNarrowed" => spec.scope.all_tables && (meddled || shared || lowered),
            // A DROP by hand, just after the intent of one was saved, is taken for that one.
            "Expired" => name.expiring || (meddled && shared),
            "InvalidStart" => spec.start_scn.is_some() || meddled || shared,
            // An earlier resource has raised the incarnation.
            "InvalidSpec" => (shared || lowered) && service.is_some(),
            "NoEligibleInstance" => {
                spec.placement.role == Some(PlacementRole::Standby) && !database.config().topology.has_standby()
            }
            _ => false,
        };
        (!justified).then(|| ready.reason.clone())
    }
}

fn difference(database: &Database, cluster: &Cluster, resource: &Resource, service: &ServiceTruth) -> Option<String> {
    let running = resource.spec.state == DesiredState::Running;
    let consumed = service.instance.filter(|_| resource.spec.capture.is_some());
    let [tables, parameters] = configured(service, resource, &cluster.database);
    let checks = [
        ("whether it is started", service.instance.is_some() == running && !service.force_stopped),
        ("its instance", service.instance.is_none_or(|place| placed(database, resource, place))),
        ("its scope", tables),
        ("its parameters", parameters),
        (
            "its pod",
            cluster.pod_of(resource).map(|live| live.pod.instance.clone()) == consumed.map(|it| it.to_string()),
        ),
        ("its clients", service.clients == Vec::from_iter(consumed)),
    ];
    checks.iter().find(|(_, holds)| !holds).map(|(what, _)| format!("it is Ready, but differs in {what}: {service:?}"))
}
