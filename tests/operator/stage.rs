//! The usual setting of a test: a simulated database, the operator, and a YashanDatabase `prod`.

use std::{
    ops::Deref,
    time::{Duration, Instant},
};

use serde_json::json;
pub use testkit::testbed::{ADMIN, QUIET, manifests::*};
use testkit::testbed::{Bed, Namespace, Operator, PASSES, Site};

pub const OPERATOR: &str = env!("CARGO_BIN_EXE_ystream-operator");
/// The two readings of the database's open points, as flags of the simulator.
pub const READINGS: [[&str; 2]; 2] = [["--readings", "first"], ["--readings", "second"]];

pub struct Stage {
    pub operator: Operator,
    pub site: Site,
}

impl Deref for Stage {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Stage {
    pub fn new(topology: &str, sim_flags: &[&str]) -> Self {
        let stage = Self::bare(Bed::new(), topology, sim_flags, &[]);
        stage.add_database(json!({}));
        stage
    }

    /// With the Secrets `admin` and `cdc`, and no YashanDatabase yet.
    pub fn bare(bed: Bed, topology: &str, sim_flags: &[&str], operator_flags: &[&str]) -> Self {
        let site = Site::new(bed, topology, sim_flags);
        Self { operator: site.operator(OPERATOR, operator_flags), site }
    }

    /// [`Site::stays_for`] while no instance can be read. The database then sees no pass, so they are counted in the
    /// operator's log, which takes `--log-level debug`.
    #[track_caller]
    pub fn stays_without_a_session(&self, period: Duration, what: &str, holds: impl FnMut() -> bool) {
        let passes = || self.operator.log().matches("read took=").count() as u64;
        let enough = passes() + PASSES;
        let start = Instant::now();
        self.holds_until(what, holds, || start.elapsed() >= period && passes() >= enough);
    }
}

/// Asserts that a message says each of these things.
#[track_caller]
pub fn says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from: {message}");
    }
}

/// The process ids of an operator's children, which hold its sessions.
pub fn workers(operator: &Operator) -> Vec<u32> {
    let parent = format!("PPid:\t{}\n", operator.pid());
    let processes =
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let is_worker = |status: String| status.contains(&parent) && !status.contains("(zombie)");
    processes.filter(|pid| std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(is_worker)).collect()
}

/// Makes the API server answer 500 to updates of `resource` in a namespace, until it is dropped.
pub struct FailingWrites<'a>(&'a Namespace);

impl<'a> FailingWrites<'a> {
    pub fn of(stage: &Stage, namespace: &'a Namespace, group: &str, resource: &str) -> Self {
        // The simulator's control port speaks no TLS, so every call of the webhook fails.
        let webhook = json!({
            "name": "fails.ystream.dev",
            "clientConfig": {"url": format!("https://127.0.0.1:{}", stage.sim.port())},
            "rules": [{"apiGroups": [group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [resource]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.ns()}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 1,
        });
        let (version, kind) = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
        stage.apply(
            &json!({"apiVersion": version, "kind": kind, "metadata": {"name": namespace.ns()}, "webhooks": [webhook]})
                .to_string(),
        );
        Self(namespace)
    }
}

impl Drop for FailingWrites<'_> {
    fn drop(&mut self) {
        let _ = self.0.kubectl(&["delete", "validatingwebhookconfiguration", self.0.ns()]);
    }
}
