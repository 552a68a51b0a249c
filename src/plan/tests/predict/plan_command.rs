//! What `kubectl ystream plan` says of each kind of change. `src/chaos/predictions.rs` checks that it comes true.

use std::{fmt::Write, sync::Arc};

use super::*;
use crate::{
    api::{MOVE_TO, RESTART},
    plan::predict::plan_command::{Change, effects},
};

/// A heading, and what the change does to a scene's objects.
type Case<'a> = (&'a str, &'a dyn Fn(&mut Scene) -> &mut Scene);

/// Plans each change on a scene of its own. Every object that is there afterwards is in the files.
fn plans(scene: impl Fn() -> Scene, cases: &[Case]) -> String {
    let mut text = String::new();
    for (heading, edit) in cases {
        let mut scene = scene();
        let stored = scene.stored();
        edit(&mut scene);
        let world = &scene.world;
        let change = Change {
            database: world.database.as_deref().cloned(),
            resources: world.resources.iter().map(|resource| (**resource).clone()).collect(),
            maintenances: world.maintenances.iter().map(|maintenance| (**maintenance).clone()).collect(),
            ..Change::default()
        };
        writeln!(text, "--- {heading}").unwrap();
        let (effects, uses) = effects(&stored, &change);
        for effect in effects {
            let stops = if effect.stops { ", stops" } else { "" };
            writeln!(text, "{}: {:?}{stops}", effect.key, effect.verdict).unwrap();
            for line in effect.details {
                writeln!(text, "  {line}").unwrap();
            }
            for step in effect.steps {
                writeln!(text, "  step: {step}").unwrap();
            }
        }
        for used in uses {
            writeln!(text, "namespace {} has {:?} services", used.namespace, used.services).unwrap();
        }
    }
    text
}

macro_rules! golden_plans {
    ($scene:expr, [$($heading:literal => $edit:expr),* $(,)?]) => {
        let text = plans($scene, &[$(($heading, &$edit)),*]);
        golden_text!(text)
    };
}

fn streaming_with_teams() -> Scene {
    let mut scene = Scene::standby();
    scene.configure(json!({"allowedNamespaces": ["a", "b"]})).apply("orders", with_pod(json!({}))).given();
    scene
}

fn with_grace() -> Scene {
    let mut scene = streaming_with_teams();
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1d"}})).given();
    scene
}

fn new_image() -> Value {
    json!({"capture": {"template": {"spec": {"containers": [{"image": "client:2"}]}}}})
}

fn renamed() -> Value {
    json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}})
}

#[test]
fn edits_of_a_stream() {
    golden_plans!(streaming_with_teams, [
        "nothing" => |scene| scene,
        "a policy" => |scene| scene.apply("orders", json!({"deletionPolicy": "Retain"})),
        "an annotation" => |scene| scene.annotate("orders", "example.com/note", "1"),
        "other tables" => |scene| scene.apply("orders", json!({"scope": {"tables": ["SALES.ITEMS"]}})),
        "a parameter" => |scene| scene.apply("orders", json!({"parameters": {"parallelism": 4}})),
        "a filter" => |scene| scene.apply("orders", json!({"scope": {"clientFilter": {"exclude": ["SALES.T*"]}}})),
        "the standby" => |scene| scene.apply("orders", json!({"placement": {"role": "Standby"}})),
        "an image" => |scene| scene.apply("orders", new_image()),
        "a restart" => |scene| scene.annotate("orders", RESTART, "1"),
        "no pod" => |scene| scene.apply("orders", json!({"capture": null})),
        "stopped" => |scene| scene.apply("orders", json!({"state": "Stopped"})),
        "suspended" => |scene| scene.apply("orders", json!({"suspend": true})),
        "suspended, and stopped" => |scene| scene.apply("orders", json!({"suspend": true, "state": "Stopped"})),
        "suspended, and wrong" => |scene| scene.apply("orders", json!({"suspend": true, "connectUser": "OTHER"})),
        "an unknown instance" => |scene| scene.apply("orders", json!({"placement": {"instance": "db-9"}})),
        "an incarnation" => |scene| scene.apply("orders", json!({"incarnation": 2})),
    ]);
}

#[test]
fn new_resources() {
    let with_others = || {
        let mut scene = streaming_with_teams();
        scene.apply("resting", json!({})).given().apply("resting", json!({"state": "Stopped"}));
        scene.unmanaged("db-1", "THEIRS").unmanaged("db-1", "HALTED").by_hand("db-1", "HALTED", [STOP]).given();
        scene
    };
    golden_plans!(with_others, [
        "a stream" => |scene| scene.apply("items", json!({})),
        "a stopped one" => |scene| scene.apply("items", json!({"state": "Stopped"})),
        "a start" => |scene| scene.apply("resting", json!({"state": "Running"})),
        "a name that is taken" => |scene| scene.apply("items", json!({"serverName": "ORDERS"})),
        "a namespace that is not allowed" => |scene| scene.apply("c/items", json!({})),
        "an adoption" => |scene| scene.apply("theirs", json!({"adopt": true})),
        "one that stops" => |scene| scene.apply("theirs", json!({"adopt": true, "state": "Stopped"})),
        "one that starts" => |scene| scene.apply("halted", json!({"adopt": true})),
        "one that edits" => |scene| scene.apply("theirs", json!({"adopt": true, "parameters": {"parallelism": 4}})),
        "one with other tables" => |scene| scene.apply("theirs", json!({"adopt": true, "scope": {"tables": ["A.B"]}})),
    ]);
}

#[test]
fn deletions_and_renames_without_a_grace() {
    golden_plans!(streaming_with_teams, [
        "deleted" => |scene| scene.delete("orders"),
        "replaced" => |scene| scene.delete("orders").apply("sales", json!({})),
        "renamed" => |scene| scene.delete("orders").apply("sales", renamed()),
        "renamed, with its pod" => |scene| {
            let spec = with_pod(json!({"movedFrom": {"name": "orders"}}));
            scene.delete("orders").apply("sales", spec).apply("sales", json!({"serverName": null}))
        },
        "renamed, and not pruned" => |scene| scene.apply("sales", renamed()),
        "offered" => |scene| scene.annotate("orders", MOVE_TO, "cdc/sales").delete("orders").apply("sales", renamed()),
        "named by another" => |scene| scene.delete("orders").apply("sales", json!({"serverName": "ORDERS"})),
        "retained" => |scene| scene.apply("orders", json!({"deletionPolicy": "Retain"})).delete("orders"),
        "suspended" => |scene| scene.apply("orders", json!({"suspend": true})).delete("orders"),
    ]);
}

#[test]
fn deletions_with_a_grace() {
    golden_plans!(with_grace, [
        "deleted" => |scene| scene.delete("orders"),
        "renamed" => |scene| scene.delete("orders").apply("sales", renamed()),
        "a dry run" => |scene| scene.delete("orders").configure(json!({"garbageCollection": {"dryRun": true}})),
        "the database too" => |scene| scene.delete("orders").delete("prod"),
        "the database alone" => |scene| scene.delete("prod"),
    ]);
}

#[test]
fn edits_of_a_database() {
    let teams = || {
        let mut scene = streaming_with_teams();
        scene.apply("a/reports", json!({"placement": {"role": "Standby"}})).unmanaged("db-1", "OLD").given();
        scene
    };
    let first = json!({"name": "db-1", "host": "db-1.example.com"});
    let second = json!({"name": "db-2", "host": "db-2.example.com"});
    let moved = json!({"name": "db-2", "host": "elsewhere.example.com"});
    let third = json!({"name": "db-3", "host": "db-3.example.com"});
    let unmanaged = json!({"unmanaged": {"namePattern": "O*", "idleTimeout": "1h"}});
    let dropping = json!({"namespaces": ["a"], "retention": {"idleTimeout": "1h", "action": "Drop"}});
    golden_plans!(teams, [
        "an instance goes" => |scene| scene.configure(json!({"instances": [first]})),
        "one moves" => |scene| scene.configure(json!({"instances": [first, moved]})),
        "one comes" => |scene| scene.configure(json!({"instances": [first, second, third]})),
        "no team is allowed" => |scene| scene.configure(json!({"allowedNamespaces": []})),
        "every team is" => |scene| scene.configure(json!({"allowedNamespaces": ["*"]})),
        "a limit" => |scene| scene.configure(json!({"tenants": [{"namespaces": ["a"], "roles": ["Primary"]}]})),
        "a limit that drops" => |scene| scene.configure(json!({"tenants": [dropping]})),
        "unmanaged services are collected" => |scene| scene.configure(json!({"garbageCollection": unmanaged})),
        "a heartbeat" => |scene| scene.configure(json!({"heartbeat": {"table": "OPS.BEAT"}})),
        "suspended" => |scene| scene.configure(json!({"suspend": true})),
    ]);
}

#[test]
fn new_maintenances() {
    let with_unmanaged = || {
        let mut scene = streaming_with_teams();
        scene.unmanaged("db-1", "OLD").given();
        scene
    };
    let switchover = |unmanaged| json!({"operation": "Switchover", "promote": "db-2", "unmanagedServices": unmanaged});
    golden_plans!(with_unmanaged, [
        "a switchover that is blocked" => |scene| scene.maintain("m", switchover("Block")),
        "one that is not" => |scene| scene.maintain("m", switchover("Stop")),
        "a shutdown" => |scene| scene.maintain("m", json!({"operation": "Shutdown", "instances": ["db-2"]})),
        "a drop" => |scene| scene.maintain("m", json!({"operation": "Drop", "services": ["OLD"]})),
        "one that is refused" => |scene| scene.maintain("m", json!({"operation": "Drop", "services": ["ORDERS"]})),
    ]);
}

#[test]
fn a_service_whose_tables_are_not_on_record_is_not_taken_to_have_those_of_the_spec() {
    let unrecorded = || {
        let mut scene = streaming_with_teams();
        scene.unmanaged("db-1", "THEIRS").given();
        for listed in &mut Arc::make_mut(scene.world.database.as_mut().unwrap()).status.services {
            listed.config_digest = None;
        }
        scene
    };
    golden_plans!(unrecorded, ["an adoption" => |scene| scene.apply("theirs", json!({"adopt": true}))]);
}

#[test]
fn what_the_status_says_of_an_instance_counts() {
    let cut_off = || {
        let mut scene = streaming_with_teams();
        scene.view("db-2", |view| view.link = Link::Broken).given();
        scene
    };
    let down = || {
        let mut scene = streaming_with_teams();
        scene.down("db-2");
        scene.given();
        scene
    };
    let to_standby: Case =
        ("to the standby", &|scene| scene.apply("orders", json!({"placement": {"role": "Standby"}})));
    for text in [plans(cut_off, &[to_standby]), plans(down, &[to_standby])] {
        assert!(text.contains("cdc/orders: Refused\n") && text.contains("db-2"), "{text}");
    }
}

#[test]
fn what_is_to_happen_anyway_is_not_put_down_to_the_change() {
    let pending = || {
        let mut scene = streaming_with_teams();
        scene.apply("orders", json!({"parameters": {"parallelism": 4}}));
        scene
    };
    golden_plans!(pending, [
        "nothing" => |scene| scene,
        "a database that holds it back" => |scene| scene.configure(json!({"suspend": true})),
    ]);
}
