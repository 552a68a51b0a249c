//! Adopting a service: what its new claim takes from the spec, and what it keeps of the past.

use super::*;
use crate::yashan::dictionary::Transaction;

fn with_unmanaged_orders(mut scene: Scene) -> Scene {
    scene.unmanaged("db-1", "ORDERS").given();
    scene
}

/// Somebody drops the service, and creates another of its name.
fn replace_by_hand(scene: &mut Scene) -> &mut Scene {
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS").given()
}

#[test]
fn a_start_scn_in_the_spec_does_not_conflict_with_an_adopted_service() {
    let mut scene = with_unmanaged_orders(Scene::single());
    scene.apply("orders", json!({"adopt": true, "startScn": "77"}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn the_filter_that_a_service_is_adopted_with_is_no_change_of_its_scope() {
    let mut scene = Scene::single();
    let schema = Scope { schemas: ["SALES".parse().unwrap()].into(), ..Scope::default() };
    let create = Call::Create { user: None, scn: Scn(5) };
    scene.by_hand("db-1", "ORDERS", [create, Call::AddTables(schema), Call::Start]).given();

    let scope = json!({"tables": null, "schemas": ["SALES"], "clientFilter": {"exclude": ["SALES.ITEMS"]}});
    scene.apply("orders", json!({"adopt": true, "scope": scope}));
    assert_eq!(history_events(&mut scene, "orders"), ["Adopted"]);
}

#[test]
fn a_service_on_the_primary_stays_there_when_it_is_adopted_with_prefer_standby() {
    let mut scene = with_unmanaged_orders(Scene::standby());
    scene.apply("orders", json!({"adopt": true, "placement": {"role": "PreferStandby"}}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(scene.status("orders").instance.as_deref(), Some("db-1"));
}

#[test]
fn only_an_adopted_service_that_never_started_waits_for_the_transactions_at_its_start_point() {
    for (status, reason) in [(Status::Created, "AwaitingTransactions"), (Status::Stopped, "Running")] {
        let mut scene = Scene::single();
        scene.dictionary.transactions = Ok([Transaction { began: Scn(1), session: "41".into() }].into_iter().collect());
        scene.unmanaged("db-1", "ORDERS").row("db", "ORDERS", |row| row.status = status).after(1);
        scene.apply("orders", json!({"adopt": true}));
        assert_eq!(scene.reason("orders", "Ready"), reason, "{status:?}");
    }
}

#[test]
fn gap_ids_go_on_when_a_resource_adopts_the_service_that_replaced_its_own() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().nologging(&["SALES.ORDERS"]).nologging(&[]);
    scene.annotate("orders", ACKNOWLEDGE, "1").given().meta("orders", |meta| meta.annotations.clear());
    replace_by_hand(&mut scene).apply("orders", json!({"adopt": true, "incarnation": 2})).given();

    scene.nologging(&["SALES.ORDERS"]);
    let ids: Vec<_> = scene.status("orders").gaps.iter().map(|gap| gap.id).collect();
    assert_eq!(ids, [2]);
}

#[test]
fn a_resource_that_adopted_a_replacement_still_knows_its_first_service() {
    let mut scene = Scene::single();
    let with_first_service = scene.apply("orders", json!({})).given().world.views.clone();
    replace_by_hand(&mut scene).apply("orders", json!({"adopt": true, "incarnation": 2})).given();

    scene.world.views = with_first_service;
    let message = ready_message(&mut scene, "orders");
    assert!(
        message.contains("a failover or a restore, which brought back an earlier service of that name"),
        "{message}"
    );
}

#[test]
fn a_resource_that_does_not_adopt_is_told_where_the_service_of_its_name_comes_from() {
    let mut scene = Scene::single();
    let with_first_service = scene.apply("orders", json!({})).given().world.views.clone();
    scene.apply("orders", json!({"incarnation": 2})).given();

    replace_by_hand(&mut scene).apply("orders", json!({"incarnation": 3}));
    let of_stranger = ready_message(&mut scene, "orders");
    assert!(of_stranger.contains("ORDERS exists and is not in the ledger"), "{of_stranger}");

    scene.world.views = with_first_service;
    let of_earlier = ready_message(&mut scene, "orders");
    assert!(of_earlier.contains("is an earlier service that a failover or a restore brought back"), "{of_earlier}");
}

#[test]
fn a_service_that_was_created_for_one_user_is_not_adopted_for_another() {
    for (user, incarnation, owner) in [("CDC", 2, "heir"), ("*", 2, "orders"), ("*", 1, "orders")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"connectUser": "CDC", "incarnation": 2, "deletionPolicy": "Retain"})).given();
        scene.delete("orders").given();
        let spec = json!({"serverName": "ORDERS", "adopt": true, "connectUser": user, "incarnation": incarnation});
        let claim = scene.apply("heir", spec).play().ledger().claims.values().next().unwrap();
        assert_eq!(claim.owner, key(owner), "{user}, incarnation {incarnation}");
    }
}

#[test]
fn a_resource_adopts_the_service_that_was_moved_from_it_once_the_new_owner_is_gone() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).given();
    scene.apply("sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}})).given();
    scene.delete("sales").given().apply("orders", json!({"adopt": true}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn of_two_resources_that_adopt_a_service_the_older_gets_it_even_if_it_is_answered_last() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).given().delete("orders").given();
    scene.slow = Some(StepKind::Confirm);
    let adopts = json!({"serverName": "ORDERS", "adopt": true});
    scene.apply("older", adopts.clone()).apply("younger", adopts).release().after(1);
    assert_eq!([scene.reason("older", "Ready"), scene.reason("younger", "Ready")], ["Running", "Conflict"]);
}

#[test]
fn an_adopter_that_wants_another_user_is_told_a_way_that_works() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"connectUser": "CDC", "deletionPolicy": "Retain"})).given().delete("orders").given();
    scene.apply("heir", json!({"serverName": "ORDERS", "adopt": true, "connectUser": "*", "incarnation": 2}));
    assert!(ready_message(&mut scene, "heir").ends_with("then set the field together with a higher spec.incarnation"));

    scene.delete("heir").play().apply("heir", json!({"serverName": "ORDERS", "adopt": true})).given();
    scene.apply("heir", json!({"connectUser": "*", "incarnation": 2}));
    assert_eq!(scene.reason("heir", "Ready"), "Running");
    assert!(scene.text.contains("CREATE('ORDERS', NULL"), "{}", scene.text);
}

#[test]
fn a_service_that_was_made_to_start_in_the_future_is_not_adopted() {
    for (name, calls) in [("CREATED", 2), ("STARTED", 3)] {
        let mut scene = Scene::single();
        let create = Call::Create { user: None, scn: scn_after(28 * DAY) };
        let by_hand = [create, Call::AddTables(tables(&["SALES.ORDERS"])), Call::Start];
        scene.by_hand("db-1", name, by_hand.into_iter().take(calls));
        scene.apply("orders", json!({"adopt": true, "serverName": name}));
        assert_eq!(scene.reason("orders", "Ready"), "InvalidStart", "{name}");
        assert!(scene.ledger().claims.is_empty(), "{name}");
    }
}

#[test]
fn such_a_service_that_was_adopted_before_runs_on_but_is_neither_ready_nor_complete() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").apply("orders", json!({"adopt": true})).given();
    golden!(scene.row("db-1", "ORDERS", |row| row.start_scn = scn_after(28 * DAY)));
}

#[test]
fn a_misspelt_adoption_is_not_pointed_at_the_service_of_another_resource() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("other", json!({"adopt": true, "serverName": "orders"}));
    assert_eq!(scene.reason("other", "Ready"), "NothingToAdopt");
}

#[test]
fn an_adoption_makes_no_first_service_and_removes_no_table() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "FEED").by_hand("db-1", "FEED", [Call::AddTables(tables(&["SALES.ITEMS"]))]);
    scene.by_hand("db-1", "EVERYTHING", [Call::Create { user: None, scn: Scn(5) }, Call::Start]).given();
    for name in ["fed", "feed", "everything"] {
        scene.apply(name, json!({"adopt": true}));
    }
    golden!(
        scene
            .then("all its tables, and one more")
            .apply("feed", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS", "HR.STAFF"]}}))
    );
}
