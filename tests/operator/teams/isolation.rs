//! What one resource cannot do to another, to the ledger, or to a maintenance.

use testkit::testbed::retention::remove;

use super::*;

#[test]
fn long_annotations_do_not_reach_the_ledger() {
    let stage = Stage::new("standby", &[]);
    let names: Vec<_> = (0..7).map(|number| format!("s{number}")).collect();
    for name in &names {
        stage.run(name, json!({}));
        stage.annotate("yss", name, "retry", &"x".repeat(180_000));
        stage.annotate("yss", name, "move-to", &"y".repeat(60_000));
    }
    stage.annotate("yasdb", "prod", "retry", &"z".repeat(180_000));
    stage.maintain("over", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.completed("over");
    remove(&stage, "yss", "s0");
    let bytes = stage.get("configmap", "prod-ledger").unwrap()["data"]["ledger.json"].as_str().unwrap().len();
    assert!(bytes < 20_000, "{bytes}");
}

#[test]
fn a_failover_waits_for_a_pod_no_longer_than_its_limit() {
    let stage = Stage::new("standby", &[]);
    let deaf =
        json!({"name": "client", "image": "sh", "command": ["sh", "-c", "trap '' TERM; while true; do sleep 1; done"]});
    let template = json!({"spec": {"terminationGracePeriodSeconds": 315_360_000, "containers": [deaf]}});
    stage.run("orders", json!({"capture": merged(capture(&[]), json!({"template": template}))}));
    stage.maintain("over", "Failover", json!({"promote": "db-2", "podGraceLimit": "4s"}));
    stage.wait_for("ysm", "over", "it names the end of its wait", |it| {
        it["status"].to_string().contains("at the latest")
    });
    stage.drained("over");
    says(&stage.wait_event("orders", "PodGraceShortened").message, &["4s", "Failover"]);
    stage.wait_gone("pod", "orders-capture");
    assert_eq!(stage.stored("orders").status, "STOPPED");
    let hasty = json!({"databaseRef": {"name": "prod"}, "operation": "Shutdown", "podGraceLimit": "0s"});
    says(&stage.try_create(resource("YStreamMaintenance", "hasty", hasty)).unwrap_err(), &["at least 1s"]);
}

#[test]
fn no_secret_that_any_database_or_maintenance_names_reaches_a_pod() {
    let stage = Stage::bare(Bed::new(), "single", &[], &["--selector", "!elsewhere"]);
    stage.add_database(json!({}));
    let other = stage.sim("single", &[]);
    other.ctl(&["down", "db-1"]);
    ["second", "foreign", "switcher", "cdc2"].iter().for_each(|name| drop(stage.create(secret(name, "CDC", "yasim"))));
    let authority = |name, data| json!({"kind": "secret", "metadata": {"name": name}, "stringData": data});
    stage.create(authority("public", json!({"ca.crt": "a certificate"})));
    stage.create(authority("private", json!({"ca.crt": "a certificate", "tls.key": "a key"})));
    let named = |login, ca| json!({"credentialsSecret": {"name": login}, "caSecret": {"name": ca}});
    stage.create(database("second", &other, named("second", "public")));
    stage.create(merged(
        database("foreign", &other, named("foreign", "private")),
        json!({"metadata": {"labels": {"elsewhere": "yes"}}}),
    ));
    let switchover = json!({"databaseRef": {"name": "second"}, "promote": "db-1", "execute": true, "credentialsSecret": {"name": "switcher"}});
    stage.maintain("later", "Switchover", switchover);
    stage.wait_for("ysm", "later", "the operator has seen it", |it| it["status"]["observedGeneration"] == 1);

    let with = |patch| json!({"capture": merged(capture(&[]), patch)});
    let pod = |spec| with(json!({"template": {"spec": spec}}));
    let volume = |name| pod(json!({"volumes": [{"name": "v", "secret": {"secretName": name}}]}));
    for (name, spec, by) in [
        ("login", with(json!({"credentialsSecret": {"name": "second"}})), "/second"),
        ("pull", pod(json!({"imagePullSecrets": [{"name": "foreign"}]})), "/foreign"),
        ("volume", volume("switcher"), "YStreamMaintenance"),
        ("key", volume("private"), "/foreign"),
    ] {
        stage.create(service(name, spec));
        says(&stage.stalled(name, "InvalidSpec").message, &[by, "a Secret of its own"]);
    }
    assert_eq!((stage.list("pod"), stage.calls()), (vec![], vec![]));

    // A certificate is no secret, and a client needs it.
    let public = merged(
        pod(json!({"imagePullSecrets": [{"name": "public"}]})),
        json!({"capture": {"credentialsSecret": {"name": "cdc2"}}}),
    );
    stage.run("orders", public);
    stage.patch("yasdb", "second", json!({"spec": {"credentialsSecret": {"name": "cdc2"}}}));
    stage.stalled("orders", "InvalidSpec");
    stage.wait_gone("pod", "orders-capture");
}

#[test]
fn two_resources_whose_children_have_one_name_do_not_fight_over_them() {
    let stage = Stage::new("single", &[]);
    let pod = json!({"capture": capture(&[])});
    let long = "x".repeat(253);
    let first = stage.run(&long, merged(pod.clone(), json!({"serverName": "LONG"})));
    let twin = first["podName"].as_str().unwrap().trim_end_matches("-capture");
    stage.create(service(twin, merged(pod, json!({"serverName": "TWIN"}))));
    says(&stage.stalled(twin, "Conflict").message, &["Pod", "belongs to YStreamService", "rename"]);
    remove(&stage, "yss", twin);

    // These two come at once, so both get their service.
    stage.patch("yasdb", "prod", json!({"spec": {"suspend": true}}));
    stage.wait_condition("yasdb", "prod", "Ready", "True", Some("Suspended"));
    let names = ["x.y", "x-y-e819eaf2"];
    names
        .iter()
        .zip(["A", "B"])
        .for_each(|(name, server)| drop(stage.create(service(name, json!({"serverName": server})))));
    stage.patch("yasdb", "prod", json!({"spec": {"suspend": false}}));
    let child = || stage.get("service", "x-y-e819eaf2-ystream");
    let made = stage.wait("the Service is made", child);
    let owner = made["metadata"]["ownerReferences"][0]["name"].as_str().unwrap();
    let loser = names[usize::from(owner == names[0])];
    says(&stage.stalled(loser, "Conflict").message, &["x-y-e819eaf2-ystream", owner]);
    stage.stays("nobody writes the Service", || child().as_ref() == Some(&made));
    remove(&stage, "yss", owner);
    stage.ready(loser);
    assert_eq!(stage.runs(first["podName"].as_str().unwrap()).len(), 1);
}

#[test]
fn a_line_break_in_a_spec_begins_no_line_in_a_log_an_event_or_a_table() {
    let stage = Stage::new("single", &[]);
    let forged = "x\nFORGED \u{1b}[31m\u{202e}";
    let template = |patch| json!({"capture": merged(capture(&[]), json!({"template": patch}))});
    for (name, spec, reason) in [
        ("field", template(json!({forged: 1})), "InvalidSpec"),
        ("label", template(json!({"metadata": {"labels": {forged: "v"}}})), "PodRefused"),
        ("inner", template(json!({"spec": {forged: 1}})), "PodRefused"),
        ("table", json!({"scope": {"tables": [format!("\"{forged}\".T")]}}), "InvalidSpec"),
    ] {
        stage.create(service(name, spec));
        says(&stage.stalled(name, reason).message, &["FORGED"]);
        stage.wait_event(name, reason);
    }
    let printed = [&["get", "yss", "-o", "wide"][..], &["get", "events"], &["describe", "yss", "table"]]
        .map(|it| stage.kubectl(it).unwrap());
    let [table, events, described] = printed;
    let status = described.split_once("Status:").unwrap().1.to_owned();
    for text in [stage.operator.log(), table, events, status, crate::plugin::ystream(&stage, "status").out] {
        assert!(text.contains("FORGED") && !text.contains(['\u{1b}', '\u{202e}']), "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("FORGED")), "{text}");
    }
}
