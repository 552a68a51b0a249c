//! A call whose connection has gone silent: its wait ends with its result, or has a limit that the status names.

use super::*;

fn is_given_up(scene: &mut Scene) -> bool {
    scene.play().text.contains("given up: ")
}

#[test]
fn each_call_is_given_up_three_seconds_after_its_result_is_seen() {
    let stopped = json!({"state": "Stopped"});
    let raised = json!({"incarnation": 2});
    let cases = [
        (Procedure::Stop, stopped),
        (Procedure::AddTables, both_tables()),
        (Procedure::Start, both_tables()),
        (Procedure::Drop, raised.clone()),
        (Procedure::Create, raised),
    ];
    for (procedure, edit) in cases {
        let mut scene = with_orders(Scene::single(), json!({}));
        scene.slow = Some(call(procedure));
        scene.apply("orders", edit).after(50);
        assert_says(&ready_message(&mut scene, "orders"), &["waiting for an answer from db-1, for up to 1m"]);
        assert!(!is_given_up(scene.land().after(2)), "{}", scene.text);
        assert!(is_given_up(scene.after(1)), "{}", scene.text);
        assert_eq!(ready_condition(scene.after(3), "orders").status, "True", "{}", scene.text);
    }
}

#[test]
fn a_test_is_waited_for_while_it_works_and_made_again_once_it_has_not_for_thirty_seconds() {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Test));
    scene.apply("orders", json!({})).play().row("db", "ORDERS", |row| row.status = Status::Running).after(3600);
    assert_says(&ready_message(&mut scene, "orders"), &["for up to 6h"]);
    assert!(!is_given_up(scene.row("db", "ORDERS", |row| row.status = Status::Started).after(29)));
    assert!(is_given_up(scene.after(1)));
    assert_eq!(scene.after(3).reason("orders", "Complete"), "NoGaps");
}

#[test]
fn running_is_taken_for_a_test_for_six_hours_at_most() {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Test));
    scene.apply("orders", json!({})).play().row("db", "ORDERS", |row| row.status = Status::Running);
    scene.fail(call(Procedure::Test), yas(406, "connection lost")).release().after(6 * 3600 - 1);
    assert_says(&ready_message(&mut scene, "orders"), &["an earlier TEST", "for up to 6h"]);
    assert_eq!(scene.after(1).reason("orders", "Ready"), "Running");
    assert_eq!(scene.reason("orders", "Complete"), "NotChecked");
}

fn switching() -> Scene {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.slow = Some(StepKind::Switchover);
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true})).after(1).given();
    scene
}

#[test]
fn the_streams_resume_once_the_new_primary_is_read() {
    for reset in [1, 2] {
        let mut scene = switching();
        assert!(!is_given_up(scene.view("db", |view| view.changing = true).after(500)));
        scene.land().view("db", |view| (view.changing, view.reset) = (false, reset)).after(3).after(3);
        assert_runs_on(&mut scene, "orders", "db-2");
        assert_eq!(scene.reason("orders", "Complete"), "NoGaps");
    }
}

#[test]
fn the_answer_gets_thirty_seconds_where_only_it_tells_a_switchover_from_a_failover() {
    let mut scene = switching();
    scene.land().view("db", |view| view.reset = 2).down("db-1");
    assert_says(&ready_message(scene.after(28), "orders"), &["db-2 is the primary now", "for up to 30s"]);
    assert_runs_on(scene.after(1).after(3).after(30), "orders", "db-2");
    assert_eq!(scene.reason("orders", "RedoIntact"), "FailedOver");
}

#[test]
fn a_switchover_that_never_arrives_keeps_no_stream_stopped() {
    let mut scene = switching();
    scene.delete("m").after(29).after(3);
    assert_runs_on(&mut scene, "orders", "db-1");
}
