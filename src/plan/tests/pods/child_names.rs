//! The names of the children, whose a child is, and what happens when another resource has one of the same name.

use std::sync::Arc;

use super::*;
use crate::{
    api::Key,
    plan::{
        children::{Child, owner},
        names::Names,
    },
};

/// The owner of an object with these labels and owner references.
fn owner_of(name: &str, labels: Value, references: Value) -> Option<String> {
    let metadata = json!({"name": name, "namespace": "cdc", "labels": labels, "ownerReferences": references});
    owner(&serde_json::from_value(metadata).unwrap())
}

fn our_labels(service: &str) -> Value {
    json!({"ystream.dev/managed": "true", "ystream.dev/service": service})
}

fn reference(kind: &str, name: &str, is_controller: bool) -> Value {
    json!([{"apiVersion": "v1", "kind": kind, "name": name, "uid": "uid", "controller": is_controller}])
}

#[test]
fn an_owner_reference_comes_before_the_labels() {
    assert_eq!(owner_of(POD, our_labels("orders"), reference("YStreamService", "other", true)).unwrap(), "other");
}

#[test]
fn a_restored_child_with_no_owner_reference_is_known_by_its_labels_and_its_name() {
    for name in [POD, PUBLISHED] {
        assert_eq!(owner_of(name, our_labels("orders"), json!([])).unwrap(), "orders");
    }
}

#[test]
fn a_restored_child_is_known_though_its_owners_name_is_too_long_for_a_label() {
    let long = "a".repeat(100);
    let names = Names::of(&key(&long));
    assert_ne!(names.label, long);
    assert_eq!(owner_of(&names.pod.name, our_labels(&names.label), json!([])), Some(long));
}

#[test]
fn an_object_whose_labels_and_name_do_not_agree_is_nobodys_child() {
    assert_eq!(owner_of("orders-copy", our_labels("orders"), json!([])), None);
    assert_eq!(owner_of(POD, our_labels("items"), json!([])), None);
    assert_eq!(owner_of(POD, json!({"ystream.dev/service": "orders"}), json!([])), None);
}

#[test]
fn our_labels_do_not_count_on_an_object_that_has_another_controller() {
    assert_eq!(owner_of(POD, our_labels("orders"), reference("ReplicaSet", "theirs", true)), None);
    assert_eq!(owner_of(POD, our_labels("orders"), reference("ReplicaSet", "theirs", false)).unwrap(), "orders");
}

/// A scene in which the YStreamService `other` has a child with the name that `orders` would give to its own.
fn with_name_taken(kind: Kind) -> Scene {
    let mut earlier = Scene::single();
    earlier.apply("orders", with_pod(json!({}))).given();
    let mut scene = Scene::single();
    if kind == Kind::Pod {
        scene.world.pods = earlier.world.pods;
        scene.pod(POD, |pod| (pod.owner, pod.service) = (Some("other".into()), "OTHER".into()));
    } else {
        scene.world.children = earlier.world.children;
        scene.world.children.retain(|(own_kind, _), _| *own_kind == kind);
        give_away(&mut scene, kind);
    }
    scene
}

fn give_away(scene: &mut Scene, kind: Kind) {
    let child = scene.world.children.get_mut(&(kind, key(PUBLISHED))).unwrap();
    *child = Arc::new(Child { id: child.id.clone(), owner: Some("other".into()), ..**child });
}

#[test]
fn no_service_is_created_while_another_resource_has_the_name_of_one_of_its_children() {
    for (kind, child) in [
        (Kind::Pod, "Pod cdc/orders-capture"),
        (Kind::ConfigMap, "ConfigMap cdc/orders-ystream"),
        (Kind::DnsService, "Service cdc/orders-ystream"),
    ] {
        let mut scene = with_name_taken(kind);
        let told = ready_reason_and_message(scene.apply("orders", with_pod(json!({}))), "orders");
        assert!(told.starts_with(&format!("Conflict: {child} belongs to YStreamService other")), "{told}");
        assert!(told.contains("rename one of the two resources"), "{told}");
        assert_eq!(scene.world.views["db-1"].as_ref().unwrap().rows().count(), 0);
    }
}

#[test]
fn a_resource_that_wants_no_pod_leaves_the_pod_of_another_alone() {
    let mut scene = with_name_taken(Kind::Pod);
    assert_eq!(scene.apply("orders", json!({})).reason("orders", "Ready"), "Running");
    assert!(scene.world.pods.contains_key(&key(POD)));
}

#[test]
fn a_resource_that_wants_no_kubernetes_service_leaves_that_of_another_alone() {
    let mut scene = with_name_taken(Kind::DnsService);
    assert_eq!(scene.apply("orders", json!({"children": {"service": false}})).reason("orders", "Ready"), "Running");
    assert!(scene.world.children.contains_key(&(Kind::DnsService, key(PUBLISHED))));
}

#[test]
fn a_started_service_gets_its_pod_without_its_kubernetes_service_but_not_without_its_config_map() {
    for (kind, gets_pod) in [(Kind::DnsService, true), (Kind::ConfigMap, false)] {
        let mut scene = Scene::single();
        give_away(scene.apply("orders", json!({})).given(), kind);
        assert_eq!(scene.apply("orders", with_pod(json!({}))).reason("orders", "Ready"), "Conflict");
        assert_eq!(scene.world.pods.contains_key(&key(POD)), gets_pod, "{kind}");
    }
}

#[test]
fn a_default_server_name_is_shortened_only_above_64_bytes() {
    let server_name = |letters| Names::default_server(&Key::new("cdc", "a".repeat(letters))).0;
    assert_eq!(server_name(60), format!("CDC_{}", "A".repeat(60)));
    assert_eq!(server_name(61).len(), 64);
    assert_ne!(server_name(61), server_name(60));
}

#[test]
fn the_name_of_a_dns_service_starts_with_a_letter_and_has_no_dot() {
    for (resource, beginning) in [("orders.v2", "orders-v2-"), ("2nd", "s-2nd-"), ("2.orders", "s-2-orders-")] {
        let service = Names::of(&Key::new("cdc", resource)).service.name;
        assert!(service.starts_with(beginning) && service.ends_with("-ystream"), "{service}");
    }
}

#[test]
fn resources_that_differ_only_in_a_dot_get_different_dns_services() {
    let service = |resource| Names::of(&Key::new("cdc", resource)).service;
    assert_ne!(service("orders.v2"), service("orders-v2"));
}
