//! What the clients of the services are taken to do while a prediction runs.
//!
//! RUNNING stays for tens of seconds after a client has gone. So it outlasts every step that follows at once, and
//! ends only while the planner waits.

use std::collections::BTreeMap;

use super::apply::views_mut;
use crate::{
    api::{Key, Kind},
    plan::{step::Step, world::World},
    yashan::{names::ServerName, view::Status},
};

pub struct Clients {
    /// The services that had a client at the beginning.
    attached: Vec<ServerName>,
    /// The service of each pod that existed at the beginning.
    service_of_pod: BTreeMap<Key, ServerName>,
    /// The services whose pod has been deleted.
    lingering: Vec<ServerName>,
}

impl Clients {
    pub fn of(world: &World) -> Self {
        let rows = world.views.values().flatten().flat_map(|view| view.rows());
        let running = rows.filter(|row| row.status == Status::Running);
        let pods = world.pods.iter().map(|(key, pod)| (key.clone(), ServerName(pod.service.clone())));
        Self {
            attached: running.map(|row| row.name.clone()).collect(),
            service_of_pod: pods.collect(),
            lingering: Vec::new(),
        }
    }

    pub fn follow(&mut self, step: &Step) {
        if let Step::Delete(object) = step
            && object.kind == Kind::Pod
        {
            self.lingering.extend(self.service_of_pod.remove(&object.key));
        }
    }

    /// For when the planner has nothing to do. Returns whether a client had gone since the last time.
    pub fn stop_lingering(&mut self, world: &mut World) -> bool {
        let some_had_gone = !self.lingering.is_empty();
        for service in self.lingering.drain(..) {
            change_status(world, &service, Status::Running, Status::Started);
        }
        some_had_gone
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
