//! Which resources `kubectl ystream plan` lists, and what it says beside their verdicts.

use super::*;
use crate::plan::predict::plan_command::{Change, Verdict, effects};

#[test]
fn a_resource_that_is_not_in_the_files_is_listed_only_if_the_change_affects_it() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).apply("no-pod", json!({})).given();
    let stored = scene.stored();
    let database = scene.configure(at_host("new.example.com")).world.database.as_deref().cloned();
    let (effects, _) = effects(&stored, &Change { database, ..Change::default() });
    let verdicts: Vec<_> = effects.iter().map(|effect| (effect.key.name.as_str(), effect.verdict)).collect();
    assert_eq!(verdicts, [("prod", Verdict::Updated), ("orders", Verdict::NewPod)]);
}

#[test]
fn a_pod_that_is_replaced_anyway_is_no_effect_of_a_new_address() {
    let mut scene = streaming();
    scene.apply("orders", json!({"parameters": {"parallelism": 4}}));
    let effect = Planned::change(&mut scene, |scene| scene.configure(at_host("new.example.com"))).on("orders");
    assert_eq!(effect.verdict, Verdict::Unchanged);
}

#[test]
fn a_change_that_gives_a_resource_as_many_steps_but_other_ones_affects_it() {
    let mut scene = streaming();
    scene.configure(json!({"heartbeat": {"table": "OPS.BEAT"}})).apply("orders", json!({"heartbeat": true}));
    let planned = Planned::change(&mut scene, |scene| scene.configure(json!({"heartbeat": {"table": "OPS.PULSE"}})));
    let effect = planned.on("orders");
    assert_eq!(effect.verdict, Verdict::OneStop);
    assert_eq!(effect.tables_added, ["OPS.PULSE"]);
}

#[test]
fn a_resource_that_is_not_ready_is_told_so_unless_it_is_deleted() {
    let stalled = || {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"deletionPolicy": "Retain"})).given();
        scene.apply("orders", json!({"placement": {"instance": "db-9"}})).given();
        scene
    };
    let mended =
        Planned::change(&mut stalled(), |scene| scene.apply("orders", json!({"placement": null}))).on("orders");
    assert!(tells(&mended, "it is not Ready now (InvalidSpec)"), "{mended:?}");

    let deleted = Planned::change(&mut stalled(), |scene| scene.delete("orders")).on("orders");
    assert_eq!(deleted.verdict, Verdict::Deleted);
    assert!(!tells(&deleted, "it is not Ready now"), "{deleted:?}");
}

#[test]
fn a_move_that_ends_while_the_plan_reads_the_cluster_is_told_once() {
    let mut scene = streaming();
    let earlier_ledger = scene.ledger().clone();
    scene.apply("sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}}));
    assert_eq!(scene.reason("orders", "Ready"), "Moved");
    *scene.ledger() = earlier_ledger;

    let effect = Planned::change(&mut scene, |scene| scene.annotate("orders", "example.com/note", "1")).on("orders");
    assert_eq!(effect.details, ["ORDERS moves to YStreamService cdc/sales; delete this resource, which drops nothing"]);
}

#[test]
fn a_new_filter_is_not_told_for_an_edit_that_is_refused() {
    for (instance, verdict, is_told) in [("db-1", Verdict::NewPod, true), ("db-9", Verdict::Refused, false)] {
        let patch = json!({"scope": {"clientFilter": {"exclude": ["SALES.T*"]}}, "placement": {"instance": instance}});
        let effect = Planned::change(&mut streaming(), |scene| scene.apply("orders", patch)).on("orders");
        assert_eq!(effect.verdict, verdict);
        assert_eq!(tells(&effect, "changes scope.clientFilter"), is_told, "{effect:?}");
    }
}

#[test]
fn a_stopped_resource_without_a_service_is_new_only_the_first_time() {
    let mut scene = Scene::single();
    let first = Planned::change(&mut scene, |scene| scene.apply("orders", json!({"state": "Stopped"})));
    assert_eq!(first.on("orders").verdict, Verdict::New);
    let second = Planned::change(scene.given(), |scene| scene.apply("orders", json!({"deletionPolicy": "Retain"})));
    assert_eq!(second.on("orders").verdict, Verdict::Updated);
}

#[test]
fn a_suspended_resource_that_would_give_its_service_away_lists_no_step_for_its_address() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    let planned = Planned::change(&mut scene, |scene| {
        scene.apply("orders", json!({"suspend": true}));
        scene.apply("sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}}))
    });
    let effect = planned.on("orders");
    assert!(tells(&effect, "give the service to the resource that names this resource"), "{effect:?}");
    assert!(!tells(&effect, "orders-ystream"), "{effect:?}");
}

#[test]
fn a_namespace_with_limits_is_told_how_many_services_it_will_have() {
    let mut scene = Scene::single();
    let tenants = json!([{"namespaces": ["a", "b"], "maxServices": 5}]);
    scene.configure(json!({"allowedNamespaces": ["a", "b"], "tenants": tenants}));
    let unnamed = || json!({"serverName": null});
    scene.apply("a/orders", unnamed()).apply("b/orders", unnamed()).apply("orders", unnamed()).given();
    let uses = Planned::change(&mut scene, |scene| scene.apply("a/items", unnamed())).uses;
    let counts: Vec<_> = uses.iter().map(|used| (used.namespace.as_str(), used.services)).collect();
    assert_eq!(counts, [("a", Some(2)), ("b", Some(1))]);
}
