//! What makes a whole database wait, and what its resources say meanwhile.

use super::*;
use crate::plan::ledger::Rejections;

/// A resource that was applied before its YashanDatabase.
fn without_database() -> Scene {
    let mut scene = Scene::single();
    scene.world.database = None;
    scene.world.ledger = Ok(None);
    scene.world.views.clear();
    scene.apply("orders", json!({}));
    scene
}

#[test]
fn a_list_of_instances_that_cannot_be_right_is_refused() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| view.settings.shared_nothing = Some(true)).then("two databases");
    scene
        .view("db-2", |view| (view.settings.shared_nothing, view.database_id) = (None, "8".into()))
        .then("one instance twice");
    let first = scene.world.views["db-1"].clone().unwrap();
    golden!(scene.up("db-2", first));
}

#[test]
fn each_reason_for_having_no_primary_is_named() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    for error in [yas(0, "Can't open lib"), yas(2012, "no such view"), yas(402, "cannot connect")] {
        scene.then("another").world.views.insert("db-1".into(), Err(error));
    }
    scene
        .then("a logical standby")
        .view("db-2", |view| (view.role, view.link) = (Role::LogicalStandby, Link::NotNeeded));
    scene.then("no instance answers").down("db-2");
    scene.then("the login is refused").world.views.insert("db-1".into(), Err(yas(2143, "wrong password")));
    for count in [2, 3] {
        let (last, instance, error) = (scene.world.clock.wall(), "db-1".into(), "wrong password".into());
        scene.world.rejections = Some(Rejections {
            lease_fingerprint: String::new(),
            fingerprint: String::new(),
            count,
            last,
            instance,
            error,
            code: Some(2143),
        });
        scene.play();
    }
    scene.world.secret_problem = Some("Secret cdc/admin does not exist".into());
    golden!(scene.apply("typo", json!({"scope": {"tables": ["ORDERS"]}})));
}

#[test]
fn a_primary_that_was_left_behind_is_believed_only_on_a_retry_that_answers_its_status() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.view("db-2", |view| (view.role, view.link, view.reset) = (Role::Primary, Link::NotNeeded, 2));
    scene.then("both go, and a retry comes").down("db-2");
    let stale = scene.down("db-1");
    scene.play().annotate("prod", RETRY, "1").then("the old one is back, with another retry").up("db-1", stale);
    golden!(scene.annotate("prod", RETRY, "2").then("a retry for this very state").annotate("prod", RETRY, "3"));
}

#[test]
fn a_missing_database_is_waited_for_a_moment() {
    let mut scene = Scene::single();
    (scene.world.database, scene.world.ledger) = (None, Ok(None));
    golden!(scene.apply("orders", json!({})).after(10).restart());
}

#[test]
fn a_spec_that_cannot_be_read_is_reported_once() {
    let scene = with_orders(Scene::standby(), json!({}));
    let report =
        |old| crate::plan::unreadable(&scene.world.resources[0].meta, old, "it is odd", scene.world.clock.wall());
    let old = json!({"phase": "Running"});
    let status = report(&old).unwrap();
    assert_eq!((&status["phase"], &status["conditions"][0]["reason"]), (&json!("Running"), &json!("InvalidSpec")));
    assert_eq!(report(&status), None);
}

#[test]
fn with_two_primaries_the_older_is_named() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.role, view.link) = (Role::Primary, Link::NotNeeded)).then("db-1 is the newer");
    golden!(scene.view("db-1", |view| view.reset = 2));
}

#[test]
fn a_first_reading_of_a_standby_is_enough_to_doubt_an_older_primary() {
    let mut scene = Scene::standby();
    scene.world.ledger = Ok(None);
    let stale = scene.down("db-1");
    scene.view("db-2", |view| view.reset = 2).play().down("db-2");
    golden!(scene.up("db-1", stale));
}

#[test]
fn a_shared_nothing_deployment_is_named() {
    golden!(Scene::single().view("db-1", |view| view.settings.shared_nothing = Some(true)));
}

#[test]
fn a_database_that_was_never_reached_under_its_spec_stalls_and_an_outage_does_not() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().down("db-1");
    scene.after(600).then("a new host").configure(json!({"instances": [{"name": "db-1", "host": "mistyped"}]}));
    golden!(scene.after(119).after(1).then("a new leader").restart());
}

#[test]
fn a_new_resource_waits_ten_seconds_for_its_database_before_it_is_stalled() {
    let mut scene = without_database();
    assert_eq!(scene.reason("orders", "Ready"), "DatabaseNotFound");
    assert!(!scene.after(9).status("orders").says("Stalled"));
    assert!(scene.after(1).status("orders").says("Stalled"));
}

#[test]
fn a_new_leader_does_not_wait_again_for_a_database_that_is_missing() {
    let mut scene = without_database();
    scene.after(10).given().restart();
    assert!(scene.status("orders").says("Stalled"));
}

#[test]
fn a_retry_accepts_a_primary_that_was_left_behind_only_after_the_status_has_told_of_it() {
    for (status_was_written, primary) in [(true, Some("db-1")), (false, None)] {
        let mut scene = Scene::single();
        scene.view("db-1", |view| view.reset = 2).given();
        let earlier_status = database_mut(&mut scene).status.clone();
        assert_eq!(ready_condition(scene.view("db-1", |view| view.reset = 1), "prod").reason, "NoPrimary");
        if !status_was_written {
            database_mut(&mut scene).status = earlier_status;
        }
        scene.annotate("prod", RETRY, "1").play();
        assert_eq!(database_mut(&mut scene).status.primary.as_deref(), primary);
    }
}

#[test]
fn a_missing_database_is_waited_for_ten_seconds_before_its_resource_stalls() {
    for (waited, is_stalled) in [(9, false), (10, true)] {
        let mut scene = Scene::single();
        scene.strip("prod").world.ledger = Ok(None);
        scene.apply("orders", json!({})).after(waited);
        assert_eq!(scene.reason("orders", "Ready"), "DatabaseNotFound");
        assert_eq!(scene.status("orders").says("Stalled"), is_stalled, "after {waited} s");
    }
}
