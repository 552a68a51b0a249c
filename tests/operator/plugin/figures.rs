//! Ages, the forecast, `--refresh`, and `history`.

use std::process::Stdio;

use serde_json::json;

use super::*;
use crate::stage::{says, service};

fn asked(stage: &Stage, kind: &str, name: &str) -> Value {
    stage.get(kind, name).unwrap()["metadata"]["annotations"]["ystream.dev/refresh"].take()
}

#[test]
fn refresh_shows_new_figures_with_their_age_and_acknowledges_nothing() {
    let stage = unhurried(json!({"archiveCapacity": "2Ti"}));
    stage.run("orders", json!({}));
    write_archive(&stage, 100);
    ystream(&stage, "status --refresh").line(&["ORDERS", "100Gi"]);
    // Too little for the operator to write by itself.
    write_archive(&stage, 1);
    let ran = ystream(&stage, "status --refresh").exits(3);
    ran.line(&["Archives", "101Gi held of 2Ti", "s ago)"]);
    ran.line(&["Heartbeat", "Off"]);
    ran.line(&["ORDERS", "s*", "101Gi", "s ago"]);
    ran.line(&["* Without a heartbeat", "have no changes"]);

    let report = ystream(&stage, "status -o json").json()["databases"][0].take();
    assert_eq!([&report["archives"]["heldBytes"], &report["archives"]["capacityBytes"]], [101 * GIB, 2048 * GIB]);
    let row = &report["services"][0];
    assert!(
        [&report["figuresAgeSeconds"], &row["figuresAgeSeconds"], &row["acknowledgedAgeSeconds"]]
            .iter()
            .all(|it| it.is_i64())
    );
    for (kind, name) in [("yasdb", "prod"), ("yss", "orders")] {
        assert_eq!(stage.status(kind, name)["observedRefresh"], asked(&stage, kind, name));
        assert!(stage.get(kind, name).unwrap()["metadata"]["annotations"].get("ystream.dev/retry").is_none());
    }
    write_archive(&stage, 1);
    ystream(&stage, "gc --refresh").exits(3).line(&["ORDERS", "102Gi"]);
}

#[test]
fn growing_archives_get_a_forecast_or_the_way_to_one() {
    let mut stage = unhurried(json!({}));
    stage.operator.kill();
    let archives = |archives: Value| {
        let patch = json!({"status": {"archives": archives}}).to_string();
        stage.kubectl(&["patch", "yasdb", "prod", "--subresource=status", "--type=merge", "-p", &patch]).unwrap();
        ystream(&stage, "status")
    };
    let ran = archives(json!({"heldBytes": 920 * GIB, "bytesPerHour": 12 * GIB}));
    ran.line(&["920Gi held, growing by 12Gi an hour"]);
    ran.line(&["set spec.archiveCapacity"]);
    stage.patch("yasdb", "prod", json!({"spec": {"archiveCapacity": "1Ti"}}));
    archives(json!({"fullAt": "2100-01-01T00:00:00Z"})).line(&["920Gi held of 1Ti", "full in ", "at 2100-01-01"]);
    archives(json!({"fullAt": "2000-01-01T00:00:00Z"})).line(&["probably full"]);
    archives(json!({"heldBytes": i64::MAX, "bytesPerHour": i64::MIN})).line(&["not growing, full"]);
}

#[test]
fn a_user_who_may_only_read_is_told_so_and_sees_what_there_is() {
    let stage = unhurried(json!({}));
    stage.stream("orders", json!({}));
    permit(&stage, "rita", "get,list");
    once(&stage, "status", |ran| ran.code == 0);
    for command in ["status", "gc", "doctor"] {
        let ran = ystream(&stage, &format!("{command} --refresh --as rita")).exits(0);
        ran.line(&["not refreshed", "no permission", "YashanDatabase", "YStreamService"]);
    }
    assert_eq!(asked(&stage, "yasdb", "prod"), Value::Null);
}

#[test]
fn a_refresh_ends_at_its_timeout_or_at_the_answer_to_a_later_one() {
    let mut stage = unhurried(json!({}));
    stage.operator.kill();
    // Its Lease is still fresh, so it seems to run.
    let ran = ystream(&stage, "status --refresh --timeout 1s").exits(3);
    assert!(ran.line(&["not refreshed", "no answer in 1s"]) < ran.line(&["db-1", "Primary"]));

    let before = asked(&stage, "yasdb", "prod");
    let mut first = command(&stage, "status --refresh --timeout 10m").stdout(Stdio::piped()).spawn().unwrap();
    stage.wait_until("the first user has asked", || asked(&stage, "yasdb", "prod") != before);
    stage.annotate("yasdb", "prod", "refresh", "second");
    stage.operator.start();
    stage.wait("the first user has an answer", || first.try_wait().unwrap());
    assert!(!Ran::from(first.wait_with_output().unwrap()).out.contains("not refreshed"));
    assert_eq!(stage.status("yasdb", "prod")["observedRefresh"], "second");
}

#[test]
fn a_resource_without_a_service_or_a_database_is_refreshed_too() {
    let stage = unhurried(json!({}));
    stage.create(service("lost", json!({"databaseRef": {"name": "nowhere"}})));
    stage.create(service("typo", json!({"connectUser": "NOBODY"})));
    stage.stalled("lost", "DatabaseNotFound");
    stage.stalled("typo", "PreflightFailed");
    assert!(!ystream(&stage, "status --refresh --timeout 10s").exits(3).out.contains("not refreshed"));
    stage.sim.ctl(&["down", "db-1"]);
    assert!(!ystream(&stage, "status --refresh --timeout 10s").exits(3).out.contains("not refreshed"));
}

#[test]
fn history_lists_what_happened_to_a_stream_or_says_that_nothing_has() {
    let stage = unhurried(json!({}));
    stage.create(service("orders", json!({"state": "Stopped"})));
    says(&once(&stage, "history orders", |ran| ran.code == 0).out, &["orders has no history yet"]);
    assert_eq!(ystream(&stage, "history orders -o json").json()["history"], json!([]));
    ystream(&stage, "history ordres").fails(&["no YStreamService ordres", "orders"]);

    stage.edit("orders", json!({"state": "Running"}));
    stage.ready("orders");
    stage.edit("orders", json!({"scope": {"tables": null, "schemas": ["SALES"]}}));
    let ran = once(&stage, "history yss/orders", |ran| ran.code == 0 && ran.out.contains("ScopeChanged")).exits(0);
    let history = stage.status("yss", "orders")["history"].take();
    let first = ["at", "event", "scn", "message"].map(|field| history[0][field].as_str().unwrap());
    assert!(ran.line(&first) < ran.line(&["ScopeChanged"]));
    let yaml: Value = serde_saphyr::from_str(&ystream(&stage, "history orders -o yaml").out).unwrap();
    assert_eq!(yaml["history"], history);
}

#[test]
fn history_outlasts_the_resource_and_says_until_when_its_deletion_can_be_undone() {
    let stage = unhurried(json!({}));
    stage.stream("orders", json!({}));
    let history = stage.status("yss", "orders")["history"].take();
    remove(&stage, "yss", "orders");
    let due = listed_as(&stage, "orders", "Deleted")["collectAt"].take();
    let data = ystream(&stage, "history orders -o json").exits(0).json();
    assert_eq!((&data["history"], &data["serverName"]), (&history, &json!("ORDERS")));
    says(&data["notes"].to_string(), &["is deleted", due.as_str().unwrap(), "apply the resource again"]);
    ystream(&stage, "history ordres").fails(&["no YStreamService ordres"]);

    permit(&stage, "rita", "get,list");
    ystream(&stage, "history orders --as rita").fails(&["is deleted", "prod-ledger", "no permission"]);

    stage.drop_at_once();
    let ran = once(&stage, "history orders", |ran| ran.out.contains("Dropped") && !ran.out.contains("apply"));
    assert!(ran.line(&["Created"]) < ran.line(&["Dropped"]));
}
