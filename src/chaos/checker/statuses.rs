//! What the statuses say, after every pass.

use yasim_model::{Database, Health, Instance, Millis, Point, ServiceTruth, Status, Truth};

use super::{
    record::Checker,
    shown::Shown,
    truth::find,
    verdict::{Breach, Limit},
};
use crate::{
    api::{DatabaseStatus, Key, Maintenance, Operation, Phase, ServiceStatus, UnmanagedServices, condition},
    chaos::cluster::{Cluster, instance},
    plan::resource::Resource,
};

impl Checker {
    /// `unwritten` are the objects whose status the API server has not taken, or not shown back.
    pub fn check_drained(&mut self, database: &Database, cluster: &Cluster, shown: &Shown, unwritten: &[Key]) {
        for maintenance in cluster.maintenances.values().filter(|it| it.status.phase.is_some_and(Phase::is_drained)) {
            for service in database.truth().services.iter().filter(|service| !service.logical_standby) {
                self.check_stopped(database, maintenance, service, shown, unwritten.contains(maintenance.meta.key()));
            }
        }
    }

    fn check_stopped(
        &mut self,
        database: &Database,
        maintenance: &Maintenance,
        service: &ServiceTruth,
        shown: &Shown,
        unwritten: bool,
    ) {
        let spec = &maintenance.spec;
        let name = &*service.name;
        let history = self.history(service);
        let Some(start) = history.start.as_ref().filter(|start| spec.names(&start.instance.to_string())) else {
            return;
        };
        let headless = spec.operation == Operation::Failover && !shown.primary;
        // An earlier service that comes back in the place of a later one is not handed to the resource.
        let unmanaged = !history.marked || self.name(name).last_owned != Some(service.created);
        // Promise 8 itself leaves these out.
        if (spec.unmanaged_services == UnmanagedServices::Ignore && unmanaged)
            || (headless && (service.force_stopped || !shown.readable.contains(&start.instance)))
        {
            return;
        }
        let lists_as_started = |place: Instance| {
            let row = database.servers(place).into_iter().find(|row| row.name == service.name);
            row.is_some_and(|row| matches!(row.status, Status::Started | Status::Running))
        };
        let replayed = database.current_scn(start.instance) >= start.scn
            && lists_as_started(start.instance)
            && spec.promote.as_deref().map(instance).is_some_and(lists_as_started);
        let unseen = !shown.primary && !start.ours && self.primary_read.is_some();
        let limits = [
            (Limit::UnwrittenStatus, unwritten),
            (Limit::StaleStandby, headless && !replayed),
            (Limit::UnseenStart, (unseen || (headless && !start.ours)) && start.shown_at.is_none()),
            (Limit::Unsaved, unseen && start.shown_at.is_some_and(|at| self.forgot(at))),
        ];
        let how = format!("{} is Drained while {name} is started", maintenance.meta.key().name);
        self.verdicts.fail_unless(&limits, name, Breach::FalseDrained, how);
    }

    /// A status is written in the same instant as the reading, so nothing excuses it. `clear` says that every view of
    /// every instance could be read.
    pub fn check_status(&mut self, database: &Database, resource: &Resource, status: &ServiceStatus, clear: bool) {
        let Some(ready) = condition(&status.conditions, "Ready").filter(|ready| ready.status == "True") else { return };
        let truth = database.truth();
        let service = find(&truth, &resource.name.0);
        let holds = match (ready.reason.as_str(), service) {
            ("Running", Some(service)) => {
                let is_fed = |place| !(clear && is_visibly_starved(database, &truth, place));
                service.instance.is_some_and(is_fed) && !service.force_stopped
            }
            ("Stopped", Some(service)) => service.instance.is_none(),
            ("Running" | "Stopped", None) => false,
            _ => service.is_none(),
        };
        if !holds {
            let how = format!("{} is Ready as {}: {service:?}", resource.key().name, ready.reason);
            self.verdicts.fail(Breach::FalseStatus, how);
        }
    }

    /// `elsewhere` says that the hosts reach another database.
    pub fn check_database_status(&mut self, status: &DatabaseStatus, elsewhere: bool) {
        let ready = condition(&status.conditions, "Ready").unwrap();
        let wrong = if elsewhere { ready.status == "True" } else { ready.reason == "DatabaseChanged" };
        if wrong {
            let how = format!("the database is {}; it has changed: {elsewhere}", ready.reason);
            self.verdicts.fail(Breach::FalseStatus, how);
        }
    }

    /// The operator has been unable to save for some seconds, in which statuses could be written.
    pub fn check_unsaved(&mut self, cluster: &Cluster, cache: &Cluster, since: Millis) {
        let is_shown = |resource: &Resource| cache.resources.values().any(|shown| shown.meta.id == resource.meta.id);
        let resources = cluster.resources.values().filter(|resource| {
            resource.meta.created.as_millisecond() < since && !resource.meta.deleting && is_shown(resource)
        });
        let mut objects: Vec<_> = resources.map(|resource| (resource.key(), &resource.status.conditions)).collect();
        objects.push((cluster.database.meta.key(), &cluster.database.status.conditions));
        for (object, conditions) in objects {
            if condition(conditions, "Ready").is_none_or(|ready| ready.status == "True") {
                let how = format!("nothing can be saved, and {} does not say so", object.name);
                self.verdicts.fail(Breach::FalseStatus, how);
            }
        }
    }
}

/// Whether a standby gets no redo, in a way that the views show.
fn is_visibly_starved(database: &Database, truth: &Truth, place: Instance) -> bool {
    let standby = &truth.instances[place.0];
    // Of two standbys with one NODE_ID, neither can be told to be the other's upstream.
    let visible = standby.health != Health::Normal || !database.config().readings.has(Point::SharedNodeIds);
    standby.starved && visible
}
