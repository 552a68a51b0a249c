//! A `table.include.list` that is too long for a variable, or for its ConfigMap.

use super::*;
use crate::plan::{
    include_list::{self, INCLUDE_LIST, LIST_BYTES},
    resource::Resource,
};

/// The longest list that is given to a variable without a warning.
const VARIABLE_BYTES: usize = (128 << 10) - 1000;

/// A spec whose pod gets this key of a ConfigMap as a variable.
fn with_variable(config_map: &str, key: &str) -> Value {
    let variable = json!({"name": "TABLES", "valueFrom": {"configMapKeyRef": {"name": config_map, "key": key}}});
    with_pod(json!({"capture": {"template": {"spec": {"containers": [{"image": "client", "env": [variable]}]}}}}))
}

fn with_list_as_variable() -> Value {
    with_variable("orders-ystream", INCLUDE_LIST)
}

fn with_list_as_file() -> Value {
    let volume = json!({"name": "settings", "configMap": {"name": "orders-ystream"}});
    with_pod(json!({"capture": {"template": {"spec": {"volumes": [volume]}}}}))
}

fn refusal(resource: &Resource, list_bytes: usize) -> Option<String> {
    include_list::check(&resource.spec, &resource.children, list_bytes).err()
}

fn warning(resource: &Resource, list_bytes: usize) -> Option<String> {
    include_list::warning(&resource.spec, &resource.children, list_bytes)
}

#[test]
fn a_pod_that_reads_the_list_is_refused_if_the_config_map_cannot_hold_it() {
    for reader in [with_list_as_variable(), with_list_as_file()].map(resource_with) {
        assert_eq!(refusal(&reader, LIST_BYTES), None);
        let refusal = refusal(&reader, LIST_BYTES + 1).unwrap();
        assert!(refusal.starts_with("capture.template reads table.include.list from ConfigMap orders-ystream"));
    }
}

#[test]
fn a_resource_whose_pod_does_not_read_the_list_is_only_warned_that_the_key_is_missing() {
    let another_key = with_variable("orders-ystream", "YSTREAM_HOST");
    let a_list_of_its_own = with_variable("my-settings", INCLUDE_LIST);
    for resource in [json!({}), with_pod(json!({})), another_key, a_list_of_its_own].map(resource_with) {
        assert_eq!(warning(&resource, LIST_BYTES), None);
        assert_eq!(refusal(&resource, LIST_BYTES + 1), None);
        let warning = warning(&resource, LIST_BYTES + 1).unwrap();
        assert!(warning.starts_with("ConfigMap orders-ystream has no key table.include.list"), "{warning}");
    }
}

#[test]
fn a_list_that_is_too_long_for_a_variable_may_still_be_read_as_a_file() {
    let as_variable = resource_with(with_list_as_variable());
    assert_eq!(warning(&as_variable, VARIABLE_BYTES), None);
    assert!(warning(&as_variable, VARIABLE_BYTES + 1).unwrap().contains("Mount ConfigMap orders-ystream as a volume"));
    assert_eq!(warning(&resource_with(with_list_as_file()), VARIABLE_BYTES + 1), None);
}

#[test]
fn the_status_warns_of_a_scope_whose_list_no_variable_can_hold() {
    // Each `$` takes four bytes in the list, so a few hundred tables are enough.
    let names: Vec<_> = (0..600).map(|number| format!("SALES.T{number:04}{}", "$".repeat(59))).collect();
    let mut scene = Scene::single();
    scene.apply("orders", with_list_as_variable()).apply("orders", json!({"state": "Stopped"}));
    assert!(scene.status("orders").warnings.is_empty());

    let warnings = &scene.apply("orders", json!({"scope": {"tables": names}})).status("orders").warnings;
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].starts_with("capture.template puts table.include.list into a variable"), "{warnings:?}");
}

#[test]
fn the_heartbeat_table_does_not_cost_a_list_its_place_in_the_config_map() {
    let heartbeat: crate::yashan::names::TableName = format!("CDC.H{}", "$".repeat(60)).parse().unwrap();
    let filter = Default::default();
    let scope_of = |count: usize| Scope {
        tables: (0..count).map(|number| format!("S.T{number:05}{}", "X".repeat(50)).parse().unwrap()).collect(),
        ..Scope::default()
    };
    let [some, one_more] = [5000, 5001].map(|count| include_list::bytes(&scope_of(count), &filter));
    let most = 5000 + (LIST_BYTES - some) / (one_more - some);
    for (count, is_stored) in [(most, true), (most + 1, false)] {
        let mut scope = scope_of(count);
        assert_eq!(include_list::bytes(&scope, &filter) <= LIST_BYTES, is_stored);
        scope.tables.extend([heartbeat.clone()]);
        let list = include_list::IncludeList { scope: &scope, filter: &filter, heartbeat: Some(&heartbeat) };
        assert!(list.text().len() > LIST_BYTES);
        assert_eq!(list.stored_text().is_some(), is_stored);
    }
}
