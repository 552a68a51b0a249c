//! What has to be so once faults have ended and the operator has fallen silent.

use yasim_model::{Database, Millis, ServiceTruth};

use super::{
    calls::{configured, placed},
    record::{Checker, find},
    stream::Cause,
    tables::{Tables, has_more},
    verdict::{Breach, Limit},
};
use crate::{
    api::{DeletionPolicy, DesiredState, PlacementRole, condition},
    chaos::{SILENCE, cluster::Cluster},
    plan::resource::Resource,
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
                let unsent = service.is_none() && self.stalls_for_unsent_offer(resource, &complaint);
                let how = format!("{} has not converged: {complaint}", resource.key().name);
                self.verdicts.fail_unless(
                    &[(Limit::UnsentOffer, unsent)],
                    &resource.name.0,
                    Breach::NoConvergence,
                    how,
                );
            }
            self.check_end_reported(resource);
            if let Some(service) = service.filter(|service| self.has_service(resource, service)) {
                self.check_failover_listed(resource, service);
                self.check_losses_reported(resource, service);
                self.check_gaps_end(database, cluster, resource, service);
            }
            if let Some(service) = service {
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
                self.check_left_over(service, cluster);
            }
        }
    }

    fn has_service(&mut self, resource: &Resource, service: &ServiceTruth) -> bool {
        let offered = self.name(&service.name).offered.as_ref();
        resource.status.server_status.is_some()
            || resource.status.says("Ready")
            || offered.is_some_and(|(created, uid, _)| {
                *created == service.created
                    && *uid == resource.meta.id.uid
                    && condition(&resource.status.conditions, "Complete").is_some_and(|it| it.status == "True")
            })
    }

    /// An orphan is collected within the silence, so what is left was retained or is not ours. Only the default grace
    /// is longer.
    fn check_left_over(&mut self, service: &ServiceTruth, cluster: &Cluster) {
        let name = &*service.name;
        let grace = cluster.database.spec.garbage_collection.deletion_grace.0.as_millis() as Millis;
        let owners: Vec<_> = self.name(name).owners.values().map(|it| (it.policy, it.was_retained)).collect();
        let (meddled, history) = (self.name(name).meddled, &*self.history(service));
        let (made, marked, ours) = (history.made, history.marked, history.incarnation.is_some());
        if ours && (grace > SILENCE || owners.iter().any(|((policy, _), _)| *policy == DeletionPolicy::Retain)) {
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

    /// A failover that nobody has acknowledged is in the history, from where the redo may have parted.
    fn check_failover_listed(&mut self, resource: &Resource, service: &ServiceTruth) {
        let (name, status) = (&resource.name.0, &resource.status);
        let acknowledged = !self.name(name).acknowledgements.is_empty();
        let losses = &self.services[&service.created].stream.losses;
        let Some(loss) = losses.iter().find(|loss| loss.cause == Cause::Failover && !acknowledged) else { return };
        let entries = status.history.iter().filter(|entry| entry.event == "Failover");
        let from = entries.filter_map(|entry| entry.scn.as_ref()?.parse::<i64>().ok()).min();
        let (diverged_at, _) = loss.lost.unwrap();
        if from.is_none_or(|from| from > diverged_at) {
            let how = format!("{name} may have lost changes after SCN {diverged_at}, and its history says {from:?}");
            self.verdicts.fail_unless(&[(Limit::HiddenFailover, loss.hidden)], name, Breach::WrongHistory, how);
        }
    }

    /// The last word on a service that runs or is stopped as declared is that it is there.
    fn check_history(&mut self, resource: &Resource, service: &ServiceTruth) {
        let events = resource.status.history.iter().map(|entry| entry.event.as_str());
        let last =
            events.rev().find(|event| !["ScopeChanged", "Failover", "Gap", "Acknowledged", "Moved"].contains(event));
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
        let raised = service.is_some_and(|it| self.history(it).incarnation.is_some_and(|own| spec.incarnation > own));
        let renamed = self.offered_by.iter().any(|(key, name)| key == resource.key() && *name != resource.name.0);
        let name = self.name(&resource.name.0);
        let (meddled, shared, lowered) = (name.meddled, name.namers.len() > 1, name.lowered);
        let offered_in = name.offered.as_ref().map(|(.., incarnation)| *incarnation).max(name.open_in);
        let outlived = service.is_none() && offered_in.is_some_and(|last| spec.incarnation <= last);
        // The next service would admit any user, and the last one did not, or may not have.
        let opens_up = name.restricted
            && spec.capture.is_none()
            && spec.connect_user.is_none()
            && (raised || offered_in.is_some_and(|last| spec.incarnation > last || spec.start_scn.is_some()));
        let justified = match ready.reason.as_str() {
            "Running" | "Stopped" => {
                return service
                    .map_or(Some("it has no service".into()), |it| difference(database, cluster, resource, it));
            }
            "NotCreated" => spec.state == DesiredState::Stopped && service.is_none(),
            "Conflict" if renamed && service.is_none() => true,
            "Conflict" => meddled || shared || moves || (lowered && spec.connect_user.is_some()),
            "Moved" => left,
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
            "InvalidSpec" => ((shared || lowered) && service.is_some()) || opens_up,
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
