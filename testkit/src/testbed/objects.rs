//! Reading, writing and awaiting objects over HTTP, which is cheap enough to poll.
//!
//! A `kind` is a short word such as `yss`, `yasdb`, `ysm`, `pod` or `configmap`.

use serde_json::{Value, json};

use super::kinds::Kind;
use super::{Namespace, explain, must};
use crate::api::{condition, text};
use crate::wait::wait;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub status: String,
    pub reason: String,
    pub message: String,
}

impl Condition {
    /// The condition of this type in an object's status.
    pub fn of(object: &Value, type_: &str) -> Option<Self> {
        let condition = condition(object, type_)?;
        let [status, reason, message] = ["status", "reason", "message"].map(|f| text(&condition[f]).into());
        Some(Self { status, reason, message })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// `Normal` or `Warning`.
    pub type_: String,
    pub reason: String,
    pub message: String,
    /// The name of the object that it is about.
    pub object: String,
    pub count: u64,
}

impl Event {
    pub(super) fn in_order(mut events: Vec<Value>) -> Vec<Self> {
        events.sort_by(|a, b| text(&a["eventTime"]).cmp(text(&b["eventTime"])));
        let parse = |event: &Value| Self {
            type_: text(&event["type"]).into(),
            reason: text(&event["reason"]).into(),
            message: text(&event["note"]).into(),
            object: text(&event["regarding"]["name"]).into(),
            count: event["series"]["count"].as_u64().unwrap_or(1),
        };
        events.iter().map(parse).collect()
    }
}

impl Namespace {
    /// Creates the object. Its `kind` may be a short word, and `apiVersion` may be left out.
    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        must(self.try_create(object))
    }

    #[track_caller]
    pub fn try_create(&self, mut object: Value) -> Result<Value, String> {
        // As strict as kubectl, or a misspelt field in a test would be dropped in silence.
        let path = complete(&mut object).collection(self.ns()) + "?fieldValidation=Strict";
        self.cluster.api().post(&path, &object).map_err(explain)
    }

    /// Server-side apply.
    #[track_caller]
    pub fn server_apply(&self, object: Value) -> Value {
        must(self.try_server_apply(object))
    }

    #[track_caller]
    pub fn try_server_apply(&self, mut object: Value) -> Result<Value, String> {
        let path = complete(&mut object).path(self.ns(), text(&object["metadata"]["name"]));
        self.cluster.api().apply(&path, &object).map_err(explain)
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Option<Value> {
        must(self.cluster.api().get(&Kind::named(kind).path(self.ns(), name)))
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        must(self.cluster.api().list(&Kind::named(kind).collection(self.ns())))
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        must(self.try_patch(kind, name, patch))
    }

    #[track_caller]
    pub fn try_patch(&self, kind: &str, name: &str, patch: Value) -> Result<Value, String> {
        let path = Kind::named(kind).path(self.ns(), name) + "?fieldValidation=Strict";
        self.cluster.api().merge_patch(&path, &patch).map_err(explain)
    }

    /// Asks for the deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.delete_with(kind, name, json!({}));
    }

    /// With `DeleteOptions`, such as `gracePeriodSeconds` or `propagationPolicy`.
    #[track_caller]
    pub fn delete_with(&self, kind: &str, name: &str, options: Value) {
        must(self.cluster.api().delete(&Kind::named(kind).path(self.ns(), name), &options));
    }

    /// The events about objects of this name, oldest first.
    #[track_caller]
    pub fn events(&self, name: &str) -> Vec<Event> {
        let mut events = Event::in_order(self.list("event"));
        events.retain(|event| event.object == name);
        events
    }

    #[track_caller]
    pub fn wait_event(&self, name: &str, reason: &str) -> Event {
        self.wait(&format!("{name} has an event {reason}"), || {
            self.events(name).into_iter().rfind(|event| event.reason == reason)
        })
    }

    /// Waits until the object exists and `holds` for it, and returns it.
    #[track_caller]
    pub fn wait_for(&self, kind: &str, name: &str, what: &str, mut holds: impl FnMut(&Value) -> bool) -> Value {
        let path = Kind::named(kind).path(self.ns(), name);
        must(wait(&format!("{kind}/{name}: {what}"), || Ok(self.cluster.api().get(&path)?.filter(&mut holds))))
    }

    /// Waits for a condition in a status that describes the present spec.
    #[track_caller]
    pub fn wait_condition(&self, kind: &str, name: &str, type_: &str, status: &str, reason: Option<&str>) -> Condition {
        let what = format!("{type_}={status} ({})", reason.unwrap_or("for any reason"));
        // The stand-in does not report the generation that it has seen of a pod.
        let is_pod = Kind::named(kind).name == "Pod";
        let object = self.wait_for(kind, name, &what, |object| {
            let current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
            let matches = |c: Condition| c.status == status && reason.is_none_or(|r| c.reason == r);
            (current || is_pod) && Condition::of(object, type_).is_some_and(matches)
        });
        Condition::of(&object, type_).expect("it was just seen")
    }

    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        self.wait_until(&format!("{kind}/{name} is gone"), || self.get(kind, name).is_none());
    }
}

#[track_caller]
fn complete(object: &mut Value) -> Kind {
    let kind = Kind::named(text(&object["kind"]));
    object["kind"] = kind.name.into();
    if object["apiVersion"].is_null() {
        object["apiVersion"] = kind.api_version.into();
    }
    kind
}
