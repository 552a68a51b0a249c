//! Where a service runs, by role, lag and load, when it moves, and when its start is in doubt.

use Role::{Primary, Standby};

use super::*;

fn placed(mut scene: Scene, placement: Value) -> Scene {
    scene.apply("orders", with_pod(json!({"placement": placement}))).given();
    scene
}

fn on_standby() -> Scene {
    placed(Scene::standby(), json!({"role": "PreferStandby"}))
}

fn role_with_short_lag(role: &str) -> Value {
    json!({"placement": {"role": role, "maxLag": "1s"}})
}

#[test]
fn new_services_spread_over_the_instances_of_a_cluster() {
    let mut scene = Scene::new(&[Primary, Primary]);
    scene
        .unmanaged("db-1", "THEIRS")
        .apply("stopped", json!({}))
        .given()
        .apply("stopped", json!({"state": "Stopped"}))
        .given();
    ["a", "b", "c"].into_iter().for_each(|name| {
        scene.apply(name, json!({}));
    });
    golden!(scene);
}

#[test]
fn each_objection_to_an_instance_is_given() {
    let mut scene = Scene::new(&[Primary, Standby, Standby, Standby, Standby]);
    scene.view("db-2", |view| view.link = Link::Broken).view("db-3", |view| view.link = Link::Connected(seconds(31)));
    scene
        .view("db-4", |view| view.link = Link::Unknown(yas(2012, "no such view")))
        .view("db-5", |view| view.open = false);
    golden!(
        scene
            .apply("orders", json!({"placement": {"role": "Standby"}}))
            .apply("typo", json!({"placement": {"instance": "db-9"}}))
    );
}

#[test]
fn a_start_on_a_standby_waits_for_it_to_replay() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| view.link = Link::Connected(seconds(30)));
    golden!(scene.apply("orders", with_pod(json!({"placement": {"role": "Standby"}}))).after(29).after(1).after(30));
}

#[test]
fn an_edit_of_the_placement_moves_a_service_once_there_is_a_place() {
    let mut scene = placed(Scene::standby(), json!({}));
    scene.view("db-2", |view| view.link = Link::Broken).apply("orders", json!({"placement": {"role": "Standby"}}));
    scene.then("it only prefers a standby").apply("orders", json!({"placement": {"role": "PreferStandby"}}));
    scene
        .then("the standby is back")
        .promote("db-1")
        .then("primary")
        .apply("orders", json!({"placement": {"role": "Primary"}}));
    golden!(scene.then("it prefers a standby anew").apply("orders", json!({"placement": {"role": "PreferStandby"}})));
}

#[test]
fn a_service_does_not_move_to_an_instance_that_has_lost_its_archives() {
    let mut scene = placed(Scene::standby(), json!({}));
    scene
        .view("db-1", |view| view.archives = Ok(archives(0..4)))
        .view("db-2", |view| view.archives = Ok(archives(2..4)));
    scene
        .apply("orders", json!({"placement": {"role": "Standby"}}))
        .then("it lacks only one that is not needed, and the newest");
    golden!(scene.view("db-2", |view| view.archives = Ok(archives(1..3))));
}

#[test]
fn a_service_leaves_a_dead_standby_after_its_delay() {
    let mut scene = on_standby();
    scene.down("db-2");
    golden!(scene.after(29).after(1));
}

#[test]
fn a_service_on_a_cut_off_standby_is_stopped_with_force_and_then_on_the_primary() {
    golden!(on_standby().view("db-2", |view| view.link = Link::Broken).after(30));
}

#[test]
fn a_service_with_nowhere_to_go_keeps_its_pod() {
    let mut scene = placed(Scene::standby(), json!({"role": "Standby"}));
    golden!(scene.view("db-2", |view| view.link = Link::Broken).after(60));
}

#[test]
fn not_knowing_about_a_standby_moves_nothing() {
    let mut scene = on_standby();
    scene.view("db-2", |view| view.link = Link::Unknown(yas(2012, "no such view"))).after(60);
    scene.view("db-2", |view| view.services = Err(yas(2012, "no such view"))).after(60);
    scene.world.views.insert("db-2".into(), Err(crate::yashan::rows::unexpected("number", &"?")));
    golden!(scene.after(60));
}

#[test]
fn a_service_leaves_a_cluster_instance_only_when_its_peers_say_that_it_is_down() {
    let mut scene = placed(Scene::new(&[Primary, Primary]), json!({}));
    scene.down("db-1");
    scene.after(60).view("db-2", |view| view.open_peers = Err(yas(2012, "no such view"))).after(60);
    golden!(scene.view("db-2", |view| view.open_peers = Ok(vec![2])));
}

#[test]
fn a_start_is_renewed_after_a_restart_unless_a_client_has_attached() {
    let mut scene = placed(Scene::single(), json!({}));
    scene.view("db-1", |view| view.startup = "second".into()).then("again, with a client");
    golden!(
        scene
            .view("db-1", |view| view.startup = "third".into())
            .row("db-1", "ORDERS", |row| row.status = Status::Running)
    );
}

#[test]
fn a_switchover_renews_the_start_and_is_no_failover() {
    let mut scene = placed(Scene::standby(), json!({}));
    scene.view("db-1", |view| view.changing = true).then("it is over");
    golden!(scene.promote("db-2").view("db", |view| (view.changing, view.reset) = (false, 2)));
}

#[test]
fn each_failover_is_reported_until_it_is_acknowledged() {
    let mut scene = placed(Scene::standby(), json!({}));
    scene.row("db", "ORDERS", |row| row.applied = "50-0-1-0-0".into()).given().down("db-1");
    scene.promote("db-2").view("db-2", |view| view.reset = 2).after(60).then("another, and the position goes back");
    scene.view("db-2", |view| view.reset = 3).row("db-2", "ORDERS", |row| row.applied = "49-0-1-0-0".into());
    golden!(
        scene
            .after(60)
            .then("a third")
            .view("db-2", |view| view.reset = 4)
            .then("the first two are acknowledged")
            .annotate("orders", ACKNOWLEDGE, "2")
    );
}

#[test]
fn a_failover_to_a_standby_that_was_cut_off_has_lost_redo() {
    let mut scene = placed(Scene::standby(), json!({}));
    scene.view("db-2", |view| view.link = Link::Broken).given().restart().down("db-1");
    golden!(scene.promote("db-2").view("db-2", |view| view.reset = 2));
}

#[test]
fn a_drop_that_a_failover_undid_is_named_as_the_cause() {
    let mut scene = placed(Scene::standby(), json!({}));
    let before = scene.down("db-2");
    scene.delete("orders").given().down("db-1");
    golden!(scene.up("db-2", before).promote("db-2").view("db-2", |view| view.reset = 2).apply("orders", json!({})));
}

#[test]
fn a_start_scn_that_comes_too_late_for_a_service_is_named() {
    let mut scene = placed(Scene::single(), json!({}));
    scene.strip("orders").given().apply("orders", json!({"startScn": "4096", "verifyStart": false}));
    golden!(scene.then("raised").apply("orders", json!({"incarnation": 2, "connectUser": "cdc"})));
}

#[test]
fn an_earlier_incarnation_that_a_failover_brings_back_is_not_handed_over_and_does_not_leak() {
    let mut scene = placed(Scene::standby(), json!({}));
    let before = scene.down("db-2");
    scene.apply("orders", json!({"incarnation": 2})).given().down("db-1");
    scene
        .up("db-2", before)
        .promote("db-2")
        .view("db-2", |view| view.reset = 2)
        .then("raised again")
        .apply("orders", json!({"incarnation": 3}));
    golden!(scene.then("deleted").delete("orders"));
}

#[test]
fn a_service_that_was_moved_by_hand_gets_a_new_pod_or_is_moved_back() {
    let mut scene = placed(Scene::new(&[Primary, Primary, Standby, Standby]), json!({}));
    scene.by_hand("db-2", "ORDERS", [STOP, Call::Start]).then("to a standby").by_hand(
        "db-3",
        "ORDERS",
        [STOP, Call::Start],
    );
    golden!(scene.then("to an instance that is not listed").row("db", "ORDERS", |row| row.node_id = "9-9".into()));
}

#[test]
fn with_one_node_id_for_all_the_ledger_or_a_client_says_where_a_service_runs() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.settings.node_id, view.startup) = ("1-1".into(), "later".into()));
    scene.apply("orders", json!({"placement": {"role": "PreferStandby"}})).then("a client attaches to the other");
    golden!(scene.row("db-1", "ORDERS", |row| row.status = Status::Running));
}

#[test]
fn a_client_that_stays_through_a_switchover_spares_only_a_service_with_no_resource() {
    let mut scene = placed(Scene::standby(), json!({"instance": "db-1"}));
    scene.unmanaged("db-1", "THEIRS").given().promote("db-2");
    for name in ["ORDERS", "THEIRS"] {
        scene.row("db-1", name, |row| row.status = Status::Running);
    }
    golden!(scene.then("adopted").apply("theirs", json!({"adopt": true, "placement": {"instance": "db-1"}})));
}

#[test]
fn a_service_is_not_taken_from_an_instance_that_was_never_readable_but_from_one_that_is_not_listed() {
    let mut scene = placed(Scene::single(), json!({}));
    let instances = |count| {
        (1..=count)
            .map(|it| json!({"name": format!("db-{it}"), "host": format!("db-{it}.example.com"), "port": 1687 + it}))
            .collect::<Vec<_>>()
    };
    scene
        .configure(json!({"instances": instances(2)}))
        .world
        .views
        .insert("db-2".into(), Err(yas(2012, "no such view")));
    scene.row("db-1", "ORDERS", |row| row.node_id = "1-2".into());
    golden!(scene.then("it is taken off the list").configure(json!({"instances": instances(1)})));
}

#[test]
fn a_start_that_a_standby_has_not_shown_waits_while_its_link_is_unknown() {
    let mut scene = Scene::standby();
    scene.slow = Some(call(Procedure::Start));
    scene.apply("orders", with_pod(json!({"placement": {"role": "Standby"}}))).given();
    golden!(scene.view("db-2", |view| view.link = Link::Unknown(yas(2012, "no such view"))).release());
}

#[test]
fn a_service_starts_again_where_it_last_ran_though_another_instance_has_fewer_services() {
    let mut scene = Scene::new(&[Role::Primary, Role::Standby, Role::Standby]);
    scene.apply("orders", json!({"placement": {"role": "Standby"}})).given();
    let place = scene.status("orders").instance.clone().unwrap();
    scene.unmanaged(&place, "THEIRS").given().apply("orders", json!({"parameters": {"parallelism": 4}}));
    assert_eq!(scene.status("orders").instance, Some(place));
    assert!(scene.text.contains("START('ORDERS')"), "{}", scene.text);
}

#[test]
fn a_standby_that_has_never_answered_stalls_its_service_in_the_end_and_one_that_is_down_does_not() {
    for has_answered in [true, false] {
        let mut scene = Scene::standby();
        scene.down("db-2");
        if !has_answered {
            scene.ledger().instances.remove("db-2");
        }
        scene.apply("orders", json!({"placement": {"role": "Standby"}})).after(3600);
        assert_eq!(scene.reason("orders", "Ready"), "NoEligibleInstance");
        assert_eq!(scene.status("orders").says("Stalled"), !has_answered);
    }
}

#[test]
fn an_archive_is_not_called_lost_while_an_instance_that_may_have_it_cannot_be_read() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given();
    let standby = scene.down("db-2");
    let lose = |view: &mut crate::yashan::view::View| {
        view.archives = Ok(archives(1..3).iter().map(|file| Archive { deleted: true, ..*file }).collect());
    };
    scene.view("db", lose).after(10);
    assert_ne!(scene.reason("orders", "RetentionHealthy"), "LogGone");
    scene.up("db-2", standby).view("db", lose).after(10);
    assert_eq!(scene.reason("orders", "RetentionHealthy"), "LogGone");
}

#[test]
fn lag_decides_where_a_service_starts_and_never_moves_one() {
    let mut scene = Scene::standby();
    assert_runs_on(scene.apply("early", role_with_short_lag("PreferStandby")), "early", "db-2");
    scene
        .view("db-2", |view| view.link = Link::Connected(seconds(600)))
        .apply("strict", role_with_short_lag("Standby"));
    let waiting = assert_condition(&mut scene, "strict", "Ready False NoEligibleInstance");
    assert_says(&waiting, &["db-2 lags by more than placement.maxLag (1s)"]);
    assert_eq!(stored_status(&mut scene, "STRICT"), None);
    assert_runs_on(scene.apply("late", role_with_short_lag("PreferStandby")), "late", "db-1");

    scene.after(3600).play().view("db-2", |view| view.link = Link::Connected(seconds(0)));
    assert_runs_on(scene.after(3600), "strict", "db-2");
    assert!(!scene.text.contains("STOP"), "{}", scene.text);
}

#[test]
fn with_one_instance_prefer_standby_falls_back_and_the_others_say_why_not() {
    let mut scene = Scene::single();
    scene.apply("strict", role_with_short_lag("Standby")).apply("typo", json!({"placement": {"instance": "db-9"}}));
    assert_runs_on(scene.apply("reports", role_with_short_lag("PreferStandby")), "reports", "db-1");
    assert_says(&assert_condition(&mut scene, "strict", "Ready False NoEligibleInstance"), &["db-1 is primary"]);
    assert_says(&assert_stalled(&mut scene, "typo", "InvalidSpec"), &["db-9", "db-1"]);
    assert_eq!([stored_status(&mut scene, "STRICT"), stored_status(&mut scene, "TYPO")], [None, None]);
}

#[test]
fn a_stopped_service_is_no_load_and_none_moves_for_balance() {
    for roles in [&[Primary, Primary][..], &[Primary, Primary, Standby, Standby]] {
        let mut scene = Scene::new(roles);
        let mut names = vec!["a", "b", "c", "d"];
        for name in &names {
            scene.apply(name, json!({}));
        }
        names.retain(|name| scene.status(name).instance.as_deref() == Some("db-2"));
        assert_eq!(names.len(), 2);
        for name in names {
            scene.apply(name, json!({"state": "Stopped"})).after(60);
        }
        assert_runs_on(scene.apply("e", json!({})), "e", "db-2");
        let calls = calls(&mut scene);
        let count = |procedure| calls.iter().filter(|call| call.starts_with(procedure)).count();
        assert_eq!((count("START"), count("STOP")), (5, 2));
    }
}

#[test]
fn a_service_keeps_running_on_the_primary_while_the_standby_lacks_its_archives() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().view("db-1", |view| view.archives = Ok(archives(0..4)));
    scene.view("db-2", |view| view.archives = Ok(archives(2..4))).apply("orders", role_with_short_lag("Standby"));
    assert_says(
        &assert_stalled(&mut scene, "orders", "ArchivesMissing"),
        &["db-2 no longer has", "keeps running unchanged on db-1"],
    );
    assert_runs_on(scene.apply("orders", role_with_short_lag("PreferStandby")), "orders", "db-1");
    assert_eq!(calls(&mut scene), NO_CALLS);
}

#[test]
fn a_service_that_was_moved_against_its_placement_is_moved_back() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).given().restart().by_hand("db-2", "ORDERS", [STOP, Call::Start]);
    assert_runs_on(scene.after(5), "orders", "db-1");
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-2", "START ORDERS on db-1"]);
}

#[test]
fn no_service_is_placed_while_the_instances_are_different_databases() {
    let mut scene = Scene::standby();
    scene.view("db-2", |view| (view.role, view.link, view.database_id) = (Primary, Link::NotNeeded, "8".into()));
    scene.apply("orders", json!({}));
    for name in ["prod", "orders"] {
        assert_says(&assert_stalled(&mut scene, name, "MixedDatabases"), &["db-1 and db-2 are different databases"]);
    }
    assert_eq!(calls(&mut scene), NO_CALLS);
}
