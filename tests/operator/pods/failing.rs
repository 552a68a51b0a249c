//! Clients that keep failing, in every kind of pod.

use serde_json::{Value, json};
use testkit::testbed::Condition;

use crate::stage::*;

fn run(name: &str, script: &str) -> Value {
    json!({"name": name, "image": "sh", "command": ["sh", "-c", script]})
}

#[test]
fn a_client_that_keeps_failing_stays_stalled_until_it_is_fixed() {
    let stage = Stage::new("single", &[]);
    let (crashes, sidecar) = (run("client", "sleep 1; exit 3"), run("proxy", "exec sleep 600"));
    let kinds = [
        ("always", json!({"containers": [crashes]}), "code 3"),
        ("never", json!({"restartPolicy": "Never", "containers": [crashes]}), "code 3"),
        ("beside", json!({"restartPolicy": "Never", "containers": [crashes, sidecar]}), "code 3"),
        ("done", json!({"restartPolicy": "OnFailure", "containers": [run("client", "sleep 1"), sidecar]}), "code 0"),
        ("init", json!({"initContainers": [crashes], "containers": [sidecar]}), "code 3"),
    ];
    for (name, spec, _) in &kinds {
        let capture =
            json!({"credentialsSecret": {"name": "cdc"}, "containers": ["client"], "template": {"spec": spec}});
        stage.create(service(name, json!({"capture": capture})));
    }
    let stalled = |name| Condition::of(&stage.get("yss", name)?, "Stalled").filter(|it| it.status == "True");
    for (name, _, exit) in &kinds {
        let found = stage.wait(name, || stalled(name).filter(|it| it.message.contains("keeps failing")));
        assert_eq!(found.reason, "CaptureFailing");
        says(&found.message, &["container client", exit, "kubectl logs"]);
    }
    let starts =
        |name: &str| stage.runs(&format!("{name}-capture")).iter().filter(|run| run.container == "client").count();
    let before = kinds.each_ref().map(|(name, ..)| starts(name));
    stage.wait("each has failed twice more", || {
        kinds.iter().for_each(|(name, ..)| assert!(stalled(name).is_some(), "{name} is no longer stalled"));
        kinds.iter().zip(before).all(|((name, ..), before)| starts(name) >= before + 2).then_some(())
    });

    for (name, ..) in &kinds {
        stage.edit(name, json!({"capture": merged(json!({}), capture(&[]))}));
        stage.edit(name, json!({"capture": {"template": {"spec": {"initContainers": null}}}}));
    }
    kinds.iter().for_each(|(name, ..)| _ = stage.ready(name));
}

#[test]
fn a_container_that_has_finished_beside_the_client_is_reported_and_costs_no_pod() {
    let stage = Stage::new("single", &[]);
    let mut capture =
        merged(capture(&[]), json!({"containers": ["client"], "template": {"spec": {"restartPolicy": "Never"}}}));
    capture["template"]["spec"]["containers"].as_array_mut().unwrap().push(run("setup", "true"));
    stage.create(service("orders", json!({"capture": capture, "parameters": {"checkpointInterval": 1}})));
    says(&stage.stalled("orders", "CaptureFailing").message, &["container setup exited", "init container"]);
    stage.flows("orders");
    assert_eq!(stage.runs("orders-capture").len(), 2);
}
