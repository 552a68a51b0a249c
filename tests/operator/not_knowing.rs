//! A view that cannot be read, and writes that fail: statuses stay true, and nothing is guessed.

use serde_json::{Value, json};
use testkit::testbed::Bed;

use crate::stage::*;

fn shutdown(stage: &Stage) {
    stage.create(resource(
        "YStreamMaintenance",
        "patch",
        json!({"databaseRef": {"name": "prod"}, "operation": "Shutdown"}),
    ));
    stage.wait_condition("ysm", "patch", "Drained", "True", None);
}

fn warnings(object: &Value) -> String {
    object["status"]["warnings"].to_string()
}

#[test]
fn a_service_on_a_standby_runs_on_with_a_warning_while_its_link_cannot_be_read() {
    let stage = Stage::new("standby", &[]);
    stage.stream("reports", json!({"placement": {"role": "PreferStandby", "failoverDelay": "1s"}}));
    stage.sim.ctl(&["fault", "SELECT", "--view", "V$REPLICATION_STATUS", "--times", "100000", "--error", "2012"]);
    for (kind, name) in [("yss", "reports"), ("yasdb", "prod")] {
        let object = stage.wait_for(kind, name, "it warns", |it| warnings(it).contains("V$REPLICATION_STATUS"));
        says(&warnings(&object), &["db-2", "keeps running", "GRANT"]);
    }
    stage.assert_quiet();
    stage.flows("reports");
    assert_eq!(stage.ready("reports")["instance"], "db-2");
    assert_eq!(stage.status("yasdb", "prod")["instances"][1]["connected"], Value::Null);

    stage.sim.ctl(&["fault", "clear"]);
    stage.wait_for("yss", "reports", "the warning goes", |it| !warnings(it).contains("V$REPLICATION_STATUS"));
    assert_eq!(stage.runs("reports-capture").len(), 1);
}

#[test]
fn while_the_ledger_cannot_be_written_drained_is_withdrawn_and_every_status_says_why() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    shutdown(&stage);
    let failing = FailingWrites::of(&stage, &stage, "", "configmaps");
    let touch = json!({"metadata": {"labels": {"touched": "yes"}}});
    stage.wait_until("writes fail", || stage.try_patch("configmap", "orders-ystream", touch.clone()).is_err());
    stage.by_hand("db-1", "START('ORDERS')");
    stage.create(service("late", json!({})));

    says(
        &stage.wait_condition("ysm", "patch", "Drained", "False", Some("DrainBlocked")).message,
        &["ORDERS", "prod-ledger"],
    );
    says(
        &stage.wait_condition("yasdb", "prod", "Ready", "False", Some("LedgerUnavailable")).message,
        &["cannot be written", "webhook"],
    );
    stage.stalled("late", "LedgerUnavailable");
    stage.wait_condition("yss", "orders", "Started", "True", None);
    stage.assert_quiet();

    drop(failing);
    stage.wait_condition("ysm", "patch", "Drained", "True", None);
    stage.delete("ysm", "patch");
    stage.ready("late");
    stage.assert_clean();
}

#[test]
fn a_status_that_cannot_be_written_holds_up_no_other_and_starts_nothing_under_drained() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    shutdown(&stage);
    let failing = FailingWrites::of(&stage, &stage, "ystream.dev", "ystreammaintenances/status");
    let touch = ["patch", "ysm", "patch", "--subresource=status", "--type=merge", "--dry-run=server", "-p", "{}"];
    stage.wait_until("writes fail", || stage.kubectl(&touch).is_err());
    stage.delete("ysm", "patch");
    stage.create(service("late", json!({})));
    stage.wait_condition("yss", "late", "Ready", "False", Some("Maintenance"));
    says(&stage.wait_event("patch", "StatusNotWritten").message, &["out of date", "fails.ystream.dev"]);
    stage.assert_quiet();
    drop(failing);
    stage.ready("orders");
}

#[test]
fn a_retry_on_an_unreachable_database_keeps_the_guard_against_an_old_primary() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--log-level", "debug"]);
    stage.add_database(json!({}));
    stage.sim.ctl(&["failover", "db-2"]);
    stage.run("orders", json!({}));
    let from = stage.calls().len();
    stage.sim.ctl(&["isolate", "db-2"]);
    stage.wait_condition("yasdb", "prod", "Ready", "False", Some("DatabaseUnreachable"));
    stage.annotate("yasdb", "prod", "retry", "1");
    stage.stays_without_a_session(QUIET, "the operator makes no call", || stage.calls().len() == from);
    stage.sim.ctl(&["up", "db-1", "--as-primary"]);
    says(
        &stage.wait_condition("yasdb", "prod", "Ready", "False", Some("NoPrimary")).message,
        &["a failover has replaced it"],
    );
    stage.assert_quiet();

    stage.sim.ctl(&["down", "db-1"]);
    stage.sim.ctl(&["up", "db-2"]);
    assert!(!stage.ready("orders")["conditions"].to_string().contains("RedoIntact"));
    assert_eq!(stage.trace(from), [""; 0]);
}
