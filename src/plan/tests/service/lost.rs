//! A service that is gone: when a new one would be a gap, and what its resource is told.

use std::sync::Arc;

use super::*;
use crate::{api::FINALIZER, plan::ledger::Event};

fn orders_among_teams() -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"]})).apply("orders", json!({})).given();
    scene
}

/// The service is dropped for incarnation 2, and the database refuses to create that.
fn begin_second_incarnation(scene: &mut Scene) -> &mut Scene {
    scene.fail(call(Procedure::Create), yas(2734, "too many")).apply("orders", json!({"incarnation": 2})).given()
}

#[test]
fn a_service_that_vanishes_just_after_its_first_start_is_lost_if_a_client_could_attach() {
    // No pod has been made by then.
    for (spec, reason) in [(json!({}), "ServiceLost"), (with_pod(json!({})), "Running")] {
        let mut scene = Scene::single();
        scene.slow = Some(call(Procedure::Start));
        scene.apply("orders", spec).release().by_hand("db-1", "ORDERS", [STOP, Call::Drop]);
        assert_eq!(scene.reason("orders", "Ready"), reason, "{}", scene.text);
    }
}

#[test]
fn a_service_that_had_a_pod_and_vanishes_just_after_a_later_start_is_lost() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().slow = Some(call(Procedure::Start));
    scene.by_hand("db-1", "ORDERS", [STOP]).release().by_hand("db-1", "ORDERS", [STOP, Call::Drop]);
    assert_eq!(scene.reason("orders", "Ready"), "ServiceLost");
}

#[test]
fn a_dropped_service_s_name_is_a_gap_only_for_a_resource_of_the_same_namespace() {
    for (name, reason) in [("renamed", "ServiceLost"), ("team/other", "Running")] {
        let mut scene = orders_among_teams();
        scene.delete("orders").given().apply(name, json!({"serverName": "ORDERS"}));
        assert_eq!(scene.reason(name, "Ready"), reason);
    }
}

#[test]
fn an_incarnation_that_is_lowered_after_the_drop_has_to_be_raised_again() {
    for keeps_status in [true, false] {
        let mut scene = orders_among_teams();
        begin_second_incarnation(&mut scene).apply("orders", json!({"incarnation": 1}));
        if !keeps_status {
            Arc::make_mut(&mut scene.world.resources[0]).status = Default::default();
        }
        let message = ready_message(scene.after(2), "orders");
        assert!(message.contains("Lowering spec.incarnation does not restore the service"), "{message}");
        assert!(message.ends_with("set spec.incarnation to 2"), "{message}");
    }
}

#[test]
fn an_incarnation_that_is_lowered_before_the_first_service_loses_nothing() {
    let mut scene = Scene::single();
    begin_second_incarnation(&mut scene).apply("orders", json!({"incarnation": 1})).after(2);
    assert_eq!(scene.status("orders").server_status.as_deref(), Some("STARTED"));
}

#[test]
fn a_new_resource_is_not_said_to_have_lowered_the_incarnation_of_an_earlier_one() {
    let mut scene = orders_among_teams();
    scene.apply("orders", json!({"incarnation": 2, "state": "Stopped"})).given();
    scene.strip("orders").apply("orders", json!({}));
    assert_eq!(scene.reason("orders", "Ready"), "ServiceLost");
    assert!(ready_message(&mut scene, "orders").starts_with("ORDERS was dropped at "), "{}", scene.text);
}

#[test]
fn a_resource_that_is_restored_after_its_deletion_has_lost_its_service() {
    let mut scene = orders_among_teams();
    scene.delete("orders").given().apply("orders", json!({}));
    scene.meta("orders", |meta| meta.finalizers = vec![FINALIZER.into()]);
    assert_eq!(scene.reason("orders", "Ready"), "ServiceLost");
    assert!(ready_message(&mut scene, "orders").contains("because its resource was deleted"), "{}", scene.text);
}

#[test]
fn an_earlier_service_that_comes_back_while_the_next_is_being_created_is_recorded_as_restored() {
    let mut scene = orders_among_teams();
    let with_first_service = scene.world.views.clone();
    begin_second_incarnation(&mut scene).strip("orders").world.views = with_first_service;

    let history = &scene.play().ledger().claims.values().next().unwrap().history;
    let events: Vec<_> = history.entries.iter().map(|entry| entry.event).collect();
    assert_eq!(events, [Event::Created, Event::Dropped, Event::Restored]);
}
