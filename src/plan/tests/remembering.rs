//! What the operator remembers of failures, corrections, pods and old streams, and when it forgets that.

use super::*;
use crate::{
    plan::{children::SecretFacts, step::Subject},
    yashan::names::ServerName,
};

/// The CREATE of ORDERS has failed, and its back-off has just begun.
fn backing_off() -> Scene {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(2736, "check failed")).apply("orders", json!({})).given();
    scene
}

#[test]
fn an_edit_of_the_database_ends_every_back_off_and_an_edit_of_another_resource_ends_none() {
    let mut scene = backing_off();
    assert_ne!(scene.apply("other", json!({})).reason("orders", "Ready"), "Running");
    assert_eq!(scene.configure(json!({"pollInterval": "7s"})).reason("orders", "Ready"), "Running");
}

#[test]
fn the_jobs_of_a_maintenance_are_forgotten_once_it_is_gone() {
    let mut scene = Scene::single();
    scene.maintain("m", json!({"operation": "Shutdown"})).given();
    let object = Subject::Object(scene.world.maintenances[0].meta.id.uid.clone());
    assert!(scene.plan().memory.tracks.contains_key(&object));
    assert!(!scene.delete("m").play().plan().memory.tracks.contains_key(&object));
}

#[test]
fn the_operator_gives_way_only_to_changes_that_come_back_within_ten_minutes() {
    for (pause, ready) in [(599, "DriftPersists"), (600, "Running")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given();
        for _ in 0..5 {
            scene.after(pause).by_hand("db-1", "ORDERS", [STOP, Call::AddTables(tables(&["HR.STAFF"])), Call::Start]);
        }
        assert_eq!(scene.reason("orders", "Ready"), ready);
    }
}

#[test]
fn the_wait_for_an_old_client_begins_when_its_pod_goes() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().row("db", "ORDERS", |row| row.status = Status::Running);
    scene.after(600).world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "new"])));
    assert!(!scene.after(119).play().text.contains(".STOP("), "{}", scene.text);
    assert!(scene.after(1).play().text.contains(".STOP("), "{}", scene.text);
}

#[test]
fn a_client_that_was_never_a_pod_of_ours_is_not_cut_off_for_the_first_pod() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().row("db", "ORDERS", |row| row.status = Status::Running);
    scene.given().apply("orders", with_pod(json!({}))).play();
    assert!(!scene.text.contains(".STOP("), "{}", scene.text);
    assert_eq!(scene.world.pods.len(), 1);
}

#[test]
fn a_suspended_resource_gets_back_the_pod_that_a_drain_ended_unless_it_is_being_deleted() {
    for (is_deleted, pods) in [(false, 1), (true, 0)] {
        let mut scene = Scene::single();
        scene.apply("orders", with_pod(json!({}))).given().apply("orders", json!({"suspend": true})).given();
        scene.maintain("m", json!({"operation": "Shutdown", "suspendedServices": "Stop"})).given();
        assert!(scene.world.pods.is_empty());
        if is_deleted {
            scene.delete("orders");
        }
        assert_eq!(scene.play().delete("m").play().world.pods.len(), pods, "{}", scene.text);
    }
}

#[test]
fn a_service_with_no_history_on_record_is_not_said_to_be_back() {
    let mut scene = Scene::single();
    // The first format of the ledger had no history.
    let claims = &mut scene.apply("orders", json!({})).given().ledger().claims;
    claims.values_mut().for_each(|claim| claim.history = Default::default());
    assert!(scene.restart().status("orders").history.iter().all(|entry| entry.event != "Restored"));
}

#[test]
fn only_the_sixteen_streams_that_ended_last_keep_their_whole_history() {
    let mut scene = Scene::single();
    for number in 1..=17 {
        let name = format!("s{number}");
        scene.apply(&name, json!({})).play().apply(&name, json!({"scope": {"tables": ["HR.STAFF"]}}));
        scene.play().delete(&name).after(1);
    }
    let claims = &scene.play().ledger().claims;
    let entries = |service: &str| claims[&ServerName(service.into())].history.entries.len();
    assert_eq!([entries("S1"), entries("S2"), entries("S17")], [2, 3, 3]);
}
