//! Where and when a heartbeat is written, and what the conditions say of it.

use super::*;
use crate::{
    api::{Condition, condition},
    plan::step::Step,
};

fn name_table(scene: &mut Scene) -> &mut Scene {
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF", "interval": "10s"}}))
}

fn health(scene: &mut Scene) -> Option<&Condition> {
    condition(&scene.play().world.database.as_ref().unwrap().status.conditions, "HeartbeatHealthy")
}

/// The instance that the next pass writes a heartbeat on.
fn next_writer(scene: &Scene) -> Option<String> {
    scene.plan().jobs.into_iter().flat_map(|job| job.steps).find_map(|step| match step {
        Step::Beat { instance, .. } => Some(instance),
        _ => None,
    })
}

#[test]
fn on_a_cluster_the_master_instance_takes_the_heartbeat() {
    for master in ["db-1", "db-2"] {
        let mut scene = Scene::new(&[Role::Primary, Role::Primary]);
        scene.view("db", |view| view.master = false).view(master, |view| view.master = true);
        assert_eq!(next_writer(name_table(&mut scene)).as_deref(), Some(master));
    }
}

#[test]
fn no_heartbeat_is_written_while_the_ledger_cannot_be_saved() {
    let mut scene = Scene::single();
    name_table(&mut scene).world.storage.failure = Some("it cannot be written".into());
    assert_eq!(next_writer(&scene), None);
    assert_eq!(health(&mut scene).unwrap().reason, "HeartbeatPaused");
}

#[test]
fn no_heartbeat_is_written_on_a_primary_that_a_failover_has_left_behind() {
    let mut scene = Scene::standby();
    name_table(&mut scene).view("db-2", |view| view.reset = 2);
    assert_eq!(next_writer(&scene), None);
    assert_eq!(health(&mut scene).unwrap().reason, "HeartbeatPaused");
}

#[test]
fn a_heartbeat_is_healthy_only_after_both_a_write_and_a_reading_of_the_dictionary() {
    for slow in [StepKind::Beat, StepKind::Dictionary] {
        let mut scene = Scene::single();
        scene.world.dictionary = None;
        scene.slow = Some(slow);
        assert_eq!(health(name_table(&mut scene).after(1)), None, "{slow:?}");
        assert_eq!(health(scene.release()).unwrap().reason, "Beating");
    }
}

#[test]
fn a_table_that_is_named_while_the_dictionary_is_read_gets_a_reading_of_its_own() {
    let mut scene = Scene::single();
    scene.slow = Some(StepKind::Dictionary);
    scene.apply("orders", json!({"heartbeat": true})).play();
    name_table(&mut scene).release().play();
    let row = scene.world.views["db-1"].as_ref().unwrap().rows().next().unwrap();
    let scope: Vec<_> = row.config.as_ref().unwrap().scope.names().collect();
    assert_eq!(scope, ["HR.STAFF", "SALES.ORDERS"]);
}

#[test]
fn only_an_update_that_gets_no_answer_is_blamed_on_a_lock() {
    for (error, why) in [
        (yas(0, "no answer in 10s"), "no answer in 10s; check whether another session has locked the row"),
        (yas(406, "connection lost"), "YAS-00406 connection lost"),
        (yas(1, "internal error"), "YAS-00001 internal error"),
    ] {
        let mut scene = Scene::single();
        name_table(&mut scene);
        for _ in 0..3 {
            scene.after(60).fail(StepKind::Beat, error.clone());
        }
        let message = format!("the UPDATE on db-1 fails: {why}. The streams continue");
        assert_eq!(health(&mut scene).unwrap().message, message);
    }
}

/// The connection is lost whenever the heartbeat table is looked at.
fn with_unread_table() -> Scene {
    let mut scene = Scene::single();
    scene.dictionary.heartbeat = Some(("HR.STAFF".parse().unwrap(), Err(yas(406, "connection lost"))));
    name_table(&mut scene);
    scene
}

#[test]
fn a_lost_connection_is_no_finding_on_the_heartbeat_table() {
    assert_eq!(health(&mut with_unread_table()).unwrap().reason, "Beating");
}

#[test]
fn a_service_waits_for_a_heartbeat_only_if_it_captures_the_table() {
    let spec = json!({"heartbeat": true});
    assert_eq!(name_table(&mut Scene::single()).apply("orders", spec.clone()).reason("orders", "UpToDate"), "Checking");
    assert_eq!(with_unread_table().apply("orders", spec).reason("orders", "UpToDate"), "NoHeartbeat");
}
