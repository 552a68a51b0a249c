//! Changes that are made by hand, and corrections that do not last.

use serde_json::json;

use super::*;

#[test]
fn changes_by_hand_are_put_back() {
    under_both_readings("single", &[], |stage| {
        stage.run("orders", json!({}));
        let spec = || {
            let stored = stage.stored("orders");
            (stored.tables, stored.schemas, stored.parameters, stored.status)
        };
        let declared = spec();
        let emptied = "DROP_TABLES('ORDERS', 'SALES.ORDERS', NULL)";
        for (calls, correction) in [
            (&["ADD_TABLES('ORDERS', 'HR.EMPLOYEES', 'OTHER')"][..], "DROP_TABLES"),
            (&["SET_PARAMETER('ORDERS', 'TXN_LCR_SPILL_THRESHOLD', '1G')"], "SET_PARAMETER"),
            (&[emptied], "ADD_TABLES"),
            (&[emptied, "ADD_TABLES('ORDERS', NULL, 'HR')"], "ADD_TABLES DROP_TABLES"),
        ] {
            let before = stage.history("orders");
            stage.meddle("orders", &[&["STOP('ORDERS')"], calls, &["START('ORDERS')"]].concat());
            stage.ready("orders");
            assert_eq!(
                (stage.history("orders"), spec()),
                (format!("{before} STOP {correction} START"), declared.clone())
            );
        }
        stage.assert_clean();
    });
}

#[test]
fn all_tables_narrowed_by_hand_asks_for_a_new_incarnation() {
    under_both_readings("single", &[], |stage| {
        stage.run("all", all_tables());
        stage.meddle("all", &["STOP('ALL')", "ADD_TABLES('ALL', 'SALES.ORDERS', NULL)", "START('ALL')"]);
        says(&stage.stalled("all", "ScopeNarrowed").message, &["allTables", "spec.incarnation to 2"]);
        stage.gap("all", "TableNotCaptured");
        // It now looks as it did, and may capture nothing.
        stage.meddle("all", &["STOP('ALL')", "DROP_TABLES('ALL', 'SALES.ORDERS', NULL)", "START('ALL')"]);
        stage.stalled("all", "ScopeNarrowed");
        assert_eq!(stage.history("all"), "CREATE START TEST");

        stage.edit("all", json!({"incarnation": 2}));
        stage.ready("all");
        assert_eq!(stage.history("all"), "CREATE START TEST STOP DROP CREATE START TEST");
        assert_eq!(stage.stored("all").captures.len(), 3);
        says(&stage.wait_event("all", "NewStream").message, &["are not captured"]);
    });
}

#[test]
fn a_difference_that_survives_its_correction_is_reported_and_left_running() {
    under_both_readings("single", &[], |mut stage| {
        stage.stream("orders", json!({}));
        stage.sim.ctl(&["fault", "SET_PARAMETER", "--times", "99", "--ignore"]);
        stage.edit("orders", json!({"parameters": {"parallelism": 8}}));
        says(&stage.stalled("orders", "DriftPersists").message, &["set PARALLELISM to 8", "ystream.dev/retry"]);
        stage.flows("orders");
        stage.operator.kill();
        stage.operator.start();
        stage.run("later", json!({}));
        stage.assert_quiet();
        let history = "CREATE ADD_TABLES SET_PARAMETER START TEST STOP SET_PARAMETER START";
        assert_eq!((stage.history("orders").as_str(), stage.runs("orders-capture").len()), (history, 2));

        stage.sim.ctl(&["fault", "clear"]);
        stage.annotate("yss", "orders", "retry", "1");
        stage.ready("orders");
        assert_eq!(stage.stored("orders").parameters["PARALLELISM"], 8);
        stage.assert_clean();
    });
}

#[test]
fn a_change_that_keeps_coming_back_is_given_way_to() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    let add = || stage.by_hand("db-1", "ADD_TABLES('ORDERS', 'HR.EMPLOYEES', NULL)");
    let mut history = stage.history("orders");
    for _ in 0..3 {
        add();
        history += " STOP DROP_TABLES START";
        stage.wait_until("it is put back", || stage.history("orders") == history);
    }
    add();
    says(&stage.stalled("orders", "DriftPersists").message, &["remove HR.EMPLOYEES"]);
    stage.assert_quiet();
    assert_eq!((stage.history("orders"), stage.stored("orders").status), (history, "STARTED".into()));
    stage.annotate("yss", "orders", "retry", "1");
    stage.ready("orders");
    assert_eq!(stage.stored("orders").tables, ["SALES.ORDERS"]);
}

#[test]
fn a_list_that_the_database_does_not_take_never_becomes_all_tables() {
    under_both_readings("single", &[], |stage| {
        stage.run("old", json!({}));
        stage.sim.ctl(&["fault", "ADD_TABLES", "--times", "99", "--ignore"]);
        stage.create(service("new", json!({})));
        stage.edit("old", tables(&["HR.EMPLOYEES"]));
        for name in ["new", "old"] {
            stage.stalled(name, "DriftPersists");
        }
        stage.wait_condition("yss", "old", "Started", "True", None);
        assert_eq!(stage.history("new"), "CREATE ADD_TABLES");
        assert_eq!(stage.history("old"), "CREATE ADD_TABLES START TEST STOP ADD_TABLES START");
        assert_eq!(stage.stored("old").captures, ["SALES.ORDERS"]);
    });
}
