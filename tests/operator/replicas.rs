//! More than one operator: the Lease, namespaces and selectors. And what an operator serves.

use serde_json::{Value, json};
use testkit::testbed::{Bed, PASSES, Signal, retention::remove};

use crate::stage::*;

#[test]
fn sigterm_hands_over_without_waiting_for_the_lease_to_run_out() {
    let mut stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    let mut second = stage.operator(OPERATOR, &[]);
    second.wait_ready();
    stage.wait_until("it stands by", || second.log().contains("standing by"));
    assert!(stage.operator.leads() && !second.leads() && workers(&second).is_empty());

    // Frozen, the second replica leaves the Lease as the first one left it.
    let identity = stage.operator.log().split("identity=\"").nth(1).unwrap().split('"').next().unwrap().to_owned();
    let leases = || stage.site.in_namespace("default").list("lease").into_iter();
    let lease = leases().find(|lease| lease["spec"]["holderIdentity"] == identity).unwrap()["metadata"]["name"].take();
    second.signal(Signal::STOP);
    assert!(stage.operator.terminate().success());
    assert_eq!(leases().find(|it| it["metadata"]["name"] == lease).unwrap()["spec"]["holderIdentity"], Value::Null);
    second.signal(Signal::CONT);
    stage.run("more", json!({}));
    assert_eq!(stage.runs("orders-capture").len(), 1);
    stage.assert_clean();
}

#[test]
fn a_leader_frozen_past_its_lease_makes_no_call() {
    let mut stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    // It is frozen in the middle of a job, whose next step would be SET_PARAMETER.
    stage.sim.ctl(&["fault", "ADD_TABLES", "--hold"]);
    stage.create(service("more", json!({"parameters": {"parallelism": 2}})));
    stage.wait_held();
    stage.operator.signal(Signal::STOP);
    stage.sim.ctl(&["release"]);
    let mut second = stage.operator(OPERATOR, &[]);
    stage.ready("more");
    let before = stage.calls();

    stage.operator.signal(Signal::CONT);
    stage.wait_until("it stands by", || stage.operator.log().contains("standing by"));
    says(&stage.operator.log(), &["not renewed in time"]);
    stage.wait_until("only the second leads", || second.leads() && !stage.operator.leads());
    assert!(workers(&stage.operator).is_empty());
    assert_eq!(stage.calls(), before);

    assert!(second.terminate().success());
    stage.run("last", json!({}));
    stage.assert_clean();
}

#[test]
fn a_selector_leaves_other_databases_and_their_services_alone() {
    let stage = Stage::bare(Bed::new(), "single", &[], &["--selector", "tier=gold"]);
    stage.add_database(json!({}));
    stage.create(service("orders", json!({})));
    // A database that is selected shows that the operator is at work meanwhile.
    let other = stage.sim("single", &[]);
    stage.create(merged(database("other", &other, json!({})), json!({"metadata": {"labels": {"tier": "gold"}}})));
    let is_untouched =
        || stage.status("yss", "orders") == json!({"observedGeneration": -1}) && stage.sim.calls().is_empty();
    stage.holds_until("nothing is done", is_untouched, || other.state().readings() >= 2 * PASSES);
    remove(&stage, "yasdb", "other");
    stage.patch("yasdb", "prod", json!({"metadata": {"labels": {"tier": "gold"}}}));
    stage.ready("orders");

    stage.patch("yasdb", "prod", json!({"metadata": {"labels": {"tier": "silver"}}}));
    stage.wait_until("its sessions end", || workers(&stage.operator).is_empty());
    assert_eq!(stage.status("yss", "orders")["phase"], "Running");
    let _silver = stage.operator(OPERATOR, &["--selector", "tier=silver"]);
    stage.edit("orders", json!({"state": "Stopped"}));
    stage.ready("orders");
    assert_eq!(stage.trace(4), ["STOP@db-1"]);
}

#[test]
fn a_service_in_a_namespace_out_of_sight_is_no_orphan() {
    let mut stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.operator.terminate();
    let team = stage.in_namespace(&stage.new_namespace());
    let mut wide = stage.operator(OPERATOR, &[]);
    stage.add_database(
        json!({"allowedNamespaces": ["*"], "garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}),
    );
    team.create(service("orders", json!({"databaseRef": {"namespace": stage.ns()}})));
    team.wait_condition("yss", "orders", "Ready", "True", None);
    wide.terminate();

    stage.operator.start();
    stage.run("own", json!({}));
    stage.assert_quiet();
    stage.assert_quiet();
    assert_eq!(stage.stored("orders").status, "STARTED");
    assert!(!stage.status("yasdb", "prod").to_string().contains("Orphaned"));
}

#[test]
fn metrics_follow_the_objects_and_logs_can_be_json() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--log-format", "json"]);
    stage.add_database(json!({}));
    stage.by_hand("db-1", "CREATE('odd \"name\\')");
    stage.stream("orders", json!({}));
    stage.sim.ctl(&["archive", "--bytes", "1048576"]);
    let database = format!("database=\"{}/prod\"", stage.ns());
    let orders = format!("{database},server_name=\"ORDERS\",resource=\"{}/orders\"", stage.ns());
    let value = |series: &str| stage.operator.metric(series);
    let stranger = format!(r#"{database},server_name="odd \"name\\",resource="",ownership="Unmanaged""#);
    for (series, expected) in [
        (format!("ystream_database_reachable{{{database}}}"), 1.0),
        (format!("ystream_database_slots_used{{{database}}}"), 2.0),
        (format!("ystream_instance_reachable{{{database},instance_name=\"db-2\"}}"), 1.0),
        (format!("ystream_calls_total{{{database},procedure=\"START\",result=\"ok\"}}"), 1.0),
        (format!("ystream_service_state{{{orders},phase=\"Running\"}}"), 1.0),
        (format!("ystream_service_stalled{{{orders}}}"), 0.0),
        (format!("ystream_service_client_attached{{{orders},ownership=\"Managed\"}}"), 1.0),
        (format!("ystream_service_idle_seconds{{{orders},ownership=\"Managed\"}}"), 0.0),
        (format!("ystream_service_held_archive_bytes{{{stranger}}}"), 1_048_576.0),
    ] {
        stage.wait_until(&series, || value(&series) == Some(expected));
    }
    assert!(value(&format!("ystream_service_sent_records_total{{{orders},ownership=\"Managed\"}}")) > Some(0.0));
    assert!(value(&format!("ystream_service_lag_seconds{{{orders}}}")).is_some_and(|lag| lag < 30.0));
    assert!(value(&format!("ystream_database_last_good_pass_timestamp_seconds{{{database}}}")) > Some(1.7e9));

    stage.drop_at_once();
    for (kind, name, label) in [("yss", "orders", "ORDERS"), ("yasdb", "prod", "/prod")] {
        stage.delete(kind, name);
        stage.wait_until("its series go", || !stage.operator.http("/metrics").1.contains(label));
    }
    let lines: Vec<Value> = stage.operator.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["reason"] == "Dropped" && line["level"] == "INFO"));
    assert_eq!(stage.operator.http("/healthz").0, 200);
}
