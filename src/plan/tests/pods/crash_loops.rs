//! When a client counts as one that keeps failing, in each kind of pod, from statuses as a kubelet writes them.

use super::*;
use crate::plan::children::{Health, Pod};

/// Puts the pod into one state of its container, lets time pass, and says whether the resource is then stalled.
fn is_stalled_after(scene: &mut Scene, state: &str, restarts: i32, lasts: i64) -> bool {
    let exit = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
    let container = json!({
        "name": "client",
        "restartCount": restarts,
        "lastState": if restarts > 0 || state == "waiting" { exit.clone() } else { json!({}) },
        "state": match state {
            "running" => json!({"running": {}}),
            "waiting" => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            _ => exit,
        },
    });
    let ready = json!({"type": "Ready", "status": if state == "running" { "True" } else { "False" }});
    let body: Value = json!({"status": {"phase": "Running", "conditions": [ready], "containerStatuses": [container]}});
    let Pod { health, exits, .. } = Pod::new(&Default::default(), &body);
    scene.pod("orders-capture", |pod| (pod.health, pod.exits) = (health, exits));
    scene.given().after(lasts).given();
    scene.world.resources[0].status.says("Stalled")
}

fn client() -> Value {
    json!({"name": "client", "env": [{"name": "YSTREAM_PASSWORD"}]})
}

fn container_backing_off(name: &str, restarts: i32) -> Value {
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    json!({"name": name, "restartCount": restarts, "state": state, "lastState": {"terminated": {"exitCode": 3}}})
}

/// Gives the pod this spec and status, and lets a few seconds pass.
fn show_pod_status(scene: &mut Scene, spec: &Value, status: Value) {
    let Pod { health, exits, .. } = Pod::new(&Default::default(), &json!({"spec": spec, "status": status}));
    scene.pod("orders-capture", |pod| (pod.health, pod.exits) = (health, exits)).after(10).play();
}

#[track_caller]
fn assert_keeps_failing(scene: &mut Scene, exit: &str) {
    assert_says(
        &assert_stalled(scene, "orders", "CaptureFailing"),
        &["keeps failing", "container client", exit, "kubectl logs"],
    );
}

#[track_caller]
fn assert_cured_by_an_edit(scene: &mut Scene) {
    scene.apply("orders", json!({"capture": {"template": {"spec": {"containers": [{"image": "fixed"}]}}}}));
    assert_eq!(scene.after(30).reason("orders", "Ready"), "Running");
}

#[test]
fn a_crash_loop_stays_stalled_in_every_state_and_through_a_change_of_leader() {
    for run in [2, 45, 240] {
        let scene = &mut streaming();
        assert!(!is_stalled_after(scene, "terminated", 0, 1) && !is_stalled_after(scene, "running", 1, run));
        for restarts in 1..5 {
            assert!(
                is_stalled_after(scene, "terminated", restarts, 60)
                    && is_stalled_after(scene, "waiting", restarts, 300)
            );
            assert!(is_stalled_after(scene, "running", restarts + 1, run), "after {restarts} runs of {run} s");
        }
        assert!(is_stalled_after(scene.restart(), "running", 5, 29));
    }
}

#[test]
fn a_client_has_recovered_once_it_outlasts_its_crashes() {
    for (run, recovery) in [(2, 30), (45, 135), (500, 600)] {
        let scene = &mut streaming();
        assert!(!is_stalled_after(scene, "running", 1, run));
        assert!(
            is_stalled_after(scene, "running", 2, recovery - 1) && !is_stalled_after(scene, "running", 2, 1),
            "{run}"
        );
    }
}

#[test]
fn crashes_that_are_far_apart_or_long_ago_are_no_loop() {
    let scene = &mut streaming();
    assert!((1..5).all(|restarts| !is_stalled_after(scene, "running", restarts, 600)));
    assert!(!is_stalled_after(scene.restart(), "running", 4, 1) && !is_stalled_after(scene, "running", 5, 1));
}

#[test]
fn removing_the_capture_pod_from_the_spec_ends_the_report() {
    let scene = &mut streaming();
    assert!(!is_stalled_after(scene, "running", 1, 2) && is_stalled_after(scene, "waiting", 1, 1));
    let status = &scene.apply("orders", json!({"capture": null})).given().after(1).given().world.resources[0].status;
    assert!(status.says("Ready") && !status.says("Stalled"));
}

/// Ends the pod twice within minutes, and gives the reason of Ready once the third pod runs.
fn reason_after_two_ends(status: Value) -> String {
    let scene = &mut streaming();
    for _ in 0..2 {
        let Pod { health, exits, .. } = Pod::new(&Default::default(), &json!({"status": status}));
        scene.pod("orders-capture", |pod| (pod.health, pod.exits) = (health, exits));
        scene.after(10).play();
        is_stalled_after(scene, "running", 0, 20);
    }
    scene.reason("orders", "Ready")
}

#[test]
fn evictions_are_no_crashes() {
    let killed = json!([{"name": "client", "restartCount": 0, "state": {"terminated": {"exitCode": 137}}}]);
    let disrupted = json!([{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]);
    assert_eq!(
        reason_after_two_ends(json!({"phase": "Failed", "reason": "Evicted", "containerStatuses": killed})),
        "Running"
    );
    assert_eq!(
        reason_after_two_ends(json!({"phase": "Failed", "conditions": disrupted, "containerStatuses": killed})),
        "Running"
    );
    assert_eq!(reason_after_two_ends(json!({"phase": "Failed", "containerStatuses": killed})), "CaptureFailing");
}

#[test]
fn a_loop_of_pods_that_end_is_over_only_when_one_outlasts_the_longest_of_them() {
    let scene = &mut streaming();
    for run in [20, 100, 20] {
        scene.after(run).play().pod("orders-capture", |pod| {
            pod.health = Health::Ended { why: "Failed".into(), evicted: false };
        });
        scene.play();
    }
    assert_eq!(scene.after(299).reason("orders", "Ready"), "CaptureFailing");
    assert_eq!(scene.after(1).reason("orders", "Ready"), "Running");
}

#[test]
fn a_client_that_ends_in_pod_after_pod_stays_stalled_until_it_is_fixed() {
    for (spec, status, exit) in [
        (
            json!({"restartPolicy": "Never", "containers": [client()]}),
            json!({"phase": "Failed", "containerStatuses": [exited_container("client", 3)]}),
            "code 3",
        ),
        (
            json!({"restartPolicy": "OnFailure", "containers": [client(), {"name": "proxy"}]}),
            json!({"phase": "Running", "containerStatuses": [exited_container("client", 0), running_container("proxy")]}),
            "code 0",
        ),
    ] {
        let mut scene = streaming();
        show_pod_status(&mut scene, &spec, status.clone());
        for _ in 0..3 {
            show_pod_status(&mut scene, &spec, status.clone());
            assert_keeps_failing(&mut scene, exit);
        }
        assert_eq!(pods_made(&mut scene), 4);
        assert_cured_by_an_edit(&mut scene);
    }
}

#[test]
fn a_client_that_fails_as_an_init_container_stays_stalled_until_it_is_fixed() {
    let spec = json!({"initContainers": [client()], "containers": [{"name": "proxy"}]});
    let status =
        |restarts| json!({"phase": "Pending", "initContainerStatuses": [container_backing_off("client", restarts)]});
    let mut scene = streaming();
    show_pod_status(&mut scene, &spec, status(0));
    for restarts in 1..4 {
        show_pod_status(&mut scene, &spec, status(restarts));
        assert_keeps_failing(&mut scene, "code 3");
    }
    assert_cured_by_an_edit(&mut scene);
}

#[test]
fn a_pod_that_cannot_run_is_reported_with_the_command_that_shows_why() {
    let mut scene = streaming();
    let status = json!({"phase": "Running", "containerStatuses": [container_backing_off("client", 1)]});
    show_pod_status(&mut scene, &json!({"containers": [client()]}), status);
    assert_says(&assert_stalled(&mut scene, "orders", "CaptureFailing"), &["container client", "kubectl describe pod"]);
}

#[test]
fn a_container_that_has_finished_beside_the_client_is_reported_and_costs_no_pod() {
    let spec = json!({"restartPolicy": "Never", "containers": [client(), {"name": "setup"}]});
    let mut scene = streaming();
    show_pod_status(
        &mut scene,
        &spec,
        json!({"phase": "Running", "containerStatuses": [running_container("client"), exited_container("setup", 0)]}),
    );
    assert_says(
        &assert_stalled(scene.after(600), "orders", "CaptureFailing"),
        &["container setup exited", "init container"],
    );
    assert!(!scene.text.contains("job: "), "{}", scene.text);
}
