//! Edits of a scope, and tables that come into a scope by themselves.

use super::*;
use crate::{
    api::{GapCause, condition},
    plan::step::{Manifest, Step},
    yashan::{dictionary::LogGroups, names::TableName},
};

fn schema(name: &str) -> Value {
    json!({"scope": {"tables": null, "schemas": [name]}})
}

/// Each finding as `Check OBJECT`, with a `!` in front if it blocks.
fn findings(scene: &mut Scene, name: &str) -> Vec<String> {
    let all = scene.status(name).findings.iter();
    all.map(|it| format!("{}{} {}", if it.blocking { "!" } else { "" }, it.check, it.object)).collect()
}

fn log_only(scene: &mut Scene, names: &[&str]) {
    scene.play().dictionary.logged = Ok(LogGroups { all: tables(names).tables, ..LogGroups::default() });
    scene.view("db", |view| view.logging = Logging::None).later(10);
}

#[test]
fn all_tables_can_be_narrowed_and_a_list_exchanged_without_ever_being_empty() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({"scope": {"tables": null, "allTables": true}}))).given();
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS"], "allTables": null}}));
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "STOP ADD_TABLES START");
    assert_eq!(stored_scope(&mut scene, "ORDERS"), tables(&["SALES.ORDERS"]));
    assert_says(&first_event_line(&mut scene, "ScopeChanged"), &["narrowing from all tables"]);

    scene.given().apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}}));
    assert_eq!(procedures_called(&mut scene, "ORDERS"), "STOP ADD_TABLES DROP_TABLES START");
    assert_eq!(stored_scope(&mut scene, "ORDERS"), tables(&["HR.STAFF"]));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn the_client_of_all_tables_gets_a_list_that_matches_every_name() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"scope": {"tables": null, "allTables": true}})).given().world.children.clear();
    let mut steps = scene.plan().jobs.into_iter().flat_map(|job| job.steps);
    let settings = steps.find_map(|step| match step {
        Step::Create(_, Manifest::ConfigMap(settings)) => settings.data,
        _ => None,
    });
    assert_eq!(settings.unwrap()["table.include.list"], ".*");
}

#[test]
fn an_edit_that_means_the_same_costs_no_call_no_pod_and_no_config_map() {
    let spec = |tables: &[&str], schemas: &[&str], size: Value| {
        let scope = json!({"tables": tables, "schemas": schemas});
        json!({"scope": scope, "parameters": {"txnLcrSpillThreshold": size}})
    };
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(spec(&["SALES.ORDERS", "SALES.ITEMS"], &["HR"], json!("64M"))));
    scene.apply("plain", json!({})).given();
    for (edit, default) in [
        (spec(&["sales.items", "sales.orders"], &["hr", "HR"], json!("64Mi")), json!("128Mi")),
        (
            spec(&[r#""SALES"."ORDERS""#, " Sales . Items ", "SALES.ORDERS"], &[r#""HR""#], json!(64 << 20)),
            json!(134_217_728),
        ),
    ] {
        let defaults = json!({"parameters": {"txnLcrSpillThreshold": default}, "placement": {"role": "Primary"}});
        scene.apply("orders", edit).apply("plain", defaults);
        assert_eq!([scene.reason("orders", "Ready"), scene.reason("plain", "Ready")], ["Running"; 2]);
        assert!(!scene.text.contains("job: "), "{}", scene.text);
    }
}

#[test]
fn once_a_service_exists_each_table_needs_logging_of_its_own() {
    let own_logging = |table| format!("ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS");
    let mut scene = Scene::single();
    log_only(&mut scene, &[]);
    assert_eq!(findings(scene.apply("orders", json!({})), "orders"), ["!SupplementalLogging SALES.ORDERS"]);
    assert_eq!(scene.status("orders").findings[0].sql, Some(own_logging("SALES.ORDERS")));
    log_only(&mut scene, &["SALES.ORDERS"]);
    assert_eq!(scene.reason("orders", "Ready"), "Running");

    scene.apply("sales", schema("SALES"));
    let expected = ["!DatabaseLogging SALES", "!FutureTables SALES", "!SupplementalLogging SALES.ITEMS"];
    assert_eq!(findings(&mut scene, "sales"), expected);
    assert_eq!(scene.status("sales").findings[0].sql, Some(own_logging("SALES.ITEMS")));
    assert_says(&assert_stalled(&mut scene, "sales", "PreflightFailed"), &["cannot be enabled while a service exists"]);

    log_only(&mut scene, &["SALES.ORDERS", "SALES.ITEMS"]);
    assert_eq!(findings(&mut scene, "sales"), ["!FutureTables SALES"]);
    assert_eq!(procedures_called(&mut scene, "SALES"), "");
    assert_eq!(scene.apply("sales", json!({"allowFindings": ["FutureTables"]})).reason("sales", "Ready"), "Running");
}

#[test]
fn a_noorder_sequence_matters_only_on_a_cluster() {
    let cluster = Scene::new(&[Role::Primary, Role::Primary]);
    for (mut scene, expected) in [(Scene::single(), &[][..]), (cluster, &["SequenceOrder SALES.LOOSE"])] {
        scene.dictionary.unordered_sequences = Ok(tables(&["SALES.LOOSE", "HR.ELSEWHERE"]).tables);
        assert_eq!(findings(scene.later(10).apply("sales", schema("SALES")), "sales"), expected);
        assert_eq!(scene.reason("sales", "Ready"), "Running");
    }
}

#[test]
fn many_new_tables_without_logging_are_reported_in_short_and_stop_nothing() {
    let mut scene = Scene::single();
    log_only(&mut scene, &["HR.STAFF"]);
    scene.apply("hr", with_pod(schema("HR"))).apply("hr", json!({"allowFindings": ["FutureTables"]}));
    assert!(scene.given().status("hr").says("TablesCapturable"));

    let catalogue = scene.dictionary.tables.as_mut().unwrap();
    catalogue.names.extend((0..300).map(|number| format!("HR.T{number:03}").parse::<TableName>().unwrap()));
    let status = scene.later(10).status("hr");
    let capturable = condition(&status.conditions, "TablesCapturable").unwrap();
    assert_eq!((capturable.status.as_str(), capturable.reason.as_str()), ("False", "NotCapturable"));
    assert_says(&capturable.message, &["300 table(s) in HR", "1 of 301 findings"]);
    assert_eq!((status.findings.len(), status.finding_count), (20, Some(302)));
    let gap = &status.gaps[0];
    assert_eq!(gap.cause, GapCause::TableNotCaptured);
    assert_eq!((gap.tables.len(), gap.more_tables, &gap.to_scn), (10, Some(290), &None));
    assert!(status.says("Ready"));
    assert!(!scene.text.contains("job: "), "{}", scene.text);
}

#[test]
fn an_edit_to_a_table_that_does_not_exist_removes_nothing() {
    let mut scene = Scene::single();
    golden!(scene.apply("orders", json!({})).given().apply("orders", json!({"scope": {"tables": ["SALES.ORDRES"]}})));
}
