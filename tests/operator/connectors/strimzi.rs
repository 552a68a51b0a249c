//! Through a KafkaConnector. `YSTREAM_STRIMZI_CRD` may name Strimzi's own CRD, in the place of our small one.

use testkit::{
    strimzi::{Strimzi, install_crd},
    testbed::Bed,
};

use super::*;
use crate::gitops::plan;

fn kafka_connector(stage: &Stage, version: &str) -> String {
    let from_settings = |key| format!("${{configmaps:{}/orders-ystream:{key}}}", stage.ns());
    let own = json!({
        "database.hostname": from_settings("YSTREAM_HOST"),
        "database.port": from_settings("YSTREAM_PORT"),
        "table.include.list": from_settings("table.include.list"),
        "schema.history.internal.kafka.topic": format!("history-{}", from_settings("YSTREAM_INCARNATION")),
        "lob.enabled": true,
    });
    let spec = json!({"class": "any", "config": merged(config(stage), own)});
    let version = format!("kafka.strimzi.io/{version}");
    json!({"apiVersion": version, "kind": "KafkaConnector", "metadata": {"name": "sales"}, "spec": spec}).to_string()
}

/// The operator runs, and has a service, before the cluster knows the kind.
fn with_late_strimzi(version: &str) -> (Stage, Fake, Strimzi) {
    let stage = Stage::bare(Bed::isolated(), "standby", &[], &[]);
    stage.add_database(json!({}));
    stage.create(service("orders", json!({"connector": {"name": "sales"}})));
    ready_says(&stage, "ConnectorMismatch", "has no KafkaConnector sales");

    install_crd(stage.cluster(), version).unwrap();
    let fake = Fake::start();
    let strimzi = Strimzi::start(stage.cluster(), version, stage.ns(), fake.connect.clone());
    stage.apply(&kafka_connector(&stage, version));
    stage.ready("orders");
    fake.changes();
    (stage, fake, strimzi)
}

#[test]
fn strimzi_may_come_later_and_only_the_state_of_its_connector_is_changed() {
    let (stage, fake, strimzi) = with_late_strimzi("v1");
    let before = stage.get("kafkaconnector", "sales").unwrap();
    stage.maintain("move", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.completed("move");
    stage.ready("orders");
    assert_eq!(fake.changes(), ["PUT /connectors/sales/stop", "PUT /connectors/sales/resume"]);
    let after = stage.get("kafkaconnector", "sales").unwrap();
    assert_eq!(
        [&after["spec"], &after["metadata"]["annotations"]],
        [&before["spec"], &before["metadata"]["annotations"]]
    );

    stage.edit("orders", json!({"incarnation": 2}));
    ready_says(&stage, "ConnectorMismatch", "onRecreate: ResetOffsets");
    stage.edit("orders", json!({"connector": {"onRecreate": "ResetOffsets"}}));
    stage.ready("orders");
    assert_eq!(
        fake.changes(),
        ["PUT /connectors/sales/stop", "DELETE /connectors/sales/offsets", "PUT /connectors/sales/resume"]
    );

    // Its last status says RUNNING, and then STOPPED for an earlier generation. Neither is a stop.
    drop(strimzi);
    let calls = stage.calls().len();
    stage.edit("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.CUSTOMERS"]}}));
    ready_says(&stage, "Restarting", "waiting until KafkaConnector sales has stopped");
    let old = json!({"status": {"connectorStatus": {"connector": {"state": "STOPPED"}, "tasks": []}}}).to_string();
    stage.kubectl(&["patch", "kafkaconnector", "sales", "--subresource=status", "--type=merge", "-p", &old]).unwrap();
    stage.stays("the edit waits", || stage.calls().len() == calls);
    let _strimzi = Strimzi::start(stage.cluster(), "v1", stage.ns(), fake.connect.clone());
    stage.ready("orders");

    stage.patch("kafkaconnector", "sales", json!({"spec": {"state": "stopped"}}));
    ready_says(&stage, "ConnectorStopped", "kubectl patch kafkaconnector sales");
    stage.assert_clean();
}

#[test]
fn a_plan_shows_what_happens_to_the_connector() {
    let (stage, _fake, _strimzi) = with_late_strimzi("v1");
    let planned = |files: &str, code| plan(&stage, files, "").exits(code).out;
    let orders = |patch| service("orders", merged(json!({"connector": {"name": "sales"}}), patch)).to_string();
    let edit = plan(&stage, &orders(json!({"scope": {"tables": ["HR.EMPLOYEES"]}})), "-o json").exits(0);
    says(&edit.out, &["oneStop", "stop KafkaConnector sales", "resume KafkaConnector sales"]);
    says(&planned(&orders(json!({"incarnation": 2})), 3), &["stays stopped until its offsets are reset"]);

    let connector = kafka_connector(&stage, "v1");
    says(&planned(&connector, 0), &["nothing to do"]);
    says(&planned(&connector.replace(PASSWORD, "another"), 0), &["new configuration, which restarts its task"]);
    says(&planned(&connector.replace("ORDERS", "OTHER"), 3), &["orders: refused", "ConnectorMismatch"]);
}

#[test]
fn a_strimzi_from_before_its_release_1_is_steered_too() {
    let (stage, fake, _strimzi) = with_late_strimzi("v1beta2");
    stage.edit("orders", json!({"state": "Stopped"}));
    stage.ready("orders");
    assert_eq!(fake.changes(), ["PUT /connectors/sales/stop"]);
}
