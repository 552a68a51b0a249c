use serde_json::json;

use super::{placed, role};
use crate::stage::{Stage, says};

on!(services_follow_two_switchovers_that_nobody_announced: standby_second, cluster_standby);
fn services_follow_two_switchovers_that_nobody_announced(stage: Stage) {
    let (first, second) = stage.sites();
    stage.sim.ctl(&["switch-time", "600"]);
    stage.stream("orders", json!({}));
    stage.stream("reports", role("Standby"));
    for promote in [second, first] {
        stage.sim.ctl(&["switchover", promote]);
        stage.wait_until("the roles have changed", || stage.node(promote).role == "PRIMARY");
        stage.streams_as("orders", "PRIMARY");
        stage.streams_as("reports", "STANDBY");
    }
    assert!(!stage.status("yss", "orders")["conditions"].to_string().contains("RedoIntact"));
    stage.assert_orderly(&["orders", "reports"]);
}

on!(services_follow_a_failover_and_the_old_primary_returns_as_a_standby: standby, cluster_standby_shared);
fn services_follow_a_failover_and_the_old_primary_returns_as_a_standby(stage: Stage) {
    let (old, new) = stage.sites();
    stage.stream("orders", placed(json!({"failoverDelay": "1h"})));
    stage.stream("reports", role("Standby"));
    stage.sim.ctl(&["failover", new]);
    stage.streams_as("orders", "PRIMARY");
    stage.awaits("yss", "reports", "NoEligibleInstance", &format!("{new} is primary"));
    stage.assert_stopped("reports");
    stage.sim.ctl(&["up", old]);
    stage.streams_on("reports", old);
    stage.assert_orderly(&["orders", "reports"]);
}

on!(lost_redo_is_a_gap_until_a_person_acknowledges_it: standby_second);
fn lost_redo_is_a_gap_until_a_person_acknowledges_it(stage: Stage) {
    stage.stream("orders", json!({}));
    stage.sim.ctl(&["cut", "db-2"]);
    stage.wait_for("yasdb", "prod", "db-2 is cut off", |it| it["status"]["instances"][1]["connected"] == false);
    stage.flows("orders");
    stage.sim.ctl(&["failover", "db-2", "--lose-redo"]);
    let lost = stage.wait_condition("yss", "orders", "RedoIntact", "False", Some("RedoLost"));
    says(&lost.message, &["The client may have changes", "kubectl ystream ack orders"]);
    assert_eq!(stage.wait_event("orders", "RedoLost").type_, "Warning");
    stage.streams_on("orders", "db-2");
    let gap = stage.gap("orders", "RedoLost");
    stage.annotate("yss", "orders", "retry", "1");
    stage.stays("the gap stays open", || stage.status("yss", "orders")["gaps"][0]["id"] == gap["id"]);
    stage.acknowledge("orders", &gap);
    assert!(!stage.status("yss", "orders")["conditions"].to_string().contains("RedoIntact"));
}

on!(with_two_primaries_nothing_is_changed: cluster_standby_second);
fn with_two_primaries_nothing_is_changed(stage: Stage) {
    let (old, new) = stage.sites();
    stage.stream("orders", json!({}));
    stage.sim.ctl(&["failover", new]);
    stage.streams_as("orders", "PRIMARY");
    let from = stage.calls().len();
    stage.sim.ctl(&["up", old, "--as-primary"]);
    says(&stage.stalled("orders", "TwoPrimaries").message, &["shut down db-1"]);
    stage.edit("orders", json!({"parameters": {"parallelism": 2}}));
    stage.stalled("orders", "TwoPrimaries");
    stage.flows("orders");

    // Alone in sight, the old primary is still not believed.
    let others: Vec<_> = stage.sim.instances().into_iter().map(|it| it.0).filter(|it| it.as_str() >= new).collect();
    others.iter().for_each(|name| drop(stage.sim.ctl(&["isolate", name])));
    stage.awaits("yss", "orders", "NoPrimary", "a failover has replaced it");
    assert_eq!(stage.trace(from), [""; 0]);
    stage.sim.ctl(&["down", old]);
    others.iter().rev().for_each(|name| drop(stage.sim.ctl(&["up", name])));
    stage.ready("orders");
    stage.streams_as("orders", "PRIMARY");
    stage.assert_orderly(&["orders"]);
}

on!(a_service_outlives_a_restart_of_its_instance: single, cluster_second);
fn a_service_outlives_a_restart_of_its_instance(stage: Stage) {
    stage.stream("orders", placed(json!({"failoverDelay": "1h"})));
    stage.sim.ctl(&["down", "db-1"]);
    stage.wait_condition("yss", "orders", "Ready", "False", None);
    stage.sim.ctl(&["up", "db-1"]);
    stage.streams_on("orders", "db-1");
    stage.assert_orderly(&["orders"]);
}

on!(a_service_leaves_a_dead_cluster_instance_but_not_an_unreachable_one: cluster_second, cluster_shared);
fn a_service_leaves_a_dead_cluster_instance_but_not_an_unreachable_one(stage: Stage) {
    stage.stream("orders", role("Primary"));
    let from = stage.calls().len();
    stage.sim.ctl(&["isolate", "db-1"]);
    stage.awaits("yss", "orders", "InstanceUnreachable", "other instances of its cluster list it as open");
    stage.assert_quiet();
    stage.flows("orders");
    assert_eq!(stage.runs("orders-capture").len(), 1);

    stage.sim.ctl(&["down", "db-1"]);
    stage.streams_on("orders", "db-2");
    stage.sim.ctl(&["up", "db-1"]);
    stage.wait_for("yasdb", "prod", "db-1 is back", |it| it["status"]["instances"][0]["reachable"] == true);
    stage.flows("orders");
    assert_eq!(stage.trace(from), ["STOP@db-2", "START@db-2"]);
    stage.assert_orderly(&["orders"]);
}

on!(on_a_standby_that_is_cut_off_a_service_moves_or_waits: standby_second, cluster_standby);
fn on_a_standby_that_is_cut_off_a_service_moves_or_waits(stage: Stage) {
    let (_, standby) = stage.sites();
    stage.stream("strict", role("Standby"));
    stage.stream("reports", role("PreferStandby"));
    stage.sim.ctl(&["cut", standby]);
    stage.awaits("yss", "strict", "StandbyDisconnected", "cannot move");
    stage.streams_as("reports", "PRIMARY");
    stage.sim.ctl(&["heal", standby]);
    stage.streams_on("strict", standby);
    stage.streams_as("reports", "PRIMARY");
    assert_eq!(stage.runs("strict-capture").len(), 1);
    stage.assert_orderly(&["strict", "reports"]);
}
