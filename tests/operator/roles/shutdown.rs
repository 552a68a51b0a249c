use serde_json::json;

use super::placed;
use crate::stage::{ADMIN, Stage, says};

on!(a_shutdown_of_everything_holds_the_services_until_it_is_deleted: cluster_standby);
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

on!(services_leave_a_cluster_instance_unless_they_are_pinned: cluster_second);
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
