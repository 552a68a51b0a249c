//! What the statuses say, after every pass.

use yasim_model::{Database, Health, Instance, Millis, Point, ServiceTruth, Status};

use super::{
    record::{Checker, Shown, find},
    verdict::{Breach, Limit},
};
use crate::{
    api::{DatabaseStatus, Key, Maintenance, Operation, Phase, ServiceStatus, UnmanagedServices, condition},
    chaos::cluster::Cluster,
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
        let (spec, name, history) = (&maintenance.spec, &*service.name, &self.services[&service.created]);
        let Some(start) = history.start.as_ref().filter(|start| spec.names(&start.instance.to_string())) else {
            return;
        };
        let headless = spec.operation == Operation::Failover && !shown.primary;
        // Promise 8 itself leaves these out.
        if (spec.unmanaged_services == UnmanagedServices::Ignore && !history.marked)
            || (headless && (service.force_stopped || !shown.readable.contains(&start.instance)))
        {
            return;
        }
        let own = database.servers(start.instance).into_iter().find(|row| row.name == service.name);
        let promote = spec.promote.as_deref().map(crate::chaos::cluster::instance);
        let listed = promote.and_then(|it| database.servers(it).into_iter().find(|row| row.name == service.name));
        let started = |row: &yasim_model::views::ServerRow| matches!(row.status, Status::Started | Status::Running);
        let replayed =
            |row: &Option<_>| row.as_ref().is_some_and(started) && database.current_scn(start.instance) >= start.scn;
        let unseen = !shown.primary && !start.ours && self.primary_read.is_some();
        let limits = [
            (Limit::UnwrittenStatus, unwritten),
            (Limit::StaleStandby, headless && !(replayed(&own) && replayed(&listed))),
            (Limit::UnseenStart, (unseen || (headless && !start.ours)) && start.shown_at.is_none()),
            (Limit::Unsaved, unseen && start.shown_at.is_some_and(|at| self.forgot(at))),
        ];
        let how = format!("{} is Drained while {name} is started", maintenance.meta.key().name);
        self.verdicts.fail_unless(&limits, name, Breach::FalseDrained, how);
    }

    /// A status is written in the same instant as the reading, so nothing excuses it. `clear` says that every view of
    /// every instance could be read.
    pub fn check_status(&mut self, database: &Database, resource: &Resource, status: &ServiceStatus, clear: bool) {
        let (name, truth) = (&resource.name.0, database.truth());
        let Some(ready) = condition(&status.conditions, "Ready").filter(|ready| ready.status == "True") else { return };
        let service = find(&truth, name);
        // Of two standbys with one NODE_ID, neither can be told to be the other's upstream.
        let told = |it: Instance| {
            truth.instances[it.0].health != Health::Normal || !database.config().readings.has(Point::SharedNodeIds)
        };
        let fed = |it: Instance| !(clear && truth.instances[it.0].starved && told(it));
        let holds = match ready.reason.as_str() {
            "Running" => service.is_some_and(|it| it.instance.is_some_and(fed) && !it.force_stopped),
            "Stopped" => service.is_some_and(|it| it.instance.is_none()),
            _ => service.is_none(),
        };
        if !holds {
            self.verdicts.fail(
                Breach::FalseStatus,
                format!("{} is Ready as {}: {service:?}", resource.key().name, ready.reason),
            );
        }
    }

    /// `elsewhere` says that the hosts reach another database.
    pub fn check_database_status(&mut self, status: &DatabaseStatus, elsewhere: bool) {
        let ready = condition(&status.conditions, "Ready").unwrap();
        let wrong = if elsewhere { ready.status == "True" } else { ready.reason == "DatabaseChanged" };
        if wrong {
            self.verdicts
                .fail(Breach::FalseStatus, format!("the database is {}; it has changed: {elsewhere}", ready.reason));
        }
    }

    /// The operator has been unable to save for some seconds, in which statuses could be written.
    pub fn check_unsaved(&mut self, cluster: &Cluster, since: Millis) {
        let ready = |conditions| condition(conditions, "Ready").is_none_or(|ready| ready.status == "True");
        let old = |it: &&std::sync::Arc<Resource>| it.meta.created.as_millisecond() < since && !it.meta.deleting;
        let silent = cluster.resources.values().filter(old).find(|it| ready(&it.status.conditions)).map(|it| it.key());
        if let Some(object) = silent.or(ready(&cluster.database.status.conditions).then(|| cluster.database.meta.key()))
        {
            self.verdicts
                .fail(Breach::FalseStatus, format!("nothing can be saved, and {} does not say so", object.name));
        }
    }
}
