//! Readings and assertions of what a scene has led to. Each that takes a scene plays it first.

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

/// The procedures called for one service since the last `given()`, such as `STOP START!`. A `!` marks a failure.
pub fn procedures_called(scene: &mut Scene, service: &str) -> String {
    let mut words = Vec::new();
    for line in scene.play().text.lines() {
        let Some(call) = line.strip_prefix("  DBMS_YSTREAM_ADM.") else { continue };
        let (procedure, arguments) = call.split_once('(').unwrap();
        if arguments.starts_with(&format!("'{service}'")) {
            words.push(if line.contains(" FAILS: ") { format!("{procedure}!") } else { procedure.into() });
        }
    }
    words.join(" ")
}

/// Whether a package call since the last `given()` begins like this, such as `START` or `DROP('ORDERS')`.
pub fn was_called(scene: &mut Scene, call: &str) -> bool {
    scene.play().text.contains(&format!("DBMS_YSTREAM_ADM.{call}"))
}

/// How many capture pods were made since the last `given()`.
pub fn pods_made(scene: &mut Scene) -> usize {
    scene.play().text.lines().filter(|line| line.starts_with("  create Pod ")).count()
}

/// The messages of the events and warnings with this reason on an object, since the last `given()`.
pub fn event_messages(scene: &mut Scene, object: &str, reason: &str) -> Vec<String> {
    let start = format!("{object}: {reason}: ");
    let lines = scene.play().text.lines();
    let events = lines.filter_map(|line| line.strip_prefix("event on ").or(line.strip_prefix("warning on ")));
    events.filter_map(|event| event.strip_prefix(&start)).map(String::from).collect()
}

/// The message of the only such event.
#[track_caller]
pub fn only_event(scene: &mut Scene, object: &str, reason: &str) -> String {
    let mut messages = event_messages(scene, object, reason);
    assert_eq!(messages.len(), 1, "{}", scene.text);
    messages.remove(0)
}

/// The line of the first event with this reason. It begins with `warning` or `event`.
#[track_caller]
pub fn first_event_line(scene: &mut Scene, reason: &str) -> String {
    let text = &scene.play().text;
    let mut events = text.lines().filter(|line| line.starts_with("warning on ") || line.starts_with("event on "));
    match events.find(|line| line.contains(&format!(": {reason}: "))) {
        Some(line) => line.into(),
        None => panic!("there is no event {reason} in:\n{text}"),
    }
}

/// The events in a resource's `status.history`, such as `Created`.
pub fn history_events<'a>(scene: &'a mut Scene, name: &str) -> Vec<&'a str> {
    scene.status(name).history.iter().map(|entry| entry.event.as_str()).collect()
}

/// Why a service was dropped. The controller puts this into the event `Dropped`.
#[track_caller]
pub fn why_dropped(scene: &mut Scene, service: &str) -> String {
    let drop = format!("  DBMS_YSTREAM_ADM.DROP('{service}')");
    let job = scene.play().text.split("job: ").find(|job| job.contains(&drop)).unwrap();
    job.lines().next().unwrap().into()
}

pub fn database_status(scene: &mut Scene) -> &DatabaseStatus {
    &scene.play().world.database.as_ref().unwrap().status
}

/// A service's entry in the status of the database.
#[track_caller]
pub fn listed_service(scene: &mut Scene, service: &str) -> ListedService {
    database_status(scene).services.iter().find(|listed| listed.name == service).unwrap().clone()
}

/// The status of a service on the first instance that can be read. `None` if there is no such service.
pub fn stored_status(scene: &mut Scene, service: &str) -> Option<Status> {
    let view = scene.play().world.views.values().flatten().next().unwrap();
    view.service(&ServerName(service.into())).map(|row| row.status)
}

/// The tables and schemas that a service has in the database.
pub fn stored_scope(scene: &mut Scene, service: &str) -> Scope {
    let view = scene.play().world.views["db-1"].as_ref().unwrap();
    view.services.as_ref().unwrap()[&ServerName(service.into())].config.as_ref().unwrap().scope.clone()
}

/// Whether the ledger has any service.
pub fn has_service_on_record(scene: &mut Scene) -> bool {
    !scene.play().ledger().services.is_empty()
}

/// Whether an object of any kind has this name.
pub fn exists(scene: &mut Scene, name: &str) -> bool {
    scene.play().world.metas().any(|meta| *meta.key() == key(name))
}

fn conditions<'a>(scene: &'a mut Scene, name: &str) -> &'a [Condition] {
    let maintenance = scene.play().world.maintenances.iter().position(|it| *it.meta.key() == key(name));
    match maintenance {
        Some(index) => &scene.world.maintenances[index].status.conditions,
        None if name == "prod" => &database_status(scene).conditions,
        None => &scene.status(name).conditions,
    }
}

/// A condition of an object of any kind.
#[track_caller]
pub fn condition_of(scene: &mut Scene, name: &str, type_: &str) -> Condition {
    condition(conditions(scene, name), type_).unwrap().clone()
}

#[track_caller]
pub fn ready_condition(scene: &mut Scene, name: &str) -> Condition {
    condition_of(scene, name, "Ready")
}

#[track_caller]
pub fn ready_message(scene: &mut Scene, name: &str) -> String {
    ready_condition(scene, name).message
}

/// Written as `Reason: message`.
#[track_caller]
pub fn ready_reason_and_message(scene: &mut Scene, name: &str) -> String {
    let Condition { reason, message, .. } = ready_condition(scene, name);
    format!("{reason}: {message}")
}

/// Asserts a condition of an object of any kind, written as `Ready False Maintenance`. Returns its message.
#[track_caller]
pub fn assert_condition(scene: &mut Scene, name: &str, expected: &str) -> String {
    let type_ = expected.split(' ').next().unwrap();
    let Condition { status, reason, message, .. } = condition_of(scene, name, type_);
    assert_eq!(format!("{type_} {status} {reason}"), expected, "{name}: {message}\n{}", scene.text);
    message
}

/// Returns the message.
#[track_caller]
pub fn assert_stalled(scene: &mut Scene, name: &str, reason: &str) -> String {
    assert_condition(scene, name, &format!("Stalled True {reason}"))
}

/// Asserts a maintenance's phase, and the reason of its `Drained`. Returns the message.
#[track_caller]
pub fn assert_phase(scene: &mut Scene, name: &str, phase: &str, reason: &str) -> String {
    let status = if ["Drained", "Switching"].contains(&phase) { "True" } else { "False" };
    let message = assert_condition(scene, name, &format!("Drained {status} {reason}"));
    let maintenance = scene.world.maintenances.iter().find(|it| *it.meta.key() == key(name)).unwrap();
    assert_eq!(json!(maintenance.status.phase), phase);
    message
}

#[track_caller]
pub fn assert_drained(scene: &mut Scene, name: &str) -> String {
    assert_phase(scene, name, "Drained", "Drained")
}

#[track_caller]
pub fn assert_completed(scene: &mut Scene, name: &str) -> String {
    assert_phase(scene, name, "Completed", "Completed")
}

/// Asserts that a resource is Ready on this instance, and that its pod, if it wants one, points there.
#[track_caller]
pub fn assert_runs_on(scene: &mut Scene, name: &str, instance: &str) {
    assert_condition(scene, name, "Ready True Running");
    assert_eq!(scene.status(name).instance.as_deref(), Some(instance), "{name}");
    let resource = scene.world.resources.iter().find(|it| *it.key() == key(name)).unwrap();
    if resource.spec.capture.is_some() {
        assert_eq!(scene.world.pods[&resource.children.pod].instance, instance);
    }
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from: {message}");
    }
}
