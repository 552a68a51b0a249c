//! The choice of an instance by role, lag and load, and the lists of instances that allow no choice.

use serde_json::Value;

use super::{outcome::*, *};
use Role::{Primary, Standby};

fn role(role: &str) -> Value {
    json!({"placement": {"role": role, "maxLag": "1s"}})
}

#[test]
fn lag_decides_where_a_service_starts_and_never_moves_one() {
    let mut scene = Scene::standby();
    runs_on(scene.apply("early", role("PreferStandby")), "early", "db-2");
    scene.view("db-2", |view| view.link = Link::Connected(seconds(600))).apply("strict", role("Standby"));
    let waiting = shows(&mut scene, "strict", "Ready False NoEligibleInstance");
    says(&waiting, &["db-2 lags by more than placement.maxLag (1s)"]);
    assert_eq!(stored(&mut scene, "STRICT"), None);
    runs_on(scene.apply("late", role("PreferStandby")), "late", "db-1");

    scene.after(3600).play().view("db-2", |view| view.link = Link::Connected(seconds(0)));
    runs_on(scene.after(3600), "strict", "db-2");
    assert!(!scene.text.contains("STOP"), "{}", scene.text);
}

#[test]
fn with_one_instance_prefer_standby_falls_back_and_the_others_say_why_not() {
    let mut scene = Scene::single();
    scene.apply("strict", role("Standby")).apply("typo", json!({"placement": {"instance": "db-9"}}));
    runs_on(scene.apply("reports", role("PreferStandby")), "reports", "db-1");
    says(&shows(&mut scene, "strict", "Ready False NoEligibleInstance"), &["db-1 is primary"]);
    says(&stalled(&mut scene, "typo", "InvalidSpec"), &["db-9", "db-1"]);
    assert_eq!([stored(&mut scene, "STRICT"), stored(&mut scene, "TYPO")], [None, None]);
}

#[test]
fn a_stopped_service_is_no_load_and_none_moves_for_balance() {
    for roles in [&[Primary, Primary][..], &[Primary, Primary, Standby, Standby]] {
        let mut scene = Scene::new(roles);
        let mut names = vec!["a", "b", "c", "d"];
        for name in &names {
            scene.apply(name, json!({}));
        }
        names.retain(|name| scene.status(name).instance.as_deref() == Some("db-2"));
        assert_eq!(names.len(), 2);
        for name in names {
            scene.apply(name, json!({"state": "Stopped"})).after(60);
        }
        runs_on(scene.apply("e", json!({})), "e", "db-2");
        let calls = calls(&mut scene);
        let count = |procedure| calls.iter().filter(|call| call.starts_with(procedure)).count();
        assert_eq!((count("START"), count("STOP")), (5, 2));
    }
}

#[test]
fn a_service_keeps_running_on_the_primary_while_the_standby_lacks_its_archives() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().view("db-1", |view| view.archives = Ok(archives(0..4)));
    scene.view("db-2", |view| view.archives = Ok(archives(2..4))).apply("orders", role("Standby"));
    says(&stalled(&mut scene, "orders", "ArchivesMissing"), &["db-2 no longer has", "keeps running unchanged on db-1"]);
    runs_on(scene.apply("orders", role("PreferStandby")), "orders", "db-1");
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_service_that_was_moved_against_its_placement_is_moved_back() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).given().restart().by_hand("db-2", "ORDERS", [STOP, Call::Start]);
    runs_on(scene.after(5), "orders", "db-1");
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-2", "START ORDERS on db-1"]);
}

#[test]
fn no_service_is_placed_while_the_instances_are_different_databases() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.role, view.link, view.database_id) = (Primary, Link::NotNeeded, "8".into()));
    scene.apply("orders", json!({}));
    for name in ["prod", "orders"] {
        says(&stalled(&mut scene, name, "MixedDatabases"), &["db-1 and db-2 are different databases"]);
    }
    assert_eq!(calls(&mut scene), NO_CALLS);
}
