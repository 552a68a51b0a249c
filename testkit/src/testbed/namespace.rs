//! A namespace as a test sees it: kubectl, waiting, and the processes of its pods.

use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::kinds::Kind;
use super::{Event, Run, explain, must};
use crate::api::text;
use crate::cluster::Cluster;
use crate::process::{output, tail};
use crate::wait::wait;

#[derive(Clone)]
pub struct Namespace {
    pub(super) cluster: Arc<Cluster>,
    pub(super) name: String,
}

impl Namespace {
    pub fn ns(&self) -> &str {
        &self.name
    }

    /// Runs the real kubectl here. It gives its output, or its complaint.
    pub fn kubectl(&self, args: &[&str]) -> Result<String, String> {
        output(self.cluster.kubectl().args(["--namespace", self.ns()]).args(args)).map_err(explain)
    }

    /// `kubectl apply`.
    #[track_caller]
    pub fn apply(&self, yaml: &str) -> String {
        must(self.try_apply(yaml).map_err(|error| format!("kubectl apply: {error}\n{yaml}")))
    }

    pub fn try_apply(&self, yaml: &str) -> Result<String, String> {
        let apply = || {
            let mut input = tempfile::tempfile()?;
            input.write_all(yaml.as_bytes())?;
            input.rewind()?;
            let mut kubectl = self.cluster.kubectl();
            output(kubectl.args(["--namespace", self.ns(), "apply", "--filename=-"]).stdin(input))
        };
        apply().map_err(explain)
    }

    /// Polls until `probe` gives a value, until the [`DEADLINE`](crate::wait::DEADLINE).
    #[track_caller]
    pub fn wait<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
        must(wait(what, || Ok(probe())))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        self.wait(what, || holds().then_some(()));
    }

    /// Checks that something stays true until `is_over`, for claims that nothing happens.
    #[track_caller]
    pub fn holds_until(&self, what: &str, mut holds: impl FnMut() -> bool, mut is_over: impl FnMut() -> bool) {
        let start = Instant::now();
        self.wait_until(&format!("the end of the check that {what}"), || {
            // Asked first, so that the last check comes after the end.
            let over = is_over();
            assert!(holds(), "no longer true after {:?}: {what}", start.elapsed());
            over
        });
    }

    /// [`Self::holds_until`] a time has passed. Claims about the operator need [`Site::stays`](super::Site::stays).
    #[track_caller]
    pub fn holds_for(&self, period: Duration, what: &str, holds: impl FnMut() -> bool) {
        let start = Instant::now();
        self.holds_until(what, holds, || start.elapsed() >= period);
    }

    /// The output of all pods that have had this name.
    pub fn pod_log(&self, pod: &str) -> String {
        self.cluster.kubelet().log(self.ns(), pod)
    }

    /// The working directory of this namespace's pods.
    pub fn work_dir(&self) -> PathBuf {
        self.cluster.kubelet().work_dir(self.ns())
    }

    /// Every process that has run for a pod of this name, oldest first.
    pub fn runs(&self, pod: &str) -> Vec<Run> {
        let mut runs = self.cluster.kubelet().history(self.ns());
        runs.retain(|run| run.pod == pod);
        runs
    }

    /// Checks that no two pods of this name ever had processes at the same time.
    #[track_caller]
    pub fn assert_no_overlap(&self, pod: &str) {
        let runs = self.runs(pod);
        for (index, a) in runs.iter().enumerate() {
            for b in &runs[index + 1..] {
                assert!(a.uid == b.uid || !a.overlaps(b), "two pods ran at once:\n{a:?}\n{b:?}");
            }
        }
    }

    /// Kills the pod, and leaves it Failed with the reason Evicted.
    #[track_caller]
    pub fn evict(&self, pod: &str) {
        must(self.cluster.kubelet().evict(self.ns(), pod));
    }

    /// Kills the pod's processes. If it is deleted, it stays terminating until
    /// [`Self::release_node`].
    #[track_caller]
    pub fn lose_node(&self, pod: &str) {
        must(self.cluster.kubelet().lose_node(self.ns(), pod));
    }

    #[track_caller]
    pub fn release_node(&self, pod: &str) {
        must(self.cluster.kubelet().release_node(self.ns(), pod));
    }

    /// The statuses, pods and events here. It runs during a panic, so it must not cause another.
    pub fn describe(&self) -> String {
        let list = |kind| self.cluster.api().list(&Kind::named(kind).collection(self.ns())).unwrap_or_default();
        let mut out = format!("---- namespace {} ----\n", self.name);
        for kind in ["yasdb", "yss", "ysm", "pod"] {
            for object in list(kind) {
                let metadata = &object["metadata"];
                let (name, generation) = (text(&metadata["name"]), &metadata["generation"]);
                let deleting = if metadata["deletionTimestamp"].is_null() { "" } else { ", deleting" };
                let status = &object["status"];
                let _ = writeln!(out, "{kind}/{name} (generation {generation}{deleting}): {status}");
                if kind == "pod" {
                    let log = self.cluster.kubelet().log_path(self.ns(), name);
                    let _ = writeln!(out, "{}", tail(&log, 10));
                }
            }
        }
        for event in Event::in_order(list("event")) {
            let Event { type_, reason, object, message, count } = event;
            let _ = writeln!(out, "{type_} {reason} {object} (x{count}): {message}");
        }
        out
    }
}
