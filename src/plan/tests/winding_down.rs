//! The waits on the way out: for a pod to end, for a collection, and for the last user of a ledger.

use super::*;
use crate::api::condition;

/// Its pod is ending, with this grace period.
fn ending(grace: i64) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().pod("orders-capture", |pod| pod.grace = Some(seconds(grace)));
    scene
}

#[test]
fn a_drain_cuts_a_grace_period_short_only_if_it_is_above_the_limit() {
    for (grace, is_cut_short) in [(60, false), (61, true)] {
        let mut scene = ending(grace);
        scene.maintain("m", json!({"operation": "Shutdown", "podGraceLimit": "1m"})).play();
        assert_eq!(scene.world.pods.is_empty(), is_cut_short, "{}", scene.text);
    }
}

#[test]
fn a_stop_says_how_to_end_a_pod_sooner_only_if_its_grace_period_is_above_five_minutes() {
    for (grace, has_advice) in [(300, false), (301, true)] {
        let mut scene = ending(grace);
        let status = scene.apply("orders", json!({"state": "Stopped"})).after(1).status("orders");
        let message = &condition(&status.conditions, "Ready").unwrap().message;
        assert!(message.contains("waiting for pod orders-capture to end"), "{message}");
        assert_eq!(message.contains("kubectl delete pod orders-capture -n cdc"), has_advice, "{message}");
    }
}

#[test]
fn a_collection_that_a_pause_calls_off_does_not_claim_that_the_service_was_used() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().strip("orders").after(3600).given();
    scene.configure(json!({"suspend": true})).play();
    assert!(scene.text.contains("the operator cannot check now whether the service is in use"), "{}", scene.text);
}

#[test]
fn the_position_at_which_a_service_is_first_seen_is_no_sign_of_use() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").row("db-1", "THEIRS", |row| row.applied = position_after(5));
    let ledger = scene.plan().ledger;
    assert_eq!(ledger.services.values().next().unwrap().usage.idle_since, Some(scene.world.clock.wall()));
}

#[test]
fn a_ledger_whose_database_is_gone_keeps_its_finalizer_until_the_last_resource_goes() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    assert!(scene.strip("prod").play().world.storage.protected);
    assert!(!scene.strip("orders").play().world.storage.protected);
}
