//! What `check`, `export` and `switchover --dry-run` are told.

use std::sync::Arc;

use super::*;
use crate::{
    api::PlacementRole,
    plan::predict::{check, dry_run, export},
    yashan::view::Damage,
};

#[test]
fn check_gives_each_resource_its_findings_and_what_else_it_would_wait_for() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").given();
    scene.apply("good", json!({})).apply("theirs", json!({}));
    scene.apply("missing", json!({"scope": {"tables": ["SALES.MISSING"]}}));
    scene.apply("invalid", json!({"scope": {"tables": ["no name"]}}));
    scene.world.dictionary =
        Some(Arc::new(crate::yashan::dictionary::Dictionary { at: scene.world.clock.now, ..scene.dictionary.clone() }));

    let inspection = check::inspection(&scene.world).unwrap();
    let outlook = |name| {
        let outlook = &inspection.resources[&key(name)];
        let checks = outlook.findings.as_ref().map(|all| all.iter().map(|it| it.check.as_str()).collect::<Vec<_>>());
        (checks, outlook.obstacle.as_ref().map(|summary| summary.reason.name()))
    };
    assert_eq!(outlook("good"), (Some(vec![]), None));
    assert_eq!(outlook("theirs"), (Some(vec![]), Some("Conflict")));
    assert_eq!(outlook("missing"), (Some(vec!["TableExists"]), None));
    assert_eq!(outlook("invalid"), (None, Some("InvalidSpec")));
    assert_eq!(inspection.status.primary.as_deref(), Some("db-1"));
}

fn exported(scene: &Scene) -> Vec<(String, Result<PlacementRole, String>)> {
    let services = export::undeclared(&scene.world).unwrap();
    services.into_iter().map(|service| (service.row.name.0, service.place)).collect()
}

#[test]
fn export_has_each_service_that_no_resource_has_come_for_with_the_role_that_leaves_it_running() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).unmanaged("db-1", "FIRST").unmanaged("db-2", "SECOND");
    scene.unmanaged("db-2", "HALTED").by_hand("db-2", "HALTED", [STOP]);
    scene.unmanaged("db-1", "NAMED").apply("named", json!({})).apply("barred/first", json!({})).given();
    let expected =
        [("FIRST", PlacementRole::Primary), ("HALTED", PlacementRole::Primary), ("SECOND", PlacementRole::Standby)];
    assert_eq!(exported(&scene), expected.map(|(name, role)| (name.into(), Ok(role))));

    scene.view("db-2", |view| view.link = Link::Broken);
    assert!(exported(&scene)[2].1.as_ref().unwrap_err().contains("db-2"));
    scene.view("db-1", |view| view.config_error = Some(yas(2012, "no such view")));
    assert!(export::undeclared(&scene.world).err().unwrap().contains("cannot be read"));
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
