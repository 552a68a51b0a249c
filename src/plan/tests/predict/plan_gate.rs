//! What fails a plan or passes it, and what its disclaimer names.

use super::*;
use crate::{
    api::{ACCEPT_DATABASE_ID, RETRY},
    plan::predict::plan_command::{Unchecked, Verdict},
};

fn with_stream() -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given();
    scene
}

#[test]
fn accepting_another_database_loses_every_stream() {
    let accept =
        |mut scene: Scene, id: &str| Planned::change(&mut scene, |it| it.annotate("prod", ACCEPT_DATABASE_ID, id));
    for name in ["prod", "orders"] {
        assert_eq!(accept(with_stream(), "42").on(name).verdict, Verdict::LosesPosition);
    }
    let own_id = with_stream().ledger().database_id.clone();
    assert_eq!(accept(with_stream(), &own_id).on("prod").verdict, Verdict::Updated);
    assert_eq!(accept(Scene::standby(), "42").on("prod").verdict, Verdict::Updated);
}

#[test]
fn a_retry_is_a_loss_only_where_it_accepts_a_primary_that_was_left_behind() {
    let retry = |scene: &mut Scene| Planned::change(scene, |it| it.annotate("prod", RETRY, "1")).on("prod");
    assert_eq!(retry(&mut with_stream()).verdict, Verdict::Updated);

    let mut scene = Scene::single();
    scene.view("db-1", |view| view.reset = 2).apply("orders", json!({})).given();
    let effect = retry(scene.view("db-1", |view| view.reset = 1).given());
    assert!(effect.verdict == Verdict::LosesPosition && tells(&effect, "accepts db-1 as the primary"));
}

#[test]
fn a_resource_that_is_stalled_without_the_change_fails_only_a_plan_that_edits_it() {
    let with_stall = || {
        let mut scene = with_stream();
        scene.apply("twin", json!({"serverName": "ORDERS"})).given();
        scene
    };
    let verdict = |name| {
        let edit = json!({"parameters": {"parallelism": 2}});
        Planned::change(&mut with_stall(), |scene| scene.apply(name, edit)).on("twin").verdict
    };
    assert_eq!([verdict("orders"), verdict("twin")], [Verdict::Unchanged, Verdict::Refused]);
}

#[test]
fn the_disclaimer_names_only_what_the_change_depends_on() {
    use Unchecked::*;
    let tables = json!({"scope": {"tables": ["SALES.CUSTOMERS"]}});
    for (name, patch, expected) in [
        ("orders", json!({}), &[][..]),
        ("orders", json!({"deletionPolicy": "Retain"}), &[]),
        ("orders", json!({"state": "Stopped"}), &[ManualChanges]),
        ("orders", tables, &[Tables, ManualChanges]),
        ("new", json!({}), &[Tables]),
        ("new", json!({"startScn": "1"}), &[Tables, StartScn]),
        ("new", with_pod(json!({})), &[Tables, Pod]),
    ] {
        let effect = Planned::change(&mut with_stream(), |scene| scene.apply(name, patch.clone())).on(name);
        assert_eq!(Vec::from_iter(effect.unchecked), expected, "{patch}");
    }
    for (patch, expected) in [
        (json!({"pollInterval": "1s"}), &[][..]),
        (at_host("new.example.com"), &[Host]),
        (json!({"credentialsSecret": {"name": "another"}}), &[Login]),
    ] {
        let effect = Planned::change(&mut with_stream(), |scene| scene.configure(patch.clone())).on("prod");
        assert_eq!(Vec::from_iter(effect.unchecked), expected, "{patch}");
    }
}
