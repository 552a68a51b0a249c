//! `scope.clientFilter`, and `allowFindings`.

use super::*;
use crate::plan::include_list::IncludeList;

fn sales(filter: Value) -> Value {
    with_pod(json!({"scope": {"tables": null, "schemas": ["SALES"], "clientFilter": filter}}))
}

fn with_odd_items() -> Scene {
    let mut scene = Scene::single();
    scene.dictionary.nologging = Ok(tables(&["SALES.ITEMS"]).tables);
    scene.after(1);
    scene
}

#[test]
fn a_table_that_is_left_out_gets_no_finding_and_no_gap() {
    let mut scene = with_odd_items();
    assert_eq!(scene.apply("orders", sales(json!(null))).reason("orders", "Ready"), "PreflightFailed");
    scene.after(1).apply("orders", sales(json!({"exclude": ["sales.it*"]}))).later(10);
    assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Complete")], ["Running", "NoGaps"]);
    assert_eq!(scene.status("orders").findings, []);
}

#[test]
fn an_edit_of_the_filter_replaces_the_pod_and_makes_no_call() {
    let mut scene = Scene::single();
    scene.apply("orders", sales(json!({"include": ["SALES.ORDERS", "SALES.ITEMS"]}))).given();
    scene.apply("orders", sales(json!({"include": ["sales.items", "SALES.ORDERS"]}))).then("narrowed");
    golden!(scene.apply("orders", sales(json!({"include": ["SALES.ORDER?"]}))));
}

#[test]
fn an_edit_of_the_filter_is_held_if_it_is_mistyped_or_brings_a_table_that_cannot_be_captured() {
    let mut scene = with_odd_items();
    scene.apply("orders", sales(json!({"include": ["SALES.ORD*"]}))).given();
    scene.apply("orders", sales(json!({"include": ["SALES.ODR*"]}))).then("everything is excluded");
    scene.apply("orders", sales(json!({"include": ["SALES.*"], "exclude": ["*.*"]}))).then("a mistyped exclusion");
    golden!(scene.apply("orders", sales(json!({"exclude": ["SALES.ITMES"]}))));
}

#[test]
fn leaving_a_broken_table_out_ends_its_gap() {
    let mut scene = Scene::single();
    scene.apply("orders", sales(json!(null))).later(10).dictionary.nologging = Ok(tables(&["SALES.ITEMS"]).tables);
    scene.play().apply("orders", sales(json!({"exclude": ["SALES.ITEMS"]}))).later(10);
    assert!(scene.status("orders").gaps[0].to_scn.is_some());
    assert_eq!(scene.reason("orders", "TablesCapturable"), "Capturable");
}

#[test]
fn the_heartbeat_table_is_never_left_out_of_the_list() {
    let filter =
        crate::yashan::filter::Filter { include: vec!["SALES.ORDER_*".parse().unwrap()], ..Default::default() };
    let scope = Scope { schemas: ["SALES".parse().unwrap()].into(), ..tables(&["OPS.BEAT"]) };
    let list = IncludeList { scope: &scope, filter: &filter, heartbeat: Some(&"OPS.BEAT".parse().unwrap()) };
    assert_eq!(list.text(), r"(?=(?-i:SALES\.ORDER_.*)\z)(?:OPS\.BEAT|SALES\..*),OPS\.BEAT");
}

#[test]
fn a_filter_that_is_too_long_or_no_pattern_is_refused() {
    let long: Vec<_> = (0..100).map(|number| format!("SALES.{}{number}", "T".repeat(50))).collect();
    let mut scene = Scene::single();
    scene.apply("long", sales(json!({"exclude": long}))).apply("like", sales(json!({"include": ["SALES.ORDER%"]})));
    golden!(scene.apply("star", json!({"scope": {"tables": ["SALES.ORDER_*"]}})));
}

#[test]
fn accepting_one_finding_leaves_the_others_blocking() {
    let mut scene = with_odd_items();
    let spec = |tables| json!({"allowFindings": ["TableExists"], "scope": {"tables": tables}});
    scene.apply("later", spec(["SALES.ORDERS", "SALES.LATER"])).apply("odd", spec(["SALES.ITEMS", "SALES.LATER"]));
    assert_eq!([scene.reason("later", "Ready"), scene.reason("odd", "Ready")], ["Running", "PreflightFailed"]);
    assert_eq!(scene.status("later").findings.iter().map(|it| it.blocking).collect::<Vec<_>>(), [false]);
}
