//! Changes that are made by hand, and corrections that do not last.

use super::*;
use crate::api::GapCause;

/// Makes this call between a STOP and a START, and lets the operator see only the result.
fn meddle(scene: &mut Scene, change: Call) {
    scene.by_hand("db-1", "ORDERS", [STOP, change, Call::Start]).play();
}

#[test]
fn each_change_by_hand_is_put_back_with_one_stop() {
    let more = Scope { schemas: ["OTHER".parse().unwrap()].into(), ..tables(&["HR.STAFF"]) };
    for (change, correction, arguments) in [
        (Call::AddTables(more), "DROP_TABLES", "'HR.STAFF', 'OTHER'"),
        (
            Call::SetParameter(Parameter::TxnLcrSpillThreshold, 1 << 30),
            "SET_PARAMETER",
            "'TXN_LCR_SPILL_THRESHOLD', '128M'",
        ),
        (Call::DropTables(tables(&["SALES.ORDERS"])), "ADD_TABLES", "'SALES.ORDERS', NULL"),
    ] {
        let mut scene = Scene::single();
        meddle(scene.apply("orders", json!({})).given(), change);
        assert_eq!(procedures_called(&mut scene, "ORDERS"), format!("STOP {correction} START"));
        assert_says(&scene.text, &[&format!("{correction}('ORDERS', {arguments})")]);
        assert_eq!(scene.reason("orders", "Ready"), "Running");
    }
}

#[test]
fn a_service_that_is_stopped_by_hand_is_started_again_with_a_new_pod() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).play();
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running).given().by_hand("db-1", "ORDERS", [STOP]);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "START");
    assert_eq!(pods_made(&mut scene), 1);
    let (before_new_pod, _) = scene.text.split_once("create Pod").unwrap();
    assert_says(before_new_pod, &["delete Pod orders-capture"]);
}

#[test]
fn all_tables_that_were_narrowed_by_hand_come_back_only_with_a_new_incarnation() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"scope": {"tables": null, "allTables": true}}));
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "CREATE START TEST");

    meddle(scene.given(), Call::AddTables(tables(&["SALES.ORDERS"])));
    assert_says(&assert_stalled(&mut scene, "orders", "ScopeNarrowed"), &["allTables", "spec.incarnation to 2"]);
    assert_eq!(scene.status("orders").gaps[0].cause, GapCause::TableNotCaptured);

    // It then looks as it did, and may capture nothing.
    meddle(&mut scene, Call::DropTables(tables(&["SALES.ORDERS"])));
    assert_stalled(&mut scene, "orders", "ScopeNarrowed");
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "");

    scene.later(10).apply("orders", json!({"incarnation": 2}));
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "STOP DROP CREATE START TEST");
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_says(&first_event_line(&mut scene, "NewStream"), &["are not captured"]);
}

#[test]
fn a_difference_that_survives_its_correction_is_left_running_also_by_a_new_leader() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).given().ignored = Some(call(Procedure::SetParameter));
    scene.apply("orders", json!({"parameters": {"parallelism": 8}}));
    assert_says(&assert_stalled(&mut scene, "orders", "DriftPersists"), &["set PARALLELISM to 8", "ystream.dev/retry"]);

    scene.restart().after(5).after(60);
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "STOP SET_PARAMETER START");
    assert_eq!(pods_made(&mut scene), 1);

    scene.given().ignored = None;
    scene.annotate("orders", RETRY, "1");
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "STOP SET_PARAMETER START");
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_table_that_is_added_a_fourth_time_stays_until_a_retry() {
    let add = || [Call::AddTables(tables(&["HR.STAFF"]))];
    let mut scene = Scene::single();
    scene.apply("orders", json!({}));
    for _ in 0..3 {
        assert_eq!(
            procedures_called(scene.given().by_hand("db-1", "ORDERS", add()), "ORDERS"),
            "STOP DROP_TABLES START"
        );
    }
    scene.given().by_hand("db-1", "ORDERS", add());
    assert_says(&assert_stalled(&mut scene, "orders", "DriftPersists"), &["remove HR.STAFF"]);
    assert_eq!(procedures_called(scene.after(60), "ORDERS"), "");
    assert_eq!(scene.reason("orders", "Started"), "Started");

    assert_eq!(scene.annotate("orders", RETRY, "1").reason("orders", "Ready"), "Running");
    assert_eq!(stored_scope(&mut scene, "ORDERS"), tables(&["SALES.ORDERS"]));
}

#[test]
fn the_edits_of_resources_that_are_made_again_are_no_relapse() {
    for goes in [Scene::delete, Scene::strip] {
        let mut scene = Scene::with_default_grace();
        for parallelism in 2..9 {
            scene.apply("orders", json!({"parameters": {"parallelism": parallelism}}));
            assert_eq!(scene.reason("orders", "Ready"), "Running", "{}", scene.text);
            assert!(!exists(goes(&mut scene, "orders").play(), "orders"));
        }
    }
}

#[test]
fn a_list_that_the_database_does_not_take_never_becomes_all_tables() {
    let mut scene = Scene::single();
    scene.apply("old", json!({})).given().ignored = Some(call(Procedure::AddTables));
    scene.apply("new", json!({})).apply("old", json!({"scope": {"tables": ["HR.STAFF"]}}));
    for name in ["new", "old"] {
        assert_stalled(&mut scene, name, "DriftPersists");
    }
    assert_eq!(procedures_called(&mut scene, "NEW"), "CREATE ADD_TABLES");
    assert_eq!(procedures_called(&mut scene, "OLD"), "STOP ADD_TABLES START");
    assert_eq!(scene.reason("old", "Started"), "Started");
    assert_eq!(stored_scope(&mut scene, "OLD"), tables(&["SALES.ORDERS"]));
}

#[test]
fn a_table_that_is_removed_by_hand_is_a_gap_though_an_edit_of_a_resource_that_is_gone_was_unfinished() {
    let mut scene = Scene::single();
    let two = json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}});
    scene.apply("orders", two.clone()).given().fail(call(Procedure::AddTables), yas(2736, "check failed"));
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS", "HR.STAFF"]}})).play();
    scene.strip("orders").play();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::DropTables(tables(&["SALES.ITEMS"])), Call::Start]).later(10).play();

    assert_eq!(scene.apply("orders", two).later(10).reason("orders", "Complete"), "GapsOpen");
    assert!(!scene.text.contains("ScopeChanged: added HR.STAFF"), "{}", scene.text);
}

#[test]
fn the_operator_gives_way_only_to_changes_that_come_back_within_ten_minutes() {
    for (pause, ready) in [(599, "DriftPersists"), (600, "Running")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given();
        for _ in 0..5 {
            scene.after(pause).by_hand("db-1", "ORDERS", [STOP, Call::AddTables(tables(&["HR.STAFF"])), Call::Start]);
        }
        assert_eq!(scene.reason("orders", "Ready"), ready);
    }
}

#[test]
fn a_list_that_all_tables_gets_and_loses_while_a_call_is_unsettled_is_a_gap() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"scope": {"tables": null, "allTables": true}})).given();
    scene.slow = Some(call(Procedure::Start));
    scene.by_hand("db-1", "ORDERS", [STOP]).play();
    scene.by_hand("db-1", "ORDERS", [Call::AddTables(tables(&["SALES.ORDERS"]))]).play();
    scene.by_hand("db-1", "ORDERS", [Call::DropTables(tables(&["SALES.ORDERS"]))]).release().later(10);

    assert_eq!(scene.reason("orders", "Complete"), "GapsOpen");
    assert_eq!(scene.later(10).status("orders").gaps.len(), 1);
}

#[test]
fn the_first_half_of_an_edit_is_no_change_by_hand_when_its_resource_goes() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).given().fail(call(Procedure::DropTables), yas(2736, "check failed"));
    scene.apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}})).play().strip("orders").later(10).play();
    assert_eq!(stored_scope(&mut scene, "ORDERS"), tables(&["HR.STAFF", "SALES.ORDERS"]));
    assert!(!scene.text.contains("GapOpened"), "{}", scene.text);
}
