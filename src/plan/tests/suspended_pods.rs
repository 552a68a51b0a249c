//! A suspended resource gets back the capture pod that a maintenance has ended.

use super::*;

/// A maintenance has stopped a suspended service and is over. The START is made, and no pass has seen it yet.
fn started_again(role: &str) -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({"placement": {"role": role}}))).given();
    scene.apply("orders", json!({"suspend": true})).given();
    scene.maintain("m", json!({"operation": "Shutdown", "instances": ["db-1", "db-2"], "suspendedServices": "Stop"}));
    assert!(!has_pod(scene.after(5)));
    scene.slow = Some(call(Procedure::Start));
    scene.delete("m").after(5).release();
    assert!(scene.text.contains("START('ORDERS')"), "{}", scene.text);
    scene
}

fn has_pod(scene: &mut Scene) -> bool {
    scene.play().world.pods.contains_key(&key("orders-capture"))
}

#[test]
fn a_suspended_resource_gets_its_pod_back_only_once() {
    let mut scene = started_again("Primary");
    assert!(has_pod(&mut scene));
    scene.world.pods.clear();
    assert!(!has_pod(&mut scene));
}

#[test]
fn the_pod_of_a_suspended_resource_waits_while_another_client_is_attached() {
    let mut scene = started_again("Primary");
    assert!(!has_pod(scene.row("db-1", "ORDERS", |row| row.status = Status::Running)));
    assert!(has_pod(scene.row("db-1", "ORDERS", |row| row.status = Status::Started)));
}

#[test]
fn the_pod_of_a_suspended_resource_waits_until_its_standby_shows_the_start() {
    let mut scene = started_again("Standby");
    assert!(!has_pod(scene.row("db-2", "ORDERS", |row| row.status = Status::Stopped)));
    assert!(has_pod(scene.row("db-2", "ORDERS", |row| row.status = Status::Started).after(1)));
}
