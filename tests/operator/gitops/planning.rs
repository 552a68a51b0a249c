//! `kubectl ystream plan`. That its verdicts come true is a property test, in `src/chaos/predictions`.

use std::collections::BTreeMap;

use testkit::testbed::retention::{listed, listed_as};

use super::*;
use crate::plugin::ystream;

fn verdicts(ran: &Ran) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    ran.json()["resources"].as_array().unwrap().iter().map(|it| (text(&it["name"]), text(&it["verdict"]))).collect()
}

#[track_caller]
fn assert_verdicts(ran: &Ran, expected: &[(&str, &str)]) {
    assert_eq!(verdicts(ran), expected.iter().map(|(name, verdict)| (name.to_string(), verdict.to_string())).collect());
}

#[test]
fn each_kind_of_change_gets_its_verdict_and_nothing_is_changed() {
    let stage = with_grace("standby", "1h");
    ["same", "wider", "raised", "pruned", "old"].iter().for_each(|name| drop(stage.run(name, json!({}))));
    stage.run("kept", json!({"deletionPolicy": "Retain"}));
    stage.stream("pod", json!({}));
    for (name, tables) in [("THEIRS", "SALES.ORDERS"), ("LARGER", "SALES.ORDERS,HR.EMPLOYEES")] {
        stage.by_hand("db-1", &format!("CREATE('{name}')"));
        stage.by_hand("db-1", &format!("ADD_TABLES('{name}', '{tables}', NULL)"));
        stage.by_hand("db-1", &format!("START('{name}')"));
        listed(&stage, name, |it| it["serverStatus"] == "STARTED");
    }
    let files = yaml(&[
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "other"}}),
        service("same", json!({"scope": {"tables": ["SALES.ORDERS"]}, "state": "Running"})),
        service("wider", json!({"scope": {"tables": ["sales.customers"]}})),
        service("raised", json!({"incarnation": 2})),
        service("pod", streaming(json!({"capture": capture(&["--no-ack"])}))),
        service("renamed", json!({"serverName": null, "movedFrom": {"name": "old"}})),
        service("theirs", json!({"adopt": true, "parameters": {"parallelism": 2}})),
        service("larger", json!({"adopt": true})),
        service("misspelt", json!({"adopt": true})),
        service("fresh", json!({})),
        service("twin", json!({"serverName": "SAME"})),
        service("bare", json!({"scope": {"tables": ["ORDERS"]}})),
        service("typo", json!({"scop": {}})),
    ]);
    let before = (stage.calls().len(), stage.list("yss").len());
    let selected = "--prune -l !unused";
    let ran = plan(
        &stage,
        &(yaml(&[database("prod", &stage.sim, json!({"garbageCollection": {"deletionGrace": "1h"}}))]) + &files),
        &format!("{selected} -o json"),
    )
    .exits(3);
    assert_verdicts(
        &ran,
        &[
            ("prod", "unchanged"),
            ("same", "unchanged"),
            ("wider", "oneStop"),
            ("raised", "losesPosition"),
            ("pod", "newPod"),
            ("renamed", "moved"),
            ("old", "moved"),
            ("theirs", "adopted"),
            ("larger", "refused"),
            ("misspelt", "refused"),
            ("fresh", "new"),
            ("twin", "refused"),
            ("bare", "refused"),
            ("typo", "refused"),
            ("pruned", "losesPosition"),
            ("kept", "deleted"),
        ],
    );
    let wider = ran.json()["resources"].as_array().unwrap().iter().find(|it| it["name"] == "wider").cloned().unwrap();
    assert_eq!(
        [&wider["tablesAdded"], &wider["tablesRemoved"]],
        [&json!(["SALES.CUSTOMERS"]), &json!(["SALES.ORDERS"])]
    );

    let text = plan(&stage, &files, "").exits(3).out;
    says(
        &text,
        &[
            "'ORDERS' has no schema",
            "no field spec.scop",
            "adopted, with a stop",
            "AdoptionBlocked",
            "NothingToAdopt",
            "Not checked by this plan",
        ],
    );
    assert!(!text.contains("pruned"));
    let comment =
        plan(&stage, &yaml(&[service("wider", json!({"scope": {"tables": [r#"A."x|<b>""#]}}))]), "-o markdown");
    says(&comment.exits(0).out, &["/wider`: **one stop**\n```text\nadds A.\"x|<b>\""]);
    ystream(&stage, "status -o markdown").exits(2);
    plan(&stage, "", "").fails(&["no manifests"]);
    assert_eq!((stage.calls().len(), stage.list("yss").len()), before);
}

#[test]
fn an_edit_of_the_database_names_the_streams_that_it_affects() {
    let bed = Bed::new();
    let team = bed.in_namespace(&bed.new_namespace());
    let stage = Stage::bare(bed, "single", &[], &[]);
    let allowed = json!({"allowedNamespaces": [team.ns()]});
    stage.add_database(allowed.clone());
    team.create(service("guest", json!({"databaseRef": {"namespace": stage.ns()}})));
    team.wait_condition("yss", "guest", "Ready", "True", None);
    stage.by_hand("db-1", "CREATE('TMP_1')");
    listed_as(&stage, "tmp_1", "Unmanaged");
    let edit = |patch| plan(&stage, &yaml(&[database("prod", &stage.sim, merged(allowed.clone(), patch))]), "-o json");

    assert_verdicts(&edit(json!({"allowedNamespaces": []})).exits(3), &[("prod", "updated"), ("guest", "refused")]);

    let ran = edit(json!({"garbageCollection": {"unmanaged": {"namePattern": "TMP_*", "idleTimeout": "1h"}}})).exits(3);
    assert_verdicts(&ran, &[("prod", "losesPosition")]);
    says(&ran.out, &["TMP_1 is dropped at about"]);

    let drop = resource(
        "YStreamMaintenance",
        "m",
        json!({"databaseRef": {"name": "prod"}, "operation": "Drop", "services": ["TMP_1"]}),
    );
    assert_verdicts(&plan(&stage, &yaml(&[drop]), "-o json").exits(3), &[("m", "losesPosition")]);

    stage.run("other", json!({}));
    stage.patch("yasdb", "prod", json!({"metadata": {"labels": {"app": "x"}}}));
    let unrelated = yaml(&[secret("other", "a", "b")]);
    assert_eq!(verdicts(&plan(&stage, &unrelated, "--prune -l app=x -o json").exits(3))["prod"], "refused");
}

#[test]
fn it_refuses_what_the_api_server_refuses() {
    let stage = Stage::new("single", &[]);
    stage.server_apply(service("orders", json!({})));
    stage.ready("orders");
    let services = [
        json!({}),
        json!({"serverName": "OTHER"}),
        json!({"serverName": null}),
        json!({"databaseRef": {"name": "other"}}),
        json!({"connectUser": "CDC"}),
        json!({"connectUser": "CDC", "incarnation": 2}),
        json!({"startScn": "1e3", "incarnation": 2}),
        json!({"incarnation": 0}),
        json!({"scope": {"tables": null, "allTables": true}}),
        json!({"scope": {"allTables": true}, "incarnation": 2}),
        json!({"scope": {"tables": []}}),
        json!({"scope": {"tables": ["SALES.*"]}}),
        json!({"scope": {"schemas": ["销售", "\"a.b\""]}}),
        json!({"parameters": {"parallelism": 129}}),
        json!({"parameters": {"txnLcrSpillThreshold": 65536}}),
        json!({"parameters": {"txnLcrSpillThreshold": 0}}),
        json!({"placement": {"role": "Standby", "instance": "db-1"}}),
        json!({"placement": {"instance": "DB_1"}}),
        json!({"retention": {"idleTimeout": "0s"}}),
        json!({"movedFrom": {"name": "Upper"}}),
    ];
    let new = [
        json!({"serverName": "a b"}),
        json!({"serverName": "a b", "adopt": true}),
        json!({"serverName": "订单"}),
        json!({"serverName": "订".repeat(22)}),
    ];
    let instance = |name, host| json!({"name": name, "host": host});
    let databases = [
        json!({"instances": [instance("a", "::1"), instance("b", "db.example.com")], "heartbeat": {"table": "A.\"b\""}}),
        json!({"instances": [instance("a", "db:1688")]}),
        json!({"instances": [instance("a", "x"), instance("a", "y")]}),
        json!({"instances": []}),
        json!({"pollInterval": "10ms"}),
        json!({"heartbeat": {"table": "BEAT"}}),
        json!({"garbageCollection": {"deletionGrace": "0s"}}),
        json!({"garbageCollection": {"orphanGrace": "0s"}}),
    ];
    let maintenances = [
        json!({"operation": "Shutdown"}),
        json!({"operation": "Switchover"}),
        json!({"operation": "Shutdown", "execute": true}),
    ];
    let maintenance =
        |patch| resource("YStreamMaintenance", "m", merged(json!({"databaseRef": {"name": "prod"}}), patch));
    let objects = services.map(|it| service("orders", it)).into_iter().chain(new.map(|it| service("new", it)));
    let objects =
        objects.chain(databases.map(|it| database("other", &stage.sim, it))).chain(maintenances.map(maintenance));
    let mut refused = 0;
    for object in objects {
        let (kind, name) =
            (object["kind"].as_str().unwrap().to_lowercase(), object["metadata"]["name"].as_str().unwrap());
        let path = format!("/apis/ystream.dev/v1alpha1/namespaces/{}/{kind}s/{name}", stage.ns());
        let answer = stage.cluster().api().dry_run_apply(&path, &object);
        let ran = plan(&stage, &object.to_string(), "");
        assert_eq!(ran.out.contains("would refuse the manifest"), answer.is_err(), "{object}\n{ran:?}\n{answer:?}");
        assert!(ran.code != 1 && !ran.out.contains("cannot be checked"), "{ran:?}");
        refused += usize::from(answer.is_err());
    }
    assert_eq!(refused, 26);
}

#[test]
fn a_field_that_somebody_else_has_set_stays_and_a_lack_of_permission_is_named() {
    let stage = Stage::new("single", &[]);
    let files = yaml(&[service("orders", json!({"parameters": {"parallelism": 2}}))]);
    stage.apply(&files);
    stage.ready("orders");
    ystream(&stage, "stop orders").exits(0);
    let ran = plan(&stage, &files, "").exits(0);
    says(&ran.out, &["orders: unchanged", "spec.state stays \"Stopped\""]);
    says(&plan(&stage, &yaml(&[service("orders", json!({}))]), "").out, &["orders: updated", "sets PARALLELISM to 1"]);
    plan(&stage, &yaml(&[service("orders", json!({"state": "Running"}))]), "").line(&["orders: started"]);
    plan(&stage, &files, "--as nobody").fails(&["no permission to get ystreamservices", "--help"]);
}
