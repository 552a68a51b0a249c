//! What the operator concludes from a call that worked, was refused, or got no answer.

use super::*;
use crate::{
    api::{Phase, condition},
    yashan::error::DbError,
};

fn no_answer() -> DbError {
    yas(0, "no answer in 10s")
}

/// How often a procedure has been called for ORDERS since the last `given`.
fn times_called(scene: &mut Scene, procedure: &str) -> usize {
    scene.play().text.matches(&format!("DBMS_YSTREAM_ADM.{procedure}('ORDERS'")).count()
}

#[test]
fn an_edit_that_got_no_answer_and_did_nothing_is_made_again() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.fail(call(Procedure::AddTables), no_answer()).apply("orders", both_tables()).after(10);
    assert_eq!(times_called(&mut scene, "ADD_TABLES"), 2);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn an_edit_that_a_failover_undid_is_made_again() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().slow = Some(call(Procedure::AddTables));
    let before_the_edit = scene.apply("orders", both_tables()).given().down("db-2");
    scene.release().down("db-1");
    scene.up("db-2", before_the_edit).promote("db-2").view("db-2", |view| view.reset = 2);
    assert_eq!(times_called(&mut scene, "ADD_TABLES"), 2);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_start_stays_in_doubt_after_a_stop_that_got_no_answer() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.fail(call(Procedure::Stop), no_answer()).view("db", |view| view.startup = "second".into()).after(10);
    assert_eq!((times_called(&mut scene, "STOP"), times_called(&mut scene, "START")), (2, 1));
}

#[test]
fn a_stop_that_worked_ends_the_doubt_even_if_no_reading_shows_the_service_stopped() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.slow = Some(call(Procedure::Stop));
    scene.view("db", |view| view.startup = "second".into()).release().by_hand("db-1", "ORDERS", [Call::Start]);
    assert_eq!((times_called(&mut scene, "STOP"), times_called(&mut scene, "START")), (1, 0));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_start_is_renewed_if_its_instance_restarts_before_the_next_reading() {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Start));
    scene.apply("orders", json!({})).release().view("db", |view| view.startup = "second".into());
    assert_eq!(times_called(&mut scene, "START"), 2);
    assert!(scene.text.contains("db-1 has restarted"), "{}", scene.text);
}

#[test]
fn a_start_under_an_unknown_node_id_counts_as_ours_only_if_our_call_was_answered() {
    for (is_answered, stops) in [(true, 0), (false, 1)] {
        let mut scene = Scene::single();
        scene.slow = Some(call(Procedure::Start));
        scene.apply("orders", json!({})).given();
        if !is_answered {
            scene.fail(call(Procedure::Start), no_answer());
        }
        scene.release().row("db", "ORDERS", |row| (row.status, row.node_id) = (Status::Started, "9-9".into()));
        assert_eq!(times_called(scene.after(10), "STOP"), stops, "{}", scene.text);
    }
}

#[test]
fn a_drop_that_got_no_answer_and_worked_is_not_recorded_as_a_loss() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.fail(call(Procedure::Drop), no_answer()).apply("orders", json!({"incarnation": 2})).play();
    scene.by_hand("db-1", "ORDERS", [Call::Drop]).after(10);
    let events: Vec<_> = scene.status("orders").history.iter().map(|entry| entry.event.as_str()).collect();
    assert_eq!(events, ["Created", "Dropped", "Recreated"]);
}

#[test]
fn a_test_that_finds_the_service_not_started_proves_nothing() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), yas(2731, "the server is not started")).apply("orders", json!({})).after(10);
    assert_eq!(times_called(&mut scene, "TEST"), 2);
}

/// The service was stopped while its TEST was at work. That TEST has yet to answer.
fn stopped_in_its_test() -> Scene {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Test));
    scene.apply("orders", json!({})).given().row("db", "ORDERS", |row| row.status = Status::Running);
    scene.apply("orders", json!({"state": "Stopped"})).given();
    scene
}

#[test]
fn a_test_that_fails_because_a_stop_cut_it_short_does_not_condemn_the_start_point() {
    let mut scene = stopped_in_its_test();
    scene.fail(call(Procedure::Test), yas(2736, "check failed")).release().after(10);
    assert_eq!(scene.apply("orders", json!({"state": "Running"})).reason("orders", "Ready"), "Running");
    assert_eq!((times_called(&mut scene, "DROP"), times_called(&mut scene, "TEST")), (0, 2));
}

#[test]
fn once_an_interrupted_test_has_answered_a_client_is_not_mistaken_for_it() {
    let mut scene = stopped_in_its_test();
    scene.release().given().slow = Some(call(Procedure::Start));
    scene.apply("orders", json!({"state": "Running"})).release();
    scene.row("db", "ORDERS", |row| row.status = Status::Running);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_refused_start_drops_an_untested_service_only_if_no_client_can_have_read_it() {
    let skipping = json!({"onInvalidStart": "UseCurrent"});
    // The operator makes no pod before TEST has worked. A client that it does not run may attach at any time.
    for (spec, drops) in [(with_pod(skipping.clone()), 1), (skipping, 0)] {
        let mut scene = Scene::single();
        scene.fail(call(Procedure::Test), yas(2078, "the database is busy")).apply("orders", spec).given();
        scene.by_hand("db-1", "ORDERS", [STOP]).fail(call(Procedure::Start), yas(2020, "snapshot too old"));
        assert_eq!(times_called(scene.after(10), "DROP"), drops, "{}", scene.text);
        assert_eq!(scene.reason("orders", "Ready"), "Running");
    }
}

/// A Failover is about to stop ORDERS with force on db-2. It was started there just before the primary died.
fn about_to_force_a_stop() -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().apply("orders", json!({"state": "Stopped"})).given().down("db-1");
    scene.by_hand("db-2", "ORDERS", [Call::Start]).view("db-2", |view| view.link = Link::Broken);
    scene.slow = Some(call(Procedure::Stop));
    scene.maintain("m", json!({"operation": "Failover", "promote": "db-2"})).given();
    scene
}

fn is_drained(scene: &mut Scene) -> bool {
    scene.play().world.maintenances[0].status.phase.is_some_and(Phase::is_drained)
}

#[test]
fn a_forced_stop_that_is_refused_counts_only_if_there_was_nothing_to_stop() {
    for (error, counts) in [(yas(2731, "the server is not started"), true), (yas(2736, "check failed"), false)] {
        let mut scene = about_to_force_a_stop();
        assert_eq!(is_drained(scene.fail(call(Procedure::Stop), error).release()), counts, "{}", scene.text);
    }
}

#[test]
fn a_forced_stop_is_made_again_if_its_instance_restarts_before_the_next_reading() {
    for (startup, stops) in [("first", 1), ("second", 2)] {
        let mut scene = about_to_force_a_stop();
        scene.release().view("db-2", |view| view.startup = startup.into());
        assert_eq!(times_called(&mut scene, "STOP"), stops, "{}", scene.text);
        assert!(is_drained(&mut scene));
    }
}

#[test]
fn a_forced_stop_says_nothing_of_a_later_start_under_an_unknown_node_id() {
    let mut scene = about_to_force_a_stop();
    let status =
        &scene.release().row("db-2", "ORDERS", |row| row.node_id = "9-9".into()).play().world.maintenances[0].status;
    let drained = condition(&status.conditions, "Drained").unwrap();
    assert!(drained.message.contains("9-9"), "{drained:?}");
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
