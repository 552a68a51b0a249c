//! A gap, from its cause to `ack`.

use super::*;
use crate::stage::says;

fn gaps(stage: &Stage) -> Value {
    stage.status("yss", "orders")["gaps"].take()
}

fn acknowledged(stage: &Stage) -> Value {
    stage.get("yss", "orders").unwrap()["metadata"]["annotations"]["ystream.dev/acknowledge"].take()
}

/// Changes a table as the DBA, and has the operator look at once.
fn alter(stage: &Stage, change: &str) {
    stage.sim.sql("db-1", &format!("ALTER TABLE {change}"));
    ystream(stage, "doctor --refresh");
}

#[track_caller]
fn counts(stage: &Stage, open: usize) {
    stage.wait_until(&format!("the metric counts {open} gaps"), || {
        let metrics = stage.operator.http("/metrics").1;
        metrics
            .lines()
            .any(|line| line.starts_with("ystream_service_open_gaps{") && line.ends_with(&format!(" {open}.0")))
    });
}

#[test]
fn a_gap_outlasts_its_cause_a_retry_and_the_operator_until_it_is_acknowledged() {
    let mut stage = unhurried(json!({}));
    stage.stream("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.CUSTOMERS"]}}));
    stage.wait_condition("yss", "orders", "Complete", "True", Some("NoGaps"));
    counts(&stage, 0);
    ystream(&stage, "ack orders").exits(0).line(&["no gap is open"]);
    let calls = stage.calls().len();

    // Nobody asks the operator to look.
    stage.sim.sql("db-1", "ALTER TABLE SALES.CUSTOMERS NOLOGGING");
    stage.wait_condition("yss", "orders", "Complete", "False", Some("GapsOpen"));
    says(&stage.wait_event("orders", "GapOpened").message, &["SALES.CUSTOMERS"]);
    counts(&stage, 1);
    ystream(&stage, "ack orders --yes").exits(3).line(&["gap 1 still goes on", "cannot be acknowledged"]);
    assert_eq!(acknowledged(&stage), Value::Null);

    alter(&stage, "SALES.CUSTOMERS LOGGING");
    let ended = gaps(&stage);
    assert_eq!([&ended[0]["cause"], &ended[0]["tables"]], [&json!("TableNotCaptured"), &json!(["SALES.CUSTOMERS"])]);
    let [from, to] = ["fromScn", "toScn"].map(|field| ended[0][field].as_str().unwrap());
    assert!(from.parse::<u64>().unwrap() < to.parse().unwrap());

    stage.annotate("yss", "orders", "retry", "1");
    stage.annotate("yasdb", "prod", "retry", "1");
    stage.operator.kill();
    stage.operator.start();
    counts(&stage, 1);
    let ran = ystream(&stage, "status --refresh").exits(3);
    ran.line(&["ORDERS", "RUNNING, 1 gap"]);
    assert!(ran.line(&["yss/orders", "TableNotCaptured"]) < ran.line(&["gap 1", "SALES.CUSTOMERS"]));
    assert_eq!(ystream(&stage, "status -o json").json()["databases"][0]["services"][0]["gaps"], ended);
    for command in ["doctor", "history orders"] {
        ystream(&stage, command).exits(0).line(&["1 open gap", "kubectl ystream ack orders"]);
    }

    let ran = asking(&stage, "ack orders")("no\n").exits(1);
    ran.line(&[from, to]);
    says(&ran.err, &["Acknowledge gap 1?", "nothing was acknowledged"]);
    assert_eq!((gaps(&stage), acknowledged(&stage)), (ended.clone(), Value::Null));

    asking(&stage, "ack orders")("yes\n").exits(0).line(&["acknowledged gap 1"]);
    assert_eq!((gaps(&stage), acknowledged(&stage)), (Value::Null, json!("1")));
    stage.wait_event("orders", "GapAcknowledged");
    counts(&stage, 0);
    ystream(&stage, "status").exits(0);
    let ran = ystream(&stage, "history orders").exits(0);
    assert!(ran.line(&[" Gap ", "SALES.CUSTOMERS"]) < ran.line(&[" Acknowledged "]));
    assert_eq!((stage.calls().len(), stage.runs("orders-capture").len()), (calls, 1));
}

#[test]
fn ack_closes_only_what_it_has_shown_and_waits_for_the_operator() {
    let mut stage = unhurried(json!({}));
    stage.run("orders", json!({}));
    alter(&stage, "SALES.ORDERS NOLOGGING");
    alter(&stage, "SALES.ORDERS LOGGING");
    let answer = asking(&stage, "ack orders");
    alter(&stage, "SALES.ORDERS NOLOGGING");
    let ran = answer("yes\n").exits(3);
    assert!(ran.line(&["acknowledged gap 1"]) < ran.line(&["gap 2 still goes on"]));
    alter(&stage, "SALES.ORDERS LOGGING");
    assert_eq!(gaps(&stage)[0]["id"], 2);

    permit(&stage, "rita", "get,list");
    says(&ystream(&stage, "ack orders --yes --as rita").exits(1).err, &["no permission"]);
    ystream(&stage, "ack ordres").fails(&["no YStreamService ordres", "orders"]);

    // Its Lease is still fresh, so it seems to run.
    stage.operator.kill();
    let report = ystream(&stage, "ack orders --yes --timeout 1s -o json").exits(4).json();
    assert_eq!([&report["acknowledged"], &report["gaps"][0]["id"]], [&json!([]), &json!(2)]);
    stage.operator.start();
    stage.wait_condition("yss", "orders", "Complete", "True", None);
}

#[test]
fn a_lost_service_is_not_acknowledged_by_ack() {
    let stage = unhurried(json!({}));
    stage.run("orders", json!({}));
    stage.edit("orders", json!({"state": "Stopped"}));
    stage.ready("orders");
    stage.by_hand("db-1", "DROP('ORDERS')");
    stage.wait_condition("yss", "orders", "Complete", "False", None);
    ystream(&stage, "ack orders --yes").exits(3).line(&["cannot acknowledge", "incarnation"]);
    assert_eq!(acknowledged(&stage), Value::Null);
    ystream(&stage, "status").exits(3);
}
