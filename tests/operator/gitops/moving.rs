//! `deletionGrace` and `movedFrom`.

use testkit::testbed::retention::{birth, event, listed, remove, wait_dropped};

use super::*;

fn events(status: &Value) -> Vec<&str> {
    status["history"].as_array().unwrap().iter().map(|it| it["event"].as_str().unwrap()).collect()
}

#[test]
fn a_deletion_is_undone_within_its_grace_and_final_after_it() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    let born = birth(&stage, "orders");
    remove(&stage, "yss", "orders");
    stage.assert_stopped("orders");
    listed(&stage, "orders", |it| it["ownership"] == "Deleted" && it["collectAt"].is_string());
    crate::plugin::ystream(&stage, "status").exits(0).line(&["ORDERS", "will be dropped at"]);

    stage.stream("orders", json!({}));
    assert_eq!(birth(&stage, "orders"), born);
    stage.assert_orderly(&["orders"]);

    stage.patch("yasdb", "prod", json!({"spec": {"garbageCollection": {"deletionGrace": "2s"}}}));
    remove(&stage, "yss", "orders");
    wait_dropped(&stage, "orders");
    says(&event(&stage, "prod", "orders", "Dropped"), &["deletionGrace"]);
}

#[test]
fn a_rename_keeps_name_position_and_history_in_either_order() {
    let stage = with_grace("single", "1h");
    let name = stage.run("first", streaming(json!({"serverName": null})))["serverName"].take();
    let service_name = name.as_str().unwrap();
    stage.flows(service_name);
    let from = |old: &str| streaming(json!({"serverName": null, "movedFrom": {"name": old}}));

    assert_eq!(stage.run("second", from("first"))["serverName"], name);
    says(&stage.stalled("first", "Moved").message, &["/second", "drops nothing"]);
    remove(&stage, "yss", "first");
    stage.flows(service_name);

    remove(&stage, "yss", "second");
    stage.run("third", from("second"));
    stage.edit("third", json!({"movedFrom": null}));
    let status = stage.ready("third");
    assert_eq!((&status["serverName"], events(&status)), (&name, vec!["Created", "Moved", "Moved"]));
    stage.flows(service_name);

    stage.assert_clean();
    assert_eq!(stage.trace(0).iter().filter(|it| it.starts_with("CREATE")).count(), 1);
    let runs = ["first", "second", "third"].map(|it| stage.runs(&format!("{it}-capture")).remove(0));
    assert!(!runs[0].overlaps(&runs[1]) && !runs[1].overlaps(&runs[2]), "{runs:?}");
}

#[test]
fn a_move_to_another_namespace_needs_move_to_and_no_allow_adoption() {
    let bed = Bed::new();
    let team = bed.in_namespace(&bed.new_namespace());
    let stage = Stage::bare(bed, "single", &[], &[]);
    stage.add_database(json!({"allowedNamespaces": [team.ns()]}));
    stage.run("orders", json!({}));
    let calls = stage.calls().len();
    let (born, home) = (birth(&stage, "orders"), |name| json!({"name": name, "namespace": stage.ns()}));

    team.create(service(
        "sales",
        json!({"serverName": null, "databaseRef": home("prod"), "movedFrom": home("orders")}),
    ));
    let advice = team.wait_condition("yss", "sales", "Stalled", "True", Some("Conflict")).message;
    let words: Vec<_> = advice.split("kubectl ").nth(1).unwrap().split(' ').collect();
    stage.kubectl(&words).unwrap();
    team.wait_condition("yss", "sales", "Ready", "True", None);
    remove(&stage, "yss", "orders");
    assert_eq!((birth(&stage, "orders"), stage.trace(calls)), (born, vec![]));
}
