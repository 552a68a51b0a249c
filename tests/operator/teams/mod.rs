//! Many teams on one database: promise 13.

mod costs;
mod isolation;
mod limits;
mod odd;

use serde_json::{Value, json};
use testkit::testbed::{Bed, Namespace};

use crate::stage::*;

/// A database that allows a team's namespace, unless the patch that `spec` makes from that name says otherwise.
fn with_team(bed: Bed, topology: &str, flags: &[&str], spec: impl FnOnce(&str) -> Value) -> (Stage, Namespace) {
    let team = bed.in_namespace(&bed.new_namespace());
    team.create(secret("cdc", "CDC", "yasim"));
    let stage = Stage::bare(bed, topology, &["--linger", "200"], flags);
    stage.add_database(merged(json!({"allowedNamespaces": [team.ns()]}), spec(team.ns())));
    (stage, team)
}

/// A [`service`] for another namespace than the database's.
fn guest(stage: &Stage, name: &str, patch: Value) -> Value {
    service(name, merged(json!({"databaseRef": {"namespace": stage.ns()}}), patch))
}

#[track_caller]
fn reaches(team: &Namespace, name: &str, reason: &str) -> String {
    team.wait_condition("yss", name, "Ready", if reason == "Running" { "True" } else { "False" }, Some(reason)).message
}

/// A service that is stopped by hand is started again.
#[track_caller]
fn assert_repaired(stage: &Stage, name: &str) {
    stage.by_hand("db-1", &format!("STOP('{}')", name.to_uppercase()));
    stage.wait_until("the neighbour's service is started again", || stage.stored(name).status != "STOPPED");
}
