//! What becomes of a service after a drain, where no resource would start it again.

use std::sync::Arc;

use serde_json::Value;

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
