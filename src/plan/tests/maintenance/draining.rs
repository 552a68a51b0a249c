//! What blocks a drain, what it leaves alone, and when a maintenance says `Drained` or takes that back.

use super::*;
use crate::{
    api::{FINISHED, Phase},
    yashan::error::{Class, DbError},
};

fn finished_as(scene: &mut Scene, name: &str) -> String {
    let meta = scene.play().world.metas().find(|meta| *meta.key() == key(name)).unwrap();
    meta.annotations[FINISHED].clone()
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
fn a_timeout_withdraws_drained_before_anything_starts() {
    let mut scene = streaming_beside_a_standby();
    assert_drained(scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "timeout": "4s"})), "m");
    let plan = scene.given().after(4).plan();
    let report = plan.reports.iter().find(|report| report.object.kind == Kind::Maintenance).unwrap();
    assert!(report.withdraws);

    let message = assert_phase(&mut scene, "m", "Failed", "TimedOut");
    assert_says(&message, &["4s", "services resume"]);
    assert!(!message.contains("switch over to db-2 now"), "{message}");
    assert_runs_on(&mut scene, "orders", "db-1");
}

#[test]
fn a_queued_switchover_follows_the_first_and_a_copy_of_a_finished_one_does_nothing() {
    let mut scene = streaming_beside_a_standby();
    assert_drained(scene.maintain("a", switchover("db-2", false)), "a");
    scene.after(1).maintain("b", switchover("db-1", true));
    assert_says(&assert_phase(&mut scene, "b", "Pending", "Queued"), &["YStreamMaintenance a"]);
    scene.promote("db-2").after(5).after(5);
    assert_completed(&mut scene, "a");
    assert_completed(&mut scene, "b");
    assert_runs_on(&mut scene, "orders", "db-1");

    // A restore brings back the annotation, and no status.
    assert_eq!(finished_as(&mut scene, "a"), "Completed");
    scene.given().maintain("copy", switchover("db-2", false)).annotate("copy", FINISHED, "Completed");
    assert_says(&assert_completed(&mut scene, "copy"), &["does not run again"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn an_unmanaged_service_blocks_a_switchover_or_is_ignored_and_gets_no_call() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "LEGACY").maintain("block", switchover("db-2", true));
    assert_says(&assert_phase(&mut scene, "block", "Draining", "DrainBlocked"), &["LEGACY", "unmanagedServices"]);
    scene.delete("block");
    scene.maintain("ignore", json!({"operation": "Switchover", "promote": "db-2", "unmanagedServices": "Ignore"}));
    assert_says(&assert_drained(&mut scene, "ignore"), &["LEGACY", "ignored"]);
    assert!(!exists(scene.delete("ignore"), "ignore"));
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_suspended_service_blocks_by_name_and_one_started_by_hand_is_stopped_again() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("orders", json!({"suspend": true}));
    assert_eq!(scene.status("orders").phase.as_deref(), Some("Suspended"));
    scene.maintain("patch", json!({"operation": "Shutdown"}));
    assert_says(&assert_phase(&mut scene, "patch", "Draining", "DrainBlocked"), &["cdc/orders is suspended"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
    assert_drained(scene.apply("orders", json!({"suspend": false})), "patch");

    scene.slow = Some(call(Procedure::Stop));
    assert_phase(scene.by_hand("db-1", "ORDERS", [Call::Start]), "patch", "Draining", "Draining");
    assert_drained(scene.release().after(1), "patch");
    assert_eq!(stored_status(&mut scene, "ORDERS"), Some(Status::Stopped));
}

#[test]
fn a_database_that_is_suspended_during_the_drain_is_switched_over_only_when_that_ends() {
    let mut scene = streaming_beside_a_standby();
    scene.slow = Some(call(Procedure::Stop));
    scene.maintain("planned", switchover("db-2", true)).play().configure(json!({"suspend": true}));
    assert_condition(scene.after(1), "prod", "Ready True Suspended");
    assert_says(&assert_drained(scene.release().after(1), "planned"), &["suspend: true"]);
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1"]);
    assert_completed(scene.configure(json!({"suspend": false})).after(1), "planned");
}

#[test]
fn a_blocked_switchover_names_every_obstacle_and_times_out_with_nothing_stopped() {
    let mut scene = streaming_beside_a_standby();
    scene.apply("paused", json!({})).play().apply("paused", json!({"suspend": true}));
    scene.unmanaged("db-1", "LEGACY").given();
    let lack = DbError { grants: vec!["ALTER DATABASE".into()], ..DbError::new(Class::Privilege, "it is lacking") };
    scene.fail(StepKind::Login, lack);
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true, "timeout": "4s"}));
    let blocked = assert_phase(&mut scene, "m", "Draining", "DrainBlocked");
    assert_says(&blocked, &["LEGACY", "cdc/paused is suspended", "GRANT ALTER DATABASE"]);
    assert_says(&assert_phase(scene.after(4), "m", "Failed", "TimedOut"), &["stopped nothing"]);
    assert_eq!((calls(&mut scene).len(), scene.world.pods.len()), (0, 1));
}

#[test]
fn a_switchover_to_an_instance_that_is_unknown_cut_off_or_down_fails_and_stops_nothing() {
    let fails = |scene: &mut Scene, name, promote, reason, cause| {
        scene.maintain(name, switchover(promote, true));
        assert_says(&assert_phase(scene, name, "Failed", reason), &[cause, "Nothing was stopped"]);
        assert_eq!(finished_as(scene, name), "Failed");
    };
    let mut scene = streaming_beside_a_standby();
    fails(&mut scene, "typo", "db-9", "InvalidSpec", "db-1, db-2");
    scene.view("db-2", |view| view.link = Link::Broken);
    fails(&mut scene, "link", "db-2", "StandbyNotReady", "db-2 is disconnected");
    scene.down("db-2");
    fails(&mut scene, "down", "db-2", "StandbyNotReady", "cannot be read");
    assert_says(
        &assert_completed(scene.maintain("idle", switchover("db-1", true)), "idle"),
        &["db-1 is already primary"],
    );
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_person_is_told_that_the_standby_lacks_archives_before_switching_over() {
    let mut scene = streaming_beside_a_standby();
    scene.view("db-1", |view| view.archives = Ok(archives(0..4)));
    scene.view("db-2", |view| view.archives = Ok(archives(3..4)));
    scene.maintain("planned", switchover("db-2", false));
    assert_says(&assert_drained(&mut scene, "planned"), &["db-2 no longer has archive logs", "ORDERS"]);
}

#[test]
fn a_refused_switchover_says_what_to_do_and_resumes_the_services() {
    for (code, parts) in [(2484, ["YAS-02484", "yasboot"]), (2406, ["YAS-02406", "repair the link"])] {
        let mut scene = streaming_beside_a_standby();
        scene.fail(StepKind::Switchover, yas(code, "refused")).maintain("m", switchover("db-2", true));
        assert_says(&assert_phase(scene.after(1), "m", "Failed", "SwitchoverRefused"), &parts);
        assert_runs_on(&mut scene, "orders", "db-1");
        assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1", "SWITCHOVER on db-2", "START ORDERS on db-1"]);
    }
}

#[test]
fn a_shutdown_of_the_primary_still_holds_the_standby_once_the_primary_is_down() {
    let mut scene = Scene::standby();
    scene.apply("reports", json!({"placement": {"role": "Standby"}})).given();
    scene.maintain("m", shutdown(&["db-1"])).given().down("db-1");
    assert_eq!(condition_of(&mut scene, "m", "Drained").status, "True");

    let drained = condition_of(scene.by_hand("db-2", "REPORTS", [Call::Start]), "m", "Drained");
    assert!(drained.status == "False" && drained.message.starts_with("REPORTS is started"), "{drained:?}");
}

#[test]
fn drained_is_withdrawn_when_a_failover_has_left_the_primary_behind() {
    let mut scene = Scene::standby();
    assert_eq!(condition_of(scene.maintain("m", shutdown(&[])), "m", "Drained").status, "True");
    assert_eq!(condition_of(scene.view("db-2", |view| view.reset = 2), "m", "Drained").status, "False");
}

#[test]
fn drained_is_withdrawn_when_there_are_two_primaries() {
    let mut scene = Scene::standby();
    assert_eq!(condition_of(scene.maintain("m", shutdown(&[])), "m", "Drained").status, "True");
    assert_eq!(condition_of(scene.view("db-2", |view| view.role = Role::Primary), "m", "Drained").status, "False");
}

#[test]
fn a_start_on_a_standby_that_has_yet_to_replay_our_stop_counts_only_on_a_later_timeline() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().maintain("m", shutdown(&[])).given().down("db-1");
    scene.view("db-2", |view| view.link = Link::Connected(seconds(20)));
    scene.row("db-2", "ORDERS", |row| row.status = Status::Started);
    assert_eq!(condition_of(&mut scene, "m", "Drained").status, "True");
    assert_eq!(condition_of(scene.view("db-2", |view| view.reset = 2), "m", "Drained").status, "False");
}

#[test]
fn a_failover_does_not_call_a_service_lost_that_was_never_created() {
    let mut scene = Scene::standby();
    scene.down("db-1");
    scene.apply("orders", json!({})).maintain("m", failover());
    assert_eq!(
        condition_of(&mut scene, "m", "Drained").message,
        "the affected services are stopped; fail over to db-2 now"
    );
}

#[test]
fn a_failover_ends_the_pod_of_a_service_that_the_standby_does_not_know() {
    let mut scene = unknown_to_the_standby();
    assert_eq!(scene.world.pods.len(), 1);
    assert_eq!(condition_of(scene.maintain("m", failover()), "m", "Drained").status, "True");
    assert!(scene.world.pods.is_empty());
}

#[test]
fn the_pod_of_a_service_that_the_standby_does_not_know_blocks_while_its_resource_or_database_is_suspended() {
    let mut scene = unknown_to_the_standby();
    scene.apply("orders", json!({"suspend": true})).maintain("m", failover());
    assert_eq!((condition_of(&mut scene, "m", "Drained").reason.as_str(), scene.world.pods.len()), ("DrainBlocked", 1));

    scene.configure(json!({"suspend": true})).apply("orders", json!({"suspend": false}));
    assert_eq!((condition_of(&mut scene, "m", "Drained").status.as_str(), scene.world.pods.len()), ("False", 1));

    scene.configure(json!({"suspend": false})).play();
    assert!(scene.world.pods.is_empty());
}

#[test]
fn a_service_that_may_be_on_either_instance_blocks_the_shutdown_of_one() {
    let drained = condition_of(started_somewhere().maintain("m", shutdown(&["db-2"])), "m", "Drained");
    assert!(drained.status == "False" && drained.message.starts_with("THEIRS: "), "{drained:?}");
}

#[test]
fn a_service_that_may_be_on_either_instance_is_dropped_only_when_both_show_no_client() {
    let mut scene = started_somewhere();
    let standby = scene.down("db-2");
    scene.maintain("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
    assert_eq!(maintenance_phase(&mut scene), Phase::Pending);
    assert_eq!(maintenance_phase(scene.up("db-2", standby)), Phase::Completed);
}

#[test]
fn a_drop_does_not_time_out_while_its_call_is_under_way() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").given().slow = Some(call(Procedure::Drop));
    scene.maintain("m", json!({"operation": "Drop", "services": ["THEIRS"], "timeout": "1m"}));
    assert_eq!(maintenance_phase(scene.after(60)), Phase::Dropping);
    assert_eq!(maintenance_phase(scene.release()), Phase::Completed);
}
