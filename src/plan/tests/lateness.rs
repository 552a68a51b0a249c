//! From which heartbeat a stream's lateness is counted.

use super::*;

/// How long a heartbeat may take to be acknowledged, with one heartbeat a minute.
const LIMIT: i64 = 243;

/// A heartbeat has just been written. The client has acknowledged up to `behind` seconds before that.
fn just_beaten(behind: i64, gets_heartbeats: bool) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"heartbeat": gets_heartbeats})).later(1000);
    scene.row("db", "ORDERS", |row| row.applied = position_after(1000 - behind));
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF", "interval": "1m"}})).given();
    scene
}

fn is_late(scene: &mut Scene) -> bool {
    crate::api::condition(&scene.status("orders").conditions, "UpToDate").unwrap().status == "False"
}

#[test]
fn a_position_up_to_two_seconds_before_a_heartbeat_acknowledges_it() {
    for (behind, late) in [(0, false), (2, false), (3, true)] {
        assert_eq!(is_late(just_beaten(behind, true).later(LIMIT)), late, "{behind}");
    }
}

#[test]
fn a_heartbeat_from_long_before_a_service_had_the_table_does_not_make_it_late() {
    let mut scene = just_beaten(500, false);
    scene.later(30).apply("orders", json!({"heartbeat": true}));
    // The next heartbeat is the first that it can get.
    scene.later(30);
    assert!(!is_late(scene.later(LIMIT - 1)));
    assert!(is_late(scene.later(1)));
}
