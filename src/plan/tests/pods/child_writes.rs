//! When a resource's children are written, mended or deleted, and with which content.

use std::sync::Arc;

use super::*;
use crate::plan::{
    children::{Child, Health, SecretFacts},
    step::{Manifest, Step},
};

fn next_steps(scene: &Scene) -> Vec<Step> {
    scene.plan().jobs.into_iter().flat_map(|job| job.steps).collect()
}

/// The object of this kind that the next plan creates, once it has been deleted.
fn made_again(scene: &mut Scene, kind: Kind) -> Value {
    scene.world.children.remove(&(kind, key(PUBLISHED)));
    let manifest: Option<Manifest> = next_steps(scene).into_iter().find_map(|step| match step {
        Step::Create(_, manifest) if manifest.kind() == kind => Some(manifest),
        _ => None,
    });
    json!(manifest.unwrap())
}

#[test]
fn the_kubernetes_service_for_a_host_name_is_an_alias_of_that_name() {
    let service = made_again(&mut streaming(), Kind::DnsService);
    assert_eq!(service["spec"]["type"], "ExternalName");
    assert_eq!(service["spec"]["externalName"], "db-1.example.com");
}

#[test]
fn a_host_that_ends_in_the_namespace_of_the_database_or_of_the_resource_is_a_short_name() {
    for (host, is_short) in [("db1.cdc", true), ("db1.team", true), ("db1.other", false)] {
        let mut scene = Scene::single();
        scene.configure(json!({"allowedNamespaces": ["team"], "instances": [{"name": "db-1", "host": host}]}));
        let warnings = &scene.apply("team/orders", json!({})).status("team/orders").warnings;
        let advice = format!("such as {host}.svc.cluster.local");
        assert_eq!(warnings.iter().any(|warning| warning.contains(&advice)), is_short, "{warnings:?}");
    }
}

#[test]
fn a_child_that_is_not_wanted_is_not_deleted_again_while_a_finalizer_keeps_it() {
    for deleting in [false, true] {
        let mut scene = streaming();
        let child = scene.world.children.get_mut(&(Kind::DnsService, key(PUBLISHED))).unwrap();
        *child = Arc::new(Child { id: child.id.clone(), owner: child.owner.clone(), deleting, ..**child });
        let delete = Step::Delete(child.id.clone());
        scene.apply("orders", json!({"children": {"service": false}}));
        assert_eq!(next_steps(&scene).contains(&delete), !deleting);
    }
}

#[test]
fn a_refused_write_is_reported_before_a_pod_that_starts_but_after_a_pod_that_is_stuck() {
    for (health, expected) in
        [(Health::Starting(None), "forbidden by policy"), (Health::Stuck("no image".into()), "no image")]
    {
        let mut scene = streaming();
        scene.pod(POD, |pod| pod.health = health).world.children.clear();
        scene.fail(StepKind::Write(Kind::DnsService), Fault::Refused("forbidden by policy".into()));
        let ready = ready_condition(&mut scene, "orders");
        assert!(ready.message.contains(expected), "{}", ready.message);
    }
}

#[test]
fn the_list_of_tables_comes_from_the_spec_and_the_heartbeat_while_the_database_does_not_show_it() {
    for scope in [json!({}), json!({"schemas": ["HR"]})] {
        let mut scene = Scene::single();
        scene.configure(json!({"heartbeat": {"table": "HR.STAFF"}}));
        scene.apply("orders", json!({"heartbeat": true, "scope": scope})).given();
        let shown = made_again(&mut scene, Kind::ConfigMap)["data"]["table.include.list"].clone();
        assert!(shown.as_str().unwrap().contains("HR"), "{shown}");

        scene.view("db", |view| view.config_error = Some(yas(2012, "no such view")));
        scene.row("db", "ORDERS", |row| row.config = None);
        assert_eq!(made_again(&mut scene, Kind::ConfigMap)["data"]["table.include.list"], shown);
    }
}

#[test]
fn a_dry_run_of_the_pod_is_repeated_once_it_is_30_seconds_old() {
    for (age, is_repeated) in [(29, false), (30, true)] {
        let mut scene = streaming();
        scene.slow = Some(StepKind::Write(Kind::Pod));
        scene.apply("orders", json!({"capture": {"template": {"spec": {"containers": [{"image": "client:2"}]}}}}));
        scene.release().world.clock.now.0 += seconds(age);
        assert!(scene.text.contains("try the pod"));
        scene.text.clear();
        assert_eq!(scene.play().text.contains("try the pod"), is_repeated, "{}", scene.text);
    }
}

#[test]
fn a_restored_pod_gets_its_owner_reference_back() {
    let mut scene = streaming();
    let steps = next_steps(scene.pod(POD, |pod| pod.owned = false));
    let [Step::MendPod(_, metadata)] = &steps[..] else { panic!("{steps:?}") };
    let owners: Vec<_> = metadata.owner_references.iter().flatten().map(|owner| &owner.uid).collect();
    assert_eq!(owners, [&scene.world.resources[0].meta.id.uid]);
}

fn secret(uid: &str, password: &str) -> Result<SecretFacts, String> {
    Ok(SecretFacts::new([uid, "lease"], ["CDC", password]))
}

/// The client's password ends in a newline, so the pod reads a trimmed copy of the Secret.
fn with_trimmed_copy() -> Scene {
    let mut scene = Scene::single();
    scene.world.secrets.insert(login("cdc"), secret("1", "password\n"));
    scene.world.secrets.insert(login(PUBLISHED), secret("copy", "password"));
    scene.apply("orders", with_pod(json!({}))).given();
    scene
}

fn writes_the_copy(scene: &Scene) -> bool {
    next_steps(scene).iter().any(|step| matches!(step, Step::TrimSecret { .. }))
}

#[test]
fn the_trimmed_copy_of_a_secret_is_written_again_if_it_is_missing_or_wrong() {
    for (what, copy, is_written) in [
        ("right", secret("copy", "password"), false),
        ("missing", Err("it does not exist".into()), true),
        ("another password", secret("copy", "other"), true),
        ("not trimmed", secret("copy", "password\n"), true),
    ] {
        let mut scene = with_trimmed_copy();
        scene.world.secrets.insert(login(PUBLISHED), copy);
        assert_eq!(writes_the_copy(&scene), is_written, "{what}");
    }
}

#[test]
fn the_trimmed_copy_is_written_again_for_a_restored_pod_but_not_for_new_stamps() {
    assert!(writes_the_copy(with_trimmed_copy().pod(POD, |pod| pod.owned = false)));

    let mut scene = with_trimmed_copy();
    scene.world.secrets.insert(login("cdc"), secret("made again", "password\n"));
    let steps = next_steps(&scene);
    assert!(matches!(steps[..], [Step::MendPod(..)]), "{steps:?}");
}
