//! When a client counts as one that keeps failing, from pod statuses as a real kubelet writes them.

use serde_json::Value;

use super::*;
use crate::plan::children::{Health, Pod};

/// Puts the pod into one state of its container, lets time pass, and says whether the resource is then stalled.
fn stalled(scene: &mut Scene, state: &str, restarts: i32, lasts: i64) -> bool {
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

fn streaming() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given();
    scene
}

#[test]
fn a_crash_loop_stays_stalled_in_every_state_and_through_a_change_of_leader() {
    for run in [2, 45, 240] {
        let scene = &mut streaming();
        assert!(!stalled(scene, "terminated", 0, 1) && !stalled(scene, "running", 1, run));
        for restarts in 1..5 {
            assert!(stalled(scene, "terminated", restarts, 60) && stalled(scene, "waiting", restarts, 300));
            assert!(stalled(scene, "running", restarts + 1, run), "after {restarts} runs of {run} s");
        }
        assert!(stalled(scene.restart(), "running", 5, 29));
    }
}

#[test]
fn a_client_has_recovered_once_it_outlasts_its_crashes() {
    for (run, recovery) in [(2, 30), (45, 135), (500, 600)] {
        let scene = &mut streaming();
        assert!(!stalled(scene, "running", 1, run));
        assert!(stalled(scene, "running", 2, recovery - 1) && !stalled(scene, "running", 2, 1), "{run}");
    }
}

#[test]
fn crashes_that_are_far_apart_or_long_ago_are_no_loop() {
    let scene = &mut streaming();
    assert!((1..5).all(|restarts| !stalled(scene, "running", restarts, 600)));
    assert!(!stalled(scene.restart(), "running", 4, 1) && !stalled(scene, "running", 5, 1));
}

#[test]
fn removing_the_capture_pod_from_the_spec_ends_the_report() {
    let scene = &mut streaming();
    assert!(!stalled(scene, "running", 1, 2) && stalled(scene, "waiting", 1, 1));
    let status = &scene.apply("orders", json!({"capture": null})).given().after(1).given().world.resources[0].status;
    assert!(status.says("Ready") && !status.says("Stalled"));
}

/// Ends the pod twice within minutes, and gives the reason of Ready once the third pod runs.
fn after_two_ends(status: Value) -> String {
    let scene = &mut streaming();
    for _ in 0..2 {
        let Pod { health, exits, .. } = Pod::new(&Default::default(), &json!({"status": status}));
        scene.pod("orders-capture", |pod| (pod.health, pod.exits) = (health, exits));
        scene.after(10).play();
        stalled(scene, "running", 0, 20);
    }
    scene.reason("orders", "Ready")
}

#[test]
fn evictions_are_no_crashes() {
    let killed = json!([{"name": "client", "restartCount": 0, "state": {"terminated": {"exitCode": 137}}}]);
    let disrupted = json!([{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]);
    assert_eq!(after_two_ends(json!({"phase": "Failed", "reason": "Evicted", "containerStatuses": killed})), "Running");
    assert_eq!(
        after_two_ends(json!({"phase": "Failed", "conditions": disrupted, "containerStatuses": killed})),
        "Running"
    );
    assert_eq!(after_two_ends(json!({"phase": "Failed", "containerStatuses": killed})), "CaptureFailing");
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
