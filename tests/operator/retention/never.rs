//! Each test tempts the operator to drop what it must not. Where it can, a service that may go
//! shows that the collector was at work.

use super::*;
use crate::stage::{READINGS, capture, resource, says, service};

#[test]
fn retained_internal_and_unmatched_services_are_never_dropped() {
    let limits = json!({"defaultRetention": {"maxArchiveSize": "1Gi", "action": "Drop"}});
    let stage = stage("single", merged(eager(), limits));
    stage.sim.ctl(&["logical-standby", "REPLICA"]);
    for name in ["retained", "abandoned"] {
        stage.run(name, brisk(json!({"deletionPolicy": "Retain"})));
    }
    remove(&stage, "yss", "retained");
    rip_out(&stage, "abandoned");
    listed_as(&stage, "abandoned", "Retained");
    write_archive(&stage, 2 * GIB);
    foreign(&stage, "bait", Some("db-1"));
    wait_dropped(&stage, "bait");
    says(&event(&stage, "prod", "bait", "Dropped"), &["namePattern"]);

    configure(&stage, json!({"garbageCollection": {"unmanaged": {"namePattern": "TMP_*"}}}));
    for name in ["not_tmp_1", "tmp", "tmp_1"] {
        foreign(&stage, name, None);
    }
    stage.by_hand("db-1", "CREATE('tmp_2', NULL, NULL)");
    stage.create(service("replica", json!({"adopt": true})));
    says(&stage.stalled("replica", "Conflict").message, &["logical standby"]);
    remove(&stage, "yss", "replica");
    wait_dropped(&stage, "tmp_1");
    assert_untouched(&stage, &["retained", "abandoned", "replica", "not_tmp_1", "tmp"]);
    assert_eq!(stage.sim.state().services.len(), 6);
    let retained = listed(&stage, "retained", |it| it["heldArchives"]["bytes"] == 2 * GIB);
    assert_eq!([&retained["ownership"], &retained["serverStatus"]], ["Retained", "STOPPED"]);
    assert_eq!(listed_as(&stage, "replica", "LogicalStandby")["idleSince"], Value::Null);
    assert_eq!(calls_for(&stage, "replica"), [""; 0]);
    stage.assert_clean();
}

#[test]
fn a_service_in_use_is_never_idle() {
    let stage = stage("cluster", json!({}));
    foreign(&stage, "elsewhere", Some("db-2"));
    let _silent = client(&stage, "elsewhere", "db-2", &["--no-ack"]);
    stage.run("orphan", brisk(json!({"placement": {"instance": "db-1"}})));
    let reader = client(&stage, "orphan", "db-1", &[]);
    stage.flows("orphan");
    rip_out(&stage, "orphan");
    stage.run("snapshot", brisk(json!({"capture": capture(&["--snapshot", "3600"])})));
    listed(&stage, "elsewhere", |it| it["serverStatus"] == "RUNNING");

    configure(&stage, merged(eager(), json!({"defaultRetention": {"idleTimeout": "1s", "action": "Drop"}})));
    assert_untouched(&stage, &["elsewhere", "orphan", "snapshot"]);
    drop(reader);
    wait_dropped(&stage, "orphan");
    assert_eq!(calls_for(&stage, "elsewhere"), [""; 0]);
    stage.ready("snapshot");
}

#[test]
fn a_client_that_attaches_just_before_the_drop_keeps_its_service() {
    for (readings, declared) in READINGS.into_iter().zip([false, true]) {
        // No poll sees the client, and it acknowledges nothing: only the count of what was sent tells.
        let stage = stage_on(Bed::new(), "single", &readings, json!({"pollInterval": "1h"}));
        stage.run("orders", brisk(json!({})));
        let (born, from) = (birth(&stage, "orders"), stage.calls().len());
        stage.sim.ctl(&["fault", "STOP", "--hold"]);
        if declared {
            stage.edit("orders", json!({"retention": {"idleTimeout": "6s", "action": "Drop"}}));
        } else {
            rip_out(&stage, "orders");
            configure(&stage, json!({"garbageCollection": {"orphanGrace": "6s", "deletionGrace": "0s"}}));
        }
        stage.wait_held();
        let late = client(&stage, "orders", "db-1", &["--no-ack"]);
        let sent = || stage.sim.sql("db-1", "SELECT SEND_COUNT FROM V$YSTREAM_STAT")[0]["SEND_COUNT"].take();
        stage.wait_until("the client is sent changes", || sent() != "0");
        stage.sim.ctl(&["release"]);

        let object = if declared { "orders" } else { "prod" };
        says(&stage.wait_event(object, "CollectionCancelled").message, &["ORDERS is not dropped"]);
        stage.wait_until("it is started again", || stage.trace(from) == ["STOP@db-1", "START@db-1"]);
        drop(late);
        let _client = client(&stage, "orders", "db-1", &[]);
        stage.flows("orders");
        assert_eq!(birth(&stage, "orders"), born);
        stage.assert_clean();
    }
}

#[test]
fn a_resource_or_a_start_that_comes_between_the_stop_and_the_drop_saves_the_service() {
    let stage = stage("single", json!({}));
    let slow = json!({"parameters": {"checkpointInterval": 3600}});
    for name in ["orders", "other"] {
        stage.run(name, slow.clone());
        rip_out(&stage, name);
    }
    let born = birth(&stage, "orders");
    configure(&stage, eager());
    for name in ["orders", "other"] {
        listed(&stage, name, |it| it["serverStatus"] == "STOPPED");
    }
    stage.run("orders", slow);
    assert_eq!(birth(&stage, "orders"), born);
    stage.by_hand("db-1", "START('OTHER')");
    says(&event(&stage, "prod", "other", "CollectionCancelled"), &["someone has started the service"]);
    assert!(!stage.trace(0).contains(&"DROP@db-1".into()));
}

#[test]
fn time_out_of_sight_is_not_idle_time() {
    let stage = stage("standby", json!({}));
    stage.run("orders", brisk(json!({"placement": {"role": "Standby"}})));
    rip_out(&stage, "orders");
    let since = listed(&stage, "orders", |it| it["collectAt"].is_string())["idleSince"].take();
    stage.sim.ctl(&["isolate", "db-2"]);
    let warned = stage.wait_for("yasdb", "prod", "it warns", |it| it["status"]["warnings"][0].is_string());
    says(warned["status"]["warnings"][0].as_str().unwrap(), &["is unreachable", "ORDERS"]);
    configure(&stage, eager());
    assert_untouched(&stage, &["orders"]);

    configure(&stage, json!({"garbageCollection": {"orphanGrace": "1h"}}));
    stage.sim.ctl(&["up", "db-2"]);
    listed(&stage, "orders", |it| it["collectAt"].is_string() && it["idleSince"].as_str() > since.as_str());
    configure(&stage, eager());
    wait_dropped(&stage, "orders");
}

#[test]
fn nothing_is_collected_under_suspension_or_maintenance() {
    let stage = stage("standby", json!({}));
    stage.run("orders", brisk(json!({})));
    foreign(&stage, "stranger", None);
    stage.edit("orders", json!({"suspend": true, "retention": {"idleTimeout": "1s", "action": "Drop"}}));
    configure(&stage, merged(eager(), json!({"suspend": true})));
    assert_untouched(&stage, &["orders", "stranger"]);

    configure(&stage, json!({"suspend": false, "garbageCollection": {"unmanaged": null}}));
    let shutdown = json!({"databaseRef": {"name": "prod"}, "operation": "Shutdown", "instances": ["db-2"]});
    stage.create(resource("YStreamMaintenance", "patch", shutdown));
    stage.wait_condition("ysm", "patch", "Drained", "True", None);
    configure(&stage, eager());
    assert_untouched(&stage, &["orders", "stranger"]);

    remove(&stage, "ysm", "patch");
    wait_dropped(&stage, "stranger");
    assert!(!calls_for(&stage, "orders").contains(&"STOP".into()));
    stage.edit("orders", json!({"suspend": false}));
    stage.stalled("orders", "Expired");
}

#[test]
fn a_resource_in_a_namespace_that_is_no_longer_watched_is_no_orphan() {
    let home = Bed::new();
    let wide = Bed::new();
    let team = wide.in_namespace(wide.ns());
    let mut stage = Stage::bare(home, "single", &SIM, &["--namespace", team.ns()]);
    stage.add_database(merged(eager(), json!({"allowedNamespaces": ["*"]})));
    team.create(service("orders", brisk(json!({"databaseRef": {"namespace": stage.ns()}}))));
    team.wait_condition("yss", "orders", "Ready", "True", None);

    stage.operator.terminate();
    stage.operator = stage.bed.operator(crate::stage::OPERATOR, &[]);
    foreign(&stage, "bait", None);
    wait_dropped(&stage, "bait");
    assert_untouched(&stage, &["orders"]);
    listed_as(&stage, "orders", "Managed");
}
