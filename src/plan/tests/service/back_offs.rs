//! How long the failures of jobs are remembered.

use super::*;
use crate::plan::step::Subject;

/// The CREATE of ORDERS has failed, and its back-off has just begun.
fn backing_off() -> Scene {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(2736, "check failed")).apply("orders", json!({})).given();
    scene
}

#[test]
fn an_edit_of_the_database_ends_every_back_off_and_an_edit_of_another_resource_ends_none() {
    let mut scene = backing_off();
    assert_ne!(scene.apply("other", json!({})).reason("orders", "Ready"), "Running");
    assert_eq!(scene.configure(json!({"pollInterval": "7s"})).reason("orders", "Ready"), "Running");
}

#[test]
fn the_jobs_of_a_maintenance_are_forgotten_once_it_is_gone() {
    let mut scene = Scene::single();
    scene.maintain("m", json!({"operation": "Shutdown"})).given();
    let object = Subject::Object(scene.world.maintenances[0].meta.id.uid.clone());
    assert!(scene.plan().memory.tracks.contains_key(&object));
    assert!(!scene.delete("m").play().plan().memory.tracks.contains_key(&object));
}
