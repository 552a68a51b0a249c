//! A Failover that is called off, has to pass other maintenances, or finds a standby that is behind.

use serde_json::Value;

use super::{outcome::*, *};

fn failover() -> Value {
    json!({"operation": "Failover", "promote": "db-2"})
}

#[test]
fn a_new_leader_restarts_what_was_stopped_with_force_once_the_failover_is_called_off() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).apply("reports", with_pod(json!({"placement": {"role": "Standby"}})));
    let primary = scene.given().down("db-1");
    drained(scene.view("db-2", |view| view.link = Link::Broken).maintain("rescue", failover()), "rescue");
    assert!(!exists(scene.given().restart().delete("rescue"), "rescue"));

    scene.up("db-1", primary).promote("db-1").after(5);
    runs_on(&mut scene, "orders", "db-1");
    runs_on(&mut scene, "reports", "db-2");
    assert_eq!(calls(&mut scene), ["STOP REPORTS on db-2", "START REPORTS on db-2"]);
}

#[test]
fn neither_a_shutdown_nor_a_switchover_that_cannot_begin_delays_a_failover() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).unmanaged("db-1", "LEGACY").given().down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken);
    scene.maintain("patch", json!({"operation": "Shutdown", "instances": ["db-1"], "unmanagedServices": "Ignore"}));
    scene.maintain("planned", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
    reaches(&mut scene, "planned", "Pending", "NoPrimary");
    says(&drained(scene.maintain("rescue", failover()), "rescue"), &["LEGACY is still started on db-1"]);

    scene.promote("db-2").view("db-2", |view| view.reset = 2).after(5);
    runs_on(&mut scene, "orders", "db-2");
    drained(&mut scene, "patch");
    says(&completed(&mut scene, "planned"), &["already primary"]);
}

#[test]
fn a_service_that_the_standby_never_heard_of_is_named_and_then_stalls() {
    let mut scene = Scene::standby();
    let standby = scene.down("db-2");
    scene.apply("orders", with_pod(json!({}))).given().up("db-2", standby).down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken).maintain("rescue", failover());
    says(&drained(&mut scene, "rescue"), &["ORDERS", "db-2 does not know this service"]);
    assert!(scene.world.pods.is_empty());

    stalled(scene.promote("db-2").view("db-2", |view| view.reset = 2).after(5), "orders", "ServiceLost");
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_connected_standby_gets_one_stop_though_it_shows_it_late() {
    let mut scene = Scene::standby();
    scene.apply("reports", json!({"placement": {"role": "Standby"}})).after(60).given().down("db-1");
    scene.ignored = Some(call(Procedure::Stop));
    scene.view("db-2", |view| view.link = Link::Connected(seconds(2))).maintain("rescue", failover());
    reaches(scene.after(1), "rescue", "Draining", "Draining");
    scene.after(1).row("db-2", "REPORTS", |row| row.status = Status::Stopped);
    drained(scene.after(5), "rescue");
    assert_eq!(calls(&mut scene), ["STOP REPORTS on db-2"]);
}
