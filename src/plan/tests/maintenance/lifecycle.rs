//! Switchover, Failover and Shutdown, each from its start to its end.

use Role::{Primary, Standby};

use super::*;
use crate::{
    plan::{
        ledger::{Epoch, Intended, Intent},
        step::Subject,
    },
    yashan::{
        error::{Class, DbError},
        names::ServerName,
    },
};

fn orders_and_reports() -> Scene {
    let mut scene = Scene::standby();
    scene
        .apply("orders", with_pod(json!({})))
        .apply("reports", json!({"placement": {"role": "PreferStandby"}}))
        .given();
    scene
}

fn shutdown_with_unmanaged(instances: &[&str], unmanaged: &str) -> Value {
    json!({"operation": "Shutdown", "instances": instances, "unmanagedServices": unmanaged})
}

#[test]
fn a_switchover_stops_switches_and_resumes() {
    golden!(orders_and_reports().maintain("m", switchover("db-2", true)));
}

#[test]
fn a_new_primary_that_is_read_before_our_switchover_has_its_answer_is_judged_by_that_answer() {
    for works in [true, false] {
        let mut scene = orders_and_reports();
        scene.slow = Some(StepKind::Switchover);
        scene.maintain("m", switchover("db-2", true)).given().down("db-1");
        scene.promote("db-2").view("db-2", |view| view.reset += 1).given();
        if !works {
            scene.fail(StepKind::Switchover, DbError::new(Class::Other, "the primary has gone"));
        }
        let status = &scene.release().given().after(5).given().world.resources[0].status;
        assert_eq!(crate::api::condition(&status.conditions, "RedoIntact").is_none(), works);
    }
}

#[test]
fn statuses_wait_a_moment_for_a_switchover_of_ours() {
    golden!(
        orders_and_reports()
            .pod("orders-capture", |pod| pod.grace = Some(seconds(30)))
            .maintain("m", switchover("db-2", true))
            .after(1)
    );
}

#[test]
fn a_person_switches_over_and_the_old_primary_is_waited_for() {
    let mut scene = orders_and_reports();
    scene
        .maintain("m", switchover("db-2", false))
        .then("the roles change")
        .view("db-2", |view| view.changing = true)
        .then("db-1 stays away")
        .down("db-1");
    golden!(scene.promote("db-2").view("db-2", |view| view.changing = false).after(29).after(1));
}

#[test]
fn a_role_change_times_out_drained_or_not() {
    let mut scene = orders_and_reports();
    scene.maintain("drained", switchover("db-2", false)).given().after(1799).after(1).play();
    golden!(scene.unmanaged("db-1", "THEIRS").maintain("blocked", switchover("db-2", false)).after(1800));
}

#[test]
fn a_refused_switchover_resumes_and_one_with_no_answer_is_waited_for() {
    let mut scene = orders_and_reports();
    scene
        .fail(StepKind::Switchover, yas(2484, "arbiter"))
        .maintain("refused", switchover("db-2", true))
        .after(1)
        .then("another");
    scene.fail(StepKind::Switchover, yas(406, "connection lost")).maintain("silent", switchover("db-2", true)).after(1);
    golden!(scene.delete("silent").after(2));
}

#[test]
fn what_is_known_to_fail_stops_nothing() {
    let mut scene = orders_and_reports();
    scene.maintain("typo", json!({"operation": "Switchover", "promote": "db-9"}));
    scene.maintain("idle", json!({"operation": "Switchover", "promote": "db-1"})).then("a wrong password");
    let mut own = switchover("db-2", true);
    own["credentialsSecret"] = json!({"name": "dba"});
    scene.world.secrets.insert(login("dba"), Err("it does not exist".into()));
    scene.maintain("login", own).play().world.secrets.remove(&login("dba"));
    scene.fail(StepKind::Login, yas(2143, "wrong password")).then("archives");
    scene
        .view("db-1", |view| view.archives = Ok(archives(0..4)))
        .view("db-2", |view| view.archives = Ok(archives(3..4)));
    scene.maintain("logs", switchover("db-2", true)).then("a link").view("db-2", |view| view.link = Link::Broken);
    golden!(scene.maintain("link", switchover("db-2", true)));
}

#[test]
fn the_statement_goes_to_the_master_of_the_standby_cluster() {
    let mut scene = Scene::new(&[Primary, Primary, Standby, Standby]);
    let spec =
        json!({"operation": "Switchover", "promote": "db-4", "execute": true, "credentialsSecret": {"name": "dba"}});
    let master = scene.down("db-3");
    scene.maintain("early", spec.clone()).then("its master is back").up("db-3", master);
    golden!(scene.fail(StepKind::Switchover, yas(2415, "one is under way")).maintain("m", spec).after(0));
}

#[test]
fn role_changes_queue_and_a_deleted_one_lets_the_services_resume() {
    let mut scene = orders_and_reports();
    scene
        .maintain("first", switchover("db-2", false))
        .given()
        .after(1)
        .maintain("second", failover())
        .maintain("third", switchover("db-2", false));
    golden!(scene.then("the first is deleted").delete("first"));
}

#[test]
fn a_finished_maintenance_never_acts_again() {
    let mut scene = orders_and_reports();
    for (name, phase) in [("done", "Completed"), ("failed", "Failed")] {
        scene.maintain(name, switchover("db-2", true)).annotate(name, crate::api::FINISHED, phase);
    }
    scene.maintain("restored", switchover("db-2", true));
    std::sync::Arc::make_mut(scene.world.maintenances.last_mut().unwrap()).status.phase =
        Some(crate::api::Phase::Failed);
    golden!(scene);
}

#[test]
fn a_failover_stops_what_it_can_names_the_rest_and_finishes_on_the_new_primary() {
    let mut scene = orders_and_reports();
    let standby = scene.down("db-2");
    scene.apply("unheard", json!({})).given().up("db-2", standby).down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken).maintain("m", failover()).then("db-2 restarts");
    scene.view("db-2", |view| view.startup = "second".into()).then("db-2 is promoted");
    golden!(scene.promote("db-2").view("db-2", |view| view.reset = 2));
}

#[test]
fn a_forced_stop_with_no_answer_is_made_again_and_renewed_afterwards() {
    let mut scene = orders_and_reports();
    let primary = scene.down("db-1");
    scene.view("db-2", |view| view.link = Link::Broken).fail(call(Procedure::Stop), yas(406, "connection lost"));
    scene.fail(call(Procedure::Stop), yas(2731, "not started")).maintain("m", failover()).after(3);
    golden!(scene.then("called off").delete("m").up("db-1", primary).promote("db-1").after(1));
}

#[test]
fn a_shutdown_of_the_standby_moves_what_may_move_and_one_of_the_primary_stops_all() {
    let mut scene = orders_and_reports();
    scene.maintain("standby", shutdown_with_unmanaged(&["db-2"], "Block")).then("that ends").delete("standby");
    scene.apply("late", json!({"placement": {"role": "Standby"}})).then("the primary");
    golden!(scene.maintain("primary", shutdown_with_unmanaged(&["db-1"], "Block")).apply("new", json!({})));
}

#[test]
fn a_service_that_is_not_ours_blocks_or_is_ignored_or_is_stopped_and_started_again() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-2", "THEIRS").given();
    for policy in ["Block", "Ignore", "Stop"] {
        scene.then(policy).maintain("m", shutdown_with_unmanaged(&[], policy)).then("deleted").delete("m");
    }
    golden!(scene);
}

#[test]
fn a_suspended_service_or_database_blocks_a_drain() {
    let mut scene = orders_and_reports();
    scene.apply("orders", json!({"suspend": true})).given().maintain("m", switchover("db-2", true)).after(1);
    scene
        .then("it is suspended again in the middle of the drain")
        .pod("orders-capture", |pod| pod.grace = Some(seconds(30)));
    scene.apply("orders", json!({"suspend": false})).play().apply("orders", json!({"suspend": true})).after(1);
    scene.configure(json!({"suspend": true})).by_hand("db-1", "ORDERS", [STOP]).then("its pod goes").world.pods.clear();
    golden!(scene);
}

#[test]
fn drained_stays_while_the_database_is_down_and_goes_when_it_cannot_be_read() {
    let mut scene = orders_and_reports();
    scene.maintain("m", shutdown_with_unmanaged(&[], "Block")).given();
    let primary = scene.down("db-1");
    scene.maintain("second", shutdown_with_unmanaged(&["db-2"], "Block")).then("a standby shows a start");
    scene.by_hand("db-2", "REPORTS", [Call::Start]).then("all is back").up("db-1", primary).by_hand(
        "db-2",
        "REPORTS",
        [STOP],
    );
    golden!(
        scene.then("the primary's list is closed").view("db-1", |view| view.services = Err(yas(2012, "no such view")))
    );
}

#[test]
fn a_new_leader_waits_for_a_start_of_the_last_one() {
    let mut scene = orders_and_reports();
    scene.fail(call(Procedure::Start), yas(406, "connection lost")).by_hand("db-2", "REPORTS", [STOP]).given();
    golden!(scene.restart().maintain("m", shutdown_with_unmanaged(&[], "Block")).after(3));
}

#[test]
fn with_no_way_to_save_a_maintenance_says_why_nothing_resumes_and_does_not_complete() {
    let mut scene = orders_and_reports();
    scene.maintain("m", switchover("db-2", false)).given().world.storage.failure = Some("it cannot be written".into());
    scene.promote("db-2").after(600).then("it can be written").world.storage.failure = None;
    golden!(scene.after(1));
}

#[test]
fn with_no_way_to_save_drained_is_withdrawn_and_nothing_is_done() {
    let mut scene = orders_and_reports();
    scene.maintain("m", shutdown_with_unmanaged(&[], "Block")).given().world.storage.failure =
        Some("it cannot be written".into());
    scene.by_hand("db-1", "ORDERS", [Call::Start]);
    assert!(scene.plan().reports[0].withdraws);
    golden!(scene.apply("new", json!({})).maintain("next", failover()));
}

#[test]
fn a_person_is_told_what_is_wrong_with_the_standby() {
    let mut scene = Scene::standby();
    scene
        .maintain("m", switchover("db-2", false))
        .maintain("patch", shutdown_with_unmanaged(&["db-2"], "Block"))
        .then("its link is unknown");
    scene.view("db-2", |view| view.link = Link::Unknown(yas(2012, "no such view"))).then("it is down").down("db-2");
    golden!(scene);
}

#[test]
fn a_switchover_of_ours_waits_for_a_standby_that_has_gone() {
    let mut scene = orders_and_reports();
    scene.slow = Some(call(Procedure::Stop));
    scene.maintain("m", switchover("db-2", true)).given().down("db-2");
    golden!(scene.release());
}

#[test]
fn a_service_whose_place_is_not_known_is_in_the_way_unless_it_is_on_no_listed_instance() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "THEIRS").row("db", "THEIRS", |row| row.node_id = "9-9".into()).given();
    scene
        .maintain("one", shutdown_with_unmanaged(&["db-2"], "Stop"))
        .then("every instance")
        .maintain("all", shutdown_with_unmanaged(&[], "Stop"));
    golden!(scene.then("that ends").delete("all").then("the first ends").delete("one"));
}

#[test]
fn with_no_primary_a_failover_is_blocked_only_by_what_could_be_stopped() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "FAR").unmanaged("db-1", "NOWHERE").row("db", "NOWHERE", |row| row.node_id = "9-9".into());
    scene.given().world.views.insert("db-1".into(), Err(yas(2012, "no such view")));
    golden!(scene.maintain("m", failover()).then("one starts on the standby").unmanaged("db-2", "NEAR"));
}

#[test]
fn with_no_primary_a_connected_standby_gets_a_stop_once_it_has_replayed() {
    let mut scene = Scene::standby();
    scene.play().down("db-1");
    scene.unmanaged("db-2", "THEIRS").view("db-2", |view| view.link = Link::Connected(seconds(8)));
    golden!(
        scene.maintain("m", json!({"operation": "Failover", "promote": "db-2", "unmanagedServices": "Stop"})).after(3)
    );
}

#[test]
fn a_service_with_no_resource_starts_again_once_its_standby_has_replayed_the_stop() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-2", "THEIRS").maintain("m", shutdown_with_unmanaged(&[], "Stop")).given();
    golden!(scene.view("db-2", |view| view.link = Link::Connected(seconds(4))).delete("m").after(4));
}

#[test]
fn with_the_primary_down_a_start_that_is_ignored_leaves_drained_alone_and_one_of_ours_does_not() {
    let mut scene = orders_and_reports();
    scene.unmanaged("db-2", "THEIRS").maintain("m", shutdown_with_unmanaged(&[], "Ignore")).given().down("db-1");
    golden!(scene.then("ours").by_hand("db-2", "REPORTS", [Call::Start]));
}

#[test]
fn after_an_upgrade_a_drain_waits_for_calls_that_format_1_did_not_record() {
    let mut scene = orders_and_reports();
    let unrecorded = |scene: &mut Scene| {
        let epoch = Epoch { role: Primary, reset: 1, startup: String::new() };
        let intent = Intent { call: Intended::Unrecorded, instance: String::new(), epoch };
        scene.restart().ledger().intents.insert(Subject::Service(ServerName("ORDERS".into())), intent);
    };
    unrecorded(scene.apply("orders", json!({"state": "Stopped"})).given());
    unrecorded(
        scene.maintain("m", shutdown_with_unmanaged(&[], "Block")).after(3).then("once it is drained, it stays so"),
    );
    golden!(scene);
}

#[test]
fn without_its_ledger_a_maintenance_takes_drained_back_and_a_completed_one_stays_so() {
    let mut scene = orders_and_reports();
    scene
        .maintain("deleted", shutdown_with_unmanaged(&[], "Block"))
        .maintain("kept", shutdown_with_unmanaged(&[], "Block"))
        .given();
    scene.maintain("done", switchover("db-2", true)).world.ledger = Err("it is garbled".into());
    std::sync::Arc::make_mut(scene.world.maintenances.last_mut().unwrap()).status.phase =
        Some(crate::api::Phase::Completed);
    scene.delete("deleted");
    let reports = scene.plan().reports.into_iter().filter(|it| it.object.kind == Kind::Maintenance);
    let phases: Vec<_> = reports.map(|it| (it.withdraws, json!(it.status)["phase"].take())).collect();
    assert_eq!(json!(phases), json!([[true, "Resuming"], [true, "Pending"], [false, "Completed"]]));
}

#[test]
fn a_blocked_switchover_stops_nothing_lets_a_failover_pass_and_goes_on_by_itself() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).unmanaged("db-1", "THEIRS").given();
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2"}));
    scene.then("a new service starts meanwhile").apply("new", json!({})).given();
    scene
        .maintain("f", json!({"operation": "Failover", "promote": "db-2"}))
        .then("the failover is called off")
        .delete("f");
    golden!(scene.then("theirs is stopped").by_hand("db-1", "THEIRS", [STOP]));
}

#[test]
fn a_switchover_waits_for_its_privilege_and_times_out_with_nothing_stopped() {
    let mut scene = Scene::standby();
    let lack = || DbError { grants: vec!["ALTER DATABASE".into()], ..DbError::new(Class::Privilege, "it is lacking") };
    scene.apply("orders", json!({})).given().fail(StepKind::Login, lack()).fail(StepKind::Login, lack());
    scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "execute": true, "timeout": "5s"}));
    golden!(scene.after(2).after(3));
}

#[test]
fn an_orphan_that_gets_a_suspended_resource_during_a_switchover_is_not_started() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).play().strip("orders").maintain("m", switchover("db-2", false)).given();
    golden!(scene.apply("orders", json!({"suspend": true})).play().promote("db-2").after(1));
}
