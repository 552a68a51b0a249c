//! What `status` takes for a fault.

use serde_json::{Value, json};

use super::*;
use crate::stage::{says, service};

/// The object and the reason of each thing that needs attention.
fn attention(ran: &Ran) -> Vec<String> {
    let items = ran.json()["databases"][0]["attention"].take();
    let word = |item: &Value, field: &str| item[field].as_str().unwrap().to_owned();
    items.as_array().unwrap().iter().map(|it| format!("{} {}", word(it, "object"), word(it, "reason"))).collect()
}

#[track_caller]
fn comes_to(stage: &Stage, expected: &[&str]) -> Ran {
    once(stage, "status -o json", |ran| attention(ran) == expected).exits(if expected.is_empty() { 0 } else { 3 })
}

#[test]
fn five_retained_services_past_the_limit_need_attention_and_show_all_that_they_hold() {
    let stage = unhurried(json!({"defaultRetention": {"maxArchiveSize": "200Gi"}}));
    for name in ["a", "b", "c", "d", "e"] {
        retain(&stage, name);
    }
    write_archive(&stage, 120);
    ystream(&stage, "status --refresh").exits(0).line(&["Archives", "120Gi held"]);

    write_archive(&stage, 800);
    let ran = ystream(&stage, "status --refresh").exits(3);
    ran.line(&["Archives", "920Gi held", "s ago"]);
    ran.line(&["  E", "Retained", "920Gi", "s ago"]);
    ran.line(&["yasdb/prod", "ArchiveLimit"]);
    ran.line(&["retained", "200Gi"]);
    assert!(!ran.out.contains("Nothing needs attention"));
}

#[test]
fn a_started_service_needs_a_client_and_a_stopped_one_does_not() {
    let stage = unhurried(json!({}));
    stage.run("orders", json!({}));
    stage.create(service("unborn", json!({"state": "Stopped"})));
    comes_to(&stage, &["yss/orders NoClient"]);
    stage.edit("orders", json!({"state": "Stopped"}));
    comes_to(&stage, &[]);
}

#[test]
fn an_idle_service_past_its_limit_is_said_once_and_hides_no_other() {
    let stage = unhurried(json!({"defaultRetention": {"idleTimeout": "1s"}}));
    stage.run("orders", json!({}));
    stage.wait_condition("yasdb", "prod", "RetentionHealthy", "False", None);
    stage.wait_condition("yss", "orders", "RetentionHealthy", "False", None);
    says(&comes_to(&stage, &["yss/orders NoClient"]).out, &["idleTimeout"]);
    stage.by_hand("db-1", "CREATE('LEGACY')");
    says(&comes_to(&stage, &["yasdb/prod NoClient", "yss/orders NoClient"]).out, &["LEGACY (unmanaged)"]);
}

#[test]
fn a_table_that_cannot_be_captured_is_named_once() {
    let stage = unhurried(json!({}));
    stage.stream("orders", json!({"preflight": "Warn", "scope": {"tables": ["SALES.ORDERS", "SALES.TYPO"]}}));
    let ran = comes_to(&stage, &["yss/orders Findings"]);
    says(&ran.out, &["SALES.TYPO", "kubectl ystream doctor orders"]);
}

#[test]
fn a_false_condition_of_a_later_release_needs_attention() {
    let mut stage = unhurried(json!({}));
    stage.stream("orders", json!({}));
    comes_to(&stage, &[]);
    stage.operator.kill();
    for (kind, name, message) in [("yasdb", "prod", "it is wrong"), ("yss", "orders", "")] {
        let novel = json!({"type": "Novel", "status": "False", "reason": "Unheard", "message": message,
            "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let patch = json!([{"op": "add", "path": "/status/conditions/-", "value": novel}]).to_string();
        stage.kubectl(&["patch", kind, name, "--subresource=status", "--type=json", "-p", &patch]).unwrap();
    }
    says(&comes_to(&stage, &["yasdb/prod Unheard", "yss/orders Unheard"]).out, &["it is wrong", "Novel is False"]);
}

#[test]
fn a_service_that_asks_for_a_heartbeat_where_there_is_none_needs_attention() {
    let stage = unhurried(json!({}));
    stage.stream("orders", json!({"heartbeat": true}));
    let ran = once(&stage, "status", |ran| ran.out.contains("spec.heartbeat")).exits(3);
    ran.line(&["* Without a heartbeat"]);
}

#[test]
fn a_heartbeat_needs_attention_when_it_fails_and_not_when_it_pauses() {
    let stage = unhurried(json!({"heartbeat": {"table": "SALES.BEAT", "interval": "1s"}}));
    let ran = once(&stage, "status", |ran| ran.out.contains("Heartbeat  Failing")).exits(3);
    ran.line(&["Heartbeat", "SALES.BEAT every 1s"]);
    ran.line(&["yasdb/prod", "HeartbeatFailing"]);
    comes_to(&stage, &["yasdb/prod HeartbeatFailing"]);

    let script = ystream(&stage, "doctor --sql --refresh").exits(3).out;
    for statement in script.lines().filter(|line| line.ends_with(';') && !line.starts_with("--")) {
        stage.sim.sql("db-1", statement.trim_end_matches(';'));
    }
    ystream(&stage, "doctor --refresh").exits(0);
    stage.stream("orders", json!({"heartbeat": true}));
    stage.wait_condition("yss", "orders", "UpToDate", "True", None);
    let report = comes_to(&stage, &[]).json()["databases"][0].take();
    assert_eq!(report["heartbeat"], json!({"state": "Healthy", "table": "SALES.BEAT", "interval": "1s"}));
    assert_eq!(report["services"][0]["heartbeat"], true);
    assert!(!ystream(&stage, "status").exits(0).out.contains("have no changes"));

    stage.patch("yasdb", "prod", json!({"spec": {"suspend": true}}));
    let ran = once(&stage, "status", |ran| ran.out.contains("Heartbeat  Paused"));
    assert!(!ran.out.contains("HeartbeatPaused"), "{}", ran.out);
}

#[test]
fn the_status_of_one_service_leaves_out_the_others_and_their_faults() {
    let stage = unhurried(json!({}));
    stage.stream("orders", json!({}));
    stage.run("audit", json!({}));
    stage.by_hand("db-1", "CREATE('LEGACY')");
    listed_as(&stage, "legacy", "Unmanaged");
    stage.create(service("twin", json!({"serverName": "ORDERS"})));
    comes_to(&stage, &["yss/audit NoClient", "yss/twin Conflict"]);

    let ran = ystream(&stage, "status orders").exits(0);
    assert!(ran.line(&["db-1", "Primary"]) < ran.line(&["  ORDERS", "RUNNING"]));
    assert!(["AUDIT", "LEGACY", "twin", "Archives"].iter().all(|other| !ran.out.contains(other)), "{}", ran.out);
    for (name, reason) in [("audit", "NoClient"), ("twin", "Conflict")] {
        let ran = ystream(&stage, &format!("status yss/{name} -o json")).exits(3);
        assert_eq!(attention(&ran), [format!("yss/{name} {reason}")]);
        let rows = ran.json()["databases"][0]["services"].take();
        assert_eq!((rows.as_array().unwrap().len(), &rows[0]["owner"]), (1, &json!(format!("{}/{name}", stage.ns()))));
    }

    stage.patch("yasdb", "prod", json!({"spec": {"heartbeat": {"table": "SALES.ABSENT"}}}));
    let ran = once(&stage, "status orders", |ran| ran.code == 0 && ran.out.contains("something else"));
    ran.line(&["kubectl ystream status prod"]);
    stage.sim.ctl(&["down", "db-1"]);
    once(&stage, "status orders", |ran| ran.out.contains("yasdb/prod")).exits(3);
}

#[test]
fn deletions_in_their_grace_need_no_attention_and_share_their_advice() {
    let stage = unhurried(json!({}));
    for name in ["audit", "orders"] {
        stage.run(name, json!({}));
        remove(&stage, "yss", name);
        listed_as(&stage, name, "Deleted");
    }
    let notes = comes_to(&stage, &[]).json()["databases"][0]["notes"].to_string();
    says(
        &notes,
        &["AUDIT is unused", "ORDERS is unused", &format!("kubectl ystream drop prod -n {} AUDIT ORDERS", stage.ns())],
    );
    assert_eq!((notes.matches("will be dropped at").count(), notes.matches("movedFrom").count()), (2, 1), "{notes}");
    ystream(&stage, "status").exits(0).line(&["ORDERS", "Deleted, was"]);
}
