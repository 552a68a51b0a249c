//! Creating a service: what its claim starts with, how a CREATE is recognised, and the names and slots of others.

use super::*;
use crate::{plan::step::Step, yashan::names::ServerName};

fn refuse_create(scene: &mut Scene) -> &mut Scene {
    scene.fail(call(Procedure::Create), yas(2734, "too many"))
}

#[test]
fn a_team_may_ask_for_exactly_the_retention_that_its_limit_allows() {
    let retention = json!({"idleTimeout": "3d", "maxArchiveSize": "200Gi"});
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["a"], "tenants": [{"namespaces": ["a"], "retention": retention}]}));
    scene.apply("a/orders", json!({"retention": retention}));
    assert_eq!(scene.reason("a/orders", "Ready"), "Running");
}

#[test]
fn the_deletion_policy_is_saved_before_create_is_called() {
    for (policy, is_retained) in [("Retain", true), ("Delete", false)] {
        let mut scene = Scene::single();
        // The resource waits its turn, so the next plan is the one that creates the service.
        scene.world.crowded = true;
        scene.apply("orders", json!({"deletionPolicy": policy, "preflight": "Warn"})).play().world.crowded = false;

        let plan = scene.plan();
        let mut steps = plan.jobs.iter().flat_map(|job| &job.steps).map(Step::kind);
        assert!(steps.any(|kind| kind == call(Procedure::Create)), "{:?}", plan.jobs);
        assert_eq!(plan.ledger.claims[&ServerName("ORDERS".into())].retain, is_retained, "{policy}");
    }
}

#[test]
fn a_service_with_another_start_scn_is_ours_only_if_it_is_seen_just_after_our_create() {
    for (seen_after, reason) in [(2, "Running"), (3, "Conflict")] {
        let mut scene = Scene::single();
        scene.slow = Some(call(Procedure::Create));
        scene.apply("orders", json!({})).release().row("db", "ORDERS", |row| row.start_scn = Scn(5));
        scene.world.clock.now.0 += seconds(seen_after);
        assert_eq!(scene.reason("orders", "Ready"), reason, "seen after {seen_after} s");
    }
}

#[test]
fn any_of_the_last_eight_creates_with_no_answer_is_recognised_when_it_lands() {
    for (tries, reason) in [(2, "Running"), (8, "Running"), (9, "Conflict")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({}));
        for _ in 0..tries {
            scene.fail(call(Procedure::Create), yas(406, "connection lost")).later(60);
        }
        let first_try = Call::Create { user: None, scn: scn_after(0) };
        scene.by_hand("db-1", "ORDERS", [first_try]);
        assert_eq!(scene.reason("orders", "Ready"), reason, "{tries} tries");
    }
}

#[test]
fn adopt_does_not_keep_a_resource_from_replacing_a_service_that_it_had() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().delete("orders").given();
    scene.apply("orders", json!({"adopt": true, "incarnation": 2}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn adopt_does_not_keep_a_refused_create_from_being_tried_again() {
    let mut scene = Scene::single();
    refuse_create(&mut scene).apply("orders", json!({})).given();
    scene.apply("orders", json!({"adopt": true})).after(2);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn gap_ids_go_on_in_the_next_incarnation() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().nologging(&["SALES.ORDERS"]).nologging(&[]);
    scene.annotate("orders", ACKNOWLEDGE, "1").given().meta("orders", |meta| meta.annotations.clear());
    scene.apply("orders", json!({"incarnation": 2})).given().nologging(&["SALES.ORDERS"]);
    let ids: Vec<_> = scene.status("orders").gaps.iter().map(|gap| gap.id).collect();
    assert_eq!(ids, [2]);
}

#[test]
fn a_name_that_is_not_ours_is_a_conflict_and_is_left_alone_also_by_a_deletion() {
    let mut scene = Scene::single();
    scene.by_hand("db-1", "ORDERS", [Call::Create { user: None, scn: Scn(5) }]).apply("orders", with_pod(json!({})));
    assert_says(&assert_stalled(&mut scene, "orders", "Conflict"), &["ORDERS", "adopt: true"]);
    assert!(scene.delete("orders").play().world.resources.is_empty());
    assert_eq!(procedures_called(scene.after(60), "ORDERS"), "");
    assert_eq!(pods_made(&mut scene), 0);
}

#[test]
fn another_team_that_names_a_service_has_a_conflict_and_does_not_keep_it_from_being_dropped() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["team"]})).apply("orders", json!({})).given();
    scene.apply("team/orders", json!({"adopt": true, "state": "Stopped"}));
    assert_eq!(scene.reason("team/orders", "Ready"), "Conflict");
    assert_eq!(procedures_called(scene.delete("orders"), "ORDERS"), "STOP DROP");
}

fn with_31_services() -> Scene {
    let mut scene = Scene::single();
    for number in 1..32 {
        scene.unmanaged("db-1", &format!("S{number}"));
    }
    scene
}

#[test]
fn a_logical_standby_is_taken_to_fill_a_slot() {
    let mut scene = with_31_services();
    scene.unmanaged("db-1", "LOGICAL").row("db-1", "LOGICAL", |row| row.internal = true).apply("orders", json!({}));
    assert_says(&assert_stalled(&mut scene, "orders", "NoFreeSlot"), &["32 services", "how to drop them"]);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "");
    assert_eq!(scene.by_hand("db-1", "S7", [STOP, Call::Drop]).reason("orders", "Ready"), "Running");
}

#[test]
fn a_client_that_attaches_causes_no_write_for_a_resource_that_waits_for_a_slot() {
    let mut scene = with_31_services();
    scene.apply("orders", json!({})).given().apply("waiting", json!({}));
    assert_stalled(&mut scene, "waiting", "NoFreeSlot");
    let before = scene.status("waiting").clone();
    assert!(before.says("TablesCapturable"));

    assert_eq!(scene.apply("orders", with_pod(json!({}))).status("waiting"), &before);
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running);
    assert!(scene.status("orders").says("ClientAttached"));
    assert_eq!(scene.status("waiting"), &before);
    assert_eq!(scene.later(60).status("waiting"), &before);
}

#[test]
fn only_a_create_that_finds_every_slot_taken_says_no_free_slot() {
    for (procedure, code, reason) in [
        (Procedure::Create, 2734, "NoFreeSlot"),
        (Procedure::Create, 6023, "CallFailed"),
        (Procedure::Start, 2734, "CallFailed"),
    ] {
        let mut scene = Scene::single();
        scene.fail(call(procedure), yas(code, "refused")).apply("orders", json!({}));
        assert_eq!(scene.reason("orders", "Ready"), reason, "{procedure:?} {code}");
    }
}

#[test]
fn a_service_with_another_start_scn_is_ours_only_just_after_our_create_has_worked() {
    for (delay, is_ours) in [(2, true), (3, false)] {
        let mut scene = Scene::single();
        scene.slow = Some(call(Procedure::Create));
        scene.apply("orders", json!({})).release().row("db-1", "ORDERS", |row| row.start_scn = scn_after(-1));
        scene.world.clock.now.0 += seconds(delay);
        assert_eq!(scene.status("orders").says("Ready"), is_ours, "after {delay} s");
    }
}
