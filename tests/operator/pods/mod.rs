//! The capture pod, the ConfigMap and the Service.

mod failing;
mod lockout;
mod restarting;
mod users;

use serde_json::{Value, json};

use crate::stage::*;

const POD: &str = "orders-capture";

pub fn container(fields: Value) -> Value {
    let container = merged(capture(&[])["template"]["spec"]["containers"][0].take(), fields);
    json!({"capture": merged(capture(&[]), json!({"template": {"spec": {"containers": [container]}}}))})
}

fn uid(stage: &Stage) -> Value {
    stage.get("pod", POD).map(|mut pod| pod["metadata"]["uid"].take()).unwrap_or_default()
}

#[test]
fn the_pod_and_the_config_map_say_where_the_service_runs() {
    let stage = Stage::new("standby", &[]);
    let password = "p$(YSTREAM_HOST);{x}= '$$";
    stage.sim.ctl(&["password", "CDC", password]);
    stage.server_apply(secret("cdc", "CDC", password));
    let env = json!([{"name": "TARGET", "value": "$(YSTREAM_SERVER_NAME)@$(YSTREAM_HOST)"}, {"name": "SECRET", "value": "$(YSTREAM_PASSWORD)"}]);
    let mut manifest = service("orders", merged(container(json!({"env": env})), json!({"serverName": "A$$B"})));
    manifest["metadata"]["labels"] = json!({"app.kubernetes.io/instance": "parent"});
    manifest["spec"]["capture"]["template"]["metadata"] =
        json!({"labels": {"team": "data", "ystream.dev/instance": "x"}});
    stage.create(manifest);
    let status = stage.ready("orders");
    stage.flows("A$$B");

    let (env, port) = (stage.runs(POD).remove(0).env, stage.sim.instances()[0].1);
    let settings = stage.get("configmap", "orders-ystream").unwrap()["data"].take();
    let database = env["YSTREAM_DATABASE"].clone();
    for (name, value) in [
        ("YSTREAM_HOST", "127.0.0.1"),
        ("YSTREAM_PORT", &port.to_string()),
        ("YSTREAM_SERVER_NAME", "A$$B"),
        ("YSTREAM_INSTANCE", "db-1"),
        ("YSTREAM_INCARNATION", "1"),
        ("YSTREAM_START_SCN", status["startScn"].as_str().unwrap()),
        (
            "YSTREAM_DATABASE",
            stage.sim.sql("db-1", "SELECT DATABASE_NAME FROM V$DATABASE")[0]["DATABASE_NAME"].as_str().unwrap(),
        ),
        ("YSTREAM_JDBC_URL", &format!("jdbc:yasdb://127.0.0.1:{port}/{database}")),
    ] {
        assert_eq!((env[name].as_str(), settings[name].as_str().unwrap()), (value, value), "{name}");
    }
    assert_eq!([&env["TARGET"], &env["SECRET"], &env["YSTREAM_USER"]], ["A$$B@127.0.0.1", password, "CDC"]);
    assert_eq!(
        (settings["table.include.list"].as_str(), settings.as_object().unwrap().len()),
        (Some(r"SALES\.ORDERS"), 9)
    );
    let pod = stage.get("pod", POD).unwrap();
    let labels = json!({"team": "data", "ystream.dev/service": "orders", "ystream.dev/instance": "db-1", "ystream.dev/managed": "true", "velero.io/exclude-from-backup": "true"});
    assert_eq!(
        (&pod["metadata"]["labels"], &pod["metadata"]["ownerReferences"][0]["name"]),
        (&labels, &json!("orders"))
    );
    assert!(!pod.to_string().contains("{x}"));
}

#[test]
fn a_pod_that_is_deleted_evicted_or_edited_is_replaced_and_never_overlapped() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    let changes: [&dyn Fn(); 3] = [&|| stage.delete("pod", POD), &|| stage.evict(POD), &|| {
        stage.edit("orders", container(json!({"env": [{"name": "NEW", "value": "1"}]})))
    }];
    for (index, change) in changes.into_iter().enumerate() {
        let before = stage.calls().len();
        change();
        stage.wait_until("a new pod runs", || stage.runs(POD).len() == index + 2);
        stage.flows("orders");
        // The simulator keeps RUNNING for 30 s after a client has gone.
        assert_eq!(stage.trace(before), ["STOP@db-1", "START@db-1"]);
    }
    assert_eq!(stage.runs(POD)[3].env["NEW"], "1");
    stage.assert_no_overlap(POD);
    stage.assert_clean();
}

#[test]
fn a_pod_on_a_lost_node_counts_until_it_is_gone() {
    let stage = Stage::new("single", &[]);
    let capture = merged(capture(&[]), json!({"template": {"spec": {"terminationGracePeriodSeconds": 1}}}));
    stage.stream("orders", json!({"capture": capture}));
    stage.lose_node(POD);
    stage.delete("pod", POD);
    says(&stage.wait_condition("yss", "orders", "Ready", "False", Some("PodTerminating")).message, &["--force"]);
    assert_eq!(stage.runs(POD).len(), 1);
    stage.release_node(POD);
    stage.flows("orders");
    stage.assert_no_overlap(POD);
}

#[test]
fn a_template_that_is_refused_takes_down_no_working_pod() {
    let stage = Stage::new("single", &[]);
    stage.create(service("never", container(json!({"name": "Not A Name"}))));
    says(&stage.stalled("never", "PodRefused").message, &["spec.containers[0].name", "spec.capture.template"]);
    assert_eq!(stage.truth("never"), None);

    stage.stream("orders", json!({}));
    let (pod, before) = (uid(&stage), stage.calls().len());
    for (edit, reason, cause) in [
        (container(json!({"imagee": "x"})), "PodRefused", "imagee"),
        (merged(container(json!({"ports": 5})), json!({"scope": {"schemas": ["HR"]}})), "PodRefused", "ports"),
        (
            merged(
                container(json!({})),
                json!({"scope": {"schemas": null}, "capture": {"template": {"metadata": "a"}}}),
            ),
            "InvalidSpec",
            "metadata must be a map",
        ),
        (
            json!({"capture": {"template": {"metadata": null}, "credentialsSecret": {"passwordKey": "PW"}}}),
            "CredentialsMissing",
            "no key PW",
        ),
        (
            json!({"capture": {"credentialsSecret": {"name": "admin", "passwordKey": null}}}),
            "InvalidSpec",
            "operator's own login",
        ),
        (json!({"capture": {"credentialsSecret": {"name": "absent"}}}), "CredentialsMissing", "absent does not exist"),
    ] {
        stage.edit("orders", edit);
        says(&stage.stalled("orders", reason).message, &[cause]);
    }
    stage.edit("orders", container(json!({})));
    stage.ready("orders");
    assert_eq!((uid(&stage), stage.trace(before)), (pod, vec![]));

    stage.edit("orders", json!({"capture": {"containers": ["other"]}}));
    stage.delete("pod", POD);
    stage.wait_for("yss", "orders", "it says so", |it| {
        it["status"]["conditions"].to_string().contains("there is no capture pod")
    });
}

#[test]
fn a_list_that_is_too_long_for_the_config_map_is_named() {
    let stage = Stage::new("single", &["--archive-every", "0"]);
    let tables: Vec<_> = (0..10_000).map(|number| format!("S{number:059}.T{number:059}")).collect();
    let from = json!({"configMapKeyRef": {"name": "wide-ystream", "key": "table.include.list"}});
    let variable = container(json!({"env": [{"name": "TABLES", "valueFrom": from}]}));
    stage.create(service("wide", merged(json!({"preflight": "Warn", "scope": {"tables": tables}}), variable)));
    says(&stage.stalled("wide", "InvalidSpec").message, &["only 1 MiB", "scope.schemas"]);
    assert_eq!(stage.truth("wide"), None);
    stage.edit("wide", container(json!({})));
    stage.ready("wide");
    stage.wait_for("yss", "wide", "it has a warning", |it| {
        it["status"]["warnings"].to_string().contains("has no key table.include.list")
    });
    let settings = stage.get("configmap", "wide-ystream").unwrap();
    assert_eq!(
        (&settings["data"]["YSTREAM_SERVER_NAME"], &settings["data"]["table.include.list"]),
        (&json!("WIDE"), &Value::Null)
    );
    stage.stays("it is not written again", || stage.get("configmap", "wide-ystream").unwrap() == settings);
}

#[test]
fn a_full_quota_does_not_keep_a_pod_from_being_replaced() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    stage.create(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "one"}, "spec": {"hard": {"pods": "1"}}}));
    stage.wait_for("resourcequota", "one", "it is used up", |quota| quota["status"]["used"]["pods"] == "1");
    stage.edit("orders", container(json!({"env": [{"name": "NEW", "value": "1"}]})));
    stage.wait_until("a new pod runs", || stage.runs(POD).len() == 2);
    stage.ready("orders");
}

#[test]
fn objects_of_the_same_name_that_are_not_ours_are_left_alone() {
    let stage = Stage::new("single", &[]);
    let theirs =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "orders-ystream"}, "data": {"a": "b"}});
    stage.create(theirs);
    stage.create(service("orders", json!({})));
    says(&stage.stalled("orders", "WriteRefused").message, &["orders-ystream", "not managed by the operator"]);
    assert_eq!(stage.get("configmap", "orders-ystream").unwrap()["data"], json!({"a": "b"}));
    stage.delete("configmap", "orders-ystream");
    stage.ready("orders");
}

#[test]
fn the_service_follows_the_kind_of_address_and_is_put_back() {
    let stage = Stage::new("single", &[]);
    let status = stage.run("orders", json!({}));
    says(&status["warnings"].to_string(), &["no endpoint", "127.0.0.1"]);
    for (host, field, value) in [("LocalHost", "externalName", "localhost"), ("127.0.0.1", "clusterIP", "None")] {
        let instances = json!([{"name": "db-1", "host": host, "port": stage.sim.instances()[0].1}]);
        stage.patch("yasdb", "prod", json!({"spec": {"instances": instances}}));
        stage.wait_for("service", "orders-ystream", "it follows", |service| service["spec"][field] == value);
    }
    stage.delete("service", "orders-ystream");
    stage.patch("configmap", "orders-ystream", json!({"data": {"YSTREAM_PORT": "1"}}));
    stage.wait_for("service", "orders-ystream", "it is back", |_| true);
    stage.wait_for("configmap", "orders-ystream", "it is put back", |it| it["data"]["YSTREAM_PORT"] != "1");
    assert_eq!(stage.calls().len(), 4);
}
