//! What is really so, whatever any instance shows.

use std::sync::Arc;

use crate::{
    Database, Health, Instance, Logging, Name, ObjectName, Parameter, Role, Scn, Scope, Status, Table,
    catalog::{Filter, Service},
};

#[derive(Clone, Debug)]
pub struct Truth {
    pub instances: Vec<InstanceTruth>,
    /// As the rightful primary stores them.
    pub services: Vec<ServiceTruth>,
    pub switching: bool,
    /// How many updates of a heartbeat table have found a row, those that a failover undid included.
    pub updates: u64,
    pub last_update: Option<Instance>,
}

#[derive(Clone, Debug)]
pub struct InstanceTruth {
    pub instance: Instance,
    pub role: Role,
    pub up: bool,
    pub hung: bool,
    pub isolated: bool,
    pub cut: bool,
    pub health: Health,
    /// It is a standby, and the primary's redo does not reach it, for whatever reason.
    pub starved: bool,
    pub current_scn: Scn,
    /// Over all threads. The instances of a cluster share their archives.
    pub archive_files: i64,
    pub archive_bytes: i64,
}

#[derive(Clone, Debug)]
pub struct ServiceTruth {
    pub id: i64,
    pub name: Name,
    /// The SCN of its CREATE, which no other service ever has.
    pub created: Scn,
    pub logical_standby: bool,
    pub connect_user: Option<Name>,
    /// As stored, and so never RUNNING.
    pub status: Status,
    /// Where it is started.
    pub instance: Option<Instance>,
    /// Where clients are attached. A standby that is cut off can keep one that should be gone.
    pub clients: Vec<Instance>,
    /// Whether any instance shows it as RUNNING.
    pub running: bool,
    /// Whether it was stopped with `force`, which `status` does not show.
    pub force_stopped: bool,
    pub start_scn: Scn,
    /// As of the last checkpoint.
    pub acknowledged: Option<Scn>,
    filter: Arc<Filter>,
    parameters: [i64; 4],
}

/// What a service that has a table makes of its changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Nothing,
    /// An UPDATE lacks the columns that it did not change.
    KeyOnly,
    WholeRows,
}

impl ServiceTruth {
    /// Whether it would parse this table after a START.
    pub fn covers(&self, table: &ObjectName) -> bool {
        self.filter.covers(table)
    }

    pub fn scope(&self) -> &Scope {
        &self.filter.entries
    }

    /// Whether it takes every table, for want of entries.
    pub fn takes_all_tables(&self) -> bool {
        self.filter.is_open()
    }

    pub fn parameter(&self, parameter: Parameter) -> i64 {
        self.parameters[parameter as usize]
    }
}

impl Database {
    pub fn truth(&self) -> Truth {
        let services = &self.sites[self.primary].catalog.services;
        Truth {
            instances: self.config.topology.instances().map(|i| self.instance_truth(i)).collect(),
            services: services.iter().map(|service| self.service_truth(service)).collect(),
            switching: self.switch.is_some(),
            updates: self.updates,
            last_update: self.last_update,
        }
    }

    /// The tables whose rows really reach a service's client, or would after a START.
    pub fn captures(&self, name: &str) -> Vec<ObjectName> {
        let catalog = &self.sites[self.primary].catalog;
        let service = catalog.service(name).into_iter();
        service.flat_map(|service| self.captured_tables(catalog, service)).cloned().collect()
    }

    /// On the rightful primary. `None` if there is no such table.
    pub fn delivery(&self, name: &ObjectName) -> Option<Delivery> {
        let stored = self.sites[self.primary].catalog.dictionary.tables.get(name)?;
        Some(self.delivery_of(name, &stored.table))
    }

    /// The same for a table that has only the database's logging.
    pub fn delivery_by_default(&self) -> Delivery {
        self.delivery_of(&ObjectName::new("", ""), &Table::default())
    }

    /// The supplemental logging that a table has besides the database's.
    pub fn own_logging(&self, name: &ObjectName) -> Option<Logging> {
        self.sites[self.primary].catalog.dictionary.tables.get(name)?.table.logging
    }

    fn delivery_of(&self, name: &ObjectName, table: &Table) -> Delivery {
        let dictionary = &self.sites[self.primary].catalog.dictionary;
        let by_database = dictionary.logging.contains(&Logging::All) && dictionary.logged_types.contains(&table.kind);
        if !dictionary.capturable(name, table, self.config.release) {
            Delivery::Nothing
        } else if by_database || table.logging == Some(Logging::All) {
            Delivery::WholeRows
        } else {
            Delivery::KeyOnly
        }
    }

    /// The start SCN of the oldest transaction that is open.
    pub fn oldest_transaction(&self) -> Option<Scn> {
        self.traffic.transactions.iter().find(|span| span.end == Scn::MAX).map(|span| span.start)
    }

    /// The SCN that the primary has reached, or would have if it were open.
    pub fn latest_scn(&self) -> Scn {
        self.scn
    }

    fn instance_truth(&self, instance: Instance) -> InstanceTruth {
        let (node, site) = (&self.nodes[instance.0], self.site(instance));
        let files = self.archives_on(self.site_of(instance));
        let threads = self.config.topology.threads() as i64;
        InstanceTruth {
            instance,
            role: site.role,
            up: !node.down,
            hung: node.hung,
            isolated: node.isolated,
            cut: site.cut,
            health: site.health,
            starved: site.role == Role::Standby && !self.linked(self.site_of(instance)),
            current_scn: site.applied,
            archive_files: threads * (files.end - files.start),
            archive_bytes: threads * self.archives.bytes(&files),
        }
    }

    fn service_truth(&self, service: &Service) -> ServiceTruth {
        let runs = || self.config.topology.instances().filter_map(|i| Some((i, self.run(i, service)?)));
        let start = service.start();
        ServiceTruth {
            id: service.id,
            name: service.name.clone(),
            created: service.created,
            logical_standby: service.logical_standby,
            connect_user: service.connect_user.clone(),
            status: service.status,
            instance: start.map(|start| start.instance),
            clients: runs().filter(|(_, run)| run.client.is_some()).map(|(i, _)| i).collect(),
            running: runs().any(|(_, run)| run.is_running(self.now)),
            force_stopped: runs().any(|(_, run)| run.stopped.is_some() && start.is_some_and(|s| s.scn == run.start)),
            start_scn: service.start_scn,
            acknowledged: service.applied,
            filter: service.filter.clone(),
            parameters: service.parameters,
        }
    }
}
