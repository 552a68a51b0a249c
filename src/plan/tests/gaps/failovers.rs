//! Telling a failover from a switchover or from two primaries, and where a failover's gap begins.

use Role::{Primary, Standby};

use super::*;
use crate::api::Condition;

fn fail_over_to_db_2(scene: &mut Scene) -> &mut Scene {
    scene.play().down("db-1");
    scene.promote("db-2").view("db-2", |view| view.reset = 2)
}

/// Where each gap begins.
fn gap_starts(scene: &mut Scene) -> Vec<String> {
    scene.status("orders").gaps.iter().map(|gap| gap.from_scn.clone()).collect()
}

#[test]
fn the_gap_begins_where_the_slowest_standby_stood_that_may_have_been_promoted() {
    // A third instance that has the new timeline may have been promoted first, and then switched over.
    for (reset_of_third, begins) in [(1, 50), (2, 20)] {
        let mut scene = with_orders(Scene::new(&[Primary, Standby, Standby]), json!({}));
        for (instance, reached) in [("db-1", 60), ("db-2", 50), ("db-3", 20)] {
            scene.view(instance, |view| view.scn = scn_after(reached));
        }
        fail_over_to_db_2(&mut scene).view("db-3", |view| view.reset = reset_of_third);
        assert_eq!(gap_starts(&mut scene), [scn_after(begins).to_string()]);
    }
}

#[test]
fn the_gap_begins_where_the_standby_stood_when_it_last_had_a_link() {
    let mut scene = with_orders(Scene::new(&[Primary, Standby]), json!({}));
    scene.later(20).play().view("db-2", |view| view.link = Link::Broken).later(20);
    assert_eq!(gap_starts(fail_over_to_db_2(&mut scene)), [scn_after(20).to_string()]);
}

#[test]
fn a_primary_that_comes_back_on_a_new_timeline_leaves_a_gap() {
    let mut scene = with_orders(Scene::new(&[Primary, Standby]), json!({}));
    scene.view("db-1", |view| (view.reset, view.startup) = (2, "second".into()));
    assert_eq!(scene.reason("orders", "Complete"), "GapsOpen");
}

#[test]
fn a_switchover_leaves_no_gap_unless_the_old_primary_or_a_third_instance_has_restarted() {
    for (restarted, complete) in [("db-1", "GapsOpen"), ("db-2", "NoGaps"), ("db-3", "GapsOpen")] {
        let mut scene = with_orders(Scene::new(&[Primary, Standby, Standby]), json!({}));
        scene.promote("db-2").view("db", |view| view.reset = 2).view(restarted, |view| view.startup = "second".into());
        assert_eq!(scene.reason("orders", "Complete"), complete, "{restarted}");
    }
}

#[test]
fn a_switchover_of_clusters_leaves_no_gap_though_a_member_of_each_has_restarted() {
    let mut scene = with_orders(Scene::new(&[Primary, Primary, Standby, Standby]), json!({}));
    scene.promote("db-3").view("db-4", |view| (view.role, view.link) = (Primary, Link::NotNeeded));
    scene.view("db", |view| view.reset = 2);
    for member in ["db-2", "db-4"] {
        scene.view(member, |view| view.startup = "second".into());
    }
    assert_eq!(scene.reason("orders", "Complete"), "NoGaps");
}

#[test]
fn our_own_switchover_leaves_no_gap_even_if_its_maintenance_is_gone_before_the_answer() {
    let mut scene = with_orders(Scene::new(&[Primary, Standby]), json!({}));
    scene.slow = Some(StepKind::Switchover);
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true})).given();
    scene.strip("m").release().view("db", |view| view.reset = 2).down("db-1");
    assert_eq!(scene.after(10).reason("orders", "Complete"), "NoGaps");
}

#[test]
fn a_stop_that_a_failover_undid_is_not_called_a_drop() {
    let mut scene = with_orders(Scene::new(&[Primary, Standby]), json!({}));
    let before_the_stop = scene.down("db-2");
    scene.apply("orders", json!({"state": "Stopped"})).given();
    fail_over_to_db_2(scene.up("db-2", before_the_stop)).apply("orders", json!({"state": "Running"})).play();
    assert!(scene.text.contains("the database's roles have changed"), "{}", scene.text);
    assert!(!scene.text.contains("DROP"), "{}", scene.text);
}

#[test]
fn a_restart_of_a_standby_is_noticed_while_there_is_no_primary() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({"placement": {"role": "Standby"}})).given();
    // It is started again by hand, and the operator cannot yet read the standby.
    scene.apply("orders", json!({"suspend": true})).by_hand("db-2", "ORDERS", [STOP]).play();
    let standby = scene.by_hand("db-2", "ORDERS", [Call::Start]).down("db-2");
    let primary = scene.given().down("db-1");
    scene.up("db-2", standby).play().view("db-2", |view| view.startup = "second".into()).play();
    scene.up("db-1", primary).apply("orders", json!({"suspend": false})).play();
    assert!(scene.text.contains("db-2 has restarted"), "{}", scene.text);
}

#[test]
fn shared_positions_are_recorded_only_while_there_is_a_stream() {
    let recorded = |scene: &mut Scene| scene.play().ledger().shared.keys().cloned().collect::<Vec<_>>();
    assert!(recorded(&mut Scene::standby()).is_empty());

    let mut scene = with_orders(Scene::new(&[Primary, Standby, Standby]), json!({}));
    assert_eq!(recorded(&mut scene), ["db-1", "db-2", "db-3"]);
    let listed = ["db-1", "db-2"].map(|name| json!({"name": name, "host": format!("{name}.example.com")}));
    assert_eq!(recorded(scene.configure(json!({"instances": listed}))), ["db-1", "db-2"]);
    assert!(recorded(scene.delete("orders")).is_empty());
}

#[test]
fn two_clusters_that_are_both_primary_are_not_taken_for_one() {
    // One cluster has one timeline, and no instance number twice.
    for (other, reset, advice) in [("db-3", 1, "shut down one of them"), ("db-4", 2, "shut down db-1")] {
        let mut scene = Scene::new(&[Primary, Primary, Standby, Standby]);
        scene.down("db-2");
        scene.view(other, |view| (view.role, view.link, view.reset) = (Primary, Link::NotNeeded, reset));
        let Condition { reason, message, .. } = ready_condition(&mut scene, "prod");
        assert_eq!(reason, "TwoPrimaries");
        assert!(message.contains(advice), "{message}");
    }
}
