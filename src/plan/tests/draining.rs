//! What blocks a drain, what ends it, and what a Switchover says when it cannot work.

use serde_json::Value;

use super::{outcome::*, *};
use crate::{
    api::FINISHED,
    yashan::error::{Class, DbError},
};

fn running() -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).given();
    scene
}

fn switchover(promote: &str, execute: bool) -> Value {
    json!({"operation": "Switchover", "promote": promote, "execute": execute})
}

fn finished_as(scene: &mut Scene, name: &str) -> String {
    let meta = scene.play().world.metas().find(|meta| *meta.key() == key(name)).unwrap();
    meta.annotations[FINISHED].clone()
}

#[test]
fn a_timeout_withdraws_drained_before_anything_starts() {
    let mut scene = running();
    drained(scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "timeout": "4s"})), "m");
    let plan = scene.given().after(4).plan();
    let report = plan.reports.iter().find(|report| report.object.kind == Kind::Maintenance).unwrap();
    assert!(report.withdraws);

    let message = reaches(&mut scene, "m", "Failed", "TimedOut");
    says(&message, &["4s", "services resume"]);
    assert!(!message.contains("switch over to db-2 now"), "{message}");
    runs_on(&mut scene, "orders", "db-1");
}

#[test]
fn a_queued_switchover_follows_the_first_and_a_copy_of_a_finished_one_does_nothing() {
    let mut scene = running();
    drained(scene.maintain("a", switchover("db-2", false)), "a");
    scene.after(1).maintain("b", switchover("db-1", true));
    says(&reaches(&mut scene, "b", "Pending", "Queued"), &["YStreamMaintenance a"]);
    scene.promote("db-2").after(5).after(5);
    completed(&mut scene, "a");
    completed(&mut scene, "b");
    runs_on(&mut scene, "orders", "db-1");

    // A restore brings back the annotation, and no status.
    assert_eq!(finished_as(&mut scene, "a"), "Completed");
    scene.given().maintain("copy", switchover("db-2", false)).annotate("copy", FINISHED, "Completed");
    says(&completed(&mut scene, "copy"), &["does not run again"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn an_unmanaged_service_blocks_a_switchover_or_is_ignored_and_gets_no_call() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "LEGACY").maintain("block", switchover("db-2", true));
    says(&reaches(&mut scene, "block", "Draining", "DrainBlocked"), &["LEGACY", "unmanagedServices"]);
    scene.delete("block");
    scene.maintain("ignore", json!({"operation": "Switchover", "promote": "db-2", "unmanagedServices": "Ignore"}));
    says(&drained(&mut scene, "ignore"), &["LEGACY", "ignored"]);
    assert!(!exists(scene.delete("ignore"), "ignore"));
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_suspended_service_blocks_by_name_and_one_started_by_hand_is_stopped_again() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("orders", json!({"suspend": true}));
    assert_eq!(scene.status("orders").phase.as_deref(), Some("Suspended"));
    scene.maintain("patch", json!({"operation": "Shutdown"}));
    says(&reaches(&mut scene, "patch", "Draining", "DrainBlocked"), &["cdc/orders is suspended"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
    drained(scene.apply("orders", json!({"suspend": false})), "patch");

    scene.slow = Some(call(Procedure::Stop));
    reaches(scene.by_hand("db-1", "ORDERS", [Call::Start]), "patch", "Draining", "Draining");
    drained(scene.release().after(1), "patch");
    assert_eq!(stored(&mut scene, "ORDERS"), Some(Status::Stopped));
}

#[test]
fn a_database_that_is_suspended_during_the_drain_is_switched_over_only_when_that_ends() {
    let mut scene = running();
    scene.slow = Some(call(Procedure::Stop));
    scene.maintain("planned", switchover("db-2", true)).play().configure(json!({"suspend": true}));
    shows(scene.after(1), "prod", "Ready True Suspended");
    says(&drained(scene.release().after(1), "planned"), &["suspend: true"]);
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1"]);
    completed(scene.configure(json!({"suspend": false})).after(1), "planned");
}

#[test]
fn a_blocked_switchover_names_every_obstacle_and_times_out_with_nothing_stopped() {
    let mut scene = running();
    scene.apply("paused", json!({})).play().apply("paused", json!({"suspend": true}));
    scene.unmanaged("db-1", "LEGACY").given();
    let lack = DbError { grants: vec!["ALTER DATABASE".into()], ..DbError::new(Class::Privilege, "it is lacking") };
    scene.fail(StepKind::Login, lack);
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true, "timeout": "4s"}));
    let blocked = reaches(&mut scene, "m", "Draining", "DrainBlocked");
    says(&blocked, &["LEGACY", "cdc/paused is suspended", "GRANT ALTER DATABASE"]);
    says(&reaches(scene.after(4), "m", "Failed", "TimedOut"), &["stopped nothing"]);
    assert_eq!((calls(&mut scene).len(), scene.world.pods.len()), (0, 1));
}

#[test]
fn a_switchover_to_an_instance_that_is_unknown_cut_off_or_down_fails_and_stops_nothing() {
    let fails = |scene: &mut Scene, name, promote, reason, cause| {
        scene.maintain(name, switchover(promote, true));
        says(&reaches(scene, name, "Failed", reason), &[cause, "Nothing was stopped"]);
        assert_eq!(finished_as(scene, name), "Failed");
    };
    let mut scene = running();
    fails(&mut scene, "typo", "db-9", "InvalidSpec", "db-1, db-2");
    scene.view("db-2", |view| view.link = Link::Broken);
    fails(&mut scene, "link", "db-2", "StandbyNotReady", "db-2 is disconnected");
    scene.down("db-2");
    fails(&mut scene, "down", "db-2", "StandbyNotReady", "cannot be read");
    says(&completed(scene.maintain("idle", switchover("db-1", true)), "idle"), &["db-1 is already primary"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_person_is_told_that_the_standby_lacks_archives_before_switching_over() {
    let mut scene = running();
    scene.view("db-1", |view| view.archives = Ok(archives(0..4)));
    scene.view("db-2", |view| view.archives = Ok(archives(3..4)));
    scene.maintain("planned", switchover("db-2", false));
    says(&drained(&mut scene, "planned"), &["db-2 no longer has archive logs", "ORDERS"]);
}

#[test]
fn a_refused_switchover_says_what_to_do_and_resumes_the_services() {
    for (code, parts) in [(2484, ["YAS-02484", "yasboot"]), (2406, ["YAS-02406", "repair the link"])] {
        let mut scene = running();
        scene.fail(StepKind::Switchover, yas(code, "refused")).maintain("m", switchover("db-2", true));
        says(&reaches(scene.after(1), "m", "Failed", "SwitchoverRefused"), &parts);
        runs_on(&mut scene, "orders", "db-1");
        assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1", "SWITCHOVER on db-2", "START ORDERS on db-1"]);
    }
}
