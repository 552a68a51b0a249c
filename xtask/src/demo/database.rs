//! The evidence for the demo's claims, taken from the simulator and its client rather than from
//! what the operator reports.

use std::fs;

use anyhow::{Result, bail};
use serde_json::Value;
use testkit::playground::SIMULATOR_PORT;
use testkit::process::tail;
use testkit::simulator::Call;

use super::Narrator;

impl Narrator<'_> {
    pub fn has_service(&self, name: &str) -> Result<bool> {
        Ok(self.playground.simulator.state()?.service(name).is_some())
    }

    pub fn archive_bytes(&self, instance: &str) -> Result<u64> {
        Ok(self.playground.simulator.state()?.node(instance).archive_bytes.try_into()?)
    }

    pub fn write_archive(&self, bytes: u64) -> Result<()> {
        let args = ["archive", "--bytes", &bytes.to_string()];
        println!("\n$ yasim ctl --port {SIMULATOR_PORT} {}", args.join(" "));
        self.quote(&self.playground.simulator.ctl(&args)?);
        Ok(())
    }

    pub fn sql(&self, instance: &str, statement: &str) -> Result<()> {
        println!("\nSQL> {statement};");
        self.playground.simulator.sql(instance, statement).map(drop)
    }

    /// Shows the calls since the last time, without the logins.
    pub fn show_calls(&self) -> Result<()> {
        println!();
        for call in self.new_calls()?.iter().filter(|call| call.procedure != "LOGIN") {
            let args: Vec<_> = call.args.iter().map(|arg| arg.as_deref().unwrap_or("NULL")).collect();
            let refusal = call.error.map(|code| format!(": YAS-{code:05}")).unwrap_or_default();
            self.quote(&format!("{}  {}({}){refusal}", call.instance, call.procedure, args.join(", ")));
        }
        Ok(())
    }

    pub fn skip_calls(&self) -> Result<()> {
        self.new_calls().map(drop)
    }

    /// Waits until the client has got further than it is now.
    pub fn wait_for_changes(&self) -> Result<()> {
        let before = self.last_change().unwrap_or(0);
        // Enough of them to fill a few lines of its log.
        self.wait_until("the client receives changes", || Ok(self.last_change() > Some(before + 30)))
    }

    /// Fails if the client has ever reported a break in its stream.
    pub fn check_stream(&self) -> Result<()> {
        let kubelet = self.playground.cluster.kubelet();
        let log = ["orders-capture", "sales-capture"].map(|pod| kubelet.log("default", pod)).concat();
        match log.lines().find(|line| line.contains("GAP") || line.contains("REPEAT")) {
            Some(line) => bail!("the client reports: {line}"),
            None => Ok(()),
        }
    }

    pub fn show_client_log(&self, lines: usize) {
        println!();
        self.quote(&tail(&self.playground.client_log(), lines));
    }

    fn last_change(&self) -> Option<u64> {
        let file = self.playground.cluster.kubelet().work_dir("default").join("orders.offset");
        serde_json::from_slice::<Value>(&fs::read(file).ok()?).ok()?["change"].as_u64()
    }

    pub fn new_calls(&self) -> Result<Vec<Call>> {
        let mut calls = self.playground.simulator.calls()?;
        let seen = self.calls_seen.replace(calls.len());
        Ok(calls.split_off(seen))
    }
}
