//! The capture pod, the ConfigMap and the Service.

mod failing;
mod restarting;
mod users;

use serde_json::{Value, json};

use testkit::testbed::Run;

use crate::stage::*;

const POD: &str = "orders-capture";

fn container(fields: Value) -> Value {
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
fn a_pod_whose_client_had_not_attached_is_replaced_without_a_call() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({"capture": capture(&["--snapshot", "600"])}));
    let before = stage.calls().len();
    stage.delete("pod", POD);
    stage.wait_until("a new pod runs", || stage.runs(POD).len() == 2);
    stage.edit("orders", json!({"capture": null}));
    stage.ready("orders");
    assert_eq!((stage.trace(before), stage.get("pod", POD)), (vec![], None));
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
        (merged(container(json!({"env": "x"})), json!({"scope": {"schemas": null}})), "InvalidSpec", "env"),
        (container(json!({"env": [{"name": "YSTREAM_HOST", "value": "x"}]})), "InvalidSpec", "YSTREAM_HOST"),
        (
            merged(container(json!({})), json!({"capture": {"containers": ["clinet"]}})),
            "InvalidSpec",
            "choose from: client",
        ),
        (
            json!({"capture": {"containers": null, "template": {"metadata": {"label": {"a": "b"}}}}}),
            "InvalidSpec",
            "unknown field label",
        ),
        (
            json!({"capture": {"template": {"metadata": {"label": null, "labels": ["a=b"]}}}}),
            "InvalidSpec",
            "labels must be a map",
        ),
        (json!({"capture": {"template": {"metadata": "a"}}}), "InvalidSpec", "metadata must be a map"),
        (json!({"capture": {"template": {"metadata": {"labels": {"a": 1}}}}}), "InvalidSpec", "put it in quotes"),
        (
            json!({"capture": {"template": {"metadata": null}, "credentialsSecret": {"passwordKey": "PW"}}}),
            "CredentialsMissing",
            "no key PW",
        ),
        (
            json!({"capture": {"credentialsSecret": {"passwordKey": null}, "containers": ["a"]}}),
            "InvalidSpec",
            "names a",
        ),
        (
            merged(
                container(json!({"envFrom": [{"secretRef": {"name": "admin"}}]})),
                json!({"capture": {"containers": ["client"]}}),
            ),
            "InvalidSpec",
            "operator's own login",
        ),
        (
            json!({"capture": merged(capture(&[]), json!({"credentialsSecret": {"name": "admin"}}))}),
            "InvalidSpec",
            "operator's own login",
        ),
        (json!({"capture": {"credentialsSecret": {"name": "absent"}}}), "CredentialsMissing", "absent does not exist"),
    ] {
        stage.edit("orders", edit);
        says(&stage.stalled("orders", reason).message, &[cause]);
    }
    stage.patch("yss", "orders", json!({"spec": {"capture": {"containers": null}}}));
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
fn of_several_containers_the_client_has_to_be_named_and_only_it_gets_the_login() {
    let stage = Stage::new("single", &[]);
    let mut capture = merged(capture(&[]), json!({"template": {"metadata": {"name": "mine"}}}));
    let spec = &mut capture["template"]["spec"];
    spec["initContainers"] = json!([{"name": "setup", "image": "sh", "command": ["true"]}]);
    spec["containers"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "logs", "image": "sh", "command": ["sleep", "600"]}));
    stage.create(service("orders", json!({"capture": capture})));
    says(&stage.stalled("orders", "InvalidSpec").message, &["capture.containers"]);
    assert_eq!((stage.calls(), stage.runs(POD).len()), (vec![], 0));

    stage.edit("orders", json!({"capture": {"containers": ["client"]}}));
    says(&stage.ready("orders")["warnings"].to_string(), &["metadata.name is ignored"]);
    stage.flows("orders");
    let has = |run: &Run| ["HOST", "USER", "PASSWORD"].map(|it| run.env.contains_key(&format!("YSTREAM_{it}")));
    let found: Vec<_> = stage.runs(POD).iter().map(|run| (run.container.clone(), has(run))).collect();
    let other = [true, false, false];
    assert_eq!(found, [("setup".into(), other), ("client".into(), [true; 3]), ("logs".into(), other)]);
}

#[test]
fn a_list_that_is_too_long_for_a_variable_or_for_the_config_map_is_named() {
    let stage = Stage::new("single", &["--archive-every", "0"]);
    let scope = |count, name: &dyn Fn(usize) -> String| json!({"preflight": "Warn", "scope": {"tables": (0..count).map(name).collect::<Vec<_>>()}});
    let variable = |name: &str| {
        let from = json!({"configMapKeyRef": {"name": format!("{name}-ystream"), "key": "table.include.list"}});
        container(json!({"env": [{"name": "TABLES", "valueFrom": from}]}))
    };
    stage.create(service("orders", merged(scope(6000, &|n| format!("SALES.T{n:023}")), variable("orders"))));
    let warned =
        |name, words| stage.wait_for("yss", name, words, |it| it["status"]["warnings"].to_string().contains(words));
    warned("orders", "above 128 KiB");
    stage.edit("orders", container(json!({})));
    assert!(!stage.ready("orders")["warnings"].to_string().contains("KiB"));

    let wide = scope(10_000, &|n| format!("S{n:059}.T{n:059}"));
    stage.create(service("wide", merged(wide, variable("wide"))));
    says(&stage.stalled("wide", "InvalidSpec").message, &["only 1 MiB", "scope.schemas"]);
    assert_eq!(stage.truth("wide"), None);
    stage.edit("wide", container(json!({})));
    stage.ready("wide");
    warned("wide", "has no key table.include.list");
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
fn a_pod_that_cannot_run_is_reported() {
    let stage = Stage::new("single", &[]);
    stage.create(service("orders", container(json!({"command": ["false"]}))));
    says(&stage.stalled("orders", "CaptureFailing").message, &["container client", "kubectl describe pod"]);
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
