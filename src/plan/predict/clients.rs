//! What the clients of the services are taken to do while a prediction runs.
//!
//! RUNNING stays for tens of seconds after a client has gone. So it outlasts every step that follows at once, and
//! ends only while the planner waits.

use std::collections::{BTreeMap, BTreeSet};

use super::apply::views_mut;
use crate::{
    api::Key,
    plan::{step::Step, world::World},
    yashan::{names::ServerName, view::Status},
};

pub struct Clients {
    /// The services that have a client, or get it back once they are started.
    attached: BTreeSet<ServerName>,
    /// The service of each pod.
    pods: BTreeMap<Key, ServerName>,
    /// The services whose pod has gone.
    lingering: Vec<ServerName>,
}

impl Clients {
    pub fn of(world: &World) -> Self {
        let rows = world.views.values().flatten().flat_map(|view| view.rows());
        let running = rows.filter(|row| row.status == Status::Running);
        Self { attached: running.map(|row| row.name.clone()).collect(), pods: pods(world), lingering: Vec::new() }
    }

    /// After each step. A client goes with its pod, and comes with a new one.
    pub fn follow(&mut self, world: &World, step: &Step) {
        if !matches!(step, Step::Create(..) | Step::Delete(_) | Step::Hurry(..) | Step::Finalizer { .. }) {
            return;
        }
        let now = pods(world);
        for (_, service) in self.pods.iter().filter(|(pod, _)| !now.contains_key(pod)) {
            self.attached.remove(service);
            self.lingering.push(service.clone());
        }
        for (_, service) in now.iter().filter(|(pod, _)| !self.pods.contains_key(pod)) {
            self.attached.insert(service.clone());
        }
        self.pods = now;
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

fn pods(world: &World) -> BTreeMap<Key, ServerName> {
    world.pods.iter().map(|(key, pod)| (key.clone(), ServerName(pod.service.clone()))).collect()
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
