use super::*;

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
