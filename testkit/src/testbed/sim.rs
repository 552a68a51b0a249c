//! The simulated database, as a test handles it.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{build_simulator, explain, must};
use crate::ports::PortBlock;
use crate::simulator::Simulator;

/// A login, a package call or a role change.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Call {
    pub instance: String,
    pub procedure: String,
    pub args: Vec<Option<String>>,
    /// The number of the YAS code that it was refused with.
    pub error: Option<u32>,
    pub user: String,
    /// Milliseconds since the Unix epoch.
    pub at: i64,
}

pub struct Sim {
    simulator: Simulator,
    instances: u16,
}

impl Sim {
    #[track_caller]
    pub fn start(topology: &str, flags: &[&str], log: &Path) -> Self {
        let instances = match topology {
            "single" | "isc" => 1,
            "standby" | "cluster" => 2,
            "cascade" => 3,
            "cluster-standby" => 4,
            _ => panic!("the simulator has no topology {topology:?}"),
        };
        build_simulator();
        let ports = must(PortBlock::reserve());
        Self { simulator: must(Simulator::start(topology, ports, flags, log)), instances }
    }

    /// The control port.
    pub fn port(&self) -> u16 {
        self.simulator.port()
    }

    /// Each instance's name, and its port on 127.0.0.1.
    pub fn instances(&self) -> Vec<(String, u16)> {
        (1..=self.instances).map(|k| (format!("db-{k}"), self.port() + k)).collect()
    }

    /// Runs `yasim ctl`, and returns what it printed.
    #[track_caller]
    pub fn ctl(&self, args: &[&str]) -> String {
        must(self.try_ctl(args).map_err(|error| format!("yasim ctl {}: {error}", args.join(" "))))
    }

    pub fn try_ctl(&self, args: &[&str]) -> Result<String, String> {
        self.simulator.ctl(args).map_err(explain)
    }

    /// Every call so far, oldest first.
    #[track_caller]
    pub fn calls(&self) -> Vec<Call> {
        self.ctl(&["calls"]).lines().map(parse).collect()
    }

    #[track_caller]
    pub fn state(&self) -> Value {
        parse(&self.ctl(&["state"]))
    }

    #[track_caller]
    pub fn sql(&self, instance: &str, statement: &str) -> Value {
        parse(&self.ctl(&["sql", instance, statement]))
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let calls = self.try_ctl(&["calls"]).unwrap_or_else(|error| error);
            let lines: Vec<_> = calls.lines().collect();
            let latest = lines[lines.len().saturating_sub(60)..].join("\n");
            eprintln!("---- simulator ({} calls) ----\n{latest}", lines.len());
        }
    }
}

#[track_caller]
fn parse<T: DeserializeOwned>(json: &str) -> T {
    must(serde_json::from_str(json).map_err(|error| format!("yasim printed {json:?}: {error}")))
}
