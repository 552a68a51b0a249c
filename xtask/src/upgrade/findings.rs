//! Streams that the release accepted, and that could not be created today. Each runs on, and survives a move.

use serde_json::json;
use testkit::api::items;
use testkit::testbed::Site;
use testkit::testbed::manifests::{capture, service};

use super::case::{Case, Step};

pub const CASES: &[Case] = &[KEY_ONLY, MISSING_TABLE, FUTURE_TABLES, SEVERAL_CONTAINERS, ANY_USER, LOST_REDO];

const MOVE: &[&str] = &["STOP ORDERS@db-1", "SWITCHOVER@db-2", "START ORDERS@db-2"];

const MOVES: Case = Case { topology: "standby", finish: Step(switch_over, MOVE), ..Case::AT_REST };

const KEY_ONLY: Case = Case {
    name: "only keys are logged",
    prepare: |site| {
        site.dba("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA");
        site.dba("ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS");
        site.stream("orders", json!({}));
    },
    carry_on: Step(
        |site| {
            runs_with(site, "KeyOnlyLogging");
            assert_eq!(site.gap("orders", "TableNotCaptured")["tables"], json!(["SALES.ORDERS"]));
        },
        &[],
    ),
    ..MOVES
};

const MISSING_TABLE: Case = Case {
    name: "a named table does not exist",
    prepare: |site| _ = site.stream("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.PLANNED"]}})),
    carry_on: Step(|site| runs_with(site, "TableExists"), &[]),
    ..MOVES
};

const FUTURE_TABLES: Case = Case {
    name: "a schema has only table-level logging",
    prepare: |site| {
        site.dba("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA");
        for table in ["ORDERS", "CUSTOMERS"] {
            site.dba(&format!("ALTER TABLE SALES.{table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"));
        }
        site.stream("orders", json!({"scope": {"tables": null, "schemas": ["SALES"]}}));
    },
    carry_on: Step(|site| runs_with(site, "FutureTables"), &[]),
    ..MOVES
};

const SEVERAL_CONTAINERS: Case = Case {
    name: "several containers, and none is named",
    prepare: |site| {
        let mut capture = capture(&[]);
        let containers = capture["template"]["spec"]["containers"].as_array_mut().expect("it has containers");
        containers.push(json!({"name": "exporter", "image": "busybox", "command": ["sleep", "3600"]}));
        site.stream("orders", json!({"capture": capture}));
    },
    carry_on: Step(|site| site.streams_on("orders", "db-1"), &[]),
    ..MOVES
};

const ANY_USER: Case = Case {
    name: "a pod, and no connectUser",
    prepare: |site| _ = site.stream("orders", json!({})),
    carry_on: Step(
        |site| _ = site.wait_for("yss", "orders", "any user may attach", |it| it["status"]["connectUser"] == "*"),
        &[],
    ),
    ..MOVES
};

/// The release kept only a mark in its ledger.
const LOST_REDO: Case = Case {
    name: "a failover has lost redo",
    topology: "standby",
    prepare: |site| {
        site.stream("orders", json!({}));
        site.sim.ctl(&["cut", "db-2"]);
        site.wait_for("yasdb", "prod", "db-2 is cut off", |it| it["status"]["instances"][1]["connected"] == false);
        site.flows("orders");
        site.sim.ctl(&["failover", "db-2", "--lose-redo"]);
        site.wait_condition("yss", "orders", "RedoIntact", "False", Some("RedoLost"));
        site.streams_on("orders", "db-2");
    },
    carry_on: Step(
        |site| {
            site.gap("orders", "RedoLost");
            site.wait_condition("yss", "orders", "RedoIntact", "False", Some("RedoLost"));
        },
        &[],
    ),
    finish: Step(|site| site.acknowledge("orders", &site.gap("orders", "RedoLost")), &[]),
    ..Case::AT_REST
};

#[track_caller]
fn runs_with(site: &Site, check: &str) {
    site.wait_for("yss", "orders", &format!("it has the finding {check}"), |it| {
        items(&it["status"]["findings"]).iter().any(|finding| finding["check"] == check)
    });
    site.streams_on("orders", "db-1");

    site.create(service("twin", json!({"scope": site.get("yss", "orders").expect("it exists")["spec"]["scope"]})));
    site.stalled("twin", "PreflightFailed");
}

fn switch_over(site: &Site) {
    site.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    site.completed("planned");
    site.streams_on("orders", "db-2");
}
