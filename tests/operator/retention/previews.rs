use super::*;
use crate::stage::{capture, says, service};

/// Waits for the preview of the present spec.
#[track_caller]
fn pending(stage: &Stage, name: &str) -> Vec<String> {
    let mut object = stage.wait_for("yss", name, "it has a preview", |it| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"] && it["status"]["pendingSteps"].is_array()
    });
    serde_json::from_value(object["status"]["pendingSteps"].take()).unwrap()
}

/// A preview's package calls, in the form of [`Stage::trace`].
fn calls(steps: &[String]) -> Vec<String> {
    let call = |step: &String| {
        let (procedure, rest) = step.strip_prefix("DBMS_YSTREAM_ADM.")?.split_once('(')?;
        Some(format!("{procedure}@{}", rest.split_once(") on ")?.1.split(':').next()?))
    };
    steps.iter().filter_map(call).collect()
}

/// Lifts a resource's suspension, and checks that its preview comes true.
#[track_caller]
fn come_true(stage: &Stage, name: &str, expected: &[&str]) -> Vec<String> {
    let (steps, from) = (pending(stage, name), stage.calls().len());
    assert_eq!(calls(&steps), expected, "{steps:#?}");
    stage.edit(name, json!({"suspend": false}));
    assert_eq!(stage.ready(name)["pendingSteps"], Value::Null);
    assert_eq!(stage.trace(from), expected);
    steps
}

#[test]
fn a_preview_shows_the_calls_of_a_creation_an_edit_a_new_incarnation_and_a_deletion() {
    let stage = stage("standby", json!({}));
    stage.create(service("orders", json!({"suspend": true, "capture": capture(&["--snapshot", "3600"])})));
    pending(&stage, "orders");
    assert_eq!((stage.trace(0), stage.list("pod")), (vec![], vec![]));
    let steps = come_true(&stage, "orders", &["CREATE@db-1", "ADD_TABLES@db-1", "START@db-1", "TEST@db-1"]);
    assert_eq!(steps[0], "DBMS_YSTREAM_ADM.CREATE('ORDERS', 'CDC', <the current SCN>) on db-1");
    assert!(steps.contains(&"create Pod orders-capture".into()), "{steps:#?}");

    let edit = json!({
        "suspend": true,
        "scope": {"tables": ["HR.EMPLOYEES"]},
        "parameters": {"parallelism": 4},
        "placement": {"role": "Standby"},
    });
    stage.edit("orders", edit);
    let expected = ["STOP@db-1", "ADD_TABLES@db-1", "DROP_TABLES@db-1", "SET_PARAMETER@db-1", "START@db-2"];
    let steps = come_true(&stage, "orders", &expected);
    assert_eq!(steps[0], "delete Pod orders-capture");
    says(&steps[1], &["STOP('ORDERS') on db-1: ", "add HR.EMPLOYEES, remove SALES.ORDERS, set PARALLELISM to 4"]);
    assert_eq!(steps[4], "DBMS_YSTREAM_ADM.SET_PARAMETER('ORDERS', 'PARALLELISM', '4') on db-1");

    stage.edit("orders", json!({"suspend": true, "incarnation": 2}));
    let expected =
        ["STOP@db-2", "DROP@db-1", "CREATE@db-1", "ADD_TABLES@db-1", "SET_PARAMETER@db-1", "START@db-2", "TEST@db-2"];
    come_true(&stage, "orders", &expected);

    stage.edit("orders", json!({"suspend": true}));
    stage.delete("yss", "orders");
    assert_eq!(calls(&pending(&stage, "orders")), ["STOP@db-2"]);
    stage.drop_at_once();
    stage.wait_until("the preview has the drop", || calls(&pending(&stage, "orders")) == ["STOP@db-2", "DROP@db-1"]);
    says(&stage.wait_condition("yss", "orders", "Ready", "False", Some("Suspended")).message, &["deletion waits"]);
    birth(&stage, "orders");
    stage.edit("orders", json!({"suspend": false}));
    stage.wait_gone("yss", "orders");
    stage.assert_clean();
}

#[test]
fn a_preview_of_an_adoption_shows_what_differs_and_adopts_nothing() {
    let stage = stage("single", json!({}));
    foreign(&stage, "same", Some("db-1"));
    foreign(&stage, "differs", Some("db-1"));
    stage.create(service("same", brisk(json!({"adopt": true, "suspend": true}))));
    stage.create(service("differs", json!({"adopt": true, "suspend": true})));
    assert_eq!(pending(&stage, "differs")[0], "adopt the existing service, at its position");
    listed_as(&stage, "differs", "Unmanaged");
    let screen = crate::plugin::ystream(&stage, "status prod").out;
    let rows: Vec<_> = screen.lines().filter(|line| line.starts_with("  DIFFERS ")).collect();
    assert_eq!(rows.len(), 1, "{screen}");
    says(rows[0], &["STARTED, Suspended", &format!("Unmanaged, named by {}/differs", stage.ns())]);
    come_true(&stage, "same", &[]);
    come_true(&stage, "differs", &["STOP@db-1", "SET_PARAMETER@db-1", "START@db-1"]);
}

#[test]
fn a_suspended_database_repairs_nothing_and_keeps_reporting() {
    let stage = stage("single", json!({}));
    stage.run("orders", json!({}));
    configure(&stage, json!({"suspend": true}));
    stage.wait_for("yss", "orders", "it is suspended", |it| it["status"]["phase"] == "Suspended");
    assert_eq!(stage.ready("orders")["pendingSteps"], Value::Null);

    stage.by_hand("db-1", "STOP('ORDERS')");
    write_archive(&stage, GIB);
    assert_eq!(pending(&stage, "orders"), ["DBMS_YSTREAM_ADM.START('ORDERS') on db-1"]);
    listed(&stage, "orders", |it| it["serverStatus"] == "STOPPED" && it["heldArchives"]["bytes"] == GIB);
    stage.assert_quiet();
    configure(&stage, json!({"suspend": false}));
    stage.wait_condition("yss", "orders", "Started", "True", None);
}
