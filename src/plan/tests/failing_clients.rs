//! What a resource says of a client that keeps failing, in each kind of pod.

use serde_json::Value;

use super::{readouts::*, *};
use crate::plan::children::Pod;

fn client() -> Value {
    json!({"name": "client", "env": [{"name": "YSTREAM_PASSWORD"}]})
}

fn exited(name: &str, code: i32) -> Value {
    json!({"name": name, "state": {"terminated": {"exitCode": code}}})
}

fn running(name: &str) -> Value {
    json!({"name": name, "state": {"running": {}}})
}

fn backing_off(name: &str, restarts: i32) -> Value {
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    json!({"name": name, "restartCount": restarts, "state": state, "lastState": {"terminated": {"exitCode": 3}}})
}

fn streaming() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given();
    scene
}

/// Gives the pod this spec and status, and lets a few seconds pass.
fn show(scene: &mut Scene, spec: &Value, status: Value) {
    let Pod { health, exits, .. } = Pod::new(&Default::default(), &json!({"spec": spec, "status": status}));
    scene.pod("orders-capture", |pod| (pod.health, pod.exits) = (health, exits)).after(10).play();
}

#[track_caller]
fn assert_keeps_failing(scene: &mut Scene, exit: &str) {
    says(&stalled(scene, "orders", "CaptureFailing"), &["keeps failing", "container client", exit, "kubectl logs"]);
}

#[track_caller]
fn assert_cured_by_an_edit(scene: &mut Scene) {
    scene.apply("orders", json!({"capture": {"template": {"spec": {"containers": [{"image": "fixed"}]}}}}));
    assert_eq!(scene.after(30).reason("orders", "Ready"), "Running");
}

#[test]
fn a_client_that_ends_in_pod_after_pod_stays_stalled_until_it_is_fixed() {
    for (spec, status, exit) in [
        (
            json!({"restartPolicy": "Never", "containers": [client()]}),
            json!({"phase": "Failed", "containerStatuses": [exited("client", 3)]}),
            "code 3",
        ),
        (
            json!({"restartPolicy": "OnFailure", "containers": [client(), {"name": "proxy"}]}),
            json!({"phase": "Running", "containerStatuses": [exited("client", 0), running("proxy")]}),
            "code 0",
        ),
    ] {
        let mut scene = streaming();
        show(&mut scene, &spec, status.clone());
        for _ in 0..3 {
            show(&mut scene, &spec, status.clone());
            assert_keeps_failing(&mut scene, exit);
        }
        assert_eq!(pods_made(&mut scene), 4);
        assert_cured_by_an_edit(&mut scene);
    }
}

#[test]
fn a_client_that_fails_as_an_init_container_stays_stalled_until_it_is_fixed() {
    let spec = json!({"initContainers": [client()], "containers": [{"name": "proxy"}]});
    let status = |restarts| json!({"phase": "Pending", "initContainerStatuses": [backing_off("client", restarts)]});
    let mut scene = streaming();
    show(&mut scene, &spec, status(0));
    for restarts in 1..4 {
        show(&mut scene, &spec, status(restarts));
        assert_keeps_failing(&mut scene, "code 3");
    }
    assert_cured_by_an_edit(&mut scene);
}

#[test]
fn a_pod_that_cannot_run_is_reported_with_the_command_that_shows_why() {
    let mut scene = streaming();
    let status = json!({"phase": "Running", "containerStatuses": [backing_off("client", 1)]});
    show(&mut scene, &json!({"containers": [client()]}), status);
    says(&stalled(&mut scene, "orders", "CaptureFailing"), &["container client", "kubectl describe pod"]);
}

#[test]
fn a_container_that_has_finished_beside_the_client_is_reported_and_costs_no_pod() {
    let spec = json!({"restartPolicy": "Never", "containers": [client(), {"name": "setup"}]});
    let mut scene = streaming();
    show(&mut scene, &spec, json!({"phase": "Running", "containerStatuses": [running("client"), exited("setup", 0)]}));
    says(&stalled(scene.after(600), "orders", "CaptureFailing"), &["container setup exited", "init container"]);
    assert!(!scene.text.contains("job: "), "{}", scene.text);
}
