//! The setting of `demo` and `up`: a cluster, a simulated primary and standby, and the operator.

use std::path::PathBuf;
use std::process::Command;

use crate::cluster::Cluster;
use crate::operator::Operator;
use crate::ports::PortBlock;
use crate::simulator::Simulator;
use crate::{tools, workspace};
use anyhow::{Context, Result};

/// Fixed, because `examples/database.yaml` names the two ports after it.
pub const SIMULATOR_PORT: u16 = 16880;

pub struct Playground {
    // Dropped in this order: each part goes before what it uses.
    pub operator: Operator,
    pub simulator: Simulator,
    pub cluster: Cluster,
}

impl Playground {
    /// The slow part of a first start: building and downloading.
    pub fn prepare() -> Result<()> {
        workspace::build(&workspace::PROGRAMS)?;
        tools::kubernetes().map(drop)
    }

    /// `ports` are the simulator's.
    pub fn start(ports: PortBlock) -> Result<Self> {
        let cluster = Cluster::with_crds()?;
        // So that the release of an archive shows at once.
        let flags = ["--archive-keep", "1000"];
        let simulator = Simulator::start("standby", ports, &flags, &cluster.dir().join("yasim.log"))?;

        let mut operator = Operator::new(&workspace::operator(), &cluster, &[], cluster.dir().join("operator.log"))?;
        operator.try_start()?;
        operator.try_wait_ready()?;
        Ok(Self { operator, simulator, cluster })
    }

    /// kubectl, in the folder where `examples/` is.
    pub fn kubectl(&self) -> Command {
        let mut kubectl = self.cluster.kubectl();
        kubectl.current_dir(workspace::root());
        kubectl
    }

    /// The output of the capture pod of `examples/minimal.yaml`.
    pub fn client_log(&self) -> PathBuf {
        self.cluster.kubelet().log_path("default", "orders-capture")
    }
}

pub fn example_ports() -> Result<PortBlock> {
    PortBlock::at(SIMULATOR_PORT).with_context(|| {
        format!(
            "the simulator needs the ports {SIMULATOR_PORT} to {} of 127.0.0.1, and one is taken; \
             if `cargo xtask up` has it, run `cargo xtask down`",
            SIMULATOR_PORT + PortBlock::LEN
        )
    })
}
