//! Watches that are out of date, and what is asked again past them.

use super::*;
use crate::plan::{
    Save,
    state::OldPicture,
    step::{Check, Step},
};

#[test]
fn on_an_old_picture_a_pass_only_reports() {
    let mut scene = streaming();
    scene.world.old_picture =
        Some(OldPicture { kind: Kind::Maintenance, why: "the API server does not answer".into() });
    assert_eq!(scene.apply("orders", json!({"incarnation": 2})).plan().save, Save::Nothing);
    assert_says(&assert_stalled(&mut scene, "orders", "WatchFailing"), &["changes nothing", "ystreammaintenances"]);
    assert_eq!(calls(&mut scene), [""; 0]);
    scene.world.old_picture = None;
    assert_eq!(scene.status("orders").incarnation, Some(2));
}

/// Which of these resources could hold up the DROP of the retained service of `a/orders`, if the watch had missed them.
fn contenders(database: Value, candidates: &[(&str, Value)]) -> Vec<String> {
    let mut scene = Scene::single();
    scene.configure(database).apply("a/orders", json!({"deletionPolicy": "Retain"})).given().delete("a/orders").given();
    scene.slow = Some(call(Procedure::Drop));
    let steps = scene.maintain("m", json!({"operation": "Drop", "services": ["ORDERS"]})).slow_steps();
    let Some(Step::Confirm(Check::Contenders { contest, .. })) = steps.first() else { panic!("{steps:?}") };
    for (name, spec) in candidates {
        scene.apply(name, spec.clone());
    }
    scene.world.resources.iter().filter(|resource| contest.has(resource)).map(|it| it.key().to_string()).collect()
}

#[test]
fn only_a_resource_that_could_take_a_service_can_hold_up_its_drop() {
    let candidates = [
        ("a/named", json!({"serverName": "ORDERS"})),
        ("a/moving", json!({"movedFrom": {"name": "orders"}})),
        ("a/other", json!({})),
        ("cdc/misspelt", json!({"serverName": "orders", "adopt": true})),
        ("b/adopting", json!({"serverName": "ORDERS", "adopt": true})),
    ];
    let own = ["a/named", "a/moving", "cdc/misspelt"];
    assert_eq!(contenders(json!({"allowedNamespaces": ["*"]}), &candidates), own);
    assert_eq!(contenders(json!({"allowedNamespaces": ["a"], "allowAdoption": true}), &candidates), own);
    for allowed in [json!(["*"]), json!(["a", "b"])] {
        let found = contenders(json!({"allowedNamespaces": allowed, "allowAdoption": true}), &candidates);
        assert_eq!(found, [&own[..], &["b/adopting"]].concat());
    }
}

#[test]
fn a_deleted_ledger_is_explained_unless_its_database_goes_too() {
    let mut scene = streaming();
    scene.world.storage.deleted = true;
    assert_says(&database_status(&mut scene).warnings[0], &["cdc/prod-ledger was deleted", "finalizer"]);
    assert_eq!(database_status(scene.delete("prod")).warnings, [""; 0]);
}
