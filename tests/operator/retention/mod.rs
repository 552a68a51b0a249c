//! What services hold, when they are collected, and whose they are.

mod collecting;
mod deleting;
mod figures;
mod leaving;
mod never;
mod owning;
mod previews;
mod restoring;

use std::{process::Command, time::Duration};

use serde_json::{Value, json};
use testkit::{
    process::Process,
    testbed::{Bed, Namespace, retention::*},
    workspace,
};

use crate::stage::{Stage, merged};

const GIB: i64 = 1 << 30;
/// Archives are written only on request and go at once when released, and RUNNING hardly lingers.
const SIM: [&str; 6] = ["--archive-every", "0", "--archive-keep", "100", "--linger", "200"];
/// Longer than a collection with a timeout of a second would take.
const PAST_COLLECTION: Duration = Duration::from_secs(5);

fn stage(topology: &str, database: Value) -> Stage {
    stage_on(Bed::new(), topology, &[], database)
}

fn stage_on(bed: Bed, topology: &str, sim_flags: &[&str], database: Value) -> Stage {
    let stage = Stage::bare(bed, topology, &[&SIM, sim_flags].concat(), &["--figures-interval", "1s"]);
    stage.add_database(database);
    stage
}

/// A stage whose operator also watches a second namespace.
fn stage_with_team(database: impl FnOnce(&str) -> Value) -> (Stage, Namespace) {
    let bed = Bed::new();
    let team = bed.in_namespace(&bed.new_namespace());
    (stage_on(bed, "single", &[], database(team.ns())), team)
}

/// The part of a YashanDatabase's spec that collects whatever it may, after a second.
fn eager() -> Value {
    json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s", "unmanaged": {"namePattern": "*", "idleTimeout": "1s"}}})
}

/// A service's spec with the shortest checkpoint, which a collection waits for.
fn brisk(patch: Value) -> Value {
    merged(json!({"parameters": {"checkpointInterval": 1}}), patch)
}

fn configure(stage: &Stage, patch: Value) {
    stage.patch("yasdb", "prod", json!({"spec": patch}));
    stage.wait_for("yasdb", "prod", "the edit is seen", |it| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
    });
}

/// Makes a service as a DBA would, and starts it on `instance`.
fn foreign(stage: &Stage, name: &str, instance: Option<&str>) {
    let name = name.to_uppercase();
    stage.by_hand("db-1", &format!("CREATE('{name}', NULL, NULL)"));
    stage.by_hand("db-1", &format!("ADD_TABLES('{name}', 'SALES.ORDERS', NULL)"));
    stage.by_hand("db-1", &format!("SET_PARAMETER('{name}', 'CHECKPOINT_INTERVAL', '1')"));
    if let Some(instance) = instance {
        stage.by_hand(instance, &format!("START('{name}')"));
    }
}

/// A client that the operator knows nothing of, as under Kafka Connect. It ends on drop.
fn client(stage: &Stage, name: &str, instance: &str, flags: &[&str]) -> Process {
    let (_, port) = stage.sim.instances().into_iter().find(|(it, _)| it == instance).unwrap();
    let file = |ending| stage.cluster().dir().join(format!("{}-{name}.{ending}", stage.ns()));
    let mut command = Command::new(workspace::yasim());
    command.args(["client", "--host", "127.0.0.1", "--port", &port.to_string(), "--user", "CDC"]);
    command.args(["--server-name", &name.to_uppercase()]).args(flags).arg("--offset-file").arg(file("offset"));
    Process::spawn(command.env("YSTREAM_PASSWORD", "yasim"), &file("log")).unwrap()
}

/// The procedures that the operator has called for a service.
fn calls_for(stage: &Stage, name: &str) -> Vec<String> {
    let name = Some(name.to_uppercase());
    stage.calls().into_iter().filter(|call| call.args.first() == Some(&name)).map(|call| call.procedure).collect()
}

#[track_caller]
fn assert_untouched(stage: &Stage, names: &[&str]) {
    let calls = || names.iter().map(|name| calls_for(stage, name)).collect::<Vec<_>>();
    let before = calls();
    stage.stays_for(PAST_COLLECTION, "the services get no call", || calls() == before);
    for name in names {
        birth(stage, name);
    }
}

fn write_archive(stage: &Stage, bytes: i64) {
    stage.sim.ctl(&["archive", "--bytes", &bytes.to_string()]);
}

fn disk(stage: &Stage) -> i64 {
    stage.sim.state().nodes[0].archive_bytes
}
