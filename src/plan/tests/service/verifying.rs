//! TEST, which takes long and reads as RUNNING while it works.

use super::*;

/// A service with a pod in its spec, whose TEST is at work.
fn in_mid_test(spec: Value) -> Scene {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Test));
    scene.apply("orders", with_pod(spec)).play().row("db-1", "ORDERS", |row| row.status = Status::Running);
    assert_eq!(scene.after(5).reason("orders", "ClientAttached"), "Verifying");
    scene.given();
    scene
}

/// The operator crashes, so the answer is lost. The TEST works on for a while, and then ends.
fn crash(scene: &mut Scene) {
    scene.restart().world.busy.clear();
    for _ in 0..3 {
        assert!(!scene.after(5).status("orders").says("ClientAttached"));
    }
    assert_eq!(procedures_called(scene, "ORDERS"), "");
    assert_eq!(pods_made(scene), 0);
    scene.row("db-1", "ORDERS", |row| row.status = Status::Started);
}

#[test]
fn without_verify_start_there_is_no_test() {
    let mut scene = Scene::single();
    assert_eq!(
        procedures_called(scene.apply("orders", json!({"verifyStart": false})), "ORDERS"),
        "CREATE ADD_TABLES START"
    );
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_new_leader_does_not_take_a_test_for_a_client_and_tests_again() {
    let mut scene = in_mid_test(json!({}));
    crash(&mut scene);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "TEST");
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(pods_made(&mut scene), 1);
}

#[test]
fn a_bad_start_whose_answer_was_lost_in_a_crash_is_found_by_the_next_test() {
    let mut scene = in_mid_test(json!({"startScn": "5"}));
    crash(&mut scene);
    scene.fail(call(Procedure::Test), yas(2818, "the start SCN is inside a DDL transaction"));
    assert_stalled(&mut scene, "orders", "InvalidStart");
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "TEST! STOP");
    assert_eq!(pods_made(&mut scene), 0);
}

#[test]
fn an_edit_in_mid_test_is_followed_by_another_test_before_the_pod() {
    let mut scene = in_mid_test(json!({}));
    scene.apply("orders", json!({"parameters": {"parallelism": 2}})).after(5);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "STOP SET_PARAMETER START");
    assert_eq!(pods_made(&mut scene), 0);
    // The first of these is the end of the TEST that the STOP cut short.
    assert_eq!(procedures_called(scene.given().release(), "ORDERS"), "TEST TEST");
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}
