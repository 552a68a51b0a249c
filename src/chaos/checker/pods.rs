//! Each capture pod that the operator makes.

use yasim_model::{Database, scn_at};

use super::{
    record::Checker,
    shown::Basis,
    truth::find,
    verdict::{Breach, Limit},
};
use crate::chaos::cluster::{Cluster, LivePod, instance};

impl Checker {
    pub fn check_pod(&mut self, database: &Database, cluster: &Cluster, new: &LivePod, basis: &Basis) {
        let name = &new.service.0;
        if cluster.pods.values().any(|live| live.service == new.service) {
            self.verdicts.fail(Breach::SecondPod, format!("{name} gets a second pod"));
        }

        let truth = database.truth();
        let service = find(&truth, name);
        let raced = self.raced(name, basis);
        let place = instance(&new.pod.instance);
        let runs = service.is_some_and(|service| service.instance == Some(place) && !service.force_stopped);
        let shows = database.current_scn(place) >= self.name(name).start_scn;
        if !runs || !shows {
            let how = format!("the pod of {name} points at {place}; it runs there: {runs}, and that shows: {shows}");
            self.verdicts.fail_unless(&[(Limit::Race, raced)], name, Breach::PodPointsWrong, how);
        }

        let Some(service) = service else { return };
        let Some(resource) = basis.resources.iter().find(|resource| resource.meta.id == new.owner) else { return };
        let replaced = raced && service.created > scn_at(basis.shown.at);
        if replaced || !self.history(service).may_be_ours() {
            let how = format!("{name} is not ours, and gets a pod");
            return self.verdicts.fail_unless(&[(Limit::Race, raced)], name, Breach::NotOurs, how);
        }
        self.history_mut(service).had_pod = true;
        self.check_offer(database, service);
        self.offer(service, resource);
    }
}
