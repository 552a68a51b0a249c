//! A resource beside the services of others: their names and their slots.

use super::{readouts::*, *};

#[test]
fn a_name_that_is_not_ours_is_a_conflict_and_is_left_alone_also_by_a_deletion() {
    let mut scene = Scene::single();
    scene.by_hand("db-1", "ORDERS", [Call::Create { user: None, scn: Scn(5) }]).apply("orders", with_pod(json!({})));
    says(&stalled(&mut scene, "orders", "Conflict"), &["ORDERS", "adopt: true"]);
    assert!(scene.delete("orders").play().world.resources.is_empty());
    assert_eq!(calls(scene.after(60), "ORDERS"), "");
    assert_eq!(pods_made(&mut scene), 0);
}

#[test]
fn another_team_that_names_a_service_has_a_conflict_and_does_not_keep_it_from_being_dropped() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["team"]})).apply("orders", json!({})).given();
    scene.apply("team/orders", json!({"adopt": true, "state": "Stopped"}));
    assert_eq!(scene.reason("team/orders", "Ready"), "Conflict");
    assert_eq!(calls(scene.delete("orders"), "ORDERS"), "STOP DROP");
}

fn with_31_services() -> Scene {
    let mut scene = Scene::single();
    for number in 1..32 {
        scene.unmanaged("db-1", &format!("S{number}"));
    }
    scene
}

#[test]
fn a_logical_standby_is_taken_to_fill_a_slot() {
    let mut scene = with_31_services();
    scene.unmanaged("db-1", "LOGICAL").row("db-1", "LOGICAL", |row| row.internal = true).apply("orders", json!({}));
    says(&stalled(&mut scene, "orders", "NoFreeSlot"), &["32 services", "how to drop them"]);
    assert_eq!(calls(&mut scene, "ORDERS"), "");
    assert_eq!(scene.by_hand("db-1", "S7", [STOP, Call::Drop]).reason("orders", "Ready"), "Running");
}

#[test]
fn a_client_that_attaches_causes_no_write_for_a_resource_that_waits_for_a_slot() {
    let mut scene = with_31_services();
    scene.apply("orders", json!({})).given().apply("waiting", json!({}));
    stalled(&mut scene, "waiting", "NoFreeSlot");
    let before = scene.status("waiting").clone();
    assert!(before.says("TablesCapturable"));

    assert_eq!(scene.apply("orders", with_pod(json!({}))).status("waiting"), &before);
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running);
    assert!(scene.status("orders").says("ClientAttached"));
    assert_eq!(scene.status("waiting"), &before);
    assert_eq!(scene.later(60).status("waiting"), &before);
}
