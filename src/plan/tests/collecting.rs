//! Held archives, limits, and collection.

use super::*;

fn orphan() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().strip("orders");
    scene
}

fn limited(retention: serde_json::Value) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"retention": retention})).given();
    scene
}

#[test]
fn an_orphan_is_announced_stopped_watched_and_dropped() {
    golden!(orphan().after(3599).after(1).after(3).after(1).then("applied again").apply("orders", json!({})));
}

#[test]
fn an_idle_service_expires_and_stays_so() {
    let mut scene = limited(json!({"idleTimeout": "1h", "action": "Drop"}));
    scene.after(1799).after(1).after(1800).after(4).then("retry").annotate("orders", RETRY, "1");
    scene.then("deleted while the database is down").down("db-1");
    golden!(scene.delete("orders"));
}

#[test]
fn the_size_limit_warns_early_and_drops_even_a_service_in_use() {
    let mut scene = limited(json!({"maxArchiveSize": "5Gi", "action": "Drop"}));
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running).given();
    for files in [4, 5, 6] {
        scene.view("db-1", |view| view.archives = Ok(archives(0..files))).after(300);
    }
    golden!(scene);
}

#[test]
fn a_limit_without_drop_only_turns_a_condition() {
    let mut scene = limited(json!({"idleTimeout": "1h", "maxArchiveSize": "1Gi"}));
    scene.unmanaged("db-1", "THEIRS").configure(json!({"defaultRetention": {"idleTimeout": "1h"}})).given().after(3600);
    scene.then("a client attaches").row("db-1", "ORDERS", |row| row.status = Status::Running);
    scene.then("archives grow").view("db-1", |view| view.archives = Ok(archives(0..2)));
    scene.then("the client goes").row("db-1", "ORDERS", |row| row.status = Status::Started);
    scene.then("they cannot be read").view("db-1", |view| view.archives = Err(yas(2012, "no such view")));
    golden!(scene.row("db-1", "ORDERS", |row| row.applied = "9-0-1-0-0".into()));
}

#[test]
fn only_the_oldest_hold_frees_anything() {
    let mut scene = Scene::standby();
    for (name, restart) in [("OLD", Some(1001)), ("NEW", Some(1003)), ("ZERO", Some(1009))] {
        scene.unmanaged("db-1", name).row("db", name, |row| row.restart_scn = restart.map(|it: i64| Scn(it << 22)));
    }
    scene.view("db", |view| view.scn = Scn(9000 << 22)).view("db-1", |view| view.archives = Ok(archives(3..5)));
    scene.view("db-2", |view| view.archives = Ok(archives(0..5))).then("one position cannot be read");
    golden!(scene.row("db", "ZERO", |row| row.restart_scn = None).annotate("prod", RETRY, "1"));
}

#[test]
fn a_dry_run_reports_once_and_the_real_drop_is_announced_again() {
    let mut scene = Scene::single();
    let policy = json!({"dryRun": true, "unmanaged": {"namePattern": "TMP_?", "idleTimeout": "8h"}});
    scene
        .unmanaged("db-1", "TMP_1")
        .unmanaged("db-1", "TMP_10")
        .configure(json!({"garbageCollection": policy}))
        .given();
    golden!(scene.after(4 * 3600).after(4 * 3600).after(10).configure(json!({"garbageCollection": {"dryRun": false}})));
}

#[test]
fn a_sign_of_life_calls_a_collection_off() {
    let mut scene = orphan();
    scene.after(3600).given().row("db-1", "ORDERS", |row| row.sent = Some(Sent { records: 1, bytes: 1 })).after(3600);
    golden!(scene.then("it acknowledges").row("db-1", "ORDERS", |row| row.applied = "9-0-1-0-0".into()));
}

#[test]
fn time_in_which_use_cannot_be_judged_does_not_count() {
    let mut scene = orphan();
    scene
        .after(600)
        .given()
        .configure(json!({"suspend": true}))
        .after(9000)
        .configure(json!({"suspend": false}))
        .after(600);
    let view = scene.play().down("db-1");
    scene.after(9000).up("db-1", view).then("what was sent cannot be read");
    golden!(scene.row("db-1", "ORDERS", |row| row.sent = None).after(9000));
}

#[test]
fn a_new_leader_and_a_step_of_the_clock_each_give_a_fresh_warning() {
    let mut scene = orphan();
    scene.after(3600).given().restart().then("the clock steps");
    let clock = &mut scene.world.clock;
    clock.advance(clock.now, clock.wall() + seconds(86_400));
    golden!(scene);
}

#[test]
fn the_metrics_follow_each_service() {
    let mut scene = limited(json!({}));
    scene.unmanaged("db-1", "THEIRS").view("db-1", |view| view.archives = Ok(archives(0..1))).after(7);
    scene.row("db-1", "ORDERS", |row| (row.status, row.capture_scn) = (Status::Running, Some(Scn(0))));
    insta::assert_debug_snapshot!(scene.plan().figures);
}

#[test]
fn moving_figures_are_written_every_five_minutes() {
    let mut scene = limited(json!({}));
    let position = |text: &'static str| {
        move |row: &mut crate::yashan::view::Row| (row.status, row.applied) = (Status::Running, text.into())
    };
    scene.row("db-1", "ORDERS", position("1-0-1-0-0")).given().row("db-1", "ORDERS", position("2-0-1-0-0"));
    assert_eq!(scene.plan().save, crate::plan::Save::Nothing);
    scene.after(299).after(1).row("db-1", "ORDERS", position("3-0-1-0-0"));
    assert_eq!(scene.plan().save, crate::plan::Save::Write);
    golden!(scene);
}

#[test]
fn a_change_to_the_list_of_a_service_that_is_not_ours_costs_no_write() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").given().row("db-1", "THEIRS", |row| {
        std::sync::Arc::make_mut(row.config.as_mut().unwrap()).scope = Scope::default();
    });
    assert_eq!(scene.plan().save, crate::plan::Save::Nothing);
}

#[test]
fn the_database_names_whose_each_service_past_a_limit_is() {
    let mut scene = orphan();
    scene.apply("kept", json!({"deletionPolicy": "Retain"})).given().delete("kept");
    scene.configure(
        json!({"defaultRetention": {"maxArchiveSize": "1Gi", "action": "Drop"}, "garbageCollection": {"dryRun": true}}),
    );
    golden!(scene.apply("new", json!({})).given().view("db-1", |view| view.archives = Ok(archives(0..2))));
}

#[test]
fn with_no_primary_a_client_or_a_resource_still_resets_the_idle_clock() {
    let mut scene = Scene::standby();
    for name in ["used", "declared", "unused"] {
        scene.apply(name, json!({"placement": {"role": "Standby"}})).play().strip(name);
    }
    let primary = scene.after(1000).given().down("db-1");
    scene.row("db-2", "USED", |row| row.status = Status::Running).apply("declared", json!({})).given();
    golden!(scene.row("db-2", "USED", |row| row.status = Status::Started).strip("declared").up("db-1", primary));
}

#[test]
fn a_stop_that_an_abnormal_primary_refused_leaves_no_start_to_make_up_for() {
    let mut scene = Scene::single();
    let policy = json!({"unmanaged": {"namePattern": "TMP_?", "idleTimeout": "8h"}});
    scene.unmanaged("db-1", "TMP_1").configure(json!({"garbageCollection": policy})).play().after(4 * 3600).play();
    scene.view("db-1", |view| view.abnormal = true).fail(call(Procedure::Stop), yas(6023, "read-only"));
    scene.after(4 * 3600).play();
    assert!(scene.ledger().services.values().all(|it| it.resume));
    scene.configure(json!({"garbageCollection": {"unmanaged": null}})).play().after(60).play();
    assert!(scene.ledger().services.values().all(|it| !it.resume));
}
