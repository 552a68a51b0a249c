//! What makes a whole database wait, and its ledger.

use super::*;
use crate::{
    api::{Database, TAKEOVER},
    plan::ledger::Rejections,
};

fn running() -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given();
    scene
}

#[test]
fn a_list_of_instances_that_cannot_be_right_is_refused() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| view.settings.shared_nothing = Some(true)).then("two databases");
    scene
        .view("db-2", |view| (view.settings.shared_nothing, view.database_id) = (None, "8".into()))
        .then("one instance twice");
    let first = scene.world.views["db-1"].clone().unwrap();
    golden!(scene.up("db-2", first));
}

#[test]
fn the_first_resource_for_a_database_keeps_it() {
    let mut scene = Scene::single();
    let spec = json!({"instances": [], "credentialsSecret": {"name": "admin"}});
    for name in ["younger", "older"] {
        let mut other: Database = scene.object(Kind::Database, name, spec.clone());
        other.status.database_id = Some("7".into());
        other.meta.created -= seconds(if name == "older" { 60 } else { 0 });
        scene.then(name).world.others = vec![other.into()];
    }
    golden!(scene.then("a copy").configure(json!({"isCopy": true})));
}

#[test]
fn each_reason_for_having_no_primary_is_named() {
    let mut scene = running();
    for error in [yas(0, "Can't open lib"), yas(2012, "no such view"), yas(402, "cannot connect")] {
        scene.then("another").world.views.insert("db-1".into(), Err(error));
    }
    scene
        .then("a logical standby")
        .view("db-2", |view| (view.role, view.link) = (Role::LogicalStandby, Link::NotNeeded));
    scene.then("no instance answers").down("db-2");
    scene.then("the login is refused").world.views.insert("db-1".into(), Err(yas(2143, "wrong password")));
    for count in [2, 3] {
        let (last, instance, error) = (scene.world.clock.wall(), "db-1".into(), "wrong password".into());
        scene.world.rejections =
            Some(Rejections { fingerprint: String::new(), count, last, instance, error, code: Some(2143) });
        scene.play();
    }
    scene.world.secret_problem = Some("Secret cdc/admin does not exist".into());
    golden!(scene.apply("typo", json!({"scope": {"tables": ["ORDERS"]}})));
}

#[test]
fn a_primary_that_was_left_behind_is_believed_only_on_a_retry_that_answers_its_status() {
    let mut scene = running();
    scene.view("db-2", |view| (view.role, view.link, view.reset) = (Role::Primary, Link::NotNeeded, 2));
    scene.then("both go, and a retry comes").down("db-2");
    let stale = scene.down("db-1");
    scene.play().annotate("prod", RETRY, "1").then("the old one is back, with another retry").up("db-1", stale);
    golden!(scene.annotate("prod", RETRY, "2").then("a retry for this very state").annotate("prod", RETRY, "3"));
}

#[test]
fn a_restored_ledger_only_observes_until_it_is_taken_over() {
    let mut scene = running();
    scene.apply("deleted", json!({})).given().ledger().database_uid = "another".into();
    scene.apply("orders", json!({"incarnation": 2})).delete("deleted").annotate("prod", TAKEOVER, "true");
    golden!(scene.then("taken over").annotate("prod", TAKEOVER, "uid-1"));
}

#[test]
fn without_a_ledger_nothing_is_ours_and_a_status_is_the_witness_of_a_lost_stream() {
    let mut scene = running();
    scene.apply("lost", json!({})).given().by_hand("db-1", "LOST", [STOP, Call::Drop]).world.ledger =
        Err("it is garbled".into());
    scene.then("it is removed").world.ledger = Ok(None);
    golden!(scene);
}

#[test]
fn an_abandoned_resource_goes_without_a_save_unless_its_service_is_retained() {
    let mut scene = running();
    scene.apply("kept", json!({"deletionPolicy": "Retain"})).given().world.storage.failure =
        Some("it cannot be written".into());
    ["orders", "kept"].into_iter().for_each(|name| {
        scene.annotate(name, ABANDON, "true").delete(name);
    });
    golden!(scene);
}

#[test]
fn what_a_resource_said_last_counts_though_it_went_while_the_ledger_could_not_be_read() {
    let mut scene = running();
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1h"}}));
    scene.apply("kept", json!({})).apply("stripped", json!({})).given();
    let ledger = std::mem::replace(&mut scene.world.ledger, Err("it is garbled".into()));
    for name in ["kept", "stripped"] {
        scene.apply(name, json!({"deletionPolicy": "Retain"}));
    }
    scene.given().strip("stripped").annotate("kept", ABANDON, "true").delete("kept");
    scene.annotate("orders", ABANDON, "true").delete("orders").given();
    assert!(scene.world.resources.is_empty());
    scene.world.ledger = ledger;
    // It was recorded as deleted before it was abandoned.
    scene.ledger().claims.values_mut().for_each(|claim| claim.deleted = claim.owner.name == "orders");
    let fates: Vec<_> =
        scene.given().ledger().claims.iter().map(|(name, it)| (&name.0, it.retain, it.deleted)).collect();
    assert_eq!(json!(fates), json!([["KEPT", true, false], ["ORDERS", false, false], ["STRIPPED", true, false]]));
}

#[test]
fn a_database_whose_services_no_client_has_read_takes_its_ledger_along() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Start), yas(2736, "refused")).apply("orders", with_pod(json!({}))).play();
    assert!(scene.delete("orders").delete("prod").play().world.ledger().is_none(), "{}", scene.text);
}

#[test]
fn a_deleted_database_waits_for_its_resources() {
    golden!(running().delete("prod").apply("late", json!({})).then("they are deleted").delete("orders").delete("late"));
}

#[test]
fn the_ledger_outlives_its_database_for_a_retained_service() {
    golden!(running().apply("orders", json!({"deletionPolicy": "Retain"})).given().delete("orders").delete("prod"));
}

#[test]
fn a_missing_database_is_waited_for_a_moment() {
    let mut scene = Scene::single();
    (scene.world.database, scene.world.ledger) = (None, Ok(None));
    golden!(scene.apply("orders", json!({})).after(10).restart());
}

#[test]
fn a_resource_that_cannot_be_seen_is_no_orphan() {
    let mut scene = running();
    scene.world.unseen.insert(key("orders"));
    golden!(scene.strip("orders").after(9000));
}

#[test]
fn at_most_64_claims_outlive_their_services_and_the_newest_stay() {
    let mut scene = Scene::single();
    for number in 0..66 {
        let name = format!("s{number:02}");
        scene.apply(&name, json!({})).play().delete(&name).after(1);
    }
    let claims = &scene.ledger().claims;
    assert_eq!((claims.len(), claims.keys().next().unwrap().0.as_str()), (64, "S02"));
}

#[test]
fn a_preview_lists_thirty_steps_at_most() {
    let mut scene = running();
    let many: Vec<_> = (0..3000).map(|number| format!("SALES.{number:T>60}")).collect();
    scene.dictionary.tables.as_mut().unwrap().names = many.iter().map(|name| name.parse().unwrap()).collect();
    scene.after(1).apply("orders", json!({"suspend": true, "scope": {"tables": many}})).play();
    let steps = &scene.world.resources[0].status.pending_steps;
    assert_eq!((steps.len(), steps[30].as_str()), (31, "and 24 more"));
}

#[test]
fn a_spec_that_cannot_be_read_is_reported_once() {
    let scene = running();
    let report =
        |old| crate::plan::unreadable(&scene.world.resources[0].meta, old, "it is odd", scene.world.clock.wall());
    let old = json!({"phase": "Running"});
    let status = report(&old).unwrap();
    assert_eq!((&status["phase"], &status["conditions"][0]["reason"]), (&json!("Running"), &json!("InvalidSpec")));
    assert_eq!(report(&status), None);
}

#[test]
fn with_two_primaries_the_older_is_named() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.role, view.link) = (Role::Primary, Link::NotNeeded)).then("db-1 is the newer");
    golden!(scene.view("db-1", |view| view.reset = 2));
}

#[test]
fn a_first_reading_of_a_standby_is_enough_to_doubt_an_older_primary() {
    let mut scene = Scene::standby();
    scene.world.ledger = Ok(None);
    let stale = scene.down("db-1");
    scene.view("db-2", |view| view.reset = 2).play().down("db-2");
    golden!(scene.up("db-1", stale));
}

#[test]
fn a_shared_nothing_deployment_is_named() {
    golden!(Scene::single().view("db-1", |view| view.settings.shared_nothing = Some(true)));
}

#[test]
fn the_finalizers_of_the_database_and_its_ledger_are_put_back() {
    let mut scene = running();
    scene.world.storage.protected = false;
    assert_eq!(scene.plan().save, crate::plan::Save::Write);
    scene.fail(StepKind::Metadata, Fault::Refused("a policy".into())).meta("prod", |meta| meta.finalizers.clear());
    golden!(scene.after(2));
}

#[test]
fn a_deleted_database_waits_for_a_barred_resource_only_if_that_has_a_service() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"]})).apply("team/old", json!({})).given();
    golden!(scene.configure(json!({"allowedNamespaces": []})).apply("team/new", json!({})).delete("prod"));
}

#[test]
fn a_preview_is_empty_until_the_tables_are_checked() {
    let mut scene = Scene::single();
    scene.slow = Some(StepKind::Dictionary);
    golden!(scene.after(1).apply("orders", with_pod(json!({"suspend": true}))).after(1).release());
}

#[test]
fn long_text_is_cut_between_characters() {
    use crate::plan::text::cut;
    assert_eq!([cut("订单订单", 12), cut("订单订单", 11), cut("abcdefg", 6)], ["订单订单", "订单…", "abc…"]);
}

#[test]
fn a_database_that_was_never_reached_under_its_spec_stalls_and_an_outage_does_not() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().down("db-1");
    scene.after(600).then("a new host").configure(json!({"instances": [{"name": "db-1", "host": "mistyped"}]}));
    golden!(scene.after(119).after(1).then("a new leader").restart());
}
