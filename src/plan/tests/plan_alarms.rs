//! When `kubectl ystream plan` warns of a lost position or a new pod, and when it must not.

use super::{readouts::*, *};
use crate::{
    api::condition,
    plan::predict::plan_command::{Change, Verdict, effects},
};

/// Plans the edit, with every object in the files. Gives one object's verdict, and all that is said of it.
fn planned(scene: &mut Scene, name: &str, edit: impl FnOnce(&mut Scene) -> &mut Scene) -> (Verdict, String) {
    let stored = scene.play().stored();
    let world = &edit(scene).world;
    let change = Change {
        database: world.database.as_deref().cloned(),
        resources: world.resources.iter().map(|resource| (**resource).clone()).collect(),
        maintenances: Vec::new(),
    };
    let (effects, _) = effects(&stored, &change);
    let effect = effects.into_iter().find(|effect| effect.key == key(name)).unwrap();
    (effect.verdict, effect.details.join("\n"))
}

#[test]
fn a_service_that_outlived_its_resource_is_not_lost_in_silence() {
    for (spec, expected, words) in [
        (json!({}), Verdict::Started, &[][..]),
        (json!({"incarnation": 2}), Verdict::LosesPosition, &["ORDERS is dropped immediately", "raised from 1"]),
        (json!({"serverName": "ELSE"}), Verdict::Refused, &["had the service ORDERS"]),
        (json!({"serverName": "ELSE", "incarnation": 2}), Verdict::New, &["WARNING: ORDERS", "not resumed"]),
    ] {
        let mut scene = Scene::with_default_grace();
        scene.apply("orders", json!({})).given().delete("orders");
        let (verdict, said) = planned(&mut scene, "orders", |scene| scene.apply("orders", spec));
        assert_eq!(verdict, expected, "{said}");
        says(&said, words);
        assert!(!said.contains("SCN"), "{said}");
    }
}

#[test]
fn a_database_whose_deletion_is_held_back_still_drops_the_service_of_a_pruned_resource() {
    for (name, expected) in [("prod", Verdict::Refused), ("pruned", Verdict::LosesPosition)] {
        let mut scene = Scene::with_default_grace();
        for name in ["orders", "other", "pruned"] {
            scene.apply(name, json!({}));
        }
        scene.given().delete("orders");
        assert_eq!(planned(&mut scene, name, |scene| scene.delete("prod").delete("pruned")).0, expected);
    }
}

#[test]
fn an_edit_of_the_filter_says_what_a_client_outside_the_cluster_misses() {
    let without =
        |table| json!({"scope": {"tables": null, "schemas": ["SALES"], "clientFilter": {"exclude": [table]}}});
    let mut scene = Scene::single();
    scene.apply("orders", without("SALES.ITEMS"));
    let (verdict, said) = planned(&mut scene, "orders", |scene| scene.apply("orders", without("SALES.ORDERS")));
    assert_eq!(verdict, Verdict::Updated);
    says(&said, &["changes scope.clientFilter", "no backfill"]);
}

#[test]
fn taking_back_an_incarnation_that_was_only_previewed_gives_no_new_pod() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().apply("orders", json!({"suspend": true, "incarnation": 2}));
    let undo = json!({"suspend": null, "incarnation": null});
    assert_eq!(planned(&mut scene, "orders", |scene| scene.apply("orders", undo)).0, Verdict::Updated);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(pods_made(&mut scene), 0);
}

#[test]
fn correcting_a_host_that_was_never_reached_gives_no_new_pod() {
    let at = |host| json!({"instances": [{"name": "db-1", "host": host}]});
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().configure(at("wrong.example.com")).down("db-1");
    let conditions = &scene.after(600).play().world.database.as_ref().unwrap().status.conditions;
    assert_eq!(condition(conditions, "Stalled").unwrap().status, "True");
    let (verdict, said) = planned(&mut scene, "orders", |scene| scene.configure(at("db-1.example.com")));
    assert_eq!(verdict, Verdict::Unchanged, "{said}");
}

#[test]
fn an_edit_of_the_database_names_the_streams_that_it_affects() {
    let only = |name| json!({"instances": [{"name": name, "host": format!("{name}.example.com")}]});
    let drops = json!({"action": "Drop"});
    let dry_run = json!({"defaultRetention": drops, "garbageCollection": {"dryRun": true}});
    for (edit, name, expected) in [
        (json!({"pollInterval": "1s"}), "prod", Verdict::Updated),
        (json!({"pollInterval": "1s"}), "pinned", Verdict::Unchanged),
        (only("db-1"), "prod", Verdict::Updated),
        (only("db-1"), "pinned", Verdict::Refused),
        (only("db-1"), "roaming", Verdict::OneStop),
        (only("db-1"), "halted", Verdict::Unchanged),
        (only("db-2"), "prod", Verdict::Refused),
        (json!({"defaultRetention": drops}), "halted", Verdict::LosesPosition),
        (dry_run.clone(), "prod", Verdict::Updated),
        (dry_run, "halted", Verdict::Unchanged),
    ] {
        let mut scene = Scene::standby();
        scene.apply("pinned", json!({"placement": {"instance": "db-2"}}));
        scene.apply("roaming", json!({"placement": {"role": "PreferStandby"}}));
        scene.apply("halted", json!({})).given().apply("halted", json!({"state": "Stopped"}));
        let (verdict, said) = planned(&mut scene, name, |scene| scene.configure(edit.clone()));
        assert_eq!(verdict, expected, "{name} after {edit}: {said}");
    }
}
