//! The life of one pod, from binding to removal.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::container::{Container, Role, now};
use super::{NODE, Node};
use crate::api::{items, text};

/// How often the processes are looked at. Changes to the object arrive at once.
const TICK: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_millis(200);

pub(super) enum Message {
    Changed(Value),
    /// The sender is told once the fault has taken effect.
    Fault(Fault, Sender<()>),
}

#[derive(Clone, Copy)]
pub(super) enum Fault {
    Evict,
    LoseNode,
    ReleaseNode,
}

struct Pod<'a> {
    node: &'a Node,
    object: Value,
    /// In the order in which they start.
    containers: Vec<Container<'a>>,
    bound: bool,
    evicted: bool,
    lost: bool,
    removed: bool,
    terminating_since: Option<Instant>,
    start_time: String,
    /// Each condition's value, and since when it has had it.
    transitions: HashMap<&'static str, (bool, String)>,
    reported: Value,
}

/// Tends the pod until the other end of `messages` is dropped, and then kills what is left of it.
pub(super) fn run(node: &Node, object: Value, messages: &Receiver<Message>) {
    let mut pod = Pod::new(node, object);
    let mut waiter: Option<Sender<()>> = None;
    loop {
        // A call fails when the API server is away or the pod is gone; the watch tells which.
        let pause = if pod.step().is_ok() { TICK } else { RETRY };
        if let Some(waiter) = waiter.take() {
            let _ = waiter.send(());
        }
        match messages.recv_timeout(pause) {
            Ok(Message::Changed(object)) => pod.object = object,
            Ok(Message::Fault(fault, done)) => {
                pod.suffer(fault);
                waiter = Some(done);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl<'a> Pod<'a> {
    fn new(node: &'a Node, object: Value) -> Self {
        let init = items(&object["spec"]["initContainers"]).iter().map(|spec| {
            let role = if spec["restartPolicy"] == "Always" { Role::Sidecar } else { Role::Init };
            Container::new(node, spec, role)
        });
        let main = items(&object["spec"]["containers"]).iter();
        let containers = init.chain(main.map(|spec| Container::new(node, spec, Role::Main))).collect();
        Self {
            node,
            object,
            containers,
            bound: false,
            evicted: false,
            lost: false,
            removed: false,
            terminating_since: None,
            start_time: now(),
            transitions: HashMap::new(),
            reported: Value::Null,
        }
    }

    fn path(&self) -> String {
        let [namespace, name] = ["namespace", "name"].map(|f| text(&self.object["metadata"][f]));
        format!("/api/v1/namespaces/{namespace}/pods/{name}")
    }

    fn suffer(&mut self, fault: Fault) {
        match fault {
            Fault::Evict => self.evicted = true,
            Fault::LoseNode => self.lost = true,
            Fault::ReleaseNode => self.lost = false,
        }
        if self.evicted || self.lost {
            self.containers.iter_mut().for_each(Container::kill);
        }
    }

    fn step(&mut self) -> Result<()> {
        if self.removed {
            return Ok(());
        }
        self.bind()?;
        if self.lost {
            return self.report_lost();
        }
        self.containers.iter_mut().for_each(Container::reap);
        if let Some(grace) = self.object["metadata"]["deletionGracePeriodSeconds"].as_u64() {
            return self.terminate(Duration::from_secs(grace));
        }
        if !self.evicted {
            self.tend();
        }
        self.report()
    }

    /// Every write names the UID, so that it cannot reach a successor with the same name.
    fn bind(&mut self) -> Result<()> {
        if !self.bound && self.object["spec"]["nodeName"].is_null() {
            let metadata = &self.object["metadata"];
            let binding = json!({
                "metadata": {"name": metadata["name"], "uid": metadata["uid"]},
                "target": {"kind": "Node", "name": NODE},
            });
            self.node.api.post(&format!("{}/binding", self.path()), &binding)?;
        }
        self.bound = true;
        Ok(())
    }

    fn tend(&mut self) {
        for container in &mut self.containers {
            container.apply_restart_policy(text(&self.object["spec"]["restartPolicy"]));
        }
        if self.outcome().is_some() {
            self.containers.iter_mut().for_each(Container::kill);
            return;
        }
        for container in &mut self.containers {
            container.start(&self.object);
            if holds_up_the_rest(container) {
                break;
            }
        }
    }

    fn terminate(&mut self, grace: Duration) -> Result<()> {
        let since = self.terminating_since.get_or_insert_with(|| {
            self.containers.iter_mut().for_each(Container::terminate);
            Instant::now()
        });
        if since.elapsed() >= grace {
            self.containers.iter_mut().for_each(Container::kill);
        }
        self.report()?;
        if !self.containers.iter().any(Container::is_running) {
            let uid = &self.object["metadata"]["uid"];
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
            self.node.api.delete(&self.path(), &options)?;
            self.removed = true;
        }
        Ok(())
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Container<'a>> {
        self.containers.iter().filter(move |container| container.role == role)
    }

    /// Whether the pod succeeded, once it has ended for good.
    fn outcome(&self) -> Option<bool> {
        if self.evicted || self.with_role(Role::Init).any(|c| c.outcome() == Some(false)) {
            return Some(false);
        }
        self.with_role(Role::Main).try_fold(true, |all, c| Some(c.outcome()? && all))
    }

    fn report(&mut self) -> Result<()> {
        let phase = match self.outcome() {
            Some(true) => "Succeeded",
            Some(false) => "Failed",
            None if self.with_role(Role::Main).all(Container::has_started) => "Running",
            None => "Pending",
        };
        let statuses = |main: bool| -> Vec<_> {
            let containers = self.containers.iter().filter(|c| (c.role == Role::Main) == main);
            containers.map(Container::status).collect()
        };
        let mut status = json!({
            "phase": phase,
            "startTime": self.start_time,
            "hostIP": "127.0.0.1",
            "podIP": "127.0.0.1",
            "initContainerStatuses": statuses(false),
            "containerStatuses": statuses(true),
        });
        status["conditions"] = self.conditions();
        if self.evicted {
            status["reason"] = json!("Evicted");
            status["message"] = json!("The node was low on resource: memory.");
        }
        self.write(status)
    }

    /// Nobody hears from a lost node. The control plane only marks its pods as not ready.
    fn report_lost(&mut self) -> Result<()> {
        let status = json!({"conditions": self.conditions()});
        self.write(status)
    }

    fn conditions(&mut self) -> Value {
        let ready = self.with_role(Role::Main).all(Container::is_running);
        let initialized = !self.containers.iter().any(holds_up_the_rest);
        let values =
            [("PodScheduled", true), ("Initialized", initialized), ("ContainersReady", ready), ("Ready", ready)];
        Value::from_iter(values.map(|(type_, value)| {
            let last = self.transitions.entry(type_).or_insert_with(|| (value, now()));
            if last.0 != value {
                *last = (value, now());
            }
            let status = if value { "True" } else { "False" };
            json!({"type": type_, "status": status, "lastTransitionTime": last.1})
        }))
    }

    fn write(&mut self, status: Value) -> Result<()> {
        if status != self.reported {
            let patch = json!({"metadata": {"uid": self.object["metadata"]["uid"]}, "status": status});
            self.node.api.merge_patch(&format!("{}/status", self.path()), &patch)?;
            self.reported = status;
        }
        Ok(())
    }
}

fn holds_up_the_rest(container: &Container) -> bool {
    match container.role {
        Role::Init => container.outcome() != Some(true),
        Role::Sidecar => !container.has_started(),
        Role::Main => false,
    }
}
