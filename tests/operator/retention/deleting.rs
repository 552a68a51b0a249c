use k8s_openapi::jiff::Timestamp;

use super::*;
use crate::stage::{ADMIN, capture, says, secret, service};

/// Kubernetes looks at a deleted namespace again only after half of its pods' grace period.
fn quick_to_end() -> Value {
    merged(capture(&[]), json!({"template": {"spec": {"terminationGracePeriodSeconds": 2}}}))
}

#[test]
fn a_team_s_deleted_namespace_costs_no_position_if_it_comes_back_within_a_day() {
    let (stage, team) = stage_with_team(|team| json!({"allowedNamespaces": [team]}));
    let apply = || {
        team.create(secret("cdc", "CDC", "yasim"));
        team.create(service(
            "orders",
            brisk(json!({"databaseRef": {"namespace": stage.ns()}, "capture": quick_to_end()})),
        ));
        stage.flows("orders");
    };
    apply();
    let born = birth(&stage, "orders");

    remove(&team, "namespace", team.ns());
    let deleted = listed(&stage, "orders", |it| it["ownership"] == "Deleted" && it["collectAt"].is_string());
    let due: Timestamp = deleted["collectAt"].as_str().unwrap().parse().unwrap();
    assert_eq!(due.duration_since(Timestamp::now()).as_hours(), 23);
    stage.wait_until("it is stopped", || stage.stored("orders").status == "STOPPED");

    stage.cluster().create_namespace(team.ns()).unwrap();
    apply();
    assert_eq!(birth(&stage, "orders"), born);
    stage.assert_clean();
}

/// Deletes a namespace that holds a database and services of every ownership, and returns when the database waits.
fn awaiting_drops() -> Stage {
    let stage = stage("single", json!({}));
    stage.stream("orders", json!({"capture": quick_to_end()}));
    stage.run("kept", json!({"deletionPolicy": "Retain"}));
    stage.run("orphan", brisk(json!({})));
    rip_out(&stage, "orphan");
    foreign(&stage, "stranger", Some("db-1"));

    stage.delete("namespace", stage.ns());
    stage.wait_gone("yss", "orders");
    let due = listed(&stage, "orders", |it| it["collectAt"].is_string())["collectAt"].take();
    let waiting = stage.wait_condition("yasdb", "prod", "Ready", "False", Some("AwaitingDrops"));
    says(&waiting.message, &[due.as_str().unwrap(), "deletionGrace", "ystream.dev/abandon"]);
    stage
}

/// Runs the command that begins with these words in the database's message.
fn follow(stage: &Stage, words: &str) {
    let message = stage.wait_condition("yasdb", "prod", "Ready", "False", Some("AwaitingDrops")).message;
    let command = message[message.find(words).unwrap()..].split(". ").next().unwrap();
    let arguments: Vec<_> = command.split(' ').skip(1).map(|word| word.trim_matches('\'')).collect();
    stage.kubectl(&arguments).unwrap();
}

fn statuses(stage: &Stage) -> [Option<String>; 4] {
    ["orders", "kept", "orphan", "stranger"].map(|name| stage.truth(name).map(|service| service.status))
}

#[test]
fn a_deleted_database_waits_for_its_drops_and_without_a_grace_makes_them_now() {
    let stage = awaiting_drops();
    follow(&stage, "kubectl patch");
    stage.wait_gone("namespace", stage.ns());
    assert_eq!(json!(statuses(&stage)), json!([null, "STOPPED", null, "STARTED"]));
    stage.assert_clean();
}

#[test]
fn a_deleted_database_that_is_abandoned_leaves_its_services() {
    let stage = awaiting_drops();
    follow(&stage, "kubectl annotate");
    stage.wait_gone("namespace", stage.ns());
    assert_eq!(statuses(&stage).map(Option::unwrap), ["STOPPED", "STOPPED", "STARTED", "STARTED"]);
    stage.assert_clean();
}

#[test]
fn the_databases_namespace_waits_for_a_teams_services_and_never_drops_them() {
    let (stage, team) = stage_with_team(|team| json!({"allowedNamespaces": [team]}));
    stage.drop_at_once();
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
    stage.drop_at_once();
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
    assert_eq!(stage.sim.state().services, []);

    // The ledger stays, since a client may have read the stream that has ended.
    stage.create(secret("admin", ADMIN, "yasim"));
    stage.add_database(json!({}));
    stage.create(service("orders", json!({})));
    stage.stalled("orders", "ServiceLost");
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

#[test]
fn each_deletion_is_announced_once() {
    let stage = stage("single", json!({}));
    let names = ["one", "two", "three", "four", "five", "six"];
    for name in names {
        stage.run(name, json!({}));
        remove(&stage, "yss", name);
        event(&stage, "prod", name, "DropPutOff");
    }
    let announced = || stage.events("prod").iter().filter(|event| event.reason == "DropPutOff").count();
    stage.stays("each has one event", || announced() == names.len());
}
