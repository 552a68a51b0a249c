//! A gap from its cause to its acknowledgement.

use super::*;
use crate::{
    plan::ledger::{GAP_TABLES, Ledger, OPEN_GAPS},
    yashan::dictionary::LogGroups,
};

/// Each open gap's id, its tables, and whether it has ended.
fn open_gaps(scene: &mut Scene) -> Vec<(i64, String, bool)> {
    scene.status("orders").gaps.iter().map(|gap| (gap.id, gap.tables.join(" "), gap.to_scn.is_some())).collect()
}

#[test]
fn a_table_that_was_nologging_for_a_while_leaves_a_gap_until_that_is_acknowledged() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.nologging(&[]);
    scene.nologging(&["SALES.ORDERS"]);
    scene.nologging(&[]).then("a retry and a new leader").annotate("orders", RETRY, "1").restart();
    golden!(scene.then("acknowledged").annotate("orders", ACKNOWLEDGE, "1"));
}

#[test]
fn a_table_that_is_made_again_without_logging_opens_a_gap_from_the_last_good_check() {
    let mut scene = Scene::single();
    scene.dictionary.logged = Ok(LogGroups { all: tables(&["SALES.ORDERS"]).tables, ..LogGroups::default() });
    scene.view("db", |view| view.logging = Logging::None).after(1).apply("orders", json!({})).later(10).given();
    scene.later(10).dictionary.logged = Ok(LogGroups::default());
    let gap = &scene.status("orders").gaps[0];
    assert_eq!((gap.from_scn.clone(), &gap.to_scn), (scn_after(10).to_string(), &None));
}

#[test]
fn key_only_logging_is_a_gap_unless_the_client_needs_no_whole_rows() {
    for (allowed, complete) in [(json!([]), "GapsOpen"), (json!(["KeyOnlyLogging"]), "NoGaps")] {
        let mut scene = with_orders(Scene::with_default_grace(), json!({"allowFindings": allowed}));
        scene.later(10).view("db", |view| view.logging = Logging::Keys);
        assert_eq!(scene.reason("orders", "Complete"), complete);
    }
}

#[test]
fn database_logging_that_is_off_for_one_poll_is_a_gap_even_if_the_dictionary_is_not_read_then() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.later(1).view("db", |view| view.logging = Logging::None);
    scene.later(1).view("db", |view| view.logging = Logging::All);
    assert_eq!(scene.status("orders").gaps[0].to_scn, Some(scn_after(2).to_string()));
}

#[test]
fn a_reading_that_reached_a_standby_ends_no_gap() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.nologging(&["SALES.ORDERS"]);
    scene.dictionary.on_standby = true;
    scene.nologging(&[]);
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), false)]);
    scene.dictionary.on_standby = false;
    scene.nologging(&[]);
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), true)]);
}

#[test]
fn accepting_a_finding_lets_the_service_start_and_hides_no_loss() {
    for spec in [json!({"allowFindings": ["NoLogging"]}), json!({"preflight": "Warn"})] {
        let mut scene = Scene::single();
        scene.nologging(&["SALES.ORDERS"]).apply("orders", spec);
        assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Complete")], ["Running", "GapsOpen"]);
    }
}

#[test]
fn each_table_that_breaks_at_another_time_has_its_own_gap() {
    let mut scene = with_orders(Scene::with_default_grace(), both_tables());
    scene.nologging(&["SALES.ORDERS"]);
    scene.nologging(&["SALES.ORDERS", "SALES.ITEMS"]);
    scene.nologging(&["SALES.ORDERS"]).annotate("orders", ACKNOWLEDGE, "2");
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), false)]);
}

#[test]
fn an_acknowledgement_of_a_gap_that_goes_on_says_what_it_accepts_and_can_be_withdrawn() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.nologging(&["SALES.ORDERS"]).annotate("orders", ACKNOWLEDGE, "1");
    assert!(scene.status("orders").warnings[0].starts_with("gap 1 still goes on."));
    scene.meta("orders", |meta| meta.annotations.clear());
    scene.nologging(&[]);
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), true)]);
    assert!(scene.status("orders").warnings.is_empty());
}

#[test]
fn an_acknowledgement_that_stays_in_git_closes_no_later_gap() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.annotate("orders", ACKNOWLEDGE, "99");
    scene.nologging(&["SALES.ORDERS"]);
    scene.nologging(&[]);
    assert_eq!(open_gaps(&mut scene), [(100, "SALES.ORDERS".into(), true)]);
    for wrong in ["yes", "-1", "9223372036854775807", ""] {
        let status = scene.annotate("orders", ACKNOWLEDGE, wrong).status("orders");
        assert_eq!((status.gaps.len(), status.warnings.len()), (1, 1), "{wrong}");
    }
}

#[test]
fn too_many_gaps_merge_under_the_newer_id_and_none_falls_off() {
    let mut scene = with_orders(Scene::with_default_grace(), both_tables());
    for round in 0..12 {
        scene.nologging(&[if round == 0 { "SALES.ITEMS" } else { "SALES.ORDERS" }]);
        scene.nologging(&[]);
    }
    let gaps = &scene.annotate("orders", ACKNOWLEDGE, "1").status("orders").gaps;
    assert_eq!(gaps.len(), OPEN_GAPS);
    assert_eq!((gaps[0].id, gaps[0].tables.join(" ")), (5, "SALES.ITEMS SALES.ORDERS".into()));
    assert_eq!((&gaps[0].from_scn, &gaps[0].to_scn), (&scn_after(0).into(), &Some(scn_after(100).into())));
}

#[test]
fn a_gap_that_cannot_name_all_its_tables_lasts_until_each_is_fixed() {
    let names: Vec<_> = (10..25).map(|number| format!("SALES.T{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let mut scene = Scene::single();
    scene.dictionary.tables.as_mut().unwrap().names = tables(&names).tables;
    scene.apply("orders", json!({"scope": {"tables": null, "schemas": ["SALES"]}}));
    scene.nologging(&names);
    let gaps = &scene.nologging(&names[14..]).status("orders").gaps;
    assert_eq!(
        (gaps.len(), gaps[0].tables.len(), gaps[0].more_tables, &gaps[0].to_scn),
        (1, GAP_TABLES, Some(5), &None)
    );
    assert!(scene.nologging(&[]).status("orders").gaps[0].to_scn.is_some());
}

#[test]
fn a_table_that_was_removed_by_hand_is_a_gap_until_it_is_back() {
    let mut scene = with_orders(Scene::with_default_grace(), both_tables());
    scene.apply("orders", json!({"suspend": true})).later(10).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::DropTables(tables(&["SALES.ITEMS"])), Call::Start]);
    golden!(scene.later(10).apply("orders", json!({"suspend": false})));
}

#[test]
fn the_gap_of_a_service_that_was_narrowed_from_all_tables_begins_at_its_start_point() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({"scope": {"tables": null, "allTables": true}}));
    let acknowledged = format!("{}-0-1-0-0", scn_after(20));
    scene.later(10).later(10).row("db-1", "ORDERS", |row| row.applied.clone_from(&acknowledged)).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::AddTables(tables(&["SALES.ITEMS"])), Call::Start]);
    assert_eq!(scene.later(1).status("orders").gaps[0].from_scn, scn_after(0).to_string());
}

#[test]
fn a_table_that_an_edit_adds_is_checked_without_waiting_for_the_next_reading() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({"preflight": "Warn"}));
    scene.nologging(&["SALES.ITEMS"]).apply("orders", both_tables());
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ITEMS".into(), false)]);
}

#[test]
fn an_edit_of_the_scope_is_no_gap() {
    let mut scene = with_orders(Scene::with_default_grace(), both_tables());
    scene.apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}})).later(10);
    assert_eq!(scene.reason("orders", "Complete"), "NoGaps");
}

#[test]
fn a_table_that_a_held_edit_would_remove_is_still_watched() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.apply("orders", json!({"scope": {"tables": ["HR.STAF"]}}));
    scene.nologging(&["SALES.ORDERS"]);
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), false)]);
    let fixes: Vec<_> = scene.status("orders").findings.iter().filter_map(|it| it.sql.as_deref()).collect();
    assert_eq!(fixes, ["ALTER TABLE SALES.ORDERS LOGGING"]);
}

#[test]
fn a_spec_that_stands_in_for_an_unreadable_list_opens_no_gap_for_what_its_own_filter_leaves_out() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.nologging(&["HR.STAFF"]).row("db-1", "ORDERS", |row| row.config = None);
    // The pattern that matches nothing holds the edit back, so the old filter stays in force.
    let filter = json!({"include": ["SALES.*", "NO.SUCH"]});
    scene.apply("orders", json!({"scope": {"schemas": ["HR"], "clientFilter": filter}})).later(10);
    assert_eq!(open_gaps(&mut scene), []);

    scene.nologging(&["HR.STAFF", "SALES.ORDERS"]);
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), false)]);
}

#[test]
fn a_gap_opens_while_the_resource_is_deleted_and_outlives_a_move_and_a_new_incarnation() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.delete("orders");
    scene.nologging(&["SALES.ORDERS"]);
    scene.nologging(&[]).apply("renamed", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}}));
    assert_eq!(scene.reason("renamed", "Complete"), "GapsOpen");
    let status = scene.apply("renamed", json!({"incarnation": 2})).status("renamed");
    assert_eq!((status.incarnation, status.gaps.len()), (Some(2), 1));
}

#[test]
fn without_the_ledger_the_status_keeps_the_gaps_and_an_adoption_takes_them_back() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.nologging(&["SALES.ORDERS"]);
    scene.nologging(&[]).restart().world.ledger = Ok(None);
    assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Complete")], ["Conflict", "GapsOpen"]);
    assert_eq!(open_gaps(scene.apply("orders", json!({"adopt": true}))), [(1, "SALES.ORDERS".into(), true)]);
    assert_eq!(scene.annotate("orders", ACKNOWLEDGE, "1").reason("orders", "Complete"), "NoGaps");
}

#[test]
fn while_the_tables_cannot_be_checked_nothing_is_vouched_for() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.dictionary.identity_columns = Err(yas(2012, "no such view"));
    assert_eq!(scene.later(10).later(10).reason("orders", "Complete"), "NotChecked");
    scene.dictionary.identity_columns = Ok(Default::default());
    let gaps = &scene.nologging(&["SALES.ORDERS"]).status("orders").gaps;
    assert_eq!(gaps[0].from_scn, scn_after(0).to_string());
}

#[test]
fn a_failover_that_an_earlier_release_recorded_is_an_open_gap() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    let mut stored: Value = serde_json::from_str(&scene.ledger().print().unwrap()).unwrap();
    stored["format"] = json!(2);
    stored["claims"]["ORDERS"]["failover"] = json!({"at": "2030-01-01T00:00:00Z", "lost": true, "from": "7"});
    *scene.ledger() = Ledger::parse(&stored.to_string()).unwrap();
    golden!(scene.restart());
}

#[test]
fn a_reading_from_just_before_a_grant_still_opens_a_gap() {
    let mut scene = with_orders(Scene::with_default_grace(), json!({}));
    scene.dictionary.saw_scopes = false;
    scene.nologging(&["SALES.ORDERS"]);
    assert_eq!(open_gaps(&mut scene), [(1, "SALES.ORDERS".into(), false)]);
}

#[test]
fn a_table_that_an_edit_removes_opens_no_gap_while_the_edit_is_checked() {
    let mut scene = with_orders(Scene::with_default_grace(), both_tables());
    scene.slow = Some(StepKind::Call(Procedure::Stop));
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}})).nologging(&["SALES.ITEMS"]);
    scene.later(1).apply("orders", json!({"deletionPolicy": "Retain"})).view("db", |view| view.logged_types += ",TAC");
    scene.release();
    assert_eq!(open_gaps(&mut scene), []);
}
