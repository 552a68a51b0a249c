//! What `kubectl ystream plan` expects of a client that is attached.

use serde_json::Value;

use super::*;
use crate::plan::predict::plan_command::{Change, Effect, Verdict, effects};

/// The effect of an edit on a resource with this spec, whose service has this status.
fn effect_of_edit(spec: Value, status: Status, edit: Value) -> Effect {
    let mut scene = Scene::single();
    scene.apply("orders", spec).given().row("db-1", "ORDERS", |row| row.status = status);
    let stored = scene.after(60).play().stored();
    let edited = (*scene.apply("orders", edit).world.resources[0]).clone();
    let (mut effects, _) = effects(&stored, &Change { resources: vec![edited], ..Change::default() });
    effects.remove(0)
}

#[test]
fn a_client_is_expected_to_leave_with_its_pod_so_a_new_image_needs_no_stop() {
    let new_image = json!({"capture": {"template": {"spec": {"containers": [{"image": "client:2"}]}}}});
    let effect = effect_of_edit(with_pod(json!({})), Status::Running, new_image);
    assert_eq!(effect.verdict, Verdict::NewPod);
    assert!(!effect.stops);
}

#[test]
fn a_client_is_expected_back_after_a_stop_so_only_a_service_without_one_is_dropped_as_idle() {
    let edit = json!({"parameters": {"parallelism": 2}, "retention": {"idleTimeout": "1h", "action": "Drop"}});
    assert_eq!(effect_of_edit(json!({}), Status::Running, edit.clone()).verdict, Verdict::OneStop);
    assert_eq!(effect_of_edit(json!({}), Status::Started, edit).verdict, Verdict::LosesPosition);
}
