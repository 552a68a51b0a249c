//! When the dictionary is read again, and which tables that reading watches.

use std::sync::Arc;

use super::*;

/// Whether the dictionary has been read at this very moment, once the scene has been played.
fn is_just_read(scene: &mut Scene) -> bool {
    let world = &scene.play().world;
    world.dictionary.as_ref().unwrap().at == world.clock.now
}

fn beating() -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF", "interval": "10s"}}));
    scene
}

#[test]
fn the_dictionary_is_read_often_only_for_a_service_of_ours() {
    let mut scene = Scene::single();
    assert!(!is_just_read(scene.unmanaged("db-1", "THEIRS").after(10)));
    assert!(is_just_read(scene.apply("orders", json!({})).after(10)));
}

#[test]
fn a_heartbeat_that_begins_to_fail_has_the_dictionary_read_unless_the_fault_will_pass() {
    for (error, is_read) in [(yas(2213, "insufficient privileges"), true), (yas(406, "connection lost"), false)] {
        let mut scene = beating();
        assert!(!is_just_read(scene.after(10)));
        assert_eq!(is_just_read(scene.after(10).fail(StepKind::Beat, error)), is_read);
    }
}

#[test]
fn a_heartbeat_that_works_on_a_table_that_was_empty_has_the_dictionary_read() {
    let mut scene = beating();
    scene.dictionary.heartbeat = Some(("HR.STAFF".parse().unwrap(), Ok(false)));
    assert!(!is_just_read(scene.after(9)));
    assert!(is_just_read(scene.after(1)));
}

#[test]
fn a_start_point_that_start_has_moved_has_the_dictionary_read_as_soon_as_the_database_is_there() {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Start));
    scene.apply("orders", with_pod(json!({}))).after(1).release();
    scene.row("db-1", "ORDERS", |row| row.start_scn = scn_after(1));
    assert!(!is_just_read(&mut scene));
    assert!(scene.world.pods.is_empty());

    assert!(is_just_read(scene.later(1)));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_list_that_was_emptied_is_watched_for_the_tables_of_its_spec_alone() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("orders", json!({"suspend": true}));
    scene.row("db-1", "ORDERS", |row| Arc::make_mut(row.config.as_mut().unwrap()).scope = Scope::default());
    let gaps = scene.later(10).status("orders").gaps.len();
    assert_eq!(scene.nologging(&["HR.STAFF"]).status("orders").gaps.len(), gaps);
    assert_eq!(scene.nologging(&["SALES.ORDERS"]).status("orders").gaps.len(), gaps + 1);
}

#[test]
fn a_list_that_was_emptied_does_not_have_every_schema_read() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("orders", json!({"suspend": true}));
    let schemas = scene.world.dictionary.as_ref().unwrap().owners.clone();
    scene.row("db-1", "ORDERS", |row| Arc::make_mut(row.config.as_mut().unwrap()).scope = Scope::default());
    assert!(is_just_read(scene.later(10)));
    assert_eq!(scene.world.dictionary.as_ref().unwrap().owners, schemas);
}
