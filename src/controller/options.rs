//! The flags of `ystream-operator run`.

use std::{net::SocketAddr, time::Duration};

use crate::{
    access::{Access, positive_duration},
    kubernetes::config,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub access: Access,
    /// Where /healthz, /readyz and /metrics are served. 0.0.0.0 and [::] both mean IPv4 and IPv6.
    #[arg(long, env = "YSTREAM_HTTP_ADDR", value_name = "ADDRESS", default_value = "0.0.0.0:8080")]
    pub http_addr: SocketAddr,
    /// Watch only this namespace. Repeat it, or separate names with commas. Default: all.
    #[arg(long = "namespace", env = "YSTREAM_NAMESPACE", value_name = "NAME", value_delimiter = ',', value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// Work only on the YashanDatabases with these labels, and on what refers to them.
    #[arg(long, env = "YSTREAM_SELECTOR", value_name = "LABELS")]
    pub selector: Option<String>,
    /// The Lease that elects the leader. Default: one name for each set of namespaces and selector.
    #[arg(long, env = "YSTREAM_LEASE_NAME", value_name = "NAME")]
    pub lease_name: Option<String>,
    /// The Lease's namespace. Default: the pod's own, or that of the kubeconfig's context.
    #[arg(long, env = "YSTREAM_LEASE_NAMESPACE", value_name = "NAME", value_parser = namespace)]
    pub lease_namespace: Option<String>,
    /// The longest time between two checks of the tables in scope.
    #[arg(long, env = "YSTREAM_PREFLIGHT_INTERVAL", value_name = "DURATION", default_value = "3m", value_parser = positive_duration)]
    pub preflight_interval: Duration,
    /// How often figures that keep moving, such as lag and held archives, are written to a status.
    #[arg(long, env = "YSTREAM_FIGURES_INTERVAL", value_name = "DURATION", default_value = "5m", value_parser = positive_duration)]
    pub figures_interval: Duration,
    /// How long a CREATE or a DROP that got no answer, and has shown no result, may still take effect.
    #[arg(long, env = "YSTREAM_LATE_CALL_LIMIT", value_name = "DURATION", default_value = "15m", value_parser = positive_duration)]
    pub late_call_limit: Duration,
    #[command(flatten, next_help_heading = "Cluster options, outside a pod")]
    pub cluster: config::Flags,
}

impl Options {
    pub fn watches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|watched| watched == namespace)
    }
}

fn namespace(text: &str) -> Result<String, String> {
    let name = text.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-') {
        return Err("a namespace's name has lower-case letters, digits and -".into());
    }
    Ok(name.into())
}
