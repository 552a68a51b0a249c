//! What some settings do to a real client.

use std::fs;

use serde_json::{Value, json};
use testkit::api::text;
use testkit::testbed::manifests::secret;

use super::{Shared, rig::Rig};

/// An awkward password, and a list that no variable can hold.
pub fn debezium_server(shared: &Shared) {
    const PASSWORD: &str = r"a$$b\$c${d}$(e) \&*:$";
    let rig = Rig::new(shared);
    rig.sim.ctl(&["password", "CDC", PASSWORD]);
    rig.server_apply(secret("cdc-user", "CDC", PASSWORD));
    rig.sim.ctl(&["table", "SALES", "订单$1"]);

    let mut service = rig.debezium_server("long");
    let missing = (0..2300).map(|number| format!("SALES.T{number:0>60}"));
    service["spec"]["scope"]["tables"] = missing.chain(["SALES.ORDERS".into(), "SALES.\"订单$1\"".into()]).collect();
    service["spec"]["allowFindings"] = json!(["TableExists"]);
    service["spec"]["serverName"] = json!("A$$B");
    rig.create(service);
    let file = rig.wait("the list is published", || {
        Some(rig.get("configmap", "debezium-ystream")?["data"]["debezium.properties"].as_str()?.to_owned())
    });
    let volume = rig.work_dir().join("debezium/ystream");
    let draft = volume.join("draft");
    let mount = fs::create_dir_all(&volume).and_then(|()| fs::write(&draft, file));
    mount.and_then(|()| fs::rename(draft, volume.join("debezium.properties"))).expect("there is room");

    rig.topics_equal(&["long"], &["SALES.ORDERS"]);
    // Debezium writes `_` for each sign that a topic's name cannot have.
    assert_eq!(
        [rig.topic("long", "SALES.___1").is_empty(), rig.topic("long", "SALES.CUSTOMERS").is_empty()],
        [false, true]
    );
    assert!(rig.sim.calls().iter().all(|call| call.error.is_none()));
    shared.passed("Debezium Server's preset, with dollar signs in the password and a list of 140 KiB");
}

pub fn key_only(shared: &Shared) {
    let rig = Rig::new(shared);
    rig.dba("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA (ALL) COLUMNS; ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS");
    rig.start_connector("keys", json!({}));
    rig.stalled("connect", "PreflightFailed");
    rig.edit("connect", json!({"allowFindings": ["KeyOnlyLogging"]}));
    rig.ready("connect");

    let is_wrong = |row: &Value| text(&row["DATA"]).starts_with("changed") && row["NOTE"].is_null();
    rig.within("an update arrives", || rig.topic("keys", "SALES.ORDERS").values().any(is_wrong));
    let lost = rig.lost("keys", "SALES.ORDERS", "SALES.ORDERS");
    assert!(!lost.is_empty() && lost.iter().all(|row| text(&row["DATA"]).starts_with("changed")), "{lost:?}");
    shared.passed("key-only logging is refused; if it is allowed, each UPDATE sets the other columns to null");
    shared.kafka.connect.ask("DELETE", "/keys").expect("it exists");
}

pub fn wrong_password(shared: &Shared) {
    let rig = Rig::new(shared);
    rig.start_connector("locked", json!({}));
    rig.topics_flow(&["locked"], "SALES.ORDERS");
    rig.sim.ctl(&["password", "CDC", "another"]);
    rig.edit("connect", json!({"parameters": {"parallelism": 2}}));
    let stall = rig.stalled("connect", "ConnectorFailing");
    assert!(stall.message.contains("refused the login") && stall.message.contains("YAS-02143"), "{stall:?}");
    let refused = || rig.sim.calls().iter().filter(|call| call.user == "CDC" && call.error.is_some()).count();
    rig.stays_for(std::time::Duration::from_secs(7), "no further login is tried", || refused() == 1);

    rig.sim.ctl(&["password", "CDC", "yasim"]);
    rig.annotate("yss", "connect", "retry", "1");
    rig.topics_equal(&["locked"], &["SALES.ORDERS"]);
    shared.passed("a refused login is not repeated, and nothing is lost meanwhile");
    shared.kafka.connect.ask("DELETE", "/locked").expect("it exists");
}
