use serde_json::json;
use testkit::testbed::Bed;

use super::{placed, role};
use crate::stage::{Stage, capture, database, says};

on!(a_lagging_standby_replays_the_configuration_and_the_start_first: standby, cluster_standby_second);
fn a_lagging_standby_replays_the_configuration_and_the_start_first(stage: Stage) {
    const LAG: i64 = 1000;
    let (_, standby) = stage.sites();
    stage.sim.ctl(&["lag", standby, &LAG.to_string()]);
    let status = stage.stream("reports", role("Standby"));
    assert!(status["instanceLagSeconds"].as_f64().unwrap() > 0.0, "{status}");
    // The second time round, the standby still shows the start before.
    stage.edit("reports", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.CUSTOMERS"]}}));
    stage.ready("reports");
    stage.streams_on("reports", standby);
    assert_eq!(stage.stored("reports").captures, ["SALES.CUSTOMERS", "SALES.ORDERS"]);

    let calls = stage.calls();
    for call in &calls {
        let own = ["START", "TEST", "STOP"].contains(&call.procedure.as_str());
        assert_eq!(call.instance, if own { standby } else { "db-1" }, "{call:?}");
    }
    let starts: Vec<_> = calls.windows(2).filter(|pair| pair[1].procedure == "START").collect();
    let runs = stage.runs("reports-capture");
    assert_eq!((starts.len(), runs.len()), (2, 2));
    for (pair, run) in starts.iter().zip(runs) {
        assert!(pair[1].at >= pair[0].at + LAG && run.started_ms >= pair[1].at + LAG, "{pair:?} {run:?}");
    }
    stage.assert_orderly(&["reports"]);
}

#[test]
fn an_edit_moves_a_service_and_its_pod_takes_that_instances_scheduling() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &[]);
    let mut object = database("prod", &stage.sim, json!({}));
    object["spec"]["instances"][1]["scheduling"] =
        json!({"nodeSelector": {"zone": "b"}, "tolerations": [{"key": "far", "operator": "Exists"}]});
    stage.create(object);
    let mut capture = capture(&[]);
    capture["template"]["spec"]["nodeSelector"] = json!({"disk": "ssd"});
    stage.stream("orders", json!({"capture": capture}));
    let spec = || stage.get("pod", "orders-capture").unwrap()["spec"].take();
    assert_eq!(spec()["nodeSelector"], json!({"disk": "ssd"}));

    let from = stage.calls().len();
    stage.edit("orders", role("PreferStandby"));
    stage.streams_on("orders", "db-2");
    assert_eq!(spec()["nodeSelector"], json!({"disk": "ssd", "zone": "b"}));
    assert_eq!(spec()["tolerations"][0]["key"], "far");
    stage.edit("orders", placed(json!({"role": null, "instance": "db-1"})));
    stage.streams_on("orders", "db-1");
    assert_eq!(stage.trace(from), ["STOP@db-1", "START@db-2", "STOP@db-2", "START@db-1"]);
    stage.assert_orderly(&["orders"]);
}

on!(a_service_is_not_moved_to_an_instance_that_lacks_its_archives: standby_second);
fn a_service_is_not_moved_to_an_instance_that_lacks_its_archives(stage: Stage) {
    stage.run("orders", json!({}));
    stage.sim.ctl(&["archive"]);
    stage.sim.ctl(&["archive"]);
    stage.sim.ctl(&["purge", "db-2"]);
    stage.edit("orders", role("Standby"));
    says(
        &stage.stalled("orders", "ArchivesMissing").message,
        &["db-2 no longer has", "keeps running unchanged on db-1"],
    );
    stage.edit("orders", role("PreferStandby"));
    assert_eq!(stage.ready("orders")["instance"], "db-1");
    assert_eq!(stage.count("STOP"), 0);
}

/// With the operator away, so that it does not meet the service between the two calls.
fn move_by_hand(stage: &mut Stage) {
    stage.operator.terminate();
    stage.by_hand("db-1", "STOP('ORDERS')");
    stage.by_hand("db-2", "START('ORDERS')");
    stage.operator.start();
}

on!(a_service_that_was_moved_by_hand_is_found_and_its_pod_follows: cluster_second);
fn a_service_that_was_moved_by_hand_is_found_and_its_pod_follows(mut stage: Stage) {
    stage.stream("orders", json!({}));
    move_by_hand(&mut stage);
    stage.streams_on("orders", "db-2");
    says(&stage.wait_event("orders", "FoundMoved").message, &["db-1", "db-2"]);
    assert_eq!(stage.count("STOP"), 0);
    stage.assert_orderly(&["orders"]);
}

#[test]
fn with_one_node_id_the_status_warns_and_a_stop_finds_the_instance_that_takes_it() {
    let mut stage = Stage::new("cluster", &["--reading", "node-ids=shared"]);
    assert_eq!(stage.run("orders", json!({}))["instance"], "db-1");
    let warned = stage.wait_for("yasdb", "prod", "it warns", |it| it["status"]["warnings"][0].is_string());
    says(&warned["status"]["warnings"].to_string(), &["same NODE_ID", "a manual move"]);
    move_by_hand(&mut stage);
    let from = stage.calls().len();
    stage.edit("orders", json!({"state": "Stopped"}));
    stage.ready("orders");
    assert_eq!(stage.trace(from), ["STOP@db-1", "STOP@db-2"]);
}

#[test]
fn a_service_and_its_pod_stay_on_a_cluster_instance_that_is_taken_off_the_list() {
    let stage = Stage::new("cluster", &[]);
    stage.stream("orders", json!({"placement": {"instance": "db-2"}}));
    stage.edit("orders", json!({"placement": {"instance": null}}));
    stage.ready("orders");
    let before = stage.calls().len();
    let both = stage.get("yasdb", "prod").unwrap()["spec"]["instances"].take();
    stage.patch("yasdb", "prod", json!({"spec": {"instances": [both[0]]}}));
    says(&stage.stalled("orders", "InstanceNotListed").message, &["node 1-2", "spec.instances", "list it again"]);
    stage.flows("orders");

    stage.patch("yasdb", "prod", json!({"spec": {"instances": both}}));
    stage.streams_on("orders", "db-2");
    assert_eq!((stage.trace(before), stage.runs("orders-capture").len()), (vec![], 1));

    stage.patch("yasdb", "prod", json!({"spec": {"instances": [both[0]]}}));
    stage.stalled("orders", "InstanceNotListed");
    stage.sim.ctl(&["down", "db-2"]);
    stage.streams_on("orders", "db-1");
    stage.assert_clean();
}
