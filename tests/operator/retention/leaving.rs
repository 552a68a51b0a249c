//! Moving or removing the operator, and renaming a YashanDatabase, by the steps in the manual. No stream notices.

use super::{restoring::take_over_as, *};
use crate::stage::{OPERATOR, capture, database, service};

const POD: &str = "orders-capture";

/// Since the `from`th call, the operator has made none, and the first client still reads.
#[track_caller]
fn assert_undisturbed(stage: &Stage, from: usize) {
    stage.flows("orders");
    assert_eq!((stage.trace(from), stage.runs(POD).len()), (vec![], 1));
    stage.assert_clean();
}

#[test]
fn an_operator_in_another_namespace_goes_on_where_the_first_has_stopped() {
    let mut stage = stage("single", json!({}));
    stage.stream("orders", json!({}));
    let from = stage.calls().len();
    stage.operator.terminate();
    assert_undisturbed(&stage, from);

    let elsewhere = stage.new_namespace();
    let _second = stage.bed.operator(OPERATOR, &["--lease-namespace", &elsewhere]);
    stage.annotate("yss", "orders", "refresh", "moved");
    stage.wait_for("yss", "orders", "it answers", |it| it["status"]["observedRefresh"] == "moved");
    stage.assert_quiet();
    assert_undisturbed(&stage, from);
    stage.edit("orders", json!({"state": "Stopped"}));
    assert_eq!(stage.ready("orders")["serverStatus"], "STOPPED");
}

#[test]
fn streams_outlast_their_resources_and_the_operator() {
    let mut stage = stage("single", json!({"garbageCollection": {"deletionGrace": "0s"}}));
    stage.stream("orders", json!({}));
    let from = stage.calls().len();
    stage.kubectl(&["annotate", "yasdb,yss", "--all", "ystream.dev/abandon=true"]).unwrap();
    stage.kubectl(&["delete", "yasdb,yss", "--all", "--cascade=orphan", "--timeout=2m"]).unwrap();
    stage.wait_for("configmap", "prod-ledger", "it is released", |it| it["metadata"]["finalizers"].is_null());
    stage.operator.terminate();

    assert_undisturbed(&stage, from);
    for (kind, name) in [("pod", POD), ("configmap", "orders-ystream"), ("service", "orders-ystream")] {
        assert_eq!(stage.get(kind, name).unwrap()["metadata"]["ownerReferences"], Value::Null, "{kind}");
    }
}

#[test]
fn a_database_gets_another_name_and_its_streams_keep_their_pods_and_histories() {
    let stage = stage("single", json!({"garbageCollection": {"deletionGrace": "0s"}}));
    stage.stream("orders", json!({}));
    stage.run("kept", json!({"deletionPolicy": "Retain"}));
    remove(&stage, "yss", "kept");
    let history = stage.status("yss", "orders")["history"].take();
    let from = stage.calls().len();

    stage.kubectl(&["annotate", "yasdb,yss", "--all", "ystream.dev/abandon=true"]).unwrap();
    stage.kubectl(&["delete", "yasdb,yss", "--all", "--cascade=orphan", "--timeout=2m"]).unwrap();
    let saved = stage.work_dir().join("prod-ledger.json");
    let text = stage.kubectl(&["get", "configmap", "prod-ledger", "-o", r"jsonpath={.data.ledger\.json}"]).unwrap();
    std::fs::write(&saved, text).unwrap();
    let file = format!("--from-file=ledger.json={}", saved.display());
    stage.kubectl(&["create", "configmap", "main-ledger", &file]).unwrap();

    stage.create(database("main", &stage.sim, json!({})));
    let spec =
        json!({"databaseRef": {"name": "main"}, "capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
    let uid = stage.create(service("orders", spec))["metadata"]["uid"].take();
    take_over_as(&stage, "main");
    remove(&stage, "configmap", "prod-ledger");

    assert_eq!(stage.ready("orders")["history"], history);
    stage.wait_for("pod", POD, "it has its owner", |it| it["metadata"]["ownerReferences"][0]["uid"] == uid);
    let services = stage.status("yasdb", "main")["services"].take();
    assert!(services.as_array().unwrap().iter().any(|it| it["name"] == "KEPT" && it["ownership"] == "Retained"));
    stage.assert_quiet();
    assert_undisturbed(&stage, from);
}
