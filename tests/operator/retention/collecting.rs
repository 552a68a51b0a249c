use super::*;
use crate::stage::{READINGS, capture, says, service};

#[test]
fn an_orphan_is_announced_and_collected_and_the_space_comes_free() {
    for (readings, role) in READINGS.into_iter().zip(["Primary", "Standby"]) {
        let stage = stage_on(Bed::new(), "standby", &readings, json!({}));
        stage.stream("orders", json!({}));
        stage.stream("forgotten", json!({"placement": {"role": role}}));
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
}

#[test]
fn an_idle_service_expires_and_stays_so_until_its_incarnation_is_raised() {
    let mut stage = stage("single", json!({}));
    let spec = brisk(json!({"retention": {"idleTimeout": "4s", "action": "Drop"}}));
    stage.server_apply(service("orders", spec.clone()));
    let expired = stage.stalled("orders", "Expired");
    says(&expired.message, &["idleTimeout", "set spec.incarnation to 2"]);
    assert_eq!(stage.status("yss", "orders")["phase"], "Expired");
    says(&event(&stage, "orders", "orders", "CollectionDue"), &["idleTimeout (4s)", "action: Warn"]);
    says(&event(&stage, "orders", "orders", "Dropped"), &["idleTimeout (4s)", "ends at SCN"]);
    assert_eq!(stage.truth("orders"), None);

    // Neither an edit, nor a retry, nor a forced replacement while the operator is away brings it back.
    let from = stage.calls().len();
    stage.server_apply(service("orders", brisk(json!({}))));
    stage.annotate("yss", "orders", "retry", "1");
    stage.stalled("orders", "Expired");
    stage.operator.terminate();
    stage.patch("yss", "orders", json!({"metadata": {"finalizers": null}}));
    remove(&stage, "yss", "orders");
    stage.server_apply(service("orders", brisk(json!({}))));
    stage.operator.start();
    stage.stalled("orders", "Expired");
    assert_eq!(stage.trace(from), [""; 0]);

    stage.edit("orders", json!({"incarnation": 2}));
    assert_eq!(stage.ready("orders")["incarnation"], 2);
    stage.wait_event("orders", "NewStream");
    stage.assert_clean();
}

#[test]
fn the_size_limit_drops_even_a_service_in_use() {
    let stage = stage("single", json!({"defaultRetention": {"maxArchiveSize": "10Gi", "action": "Drop"}}));
    stage.run("orders", json!({"capture": capture(&["--no-ack"])}));
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);
    write_archive(&stage, 9 * GIB);
    says(&stage.wait_event("orders", "NearArchiveLimit").message, &["holds 9Gi", "(10Gi)"]);
    write_archive(&stage, GIB);
    stage.assert_quiet();

    write_archive(&stage, GIB);
    says(&stage.stalled("orders", "Expired").message, &["maxArchiveSize"]);
    stage.wait_event("orders", "CollectionDue");
    says(&stage.wait_event("orders", "Dropped").message, &["maxArchiveSize (10Gi)", "frees 11Gi"]);
    assert_eq!(stage.get("pod", "orders-capture"), None);
    stage.wait_until("the archives are cleaned up", || disk(&stage) == 0);
    stage.assert_clean();
}

#[test]
fn dry_run_reports_each_drop_once_and_its_end_brings_a_real_warning() {
    let stage = stage("single", merged(eager(), json!({"garbageCollection": {"dryRun": true}})));
    foreign(&stage, "stranger", Some("db-1"));
    stage.run("orphan", brisk(json!({})));
    rip_out(&stage, "orphan");
    stage.run("idle", brisk(json!({"retention": {"idleTimeout": "1s", "action": "Drop"}})));
    let all = [("prod", "stranger"), ("prod", "orphan"), ("idle", "idle")];
    for (object, name) in all {
        says(&event(&stage, object, name, "WouldCollect"), &["dryRun", "would be dropped now", "freeing"]);
    }
    assert_untouched(&stage, &all.map(|(_, name)| name));

    configure(&stage, json!({"garbageCollection": {"dryRun": false}}));
    for (object, name) in all {
        event(&stage, object, name, "Dropped");
        let count = |text| events(&stage, object, name).iter().filter(|it| it.message.contains(text)).count();
        assert_eq!([count("would be dropped now"), count("will be dropped at")], [1, 1]);
    }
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

#[test]
fn an_orphan_is_collected_without_harm_to_a_resource_that_reuses_its_owners_name() {
    let stage = stage("single", json!({}));
    stage.run("orders", brisk(json!({"serverName": "FIRST"})));
    rip_out(&stage, "orders");
    stage.stream("orders", json!({"incarnation": 2}));
    configure(&stage, eager());
    wait_dropped(&stage, "first");
    stage.flows("orders");
    assert_eq!(stage.runs("orders-capture").len(), 1);
}
