//! Resources that name a service which is not theirs, and which of them the service is kept for.

use super::*;
use crate::api::{Database, ListedService, Ownership};

fn listed_a_second_later(scene: &mut Scene, service: &str) -> ListedService {
    let database = scene.after(1).play().world.database.as_ref().unwrap();
    database.status.services.iter().find(|listed| listed.name == service).unwrap().clone()
}

/// A team has deleted the resource of the service ORDERS, which stays.
fn retained_by_a_team() -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"]}));
    scene.apply("a/orders", json!({"deletionPolicy": "Retain"})).given().delete("a/orders").given();
    scene
}

#[test]
fn the_first_of_two_resources_keeps_the_service_and_deleting_either_costs_no_call() {
    let mut scene = Scene::single();
    scene.configure(eager_collection()).configure(json!({"allowedNamespaces": ["team"], "allowAdoption": true}));
    scene.apply("orders", with_pod(json!({}))).given();
    scene.apply("team/rival", json!({"serverName": "ORDERS", "adopt": true, "incarnation": 5, "state": "Stopped"}));
    assert_says(&assert_stalled(&mut scene, "team/rival", "Conflict"), &["belongs to YStreamService cdc/orders"]);
    assert!(!exists(scene.delete("team/rival"), "team/rival"));
    assert!(!scene.text.contains("delete Pod"), "{}", scene.text);

    assert_stalled(scene.apply("team/heir", json!({"serverName": "ORDERS", "adopt": true})), "team/heir", "Conflict");
    assert!(!exists(scene.delete("orders"), "orders"));
    only_event(&mut scene, "heir", "ServiceLeft");
    assert_runs_on(&mut scene, "team/heir", "db-1");
    assert_eq!(listed_service(&mut scene, "ORDERS").owner.unwrap(), "team/heir");
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn adoption_keeps_the_position_and_restarts_only_for_a_difference() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").unmanaged("db-1", "WIDER");
    scene.row("db", "ORDERS", |row| (row.status, row.applied) = (Status::Running, position_after(0)));
    scene.apply("orders", json!({}));
    assert_says(&assert_stalled(&mut scene, "orders", "Conflict"), &["does not change it", "spec.adopt: true"]);
    assert_runs_on(scene.apply("orders", json!({"adopt": true})), "orders", "db-1");
    assert_says(&only_event(&mut scene, "orders", "Adopted"), &["at position"]);

    scene.apply("wider", json!({"adopt": true, "scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}}));
    assert_eq!(calls(&mut scene), ["STOP WIDER on db-1", "ADD_TABLES WIDER on db-1", "START WIDER on db-1"]);
    assert_eq!(stored_status(scene.delete("wider"), "WIDER"), None);
}

#[test]
fn an_adoption_that_differs_only_in_case_is_told_the_right_name() {
    let mut scene = Scene::single();
    scene.by_hand("db-1", "kc_sales", [Call::Create { user: None, scn: Scn(5) }]);
    scene.apply("wrong", json!({"serverName": "KC_SALES", "adopt": true}));
    assert_says(&assert_stalled(&mut scene, "wrong", "Conflict"), &["serverName: kc_sales"]);
    assert_runs_on(scene.apply("right", json!({"serverName": "kc_sales", "adopt": true})), "right", "db-1");
    assert_eq!(scene.status("right").connect_user, None);
    assert_eq!(database_status(&mut scene).slots_used, Some(1));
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
        assert_eq!(listed_service(&mut scene, service).ownership, Ownership::Retained);
    }
}

#[test]
fn a_second_resource_for_a_database_collects_and_adopts_nothing() {
    for is_copy in [false, true] {
        let mut scene = Scene::single();
        let spec = json!(scene.world.database.as_ref().unwrap().spec);
        let mut first: Database = scene.object(Kind::Database, "first", spec);
        first.status = database_status(&mut scene).clone();
        first.meta.created -= seconds(60);
        scene.world.others = vec![first.into()];
        scene.configure(eager_collection()).configure(json!({"isCopy": is_copy})).unmanaged("db-1", "ORDERS");
        past_collection(scene.unmanaged("db-1", "OTHER").apply("orders", json!({"adopt": true})));
        assert_stalled(&mut scene, "orders", "DuplicateDatabase");
        assert_eq!(calls(&mut scene), NO_CALLS);
    }
}

#[test]
fn a_service_that_replaced_ours_does_not_become_an_orphan_when_the_resource_goes() {
    let mut scene = Scene::single();
    scene.configure(json!({"garbageCollection": {"orphanGrace": "1m"}})).apply("orders", with_pod(json!({}))).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS");
    assert_stalled(&mut scene, "orders", "ServiceLost");
    assert_stalled(scene.apply("orders", json!({"incarnation": 2})), "orders", "Conflict");
    assert_eq!(calls(past_collection(scene.delete("orders"))), NO_CALLS);
    assert_eq!(listed_service(&mut scene, "ORDERS").ownership, Ownership::Unmanaged);
}

#[test]
fn a_service_is_kept_for_the_first_of_the_resources_with_the_strongest_bid() {
    // A resource in the database's namespace binds its owner. One of the team's, which cannot adopt, does not.
    for (resources, kept_for) in [
        (["a/first", "a/second"], "a/first"),
        (["cdc/first", "cdc/second"], "cdc/first"),
        (["a/first", "cdc/second"], "cdc/second"),
        (["cdc/first", "a/second"], "cdc/first"),
    ] {
        let mut scene = retained_by_a_team();
        for name in resources {
            scene.apply(name, json!({"serverName": "ORDERS"}));
        }
        assert_eq!(listed_a_second_later(&mut scene, "ORDERS").named_by.as_deref(), Some(kept_for));
    }
}

#[test]
fn a_team_s_move_that_is_under_way_blocks_a_drop() {
    for (incarnation, blocks) in [(1, true), (2, false)] {
        let mut scene = retained_by_a_team();
        scene.slow = Some(StepKind::Confirm);
        // A move to another incarnation is refused.
        scene.apply("a/heir", json!({"serverName": null, "movedFrom": {"name": "orders"}, "incarnation": incarnation}));
        assert_eq!(listed_a_second_later(&mut scene, "ORDERS").drop_blocker.is_some(), blocks, "{}", scene.text);
    }
}

#[test]
fn a_similar_name_keeps_a_service_only_for_a_resource_that_has_nothing_to_adopt() {
    for (adopts, has_exact_name, is_kept) in [(true, false, true), (true, true, false), (false, false, false)] {
        let mut scene = Scene::single();
        scene.unmanaged("db-1", "orders");
        if has_exact_name {
            scene.unmanaged("db-1", "ORDERS");
        }
        scene.apply("orders", json!({"adopt": adopts, "state": "Stopped"}));
        assert_eq!(listed_a_second_later(&mut scene, "orders").named_by.is_some(), is_kept, "{}", scene.text);
    }
}

#[test]
fn a_service_that_replaced_a_moved_one_is_kept_for_its_name_and_not_for_the_move() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    scene.apply("sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}})).given().delete("orders");
    scene.given().by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS");
    let blocker = listed_a_second_later(&mut scene, "ORDERS").drop_blocker.unwrap();
    assert!(blocker.starts_with("YStreamService cdc/sales names ORDERS,"), "{blocker}");
}
