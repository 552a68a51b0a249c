//! The operator's objects among other tools: labels, policies and restores.

use serde_json::{Value, json};
use testkit::{
    process::output,
    testbed::{Bed, Site},
};

use crate::stage::*;

const POD: &str = "orders-capture";
const NAME: &str = "orders-ystream";

fn metadata(stage: &Stage, kind: &str, name: &str) -> Value {
    stage.get(kind, name).map(|mut it| it["metadata"].take()).unwrap_or_default()
}

/// Refuses the ConfigMaps, Services and pods of the namespace for which `rule` is false.
fn policy(stage: &Stage, name: &str, rule: &str, probe: &[&str]) {
    let (version, name) = ("admissionregistration.k8s.io/v1", format!("{}-{name}", stage.ns()));
    let resources = json!(["configmaps", "services", "pods"]);
    let rules =
        json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": resources}]);
    let here = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": stage.ns()}}});
    for (kind, spec) in [
        (
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": rule}]}),
        ),
        (
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": name, "validationActions": ["Deny"], "matchResources": here}),
        ),
    ] {
        stage
            .apply(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}).to_string());
    }
    stage.wait_until("it is in force", || {
        stage.kubectl(&[probe, &["--dry-run=server"]].concat()).is_err_and(|it| it.contains(&name))
    });
}

fn host(stage: &Stage, host: &str) {
    let instances = json!([{"name": "db-1", "host": host, "port": stage.sim.instances()[0].1}]);
    stage.patch("yasdb", "prod", json!({"spec": {"instances": instances}}));
}

#[test]
fn what_another_tool_adds_outlives_a_switchover_and_an_edit_of_children() {
    let stage = Stage::new("standby", &[]);
    stage.run(
        "orders",
        json!({"children": {"labels": {"team": "a", "old": ""}, "annotations": {"note": "$(x) \"y\""}}}),
    );
    let theirs = json!({"labels": {"backup": "yes"}, "annotations": {"example.com/seen": "1"}, "finalizers": ["example.com/hold"]});
    for kind in ["configmap", "service"] {
        assert_eq!(metadata(&stage, kind, NAME)["annotations"]["note"], "$(x) \"y\"");
        stage.patch(kind, NAME, json!({"metadata": theirs}));
    }
    stage.maintain("m", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.wait_for("configmap", NAME, "it follows", |it| it["data"]["YSTREAM_INSTANCE"] == "db-2");
    stage.edit("orders", json!({"children": {"labels": {"team": "b", "old": null}, "annotations": null}}));
    stage.ready("orders");
    let labels = json!({"backup": "yes", "team": "b", "ystream.dev/managed": "true", "ystream.dev/service": "orders"});
    for kind in ["configmap", "service"] {
        let found = metadata(&stage, kind, NAME);
        assert_eq!([&found["labels"], &found["finalizers"]], [&labels, &theirs["finalizers"]]);
        assert_eq!(
            [&found["annotations"]["example.com/seen"], &found["annotations"]["note"]],
            [&json!("1"), &Value::Null]
        );
        stage.patch(kind, NAME, json!({"metadata": {"labels": {"team": null}}}));
        stage.wait_for(kind, NAME, "the label is back", |it| it["metadata"]["labels"] == labels);
    }
    stage.edit("orders", json!({"children": {"service": false}}));
    stage.ready("orders");
    assert!(metadata(&stage, "service", NAME)["deletionTimestamp"].is_string());
}

#[test]
fn children_satisfies_a_policy_that_demands_a_label_and_one_that_bans_external_names() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let label = "has(object.metadata.labels) && 'team' in object.metadata.labels";
    policy(&stage, "label", label, &["create", "configmap", "probe"]);
    let marks = json!({"children": {"labels": {"team": "a"}}});
    stage.add_database(json!({}));
    stage.create(service("orders", json!({"capture": capture(&[])})));
    says(
        &stage.wait_condition("yasdb", "prod", "Ready", "False", Some("LedgerUnavailable")).message,
        &["denied", "spec.children"],
    );
    stage.patch("yasdb", "prod", json!({"spec": marks}));
    says(&stage.stalled("orders", "PodRefused").message, &["denied", "spec.children"]);
    stage.edit("orders", marks);
    stage.ready("orders");
    stage.patch("yasdb", "prod", json!({"spec": {"children": {"labels": {"team": "b"}}}}));
    stage.wait_for("configmap", "prod-ledger", "it follows", |it| it["metadata"]["labels"]["team"] == "b");

    let ban = "object.kind != 'Service' || object.spec.type != 'ExternalName'";
    policy(
        &stage,
        "ban",
        ban,
        &["patch", "service", NAME, "-p", r#"{"spec": {"type": "ExternalName", "externalName": "a.b"}}"#],
    );
    let before = metadata(&stage, "service", NAME)["uid"].take();
    host(&stage, "localhost");
    says(&stage.stalled("orders", "WriteRefused").message, &["denied", "spec.children"]);
    assert_eq!(metadata(&stage, "service", NAME)["uid"], before, "a Service that cannot be made again was deleted");
    stage.edit("orders", json!({"children": {"service": false}}));
    let status = stage.ready("orders");
    assert_eq!(
        (stage.get("service", NAME), &status["serviceName"], &status["warnings"]),
        (None, &Value::Null, &Value::Null)
    );
}

#[test]
fn labels_that_kubernetes_would_refuse_are_refused_at_once() {
    let bed = Bed::new();
    for (children, cause) in [
        (json!({"labels": {"a b": "c"}}), "like team"),
        (json!({"annotations": {"Example.com/a": "c"}}), "like team"),
        (json!({"labels": {"a": "b c"}}), "children.labels.a"),
        (json!({"labels": {"a": true}}), "children.labels.a"),
        (json!({"labels": {"ystream.dev/service": "other"}}), "reserved"),
        (json!({"labels": ["a"]}), "children.labels"),
        (json!({"label": {"a": "b"}}), "unknown field"),
    ] {
        says(&bed.try_create(service("orders", json!({"children": children}))).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_short_host_name_gets_a_warning_with_the_full_one() {
    let stage = Stage::new("single", &[]);
    host(&stage, "localhost");
    let warnings = stage.run("orders", json!({}))["warnings"].to_string();
    says(&warnings, &["does not resolve", &format!("localhost.{}.svc.cluster.local", stage.ns())]);
}

#[test]
fn every_kind_of_child_is_recognised_without_its_owner_reference() {
    let mut stage = Stage::new("single", &[]);
    stage.server_apply(secret("cdc", "CDC", "yasim\n"));
    // The second name is too long for a label and for a Service.
    for name in ["orders".to_owned(), "long-".repeat(14) + "name"] {
        stage.create(service(&name, json!({"serverName": name[..4].to_uppercase(), "capture": capture(&[])})));
        let status = stage.ready(&name);
        let named = |kind, field: &str| (kind, status[field].as_str().unwrap().to_owned());
        let all = [
            named("pod", "podName"),
            named("secret", "configMapName"),
            named("configmap", "configMapName"),
            named("service", "serviceName"),
        ];
        stage.operator.terminate();
        let orphan =
            |(kind, name): &(&str, String)| stage.patch(kind, name, json!({"metadata": {"ownerReferences": null}}));
        let (before, calls) = (all.each_ref().map(orphan), stage.calls().len());
        stage.operator.start();
        for ((kind, child), before) in all.iter().zip(before) {
            let after = stage
                .wait_for(kind, child, "it has its owner", |it| it["metadata"]["ownerReferences"][0]["name"] == name);
            assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
        }
        stage.ready(&name);
        assert_eq!(stage.trace(calls), [""; 0]);
    }
    assert_eq!(stage.runs(POD).len(), 1);
}

/// This API server lets only those change an object's owner who may delete it, and the chart lets the operator delete no Secret.
#[test]
fn the_permissions_of_the_chart_are_enough_for_children_without_an_owner() {
    let site = Site::new(Bed::new(), "single", &[]);
    let (namespace, name) = (site.ns(), format!("{}-ystream-operator", site.ns()));
    let values = format!("--set=crds.install=false,rbac.aggregate=false,namespaces={{{namespace}}}");
    output(site.cluster().helm().unwrap().args([
        "install",
        namespace,
        "charts/ystream-operator",
        "-n",
        namespace,
        &values,
    ]))
    .unwrap();
    let login = site.cluster().kubeconfig_of(namespace, &name).unwrap();
    let flags = ["--kubeconfig", login.to_str().unwrap(), "--lease-name", &name, "--lease-namespace", namespace];
    let _operator = site.operator(OPERATOR, &flags);
    site.server_apply(secret("cdc", "CDC", "yasim\n"));
    site.add_database(json!({}));
    site.stream("orders", json!({}));
    for (kind, name) in [("secret", NAME), ("pod", POD), ("configmap", NAME), ("service", NAME)] {
        site.patch(kind, name, json!({"metadata": {"ownerReferences": null}}));
        site.wait_for(kind, name, "it has its owner", |it| {
            kind == "secret" || it["metadata"]["ownerReferences"].is_array()
        });
    }
    site.delete("pod", POD);
    site.wait_until("a new pod runs", || site.runs(POD).len() == 2);
    site.flows("orders");
}
