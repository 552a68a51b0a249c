//! The test bed's handle on the simulator.

use serde_json::json;

use crate::bed;

#[test]
fn a_pod_finds_the_client_and_its_attempts_show_among_the_calls() {
    let bed = bed();
    let sim = bed.sim("standby", &[]);
    let instances = sim.instances();
    assert_eq!(instances, [("db-1".into(), sim.port() + 1), ("db-2".into(), sim.port() + 2)]);
    assert_eq!(sim.state().node("db-2").role, "STANDBY");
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
