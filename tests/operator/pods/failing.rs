//! Clients that keep failing, whether the kubelet starts them again or not.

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
        ("always", json!({"containers": [crashes]})),
        ("beside", json!({"restartPolicy": "Never", "containers": [crashes, sidecar]})),
    ];
    for (name, spec) in &kinds {
        let capture =
            json!({"credentialsSecret": {"name": "cdc"}, "containers": ["client"], "template": {"spec": spec}});
        stage.create(service(name, json!({"capture": capture})));
    }
    let stalled = |name| Condition::of(&stage.get("yss", name)?, "Stalled").filter(|it| it.status == "True");
    for (name, _) in &kinds {
        let found = stage.wait(name, || stalled(name).filter(|it| it.message.contains("keeps failing")));
        assert_eq!(found.reason, "CaptureFailing");
        says(&found.message, &["container client", "code 3", "kubectl logs"]);
    }
    let starts =
        |name: &str| stage.runs(&format!("{name}-capture")).iter().filter(|run| run.container == "client").count();
    let before = kinds.each_ref().map(|(name, _)| starts(name));
    stage.wait("each has failed twice more", || {
        kinds.iter().for_each(|(name, _)| assert!(stalled(name).is_some(), "{name} is no longer stalled"));
        kinds.iter().zip(before).all(|((name, _), before)| starts(name) >= before + 2).then_some(())
    });

    for (name, _) in &kinds {
        stage.edit(name, json!({"capture": merged(json!({}), capture(&[]))}));
    }
    kinds.iter().for_each(|(name, _)| _ = stage.ready(name));
}
