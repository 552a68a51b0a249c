//! Where a stream begins: which start point is accepted, and what follows when it is bad.

use super::*;
use crate::yashan::error::DbError;

const FRESH: &str = "CREATE ADD_TABLES START TEST";

fn snapshot_too_old() -> Fault {
    yas(2020, "snapshot too old").into()
}

/// The reasons of the warnings on the resource `orders`.
fn warnings(scene: &mut Scene) -> Vec<&str> {
    let lines = scene.play().text.lines();
    lines.filter_map(|line| line.strip_prefix("warning on orders: ")?.split(':').next()).collect()
}

fn start_scn_too_old() -> DbError {
    yas(2843, "the start SCN is too old")
}

fn inside_ddl() -> DbError {
    yas(2818, "the start SCN is inside a DDL transaction")
}

/// The call that refuses a start point, its error, and the calls up to the refusal and the stop that it needs.
fn refusals() -> [(Procedure, DbError, &'static str); 2] {
    [
        (Procedure::Start, start_scn_too_old(), "CREATE ADD_TABLES START!"),
        (Procedure::Test, inside_ddl(), "CREATE ADD_TABLES START TEST! STOP"),
    ]
}

#[test]
fn a_start_scn_may_be_the_current_scn_and_no_later() {
    let current = scn_after(0);
    for (start, reason) in [(current, "Running"), (Scn(current.0 + 1), "InvalidStart")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"startScn": start.to_string()}));
        assert_eq!(scene.reason("orders", "Ready"), reason);
    }
}

#[test]
fn a_start_scn_that_create_refused_is_left_behind_with_the_next_incarnation() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), snapshot_too_old()).apply("orders", json!({"startScn": "5"}));
    assert_eq!(scene.reason("orders", "Ready"), "InvalidStart");
    scene.apply("orders", json!({"startScn": "6", "incarnation": 2}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(scene.status("orders").start_scn.as_deref(), Some("6"));
}

#[test]
fn a_start_point_of_our_own_choice_that_fails_its_test_is_replaced_only_if_no_client_could_attach() {
    // A pod is made after the test. Any other client can attach as soon as the service is started.
    let tested = json!({"verifyStart": true});
    for (spec, reason) in [(with_pod(tested.clone()), "Running"), (tested, "InvalidStart")] {
        let mut scene = Scene::single();
        scene.fail(call(Procedure::Test), snapshot_too_old()).apply("orders", spec);
        assert_eq!(scene.reason("orders", "Ready"), reason, "{}", scene.text);
    }
}

#[test]
fn a_skipped_start_scn_gets_one_warning() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), snapshot_too_old());
    scene.apply("orders", json!({"startScn": "5", "onInvalidStart": "UseCurrent"}));
    assert_eq!(warnings(&mut scene), ["StartSkipped"]);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_skipped_start_point_that_nobody_chose_or_read_from_gets_no_warning() {
    for policy in ["Stall", "UseCurrent"] {
        let mut scene = Scene::single();
        scene.fail(call(Procedure::Create), snapshot_too_old()).apply("orders", json!({"onInvalidStart": policy}));
        assert_eq!(warnings(&mut scene), [""; 0], "{policy}");
        assert_eq!(scene.reason("orders", "Ready"), "Running");
    }
}

#[test]
fn an_old_retry_annotation_gives_bad_start_points_no_more_tries() {
    let mut scene = Scene::single();
    for _ in 0..4 {
        scene.fail(call(Procedure::Create), snapshot_too_old());
    }
    scene.apply("orders", json!({})).annotate("orders", RETRY, "1");
    assert_eq!(scene.reason("orders", "Ready"), "InvalidStart");
    assert_eq!(scene.annotate("orders", RETRY, "2").reason("orders", "Ready"), "Running");
}

#[test]
fn the_start_scn_of_an_earlier_release_s_service_is_accepted_if_the_service_can_have_come_from_it() {
    for (operator_chose_start, policy, reason) in [
        (false, "Stall", "Running"),
        (false, "UseCurrent", "Running"),
        (true, "UseCurrent", "Running"),
        (true, "Stall", "Conflict"),
    ] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"startScn": "5", "onInvalidStart": policy})).given();
        // The claim is as a migration leaves it.
        let claim = scene.ledger().claims.values_mut().next().unwrap();
        claim.spec_unseen = true;
        claim.start_asked = None;
        claim.operator_chose_start = operator_chose_start;
        assert_eq!(scene.reason("orders", "Ready"), reason, "{operator_chose_start} {policy}");
    }
}

#[test]
fn a_service_that_is_declared_stopped_is_created_once_it_is_asked_to_run() {
    let mut scene = Scene::single();
    assert_eq!(procedures_called(scene.apply("orders", json!({"state": "Stopped"})), "ORDERS"), "");
    assert!(scene.status("orders").says("Ready"));
    assert_eq!(scene.reason("orders", "Ready"), "NotCreated");
    assert_eq!(procedures_called(scene.apply("orders", json!({"state": "Running"})), "ORDERS"), FRESH);
    assert_eq!(scene.status("orders").server_status.as_deref(), Some("STARTED"));
}

#[test]
fn a_bad_start_that_the_user_chose_stays_stalled_under_a_new_leader() {
    for (procedure, error, refused) in refusals() {
        let mut scene = Scene::single();
        scene.fail(call(procedure), error).apply("orders", with_pod(json!({"startScn": "5"}))).play();
        scene.restart().after(5).after(60);
        assert_stalled(&mut scene, "orders", "InvalidStart");
        assert_eq!(procedures_called(&mut scene, "ORDERS"), refused);
        assert_eq!(pods_made(&mut scene), 0);
    }
}

#[test]
fn use_current_skips_a_bad_start_at_once_with_a_warning() {
    for (procedure, error, refused) in refusals() {
        let mut scene = Scene::single();
        scene.fail(call(procedure), error).apply("orders", json!({"startScn": "5", "onInvalidStart": "UseCurrent"}));
        assert_eq!(procedures_called(&mut scene, "ORDERS"), format!("{refused} DROP {FRESH}"));
        assert_eq!(scene.reason("orders", "Ready"), "Running");
        assert_eq!(scene.status("orders").start_scn, Some(scn_after(0).to_string()));
        assert_says(&first_event_line(&mut scene, "StartSkipped"), &["warning on orders"]);
    }
}

#[test]
fn a_start_that_the_operator_chose_is_chosen_again_with_no_word_of_a_gap() {
    for (procedure, error, spec, refused) in [
        (Procedure::Create, start_scn_too_old(), json!({}), "CREATE!"),
        (Procedure::Start, start_scn_too_old(), json!({}), "CREATE ADD_TABLES START! DROP"),
        (Procedure::Test, inside_ddl(), with_pod(json!({})), "CREATE ADD_TABLES START TEST! STOP DROP"),
    ] {
        let has_pod = spec["capture"].is_object();
        let mut scene = Scene::single();
        scene.fail(call(procedure), error).apply("orders", spec).after(2);
        assert_eq!(procedures_called(&mut scene, "ORDERS"), format!("{refused} {FRESH}"));
        assert_eq!(scene.reason("orders", "Ready"), "Running");
        assert_eq!(pods_made(&mut scene), usize::from(has_pod));
        assert!(!scene.text.contains("StartSkipped") && !scene.text.contains("NewStream"), "{}", scene.text);
    }
}

#[test]
fn a_start_is_not_chosen_again_once_a_client_outside_the_cluster_may_have_read() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), inside_ddl()).apply("orders", json!({})).after(60);
    assert_says(&assert_stalled(&mut scene, "orders", "InvalidStart"), &["accept the gap", "spec.incarnation to 2"]);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "CREATE ADD_TABLES START TEST! STOP");
}

#[test]
fn after_four_bad_starts_of_its_own_choice_the_operator_waits_for_a_retry() {
    let mut scene = Scene::single();
    for _ in 0..4 {
        scene.fail(call(Procedure::Start), start_scn_too_old());
    }
    scene.apply("orders", with_pod(json!({}))).after(60);
    assert_says(&assert_stalled(&mut scene, "orders", "InvalidStart"), &["YAS-02843", "ystream.dev/retry"]);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), ["CREATE ADD_TABLES START!"; 4].join(" DROP "));
    assert_eq!(scene.annotate("orders", RETRY, "1").reason("orders", "Ready"), "Running");
    assert_eq!(pods_made(&mut scene), 1);
}

#[test]
fn use_current_drops_no_service_in_use_whose_log_is_gone() {
    let mut scene = Scene::single();
    for name in ["stopped", "started"] {
        scene.apply(name, json!({"onInvalidStart": "UseCurrent"}));
    }
    scene.given().apply("stopped", json!({"state": "Stopped"})).given();
    for _ in 0..3 {
        scene.fail(call(Procedure::Start), yas(2122, "the log is gone"));
    }
    scene.apply("stopped", json!({"state": "Running"}));
    scene.row("db-1", "STARTED", |row| row.error = "YAS-02122 the log is gone".into()).after(60).after(60);
    for name in ["stopped", "started"] {
        assert_stalled(&mut scene, name, "LogGone");
    }
    assert!(!scene.text.contains("ADM.DROP"), "{}", scene.text);
}

#[test]
fn a_start_in_the_future_creates_nothing_and_drops_nothing() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("early", json!({"startScn": "9000000000000"}));
    golden!(scene.apply("orders", json!({"startScn": "9000000000000", "incarnation": 2})));
}

#[test]
fn a_start_point_that_a_client_kept_from_being_tested_is_not_vouched_for() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), yas(2050, "busy")).apply("orders", json!({})).play();
    scene.row("db", "ORDERS", |row| row.status = Status::Running);
    assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Complete")], ["Running", "NotChecked"]);
    assert_eq!(scene.apply("orders", json!({"verifyStart": false})).reason("orders", "Complete"), "NoGaps");
}
