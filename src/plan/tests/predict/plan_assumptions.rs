//! What `kubectl ystream plan` takes the database, its services, pods and clients to be, since it cannot read them.

use super::*;
use crate::plan::predict::{
    Stored,
    plan_command::{Change, Effect, Verdict, effects},
};

const TABLES_ARE_UNKNOWN: &str = "the plan cannot show which tables";

fn instances(names: &[&str]) -> Value {
    let instances: Vec<_> =
        names.iter().map(|name| json!({"name": name, "host": format!("{name}.example.com")})).collect();
    json!({"instances": instances})
}

/// As an operator stores it that cannot read the services' tables.
fn stored_without_digests(scene: &Scene) -> Stored {
    let mut stored = scene.stored();
    for listed in &mut stored.database.as_mut().unwrap().status.services {
        listed.config_digest = None;
    }
    stored
}

/// The effect of an edit on a resource with this spec, whose service has this status.
fn effect_with_status(spec: Value, status: Status, edit: Value) -> Effect {
    let mut scene = Scene::single();
    scene.apply("orders", spec).given().row("db-1", "ORDERS", |row| row.status = status);
    let stored = scene.after(60).play().stored();
    let edited = (*scene.apply("orders", edit).world.resources[0]).clone();
    let (mut effects, _) = effects(&stored, &Change { resources: vec![edited], ..Change::default() });
    effects.remove(0)
}

#[test]
fn a_cluster_and_a_database_with_several_standbys_can_be_planned_for() {
    for roles in [&[Role::Primary, Role::Primary][..], &[Role::Primary, Role::Standby, Role::Standby]] {
        let effect = Planned::change(&mut Scene::new(roles), |scene| scene.apply("orders", json!({}))).on("orders");
        assert_eq!(effect.verdict, Verdict::New, "{effect:?}");
    }
}

#[test]
fn the_first_instance_of_a_database_that_was_never_read_is_taken_for_its_primary() {
    let mut scene = Scene::standby();
    let stored = Stored { database: None, ledger: Default::default(), ..scene.stored() };
    let effect = Planned::between(&stored, scene.apply("orders", json!({}))).on("orders");
    assert_eq!(effect.verdict, Verdict::New, "{effect:?}");
    assert!(effect.steps[0].contains("CREATE") && effect.steps[0].ends_with("on db-1"), "{effect:?}");
}

#[test]
fn an_added_instance_is_taken_for_a_standby_wherever_it_is_listed() {
    for names in [["db-1", "new"], ["new", "db-1"]] {
        let planned = Planned::change(&mut streaming(), |scene| {
            scene.configure(instances(&names)).apply("orders", json!({"placement": {"role": "Standby"}}))
        });
        let effect = planned.on("orders");
        assert!(effect.steps.contains(&"DBMS_YSTREAM_ADM.START('ORDERS') on new".into()), "{effect:?}");
    }
}

#[test]
fn a_call_that_is_under_way_does_not_hold_the_plan_up() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().slow = Some(call(Procedure::Stop));
    scene.apply("orders", json!({"state": "Stopped"})).given();
    assert!(!scene.ledger().intents.is_empty());
    let effect = Planned::change(&mut scene, |scene| scene.delete("orders")).on("orders");
    assert_eq!(effect.verdict, Verdict::LosesPosition, "{effect:?}");
}

#[test]
fn a_new_address_replaces_the_pod_even_while_the_old_address_does_not_answer() {
    let mut scene = streaming();
    scene.down("db-1");
    let effect = Planned::change(scene.given(), |scene| scene.configure(at_host("new.example.com"))).on("orders");
    assert_eq!(effect.verdict, Verdict::NewPod, "{effect:?}");
}

#[test]
fn the_correction_of_an_address_that_never_answered_replaces_no_pod() {
    let mut scene = streaming();
    scene.configure(at_host("typo.example.com")).down("db-1");
    let effect = Planned::change(scene.given(), |scene| scene.configure(at_host("db-1.example.com"))).on("orders");
    assert_eq!(effect.verdict, Verdict::Unchanged, "{effect:?}");
}

#[test]
fn tables_that_match_no_spec_are_said_to_differ_and_none_is_named() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("orders", json!({"suspend": true})).given();
    scene.by_hand("db-1", "ORDERS", [Call::AddTables(tables(&["HR.STAFF"]))]).given();
    let effect = Planned::change(&mut scene, |scene| scene.apply("orders", json!({"suspend": false}))).on("orders");

    assert_eq!(effect.verdict, Verdict::OneStop);
    assert!(tells(&effect, TABLES_ARE_UNKNOWN), "{effect:?}");
    assert!(effect.tables_added.is_empty() && effect.tables_removed.is_empty(), "{effect:?}");
    let [stop, start] = &effect.steps[..] else { panic!("{effect:?}") };
    assert!(stop.starts_with("DBMS_YSTREAM_ADM.STOP('ORDERS')") && stop.contains(TABLES_ARE_UNKNOWN), "{stop}");
    assert_eq!(start, "DBMS_YSTREAM_ADM.START('ORDERS') on db-1");
}

#[test]
fn a_service_whose_tables_are_not_on_record_is_taken_to_match_its_resource() {
    let mut scene = streaming();
    let stored = stored_without_digests(&scene);
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}}));
    assert_eq!(Planned::between(&stored, &scene).on("orders").details, ["adds SALES.ITEMS, with no backfill", LOADING]);
}

#[test]
fn a_service_with_no_resource_and_no_tables_on_record_is_not_taken_to_capture_all_tables() {
    let mut scene = Scene::single();
    let stored = stored_without_digests(scene.unmanaged("db-1", "THEIRS").given());
    scene.apply("theirs", json!({"adopt": true, "scope": {"tables": null, "allTables": true}}));
    let effect = Planned::between(&stored, &scene).on("theirs");
    assert_eq!(effect.verdict, Verdict::Refused);
    assert!(tells(&effect, "ScopeNarrowed"), "{effect:?}");
}

#[test]
fn a_service_with_no_list_may_be_adopted_for_some_tables_only_if_it_was_never_started() {
    for (calls, verdict) in [(vec![], Verdict::Adopted), (vec![Call::Start, STOP], Verdict::Refused)] {
        let mut scene = Scene::single();
        scene.by_hand("db-1", "THEIRS", [Call::Create { user: None, scn: Scn(5) }]).by_hand("db-1", "THEIRS", calls);
        let effect = Planned::change(scene.given(), |scene| scene.apply("theirs", json!({"adopt": true}))).on("theirs");
        assert_eq!(effect.verdict, verdict, "{effect:?}");
    }
}

/// Adds `items` with this capture Secret to the files, and gives the step that creates its service.
fn creation_with_secret(stored: &Stored, files: &mut Scene, secret: &str) -> String {
    files.apply("items", with_pod(json!({"capture": {"credentialsSecret": {"name": secret}}})));
    Planned::between(stored, files).on("items").steps.remove(0)
}

fn creation_for(user: &str) -> String {
    format!("DBMS_YSTREAM_ADM.CREATE('ITEMS', '{user}', <the current SCN>) on db-1")
}

#[test]
fn the_user_in_a_secret_is_known_only_from_a_service_whose_pod_has_the_same_secret() {
    for (secret, user) in [("cdc", "CDC"), ("another", r#""<the user in the Secret>""#)] {
        let mut scene = streaming();
        assert_eq!(creation_with_secret(&scene.stored(), &mut scene, secret), creation_for(user));
    }
}

#[test]
fn the_user_in_a_secret_is_also_known_from_a_service_that_is_adopted_or_moved() {
    let adoption = json!({"serverName": "ORDERS", "adopt": true});
    let rename = json!({"serverName": null, "movedFrom": {"name": "orders"}});
    for spec in [adoption, rename] {
        let mut scene = streaming();
        scene.apply("orders", json!({"deletionPolicy": "Retain"})).given().delete("orders").given();
        let stored = scene.stored();
        scene.apply("sales", with_pod(json!({}))).apply("sales", spec);
        assert_eq!(creation_with_secret(&stored, &mut scene, "cdc"), creation_for("CDC"));
    }
}

#[test]
fn a_client_is_still_counted_after_its_pod_so_a_new_image_needs_a_stop_if_one_is_attached() {
    let new_image = json!({"capture": {"template": {"spec": {"containers": [{"image": "client:2"}]}}}});
    for (status, stops) in [(Status::Running, true), (Status::Started, false)] {
        let effect = effect_with_status(with_pod(json!({})), status, new_image.clone());
        assert_eq!((effect.verdict, effect.stops), (Verdict::NewPod, stops), "{effect:?}");
    }
}

#[test]
fn a_client_is_expected_back_after_a_stop_so_only_a_service_without_one_is_dropped_as_idle() {
    let edit = json!({"parameters": {"parallelism": 2}, "retention": {"idleTimeout": "1h", "action": "Drop"}});
    assert_eq!(effect_with_status(json!({}), Status::Running, edit.clone()).verdict, Verdict::OneStop);
    assert_eq!(effect_with_status(json!({}), Status::Started, edit).verdict, Verdict::LosesPosition);
}
