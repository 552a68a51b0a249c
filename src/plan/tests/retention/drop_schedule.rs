//! How fast a hold grows, and which rule is to drop a service at what time.

use k8s_openapi::jiff::Timestamp;

use super::*;

/// When the first service is to be dropped, and why.
fn due(scene: &mut Scene) -> (Timestamp, String) {
    let service = &scene.play().world.database.as_ref().unwrap().status.services[0];
    (service.collect_at.as_ref().unwrap().0, service.collect_reason.clone().unwrap())
}

#[test]
fn a_young_hold_does_not_grow_once_its_client_has_acknowledged_something() {
    for (acknowledged, age, grows) in [(5, 119, false), (5, 120, true), (5, 121, true), (0, 119, true)] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given().later(age);
        scene.view("db", |view| view.archives = Ok([Archive::file(1, scn_after(10), GI)].into()));
        scene.row("db", "ORDERS", |row| (row.status, row.applied) = (Status::Running, position_after(acknowledged)));
        let status = &scene.annotate("prod", REFRESH, "1").play().world.database.as_ref().unwrap().status;
        assert_eq!(status.archives.as_ref().unwrap().bytes_per_hour > 0, grows, "{acknowledged} {age}");
    }
}

#[test]
fn a_disk_that_fills_within_two_hours_and_within_the_grace_cuts_that_short() {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 3600;
    // The service holds 20Gi, and that grows by 10Gi an hour.
    for (capacity, grace, dropped_in, is_for_the_disk) in [
        ("40Gi", "24h", 24 * HOUR, false),
        ("39Gi", "24h", 30 * MINUTE, true),
        ("30Gi", "1h", HOUR, false),
        ("29Gi", "1h", 30 * MINUTE, true),
        ("26Gi", "24h", 30 * MINUTE, true),
        // No time is left for the usual notice, so it is three polls.
        ("25Gi", "24h", 30, true),
    ] {
        let mut scene = Scene::single();
        let policy = json!({"deletionGrace": grace});
        scene.configure(json!({"archiveCapacity": capacity, "pollInterval": "10s", "garbageCollection": policy}));
        let file = |number: i64| Archive::file(number as u64, scn_after(number * 6 * MINUTE - 1), GI);
        scene
            .apply("orders", json!({}))
            .later(2 * HOUR)
            .view("db", |view| view.archives = Ok((1..=20).map(file).collect()));
        let (at, why) = due(scene.given().delete("orders"));
        assert_eq!(at.duration_since(scene.world.clock.wall()), seconds(dropped_in), "{capacity}");
        assert_eq!(why.contains("archiveCapacity"), is_for_the_disk, "{capacity}: {why}");
    }
}

#[test]
fn an_orphan_gets_the_deletion_grace_only_if_that_is_the_longer() {
    for (deletion_grace, rule) in [("1h", "orphanGrace (1h)"), ("2h", "deletionGrace (2h)")] {
        let mut scene = Scene::single();
        scene.configure(json!({"garbageCollection": {"deletionGrace": deletion_grace, "orphanGrace": "1h"}}));
        let (_, why) = due(scene.apply("orders", json!({})).given().strip("orders"));
        assert!(why.ends_with(rule), "{why}");
    }
}

#[test]
fn a_step_of_the_clock_under_the_last_leader_does_not_bring_a_drop_forward() {
    let mut scene = Scene::single();
    let clock = &mut scene.apply("orders", json!({})).given().strip("orders").given().world.clock;
    clock.advance(clock.now, clock.wall() + seconds(86_400));
    let announced = due(&mut scene);
    assert_eq!(due(scene.after(10).restart()), announced);
}

#[test]
fn the_time_in_which_a_resource_cannot_be_seen_does_not_count_as_idle() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"retention": {"idleTimeout": "1h", "action": "Drop"}})).given();
    let resources = std::mem::take(&mut scene.world.resources);
    scene.world.unseen.insert(key("orders"));
    scene.after(7200).world.unseen.clear();
    scene.world.resources = resources;
    assert_eq!(scene.after(1200).after(10).reason("orders", "Ready"), "Running");
    assert!(!scene.text.contains("will be dropped"), "{}", scene.text);
}

#[test]
fn an_orphan_gets_the_longer_of_the_two_graces() {
    golden!(streaming_with_grace("1d").strip("orders").pod("orders-capture", |pod| pod.grace = Some(seconds(0))));
}

#[test]
fn the_grace_ends_sooner_after_a_warning_if_the_disk_would_fill_first() {
    let mut scene = deleted_with_grace();
    scene.configure(json!({"archiveCapacity": "6Gi"})).later(3600).given();
    scene.view("db", |view| view.archives = Ok([Archive::file(1, scn_after(10), 3 << 30)].into()));
    golden!(scene.after(1799).after(1).after(4));
}

#[test]
fn the_grace_is_not_cut_for_a_distant_forecast_or_when_another_service_would_fill_the_disk_anyway() {
    for (capacity, another) in [("20Gi", false), ("6Gi", true)] {
        let mut scene = deleted_with_grace();
        if another {
            scene.apply("idle", json!({}));
        }
        scene.configure(json!({"archiveCapacity": capacity})).later(3600);
        scene.view("db", |view| view.archives = Ok([Archive::file(1, scn_after(10), 3 << 30)].into()));
        scene.after(1800).after(1800).after(4).play();
        assert!(scene.text.contains("ArchivesFilling") && !scene.text.contains("ADM.DROP("), "{}", scene.text);
    }
}

#[test]
fn a_forgotten_shutdown_of_a_standby_pauses_the_drop_and_not_the_report() {
    let mut scene = Scene::standby();
    scene.maintain("patching", json!({"operation": "Shutdown", "instances": ["db-2"]})).play();
    scene.apply("orders", json!({"retention": {"action": "Drop"}})).after(2 * DAY);
    assert_eq!(scene.reason("orders", "RetentionHealthy"), "NoClient");
    assert_eq!(scene.delete("patching").after(60).reason("orders", "RetentionHealthy"), "NoClient");
    assert!(has_service_on_record(&mut scene));
}
