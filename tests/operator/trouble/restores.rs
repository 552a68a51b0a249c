//! etcd, or the database, is restored to an earlier time.

use super::*;

#[test]
fn after_a_restore_of_etcd_the_next_leader_follows_the_restored_specs() {
    let mut stage = Stage::bare(Bed::isolated(), "single", &[], &[]);
    stage.add_database(json!({}));
    stage.run("orders", json!({}));
    stage.run("kept", json!({}));
    let second = stage.operator(OPERATOR, &[]);
    stage.wait_until("it stands by", || second.log().contains("standing by"));
    stage.cluster().snapshot_etcd().unwrap();

    stage.edit("orders", json!({"parameters": {"parallelism": 4}}));
    stage.ready("orders");
    stage.delete("yss", "kept");
    stage.wait_gone("yss", "kept");
    let leases = || stage.site.in_namespace("default").list("lease");
    for _ in 0..2 {
        let before = leases();
        stage.wait_until("the Lease is renewed", || leases() != before);
    }
    stage.operator.kill();
    stage.cluster().restart_api_server(|| stage.cluster().restore_etcd().unwrap()).unwrap();

    stage.wait_until("the restored spec is in force", || stage.stored("orders").parameters["PARALLELISM"] == 1);
    stage.wait_until("the restored resource has its service", || stage.stored("kept").status == "STARTED");
    stage.ready("orders");
    assert!(!stage.status("yasdb", "prod").to_string().contains("Orphaned"));
    says(&second.log(), &["a resource version went back"]);
    assert_eq!(second.metric("ystream_kubernetes_restores_total"), Some(1.0));
}

#[test]
fn a_restored_database_opens_a_gap_in_each_stream() {
    for (topology, restore) in [("standby", &["restore"][..]), ("single", &["restore", "--no-resetlogs"])] {
        let stage = Stage::new(topology, &[]);
        stage.stream("orders", json!({}));
        // Without RESETLOGS, only the position shows the restore, and a client would move it on.
        stage.edit("orders", json!({"state": "Stopped"}));
        stage.ready("orders");
        let kept = stage.stored("orders").acknowledged.unwrap();
        stage.sim.ctl(&["backup"]);
        stage.edit("orders", json!({"state": "Running"}));
        stage.flows("orders");
        stage.run("later", json!({}));

        stage.sim.ctl(restore);
        let gap = stage.gap("orders", "DatabaseRestored");
        assert_eq!(gap["fromScn"], kept);
        says(gap["message"].as_str().unwrap(), &["restored to an earlier time", "new snapshot"]);
        stage.gap("later", "DatabaseRestored");
        says(&stage.stalled("later", "ServiceLost").message, &["restored to an earlier time", "spec.incarnation to 2"]);

        // The runbook.
        for name in ["orders", "later"] {
            stage.edit(name, json!({"incarnation": 2}));
            stage.ready(name);
            stage.acknowledge(name, &gap);
        }
    }
}
