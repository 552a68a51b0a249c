//! Which checks of the tables a gap may rest on, and whom their findings concern.

use std::sync::Arc;

use super::*;

/// The statements that a resource's findings propose.
fn fixes(scene: &mut Scene, name: &str) -> Vec<String> {
    scene.status(name).findings.iter().filter_map(|finding| finding.sql.clone()).collect()
}

#[test]
fn a_check_that_could_not_see_everything_is_no_good_check_unless_it_lacked_only_virtual_columns() {
    for (lacks_only_virtual_columns, begins) in [(true, 20), (false, 10)] {
        let mut scene = with_orders(Scene::single(), json!({"allowFindings": ["NotChecked"]}));
        scene.nologging(&[]).dictionary.virtual_columns = Err(yas(4243, "invalid identifier"));
        if !lacks_only_virtual_columns {
            scene.dictionary.encrypted = Err(yas(2012, "no such view"));
        }
        scene.nologging(&[]).nologging(&["SALES.ORDERS"]);
        assert_eq!(scene.status("orders").gaps[0].from_scn, scn_after(begins).to_string());
    }
}

#[test]
fn a_reading_of_other_schemas_ends_no_gap() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.nologging(&["SALES.ORDERS"]).after(1);
    let now = scene.world.clock.now;
    let reading = Arc::make_mut(scene.world.dictionary.as_mut().unwrap());
    (reading.at, reading.owners, reading.nologging) = (now, Some(["HR".into()].into()), Ok(Default::default()));
    let gaps = &scene.status("orders").gaps;
    assert_eq!((gaps.len(), &gaps[0].to_scn), (1, &None));
}

#[test]
fn a_service_that_takes_the_place_of_another_is_checked_without_waiting_for_the_next_reading() {
    let mut scene = with_orders(Scene::single(), json!({"preflight": "Warn"}));
    scene.nologging(&["SALES.ORDERS"]).by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS");
    scene.apply("orders", json!({"adopt": true, "incarnation": 2}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    let ongoing = scene.status("orders").gaps.iter().filter(|gap| gap.to_scn.is_none());
    assert_eq!(ongoing.flat_map(|gap| &gap.tables).collect::<Vec<_>>(), ["SALES.ORDERS"]);
}

#[test]
fn a_table_that_is_removed_by_hand_is_a_gap_only_if_the_client_reads_it() {
    for (removed, complete) in [("SALES.ORDERS", "GapsOpen"), ("SALES.ITEMS", "NoGaps"), ("HR.STAFF", "NoGaps")] {
        let mut scene = Scene::single();
        let scope = json!({"tables": ["SALES.ORDERS", "SALES.ITEMS"], "clientFilter": {"exclude": ["SALES.ITEMS"]}});
        scene.configure(json!({"heartbeat": {"table": "HR.STAFF"}}));
        assert_eq!(
            scene.apply("orders", json!({"scope": scope, "heartbeat": true})).reason("orders", "Ready"),
            "Running"
        );
        scene.by_hand("db-1", "ORDERS", [STOP, Call::DropTables(tables(&[removed])), Call::Start]);
        assert_eq!(scene.reason("orders", "Complete"), complete, "{removed}");
    }
}

#[test]
fn the_finding_for_a_table_goes_as_soon_as_an_edit_has_removed_that() {
    let mut scene = with_orders(Scene::single(), both_tables());
    scene.nologging(&["SALES.ITEMS"]).slow = Some(call(Procedure::DropTables));
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS"]}}));
    assert_eq!(fixes(&mut scene, "orders"), ["ALTER TABLE SALES.ITEMS LOGGING"]);
    assert!(fixes(scene.release(), "orders").is_empty());
}

#[test]
fn a_table_that_a_held_filter_would_leave_out_keeps_its_finding() {
    let mut scene = with_orders(Scene::single(), both_tables());
    scene.apply("orders", json!({"scope": {"clientFilter": {"include": ["SALES.ODRERS"]}}}));
    assert_eq!(fixes(scene.nologging(&["SALES.ITEMS"]), "orders"), ["ALTER TABLE SALES.ITEMS LOGGING"]);
}

#[test]
fn a_resource_that_only_names_a_service_learns_nothing_of_its_tables() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.apply("other", json!({"serverName": "ORDERS", "scope": {"tables": ["HR.STAFF"]}}));
    assert_eq!(fixes(scene.nologging(&["SALES.ORDERS"]), "orders"), ["ALTER TABLE SALES.ORDERS LOGGING"]);
    assert!(fixes(&mut scene, "other").is_empty());
}

#[test]
fn the_first_list_of_a_service_is_not_held_back_by_a_finding_that_came_after_its_create() {
    let mut scene = Scene::single();
    scene.slow = Some(call(Procedure::Create));
    scene.apply("orders", json!({})).nologging(&["SALES.ORDERS"]).annotate("prod", REFRESH, "1").release();
    assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Complete")], ["Running", "GapsOpen"]);
}
