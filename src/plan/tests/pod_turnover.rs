//! What gives a service a new capture pod, what does not, and what that pod's containers get.

use serde_json::Value;

use super::{readouts::*, *};
use crate::{
    api::RESTART,
    plan::{
        children::Stamp,
        resource::Part,
        step::{Manifest, Step},
    },
};

#[test]
fn a_pod_whose_client_had_not_attached_is_replaced_or_removed_without_a_call() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().world.pods.clear();
    assert_eq!(pods_made(&mut scene), 1);
    assert_eq!(scene.apply("orders", json!({"capture": null})).reason("orders", "Ready"), "Running");
    assert!(scene.world.pods.is_empty());
    assert_eq!(calls(&mut scene, "ORDERS"), "");
}

#[test]
fn a_restart_is_not_repeated_by_a_new_leader_or_when_its_annotation_goes() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).apply("plain", json!({})).given();
    scene.annotate("orders", RESTART, "1").annotate("plain", RESTART, "1").play();
    scene.restart().meta("plain", |meta| meta.annotations.clear()).after(5).after(60);
    assert_eq!(pods_made(&mut scene), 1);
    assert_eq!([calls(&mut scene, "ORDERS"), calls(&mut scene, "PLAIN")], ["", "STOP START"]);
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
    says(&stalled(&mut scene, "orders", "InvalidSpec"), &["capture.containers"]);
    assert_eq!(calls(&mut scene, "ORDERS"), "");
    assert_eq!(pods_made(&mut scene), 0);

    let status = scene.apply("orders", json!({"capture": {"containers": ["client"]}})).status("orders");
    assert!(status.says("Ready"));
    says(&status.warnings.join("\n"), &["metadata.name is ignored"]);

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
