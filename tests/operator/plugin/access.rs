//! Kubeconfigs, permissions, and clusters that lack something.

use std::{fs, net::TcpListener};

use serde_json::{Value, json};
use testkit::testbed::Bed;

use super::{Ran, command, once, ystream};
use crate::stage::{Stage, merged, says, service};

#[test]
fn a_team_that_sees_only_its_namespace_can_stop_start_and_examine_its_services() {
    let bed = Bed::new();
    let team = bed.in_namespace(&bed.new_namespace());
    let stage = Stage::bare(bed, "single", &[], &[]);
    stage.add_database(json!({"allowedNamespaces": [team.ns()]}));
    let spec = json!({"databaseRef": {"namespace": stage.ns()}, "scope": {"tables": ["SALES.ORDERS", "SALES.TYPO"]}});
    team.create(service("orders", merged(spec, json!({"preflight": "Warn"}))));
    team.wait_condition("yss", "orders", "Ready", "True", None);
    for (namespace, user, resources) in
        [(&team, "ann", "ystreamservices"), (&stage, "dan", "yashandatabases,ystreamservices")]
    {
        let resources = format!("--resource={resources}");
        namespace.kubectl(&["create", "role", user, "--verb=get,list,patch", &resources]).unwrap();
        namespace.kubectl(&["create", "rolebinding", user, "--role", user, "--user", user]).unwrap();
    }
    let line = |words: &str| format!("{words} --as ann -n {}", team.ns());
    let ann = |words: &str| ystream(&stage, &line(words));

    let ran = once(&stage, &line("doctor"), |ran| ran.out.contains("SALES.TYPO")).exits(3);
    says(&ran.out, &["you have no permission to read YashanDatabase"]);
    says(
        &ann("doctor orders --sql").exits(3).out,
        &["-- INCOMPLETE: you have no permission to read", "-- SALES.TYPO does not"],
    );
    ann("status").exits(3).line(&["ORDERS", "STARTED"]);
    ann("stop orders").exits(0);
    assert_eq!(stage.stored("orders").status, "STOPPED");
    ann("start orders").exits(0);
    assert_eq!(stage.stored("orders").status, "STARTED");
    ann("gc").fails(&["no permission", "prod"]);
    ann("status -A").fails(&["no permission", "ann"]);
    ann("doctor ordres").fails(&["no YStreamService ordres", "choose from: orders"]);
    ystream(&stage, "switchover prod --to db-1 --as ann").fails(&["no permission", "yashandatabases"]);

    let ran = once(&stage, "status --as dan", |ran| ran.out.contains("ORDERS")).exits(0);
    ran.line(&["no permission to read the YStreamServices of namespace", team.ns()]);
    says(&ystream(&stage, "doctor prod").exits(3).out, &["SALES.TYPO"]);
    ystream(&stage, "stop orders").fails(&["no YStreamService orders"]);
}

#[test]
fn the_kubeconfig_is_chosen_as_kubectl_would_and_each_fault_is_named() {
    let bed = Bed::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let real: Value = serde_json::from_str(&fs::read_to_string(bed.cluster().kubeconfig()).unwrap()).unwrap();
    let context = |name, cluster, user| json!({"name": name, "context": {"cluster": cluster, "user": user, "namespace": "elsewhere"}});
    let extra = json!({
        "clusters": [real["clusters"][0], {"name": "silent", "cluster": {"server": url}}],
        "users": [real["users"][0], {"name": "expired", "user": {"token": "expired"}}],
        "contexts": [context("good", "local", "local"), context("bad", "silent", "expired")],
        "current-context": "bad",
    });
    let folder = tempfile::tempdir().unwrap();
    let (file, missing) = (folder.path().join("config"), folder.path().join("missing"));
    fs::write(&file, merged(real, extra).to_string()).unwrap();
    let with = |flags: &str| ystream(&bed, &format!("status --kubeconfig {} {flags}", file.display()));

    let empty = format!("no YashanDatabase or YStreamService in namespace {}", bed.ns());
    with("--context good").fails(&[&empty, "-A"]);
    with("--cluster local --user local").fails(&[&empty]);
    with("--cluster local").fails(&["credentials"]);
    with("--request-timeout 1").fails(&[&url, "no answer in 1s"]);
    with("--context god").fails(&["no context god", "good, bad"]);
    with("--user nobody").fails(&["no user nobody"]);
    with("--context good --as ann --as-group system:masters").fails(&[&empty]);
    ystream(&bed, &format!("status --kubeconfig {}", missing.display())).fails(&["missing: No such file"]);
    Ran::from(command(&bed, "status").env("KUBECONFIG", &missing).output().unwrap())
        .fails(&["no cluster is configured"]);
    ystream(&bed, "doctor --sql -o json").exits(2);

    let mut kubectl = bed.cluster().kubectl();
    kubectl.env("PATH", super::search_path(&bed)).env("KUBECONFIG", std::env::join_paths([missing, file]).unwrap());
    Ran::from(kubectl.args(["ystream", "status", "--context=good"]).output().unwrap()).fails(&["namespace elsewhere"]);
}

#[test]
fn a_cluster_without_a_running_operator_or_without_the_crds_says_so() {
    let mut stage = Stage::bare(Bed::isolated(), "standby", &[], &[]);
    stage.add_database(json!({}));
    stage.stream("orders", json!({}));
    once(&stage, "status", |ran| ran.code == 0);
    stage.operator.terminate();

    says(&ystream(&stage, "status").exits(3).out, &["no operator is running", "out of date"]);
    ystream(&stage, "switchover prod --to db-2 --execute").fails(&["no operator is running"]);
    ystream(&stage, "drop prod OLD --yes").fails(&["nothing was dropped", "no operator is running"]);
    assert_eq!(stage.list("ysm").len(), 0);
    ystream(&stage, "status --refresh").exits(3).line(&["no operator is running", "nothing was refreshed"]);
    says(&ystream(&stage, "history orders").exits(3).out, &["latest events may be missing", "Created"]);
    says(&ystream(&stage, "stop orders").exits(3).err, &["takes effect when an operator runs"]);
    says(&ystream(&stage, "doctor --sql").exits(3).out, &["INCOMPLETE: no operator", "older than its spec"]);

    for (kind, name) in [("yss", "orders"), ("yasdb", "prod")] {
        stage.patch(kind, name, json!({"metadata": {"finalizers": null}}));
    }
    stage.kubectl(&["delete", "crd", "--all"]).unwrap();
    for line in ["status", "stop orders"] {
        once(&stage, line, |ran| ran.err.contains("install the operator")).fails(&["no YStream resource types"]);
    }
}
