//! What becomes of suspended and unmanaged services, and of their pods, after a drain.

use std::sync::Arc;

use super::*;

/// ORDERS is suspended, and the maintenance `m` has stopped it.
fn suspended_and_stopped(spec: Value) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", spec).given().apply("orders", json!({"suspend": true}));
    scene.maintain("m", json!({"operation": "Shutdown", "suspendedServices": "Stop"})).given();
    scene
}

fn is_started_afterwards(scene: &mut Scene) -> bool {
    let primary = scene.delete("m").play().world.views["db-1"].as_ref().unwrap();
    primary.rows().next().unwrap().started()
}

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
fn a_suspended_resource_gets_back_the_pod_that_a_drain_ended() {
    let mut scene = suspended_and_stopped(with_pod(json!({})));
    assert!(scene.world.pods.is_empty());
    assert!(is_started_afterwards(&mut scene));
    assert!(scene.world.pods.contains_key(&key("orders-capture")));
}

#[test]
fn a_suspended_service_with_an_empty_list_starts_again_only_if_it_asks_for_all_tables() {
    let mut emptied = suspended_and_stopped(json!({}));
    emptied.row("db-1", "ORDERS", |row| Arc::make_mut(row.config.as_mut().unwrap()).scope = Scope::default());
    assert!(!is_started_afterwards(&mut emptied));

    let mut all_tables = suspended_and_stopped(json!({"scope": {"tables": null, "allTables": true}}));
    assert!(is_started_afterwards(&mut all_tables));
}

#[test]
fn a_suspended_service_whose_list_cannot_be_read_is_judged_by_the_last_reading() {
    for was_emptied in [false, true] {
        let mut scene = suspended_and_stopped(json!({}));
        if was_emptied {
            scene.by_hand("db-1", "ORDERS", [Call::DropTables(tables(&["SALES.ORDERS"]))]).play();
        }
        scene.row("db-1", "ORDERS", |row| row.config = None);
        assert_eq!(is_started_afterwards(&mut scene), !was_emptied);
    }
}

#[test]
fn an_unmanaged_service_of_a_failed_primary_moves_to_the_new_one_only_if_the_failover_may_stop_it() {
    for (policy, moves) in [("Stop", true), ("Block", false), ("Ignore", false)] {
        let mut scene = Scene::standby();
        scene.unmanaged("db-1", "THEIRS").given().down("db-1");
        scene.maintain("m", json!({"operation": "Failover", "promote": "db-2", "unmanagedServices": policy})).given();
        scene.promote("db-2").view("db-2", |view| view.reset = 2).play();
        assert_eq!(scene.text.contains("START('THEIRS') on db-2"), moves, "{policy}: {}", scene.text);
    }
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

#[test]
fn a_suspended_resource_gets_back_the_pod_that_a_drain_ended_unless_it_is_being_deleted() {
    for (is_deleted, pods) in [(false, 1), (true, 0)] {
        let mut scene = Scene::single();
        scene.apply("orders", with_pod(json!({}))).given().apply("orders", json!({"suspend": true})).given();
        scene.maintain("m", json!({"operation": "Shutdown", "suspendedServices": "Stop"})).given();
        assert!(scene.world.pods.is_empty());
        if is_deleted {
            scene.delete("orders");
        }
        assert_eq!(scene.play().delete("m").play().world.pods.len(), pods, "{}", scene.text);
    }
}
