//! The heartbeat, and how late a stream is.

use super::*;
use crate::yashan::names::TableName;

fn beat() -> TableName {
    "HR.STAFF".parse().unwrap()
}

fn beating() -> Scene {
    let mut scene = Scene::standby();
    scene.configure(json!({"heartbeat": {"table": "HR.STAFF"}})).given();
    scene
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
    scene.dictionary.logged =
        Ok(crate::yashan::dictionary::LogGroups { all: [beat()].into_iter().collect(), keys: Default::default() });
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

fn scope(scene: &Scene) -> Vec<String> {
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
        assert!(!scene.text.contains("STOP") && scope(&scene) == ["HR.STAFF", "SALES.ORDERS"], "{}", scene.text);
    }
}

#[test]
fn a_table_that_turns_out_to_be_an_applications_leaves_the_scope() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true})).given();
    scene.dictionary.heartbeat = Some((beat(), Err(yas(4243, "invalid identifier"))));
    assert_eq!(scope(scene.after(180).play()), ["SALES.ORDERS"]);
}

#[test]
fn a_table_that_is_changed_again_and_again_is_no_drift() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true}));
    for number in 0..6 {
        scene.after(1).configure(json!({"heartbeat": {"table": format!("HR.H{number}")}}));
    }
    assert_eq!(scope(scene.play()), ["HR.H5", "SALES.ORDERS"]);
}

#[test]
fn an_entry_that_a_schema_makes_needless_goes_before_the_start_also_if_the_heartbeat_table_is_unread() {
    let mut scene = beating();
    scene.apply("orders", json!({"heartbeat": true, "scope": {"tables": null, "schemas": ["HR"]}})).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::AddTables(tables(&["HR.STAFF"]))]).restart().world.dictionary = None;
    let steps: Vec<_> = scene.plan().jobs.into_iter().flat_map(|job| job.steps).map(|step| step.kind()).collect();
    assert!(steps.contains(&call(Procedure::DropTables)) && !steps.contains(&call(Procedure::Start)));
}
