//! `ystream-operator export`.

use std::{fs, process::Command};

use testkit::{testbed::retention::listed_as, workspace};

use super::*;

fn export(stage: &Stage, flags: &[&str]) -> Ran {
    let mut command = Command::new(OPERATOR);
    command.env_clear().args(["export", "--client-library"]).arg(workspace::client_library()).args(flags);
    command.env("KUBECONFIG", stage.cluster().kubeconfig()).output().unwrap().into()
}

#[test]
fn every_kind_of_service_is_adopted_with_no_package_call() {
    for readings in READINGS {
        let stage =
            Stage::bare(Bed::new(), "standby", &[&readings[..], &["--reading", "node-ids=distinct"]].concat(), &[]);
        let drops = json!({"defaultRetention": {"idleTimeout": "1s", "action": "Drop"}});
        stage.add_database(drops.clone());
        stage.run("declared", json!({"retention": {"action": "Warn"}}));
        let names = [
            "FEED",
            "feed",
            "Feed",
            "订单",
            "销售",
            "ON",
            "0777",
            "my feed.v2",
            "\"quoted\"",
            "EVERYTHING",
            "NEVER",
            "HALTED",
        ];
        for name in names {
            stage.by_hand("db-1", &format!("CREATE('{name}')"));
            if name != "EVERYTHING" {
                stage.by_hand(
                    "db-1",
                    &format!(
                        r#"ADD_TABLES('{name}', 'SALES.ORDERS,"sales"."it''s: #1",销售.订单,SALES."ORDER"', 'HR,"No"')"#
                    ),
                );
            }
        }
        stage.by_hand("db-1", "SET_PARAMETER('FEED', 'PARALLELISM', '4')");
        stage.by_hand("db-1", "SET_PARAMETER('FEED', 'TXN_LCR_SPILL_THRESHOLD', '33001')");
        for name in names.into_iter().filter(|it| *it != "NEVER") {
            stage.by_hand(if name == "feed" { "db-2" } else { "db-1" }, &format!("START('{name}')"));
        }
        stage.by_hand("db-1", "STOP('HALTED')");
        stage.sim.ctl(&["logical-standby", "LS"]);
        listed_as(&stage, "LS", "LogicalStandby");

        let database = format!("{}/prod", stage.ns());
        let ran = export(&stage, &["--database", &database]).exits(0);
        says(&ran.err, &["LS: not exported", "12 services exported"]);
        says(&ran.out, &["parallelism: 4", "role: Standby", "allTables: true", "# connectUser", "# LS: not exported"]);
        assert!(!ran.out.contains("DECLARED") && !ran.out.contains("checkpointInterval"));
        assert_eq!(export(&stage, &["--database", &database]).out, ran.out);

        let file = tempfile::NamedTempFile::new().unwrap();
        let mut prod = crate::stage::database("prod", &stage.sim, drops);
        prod["metadata"]["namespace"] = json!(stage.ns());
        fs::write(&file, yaml(&[secret("admin", ADMIN, "yasim"), prod, service("declared", json!({}))])).unwrap();
        assert_eq!(export(&stage, &["-f", file.path().to_str().unwrap()]).exits(0).out, ran.out);

        let planned = plan(&stage, &ran.out, "").exits(0);
        assert_eq!(planned.out.matches("with no package call").count(), 12);
        let before = stage.calls().len();
        stage.apply(&ran.out);
        stage.list("yss").iter().for_each(|it| drop(stage.ready(it["metadata"]["name"].as_str().unwrap())));
        stage.assert_quiet();
        assert_eq!((stage.trace(before), stage.list("yss").len()), (vec![], 13));
        assert!(!export(&stage, &["--database", &database]).exits(0).out.contains("kind:"));
        // A name with odd signs does not depend on it.
        stage
            .list("yss")
            .iter()
            .for_each(|it| stage.edit(it["metadata"]["name"].as_str().unwrap(), json!({"adopt": false})));
    }
}

#[test]
fn what_cannot_be_carried_over_is_said_and_changes_no_stream() {
    let stage = Stage::new("standby", &["--reading", "node-ids=shared"]);
    stage.by_hand("db-1", "CREATE('WIDE')");
    for batch in (0..10_001).collect::<Vec<_>>().chunks(400) {
        let tables: Vec<_> = batch.iter().map(|it| format!("S.T{it}")).collect();
        stage.by_hand("db-1", &format!("ADD_TABLES('WIDE', '{}', NULL)", tables.join(",")));
    }
    stage.by_hand("db-1", "CREATE('SOMEWHERE')");
    stage.by_hand("db-1", "START('SOMEWHERE')");
    let ran = export(&stage, &["--database", &format!("{}/prod", stage.ns())]).exits(3);
    for text in [&ran.out, &ran.err] {
        says(text, &["WIDE: not exported, because it lists 10001 names", "SOMEWHERE: the manifest has suspend: true"]);
    }
    stage.apply(&ran.out);
    let status =
        stage.wait_for("yss", "somewhere", "it has a preview", |it| it["status"]["pendingSteps"].is_array())["status"]
            .take();
    let steps: Vec<_> = status["pendingSteps"].as_array().unwrap().iter().map(Value::to_string).collect();
    says(&steps.join("\n"), &["STOP('SOMEWHERE') on db-1: SOMEWHERE was started on node"]);
    assert_eq!(steps.iter().collect::<std::collections::BTreeSet<_>>().len(), steps.len(), "{steps:?}");
    assert_eq!(stage.trace(0), [""; 0]);

    let elsewhere = export(&stage, &["--database", &format!("{}/prod", stage.ns()), "--namespace", "cdc"]);
    says(&elsewhere.err, &["allowedNamespaces", "allowAdoption"]);
    stage.sim.ctl(&["down", "db-1"]);
    export(&stage, &["--database", &format!("{}/prod", stage.ns())]).fails(&["no primary"]);
}
