//! Where a stream begins, and what follows when it cannot begin there.

use super::{readouts::*, *};
use crate::yashan::error::DbError;

const FRESH: &str = "CREATE ADD_TABLES START TEST";

fn too_old() -> DbError {
    yas(2843, "the start SCN is too old")
}

fn inside_ddl() -> DbError {
    yas(2818, "the start SCN is inside a DDL transaction")
}

/// The call that refuses a start point, its error, and the calls up to the refusal and the stop that it needs.
fn refusals() -> [(Procedure, DbError, &'static str); 2] {
    [
        (Procedure::Start, too_old(), "CREATE ADD_TABLES START!"),
        (Procedure::Test, inside_ddl(), "CREATE ADD_TABLES START TEST! STOP"),
    ]
}

#[test]
fn a_service_that_is_declared_stopped_is_created_once_it_is_asked_to_run() {
    let mut scene = Scene::single();
    assert_eq!(calls(scene.apply("orders", json!({"state": "Stopped"})), "ORDERS"), "");
    assert!(scene.status("orders").says("Ready"));
    assert_eq!(scene.reason("orders", "Ready"), "NotCreated");
    assert_eq!(calls(scene.apply("orders", json!({"state": "Running"})), "ORDERS"), FRESH);
    assert_eq!(scene.status("orders").server_status.as_deref(), Some("STARTED"));
}

#[test]
fn a_bad_start_that_the_user_chose_stays_stalled_under_a_new_leader() {
    for (procedure, error, refused) in refusals() {
        let mut scene = Scene::single();
        scene.fail(call(procedure), error).apply("orders", with_pod(json!({"startScn": "5"}))).play();
        scene.restart().after(5).after(60);
        stalled(&mut scene, "orders", "InvalidStart");
        assert_eq!(calls(&mut scene, "ORDERS"), refused);
        assert_eq!(pods_made(&mut scene), 0);
    }
}

#[test]
fn use_current_skips_a_bad_start_at_once_with_a_warning() {
    for (procedure, error, refused) in refusals() {
        let mut scene = Scene::single();
        scene.fail(call(procedure), error).apply("orders", json!({"startScn": "5", "onInvalidStart": "UseCurrent"}));
        assert_eq!(calls(&mut scene, "ORDERS"), format!("{refused} DROP {FRESH}"));
        assert_eq!(scene.reason("orders", "Ready"), "Running");
        assert_eq!(scene.status("orders").start_scn, Some(scn_after(0).to_string()));
        says(&event(&mut scene, "StartSkipped"), &["warning on orders"]);
    }
}

#[test]
fn a_start_that_the_operator_chose_is_chosen_again_with_no_word_of_a_gap() {
    for (procedure, error, spec, refused) in [
        (Procedure::Create, too_old(), json!({}), "CREATE!"),
        (Procedure::Start, too_old(), json!({}), "CREATE ADD_TABLES START! DROP"),
        (Procedure::Test, inside_ddl(), with_pod(json!({})), "CREATE ADD_TABLES START TEST! STOP DROP"),
    ] {
        let has_pod = spec["capture"].is_object();
        let mut scene = Scene::single();
        scene.fail(call(procedure), error).apply("orders", spec).after(2);
        assert_eq!(calls(&mut scene, "ORDERS"), format!("{refused} {FRESH}"));
        assert_eq!(scene.reason("orders", "Ready"), "Running");
        assert_eq!(pods_made(&mut scene), usize::from(has_pod));
        assert!(!scene.text.contains("StartSkipped") && !scene.text.contains("NewStream"), "{}", scene.text);
    }
}

#[test]
fn a_start_is_not_chosen_again_once_a_client_outside_the_cluster_may_have_read() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), inside_ddl()).apply("orders", json!({})).after(60);
    says(&stalled(&mut scene, "orders", "InvalidStart"), &["accept the gap", "spec.incarnation to 2"]);
    assert_eq!(calls(&mut scene, "ORDERS"), "CREATE ADD_TABLES START TEST! STOP");
}

#[test]
fn after_four_bad_starts_of_its_own_choice_the_operator_waits_for_a_retry() {
    let mut scene = Scene::single();
    for _ in 0..4 {
        scene.fail(call(Procedure::Start), too_old());
    }
    scene.apply("orders", with_pod(json!({}))).after(60);
    says(&stalled(&mut scene, "orders", "InvalidStart"), &["YAS-02843", "ystream.dev/retry"]);
    assert_eq!(calls(&mut scene, "ORDERS"), ["CREATE ADD_TABLES START!"; 4].join(" DROP "));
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
        stalled(&mut scene, name, "LogGone");
    }
    assert!(!scene.text.contains("ADM.DROP"), "{}", scene.text);
}
