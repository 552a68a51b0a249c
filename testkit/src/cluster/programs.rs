//! The command lines of the control plane. Relative paths are in the cluster's folder.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::ports::PortBlock;
use crate::process::Process;

/// Enough for the kubelet's stand-in. The others would only cost time.
pub(super) const FEW_CONTROLLERS: &[&str] = &[
    "clusterrole-aggregation-controller",
    "disruption-controller",
    "garbage-collector-controller",
    "namespace-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
];

pub(super) struct Programs {
    pub bin: PathBuf,
    pub dir: PathBuf,
    pub ports: PortBlock,
}

impl Programs {
    pub fn api_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.ports.port(0))
    }

    pub fn etcd_port(&self) -> u16 {
        self.ports.port(1)
    }

    pub fn etcd(&self) -> Result<Process> {
        let client = format!("http://127.0.0.1:{}", self.etcd_port());
        let peer = format!("http://127.0.0.1:{}", self.ports.port(2));
        self.spawn(
            "etcd",
            &[
                "--data-dir=etcd",
                &format!("--listen-client-urls={client}"),
                &format!("--advertise-client-urls={client}"),
                &format!("--listen-peer-urls={peer}"),
                &format!("--initial-advertise-peer-urls={peer}"),
                &format!("--initial-cluster=default={peer}"),
                // The data is thrown away, and a busy disk would make every test slow.
                "--unsafe-no-fsync",
            ],
        )
    }

    pub fn api_server(&self) -> Result<Process> {
        self.spawn(
            "kube-apiserver",
            &[
                &format!("--etcd-servers=http://127.0.0.1:{}", self.etcd_port()),
                &format!("--secure-port={}", self.ports.port(0)),
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                // The endpoints of the `kubernetes` Service may not be on loopback.
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--tls-cert-file=serving.crt",
                "--tls-private-key-file=serving.key",
                "--token-auth-file=tokens.csv",
                "--client-ca-file=ca.crt",
                "--authorization-mode=RBAC",
                // Some distributions turn it on, so the operator's role has to satisfy it.
                "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
                "--kubelet-preferred-address-types=InternalIP",
                "--profiling=false",
            ],
        )
    }

    pub fn controller_manager(&self, controllers: &[&str]) -> Result<Process> {
        self.spawn(
            "kube-controller-manager",
            &[
                "--kubeconfig=kubeconfig",
                &format!("--controllers={}", controllers.join(",")),
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=500",
                "--kube-api-burst=1000",
            ],
        )
    }

    fn spawn(&self, program: &str, args: &[&str]) -> Result<Process> {
        let mut command = Command::new(self.bin.join(program));
        // etcd takes settings from the environment, and all three would follow a proxy variable.
        command.args(args).current_dir(&self.dir).env_clear();
        // More memory, and less time spent on collecting it.
        command.env("GOGC", "400");
        Process::spawn(&mut command, &self.dir.join(format!("{program}.log")))
    }
}
