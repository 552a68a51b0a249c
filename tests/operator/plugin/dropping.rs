//! `drop`.

use serde_json::json;
use testkit::testbed::retention::{listed, rip_out};

use super::*;
use crate::stage::{database, resource, says, service};

fn unmanaged(stage: &Stage, name: &str) {
    stage.by_hand("db-1", &format!("CREATE('{name}')"));
    stage.wait_for("yasdb", "prod", "the service is listed", |it| {
        it["status"]["services"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == name))
    });
}

#[test]
fn only_the_answer_yes_drops() {
    let stage = unhurried(json!({}));
    retain(&stage, "old");
    write_archive(&stage, 5);
    for (answer, why) in
        [(Some("no\n"), "not \"yes\""), (Some("\n"), "not \"yes\""), (Some(""), "--yes"), (None, "--yes")]
    {
        let ran = in_script(&stage, "drop prod OLD", answer).exits(1);
        says(&ran.err, &["Drop OLD?", "nothing was dropped", why]);
        assert_eq!(stage.list("ysm").len(), 0);
    }
    let ran = in_script(&stage, "drop prod OLD", Some("yes\n")).exits(0);
    let order = [
        ran.line(&["OLD", "Retained", "5Gi"]),
        ran.line(&["Freed: 1 slot and 5Gi", "deletes them later"]),
        ran.line(&["Lost:", "permanently"]),
        ran.line(&["Completed"]),
    ];
    assert!(order.is_sorted());
    assert_eq!(stage.truth("old"), None);
}

#[test]
fn overlapping_holds_are_counted_once_and_a_dry_run_changes_nothing() {
    let stage = unhurried(json!({}));
    for (name, size) in [("a", 4), ("b", 2), ("c", 1)] {
        retain(&stage, name);
        write_archive(&stage, size);
    }
    ystream(&stage, "gc --refresh").exits(0);
    let before = stage.get("yasdb", "prod").unwrap()["metadata"]["annotations"].take();
    let preview = |names: &str| ystream(&stage, &format!("drop prod {names} --dry-run")).exits(0);
    says(&preview("B C").err, &["2 slots, but no archives", "7Gi stays held by A"]);
    says(&preview("A C").err, &["2 slots and 4Gi", "3Gi stays held by B"]);
    let ran = preview("C B A B");
    says(&ran.err, &["3 slots and 7Gi"]);
    assert_eq!(serde_saphyr::from_str::<Value>(&ran.out).unwrap()["spec"]["services"], json!(["A", "B", "C"]));
    assert_eq!(stage.list("ysm").len(), 0);
    assert_eq!(stage.get("yasdb", "prod").unwrap()["metadata"]["annotations"], before);
}

#[test]
fn what_the_operator_would_refuse_is_refused_before_anything_is_created() {
    let stage = unhurried(json!({}));
    stage.run("orders", json!({}));
    retain(&stage, "old");
    for name in ["kc_sales", "WANTED", "BUSY"] {
        unmanaged(&stage, name);
    }
    stage.create(service("wanted", json!({})));
    stage.stalled("wanted", "Conflict");
    stage.by_hand("db-1", "START('BUSY')");
    let mut client = Command::new(testkit::workspace::bin_dir().join("yasim"));
    let (port, folder) = (stage.sim.instances()[0].1.to_string(), tempfile::tempdir().unwrap());
    client.args(["client", "--host", "127.0.0.1", "--port", &port, "--user", "CDC", "--server-name", "BUSY"]);
    client.arg("--offset-file").arg(folder.path().join("offset")).env("YSTREAM_PASSWORD", "yasim");
    let _client = testkit::process::Process::spawn(&mut client, &folder.path().join("log")).unwrap();
    listed(&stage, "busy", |it| it["serverStatus"] == "RUNNING");

    let refused = |names: &str, parts: &[&str]| ystream(&stage, &format!("drop prod OLD {names} --yes")).fails(parts);
    refused("KC_SALES", &["no service KC_SALES", "did you mean kc_sales"]);
    refused("没有\x1b[2J", &["no service '没有\u{fffd}[2J'", "choose from", "OLD"]);
    refused("ORDERS", &["ORDERS is declared by", "kubectl delete yss orders"]);
    refused("BUSY WANTED", &["BUSY has a client", "names WANTED"]);
    ystream(&stage, "drop prod").exits(2);
    ystream(&stage, "drop prd OLD").fails(&["no YashanDatabase prd", "prod"]);

    permit(&stage, "rita", "get,list");
    let ran = ystream(&stage, "drop prod OLD --as rita").exits(1);
    says(&ran.err, &["not refreshed", "no permission", "ystreammaintenances"]);
    assert!(!ran.err.contains("Type yes"));

    stage.patch("yasdb", "prod", json!({"spec": {"suspend": true}}));
    refused("kc_sales", &["is suspended"]);
    assert_eq!(stage.list("ysm").len(), 0);
}

#[test]
fn a_service_that_is_replaced_while_the_user_thinks_is_not_dropped() {
    let stage = unhurried(json!({}));
    unmanaged(&stage, "FEED");
    let answer = asking(&stage, "drop prod FEED");
    let born = listed_as(&stage, "feed", "Unmanaged")["createTime"].take();
    stage.by_hand("db-1", "DROP('FEED')");
    stage.by_hand("db-1", "CREATE('FEED')");
    listed(&stage, "feed", |it| it["createTime"] != born);
    says(&answer("yes\n").exits(1).err, &["nothing was dropped", "FEED was replaced"]);
    assert_eq!(stage.list("ysm").len(), 0);
}

#[test]
fn any_name_can_be_dropped_from_a_database_with_a_long_name() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let long = format!("{}.{}", "d".repeat(49), "b".repeat(60));
    stage.create(database(&long, &stage.sim, json!({})));
    let names = ["kc_sales", "订单", "a$b#1"];
    for name in names.iter().chain(&["KC_SALES"]) {
        stage.by_hand("db-1", &format!("CREATE('{name}')"));
    }
    stage.wait_for("yasdb", &long, "all are listed", |it| it["status"]["slotsUsed"] == 4);
    stage.sim.ctl(&["archive", "--bytes", &(4 * GIB).to_string()]);
    let advice = ystream(&stage, "gc --refresh -o json").exits(0).json()["databases"][0]["release"][0].take();
    says(advice["dropCommand"].as_str().unwrap(), &[" 'a$b#1'", " 订单"]);
    let ran = ystream(&stage, &format!("drop {long} {} 订单 -y -o json", names.join(" "))).exits(0);
    assert_eq!(ran.json()["status"]["phase"], "Completed");
    let left = stage.wait_for("yasdb", &long, "one is left", |it| it["status"]["slotsUsed"] == 1);
    assert_eq!(left["status"]["services"][0]["name"], "KC_SALES");
}

#[test]
fn a_drop_can_be_picked_up_again_and_one_that_fails_needs_attention() {
    let stage = unhurried(json!({}));
    stage.run("orphan", json!({}));
    rip_out(&stage, "orphan");
    listed_as(&stage, "orphan", "Orphaned");
    unmanaged(&stage, "STUCK");

    stage.sim.ctl(&["fault", "DROP", "--hold"]);
    says(&ystream(&stage, "drop prod ORPHAN --yes --no-wait").exits(0).out, &["prod-drop-", "created"]);
    stage.wait_held();
    says(&ystream(&stage, "drop prod ORPHAN --no-wait").exits(0).out, &["already in progress"]);
    ystream(&stage, "drop prod ORPHAN STUCK --yes").fails(&["in progress with other settings"]);
    stage.sim.ctl(&["release"]);
    stage.wait_until("it is dropped", || stage.truth("orphan").is_none());

    stage.sim.ctl(&["fault", "DROP", "--times", "1000", "--ignore"]);
    ystream(&stage, "drop prod STUCK --yes --timeout 2s").exits(3).line(&["Failed"]);
    ystream(&stage, "status").exits(3).line(&["ysm/prod-drop-"]);
}

#[test]
fn old_maintenances_of_the_plugin_go_unless_another_tool_has_applied_them() {
    let stage = unhurried(json!({}));
    let drop = |name: &str| {
        unmanaged(&stage, name);
        let made = ystream(&stage, &format!("drop prod {name} --yes -o json")).exits(0).json();
        let name = made["metadata"]["name"].as_str().unwrap().to_owned();
        stage.wait_for("ysm", &name, "it is marked", |it| it["metadata"]["annotations"].is_object());
        (name, made["spec"].clone())
    };
    let (committed, spec) = drop("A");
    stage.server_apply(resource("YStreamMaintenance", &committed, spec));
    let made = ["B", "C", "D", "E", "F", "G"].map(|name| drop(name).0);
    stage.wait_until("one goes", || made.iter().any(|name| stage.get("ysm", name).is_none()));
    stage.stays("five stay, and the applied one", || {
        stage.list("ysm").len() == 6 && stage.get("ysm", &committed).is_some()
    });
}
