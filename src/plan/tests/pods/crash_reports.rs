//! Which exits make a crash loop, what its report says, and what clears that report.

use super::*;
use crate::{api::RESTART, plan::children::Pod};

fn exit() -> Value {
    json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
}

/// The status of a pod whose client runs.
fn status_running(restarts: i32) -> Value {
    let last = if restarts > 0 { exit() } else { json!({}) };
    let client = json!({"name": "client", "restartCount": restarts, "state": {"running": {}}, "lastState": last});
    json!({"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [client]})
}

/// The status of a pod whose client has exited once more than it was restarted.
fn status_backing_off(restarts: i32) -> Value {
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    json!({"containerStatuses": [{"name": "client", "restartCount": restarts, "state": state, "lastState": exit()}]})
}

/// The status of a pod that has ended with no exit of a container.
fn refused_by_its_node() -> Value {
    json!({"phase": "Failed", "reason": "OutOfmemory"})
}

/// Gives the capture pod this status, and returns the reason of Ready.
fn reason_with_pod_status(scene: &mut Scene, status: Value) -> String {
    let Pod { health, exits, .. } = Pod::new(&Default::default(), &json!({"status": status}));
    scene.pod("orders-capture", |pod| (pod.health, pod.exits) = (health, exits)).reason("orders", "Ready")
}

/// The client has crashed twice in one pod, and runs again.
fn loop_of_containers() -> Scene {
    let mut scene = streaming();
    assert_eq!(reason_with_pod_status(&mut scene, status_running(1)), "Running");
    assert_eq!(reason_with_pod_status(&mut scene, status_running(2)), "CaptureFailing");
    scene
}

/// Two pods have ended, and the second is not yet replaced.
fn loop_of_pods() -> Scene {
    let mut scene = streaming();
    reason_with_pod_status(&mut scene, refused_by_its_node());
    assert_eq!(scene.after(10).reason("orders", "Ready"), "Running");
    reason_with_pod_status(&mut scene, refused_by_its_node());
    assert!(scene.status("orders").says("Stalled"));
    scene
}

#[test]
fn a_back_off_is_a_loop_at_once_only_if_several_exits_went_unseen() {
    assert_eq!(reason_with_pod_status(&mut streaming(), status_backing_off(0)), "PodStarting");
    assert_eq!(reason_with_pod_status(&mut streaming(), status_backing_off(1)), "CaptureFailing");
}

#[test]
fn an_exit_of_long_ago_does_not_make_the_next_back_off_a_loop() {
    let mut scene = streaming();
    reason_with_pod_status(&mut scene, status_running(1));
    assert_eq!(reason_with_pod_status(scene.after(600).play(), status_backing_off(1)), "PodStarting");
}

#[test]
fn containers_that_exit_together_are_one_crash() {
    let both = ["client", "proxy"].map(|name| json!({"name": name, "state": exit()}));
    assert_eq!(reason_with_pod_status(&mut streaming(), json!({"containerStatuses": both})), "PodStarting");
}

#[test]
fn the_run_before_the_first_crash_does_not_lengthen_the_recovery() {
    let mut scene = streaming();
    reason_with_pod_status(scene.after(500), status_running(1));
    reason_with_pod_status(scene.after(2), status_running(2));
    assert_eq!(scene.after(29).reason("orders", "Ready"), "CaptureFailing");
    assert_eq!(scene.after(1).reason("orders", "Ready"), "Running");
}

/// Kubernetes may lose the count of restarts when a node restarts.
#[test]
fn the_time_that_a_client_is_down_is_no_recovery_even_if_its_restarts_are_counted_from_zero_again() {
    let mut scene = loop_of_containers();
    reason_with_pod_status(&mut scene, status_backing_off(0));
    assert_eq!(reason_with_pod_status(scene.after(300), status_running(1)), "CaptureFailing");
}

#[test]
fn a_crash_of_the_next_pod_counts_though_that_pod_is_ready_when_it_is_first_seen() {
    let mut scene = streaming();
    reason_with_pod_status(&mut scene, refused_by_its_node());
    scene.slow = Some(StepKind::Write(Kind::Pod));
    assert_eq!(reason_with_pod_status(scene.after(10).release(), status_running(1)), "CaptureFailing");
}

#[test]
fn the_report_names_the_last_exit_also_under_a_new_leader() {
    let mut scene = loop_of_containers();
    let expected = "pod orders-capture keeps failing: container client exited with code 137 (OOMKilled). See: kubectl \
                    logs -n cdc orders-capture --all-containers, and kubectl describe pod -n cdc orders-capture";
    assert_eq!(ready_message(&mut scene, "orders"), expected);
    assert_eq!(ready_message(scene.restart(), "orders"), expected);
}

#[test]
fn the_report_says_how_the_last_pod_ended_while_the_next_pod_runs() {
    let told = ready_message(loop_of_pods().after(10), "orders");
    assert!(told.contains("keeps failing: it has ended (OutOfmemory)."), "{told}");
}

#[test]
fn a_new_leader_knows_of_one_recent_crash_and_reports_the_second() {
    let mut scene = streaming();
    reason_with_pod_status(&mut scene, status_running(1));
    assert_eq!(scene.restart().reason("orders", "Ready"), "Running");
    assert_eq!(reason_with_pod_status(scene.after(5), status_running(2)), "CaptureFailing");
}

#[test]
fn a_new_leader_does_not_take_a_pod_that_could_not_start_for_a_crash_loop() {
    let mut scene = streaming();
    let no_image = json!({"name": "client", "state": {"waiting": {"reason": "ErrImagePull"}}});
    assert_eq!(reason_with_pod_status(&mut scene, json!({"containerStatuses": [no_image]})), "CaptureFailing");
    assert_eq!(reason_with_pod_status(scene.restart(), status_running(0)), "Running");
}

#[test]
fn an_edit_or_a_restart_clears_the_report_of_pods_that_keep_ending() {
    let new_image = json!({"capture": {"template": {"spec": {"containers": [{"image": "client:2"}]}}}});
    assert_eq!(loop_of_pods().apply("orders", new_image).reason("orders", "Ready"), "Running");
    assert_eq!(loop_of_pods().annotate("orders", RESTART, "1").reason("orders", "Ready"), "Running");
    assert_eq!(loop_of_pods().after(10).reason("orders", "Ready"), "CaptureFailing");
}

#[test]
fn a_restart_clears_the_report_before_the_new_pod_exists() {
    let mut scene = loop_of_containers();
    scene.annotate("orders", RESTART, "1").slow = Some(StepKind::Delete);
    scene.release().slow = Some(StepKind::Write(Kind::Pod));
    assert!(!scene.after(5).status("orders").says("Stalled"));
    assert!(scene.world.pods.is_empty());
}

#[test]
fn pods_that_kept_ending_are_forgotten_once_the_spec_wants_no_pod() {
    assert_eq!(loop_of_pods().apply("orders", json!({"capture": null})).reason("orders", "Ready"), "Running");

    let mut scene = loop_of_pods();
    scene.apply("orders", json!({"state": "Stopped"})).given().apply("orders", json!({"state": "Running"}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_loop_is_reported_after_kubernetes_has_begun_to_count_restarts_from_zero() {
    let mut scene = streaming();
    reason_with_pod_status(&mut scene, status_running(10));
    assert_eq!(reason_with_pod_status(scene.after(700).play(), status_running(0)), "Running");
    reason_with_pod_status(scene.after(5), status_running(1));
    assert_eq!(reason_with_pod_status(scene.after(5), status_running(2)), "CaptureFailing");
}

#[test]
fn two_containers_that_back_off_after_one_exit_each_are_no_loop() {
    let mut status = status_backing_off(0);
    let mut second = status["containerStatuses"][0].clone();
    second["name"] = json!("second");
    status["containerStatuses"].as_array_mut().unwrap().push(second);
    assert_eq!(reason_with_pod_status(&mut streaming(), status), "PodStarting");
}
