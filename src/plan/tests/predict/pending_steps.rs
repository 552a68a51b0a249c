//! Changes that wait: what `status.pendingSteps` lists, that it comes true, and that a held edit goes on once it can.

use super::*;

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
fn assert_preview_comes_true(scene: &mut Scene, expected: &[(&str, &str)]) -> Vec<String> {
    let expected: Vec<_> = expected.iter().map(|(call, instance)| format!("{call} ORDERS on {instance}")).collect();
    let steps = scene.after(1).status("orders").pending_steps.clone();
    assert_eq!(pending_calls(scene), expected);
    assert!(!scene.text.contains("\n  create Pod") && calls(scene).is_empty(), "{}", scene.text);

    assert_condition(scene.apply("orders", json!({"suspend": false})), "orders", "Ready True Running");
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

fn pending_steps(scene: &mut Scene, name: &str) -> Vec<String> {
    scene.status(name).pending_steps.clone()
}

#[test]
fn the_preview_of_a_creation_comes_true() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({"suspend": true})));
    let expected = ["CREATE", "ADD_TABLES", "START", "TEST"].map(|call| (call, "db-1"));
    let steps = assert_preview_comes_true(&mut scene, &expected);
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
    let steps = assert_preview_comes_true(&mut scene, &expected);
    assert_eq!(steps[0], "delete Pod orders-capture");
    assert_says(&steps[1], &["STOP('ORDERS') on db-1: ", "add HR.STAFF, remove SALES.ORDERS, set PARALLELISM to 4"]);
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
    assert_preview_comes_true(on_standby().apply("orders", json!({"suspend": true, "incarnation": 2})), &expected);
}

#[test]
fn the_preview_of_a_deletion_has_the_drop_only_without_a_grace() {
    let mut scene = on_standby();
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1d"}}));
    scene.apply("orders", json!({"suspend": true})).delete("orders");
    assert_eq!(pending_calls(&mut scene), ["STOP ORDERS on db-2"]);

    let with_drop = ["STOP ORDERS on db-2", "DROP ORDERS on db-1"];
    assert_eq!(pending_calls(scene.configure(json!({"garbageCollection": {"deletionGrace": "0s"}}))), with_drop);
    assert_says(&assert_condition(&mut scene, "orders", "Ready False Suspended"), &["deletion waits"]);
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
    let service = listed_service(&mut scene, "ORDERS");
    assert_eq!((service.server_status.as_str(), service.held_archives.unwrap().bytes), ("STOPPED", 1 << 30));
    assert_eq!(calls(&mut scene), NO_CALLS);
    assert!(scene.configure(json!({"suspend": false})).status("orders").says("Started"));
}

#[test]
fn an_edit_to_a_table_without_logging_waits_for_its_sql_and_the_stream_runs_on() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).nologging(&["SALES.ITEMS"]).given();
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ITEMS"]}})).after(1);
    let held = assert_stalled(&mut scene, "orders", "PreflightFailed");
    assert_says(&held, &["keeps its old tables", "ALTER TABLE SALES.ITEMS LOGGING"]);
    assert_eq!((calls(&mut scene).len(), scene.world.pods.len()), (0, 1));

    assert_runs_on(scene.nologging(&[]).after(60), "orders", "db-1");
    assert_says(&scene.text, &["ADD_TABLES('ORDERS', 'SALES.ITEMS'", "DROP_TABLES('ORDERS', 'SALES.ORDERS'"]);
}

#[test]
fn a_step_that_waits_for_its_back_off_is_still_listed() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().slow = Some(call(Procedure::Stop));
    scene.apply("orders", json!({"state": "Stopped"})).given().apply("orders", json!({"suspend": true})).given();
    scene.fail(call(Procedure::Stop), yas(2736, "check failed")).release();
    let steps = pending_steps(&mut scene, "orders");
    assert!(steps.contains(&"DBMS_YSTREAM_ADM.STOP('ORDERS') on db-1: spec.state is Stopped".into()), "{steps:?}");
}

#[test]
fn thirty_steps_are_listed_and_the_rest_are_counted() {
    // This many of the longest names fit into one ADD_TABLES.
    const TABLES_PER_CALL: usize = 31;
    let steps_with = |calls: usize| {
        let schema = "S".repeat(64);
        let mut names: Vec<_> = (0..calls * TABLES_PER_CALL).map(|number| format!("{schema}.T{number:063}")).collect();
        names.push("SALES.ORDERS".into());
        let mut scene = Scene::single();
        scene.apply("orders", json!({"preflight": "Warn"})).given();
        pending_steps(scene.apply("orders", json!({"suspend": true, "scope": {"tables": names}})), "orders")
    };
    // The other three steps are STOP, START, and the new list in the ConfigMap.
    let all = steps_with(27);
    assert_eq!(all.len(), 30);
    assert!(!all[29].starts_with("and "), "{}", all[29]);
    assert_eq!(steps_with(28)[30..], ["and 1 more"]);
}

#[test]
fn an_adoption_is_not_called_a_move_because_the_resource_once_got_a_service_by_a_move() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    scene.apply("sales", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}})).given();
    scene.delete("orders").given().by_hand("db-1", "ORDERS", [STOP, Call::Drop]).unmanaged("db-1", "ORDERS").given();
    scene.apply("sales", json!({"suspend": true, "adopt": true, "incarnation": 2}));
    assert_eq!(pending_steps(&mut scene, "sales")[0], "adopt the existing service, at its position");
}

#[test]
fn a_preview_lists_thirty_steps_at_most() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    let many: Vec<_> = (0..3000).map(|number| format!("SALES.{number:T>60}")).collect();
    scene.dictionary.tables.as_mut().unwrap().names = many.iter().map(|name| name.parse().unwrap()).collect();
    scene.after(1).apply("orders", json!({"suspend": true, "scope": {"tables": many}})).play();
    let steps = &scene.world.resources[0].status.pending_steps;
    assert_eq!((steps.len(), steps[30].as_str()), (31, "and 24 more"));
}

#[test]
fn a_preview_is_empty_until_the_tables_are_checked() {
    let mut scene = Scene::single();
    scene.slow = Some(StepKind::Dictionary);
    golden!(scene.after(1).apply("orders", with_pod(json!({"suspend": true}))).after(1).release());
}
