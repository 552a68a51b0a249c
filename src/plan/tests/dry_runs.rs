//! What `switchover --dry-run` lists as obstacles, and as streams that pause.

use super::*;
use crate::{
    api::condition,
    plan::predict::dry_run::{self, DryRun},
};

fn switchover(scene: &mut Scene) -> DryRun {
    let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": "db-2"});
    let maintenance = scene.object(Kind::Maintenance, "switch", spec);
    dry_run::of_maintenance(&scene.stored(), &maintenance)
}

#[test]
fn a_fault_that_only_the_status_shows_is_listed_beside_the_other_obstacles() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "THEIRS").view("db-1", |view| view.abnormal = true).given();
    let obstacles = switchover(&mut scene).obstacles;
    let [unmanaged, fault] = &obstacles[..] else { panic!("{obstacles:?}") };
    assert!(unmanaged.contains("THEIRS"), "{unmanaged}");
    let ready = condition(&scene.world.database.as_ref().unwrap().status.conditions, "Ready").unwrap();
    assert_eq!(*fault, ready.message);
}

#[test]
fn a_stream_that_pauses_is_named_with_its_resource_only_while_that_exists() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given();
    assert_eq!(switchover(&mut scene).paused, ["ORDERS (YStreamService cdc/orders)"]);
    assert_eq!(switchover(scene.strip("orders")).paused, ["ORDERS (no resource)"]);
}
