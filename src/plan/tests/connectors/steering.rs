//! When a connector is stopped and resumed, and when it is left alone.

use super::*;
use crate::{connect::status::Cause, plan::tests::scene::key};

const NOTHING: [&str; 0] = [];

#[test]
fn a_connector_is_stopped_before_the_first_start_and_resumed_after_it() {
    golden!(rest());
}

#[test]
fn a_switchover_takes_the_connector_along_and_waits_until_it_attaches() {
    golden!(streaming(rest()).switch_over().then("the connector attaches").attach());
}

#[test]
fn a_kafka_connector_is_resumed_after_its_config_map_is_written() {
    golden!(streaming(strimzi()).widen());
}

#[test]
fn a_stop_and_a_deletion_stop_the_connector_and_their_undo_resumes_it() {
    let mut scene = streaming(rest());
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1h"}}));
    assert_eq!(scene.apply("orders", json!({"state": "Stopped"})).acts(), ["stop", "STOP"]);
    assert_eq!(scene.apply("orders", json!({"state": "Running"})).acts(), ["START", "resume"]);
    assert_eq!(scene.delete("orders").acts(), ["stop", "STOP"]);
    scene.later(60).apply("orders", json!({"connector": {"name": "sales", "kafkaConnect": "main"}}));
    assert_eq!(scene.acts(), ["START", "resume"]);
}

#[test]
fn a_connector_that_somebody_else_has_stopped_gets_the_new_settings_and_stays_stopped() {
    let mut scene = streaming(rest());
    scene.set_state(RunState::Stopped).says("ConnectorStopped", "PUT /connectors/sales/resume");
    assert_eq!(scene.widen().acts(), ["STOP", "ADD_TABLES", "START", "set"]);
    assert_eq!(scene.connector().settings.get(TABLES), Some(r"SALES\.ITEMS,SALES\.ORDERS"));
    assert_eq!(scene.later(3600).acts(), NOTHING);
    assert_eq!(scene.set_state(RunState::Running).reason("orders", "Ready"), "Running");
}

#[test]
fn a_stop_by_somebody_else_since_the_last_reading_is_not_taken_for_ours() {
    let mut scene = streaming(rest());
    scene.slow = Some(StepKind::ReadConnector);
    assert_eq!(scene.later(5).apply("orders", json!({"state": "Stopped"})).acts(), NOTHING);
    assert_eq!(scene.set_state(RunState::Stopped).release().acts(), ["STOP"]);
    assert_eq!(scene.apply("orders", json!({"state": "Running"})).acts(), ["START"]);
}

#[test]
fn a_worker_that_restarts_does_not_make_our_stop_anothers() {
    let mut scene = streaming(rest());
    scene.apply("orders", json!({"state": "Stopped"})).given();
    scene.set_state(RunState::Unassigned).later(60).set_state(RunState::Stopped).given();
    assert_eq!(scene.apply("orders", json!({"state": "Running"})).acts(), ["START", "resume"]);
}

#[test]
fn a_paused_connector_is_never_touched_and_holds_an_edit() {
    let mut scene = streaming(rest());
    assert_eq!(scene.set_state(RunState::Paused).widen().acts(), NOTHING);
    scene.says("ConnectorStopped", "somebody has paused connector sales");
    assert_eq!(scene.switch_over().acts(), ["STOP", "ALTER", "START"]);
}

#[test]
fn a_switchover_waits_thirty_seconds_for_a_connector_that_does_not_stop() {
    let mut scene = streaming(rest());
    assert_eq!(scene.ignore_requests().switch_over().acts(), ["stop"]);
    scene.after(1).says("Maintenance", "waiting up to 30s for connector sales to stop");
    assert!(!scene.after(28).acts().contains(&"STOP".into()));
    assert_eq!(scene.after(1).acts()[..3], ["STOP", "ALTER", "START"]);

    // The stop arrives late, and is still ours.
    scene.ignored = None;
    assert_eq!(scene.set_state(RunState::Stopped).acts(), ["resume"]);
    assert_eq!(scene.connector().settings.get(HOST), Some("db-2.example.com"));
}

#[test]
fn a_dead_connect_blocks_no_switchover_and_the_maintenance_names_its_client() {
    let mut scene = streaming(rest());
    let connect = scene.lose_connect();
    assert_eq!(scene.after(30).switch_over().acts(), ["STOP", "ALTER", "START"]);
    scene.says("ConnectorFailing", "cannot be reached").after(120).play();
    let ready = condition(&scene.world.maintenances[0].status.conditions, "Ready").unwrap();
    assert_eq!((&*ready.status, &*ready.reason), ("False", "ClientsMissing"));
    assert!(ready.message.contains("The clients of ORDERS did not come back"), "{}", ready.message);
    *scene.found() = connect;
    assert_eq!(scene.acts(), ["stop", "resume"]);
}

#[test]
fn an_edit_of_the_tables_and_a_new_incarnation_wait_for_as_long_as_it_takes() {
    let filter = json!({"scope": {"clientFilter": {"exclude": ["SALES.TMP*"]}}});
    for edit in [json!({"scope": {"tables": WIDER}}), filter, json!({"incarnation": 2})] {
        let mut scene = streaming(rest());
        let connect = scene.lose_connect();
        assert_eq!(scene.apply("orders", edit).later(3600).acts(), NOTHING);
        scene.says("ConnectorFailing", "cannot be reached");

        *scene.found() = connect;
        assert!(scene.ignore_requests().later(3600).after(1).acts().iter().all(|act| act == "stop"));
        assert!(condition(&scene.status("orders").conditions, "Ready").unwrap().message.contains("waiting until"));
        scene.ignored = None;
        assert_eq!(scene.set_state(RunState::Stopped).acts().last().unwrap(), "resume");
    }
}

#[test]
fn only_a_connector_that_names_the_service_in_this_database_is_touched() {
    let mut scene = rest();
    scene.set("database.ystream.server.name", "OTHER");
    assert_eq!(scene.acts(), NOTHING);
    scene.says("ConnectorMismatch", "reads OTHER, so it is left alone");

    let mut scene = rest();
    scene.set(HOST, "staging.example.com").connector().other_database = Some(key("staging"));
    assert_eq!(scene.acts(), NOTHING);
    scene.says("ConnectorMismatch", "reads from YashanDatabase cdc/staging");

    let mut scene = streaming(rest());
    assert_eq!(scene.set("database.ystream.server.name", "OTHER").switch_over().acts(), ["STOP", "ALTER", "START"]);
}

#[test]
fn a_team_cannot_bring_a_connector_here_from_an_unknown_address() {
    let mut scene = rest();
    scene.strip("orders").configure(json!({"allowedNamespaces": ["a"]})).set(HOST, "elsewhere.example.com");
    scene.apply("a/orders", json!({"connector": {"name": "sales", "kafkaConnect": "main"}}));
    assert_eq!((scene.acts(), scene.reason("a/orders", "Ready")), (vec![], "ConnectorMismatch".into()));
    assert_eq!(scene.set(HOST, "db-2.example.com").acts().last().unwrap(), "resume");
}

#[test]
fn a_missing_connector_holds_nothing_up_and_an_unknown_cluster_creates_nothing() {
    let mut scene = rest();
    *scene.found() = Ok(None);
    assert!(scene.acts().contains(&"START".into()));
    scene.says("ConnectorMismatch", "Kafka Connect main has no connector sales");

    let mut scene = rest();
    assert_eq!(scene.apply("orders", json!({"connector": {"kafkaConnect": "mian"}})).acts(), NOTHING);
    scene.says("InvalidSpec", "has no entry mian");
}

#[test]
fn a_working_connector_is_not_given_up_for_a_misspelt_one() {
    let mut scene = streaming(rest());
    let misspelt = ConnectorId { name: "salse".into(), home: Home::Rest("main".into()) };
    scene.world.connectors.insert(misspelt, Reading { at: scene.world.clock.now, found: Ok(None) });
    assert_eq!(scene.apply("orders", json!({"connector": {"name": "salse"}})).acts(), NOTHING);
    scene.says("ConnectorMismatch", "the earlier connector is kept");
}

#[test]
fn a_connector_that_the_spec_no_longer_names_is_stopped_only_for_another_client() {
    assert_eq!(streaming(rest()).apply("orders", json!({"connector": null})).acts(), NOTHING);
    let pod = crate::plan::tests::scene::with_pod(json!({}));
    let mut scene = streaming(rest());
    scene.apply("orders", json!({"connector": null, "capture": pod["capture"]})).play();
    assert!(scene.text.contains("warning on orders: ConnectorLeftStopped"), "{}", scene.text);
    assert_eq!(scene.acts()[0], "stop");
}

#[test]
fn a_drain_gives_a_suspended_resource_its_connector_back() {
    let mut scene = streaming(rest());
    scene.apply("orders", json!({"suspend": true})).given();
    scene.maintain("off", json!({"operation": "Shutdown", "suspendedServices": "Stop"}));
    assert_eq!(scene.acts(), ["stop", "STOP"]);
    assert_eq!(scene.delete("off").acts(), ["START", "resume"]);
}

#[test]
fn a_running_that_lingers_is_cleared_before_the_connector_comes_back() {
    let mut scene = streaming(rest());
    scene.apply("orders", json!({"scope": {"clientFilter": {"exclude": ["SALES.TMP*"]}}}));
    assert_eq!(scene.acts(), ["stop", "STOP", "START", "resume"]);
}

#[test]
fn a_kafka_connector_that_connect_rejects_counts_as_stopped_only_if_it_cannot_have_run() {
    let rejected = || RunState::Rejected(Cause::of("ConfigMap orders-ystream not found", &Default::default()));
    let mut scene = strimzi();
    assert_eq!(scene.ignore_requests().acts(), ["CREATE", "stop"]);
    scene.ignored = None;
    assert_eq!(scene.set_state(rejected()).acts().last().unwrap(), "resume");

    assert_eq!(scene.ignore_requests().widen().acts(), ["stop"]);
    assert_eq!(scene.set_state(rejected()).later(3600).acts(), NOTHING);
    scene.says("ConnectorFailing", "Strimzi cannot stop KafkaConnector sales: ConfigMap orders-ystream not found");
}
