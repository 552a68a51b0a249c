//! Who may attach to a service.

use serde_json::{Value, json};
use testkit::testbed::retention::birth;

use super::{POD, uid};
use crate::stage::*;

fn admitted(stage: &Stage, name: &str) -> [Value; 2] {
    [stage.ready(name)["connectUser"].take(), stage.stored(name).connect_user.into()]
}

#[test]
fn a_service_admits_only_the_user_of_its_secret_and_a_change_of_that_user_keeps_the_old_pod() {
    let stage = Stage::new("single", &[]);
    stage.dba("CREATE USER OTHER IDENTIFIED BY yasim; GRANT CONNECT, YSTREAM_CAPTURE, SELECT_CATALOG_ROLE TO OTHER");
    stage.stream("orders", json!({}));
    stage.stream("open", json!({"connectUser": "*"}));
    stage.run("plain", json!({}));
    assert_eq!(admitted(&stage, "orders"), ["CDC", "CDC"]);
    for name in ["open", "plain"] {
        assert_eq!(admitted(&stage, name), [json!("*"), Value::Null]);
    }

    let (pod, before) = (uid(&stage), stage.calls().len());
    stage.edit("orders", json!({"capture": {"credentialsSecret": {"name": "other"}}}));
    stage.create(secret("other", "OTHER", "yasim"));
    says(&stage.stalled("orders", "Conflict").message, &["CDC", "incarnation"]);
    stage.flows("orders");
    assert_eq!((uid(&stage), stage.trace(before)), (pod, vec![]));

    stage.edit("orders", json!({"incarnation": 2}));
    assert_eq!(admitted(&stage, "orders"), ["OTHER", "OTHER"]);
    stage.assert_no_overlap(POD);
}

#[test]
fn a_forced_apply_that_adds_a_connect_user_stalls_and_keeps_the_service() {
    let stage = Stage::new("single", &[]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let apply = |spec: Value| {
        std::fs::write(&file, service("orders", spec).to_string()).unwrap();
        stage.kubectl(&["apply", "--force", "--timeout=60s", "--filename", file.path().to_str().unwrap()]).unwrap();
    };
    apply(json!({}));
    stage.ready("orders");
    let (born, before) = (birth(&stage, "orders"), stage.calls().len());

    apply(json!({"connectUser": "CDC"}));
    says(&stage.stalled("orders", "Conflict").message, &["connectUser", "incarnation"]);
    stage.assert_quiet();
    assert_eq!(stage.trace(before), ["STOP@db-1"]);

    apply(json!({}));
    stage.ready("orders");
    assert_eq!(birth(&stage, "orders"), born);
    assert_eq!(stage.trace(before), ["STOP@db-1", "START@db-1"]);
}

#[test]
fn an_adopted_service_gets_a_connect_user_once_for_its_next_creation() {
    let stage = Stage::new("single", &[]);
    for call in ["CREATE('ORDERS', 'CDC')", "ADD_TABLES('ORDERS', 'SALES.ORDERS', NULL)", "START('ORDERS')"] {
        stage.by_hand("db-1", call);
    }
    assert_eq!(stage.run("orders", json!({"adopt": true}))["connectUser"], Value::Null);
    stage.edit("orders", json!({"connectUser": "CDC"}));
    stage.ready("orders");
    assert_eq!(stage.calls(), []);
    for user in [json!("HR"), Value::Null] {
        let refusal = stage.try_patch("yss", "orders", json!({"spec": {"connectUser": user}})).unwrap_err();
        says(&refusal, &["connectUser is set at creation"]);
    }

    stage.edit("orders", json!({"incarnation": 2}));
    assert_eq!(admitted(&stage, "orders"), ["CDC", "CDC"]);
}
