//! Creating a service: what its claim starts with, and how a CREATE is recognised afterwards.

use super::*;
use crate::{
    api::condition,
    plan::{children::SecretFacts, step::Step},
    yashan::names::{Ident, ServerName},
};

fn refuse_create(scene: &mut Scene) -> &mut Scene {
    scene.fail(call(Procedure::Create), yas(2734, "too many"))
}

#[test]
fn a_missing_database_is_waited_for_ten_seconds_before_its_resource_stalls() {
    for (waited, is_stalled) in [(9, false), (10, true)] {
        let mut scene = Scene::single();
        scene.strip("prod").world.ledger = Ok(None);
        scene.apply("orders", json!({})).after(waited);
        assert_eq!(scene.reason("orders", "Ready"), "DatabaseNotFound");
        assert_eq!(scene.status("orders").says("Stalled"), is_stalled, "after {waited} s");
    }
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
fn an_adopted_service_is_not_created_again_for_any_user_unless_the_spec_says_so() {
    for still_adopts in [true, false] {
        let mut scene = Scene::single();
        scene.unmanaged("db-1", "ORDERS").apply("orders", json!({"adopt": true})).given();
        scene.apply("orders", json!({"adopt": still_adopts, "incarnation": 2}));
        let ready = condition(&scene.status("orders").conditions, "Ready").unwrap();
        assert!(ready.message.contains("ORDERS may be restricted to one user"), "{ready:?}");
        assert_eq!(scene.status("orders").incarnation, Some(1));

        scene.apply("orders", json!({"connectUser": "*"}));
        assert_eq!(scene.status("orders").incarnation, Some(2));
    }
}

#[test]
fn another_user_in_the_secret_gets_a_service_with_the_next_incarnation() {
    let mut scene = Scene::single();
    let other = Ident::stored("OTHER");
    scene.dictionary.users.as_mut().unwrap().insert(other.clone(), "OPEN".into());
    scene
        .dictionary
        .grants
        .as_mut()
        .unwrap()
        .extend(["DBA", "YSTREAM_CAPTURE"].map(|role| (other.clone(), Ident::stored(role))));
    scene.after(60).apply("orders", with_pod(json!({}))).given();

    scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["2", "lease"], ["OTHER", "password"])));
    assert!(scene.play().text.contains("ORDERS allows only CDC to attach"), "{}", scene.text);

    scene.apply("orders", json!({"incarnation": 2})).after(1);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(scene.status("orders").connect_user.as_deref(), Some("OTHER"));
}
