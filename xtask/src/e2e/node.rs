//! containerd, the kubelet and the scheduler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use testkit::api::condition;
use testkit::cluster::{Cluster, SERVICE_ADDRESS};
use testkit::process::{Process, output, tail};
use testkit::tools;

use super::images;
use super::sandbox::{self, BRIDGE, NODE_ADDRESS, POD_NETWORK};

const NAME: &str = "node";
const SOCKET: &str = "/run/containerd/containerd.sock";

pub struct Node {
    _processes: [Process; 3],
    dir: PathBuf,
}

pub fn cni_plugins() -> Option<&'static str> {
    ["/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"].into_iter().find(|dir| Path::new(dir).join("bridge").exists())
}

/// The kubelet and the scheduler.
pub fn programs() -> Result<[PathBuf; 2]> {
    Ok([
        tools::node_program("kubelet", "kubernetes-node")?,
        tools::node_program("kube-scheduler", "kubernetes-server")?,
    ])
}

pub fn ctr() -> Command {
    let mut command = Command::new("ctr");
    command.args(["--address", SOCKET, "--namespace", "k8s.io"]);
    command
}

impl Node {
    pub fn start(cluster: &Cluster, archives: &[PathBuf]) -> Result<Self> {
        let dir = cluster.dir();
        sandbox::publish(SERVICE_ADDRESS, 443, cluster.api_port())?;
        let containerd = containerd(dir)?;
        for archive in archives {
            output(ctr().args(["images", "import"]).arg(archive)).context("cannot load an image")?;
        }

        let [kubelet, scheduler] = programs()?;
        let spawn = |program: &Path, name: &str, args: &[&str]| {
            let mut command = Command::new(program);
            command.current_dir(dir).arg("--kubeconfig=kubeconfig").args(args);
            Process::spawn(&mut command, &dir.join(format!("{name}.log")))
        };
        let scheduler = spawn(&scheduler, "scheduler", &["--leader-elect=false", "--secure-port=0"])?;
        fs::write(dir.join("kubelet.json"), kubelet_settings())?;
        let flags = ["--config=kubelet.json", "--hostname-override", NAME, "--node-ip", NODE_ADDRESS];
        let mut kubelet = spawn(&kubelet, "kubelet", &flags)?;
        kubelet.wait_ready(|| {
            let node = cluster.api().get(&format!("/api/v1/nodes/{NAME}")).ok().flatten().unwrap_or_default();
            condition(&node, "Ready").is_some_and(|ready| ready["status"] == "True")
        })?;
        Ok(Self { _processes: [kubelet, scheduler, containerd], dir: dir.to_owned() })
    }

    pub fn logs(&self) -> String {
        let end = |name| format!("---- {name} ----\n{}\n", tail(&self.dir.join(format!("{name}.log")), 12));
        ["containerd", "kubelet"].map(end).concat()
    }
}

fn containerd(dir: &Path) -> Result<Process> {
    let networks = dir.join("cni");
    fs::create_dir(&networks)?;
    let ipam =
        json!({"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0", "gw": NODE_ADDRESS}]});
    let network =
        json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": BRIDGE, "ipam": ipam}]});
    fs::write(networks.join("pods.conflist"), network.to_string())?;

    let (sandbox, plugins) = (images::SANDBOX, cni_plugins().context("the CNI plugins are missing")?);
    let settings = format!(
        r#"version = 2
# It would make /opt/containerd on the host.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox}"
# Root may lack the right to lower a score.
restrict_oom_score_adj = true
# Its profile would be loaded for the whole machine.
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{plugins}"
conf_dir = {networks:?}
"#
    );
    let file = dir.join("containerd.toml");
    fs::write(&file, settings)?;
    let mut process =
        Process::spawn(Command::new("containerd").arg("--config").arg(file), &dir.join("containerd.log"))?;
    process.wait_ready(|| Path::new(SOCKET).exists())?;
    Ok(process)
}

fn kubelet_settings() -> String {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        // Only the private network can reach it.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // The machine is not the kubelet's to manage.
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "makeIPTablesUtilChains": false,
        "resolvConf": "",
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "featureGates": {"KubeletInUserNamespace": true},
        "evictionHard": {"memory.available": "0%", "nodefs.available": "0%", "imagefs.available": "0%"},
        // An image that it removed could not be pulled again.
        "imageGCHighThresholdPercent": 100,
        "nodeStatusUpdateFrequency": "2s",
    })
    .to_string()
}
