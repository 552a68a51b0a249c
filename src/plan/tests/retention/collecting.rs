//! Limits and collection: what is dropped, what is only reported, and what is said before and after.

use super::*;
use crate::api::Ownership;

fn orphan() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().strip("orders");
    scene
}

fn limited(retention: Value) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"retention": retention})).given();
    scene
}

fn dropped_when_idle() -> Value {
    json!({"retention": {"idleTimeout": "1m", "action": "Drop"}})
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
    in_snapshot_folder!(insta::assert_debug_snapshot!(scene.plan().figures));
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

#[test]
fn an_orphan_on_the_primary_is_announced_and_collected_and_its_successor_needs_a_new_incarnation() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).play().row("db", "ORDERS", |row| row.applied = position_after(0));
    scene.given().strip("orders").view("db", |view| view.archives = Ok(archives(0..4)));
    let orphan = listed_service(&mut scene, "ORDERS");
    assert_eq!((orphan.ownership, orphan.held_archives.unwrap().freed_by_drop), (Ownership::Orphaned, 4 << 30));
    assert_says(&orphan.collect_reason.unwrap(), &["deletionGrace (1d)"]);
    assert_says(&only_event(&mut scene, "prod", "CollectionDue"), &["will be dropped at", "To keep the service"]);

    past_collection(scene.configure(json!({"garbageCollection": {"orphanGrace": "1m", "deletionGrace": "0s"}})));
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1", "DROP ORDERS on db-1"]);
    assert_says(&why_dropped(&mut scene, "ORDERS"), &["orphanGrace (1m)", "frees 4Gi", "ends at position"]);

    assert_says(&assert_stalled(scene.apply("orders", json!({})), "orders", "ServiceLost"), &["spec.incarnation to 2"]);
    assert_runs_on(scene.apply("orders", json!({"incarnation": 2})), "orders", "db-1");
    assert_says(&only_event(&mut scene, "orders", "NewStream"), &["ended at", "position"]);
}

#[test]
fn only_a_raised_incarnation_brings_an_expired_service_back() {
    let mut scene = Scene::single();
    past_collection(scene.apply("orders", dropped_when_idle()));
    assert_says(&assert_stalled(&mut scene, "orders", "Expired"), &["idleTimeout", "set spec.incarnation to 2"]);
    assert_eq!(scene.status("orders").phase.as_deref(), Some("Expired"));
    assert_says(&only_event(&mut scene, "orders", "CollectionDue"), &["idleTimeout (1m)", "action: Warn"]);
    assert_says(&why_dropped(&mut scene, "ORDERS"), &["idleTimeout (1m)", "ends at SCN"]);
    assert_eq!(stored_status(&mut scene, "ORDERS"), None);

    scene.given().apply("orders", json!({"retention": null})).annotate("orders", RETRY, "1");
    assert_stalled(&mut scene, "orders", "Expired");
    assert_stalled(scene.restart().strip("orders").apply("orders", json!({})), "orders", "Expired");
    assert_eq!(calls(&mut scene), NO_CALLS);

    assert_runs_on(scene.apply("orders", json!({"incarnation": 2})), "orders", "db-1");
    assert_eq!(scene.status("orders").incarnation, Some(2));
    only_event(&mut scene, "orders", "NewStream");
}

#[test]
fn a_service_may_hold_exactly_its_size_limit() {
    for (files, expected) in [(10, Some(Status::Running)), (11, None)] {
        let mut scene = Scene::single();
        scene.configure(json!({"defaultRetention": {"maxArchiveSize": "10Gi", "action": "Drop"}}));
        scene.apply("orders", json!({})).play().row("db", "ORDERS", |row| row.status = Status::Running);
        past_collection(scene.view("db", |view| view.archives = Ok(archives(0..files))));
        assert_eq!(stored_status(&mut scene, "ORDERS"), expected);
    }
}

#[test]
fn a_dry_run_reports_each_kind_of_drop_once_and_its_end_brings_a_real_warning() {
    let mut scene = Scene::single();
    scene.configure(eager_collection()).configure(json!({"garbageCollection": {"dryRun": true}}));
    scene.unmanaged("db-1", "STRANGER").apply("orphan", json!({})).apply("idle", dropped_when_idle());
    past_collection(scene.given().strip("orphan"));
    assert_eq!(calls(&mut scene), NO_CALLS);

    past_collection(scene.configure(json!({"garbageCollection": {"dryRun": false}})));
    for (object, service) in [("prod", "STRANGER"), ("prod", "ORPHAN"), ("idle", "IDLE")] {
        for (reason, words) in [
            ("WouldCollect", &["would be dropped now", "dryRun", "freeing"][..]),
            ("CollectionDue", &["will be dropped at"]),
        ] {
            let mut messages = event_messages(&mut scene, object, reason);
            messages.retain(|message| message.contains(service) && message.contains(words[0]));
            assert_eq!(messages.len(), 1, "{service} {reason}\n{}", scene.text);
            assert_says(&messages[0], words);
        }
        assert_eq!(stored_status(&mut scene, service), None);
    }
}

#[test]
fn an_orphan_is_collected_without_harm_to_a_resource_that_reuses_its_owners_name() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"serverName": "FIRST"})).play().strip("orders").play();
    scene.apply("orders", with_pod(json!({"incarnation": 2}))).given();
    assert_eq!(
        calls(past_collection(scene.configure(eager_collection()))),
        ["STOP FIRST on db-1", "DROP FIRST on db-1"]
    );
    assert_runs_on(&mut scene, "orders", "db-1");
    assert!(!scene.text.contains("delete Pod"), "{}", scene.text);
}

#[test]
fn retention_healthy_tells_no_client_from_a_silent_one_and_warn_drops_nothing() {
    let mut scene = Scene::single();
    scene.configure(json!({"defaultRetention": {"idleTimeout": "1m"}})).unmanaged("db-1", "FORGOTTEN");
    let reported = assert_condition(past_collection(&mut scene), "prod", "RetentionHealthy False NoClient");
    assert_says(&reported, &["FORGOTTEN (unmanaged) has no client", "kubectl ystream gc prod"]);
    assert_says(&scene.text, &["warning on prod: NoClient"]);

    scene.apply("lonely", json!({})).apply("silent", with_pod(json!({})));
    scene.apply("large", json!({"retention": {"idleTimeout": "1d", "maxArchiveSize": "1Gi"}}));
    assert_condition(&mut scene, "large", "RetentionHealthy True WithinLimits");
    scene.given().row("db", "SILENT", |row| row.status = Status::Running);
    past_collection(scene.view("db", |view| view.archives = Ok(archives(0..2))));
    for (name, reason, parts) in [
        ("lonely", "NoClient", ["no client", "let a client read the service"]),
        ("silent", "NotAcknowledging", ["acknowledged nothing", "spec.heartbeat"]),
        ("large", "ArchiveLimit", ["maxArchiveSize (1Gi)", "let a client read the service"]),
    ] {
        assert_says(&assert_condition(&mut scene, name, &format!("RetentionHealthy False {reason}")), &parts);
        assert_says(&scene.text, &[&format!("warning on {name}: {reason}")]);
        assert_runs_on(&mut scene, name, "db-1");
    }
    assert_condition(&mut scene, "prod", "RetentionHealthy False ArchiveLimit");
    assert_eq!(calls(&mut scene), NO_CALLS);

    scene.row("db", "LONELY", |row| (row.status, row.applied) = (Status::Running, position_after(5)));
    assert!(scene.status("lonely").says("RetentionHealthy"));
    assert_condition(past_collection(&mut scene), "lonely", "RetentionHealthy False NotAcknowledging");
}

#[test]
fn a_large_hold_is_reported_without_any_limit_and_is_not_dropped_for_that() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"retention": {"action": "Drop"}})).given();
    scene
        .row("db", "ORDERS", |row| row.status = Status::Running)
        .view("db", |view| view.archives = Ok(archives(1..102)));
    assert_eq!(scene.after(60).after(60).reason("orders", "RetentionHealthy"), "ArchiveLimit");
    assert!(has_service_on_record(&mut scene));
}

#[test]
fn a_collection_that_a_pause_calls_off_does_not_claim_that_the_service_was_used() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().strip("orders").after(3600).given();
    scene.configure(json!({"suspend": true})).play();
    assert!(scene.text.contains("the operator cannot check now whether the service is in use"), "{}", scene.text);
}

#[test]
fn the_position_at_which_a_service_is_first_seen_is_no_sign_of_use() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").row("db-1", "THEIRS", |row| row.applied = position_after(5));
    let ledger = scene.plan().ledger;
    assert_eq!(ledger.services.values().next().unwrap().usage.idle_since, Some(scene.world.clock.wall()));
}

/// The resource `orders`, whose service was dropped for being idle.
fn expired() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"retention": {"idleTimeout": "1m", "action": "Drop"}}));
    assert_stalled(past_collection(scene.play()), "orders", "Expired");
    scene
}

#[test]
fn a_deletion_is_not_blamed_for_a_service_that_was_gone_before() {
    let mut removed = Scene::single();
    removed.apply("orders", json!({})).given().by_hand("db-1", "ORDERS", [STOP, Call::Drop]).play();
    for (mut scene, words) in [(expired(), "because it was idle"), (removed, "was gone already")] {
        scene.delete("orders").play().apply("orders", json!({}));
        assert_says(&assert_stalled(&mut scene, "orders", "ServiceLost"), &[words]);
    }
}

#[test]
fn a_deletion_that_waits_promises_no_orphan_of_a_service_that_is_gone() {
    let mut scene = expired();
    scene.apply("orders", json!({"suspend": true})).play().delete("orders");
    assert_says(&ready_message(&mut scene, "orders"), &["Its service is gone already", "abandon=true"]);
}
