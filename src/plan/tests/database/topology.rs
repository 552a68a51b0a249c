//! How redo reaches a standby, when a standby is believed, and which cluster an instance belongs to.

use Role::{Primary, Standby};

use super::*;
use crate::{api::condition, yashan::view::Row};

const THROUGH_DB_3: &str = "db-4 gets its redo through db-3, and db-3 is disconnected from its primary";

/// What a new resource says that asks for this instance.
fn placed_on(scene: &mut Scene, instance: &str) -> (String, String) {
    let name = instance.replace('-', "");
    let status = scene.apply(&name, json!({"placement": {"instance": instance}})).status(&name);
    let ready = condition(&status.conditions, "Ready").unwrap();
    (ready.status.clone(), ready.message.clone())
}

fn assert_takes_a_service(scene: &mut Scene, instance: &str) {
    let (status, message) = placed_on(scene, instance);
    assert_eq!(status, "True", "{message}");
}

fn assert_takes_none(scene: &mut Scene, instance: &str, why: &str) {
    let (status, message) = placed_on(scene, instance);
    assert!(status == "False" && message.contains(why), "{message}");
}

fn role_on_record(scene: &mut Scene, instance: &str) -> Role {
    scene.play().ledger().instances[instance].role
}

#[test]
fn a_member_of_a_standby_cluster_has_the_link_of_its_own_master() {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby, Standby, Standby]);
    for member in ["db-4", "db-6"] {
        scene.view(member, |view| view.link = Link::Absent);
    }
    scene.view("db-3", |view| view.link = Link::Broken);
    assert_takes_none(&mut scene, "db-4", THROUGH_DB_3);
    assert_takes_a_service(&mut scene, "db-6");
}

#[test]
fn a_primary_cluster_and_its_standby_share_no_link_even_if_they_share_their_node_ids() {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby]);
    scene.view("db", |view| view.settings.node_id = format!("1-{}", view.number));
    scene.view("db-3", |view| (view.link, view.startup) = (Link::Broken, "later".into()));
    scene.view("db-4", |view| (view.link, view.startup) = (Link::Absent, "later".into()));
    assert_takes_none(&mut scene, "db-4", THROUGH_DB_3);
    assert_takes_a_service(&mut scene, "db-2");
}

#[test]
fn two_cascade_standbys_that_name_each_other_have_no_known_link() {
    let mut scene = Scene::new(&[Primary, Standby, Standby]);
    scene.view("db-2", |view| view.upstream = Some("1-3".into()));
    scene.view("db-3", |view| view.upstream = Some("1-2".into()));
    assert_takes_none(&mut scene, "db-2", "it is not known whether");
}

#[test]
fn no_pod_is_made_until_the_standby_itself_shows_this_start() {
    let earlier_states: [fn(&mut Row); 2] = [|row| row.status = Status::Stopped, |row| row.node_id = "1-1".into()];
    for earlier_state in earlier_states {
        let mut scene = Scene::standby();
        scene.slow = Some(call(Procedure::Start));
        scene.apply("orders", with_pod(json!({"placement": {"role": "Standby"}}))).release();
        scene.row("db-2", "ORDERS", earlier_state).after(5).play();
        assert!(scene.world.pods.is_empty(), "{}", scene.text);

        scene.row("db-2", "ORDERS", |row| (row.status, row.node_id) = (Status::Started, "1-2".into()));
        assert_eq!(scene.reason("orders", "Ready"), "Running");
    }
}

#[test]
fn redo_is_not_called_lost_if_the_promoted_standby_may_have_connected_again_unseen() {
    for (was_unseen, reason) in [(false, "RedoLost"), (true, "FailedOver")] {
        let mut scene = Scene::standby();
        scene.apply("orders", json!({})).given().view("db-2", |view| view.link = Link::Broken).given();
        if was_unseen {
            let standby = scene.down("db-2");
            scene.after(60).up("db-2", standby);
        }
        scene.down("db-1");
        scene.promote("db-2").view("db-2", |view| view.reset = 2);
        assert_eq!(scene.reason("orders", "RedoIntact"), reason);
    }
}

#[test]
fn a_team_that_may_use_only_standbys_waits_for_one_unless_the_database_has_none() {
    for (roles, reason) in [(&[Primary][..], "LimitExceeded"), (&[Primary, Standby], "NoEligibleInstance")] {
        let mut scene = Scene::new(roles);
        let tenant = json!({"namespaces": ["a"], "roles": ["Standby"]});
        scene.configure(json!({"allowedNamespaces": ["*"], "tenants": [tenant]}));
        scene.view("db-2", |view| view.link = Link::Broken);
        scene.apply("a/orders", json!({"placement": {"role": "PreferStandby"}}));
        assert_eq!(scene.reason("a/orders", "Ready"), reason);
    }
}

#[test]
fn a_member_that_is_down_takes_the_role_of_its_own_cluster() {
    for (promoted, role) in [(&["db-3", "db-4"][..], Standby), (&["db-5"], Primary)] {
        let mut scene = Scene::new(&[Primary, Primary, Standby, Standby, Standby, Standby]);
        scene.down("db-6");
        assert_eq!(role_on_record(&mut scene, "db-6"), Standby);
        promote_site(&mut scene, promoted);
        assert_eq!(role_on_record(&mut scene, "db-6"), role);
    }
}

#[test]
fn a_member_that_is_down_takes_no_role_from_one_that_is_not_open() {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby]);
    scene.down("db-4");
    scene.view("db-3", |view| (view.open, view.role) = (false, Primary));
    assert_eq!(role_on_record(&mut scene, "db-4"), Standby);
}

#[test]
fn a_failed_primary_is_not_taken_for_a_member_of_the_new_one_that_has_its_node_id() {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby]);
    scene.view("db", |view| view.settings.node_id = format!("1-{}", view.number));
    for standby in ["db-3", "db-4"] {
        scene.view(standby, |view| view.startup = "later".into());
    }
    scene.apply("orders", json!({})).given();
    assert_eq!(scene.status("orders").instance.as_deref(), Some("db-1"));

    scene.down("db-1");
    scene.down("db-2");
    promote_site(&mut scene, &["db-3", "db-4"]);
    scene.view("db", |view| view.reset = 2).after(60);
    assert_eq!(scene.status("orders").instance.as_deref(), Some("db-3"));
}

#[test]
fn a_start_that_is_under_way_counts_when_the_next_service_is_placed() {
    let mut scene = Scene::new(&[Primary, Primary]);
    scene.slow = Some(call(Procedure::Start));
    scene.apply("first", json!({})).play().apply("second", json!({})).release();
    assert_eq!(scene.status("first").instance.as_deref(), Some("db-1"));
    assert_eq!(scene.status("second").instance.as_deref(), Some("db-2"));
}
