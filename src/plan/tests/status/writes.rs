//! When a status is written, and when it says that a refresh is done.

use super::*;
use crate::{
    api::{Phase, ServiceStatus},
    plan,
};

/// A service with a client that has acknowledged its start point.
fn read_by_a_client(mut scene: Scene, spec: Value) -> Scene {
    scene.apply("orders", spec).given().row("db", "ORDERS", |row| {
        row.status = Status::Running;
        row.applied = position_after(0);
        row.capture_scn = Some(scn_after(0));
    });
    scene.given();
    scene
}

#[test]
fn a_lag_that_moves_is_written_only_every_five_minutes() {
    let mut scene = read_by_a_client(Scene::standby(), json!({"placement": {"role": "Standby"}}));
    let lags = |scene: &mut Scene| {
        let status = scene.status("orders");
        (status.lag_seconds, status.instance_lag_seconds)
    };
    scene.view("db-1", |view| view.scn = scn_after(3)).view("db-2", |view| view.link = Link::Connected(seconds(2)));
    assert_eq!(lags(scene.after(299)), (Some(0.0), Some(0.0)));
    assert_eq!(lags(scene.after(1)), (Some(3.0), Some(2.0)));
}

/// The age in the status after the real one has had each of these values, with no time for a regular write.
fn ages_shown<const N: usize>(scene: Scene, ages: [i64; N]) -> [i64; N] {
    let mut scene = read_by_a_client(scene, json!({}));
    ages.map(|age| {
        scene.view("db", |view| view.scn = scn_after(age)).status("orders").acknowledged_age_seconds.unwrap()
    })
}

#[test]
fn an_age_is_written_early_once_it_has_doubled_and_moved_by_ninety_seconds() {
    assert_eq!(ages_shown(Scene::single(), [89, 90, 1000, 1999, 2000]), [0, 90, 1000, 1000, 2000]);
}

#[test]
fn with_a_heartbeat_an_age_has_to_move_by_one_interval_more() {
    let mut scene = Scene::single();
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF", "interval": "30s"}}));
    assert_eq!(ages_shown(scene, [119, 120]), [0, 120]);
}

#[test]
fn held_archives_are_written_early_once_they_have_grown_by_a_fifth() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "KEPT");
    for (files, shown) in [(200, 200), (239, 200), (240, 240)] {
        scene.view("db", |view| view.archives = Ok(archives(0..files)));
        assert_eq!(database_status(&mut scene).archives.as_ref().unwrap().held_bytes, shown << 30);
    }
}

#[test]
fn two_statuses_agree_if_they_differ_only_in_figures_and_times() {
    let mut scene = read_by_a_client(Scene::single(), json!({}));
    let first = scene.status("orders").clone();
    let agrees = |change: fn(&mut ServiceStatus)| {
        let mut second = first.clone();
        change(&mut second);
        plan::Status::Service(first.clone().into()).agrees(&plan::Status::Service(second.into()))
    };
    assert!(agrees(|status| status.lag_seconds = Some(7.0)));
    assert!(agrees(|status| status.conditions[0].last_transition_time.0 += seconds(1)));
    assert!(!agrees(|status| status.conditions[0].status = "False".into()));
    assert!(!agrees(|status| status.instance = Some("db-2".into())));
}

#[test]
fn the_status_of_a_database_names_the_generation_that_it_is_for() {
    let mut scene = Scene::single();
    assert_eq!(database_status(&mut scene).observed_generation, 1);
    assert_eq!(database_status(scene.configure(json!({"pollInterval": "7s"}))).observed_generation, 2);
}

#[test]
fn the_status_of_a_database_says_whether_the_operator_may_switch_over() {
    let mut scene = Scene::standby();
    assert_eq!(database_status(&mut scene).switchover_granted, Some(true));
    scene.dictionary.privileges = Ok(["YSTREAM_CAPTURE".into()].into());
    assert_eq!(database_status(scene.annotate("prod", REFRESH, "1")).switchover_granted, Some(false));
}

#[test]
fn a_maintenance_shows_its_check_once_that_has_taken_a_second() {
    let mut scene = Scene::standby();
    scene.slow = Some(StepKind::Login);
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true}));
    assert_eq!(scene.play().world.maintenances[0].status.phase, None);
    assert_eq!(scene.after(1).play().world.maintenances[0].status.phase, Some(Phase::Pending));
}

#[test]
fn a_maintenance_has_metrics_until_it_ends() {
    let mut scene = Scene::standby();
    let measured = |scene: &mut Scene| -> Vec<_> {
        scene.play().plan().figures.maintenances.into_iter().map(|(key, _)| key.name).collect()
    };
    assert_eq!(measured(scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2"}))), ["m"]);
    assert!(measured(scene.promote("db-2")).is_empty());
}

#[test]
fn a_ledger_that_can_be_written_again_is_not_blamed_while_the_tables_are_checked() {
    let mut scene = Scene::single();
    scene.slow = Some(StepKind::Dictionary);
    scene.world.storage.failure = Some("it cannot be written".into());
    assert_eq!(scene.apply("orders", json!({})).reason("orders", "Ready"), "LedgerUnavailable");
    scene.world.storage.failure = None;
    assert_eq!(scene.after(1).reason("orders", "Ready"), "Checking");
}

/// A refresh of `a/orders` has been asked for, and the dictionary is still being read.
fn refreshing() -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["a"]})).apply("a/orders", json!({})).after(1);
    scene.slow = Some(StepKind::Dictionary);
    scene.annotate("a/orders", REFRESH, "1").after(1);
    scene
}

fn is_refreshed(scene: &mut Scene) -> bool {
    scene.after(1).status("a/orders").observed_refresh.as_deref() == Some("1")
}

#[test]
fn a_refresh_is_done_only_when_the_tables_have_been_read_again() {
    let mut scene = refreshing();
    assert!(!is_refreshed(&mut scene));
    assert!(is_refreshed(scene.release()));
}

#[test]
fn a_refresh_does_not_wait_for_a_database_that_is_down() {
    let mut scene = refreshing();
    scene.down("db-1");
    assert!(is_refreshed(&mut scene));
}

#[test]
fn a_refresh_does_not_wait_for_the_tables_of_a_resource_that_gets_no_findings() {
    assert!(is_refreshed(refreshing().configure(json!({"allowedNamespaces": []}))));
    assert!(is_refreshed(refreshing().apply("a/orders", json!({"suspend": true})).delete("a/orders")));
}
