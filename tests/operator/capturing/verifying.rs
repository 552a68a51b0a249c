//! TEST, which takes long and reads as RUNNING while it works.

use serde_json::json;
use testkit::testbed::Condition;

use super::*;

/// Returns once the status shows a TEST of `name` that takes that long. Later ones take no time.
fn begin_test(stage: &Stage, name: &str, millis: &str, patch: Value) {
    stage.sim.ctl(&["test-time", millis]);
    stage.create(service(name, merged(json!({"capture": capture(&[])}), patch)));
    stage.wait_until("TEST begins", || stage.history(name).contains("TEST"));
    stage.sim.ctl(&["test-time", "0"]);
    stage.wait_condition("yss", name, "ClientAttached", "False", Some("Verifying"));
}

#[test]
fn a_long_test_holds_up_its_own_pod_and_nothing_else() {
    under_both_readings("standby", &[], |stage| {
        begin_test(&stage, "slow", "600000", json!({"placement": {"role": "Standby"}}));
        stage.run("quick", json!({"placement": {"role": "Standby"}}));
        stage.wait_condition("yss", "slow", "Ready", "False", Some("Verifying"));
        assert_eq!(stage.get("pod", "slow-capture"), None);
        assert_eq!(stage.trace(0)[..4], ["CREATE@db-1", "ADD_TABLES@db-1", "START@db-2", "TEST@db-2"]);

        stage.drop_at_once();
        stage.delete("yss", "slow");
        stage.wait_gone("yss", "slow");
        assert_eq!(stage.history("slow"), "CREATE ADD_TABLES START TEST STOP DROP");
        stage.assert_clean();
    });
}

#[test]
fn a_restart_in_mid_test_does_not_take_its_running_for_a_client() {
    under_both_readings("single", &[], |mut stage| {
        let inside = stage.sim.ctl(&["ddl-transaction"]);
        // Both begin together, so that neither TEST ends while the other service is still being created.
        stage.sim.ctl(&["test-time", "15000"]);
        stage.create(service("bad", json!({"capture": capture(&[]), "startScn": inside.trim()})));
        stage.create(service("good", json!({"capture": capture(&[])})));
        stage
            .wait_until("both TESTs begin", || ["bad", "good"].iter().all(|name| stage.history(name).contains("TEST")));
        stage.sim.ctl(&["test-time", "0"]);
        stage.operator.kill();
        stage.operator.start();
        stage.wait_for("yss", "good", "it is tested again", |it| {
            let attached = Condition::of(it, "ClientAttached").is_some_and(|it| it.status == "True");
            assert!(!attached || stage.history("good").ends_with("TEST TEST"));
            it["status"]["phase"] == "Running"
        });
        assert_eq!(stage.history("good"), "CREATE ADD_TABLES START TEST TEST");
        stage.flows("good");
        // The first answer was lost with the operator.
        stage.stalled("bad", "InvalidStart");
        assert_eq!(stage.history("bad"), "CREATE ADD_TABLES START TEST! TEST! STOP");
        assert_eq!(stage.runs("bad-capture").len(), 0);
    });
}

#[test]
fn an_edit_in_mid_test_is_followed_by_another_test() {
    under_both_readings("single", &[], |stage| {
        begin_test(&stage, "orders", "6000", json!({}));
        stage.edit("orders", json!({"parameters": {"parallelism": 2}}));
        stage.ready("orders");
        assert_eq!(stage.history("orders"), "CREATE ADD_TABLES START TEST STOP SET_PARAMETER START TEST");
        stage.assert_clean();
    });
}
