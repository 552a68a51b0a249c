//! What `plan` says of the other objects in the files that a stream follows.

use super::*;

fn config_map(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data})
}

#[test]
fn a_new_pod_is_predicted_with_any_stop_whichever_object_causes_it() {
    let stage = Stage::new("single", &[]);
    let mut client = merged(capture(&[]), json!({"restartOnChange": true}));
    let variable = json!({"name": "LEVEL", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "level"}}});
    client["template"]["spec"]["containers"][0]["env"] = json!([variable]);
    let orders = service("orders", streaming(json!({"capture": client})));
    let settings = config_map(json!({"level": "1", "unused": "1"}));
    stage.apply(&yaml(&[settings.clone(), orders.clone()]));
    stage.flows("orders");
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);
    stage.ready("orders");
    let effects = |files: &[Value]| {
        let effects = plan(&stage, &yaml(files), "-o json").json()["resources"].take();
        let short = |effect: &Value| (effect["verdict"].as_str().unwrap().to_owned(), effect["stops"] == true);
        effects.as_array().unwrap().iter().map(short).collect::<Vec<_>>()
    };

    let new_pod = [("newPod".to_owned(), true)];
    assert_eq!(effects(&[settings, secret("cdc", "CDC", "yasim")]), []);
    assert_eq!(effects(&[config_map(json!({"level": "1", "unused": "2"}))]), []);
    assert_eq!(effects(&[config_map(json!({"level": "2"}))]), new_pod);
    // For new credentials, the operator waits until the database no longer counts the old client.
    assert_eq!(effects(&[secret("cdc", "CDC", "another")]), [("newPod".to_owned(), false)]);
    assert_eq!(effects(&[merged(orders, json!({"spec": {"capture": capture(&[])}}))]), new_pod);
    says(&plan(&stage, &yaml(&[config_map(json!({"unused": "1"}))]), "").out, &["level", "next pod cannot start"]);

    let encrypted = merged(secret("cdc", "ENC[a]", "ENC[b]"), json!({"sops": {"version": "3.9.0"}}));
    says(&plan(&stage, &yaml(&[encrypted]), "").exits(0).out, &["cannot compare Secret", "replaces the pod"]);
}
