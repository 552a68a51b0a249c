use serde_json::json;

use super::role;
use crate::stage::{Stage, says};

fn lose_primary(stage: &Stage) {
    stage.sim.ctl(&["down", "db-1"]);
    if stage.sites().1 == "db-3" {
        stage.sim.ctl(&["down", "db-2"]);
    }
}

on!(a_failover_stops_what_it_can_and_finishes_on_the_new_primary:
    standby, standby_second, cluster_standby, cluster_standby_second, cluster_standby_shared);
fn a_failover_stops_what_it_can_and_finishes_on_the_new_primary(stage: Stage) {
    let (_, standby) = stage.sites();
    stage.stream("orders", json!({}));
    stage.stream("reports", role("PreferStandby"));
    let from = stage.calls().len();
    lose_primary(&stage);
    stage.maintain("rescue", "Failover", json!({"promote": standby}));
    says(
        &stage.drained("rescue"),
        &[
            &format!("fail over to {standby} now"),
            "ORDERS is still started on db-1",
            &format!("REPORTS was stopped with force on {standby}"),
        ],
    );
    assert_eq!(stage.list("pod").len(), 0);
    assert_eq!(stage.trace(from), [format!("STOP@{standby}")]);
    assert_eq!(stage.node(standby).role, "STANDBY");

    stage.sim.ctl(&["failover", standby]);
    stage.completed("rescue");
    stage.streams_as("orders", "PRIMARY");
    stage.streams_as("reports", "PRIMARY");
    stage.wait_condition("yss", "orders", "RedoIntact", "Unknown", Some("FailedOver"));
    stage.gap("orders", "FailedOver");
    stage.assert_orderly(&["orders", "reports"]);
}

#[test]
fn a_failover_that_is_called_off_restarts_what_was_stopped_with_force() {
    let mut stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    stage.stream("reports", role("Standby"));
    lose_primary(&stage);
    stage.maintain("rescue", "Failover", json!({"promote": "db-2"}));
    stage.drained("rescue");
    stage.crash();
    stage.delete("ysm", "rescue");
    stage.wait_gone("ysm", "rescue");
    stage.sim.ctl(&["up", "db-1"]);
    stage.streams_on("orders", "db-1");
    stage.streams_on("reports", "db-2");
    stage.assert_orderly(&["orders", "reports"]);
}

#[test]
fn neither_a_shutdown_nor_a_switchover_that_cannot_begin_delays_a_failover() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    stage.start_unmanaged("LEGACY", "db-1");
    lose_primary(&stage);
    stage.maintain("a-patch", "Shutdown", json!({"instances": ["db-1"], "unmanagedServices": "Ignore"}));
    stage.maintain("b-planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.reaches("b-planned", "Pending", "NoPrimary");
    stage.maintain("rescue", "Failover", json!({"promote": "db-2"}));
    says(&stage.drained("rescue"), &["LEGACY is still started on db-1"]);
    stage.sim.ctl(&["failover", "db-2"]);
    stage.streams_on("orders", "db-2");
    stage.drained("a-patch");
    says(&stage.completed("b-planned"), &["already primary"]);
    stage.assert_orderly(&["orders"]);
}

#[test]
fn a_service_that_the_standby_never_heard_of_is_named_and_then_stalls() {
    let stage = Stage::new("standby", &[]);
    stage.sim.ctl(&["cut", "db-2"]);
    stage.stream("orders", json!({}));
    lose_primary(&stage);
    stage.maintain("rescue", "Failover", json!({"promote": "db-2"}));
    says(&stage.drained("rescue"), &["ORDERS", "db-2 does not know this service"]);
    assert_eq!(stage.list("pod").len(), 0);
    stage.sim.ctl(&["failover", "db-2", "--lose-redo"]);
    stage.stalled("orders", "ServiceLost");
    assert_eq!(stage.count("CREATE"), 1);
}

#[test]
fn a_connected_standby_gets_one_stop_though_it_shows_it_late() {
    let stage = Stage::new("standby", &[]);
    stage.run("reports", role("Standby"));
    stage.sim.ctl(&["lag", "db-2", "2000"]);
    stage.sim.ctl(&["isolate", "db-1"]);
    stage.maintain("rescue", "Failover", json!({"promote": "db-2"}));
    stage.drained("rescue");
    stage.assert_stopped("reports");
    assert_eq!(stage.count("STOP"), 1);
}
