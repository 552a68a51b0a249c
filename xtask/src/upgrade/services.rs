//! The states that a release can leave a service in.

use serde_json::{Value, json};
use testkit::testbed::manifests::{secret, service};
use testkit::testbed::retention::{event, listed, listed_as, remove, rip_out, wait_dropped};
use testkit::testbed::{QUIET, Site};

use super::case::{Case, Step, declare_orders, hold};

pub const CASES: &[Case] =
    &[AT_WORK, CREATED, NOT_STARTED, FORCE_STOPPED, RETAINED, ORPHANED, EXPIRED, WARNED, SECRET_MADE_AGAIN];

const AT_WORK: Case = Case {
    name: "on the primary, on a standby, and stopped",
    topology: "standby",
    prepare: |site| {
        site.stream("orders", json!({}));
        site.stream("reports", on_standby());
        site.stream("paused", json!({}));
        site.edit("paused", json!({"state": "Stopped"}));
        site.ready("paused");
    },
    left: |site| site.assert_stopped("paused"),
    carry_on: Step(
        |site| {
            site.streams_on("orders", "db-1");
            site.streams_on("reports", "db-2");
        },
        &[],
    ),
    finish: Step(
        |site| {
            site.edit("paused", json!({"state": "Running"}));
            site.streams_on("paused", "db-1");
            site.edit("reports", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.CUSTOMERS"]}}));
            site.ready("reports");
            site.streams_on("reports", "db-2");
        },
        &["START PAUSED@db-1", "STOP REPORTS@db-2", "ADD_TABLES REPORTS@db-1", "START REPORTS@db-2"],
    ),
    ..Case::AT_REST
};

/// The new operator has to know the Secret's content from the stamps on the release's pod.
const SECRET_MADE_AGAIN: Case = Case {
    name: "its Secret is made again after the upgrade",
    prepare: |site| _ = site.stream("orders", json!({})),
    finish: Step(
        |site| {
            let uid = site.get("pod", "orders-capture").expect("the release made a pod")["metadata"]["uid"].take();
            site.delete("secret", "cdc");
            site.create(secret("cdc", "CDC", "yasim"));
            let same = |pod: Value| pod["metadata"]["uid"] == uid && pod["metadata"]["deletionTimestamp"].is_null();
            site.holds_for(QUIET, "the pod stays", || site.get("pod", "orders-capture").is_some_and(same));
            site.ready("orders");
        },
        &[],
    ),
    ..Case::AT_REST
};

/// Only the intent in the ledger tells this service from an unmanaged one.
const CREATED: Case = Case {
    name: "half created: CREATE had no answer",
    prepare: |site| hold(site, "CREATE", || declare_orders(site, json!({}))),
    left: |site| assert_eq!(site.stored("orders").tables, [""; 0]),
    carry_on: Step(
        |site| site.streams_on("orders", "db-1"),
        &["ADD_TABLES ORDERS@db-1", "SET_PARAMETER ORDERS@db-1", "START ORDERS@db-1", "TEST ORDERS@db-1"],
    ),
    started: &["orders-capture"],
    ..Case::AT_REST
};

const NOT_STARTED: Case = Case {
    name: "half created: it has its tables",
    prepare: |site| hold(site, "ADD_TABLES", || declare_orders(site, json!({}))),
    left: |site| assert_eq!(site.trace(0), ["CREATE@db-1", "ADD_TABLES@db-1"]),
    carry_on: Step(
        |site| site.streams_on("orders", "db-1"),
        &["SET_PARAMETER ORDERS@db-1", "START ORDERS@db-1", "TEST ORDERS@db-1"],
    ),
    started: &["orders-capture"],
    ..Case::AT_REST
};

/// The views still say that it is started, so only the ledger knows that it needs a START.
const FORCE_STOPPED: Case = Case {
    name: "stopped with force",
    topology: "standby",
    prepare: |site| {
        site.stream("orders", on_standby());
        site.sim.ctl(&["down", "db-1"]);
        site.maintain("rescue", "Failover", json!({"promote": "db-2"}));
        site.drained("rescue");
    },
    left: |site| assert!(site.stored("orders").force_stopped),
    finish: Step(
        |site| {
            site.drained("rescue");
            remove(site, "ysm", "rescue");
            site.sim.ctl(&["up", "db-1"]);
            site.streams_on("orders", "db-2");
        },
        &["STOP ORDERS@db-2", "START ORDERS@db-2"],
    ),
    ..Case::AT_REST
};

const RETAINED: Case = Case {
    name: "retained",
    prepare: |site| {
        // If it were taken for an orphan, it would be dropped while the test watches.
        collect_orphans_after(site, "1s");
        site.stream("orders", json!({"deletionPolicy": "Retain"}));
        remove(site, "yss", "orders");
        listed_as(site, "orders", "Retained");
    },
    left: |site| site.assert_stopped("orders"),
    finish: Step(
        |site| {
            listed_as(site, "orders", "Retained");
            declare_orders(site, json!({}));
        },
        &["START ORDERS@db-1"],
    ),
    ..Case::AT_REST
};

const ORPHANED: Case = Case {
    name: "orphaned",
    prepare: |site| {
        site.stream("orders", json!({}));
        rip_out(site, "orders");
        site.wait_gone("pod", "orders-capture");
        listed_as(site, "orders", "Orphaned");
    },
    left: |site| assert_eq!(site.trace(0).last().map(String::as_str), Some("START@db-1")),
    finish: Step(
        |site| {
            listed_as(site, "orders", "Orphaned");
            declare_orders(site, json!({}));
        },
        &[],
    ),
    ..Case::AT_REST
};

const EXPIRED: Case = Case {
    name: "expired",
    prepare: |site| {
        site.stream("orders", json!({}));
        let retention = json!({"idleTimeout": "2s", "action": "Drop"});
        let spec = json!({"retention": retention, "parameters": {"checkpointInterval": 1}});
        site.create(service("idle", spec));
        site.stalled("idle", "Expired");
    },
    left: |site| assert_eq!(site.truth("idle"), None),
    carry_on: Step(
        |site| {
            // After an edit, the status can only be the new operator's.
            site.edit("idle", json!({"retention": null, "parameters": null}));
            site.stalled("idle", "Expired");
        },
        &[],
    ),
    finish: Step(
        |site| {
            site.stalled("idle", "Expired");
            site.edit("idle", json!({"incarnation": 2}));
            site.ready("idle");
            site.wait_event("idle", "NewStream");
        },
        &["CREATE IDLE@db-1", "ADD_TABLES IDLE@db-1", "START IDLE@db-1", "TEST IDLE@db-1"],
    ),
    ..Case::AT_REST
};

const WARNED: Case = Case {
    name: "warned for collection",
    prepare: |site| {
        // Long enough for the hand-over to come first, on a busy machine too.
        collect_orphans_after(site, "20s");
        site.stream("orders", json!({}));
        site.run("forgotten", json!({"parameters": {"checkpointInterval": 1}}));
    },
    last_moment: |site| {
        rip_out(site, "forgotten");
        event(site, "prod", "forgotten", "CollectionDue");
        listed(site, "forgotten", |it| it["collectAt"].is_string());
    },
    left: |site| assert_eq!(site.stored("forgotten").status, "STARTED"),
    carry_on: Step(is_collected_no_sooner_than_announced, &["STOP FORGOTTEN@db-1", "DROP FORGOTTEN@db-1"]),
    dropped: &["FORGOTTEN"],
    ..Case::AT_REST
};

/// Later is allowed, since a new leader may give its own warning.
fn is_collected_no_sooner_than_announced(site: &Site) {
    let announced = site.events("prod").into_iter().find(|event| event.reason == "CollectionDue");
    let announced = announced.expect("the release has warned").message;
    let due: jiff::Timestamp = announced
        .split([' ', ','])
        .find_map(|word| word.parse().ok())
        .unwrap_or_else(|| panic!("the release's warning has no time: {announced}"));
    wait_dropped(site, "forgotten");
    event(site, "prod", "forgotten", "Dropped");
    let stop = site.calls().into_iter().find(|call| call.procedure == "STOP").expect("it was stopped first");
    assert!(stop.at >= due.as_millisecond(), "{stop:?} came before {due}");
}

fn on_standby() -> Value {
    json!({"placement": {"role": "Standby"}})
}

fn collect_orphans_after(site: &Site, grace: &str) {
    site.patch("yasdb", "prod", json!({"spec": {"garbageCollection": {"orphanGrace": grace, "deletionGrace": "0s"}}}));
}
