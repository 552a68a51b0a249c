//! The heartbeat: where and when it is written, what the conditions say of it, and how late a stream is.

use super::*;
use crate::{
    api::{Condition, condition},
    plan::step::Step,
    yashan::names::TableName,
};

/// How long a heartbeat may take to be acknowledged, with one heartbeat a minute.
const LIMIT: i64 = 243;

fn heartbeat_table() -> TableName {
    "HR.STAFF".parse().unwrap()
}

fn beating() -> Scene {
    let mut scene = Scene::standby();
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF"}})).given();
    scene
}

fn name_table(scene: &mut Scene) -> &mut Scene {
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF", "interval": "10s"}}))
}

fn heartbeat_condition(scene: &mut Scene) -> Option<&Condition> {
    condition(&scene.play().world.database.as_ref().unwrap().status.conditions, "HeartbeatHealthy")
}

/// The instance that the next pass writes a heartbeat on.
fn next_writer(scene: &Scene) -> Option<String> {
    scene.plan().jobs.into_iter().flat_map(|job| job.steps).find_map(|step| match step {
        Step::Beat { instance, .. } => Some(instance),
        _ => None,
    })
}

/// A heartbeat has just been written. The client has acknowledged up to `behind` seconds before that.
fn just_beaten(behind: i64, gets_heartbeats: bool) -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"heartbeat": gets_heartbeats})).later(1000);
    scene.row("db", "ORDERS", |row| row.applied = position_after(1000 - behind));
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF", "interval": "1m"}})).given();
    scene
}

fn is_late(scene: &mut Scene) -> bool {
    condition_of(scene, "orders", "UpToDate").status == "False"
}

#[test]
fn the_heartbeat_table_joins_a_list_and_leaves_it_again_but_narrows_nothing() {
    let mut scene = beating();
    scene.apply("all", json!({"heartbeat": true, "scope": {"tables": null, "allTables": true}}));
    scene.apply("schema", json!({"heartbeat": true, "scope": {"tables": null, "schemas": ["HR"]}}));
    scene.apply("named", json!({"heartbeat": true, "scope": {"tables": ["HR.STAFF"]}}));
    scene.apply("orders", json!({"heartbeat": true})).given();
    let scopes = scene.world.views["db-1"].as_ref().unwrap().rows();
    let scopes: Vec<Vec<_>> = scopes.map(|row| row.config.as_ref().unwrap().scope.names().collect()).collect();
    assert_eq!(scopes, [&[][..], &["HR.STAFF"], &["HR.STAFF", "SALES.ORDERS"], &["schema HR"]]);
    golden!(scene.configure(json!({"heartbeat": null})));
}

#[test]
fn a_heartbeat_table_that_is_not_ready_gets_its_sql_and_holds_no_service_back() {
    let mut scene = Scene::single();
    let missing: TableName = "OPS.BEAT".parse().unwrap();
    scene.apply("orders", json!({"heartbeat": true})).after(1).given();
    scene.dictionary.heartbeat = Some((missing.clone(), Err(yas(2012, "no such table"))));
    scene.fail(StepKind::Beat, yas(2012, "no such table")).configure(json!({"heartbeat": {"table": "OPS.BEAT"}}));
    scene.after(1).dictionary.tables.as_mut().unwrap().names.extend([missing.clone()]);
    for (heading, has_row) in [
        ("it exists", Err(yas(2012, "no such table"))),
        ("it is another table", Err(yas(4243, "invalid identifier"))),
        ("it is empty", Ok(false)),
    ] {
        scene.then(heading).dictionary.heartbeat = Some((missing.clone(), has_row));
        scene.annotate("prod", REFRESH, heading).after(1);
    }
    scene.then("all is well").dictionary.heartbeat = Some((missing, Ok(true)));
    golden!(scene.after(10));
}

#[test]
fn a_heartbeat_that_is_written_and_not_logged_is_not_healthy() {
    let mut scene = beating();
    scene.after(1).view("db", |view| view.logging = Logging::None).then("logged");
    scene.dictionary.logged = Ok(crate::yashan::dictionary::LogGroups {
        all: [heartbeat_table()].into_iter().collect(),
        keys: Default::default(),
    });
    golden!(scene.annotate("prod", REFRESH, "1"));
}

#[test]
fn a_refused_update_names_its_grant_and_a_locked_row_is_tried_less_and_less() {
    let mut scene = beating();
    scene.after(60).fail(StepKind::Beat, yas(2213, "insufficient privileges")).after(10).after(60);
    for pause in [60, 120, 240] {
        scene.fail(StepKind::Beat, yas(0, "no answer in 10s")).after(pause);
    }
    golden!(scene);
}

#[test]
fn a_stream_is_late_only_once_a_heartbeat_has_had_time_to_arrive() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true})).given();
    scene.row("db", "ORDERS", |row| (row.status, row.applied) = (Status::Running, position_after(5)));
    scene.then("suspended, for long").configure(json!({"suspend": true})).after(1000);
    scene.view("db", |view| view.scn = scn_after(1000)).then("resumed").configure(json!({"suspend": false}));
    scene.after(242).view("db", |view| view.scn = scn_after(1242)).after(1).then("stopped and started");
    scene.apply("orders", json!({"state": "Stopped"})).play().apply("orders", json!({"state": "Running"}));
    scene.then("a new leader").restart().then("it catches up");
    golden!(scene.row("db", "ORDERS", |row| row.applied = position_after(1240)));
}

#[test]
fn a_client_that_parses_and_acknowledges_nothing_shows_its_age() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().view("db", |view| view.scn = scn_after(135));
    scene.row("db", "ORDERS", |row| (row.status, row.capture_scn) = (Status::Running, Some(scn_after(135)))).given();
    let status = &scene.world.resources[0].status;
    assert_eq!((status.lag_seconds, status.acknowledged_age_seconds), (Some(0.0), Some(135)));
}

fn stored_names(scene: &Scene) -> Vec<String> {
    let row = scene.world.views["db-1"].as_ref().unwrap().rows().next().unwrap();
    row.config.as_ref().unwrap().scope.names().collect()
}

#[test]
fn a_wrong_name_stops_no_stream_and_puts_no_other_table_into_it() {
    let wrong = [
        ("SALES.ITEMS", yas(4243, "invalid identifier")),
        ("SALES.ITEMS", yas(2012, "no grant")),
        ("HR.TYPO", yas(2012, "no such table")),
    ];
    for (name, error) in wrong {
        let mut scene = beating();
        scene.apply("orders", json!({"heartbeat": true})).after(1).given();
        scene.dictionary.heartbeat = Some((name.parse().unwrap(), Err(error)));
        scene.configure(json!({"heartbeat": {"table": name}})).play();
        assert!(!scene.text.contains("STOP") && stored_names(&scene) == ["HR.STAFF", "SALES.ORDERS"], "{}", scene.text);
    }
}

#[test]
fn a_table_that_turns_out_to_be_an_applications_leaves_the_scope() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true})).given();
    scene.dictionary.heartbeat = Some((heartbeat_table(), Err(yas(4243, "invalid identifier"))));
    assert_eq!(stored_names(scene.after(180).play()), ["SALES.ORDERS"]);
}

#[test]
fn a_table_that_is_changed_again_and_again_is_no_drift() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true}));
    for number in 0..6 {
        scene.after(1).configure(json!({"heartbeat": {"table": format!("HR.H{number}")}}));
    }
    assert_eq!(stored_names(scene.play()), ["HR.H5", "SALES.ORDERS"]);
}

#[test]
fn an_entry_that_a_schema_makes_needless_goes_before_the_start_also_if_the_heartbeat_table_is_unread() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true, "scope": {"tables": null, "schemas": ["HR"]}})).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::AddTables(tables(&["HR.STAFF"]))]).restart().world.dictionary = None;
    let steps: Vec<_> = scene.plan().jobs.into_iter().flat_map(|job| job.steps).map(|step| step.kind()).collect();
    assert!(steps.contains(&call(Procedure::DropTables)) && !steps.contains(&call(Procedure::Start)));
}

#[test]
fn on_a_cluster_the_master_instance_takes_the_heartbeat() {
    for master in ["db-1", "db-2"] {
        let mut scene = Scene::new(&[Role::Primary, Role::Primary]);
        scene.view("db", |view| view.master = false).view(master, |view| view.master = true);
        assert_eq!(next_writer(name_table(&mut scene)).as_deref(), Some(master));
    }
}

#[test]
fn no_heartbeat_is_written_while_the_ledger_cannot_be_saved() {
    let mut scene = Scene::single();
    name_table(&mut scene).world.storage.failure = Some("it cannot be written".into());
    assert_eq!(next_writer(&scene), None);
    assert_eq!(heartbeat_condition(&mut scene).unwrap().reason, "HeartbeatPaused");
}

#[test]
fn no_heartbeat_is_written_on_a_primary_that_a_failover_has_left_behind() {
    let mut scene = Scene::standby();
    name_table(&mut scene).view("db-2", |view| view.reset = 2);
    assert_eq!(next_writer(&scene), None);
    assert_eq!(heartbeat_condition(&mut scene).unwrap().reason, "HeartbeatPaused");
}

#[test]
fn a_heartbeat_is_healthy_only_after_both_a_write_and_a_reading_of_the_dictionary() {
    for slow in [StepKind::Beat, StepKind::Dictionary] {
        let mut scene = Scene::single();
        scene.world.dictionary = None;
        scene.slow = Some(slow);
        assert_eq!(heartbeat_condition(name_table(&mut scene).after(1)), None, "{slow:?}");
        assert_eq!(heartbeat_condition(scene.release()).unwrap().reason, "Beating");
    }
}

#[test]
fn a_table_that_is_named_while_the_dictionary_is_read_gets_a_reading_of_its_own() {
    let mut scene = Scene::single();
    scene.slow = Some(StepKind::Dictionary);
    scene.apply("orders", json!({"heartbeat": true})).play();
    name_table(&mut scene).release().play();
    let row = scene.world.views["db-1"].as_ref().unwrap().rows().next().unwrap();
    let scope: Vec<_> = row.config.as_ref().unwrap().scope.names().collect();
    assert_eq!(scope, ["HR.STAFF", "SALES.ORDERS"]);
}

#[test]
fn only_an_update_that_gets_no_answer_is_blamed_on_a_lock() {
    for (error, why) in [
        (yas(0, "no answer in 10s"), "no answer in 10s; check whether another session has locked the row"),
        (yas(406, "connection lost"), "YAS-00406 connection lost"),
        (yas(1, "internal error"), "YAS-00001 internal error"),
    ] {
        let mut scene = Scene::single();
        name_table(&mut scene);
        for _ in 0..3 {
            scene.after(60).fail(StepKind::Beat, error.clone());
        }
        let message = format!("the UPDATE on db-1 fails: {why}. The streams continue");
        assert_eq!(heartbeat_condition(&mut scene).unwrap().message, message);
    }
}

/// The connection is lost whenever the heartbeat table is looked at.
fn with_unread_table() -> Scene {
    let mut scene = Scene::single();
    scene.dictionary.heartbeat = Some(("HR.STAFF".parse().unwrap(), Err(yas(406, "connection lost"))));
    name_table(&mut scene);
    scene
}

#[test]
fn a_lost_connection_is_no_finding_on_the_heartbeat_table() {
    assert_eq!(heartbeat_condition(&mut with_unread_table()).unwrap().reason, "Beating");
}

#[test]
fn a_service_waits_for_a_heartbeat_only_if_it_captures_the_table() {
    let spec = json!({"heartbeat": true});
    assert_eq!(name_table(&mut Scene::single()).apply("orders", spec.clone()).reason("orders", "UpToDate"), "Checking");
    assert_eq!(with_unread_table().apply("orders", spec).reason("orders", "UpToDate"), "NoHeartbeat");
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
