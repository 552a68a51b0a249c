//! Watches that fall silent, or fail.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::*;

/// Deletes `orders`, and silences the operator's connections just before the grace ends. No watch shows the `rescue`.
fn rescued(rescue: impl FnOnce(&Site)) -> Stage {
    let site = Site::new(Bed::new(), "single", &[]);
    let (operator, relay) = site.relayed_operator(OPERATOR, &[]);
    site.add_database(json!({"garbageCollection": {"deletionGrace": "8s"}}));
    site.run("orders", json!({"parameters": {"checkpointInterval": 1}}));
    site.delete("yss", "orders");
    site.wait_gone("yss", "orders");
    site.wait_event("prod", "CollectionDue");
    relay.silence();
    let silenced = Instant::now();
    rescue(&site);

    let silent = r#"ystream_watch_restarts_total{kind="ystreamservices",cause="silent"}"#;
    site.wait_until("the watch is replaced", || operator.metric(silent) == Some(1.0));
    assert!(silenced.elapsed() < Duration::from_secs(30), "{:?}", silenced.elapsed());
    says(&operator.log(), &["the watch on ystreamservices is replaced: the API server does not answer"]);
    Stage { operator, site }
}

#[track_caller]
fn assert_never_dropped(stage: &Stage) {
    stage.assert_quiet();
    assert!(stage.truth("orders").is_some(), "{:?}", stage.trace(0));
}

#[test]
fn a_resource_that_comes_for_a_service_while_the_watches_are_silent_gets_it() {
    let heir = service("renamed", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}}));
    let stage = rescued(|site| drop(site.create(heir)));
    stage.ready("renamed");
    assert_never_dropped(&stage);
}

#[test]
fn an_edit_of_the_database_while_the_watches_are_silent_saves_a_service() {
    let edits = [
        json!({"suspend": true}),
        json!({"garbageCollection": {"dryRun": true}}),
        json!({"garbageCollection": {"deletionGrace": "1h"}}),
    ];
    let rescue = |edit: Value| {
        let stage = rescued(|site| drop(site.patch("yasdb", "prod", json!({"spec": edit}))));
        stage.wait_for("yasdb", "prod", "the edit is seen", |it| {
            it["status"]["observedGeneration"] == it["metadata"]["generation"]
        });
        assert_never_dropped(&stage);
    };
    std::thread::scope(|scope| {
        for edit in edits {
            scope.spawn(move || rescue(edit));
        }
    });
}

/// Gives the operator only these verbs on one of its kinds.
fn allow(site: &Site, plural: &str, verbs: &[&str]) {
    let mut rules =
        vec![json!({"apiGroups": ["", "discovery.k8s.io", "coordination.k8s.io"], "resources": ["*"], "verbs": ["*"]})];
    for kind in ["yashandatabases", "ystreamservices", "ystreammaintenances"] {
        let verbs = if kind == plural { verbs } else { &["*"] };
        rules.push(json!({"apiGroups": ["ystream.dev"], "resources": [kind], "verbs": verbs}));
        let parts = [format!("{kind}/status"), format!("{kind}/finalizers")];
        rules.push(json!({"apiGroups": ["ystream.dev"], "resources": parts, "verbs": ["*"]}));
    }
    let version = "rbac.authorization.k8s.io/v1";
    site.apply(
        &json!({"apiVersion": version, "kind": "Role", "metadata": {"name": "own"}, "rules": rules}).to_string(),
    );
}

/// `orders` runs, under an operator that has the permissions of [`allow`].
fn with_own_role() -> Stage {
    let site = Site::new(Bed::new(), "single", &[]);
    allow(&site, "", &[]);
    let account = format!("--serviceaccount={}:default", site.ns());
    site.kubectl(&["create", "rolebinding", "own", "--role=own", &account]).unwrap();
    let mut operator = site.stopped_operator(OPERATOR, &["--lease-namespace", site.ns()]);
    operator.env("KUBECONFIG", site.cluster().kubeconfig_of(site.ns(), "default").unwrap()).start();
    site.add_database(json!({}));
    site.run("orders", json!({}));
    Stage { operator, site }
}

#[test]
fn a_drop_looks_past_the_watch_for_a_resource_that_could_claim_the_service() {
    let stage = with_own_role();
    stage.delete("yss", "orders");
    stage.wait_gone("yss", "orders");
    // The operator then has only its lists, and after five of them they are eight seconds apart.
    allow(&stage, "ystreamservices", &["get", "list", "patch"]);
    let failed = r#"ystream_watch_restarts_total{kind="ystreamservices",cause="failed"}"#;
    stage.wait_until("the lists are rare", || stage.operator.metric(failed) >= Some(6.0));

    stage.create(service("heir", json!({"serverName": "ORDERS", "adopt": true})));
    stage.maintain("drop", "Drop", json!({"services": ["ORDERS"]}));
    stage.reaches("drop", "Failed", "DropRefused");
    says(&stage.operator.log(), &["a last check did not work", "/heir has changed"]);
    assert!(stage.truth("orders").is_some());
}

#[test]
fn nothing_is_changed_while_a_watch_cannot_be_replaced() {
    let stage = with_own_role();
    allow(&stage, "ystreammaintenances", &["get"]);
    says(&stage.stalled("orders", "WatchFailing").message, &["changes nothing", "ystreammaintenances", "forbidden"]);
    assert!(stage.operator.metric("ystream_watch_silence_seconds") > Some(35.0));
    stage.edit("orders", json!({"state": "Stopped"}));
    stage.assert_quiet();

    allow(&stage, "", &[]);
    assert_eq!(stage.ready("orders")["serverStatus"], "STOPPED");
}
