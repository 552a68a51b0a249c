//! Tools that wait for a resource.

use std::fs;

use serde_json::json;
use testkit::process::output;

use crate::stage::{Stage, says, service};

#[test]
fn helm_and_kubectl_wait_for_a_service_and_a_stalled_one_does_not_pass() {
    let stage = Stage::new("single", &[]);
    let install = |name: &str, timeout: &str| {
        let chart = tempfile::tempdir().unwrap();
        fs::create_dir(chart.path().join("templates")).unwrap();
        fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: stream, version: 1.0.0}").unwrap();
        fs::write(chart.path().join("templates/service.yaml"), service(name, json!({})).to_string()).unwrap();
        let mut helm = stage.cluster().helm().unwrap();
        output(helm.args(["install", "--wait", timeout, "-n", stage.ns(), name]).arg(chart.path()))
    };
    let wait = |name: &str, timeout: &str| stage.kubectl(&["wait", "--for=condition=Ready", timeout, "yss", name]);

    install("orders", "--timeout=60s").unwrap();
    assert_eq!(stage.stored("orders").status, "STARTED");
    // The Ready of the spec before must not pass for this one.
    stage.sim.ctl(&["fault", "STOP", "--hold"]);
    stage.edit("orders", json!({"state": "Stopped"}));
    says(&wait("orders", "--timeout=1s").unwrap_err(), &["timed out"]);
    stage.sim.ctl(&["release"]);
    wait("orders", "--timeout=60s").unwrap();
    assert_eq!(stage.stored("orders").status, "STOPPED");

    stage.by_hand("db-1", "CREATE('TAKEN')");
    says(&install("taken", "--timeout=5s").unwrap_err().to_string(), &["YStreamService", "taken", "not ready"]);
    stage.stalled("taken", "Conflict");
    says(&wait("taken", "--timeout=1s").unwrap_err(), &["timed out"]);
}
