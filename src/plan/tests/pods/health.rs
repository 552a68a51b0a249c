//! What the states of a pod's containers say about the pod, by their purpose and their restart policy.

use super::*;
use crate::plan::children::{Health, Pod};

/// The spec of a container that gets the login.
fn client(name: &str) -> Value {
    json!({"name": name, "env": [{"name": "YSTREAM_PASSWORD"}]})
}

/// The spec of a container that does not.
fn other_container(name: &str) -> Value {
    json!({"name": name, "env": [{"name": "YSTREAM_HOST"}]})
}

fn pod(spec: Value, status: Value) -> Pod {
    Pod::new(&Default::default(), &json!({"spec": spec, "status": status}))
}

/// The health of a pod that is not Ready, and has only main containers.
fn health(restart_policy: &str, containers: &[Value], statuses: &[Value]) -> Health {
    let spec = json!({"restartPolicy": restart_policy, "containers": containers});
    pod(spec, json!({"phase": "Running", "containerStatuses": statuses})).health
}

fn ended(why: &str) -> Health {
    Health::Ended { why: why.into(), evicted: false }
}

#[test]
fn a_pod_has_ended_once_its_client_will_not_restart_though_another_container_runs() {
    for (policy, code, expected) in [
        ("Never", 0, ended("container client exited with code 0")),
        ("Never", 1, ended("container client exited with code 1")),
        ("OnFailure", 0, ended("container client exited with code 0")),
        ("OnFailure", 1, Health::Starting(None)),
        ("Always", 0, Health::Starting(None)),
        ("Always", 1, Health::Starting(None)),
    ] {
        let found = health(
            policy,
            &[other_container("proxy"), client("client")],
            &[exited_container("client", code), running_container("proxy")],
        );
        assert_eq!(found, expected, "{policy}, code {code}");
    }
}

#[test]
fn the_restart_policy_of_a_container_comes_before_that_of_its_pod() {
    let with_policies = |of_pod, of_container| {
        let mut container = client("client");
        container["restartPolicy"] = json!(of_container);
        health(of_pod, &[container], &[exited_container("client", 1)])
    };
    assert_eq!(with_policies("Always", "Never"), ended("container client exited with code 1"));
    assert_eq!(with_policies("Never", "Always"), Health::Starting(None));
}

#[test]
fn a_client_with_restart_rules_is_left_to_kubernetes() {
    let mut container = client("client");
    container["restartPolicy"] = json!("Never");
    container["restartPolicyRules"] = json!([{"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}}]);
    assert_eq!(health("Never", &[container], &[exited_container("client", 42)]), Health::Starting(None));
}

#[test]
fn of_several_clients_one_has_to_fail_or_all_have_to_end() {
    let of = |first, second| health("Never", &[client("first"), client("second")], &[first, second]);
    assert_eq!(
        of(running_container("first"), exited_container("second", 2)),
        ended("container second exited with code 2")
    );
    assert_eq!(
        of(exited_container("first", 0), exited_container("second", 0)),
        ended("container first exited with code 0")
    );
    assert!(matches!(of(exited_container("first", 0), running_container("second")), Health::Stuck(_)));
}

#[test]
fn another_container_that_ends_for_good_is_reported_with_advice_and_does_not_end_the_pod() {
    let found = health(
        "Never",
        &[client("client"), other_container("setup")],
        &[running_container("client"), exited_container("setup", 1)],
    );
    let Health::Stuck(why) = found else { panic!("{found:?}") };
    assert!(why.starts_with("container setup exited with code 1, and is not started again"), "{why}");
    assert!(why.contains("Make it an init container"), "{why}");
}

#[test]
fn an_init_container_that_has_done_its_work_is_no_client_that_has_ended() {
    let spec = json!({"restartPolicy": "Never", "initContainers": [client("setup")], "containers": [client("client")]});
    let status = json!({"initContainerStatuses": [exited_container("setup", 0)], "containerStatuses": [running_container("client")]});
    assert_eq!(pod(spec, status).health, Health::Starting(None));
}

#[test]
fn every_exit_counts_except_the_success_of_an_init_container_that_is_meant_to_end() {
    let spec = json!({
        "initContainers": [{"name": "setup"}, {"name": "sidecar", "restartPolicy": "Always"}],
        "containers": [client("client")],
    });
    for (list, name, code, count) in [
        ("initContainerStatuses", "setup", 0, 0),
        ("initContainerStatuses", "setup", 1, 1),
        ("initContainerStatuses", "sidecar", 0, 1),
        ("containerStatuses", "client", 0, 1),
    ] {
        let exits = pod(spec.clone(), json!({list: [exited_container(name, code)]})).exits;
        assert_eq!(exits.count, count, "{name}, code {code}");
    }
}

#[test]
fn an_exit_is_told_with_its_reason_and_without_the_containers_own_message() {
    let exit = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "password=secret"}});
    let restarted = json!({"name": "client", "restartCount": 1, "state": {"running": {}}, "lastState": exit});
    let exits = pod(json!({}), json!({"containerStatuses": [restarted, running_container("proxy")]})).exits;
    assert_eq!(exits.last.unwrap(), "container client exited with code 137 (OOMKilled)");
}
