//! The operator's command line, for the local cluster.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use ureq::Agent;

use crate::cluster::Cluster;
use crate::workspace;

/// Whether `YSTREAM_TEST_DRIVER=client` asks for the simulator's C client in place of its ODBC driver.
pub fn through_client() -> bool {
    match env::var("YSTREAM_TEST_DRIVER").as_deref() {
        Ok("client") => true,
        Ok("odbc") | Err(_) => false,
        Ok(other) => panic!("YSTREAM_TEST_DRIVER is {other:?}; write odbc or client"),
    }
}

/// `ystream-operator run`, with the simulator's driver unless `args` names another.
pub fn command(binary: &Path, cluster: &Cluster, http_port: u16, args: &[String]) -> Command {
    let mut command = Command::new(binary);
    command.arg("run").env("KUBECONFIG", cluster.kubeconfig());
    // The temporary files of the last operator that is killed go with the cluster.
    command.env("TMPDIR", cluster.dir());
    // It would win over any flag for ODBC.
    command.env_remove("YSTREAM_CLIENT_LIBRARY");
    if !args.iter().any(|arg| arg.starts_with("--odbc-driver") || arg.starts_with("--client-library")) {
        match through_client() {
            true => command.arg("--client-library").arg(workspace::client_library()),
            false => command.arg("--odbc-driver").arg(workspace::odbc_driver()),
        };
    }
    if !args.iter().any(|arg| arg.starts_with("--http-addr")) {
        command.args(["--http-addr", &format!("127.0.0.1:{http_port}")]);
    }
    command.args(args);
    command
}

/// The status and the body of one of the operator's HTTP endpoints.
pub fn http_get(port: u16, path: &str) -> Result<(u16, String)> {
    let agent: Agent = Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_secs(10)))
        .build()
        .into();
    let url = format!("http://127.0.0.1:{port}{path}");
    let response = agent.get(&url).call().with_context(|| format!("GET {url}"))?;
    Ok((response.status().as_u16(), response.into_body().read_to_string()?))
}
