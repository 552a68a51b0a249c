//! What a release leaves in a cluster, and every later one has to read the same way.

use serde_json::{Value, json};

use super::{
    children::{Names, Pin, PodPlan},
    ledger::Ledger,
    resource::Resource,
    world::SecretFacts,
};
use crate::{
    api::{Key, Kind, Meta, Object},
    yashan::names::Scn,
};

/// A later release may add fields, and may lose or change none.
#[track_caller]
fn assert_kept(stored: &Value, now: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| assert_kept(it, &now[name], &format!("{path}.{name}")))
        }
        _ => assert_eq!(stored, now, "{path}"),
    }
}

#[test]
fn a_ledger_of_format_1_opens_whole() {
    let stored = std::fs::read_to_string("tests/stored/ledger-1.json").unwrap();
    let written = Ledger::parse(&stored).unwrap().print().unwrap();
    assert_kept(&serde_json::from_str(&stored).unwrap(), &serde_json::from_str(&written).unwrap(), "");
}

#[test]
fn a_ledger_of_a_newer_format_is_refused() {
    assert_eq!(Ledger::parse(r#"{"format": 2}"#).unwrap_err(), "it has format 2, which needs a newer operator");
}

/// If one of these changed, an upgrade would restart every capture pod or lose a service.
#[test]
fn digests_and_derived_names_are_the_same_in_every_release() {
    let key = Key::new("cdc", format!("1.{}", "orders-".repeat(9) + "all"));
    let meta = json!({"namespace": key.namespace, "name": key.name, "uid": "1"});
    let spec = json!({
        "databaseRef": {"name": "prod"},
        "scope": {"allTables": true},
        "capture": {"credentialsSecret": {"name": "cdc"}, "template": {"spec": {"containers": [{"image": "client"}]}}},
    });
    let meta = Meta::new(Kind::Service, &serde_json::from_value(meta).unwrap());
    let resource = &Resource::new(Object::parse(meta, &json!({"spec": spec})).unwrap());
    let instance = json!({"name": "db-1", "host": "db-1.example.com", "scheduling": {"nodeSelector": {"zone": "a"}}});
    let instance = &serde_json::from_value(instance).unwrap();
    let pin = Pin { resource, instance, database_name: "yashandb", incarnation: 1, start_scn: Scn(7) };
    let secret = SecretFacts::new("2", ["CDC", "password"]);
    let pod = PodPlan::new(&pin, resource.spec.capture.as_ref().unwrap(), &secret, &key.sibling("admin")).unwrap();
    assert_eq!([pin.digest(), pod.template], ["d22c0ea73017db11", "8fe1f7f66a0574cb"]);
    assert_eq!(
        [resource.name.0.clone(), Names::of(&key).service.name],
        [
            "CDC_1_ORDERS_ORDERS_ORDERS_ORDERS_ORDERS_ORDERS_ORDERS_65EE9410",
            "s-1-orders-orders-orders-orders-orders-orders-dfc35c5c-ystream"
        ]
    );
}
