//! Which services a Shutdown stops, moves and holds.

use Role::{Primary, Standby};

use super::*;

#[test]
fn a_shutdown_of_everything_holds_the_services_until_it_is_deleted() {
    let mut scene = Scene::single();
    scene.apply("orders", pod_on_role("Primary")).given().maintain("patch", shutdown(&[]));
    assert_says(&assert_drained(&mut scene, "patch"), &["shut down now"]);
    assert!(scene.plan().vacated.contains("db-1"));

    let view = scene.down("db-1");
    assert_says(&assert_condition(&mut scene, "prod", "Ready False DatabaseUnreachable"), &["db-1"]);
    assert_drained(scene.after(60), "patch");
    scene.up("db-1", view).view("db-1", |view| view.startup = "second".into());
    assert_says(&assert_condition(&mut scene, "orders", "Ready False Maintenance"), &["patch"]);
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-1"]);
    assert_runs_on(scene.delete("patch"), "orders", "db-1");
}

#[test]
fn services_leave_a_cluster_instance_unless_they_are_pinned() {
    for second_node_id in ["1-2", "1-1"] {
        let mut scene = Scene::new(&[Primary, Primary]);
        scene.view("db-2", |view| view.settings.node_id = second_node_id.into());
        assert_runs_on(scene.apply("orders", pod_on_role("Primary")), "orders", "db-1");
        scene.apply("pinned", json!({"placement": {"instance": "db-1"}})).given();
        assert_drained(scene.maintain("patch", shutdown(&["db-1"])), "patch");
        assert_eq!(stored_status(&mut scene, "PINNED"), Some(Status::Stopped));

        let view = scene.down("db-1");
        assert_runs_on(scene.after(5), "orders", "db-2");
        assert_says(&assert_condition(&mut scene, "pinned", "Ready False Maintenance"), &["db-1 is blocked"]);
        assert_runs_on(scene.up("db-1", view).apply("late", json!({})), "late", "db-2");
        assert_runs_on(scene.delete("patch"), "pinned", "db-1");
        assert_runs_on(&mut scene, "orders", "db-2");
        assert_eq!(calls(&mut scene).iter().filter(|call| call.starts_with("STOP")).count(), 2);
    }
}

fn reports_on_a_standby_cluster() -> Scene {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby]);
    scene.apply("reports", pod_on_role("Standby")).given();
    scene
}

#[test]
fn shutdowns_hold_side_by_side_and_the_last_primary_instance_takes_the_standbys_services() {
    let mut scene = reports_on_a_standby_cluster();
    assert_drained(scene.maintain("one", shutdown(&["db-1"])), "one");
    assert_eq!(calls(&mut scene), NO_CALLS);
    assert_drained(scene.maintain("two", shutdown(&["db-2"])), "two");
    assert_drained(&mut scene, "one");
    assert_eq!(calls(&mut scene), ["STOP REPORTS on db-3"]);
    assert_runs_on(scene.delete("one"), "reports", "db-3");
    assert_drained(&mut scene, "two");
}

#[test]
fn a_primary_instance_that_only_the_operator_cannot_reach_still_counts_as_one() {
    for (open, expected) in [(vec![1, 2], &[][..]), (vec![1], &["STOP REPORTS on db-3"])] {
        let mut scene = reports_on_a_standby_cluster();
        scene.view("db-1", |view| view.open_peers = Ok(open.clone())).down("db-2");
        assert_drained(scene.maintain("patch", shutdown(&["db-1"])), "patch");
        assert_eq!(calls(&mut scene), expected);
    }
}

#[test]
fn a_service_that_needs_the_standby_waits_for_it_and_one_that_has_moved_stays() {
    let mut scene = Scene::standby();
    scene.apply("reports", pod_on_role("PreferStandby")).apply("strict", pod_on_role("Standby")).given();
    assert_drained(scene.maintain("standby", shutdown(&["db-2"])), "standby");
    assert_runs_on(&mut scene, "reports", "db-1");
    assert_says(
        &assert_condition(scene.apply("late", pod_on_role("Standby")), "late", "Ready False Maintenance"),
        &["db-2 is blocked"],
    );
    assert_eq!(stored_status(&mut scene, "STRICT"), Some(Status::Stopped));

    scene.delete("standby");
    for (name, instance) in [("strict", "db-2"), ("late", "db-2"), ("reports", "db-1")] {
        assert_runs_on(&mut scene, name, instance);
    }
    assert_drained(scene.maintain("primary", shutdown(&["db-1"])), "primary");
    for service in ["REPORTS", "STRICT", "LATE"] {
        assert_eq!(stored_status(&mut scene, service), Some(Status::Stopped));
    }
}

#[test]
fn an_unmanaged_service_of_unknown_place_stays_stopped_while_a_shutdown_holds() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.settings.node_id, view.startup) = ("1-1".into(), "later".into()));
    scene.unmanaged("db-1", "LEGACY");
    scene.maintain("patch", json!({"operation": "Shutdown", "instances": ["db-2"], "unmanagedServices": "Stop"}));
    assert_drained(scene.after(60), "patch");
    assert_eq!(take_calls(&mut scene), ["STOP LEGACY on db-1"]);
    assert_eq!(calls(scene.delete("patch")), ["START LEGACY on db-1"]);
}
