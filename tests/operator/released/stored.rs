//! The resources and the ledger that each release left in a cluster, put back around a simulated database.
//!
//! `tests/stored/objects-<commit>.json` has a service ORDERS that streams, a retained service KEPT, and a finished
//! switchover. `cargo xtask upgrade` tests many more states, from the last release only.

use regex::Regex;
use serde_json::{Value, json};
use testkit::{
    api::{items, text},
    testbed::{Bed, Site, retention::listed_as},
};

use super::read;
use crate::stage::OPERATOR;

#[test]
fn what_07128eb_stored_is_carried_on_with_no_call() {
    carry_on("07128eb");
}

#[test]
fn what_4ae6b2f_stored_is_carried_on_with_no_call() {
    carry_on("4ae6b2f");
}

fn carry_on(commit: &str) {
    let site = Site::new(Bed::new(), "standby", &[]);
    for name in ["ORDERS", "KEPT"] {
        site.by_hand("db-1", &format!("CREATE('{name}')"));
        site.by_hand("db-1", &format!("ADD_TABLES('{name}', 'SALES.ORDERS', NULL)"));
    }
    site.by_hand("db-1", "SET_PARAMETER('ORDERS', 'CHECKPOINT_INTERVAL', '1')");
    for call in ["START('ORDERS')", "START('KEPT')", "STOP('KEPT')"] {
        site.by_hand("db-1", call);
    }
    restore(&site, &translated(&site, &read(&format!("tests/stored/objects-{commit}.json"))));

    let _operator = site.operator(OPERATOR, &[]);
    site.streams_on("orders", "db-1");
    site.wait_condition("yss", "orders", "Complete", "True", Some("NoGaps"));
    site.assert_quiet();
    listed_as(&site, "kept", "Retained");
    site.completed("back");
    assert_eq!(site.calls(), []);

    site.run("kept", json!({}));
    assert_eq!(site.trace(0), ["START@db-1"]);
}

/// The sample, with this site's namespace, ports, times and SCNs in place of those that it was recorded with.
fn translated(site: &Site, sample: &str) -> Vec<Value> {
    let objects: Vec<Value> = serde_json::from_str(sample).unwrap();
    let database = &objects[0];
    let ledger: Value = serde_json::from_str(text(&objects[3]["data"]["ledger.json"])).unwrap();
    let select = |instance: &str, column: &str, source: &str| {
        text(&site.sim.sql(instance, &format!("SELECT {column} FROM {source}"))[0][column]).to_owned()
    };

    let namespace = text(&database["metadata"]["namespace"]);
    let mut pairs = vec![
        (format!("\"{namespace}"), format!("\"{}", site.ns())),
        (text(&ledger["databaseId"]).to_owned(), select("db-1", "DATABASE_ID", "V$DATABASE")),
    ];
    for ((name, port), stored) in site.sim.instances().into_iter().zip(items(&database["spec"]["instances"])) {
        pairs.push((format!("\"port\": {}", stored["port"]), format!("\"port\": {port}")));
        pairs.push((text(&ledger["instances"][&name]["startup"]).into(), select(&name, "STARTUP_TIME", "V$INSTANCE")));
    }
    for name in ["ORDERS", "KEPT"] {
        let now = select("db-1", "CREATE_TIME", &format!("V$YSTREAM_SERVER WHERE SERVER_NAME = '{name}'"));
        pairs.push((text(&ledger["services"][name]["identity"]["createTime"]).into(), now));
    }
    let sample = pairs.iter().fold(sample.to_owned(), |sample, (old, new)| sample.replace(old, new));
    let start = site.stored("orders").start_scn;
    serde_json::from_str(&Regex::new(r"\b\d{18}\b").unwrap().replace_all(&sample, start.as_str())).unwrap()
}

/// Today's CRDs have to take each object, and to keep every field of it.
fn restore(site: &Site, objects: &[Value]) {
    let stored_uid = text(&objects[0]["metadata"]["uid"]);
    for stored in objects {
        let (kind, name) = (text(&stored["kind"]), text(&stored["metadata"]["name"]));
        let mut object = stored.clone();
        object["metadata"]["resourceVersion"].take();
        if kind == "ConfigMap" {
            let database = site.get("yasdb", "prod").unwrap();
            let ledger = text(&stored["data"]["ledger.json"]).replace(stored_uid, text(&database["metadata"]["uid"]));
            object["data"]["ledger.json"] = ledger.into();
            site.create(object);
            continue;
        }
        site.create(object);
        let status = json!({"status": stored["status"]}).to_string();
        site.kubectl(&["patch", kind, name, "--subresource=status", "--type=merge", "--patch", &status]).unwrap();
        let now = site.get(kind, name).unwrap();
        for part in ["spec", "status"] {
            assert_whole(&stored[part], &now[part], &format!("{kind}.{part}"));
        }
    }
}

#[track_caller]
fn assert_whole(stored: &Value, now: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_whole(field, &now[name], &format!("{path}.{name}"));
            }
        }
        _ => assert_eq!(stored, now, "{path}"),
    }
}
