//! What is said before and after a service is collected, and what a limit says that drops nothing.

use serde_json::Value;

use super::{outcome::*, *};
use crate::api::Ownership;

/// Lets enough time and passes go by for a collection with a timeout of a minute.
pub fn past_collection(scene: &mut Scene) -> &mut Scene {
    for _ in 0..10 {
        scene.after(60);
    }
    scene.play()
}

/// The part of a YashanDatabase's spec that collects whatever it may, after a minute.
pub fn eager() -> Value {
    json!({"garbageCollection": {"orphanGrace": "1m", "unmanaged": {"namePattern": "*", "idleTimeout": "1m"}}})
}

fn dropped_when_idle() -> Value {
    json!({"retention": {"idleTimeout": "1m", "action": "Drop"}})
}

#[test]
fn an_orphan_on_the_primary_is_announced_and_collected_and_its_successor_needs_a_new_incarnation() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).play().row("db", "ORDERS", |row| row.applied = position_after(0));
    scene.given().strip("orders").view("db", |view| view.archives = Ok(archives(0..4)));
    let orphan = listed(&mut scene, "ORDERS");
    assert_eq!((orphan.ownership, orphan.held_archives.unwrap().freed_by_drop), (Ownership::Orphaned, 4 << 30));
    says(&orphan.collect_reason.unwrap(), &["deletionGrace (1d)"]);
    says(&event(&mut scene, "prod", "CollectionDue"), &["will be dropped at", "To keep the service"]);

    past_collection(scene.configure(json!({"garbageCollection": {"orphanGrace": "1m", "deletionGrace": "0s"}})));
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1", "DROP ORDERS on db-1"]);
    says(&why_dropped(&mut scene, "ORDERS"), &["orphanGrace (1m)", "frees 4Gi", "ends at position"]);

    says(&stalled(scene.apply("orders", json!({})), "orders", "ServiceLost"), &["spec.incarnation to 2"]);
    runs_on(scene.apply("orders", json!({"incarnation": 2})), "orders", "db-1");
    says(&event(&mut scene, "orders", "NewStream"), &["ended at", "position"]);
}

#[test]
fn only_a_raised_incarnation_brings_an_expired_service_back() {
    let mut scene = Scene::single();
    past_collection(scene.apply("orders", dropped_when_idle()));
    says(&stalled(&mut scene, "orders", "Expired"), &["idleTimeout", "set spec.incarnation to 2"]);
    assert_eq!(scene.status("orders").phase.as_deref(), Some("Expired"));
    says(&event(&mut scene, "orders", "CollectionDue"), &["idleTimeout (1m)", "action: Warn"]);
    says(&why_dropped(&mut scene, "ORDERS"), &["idleTimeout (1m)", "ends at SCN"]);
    assert_eq!(stored(&mut scene, "ORDERS"), None);

    scene.given().apply("orders", json!({"retention": null})).annotate("orders", RETRY, "1");
    stalled(&mut scene, "orders", "Expired");
    stalled(scene.restart().strip("orders").apply("orders", json!({})), "orders", "Expired");
    assert_eq!(calls(&mut scene), NO_CALLS);

    runs_on(scene.apply("orders", json!({"incarnation": 2})), "orders", "db-1");
    assert_eq!(scene.status("orders").incarnation, Some(2));
    event(&mut scene, "orders", "NewStream");
}

#[test]
fn a_service_may_hold_exactly_its_size_limit() {
    for (files, expected) in [(10, Some(Status::Running)), (11, None)] {
        let mut scene = Scene::single();
        scene.configure(json!({"defaultRetention": {"maxArchiveSize": "10Gi", "action": "Drop"}}));
        scene.apply("orders", json!({})).play().row("db", "ORDERS", |row| row.status = Status::Running);
        past_collection(scene.view("db", |view| view.archives = Ok(archives(0..files))));
        assert_eq!(stored(&mut scene, "ORDERS"), expected);
    }
}

#[test]
fn a_dry_run_reports_each_kind_of_drop_once_and_its_end_brings_a_real_warning() {
    let mut scene = Scene::single();
    scene.configure(eager()).configure(json!({"garbageCollection": {"dryRun": true}}));
    scene.unmanaged("db-1", "STRANGER").apply("orphan", json!({})).apply("idle", dropped_when_idle());
    past_collection(scene.given().strip("orphan"));
    assert_eq!(calls(&mut scene), NO_CALLS);

    past_collection(scene.configure(json!({"garbageCollection": {"dryRun": false}})));
    for (object, service) in [("prod", "STRANGER"), ("prod", "ORPHAN"), ("idle", "IDLE")] {
        for (reason, words) in [
            ("WouldCollect", &["would be dropped now", "dryRun", "freeing"][..]),
            ("CollectionDue", &["will be dropped at"]),
        ] {
            let mut messages = events(&mut scene, object, reason);
            messages.retain(|message| message.contains(service) && message.contains(words[0]));
            assert_eq!(messages.len(), 1, "{service} {reason}\n{}", scene.text);
            says(&messages[0], words);
        }
        assert_eq!(stored(&mut scene, service), None);
    }
}

#[test]
fn an_orphan_is_collected_without_harm_to_a_resource_that_reuses_its_owners_name() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"serverName": "FIRST"})).play().strip("orders").play();
    scene.apply("orders", with_pod(json!({"incarnation": 2}))).given();
    assert_eq!(calls(past_collection(scene.configure(eager()))), ["STOP FIRST on db-1", "DROP FIRST on db-1"]);
    runs_on(&mut scene, "orders", "db-1");
    assert!(!scene.text.contains("delete Pod"), "{}", scene.text);
}

#[test]
fn retention_healthy_tells_no_client_from_a_silent_one_and_warn_drops_nothing() {
    let mut scene = Scene::single();
    scene.configure(json!({"defaultRetention": {"idleTimeout": "1m"}})).unmanaged("db-1", "FORGOTTEN");
    let reported = shows(past_collection(&mut scene), "prod", "RetentionHealthy False NoClient");
    says(&reported, &["FORGOTTEN (unmanaged) has no client", "kubectl ystream gc prod"]);
    says(&scene.text, &["warning on prod: NoClient"]);

    scene.apply("lonely", json!({})).apply("silent", with_pod(json!({})));
    scene.apply("large", json!({"retention": {"idleTimeout": "1d", "maxArchiveSize": "1Gi"}}));
    shows(&mut scene, "large", "RetentionHealthy True WithinLimits");
    scene.given().row("db", "SILENT", |row| row.status = Status::Running);
    past_collection(scene.view("db", |view| view.archives = Ok(archives(0..2))));
    for (name, reason, parts) in [
        ("lonely", "NoClient", ["no client", "let a client read the service"]),
        ("silent", "NotAcknowledging", ["acknowledged nothing", "spec.heartbeat"]),
        ("large", "ArchiveLimit", ["maxArchiveSize (1Gi)", "let a client read the service"]),
    ] {
        says(&shows(&mut scene, name, &format!("RetentionHealthy False {reason}")), &parts);
        says(&scene.text, &[&format!("warning on {name}: {reason}")]);
        runs_on(&mut scene, name, "db-1");
    }
    shows(&mut scene, "prod", "RetentionHealthy False ArchiveLimit");
    assert_eq!(calls(&mut scene), NO_CALLS);

    scene.row("db", "LONELY", |row| (row.status, row.applied) = (Status::Running, position_after(5)));
    assert!(scene.status("lonely").says("RetentionHealthy"));
    shows(past_collection(&mut scene), "lonely", "RetentionHealthy False NotAcknowledging");
}
