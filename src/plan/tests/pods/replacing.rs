//! What gives a service a new capture pod, how the old one ends, and what the new one's containers get.

use super::*;
use crate::{
    api::{RESTART, condition},
    plan::{
        children::{SecretFacts, Stamp},
        resource::Part,
        step::{Manifest, Step},
    },
};

/// Its pod is ending, with this grace period.
fn streaming_with_pod_grace(grace: i64) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().pod("orders-capture", |pod| pod.grace = Some(seconds(grace)));
    scene
}

#[test]
fn a_pod_whose_client_had_not_attached_is_replaced_or_removed_without_a_call() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().world.pods.clear();
    assert_eq!(pods_made(&mut scene), 1);
    assert_eq!(scene.apply("orders", json!({"capture": null})).reason("orders", "Ready"), "Running");
    assert!(scene.world.pods.is_empty());
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "");
}

#[test]
fn a_restart_is_not_repeated_by_a_new_leader_or_when_its_annotation_goes() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).apply("plain", json!({})).given();
    scene.annotate("orders", RESTART, "1").annotate("plain", RESTART, "1").play();
    scene.restart().meta("plain", |meta| meta.annotations.clear()).after(5).after(60);
    assert_eq!(pods_made(&mut scene), 1);
    assert_eq!([procedures_called(&mut scene, "ORDERS"), procedures_called(&mut scene, "PLAIN")], ["", "STOP START"]);
}

#[test]
fn a_config_map_costs_a_pod_only_under_restart_on_change_and_with_other_content() {
    for (restart_on_change, uid, content, new_pods) in
        [(false, "first", "new", 0), (true, "first", "new", 1), (true, "second", "old", 0), (true, "second", "new", 1)]
    {
        let container = json!({"image": "client", "envFrom": [{"configMapRef": {"name": "settings"}}]});
        let capture = json!({"restartOnChange": restart_on_change, "template": {"spec": {"containers": [container]}}});
        let settings = Part { kind: Kind::ConfigMap, object: key("settings"), key: None };
        let mut scene = Scene::single();
        scene.world.followed.insert(settings.clone(), Stamp::new(["first", "lease"], &json!("old")));
        scene.apply("orders", with_pod(json!({"capture": capture}))).given();

        scene.world.followed.insert(settings, Stamp::new([uid, "lease"], &json!(content)));
        assert_eq!(pods_made(scene.after(60)), new_pods, "{restart_on_change} {uid} {content}");
    }
}

/// The pod that would replace the present one.
fn next_pod(scene: &mut Scene) -> Value {
    scene.play().world.pods.clear();
    let mut steps = scene.plan().jobs.into_iter().flat_map(|job| job.steps);
    let pod = steps.find_map(|step| match step {
        Step::Create(_, Manifest::Pod(pod)) => Some(pod),
        _ => None,
    });
    pod.unwrap()
}

#[test]
fn of_several_containers_the_client_has_to_be_named_and_only_it_gets_the_login() {
    let spec = json!({"initContainers": [{"name": "setup"}], "containers": [{"name": "client"}, {"name": "logs"}]});
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({"capture": {"template": {"metadata": {"name": "mine"}, "spec": spec}}})));
    assert_says(&assert_stalled(&mut scene, "orders", "InvalidSpec"), &["capture.containers"]);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "");
    assert_eq!(pods_made(&mut scene), 0);

    let status = scene.apply("orders", json!({"capture": {"containers": ["client"]}})).status("orders");
    assert!(status.says("Ready"));
    assert_says(&status.warnings.join("\n"), &["metadata.name is ignored"]);

    let pod = next_pod(&mut scene);
    let has = |container: &Value| {
        let variables = container["env"].as_array().unwrap();
        ["YSTREAM_HOST", "YSTREAM_USER", "YSTREAM_PASSWORD"].map(|name| variables.iter().any(|it| it["name"] == name))
    };
    assert_eq!(pod["metadata"]["name"], "orders-capture");
    assert_eq!(has(&pod["spec"]["initContainers"][0]), [true, false, false]);
    assert_eq!(has(&pod["spec"]["containers"][0]), [true, true, true]);
    assert_eq!(has(&pod["spec"]["containers"][1]), [true, false, false]);
}

#[test]
fn the_wait_for_an_old_client_begins_when_its_pod_goes() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().row("db", "ORDERS", |row| row.status = Status::Running);
    scene.after(600).world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "new"])));
    assert!(!scene.after(119).play().text.contains(".STOP("), "{}", scene.text);
    assert!(scene.after(1).play().text.contains(".STOP("), "{}", scene.text);
}

#[test]
fn a_client_that_was_never_a_pod_of_ours_is_not_cut_off_for_the_first_pod() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().row("db", "ORDERS", |row| row.status = Status::Running);
    scene.given().apply("orders", with_pod(json!({}))).play();
    assert!(!scene.text.contains(".STOP("), "{}", scene.text);
    assert_eq!(scene.world.pods.len(), 1);
}

#[test]
fn a_drain_cuts_a_grace_period_short_only_if_it_is_above_the_limit() {
    for (grace, is_cut_short) in [(60, false), (61, true)] {
        let mut scene = streaming_with_pod_grace(grace);
        scene.maintain("m", json!({"operation": "Shutdown", "podGraceLimit": "1m"})).play();
        assert_eq!(scene.world.pods.is_empty(), is_cut_short, "{}", scene.text);
    }
}

#[test]
fn a_stop_says_how_to_end_a_pod_sooner_only_if_its_grace_period_is_above_five_minutes() {
    for (grace, has_advice) in [(300, false), (301, true)] {
        let mut scene = streaming_with_pod_grace(grace);
        let status = scene.apply("orders", json!({"state": "Stopped"})).after(1).status("orders");
        let message = &condition(&status.conditions, "Ready").unwrap().message;
        assert!(message.contains("waiting for pod orders-capture to end"), "{message}");
        assert_eq!(message.contains("kubectl delete pod orders-capture -n cdc"), has_advice, "{message}");
    }
}
