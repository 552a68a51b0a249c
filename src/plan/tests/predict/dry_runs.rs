//! What `switchover --dry-run` lists as obstacles, and as streams that pause.

use super::*;
use crate::{
    api::condition,
    plan::predict::dry_run::{self, DryRun},
    yashan::view::Damage,
};

fn dry_run_of_switchover(scene: &mut Scene) -> DryRun {
    let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": "db-2"});
    let maintenance = scene.object(Kind::Maintenance, "switch", spec);
    dry_run::of_maintenance(&scene.stored(), &maintenance)
}

#[test]
fn a_fault_that_only_the_status_shows_is_listed_beside_the_other_obstacles() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "THEIRS").view("db-1", |view| view.abnormal = true).given();
    let obstacles = dry_run_of_switchover(&mut scene).obstacles;
    let [unmanaged, fault] = &obstacles[..] else { panic!("{obstacles:?}") };
    assert!(unmanaged.contains("THEIRS"), "{unmanaged}");
    let ready = condition(&scene.world.database.as_ref().unwrap().status.conditions, "Ready").unwrap();
    assert_eq!(*fault, ready.message);
}

#[test]
fn a_stream_that_pauses_is_named_with_its_resource_only_while_that_exists() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given();
    assert_eq!(dry_run_of_switchover(&mut scene).paused, ["ORDERS (YStreamService cdc/orders)"]);
    assert_eq!(dry_run_of_switchover(scene.strip("orders")).paused, ["ORDERS (no resource)"]);
}

#[test]
fn a_dry_run_asks_for_the_switchover_privilege_only_if_the_operator_s_user_needs_and_lacks_it() {
    for (granted, execute, secret, is_asked_for) in [
        (Some(false), true, None, true),
        (Some(true), true, None, false),
        (None, true, None, false),
        (Some(false), false, None, false),
        (Some(false), true, Some(json!({"name": "dba"})), false),
    ] {
        let mut scene = Scene::standby();
        let spec =
            json!({"operation": "Switchover", "promote": "db-2", "execute": execute, "credentialsSecret": secret});
        let mut stored = scene.stored();
        stored.database.as_mut().unwrap().status.switchover_granted = granted;
        let obstacles = dry_run::of_maintenance(&stored, &scene.maintain("m", spec).world.maintenances[0]).obstacles;
        let asks = obstacles.iter().any(|obstacle| obstacle.contains("lacks ALTER DATABASE"));
        assert_eq!(asks, is_asked_for, "{granted:?} {execute} {secret:?}: {obstacles:?}");
    }
}

#[test]
fn a_switchover_to_a_standby_that_has_to_be_rebuilt_stops_nothing_even_if_a_person_makes_it() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().view("db-2", |view| view.upstream = Some("another".into()));
    scene.maintain("cascade", json!({"operation": "Switchover", "promote": "db-2"})).then("it needs repair");
    scene.delete("cascade").view("db-2", |view| (view.upstream, view.link) = (None, Link::Damaged(Damage::NeedRepair)));
    golden!(scene.maintain("repair", json!({"operation": "Switchover", "promote": "db-2"})));
}

#[test]
fn a_primary_that_is_down_or_cut_off_blocks_a_switchover_and_no_failover() {
    let faults: [fn(&mut Scene); 2] =
        [|scene| _ = scene.down("db-1"), |scene| _ = scene.view("db-2", |view| view.link = Link::Broken)];
    for fault in faults {
        let mut scene = Scene::standby();
        fault(scene.apply("orders", json!({})).given());
        assert_eq!(dry_run_of_switchover(scene.later(10).given()).obstacles.len(), 1);

        let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Failover", "promote": "db-2"});
        let failover = scene.object(Kind::Maintenance, "failover", spec);
        assert_eq!(dry_run::of_maintenance(&scene.stored(), &failover).obstacles, Vec::<String>::new());
    }
}
