//! Which cluster an instance belongs to while it cannot be read, and how its members share the services.

use super::*;
use Role::{Primary, Standby};

/// Makes just these instances primary.
fn make_primary(scene: &mut Scene, instances: &[&str]) {
    scene.promote(instances[0]);
    for instance in instances {
        scene.view(instance, |view| (view.role, view.link) = (Primary, Link::NotNeeded));
    }
}

fn role_on_record(scene: &mut Scene, instance: &str) -> Role {
    scene.play().ledger().instances[instance].role
}

#[test]
fn a_member_that_is_down_takes_the_role_of_its_own_cluster() {
    for (promoted, role) in [(&["db-3", "db-4"][..], Standby), (&["db-5"], Primary)] {
        let mut scene = Scene::new(&[Primary, Primary, Standby, Standby, Standby, Standby]);
        scene.down("db-6");
        assert_eq!(role_on_record(&mut scene, "db-6"), Standby);
        make_primary(&mut scene, promoted);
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
    make_primary(&mut scene, &["db-3", "db-4"]);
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
