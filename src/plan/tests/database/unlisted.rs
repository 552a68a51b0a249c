//! An instance that runs a service, and is taken out of `spec.instances`.

use super::*;

/// `orders` streams from db-2, which may be any instance of its role, and then only db-1 is listed.
fn without_db_2(roles: &[Role], role: &str) -> Scene {
    let mut scene = with_orders(Scene::new(roles), with_pod(json!({"placement": {"instance": "db-2"}})));
    scene.apply("orders", json!({"placement": {"instance": null, "role": role}})).given();
    scene.configure(json!({"instances": [{"name": "db-1", "host": "db-1.example.com"}]})).world.views.remove("db-2");
    scene
}

#[test]
fn a_service_stays_on_an_unlisted_member_of_a_cluster_until_that_is_shut_down() {
    let mut scene = without_db_2(&[Role::Primary, Role::Primary], "Primary");
    golden!(scene.then("db-2 is shut down").view("db-1", |view| view.open_peers = Ok(vec![1])));
}

#[test]
fn a_shutdown_that_could_not_stop_such_a_service_stops_nothing() {
    let mut scene = without_db_2(&[Role::Primary, Role::Primary], "Primary");
    scene.maintain("m", json!({"operation": "Shutdown"}));
    assert_says(&assert_phase(&mut scene, "m", "Draining", "DrainBlocked"), &["node 1-2", "Nothing is stopped"]);
    assert!(scene.world.pods.values().all(|pod| pod.grace.is_none()) && scene.world.pods.len() == 1);
}

#[test]
fn the_pod_on_an_unlisted_standby_stays_until_the_service_has_another_place() {
    let mut scene = without_db_2(&[Role::Primary, Role::Standby], "Standby");
    assert_eq!(scene.reason("orders", "Ready"), "NoEligibleInstance");
    assert_eq!(scene.world.pods.len(), 1);
    assert_runs_on(scene.apply("orders", json!({"placement": {"role": "Primary"}})), "orders", "db-1");
}
