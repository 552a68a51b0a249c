//! Names and pod templates that cannot work, and the advice that each gets.

use serde_json::Value;

use super::{readouts::*, *};

#[test]
fn a_name_in_the_wrong_form_is_shown_the_right_one() {
    let table = |name: &str| json!({"scope": {"tables": [name]}});
    let schema = |name: &str| json!({"scope": {"tables": null, "schemas": [name]}});
    let many: Vec<_> = (0..5000).map(|number| format!("SALES.T{number:05}")).collect();
    for (spec, advice) in [
        (table("ORDERS"), ["scope.tables: 'ORDERS' has no schema", "like SALES.ORDERS"]),
        (table(r#""SALES.ORDERS""#), ["the table separately", r#"'"sales"."Order Items"'"#]),
        (table("SALES.*"), ["wildcard", "scope.clientFilter"]),
        (table("SALES.ORDERS, SALES.CUSTOMERS"), ["more than one name", "its own list entry"]),
        (table(&many.join(",")), ["more than one name", "SCHEMA.TABLE"]),
        (table("SALES.Order Items"), ["double quotes", "SCHEMA.TABLE"]),
        (table(""), ["empty name", "SCHEMA.TABLE"]),
        (schema("SALES.ORDERS"), ["scope.schemas: 'SALES.ORDERS' has a dot", "scope.tables"]),
        (schema("*"), ["wildcard", "scope.clientFilter"]),
        (json!({"connectUser": "a,b"}), ["connectUser: 'a,b'", "one name"]),
    ] {
        let mut scene = Scene::single();
        says(&stalled(scene.apply("orders", spec), "orders", "InvalidSpec"), &advice);
        assert_eq!(calls(&mut scene, "ORDERS"), "");
    }
}

/// A `capture` whose one container, `client`, has this field.
fn client_with(field: &str, value: Value) -> Value {
    json!({"template": {"spec": {"containers": [{"name": "client", "image": "client", field: value}]}}})
}

#[test]
fn a_capture_that_cannot_work_is_told_why_and_the_working_pod_stays() {
    let metadata = |value: Value| json!({"template": {"metadata": value}});
    for (capture, cause) in [
        (client_with("env", json!("x")), "env"),
        (client_with("env", json!([{"name": "YSTREAM_HOST", "value": "x"}])), "YSTREAM_HOST"),
        (json!({"containers": ["clinet"]}), "choose from: client"),
        (json!({"containers": ["a"]}), "names a"),
        (metadata(json!({"label": {"a": "b"}})), "unknown field label"),
        (metadata(json!({"labels": ["a=b"]})), "labels must be a map"),
        (metadata(json!("a")), "metadata must be a map"),
        (metadata(json!({"labels": {"a": 1}})), "put it in quotes"),
        (client_with("envFrom", json!([{"secretRef": {"name": "admin"}}])), "operator's own login"),
    ] {
        let mut scene = Scene::single();
        scene.apply("orders", with_pod(json!({"capture": client_with("env", json!([]))}))).given();
        says(&stalled(scene.apply("orders", json!({"capture": capture})), "orders", "InvalidSpec"), &[cause]);
        assert!(!scene.text.contains("job: "), "{}", scene.text);
    }
}

#[test]
fn a_list_that_is_too_long_for_a_variable_gets_a_warning_while_a_variable_reads_it() {
    let names: Vec<_> = (0..1100).map(|number| format!("S{number:059}.T{number:059}")).collect();
    let list = json!({"configMapKeyRef": {"name": "orders-ystream", "key": "table.include.list"}});
    let capture = client_with("env", json!([{"name": "TABLES", "valueFrom": list}]));
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({"preflight": "Warn", "scope": {"tables": names}, "capture": capture})));
    says(&scene.status("orders").warnings.join("\n"), &["above 128 KiB"]);

    let status = scene.apply("orders", json!({"capture": client_with("env", json!([]))})).status("orders");
    assert!(status.says("Ready") && !status.warnings.join("\n").contains("KiB"), "{:?}", status.warnings);
}
