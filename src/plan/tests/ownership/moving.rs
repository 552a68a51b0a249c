//! A service that passes to another resource: when it may, what goes with it, and what the old one is told.

use super::*;
use crate::api::{MOVE_TO, RESTART};

fn moved_from_with_pod(name: &str) -> Value {
    let mut spec = with_pod(moved_from(name));
    spec["serverName"] = json!(null);
    spec
}

/// Every namespace may use the database, and adopt.
fn open_to_adoption(mut scene: Scene) -> Scene {
    scene.configure(json!({"allowedNamespaces": ["*"], "allowAdoption": true})).given();
    scene
}

fn moved_from(name: &str) -> Value {
    let key = key(name);
    json!({"serverName": null, "movedFrom": {"name": key.name, "namespace": key.namespace}})
}

/// The specs that take the service ORDERS from a resource that is gone.
fn move_and_adoption(from: &str) -> [Value; 2] {
    [moved_from(from), json!({"serverName": "ORDERS", "adopt": true})]
}

fn made_a_call(scene: &mut Scene) -> bool {
    scene.play().text.contains("DBMS_YSTREAM_ADM.")
}

#[test]
fn a_move_ends_the_old_pod_first_and_the_old_resource_drops_nothing() {
    let mut scene = streaming_with_grace("0s");
    scene.apply("sales", moved_from_with_pod("orders")).then("the old one goes").delete("orders");
    golden!(scene.then("movedFrom is removed").apply("sales", json!({"movedFrom": null})));
}

#[test]
fn the_old_resource_streams_on_while_the_new_one_cannot() {
    let mut scene = streaming_with_grace("0s");
    let mut spec = moved_from_with_pod("orders");
    spec["capture"]["credentialsSecret"]["name"] = json!("missing");
    scene.world.secrets.insert(login("missing"), Err("it does not exist".into()));
    scene.apply("sales", spec).then("a higher incarnation");
    scene.apply("sales", json!({"incarnation": 2, "capture": null})).then("the old one is suspended");
    scene.apply("sales", json!({"incarnation": 1})).apply("orders", json!({"suspend": true}));
    golden!(scene.then("both are").apply("sales", json!({"suspend": true})));
}

#[test]
fn a_move_that_comes_too_late_or_under_another_name_stalls_and_the_service_is_kept_for_it() {
    let mut scene = streaming_with_grace("0s");
    scene.apply("late", json!({})).given().apply("late", json!({"movedFrom": {"name": "orders"}}));
    scene.then("another serverName").apply("late", json!({"movedFrom": null}));
    golden!(
        scene.apply("named", json!({"movedFrom": {"name": "orders"}})).then("pruned").delete("orders").after(86_400)
    );
}

#[test]
fn a_move_from_a_service_that_is_gone_creates_nothing() {
    golden!(streaming_with_grace("0s").delete("orders").given().apply("sales", moved_from("orders")));
}

#[test]
fn another_namespace_needs_move_to_which_also_keeps_the_service() {
    let mut scene = streaming_with_grace("0s");
    scene
        .apply("team/thief", moved_from("orders"))
        .apply("team/sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders", "namespace": "cdc"}}));
    scene
        .then("offered, and deleted first")
        .strip("team/sales")
        .annotate("orders", MOVE_TO, "team/sales")
        .delete("orders");
    golden!(scene.then("it arrives").apply("team/sales", moved_from("orders")));
}

#[test]
fn a_name_that_is_used_again_is_not_moved_from_twice() {
    let mut scene = streaming_with_grace("0s");
    scene.apply("sales", moved_from("orders")).play().delete("orders").play().delete("sales").play();
    scene.apply("orders", json!({"serverName": "OTHER"})).given();
    golden!(scene.apply("sales", moved_from("orders")));
}

#[test]
fn a_moved_service_keeps_its_name_when_the_ledger_is_lost() {
    let mut scene = streaming_with_grace("0s");
    scene
        .apply("sales", moved_from("orders"))
        .play()
        .delete("orders")
        .apply("sales", json!({"movedFrom": null}))
        .given();
    scene.world.ledger = Ok(None);
    golden!(scene.then("adopted").apply("sales", json!({"adopt": true})));
}

#[test]
fn a_rename_that_is_reverted_before_the_old_resource_went_moves_back() {
    let mut scene = streaming_with_grace("0s");
    scene.apply("sales", moved_from_with_pod("orders")).given();
    scene.apply("orders", json!({"movedFrom": {"name": "sales"}}));
    golden!(scene.then("the new one is pruned").delete("sales"));
}

#[test]
fn a_revert_without_moved_from_keeps_the_service_for_the_old_resource() {
    let mut scene = streaming_with_grace("0s");
    scene.apply("sales", moved_from_with_pod("orders")).given();
    scene.delete("sales").after(86_400).then("it asks for it");
    golden!(scene.apply("orders", json!({"movedFrom": {"name": "sales"}})));
}

#[test]
fn a_second_heir_is_told_where_the_service_went() {
    let mut scene = streaming_with_grace("0s");
    scene.apply("sales", moved_from("orders")).given();
    golden!(scene.apply("second", moved_from("orders")));
}

#[test]
fn a_mover_does_not_finish_the_create_of_an_earlier_resource_of_its_name() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(406, "connection lost")).apply("orders", json!({})).given();
    golden!(scene.strip("orders").apply("orders", json!({"movedFrom": {"name": "other"}})).after(60));
}

#[test]
fn a_restart_annotation_that_the_new_owner_comes_with_restarts_nothing() {
    for spec in move_and_adoption("orders") {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given().strip("orders");
        scene.apply("heir", spec.clone()).annotate("heir", RESTART, "1");
        assert_eq!(scene.reason("heir", "Ready"), "Running");
        assert!(!made_a_call(&mut scene), "{spec}\n{}", scene.text);
        assert!(made_a_call(scene.annotate("heir", RESTART, "2")), "{spec}");
    }
}

#[test]
fn a_retry_annotation_that_the_new_owner_comes_with_retries_nothing() {
    let two_threads = json!({"parameters": {"parallelism": 2}});
    for spec in move_and_adoption("orders") {
        let mut scene = Scene::single();
        scene.ignored = Some(call(Procedure::SetParameter));
        scene.apply("orders", two_threads.clone()).given().strip("orders");
        scene.apply("heir", spec.clone()).apply("heir", two_threads.clone()).annotate("heir", RETRY, "1");
        assert_eq!(scene.reason("heir", "Ready"), "DriftPersists");
        assert!(!made_a_call(&mut scene), "{spec}\n{}", scene.text);
        assert!(made_a_call(scene.annotate("heir", RETRY, "2")), "{spec}");
    }
}

#[test]
fn the_corrections_for_the_old_resource_do_not_count_against_the_new_one() {
    let change_by_hand = [Call::SetParameter(Parameter::Parallelism, 9)];
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    for _ in 0..3 {
        scene.by_hand("db-1", "ORDERS", change_by_hand.clone()).given();
    }
    scene.apply("sales", moved_from("orders")).given().by_hand("db-1", "ORDERS", change_by_hand);
    assert_eq!(scene.reason("sales", "Ready"), "Running");
}

#[test]
fn a_role_from_before_a_limit_goes_with_a_service_only_within_its_namespace() {
    for (heir, server_status) in [("a/heir", "STARTED"), ("b/heir", "STOPPED")] {
        for spec in move_and_adoption("a/orders") {
            let mut scene = open_to_adoption(Scene::standby());
            scene.apply("a/orders", json!({})).annotate("a/orders", MOVE_TO, heir).given().delete("a/orders").given();
            scene.configure(json!({"tenants": [{"namespaces": ["a", "b"], "roles": ["Standby"]}]})).down("db-2");

            scene.apply(heir, spec.clone()).apply(heir, json!({"placement": {"role": "PreferStandby"}}));
            assert_eq!(scene.status(heir).server_status.as_deref(), Some(server_status), "{heir} {spec}");
        }
    }
}

#[test]
fn a_moved_service_keeps_its_name_in_the_next_incarnation_even_if_create_is_refused_at_first() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("sales", moved_from("orders")).given().delete("orders").given();
    scene.fail(call(Procedure::Create), yas(2734, "too many")).apply("sales", json!({"incarnation": 2})).after(2);
    assert_eq!(scene.reason("sales", "Ready"), "Running");
    let status = scene.status("sales");
    assert_eq!((status.server_name.as_deref(), status.incarnation), (Some("ORDERS"), Some(2)));
}

#[test]
fn a_resource_with_a_service_of_the_default_name_keeps_it_when_it_gets_moved_from() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).apply("late", json!({"serverName": null}));
    let own = scene.status("late").server_name.clone();

    scene.apply("late", moved_from("orders"));
    assert_eq!(scene.status("late").server_name, own);
    assert!(ready_message(&mut scene, "late").starts_with("spec.movedFrom is not used"), "{}", scene.text);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn nothing_is_moved_from_a_resource_that_cannot_be_read() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().strip("orders").world.unseen.insert(key("orders"));
    scene.apply("sales", moved_from("orders"));
    assert_eq!(scene.reason("sales", "Ready"), "Conflict");
    assert!(ready_message(&mut scene, "sales").contains("cannot read YStreamService cdc/orders"), "{}", scene.text);
}

#[test]
fn the_old_pod_is_asked_about_again_if_the_old_resource_began_a_job_since_the_question() {
    for (has_job, questions) in [(false, 1), (true, 2)] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given().slow = Some(StepKind::Confirm);
        scene.apply("sales", moved_from("orders")).after(1);
        // While the new resource is suspended, the old one goes on as ever.
        scene.apply("sales", json!({"suspend": true}));
        if has_job {
            scene.by_hand("db-1", "ORDERS", [STOP]);
        }
        scene.release().apply("sales", json!({"suspend": false}));
        assert_eq!(scene.after(1).reason("sales", "Ready"), "Running");
        assert_eq!(scene.text.matches("confirm NoConsumer").count(), questions, "{}", scene.text);
    }
}

#[test]
fn a_move_with_nothing_to_take_asks_for_consent_only_from_another_namespace() {
    for (from, words) in
        [("a/gone", "a/gone has no service in this database"), ("b/gone", "no resource there has offered")]
    {
        let mut scene = open_to_adoption(Scene::single());
        // A service that the team has is no offer.
        scene.apply("a/orders", json!({})).given().apply("a/heir", moved_from(from));
        assert!(ready_message(&mut scene, "a/heir").contains(words), "{}", scene.text);
    }
}

#[test]
fn a_service_that_moved_to_another_namespace_does_not_come_back_when_its_owner_goes() {
    let mut scene = open_to_adoption(Scene::with_default_grace());
    scene.apply("a/orders", json!({})).annotate("a/orders", MOVE_TO, "b/sales").given();
    scene.apply("b/sales", moved_from("a/orders")).given().delete("b/sales").given();
    assert_eq!(scene.apply("a/orders", json!({"adopt": true})).reason("a/orders", "Ready"), "Moved");
}

#[test]
fn the_old_resource_is_told_that_the_service_was_dropped_after_its_move() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("sales", moved_from("orders")).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).given().delete("sales");
    assert_eq!(
        ready_message(&mut scene, "orders"),
        "ORDERS has moved to YStreamService cdc/sales, and was dropped later; delete this resource"
    );
}
