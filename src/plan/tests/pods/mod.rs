//! The capture pod, and the other children of a resource.

mod capture;
mod child_names;
mod child_writes;
mod crash_loops;
mod crash_reports;
mod health;
mod logins;
mod preset;
mod replacing;
mod sources;

use super::*;

const POD: &str = "orders-capture";
const PUBLISHED: &str = "orders-ystream";

/// The status of a container, as a kubelet writes it.
fn running_container(name: &str) -> Value {
    json!({"name": name, "state": {"running": {}}})
}

fn exited_container(name: &str, code: i32) -> Value {
    json!({"name": name, "state": {"terminated": {"exitCode": code}}})
}
