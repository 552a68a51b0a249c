//! A CREATE or a DROP that got no answer, showed no result, and may still land.

use super::*;
use crate::{plan::facts::ledger_limits::STRAYS, yashan::error::DbError};

const LIMIT: i64 = 900;

fn lose(scene: &mut Scene, procedure: Procedure) -> &mut Scene {
    scene.fail(call(procedure), yas(406, "connection lost"))
}

/// The first DROP for a raised incarnation has strayed, and the second has worked.
fn after_a_stray_drop() -> Scene {
    let mut scene = with_orders(Scene::single(), json!({}));
    lose(&mut scene, Procedure::Drop).apply("orders", json!({"incarnation": 2})).after(3).play();
    scene
}

#[test]
fn the_next_service_waits_for_a_stray_drop() {
    golden!(after_a_stray_drop().after(LIMIT - 1).after(1));
}

#[test]
fn a_new_leader_waits_afresh() {
    let mut scene = after_a_stray_drop();
    assert_eq!(scene.after(LIMIT - 1).restart().after(LIMIT - 1).reason("orders", "Ready"), "CallUnanswered");
    assert_eq!(scene.after(1).reason("orders", "Ready"), "Running");
}

#[test]
fn the_wait_ends_with_the_session() {
    let mut scene = after_a_stray_drop();
    assert_eq!(scene.view("db", |view| view.startup = "second".into()).reason("orders", "Ready"), "Running");
}

#[test]
fn a_call_that_was_never_sent_is_not_waited_for() {
    for error in [DbError::unreachable("no answer"), yas(406, "connection lost").before_call()] {
        let mut scene = with_orders(Scene::single(), json!({}));
        scene.fail(call(Procedure::Drop), error).apply("orders", json!({"incarnation": 2})).after(1);
        assert_eq!(scene.status("orders").incarnation, Some(2));
    }
}

/// The database refuses a DROP of a service that is started.
#[test]
fn a_stray_drop_does_not_delay_the_start_of_a_rescued_service() {
    let mut scene = with_orders(Scene::single(), json!({}));
    lose(&mut scene, Procedure::Drop).apply("orders", json!({"incarnation": 2})).play();
    scene.apply("orders", json!({"incarnation": 1})).after(3);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert!(!scene.ledger().strays.is_empty());
}

#[test]
fn a_stray_drop_that_takes_a_rescued_service_is_owned_up_to() {
    let mut scene = with_orders(Scene::single(), json!({}));
    lose(&mut scene, Procedure::Drop).apply("orders", json!({"incarnation": 2})).play();
    scene.apply("orders", json!({"incarnation": 1, "state": "Stopped"})).after(60);
    assert_eq!(scene.reason("orders", "Ready"), "Stopped");
    let message = assert_stalled(scene.by_hand("db-1", "ORDERS", [Call::Drop]), "orders", "ServiceLost");
    assert_says(&message, &["was dropped, and spec.incarnation was raised"]);
    assert!(scene.ledger().strays.is_empty());
}

#[test]
fn a_service_stays_while_it_keeps_a_stray_create_from_landing() {
    let mut scene = Scene::single();
    lose(&mut scene, Procedure::Create).apply("orders", json!({})).after(3);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert!(exists(scene.delete("orders").after(LIMIT - 1), "orders"));
    assert!(stored_status(&mut scene, "ORDERS").is_some());
    assert_eq!(stored_status(scene.after(1), "ORDERS"), None);
}

#[test]
fn the_ledger_holds_only_so_many_strays() {
    let mut scene = after_a_stray_drop();
    let stray = scene.ledger().strays.values().next().unwrap().clone();
    let others = (1..STRAYS).map(|number| (crate::yashan::names::ServerName(number.to_string()), stray.clone()));
    scene.ledger().strays.extend(others);
    assert_says(&ready_message(scene.apply("more", json!({})).after(1), "more"), &["up to 15m", "32 other services"]);
    assert_eq!(scene.after(LIMIT).reason("more", "Ready"), "Running");
}
