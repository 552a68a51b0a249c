//! What fails a plan or passes it, and what its disclaimer names.

use super::*;
use crate::{
    api::{ABANDON, ACCEPT_DATABASE_ID, RETRY},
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

#[test]
fn a_stricter_limit_with_drop_is_told_and_one_without_a_unit_is_a_loss() {
    let limit = |size| json!({"maxArchiveSize": size, "idleTimeout": "30d", "action": "Drop"});
    let attached = || {
        let mut scene = with_stream();
        scene.row("db", "ORDERS", |row| row.status = Status::Running).later(10).given();
        scene
    };
    let own = |scene: &mut Scene, size| {
        Planned::change(scene, |scene| scene.apply("orders", json!({"retention": limit(size)}))).on("orders")
    };
    let by_default = |size| {
        Planned::change(&mut attached(), |scene| scene.configure(json!({"defaultRetention": limit(size)}))).on("orders")
    };
    for effect in [own(&mut attached(), "100"), by_default("100")] {
        assert!(effect.verdict == Verdict::LosesPosition && tells(&effect, "only 100 bytes"), "{effect:?}");
    }
    for effect in [own(&mut attached(), "100Gi"), by_default("100Gi")] {
        assert!(
            effect.verdict < Verdict::Refused && tells(&effect, "more than 100Gi") && tells(&effect, "idle for 30d")
        );
    }
    let mut scene = attached();
    scene.apply("orders", json!({"retention": limit("100Gi")})).given();
    assert_eq!(own(&mut scene, "200Gi").details, [""; 0]);
}

#[test]
fn what_a_change_prepares_for_later_is_told() {
    let suspended = json!({"suspend": true, "incarnation": 2});
    let effect = Planned::change(&mut with_stream(), |scene| scene.apply("orders", suspended)).on("orders");
    assert!(tells(&effect, "once suspend is removed, its service is dropped"));

    for name in ["prod", "orders"] {
        let annotated =
            |annotation| Planned::change(&mut with_stream(), |it| it.annotate(name, annotation, "true")).on(name);
        assert!(tells(&annotated("ystream.dev/move-too"), "there is no annotation ystream.dev/move-too"));
        assert!(tells(&annotated(ABANDON), "leaves services behind"));
        assert_eq!(annotated(RETRY).details, [""; 0]);
    }
}

#[test]
fn a_template_with_a_wrong_type_is_refused_and_a_doubtful_one_is_told() {
    let template = |spec: Value| json!({"capture": {"template": {"spec": spec}}});
    let volume =
        |claim| template(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}));
    let container =
        |field: &str, value| template(json!({"containers": [{"name": "client", "image": "a", field: value}]}));
    let edit = |patch| {
        let mut scene = Scene::single();
        scene.apply("orders", with_pod(json!({}))).apply("orders", volume("offsets")).given();
        Planned::change(&mut scene, |scene| scene.apply("orders", patch)).on("orders")
    };
    for (patch, verdict, words) in [
        (container("env", json!([{"name": "A", "value": false}])), Verdict::Refused, "containers[0].env[0].value"),
        (container("imagee", json!("a")), Verdict::NewPod, "containers.0.imagee"),
        (volume("other"), Verdict::NewPod, "no longer gets PersistentVolumeClaim offsets"),
    ] {
        let effect = edit(patch);
        assert!(effect.verdict == verdict && tells(&effect, words), "{effect:?}");
    }
    let effect = edit(container("resources", json!({"limits": {"cpu": 1}})));
    assert!(effect.verdict == Verdict::NewPod && !tells(&effect, "WARNING"), "{effect:?}");
}
