//! Changes that wait: `status.pendingSteps` comes true, and a held edit goes on once it can.

use super::{outcome::*, *};

/// The package calls of a preview, in the form of [`calls`].
fn pending_calls(scene: &mut Scene) -> Vec<String> {
    let call = |step: &String| {
        let (procedure, rest) = step.strip_prefix("DBMS_YSTREAM_ADM.")?.split_once("('ORDERS'")?;
        Some(format!("{procedure} ORDERS on {}", rest.split_once(") on ")?.1.split(':').next()?))
    };
    scene.status("orders").pending_steps.iter().filter_map(call).collect()
}

/// Lifts the suspension, and checks that the preview has these calls and comes true. Returns the preview.
#[track_caller]
fn come_true(scene: &mut Scene, expected: &[(&str, &str)]) -> Vec<String> {
    let expected: Vec<_> = expected.iter().map(|(call, instance)| format!("{call} ORDERS on {instance}")).collect();
    let steps = scene.after(1).status("orders").pending_steps.clone();
    assert_eq!(pending_calls(scene), expected);
    assert!(!scene.text.contains("\n  create Pod") && calls(scene).is_empty(), "{}", scene.text);

    shows(scene.apply("orders", json!({"suspend": false})), "orders", "Ready True Running");
    assert!(scene.status("orders").pending_steps.is_empty());
    assert_eq!(take_calls(scene), expected);
    steps
}

fn on_standby() -> Scene {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({"placement": {"role": "Standby"}, "parameters": {"parallelism": 4}})));
    scene.given();
    scene
}

#[test]
fn the_preview_of_a_creation_comes_true() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({"suspend": true})));
    let expected = ["CREATE", "ADD_TABLES", "START", "TEST"].map(|call| (call, "db-1"));
    let steps = come_true(&mut scene, &expected);
    assert_eq!(steps[0], "DBMS_YSTREAM_ADM.CREATE('ORDERS', 'CDC', <the current SCN>) on db-1");
    assert!(steps.contains(&"create Pod orders-capture".into()), "{steps:#?}");
}

#[test]
fn the_preview_of_an_edit_comes_true() {
    let mut scene = Scene::standby();
    let edit = json!({
        "suspend": true,
        "scope": {"tables": ["HR.STAFF"]},
        "parameters": {"parallelism": 4},
        "placement": {"role": "Standby"},
    });
    scene.apply("orders", with_pod(json!({}))).given().apply("orders", edit);
    let expected = [
        ("STOP", "db-1"),
        ("ADD_TABLES", "db-1"),
        ("DROP_TABLES", "db-1"),
        ("SET_PARAMETER", "db-1"),
        ("START", "db-2"),
    ];
    let steps = come_true(&mut scene, &expected);
    assert_eq!(steps[0], "delete Pod orders-capture");
    says(&steps[1], &["STOP('ORDERS') on db-1: ", "add HR.STAFF, remove SALES.ORDERS, set PARALLELISM to 4"]);
    assert_eq!(steps[4], "DBMS_YSTREAM_ADM.SET_PARAMETER('ORDERS', 'PARALLELISM', '4') on db-1");
}

#[test]
fn the_preview_of_a_new_incarnation_comes_true() {
    let expected = [
        ("STOP", "db-2"),
        ("DROP", "db-1"),
        ("CREATE", "db-1"),
        ("ADD_TABLES", "db-1"),
        ("SET_PARAMETER", "db-1"),
        ("START", "db-2"),
        ("TEST", "db-2"),
    ];
    come_true(on_standby().apply("orders", json!({"suspend": true, "incarnation": 2})), &expected);
}

#[test]
fn the_preview_of_a_deletion_has_the_drop_only_without_a_grace() {
    let mut scene = on_standby();
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1d"}}));
    scene.apply("orders", json!({"suspend": true})).delete("orders");
    assert_eq!(pending_calls(&mut scene), ["STOP ORDERS on db-2"]);

    let with_drop = ["STOP ORDERS on db-2", "DROP ORDERS on db-1"];
    assert_eq!(pending_calls(scene.configure(json!({"garbageCollection": {"deletionGrace": "0s"}}))), with_drop);
    says(&shows(&mut scene, "orders", "Ready False Suspended"), &["deletion waits"]);
    assert_eq!(calls(&mut scene), NO_CALLS);
    assert!(!exists(scene.apply("orders", json!({"suspend": false})), "orders"));
    assert_eq!(calls(&mut scene), with_drop);
}

#[test]
fn a_suspended_database_repairs_nothing_and_keeps_reporting() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().configure(json!({"suspend": true}));
    let status = scene.status("orders");
    assert_eq!(status.phase.as_deref(), Some("Suspended"));
    assert!(status.says("Ready") && status.pending_steps.is_empty());

    scene.by_hand("db-1", "ORDERS", [STOP]).view("db", |view| view.archives = Ok(archives(0..1))).after(600);
    assert_eq!(scene.status("orders").pending_steps, ["DBMS_YSTREAM_ADM.START('ORDERS') on db-1"]);
    let service = listed(&mut scene, "ORDERS");
    assert_eq!((service.server_status.as_str(), service.held_archives.unwrap().bytes), ("STOPPED", 1 << 30));
    assert_eq!(calls(&mut scene), NO_CALLS);
    assert!(scene.configure(json!({"suspend": false})).status("orders").says("Started"));
}

#[test]
fn an_edit_to_a_table_without_logging_waits_for_its_sql_and_the_stream_runs_on() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).nologging(&["SALES.ITEMS"]).given();
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ITEMS"]}})).after(1);
    let held = stalled(&mut scene, "orders", "PreflightFailed");
    says(&held, &["keeps its old tables", "ALTER TABLE SALES.ITEMS LOGGING"]);
    assert_eq!((calls(&mut scene).len(), scene.world.pods.len()), (0, 1));

    runs_on(scene.nologging(&[]).after(60), "orders", "db-1");
    says(&scene.text, &["ADD_TABLES('ORDERS', 'SALES.ITEMS'", "DROP_TABLES('ORDERS', 'SALES.ORDERS'"]);
}
