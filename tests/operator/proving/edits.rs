use super::*;

#[test]
fn an_edit_to_a_table_that_cannot_be_captured_is_held_and_the_stream_runs_on() {
    let stage = Stage::new("single", &[]);
    stage.sim.ctl(&["table", "SALES", "FAST", "--nologging"]);
    stage.stream("orders", json!({}));
    let calls = stage.calls().len();
    stage.edit("orders", json!({"scope": {"tables": ["SALES.FAST"]}}));
    says(
        &stage.stalled("orders", "PreflightFailed").message,
        &["keeps its old tables", "ALTER TABLE SALES.FAST LOGGING"],
    );
    stage.flows("orders");
    assert_eq!(stage.calls().len(), calls);
    stage.sim.sql("db-1", "ALTER TABLE SALES.FAST LOGGING");
    stage.ready("orders");
    assert_eq!(stage.stored("orders").captures, ["SALES.FAST"]);
}

#[test]
fn an_incarnation_that_was_only_previewed_can_go_back_and_no_further() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({"incarnation": 2}));
    let calls = stage.calls().len();
    stage.edit("orders", json!({"suspend": true, "incarnation": 4, "connectUser": "CDC"}));
    stage
        .wait_for("yss", "orders", "it shows the drop", |it| it["status"]["pendingSteps"].to_string().contains("DROP"));
    let lowered = stage.try_patch("yss", "orders", json!({"spec": {"incarnation": 1}}));
    says(&lowered.unwrap_err(), &["cannot be lowered below status.incarnation"]);
    stage.edit("orders", json!({"suspend": false, "incarnation": 2, "connectUser": null}));
    stage.ready("orders");
    assert_eq!(stage.calls().len(), calls);
}

#[test]
fn an_adoption_that_differs_only_in_case_makes_no_new_stream() {
    let stage = Stage::new("single", &[]);
    stage.by_hand("db-1", "CREATE('kc_sales', 'CDC', NULL)");
    stage.create(service("wrong", json!({"serverName": "KC_SALES", "adopt": true})));
    says(&stage.stalled("wrong", "Conflict").message, &["serverName: kc_sales"]);
    let adopted = stage.run("right", json!({"serverName": "kc_sales", "adopt": true}));
    assert_eq!(adopted["connectUser"], Value::Null);
    assert_eq!(stage.status("yasdb", "prod")["slotsUsed"], 1);
}
