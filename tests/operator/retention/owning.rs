use super::*;
use crate::stage::{READINGS, capture, database, says, service};

/// A resource in another namespace for the service `server`.
fn guest(stage: &Stage, name: &str, server: &str, patch: Value) -> Value {
    service(name, brisk(merged(json!({"databaseRef": {"namespace": stage.ns()}, "serverName": server}), patch)))
}

#[test]
fn adoption_keeps_the_position_and_restarts_only_for_a_difference() {
    let stage = stage_on(Bed::new(), "single", &READINGS[1], json!({}));
    foreign(&stage, "orders", Some("db-1"));
    foreign(&stage, "wider", Some("db-1"));
    let born = [birth(&stage, "orders"), birth(&stage, "wider")];
    let _client = client(&stage, "orders", "db-1", &[]);
    stage.flows("orders");

    stage.create(service("orders", brisk(json!({}))));
    says(&stage.stalled("orders", "Conflict").message, &["does not change it", "spec.adopt: true"]);
    stage.edit("orders", json!({"adopt": true}));
    stage.ready("orders");
    says(&stage.wait_event("orders", "Adopted").message, &["at position"]);
    stage.run("wider", brisk(json!({"adopt": true, "scope": {"tables": ["SALES.ORDERS", "HR.EMPLOYEES"]}})));
    stage.flows("orders");
    assert_eq!(calls_for(&stage, "orders"), [""; 0]);
    assert_eq!(calls_for(&stage, "wider"), ["STOP", "ADD_TABLES", "START"]);
    assert_eq!([birth(&stage, "orders"), birth(&stage, "wider")], born);

    stage.drop_at_once();
    remove(&stage, "yss", "wider");
    assert_eq!(stage.truth("wider"), None);
    stage.assert_clean();
}

#[test]
fn a_team_reaches_only_what_the_database_allows_and_losing_that_drops_nothing() {
    let (stage, team) = stage_with_team(|_| json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}));
    let stalled = |name, reason| team.wait_condition("yss", name, "Stalled", "True", Some(reason)).message;
    foreign(&stage, "payroll", Some("db-1"));
    for name in ["deleted", "abandoned"] {
        team.create(guest(&stage, name, &name.to_uppercase(), json!({})));
    }
    team.create(guest(&stage, "thief", "PAYROLL", json!({"adopt": true})));
    says(&stalled("deleted", "NamespaceNotAllowed"), &["spec.allowedNamespaces"]);
    stalled("thief", "NamespaceNotAllowed");
    assert_eq!(stage.trace(0), [""; 0]);

    configure(&stage, json!({"allowedNamespaces": [team.ns()]}));
    says(&stalled("thief", "Conflict"), &["spec.allowAdoption"]);
    remove(&team, "yss", "thief");
    for name in ["deleted", "abandoned"] {
        team.wait_condition("yss", name, "Ready", "True", None);
    }

    let from = stage.calls().len();
    configure(&stage, json!({"allowedNamespaces": [], "defaultRetention": {"idleTimeout": "1s", "action": "Drop"}}));
    stalled("abandoned", "NamespaceNotAllowed");
    remove(&team, "yss", "deleted");
    rip_out(&team, "abandoned");
    listed_as(&stage, "deleted", "Retained");
    listed_as(&stage, "abandoned", "Retained");
    stage.wait_until("both are stopped", || stage.trace(from).len() >= 2);
    assert_eq!(calls_for(&stage, "payroll"), [""; 0]);
    assert_eq!(stage.trace(from), ["STOP@db-1"; 2]);
}

#[test]
fn a_second_resource_for_one_database_is_refused_unless_it_is_a_copy() {
    let stage = stage_on(Bed::new(), "single", &["--database-id", "4242001"], json!({}));
    stage.run("orders", json!({}));
    listed_as(&stage, "orders", "Managed");
    stage.create(database("again", &stage.sim, eager()));
    let refusal = stage.wait_condition("yasdb", "again", "Stalled", "True", Some("DuplicateDatabase"));
    says(&refusal.message, &[&format!("{}/prod", stage.ns()), "already manages"]);
    stage.create(service("thief", json!({"databaseRef": {"name": "again"}, "serverName": "ORDERS", "adopt": true})));
    stage.stalled("thief", "DuplicateDatabase");
    // The same instance is no copy.
    stage.patch("yasdb", "again", json!({"spec": {"isCopy": true}}));
    says(
        &stage.wait_condition("yasdb", "again", "Stalled", "True", Some("DuplicateDatabase")).message,
        &["db-1 is an instance of"],
    );
    stage.stalled("thief", "DuplicateDatabase");
    remove(&stage, "yss", "thief");
    remove(&stage, "yasdb", "again");

    let copy = stage.bed.sim("single", &["--database-id", "4242001"]);
    stage.create(database("copy", &copy, json!({})));
    says(&stage.wait_condition("yasdb", "copy", "Stalled", "True", Some("DuplicateDatabase")).message, &["isCopy"]);
    stage.patch("yasdb", "copy", json!({"spec": {"isCopy": true}}));
    stage.run("trial", json!({"databaseRef": {"name": "copy"}}));
    assert_eq!((copy.state().services[0].name.as_str(), stage.truth("trial")), ("TRIAL", None));
    stage.ready("orders");
}

#[test]
fn a_service_dropped_or_replaced_by_hand_is_lost_and_the_impostor_is_not_ours() {
    // Under the second readings the impostor even has the same SERVER_ID.
    let mut stage = stage_on(
        Bed::new(),
        "single",
        &READINGS[1],
        json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}),
    );
    stage.run("dropped", json!({}));
    stage.run("replaced", json!({"capture": capture(&["--snapshot", "3600"])}));
    stage.operator.terminate();
    for call in ["STOP('REPLACED')", "DROP('REPLACED')"] {
        stage.by_hand("db-1", call);
    }
    foreign(&stage, "replaced", Some("db-1"));
    for call in ["STOP('DROPPED')", "DROP('DROPPED')"] {
        stage.by_hand("db-1", call);
    }
    let from = stage.calls().len();
    stage.operator.start();

    says(&stage.stalled("dropped", "ServiceLost").message, &["the operator did not drop it", "incarnation to 2"]);
    says(&stage.stalled("replaced", "ServiceLost").message, &["is unmanaged", "spec.adopt"]);
    stage.wait_gone("pod", "replaced-capture");
    listed_as(&stage, "replaced", "Unmanaged");
    stage.edit("replaced", json!({"incarnation": 2}));
    stage.stalled("replaced", "Conflict");
    remove(&stage, "yss", "replaced");
    assert_eq!(stage.trace(from), [""; 0]);

    stage.edit("dropped", json!({"incarnation": 2}));
    stage.ready("dropped");
    says(&stage.wait_event("dropped", "NewStream").message, &["a new service"]);
}
