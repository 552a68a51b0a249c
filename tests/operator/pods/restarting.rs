//! `restartOnChange`, `kubectl ystream restart`, and evictions under a disruption budget.

use serde_json::json;

use super::{POD, container, uid};
use crate::{plugin::ystream, stage::*};

#[test]
fn a_change_of_content_replaces_the_pod_under_restart_on_change() {
    let stage = Stage::new("single", &[]);
    let settings = |value| json!({"kind": "configmap", "metadata": {"name": "settings"}, "data": {"LEVEL": value}});
    stage.create(settings("1"));
    stage.create(secret("sink", "a", "b"));
    stage.create(secret("pull", "a", "b"));
    let from = json!([{"configMapRef": {"name": "settings"}}, {"configMapRef": {"name": "orders-ystream"}}]);
    let spec = json!({"volumes": [{"name": "sink", "secret": {"secretName": "sink"}}], "imagePullSecrets": [{"name": "pull"}]});
    stage.stream(
        "orders",
        merged(container(json!({"envFrom": from, "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "pull", "key": "username"}}}]})), json!({"capture": {"template": {"spec": spec}}})),
    );
    let replaced = |runs: usize, why| {
        stage.wait_until("a new pod runs", || stage.runs(POD).len() == runs);
        stage.ready("orders");
        stage.wait_until(why, || {
            stage.events("orders").iter().any(|it| it.reason == "PodDeleted" && it.message.contains(why))
        });
    };

    stage.edit("orders", json!({"capture": {"restartOnChange": true}}));
    replaced(2, "may have older content");
    stage.server_apply(settings("2"));
    replaced(3, "ConfigMap settings has changed");
    assert_eq!(stage.runs(POD)[2].env["LEVEL"], "2");
    stage.server_apply(secret("sink", "a", "c"));
    replaced(4, "Secret sink has changed");

    let pod = uid(&stage);
    stage.patch("configmap", "settings", json!({"metadata": {"labels": {"seen": "yes"}}}));
    stage.server_apply(secret("pull", "a", "c"));
    stage.delete("configmap", "settings");
    stage.stays("the pod stays", || uid(&stage) == pod);

    stage.server_apply(secret("pull", "new", "c"));
    says(
        &stage.stalled("orders", "PodRefused").message,
        &["key username of Secret pull has changed", "without ConfigMap settings"],
    );
    assert_eq!(uid(&stage), pod);
    stage.create(settings("2"));
    replaced(5, "key username of Secret pull");
    stage.assert_no_overlap(POD);
    stage.assert_clean();
}

#[test]
fn restart_gives_a_new_pod_or_else_a_stop_and_a_start() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({"capture": capture(&["--snapshot", "600"])}));
    stage.run("plain", json!({}));
    stage.run("idle", json!({"state": "Stopped"}));
    let before = stage.calls().len();
    ystream(&stage, "restart plain idle").fails(&["idle", "Stopped"]);
    stage.create(service("twin", json!({"serverName": "PLAIN"})));
    stage.stalled("twin", "Conflict");
    ystream(&stage, "restart twin").fails(&["no service to restart", "Conflict"]);
    ystream(&stage, "restart plain plian").fails(&["no YStreamService plian"]);
    assert_eq!(stage.trace(before), [""; 0]);

    says(&ystream(&stage, "restart orders").exits(0).out, &["a new capture pod", "Running"]);
    assert_eq!((stage.runs(POD).len(), stage.trace(before)), (2, vec![]));
    ystream(&stage, "restart plain").exits(0);
    assert_eq!(stage.trace(before), ["STOP@db-1", "START@db-1"]);
    stage.assert_clean();
}

/// The two budgets of `docs/pods.md`, with the cluster's own disruption controller.
#[test]
fn a_budget_with_min_available_lets_a_drain_go_on_and_one_with_max_unavailable_does_not() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    stage.stream("more", json!({}));
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": POD}});
    let evict =
        || stage.cluster().api().post(&format!("/api/v1/namespaces/{}/pods/{POD}/eviction", stage.ns()), &eviction);
    let reason = || stage.kubectl(&["get", "pdb", "capture", "-o=jsonpath={.status.conditions[0].reason}"]).unwrap();
    stage.kubectl(&["create", "pdb", "capture", "--selector=ystream.dev/managed=true", "--max-unavailable=1"]).unwrap();
    stage.wait_until("the budget is judged", || reason() == "SyncFailed");
    says(&format!("{:#}", evict().unwrap_err()), &["disruption budget"]);

    let page = include_str!("../../../docs/pods.md");
    let mut blocks = page.split("```yaml\n").filter_map(|rest| rest.split("```").next());
    stage.kubectl(&["delete", "pdb", "capture"]).unwrap();
    stage.apply(blocks.find(|block| block.contains("kind: PodDisruptionBudget")).unwrap());
    stage.wait_until("the budget allows it", || reason() == "SufficientPods");
    evict().unwrap();
    stage.wait_until("a new pod runs", || stage.runs(POD).len() == 2);
    stage.flows("orders");
    stage.assert_clean();
}

#[test]
fn a_restart_during_a_maintenance_says_what_it_waits_for_and_costs_no_second_stop() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    let before = stage.calls().len();
    stage.maintain("m", "Shutdown", json!({"instances": ["db-1"]}));
    stage.wait_condition("ysm", "m", "Drained", "True", None);
    says(&ystream(&stage, "restart orders --timeout 3s").exits(4).out, &["not restarted yet", "Maintenance"]);
    stage.delete("ysm", "m");
    stage.wait_for("yss", "orders", "it is answered", |it| it["status"]["observedRestart"].is_string());
    stage.ready("orders");
    assert_eq!(stage.trace(before), ["STOP@db-1", "START@db-1"]);
}
