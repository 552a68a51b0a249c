//! Lists of instances that are not one database with YStream.

use serde_json::json;
use testkit::testbed::Bed;

use crate::stage::{Stage, says, service};

fn assert_refused(stage: &Stage, reason: &str, parts: &[&str]) {
    stage.create(service("orders", json!({})));
    says(&stage.wait_condition("yasdb", "prod", "Stalled", "True", Some(reason)).message, parts);
    says(&stage.stalled("orders", reason).message, parts);
    assert_eq!(stage.trace(0), [""; 0]);
}

#[test]
fn a_shared_nothing_deployment_is_refused() {
    assert_refused(&Stage::new("isc", &[]), "UnsupportedDeployment", &["db-1", "shared-nothing"]);
}

#[test]
fn two_entries_that_reach_one_instance_are_refused() {
    let stage = Stage::bare(Bed::new(), "cluster", &[], &[]);
    let instance = |name, host| json!({"name": name, "host": host, "port": stage.sim.port() + 1});
    stage.add_database(json!({"instances": [instance("one", "127.0.0.1"), instance("two", "localhost")]}));
    assert_refused(&stage, "DuplicateInstance", &["one and two reach the same instance"]);
}
