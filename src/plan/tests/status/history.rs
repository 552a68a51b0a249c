//! `status.history`, and the edits that must not cost a stream anything unannounced.

use super::*;
use crate::{
    plan::ledger::{Event, History},
    yashan::view::View,
};

fn with_acknowledged_position(spec: Value) -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", spec).given().view("db", |view| view.scn = scn_after(100));
    scene.row("db", "ORDERS", |row| row.applied = position_after(40)).given();
    scene
}

#[test]
fn a_gap_runs_from_the_last_acknowledgement_to_the_new_start_and_survives_a_restore() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.apply("orders", json!({"incarnation": 2})).given();
    let history = scene.world.resources[0].status.history.clone();
    let scns: Vec<_> = history.iter().map(|entry| entry.scn.as_ref().unwrap().parse::<Scn>().unwrap()).collect();
    assert_eq!(history_events(&mut scene, "orders"), ["Created", "Dropped", "Gap", "Recreated"]);
    assert_eq!(scns, [0, 40, 40, 100].map(scn_after));
    scene.restart().strip("orders").apply("orders", json!({"incarnation": 2})).given();
    assert_eq!(scene.world.resources[0].status.history, history);
}

#[test]
fn with_the_ledger_lost_the_history_goes_on_from_the_status() {
    for (spec, after) in
        [(json!({"adopt": true}), &["Adopted"][..]), (json!({"incarnation": 2}), &["Gap", "Recreated"])]
    {
        let mut scene = with_acknowledged_position(json!({}));
        scene.world.ledger = Ok(None);
        if spec["adopt"] != true {
            scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]);
        }
        scene.restart().given().apply("orders", spec).given();
        assert_eq!(history_events(&mut scene, "orders"), [&["Created"], after].concat());
    }
}

#[test]
fn a_start_at_or_before_the_last_acknowledgement_is_no_gap() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.apply("orders", json!({"incarnation": 2, "startScn": scn_after(40)})).given();
    assert_eq!(history_events(&mut scene, "orders"), ["Created", "Dropped", "Recreated"]);
}

#[test]
fn a_list_that_is_exchanged_gets_one_entry_and_a_call_that_fails_gets_none() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.fail(call(Procedure::AddTables), yas(2736, "check failed"));
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ITEMS"]}})).given();
    assert_eq!(history_events(&mut scene, "orders"), ["Created"]);
    scene.after(5).given().apply("orders", json!({"parameters": {"parallelism": 2}})).given();
    assert_eq!(history_events(&mut scene, "orders"), ["Created", "ScopeChanged"]);
    assert_eq!(
        scene.world.resources[0].status.history[1].message,
        "added SALES.ITEMS, with no backfill; removed SALES.ORDERS"
    );
}

#[test]
fn refresh_and_retry_leave_a_failover_on_show_and_its_acknowledgement_is_in_the_history() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.view("db-2", |view| view.scn = scn_after(90)).given().down("db-1");
    scene.promote("db-2").view("db-2", |view| (view.reset, view.scn) = (2, scn_after(120))).after(1);
    scene.annotate("orders", REFRESH, "1").then("retry").annotate("orders", RETRY, "1");
    golden!(scene.then("acknowledged").annotate("orders", ACKNOWLEDGE, "1"));
}

#[test]
fn the_gap_of_a_service_that_a_failover_took_begins_where_the_timelines_part() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.view("db-2", |view| view.scn = scn_after(20)).after(300).given().down("db-1");
    scene
        .promote("db-2")
        .view("db-2", |view| (view.reset, view.scn, view.services) = (2, scn_after(120), Ok(Default::default())));
    scene.given().apply("orders", json!({"incarnation": 2})).given();
    assert_eq!(history_events(&mut scene, "orders"), ["Created", "Failover", "Lost", "Gap", "Recreated"]);
    assert_eq!(scene.world.resources[0].status.history[3].scn, Some(scn_after(20).into()));
}

#[test]
fn edits_do_not_push_a_failover_out_of_a_bounded_history() {
    let mut history = History::default();
    history.add(Default::default(), None, Event::Failover, "");
    (0..100).for_each(|_| history.add(Default::default(), None, Event::ScopeChanged, &"订".repeat(1000)));
    assert_eq!((history.entries.len(), history.entries[0].event), (20, Event::Failover));
    (0..100).for_each(|_| {
        history.add(Default::default(), Some(scn_after(1 << 30)), Event::Acknowledged, &"x".repeat(1000))
    });
    // 32 services and 16 that have ended, in less than half of a ConfigMap.
    assert!(48 * serde_json::to_string(&history).unwrap().len() < 1 << 19);
}

#[test]
fn a_raised_incarnation_can_go_back_until_the_service_is_dropped() {
    let mut scene = with_acknowledged_position(json!({"suspend": false}));
    scene.apply("orders", json!({"incarnation": 2, "suspend": true})).given();
    scene.apply("orders", json!({"incarnation": 1, "suspend": false})).then("raised while stopped, so only dropped");
    scene.apply("orders", json!({"incarnation": 2, "state": "Stopped"})).then("lowered too late");
    golden!(scene.apply("orders", json!({"incarnation": 1, "state": "Running"})));
}

#[test]
fn a_near_match_is_named_and_no_empty_stream_is_made() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "kc_sales").given().apply("sales", json!({"serverName": "KC-SALES", "adopt": true}));
    scene.then("it is not dropped meanwhile").maintain("m", json!({"operation": "Drop", "services": ["kc_sales"]}));
    golden!(scene.then("a new one is meant").apply("sales", json!({"adopt": false})));
}

#[test]
fn a_limit_on_who_may_attach_is_not_lifted_unasked() {
    let mut scene = Scene::single();
    scene.dictionary.users = Err(yas(2012, "no such view"));
    scene.apply("first", json!({"serverName": "KEPT", "connectUser": "cdc", "deletionPolicy": "Retain"})).given();
    scene.delete("first").given().apply("heir", json!({"serverName": "KEPT", "adopt": true}));
    scene.then("created again").apply("heir", json!({"incarnation": 2})).then("for any user");
    golden!(scene.apply("heir", json!({"connectUser": "*"})));
}

#[test]
fn a_connect_user_that_came_in_with_a_preview_is_known_not_to_be_in_force() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.dictionary.users = Err(yas(2012, "no such view"));
    scene.apply("orders", json!({"incarnation": 2, "suspend": true, "connectUser": "cdc"})).after(1).given();
    scene.apply("orders", json!({"incarnation": 1, "suspend": false})).given();
    assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Started")], ["Conflict", "Started"]);
    assert_eq!(scene.status("orders").connect_user.as_deref(), Some("*"));
}

#[test]
fn a_table_that_was_taken_out_by_hand_is_named_with_the_position_from_before() {
    let mut scene = with_acknowledged_position(json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}}));
    scene.by_hand("db-1", "ORDERS", [STOP, Call::DropTables(tables(&["SALES.ITEMS"])), Call::Start]);
    scene.row("db", "ORDERS", |row| row.applied = position_after(90)).given();
    let entry = &scene.world.resources[0].status.history[1];
    assert_eq!(
        (&entry.scn, entry.message.contains("removed SALES.ITEMS from the scope")),
        (&Some(scn_after(40).into()), true)
    );
}

#[test]
fn an_edit_is_held_only_by_what_it_adds_and_the_stream_runs_on() {
    let mut scene = with_acknowledged_position(json!({}));
    scene.dictionary.encrypted = Ok(tables(&["HR.STAFF", "SALES.ORDERS"]).tables);
    scene.after(1).apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}, "parameters": {"parallelism": 2}}));
    scene.then("found stopped").by_hand("db-1", "ORDERS", [STOP]).after(1);
    golden!(scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}})));
}

#[test]
fn an_edit_that_was_held_goes_on_once_the_table_is_fixed_or_preflight_only_warns() {
    for warn in [false, true] {
        let mut scene = with_acknowledged_position(json!({"scope": {"tables": null, "allTables": true}}));
        scene.dictionary.encrypted = Ok(tables(&["HR.STAFF"]).tables);
        scene.after(1).apply("orders", json!({"scope": {"tables": ["HR.STAFF"], "allTables": null}})).after(60).given();
        assert_eq!(history_events(&mut scene, "orders"), ["Created", "Gap"]);
        match warn {
            true => drop(scene.apply("orders", json!({"preflight": "Warn"}))),
            false => scene.dictionary.encrypted = Ok(Default::default()),
        }
        assert_eq!(history_events(scene.after(30).given(), "orders"), ["Created", "Gap", "ScopeChanged"]);
    }
}

fn another_database(view: &mut View) {
    (view.database_id, view.services, view.startup) = ("8".into(), Ok(Default::default()), "other".into());
}

#[test]
fn another_database_changes_nothing_until_it_is_accepted() {
    let mut scene = with_acknowledged_position(with_pod(json!({})));
    scene.view("db", another_database).then("raised").apply("new", json!({}));
    scene.then("the wrong id").annotate("prod", ACCEPT_DATABASE_ID, "7");
    golden!(scene.then("accepted").delete("new").annotate("prod", ACCEPT_DATABASE_ID, "8"));
}

#[test]
fn a_database_with_nothing_on_record_just_follows_and_a_retained_service_is_on_record() {
    for (policy, id) in [("Delete", "8"), ("Retain", "7")] {
        let mut scene = with_acknowledged_position(json!({"deletionPolicy": policy}));
        scene.unmanaged("db-1", "THEIRS").delete("orders").given().view("db", another_database).given();
        assert_eq!(scene.world.database.as_ref().unwrap().status.database_id.as_deref(), Some(id));
    }
}

#[test]
fn a_raised_incarnation_whose_service_was_never_created_accepts_no_gap_once_it_is_lowered() {
    for is_applied_anew in [false, true] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given().delete("orders").given();
        scene.fail(StepKind::Metadata, Fault::Outdated("the resource has changed".into())).slow =
            Some(StepKind::Metadata);
        scene.apply("orders", json!({"incarnation": 2})).given();
        if is_applied_anew {
            scene
                .meta("orders", |meta| meta.finalizers = vec![crate::api::FINALIZER.into()])
                .delete("orders")
                .release()
                .after(10);
            scene.given().apply("orders", json!({}));
        } else {
            scene.apply("orders", json!({"incarnation": 1})).release().after(10);
        }
        assert_eq!(scene.reason("orders", "Ready"), "ServiceLost", "{}", scene.text);
    }
}

#[test]
fn a_service_with_no_history_on_record_is_not_said_to_be_back() {
    let mut scene = Scene::single();
    // The first format of the ledger had no history.
    let claims = &mut scene.apply("orders", json!({})).given().ledger().claims;
    claims.values_mut().for_each(|claim| claim.history = Default::default());
    assert!(scene.restart().status("orders").history.iter().all(|entry| entry.event != "Restored"));
}
