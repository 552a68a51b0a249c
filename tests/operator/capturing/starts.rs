//! Where a stream begins, and what follows when it cannot.

use serde_json::json;

use super::*;

/// An SCN counts microseconds above its twelfth bit.
const SECOND: i64 = 1_000_000 << 12;

fn from(scn: i64) -> Value {
    json!({"startScn": scn.to_string(), "capture": capture(&[])})
}

fn start_scn(status: &Value) -> i64 {
    text(&status["startScn"]).parse().unwrap()
}

#[test]
fn by_default_it_starts_now_and_tests_that_point() {
    under_both_readings("cluster", &[], |stage| {
        let before = stage.scn();
        let status = stage.run("calm", json!({}));
        let asked: i64 = stage.calls()[0].args[2].as_ref().unwrap().parse().unwrap();
        assert!(before <= asked && asked <= start_scn(&status) && start_scn(&status) <= stage.scn());
        assert_eq!(status["startScn"], stage.stored("calm").start_scn);
        assert_eq!(stage.history("calm"), "CREATE ADD_TABLES START TEST");
        assert!(stage.events("calm").iter().all(|event| event.type_ == "Normal"));
        stage.assert_clean();
    });
}

#[test]
fn no_client_is_let_in_before_the_transactions_that_were_open_at_the_start_have_ended() {
    under_both_readings("cluster", &[], |stage| {
        let earlier = stage.scn();
        stage.sim.ctl(&["transaction", "open"]);
        let began = stage.sim.sql("db-1", "SELECT START_SCN FROM V$TRANSACTION")[0]["START_SCN"].take();
        stage.create(service("busy", json!({"capture": capture(&[])})));
        let waiting = stage.wait_condition("yss", "busy", "Ready", "False", Some("AwaitingTransactions"));
        says(&waiting.message, &[text(&began)]);
        stage.run("earlier", from(earlier - 1));
        stage.run("hasty", json!({"allowFindings": ["OpenTransactions"]}));
        assert_eq!((stage.get("configmap", "busy-ystream"), stage.runs("busy-capture").len()), (None, 0));

        stage.sim.ctl(&["transaction", "close"]);
        stage.ready("busy");
        stage.flows("busy");
        stage.wait_condition("yss", "busy", "Complete", "True", Some("NoGaps"));
        assert_eq!(stage.history("busy"), "CREATE ADD_TABLES START TEST");
        stage.assert_clean();
    });
}

#[test]
fn a_bad_start_that_the_user_chose_stalls_until_the_user_decides() {
    under_both_readings("single", &[], |stage| {
        let unarchived = stage.scn();
        stage.sim.ctl(&["archiving", "off"]);
        stage.sim.ctl(&["archiving", "on"]);
        let inside = stage.sim.ctl(&["ddl-transaction"]).trim().parse().unwrap();
        let cases = [
            ("old", unarchived - 600 * SECOND, "too old", "CREATE ADD_TABLES START!"),
            ("unarchived", unarchived, "archiving off", "CREATE ADD_TABLES START!"),
            ("inside", inside, "DDL transaction", "CREATE ADD_TABLES START TEST! STOP"),
        ];
        for (name, scn, ..) in cases {
            stage.create(service(name, from(scn)));
        }
        for (name, _, cause, _) in cases {
            let message = stage.stalled(name, "InvalidStart").message;
            says(&message, &[cause, "spec.startScn", "spec.incarnation to 2", "UseCurrent"]);
        }
        for (name, .., history) in cases {
            stage.wait_until(history, || stage.history(name) == history);
            assert_eq!(stage.runs(&format!("{name}-capture")).len(), 0);
        }

        let now = stage.scn();
        stage.edit("old", json!({"startScn": null, "incarnation": 2}));
        stage.edit("unarchived", json!({"startScn": now.to_string(), "incarnation": 2}));
        stage.edit("inside", json!({"onInvalidStart": "UseCurrent"}));
        for (name, .., history) in cases {
            assert!(start_scn(&stage.ready(name)) >= now);
            assert_eq!(stage.history(name), format!("{history} DROP CREATE ADD_TABLES START TEST"));
            assert_eq!(stage.stored(name).captures, ["SALES.ORDERS"]);
        }
        says(&stage.wait_event("inside", "StartSkipped").message, &["DDL transaction", "are not captured"]);
    });
}

#[test]
fn a_log_that_is_gone_for_a_service_in_use_is_never_skipped() {
    under_both_readings("single", &[], |stage| {
        let skipping = json!({"onInvalidStart": "UseCurrent"});
        stage.run("stopped", skipping.clone());
        stage.edit("stopped", json!({"state": "Stopped"}));
        stage.ready("stopped");
        stage.run("started", skipping);
        stage.sim.ctl(&["archive"]);
        stage.sim.ctl(&["purge", "db-1"]);
        stage.edit("stopped", json!({"state": "Running"}));
        stage.edit("started", json!({"capture": capture(&[])}));
        for name in ["stopped", "started"] {
            says(&stage.stalled(name, "LogGone").message, &["restore the archive", "spec.incarnation"]);
        }
        assert!(stage.calls().iter().all(|call| call.procedure != "DROP"));
        stage.edit("stopped", json!({"incarnation": 2}));
        stage.ready("stopped");
    });
}

#[test]
fn raising_the_incarnation_creates_again_exactly_once_even_across_a_crash() {
    under_both_readings("single", &[], |mut stage| {
        stage.stream("orders", json!({}));
        let (before, first) = (stage.calls().len(), stage.stored("orders").create_scn);
        for (patch, field) in [
            (json!({"startScn": "1"}), "startScn is set at creation"),
            (json!({"connectUser": "HR"}), "connectUser is set at creation"),
            (all_tables(), "cannot change to allTables"),
        ] {
            let refusal = stage.try_patch("yss", "orders", json!({"spec": patch})).unwrap_err();
            says(&refusal, &[field, "raise incarnation", "loses its position"]);
        }

        stage.sim.ctl(&["fault", "DROP", "--hold"]);
        stage.sim.ctl(&["fault", "CREATE", "--hold"]);
        let start = stage.scn().to_string();
        stage.edit("orders", merged(all_tables(), json!({"incarnation": 5, "connectUser": "CDC", "startScn": start})));
        for _ in ["DROP", "CREATE"] {
            stage.wait_held();
            stage.operator.kill();
            stage.sim.ctl(&["release"]);
            stage.operator.start();
        }
        assert_eq!(stage.ready("orders")["incarnation"], 5);
        stage.flows("orders");
        let calls = ["STOP", "DROP", "CREATE", "SET_PARAMETER", "START", "TEST"].map(|call| format!("{call}@db-1"));
        assert_eq!(stage.trace(before), calls);
        let runs = stage.runs("orders-capture");
        assert!(runs[0].ended_ms.unwrap() <= stage.calls()[before].at);
        assert_eq!((runs.len(), runs[1].env["YSTREAM_INCARNATION"].as_str()), (2, "5"));
        let truth = stage.stored("orders");
        assert_ne!(truth.create_scn, first);
        assert_eq!((truth.connect_user.as_deref(), truth.captures.len()), (Some("CDC"), 3));

        for field in ["startScn", "connectUser"] {
            for value in [json!("7"), Value::Null] {
                let refusal = stage.try_patch("yss", "orders", json!({"spec": {field: value}})).unwrap_err();
                says(&refusal, &[&format!("{field} is set at creation")]);
            }
        }
    });
}
