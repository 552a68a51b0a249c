//! Short readings of what a scene has played, for tests that need no golden plan.

use super::*;
use crate::{api::condition, yashan::names::ServerName};

/// The package calls for one service since [`Scene::given`], each with a `!` if it failed.
pub fn calls(scene: &mut Scene, service: &str) -> String {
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

/// How many capture pods were made since [`Scene::given`].
pub fn pods_made(scene: &mut Scene) -> usize {
    scene.play().text.lines().filter(|line| line.starts_with("  create Pod ")).count()
}

/// The line of the first event with this reason. It begins with `warning` or `event`.
#[track_caller]
pub fn event(scene: &mut Scene, reason: &str) -> String {
    let text = &scene.play().text;
    let mut events = text.lines().filter(|line| line.starts_with("warning on ") || line.starts_with("event on "));
    match events.find(|line| line.contains(&format!(": {reason}: "))) {
        Some(line) => line.into(),
        None => panic!("there is no event {reason} in:\n{text}"),
    }
}

/// The message of a resource that has to be stalled for this reason.
#[track_caller]
pub fn stalled(scene: &mut Scene, name: &str, reason: &str) -> String {
    let conditions = &scene.status(name).conditions;
    let stalled = condition(conditions, "Stalled").unwrap();
    assert_eq!((stalled.status.as_str(), stalled.reason.as_str()), ("True", reason), "{}", stalled.message);
    stalled.message.clone()
}

/// The tables and schemas that a service has in the database.
pub fn stored_scope(scene: &mut Scene, service: &str) -> Scope {
    let view = scene.play().world.views["db-1"].as_ref().unwrap();
    view.services.as_ref().unwrap()[&ServerName(service.into())].config.as_ref().unwrap().scope.clone()
}

#[track_caller]
pub fn says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from: {message}");
    }
}
