//! A simulated database and the namespace of its YashanDatabase `prod`, whichever operator works on them.

use std::ops::Deref;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::manifests::{capture, database, merged, secret, service};
use super::{Bed, Condition, Sim};
use crate::simulator::{ADMIN, Call, Service};

/// Long enough for the operator's short timers to run out: its first back-offs, and its wait after a lost answer.
pub const QUIET: Duration = Duration::from_secs(3);
/// One pass that sees a change, one that sees what the first did about it, and one that shows the second to be over.
pub const PASSES: u64 = 3;

pub struct Site {
    pub sim: Sim,
    pub bed: Bed,
}

impl Deref for Site {
    type Target = Bed;

    fn deref(&self) -> &Bed {
        &self.bed
    }
}

impl Site {
    /// With the Secrets `admin` and `cdc`, and no YashanDatabase yet.
    pub fn new(bed: Bed, topology: &str, sim_flags: &[&str]) -> Self {
        let sim = bed.sim(topology, sim_flags);
        bed.create(secret("admin", ADMIN, "yasim"));
        bed.create(secret("cdc", "CDC", "yasim"));
        Self { sim, bed }
    }

    pub fn add_database(&self, patch: Value) {
        self.create(database("prod", &self.sim, patch));
    }

    /// Has the service of a deleted resource dropped at once.
    #[track_caller]
    pub fn drop_at_once(&self) {
        self.patch("yasdb", "prod", json!({"spec": {"garbageCollection": {"deletionGrace": "0s"}}}));
        self.wait_for("yasdb", "prod", "the operator has seen the edit", |it| {
            it["status"]["observedGeneration"] == it["metadata"]["generation"]
        });
    }

    /// Creates a [`service`], and waits until it is Ready.
    #[track_caller]
    pub fn run(&self, name: &str, patch: Value) -> Value {
        self.create(service(name, patch));
        self.ready(name)
    }

    /// Creates a [`service`] with a capture pod, and waits until its client has acknowledged something.
    #[track_caller]
    pub fn stream(&self, name: &str, patch: Value) -> Value {
        let base = json!({"capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
        let status = self.run(name, merged(base, patch));
        self.flows(name);
        status
    }

    /// Merges `patch` into a YStreamService's spec.
    #[track_caller]
    pub fn edit(&self, name: &str, patch: Value) {
        self.patch("yss", name, json!({"spec": patch}));
    }

    #[track_caller]
    pub fn annotate(&self, kind: &str, name: &str, annotation: &str, value: &str) {
        self.patch(kind, name, json!({"metadata": {"annotations": {format!("ystream.dev/{annotation}"): value}}}));
    }

    /// Waits until a YStreamService is Ready at its current generation, and returns its status.
    #[track_caller]
    pub fn ready(&self, name: &str) -> Value {
        self.wait_condition("yss", name, "Ready", "True", None);
        self.status("yss", name)
    }

    #[track_caller]
    pub fn stalled(&self, name: &str, reason: &str) -> Condition {
        self.wait_condition("yss", name, "Stalled", "True", Some(reason))
    }

    #[track_caller]
    pub fn status(&self, kind: &str, name: &str) -> Value {
        self.get(kind, name).unwrap_or_else(|| panic!("there is no {kind} {name}"))["status"].take()
    }

    /// The simulator's own account of the service that a [`service`] of this name has.
    pub fn truth(&self, name: &str) -> Option<Service> {
        self.sim.state().service(&name.to_uppercase()).cloned()
    }

    /// [`Self::truth`] of a service that has to exist.
    #[track_caller]
    pub fn stored(&self, name: &str) -> Service {
        self.truth(name).unwrap_or_else(|| panic!("the database has no service {name}"))
    }

    /// Waits until the simulator holds a call, as a `--hold` fault makes it.
    #[track_caller]
    pub fn wait_held(&self) {
        self.wait_until("a call is held", || !self.sim.state().held.is_empty());
    }

    /// Releases the held calls of an operator that is gone. `release` itself returns before they land.
    #[track_caller]
    pub fn land_held(&self) {
        let landed = self.calls().len() + self.sim.state().held.len();
        self.sim.ctl(&["release"]);
        self.wait_until("the held call lands", || self.calls().len() == landed);
    }

    /// Waits until a client is attached, and the acknowledged position has moved.
    #[track_caller]
    pub fn flows(&self, name: &str) {
        let attached = || self.truth(name).filter(|truth| truth.client.is_some());
        let before = self.wait("a client attaches", attached).acknowledged;
        self.wait_until("the client acknowledges", || attached().is_some_and(|truth| truth.acknowledged != before));
    }

    /// Runs statements on db-1 as the DBA.
    #[track_caller]
    pub fn dba(&self, script: &str) {
        for statement in script.split(';').filter(|statement| !statement.trim().is_empty()) {
            self.sim.sql("db-1", statement);
        }
    }

    /// Runs a package call as the DBA would, such as `STOP('ORDERS')`.
    #[track_caller]
    pub fn by_hand(&self, instance: &str, call: &str) {
        self.sim.by_hand(instance, call);
    }

    /// The operator's package calls and switchovers.
    pub fn calls(&self) -> Vec<Call> {
        self.sim.calls().into_iter().filter(Call::is_operators).collect()
    }

    /// [`Self::calls`] from the `from`th on, each like `START@db-1`.
    pub fn trace(&self, from: usize) -> Vec<String> {
        self.calls().iter().skip(from).map(|call| format!("{}@{}", call.procedure, call.instance)).collect()
    }

    /// Checks that the operator leaves something as it is, over [`PASSES`] passes and at least [`QUIET`].
    #[track_caller]
    pub fn stays(&self, what: &str, holds: impl FnMut() -> bool) {
        self.stays_for(QUIET, what, holds);
    }

    /// [`Self::stays`], with another time for the operator's timers.
    #[track_caller]
    pub fn stays_for(&self, period: Duration, what: &str, holds: impl FnMut() -> bool) {
        self.holds_until(what, holds, self.after_passes(period));
    }

    /// Gives a function that says whether `period` has passed since now, and the operator has made [`PASSES`] passes.
    pub fn after_passes(&self, period: Duration) -> impl Fn() -> bool {
        let start = Instant::now();
        let state = self.sim.state();
        let enough = state.readings() + PASSES * state.nodes.len() as u64;
        move || start.elapsed() >= period && self.sim.state().readings() >= enough
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        let before = self.calls().len();
        self.stays("the operator makes no call", || self.calls().len() == before);
    }

    /// The database refused none of the operator's calls, and no client saw a gap.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.calls().into_iter().filter(|call| call.error.is_some()).collect::<Vec<_>>(), []);
        assert_eq!(self.sim.state().gaps, []);
    }
}
