//! Edits to a service that is in use.

use serde_json::json;

use super::*;

const POD: &str = "orders-capture";

fn include_list(stage: &Stage) -> Value {
    stage.get("configmap", "orders-ystream").unwrap()["data"]["table.include.list"].take()
}

#[test]
fn any_mix_of_changes_costs_one_stop_and_keeps_the_position() {
    under_both_readings("standby", &[], |stage| {
        let parameters = json!({"parallelism": 4, "txnLcrSpillThreshold": "1G"});
        let first = json!({"parameters": parameters, "placement": {"role": "Standby"}});
        stage.stream("orders", merged(first, tables(&["SALES.ORDERS", "SALES.CUSTOMERS"])));
        let (before, created) = (stage.calls().len(), stage.stored("orders").create_scn);

        let parameters = json!({"parallelism": null, "txnAgeSpillThreshold": 5, "txnLcrSpillThreshold": null});
        stage.edit(
            "orders",
            json!({"scope": {"tables": ["SALES.ORDERS"], "schemas": ["HR"]}, "parameters": parameters}),
        );
        stage.ready("orders");
        stage.flows("orders");
        let set = "SET_PARAMETER@db-1";
        assert_eq!(
            stage.trace(before),
            ["STOP@db-2", "ADD_TABLES@db-1", "DROP_TABLES@db-1", set, set, set, "START@db-2"]
        );
        let (runs, calls) = (stage.runs(POD), stage.calls());
        assert!(runs.len() == 2 && runs[0].ended_ms.unwrap() <= calls[before].at);
        let truth = stage.stored("orders");
        let parameters = json!({
            "PARALLELISM": 1, "TXN_AGE_SPILL_THRESHOLD": 5, "TXN_LCR_SPILL_THRESHOLD": 128 << 20, "CHECKPOINT_INTERVAL": 1,
        });
        assert_eq!(
            json!([truth.create_scn, truth.tables, truth.schemas, truth.parameters]),
            json!([created, ["SALES.ORDERS"], ["HR"], parameters])
        );
        assert!(truth.captures.contains(&"HR.EMPLOYEES".into()));
        assert_eq!(include_list(&stage), r"SALES\.ORDERS,HR\..*");
        let event = stage.wait_event("orders", "ScopeChanged");
        says(&event.message, &["schema HR", "not backfilled", "SALES.CUSTOMERS", "may still parse"]);
        assert_eq!(stage.sim.state().repeats, []);
        stage.assert_clean();
    });
}

#[test]
fn a_rotated_secret_restarts_the_pod_once_and_not_the_service() {
    under_both_readings("single", &["--linger", "3000"], |stage| {
        stage.stream("orders", json!({}));
        let calls = stage.calls();
        stage.patch("secret", "cdc", json!({"metadata": {"labels": {"a": "b"}}, "stringData": {"other": "key"}}));
        stage.flows("orders");
        assert_eq!(stage.runs(POD).len(), 1);

        // As `echo` writes them.
        for (round, (password, value)) in [("second", "second\n"), ("third", "third")].into_iter().enumerate() {
            stage.sim.ctl(&["password", "CDC", password]);
            stage.patch(
                "secret",
                "cdc",
                json!({"stringData": {"username": value.replace(password, "CDC"), "password": value}}),
            );
            stage.wait_until("a new pod runs", || stage.runs(POD).len() == round + 2);
            stage.flows("orders");
            assert_eq!(stage.runs(POD)[round + 1].env["YSTREAM_PASSWORD"], password);
        }
        assert_eq!((stage.calls(), stage.runs(POD).len()), (calls, 3));
        assert!(stage.sim.calls().iter().all(|call| call.error.is_none()));
        stage.assert_no_overlap(POD);
        stage.assert_clean();
    });
}
