//! What every maintenance has in common: what blocks it, what ends it, and in which order.

use serde_json::json;

use crate::stage::{Stage, capture, resource, says};

#[test]
fn a_deletion_withdraws_drained_before_anything_starts() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));

    // A finalizer of the test's own keeps the last status in sight.
    let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": "db-2"});
    let mut object = resource("YStreamMaintenance", "deleted", spec);
    object["metadata"]["finalizers"] = json!(["example.com/keep"]);
    stage.create(object);
    stage.drained("deleted");
    stage.sim.ctl(&["fault", "START", "--hold"]);
    stage.delete("ysm", "deleted");
    stage.wait_held();
    assert_eq!(stage.status("ysm", "deleted")["phase"], "Resuming");
    stage.reaches("deleted", "Resuming", "Withdrawn");
    stage.sim.ctl(&["release"]);
    stage.streams_on("orders", "db-1");
    stage.assert_orderly(&["orders"]);
}

#[test]
fn nothing_starts_while_the_statement_of_a_deleted_maintenance_is_at_work() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    stage.sim.ctl(&["fault", "SWITCHOVER", "--hold"]);
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.wait_held();
    let from = stage.calls().len();
    stage.delete("ysm", "planned");
    stage.awaits("yss", "orders", "RoleChanging", "nothing starts");
    stage.sim.ctl(&["release"]);
    stage.wait_gone("ysm", "planned");
    assert_eq!(stage.ready("orders")["instance"], "db-2");
    assert_eq!(stage.trace(from), ["SWITCHOVER@db-2", "START@db-2"]);
}

#[test]
fn a_service_that_is_not_ours_can_be_stopped_and_started_again() {
    let mut stage = Stage::new("standby", &[]);
    stage.start_unmanaged("LEGACY", "db-1");
    stage.maintain("stop", "Switchover", json!({"promote": "db-2", "unmanagedServices": "Stop"}));
    stage.drained("stop");
    assert_eq!(stage.stored("legacy").status, "STOPPED");
    stage.crash();
    stage.sim.ctl(&["switchover", "db-2"]);
    stage.wait_until("it is started again", || stage.stored("legacy").status == "STARTED");
    assert_eq!(stage.trace(0), ["STOP@db-1", "START@db-1"]);
}

#[test]
fn a_pod_on_a_lost_node_delays_a_drain_by_its_grace_period_and_gets_no_twin() {
    let stage = Stage::new("standby", &[]);
    let mut capture = capture(&[]);
    capture["template"]["spec"]["terminationGracePeriodSeconds"] = json!(2);
    stage.stream("orders", json!({"capture": capture}));
    stage.lose_node("orders-capture");
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    let end = stage.reaches("planned", "Completed", "ClientsMissing");
    says(&end.message, &["not yet Ready", "orders", "not come back"]);
    stage.awaits("yss", "orders", "PodTerminating", "--force");
    let pod = stage.get("pod", "orders-capture").unwrap();
    let deadline: k8s_openapi::jiff::Timestamp =
        pod["metadata"]["deletionTimestamp"].as_str().unwrap().parse().unwrap();
    let stop = stage.calls().into_iter().find(|call| call.procedure == "STOP").unwrap();
    assert!(stop.at >= deadline.as_millisecond());
    stage.release_node("orders-capture");
    stage.streams_on("orders", "db-2");
    stage.assert_orderly(&["orders"]);
}

#[test]
fn a_blocked_switchover_stops_nothing_and_goes_on_by_itself() {
    let stage = Stage::new("standby", &[]);
    stage.sim.sql("db-1", "REVOKE ALTER DATABASE FROM YSTREAM_ADMIN");
    stage.stream("orders", json!({}));
    stage.stream("paused", json!({}));
    stage.edit("paused", json!({"suspend": true, "parameters": {"parallelism": 2}}));
    stage.start_unmanaged("LEGACY", "db-1");
    stage.wait_for("yasdb", "prod", "it has all three", |it| {
        it["status"]["slotsUsed"] == 3 && it["status"]["switchoverGranted"] == false
    });
    let (before, obstacles) = (stage.calls().len(), ["LEGACY", "/paused is suspended", "GRANT ALTER DATABASE"]);
    let rehearsal = crate::plugin::ystream(&stage, "switchover prod --to db-2 --execute --dry-run").exits(3).err;
    says(&rehearsal, &obstacles);
    says(rehearsal.split("would pause").nth(1).unwrap(), &["ORDERS", "PAUSED"]);

    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true, "suspendedServices": "Stop"}));
    says(&stage.reaches("planned", "Draining", "DrainBlocked").message, &["LEGACY", "GRANT ALTER DATABASE"]);
    stage.by_hand("db-1", "STOP('LEGACY')");
    stage.flows("orders");
    assert_eq!((stage.trace(before), stage.runs("orders-capture").len()), (vec![], 1));
    stage.sim.sql("db-1", "GRANT ALTER DATABASE TO YSTREAM_ADMIN");
    stage.completed("planned");
    stage.streams_on("orders", "db-2");
    stage.flows("paused");
    assert_eq!((stage.stored("paused").instance.as_deref(), stage.count("SET_PARAMETER")), (Some("db-1"), 2));
    stage.assert_orderly(&["orders", "paused"]);
}

/// The runbook of `docs/maintenance.md`.
#[test]
fn both_nodes_are_patched_in_turn_with_one_stop() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    let patch = |instance: &str| {
        stage.maintain(instance, "Shutdown", json!({"instances": [instance]}));
        stage.drained(instance);
        stage.sim.ctl(&["down", instance]);
        stage.flows("orders");
        stage.sim.ctl(&["up", instance]);
        testkit::testbed::retention::remove(&stage, "ysm", instance);
        stage.wait_for("yasdb", "prod", "it is back", |it| {
            it["status"]["instances"].as_array().unwrap().iter().any(|it| it["connected"] == true)
        });
    };
    patch("db-2");
    stage.maintain("over", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.completed("over");
    patch("db-1");
    stage.streams_on("orders", "db-2");
    assert_eq!(stage.count("STOP"), 1);
    stage.assert_orderly(&["orders"]);
}
