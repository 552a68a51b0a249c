//! The decisions for which an old status is the only witness.

use std::sync::Arc;

use super::*;
use crate::api::{Database, condition};

fn database(scene: &mut Scene) -> &mut Database {
    Arc::make_mut(scene.world.database.as_mut().unwrap())
}

fn database_reason(scene: &mut Scene) -> String {
    condition(&database(scene.play()).status.conditions, "Ready").unwrap().reason.clone()
}

/// A resource that was applied before its YashanDatabase.
fn without_database() -> Scene {
    let mut scene = Scene::single();
    scene.world.database = None;
    scene.world.ledger = Ok(None);
    scene.world.views.clear();
    scene.apply("orders", json!({}));
    scene
}

#[test]
fn a_new_resource_waits_ten_seconds_for_its_database_before_it_is_stalled() {
    let mut scene = without_database();
    assert_eq!(scene.reason("orders", "Ready"), "DatabaseNotFound");
    assert!(!scene.after(9).status("orders").says("Stalled"));
    assert!(scene.after(1).status("orders").says("Stalled"));
}

#[test]
fn a_new_leader_does_not_wait_again_for_a_database_that_is_missing() {
    let mut scene = without_database();
    scene.after(10).given().restart();
    assert!(scene.status("orders").says("Stalled"));
}

#[test]
fn another_yashan_database_is_a_duplicate_only_if_it_has_claimed_the_same_id() {
    for (claimed, is_duplicate) in [(Some("7"), true), (Some("8"), false), (None, false)] {
        let mut scene = Scene::single();
        let mut older = database(&mut scene).clone();
        older.meta.id.key = key("older");
        older.meta.created -= seconds(60);
        older.status.database_id = claimed.map(Into::into);
        scene.world.others = vec![older.into()];
        assert_eq!(database_reason(&mut scene) == "DuplicateDatabase", is_duplicate, "{claimed:?}");
    }
}

#[test]
fn a_retry_accepts_a_primary_that_was_left_behind_only_after_the_status_has_told_of_it() {
    for (status_was_written, primary) in [(true, Some("db-1")), (false, None)] {
        let mut scene = Scene::single();
        scene.view("db-1", |view| view.reset = 2).given();
        let earlier_status = database(&mut scene).status.clone();
        assert_eq!(database_reason(scene.view("db-1", |view| view.reset = 1)), "NoPrimary");
        if !status_was_written {
            database(&mut scene).status = earlier_status;
        }
        scene.annotate("prod", RETRY, "1").play();
        assert_eq!(database(&mut scene).status.primary.as_deref(), primary);
    }
}
