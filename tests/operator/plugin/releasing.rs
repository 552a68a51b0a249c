//! Who holds the archives, and what `gc` advises about it.

use super::*;
use crate::stage::{capture, says, service};

const MIB: i64 = 1 << 20;

fn steps(stage: &Stage) -> Vec<Value> {
    ystream(stage, "gc -o json").json()["databases"][0]["release"].as_array().unwrap().clone()
}

/// A service whose client is attached, and acknowledges nothing.
fn stuck(stage: &Stage, name: &str) {
    stage.run(name, json!({"capture": capture(&["--no-ack"])}));
    stage.wait_condition("yss", name, "ClientAttached", "True", None);
}

#[test]
fn a_client_that_acknowledges_nothing_is_reported_by_default() {
    let stage = unhurried(json!({}));
    stuck(&stage, "orders");
    write_archive(&stage, 10 * 1024);
    let ran = ystream(&stage, "status --refresh").exits(3);
    assert!(ran.line(&["yss/orders", "ArchiveLimit"]) < ran.line(&["maxArchiveSize (100Gi)"]));
    ystream(&stage, "gc").exits(3).line(&["ORDERS", "Managed", "10Ti", "a client is attached"]);
    assert!(stage.truth("orders").is_some());
}

#[test]
fn on_a_full_disk_services_that_hold_the_same_files_are_only_dropped_together() {
    let stage = unhurried(json!({"archiveCapacity": "50Gi"}));
    for name in ["a", "b", "c", "d"] {
        retain(&stage, name);
    }
    stage.sim.ctl(&["archive", "--bytes", &(48 * MIB).to_string()]);
    stuck(&stage, "stuck");
    write_archive(&stage, 50);

    let ran = ystream(&stage, "gc --refresh").exits(3);
    ran.line(&["Archives", "of 50Gi", "full"]);
    ran.line(&["STUCK", "Managed", "50Gi", "a client is attached"]);
    ran.line(&["To free 50", "all of A, B, C, D, STUCK"]);
    ran.line(&["STUCK: make its client acknowledge"]);
    assert_eq!(ran.out.matches("kubectl ystream drop").count(), 1);

    let [step] = &steps(&stage)[..] else { panic!("{:?}", steps(&stage)) };
    assert_eq!(step["freedBytes"], 50 * GIB + 48 * MIB);
    follow(&stage, step["dropCommand"].as_str().unwrap());
    assert_eq!(stage.sim.state().services, []);
    once(&stage, "gc --refresh", |ran| ran.code == 0);
}

#[test]
fn no_drop_is_advised_that_frees_next_to_nothing_or_that_the_operator_would_refuse() {
    let stage = unhurried(json!({}));
    stage.run("kept", json!({"deletionPolicy": "Retain"}));
    retain(&stage, "old");
    write_archive(&stage, 8);
    stage.by_hand("db-1", "CREATE('WANTED')");
    stage.create(service("wanted", json!({})));
    stage.stalled("wanted", "Conflict");
    stage.run("idle", json!({}));
    write_archive(&stage, 3);
    stage.by_hand("db-1", "CREATE('SMALL')");
    stage.sim.ctl(&["archive", "--bytes", &MIB.to_string()]);

    let ran = ystream(&stage, "gc --refresh").exits(0);
    ran.line(&["IDLE ", "Managed", "3Gi", "retention.action is Warn"]);
    ran.line(&["WANTED", &format!("{}/wanted names it", stage.ns())]);
    ran.line(&["SMALL", "Unmanaged", "1Mi"]);
    assert!(!ran.out.contains("SMALL: "));

    let [first, second] = &steps(&stage)[..] else { panic!("{:?}", steps(&stage)) };
    assert_eq!([&first["freedBytes"], &second["freedBytes"]], [8 * GIB, 11 * GIB]);
    assert_eq!(second["dropCommand"], Value::Null);
    follow(&stage, first["dropCommand"].as_str().unwrap());
    assert_eq!([stage.truth("kept"), stage.truth("old")], [None, None]);
    assert!(stage.truth("idle").is_some());
}

#[test]
fn a_deleted_service_shows_until_when_it_can_be_kept_and_how() {
    let stage = unhurried(json!({}));
    stage.run("orders", json!({}));
    write_archive(&stage, 2);
    remove(&stage, "yss", "orders");
    listed_as(&stage, "orders", "Deleted");
    let ran = ystream(&stage, "status --refresh").exits(0);
    says(&ran.out, &["/orders was deleted", "will be dropped at", "apply the resource again", "ystream drop prod"]);
    let ran = ystream(&stage, "gc").exits(0);
    ran.line(&["1 service will be dropped, freeing 2Gi"]);
    ran.line(&["ORDERS", "Deleted", "in 23h"]);
    ran.line(&["ORDERS: apply its resource again"]);
    ystream(&stage, "status orders").fails(&["/orders is deleted", "kubectl ystream history orders -n"]);
    ystream(&stage, "status ordres").fails(&["there is no YashanDatabase or YStreamService ordres"]);
}

#[test]
fn no_deletion_is_advised_that_would_wait_or_after_which_the_drop_is_refused() {
    let stage = unhurried(json!({}));
    stage.run("orders", json!({}));
    write_archive(&stage, 2);
    stage.create(service("rival", json!({"serverName": "ORDERS"})));
    stage.stalled("rival", "Conflict");
    let is_held_up_by = |words: &str| {
        let blocker = |ran: &str| ran.contains("A drop is not possible now") && !ran.contains("kubectl delete");
        once(&stage, "gc --refresh", |ran| blocker(&ran.out));
        let [step] = &steps(&stage)[..] else { panic!("{:?}", steps(&stage)) };
        says(step["dropBlocker"].as_str().unwrap(), &[words]);
        ystream(&stage, "drop prod ORDERS").fails(&[words]);
    };
    is_held_up_by("/rival, which also names ORDERS");
    stage.edit("orders", json!({"suspend": true}));
    is_held_up_by("set spec.suspend: false");
}
