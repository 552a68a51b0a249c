//! Deleting a resource: what the deletion waits for, and what the claim remembers afterwards.

use super::*;
use crate::api::{ListedService, Ownership, condition};

fn exists(scene: &mut Scene, name: &str) -> bool {
    scene.play().world.resources.iter().any(|resource| *resource.key() == key(name))
}

fn message(scene: &mut Scene) -> String {
    condition(&scene.status("orders").conditions, "Ready").unwrap().message.clone()
}

fn only_service(scene: &mut Scene) -> ListedService {
    scene.after(1).play().world.database.as_ref().unwrap().status.services[0].clone()
}

/// The namespace of `team/orders` was taken off the list while its service ran.
fn barred() -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["team"]})).apply("team/orders", json!({})).given();
    scene.configure(json!({"allowedNamespaces": ["other"]})).given();
    scene
}

#[test]
fn a_deletion_that_waits_says_so_when_the_pod_is_gone() {
    let words = "The capture pod is gone, so the stream is not read";
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().apply("orders", json!({"suspend": true})).delete("orders");
    assert!(!message(&mut scene).contains(words), "{}", scene.text);
    scene.world.pods.clear();
    assert!(message(&mut scene).contains(words), "{}", scene.text);
}

#[test]
fn a_deletion_needs_no_database_after_we_have_dropped_the_service() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("orders", json!({"incarnation": 2, "state": "Stopped"})).given();
    scene.down("db-1");
    assert!(!exists(scene.delete("orders"), "orders"), "{}", scene.text);
}

#[test]
fn a_deletion_waits_for_the_database_after_a_create_with_no_answer() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(406, "connection lost")).apply("orders", json!({})).given();
    let view = scene.down("db-1");
    assert!(exists(scene.delete("orders").after(60), "orders"), "{}", scene.text);
    assert!(!exists(scene.up("db-1", view), "orders"), "{}", scene.text);
}

#[test]
fn a_barred_resource_s_deletion_waits_for_the_database_until_it_is_abandoned() {
    let mut scene = barred();
    scene.down("db-1");
    assert!(exists(scene.delete("team/orders").after(60), "team/orders"), "{}", scene.text);
    assert!(!exists(scene.annotate("team/orders", ABANDON, "true"), "team/orders"), "{}", scene.text);
}

#[test]
fn a_barred_resource_s_deletion_needs_no_database_once_its_service_is_gone() {
    let mut scene = barred();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).given().down("db-1");
    assert!(!exists(scene.delete("team/orders"), "team/orders"), "{}", scene.text);
}

#[test]
fn a_deletion_is_undone_only_by_a_resource_that_gets_the_service_back() {
    // The second spec is refused, because the service was created for any user.
    for (spec, ownership) in [(json!({}), Ownership::Orphaned), (json!({"connectUser": "CDC"}), Ownership::Deleted)] {
        let mut scene = Scene::with_default_grace();
        scene.apply("orders", json!({})).given().delete("orders").given();
        scene.apply("orders", spec).given().strip("orders");
        assert_eq!(only_service(&mut scene).ownership, ownership);
    }
}

#[test]
fn a_resource_that_comes_back_without_its_server_name_does_not_get_that_service() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({"serverName": "SALES"})).given().delete("orders").given();
    scene.apply("orders", json!({"serverName": null}));
    assert_eq!(scene.reason("orders", "Ready"), "Conflict");
    assert!(message(&mut scene).starts_with("a resource of this name had the service SALES"), "{}", scene.text);
}

#[test]
fn the_limits_of_a_resource_outlive_it_but_their_action_does_not() {
    let mut scene = Scene::single();
    let retention = json!({"idleTimeout": "1h", "action": "Drop"});
    scene.apply("orders", json!({"deletionPolicy": "Retain", "retention": retention})).given().delete("orders");
    assert_eq!(only_service(scene.after(7200)).collect_at, None);

    let limits = &scene.ledger().claims.values().next().unwrap().limits;
    assert_eq!(json!(limits), json!({"idleTimeout": "1h"}));
}
