//! Resources that name a service which is not theirs, or no longer is.

use super::{
    expiring::{eager, past_collection},
    outcome::*,
    *,
};
use crate::api::{Database, Ownership};

#[test]
fn the_first_of_two_resources_keeps_the_service_and_deleting_either_costs_no_call() {
    let mut scene = Scene::single();
    scene.configure(eager()).configure(json!({"allowedNamespaces": ["team"], "allowAdoption": true}));
    scene.apply("orders", with_pod(json!({}))).given();
    scene.apply("team/rival", json!({"serverName": "ORDERS", "adopt": true, "incarnation": 5, "state": "Stopped"}));
    says(&stalled(&mut scene, "team/rival", "Conflict"), &["belongs to YStreamService cdc/orders"]);
    assert!(!exists(scene.delete("team/rival"), "team/rival"));
    assert!(!scene.text.contains("delete Pod"), "{}", scene.text);

    stalled(scene.apply("team/heir", json!({"serverName": "ORDERS", "adopt": true})), "team/heir", "Conflict");
    assert!(!exists(scene.delete("orders"), "orders"));
    event(&mut scene, "heir", "ServiceLeft");
    runs_on(&mut scene, "team/heir", "db-1");
    assert_eq!(listed(&mut scene, "ORDERS").owner.unwrap(), "team/heir");
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn adoption_keeps_the_position_and_restarts_only_for_a_difference() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").unmanaged("db-1", "WIDER");
    scene.row("db", "ORDERS", |row| (row.status, row.applied) = (Status::Running, position_after(0)));
    scene.apply("orders", json!({}));
    says(&stalled(&mut scene, "orders", "Conflict"), &["does not change it", "spec.adopt: true"]);
    runs_on(scene.apply("orders", json!({"adopt": true})), "orders", "db-1");
    says(&event(&mut scene, "orders", "Adopted"), &["at position"]);

    scene.apply("wider", json!({"adopt": true, "scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}}));
    assert_eq!(calls(&mut scene), ["STOP WIDER on db-1", "ADD_TABLES WIDER on db-1", "START WIDER on db-1"]);
    assert_eq!(stored(scene.delete("wider"), "WIDER"), None);
}

#[test]
fn an_adoption_that_differs_only_in_case_is_told_the_right_name() {
    let mut scene = Scene::single();
    scene.by_hand("db-1", "kc_sales", [Call::Create { user: None, scn: Scn(5) }]);
    scene.apply("wrong", json!({"serverName": "KC_SALES", "adopt": true}));
    says(&stalled(&mut scene, "wrong", "Conflict"), &["serverName: kc_sales"]);
    runs_on(scene.apply("right", json!({"serverName": "kc_sales", "adopt": true})), "right", "db-1");
    assert_eq!(scene.status("right").connect_user, None);
    assert_eq!(database(&mut scene).slots_used, Some(1));
}

#[test]
fn the_services_of_a_namespace_that_is_no_longer_allowed_are_never_collected() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["team"], "garbageCollection": {"orphanGrace": "1m"}}));
    scene.unmanaged("db-1", "PAYROLL").apply("team/deleted", json!({})).apply("team/abandoned", json!({})).given();
    scene.configure(json!({"allowedNamespaces": [], "defaultRetention": {"idleTimeout": "1m", "action": "Drop"}}));
    assert_eq!(calls(past_collection(&mut scene)), NO_CALLS);

    scene.delete("team/deleted").annotate("team/abandoned", ABANDON, "true").delete("team/abandoned");
    let mut calls = calls(past_collection(&mut scene));
    calls.sort();
    assert_eq!(calls, ["STOP ABANDONED on db-1", "STOP DELETED on db-1"]);
    for service in ["DELETED", "ABANDONED"] {
        assert_eq!(listed(&mut scene, service).ownership, Ownership::Retained);
    }
}

#[test]
fn a_second_resource_for_a_database_collects_and_adopts_nothing() {
    for is_copy in [false, true] {
        let mut scene = Scene::single();
        let spec = json!(scene.world.database.as_ref().unwrap().spec);
        let mut first: Database = scene.object(Kind::Database, "first", spec);
        first.status = database(&mut scene).clone();
        first.meta.created -= seconds(60);
        scene.world.others = vec![first.into()];
        scene.configure(eager()).configure(json!({"isCopy": is_copy})).unmanaged("db-1", "ORDERS");
        past_collection(scene.unmanaged("db-1", "OTHER").apply("orders", json!({"adopt": true})));
        stalled(&mut scene, "orders", "DuplicateDatabase");
        assert_eq!(calls(&mut scene), NO_CALLS);
    }
}

#[test]
fn a_service_that_replaced_ours_does_not_become_an_orphan_when_the_resource_goes() {
    let mut scene = Scene::single();
    scene.configure(json!({"garbageCollection": {"orphanGrace": "1m"}})).apply("orders", with_pod(json!({}))).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS");
    stalled(&mut scene, "orders", "ServiceLost");
    stalled(scene.apply("orders", json!({"incarnation": 2})), "orders", "Conflict");
    assert_eq!(calls(past_collection(scene.delete("orders"))), NO_CALLS);
    assert_eq!(listed(&mut scene, "ORDERS").ownership, Ownership::Unmanaged);
}
