//! Which resource a service is kept for, when others than its owner name it.

use super::*;
use crate::api::ListedService;

fn listed(scene: &mut Scene, service: &str) -> ListedService {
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
        assert_eq!(listed(&mut scene, "ORDERS").named_by.as_deref(), Some(kept_for));
    }
}

#[test]
fn a_team_s_move_that_is_under_way_blocks_a_drop() {
    for (incarnation, blocks) in [(1, true), (2, false)] {
        let mut scene = retained_by_a_team();
        scene.slow = Some(StepKind::Confirm);
        // A move to another incarnation is refused.
        scene.apply("a/heir", json!({"serverName": null, "movedFrom": {"name": "orders"}, "incarnation": incarnation}));
        assert_eq!(listed(&mut scene, "ORDERS").drop_blocker.is_some(), blocks, "{}", scene.text);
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
        assert_eq!(listed(&mut scene, "orders").named_by.is_some(), is_kept, "{}", scene.text);
    }
}

#[test]
fn a_service_that_replaced_a_moved_one_is_kept_for_its_name_and_not_for_the_move() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    scene.apply("sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}})).given().delete("orders");
    scene.given().by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS");
    let blocker = listed(&mut scene, "ORDERS").drop_blocker.unwrap();
    assert!(blocker.starts_with("YStreamService cdc/sales names ORDERS,"), "{blocker}");
}
