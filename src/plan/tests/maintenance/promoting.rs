//! The change of roles in a Switchover or a Failover, and what the maintenance waits for afterwards.

use Role::{Primary, Standby};

use super::*;
use crate::{api::Phase, plan::children::Health};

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
    assert_eq!(maintenance_phase(&mut scene), Phase::Completed);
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
    assert_eq!(maintenance_phase(scene.after(2)), Phase::Drained);
    assert_eq!(maintenance_phase(scene.release()), Phase::Completed);
}

#[test]
fn a_role_change_completes_if_another_standby_is_promoted_than_the_one_it_names() {
    let mut scene = Scene::new(&[Primary, Standby, Standby]);
    scene.maintain("m", switchover("db-2", false)).play().promote("db-3");
    assert_eq!(maintenance_phase(&mut scene), Phase::Completed);
    assert_eq!(ready_message(&mut scene, "m"), "db-3 is primary; every service is Ready");
}

#[test]
fn a_switchover_waits_for_its_own_old_primary_and_not_for_that_of_an_earlier_failover() {
    let mut scene = Scene::new(&[Primary, Standby, Standby]);
    let failed = scene.down("db-1");
    scene.promote("db-2").view("db", |view| view.reset = 2).given();
    scene.maintain("m", switchover("db-3", false)).play();

    let old_primary = scene.down("db-2");
    scene.up("db-1", failed).promote("db-3");
    assert_eq!(ready_message(&mut scene, "m"), "waiting up to 30s for the old primary to show as a connected standby");
    assert_eq!(maintenance_phase(scene.up("db-2", old_primary).promote("db-3")), Phase::Completed);
}

#[test]
fn a_role_change_completes_as_soon_as_the_pods_are_ready() {
    let mut scene = resuming();
    assert_eq!(maintenance_phase(scene.after(5)), Phase::Resuming);
    assert_eq!(maintenance_phase(scene.pod("orders-capture", |pod| pod.health = Health::Ready)), Phase::Completed);
}

#[test]
fn a_role_change_waits_two_minutes_for_a_pod_and_then_names_its_service() {
    let mut scene = resuming();
    assert_eq!(maintenance_phase(scene.after(119)), Phase::Resuming);
    assert_eq!(maintenance_phase(scene.after(1)), Phase::Completed);
    assert!(ready_message(&mut scene, "m").contains("not yet Ready: cdc/orders"), "{}", scene.text);
}

#[test]
fn a_new_leader_restarts_what_was_stopped_with_force_once_the_failover_is_called_off() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).apply("reports", with_pod(json!({"placement": {"role": "Standby"}})));
    let primary = scene.given().down("db-1");
    assert_drained(scene.view("db-2", |view| view.link = Link::Broken).maintain("rescue", failover()), "rescue");
    assert!(!exists(scene.given().restart().delete("rescue"), "rescue"));

    scene.up("db-1", primary).promote("db-1").after(5);
    assert_runs_on(&mut scene, "orders", "db-1");
    assert_runs_on(&mut scene, "reports", "db-2");
    assert_eq!(calls(&mut scene), ["STOP REPORTS on db-2", "START REPORTS on db-2"]);
}

#[test]
fn neither_a_shutdown_nor_a_switchover_that_cannot_begin_delays_a_failover() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).unmanaged("db-1", "LEGACY").given().down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken);
    scene.maintain("patch", json!({"operation": "Shutdown", "instances": ["db-1"], "unmanagedServices": "Ignore"}));
    scene.maintain("planned", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
    assert_phase(&mut scene, "planned", "Pending", "NoPrimary");
    assert_says(&assert_drained(scene.maintain("rescue", failover()), "rescue"), &["LEGACY is still started on db-1"]);

    scene.promote("db-2").view("db-2", |view| view.reset = 2).after(5);
    assert_runs_on(&mut scene, "orders", "db-2");
    assert_drained(&mut scene, "patch");
    assert_says(&assert_completed(&mut scene, "planned"), &["already primary"]);
}

#[test]
fn a_service_that_the_standby_never_heard_of_is_named_and_then_stalls() {
    let mut scene = Scene::standby();
    let standby = scene.down("db-2");
    scene.apply("orders", with_pod(json!({}))).given().up("db-2", standby).down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken).maintain("rescue", failover());
    assert_says(&assert_drained(&mut scene, "rescue"), &["ORDERS", "db-2 does not know this service"]);
    assert!(scene.world.pods.is_empty());

    assert_stalled(scene.promote("db-2").view("db-2", |view| view.reset = 2).after(5), "orders", "ServiceLost");
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_connected_standby_gets_one_stop_though_it_shows_it_late() {
    let mut scene = Scene::standby();
    scene.apply("reports", json!({"placement": {"role": "Standby"}})).after(60).given().down("db-1");
    scene.ignored = Some(call(Procedure::Stop));
    scene.view("db-2", |view| view.link = Link::Connected(seconds(2))).maintain("rescue", failover());
    assert_phase(scene.after(1), "rescue", "Draining", "Draining");
    scene.after(1).row("db-2", "REPORTS", |row| row.status = Status::Stopped);
    assert_drained(scene.after(5), "rescue");
    assert_eq!(calls(&mut scene), ["STOP REPORTS on db-2"]);
}
