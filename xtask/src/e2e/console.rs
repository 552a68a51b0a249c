//! What the scenario has at hand: the cluster's tools, and the simulated database.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use testkit::api::text;
use testkit::cluster::Cluster;
use testkit::ports::PortBlock;
use testkit::process::output;
use testkit::simulator::{Call, Service, Simulator};
use testkit::wait::wait;

use super::sandbox;

pub const SYSTEM: &str = "ystream-system";
pub const TEAM: &str = "cdc";
pub const RELEASE: &str = "ystream-operator";
/// As in `resources.yaml`.
const INSTANCES: [&str; 2] = ["10.89.0.1", "10.89.0.2"];

pub struct Console<'a> {
    pub cluster: &'a Cluster,
    pub simulator: Simulator,
}

impl<'a> Console<'a> {
    pub fn open(cluster: &'a Cluster) -> Result<Self> {
        // As in `resources.yaml`. The simulator compares the text, and encrypts nothing.
        let ca = cluster.dir().join("database-ca.crt");
        fs::write(&ca, "the database's CA\n")?;
        let flags = ["--archive-keep", "1000", "--ca", &ca.to_string_lossy()];
        let simulator = Simulator::start("standby", PortBlock::reserve()?, &flags, &cluster.dir().join("yasim.log"))?;
        for (address, port) in INSTANCES.into_iter().zip(simulator.port() + 1..) {
            sandbox::publish(address, 1688, port)?;
        }
        Ok(Self { cluster, simulator })
    }

    /// The arguments are the words of `line`.
    pub fn kubectl(&self, namespace: &str, line: &str) -> Result<String> {
        show("kubectl", self.cluster.kubectl(), namespace, line)
    }

    pub fn helm(&self, line: &str) -> Result<String> {
        show("helm", self.cluster.helm()?, SYSTEM, line)
    }

    pub fn apply(&self, namespace: &str, yaml: &str) -> Result<()> {
        let (file, mut kubectl) = (self.cluster.dir().join("input.yaml"), self.cluster.kubectl());
        fs::write(&file, yaml)?;
        kubectl.stdin(File::open(file)?);
        show("kubectl", kubectl, namespace, "apply -f -").map(drop)
    }

    pub fn until(&self, what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
        wait(what, || Ok(holds()?.then_some(())))
    }

    /// Null if there is none.
    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.cluster.api().get(path)?.unwrap_or_default())
    }

    pub fn resource(&self, plural: &str, name: &str) -> Result<Value> {
        self.get(&format!("/apis/ystream.dev/v1alpha1/namespaces/{TEAM}/{plural}/{name}"))
    }

    pub fn pods(&self, namespace: &str) -> Result<Vec<Value>> {
        self.cluster.api().list(&format!("/api/v1/namespaces/{namespace}/pods"))
    }

    /// The pod that holds the Lease, or nothing.
    pub fn leader(&self) -> Result<String> {
        let lease = self.get(&format!("/apis/coordination.k8s.io/v1/namespaces/{SYSTEM}/leases/{RELEASE}"))?;
        Ok(text(&lease["spec"]["holderIdentity"]).split('_').next().unwrap_or_default().into())
    }

    /// Signals the operator in a pod. `/proc` shows only this test's own processes.
    pub fn signal(&self, pod: &str, signal: Signal) -> Result<()> {
        for entry in fs::read_dir("/proc")?.flatten() {
            let has = |file, word: &str| {
                fs::read(entry.path().join(file)).unwrap_or_default().split(|b| *b == 0).any(|it| it == word.as_bytes())
            };
            let pid = entry.file_name().to_string_lossy().parse().ok().and_then(Pid::from_raw);
            if let Some(pid) = pid.filter(|_| has("cmdline", "run") && has("environ", &format!("HOSTNAME={pod}"))) {
                return Ok(kill_process(pid, signal)?);
            }
        }
        bail!("no operator runs in {pod}")
    }

    /// The simulator's own account of a service.
    pub fn truth(&self, name: &str) -> Result<Option<Service>> {
        Ok(self.simulator.state()?.service(name).cloned())
    }

    /// The same for a service that has to exist.
    pub fn stored(&self, name: &str) -> Result<Service> {
        self.truth(name)?.with_context(|| format!("the database has no service {name}"))
    }

    /// The package calls and switchovers so far.
    pub fn calls(&self) -> Result<Vec<Call>> {
        Ok(self.simulator.calls()?.into_iter().filter(|call| call.procedure != "LOGIN").collect())
    }

    pub fn operator_logs(&self) -> Result<String> {
        let selector = format!("--selector=app.kubernetes.io/instance={RELEASE}");
        output(self.cluster.kubectl().args(["logs", "-n", SYSTEM, "-c", "operator", "--tail=-1", &selector]))
    }

    pub fn describe(&self) -> String {
        let kubectl = |line: &str| output(self.cluster.kubectl().args(line.split(' ')));
        let parts = [
            kubectl("get pods --all-namespaces"),
            kubectl("events --all-namespaces --types=Warning"),
            kubectl("get ystream --all-namespaces -o jsonpath={.items[*].status}"),
            self.operator_logs(),
        ];
        parts.map(|part| part.unwrap_or_else(|error| error.to_string())).join("\n")
    }
}

fn show(name: &str, mut command: Command, namespace: &str, line: &str) -> Result<String> {
    println!("$ {name} -n {namespace} {line}");
    let printed =
        output(command.args(["-n", namespace]).args(line.split(' '))).with_context(|| format!("{name} {line}"))?;
    printed.lines().for_each(|line| println!("  {line}"));
    Ok(printed)
}
