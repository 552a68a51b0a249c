//! TEST, which takes long and reads as RUNNING while it works.

use serde_json::json;

use super::*;

#[test]
fn a_long_test_holds_up_its_own_pod_and_nothing_else() {
    under_both_readings("standby", &[], |stage| {
        stage.sim.ctl(&["test-time", "600000"]);
        stage.create(service("slow", json!({"capture": capture(&[]), "placement": {"role": "Standby"}})));
        stage.wait_until("TEST begins", || stage.history("slow").contains("TEST"));
        stage.sim.ctl(&["test-time", "0"]);
        stage.wait_condition("yss", "slow", "ClientAttached", "False", Some("Verifying"));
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
