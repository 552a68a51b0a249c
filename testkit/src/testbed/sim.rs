//! The simulated database, as a test handles it.

use std::path::Path;

use anyhow::Context;
use serde_json::Value;

use super::build_simulator;
use crate::failure::{explain, must};
use crate::operator::in_mysql_mode;
use crate::ports::PortBlock;
use crate::simulator::{Call, Simulator, State};

/// A [`Simulator`] that panics in place of returning an error, and shows its calls when a test fails.
pub struct Sim(Simulator);

impl Sim {
    #[track_caller]
    pub fn start(topology: &str, flags: &[&str], log: &Path) -> Self {
        build_simulator();
        let ports = must(PortBlock::reserve());
        let mut flags = flags.to_vec();
        if in_mysql_mode() {
            // An older release has no clusters in that mode.
            flags.extend(["--mode", "mysql", "--release", "23.5.4"]);
        }
        Self(must(Simulator::start(topology, ports, &flags, log)))
    }

    /// The control port.
    pub fn port(&self) -> u16 {
        self.0.port()
    }

    /// Each instance's name, and its port on 127.0.0.1.
    pub fn instances(&self) -> Vec<(String, u16)> {
        self.0.instances()
    }

    /// Runs `yasim ctl`, and returns what it printed.
    #[track_caller]
    pub fn ctl(&self, args: &[&str]) -> String {
        must(self.0.ctl(args).with_context(|| format!("yasim ctl {}", args.join(" "))))
    }

    pub fn try_ctl(&self, args: &[&str]) -> Result<String, String> {
        self.0.ctl(args).map_err(explain)
    }

    /// Every call so far, oldest first.
    #[track_caller]
    pub fn calls(&self) -> Vec<Call> {
        must(self.0.calls())
    }

    /// Under `YSTREAM_TEST_MODE=mysql`, where case tells no tables apart, their names are in upper case.
    #[track_caller]
    pub fn state(&self) -> State {
        let mut state = must(self.0.state());
        if in_mysql_mode() {
            for service in &mut state.services {
                for name in service.captures.iter_mut().chain(&mut service.tables).chain(&mut service.schemas) {
                    name.make_ascii_uppercase();
                }
            }
        }
        state
    }

    #[track_caller]
    pub fn sql(&self, instance: &str, statement: &str) -> Value {
        must(self.0.sql(instance, statement).with_context(|| format!("{statement} on {instance}")))
    }

    /// Runs a package call as the DBA would, such as `STOP('ORDERS')`.
    #[track_caller]
    pub fn by_hand(&self, instance: &str, call: &str) {
        must(self.0.by_hand(instance, call).with_context(|| format!("{call} on {instance}")));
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
