//! What a START waits for, and what is recorded with it.

use super::*;
use crate::yashan::{error::DbError, view::Row};

fn instance_of<'a>(scene: &'a mut Scene, name: &str) -> &'a str {
    scene.status(name).instance.as_deref().unwrap()
}

#[test]
fn a_service_whose_list_was_emptied_is_not_started_while_the_list_cannot_be_put_back() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().ignored = Some(call(Procedure::AddTables));
    scene.by_hand("db-1", "ORDERS", [STOP, Call::DropTables(tables(&["SALES.ORDERS"]))]);
    assert_eq!(scene.reason("orders", "Ready"), "DriftPersists");
    assert!(!was_called(&mut scene, "START"), "{}", scene.text);
}

#[test]
fn a_parameter_that_does_not_last_holds_no_first_start_back() {
    for scope in [json!({"tables": ["SALES.ORDERS"]}), json!({"tables": null, "allTables": true})] {
        let mut scene = Scene::single();
        scene.ignored = Some(call(Procedure::SetParameter));
        scene.apply("orders", json!({"scope": scope, "parameters": {"parallelism": 2}}));
        assert_eq!(scene.reason("orders", "Ready"), "DriftPersists");
        assert!(was_called(&mut scene, "START"), "{}", scene.text);
    }
}

#[test]
fn a_start_waits_until_a_new_heartbeat_table_has_been_checked() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"heartbeat": true})).given().apply("orders", json!({"state": "Stopped"})).given();
    scene.slow = Some(StepKind::Dictionary);
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF"}})).apply("orders", json!({"state": "Running"})).after(1);
    assert!(!was_called(&mut scene, "START"), "{}", scene.text);

    scene.release().after(1);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert!(was_called(&mut scene, "ADD_TABLES") && !was_called(&mut scene, "STOP"), "{}", scene.text);
}

#[test]
fn a_table_that_we_removed_is_no_gap_though_the_service_is_started_and_edited_before_we_look() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}})).given();
    scene.slow = Some(call(Procedure::DropTables));
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS"]}})).release();

    scene.by_hand("db-1", "ORDERS", [Call::Start]);
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}})).later(10);
    assert_eq!(scene.status("orders").gaps, []);
}

#[test]
fn a_standby_is_not_asked_to_start_a_service_that_it_shows_as_it_was_earlier() {
    let still_started: fn(&mut Row) = |row| row.status = Status::Started;
    let without_tables: fn(&mut Row) = |row| row.config = Some(Default::default());
    let earlier_namesake: fn(&mut Row) = |row| row.identity.server_id = 0;
    for as_earlier in [still_started, without_tables, earlier_namesake] {
        let mut scene = Scene::standby();
        scene.apply("orders", json!({"placement": {"role": "Standby"}})).given();
        let replayed = scene.apply("orders", json!({"state": "Stopped"})).given().world.views.clone();

        scene.row("db-2", "ORDERS", as_earlier).apply("orders", json!({"state": "Running"})).after(1);
        assert_eq!(scene.reason("orders", "Ready"), "AwaitingReplay");
        assert!(!was_called(&mut scene, "START"), "{}", scene.text);

        scene.world.views = replayed;
        assert_eq!(scene.reason("orders", "Ready"), "Running");
    }
}

#[test]
fn a_standby_that_returns_during_a_start_on_the_primary_moves_nothing() {
    let mut scene = Scene::standby();
    scene.down("db-2");
    scene.slow = Some(call(Procedure::Start));
    scene.apply("orders", json!({"placement": {"role": "PreferStandby"}})).release();

    let primary = scene.world.views["db-1"].clone().unwrap();
    scene.up("db-2", Scene::standby().down("db-2")).view("db-2", |view| view.services = primary.services.clone());
    assert_eq!(instance_of(scene.after(1), "orders"), "db-1");
}

#[test]
fn a_service_that_has_left_the_primary_does_not_return_against_a_later_limit() {
    let mut scene = Scene::standby();
    scene.configure(json!({"allowedNamespaces": ["a"]})).apply("a/orders", json!({})).given();
    scene.apply("a/orders", json!({"placement": {"role": "Standby"}})).given();
    scene.configure(json!({"tenants": [{"namespaces": ["a"], "roles": ["Standby"]}]})).given();

    scene.apply("a/orders", json!({"placement": {"role": "Primary"}}));
    assert_eq!(scene.reason("a/orders", "Ready"), "LimitExceeded");
    assert_eq!(instance_of(&mut scene, "a/orders"), "db-2");
}

#[test]
fn a_service_on_an_unknown_node_is_restarted_unless_an_instance_that_was_never_read_answers() {
    for (error, is_restarted) in [(DbError::unreachable("no answer"), true), (yas(2012, "no such view"), false)] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given();
        let instances = ["db-1", "db-2"].map(|name| json!({"name": name, "host": format!("{name}.example.com")}));
        scene.configure(json!({"instances": instances})).world.views.insert("db-2".into(), Err(error));

        scene.row("db-1", "ORDERS", |row| row.node_id = "1-9".into());
        assert_eq!(was_called(&mut scene, "STOP"), is_restarted, "{}", scene.text);
    }
}
