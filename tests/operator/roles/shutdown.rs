use serde_json::json;

use super::{placed, role};
use crate::stage::{ADMIN, Stage, says, service};

on!(a_shutdown_of_everything_holds_the_services_until_it_is_deleted: single, single_second, cluster_standby);
fn a_shutdown_of_everything_holds_the_services_until_it_is_deleted(stage: Stage) {
    stage.stream("orders", json!({}));
    stage.maintain("patch", "Shutdown", json!({}));
    says(&stage.drained("patch"), &["shut down now"]);
    stage.assert_stopped("orders");
    let instances = stage.sim.instances();
    for (name, _) in &instances {
        stage.wait_until("the operator has no session", || !stage.node(name).sessions.contains_key(ADMIN));
        stage.sim.ctl(&["down", name]);
    }
    stage.awaits("yasdb", "prod", "DatabaseUnreachable", "db-1");
    stage.drained("patch");
    instances.iter().for_each(|(name, _)| drop(stage.sim.ctl(&["up", name])));
    stage.awaits("yss", "orders", "Maintenance", "patch");
    assert_eq!(stage.count("START"), 1);
    stage.delete("ysm", "patch");
    stage.streams_as("orders", "PRIMARY");
    stage.assert_orderly(&["orders"]);
}

on!(services_leave_a_cluster_instance_unless_they_are_pinned: cluster, cluster_second, cluster_shared);
fn services_leave_a_cluster_instance_unless_they_are_pinned(stage: Stage) {
    assert_eq!(stage.stream("orders", json!({}))["instance"], "db-1");
    stage.run("pinned", placed(json!({"instance": "db-1"})));
    stage.maintain("patch", "Shutdown", json!({"instances": ["db-1"]}));
    stage.drained("patch");
    stage.assert_stopped("pinned");
    stage.sim.ctl(&["down", "db-1"]);
    stage.streams_on("orders", "db-2");
    stage.awaits("yss", "pinned", "Maintenance", "db-1 is blocked");
    stage.sim.ctl(&["up", "db-1"]);
    stage.wait_for("yasdb", "prod", "db-1 is back, and still held", |it| {
        it["status"]["instances"][0]["role"] == "Primary"
    });
    assert_eq!(stage.run("late", json!({}))["instance"], "db-2");
    stage.delete("ysm", "patch");
    assert_eq!(stage.ready("pinned")["instance"], "db-1");
    assert_eq!((stage.count("STOP"), &stage.ready("orders")["instance"]), (2, &json!("db-2")));
    stage.assert_orderly(&["orders"]);
}

#[test]
fn shutdowns_hold_side_by_side_and_the_last_primary_instance_takes_the_standbys_services() {
    let stage = Stage::new("cluster-standby", &[]);
    stage.stream("reports", role("Standby"));
    stage.maintain("one", "Shutdown", json!({"instances": ["db-1"]}));
    stage.drained("one");
    assert_eq!(stage.count("STOP"), 0);
    stage.maintain("two", "Shutdown", json!({"instances": ["db-2"]}));
    stage.drained("two");
    stage.assert_stopped("reports");
    stage.drained("one");
    stage.delete("ysm", "one");
    stage.streams_on("reports", "db-3");
    stage.drained("two");
    stage.assert_orderly(&["reports"]);
}

#[test]
fn a_primary_instance_that_only_the_operator_cannot_reach_still_counts_as_one() {
    let stage = Stage::new("cluster-standby", &[]);
    stage.run("reports", role("Standby"));
    stage.sim.ctl(&["isolate", "db-2"]);
    stage.maintain("patch", "Shutdown", json!({"instances": ["db-1"]}));
    stage.drained("patch");
    assert_eq!(stage.count("STOP"), 0);
}

#[test]
fn a_shutdown_of_the_standby_moves_what_may_move_and_one_of_the_primary_stops_all() {
    let stage = Stage::new("standby", &["--readings", "second"]);
    stage.stream("reports", role("PreferStandby"));
    stage.run("strict", role("Standby"));
    stage.maintain("standby", "Shutdown", json!({"instances": ["db-2"]}));
    stage.drained("standby");
    stage.streams_on("reports", "db-1");
    stage.create(service("late", role("Standby")));
    stage.awaits("yss", "late", "Maintenance", "db-2 is blocked");
    stage.assert_stopped("strict");
    stage.delete("ysm", "standby");
    assert_eq!(stage.ready("strict")["instance"], "db-2");
    stage.ready("late");
    assert_eq!(stage.ready("reports")["instance"], "db-1");

    stage.maintain("primary", "Shutdown", json!({"instances": ["db-1"]}));
    stage.drained("primary");
    ["reports", "strict", "late"].into_iter().for_each(|name| stage.assert_stopped(name));
    stage.assert_orderly(&["reports"]);
}
