//! Deleting a resource: what the deletion waits for, its grace, and what the claim remembers afterwards.

use super::*;
use crate::api::{ListedService, Ownership};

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
    assert!(!ready_message(&mut scene, "orders").contains(words), "{}", scene.text);
    scene.world.pods.clear();
    assert!(ready_message(&mut scene, "orders").contains(words), "{}", scene.text);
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
    assert!(exists(scene.up("db-1", view), "orders"), "{}", scene.text);
    assert!(!exists(scene.after(900), "orders"), "{}", scene.text);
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
    assert!(
        ready_message(&mut scene, "orders").starts_with("a resource of this name had the service SALES"),
        "{}",
        scene.text
    );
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

#[test]
fn a_deleted_service_waits_out_its_grace_and_resumes_if_it_is_applied_again() {
    let mut scene = streaming_with_grace("1d");
    scene.delete("orders").after(3600).apply("orders", with_pod(json!({})));
    golden!(scene.then("deleted for good").delete("orders").after(86_400).after(4));
}

#[test]
fn a_deleted_resource_s_service_is_dropped_after_a_day() {
    golden!(deleted_with_grace().after(DAY - 1).after(1).after(4));
}

#[test]
fn a_resource_that_is_applied_after_its_drop_stalls_until_its_incarnation_is_raised() {
    let mut scene = deleted_with_grace();
    scene.after(DAY).after(4).given().apply("renamed", json!({"serverName": "ORDERS"}));
    assert_eq!(scene.reason("renamed", "Ready"), "ServiceLost");
    scene.delete("renamed").given().apply("orders", json!({})).then("raised");
    golden!(scene.apply("orders", json!({"incarnation": 2})));
}

#[test]
fn a_resource_that_comes_back_with_another_server_name_starts_no_new_stream_unasked() {
    let mut scene = deleted_with_grace();
    scene.given().apply("orders", json!({"serverName": "OTHER"})).after(DAY).after(4).then("raised");
    golden!(scene.apply("orders", json!({"incarnation": 2})));
}

#[test]
fn a_resource_that_is_replaced_with_another_user_or_start_keeps_its_service_stopped() {
    let mut scene = deleted_with_grace();
    scene.given().apply("orders", json!({"connectUser": "cdc"})).then("another start").delete("orders").play();
    scene.apply("orders", json!({"startScn": "5"})).then("as it was").delete("orders").play();
    golden!(scene.apply("orders", json!({})));
}

#[test]
fn the_service_of_a_barred_namespace_is_stopped_when_its_resource_is_deleted() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["a"]})).apply("a/orders", json!({})).apply("a/other", json!({}));
    scene.given().configure(json!({"allowedNamespaces": []})).apply("a/other", json!({"suspend": true})).given();
    golden!(scene.delete("a/orders").then("abandoned").annotate("a/other", ABANDON, "true").delete("a/other"));
}
