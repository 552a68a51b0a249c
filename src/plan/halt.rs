//! Taking a service down: the pod first, then STOP on an instance that may, then perhaps DROP.

use super::{
    children::{Names, Pod},
    ledger::{Cause, End, Start},
    maintenance,
    pass::{Pass, Task},
    state::{Gate, Reason},
    step::{Step, Subject},
    topology::Node,
};
use crate::{
    api::Key,
    yashan::{call::Call, error::Class, view::Row},
};

impl<'w> Pass<'w> {
    pub fn pod(&self, owner: &Key) -> Option<&'w Pod> {
        self.world.pods.get(&Names::pod(owner)).map(|pod| &**pod)
    }

    /// Passes once the pod is gone or, as on a lost node, past its grace period.
    pub fn pod_down(&mut self, task: &Task, owner: &Key) -> Gate {
        let Some(pod) = self.pod(owner) else { return Ok(()) };
        match pod.deadline {
            None => Err(self.act(task, [Step::Delete(pod.id.clone())])),
            Some(deadline) if self.reached(deadline) => Ok(()),
            Some(_) => Err(task.reason.working(format!("{}; waiting for pod {} to end", task.why, pod.id.key.name))),
        }
    }

    /// Passes once the pod is down and the primary shows the service stopped.
    pub fn halt(&mut self, task: &Task, row: &Row) -> Gate {
        if let Some(owner) = self.consumer(row) {
            self.pod_down(task, &owner)?;
        }
        if !row.started() {
            return Ok(());
        }
        let (node, force) = self.stopper(task, row)?;
        Err(self.stop_on(task, row, node, force))
    }

    pub fn stop_on(&mut self, task: &Task, row: &Row, node: Node, force: bool) -> super::state::State {
        let no_pod = self.consumer(row).map(|owner| Step::ConfirmNoPod(Names::pod(&owner)));
        let stop = Step::call(node.name, &row.name, Call::Stop { force });
        // Whoever is not declared is stopped only because of that, so the API server is asked again.
        let undeclared = self.confirm_resource(row).filter(|_| self.owner(row).is_none());
        let steps: Vec<_> = undeclared.into_iter().chain(no_pod).chain([stop]).collect();
        if force && self.may(task, &steps).is_ok() {
            self.usage(row).forcing = Some(node.view.startup.clone());
        }
        self.act(task, steps)
    }

    /// Whether a cut-off standby has taken a STOP with `force`, which leaves no trace in its views.
    pub fn forced(&mut self, row: &Row) -> bool {
        let node = self.locate(row).and_then(|name| self.topology.node(name));
        let track = self.track(&Subject::Service(row.name.clone()));
        let worked = matches!(track.succeeded[..], [Step::Call { call: Call::Stop { force: true }, .. }]);
        let usage = self.usage(row);
        // An instance that has restarted since may have taken the service up again from its stored status.
        let restarted = usage.forcing.as_ref().zip(node).is_some_and(|(then, node)| *then != node.view.startup);
        usage.forced = (usage.forced || worked) && !restarted;
        usage.forced
    }

    /// Whether the stored status may say started of a service that is not.
    pub fn perhaps_forced(&mut self, row: &Row) -> bool {
        self.forced(row) || self.usage(row).forcing.is_some()
    }

    /// The instance that takes the STOP, and whether it needs `force`.
    fn stopper(&mut self, task: &Task, row: &Row) -> Gate<(Node<'w>, bool)> {
        let primary = self.topology.primary.clone()?;
        let track = self.track(&task.subject);
        let changed_at = track.changed_at;
        let refused = track.failure.clone().filter(|failure| failure.step == "STOP");
        let instance = self.locate(row);
        match instance.and_then(|name| self.topology.node(name)) {
            Some(own)
                if own.is_primary()
                    && refused.as_ref().and_then(|it| it.error()).is_none_or(|it| it.class != Class::OtherNode) =>
            {
                return Ok((own, false));
            }
            // A standby is asked only while it knows of the start, and has not refused before.
            Some(own) if !own.is_primary() && refused.is_none() && own.shows_start(row) => {
                if own.cut_off() && !self.forced(row) {
                    return Ok((own, true));
                }
                if own.view.has_replayed(changed_at) || (!own.cut_off() && self.has_shown(row)) {
                    return Ok((own, false));
                }
            }
            _ => {}
        }
        let on_primary_cluster =
            |name: &&str| self.topology.known.get(name).is_some_and(|it| it.role == primary.view.role);
        if let Some(name) = instance.filter(|name| self.topology.node(name).is_none()).filter(on_primary_cluster)
            && self.topology.open_to_peers(name)
        {
            return Err(Reason::InstanceUnreachable.waiting(format!(
                "{}; only {name} may stop the service, since its peers list it as open, but {}",
                task.why,
                self.topology.absence(name)
            )));
        }
        // YAS-02795 says that another instance of the cluster started it, so the next one is asked.
        let primaries: Vec<_> = self.topology.primaries().collect();
        let refuser = refused.filter(|it| it.error().is_some_and(|error| error.class == Class::OtherNode));
        let after = refuser.and_then(|it| primaries.iter().position(|node| Some(node.name) == it.instance.as_deref()));
        Ok((after.map_or(primary, |index| primaries[(index + 1) % primaries.len()]), false))
    }

    fn has_shown(&self, row: &Row) -> bool {
        self.ledger.entry_of(row).and_then(|entry| entry.start.as_ref()).is_some_and(|start| start.shown)
    }

    fn confirm_resource(&self, row: &Row) -> Option<Step> {
        let key = self.ledger.entry_of(row)?.owner.clone();
        let expected = self.owner(row).map(|owner| (owner.meta.id.uid.clone(), owner.meta.generation));
        Some(Step::ConfirmResource { key, service: row.name.clone(), expected })
    }

    /// Halts the service, records its end, and drops it.
    pub fn drop_service<T>(&mut self, task: Task, row: &Row, cause: Cause) -> Gate<T> {
        self.halt(&task, row)?;
        let task = Task { why: format!("{}; {} ends at {}", task.why, row.name, row.position()), ..task };
        let drop = Step::Drop {
            instance: self.topology.primary.clone()?.name.into(),
            service: row.name.clone(),
            identity: row.identity.clone(),
            owner: self.ledger.entry_of(row).map(|entry| entry.owner.clone()),
        };
        let steps: Vec<_> = self.confirm_resource(row).into_iter().chain([drop]).collect();
        self.may(&task, &steps)?;
        if let Some(entry) = self.ledger.services.get_mut(&row.name).filter(|entry| entry.describes(row)) {
            entry.end = Some(End { cause, at: self.now, position: row.position() });
        }
        Err(self.act(&task, steps))
    }
}

/// Starts again what a drain or a collection stopped, where no resource would.
pub fn resume_undeclared(pass: &mut Pass) {
    let (Ok(()), Ok(primary)) = (pass.may_change(), pass.topology.primary.clone()) else { return };
    for row in primary.view.rows() {
        let Some(instance) = pass.ledger.usage_of(row).and_then(|usage| usage.resume_on.clone()) else { continue };
        let task = pass.task(row, Reason::Starting, format!("the operator had stopped {}", row.name));
        if pass.taken.contains_key(&row.name)
            || maintenance::holder(pass, &instance).is_some()
            // Its place is not known, so any drain would stop it again.
            || (instance.is_empty() && maintenance::under_way(pass))
            || pass.settled(&task.subject).is_err()
        {
            continue;
        }
        if pass.owner(row).is_some() || (row.started() && !pass.perhaps_forced(row)) {
            pass.usage(row).resume_on = None;
            continue;
        }
        // Its client knows one address, so it goes back to that instance unless a failover took it.
        let replaced = !primary.view.settings.cluster
            && pass.topology.known.get(instance.as_str()).is_some_and(|it| it.role == primary.view.role);
        let own = pass.topology.node(&instance).filter(|node| !node.cut_off());
        let Some(node) = own.or((replaced || instance.is_empty() || pass.failed_over()).then_some(primary)) else {
            continue;
        };
        let changed_at = pass.track(&task.subject).changed_at;
        if pass.halt(&task, row).is_ok()
            && maintenance::holder(pass, node.name).is_none()
            && maintenance::steady(pass).is_ok()
        {
            if node.view.has_replayed(changed_at) && node.view.same(row).is_some_and(|own| !own.started()) {
                if let Some(entry) = pass.ledger.services.get_mut(&row.name).filter(|entry| entry.describes(row)) {
                    let placement = entry.start.take().unwrap_or_default().placement;
                    entry.start = Some(Start { instance: node.name.into(), placement, ..Start::default() });
                }
                pass.act(&task, [Step::call(node.name, &row.name, Call::Start)]);
            } else {
                pass.await_replay(node);
            }
        }
    }
}

impl Pass<'_> {
    /// Looks again when a standby should have caught up, and not only at the next poll.
    pub fn await_replay(&mut self, node: Node) {
        let soon = k8s_openapi::jiff::SignedDuration::from_millis(50);
        self.reached(self.now + (node.view.lag.unwrap_or(self.spec.poll_interval.0) / 4).max(soon));
    }

    fn failed_over(&self) -> bool {
        self.world.maintenances.iter().any(|it| {
            it.spec.operation == crate::api::Operation::Failover
                && self.ledger.maintenances.contains_key(&it.meta.id.uid)
        })
    }
}
