//! The flags of `ystream-operator run`.

use std::{net::SocketAddr, time::Duration};

use crate::{api::Span, kubeconfig, yashan::driver::Driver};

/// How the database is reached.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("driver").required(true).multiple(true))]
pub struct Access {
    /// YashanDB's ODBC driver: the path of libyas_odbc.so, or its name in odbcinst.ini.
    #[arg(long, env = "YSTREAM_ODBC_DRIVER", value_name = "PATH_OR_NAME", value_parser = driver, group = "driver")]
    odbc_driver: Option<String>,
    /// YashanDB's C client: the path of libyascli.so. It is used in place of any ODBC driver.
    #[arg(long, env = "YSTREAM_CLIENT_LIBRARY", value_name = "PATH", value_parser = driver, group = "driver")]
    client_library: Option<String>,
    /// How long a login, or one query of a poll, may take.
    #[arg(long, env = "YSTREAM_QUERY_TIMEOUT", value_name = "DURATION", default_value = "10s", value_parser = positive)]
    pub query_timeout: Duration,
    /// How long a package call, or a reading of the dictionary, may take. TEST and a switchover get longer.
    #[arg(long, env = "YSTREAM_CALL_TIMEOUT", value_name = "DURATION", default_value = "1m", value_parser = positive)]
    pub call_timeout: Duration,
}

impl Access {
    /// The image names an ODBC driver in its environment, so the C client has to win.
    pub fn driver(&self) -> Driver {
        let odbc = || Driver::Odbc(self.odbc_driver.clone().unwrap_or_default());
        self.client_library.clone().map_or_else(odbc, Driver::Client)
    }
}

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
    #[arg(long, env = "YSTREAM_PREFLIGHT_INTERVAL", value_name = "DURATION", default_value = "3m", value_parser = positive)]
    pub preflight_interval: Duration,
    /// How often figures that keep moving, such as lag and held archives, are written to a status.
    #[arg(long, env = "YSTREAM_FIGURES_INTERVAL", value_name = "DURATION", default_value = "5m", value_parser = positive)]
    pub figures_interval: Duration,
    #[command(flatten, next_help_heading = "Cluster options, outside a pod")]
    pub cluster: kubeconfig::Flags,
}

impl Options {
    pub fn watches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|watched| watched == namespace)
    }
}

/// It becomes a line of an ini file, and the driver manager resolves no relative path.
fn driver(text: &str) -> Result<String, String> {
    if text.is_empty() || text.contains(char::is_control) || text.trim() != text {
        return Err("give a path or a name, on one line".into());
    }
    let path = std::path::Path::new(text);
    if !text.contains('/') && !path.exists() {
        return Ok(text.into());
    }
    std::path::absolute(path).map(|path| path.display().to_string()).map_err(|error| error.to_string())
}

fn namespace(text: &str) -> Result<String, String> {
    let text = text.trim();
    let valid = !text.is_empty() && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    valid.then(|| text.into()).ok_or_else(|| "a namespace's name has lower-case letters, digits and -".into())
}

fn positive(text: &str) -> Result<Duration, String> {
    Some(text.parse::<Span>()?.0.unsigned_abs())
        .filter(|span| !span.is_zero())
        .ok_or_else(|| "it must be above zero".into())
}
