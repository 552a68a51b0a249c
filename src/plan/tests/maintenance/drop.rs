//! The maintenance `Drop`.

use super::*;

fn drop_these(services: &[&str]) -> Value {
    json!({"operation": "Drop", "services": services})
}

#[test]
fn retained_orphaned_and_unmanaged_services_are_dropped_and_the_others_run_on() {
    let mut scene = Scene::standby();
    scene
        .apply("kept", json!({"deletionPolicy": "Retain"}))
        .apply("orphan", json!({}))
        .apply("orders", with_pod(json!({})));
    scene.unmanaged("db-2", "theirs").given().delete("kept").strip("orphan");
    scene.row("db", "KEPT", |row| row.applied = position_after(5)).given();
    scene.maintain("m", drop_these(&["KEPT", "ORPHAN", "theirs", "KEPT"]));
    golden!(scene.then("applied again").apply("kept", json!({})));
}

#[test]
fn one_service_that_may_not_go_keeps_them_all() {
    let mut scene = Scene::single();
    for name in ["FREE", "READ", "OWN", "WANTED", "lower"] {
        scene.unmanaged("db-1", name);
    }
    scene.row("db", "READ", |row| row.status = Status::Running).row("db", "OWN", |row| row.internal = true);
    scene.apply("orders", json!({})).apply("wanted", json!({})).given();
    golden!(scene.maintain("m", drop_these(&["FREE", "READ", "OWN", "WANTED", "ORDERS", "LOWER"])));
}

/// The resource is deleted, and still has its finalizer when the Drop comes.
fn dropping_before_the_resource_is_gone() -> Scene {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).given();
    scene.fail(StepKind::Metadata, Fault::Unavailable("no answer".into())).delete("orders").play();
    assert!(exists(&mut scene, "orders"));
    let message = assert_phase(scene.maintain("m", drop_these(&["ORDERS"])), "m", "Pending", "Deleting");
    assert_says(&message, &["ORDERS", "cdc/orders, which is being deleted"]);
    assert!(stored_status(&mut scene, "ORDERS").is_some());
    scene
}

#[test]
fn a_drop_waits_for_a_resource_that_is_being_deleted() {
    let mut scene = dropping_before_the_resource_is_gone();
    assert_phase(scene.after(5), "m", "Completed", "Completed");
    assert_eq!(stored_status(&mut scene, "ORDERS"), None);
}

#[test]
fn a_drop_that_waited_for_a_deletion_is_refused_if_the_resource_comes_back() {
    let mut scene = dropping_before_the_resource_is_gone();
    scene.world.resources.clear();
    scene.apply("orders", json!({}));
    assert_phase(scene.after(5), "m", "Failed", "DropRefused");
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_drop_that_waits_is_refused_if_the_position_moves_and_times_out_otherwise() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "A").unmanaged("db-2", "B").given().down("db-2");
    scene
        .configure(json!({"suspend": true}))
        .given()
        .maintain("a", drop_these(&["A"]))
        .maintain("b", drop_these(&["B"]));
    scene.then("a client came and went").row("db", "A", |row| row.applied = position_after(5));
    golden!(scene.configure(json!({"suspend": false})).after(1800));
}

#[test]
fn a_drop_is_refused_for_a_client_that_a_standby_showed_while_there_was_no_primary() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-2", "A").given();
    let primary = scene.down("db-1");
    scene.row("db-2", "A", |row| row.status = Status::Running).maintain("m", drop_these(&["A"])).after(5);
    scene.row("db-2", "A", |row| row.status = Status::Started).up("db-1", primary);
    assert_phase(scene.after(15), "m", "Failed", "DropRefused");
    assert!(stored_status(&mut scene, "A").is_some());
}

#[test]
fn a_service_that_was_not_known_when_an_old_drop_was_asked_stays() {
    let mut scene = Scene::single();
    scene.maintain("m", drop_these(&["A"])).world.clock.now.0 += seconds(60);
    golden!(scene.restart().unmanaged("db-1", "A"));
}

#[test]
fn a_drop_waits_for_a_role_change_and_holds_none_up() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "A").by_hand("db-1", "A", [STOP]).given();
    scene.maintain("switch", json!({"operation": "Switchover", "promote": "db-2"})).given();
    golden!(scene.maintain("m", drop_these(&["A"])).then("switched").promote("db-2"));
}

#[test]
fn a_drop_that_is_refused_says_so_and_starts_again_what_it_had_stopped() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "A").unmanaged("db-1", "B").given();
    scene.fail(call(Procedure::Drop), yas(6023, "read only")).maintain("m", drop_these(&["A", "B"]));
    golden!(scene.after(1800));
}
