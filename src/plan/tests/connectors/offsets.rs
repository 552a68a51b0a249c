//! A connector's offsets, after its service was created again.

use super::*;
use crate::yashan::names::Scn;

const OLD: Offset = Offset::At { position: Scn(9), snapshot: Scn(5) };
const HISTORY: &str = "schema.history.internal.kafka.topic";

fn with_offset() -> Scene {
    let mut scene = streaming(rest());
    scene.connector().offset = Offset::At { position: Scn(1001 << 22), snapshot: Scn(1000 << 22) };
    scene
}

#[test]
fn after_a_new_incarnation_the_connector_stays_stopped_until_its_offsets_are_reset() {
    let mut scene = with_offset();
    scene.apply("orders", json!({"incarnation": 2})).then("somebody deletes the offsets").connector().offset =
        Offset::Empty;
    golden!(scene);
}

#[test]
fn reset_offsets_gives_a_new_snapshot_and_a_new_history_with_no_gap() {
    let mut scene = with_offset();
    for incarnation in [2, 3] {
        scene.apply("orders", json!({"incarnation": incarnation, "connector": {"onRecreate": "ResetOffsets"}}));
        let acts = scene.acts();
        assert_eq!(
            (&acts[..3], &acts[acts.len() - 3..]),
            (&["stop", "STOP", "DROP"].map(String::from)[..], &["reset", "set", "resume"].map(String::from)[..])
        );
        assert_eq!(scene.connector().settings.get(HISTORY), Some(&*format!("history-incarnation-{incarnation}")));
        assert_eq!(scene.gap_list(), []);
        let now = scene.world.views["db-1"].as_ref().unwrap().scn;
        scene.later(10).connector().offset = Offset::At { position: now, snapshot: now };
    }
}

#[test]
fn a_configuration_that_is_posted_again_does_not_bring_back_the_old_history() {
    let mut scene = with_offset();
    scene.apply("orders", json!({"incarnation": 2, "connector": {"onRecreate": "ResetOffsets"}})).given();
    assert_eq!(scene.set(HISTORY, "history").acts(), ["stop", "resume"]);
    assert_eq!(scene.connector().settings.get(HISTORY), Some("history-incarnation-2"));
    assert_eq!(scene.set(HISTORY, "another").acts().len(), 0);
}

#[test]
fn the_manifest_of_an_earlier_incarnation_removes_no_table() {
    let mut scene = streaming(rest());
    let next = json!({"incarnation": 2, "scope": {"tables": WIDER}, "connector": {"onRecreate": "ResetOffsets"}});
    scene.apply("orders", next).given();
    scene.apply("orders", json!({"incarnation": 1, "scope": {"tables": ["SALES.ORDERS"]}}));
    assert_eq!(scene.acts().len(), 0);
    scene.says("InvalidSpec", "is at incarnation 2");

    // The table stays, so its losses count.
    scene.nologging(&["SALES.ITEMS"]);
    assert_eq!(scene.gap_list(), [(GapCause::TableNotCaptured, false)]);
}

#[test]
fn a_connector_that_comes_with_an_offset_before_the_start_is_stopped_and_has_a_gap() {
    let mut scene = rest();
    scene.connector().offset = OLD;
    assert!(!scene.acts().contains(&"resume".into()));
    scene.says("ConnectorMismatch", "an offset (SCN 9) from before this service");
    assert_eq!(scene.gap_list(), [(GapCause::OffsetBehind, false)]);
    assert_eq!(scene.status("orders").gaps[0].from_scn, "9");
}

#[test]
fn a_resume_by_hand_without_a_reset_is_a_gap_also_once_the_offset_has_moved_on() {
    for mut scene in [with_offset(), streaming(strimzi())] {
        scene.later(10).apply("orders", json!({"incarnation": 2})).given();
        if let Offset::At { position, .. } = &mut scene.connector().offset {
            *position = Scn(i64::MAX);
        }
        assert_eq!(scene.set_state(RunState::Running).acts(), ["stop"]);
        assert_eq!(scene.gap_list(), [(GapCause::OffsetBehind, false)]);
    }
}

#[test]
fn a_reset_and_a_resume_by_hand_keep_the_history_that_the_new_snapshot_wrote() {
    let mut scene = with_offset();
    scene.apply("orders", json!({"incarnation": 2})).given();
    scene.set_state(RunState::Running).connector().offset = Offset::Empty;
    assert_eq!((scene.acts(), scene.reason("orders", "Ready")), (vec![], "Running".into()));
    assert_eq!(scene.gap_list(), [(GapCause::OffsetBehind, true)]);
}

#[test]
fn a_kafka_connector_needs_a_history_for_each_incarnation_and_waits_for_strimzis_reset() {
    let mut scene = streaming(strimzi());
    scene.set(HISTORY, "history").apply("orders", json!({"incarnation": 2}));
    scene.says("ConnectorMismatch", "has the schema history of an earlier service");
    scene.set(HISTORY, "history-incarnation-2").says("ConnectorMismatch", "onRecreate: ResetOffsets").given();

    scene.connector().offset = Offset::Resetting;
    assert_eq!(scene.apply("orders", json!({"connector": {"onRecreate": "ResetOffsets"}})).acts(), [""; 0]);
    scene.after(1).says("ConnectorStarting", "waiting for Strimzi to reset");
    // That reset was for the first incarnation.
    scene.connector().offset = Offset::ResetFor(Offset::mark(1, Scn(1000 << 22)));
    assert_eq!(scene.acts(), ["reset", "resume"]);
}

#[test]
fn a_service_that_is_lost_takes_its_connector_down() {
    let mut scene = with_offset();
    scene.by_hand("db-1", "ORDERS", [crate::yashan::call::Call::Drop]);
    assert_eq!((scene.acts(), scene.reason("orders", "Ready")), (vec!["stop".into()], "ServiceLost".into()));
}

#[test]
fn a_start_scn_needs_a_connector_that_has_an_offset() {
    let mut scene = rest();
    scene.apply("orders", json!({"startScn": "5"})).says("InvalidStart", "replay nothing");
    assert_eq!(scene.acts(), [""; 0]);
    let position = crate::yashan::names::Scn(9);
    scene.connector().offset = Offset::At { position, snapshot: position };
    assert!(scene.after(10).acts().contains(&"CREATE".to_owned()));
}
