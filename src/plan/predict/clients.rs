//! What the clients of the services are taken to do while a prediction runs.

use std::collections::BTreeMap;

use super::apply::views_mut;
use crate::{
    api::{Key, Kind},
    plan::{step::Step, world::World},
    yashan::{names::ServerName, view::Status},
};

/// Whether RUNNING outlasts a pod is a matter of seconds, which no prediction can know.
#[derive(Clone, Copy)]
pub enum Clients {
    /// A service reads RUNNING until it is stopped.
    StayAttached,
    /// A client leaves with its pod, and is back at the end if its service is started.
    LeaveAndReturn,
}

/// The clients that leave and return.
#[derive(Default)]
pub struct MovingClients {
    /// The services that had a client at the beginning.
    attached: Vec<ServerName>,
    /// The service of each pod that existed at the beginning.
    service_of_pod: BTreeMap<Key, ServerName>,
}

impl MovingClients {
    pub fn of(world: &World, clients: Clients) -> Self {
        match clients {
            Clients::StayAttached => Self::default(),
            Clients::LeaveAndReturn => {
                let rows = world.views.values().flatten().flat_map(|view| view.rows());
                let running = rows.filter(|row| row.status == Status::Running);
                let pods = world.pods.iter().map(|(key, pod)| (key.clone(), ServerName(pod.service.clone())));
                Self { attached: running.map(|row| row.name.clone()).collect(), service_of_pod: pods.collect() }
            }
        }
    }

    /// Detaches the client whose pod this step deletes.
    pub fn follow(&self, world: &mut World, step: &Step) {
        if let Step::Delete(object) = step
            && object.kind == Kind::Pod
            && let Some(service) = self.service_of_pod.get(&object.key)
        {
            change_status(world, service, Status::Running, Status::Started);
        }
    }

    /// A service whose client comes back after a stop must not count as idle.
    pub fn come_back(&self, world: &mut World) {
        for service in &self.attached {
            change_status(world, service, Status::Started, Status::Running);
        }
    }
}

/// Changes a service's status on each instance that shows it as `from`.
fn change_status(world: &mut World, service: &ServerName, from: Status, to: Status) {
    for view in views_mut(world) {
        if let Ok(rows) = &mut view.services
            && let Some(row) = rows.get_mut(service)
            && row.status == from
        {
            row.status = to;
        }
    }
}
