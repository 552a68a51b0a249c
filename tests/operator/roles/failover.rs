use serde_json::json;

use super::role;
use crate::stage::{Stage, says};

fn lose_primary(stage: &Stage) {
    stage.sim.ctl(&["down", "db-1"]);
    if stage.sites().1 == "db-3" {
        stage.sim.ctl(&["down", "db-2"]);
    }
}

on!(a_failover_stops_what_it_can_and_finishes_on_the_new_primary: standby_second, cluster_standby_shared);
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
