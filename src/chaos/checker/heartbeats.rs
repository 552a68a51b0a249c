//! Heartbeats go to the primary, pause when they should, and arrive.

use yasim_model::{Database, Instance, Millis, ServiceTruth, scn_at};

use super::{
    record::Checker,
    shown::Basis,
    verdict::{Breach, Limit},
};
use crate::{
    api::{Phase, condition},
    chaos::cluster::{Cluster, HEARTBEAT_EVERY},
    plan::resource::Resource,
};

/// One interval, a poll (a simulated client reads only when something happens), and a checkpoint.
const LONGEST_WAIT: Millis = HEARTBEAT_EVERY + 10_000 + 3100;

impl Checker {
    /// `taken` says that the database did not refuse it.
    pub fn check_heartbeat(&mut self, database: &Database, place: Instance, basis: &Basis, taken: bool) {
        let drained = basis.maintenances.iter().any(|maintenance| {
            maintenance.status.phase.is_some_and(Phase::is_drained)
                && maintenance.spec.names(&place.to_string())
                && !maintenance.meta.deleting
        });
        if drained || basis.database.spec.suspend || !basis.shown.primary {
            let how = format!("a heartbeat goes to {place}, and none is to be written");
            self.verdicts.fail(Breach::StrayHeartbeat, how);
        }
        if taken {
            self.beat_at = database.now();
        } else {
            let race = (Limit::Race, self.disturbed_at >= basis.shown.at);
            let how = format!("{place} refuses a heartbeat");
            self.verdicts.fail_unless(&[race], "the heartbeat", Breach::RefusedCall, how);
        }
    }

    /// Once all is quiet.
    pub(super) fn check_pulse(&mut self, database: &Database, cluster: &Cluster) {
        let healthy =
            condition(&cluster.database.status.conditions, "HeartbeatHealthy").is_some_and(|it| it.status == "True");
        if cluster.database.spec.heartbeat.is_some() && (!healthy || self.beat_at + LONGEST_WAIT < database.now()) {
            let how = format!("the heartbeat has stopped; it is called healthy: {healthy}");
            self.verdicts.fail(Breach::MissedHeartbeat, how);
        }
    }

    pub(super) fn check_delivery(
        &mut self,
        database: &Database,
        cluster: &Cluster,
        resource: &Resource,
        service: &ServiceTruth,
    ) {
        let running = condition(&resource.status.conditions, "Ready").is_some_and(|it| it.reason == "Running");
        let fed =
            cluster.database.spec.heartbeat.is_some() && resource.spec.heartbeat && resource.spec.capture.is_some();
        if running && fed && service.acknowledged < Some(scn_at(database.now() - LONGEST_WAIT)) {
            let name = &*service.name;
            let emptied = (Limit::UnseenNarrowing, self.history(service).emptied_by_hand && service.scope().is_empty());
            self.verdicts.fail_unless(&[emptied], name, Breach::MissedHeartbeat, format!("no heartbeat moves {name}"));
        }
    }
}
