//! What the answer to a call is taken to prove.

use super::*;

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

#[test]
fn a_test_that_answers_while_a_stop_is_under_way_is_made_again() {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Test));
    scene.apply("orders", json!({"verifyStart": true})).given();
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running).slow = Some(call(Procedure::Stop));
    scene.apply("orders", json!({"parameters": {"parallelism": 2}})).release().text.clear();
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert!(scene.text.contains("DBMS_YSTREAM_ADM.TEST("), "{}", scene.text);
}
