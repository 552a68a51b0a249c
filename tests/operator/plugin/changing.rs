//! `start`, `stop` and `switchover`.

use std::{fs, process::Child};

use serde_json::{Value, json};

use super::{command, ystream};
use crate::stage::{Stage, says, service};

#[test]
fn stop_and_start_return_once_the_database_shows_it() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    stage.run("audit", json!({}));
    let states = || ["orders", "audit"].map(|name| stage.stored(name).status);

    ystream(&stage, "stop orders ordres").fails(&["no YStreamService ordres", "audit, orders"]);
    assert_eq!(stage.get("yss", "orders").unwrap()["spec"]["state"], "Running");
    ystream(&stage, "stop ../secrets/admin").exits(2);
    says(&ystream(&stage, "stop yasdb/prod").exits(2).err, &["name a YStreamService"]);

    stage.patch("yss", "audit", json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "app"}}}));
    says(&ystream(&stage, "stop orders audit").exits(0).err, &["audit is deployed by Argo CD"]);
    assert_eq!(states(), ["STOPPED", "STOPPED"]);
    says(&ystream(&stage, "stop orders").exits(0).out, &["already Stopped"]);

    stage.sim.ctl(&["fault", "START", "--hold"]);
    says(&ystream(&stage, "start audit --timeout 1s").exits(4).out, &["timed out"]);
    stage.wait_held();
    stage.sim.ctl(&["release"]);
    let answers = ystream(&stage, "start yss/orders ystreamservice.ystream.dev/audit -o json").exits(0).json();
    assert_eq!([&answers["services"][0]["reached"], &answers["services"][1]["reached"]], [true, true]);
    assert!(states().iter().all(|state| state != "STOPPED"));
    stage.flows("orders");
    stage.assert_clean();

    stage.edit("audit", json!({"suspend": true}));
    says(&ystream(&stage, "stop audit").exits(3).out, &["Suspended"]);
    stage.create(service("twin", json!({"serverName": "ORDERS", "state": "Stopped"})));
    says(&ystream(&stage, "start twin").exits(3).out, &["Conflict"]);
}

#[test]
fn switchover_with_execute_reports_its_end_or_its_failure() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    ystream(&stage, "switchover prod --to db-9").fails(&["no instance db-9", "db-1, db-2"]);
    ystream(&stage, "switchover prd --to db-2").fails(&["no YashanDatabase prd", "prod"]);
    says(&ystream(&stage, "switchover prod --to db-1 --dry-run").exits(0).err, &["db-1 is already the primary"]);
    let manifest = ystream(&stage, "switchover prod --to db-2 --execute --dry-run").exits(0).out;
    assert_eq!(serde_saphyr::from_str::<Value>(&manifest).unwrap()["spec"]["promote"], "db-2");
    assert_eq!(stage.list("ysm").len(), 0);

    let before = stage.calls().len();
    ystream(&stage, "switchover yasdb/prod --to db-2 --execute").exits(0).line(&["Completed", "db-2 is primary"]);
    assert_eq!(stage.trace(before), ["STOP@db-1", "SWITCHOVER@db-2", "START@db-2"]);
    stage.flows("orders");
    stage.assert_clean();

    stage.sim.ctl(&["down", "db-1"]);
    stage.wait_for("yasdb", "prod", "db-1 is away", |it| it["status"]["instances"][0]["reachable"] == false);
    let ran = ystream(&stage, "switchover prod --to db-1 --execute -o json").exits(3);
    assert_eq!(ran.json()["status"]["phase"], "Failed");
    says(&ran.err, &["Failed", "Nothing was stopped"]);
}

#[test]
fn switchover_names_a_client_that_does_not_return() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);
    stage.sim.ctl(&["password", "CDC", "another"]);
    ystream(&stage, "switchover prod --to db-2 --execute").exits(3).line(&["ORDERS", "not come back"]);
    assert_eq!(stage.list("ysm")[0]["status"]["phase"], "Completed");
    ystream(&stage, "status").exits(3).line(&["ysm/", "ClientsMissing"]);

    // Once no service waits for a client, that is history.
    ystream(&stage, "stop orders").exits(0);
    stage.wait_for("yasdb", "prod", "it shows the stop", |it| it["status"]["services"][0]["serverStatus"] == "STOPPED");
    assert!(!ystream(&stage, "status").out.contains("ClientsMissing"));
}

#[test]
fn switchover_by_hand_says_when_and_can_be_picked_up_again() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    let log = tempfile::NamedTempFile::new().unwrap();
    let printed = || fs::read_to_string(log.path()).unwrap();
    let until_drained = |line| {
        let child = command(&stage, line).stdout(fs::File::create(log.path()).unwrap()).spawn().unwrap();
        stage.wait_until("it is the user's turn", || printed().contains("Next step"));
        child
    };
    let code = |mut child: Child| stage.wait("the command ends", || child.try_wait().unwrap()).code();

    ystream(&stage, "switchover prod --to db-2 --no-wait").exits(0);
    ystream(&stage, "switchover prod --to db-2 --execute").fails(&["in progress with other settings"]);
    let child = until_drained("switchover prod --to db-2");
    assert_eq!(stage.list("ysm").len(), 1);
    assert_eq!(stage.stored("orders").status, "STOPPED");
    ystream(&stage, "status").exits(3).line(&["Maintenance prod-to-db-2-", "Switchover", "Drained"]);
    stage.sim.ctl(&["switchover", "db-2"]);
    assert_eq!(code(child), Some(0));
    says(&printed(), &["already in progress", "Completed"]);
    assert_eq!(stage.stored("orders").instance.unwrap(), "db-2");

    let child = until_drained("switchover prod --to db-1");
    stage.kubectl(&["delete", "ysm", "--all"]).unwrap();
    assert_eq!(code(child), Some(3));
}

#[test]
fn stop_succeeds_for_a_service_that_stays_stalled() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    stage.edit("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.TYPO"]}}));
    stage.stalled("orders", "PreflightFailed");
    says(&ystream(&stage, "stop orders").exits(0).out, &["Stopped. PreflightFailed"]);
    assert_eq!(stage.stored("orders").status, "STOPPED");
    says(&ystream(&stage, "start orders").exits(3).out, &["PreflightFailed"]);
}
