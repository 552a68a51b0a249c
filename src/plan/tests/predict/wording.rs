//! What predictions and summaries print. No name and no message may change which lines they have.

use super::*;
use crate::{
    api::{Finding, condition},
    plan::{
        facts::preflight::summary,
        predict::{
            dry_run,
            plan_command::{Change, Effect, Verdict, effects},
        },
    },
};

/// What `kubectl ystream plan` says of an edit of the scene's one resource.
fn effect_of_edit(scene: &mut Scene, patch: Value) -> Effect {
    let stored = scene.stored();
    let edited = (*scene.apply("orders", patch).world.resources[0]).clone();
    let (mut effects, _) = effects(&stored, &Change { resources: vec![edited], ..Change::default() });
    assert_eq!(effects.len(), 1);
    effects.remove(0)
}

fn set_not_ready(scene: &mut Scene, reason: &str, message: &str) {
    let status = &mut std::sync::Arc::make_mut(&mut scene.world.resources[0]).status;
    let ready = status.conditions.iter_mut().find(|condition| condition.type_ == "Ready").unwrap();
    ready.status = "False".into();
    ready.reason = reason.into();
    ready.message = message.into();
}

#[test]
fn a_plan_shows_every_call_of_a_suspended_resource_whatever_its_tables_are_called() {
    let tables = ["SALES.ORDERS", r#"SALES."Customer Service Log""#];
    let effect = effect_of_edit(&mut streaming(), json!({"suspend": true, "scope": {"tables": tables}}));
    assert_eq!(effect.verdict, Verdict::Suspended);
    let add = r#"DBMS_YSTREAM_ADM.ADD_TABLES('ORDERS', 'SALES."Customer Service Log"', NULL) on db-1"#;
    assert!(effect.details.contains(&format!("without suspend it would: {add}")), "{:#?}", effect.details);
    // The edit also rewrites the ConfigMap, which is no step of the stream.
    assert!(effect.details.iter().all(|line| !line.contains("ConfigMap")), "{:#?}", effect.details);
}

#[test]
fn a_table_may_have_the_digits_of_any_scn_in_its_name() {
    let table = format!("SALES.T{}", i64::MAX);
    let effect = effect_of_edit(&mut streaming(), json!({"scope": {"tables": ["SALES.ORDERS", table]}}));
    let add = format!("DBMS_YSTREAM_ADM.ADD_TABLES('ORDERS', '{table}', NULL) on db-1");
    assert!(effect.steps.contains(&add), "{:#?}", effect.steps);
}

#[test]
fn a_plan_says_that_a_resource_is_not_ready_even_if_another_line_has_the_same_words() {
    let mut scene = streaming();
    set_not_ready(&mut scene, "CallFailed", "no backfill");
    let effect = effect_of_edit(&mut scene, json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}}));
    assert_eq!(
        effect.details,
        ["adds SALES.ITEMS, with no backfill", LOADING, "it is not Ready now (CallFailed): no backfill"]
    );
}

#[test]
fn a_plan_tells_a_restart_that_is_under_way_only_once() {
    let mut scene = streaming();
    scene.slow = Some(StepKind::Delete);
    scene.annotate("orders", crate::api::RESTART, "1").after(5).play();
    let ready = ready_condition(&mut scene, "orders");
    assert_eq!(ready.status, "False");
    let effect = effect_of_edit(&mut scene, json!({"deletionPolicy": "Retain"}));
    let telling = effect.details.iter().filter(|line| line.contains(&ready.message));
    assert_eq!(telling.collect::<Vec<_>>(), [&ready.message], "{:#?}", effect.details);
}

#[test]
fn a_dry_run_tells_each_fault_of_the_database_once() {
    let obstacles = |scene: &mut Scene| {
        let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": "db-2"});
        let maintenance = scene.play().object(Kind::Maintenance, "switch", spec);
        let stored = scene.stored();
        let ready = condition(&stored.database.as_ref().unwrap().status.conditions, "Ready").unwrap();
        assert_eq!(dry_run::of_maintenance(&stored, &maintenance).obstacles, std::slice::from_ref(&ready.message));
        ready.reason.clone()
    };
    // Both the rules and the status know of this fault.
    let mut restored = Scene::standby();
    restored.ledger().database_uid = "another".into();
    assert_eq!(obstacles(&mut restored), "TakeoverRequired");
    // Only the status knows of this one.
    assert_eq!(obstacles(Scene::standby().view("db-1", |view| view.abnormal = true)), "DatabaseAbnormal");
}

fn finding(check: &str, message: &str, sql: Option<String>) -> Finding {
    Finding { check: check.into(), object: String::new(), message: message.into(), sql, blocking: true }
}

#[test]
fn a_summary_of_several_findings_has_the_first_and_their_number_and_no_sql() {
    let sql = |table| Some(format!("ALTER TABLE {table} LOGGING"));
    let findings = ["A.B", "A.C"].map(|table| finding("NoLogging", &format!("{table} is NOLOGGING"), sql(table)));
    assert_eq!(summary(&findings[..1], 0), "A.B is NOLOGGING; run: ALTER TABLE A.B LOGGING");
    assert_eq!(
        summary(&findings, 2),
        "A.B is NOLOGGING (1 of 4 findings; kubectl ystream doctor shows all, with their fixes)"
    );
}
