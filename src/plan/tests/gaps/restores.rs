//! A database that is restored to an earlier time.

use super::*;
use crate::{api::GapCause, yashan::view::View};

fn acknowledge(scene: &mut Scene, seconds: i64) -> &mut Scene {
    scene
        .row("db", "ORDERS", |row| (row.applied, row.restart_scn) = (position_after(seconds), Some(scn_after(seconds))))
}

/// The client of `orders` has acknowledged a minute of changes, and then every instance restarts.
fn restarted(scene: Scene) -> Scene {
    let mut scene = with_orders(scene, json!({}));
    acknowledge(scene.later(100), 60).given().view("db", |view| view.startup = "second".into());
    scene
}

/// The cause of each gap, and where it begins.
fn gaps(scene: &mut Scene) -> Vec<(GapCause, Scn)> {
    scene.status("orders").gaps.iter().map(|gap| (gap.cause, gap.from_scn.parse().unwrap())).collect()
}

#[test]
fn a_service_that_survives_a_restore_and_one_that_does_not() {
    let mut scene = with_orders(Scene::single(), json!({}));
    acknowledge(scene.later(100), 60).apply("later", json!({})).given().by_hand("db-1", "LATER", [STOP, Call::Drop]);
    golden!(acknowledge(&mut scene, 20).view("db", |view| (view.startup, view.reset) = ("second".into(), 2)));
}

#[test]
fn each_sign_alone_shows_a_restore() {
    for new in [Scene::single, Scene::standby, || Scene::new(&[Role::Primary, Role::Primary])] {
        assert_eq!(gaps(&mut restarted(new())), []);
        let from_the_start = [(GapCause::DatabaseRestored, scn_after(0))];
        assert_eq!(gaps(restarted(new()).view("db", |view| view.reset = 2)), from_the_start);
        assert_eq!(gaps(restarted(new()).view("db", |view| view.scn = scn_after(99))), from_the_start);
        assert_eq!(gaps(acknowledge(&mut restarted(new()), 59)), [(GapCause::DatabaseRestored, scn_after(59))]);
    }
}

#[test]
fn without_a_restart_there_is_no_restore() {
    let mut scene = with_orders(Scene::single(), json!({}));
    acknowledge(scene.later(100), 60).given().view("db", |view| view.scn = scn_after(99));
    assert_eq!(gaps(acknowledge(&mut scene, 59)), []);
}

#[test]
fn a_position_that_a_client_may_have_moved_since_does_not_tell_where_the_gap_begins() {
    let mut scene = restarted(Scene::single());
    acknowledge(&mut scene, 59).row("db", "ORDERS", |row| row.sent = Some(Sent { records: 1, bytes: 1 }));
    assert_eq!(gaps(&mut scene), [(GapCause::DatabaseRestored, scn_after(0))]);
}

#[test]
fn a_standby_that_comes_back_as_the_primary_may_have_been_restored_too() {
    let promoted = |scn: i64| {
        let mut scene = restarted(Scene::standby());
        scene.down("db-1");
        gaps(scene.promote("db-2").view("db-2", |view: &mut View| (view.reset, view.scn) = (2, scn_after(scn))))
    };
    assert_eq!(promoted(100), [(GapCause::FailedOver, scn_after(0))]);
    assert_eq!(promoted(99), [(GapCause::DatabaseRestored, scn_after(0))]);
}

#[test]
fn a_restore_to_before_a_failover_has_to_be_accepted() {
    let mut scene = restarted(Scene::single());
    assert_eq!(scene.view("db", |view| view.reset = 0).reason("orders", "Ready"), "NoPrimary");
    assert_eq!(gaps(scene.annotate("prod", RETRY, "1")), [(GapCause::DatabaseRestored, scn_after(0))]);
}

#[test]
fn a_manual_drop_after_a_restore_is_not_blamed_on_it() {
    let mut scene = restarted(Scene::single());
    scene.view("db", |view| view.reset = 2).after(60).by_hand("db-1", "ORDERS", [STOP, Call::Drop]);
    assert_says(&assert_stalled(&mut scene, "orders", "ServiceLost"), &["the operator did not drop it"]);
}
