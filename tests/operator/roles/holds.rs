//! What every maintenance has in common: what blocks it, what ends it, and in which order.

use serde_json::{Value, json};
use testkit::{api::text, testbed::Condition};

use crate::stage::{Stage, capture, merged, resource, says};

/// Lets a switchover time out after it has got as far as `is_far_enough` says. Returns its name and its timeout.
///
/// How long that takes depends on the machine, so one that ends too early is followed by one with twice the time.
fn timed_out(stage: &Stage, spec: Value, is_far_enough: impl Fn(&Value) -> bool) -> (String, String) {
    for timeout in ["4s", "8s", "16s", "32s"] {
        let name = format!("within-{timeout}");
        stage.maintain(&name, "Switchover", merged(spec.clone(), json!({"timeout": timeout})));
        let mut got_there = false;
        stage.wait_for("ysm", &name, "it times out", |maintenance| {
            got_there |= is_far_enough(maintenance);
            maintenance["status"]["phase"] == "Failed"
        });
        if got_there {
            return (name, timeout.into());
        }
    }
    panic!("no switchover got far enough before its timeout");
}

#[test]
fn deletion_and_timeout_withdraw_drained_before_anything_starts() {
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

    stage.sim.ctl(&["fault", "START", "--hold"]);
    let stops = stage.count("STOP");
    let (name, timeout) = timed_out(&stage, json!({"promote": "db-2"}), |maintenance| {
        let phase = &maintenance["status"]["phase"];
        let is_starting = !stage.sim.state().held.is_empty();
        // The status is read again, since the START may have begun after it was read.
        let name = text(&maintenance["metadata"]["name"]);
        assert!(!is_starting || stage.status("ysm", name)["phase"] == "Failed", "START came in the phase {phase}");
        stage.count("STOP") > stops
    });
    stage.wait_held();
    let message = stage.reaches(&name, "Failed", "TimedOut").message;
    says(&message, &[&timeout, "services resume"]);
    assert!(!message.contains("switch over to db-2 now"), "{message}");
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
fn role_changes_queue_and_a_finished_one_never_acts_again() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    stage.maintain("a", "Switchover", json!({"promote": "db-2"}));
    stage.drained("a");
    stage.maintain("b", "Switchover", json!({"promote": "db-1", "execute": true}));
    says(&stage.reaches("b", "Pending", "Queued").message, &["YStreamMaintenance a"]);
    stage.sim.ctl(&["switchover", "db-2"]);
    stage.completed("a");
    stage.completed("b");
    assert_eq!(stage.ready("orders")["instance"], "db-1");

    // As a restore brings it back: a new UID and no status.
    let marked = |it: &Value| it["metadata"]["annotations"]["ystream.dev/finished"] == "Completed";
    let old = stage.wait_for("ysm", "a", "it is marked", marked);
    let mut copy = resource("YStreamMaintenance", "copy", old["spec"].clone());
    copy["metadata"]["annotations"] = old["metadata"]["annotations"].clone();
    let from = stage.calls().len();
    stage.create(copy);
    says(&stage.completed("copy"), &["does not run again"]);
    assert_eq!(stage.trace(from), [""; 0]);
    stage.assert_clean();
}

#[test]
fn a_service_that_is_not_ours_blocks_or_is_ignored_or_is_stopped_and_started_again() {
    let mut stage = Stage::new("standby", &[]);
    stage.start_unmanaged("LEGACY", "db-1");
    stage.maintain("block", "Switchover", json!({"promote": "db-2", "execute": true}));
    says(&stage.reaches("block", "Draining", "DrainBlocked").message, &["LEGACY", "unmanagedServices"]);
    stage.delete("ysm", "block");
    stage.maintain("ignore", "Switchover", json!({"promote": "db-2", "unmanagedServices": "Ignore"}));
    says(&stage.drained("ignore"), &["LEGACY", "ignored"]);
    stage.delete("ysm", "ignore");
    stage.wait_gone("ysm", "ignore");
    assert_eq!(stage.trace(0), [""; 0]);

    stage.maintain("stop", "Switchover", json!({"promote": "db-2", "unmanagedServices": "Stop"}));
    stage.drained("stop");
    assert_eq!(stage.stored("legacy").status, "STOPPED");
    stage.crash();
    stage.sim.ctl(&["switchover", "db-2"]);
    stage.wait_until("it is started again", || stage.stored("legacy").status == "STARTED");
    assert_eq!(stage.trace(0), ["STOP@db-1", "START@db-1"]);
}

#[test]
fn a_stopped_service_of_unknown_place_stays_stopped_while_a_shutdown_holds() {
    let stage = Stage::new("standby", &["--reading", "node-ids=shared"]);
    stage.start_unmanaged("LEGACY", "db-1");
    stage.maintain("patch", "Shutdown", json!({"instances": ["db-2"], "unmanagedServices": "Stop"}));
    stage.drained("patch");
    assert_eq!(stage.trace(0), ["STOP@db-1"]);
    stage.delete("ysm", "patch");
    stage.wait_until("it is started again", || stage.stored("legacy").status == "STARTED");
}

#[test]
fn a_suspended_service_blocks_by_name_and_one_started_by_hand_is_stopped_again() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    stage.edit("orders", json!({"suspend": true}));
    stage.wait_for("yss", "orders", "suspended", |it| it["status"]["phase"] == "Suspended");
    stage.maintain("patch", "Shutdown", json!({}));
    says(&stage.reaches("patch", "Draining", "DrainBlocked").message, &["/orders is suspended"]);
    assert_eq!(stage.count("STOP"), 0);
    stage.edit("orders", json!({"suspend": false}));
    stage.drained("patch");

    stage.sim.ctl(&["fault", "STOP", "--hold"]);
    stage.by_hand("db-1", "START('ORDERS')");
    stage.reaches("patch", "Draining", "Draining");
    stage.wait_held();
    stage.sim.ctl(&["release"]);
    stage.drained("patch");
    stage.assert_stopped("orders");
}

#[test]
fn a_database_that_is_suspended_during_the_drain_is_not_switched_over() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    stage.sim.ctl(&["fault", "STOP", "--hold"]);
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.wait_held();
    stage.patch("yasdb", "prod", json!({"spec": {"suspend": true}}));
    stage.wait_condition("yasdb", "prod", "Ready", "True", Some("Suspended"));
    stage.sim.ctl(&["release"]);
    says(&stage.drained("planned"), &["suspend: true"]);
    assert_eq!(stage.count("SWITCHOVER"), 0);
    stage.patch("yasdb", "prod", json!({"spec": {"suspend": false}}));
    stage.completed("planned");
}

#[test]
fn a_pod_on_a_lost_node_delays_a_drain_by_its_grace_period_and_gets_no_twin() {
    let stage = Stage::new("standby", &[]);
    let mut capture = capture(&[]);
    capture["template"]["spec"]["terminationGracePeriodSeconds"] = json!(2);
    stage.stream("orders", json!({"capture": capture}));
    stage.lose_node("orders-capture");
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    says(&stage.completed("planned"), &["not yet Ready", "orders"]);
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
    let rehearsal = crate::plugin::ystream(&stage, "switchover prod --to db-2 --execute --dry-run").exits(0).err;
    says(&rehearsal, &obstacles);
    says(rehearsal.split("would pause").nth(1).unwrap(), &["ORDERS", "PAUSED"]);

    let (blocked, _) = timed_out(&stage, json!({"promote": "db-2", "execute": true}), |maintenance| {
        let Some(drained) = Condition::of(maintenance, "Drained").filter(|it| it.reason == "DrainBlocked") else {
            return false;
        };
        assert_eq!(maintenance["status"]["phase"], "Draining");
        says(&drained.message, &obstacles);
        true
    });
    says(&stage.reaches(&blocked, "Failed", "TimedOut").message, &["stopped nothing"]);

    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true, "suspendedServices": "Stop"}));
    stage.reaches("planned", "Draining", "DrainBlocked");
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
