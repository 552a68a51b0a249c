//! What `Complete` and `status.gaps` say while the leader, the database or the service changes.

use super::*;

/// With gap 1, which has ended.
fn with_a_gap() -> Scene {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.nologging(&["SALES.ORDERS"]).nologging(&[]);
    scene
}

/// A new leader, whose first reading of the dictionary is under way.
fn elect(scene: &mut Scene) -> &mut Scene {
    scene.restart().world.dictionary = None;
    scene.slow = Some(StepKind::Dictionary);
    scene
}

fn reason_of_complete(scene: &mut Scene) -> String {
    scene.after(1).reason("orders", "Complete")
}

#[test]
fn a_complete_stream_stays_so_while_a_new_leader_reads_the_tables() {
    assert_eq!(reason_of_complete(elect(&mut with_orders(Scene::single(), json!({})))), "NoGaps");
}

#[test]
fn a_new_leader_whose_first_reading_is_of_no_use_vouches_for_nothing() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.dictionary.on_standby = true;
    assert_eq!(reason_of_complete(elect(&mut scene).release()), "NotChecked");
}

#[test]
fn after_its_last_gap_is_acknowledged_a_stream_is_unchecked_until_a_new_leader_has_read_the_tables() {
    let mut scene = with_a_gap();
    assert_eq!(reason_of_complete(elect(&mut scene).annotate("orders", ACKNOWLEDGE, "1")), "NotChecked");
    assert_eq!(reason_of_complete(scene.release()), "NoGaps");
}

#[test]
fn a_lost_stream_stays_incomplete_while_the_database_is_down() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).play().down("db-1");
    assert_eq!(reason_of_complete(&mut scene), "GapsOpen");
}

#[test]
fn a_stream_whose_gap_is_acknowledged_while_the_database_is_down_is_unchecked() {
    let mut scene = with_a_gap();
    scene.down("db-1");
    assert_eq!(reason_of_complete(&mut scene), "GapsOpen");
    assert_eq!(reason_of_complete(scene.annotate("orders", ACKNOWLEDGE, "1")), "NotChecked");
}

#[test]
fn a_gap_ends_with_its_service() {
    let mut scene = with_orders(Scene::single(), json!({}));
    assert_eq!(scene.nologging(&["SALES.ORDERS"]).status("orders").gaps[0].to_scn, None);
    scene.later(5).by_hand("db-1", "ORDERS", [STOP, Call::Drop]);
    assert_eq!(scene.status("orders").gaps[0].to_scn, Some(scn_after(15).to_string()));
}

#[test]
fn the_gaps_of_a_service_that_has_moved_are_listed_only_by_its_new_resource() {
    let mut scene = with_a_gap();
    scene.apply("renamed", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}}));
    assert_eq!(scene.status("renamed").gaps.len(), 1);
    assert!(scene.status("orders").gaps.is_empty());
}

#[test]
fn an_old_acknowledgement_gets_no_warning_about_a_later_gap() {
    let mut scene = with_a_gap();
    let status = scene.annotate("orders", ACKNOWLEDGE, "1").nologging(&["SALES.ORDERS"]).status("orders");
    assert_eq!((status.gaps[0].id, &status.gaps[0].to_scn), (2, &None));
    assert!(status.warnings.is_empty(), "{:?}", status.warnings);
}
