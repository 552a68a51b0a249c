//! The test bed's handle on the simulator.

use std::sync::Arc;

use serde_json::json;
use testkit::cluster::Cluster;
use testkit::testbed::Bed;

#[test]
fn a_pod_finds_the_client_and_its_attempts_show_among_the_calls() {
    let bed = Bed::on(Arc::new(Cluster::start(None).unwrap()));
    let sim = bed.sim("standby", &[]);
    let instances = sim.instances();
    assert_eq!(sim.state().nodes.len(), instances.len());
    let role = sim.sql("db-2", "SELECT DATABASE_ROLE FROM V$DATABASE");
    assert_eq!(role, json!([{"DATABASE_ROLE": "STANDBY"}]));
    assert!(sim.try_ctl(&["down", "db-3"]).is_err());

    let port = format!("--port={}", instances[0].1);
    let command = ["yasim", "client", "--host=127.0.0.1", &port, "--server-name=S", "--user=CDC", "--password=wrong"];
    bed.create(json!({"kind": "pod", "metadata": {"name": "client"}, "spec": {
        "restartPolicy": "Never",
        "containers": [{"name": "client", "image": "yasim", "command": command}],
    }}));
    let call = bed.wait("the client is refused", || sim.calls().into_iter().find(|call| call.error.is_some()));
    assert_eq!((call.instance.as_str(), call.user.as_str()), ("db-1", "CDC"));
}
