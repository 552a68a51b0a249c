//! Mistakes: each is refused at apply, or reported with its cause and its fix.

use std::process::Command;

use serde_json::json;
use testkit::testbed::Bed;

use crate::stage::*;

#[test]
fn what_the_schema_can_see_is_refused_at_apply() {
    let bed = Bed::new();
    for (patch, cause) in [
        (json!({"serverName": "x'); DROP"}), "must be an identifier"),
        (json!({"serverName": "订".repeat(22)}), "64 bytes"),
        (json!({"serverName": "a\nb", "adopt": true}), "must be an identifier"),
        (json!({"scope": {"tables": ["ORDERS"]}}), "(?P<SCHEMA>"),
        (json!({"scope": {"tables": ["SALES.ORDER_*"]}}), "under scope.clientFilter.include"),
        (json!({"scope": {"clientFilter": {"exclude": ["AUDIT_*"]}}}), "exclude[0]"),
        (json!({"allowFindings": ["TableExist"]}), "\"TableExists\""),
        (json!({"scope": {"tables": ["SALES.ORDERS, SALES.CUSTOMERS"]}}), "tables[0]"),
        (json!({"scope": {"schemas": ["SALES.ORDERS"]}}), "schemas[0]"),
        (json!({"scope": {"tables": []}}), "scope is empty"),
        (json!({"scope": {"tables": null, "allTables": false}}), "scope is empty"),
        (json!({"scope": null}), "scope: Required"),
        (json!({"scope": {"allTables": true}}), "cannot be combined with tables"),
        (json!({"startScn": 882_301_780_458_180_608_i64}), "must be of type string"),
        (json!({"startScn": "8.8e17"}), "string of digits"),
        (json!({"startScn": "9999999999999999999"}), "string of digits"),
        (json!({"parameters": {"parallelism": 129}}), "less than or equal to 128"),
        (json!({"parameters": {"txnLcrSpillThreshold": "lots"}}), "like 128M"),
        (json!({"placement": {"role": "Standby", "instance": "db-2"}}), "placement.role, not both"),
        (json!({"placement": {"maxLag": "30"}}), "like 30s"),
        (json!({"retention": {"idleTimeout": "0s"}}), "above zero"),
        (json!({"state": "running"}), "\"Running\""),
    ] {
        says(&bed.try_create(service("x", patch)).unwrap_err(), &[cause]);
    }
    let instances = |host: &str| json!({"instances": [{"name": "a", "host": host}]});
    for (patch, cause) in [
        (instances("db:1688"), "the port has its own field"),
        (instances("a,b"), "one host name"),
        (instances("db\nDriver=/x.so"), "one host name"),
        (instances("$(X)"), "one host name"),
        (json!({"instances": [{"name": "a", "host": "a"}, {"name": "a", "host": "b"}]}), "Duplicate"),
        (json!({"instances": []}), "at least 1"),
        (json!({"pollInterval": "0s"}), "at least 100ms"),
    ] {
        let spec = merged(merged(instances("localhost"), json!({"credentialsSecret": {"name": "admin"}})), patch);
        says(&bed.try_create(resource("YashanDatabase", "x", spec)).unwrap_err(), &[cause]);
    }

    let created = bed.create(service("x", json!({"serverName": null, "incarnation": 2})));
    assert_eq!(created["status"], json!({"observedGeneration": -1}));
    bed.kubectl(&[
        "patch",
        "yss",
        "x",
        "--subresource=status",
        "--type=merge",
        "-p",
        r#"{"status": {"incarnation": 2}}"#,
    ])
    .unwrap();
    for (patch, cause) in [
        (json!({"serverName": "X"}), "cannot be renamed"),
        (json!({"databaseRef": {"namespace": "other"}}), "databaseRef cannot change"),
        (json!({"incarnation": 1}), "cannot be lowered"),
    ] {
        says(&bed.try_patch("yss", "x", json!({"spec": patch})).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_name_that_is_no_identifier_stalls_its_own_resource_only() {
    let stage = Stage::new("single", &[]);
    stage.create(service("bad", json!({"scope": {"tables": ["SALES.ORDERS'); DROP"]}})));
    stage.stream("orders", json!({}));
    says(&stage.stalled("bad", "InvalidSpec").message, &["scope.tables", "SCHEMA.TABLE"]);
    let before = stage.calls().len();
    for edit in [
        json!({"scope": {"tables": ["SALES.Order Items"]}}),
        json!({"scope": {"tables": ["SALES.ORDERS"]}, "parameters": {"txnLcrSpillThreshold": "1K"}}),
    ] {
        stage.edit("orders", edit);
        stage.stalled("orders", "InvalidSpec");
    }
    stage.flows("orders");
    assert_eq!((stage.trace(before), stage.runs("orders-capture").len(), stage.truth("bad")), (vec![], 1, None));
}

#[test]
fn the_thirty_third_service_waits_for_a_slot() {
    let stage = Stage::new("single", &[]);
    let names: Vec<_> = (1..=33).map(|number| format!("s{number:02}")).collect();
    for name in &names {
        stage.create(service(name, json!({})));
    }
    says(&stage.stalled("s33", "NoFreeSlot").message, &["32 services", "how to drop them"]);
    names[..32].iter().for_each(|name| drop(stage.ready(name)));
    stage.drop_at_once();
    stage.delete("yss", "s07");
    stage.ready("s33");
    stage.assert_clean();
}

#[test]
fn a_missing_driver_says_what_to_download() {
    for flags in [["--odbc-driver", "/nowhere/libyas_odbc.so"], ["--client-library", "/nowhere/libyascli.so"]] {
        let stage = Stage::bare(Bed::new(), "single", &[], &flags);
        stage.add_database(json!({}));
        stage.create(service("orders", json!({})));
        says(&stage.stalled("orders", "DriverMissing").message, &[flags[1], "download", "LD_LIBRARY_PATH"]);
        stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("DriverMissing"));
        stage.delete("yss", "orders");
        stage.wait_gone("yss", "orders");
    }
}

#[test]
fn a_database_that_is_missing_down_or_hung_delays_no_other() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let others = [("down", stage.sim("single", &[])), ("hang", stage.sim("single", &[]))];
    for (fault, sim) in &others {
        sim.ctl(&[fault, "db-1"]);
        stage.create(database(fault, sim, json!({})));
        stage.create(service(fault, json!({"databaseRef": {"name": fault}})));
    }
    stage.create(service("lost", json!({"databaseRef": {"name": "typo"}})));
    stage.add_database(json!({}));
    stage.run("orders", json!({}));

    for (fault, sim) in &others {
        let address = format!("127.0.0.1:{}", sim.instances()[0].1);
        let condition = stage.wait_condition("yss", fault, "Ready", "False", Some("DatabaseUnreachable"));
        says(&condition.message, &["db-1", &address, "check the host and port"]);
        sim.ctl(&["up", "db-1"]);
        stage.ready(fault);
    }
    says(&stage.stalled("lost", "DatabaseNotFound").message, &["typo", "databaseRef"]);
}

#[test]
fn a_hung_standby_does_not_hold_up_the_primary() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    stage.sim.ctl(&["hang", "db-2"]);
    stage.wait_for("yasdb", "prod", "db-2 is out of sight", |it| it["status"]["instances"][1]["reachable"] == false);
    stage.run("more", json!({}));
    assert_eq!(stage.runs("orders-capture").len(), 1);
    stage.assert_clean();
}

#[test]
fn a_resource_that_cannot_be_read_says_so_and_is_no_orphan() {
    let stage = Stage::bare(Bed::isolated(), "single", &[], &[]);
    stage.add_database(json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}));
    stage.run("orders", json!({}));
    // As with the CRDs of a later release.
    let state = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/state/enum/-";
    let patch = json!([{"op": "add", "path": state, "value": "Paused"}]).to_string();
    stage.kubectl(&["patch", "crd", "ystreamservices.ystream.dev", "--type=json", "-p", &patch]).unwrap();
    stage
        .wait("the new value is taken", || stage.try_patch("yss", "orders", json!({"spec": {"state": "Paused"}})).ok());
    says(&stage.stalled("orders", "InvalidSpec").message, &["Paused"]);
    stage.run("other", json!({}));
    stage.assert_quiet();
    assert_eq!(stage.stored("orders").status, "STARTED");
}

#[test]
fn a_wrong_flag_is_refused_by_name() {
    for (flags, cause) in [
        (&["run"][..], "--odbc-driver"),
        (&["run", "--odbc-driver", "a\nb"], "on one line"),
        (&["run", "--odbc-driver", "x", "--call-timeout", "5"], "like 30s"),
        (&["run", "--odbc-driver", "x", "--namespace", "a/b"], "lower-case"),
    ] {
        let output = Command::new(OPERATOR).args(flags).env_clear().output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        says(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
    let mut operator = Bed::new().operator(OPERATOR, &["--selector", "a in b"]);
    assert_eq!(operator.wait_exit().code(), Some(1));
    says(&operator.log(), &["--selector"]);
}
