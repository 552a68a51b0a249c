//! The wiring of `spec.connector`, against a Kafka Connect that misbehaves on request. `cargo xtask clients` has the
//! real one.

mod fake;
mod rest;
mod strimzi;

use serde_json::{Value, json};

use self::fake::Fake;
use crate::stage::{Stage, merged, says, service};

const PASSWORD: &str = "s3cret-of-the-connector";

fn config(stage: &Stage) -> Value {
    json!({
        "topic.prefix": "sales",
        "database.hostname": "127.0.0.1",
        "database.port": (stage.sim.port() + 1).to_string(),
        "database.password": PASSWORD,
        "database.ystream.server.name": "ORDERS",
        "table.include.list": r"SALES\.ORDERS",
        "skipped.operations": "none",
        "lob.enabled": "true",
    })
}

#[track_caller]
fn ready_says(stage: &Stage, reason: &str, part: &str) {
    stage.wait_for("yss", "orders", &format!("{reason}: {part}"), |object| {
        let ready = testkit::testbed::Condition::of(object, "Ready");
        ready.is_some_and(|ready| ready.reason == reason && ready.message.contains(part))
    });
}
