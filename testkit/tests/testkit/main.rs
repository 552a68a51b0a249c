//! The testkit's own tests. They are one program, since Cargo runs test programs one after another.

mod cluster;
mod kubelet;
mod releases;
mod simulator;

use std::sync::{Arc, LazyLock};

use testkit::cluster::Cluster;
use testkit::testbed::Bed;

/// A namespace in a shared cluster that has no CRDs.
fn bed() -> Bed {
    static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(|| Arc::new(Cluster::start(None).unwrap()));
    Bed::on(CLUSTER.clone())
}
