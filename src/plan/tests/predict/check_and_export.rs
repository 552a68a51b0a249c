//! What `check` reports, and which services `export` writes.

use std::sync::Arc;

use super::*;
use crate::{
    api::PlacementRole,
    plan::predict::{check, export},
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
fn a_service_that_a_resource_got_by_a_move_is_known_by_the_name_that_it_began_with() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "CDC_ORDERS").unmanaged("db-1", "THEIRS");
    scene.apply("sales", json!({"serverName": null, "movedFrom": {"name": "orders"}}));
    scene.world.ledger = Ok(None);
    let services = export::undeclared(&scene.world).unwrap();
    let names: Vec<_> = services.iter().map(|service| service.row.name.0.as_str()).collect();
    assert_eq!(names, ["THEIRS"]);
}
