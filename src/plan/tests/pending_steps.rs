//! The steps that a suspended resource lists in its status.

use super::*;

fn pending_steps(scene: &mut Scene, name: &str) -> Vec<String> {
    scene.status(name).pending_steps.clone()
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
