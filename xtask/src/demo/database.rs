//! The evidence for the demo's claims, taken from the simulator and its client rather than from
//! what the operator reports.

use std::fs;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use testkit::api::{items, text};
use testkit::process::tail;
use testkit::testbed::Call;

use super::Narrator;
use testkit::stage::SIMULATOR_PORT;

impl Narrator<'_> {
    pub fn has_service(&self, name: &str) -> Result<bool> {
        let state = self.state()?;
        let services = state["services"].as_array().context("the state lists no services")?;
        Ok(services.iter().any(|service| service["name"] == name))
    }

    pub fn archive_bytes(&self, instance: &str) -> Result<u64> {
        let state = self.state()?;
        let found = items(&state["nodes"]).iter().find(|i| text(&i["name"]) == instance);
        found
            .and_then(|instance| instance["archive_bytes"].as_u64())
            .with_context(|| format!("the state has no archive size for {instance}: {state}"))
    }

    pub fn write_archive(&self, bytes: u64) -> Result<()> {
        let args = ["archive", "--bytes", &bytes.to_string()];
        println!("\n$ yasim ctl --port {SIMULATOR_PORT} {}", args.join(" "));
        self.quote(&self.stage.simulator.ctl(&args)?);
        Ok(())
    }

    pub fn sql(&self, instance: &str, statement: &str) -> Result<()> {
        println!("\nSQL> {statement};");
        self.stage.simulator.ctl(&["sql", instance, statement]).map(drop)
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
        let kubelet = self.stage.cluster.kubelet();
        let log = ["orders-capture", "sales-capture"].map(|pod| kubelet.log("default", pod)).concat();
        match log.lines().find(|line| line.contains("GAP") || line.contains("REPEAT")) {
            Some(line) => bail!("the client reports: {line}"),
            None => Ok(()),
        }
    }

    pub fn show_client_log(&self, lines: usize) {
        println!();
        self.quote(&tail(&self.stage.client_log(), lines));
    }

    fn last_change(&self) -> Option<u64> {
        let file = self.stage.cluster.kubelet().work_dir("default").join("orders.offset");
        serde_json::from_slice::<Value>(&fs::read(file).ok()?).ok()?["change"].as_u64()
    }

    pub fn new_calls(&self) -> Result<Vec<Call>> {
        let calls = self.stage.simulator.ctl(&["calls"])?;
        let seen = self.calls_seen.replace(calls.lines().count());
        calls.lines().skip(seen).map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    fn state(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.stage.simulator.ctl(&["state"])?)?)
    }
}
