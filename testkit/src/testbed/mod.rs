//! What an integration test stands on: a namespace of its own in a shared cluster, a simulated
//! database and the operator's real binary.
//!
//! Methods panic with the reason, except those that return a `Result`. When a test panics, each
//! part prints what it knows. `YSTREAM_KEEP_FILES=1` keeps the full logs.

mod gaps;
mod kinds;
pub mod manifests;
mod namespace;
mod objects;
pub mod retention;
mod roles;
mod sim;
mod site;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

pub use crate::kubelet::Run;
pub use crate::operator::Operator;
pub use crate::process::Signal;
pub use crate::simulator::{ADMIN, Call};
pub use namespace::Namespace;
pub use objects::{Condition, Event};
pub use sim::Sim;
pub use site::{PASSES, QUIET, Site};

use crate::cluster::Cluster;
use crate::failure::{explain, must};
use crate::relay::Relay;
use crate::workspace;

/// One test's part of a cluster. It dereferences to its first [`Namespace`].
pub struct Bed {
    home: Namespace,
    namespaces: Mutex<Vec<String>>,
}

impl Bed {
    /// A fresh namespace in the cluster that all tests of this binary share.
    #[track_caller]
    pub fn new() -> Self {
        // The error is kept too, so that every test reports it.
        static SHARED: LazyLock<Result<Arc<Cluster>, String>> = LazyLock::new(start_cluster);
        Self::on(must(SHARED.clone()))
    }

    /// A cluster of the test's own, for one that restarts the API server or changes the CRDs.
    #[track_caller]
    pub fn isolated() -> Self {
        Self::on(must(start_cluster()))
    }

    /// A fresh namespace in the given cluster.
    #[track_caller]
    pub fn on(cluster: Arc<Cluster>) -> Self {
        let name = fresh_namespace(&cluster);
        Self { namespaces: Mutex::new(vec![name.clone()]), home: Namespace { cluster, name } }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.home.cluster
    }

    /// Another fresh namespace. Operators made after this call watch it too.
    #[track_caller]
    pub fn new_namespace(&self) -> String {
        let name = fresh_namespace(self.cluster());
        self.namespaces.lock().unwrap_or_else(PoisonError::into_inner).push(name.clone());
        name
    }

    pub fn in_namespace(&self, name: &str) -> Namespace {
        Namespace { cluster: self.home.cluster.clone(), name: name.to_owned() }
    }

    /// Starts a simulated database; `flags` go to `yasim serve`.
    #[track_caller]
    pub fn sim(&self, topology: &str, flags: &[&str]) -> Sim {
        Sim::start(topology, flags, &self.new_log("yasim"))
    }

    /// Starts the operator on this bed's namespaces, without waiting for it to be ready.
    #[track_caller]
    pub fn operator(&self, binary: impl AsRef<Path>, args: &[&str]) -> Operator {
        let mut operator = self.stopped_operator(binary, args);
        operator.start();
        operator
    }

    /// [`Self::operator`], which reaches the API server through a relay.
    #[track_caller]
    pub fn relayed_operator(&self, binary: impl AsRef<Path>, args: &[&str]) -> (Operator, Relay) {
        let relay = must(Relay::to(self.cluster().api_port()));
        let server = format!("--server=https://{}", relay.address());
        (self.operator(binary, &[args, &[&server]].concat()), relay)
    }

    /// [`Self::operator`] before its start, so that [`Operator::env`] can come first.
    #[track_caller]
    pub fn stopped_operator(&self, binary: impl AsRef<Path>, args: &[&str]) -> Operator {
        let watched = self.namespaces().into_iter().flat_map(|name| ["--namespace".into(), name]);
        let args: Vec<_> = watched.chain(args.iter().map(ToString::to_string)).collect();
        build_simulator();
        must(Operator::new(binary.as_ref(), self.cluster(), &args, self.new_log("operator")))
    }

    fn namespaces(&self) -> Vec<String> {
        self.namespaces.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn new_log(&self, program: &str) -> PathBuf {
        static LOGS: AtomicU32 = AtomicU32::new(1);
        let number = LOGS.fetch_add(1, Ordering::Relaxed);
        self.cluster().dir().join(format!("{}-{program}-{number}.log", self.ns()))
    }
}

impl Default for Bed {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Bed {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.home
    }
}

impl Drop for Bed {
    /// The objects stay: with the operator gone their finalizers would never be released, and the
    /// namespace controller would go on retrying at the other tests' expense.
    fn drop(&mut self) {
        for name in self.namespaces() {
            if std::thread::panicking() {
                eprintln!("{}", self.in_namespace(&name).describe());
            }
            self.cluster().kubelet().retire(&name);
        }
    }
}

fn start_cluster() -> Result<Arc<Cluster>, String> {
    Cluster::with_crds().map(Arc::new).map_err(explain)
}

#[track_caller]
fn fresh_namespace(cluster: &Cluster) -> String {
    static NAMESPACES: AtomicU32 = AtomicU32::new(1);
    let name = format!("t{}", NAMESPACES.fetch_add(1, Ordering::Relaxed));
    must(cluster.create_namespace(&name));
    name
}

/// Builds the simulator and its driver, once for all tests of this binary.
#[track_caller]
fn build_simulator() {
    static BUILT: LazyLock<Result<(), String>> =
        LazyLock::new(|| workspace::build(&workspace::SIMULATOR).map_err(explain));
    must(BUILT.clone());
}
