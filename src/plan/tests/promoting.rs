//! The change of roles that a maintenance is for, and what it waits for afterwards.

use serde_json::Value;

use super::*;
use crate::{
    api::{Phase, condition},
    plan::children::Health,
};
use Role::{Primary, Standby};

fn switchover(to: &str, execute: bool) -> Value {
    json!({"operation": "Switchover", "promote": to, "execute": execute})
}

/// Of the scene's one maintenance, once the scene has been played.
fn phase(scene: &mut Scene) -> Phase {
    scene.play().world.maintenances[0].status.phase.unwrap()
}

fn message(scene: &mut Scene) -> String {
    condition(&scene.play().world.maintenances[0].status.conditions, "Ready").unwrap().message.clone()
}

/// A switchover has changed the roles, and the new pod is not yet Ready.
fn resuming() -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).given().slow = Some(StepKind::Write(Kind::Pod));
    scene.maintain("m", switchover("db-2", false)).play().promote("db-2").release();
    scene.pod("orders-capture", |pod| pod.health = Health::Starting(None));
    scene
}

#[test]
fn a_standby_that_is_no_cluster_needs_no_master_to_be_promoted() {
    let mut scene = Scene::standby();
    scene.view("db", |view| view.master = false).maintain("m", switchover("db-2", true));
    assert_eq!(phase(&mut scene), Phase::Completed);
}

#[test]
fn of_two_standby_clusters_the_statement_goes_to_the_master_of_the_one_that_is_named() {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby, Standby, Standby]);
    scene.maintain("m", switchover("db-6", true)).play();
    assert!(scene.text.contains("ALTER DATABASE SWITCHOVER on db-5"), "{}", scene.text);
}

#[test]
fn the_phase_is_not_switching_while_the_statement_waits_for_another_job() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given();
    scene.slow = Some(call(Procedure::Stop));
    scene.maintain("m", switchover("db-2", true)).release();
    // Somebody has removed the finalizer, and it is being put back.
    scene.meta("m", |meta| meta.finalizers.clear()).slow = Some(StepKind::Metadata);
    assert_eq!(phase(scene.after(2)), Phase::Drained);
    assert_eq!(phase(scene.release()), Phase::Completed);
}

#[test]
fn a_role_change_completes_if_another_standby_is_promoted_than_the_one_it_names() {
    let mut scene = Scene::new(&[Primary, Standby, Standby]);
    scene.maintain("m", switchover("db-2", false)).play().promote("db-3");
    assert_eq!(phase(&mut scene), Phase::Completed);
    assert_eq!(message(&mut scene), "db-3 is primary; every service is Ready");
}

#[test]
fn a_switchover_waits_for_its_own_old_primary_and_not_for_that_of_an_earlier_failover() {
    let mut scene = Scene::new(&[Primary, Standby, Standby]);
    let failed = scene.down("db-1");
    scene.promote("db-2").view("db", |view| view.reset = 2).given();
    scene.maintain("m", switchover("db-3", false)).play();

    let old_primary = scene.down("db-2");
    scene.up("db-1", failed).promote("db-3");
    assert_eq!(message(&mut scene), "waiting up to 30s for the old primary to show as a connected standby");
    assert_eq!(phase(scene.up("db-2", old_primary).promote("db-3")), Phase::Completed);
}

#[test]
fn a_role_change_completes_as_soon_as_the_pods_are_ready() {
    let mut scene = resuming();
    assert_eq!(phase(scene.after(5)), Phase::Resuming);
    assert_eq!(phase(scene.pod("orders-capture", |pod| pod.health = Health::Ready)), Phase::Completed);
}

#[test]
fn a_role_change_waits_two_minutes_for_a_pod_and_then_names_its_service() {
    let mut scene = resuming();
    assert_eq!(phase(scene.after(119)), Phase::Resuming);
    assert_eq!(phase(scene.after(1)), Phase::Completed);
    assert!(message(&mut scene).contains("not yet Ready: cdc/orders"), "{}", scene.text);
}
