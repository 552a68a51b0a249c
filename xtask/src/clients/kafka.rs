//! A real Kafka broker and a real Kafka Connect worker, on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde_json::json;
use testkit::cluster::Cluster;
use testkit::connect::Connect;
use testkit::ports::PortBlock;
use testkit::process::{Process, output, tail};

use super::{java::Java, topics::Topics};

/// The namespace of the workers, and their service account as Strimzi names it.
pub const NAMESPACE: &str = "kafka";
const ACCOUNT: &str = "my-connect-connect";

pub struct Kafka {
    pub broker: String,
    pub connect: Connect,
    pub topics: Topics,
    worker: Mutex<Process>,
    folder: PathBuf,
    kubeconfig: PathBuf,
    _broker: Process,
    _ports: PortBlock,
}

impl Kafka {
    pub fn start(java: &Java, cluster: &Cluster) -> Result<Self> {
        let folder = cluster.dir().join("kafka");
        fs::create_dir_all(&folder)?;
        let ports = PortBlock::reserve()?;
        let broker = format!("127.0.0.1:{}", ports.port(0));
        let broker_process = start_broker(java, &folder, &broker, ports.port(1))?;

        cluster.create_namespace(NAMESPACE)?;
        cluster.api().post(
            &format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts"),
            &json!({"metadata": {"name": ACCOUNT}}),
        )?;
        let kubeconfig = cluster.kubeconfig_of(NAMESPACE, ACCOUNT)?;
        let connect = Connect::at(ports.port(2));
        fs::write(folder.join("worker.properties"), worker_settings(&broker, &connect.url))?;
        let topics = Topics::start(java, &folder, &broker)?;
        let worker = Mutex::new(start_worker(java, &folder, &kubeconfig, &connect)?);
        Ok(Self { broker, connect, topics, worker, folder, kubeconfig, _broker: broker_process, _ports: ports })
    }

    /// Kills the worker, and starts another after the outage.
    pub fn replace_worker(&self, java: &Java, outage: impl FnOnce()) -> Result<()> {
        let mut worker = self.worker.lock().unwrap_or_else(PoisonError::into_inner);
        worker.kill();
        outage();
        *worker = start_worker(java, &self.folder, &self.kubeconfig, &self.connect)?;
        Ok(())
    }

    pub fn end_of_log(&self) -> String {
        tail(&self.folder.join("worker.log"), 30)
    }
}

fn start_broker(java: &Java, folder: &Path, address: &str, controller_port: u16) -> Result<Process> {
    let controller = format!("127.0.0.1:{controller_port}");
    let data = folder.join("data");
    let settings = [
        "process.roles=broker,controller\nnode.id=1\ncontroller.listener.names=CONTROLLER".into(),
        format!("listeners=PLAINTEXT://{address},CONTROLLER://{controller}"),
        format!("controller.quorum.voters=1@{controller}\nlog.dirs={}", data.display()),
        "offsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\ngroup.initial.rebalance.delay.ms=0".into(),
    ];
    let file = folder.join("broker.properties");
    fs::write(&file, settings.join("\n"))?;
    let mut format = java.command("kafka.tools.StorageTool");
    output(format.args(["format", "--cluster-id", "eXN0cmVhbS1jbGllbnRzLQ", "--config"]).arg(&file))?;
    let mut broker = Process::spawn(java.command("kafka.Kafka").arg(&file), &folder.join("broker.log"))?;
    broker.wait_ready(|| std::net::TcpStream::connect(address).is_ok())?;
    Ok(broker)
}

/// Beside what one worker needs, only the plugins' discovery differs from Kafka's defaults.
fn worker_settings(broker: &str, url: &str) -> String {
    let mut lines = vec![
        format!("bootstrap.servers={broker}\nlisteners={url}\ngroup.id=connect\nplugin.discovery=service_load"),
        "config.providers=env,configmaps".into(),
        "config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider".into(),
        "config.providers.configmaps.class=io.strimzi.kafka.KubernetesConfigMapConfigProvider".into(),
    ];
    for store in ["config", "offset", "status"] {
        lines.push(format!("{store}.storage.topic=connect-{store}\n{store}.storage.replication.factor=1"));
    }
    for part in ["key", "value"] {
        lines.push(format!("{part}.converter=org.apache.kafka.connect.json.JsonConverter"));
    }
    lines.join("\n")
}

fn start_worker(java: &Java, folder: &Path, kubeconfig: &Path, connect: &Connect) -> Result<Process> {
    let mut command = java.command("org.apache.kafka.connect.cli.ConnectDistributed");
    command.arg(folder.join("worker.properties")).env("KUBECONFIG", kubeconfig).env("CDC_PASSWORD", "yasim");
    let mut worker = Process::spawn(&mut command, &folder.join("worker.log"))?;
    worker.wait_ready(|| connect.ask("GET", "").is_ok())?;
    Ok(worker)
}
