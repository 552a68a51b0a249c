//! Services that lose their resource, and what the YashanDatabase then says of them.

use serde_json::{Value, json};

use super::{Event, Namespace, Site};

/// Deletes a resource as if the operator did not exist.
pub fn rip_out(namespace: &Namespace, name: &str) {
    namespace.patch("yss", name, json!({"metadata": {"annotations": {"ystream.dev/abandon": "true"}}}));
    remove(namespace, "yss", name);
}

#[track_caller]
pub fn remove(namespace: &Namespace, kind: &str, name: &str) {
    namespace.delete(kind, name);
    namespace.wait_gone(kind, name);
}

/// Waits until the YashanDatabase lists a service in a way that `holds`.
#[track_caller]
pub fn listed(namespace: &Namespace, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    namespace.wait(&format!("{name} is listed as expected"), || {
        let services = namespace.get("yasdb", "prod")?["status"]["services"].take();
        services.as_array()?.iter().find(|it| it["name"] == name.to_uppercase() && holds(it)).cloned()
    })
}

#[track_caller]
pub fn listed_as(namespace: &Namespace, name: &str, ownership: &str) -> Value {
    listed(namespace, name, |it| it["ownership"] == ownership)
}

/// The events about an object that mention a service.
pub fn events(site: &Site, object: &str, name: &str) -> Vec<Event> {
    site.events(object).into_iter().filter(|event| event.message.contains(&name.to_uppercase())).collect()
}

#[track_caller]
pub fn event(site: &Site, object: &str, name: &str, reason: &str) -> String {
    let find = || events(site, object, name).into_iter().rfind(|event| event.reason == reason);
    site.wait(&format!("{object} has an event {reason} for {name}"), find).message
}

/// What tells a service from a later one of the same name.
#[track_caller]
pub fn birth(site: &Site, name: &str) -> String {
    site.stored(name).create_scn
}

#[track_caller]
pub fn wait_dropped(site: &Site, name: &str) {
    site.wait_until(&format!("{name} is dropped"), || site.truth(name).is_none());
}
