//! The operator's writes to the API server, which may fail or lose their answer.

use std::{mem, sync::Arc};

use yasim_model::Millis;

use crate::{
    api::{Condition, DatabaseStatus, Kind, MaintenanceStatus, Ref, ServiceStatus, condition},
    chaos::Sim,
    plan::Status,
};

/// Until when writes of each kind fail.
#[derive(Default)]
pub struct WriteFaults {
    pub ledger: Millis,
    pub status: Millis,
    /// They land, and only their answers are lost.
    pub lands: bool,
    /// While the ledger's writes fail, so does each reading of it, and not only some.
    pub unreadable: bool,
}

pub struct Fate {
    pub lands: bool,
    pub answered: bool,
}

impl Sim {
    pub(super) fn fate(&mut self, fails_until: Millis) -> Fate {
        if self.now < fails_until {
            Fate { lands: self.write_faults.lands, answered: false }
        } else if self.unlucky(100) {
            Fate { lands: self.one_in(2), answered: false }
        } else {
            Fate { lands: true, answered: true }
        }
    }

    /// A write returns once the cache shows it, unless that takes too long.
    pub(super) fn written(&mut self, kind: Kind) {
        if self.silent_for().is_some() || self.unlucky(40) {
            self.changed();
        } else {
            self.cache.sync(kind, &self.cluster);
        }
    }

    pub(super) fn store_status(&mut self, object: &Ref, status: Status) {
        match status {
            Status::Database(status) => self.store_database_status(object, *status),
            Status::Service(status) => self.store_service_status(object, *status),
            Status::Maintenance(status) => self.store_maintenance_status(object, status),
        }
    }

    fn store_database_status(&mut self, object: &Ref, status: DatabaseStatus) {
        self.checker.check_database_status(&status, self.elsewhere.is_some());
        let conditions = status.conditions.clone();
        let old = mem::replace(&mut Arc::make_mut(&mut self.cluster.database).status, status);
        self.status_stored(object, &old.conditions, &conditions);
    }

    fn store_service_status(&mut self, object: &Ref, status: ServiceStatus) {
        let clear = self.view_faults.iter().all(|fault| fault.until <= self.now)
            && self.database.config().topology.instances().all(|place| self.answers(place));
        let Some(resource) = self.cluster.resources.get_mut(&object.key) else { return };
        if resource.meta.id != *object {
            return;
        }
        self.checker.check_status(&self.database, resource, &status, clear);
        self.checker.check_gaps(&self.database, resource, &status);
        if status.gaps != resource.status.gaps
            && let Some(history) = &mut self.history
        {
            history.push(format!("{:10}{} has the gaps {:?}", "", object.key.name, status.gaps));
        }
        let conditions = status.conditions.clone();
        let old = mem::replace(&mut Arc::make_mut(resource).status, status);
        self.status_stored(object, &old.conditions, &conditions);
    }

    fn store_maintenance_status(&mut self, object: &Ref, status: MaintenanceStatus) {
        let Some(maintenance) = self.cluster.maintenances.get_mut(&object.key) else { return };
        if maintenance.meta.id != *object {
            return;
        }
        let old = mem::replace(&mut Arc::make_mut(maintenance).status, status.clone());
        self.log(|| format!("{} is {:?}", object.key.name, status.phase.unwrap()));
        self.operator.pass_at = self.now + 1;
        self.status_stored(object, &old.conditions, &status.conditions);
    }

    fn status_stored(&mut self, object: &Ref, before: &[Condition], after: &[Condition]) {
        let ready = condition(after, "Ready").unwrap();
        if condition(before, "Ready") != Some(ready) {
            self.log(|| format!("{}: Ready={} {}: {}", object.key.name, ready.status, ready.reason, ready.message));
        }
        if after != before {
            self.active_at = self.now;
        }
        self.written(object.kind);
    }
}
