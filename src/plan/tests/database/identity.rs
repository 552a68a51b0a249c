//! Hosts that reach another database, one instance twice, or the database of another YashanDatabase.

use std::sync::Arc;

use super::*;
use crate::api::Database;

/// Points the hosts at another database.
fn refuses_another_database(scene: &mut Scene) -> bool {
    scene.play().view("db", |view| view.database_id = "8".into());
    ready_condition(scene, "prod").reason == "DatabaseChanged"
}

/// The ledger has a claim, and the database has no service.
fn with_a_lost_service() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().by_hand("db-1", "ORDERS", [STOP, Call::Drop]).given();
    scene
}

#[test]
fn another_database_is_refused_while_the_resource_of_a_lost_service_may_exist() {
    assert!(refuses_another_database(&mut with_a_lost_service()));

    let mut scene = with_a_lost_service();
    scene.strip("orders").world.unseen.insert(key("orders"));
    assert!(refuses_another_database(&mut scene));

    assert!(!refuses_another_database(with_a_lost_service().delete("orders")));
}

#[test]
fn another_database_is_refused_during_a_maintenance_and_accepted_after_it() {
    for is_over in [false, true] {
        let mut scene = Scene::single();
        scene.maintain("m", json!({"operation": "Shutdown"})).given();
        if is_over {
            scene.delete("m");
        }
        assert_eq!(refuses_another_database(&mut scene), !is_over);
    }
}

#[test]
fn two_hosts_count_as_one_instance_only_while_that_is_open_and_keeps_its_role() {
    for (open, changing, is_duplicate) in [(true, false, true), (false, false, false), (true, true, false)] {
        let mut scene = Scene::standby();
        let first = scene.world.views["db-1"].clone().unwrap();
        scene.up("db-2", first).view("db", |view| (view.open, view.changing) = (open, changing));
        assert_eq!(
            ready_condition(&mut scene, "prod").reason == "DuplicateInstance",
            is_duplicate,
            "{open} {changing}"
        );
    }
}

#[test]
fn a_second_resource_for_the_same_host_is_refused_even_if_it_claims_to_be_a_copy() {
    for (is_copy, beginning) in [
        (false, "YashanDatabase cdc/older already manages this database"),
        (true, "isCopy is true, but db-1 is an instance of YashanDatabase cdc/older"),
    ] {
        let mut scene = Scene::single();
        let instances = json!([{"name": "main", "host": "db-1.example.com"}]);
        let spec = json!({"instances": instances, "credentialsSecret": {"name": "admin"}});
        let mut older: Database = scene.object(Kind::Database, "older", spec);
        older.status.database_id = Some("7".into());
        older.meta.created -= seconds(60);
        scene.configure(json!({"isCopy": is_copy})).world.others = vec![older.into()];
        let message = ready_condition(&mut scene, "prod").message;
        assert!(message.starts_with(beginning), "{message}");
    }
}

#[test]
fn the_first_resource_for_a_database_keeps_it() {
    let mut scene = Scene::single();
    let spec = json!({"instances": [], "credentialsSecret": {"name": "admin"}});
    for name in ["younger", "older"] {
        let mut other: Database = scene.object(Kind::Database, name, spec.clone());
        other.status.database_id = Some("7".into());
        other.meta.created -= seconds(if name == "older" { 60 } else { 0 });
        scene.then(name).world.others = vec![other.into()];
    }
    golden!(scene.then("a copy").configure(json!({"isCopy": true})));
}

#[test]
fn another_yashan_database_is_a_duplicate_only_if_it_has_claimed_the_same_id() {
    for (claimed, is_duplicate) in [(Some("7"), true), (Some("8"), false), (None, false)] {
        let mut scene = Scene::single();
        let mut older = database_mut(&mut scene).clone();
        older.meta.id.key = key("older");
        older.meta.created -= seconds(60);
        older.status.database_id = claimed.map(Into::into);
        scene.world.others = vec![older.into()];
        assert_eq!(ready_condition(&mut scene, "prod").reason == "DuplicateDatabase", is_duplicate, "{claimed:?}");
    }
}

#[test]
fn a_copy_is_refused_if_it_reaches_an_instance_of_the_original() {
    for (host, startup, reason) in [
        ("DB-1.example.com", "other", "DuplicateDatabase"),
        ("alias.example.com", "first", "DuplicateDatabase"),
        ("original.example.com", "other", "Running"),
    ] {
        let mut scene = Scene::single();
        let mut original = (**scene.world.database.as_ref().unwrap()).clone();
        (original.meta.id.key, original.spec.instances[0].host) = (key("zz/original"), host.into());
        original.status.instances[0].startup_time = Some(startup.into());
        scene.configure(json!({"isCopy": true})).world.others = vec![Arc::new(original)];
        assert_eq!(scene.apply("orders", json!({})).reason("orders", "Ready"), reason, "{host}");
    }
}
