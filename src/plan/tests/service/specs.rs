//! What a YStreamService's spec and annotations are taken to mean, and the advice for those that cannot work.

use super::*;
use crate::{
    api::MOVE_TO,
    plan::{ledger::Ledger, names::Names, resource::FILTER_BYTES},
};

fn sidecar(image: &str) -> Value {
    let containers = json!([{"name": "client", "image": image}, {"name": "proxy", "image": "proxy"}]);
    with_pod(json!({"capture": {"template": {"spec": {"containers": containers}}}}))
}

#[test]
fn move_to_takes_only_what_can_be_the_name_of_a_resource() {
    let target = |text: &str| {
        let mut resource = resource_with(json!({}));
        resource.meta.annotations.insert(MOVE_TO.into(), text.into());
        resource.move_to().unwrap().ok()
    };
    let longest = format!("{}/{}", "n".repeat(63), "r".repeat(253));
    for text in ["sales", "team/sales", "team-2/sales.v2", &longest] {
        assert_eq!(target(text), Some(key(text)), "{text}");
    }
    let long_namespace = format!("n{longest}");
    let long_name = format!("{longest}r");
    for text in ["", "team/", "/sales", "Team/sales", "team/SALES", "team/sales/x", &long_namespace, &long_name] {
        assert_eq!(target(text), None, "{text}");
    }
}

#[test]
fn restart_on_change_follows_a_hundred_references_and_no_more() {
    let problem = |count: usize| {
        let reads: Vec<_> = (0..count).map(|it| json!({"configMapRef": {"name": format!("settings-{it}")}})).collect();
        let template = json!({"spec": {"containers": [{"image": "client", "envFrom": reads}]}});
        resource_with(with_pod(json!({"capture": {"restartOnChange": true, "template": template}}))).wanted.err()
    };
    assert_eq!(problem(100), None);
    assert!(problem(101).unwrap().contains("at most 100 references"));
}

#[test]
fn a_filter_may_fill_its_room_to_the_last_byte() {
    let wanted = |extra_bytes: usize| {
        let mut patterns: Vec<_> = (100..200).map(|number| format!("SALES.T{number}*")).collect();
        for byte in 0..extra_bytes {
            patterns[byte % 100].push('X');
        }
        resource_with(json!({"scope": {"clientFilter": {"exclude": patterns}}})).wanted
    };
    let room = FILTER_BYTES - json!(wanted(0).unwrap().filter.ignoring_case()).to_string().len();
    assert!(wanted(room).is_ok());
    assert!(wanted(room + 1).unwrap_err().contains("takes 2049 bytes, and may take 2048"));
}

#[test]
fn a_resource_without_server_name_does_not_inherit_the_one_that_an_earlier_namesake_gave() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"serverName": "CHOSEN", "deletionPolicy": "Retain"})).given().delete("orders").given();
    scene.apply("orders", json!({"serverName": null}));
    assert_eq!(scene.status("orders").server_name, Some(Names::default_server(&key("orders")).0));
}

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
        assert_says(&assert_stalled(scene.apply("orders", spec), "orders", "InvalidSpec"), &advice);
        assert_eq!(procedures_called(&mut scene, "ORDERS"), "");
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
        assert_says(
            &assert_stalled(scene.apply("orders", json!({"capture": capture})), "orders", "InvalidSpec"),
            &[cause],
        );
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
    assert_says(&scene.status("orders").warnings.join("\n"), &["above 128 KiB"]);

    let status = scene.apply("orders", json!({"capture": client_with("env", json!([]))})).status("orders");
    assert!(status.says("Ready") && !status.warnings.join("\n").contains("KiB"), "{:?}", status.warnings);
}

#[test]
fn a_template_with_several_containers_must_name_its_client() {
    let mut scene = Scene::single();
    assert_eq!(scene.apply("orders", sidecar("client")).reason("orders", "Ready"), "InvalidSpec");
    assert!(!has_service_on_record(&mut scene));
    scene.apply("orders", json!({"capture": {"containers": ["client"]}}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn such_a_template_from_an_earlier_release_gets_its_pods_until_it_is_edited() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).play();
    let stored = scene.ledger().print().unwrap().replace(r#""format":3"#, r#""format":2"#);
    *scene.ledger() = Ledger::parse(&stored).unwrap();
    assert_eq!(scene.apply("orders", sidecar("client")).restart().reason("orders", "Ready"), "Running");
    scene.world.pods.clear();
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    golden!(scene.given().apply("orders", sidecar("newer")));
}
