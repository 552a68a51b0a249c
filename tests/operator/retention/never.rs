//! Each test tempts the operator to drop what it must not. Where it can, a service that may go
//! shows that the collector was at work.

use super::*;
use crate::stage::{READINGS, capture, says, service};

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
    // No poll sees the client, and it acknowledges nothing: only the count of what was sent tells.
    let stage = stage_on(Bed::new(), "single", &READINGS[1], json!({"pollInterval": "1h"}));
    stage.run("orders", brisk(json!({})));
    let (born, from) = (birth(&stage, "orders"), stage.calls().len());
    stage.sim.ctl(&["fault", "STOP", "--hold"]);
    stage.edit("orders", json!({"retention": {"idleTimeout": "6s", "action": "Drop"}}));
    stage.wait_held();
    let late = client(&stage, "orders", "db-1", &["--no-ack"]);
    let sent = || stage.sim.sql("db-1", "SELECT SEND_COUNT FROM V$YSTREAM_STAT")[0]["SEND_COUNT"].take();
    stage.wait_until("the client is sent changes", || sent() != "0");
    stage.sim.ctl(&["release"]);

    says(&stage.wait_event("orders", "CollectionCancelled").message, &["ORDERS is not dropped"]);
    stage.wait_until("it is started again", || stage.trace(from) == ["STOP@db-1", "START@db-1"]);
    drop(late);
    let _client = client(&stage, "orders", "db-1", &[]);
    stage.flows("orders");
    assert_eq!(birth(&stage, "orders"), born);
    stage.assert_clean();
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
