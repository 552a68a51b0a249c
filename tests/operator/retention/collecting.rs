use super::*;
use crate::stage::{READINGS, capture, says, service};

#[test]
fn an_orphan_is_announced_and_collected_and_the_space_comes_free() {
    let stage = stage_on(Bed::new(), "standby", &READINGS[1], json!({}));
    stage.stream("orders", json!({}));
    stage.stream("forgotten", json!({"placement": {"role": "Standby"}}));
    rip_out(&stage, "forgotten");
    let orphan = listed(&stage, "forgotten", |it| it["collectAt"].is_string());
    assert_eq!(orphan["ownership"], "Orphaned");
    says(orphan["collectReason"].as_str().unwrap(), &["deletionGrace (1d)"]);
    says(&event(&stage, "prod", "forgotten", "CollectionDue"), &["will be dropped at", "To keep the service"]);
    stage.wait_until("its client has left", || stage.stored("forgotten").client.is_none());
    write_archive(&stage, 4 * GIB);
    listed(&stage, "forgotten", |it| it["heldArchives"]["freedByDrop"] == 4 * GIB);
    assert_eq!(disk(&stage), 4 * GIB);

    let from = calls_for(&stage, "forgotten").len();
    configure(&stage, json!({"garbageCollection": {"orphanGrace": "2s", "deletionGrace": "0s"}}));
    wait_dropped(&stage, "forgotten");
    stage.wait_until("the archive is cleaned up", || disk(&stage) == 0);
    assert_eq!(calls_for(&stage, "forgotten")[from..], ["STOP", "DROP"]);
    says(&event(&stage, "prod", "forgotten", "Dropped"), &["orphanGrace (2s)", "frees 4Gi", "ends at position"]);

    stage.create(service("forgotten", json!({"connectUser": "CDC"})));
    says(&stage.stalled("forgotten", "ServiceLost").message, &["spec.incarnation to 2"]);
    stage.edit("forgotten", json!({"incarnation": 2}));
    stage.ready("forgotten");
    says(&stage.wait_event("forgotten", "NewStream").message, &["ended at", "position"]);
    stage.flows("orders");
    stage.assert_clean();
}

#[test]
fn the_size_limit_drops_even_a_service_in_use() {
    let stage = stage("single", json!({"defaultRetention": {"maxArchiveSize": "10Gi", "action": "Drop"}}));
    stage.run("orders", json!({"capture": capture(&["--no-ack"])}));
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);
    write_archive(&stage, 9 * GIB);
    says(&stage.wait_event("orders", "NearArchiveLimit").message, &["holds 9Gi", "(10Gi)"]);

    write_archive(&stage, 2 * GIB);
    says(&stage.stalled("orders", "Expired").message, &["maxArchiveSize"]);
    stage.wait_event("orders", "CollectionDue");
    says(&stage.wait_event("orders", "Dropped").message, &["maxArchiveSize (10Gi)", "frees 11Gi"]);
    assert_eq!(stage.get("pod", "orders-capture"), None);
    stage.wait_until("the archives are cleaned up", || disk(&stage) == 0);
    stage.assert_clean();
}

#[test]
fn the_idle_clock_survives_a_restart_and_finds_what_was_deleted_meanwhile() {
    let mut stage = stage("single", json!({}));
    foreign(&stage, "stranger", None);
    stage.run("orders", brisk(json!({})));
    let since = listed(&stage, "stranger", |it| it["idleSince"].is_string())["idleSince"].take();
    listed(&stage, "stranger", |it| it["heldArchives"]["restartAgeSeconds"].as_i64() > Some(2));

    stage.operator.terminate();
    stage.patch("yss", "orders", json!({"metadata": {"finalizers": null}}));
    remove(&stage, "yss", "orders");
    stage.operator.start();
    configure(&stage, json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}));
    wait_dropped(&stage, "orders");
    assert_eq!(listed_as(&stage, "stranger", "Unmanaged")["idleSince"], since);
}
