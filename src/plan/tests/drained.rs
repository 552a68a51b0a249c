//! When a maintenance says `Drained`, and which services and pods it leaves alone.

use serde_json::Value;

use super::*;
use crate::api::{Condition, Phase, condition};

fn shutdown(instances: &[&str]) -> Value {
    json!({"operation": "Shutdown", "instances": instances})
}

fn failover() -> Value {
    json!({"operation": "Failover", "promote": "db-2"})
}

/// That condition of the scene's one maintenance, once the scene has been played.
fn drained(scene: &mut Scene) -> Condition {
    condition(&scene.play().world.maintenances[0].status.conditions, "Drained").unwrap().clone()
}

fn phase(scene: &mut Scene) -> Phase {
    scene.play().world.maintenances[0].status.phase.unwrap()
}

/// The primary has failed, and the standby has never heard of ORDERS, which has a pod.
fn unknown_to_the_standby() -> Scene {
    let mut scene = Scene::standby();
    let standby = scene.down("db-2");
    scene.apply("orders", with_pod(json!({}))).given().up("db-2", standby).down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken).given();
    scene
}

/// Both instances have one NODE_ID, so nothing tells where THEIRS is started.
fn started_somewhere() -> Scene {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.settings.node_id, view.startup) = ("1-1".into(), "later".into()));
    scene.unmanaged("db-1", "THEIRS").given();
    scene
}

#[test]
fn a_shutdown_of_the_primary_still_holds_the_standby_once_the_primary_is_down() {
    let mut scene = Scene::standby();
    scene.apply("reports", json!({"placement": {"role": "Standby"}})).given();
    scene.maintain("m", shutdown(&["db-1"])).given().down("db-1");
    assert_eq!(drained(&mut scene).status, "True");

    let drained = drained(scene.by_hand("db-2", "REPORTS", [Call::Start]));
    assert!(drained.status == "False" && drained.message.starts_with("REPORTS is started"), "{drained:?}");
}

#[test]
fn drained_is_withdrawn_when_a_failover_has_left_the_primary_behind() {
    let mut scene = Scene::standby();
    assert_eq!(drained(scene.maintain("m", shutdown(&[]))).status, "True");
    assert_eq!(drained(scene.view("db-2", |view| view.reset = 2)).status, "False");
}

#[test]
fn drained_is_withdrawn_when_there_are_two_primaries() {
    let mut scene = Scene::standby();
    assert_eq!(drained(scene.maintain("m", shutdown(&[]))).status, "True");
    assert_eq!(drained(scene.view("db-2", |view| view.role = Role::Primary)).status, "False");
}

#[test]
fn a_start_on_a_standby_that_has_yet_to_replay_our_stop_counts_only_on_a_later_timeline() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().maintain("m", shutdown(&[])).given().down("db-1");
    scene.view("db-2", |view| view.link = Link::Connected(seconds(20)));
    scene.row("db-2", "ORDERS", |row| row.status = Status::Started);
    assert_eq!(drained(&mut scene).status, "True");
    assert_eq!(drained(scene.view("db-2", |view| view.reset = 2)).status, "False");
}

#[test]
fn a_failover_does_not_call_a_service_lost_that_was_never_created() {
    let mut scene = Scene::standby();
    scene.down("db-1");
    scene.apply("orders", json!({})).maintain("m", failover());
    assert_eq!(drained(&mut scene).message, "the affected services are stopped; fail over to db-2 now");
}

#[test]
fn a_failover_ends_the_pod_of_a_service_that_the_standby_does_not_know() {
    let mut scene = unknown_to_the_standby();
    assert_eq!(scene.world.pods.len(), 1);
    assert_eq!(drained(scene.maintain("m", failover())).status, "True");
    assert!(scene.world.pods.is_empty());
}

#[test]
fn the_pod_of_a_service_that_the_standby_does_not_know_blocks_while_its_resource_or_database_is_suspended() {
    let mut scene = unknown_to_the_standby();
    scene.apply("orders", json!({"suspend": true})).maintain("m", failover());
    assert_eq!((drained(&mut scene).reason.as_str(), scene.world.pods.len()), ("DrainBlocked", 1));

    scene.configure(json!({"suspend": true})).apply("orders", json!({"suspend": false}));
    assert_eq!((drained(&mut scene).status.as_str(), scene.world.pods.len()), ("False", 1));

    scene.configure(json!({"suspend": false})).play();
    assert!(scene.world.pods.is_empty());
}

#[test]
fn a_service_that_may_be_on_either_instance_blocks_the_shutdown_of_one() {
    let drained = drained(started_somewhere().maintain("m", shutdown(&["db-2"])));
    assert!(drained.status == "False" && drained.message.starts_with("THEIRS: "), "{drained:?}");
}

#[test]
fn a_service_that_may_be_on_either_instance_is_dropped_only_when_both_show_no_client() {
    let mut scene = started_somewhere();
    let standby = scene.down("db-2");
    scene.maintain("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
    assert_eq!(phase(&mut scene), Phase::Pending);
    assert_eq!(phase(scene.up("db-2", standby)), Phase::Completed);
}

#[test]
fn a_drop_does_not_time_out_while_its_call_is_under_way() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").given().slow = Some(call(Procedure::Drop));
    scene.maintain("m", json!({"operation": "Drop", "services": ["THEIRS"], "timeout": "1m"}));
    assert_eq!(phase(scene.after(60)), Phase::Dropping);
    assert_eq!(phase(scene.release()), Phase::Completed);
}
