//! The kubelet's stand-in and the controllers, against the real API server.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::process::{is_running, output};
use testkit::testbed::Bed;

use crate::bed;

const POLITE: &str = "trap 'echo bye; exit 0' TERM; echo hello; sleep 600 & wait";
const STUBBORN: &str = "trap '' TERM; echo hello; sleep 600";

fn shell(name: &str, script: &str) -> Value {
    json!({"name": name, "image": "none", "command": ["sh", "-c"], "args": [script]})
}

fn pod(spec: Value) -> Value {
    json!({"kind": "pod", "metadata": {"name": "p", "labels": {"a.b/c": "label"}}, "spec": spec})
}

/// Starts the pod `p`, and waits until its script has said hello.
fn start(bed: &Bed, script: &str) {
    let hellos = || bed.pod_log("p").matches("hello").count();
    let before = hellos();
    bed.create(pod(json!({"containers": [shell("main", script)]})));
    bed.wait_condition("pod", "p", "Ready", "True", None);
    bed.wait_until("the script runs", || hellos() > before);
}

fn wait_waiting(bed: &Bed, name: &str, reason: &str, message: &str) -> Value {
    bed.wait_for("pod", name, &format!("{reason}: {message}"), |pod| {
        let waiting = &pod["status"]["containerStatuses"][0]["state"]["waiting"];
        waiting["reason"] == reason && waiting["message"].as_str().is_some_and(|m| m.contains(message))
    })
}

fn wait_phase(bed: &Bed, phase: &str) -> Value {
    bed.wait_for("pod", "p", phase, |pod| pod["status"]["phase"] == phase)
}

#[test]
fn a_container_gets_the_pods_environment_and_no_other() {
    let bed = bed();
    bed.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {K: config}}");
    bed.create(json!({"kind": "secret", "metadata": {"name": "s"}, "stringData": {"k": "$(C_K)$$"}}));
    let mut container = shell("main", "echo $(LABEL) \"$JOINED\" ${CARGO-unset}");
    container["envFrom"] = json!([{"prefix": "C_", "configMapRef": {"name": "c"}}]);
    container["env"] = json!([
        {"name": "SECRET", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
        {"name": "NONE", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "x", "optional": true}}},
        {"name": "JOINED", "value": "$(C_K) $(SECRET) $$(C_K) $(NONE) $(LABEL)"},
        {"name": "LABEL", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['a.b/c']"}}},
    ]);
    bed.create(pod(json!({"restartPolicy": "Never", "containers": [container]})));
    wait_phase(&bed, "Succeeded");
    assert_eq!(bed.pod_log("p"), "label config $(C_K)$$ $(C_K) $(NONE) $(LABEL) unset\n");
}

#[test]
fn a_container_waits_for_its_secret_and_key() {
    let bed = bed();
    let mut container = shell("main", POLITE);
    container["env"] = json!([{"name": "V", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]);
    bed.create(pod(json!({"containers": [container]})));
    wait_waiting(&bed, "p", "CreateContainerConfigError", "secret \"s\" not found");
    bed.server_apply(json!({"kind": "secret", "metadata": {"name": "s"}}));
    wait_waiting(&bed, "p", "CreateContainerConfigError", "couldn't find key k");
    bed.patch("secret", "s", json!({"stringData": {"k": "v"}}));
    bed.wait_condition("pod", "p", "Ready", "True", None);
    assert_eq!(bed.runs("p")[0].env["V"], "v");
}

#[test]
fn a_container_without_a_usable_command_says_so() {
    let bed = bed();
    for (name, command, message) in [("a", json!(["no-such"]), "cannot run no-such"), ("b", json!([]), "no command")] {
        let spec = json!({"containers": [{"name": "main", "image": "none", "command": command}]});
        bed.create(json!({"kind": "pod", "metadata": {"name": name}, "spec": spec}));
        assert_eq!(wait_waiting(&bed, name, "RunContainerError", message)["status"]["phase"], "Pending");
    }
}

#[test]
fn a_crashing_container_is_restarted_with_a_back_off() {
    let bed = bed();
    bed.create(pod(json!({"containers": [shell("main", "exit 3")]})));
    let pod = wait_waiting(&bed, "p", "CrashLoopBackOff", "back-off");
    assert_eq!(pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"], 3);
    bed.wait_for("pod", "p", "it has restarted twice", |pod| {
        pod["status"]["containerStatuses"][0]["restartCount"].as_u64() >= Some(2)
    });
    let runs = bed.runs("p");
    assert!(runs[2].started_ms - runs[1].ended_ms.unwrap() >= 1000, "{runs:?}");
}

#[test]
fn init_containers_run_first_and_a_failure_ends_a_pod_that_never_restarts() {
    let bed = bed();
    bed.create(pod(json!({
        "restartPolicy": "Never",
        "initContainers": [shell("init", "echo first")],
        "containers": [shell("main", "echo second; exit 1")],
    })));
    wait_phase(&bed, "Failed");
    assert_eq!(bed.pod_log("p"), "first\nsecond\n");
    let runs = bed.runs("p");
    assert!(!runs[0].overlaps(&runs[1]), "{runs:?}");
}

#[test]
fn a_deleted_pod_ends_gracefully_and_its_successor_finds_its_files() {
    let bed = bed();
    start(&bed, &format!("echo kept > file; {POLITE}"));
    bed.delete("pod", "p");
    bed.wait_gone("pod", "p");
    start(&bed, &format!("cat file; {POLITE}"));
    assert_eq!(bed.pod_log("p"), "hello\nbye\nkept\nhello\n");
    assert_eq!(bed.runs("p").iter().map(|run| run.exit_code).collect::<Vec<_>>(), [Some(0), None]);
    bed.assert_no_overlap("p");
}

#[test]
fn a_pod_that_ignores_sigterm_is_killed_after_its_grace_period() {
    let bed = bed();
    start(&bed, STUBBORN);
    let deleted = Instant::now();
    bed.delete_with("pod", "p", json!({"gracePeriodSeconds": 2}));
    bed.wait_gone("pod", "p");
    assert!(deleted.elapsed() >= Duration::from_secs(2));
    assert_eq!(bed.runs("p")[0].exit_code, Some(137));
}

#[test]
fn a_force_deleted_pod_is_killed() {
    let bed = bed();
    start(&bed, STUBBORN);
    bed.kubectl(&["delete", "pod", "p", "--force"]).unwrap();
    assert_eq!(bed.wait("the process ends", || bed.runs("p")[0].exit_code), 137);
}

#[test]
fn an_evicted_pod_stays_failed_until_it_is_deleted() {
    let bed = bed();
    start(&bed, POLITE);
    bed.evict("p");
    assert_eq!(wait_phase(&bed, "Failed")["status"]["reason"], "Evicted");
    assert!(!is_running(bed.runs("p")[0].pid));
    bed.holds_for(Duration::from_secs(1), "it is not restarted", || bed.runs("p").len() == 1);
    bed.delete("pod", "p");
    bed.wait_gone("pod", "p");
}

#[test]
fn a_pod_on_a_lost_node_stays_terminating_until_released() {
    let bed = bed();
    start(&bed, POLITE);
    bed.lose_node("p");
    assert!(!is_running(bed.runs("p")[0].pid));
    bed.delete_with("pod", "p", json!({"gracePeriodSeconds": 1}));
    bed.holds_for(Duration::from_secs(2), "it stays", || bed.get("pod", "p").is_some());
    bed.release_node("p");
    bed.wait_gone("pod", "p");
}

#[test]
fn a_pod_goes_with_its_owner_and_with_its_namespace() {
    let bed = bed();
    let owner = bed.create(json!({"kind": "configmap", "metadata": {"name": "owner"}}));
    start(&bed, POLITE);
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]});
    bed.patch("pod", "p", json!({"metadata": {"ownerReferences": [reference]}}));
    bed.delete("configmap", "owner");
    bed.wait_gone("pod", "p");

    start(&bed, POLITE);
    bed.delete("namespace", bed.ns());
    bed.wait_gone("pod", "p");
    assert!(bed.runs("p").iter().all(|run| run.exit_code == Some(0)));
}

#[test]
fn quotas_and_roles_are_enforced() {
    let bed = bed();
    bed.create(json!({"kind": "resourcequota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": "0"}}}));
    bed.wait_for("resourcequota", "q", "it is counted", |quota| quota["status"]["used"].is_object());
    bed.wait_until("a pod is refused", || {
        let attempt = bed.kubectl(&["run", "p", "--image=none", "--dry-run=server"]);
        attempt.is_err_and(|error| error.contains("exceeded quota"))
    });

    let mut kubectl = bed.cluster().kubectl();
    kubectl.env("KUBECONFIG", bed.cluster().kubeconfig_of(bed.ns(), "default").unwrap());
    let error = output(kubectl.args(["get", "secrets"])).unwrap_err().to_string();
    assert!(error.contains("Forbidden") && error.contains("system:serviceaccount"), "{error}");
}

#[test]
fn events_are_read_back_by_the_name_of_their_object() {
    let bed = bed();
    for name in ["mine", "other"] {
        bed.create(json!({
            "kind": "event", "metadata": {"name": name}, "eventTime": "2020-01-01T00:00:00.000000Z",
            "type": "Normal", "reason": "Started", "action": "Start", "note": format!("about {name}"),
            "reportingController": "ystream.dev/test", "reportingInstance": "test",
            "regarding": {"kind": "Pod", "namespace": bed.ns(), "name": name},
        }));
    }
    assert_eq!(bed.wait_event("mine", "Started").message, "about mine");
    assert_eq!(bed.events("mine").len(), 1);
}
