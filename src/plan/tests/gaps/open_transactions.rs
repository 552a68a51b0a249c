//! The transactions that are open at a start point: the wait for them, and the gap of a client that does not wait.

use super::*;
use crate::yashan::dictionary::Transaction;

#[test]
fn a_client_waits_for_transactions_that_cannot_be_read_unless_the_spec_does_without_that_check() {
    let cases =
        [(json!({}), false), (json!({"preflight": "Warn"}), true), (json!({"allowFindings": ["NotChecked"]}), true)];
    for (spec, gets_pod) in cases {
        let mut scene = Scene::single();
        scene.dictionary.transactions = Ok(vec![Transaction { began: scn_after(-1), session: "41".into() }]);
        scene.after(1).apply("orders", with_pod(spec.clone())).given();
        assert!(scene.world.pods.is_empty());

        scene.dictionary.transactions = Err(yas(2012, "no such view"));
        assert_eq!(scene.later(10).play().world.pods.contains_key(&key("orders-capture")), gets_pod, "{spec}");
    }
}

fn open_transaction(began: Scn) -> Vec<Transaction> {
    vec![Transaction { began, session: "41".into() }]
}

#[test]
fn transactions_that_cannot_be_read_are_waited_for_unless_the_resource_does_without_such_checks() {
    for (allowed, runs) in [(json!([]), false), (json!(["NotChecked"]), true)] {
        let mut scene = Scene::single();
        scene.dictionary.transactions = Err(yas(2012, "no such view"));
        scene.after(1).apply("orders", json!({"allowFindings": allowed}));
        assert_eq!(scene.reason("orders", "Ready") == "Running", runs, "{}", scene.text);
    }
}

#[test]
fn the_transactions_to_wait_for_are_those_at_the_start_point_that_the_first_start_leaves() {
    let mut scene = Scene::single();
    // It is stopped before its first START.
    scene.slow = Some(call(Procedure::Create));
    scene.apply("orders", json!({})).play().apply("orders", json!({"state": "Stopped"})).release();
    scene.later(60).dictionary.transactions = Ok(open_transaction(scn_after(30)));
    scene.slow = Some(call(Procedure::Start));
    scene.apply("orders", json!({"state": "Running"})).release();
    scene.row("db", "ORDERS", |row| row.start_scn = scn_after(60));
    assert_eq!(scene.reason("orders", "Ready"), "AwaitingTransactions");
}

#[test]
fn a_client_that_came_and_went_before_those_transactions_ended_has_a_gap() {
    let mut scene = Scene::single();
    scene.dictionary.transactions = Ok(open_transaction(Scn(5)));
    assert!(scene.after(1).apply("orders", json!({})).status("orders").gaps.is_empty());
    scene.later(10).row("db", "ORDERS", |row| row.applied = position_after(5));
    assert_eq!(scene.status("orders").gaps[0].from_scn, "5");
}

/// Each began this many SCNs after the start point of a new service.
fn set_open_transactions(scene: &mut Scene, began: &[i64]) {
    let open = began.iter().map(|offset| Transaction { began: Scn(scn_after(0).0 + offset), session: "41".into() });
    scene.play().dictionary.transactions = Ok(open.collect());
}

#[test]
fn no_pod_is_made_until_the_transactions_at_the_start_point_have_ended_however_busy_the_database_is() {
    let mut scene = Scene::single();
    set_open_transactions(&mut scene, &[-9, -3, 1]);
    scene.after(1).apply("orders", with_pod(json!({}))).later(600);
    set_open_transactions(&mut scene, &[1, 600]);
    golden!(scene.later(10));
}

#[test]
fn the_wait_for_those_transactions_does_not_end_because_they_cannot_be_read() {
    let mut scene = Scene::single();
    set_open_transactions(&mut scene, &[-3]);
    scene.after(1).apply("orders", with_pod(json!({}))).given().dictionary.transactions =
        Err(yas(2012, "no such view"));
    let status = scene.later(10).status("orders");
    let ready = crate::api::condition(&status.conditions, "Ready").unwrap();
    assert!(ready.status == "False" && ready.message.contains("V$TRANSACTION"), "{ready:?}");
    assert!(scene.world.pods.is_empty());
    set_open_transactions(&mut scene, &[]);
    assert_eq!(scene.later(10).reason("orders", "Ready"), "Running");
}

#[test]
fn a_client_that_does_not_wait_for_those_transactions_has_a_gap() {
    let mut scene = Scene::single();
    set_open_transactions(&mut scene, &[-3]);
    scene.after(1).apply("orders", json!({})).given().row("db", "ORDERS", |row| row.status = Status::Running);
    set_open_transactions(&mut scene, &[]);
    golden!(scene.later(10));
}

#[test]
fn a_transaction_that_is_known_to_be_harmless_need_not_be_waited_for() {
    let mut scene = Scene::single();
    set_open_transactions(&mut scene, &[-3]);
    assert_eq!(scene.after(1).apply("orders", json!({})).reason("orders", "Ready"), "AwaitingTransactions");
    scene.apply("orders", json!({"allowFindings": ["OpenTransactions"]}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}
