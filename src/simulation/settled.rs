//! What has to be so once faults have ended and the operator has fallen silent.

use std::collections::BTreeSet;

use yasim_model::{Parameter, Role, ServiceTruth};

use super::{Broken, Sim, Verdict, checker::scope_of};
use crate::{
    api::{DesiredState, PlacementRole, condition},
    plan::resource::Resource,
};

impl Sim {
    pub(super) fn check_settled(&self) -> Verdict {
        let cluster = &self.cluster;
        let mut metas =
            cluster.resources.values().map(|it| &it.meta).chain(cluster.maintenances.values().map(|it| &it.meta));
        if let Some(meta) = metas.find(|meta| meta.deleting) {
            return Err(Broken(10, format!("the deletion of {} does not end", meta.key().name)));
        }
        let truth = self.database.truth();
        for resource in cluster.resources.values() {
            let service = truth.services.iter().find(|it| *it.name == resource.name.0);
            if let Some(complaint) = self.complaint(resource, service) {
                return Err(Broken(9, format!("{} has not converged: {complaint}", resource.key().name)));
            }
        }
        // An orphan is collected within the silence, so what is left has a resource or was retained.
        let ledger = self.operator.ledger.as_ref();
        let leaked = truth.services.iter().find(|service| {
            let retained =
                ledger.iter().flat_map(|it| &it.services).any(|(name, entry)| *name.0 == *service.name && entry.retain);
            let named = cluster.resources.values().any(|it| *it.name.0 == *service.name);
            // A START by hand can move the start SCN, the one mark of a CREATE whose answer was lost.
            let disguised = self.checker.meddled.contains(&*service.name) && !self.recognises(service);
            self.checker.made.contains(&service.created) && !disguised && !retained && !named && !self.checker.lost_redo
        });
        leaked.map_or(Ok(()), |service| Err(Broken(9, format!("{} has leaked", service.name))))
    }

    fn complaint(&self, resource: &Resource, service: Option<&ServiceTruth>) -> Option<String> {
        let spec = &resource.spec;
        let ready = condition(&resource.status.conditions, "Ready")
            .filter(|it| it.observed_generation == resource.meta.generation);
        let Some(ready) = ready else { return Some("its status is stale".into()) };
        let meddled = self.checker.meddled.contains(&resource.name.0) || self.checker.lost_redo;
        let shared = self.checker.namers.get(&resource.name.0).is_some_and(|namers| namers.len() > 1);
        let reborn = self.checker.reapplied.contains(&resource.name.0);
        let justified = match ready.reason.as_str() {
            "Running" | "Stopped" => {
                return service.map_or(Some("it has no service".into()), |it| self.difference(resource, it));
            }
            "NotCreated" => spec.state == DesiredState::Stopped && service.is_none(),
            "Conflict" => meddled || shared,
            "ServiceLost" | "DriftPersists" => meddled,
            "ScopeNarrowed" => meddled || shared || reborn,
            // A DROP by hand, just after the intent of one was saved, is taken for that one.
            "Expired" => self.checker.expiring.contains(&resource.name.0) || (meddled && (shared || reborn)),
            "InvalidStart" => spec.start_scn.is_some() || meddled || shared || reborn,
            "InvalidSpec" => reborn && ready.message.contains("incarnation"),
            "NoEligibleInstance" => {
                spec.placement.role == Some(PlacementRole::Standby) && !self.database.config().topology.has_standby()
            }
            _ => false,
        };
        (!justified).then(|| format!("{}: {}", ready.reason, ready.message))
    }

    fn difference(&self, resource: &Resource, service: &ServiceTruth) -> Option<String> {
        let (spec, wanted) = (&resource.spec, &resource.wanted.as_ref().unwrap().config);
        let running = spec.state == DesiredState::Running;
        let pod = self.cluster.pod_of(resource).map(|live| live.pod.instance.clone());
        let placed = service.instance.is_none_or(|place| {
            match (&spec.placement.instance, spec.placement.role.unwrap_or_default()) {
                (Some(name), _) => *name == place.to_string(),
                (None, PlacementRole::Primary) => self.database.role(place) == Role::Primary,
                (None, PlacementRole::Standby) => self.database.role(place) == Role::Standby,
                (None, PlacementRole::PreferStandby) => true,
            }
        });
        let parameters = Parameter::ALL.iter().map(|it| service.parameter(*it).unsigned_abs());
        let checks = [
            ("whether it is started", service.instance.is_some() == running && !service.force_stopped),
            ("its instance", placed),
            ("its scope", scope_of(service) == wanted.scope.names().collect::<BTreeSet<_>>()),
            ("its parameters", parameters.eq(wanted.parameters.values().copied())),
            ("its pod", pod == service.instance.filter(|_| spec.capture.is_some()).map(|it| it.to_string())),
            ("its clients", service.clients == Vec::from_iter(service.instance.filter(|_| spec.capture.is_some()))),
        ];
        checks
            .iter()
            .find(|(_, holds)| !holds)
            .map(|(what, _)| format!("it is Ready, but differs in {what}: {service:?}"))
    }
}
