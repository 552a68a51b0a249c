//! What a maintenance waits for before it stops anything, and what a dry run says of that.

use Role::Primary;

use super::*;
use crate::{
    api::Phase,
    plan::{facts::ledger_limits::DRAINS, predict::dry_run},
};

const NOTHING_IS_STOPPED: &str = "Nothing is stopped until this is fixed";

#[test]
fn a_switchover_queues_behind_an_older_one_that_is_blocked() {
    let mut scene = streaming_beside_a_standby();
    scene.unmanaged("db-1", "THEIRS").maintain("older", switchover("db-2", false)).after(1);
    scene.maintain("newer", switchover("db-2", false));
    assert_eq!(ready_condition(&mut scene, "older").reason, "DrainBlocked");
    assert_eq!(
        ready_condition(&mut scene, "newer").message,
        "waiting for YStreamMaintenance older to end, or to be deleted"
    );
}

#[test]
fn a_failover_passes_an_older_switchover_that_has_not_begun() {
    let mut scene = streaming_beside_a_standby();
    scene.unmanaged("db-1", "THEIRS").maintain("older", switchover("db-2", false)).after(1).down("db-1");
    scene.maintain("newer", json!({"operation": "Failover", "promote": "db-2"}));
    assert_eq!(ready_condition(&mut scene, "newer").reason, "Drained");
}

#[test]
fn role_changes_that_are_queued_take_no_room_in_the_ledger_from_a_shutdown() {
    let mut scene = Scene::standby();
    scene.maintain("first", switchover("db-2", false)).after(1);
    for number in 0..DRAINS {
        scene.maintain(&format!("queued-{number}"), switchover("db-2", false));
    }
    scene.after(1).maintain("patch", json!({"operation": "Shutdown", "instances": ["db-2"]}));
    assert_eq!(ready_condition(&mut scene, "patch").reason, "Drained");
}

#[test]
fn a_shutdown_does_not_begin_without_a_primary() {
    let mut scene = streaming_beside_a_standby();
    scene.down("db-1");
    let ready = ready_condition(scene.maintain("m", json!({"operation": "Shutdown"})), "m");
    assert!(ready.message.contains("db-1") && ready.message.ends_with(NOTHING_IS_STOPPED), "{ready:?}");
}

#[test]
fn a_switchover_by_hand_stops_nothing_until_its_standby_is_connected() {
    let mut scene = streaming_beside_a_standby();
    scene.view("db-2", |view| view.link = Link::Broken).maintain("m", switchover("db-2", false));
    let expected = format!("db-2 is disconnected from its primary; repair the link. {NOTHING_IS_STOPPED}");
    assert_eq!(ready_condition(&mut scene, "m").message, expected);
    assert_eq!(scene.reason("orders", "Ready"), "Running");

    scene.view("db-2", |view| view.link = Link::Connected(seconds(0)));
    assert_eq!(ready_condition(&mut scene, "m").reason, "Drained");
}

#[test]
fn an_obstacle_that_needs_a_person_is_named_before_one_that_may_pass() {
    let mut scene = Scene::new(&[Primary, Primary]);
    scene.apply("orders", json!({"placement": {"instance": "db-2"}})).unmanaged("db-1", "THEIRS").given().down("db-2");
    let message = ready_condition(scene.maintain("m", json!({"operation": "Shutdown"})), "m").message;
    assert!(message.starts_with("THEIRS: this unmanaged service is started"), "{message}");
    assert!(message.contains("ORDERS: "), "{message}");
}

#[test]
fn a_blocked_switchover_keeps_its_message_while_a_new_leader_tries_the_login() {
    let mut scene = streaming_beside_a_standby();
    scene.unmanaged("db-1", "THEIRS").maintain("m", switchover("db-2", true));
    let before = ready_condition(&mut scene, "m");
    scene.given().restart().slow = Some(StepKind::Login);
    assert_eq!(ready_condition(scene.after(2), "m"), before);
    assert!(!scene.world.busy.is_empty());
}

#[test]
fn an_abnormal_primary_fails_a_switchover_before_anything_is_stopped() {
    let mut scene = streaming_beside_a_standby();
    scene.view("db-1", |view| view.abnormal = true).maintain("m", switchover("db-2", true));
    let message = ready_condition(&mut scene, "m").message;
    assert!(message.contains("ABNORMAL") && message.contains("Nothing was stopped"), "{message}");
    assert_eq!(scene.world.maintenances[0].status.phase, Some(Phase::Failed));
}

#[test]
fn a_dry_run_names_a_fault_of_the_standby_once() {
    let obstacles = |scene: &mut Scene| {
        let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": "db-2"});
        let maintenance = scene.play().object(Kind::Maintenance, "m", spec);
        dry_run::of_maintenance(&scene.stored(), &maintenance).obstacles
    };
    let mut scene = streaming_beside_a_standby();
    assert!(obstacles(&mut scene).is_empty());

    scene.view("db-2", |view| view.link = Link::Broken);
    assert_eq!(obstacles(&mut scene), ["db-2 is disconnected from its primary; repair the link"]);

    scene.down("db-2");
    let found = obstacles(&mut scene);
    assert!(matches!(&found[..], [only] if only.starts_with("db-2 ") && only.contains("cannot be read")), "{found:?}");
}

#[test]
fn a_drop_takes_no_target_while_its_database_is_missing() {
    let mut scene = streaming_beside_a_standby();
    scene.unmanaged("db-1", "THEIRS").given().strip("prod");
    scene.maintain("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
    assert_eq!(ready_condition(&mut scene, "m").reason, "DatabaseNotFound");
    assert!(scene.ledger().maintenances.is_empty());
}
