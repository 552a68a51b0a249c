//! The little that is kept of the children that exist.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    INSTANCE_LABEL,
    pod::{PIN, SERVER, TEMPLATE},
};
use crate::{
    api::{Key, Kind, Ref},
    plan::text::digest,
};

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn id(kind: Kind, object: &Value) -> Ref {
    let meta = &object["metadata"];
    Ref { kind, key: Key::new(text(&meta["namespace"]), text(&meta["name"])), uid: text(&meta["uid"]) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A ConfigMap, Service or EndpointSlice.
#[derive(Debug, PartialEq)]
pub struct Child {
    pub id: Ref,
    pub content: String,
}

impl Child {
    pub fn new(kind: Kind, object: &Value) -> Self {
        Self { id: id(kind, object), content: Self::content(kind, object) }
    }

    /// A digest of what we set, leaving out what the API server adds.
    pub fn content(kind: Kind, object: &Value) -> String {
        let each = |list: &Value, field: &str| items(list).map(|item| item[field].clone()).collect::<Value>();
        let spec = &object["spec"];
        let content = match kind {
            Kind::DnsService => json!([spec["type"], spec["externalName"], each(&spec["ports"], "port")]),
            Kind::EndpointSlice => json!([each(&object["endpoints"], "addresses"), each(&object["ports"], "port")]),
            _ => object["data"].clone(),
        };
        digest(&json!([content, each(&object["metadata"]["ownerReferences"], "uid")]))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub id: Ref,
    pub created: Timestamp,
    /// Once it is deleted, the end of its grace period.
    pub deadline: Option<Timestamp>,
    pub instance: String,
    pub service: String,
    pub pin: String,
    pub template: String,
    pub health: Health,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    /// With the end of a sentence that says why, or nothing.
    Starting(String),
    Failing(String),
    Ended {
        why: String,
        evicted: bool,
    },
}

impl Pod {
    pub fn new(object: &Value) -> Self {
        let meta = &object["metadata"];
        let time = |field: &str| meta[field].as_str().and_then(|text| text.parse::<Timestamp>().ok());
        Self {
            id: id(Kind::Pod, object),
            created: time("creationTimestamp").unwrap_or_default(),
            // Kubernetes cuts the time to a whole second.
            deadline: time("deletionTimestamp").map(|time| time + k8s_openapi::jiff::SignedDuration::from_secs(1)),
            instance: text(&meta["labels"][INSTANCE_LABEL]),
            service: text(&meta["annotations"][SERVER]),
            pin: text(&meta["annotations"][PIN]),
            template: text(&meta["annotations"][TEMPLATE]),
            health: health(&object["status"]),
        }
    }
}

fn health(status: &Value) -> Health {
    let condition = |type_: &str| items(&status["conditions"]).find(|condition| condition["type"] == type_);
    if status["phase"] == "Failed" || status["phase"] == "Succeeded" {
        let why = text(status.get("reason").unwrap_or(&status["phase"]));
        return Health::Ended { evicted: why == "Evicted", why };
    }
    if condition("Ready").is_some_and(|ready| ready["status"] == "True") {
        return Health::Ready;
    }
    let failing =
        items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"])).find_map(|container| {
            let waiting = &container["state"]["waiting"];
            let reason = waiting["reason"]
                .as_str()
                .filter(|reason| !["ContainerCreating", "PodInitializing"].contains(reason))?;
            // A back-off's message holds its current length, which would change the status at each try.
            let detail = waiting["message"].as_str().filter(|_| reason != "CrashLoopBackOff");
            Some(format!(
                "container {} is in {reason}{}",
                text(&container["name"]),
                detail.map(|it| format!(" ({it})")).unwrap_or_default()
            ))
        });
    let unscheduled = condition("PodScheduled").filter(|scheduled| scheduled["status"] == "False");
    failing.map_or_else(
        || Health::Starting(unscheduled.map(|it| format!(": {}", text(&it["message"]))).unwrap_or_default()),
        Health::Failing,
    )
}
