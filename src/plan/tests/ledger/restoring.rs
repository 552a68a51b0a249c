//! A ledger that is lost, restored or unreadable.

use super::*;
use crate::api::TAKEOVER;

#[test]
fn a_restored_ledger_only_observes_until_it_is_taken_over() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.apply("deleted", json!({})).given().ledger().database_uid = "another".into();
    scene.apply("orders", json!({"incarnation": 2})).delete("deleted").annotate("prod", TAKEOVER, "true");
    golden!(scene.then("taken over").annotate("prod", TAKEOVER, "uid-1"));
}

#[test]
fn without_a_ledger_nothing_is_ours_and_a_status_is_the_witness_of_a_lost_stream() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.apply("lost", json!({})).given().by_hand("db-1", "LOST", [STOP, Call::Drop]).world.ledger =
        Err("it is garbled".into());
    scene.then("it is removed").world.ledger = Ok(None);
    golden!(scene);
}

#[test]
fn an_abandoned_resource_goes_without_a_save_unless_its_service_is_retained() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.apply("kept", json!({"deletionPolicy": "Retain"})).given().world.storage.failure =
        Some("it cannot be written".into());
    ["orders", "kept"].into_iter().for_each(|name| {
        scene.annotate(name, ABANDON, "true").delete(name);
    });
    golden!(scene);
}

#[test]
fn what_a_resource_said_last_counts_though_it_went_while_the_ledger_could_not_be_read() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1h"}}));
    scene.apply("kept", json!({})).apply("stripped", json!({})).given();
    let ledger = std::mem::replace(&mut scene.world.ledger, Err("it is garbled".into()));
    for name in ["kept", "stripped"] {
        scene.apply(name, json!({"deletionPolicy": "Retain"}));
    }
    scene.given().strip("stripped").annotate("kept", ABANDON, "true").delete("kept");
    scene.annotate("orders", ABANDON, "true").delete("orders").given();
    assert!(scene.world.resources.is_empty());
    scene.world.ledger = ledger;
    // It was recorded as deleted before it was abandoned.
    scene.ledger().claims.values_mut().for_each(|claim| claim.deleted = claim.owner.name == "orders");
    let fates: Vec<_> =
        scene.given().ledger().claims.iter().map(|(name, it)| (&name.0, it.retain, it.deleted)).collect();
    assert_eq!(json!(fates), json!([["KEPT", true, false], ["ORDERS", false, false], ["STRIPPED", true, false]]));
}
