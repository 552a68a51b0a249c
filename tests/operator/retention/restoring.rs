use super::*;
use crate::stage::{ADMIN, OPERATOR, says, secret, service};

const BACKED_UP: [(&str, &str); 3] = [("configmap", "prod-ledger"), ("yasdb", "prod"), ("yss", "orders")];

/// An object as a backup tool brings it back: with its finalizers, and without its UID and status.
fn backup(namespace: &Namespace, (kind, name): (&str, &str)) -> Value {
    let gone = json!({"uid": null, "resourceVersion": null, "creationTimestamp": null, "managedFields": null});
    merged(namespace.wait_for(kind, name, "it exists", |_| true), json!({"status": null, "metadata": gone}))
}

pub fn take_over(namespace: &Namespace) {
    take_over_as(namespace, "prod");
}

pub fn take_over_as(namespace: &Namespace, database: &str) {
    let stalled = namespace.wait_condition("yasdb", database, "Stalled", "True", Some("TakeoverRequired"));
    let (_, command) = stalled.message.split_once("run: kubectl ").unwrap();
    namespace.kubectl(&command.split(' ').collect::<Vec<_>>()).unwrap();
    namespace.wait_condition("yasdb", database, "Ready", "True", None);
}

#[test]
fn a_restore_drill_in_a_second_cluster_and_its_clean_up_do_not_touch_production() {
    let second = Bed::isolated();
    let stage = stage("single", json!({}));
    stage.stream("orders", json!({}));
    stage.edit("orders", json!({"adopt": true}));
    stage.run("left-out", brisk(json!({})));
    foreign(&stage, "stranger", None);
    listed_as(&stage, "stranger", "Unmanaged");
    let [ledger, database, orders] = BACKED_UP.map(|object| backup(&stage, object));
    let from = stage.calls().len();

    second.cluster().create_namespace(stage.ns()).ok();
    let drill = second.in_namespace(stage.ns());
    let _operator = second.operator(OPERATOR, &["--namespace", stage.ns()]);
    drill.create(secret("admin", ADMIN, "yasim"));
    drill.create(secret("cdc", "CDC", "yasim"));
    drill.create(ledger);
    drill.create(merged(database, json!({"spec": eager()})));
    drill.create(merged(orders, json!({"spec": {"incarnation": 2}})));
    drill.create(service("fresh", json!({})));
    for name in ["orders", "fresh"] {
        let stalled = drill.wait_condition("yss", name, "Stalled", "True", Some("TakeoverRequired"));
        says(&stalled.message, &["as happens after a restore", "ystream.dev/takeover="]);
    }
    listed(&drill, "orders", |it| it["serverStatus"] == "RUNNING");
    drill.patch("yasdb", "prod", json!({"metadata": {"annotations": {"ystream.dev/takeover": "true"}}}));
    assert_untouched(&stage, &["orders", "left-out", "stranger"]);
    assert_eq!(drill.list("pod"), [Value::Null; 0]);

    remove(&drill, "namespace", drill.ns());
    stage.flows("orders");
    assert_eq!((stage.trace(from), stage.runs("orders-capture").len()), (vec![], 1));
}

#[test]
fn after_a_real_restore_and_a_takeover_each_resource_is_where_it_was() {
    let mut stage = stage("single", json!({}));
    stage.stream("orders", json!({}));
    stage.create(service("expired", brisk(json!({"retention": {"idleTimeout": "1s", "action": "Drop"}}))));
    stage.stalled("expired", "Expired");
    let all = [BACKED_UP.as_slice(), &[("yss", "expired")]].concat();
    let saved: Vec<_> = all.iter().map(|object| backup(&stage, *object)).collect();
    let (born, from) = (birth(&stage, "orders"), stage.calls().len());

    stage.operator.terminate();
    for (kind, name) in all {
        stage.patch(kind, name, json!({"metadata": {"finalizers": null}}));
        remove(&stage, kind, name);
    }
    stage.wait_gone("pod", "orders-capture");
    stage.operator.start();
    saved.into_iter().for_each(|object| drop(stage.create(object)));
    stage.stalled("orders", "TakeoverRequired");
    assert_eq!(stage.trace(from), [""; 0]);

    take_over(&stage);
    stage.ready("orders");
    stage.flows("orders");
    stage.stalled("expired", "Expired");
    assert_eq!((birth(&stage, "orders"), stage.truth("expired")), (born, None));
    stage.assert_clean();
}

#[test]
fn a_ledger_that_is_restored_first_waits_for_its_database_even_if_it_owns_nothing() {
    let stage = stage("single", json!({}));
    foreign(&stage, "stranger", None);
    listed_as(&stage, "stranger", "Unmanaged");
    let ledger = backup(&stage, BACKED_UP[0]);
    remove(&stage, "yasdb", "prod");
    stage.wait_gone("configmap", "prod-ledger");

    stage.create(ledger);
    stage.wait_for("configmap", "prod-ledger", "it is seen", |it| it["metadata"]["finalizers"].is_null());
    stage.add_database(eager());
    stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("TakeoverRequired"));
}

#[test]
fn without_a_readable_ledger_nothing_is_ours_and_a_resource_asks_for_adopt() {
    let stage = stage("single", json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}));
    stage.stream("orders", json!({}));
    stage.run("deleted", json!({}));
    stage.run("vanished", json!({}));
    let from = stage.calls().len();
    stage.patch("configmap", "prod-ledger", json!({"data": {"ledger.json": "{"}}));
    says(&stage.stalled("vanished", "LedgerUnavailable").message, &["prod-ledger", "backup"]);
    stage.delete("yss", "deleted");
    says(&stage.stalled("deleted", "LedgerUnavailable").message, &["the deletion waits"]);
    stage.by_hand("db-1", "STOP('VANISHED')");
    stage.by_hand("db-1", "DROP('VANISHED')");

    stage.patch("configmap", "prod-ledger", json!({"metadata": {"finalizers": null}}));
    stage.delete("configmap", "prod-ledger");
    says(&stage.stalled("orders", "Conflict").message, &["is not in the ledger", "spec.adopt: true"]);
    stage.stalled("vanished", "ServiceLost");
    stage.wait_gone("yss", "deleted");
    listed_as(&stage, "deleted", "Unmanaged");
    stage.edit("orders", json!({"adopt": true}));
    stage.ready("orders");
    stage.flows("orders");
    assert_eq!((stage.trace(from), stage.runs("orders-capture").len()), (vec![], 1));
}

#[test]
fn a_deleted_ledger_says_why_it_stays_and_can_be_made_again() {
    let mut stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    stage.delete("configmap", "prod-ledger");
    let warnings = |stage: &Stage| stage.status("yasdb", "prod")["warnings"].to_string();
    stage.wait_until("it is told", || warnings(&stage).contains("prod-ledger was deleted"));
    says(&warnings(&stage), &["finalizer keeps it", "Do not remove the finalizer"]);
    stage.run("more", json!({}));

    // As docs/troubleshooting.md has it.
    stage.operator.terminate();
    let saved = stage.kubectl(&["get", "configmap", "prod-ledger", "-o", "yaml"]).unwrap();
    std::fs::write(stage.cluster().dir().join(stage.ns()), saved).unwrap();
    stage.patch("configmap", "prod-ledger", json!({"metadata": {"finalizers": null}}));
    stage.kubectl(&["create", "-f", stage.cluster().dir().join(stage.ns()).to_str().unwrap()]).unwrap();
    stage.operator.start();
    stage.wait_until("the warning goes", || !warnings(&stage).contains("was deleted"));
    stage.edit("orders", json!({"state": "Stopped"}));
    assert_eq!(stage.ready("orders")["serverStatus"], "STOPPED");
}
