//! Lists of instances that are not one database with YStream.

use serde_json::{Value, json};
use testkit::testbed::Bed;

use crate::stage::{Stage, says, service};

fn assert_refused(stage: &Stage, reason: &str, parts: &[&str]) {
    stage.create(service("orders", json!({})));
    says(&stage.wait_condition("yasdb", "prod", "Stalled", "True", Some(reason)).message, parts);
    says(&stage.stalled("orders", reason).message, parts);
    assert_eq!(stage.trace(0), [""; 0]);
}

fn listing(ports: [u16; 2]) -> Value {
    let instance = |name, port| json!({"name": name, "host": "127.0.0.1", "port": port});
    json!({"instances": [instance("one", ports[0]), instance("two", ports[1])]})
}

#[test]
fn a_shared_nothing_deployment_is_refused() {
    assert_refused(&Stage::new("isc", &[]), "UnsupportedDeployment", &["db-1", "shared-nothing"]);
}

#[test]
fn two_entries_that_reach_one_instance_are_refused() {
    let stage = Stage::bare(Bed::new(), "cluster", &[], &[]);
    let mut listing = listing([stage.sim.port() + 1; 2]);
    listing["instances"][1]["host"] = json!("localhost");
    stage.add_database(listing);
    assert_refused(&stage, "DuplicateInstance", &["one and two reach the same instance"]);
}

#[test]
fn entries_that_reach_different_databases_are_refused() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let other = stage.bed.sim("single", &[]);
    stage.add_database(listing([stage.sim.port() + 1, other.port() + 1]));
    assert_refused(&stage, "MixedDatabases", &["one and two are different databases"]);
}
