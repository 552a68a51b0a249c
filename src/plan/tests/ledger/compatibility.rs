//! What a release leaves in a cluster, and every later one has to read the same way.

use super::*;
use crate::{
    api::{Key, Meta, Object},
    plan::{
        children::{Pin, PodPlan, SecretFacts},
        ledger::Ledger,
        names::Names,
        resource::Resource,
    },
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

fn stored_sample(name: &str) -> String {
    std::fs::read_to_string(format!("tests/stored/{name}.json")).unwrap()
}

fn printed(text: &str) -> Value {
    serde_json::from_str(&Ledger::parse(text).unwrap().print().unwrap()).unwrap()
}

/// The samples of formats 1 and 2 are the same ledger. Its failover becomes a gap.
#[test]
fn a_ledger_of_each_format_opens_whole() {
    let mut expected: Value = serde_json::from_str(&stored_sample("ledger-2")).unwrap();
    expected["format"] = json!(3);
    let claim = expected["claims"]["CDC_ORDERS"].as_object_mut().unwrap();
    assert_eq!(claim.remove("failover").unwrap()["lost"], true);
    let gap = json!({"id": 1, "loss": "RedoLost", "tables": ["*.*"], "more": 0, "from": "0", "to": null});
    claim.insert("gaps".into(), json!({"open": [gap], "lastId": 1}));
    for name in ["ledger-1", "ledger-2"] {
        assert_kept(&expected, &printed(&stored_sample(name)), name);
    }
    assert_kept(
        &serde_json::from_str(&stored_sample("ledger-3")).unwrap(),
        &printed(&stored_sample("ledger-3")),
        "ledger-3",
    );
}

/// The sample sets every field, so some hide others.
#[test]
fn each_state_of_format_1_becomes_its_own() {
    let mut old: Value = serde_json::from_str(&stored_sample("ledger-1")).unwrap();
    let cleared = [("services", "end"), ("services", "proven"), ("services", "invalidStart"), ("services", "testing")];
    let more = [
        ("usage", "forced"),
        ("usage", "forcing"),
        ("usage", "resumeOn"),
        ("services", "start"),
        ("services", "identity"),
    ];
    let states = cleared.into_iter().chain(more).map(|(part, field)| {
        old[part]["CDC_ORDERS"].as_object_mut().unwrap().remove(field);
        let new = Ledger::parse(&old.to_string()).unwrap();
        let (claim, service) = (new.claims.values().next().unwrap(), new.services.values().next().unwrap());
        let parts = json!([claim.life, claim.start_point, service.run, service.instance, service.resume]);
        format!("without {field}: {parts}\n")
    });
    in_snapshot_folder!(insta::assert_snapshot!(states.collect::<String>()));
}

#[test]
fn a_ledger_of_a_newer_format_is_refused() {
    assert_eq!(Ledger::parse(r#"{"format": 0}"#).unwrap_err(), "it has no known format");
    assert_eq!(Ledger::parse(r#"{"format": 4}"#).unwrap_err(), "it has format 4, which needs a newer operator");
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
    let pin = Pin {
        resource,
        instance,
        database_name: "yashandb",
        incarnation: 1,
        start_scn: Scn(7),
        filter: &Default::default(),
        list_by_file: false,
    };
    let secret = SecretFacts::new(["2", "lease"], ["CDC", "password"]);
    let pod = PodPlan::new(&pin, resource.spec.capture.as_ref().unwrap(), &secret, &Default::default()).unwrap();
    assert_eq!([pin.digest(), pod.template.clone()], ["d22c0ea73017db11", "8fe1f7f66a0574cb"]);
    assert_eq!(
        [resource.name.0.clone(), Names::of(&key).service.name],
        [
            "CDC_1_ORDERS_ORDERS_ORDERS_ORDERS_ORDERS_ORDERS_ORDERS_65EE9410",
            "s-1-orders-orders-orders-orders-orders-orders-dfc35c5c-ystream"
        ]
    );
}
