//! What a scene has led to, for tests that assert it directly. Each of these plays the scene first.

use super::*;
use crate::{
    api::{Condition, DatabaseStatus, ListedService, condition},
    yashan::names::ServerName,
};

pub const NO_CALLS: [&str; 0] = [];

/// The calls since the last `given()`, such as `STOP ORDERS on db-1` or `SWITCHOVER on db-2`.
pub fn calls(scene: &mut Scene) -> Vec<String> {
    let mut calls = Vec::new();
    for line in scene.play().text.lines() {
        let step = line.split(" FAILS: ").next().unwrap();
        if let Some(call) = step.strip_prefix("  DBMS_YSTREAM_ADM.") {
            let (procedure, arguments) = call.split_once("('").unwrap();
            let service = arguments.split('\'').next().unwrap();
            let instance = arguments.rsplit(' ').next().unwrap();
            calls.push(format!("{procedure} {service} on {instance}"));
        } else if let Some(statement) = step.strip_prefix("  ALTER DATABASE ") {
            calls.push(statement.into());
        }
    }
    calls
}

/// Like [`calls`], and then begins a new record.
pub fn take_calls(scene: &mut Scene) -> Vec<String> {
    let calls = calls(scene);
    scene.given();
    calls
}

/// The messages of the events and warnings with this reason on an object, since the last `given()`.
pub fn events(scene: &mut Scene, object: &str, reason: &str) -> Vec<String> {
    let start = format!("{object}: {reason}: ");
    let lines = scene.play().text.lines();
    let events = lines.filter_map(|line| line.strip_prefix("event on ").or(line.strip_prefix("warning on ")));
    events.filter_map(|event| event.strip_prefix(&start)).map(String::from).collect()
}

/// The message of the only such event.
#[track_caller]
pub fn event(scene: &mut Scene, object: &str, reason: &str) -> String {
    let mut messages = events(scene, object, reason);
    assert_eq!(messages.len(), 1, "{}", scene.text);
    messages.remove(0)
}

/// Why a service was dropped. The controller puts this into the event `Dropped`.
#[track_caller]
pub fn why_dropped(scene: &mut Scene, service: &str) -> String {
    let drop = format!("  DBMS_YSTREAM_ADM.DROP('{service}')");
    let job = scene.play().text.split("job: ").find(|job| job.contains(&drop)).unwrap();
    job.lines().next().unwrap().into()
}

pub fn database(scene: &mut Scene) -> &DatabaseStatus {
    &scene.play().world.database.as_ref().unwrap().status
}

#[track_caller]
pub fn listed(scene: &mut Scene, service: &str) -> ListedService {
    database(scene).services.iter().find(|listed| listed.name == service).unwrap().clone()
}

/// The status of a service on the first instance that can be read. `None` if there is no such service.
pub fn stored(scene: &mut Scene, service: &str) -> Option<Status> {
    let view = scene.play().world.views.values().flatten().next().unwrap();
    view.service(&ServerName(service.into())).map(|row| row.status)
}

pub fn exists(scene: &mut Scene, name: &str) -> bool {
    scene.play().world.metas().any(|meta| *meta.key() == key(name))
}

fn conditions<'a>(scene: &'a mut Scene, name: &str) -> &'a [Condition] {
    let maintenance = scene.play().world.maintenances.iter().position(|it| *it.meta.key() == key(name));
    match maintenance {
        Some(index) => &scene.world.maintenances[index].status.conditions,
        None if name == "prod" => &database(scene).conditions,
        None => &scene.status(name).conditions,
    }
}

/// Asserts a condition of an object of any kind, written as `Ready False Maintenance`. Returns its message.
#[track_caller]
pub fn shows(scene: &mut Scene, name: &str, expected: &str) -> String {
    let type_ = expected.split(' ').next().unwrap();
    let Condition { status, reason, message, .. } = condition(conditions(scene, name), type_).unwrap().clone();
    assert_eq!(format!("{type_} {status} {reason}"), expected, "{name}: {message}\n{}", scene.text);
    message
}

#[track_caller]
pub fn stalled(scene: &mut Scene, name: &str, reason: &str) -> String {
    shows(scene, name, &format!("Stalled True {reason}"))
}

/// Asserts a maintenance's phase, and the reason of its `Drained`. Returns the message.
#[track_caller]
pub fn reaches(scene: &mut Scene, name: &str, phase: &str, reason: &str) -> String {
    let status = if ["Drained", "Switching"].contains(&phase) { "True" } else { "False" };
    let message = shows(scene, name, &format!("Drained {status} {reason}"));
    let maintenance = scene.world.maintenances.iter().find(|it| *it.meta.key() == key(name)).unwrap();
    assert_eq!(json!(maintenance.status.phase), phase);
    message
}

#[track_caller]
pub fn drained(scene: &mut Scene, name: &str) -> String {
    reaches(scene, name, "Drained", "Drained")
}

#[track_caller]
pub fn completed(scene: &mut Scene, name: &str) -> String {
    reaches(scene, name, "Completed", "Completed")
}

/// Asserts that a resource is Ready on this instance, and that its pod, if it wants one, points there.
#[track_caller]
pub fn runs_on(scene: &mut Scene, name: &str, instance: &str) {
    shows(scene, name, "Ready True Running");
    assert_eq!(scene.status(name).instance.as_deref(), Some(instance), "{name}");
    let resource = scene.world.resources.iter().find(|it| *it.key() == key(name)).unwrap();
    if resource.spec.capture.is_some() {
        assert_eq!(scene.world.pods[&resource.children.pod].instance, instance);
    }
}

#[track_caller]
pub fn says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from: {message}");
    }
}
