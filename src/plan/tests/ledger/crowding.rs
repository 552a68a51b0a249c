//! Who has to wait, and what is forgotten, when the ledger has as many records of a kind as it may.

use super::*;
use crate::{
    api::Phase,
    plan::{
        facts::ledger_limits::{DORMANT_IN_NAMESPACE, DRAINS, DROPS, TOMBSTONES},
        ledger::{Cause, Claim, End, Event, Life},
    },
    yashan::names::ServerName,
};

fn open_to_all_namespaces() -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"]})).given();
    scene
}

/// Puts on record that this resource's service was dropped, and lets a second pass.
fn record_drop(scene: &mut Scene, resource: &str, cause: Cause) {
    let owner = key(resource);
    let name = ServerName(owner.name.to_uppercase());
    let at = scene.world.clock.wall();
    let life = Life::Ended(End::at_unknown_position(cause, at));
    let mut claim = Claim { owner, incarnation: 1, life, offered: true, ..Claim::default() };
    for event in [Event::Created, Event::ScopeChanged, Event::Dropped] {
        claim.history.add(at, None, event, "");
    }
    scene.ledger().claims.insert(name, claim);
    scene.world.clock.now.0 += seconds(1);
}

/// Gives a namespace so many resources whose service has expired.
fn expire(scene: &mut Scene, namespace: &str, count: usize) {
    for number in 0..count {
        let resource = format!("{namespace}/{namespace}{number}");
        record_drop(scene.apply(&resource, json!({})), &resource, Cause::Idle);
    }
}

#[test]
fn only_resources_whose_service_is_gone_count_against_their_namespace() {
    let mut scene = open_to_all_namespaces();
    expire(&mut scene, "a", DORMANT_IN_NAMESPACE - 1);
    scene.apply("a/running", json!({})).given().slow = Some(call(Procedure::Create));
    scene.apply("a/coming", json!({})).given();
    assert_eq!(scene.apply("a/third", json!({})).reason("a/third", "Ready"), "Running");

    scene.by_hand("db-1", "RUNNING", [STOP, Call::Drop]).apply("a/fourth", json!({}));
    let message = ready_message(&mut scene, "a/fourth");
    assert!(message.starts_with("namespace a has 32 YStreamServices whose service is gone"), "{message}");
}

#[test]
fn two_namespaces_at_their_limit_keep_a_third_from_creating_a_service() {
    let mut scene = open_to_all_namespaces();
    expire(&mut scene, "a", DORMANT_IN_NAMESPACE);
    expire(&mut scene, "b", DORMANT_IN_NAMESPACE);
    let message = ready_message(scene.apply("c/orders", json!({})), "c/orders");
    assert!(message.starts_with("the database has 64 YStreamServices whose service is gone"), "{message}");
}

#[test]
fn the_record_that_is_forgotten_is_the_oldest_of_the_namespace_that_has_most() {
    let mut scene = open_to_all_namespaces();
    record_drop(&mut scene, "b/oldest", Cause::Deleted);
    for number in 0..TOMBSTONES {
        record_drop(&mut scene, &format!("a/brief{number}"), Cause::Deleted);
    }
    let claims = &scene.play().ledger().claims;
    let is_kept = |name: &str| claims.contains_key(&ServerName(name.into()));
    assert_eq!(claims.len(), TOMBSTONES);
    assert_eq!(["OLDEST", "BRIEF0", "BRIEF1"].map(is_kept), [true, false, true]);
}

#[test]
fn only_the_last_sixteen_streams_that_have_ended_keep_their_whole_history() {
    let mut scene = open_to_all_namespaces();
    for number in 0..17 {
        record_drop(&mut scene, &format!("brief{number}"), Cause::Deleted);
    }
    let claims = &scene.play().ledger().claims;
    let events = |name: &str| -> Vec<_> {
        claims[&ServerName(name.into())].history.entries.iter().map(|entry| entry.event).collect()
    };
    assert_eq!(events("BRIEF0"), [Event::ScopeChanged, Event::Dropped]);
    assert_eq!(events("BRIEF1"), [Event::Created, Event::ScopeChanged, Event::Dropped]);
}

fn shut_down(scene: &mut Scene, count: usize) {
    for number in 0..count {
        scene.maintain(&format!("shutdown{number}"), json!({"operation": "Shutdown", "instances": ["db-2"]}));
    }
}

fn waits_for_room(scene: &mut Scene, name: &str) -> bool {
    ready_message(scene, name).starts_with("waiting for one of 16 other maintenances")
}

#[test]
fn only_the_first_failover_is_let_into_a_ledger_that_is_full_of_drains() {
    let mut scene = Scene::new(&[Role::Primary, Role::Standby, Role::Standby]);
    shut_down(&mut scene, DRAINS);
    for name in ["first", "second"] {
        scene.play().maintain(name, json!({"operation": "Failover", "promote": "db-3"}));
    }
    assert!(!waits_for_room(&mut scene, "first"));
    assert!(waits_for_room(&mut scene, "second"));
}

#[test]
fn a_drop_takes_no_room_from_the_drains() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "THEIRS").given().slow = Some(call(Procedure::Stop));
    scene.maintain("drop", json!({"operation": "Drop", "services": ["THEIRS"]})).play();
    shut_down(&mut scene, DRAINS + 1);
    assert!(!waits_for_room(&mut scene, "shutdown15"));
    assert!(waits_for_room(&mut scene, "shutdown16"));
    assert_eq!(scene.ledger().maintenances.len(), DRAINS + 1);
}

#[test]
fn the_drops_that_fill_the_ledger_are_all_carried_out() {
    let mut scene = Scene::single();
    let names: Vec<_> = (0..DROPS).map(|number| format!("OLD{number}")).collect();
    for name in &names {
        scene.unmanaged("db-1", name);
    }
    scene.given();
    for name in &names {
        scene.maintain(&name.to_lowercase(), json!({"operation": "Drop", "services": [name]}));
    }
    let phases: Vec<_> = scene.after(5).play().world.maintenances.iter().map(|it| it.status.phase).collect();
    assert_eq!(phases, [Some(Phase::Completed); DROPS]);
}

#[test]
fn at_most_64_claims_outlive_their_services_and_the_newest_stay() {
    let mut scene = Scene::single();
    for number in 0..66 {
        let name = format!("s{number:02}");
        scene.apply(&name, json!({})).play().delete(&name).after(1);
    }
    let claims = &scene.ledger().claims;
    assert_eq!((claims.len(), claims.keys().next().unwrap().0.as_str()), (64, "S02"));
}

#[test]
fn only_the_sixteen_streams_that_ended_last_keep_their_whole_history() {
    let mut scene = Scene::single();
    for number in 1..=17 {
        let name = format!("s{number}");
        scene.apply(&name, json!({})).play().apply(&name, json!({"scope": {"tables": ["HR.STAFF"]}}));
        scene.play().delete(&name).after(1);
    }
    let claims = &scene.play().ledger().claims;
    let entries = |service: &str| claims[&ServerName(service.into())].history.entries.len();
    assert_eq!([entries("S1"), entries("S2"), entries("S17")], [2, 3, 3]);
}
