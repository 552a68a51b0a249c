use super::*;
use crate::stage::{says, service};

#[test]
fn deleting_the_namespace_that_holds_everything_cleans_up_and_ends() {
    let stage = stage("single", json!({}));
    stage.stream("orders", json!({}));
    stage.run("kept", json!({"deletionPolicy": "Retain"}));
    stage.run("orphan", json!({}));
    rip_out(&stage, "orphan");
    foreign(&stage, "stranger", Some("db-1"));

    remove(&stage, "namespace", stage.ns());
    assert_eq!(stage.truth("orders"), None);
    let status = |name| stage.truth(name).unwrap()["status"].take();
    assert_eq!(["kept", "orphan", "stranger"].map(status), ["STOPPED", "STARTED", "STARTED"]);
    stage.assert_clean();
}

#[test]
fn the_databases_namespace_waits_for_a_teams_services_and_never_drops_them() {
    let (stage, team) = stage_with_team(|team| json!({"allowedNamespaces": [team]}));
    team.create(service("orders", json!({"databaseRef": {"namespace": stage.ns()}})));
    team.wait_condition("yss", "orders", "Ready", "True", None);

    stage.delete("namespace", stage.ns());
    let waiting = stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("ServicesRemain"));
    says(&waiting.message, &[&format!("{}/orders", team.ns())]);
    stage.wait_gone("secret", "admin");
    stage.assert_quiet();
    assert!(stage.get("configmap", "prod-ledger").is_some());
    birth(&stage, "orders");

    remove(&team, "namespace", team.ns());
    assert_eq!(stage.truth("orders"), None);
    stage.wait_gone("yasdb", "prod");
    stage.wait_gone("configmap", "prod-ledger");
    stage.assert_clean();
}

#[test]
fn the_secret_and_the_database_may_be_deleted_before_their_services() {
    let stage = stage("single", json!({}));
    stage.run("orders", json!({}));
    stage.delete("secret", "admin");
    stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("CredentialsMissing"));
    stage.delete("yasdb", "prod");
    stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("ServicesRemain"));
    stage.create(service("late", json!({})));
    says(&stage.stalled("late", "DatabaseNotFound").message, &["is being deleted"]);
    assert_eq!(stage.ready("orders")["serverStatus"], "STARTED");

    remove(&stage, "yss", "late");
    remove(&stage, "yss", "orders");
    stage.wait_gone("yasdb", "prod");
    stage.wait_gone("configmap", "prod-ledger");
    assert_eq!(stage.sim.state()["services"], json!([]));
}

#[test]
fn with_the_database_unreachable_a_deletion_waits_and_names_abandon() {
    let stage = stage("single", json!({"garbageCollection": {"orphanGrace": "1s"}}));
    for name in ["patient", "hasty"] {
        stage.run(name, brisk(json!({})));
    }
    stage.sim.ctl(&["isolate", "db-1"]);
    stage.wait_condition("yasdb", "prod", "Ready", "False", Some("DatabaseUnreachable"));
    for name in ["patient", "hasty"] {
        stage.delete("yss", name);
        let waiting = stage.wait_condition("yss", name, "Ready", "False", Some("DatabaseUnreachable"));
        says(&waiting.message, &["the deletion waits", "db-1", &format!("yss {name} ystream.dev/abandon=true")]);
    }
    stage.annotate("yss", "hasty", "abandon", "true");
    stage.wait_gone("yss", "hasty");
    assert!(stage.get("yss", "patient").is_some());

    stage.sim.ctl(&["up", "db-1"]);
    stage.wait_gone("yss", "patient");
    assert_eq!(stage.truth("patient"), None);
    says(&event(&stage, "prod", "hasty", "Dropped"), &["orphanGrace"]);
}

#[test]
fn a_retained_service_outlives_its_resource_and_its_database_and_is_found_again() {
    let stage = stage("single", eager());
    let retain = json!({"deletionPolicy": "Retain"});
    stage.stream("orders", retain.clone());
    let born = birth(&stage, "orders");
    remove(&stage, "yss", "orders");
    stage.stream("orders", retain.clone());
    remove(&stage, "yss", "orders");
    remove(&stage, "yasdb", "prod");
    let ledger = stage.get("configmap", "prod-ledger").unwrap();
    assert_eq!(ledger["metadata"]["finalizers"], Value::Null);

    stage.add_database(eager());
    super::restoring::take_over(&stage);
    listed_as(&stage, "orders", "Retained");
    stage.stream("orders", retain);
    assert_eq!(birth(&stage, "orders"), born);
    stage.assert_clean();
}
