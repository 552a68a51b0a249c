use testkit::testbed::retention::listed_as;

use super::*;

fn restart_scn(stage: &Stage, service: &str) -> i64 {
    let query = format!("SELECT RESTART_POSITION FROM V$YSTREAM_SERVER WHERE SERVER_NAME = '{service}'");
    scn(&stage.sim.sql("db-1", &query)[0]["RESTART_POSITION"])
}

#[test]
fn a_retained_service_is_seen_to_fill_the_disk_and_a_drop_frees_it() {
    let stage = Stage::new("single", &["--archive-every", "0", "--archive-keep", "100"]);
    stage.patch("yasdb", "prod", json!({"spec": {"archiveCapacity": "100Gi"}}));
    stage.stream("orders", json!({}));
    stage.run("kept", json!({"deletionPolicy": "Retain", "retention": {"maxArchiveSize": "1Gi"}}));
    stage.wait_condition("yasdb", "prod", "ArchiveRoom", "True", Some("RoomLeft"));
    stage.delete("yss", "kept");
    listed_as(&stage, "kept", "Retained");
    // ORDERS is the older service, so at first it holds all that KEPT holds.
    stage.wait_until("ORDERS restarts later than KEPT", || restart_scn(&stage, "ORDERS") > restart_scn(&stage, "KEPT"));

    stage.sim.ctl(&["archive", "--bytes", &(4_u64 << 30).to_string()]);
    says(&stage.wait_condition("yasdb", "prod", "ArchiveRoom", "False", None).message, &["KEPT"]);
    // ORDERS holds the new file too, until its client has read past it.
    stage
        .wait_for("yasdb", "prod", "only KEPT is named", |it| it["status"].to_string().contains("KEPT holds the most"));
    says(&stage.wait_condition("yasdb", "prod", "RetentionHealthy", "False", None).message, &["KEPT (retained)"]);
    // 4Gi in the two minutes that a young hold counts as, so the other 96Gi take 48 minutes.
    assert_eq!(stage.metric("database_archive_full_seconds", &[]), Some(48.0 * 60.0));
    assert!(stage.status("yasdb", "prod")["archives"]["fullAt"].is_string());

    stage.maintain("wrong", "Drop", json!({"services": ["KEPT", "ORDERS"]}));
    says(&stage.reaches("wrong", "Failed", "DropRefused").message, &["declares ORDERS", "Nothing was dropped"]);
    let calls = stage.calls().len();
    stage.maintain("right", "Drop", json!({"services": ["KEPT"]}));
    says(&stage.completed("right"), &["dropped KEPT"]);
    stage.wait_condition("yasdb", "prod", "ArchiveRoom", "True", None);
    stage.wait_until("the disk is free", || stage.sim.state().nodes[0].archive_bytes == 0);
    assert_eq!(stage.trace(calls), ["DROP@db-1"]);
    stage.flows("orders");
}

#[test]
fn a_drop_takes_services_and_nothing_else() {
    let stage = Stage::new("single", &[]);
    for (spec, cause) in [
        (json!({"operation": "Drop"}), "Drop needs services"),
        (json!({"operation": "Drop", "services": []}), "at least 1"),
        (json!({"operation": "Drop", "services": ["A"], "promote": "db-1"}), "Drop uses services"),
        (json!({"operation": "Shutdown", "services": ["A"]}), "other operations cannot have services"),
    ] {
        let spec = merged(spec, json!({"databaseRef": {"name": "prod"}}));
        says(&stage.try_create(resource("YStreamMaintenance", "m", spec)).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_pod_whose_client_is_refused_consumes_nothing_and_is_idle() {
    let stage = Stage::new("single", &[]);
    stage.create(secret("stranger", "CDC", "wrong"));
    let capture = merged(capture(&[]), json!({"credentialsSecret": {"name": "stranger"}}));
    stage.create(service("orders", json!({"capture": capture, "retention": {"idleTimeout": "8s", "action": "Drop"}})));
    stage.wait_for("yss", "orders", "it expires", |it| {
        let ready = &it["status"]["conditions"][0];
        assert!(ready["status"] != "True" || ready["message"].to_string().contains("no client is attached"), "{ready}");
        it["status"]["phase"] == "Expired"
    });
}
