//! The setting of `demo` and `up`: a cluster, a simulated primary and standby, and the operator.

use std::path::PathBuf;
use std::process::Command;

use crate::cluster::Cluster;
use crate::ports::PortBlock;
use crate::process::Process;
use crate::simulator::Simulator;
use crate::{operator, tools, workspace};
use anyhow::{Context, Result};

/// Fixed, because `examples/database.yaml` names the two ports after it.
pub const SIMULATOR_PORT: u16 = 16880;

const OPERATOR: &str = "ystream-operator";

pub struct Stage {
    // Dropped in this order: each part goes before what it uses.
    _operator: Process,
    operator_ports: PortBlock,
    pub simulator: Simulator,
    pub cluster: Cluster,
}

impl Stage {
    /// The slow part of a first start: building and downloading.
    pub fn prepare() -> Result<()> {
        workspace::build(&workspace::PROGRAMS)?;
        tools::kubernetes().map(drop)
    }

    /// `ports` are the simulator's.
    pub fn start(ports: PortBlock) -> Result<Self> {
        let cluster = Cluster::start(Some(&workspace::root().join("crds")))?;
        // So that the release of an archive shows at once.
        let flags = ["--archive-keep", "1000"];
        let simulator = Simulator::start("standby", ports, &flags, &cluster.dir().join("yasim.log"))?;

        let operator_ports = PortBlock::reserve()?;
        let port = operator_ports.port(0);
        let mut command = operator::command(&workspace::bin_dir().join(OPERATOR), &cluster, port, &[]);
        let mut process = Process::spawn(&mut command, &operator_log(&cluster))?;
        process.wait_ready(|| matches!(operator::http_get(port, "/readyz"), Ok((200, _))))?;
        Ok(Self { _operator: process, operator_ports, simulator, cluster })
    }

    /// kubectl, in the folder where `examples/` is.
    pub fn kubectl(&self) -> Command {
        let mut kubectl = self.cluster.kubectl();
        kubectl.current_dir(workspace::root());
        kubectl
    }

    pub fn operator_log(&self) -> PathBuf {
        operator_log(&self.cluster)
    }

    pub fn operator_port(&self) -> u16 {
        self.operator_ports.port(0)
    }

    /// The output of the capture pod of `examples/minimal.yaml`.
    pub fn client_log(&self) -> PathBuf {
        self.cluster.kubelet().log_path("default", "orders-capture")
    }
}

fn operator_log(cluster: &Cluster) -> PathBuf {
    cluster.dir().join("operator.log")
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
