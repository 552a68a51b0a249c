//! What a YStreamService's spec and annotations are taken to mean, up to their limits.

use serde_json::Value;

use super::*;
use crate::{
    api::MOVE_TO,
    plan::{
        names::Names,
        resource::{FILTER_BYTES, Resource},
    },
    yashan::dictionary::Transaction,
};

fn resource(spec: Value) -> Resource {
    Resource::clone(&Scene::single().apply("orders", spec).world.resources[0])
}

#[test]
fn move_to_takes_only_what_can_be_the_name_of_a_resource() {
    let target = |text: &str| {
        let mut resource = resource(json!({}));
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
        resource(with_pod(json!({"capture": {"restartOnChange": true, "template": template}}))).wanted.err()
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
        resource(json!({"scope": {"clientFilter": {"exclude": patterns}}})).wanted
    };
    let room = FILTER_BYTES - json!(wanted(0).unwrap().filter).to_string().len();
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
fn a_client_waits_for_transactions_that_cannot_be_read_unless_the_spec_does_without_that_check() {
    let cases =
        [(json!({}), false), (json!({"preflight": "Warn"}), true), (json!({"allowFindings": ["NotChecked"]}), true)];
    for (spec, gets_pod) in cases {
        let mut scene = Scene::single();
        scene.dictionary.transactions = Ok(vec![Transaction { began: scn_after(-1), session: "41".into() }]);
        scene.after(1).apply("orders", with_pod(spec.clone())).given();
        assert!(scene.world.pods.is_empty());

        scene.dictionary.transactions = Err(yas(2012, "no such view"));
        assert_eq!(scene.later(10).play().world.pods.contains_key(&key("orders-capture")), gets_pod, "{spec}");
    }
}
