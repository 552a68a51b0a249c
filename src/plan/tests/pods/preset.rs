//! `capture.preset`. `cargo xtask clients` gives these settings to Debezium's engine.

use serde_json::{Value, json};

use crate::api::{Kind, condition};
use crate::plan::{
    children::SecretFacts,
    step::{Manifest, Step, StepKind},
    tests::{login, outcome::*, scene::Scene},
};

fn spec(container: Value, volume: Value) -> Value {
    let mut own = json!({"name": "debezium", "volumeMounts": [{"name": "data", "mountPath": "/debezium/data/"}]});
    own.as_object_mut().unwrap().extend(container.as_object().unwrap().clone());
    let template = json!({"spec": {"containers": [own], "volumes": [volume]}});
    json!({"capture": {"preset": "DebeziumServer", "credentialsSecret": {"name": "cdc"}, "template": template}})
}

fn claim() -> Value {
    json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})
}

/// The steps of the job that makes the pod, and that pod's container.
fn first_pod(scene: &mut Scene, spec: Value) -> (Vec<Step>, Value) {
    scene.slow = Some(StepKind::Write(Kind::ConfigMap));
    let steps = scene.apply("orders", spec).slow_steps();
    let container = steps.iter().find_map(|step| match step {
        Step::Create(_, Manifest::Pod(pod)) => Some(pod["spec"]["containers"][0].clone()),
        _ => None,
    });
    (steps, container.unwrap_or_else(|| panic!("{}", scene.text)))
}

fn variables<'a>(container: &'a Value, name: &str) -> Vec<&'a Value> {
    container["env"].as_array().unwrap().iter().filter(|variable| variable["name"] == name).collect()
}

#[test]
fn the_preset_gives_debezium_server_its_settings() {
    let (_, container) = first_pod(&mut Scene::single(), spec(json!({}), claim()));
    golden_text!(crate::api::json::to_yaml(&container).unwrap());
}

#[test]
fn the_templates_own_variables_and_fields_win() {
    let env = json!([{"name": "DEBEZIUM_SOURCE_LOB_ENABLED", "value": "false"}, {"name": "DEBEZIUM_SINK_TYPE", "value": "redis"}]);
    let own = json!({"env": env, "readinessProbe": {"exec": {"command": ["true"]}}});
    let (_, container) = first_pod(&mut Scene::single(), spec(own.clone(), claim()));
    assert_eq!(variables(&container, "DEBEZIUM_SOURCE_LOB_ENABLED"), [&env[0]]);
    assert_eq!(variables(&container, "DEBEZIUM_SINK_TYPE"), [&env[1]]);
    assert_eq!(variables(&container, "DEBEZIUM_SINK_KAFKA_PRODUCER_KEY_SERIALIZER").len(), 0);
    assert_eq!(container["readinessProbe"], own["readinessProbe"]);
}

#[test]
fn a_password_that_debezium_would_change_comes_from_an_escaped_copy() {
    let mut scene = Scene::single();
    scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "a$$b"])));
    let (steps, container) = first_pod(&mut scene, spec(json!({}), claim()));
    assert!(steps.iter().any(|step| matches!(step, Step::TrimSecret { .. })));
    let source = &variables(&container, "DEBEZIUM_SOURCE_DATABASE_PASSWORD")[0]["valueFrom"]["secretKeyRef"];
    assert_eq!(*source, json!({"name": "orders-ystream", "key": "escaped-password"}));
}

#[test]
fn no_service_is_created_for_a_pod_that_would_forget_its_offsets() {
    let forgetful = [
        spec(json!({"volumeMounts": []}), claim()),
        spec(json!({}), json!({"name": "data", "emptyDir": {}})),
        spec(json!({}), json!({"name": "other", "persistentVolumeClaim": {"claimName": "data"}})),
    ];
    for spec in forgetful {
        let mut scene = Scene::single();
        let status = scene.apply("orders", spec).status("orders");
        let ready = condition(&status.conditions, "Ready").unwrap();
        assert!(ready.reason == "InvalidSpec" && ready.message.contains("mount a PersistentVolumeClaim"), "{ready:?}");
        assert_eq!(status.server_status, None);
    }
    let elsewhere =
        json!({"volumeMounts": [], "env": [{"name": "DEBEZIUM_SOURCE_OFFSET_STORAGE", "value": "a.Redis"}]});
    assert_eq!(Scene::single().apply("orders", spec(elsewhere, claim())).reason("orders", "Ready"), "Running");
}

#[test]
fn no_list_of_the_templates_own_may_drop_rows() {
    for list in ["TABLE_INCLUDE", "TABLE_EXCLUDE", "SCHEMA_INCLUDE", "SCHEMA_EXCLUDE"] {
        let name = format!("DEBEZIUM_SOURCE_{list}_LIST");
        let mut scene = Scene::single();
        let status =
            scene.apply("orders", spec(json!({"env": [{"name": name, "value": "A"}]}), claim())).status("orders");
        let ready = condition(&status.conditions, "Ready").unwrap();
        assert!(ready.reason == "InvalidSpec" && ready.message.contains(&name), "{ready:?}");
    }
    let source = json!({"configMapKeyRef": {"name": "orders-ystream", "key": "table.include.list"}});
    let ours = json!({"env": [{"name": "DEBEZIUM_SOURCE_TABLE_INCLUDE_LIST", "valueFrom": source}]});
    assert_eq!(Scene::single().apply("orders", spec(ours, claim())).reason("orders", "Ready"), "Running");
}

#[test]
fn a_start_scn_that_the_preset_would_ignore_creates_and_drops_nothing() {
    let scene = &mut Scene::single();
    scene.apply("orders", spec(json!({}), claim())).apply("orders", json!({"startScn": "5"}));
    assert_says(&assert_stalled(scene, "orders", "InvalidStart"), &["replay nothing", "spec.incarnation to 2"]);
    assert_runs_on(scene.apply("orders", json!({"startScn": null, "incarnation": 2})), "orders", "db-1");

    scene.given().apply("orders", json!({"startScn": "5", "incarnation": 3}));
    assert_stalled(scene, "orders", "InvalidStart");
    assert_eq!(calls(scene), [""; 0]);
}

#[test]
fn a_start_scn_stands_with_offsets_of_the_templates_own_and_for_a_service_that_exists() {
    let scene = &mut Scene::single();
    let own = json!({"env": [{"name": "DEBEZIUM_SOURCE_OFFSET_STORAGE_FILE_FILENAME", "value": "/debezium/data/old"}]});
    scene.apply("orders", spec(own, claim())).apply("orders", json!({"startScn": "5"}));
    assert_runs_on(scene, "orders", "db-1");
    assert_runs_on(scene.apply("orders", spec(json!({}), claim())), "orders", "db-1");
}
