//! A real control plane on loopback, with the kubelet's stand-in as its one node.

mod credentials;
mod programs;

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use serde_json::json;

use crate::api::{Api, condition, text};
use crate::kubelet::Kubelet;
use crate::ports::PortBlock;
use crate::process::{Process, Signal, output};
use crate::scratch::Scratch;
use crate::wait::wait;
use crate::{tools, workspace};
use credentials::Credentials;
use programs::Programs;

/// The address of the Service `kubernetes`, at which pods look for the API server.
pub const SERVICE_ADDRESS: &str = "10.96.0.1";

/// Its processes and files go on drop, and with this process.
pub struct Cluster {
    // Dropped in this order: each part goes before what it uses.
    kubelet: Option<Kubelet>,
    controller_manager: Process,
    api_server: Mutex<Process>,
    etcd: Mutex<Process>,
    api: Api,
    credentials: Credentials,
    programs: Programs,
    scratch: Scratch,
}

impl Cluster {
    /// Starts a cluster with the CRDs in the folder `crds`, if one is given.
    pub fn start(crds: Option<&Path>) -> Result<Self> {
        Self::start_from(tools::kubernetes()?, crds)
    }

    /// Starts a cluster with the operator's CRDs.
    pub fn with_crds() -> Result<Self> {
        Self::start(Some(&workspace::root().join("crds")))
    }

    /// [`Self::start`] with the programs in the folder `bin`.
    pub fn start_from(bin: PathBuf, crds: Option<&Path>) -> Result<Self> {
        let mut cluster = Self::control_plane(bin, crds, programs::FEW_CONTROLLERS)?;
        let pods = cluster.dir().join("pods");
        cluster.kubelet = Some(Kubelet::start(cluster.api.clone(), &pods, &workspace::bin_dir())?);
        Ok(cluster)
    }

    /// A control plane with every controller, for a real kubelet to join.
    pub fn without_node() -> Result<Self> {
        Self::control_plane(tools::kubernetes()?, None, &["*"])
    }

    fn control_plane(bin: PathBuf, crds: Option<&Path>, controllers: &[&str]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let dir = scratch.path();
        let programs = Programs { bin, dir: dir.to_owned(), ports: PortBlock::reserve()? };
        let credentials = Credentials::create(dir)?;
        let (url, token) = (programs.api_url(), &credentials.admin_token);
        fs::write(dir.join("kubeconfig"), credentials.kubeconfig(&url, token))?;
        let api = Api::new(&url, &credentials.ca_pem, token)?;

        let etcd = start_etcd(&programs)?;
        let mut api_server = programs.api_server()?;
        api_server.wait_ready(|| api.is_ready())?;
        // Before the garbage collector starts, which looks for new kinds only every 30 seconds.
        if let Some(crds) = crds {
            install_crds(&programs, &api, crds)?;
        }
        let mut controller_manager = programs.controller_manager(controllers)?;
        controller_manager.wait_ready(|| admits_pods(&api, "default"))?;

        let api_server = Mutex::new(api_server);
        let etcd = Mutex::new(etcd);
        Ok(Self { kubelet: None, controller_manager, api_server, etcd, api, credentials, programs, scratch })
    }

    /// A client with every permission.
    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn kubelet(&self) -> &Kubelet {
        self.kubelet.as_ref().expect("this cluster has the kubelet's stand-in")
    }

    /// The API server's port on 127.0.0.1.
    pub fn api_port(&self) -> u16 {
        self.programs.ports.port(0)
    }

    /// A folder for logs and other files, which goes with the cluster.
    pub fn dir(&self) -> &Path {
        self.scratch.path()
    }

    /// The folder that holds kubectl.
    pub fn bin_dir(&self) -> &Path {
        &self.programs.bin
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("kubeconfig")
    }

    /// A kubeconfig with only the permissions of an existing ServiceAccount.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        let request = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let answer = self.api.post(&request, &json!({"spec": {}}))?;
        let token = text(&answer["status"]["token"]);
        let path = self.dir().join(format!("kubeconfig-{namespace}-{account}"));
        fs::write(&path, self.credentials.kubeconfig(&self.programs.api_url(), token))?;
        Ok(path)
    }

    /// kubectl, pointed at this cluster.
    pub fn kubectl(&self) -> Command {
        kubectl(&self.programs)
    }

    /// Helm, pointed at this cluster.
    pub fn helm(&self) -> Result<Command> {
        let mut helm = Command::new(tools::helm()?);
        helm.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir().join("kubectl-cache"));
        // The user's own plugins and settings stay out of it.
        for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
            helm.env(name, self.dir().join("helm"));
        }
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("HELM_KUBE")) {
            helm.env_remove(name);
        }
        helm.current_dir(workspace::root());
        Ok(helm)
    }

    /// Applies the CRDs in the folder `crds`, over any that are there.
    pub fn install_crds(&self, crds: &Path) -> Result<()> {
        install_crds(&self.programs, &self.api, crds)
    }

    /// Creates a namespace, and waits until pods can be created in it.
    pub fn create_namespace(&self, name: &str) -> Result<()> {
        self.api.post("/api/v1/namespaces", &json!({"metadata": {"name": name}}))?;
        wait(&format!("the namespace {name} has its default ServiceAccount"), || {
            Ok(admits_pods(&self.api, name).then_some(()))
        })
    }

    /// Kills the API server, runs `outage`, and starts it again with the same address and data.
    pub fn restart_api_server(&self, outage: impl FnOnce()) -> Result<()> {
        let mut server = self.api_server.lock().unwrap_or_else(PoisonError::into_inner);
        server.kill();
        outage();
        *server = self.programs.api_server()?;
        server.wait_ready(|| self.api.is_ready())
    }

    /// Copies etcd's data as it is at this moment.
    pub fn snapshot_etcd(&self) -> Result<()> {
        let mut etcd = self.etcd();
        etcd.signal(Signal::STOP);
        let copied = output(Command::new("cp").args(["-R", "etcd", "etcd-snapshot"]).current_dir(self.dir()));
        etcd.signal(Signal::CONT);
        copied.map(drop)
    }

    /// Starts etcd again from that copy. It is for the outage of [`Self::restart_api_server`].
    pub fn restore_etcd(&self) -> Result<()> {
        let mut etcd = self.etcd();
        etcd.kill();
        fs::remove_dir_all(self.dir().join("etcd"))?;
        fs::rename(self.dir().join("etcd-snapshot"), self.dir().join("etcd"))?;
        *etcd = start_etcd(&self.programs)?;
        Ok(())
    }

    fn etcd(&self) -> MutexGuard<'_, Process> {
        self.etcd.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The process ids of etcd, the API server and the controller manager.
    pub fn pids(&self) -> [u32; 3] {
        let server = self.api_server.lock().unwrap_or_else(PoisonError::into_inner);
        [self.etcd().pid(), server.pid(), self.controller_manager.pid()]
    }
}

fn start_etcd(programs: &Programs) -> Result<Process> {
    let mut etcd = programs.etcd()?;
    etcd.wait_ready(|| TcpStream::connect(("127.0.0.1", programs.etcd_port())).is_ok())?;
    Ok(etcd)
}

fn kubectl(programs: &Programs) -> Command {
    let mut command = Command::new(programs.bin.join("kubectl"));
    command
        .env("KUBECONFIG", programs.dir.join("kubeconfig"))
        // The user's own cache and preferences stay out of it.
        .env("KUBECACHEDIR", programs.dir.join("kubectl-cache"))
        .env("KUBERC", "off");
    command
}

/// Admission refuses a pod until its ServiceAccount exists.
fn admits_pods(api: &Api, namespace: &str) -> bool {
    let account = api.get(&format!("/api/v1/namespaces/{namespace}/serviceaccounts/default"));
    matches!(account, Ok(Some(_)))
}

fn install_crds(programs: &Programs, api: &Api, crds: &Path) -> Result<()> {
    output(kubectl(programs).args(["apply", "--server-side", "--filename"]).arg(crds))
        .with_context(|| format!("cannot install the CRDs in {}", crds.display()))?;
    wait("the CRDs are established", || {
        let crds = api.list("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")?;
        let established = |crd| condition(crd, "Established").is_some_and(|c| c["status"] == "True");
        Ok(crds.iter().all(established).then_some(()))
    })
}
