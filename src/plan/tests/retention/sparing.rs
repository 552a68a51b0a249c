//! What keeps a service from being collected or dropped.

use super::*;
use crate::api::Ownership;

#[test]
fn a_resource_or_a_start_that_comes_between_the_stop_and_the_drop_saves_the_service() {
    let mut scene = Scene::single();
    let slow = json!({"parameters": {"checkpointInterval": 3600}});
    scene.apply("orders", slow.clone()).apply("other", slow.clone()).given().strip("orders").strip("other");
    past_collection(scene.configure(eager_collection()));
    assert_eq!(take_calls(&mut scene), ["STOP ORDERS on db-1", "STOP OTHER on db-1"]);

    assert_runs_on(scene.apply("orders", slow), "orders", "db-1");
    assert_eq!(take_calls(&mut scene), ["START ORDERS on db-1"]);
    scene.by_hand("db-1", "OTHER", [Call::Start]);
    assert_says(&only_event(&mut scene, "prod", "CollectionCancelled"), &["OTHER", "someone has started the service"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn changes_that_were_sent_just_before_the_stop_save_an_orphan() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().strip("orders").after(3600).play();
    scene.row("db", "ORDERS", |row| row.sent = Some(Sent { records: 1, bytes: 1 }));
    assert_says(&only_event(&mut scene, "prod", "CollectionCancelled"), &["ORDERS is not dropped"]);
    assert_eq!(calls(scene.after(60)), ["STOP ORDERS on db-1", "START ORDERS on db-1"]);
}

#[test]
fn nothing_is_collected_under_suspension_or_maintenance() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).unmanaged("db-1", "STRANGER").by_hand("db-1", "STRANGER", [STOP]).given();
    scene.apply("orders", json!({"suspend": true, "retention": {"idleTimeout": "1m", "action": "Drop"}}));
    assert_eq!(
        calls(past_collection(scene.configure(eager_collection()).configure(json!({"suspend": true})))),
        NO_CALLS
    );

    scene.configure(json!({"suspend": false}));
    assert_drained(scene.maintain("patch", json!({"operation": "Shutdown", "instances": ["db-2"]})), "patch");
    assert_eq!(calls(past_collection(&mut scene)), NO_CALLS);

    assert_eq!(calls(past_collection(scene.delete("patch"))), ["DROP STRANGER on db-1"]);
    assert_stalled(past_collection(scene.apply("orders", json!({"suspend": false}))), "orders", "Expired");
}

#[test]
fn a_service_whose_resource_is_out_of_sight_stays_managed_while_others_are_collected() {
    let mut scene = Scene::single();
    scene
        .configure(eager_collection())
        .configure(json!({"allowedNamespaces": ["*"]}))
        .apply("team/orders", json!({}))
        .given();
    scene.world.unseen.insert(key("team/orders"));
    scene.restart().strip("team/orders").unmanaged("db-1", "BAIT");
    assert_eq!(calls(past_collection(&mut scene)), ["STOP BAIT on db-1", "DROP BAIT on db-1"]);
    assert_eq!(listed_service(&mut scene, "ORDERS").ownership, Ownership::Managed);
}

#[test]
fn a_full_database_drops_nothing_and_the_waiting_resource_takes_the_next_slot() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "A_REPLICA").row("db", "A_REPLICA", |row| row.internal = true);
    scene.apply("orphan", json!({})).play().strip("orphan");
    for number in 0..30 {
        scene.unmanaged("db-1", &format!("S{number:02}"));
    }
    scene.given().apply("late", json!({}));
    assert_says(&assert_stalled(&mut scene, "late", "NoFreeSlot"), &["32", "kubectl ystream gc"]);
    assert_eq!(database_status(&mut scene).slots_used, Some(32));
    assert_eq!(listed_service(&mut scene, "ORPHAN").ownership, Ownership::Orphaned);
    assert!(
        listed_service(&mut scene, "ORPHAN").idle_since.is_some()
            && listed_service(&mut scene, "S29").idle_since.is_some()
    );
    assert_eq!(calls(scene.after(600)), NO_CALLS);

    assert_runs_on(scene.by_hand("db-1", "S07", [STOP, Call::Drop]), "late", "db-1");
    assert!(!scene.text.contains("DROP("), "{}", scene.text);
}

#[test]
fn within_the_grace_a_deleted_database_leaves_services_of_every_ownership_alone() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).apply("kept", json!({"deletionPolicy": "Retain"})).apply("orphan", json!({}));
    scene.unmanaged("db-1", "STRANGER").play().strip("orphan").delete("orders").delete("kept").given();
    assert_eq!(calls(past_collection(&mut scene)), NO_CALLS);
    assert_eq!(calls(past_collection(scene.delete("prod"))), NO_CALLS);
    assert_condition(&mut scene, "prod", "Ready False AwaitingDrops");
}

#[test]
fn with_the_database_unreachable_a_deletion_waits_and_names_abandon() {
    let mut scene = Scene::single();
    scene.configure(eager_collection()).apply("patient", json!({})).apply("hasty", json!({})).given();
    let view = scene.down("db-1");
    assert_condition(&mut scene, "prod", "Ready False DatabaseUnreachable");
    for name in ["patient", "hasty"] {
        let waiting = assert_condition(scene.delete(name), name, "Ready False DatabaseUnreachable");
        assert_says(&waiting, &["the deletion waits", "db-1", &format!("yss {name} ystream.dev/abandon=true")]);
    }
    scene.annotate("hasty", ABANDON, "true");
    assert_eq!([exists(&mut scene, "hasty"), exists(&mut scene, "patient")], [false, true]);

    assert!(!exists(scene.up("db-1", view), "patient"));
    assert_eq!(
        [stored_status(&mut scene, "PATIENT"), stored_status(&mut scene, "HASTY")],
        [None, Some(Status::Started)]
    );
    assert_says(&why_dropped(past_collection(&mut scene), "HASTY"), &["orphanGrace"]);
}

#[test]
fn a_resource_that_cannot_be_seen_is_no_orphan() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.world.unseen.insert(key("orders"));
    golden!(scene.strip("orders").after(9000));
}
