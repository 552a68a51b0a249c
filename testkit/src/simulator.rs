//! A running `yasim serve`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::ports::PortBlock;
use crate::process::{Process, output, read_log};
use crate::workspace;

pub struct Simulator {
    _process: Process,
    ports: PortBlock,
}

impl Simulator {
    /// Starts it with control on the block's first port, and waits until it serves.
    pub fn start(topology: &str, ports: PortBlock, flags: &[&str], log: &Path) -> Result<Self> {
        let mut command = yasim();
        command.args(["serve", "--topology", topology, "--port", &ports.port(0).to_string()]);
        let mut process = Process::spawn(command.args(flags), log)?;
        process.wait_ready(|| read_log(log).lines().any(|line| line.starts_with("ready")))?;
        Ok(Self { _process: process, ports })
    }

    /// The control port. The instance `db-k` is `k` ports further on.
    pub fn port(&self) -> u16 {
        self.ports.port(0)
    }

    /// Runs `yasim ctl`, and returns what it printed.
    pub fn ctl(&self, args: &[&str]) -> Result<String> {
        output(yasim().args(["ctl", "--port", &self.port().to_string()]).args(args))
    }
}

fn yasim() -> Command {
    Command::new(workspace::bin_dir().join("yasim"))
}
