//! How a capture pod is doing, from its spec and its status. The texts are about Kubernetes' own words.

use k8s_openapi::api::core::v1::{ContainerState, ContainerStateTerminated, ContainerStatus, PodStatus};
use serde_json::Value;

use super::pin::PASSWORD;
use crate::api::json::items;

const BACK_OFF: &str = "CrashLoopBackOff";

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    /// With the scheduler's message, if it has found no node.
    Starting(Option<String>),
    /// A container has ended, and waits to be started again.
    BackingOff(String),
    /// It cannot become ready, for another reason.
    Stuck(String),
    /// The pod has ended, or its client has and will not be started again.
    Ended {
        why: String,
        evicted: bool,
    },
}

/// The times that a pod's containers have ended when they should not have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exits {
    pub count: i32,
    /// One container has ended more than once.
    pub repeated: bool,
    /// One of them has not been started again yet.
    pub down: bool,
    pub last: Option<String>,
    /// The part of `count` from the containers that have the login.
    pub of_client: i32,
    /// One of those has not been started again yet, and no other of them runs.
    pub client_is_down: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// An init container that is meant to end.
    Step,
    Sidecar,
    Main,
}

struct Container<'a> {
    spec: &'a Value,
    status: &'a ContainerStatus,
    purpose: Purpose,
}

fn terminated(state: &Option<ContainerState>) -> Option<&ContainerStateTerminated> {
    state.as_ref()?.terminated.as_ref()
}

impl Container<'_> {
    fn has_login(&self) -> bool {
        items(&self.spec["env"]).iter().any(|variable| variable["name"] == PASSWORD)
    }

    fn is_client(&self) -> bool {
        self.purpose == Purpose::Main && self.has_login()
    }

    fn is_running(&self) -> bool {
        self.status.state.as_ref().is_some_and(|state| state.running.is_some())
    }

    fn exit_count(&self) -> i32 {
        self.status.restart_count.saturating_add(self.down().is_some().into())
    }

    /// Its last exit, if it has not run since.
    fn down(&self) -> Option<&ContainerStateTerminated> {
        let state = self.status.state.as_ref()?;
        let exit = match &state.terminated {
            Some(exit) => exit,
            None if state.waiting.is_some() => terminated(&self.status.last_state)?,
            None => return None,
        };
        let is_expected = self.purpose == Purpose::Step && exit.exit_code == 0;
        if is_expected { None } else { Some(exit) }
    }

    /// Its exit, if it is not started again.
    fn ended(&self, pod: &Value) -> Option<&ContainerStateTerminated> {
        if self.purpose != Purpose::Main || !self.spec["restartPolicyRules"].is_null() {
            return None;
        }
        let exit = terminated(&self.status.state)?;
        match self.spec["restartPolicy"].as_str().or(pod["restartPolicy"].as_str()) {
            Some("Never") => Some(exit),
            Some("OnFailure") if exit.exit_code == 0 => Some(exit),
            _ => None,
        }
    }

    /// Without the container's own message, which may quote its settings.
    fn describe(&self, exit: &ContainerStateTerminated) -> String {
        let reason = exit.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("container {} exited with code {}{reason}", self.status.name, exit.exit_code)
    }

    /// The health of a pod that waits for this container, unless that wait is part of a normal start.
    fn waiting(&self) -> Option<Health> {
        let waiting = self.status.state.as_ref()?.waiting.as_ref()?;
        let reason = waiting.reason.as_deref()?;
        let what = format!("container {} is in {reason}", self.status.name);
        match (reason, &waiting.message) {
            ("ContainerCreating" | "PodInitializing", _) => None,
            // A back-off's message holds its current length, which would change the status at each try.
            (BACK_OFF, _) => Some(Health::BackingOff(what)),
            (_, Some(message)) => Some(Health::Stuck(format!("{what} ({message})"))),
            (_, None) => Some(Health::Stuck(what)),
        }
    }
}

pub fn read(spec: &Value, status: &PodStatus) -> (Health, Exits) {
    let containers = containers(spec, status);
    (health(spec, status, &containers), exits(&containers))
}

fn containers<'a>(pod: &'a Value, status: &'a PodStatus) -> Vec<Container<'a>> {
    let spec_of = |list: &str, status: &ContainerStatus| {
        let mut specs = pod[list].as_array().into_iter().flatten();
        specs.find(|spec| spec["name"] == status.name).unwrap_or(&Value::Null)
    };
    let mut containers = Vec::new();
    for status in status.init_container_statuses.iter().flatten() {
        let spec = spec_of("initContainers", status);
        let purpose = if spec["restartPolicy"] == "Always" { Purpose::Sidecar } else { Purpose::Step };
        containers.push(Container { spec, status, purpose });
    }
    for status in status.container_statuses.iter().flatten() {
        containers.push(Container { spec: spec_of("containers", status), status, purpose: Purpose::Main });
    }
    containers
}

fn exits(containers: &[Container]) -> Exits {
    let of_each = containers.iter().map(Container::exit_count);
    let clients = || containers.iter().filter(|container| container.has_login());
    let down = containers.iter().find_map(|container| Some(container.describe(container.down()?)));
    let earlier = |container: &Container| Some(container.describe(terminated(&container.status.last_state)?));
    Exits {
        count: of_each.clone().fold(0, i32::saturating_add),
        repeated: of_each.max() > Some(1),
        down: down.is_some(),
        last: down.or_else(|| containers.iter().rev().find_map(earlier)),
        of_client: clients().map(Container::exit_count).fold(0, i32::saturating_add),
        client_is_down: clients().any(|client| client.down().is_some()) && !clients().any(Container::is_running),
    }
}

fn health(spec: &Value, status: &PodStatus, containers: &[Container]) -> Health {
    let condition = |type_: &str, is: &str| {
        status.conditions.iter().flatten().find(|condition| condition.type_ == type_ && condition.status == is)
    };
    if let Some(phase @ ("Failed" | "Succeeded")) = status.phase.as_deref() {
        let why = status.reason.as_deref().unwrap_or(phase);
        // The condition also marks a pod that was preempted, or whose node was shut down.
        let evicted = why == "Evicted" || condition("DisruptionTarget", "True").is_some();
        return Health::Ended { evicted, why: why.into() };
    }
    if condition("Ready", "True").is_some() {
        return Health::Ready;
    }
    if let Some(why) = end_of_client(spec, containers) {
        return Health::Ended { why, evicted: false };
    }
    if let Some(exit) = containers.iter().find_map(|container| Some(container.describe(container.ended(spec)?))) {
        return Health::Stuck(format!(
            "{exit}, and is not started again, so the pod cannot become ready. Make it an init container, or set \
             restartPolicy: Always. If it is the client, name it in spec.capture.containers"
        ));
    }
    if let Some(health) = containers.iter().find_map(Container::waiting) {
        return health;
    }
    Health::Starting(condition("PodScheduled", "False").and_then(|unscheduled| unscheduled.message.clone()))
}

/// A sidecar keeps the pod running after its client has ended. Of several clients, one has to fail or all to end.
fn end_of_client(spec: &Value, containers: &[Container]) -> Option<String> {
    let mut clients = containers.iter().filter(|container| container.is_client());
    let all_ended = clients.clone().all(|client| client.ended(spec).is_some());
    clients.find_map(|client| {
        let exit = client.ended(spec)?;
        (all_ended || exit.exit_code != 0).then(|| client.describe(exit))
    })
}
