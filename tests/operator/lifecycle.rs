//! A service from `kubectl apply` to `kubectl delete`.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use testkit::testbed::Bed;

use crate::stage::*;

#[test]
fn apply_configures_and_starts_on_whichever_instance_is_primary() {
    for readings in READINGS {
        let stage = Stage::bare(Bed::new(), "standby", &readings, &[]);
        stage.sim.ctl(&["switchover", "db-2"]);
        stage.add_database(json!({}));
        let user = if testkit::operator::in_mysql_mode() { "CDC" } else { "cdc" };
        let patch =
            json!({"serverName": null, "parameters": {"parallelism": 4}, "connectUser": user, "capture": capture(&[])});
        stage.apply(&service("my-orders", patch).to_string());
        let status = stage.ready("my-orders");

        let server = format!("{}_MY_ORDERS", stage.ns().to_uppercase());
        assert_eq!(stage.trace(0), ["CREATE@db-2", "ADD_TABLES@db-2", "SET_PARAMETER@db-2", "START@db-2", "TEST@db-2"]);
        let truth = stage.stored(&server);
        assert_eq!(truth.tables, ["SALES.ORDERS"]);
        assert_eq!(truth.connect_user.unwrap(), "CDC");
        assert_eq!((&status["instance"], &status["startScn"]), (&json!("db-2"), &json!(truth.start_scn)));
        stage.flows(&server);
        stage.wait_condition("yss", "my-orders", "ClientAttached", "True", None);

        says(&stage.kubectl(&["get", "yss"]).unwrap(), &[&server, "RUNNING", "db-2", "True"]);
        let calls = ["CREATE('", "ADD_TABLES('", "SET_PARAMETER('", "START('", "on db-2", "placement.role is Primary"];
        says(&stage.kubectl(&["describe", "yss", "my-orders"]).unwrap(), &calls);
        says(&stage.kubectl(&["explain", "yss.spec.incarnation"]).unwrap(), &["with a gap"]);
        stage.assert_clean();
    }
}

#[test]
fn stopping_ends_the_pod_first_and_keeps_the_position() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    let (before, id) = (stage.calls().len(), stage.stored("orders").id);

    stage.edit("orders", json!({"state": "Stopped"}));
    assert_eq!(stage.ready("orders")["phase"], "Stopped");
    assert_eq!(stage.get("pod", "orders-capture"), None);
    assert!(stage.runs("orders-capture")[0].ended_ms.unwrap() <= stage.calls()[before].at);

    stage.edit("orders", json!({"state": "Running"}));
    stage.flows("orders");
    assert_eq!(stage.trace(before), ["STOP@db-1", "START@db-1"]);
    assert_eq!(stage.stored("orders").id, id);
    stage.assert_clean();
}

#[test]
fn without_a_grace_deleting_drops_the_service_unless_it_is_retained() {
    let stage = Stage::new("single", &[]);
    stage.drop_at_once();
    stage.stream("orders", json!({}));
    stage.stream("kept", json!({"deletionPolicy": "Retain"}));
    let before = stage.calls().len();

    stage.kubectl(&["delete", "yss", "orders", "--timeout=60s"]).unwrap();
    assert_eq!(stage.trace(before), ["STOP@db-1", "DROP@db-1"]);
    assert!(stage.runs("orders-capture")[0].ended_ms.unwrap() <= stage.calls()[before].at);
    assert_eq!(stage.truth("orders"), None);

    stage.kubectl(&["delete", "yss", "kept", "--timeout=60s"]).unwrap();
    assert_eq!(stage.stored("kept").status, "STOPPED");
    stage.wait_for("yasdb", "prod", "it is on record", |it| it["status"]["services"][0]["ownership"] == "Retained");
    for (kind, name) in [("pod", "kept-capture"), ("configmap", "orders-ystream"), ("service", "orders-ystream")] {
        stage.wait_gone(kind, name);
    }
    stage.assert_clean();
}

#[test]
fn a_call_whose_answer_is_lost_is_not_made_twice() {
    for (effect, readings) in ["--lose-answer", "--crash-driver"].into_iter().zip(READINGS) {
        let stage = Stage::new("single", &readings);
        for procedure in ["CREATE", "START", "STOP", "DROP"] {
            stage.sim.ctl(&["fault", procedure, effect]);
        }
        stage.drop_at_once();
        stage.run("orders", json!({}));
        stage.delete("yss", "orders");
        stage.wait_gone("yss", "orders");
        let calls = ["CREATE", "ADD_TABLES", "START", "TEST", "STOP", "DROP"];
        assert_eq!(stage.trace(0), calls.map(|call| format!("{call}@db-1")));
        stage.assert_clean();
    }
}

#[test]
fn a_slow_call_delays_no_other_service() {
    let stage = Stage::new("single", &[]);
    stage.sim.ctl(&["fault", "START", "--service", "SLOW", "--hold"]);
    stage.create(service("slow", json!({})));
    stage.wait_held();
    stage.run("quick", json!({}));
    assert_eq!(stage.stored("slow").status, "CREATED");
    stage.sim.ctl(&["release"]);
    stage.ready("slow");
    stage.wait_until("one session is left", || stage.sim.state().nodes[0].sessions[ADMIN] == 1);
    stage.assert_clean();
}

#[test]
fn at_rest_and_across_a_restart_nothing_is_called_or_written() {
    let mut stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);
    stage.wait_for("yasdb", "prod", "it lists the client", |it| {
        it["status"]["services"][0]["serverStatus"] == "RUNNING"
    });
    stage.assert_quiet();
    let objects = [
        ("yss", "orders"),
        ("yasdb", "prod"),
        ("configmap", "prod-ledger"),
        ("configmap", "orders-ystream"),
        ("service", "orders-ystream"),
        ("pod", "orders-capture"),
    ];
    let versions = |stage: &Stage| {
        objects.map(|(kind, name)| stage.get(kind, name).unwrap()["metadata"]["resourceVersion"].take())
    };
    let (before, calls) = (versions(&stage), stage.calls());
    stage.stays("nothing is written", || versions(&stage) == before);

    stage.operator.kill();
    stage.operator.start();
    stage.wait_until("it leads again", || stage.operator.log().matches("leading").count() == 2);
    stage.assert_quiet();
    assert_eq!((stage.calls(), &versions(&stage)[3..]), (calls, &before[3..]));
}

#[test]
fn any_name_that_kubernetes_accepts_works() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let long = format!("1.{}", "a-b.".repeat(62)) + "xyz";
    assert_eq!(long.len(), 253);
    stage.create(database(&long, &stage.sim, json!({})));
    for name in [long.as_str(), "0.x"] {
        let command = json!([{"name": "client", "image": "yasim", "command": ["yasim", "client"]}]);
        let capture = merged(capture(&[]), json!({"template": {"spec": {"containers": command}}}));
        let status = stage.run(name, json!({"serverName": null, "capture": capture, "databaseRef": {"name": long}}));
        let text = |field: &str| status[field].as_str().unwrap();
        stage.wait_condition("yss", name, "ClientAttached", "True", None);
        for (kind, field) in [("pod", "podName"), ("configmap", "configMapName"), ("service", "serviceName")] {
            let labels: Value = stage.get(kind, text(field)).unwrap()["metadata"]["labels"].take();
            assert_eq!(labels["ystream.dev/service"], status["label"]);
        }
        assert!(stage.truth(text("serverName")).is_some());
        stage.wait_event(name, "Started");
        stage.delete("yss", name);
        stage.wait_gone("yss", name);
    }
    stage.assert_clean();
}

#[test]
fn a_database_that_refuses_the_joined_query_is_read_view_by_view() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.sim.ctl(&["fault", "SELECT", "--view", "UNION", "--times", "1000", "--error", "4209"]);
    stage.add_database(json!({}));
    stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None);
    let counts = || {
        let state = stage.sim.state();
        [state.nodes[0].queries, state.reads_of("V$DATABASE")]
    };
    let [queries, polls] = counts();
    let [later, _] = stage.wait("two more polls", || Some(counts()).filter(|[_, now]| *now >= polls + 2));
    assert!(later - queries >= 8, "{queries} queries, then {later}");
    stage.run("orders", json!({}));
    stage.assert_clean();
}

#[test]
fn a_worker_returns_values_that_are_empty_or_longer_than_its_buffer() {
    let stage = Stage::new("single", &[]);
    stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None);
    // Its settings last as long as it does, and a spare one is ended at the next poll.
    let only = stage.wait("one worker is left", || <[u32; 1]>::try_from(workers(&stage.operator)).ok());
    let [arguments, environment] =
        ["cmdline", "environ"].map(|it| std::fs::read_to_string(format!("/proc/{}/{it}", only[0])).unwrap());
    let mut worker = Command::new(OPERATOR);
    worker
        .args(arguments.split_terminator('\0').skip(1))
        .envs(environment.split('\0').filter_map(|variable| variable.split_once('=')));
    let mut worker = worker.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let values = ["a".repeat(4095), "a".repeat(4096), "表".repeat(3000), String::new()];
    let query = format!("SELECT '{}' FROM DUAL", values.join("', '"));
    let login = json!({"user": ADMIN, "password": "yasim"});
    writeln!(worker.stdin.take().unwrap(), "{login}\n{}", json!({"Ask": [query]})).unwrap();
    let output = String::from_utf8(worker.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().last().unwrap(), json!([{"Ok": [values]}]).to_string());
}
