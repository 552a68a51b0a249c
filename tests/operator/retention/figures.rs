use super::*;
use crate::stage::{QUIET, READINGS};

#[test]
fn holds_overlap_and_every_thread_of_a_cluster_counts() {
    for readings in READINGS {
        let stage = stage_on(Bed::new(), "cluster", &readings, json!({}));
        foreign(&stage, "old", None);
        write_archive(&stage, 2 * GIB);
        stage.run("a-new", json!({}));
        write_archive(&stage, GIB);

        let held = |name, bytes| listed(&stage, name, |it| it["heldArchives"]["bytes"] == bytes);
        let figures = |it: &Value| ["size", "files", "freedByDrop"].map(|field| it["heldArchives"][field].clone());
        let (new, old) = (held("a-new", 2 * GIB), held("old", 6 * GIB));
        assert_eq!(figures(&old), [json!("6Gi"), json!(4), json!(4 * GIB)]);
        assert_eq!(figures(&new), [json!("2Gi"), json!(2), json!(0)]);
        assert_eq!([&old["ownership"], &new["ownership"]], ["Unmanaged", "Managed"]);
        assert_eq!(new["owner"], format!("{}/a-new", stage.ns()));
        assert!(old["idleSince"].is_string() && old["collectAt"].is_null());
        listed(&stage, "old", |it| it["heldArchives"]["restartAgeSeconds"].as_i64() > Some(1));
        let status = stage.status("yasdb", "prod");
        assert_eq!([&status["services"][0]["name"], &status["slots"]], ["OLD", "2/32"]);
        stage.wait_for("yss", "a-new", "it shows its hold", |it| it["status"]["heldArchives"]["bytes"] == 2 * GIB);

        assert_eq!(disk(&stage), 6 * GIB);
        stage.by_hand("db-1", "DROP('OLD')");
        stage.wait_until("what was promised is freed", || disk(&stage) == 2 * GIB);
    }
}

#[test]
fn moving_figures_wait_for_their_interval_a_request_or_a_leap() {
    let stage = Stage::new("single", &SIM);
    stage.stream("orders", json!({}));
    foreign(&stage, "old", None);
    listed(&stage, "old", |it| it["idleSince"].is_string());
    listed(&stage, "orders", |it| it["serverStatus"] == "RUNNING" && it["idleSince"].is_null());
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);

    let objects = [("yasdb", "prod"), ("yss", "orders"), ("configmap", "prod-ledger")];
    let versions = || objects.map(|(kind, name)| stage.get(kind, name).unwrap()["metadata"]["resourceVersion"].take());
    stage.wait_until("the writes that follow a start are over", || {
        let before = versions();
        stage.wait_until("some passes are over", stage.after_passes(QUIET));
        versions() == before
    });
    let before = versions();
    write_archive(&stage, GIB / 4);
    stage.stays("nothing is written", || versions() == before);
    stage.annotate("yasdb", "prod", "retry", "1");
    listed(&stage, "old", |it| it["heldArchives"]["bytes"] == GIB / 4);
    write_archive(&stage, GIB / 4);
    stage.annotate("yasdb", "prod", "refresh", "now");
    let status = stage.wait_for("yasdb", "prod", "it answers", |it| it["status"]["observedRefresh"] == "now");
    assert_eq!(status["status"]["archives"]["heldBytes"], GIB / 2);
    write_archive(&stage, 8 * GIB);
    listed(&stage, "old", |it| it["heldArchives"]["bytes"] == 8 * GIB + GIB / 2);
}
