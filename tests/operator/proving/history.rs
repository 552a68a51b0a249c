use super::*;

#[test]
fn a_history_has_each_turn_of_a_stream_and_outlives_its_status() {
    let stage = Stage::new("standby", &[]);
    let started = stage.stream("orders", json!({"deletionPolicy": "Retain"}));
    stage.edit("orders", json!({"scope": {"tables": ["SALES.CUSTOMERS"]}}));
    stage.tells(&["Created", "ScopeChanged"]);
    stage.flows("orders");

    stage.sim.ctl(&["cut", "db-2"]);
    let replayed: i64 = stage.sim.state().nodes[1].current_scn.parse().unwrap();
    stage.flows("orders");
    stage.sim.ctl(&["failover", "db-2", "--lose-redo"]);
    let entries = stage.tells(&["Created", "ScopeChanged", "Failover"]);
    assert!((scn(&started["startScn"]) + 1..=replayed).contains(&scn(&entries[2]["scn"])), "{entries:?}");

    stage.annotate("yss", "orders", "refresh", "1");
    let refreshed = stage.wait_for("yss", "orders", "it answers", |it| it["status"]["observedRefresh"] == "1");
    says(&refreshed["status"]["conditions"].to_string(), &["RedoIntact", entries[2]["scn"].as_str().unwrap()]);
    let gap = stage.gap("orders", "RedoLost");
    assert_eq!(gap["fromScn"], entries[2]["scn"]);
    let ran = crate::plugin::ystream(&stage, "status").exits(3);
    assert_eq!(ran.out.matches("a failover lost redo").count(), 1);
    crate::plugin::ystream(&stage, "ack orders --yes").exits(0).line(&["Tables: any table"]);
    says(&stage.wait_event("orders", "GapAcknowledged").message, &["lost redo"]);

    stage.edit("orders", json!({"incarnation": 2}));
    let events = ["Created", "ScopeChanged", "Failover", "Acknowledged", "Dropped", "Gap", "Recreated"];
    stage.tells(&events);
    let start = stage.ready("orders")["startScn"].take();
    let entries = stage.tells(&events);
    assert_eq!([&entries[5]["scn"], &entries[6]["scn"]], [&entries[4]["scn"], &start]);

    stage.delete("yss", "orders");
    stage.wait_gone("yss", "orders");
    stage.run("orders", json!({"incarnation": 2, "scope": {"tables": ["SALES.CUSTOMERS"]}}));
    assert_eq!(stage.tells(&events), entries);
}

#[test]
fn hosts_that_reach_another_database_change_nothing_until_that_is_accepted() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    let pod = || stage.get("pod", "orders-capture").unwrap()["metadata"]["uid"].take();
    let (first_pod, calls, other) = (pod(), stage.calls().len(), stage.sim("single", &["--database-id", "42"]));
    let point_at = |sim| stage.patch("yasdb", "prod", json!({"spec": database("prod", sim, json!({}))["spec"]}));

    point_at(&other);
    let stall = stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("DatabaseChanged"));
    says(&stall.message, &["DATABASE_ID 42", "ystream.dev/accept-database-id=42"]);
    assert!(!stage.stalled("orders", "DatabaseChanged").message.contains("incarnation"));
    stage.flows("orders");
    point_at(&stage.sim);
    stage.ready("orders");
    let there = || other.calls().into_iter().map(|call| call.procedure).find(|procedure| procedure != "LOGIN");
    assert_eq!((pod(), stage.calls().len(), there()), (first_pod, calls, None));

    point_at(&other);
    stage.stalled("orders", "DatabaseChanged");
    let accepting = json!({"metadata": {"annotations": {"ystream.dev/accept-database-id": "42"}}});
    let files = merged(database("prod", &other, json!({})), accepting).to_string();
    crate::gitops::plan(&stage, &files, "").exits(3).line(&["prod: loses its position"]);
    stage.annotate("yasdb", "prod", "accept-database-id", "42");
    says(&stage.stalled("orders", "ServiceLost").message, &["remains in the previous database", "incarnation to 2"]);
    stage.edit("orders", json!({"incarnation": 2}));
    stage.tells(&["Created", "Lost", "Gap", "Recreated"]);
    assert_eq!(there().as_deref(), Some("CREATE"));
}
