//! When `kubectl ystream plan` warns of a lost position or a new pod, and when it must not.

use super::*;
use crate::{api::condition, plan::predict::plan_command::Verdict};

fn dropped_when_idle_for(time: &str) -> Value {
    json!({"retention": {"idleTimeout": time, "action": "Drop"}})
}

fn dropped_above(size: &str) -> Value {
    json!({"retention": {"maxArchiveSize": size, "idleTimeout": "30d", "action": "Drop"}})
}

/// Three services with clients. `small` holds 2Gi of archives, `medium` 5Gi and `large` 10Gi.
fn holding_archives() -> Scene {
    let mut scene = Scene::single();
    let services = [("small", 9), ("medium", 6), ("large", 1)];
    let files = archives(1..11);
    for (name, _) in services {
        scene.apply(name, json!({})).given();
    }
    for (name, first_held) in services {
        let first_file = files.iter().find(|file| file.sequences.0 == first_held).unwrap();
        scene.row("db", &name.to_uppercase(), |row| {
            row.status = Status::Running;
            row.restart_scn = Some(first_file.last_scn);
        });
    }
    scene.view("db", |view| view.archives = Ok(files.clone())).later(20).annotate("prod", REFRESH, "1").given();
    scene
}

/// Plans the edit, with every object in the files. Gives one object's verdict, and all that is said of it.
fn verdict_and_details(
    scene: &mut Scene,
    name: &str,
    edit: impl FnOnce(&mut Scene) -> &mut Scene,
) -> (Verdict, String) {
    let effect = Planned::change(scene.play(), edit).on(name);
    (effect.verdict, effect.details.join("\n"))
}

#[test]
fn a_size_limit_is_compared_with_what_each_service_holds() {
    for (name, too_small, enough) in [("small", "1Gi", "3Gi"), ("medium", "4Gi", "6Gi"), ("large", "9Gi", "11Gi")] {
        let verdict = |limit| {
            Planned::change(&mut holding_archives(), |scene| scene.apply(name, dropped_above(limit))).on(name).verdict
        };
        assert_eq!(verdict(too_small), Verdict::LosesPosition, "{name}");
        assert_eq!(verdict(enough), Verdict::Updated, "{name}");
    }
}

#[test]
fn a_limit_that_is_nearly_reached_is_a_warning_for_that_resource_alone() {
    let details = |name| {
        let planned = Planned::change(&mut holding_archives(), |scene| {
            scene.apply("large", dropped_above("11Gi")).apply("small", dropped_above("11Gi"))
        });
        planned.on(name).details
    };
    let limits = |name| {
        ["holds more than 11Gi of archives", "is idle for 30d"]
            .map(|it| format!("from now on, {name} is dropped if it {it}"))
    };
    let warning = "LARGE holds 10Gi of archives, and will be dropped if it exceeds maxArchiveSize (11Gi)";
    assert_eq!(details("large"), [&[warning.to_owned()][..], &limits("LARGE")].concat());
    assert_eq!(details("small"), limits("SMALL"));
}

#[test]
fn an_idle_timeout_threatens_only_a_service_that_has_no_client() {
    for (status, verdict) in [(Status::Running, Verdict::Updated), (Status::Started, Verdict::LosesPosition)] {
        let mut scene = Scene::standby();
        scene.apply("orders", json!({})).given().row("db-1", "ORDERS", |row| row.status = status).given();
        let effect =
            Planned::change(&mut scene, |scene| scene.apply("orders", dropped_when_idle_for("1h"))).on("orders");
        assert_eq!(effect.verdict, verdict, "{effect:?}");
    }
}

#[test]
fn a_drop_that_is_due_anyway_is_a_loss_only_if_the_change_brings_it_forward() {
    for (timeout, verdict) in [("1h", Verdict::LosesPosition), ("2h", Verdict::Unchanged), ("3h", Verdict::Updated)] {
        let mut scene = Scene::single();
        scene.apply("orders", dropped_when_idle_for("2h")).given();
        let planned = Planned::change(&mut scene, |scene| scene.apply("orders", dropped_when_idle_for(timeout)));
        assert_eq!(planned.on("orders").verdict, verdict, "{timeout}");
    }
}

#[test]
fn a_drop_that_the_stored_spec_asks_for_is_told_only_if_the_resource_is_edited() {
    let verdict = |patch| {
        let mut scene = streaming();
        scene.apply("orders", json!({"incarnation": 2}));
        Planned::change(&mut scene, |scene| scene.apply("orders", patch)).on("orders").verdict
    };
    assert_eq!(verdict(json!({})), Verdict::Unchanged);
    assert_eq!(verdict(json!({"deletionPolicy": "Retain"})), Verdict::LosesPosition);
}

#[test]
fn a_resource_that_only_names_the_service_of_another_has_nothing_to_lose() {
    let mut scene = streaming();
    scene.apply("copy", json!({"serverName": "ORDERS"})).given();
    let stored = scene.stored();
    scene.meta("copy", |meta| meta.finalizers = vec![crate::api::FINALIZER.into()]).delete("copy");
    let effect = Planned::between(&stored, &scene).on("copy");
    assert_eq!(effect.verdict, Verdict::Deleted);
    assert_eq!(effect.details, ["it has no service"]);
}

#[test]
fn a_new_resource_is_warned_that_it_does_not_resume_what_an_earlier_one_of_its_name_left() {
    let details = |name| {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"deletionPolicy": "Retain"})).given().delete("orders").given();
        let spec = json!({"serverName": "OTHER", "incarnation": 2});
        let effect = Planned::change(&mut scene, |scene| scene.apply(name, spec)).on(name);
        assert_eq!(effect.verdict, Verdict::New);
        effect.details
    };
    let warning = "WARNING: ORDERS, which belonged to an earlier resource of this name, is not resumed";
    assert!(details("orders")[0].starts_with(warning));
    assert!(details("items").is_empty());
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
        let (verdict, said) = verdict_and_details(&mut scene, "orders", |scene| scene.apply("orders", spec));
        assert_eq!(verdict, expected, "{said}");
        assert_says(&said, words);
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
        assert_eq!(verdict_and_details(&mut scene, name, |scene| scene.delete("prod").delete("pruned")).0, expected);
    }
}

#[test]
fn an_edit_of_the_filter_says_what_a_client_outside_the_cluster_misses() {
    let without =
        |table| json!({"scope": {"tables": null, "schemas": ["SALES"], "clientFilter": {"exclude": [table]}}});
    let mut scene = Scene::single();
    scene.apply("orders", without("SALES.ITEMS"));
    let (verdict, said) =
        verdict_and_details(&mut scene, "orders", |scene| scene.apply("orders", without("SALES.ORDERS")));
    assert_eq!(verdict, Verdict::Updated);
    assert_says(&said, &["changes scope.clientFilter", "no backfill"]);
}

#[test]
fn taking_back_an_incarnation_that_was_only_previewed_gives_no_new_pod() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().apply("orders", json!({"suspend": true, "incarnation": 2}));
    let undo = json!({"suspend": null, "incarnation": null});
    assert_eq!(verdict_and_details(&mut scene, "orders", |scene| scene.apply("orders", undo)).0, Verdict::Updated);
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
    let (verdict, said) = verdict_and_details(&mut scene, "orders", |scene| scene.configure(at("db-1.example.com")));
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
        let (verdict, said) = verdict_and_details(&mut scene, name, |scene| scene.configure(edit.clone()));
        assert_eq!(verdict, expected, "{name} after {edit}: {said}");
    }
}
