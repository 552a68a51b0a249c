//! The operator's process, on the local cluster.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::Agent;

use crate::cluster::Cluster;
use crate::failure::{explain, must};
use crate::ports::PortBlock;
use crate::process::{Process, Signal, read_log, tail};
use crate::wait::wait;
use crate::workspace;

/// Methods panic with the reason, except those that return a `Result`.
pub struct Operator {
    command: Command,
    /// Earlier starts are kept, so that a test can see whether their workers end by themselves.
    starts: Vec<Process>,
    ports: PortBlock,
    log: PathBuf,
}

impl Operator {
    /// It is not started yet.
    pub fn new(binary: &Path, cluster: &Cluster, args: &[String], log: PathBuf) -> Result<Self> {
        let ports = PortBlock::reserve()?;
        let command = command(binary, cluster, ports.port(0), args);
        Ok(Self { command, starts: Vec::new(), ports, log })
    }

    /// Sets a variable for the starts from now on.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.command.env(name, value);
        self
    }

    /// Starts it, with the same arguments and log each time.
    #[track_caller]
    pub fn start(&mut self) {
        must(self.try_start());
    }

    pub fn try_start(&mut self) -> Result<()> {
        ensure!(!self.is_running(), "the operator is already running");
        self.starts.push(Process::spawn(&mut self.command, &self.log)?);
        Ok(())
    }

    /// Waits until `/readyz` says yes.
    #[track_caller]
    pub fn wait_ready(&mut self) {
        must(self.try_wait_ready());
    }

    pub fn try_wait_ready(&mut self) -> Result<()> {
        let port = self.http_port();
        self.process().wait_ready(|| matches!(http_get(port, "/readyz"), Ok((200, _))))
    }

    pub fn http_port(&self) -> u16 {
        self.ports.port(0)
    }

    pub fn is_running(&mut self) -> bool {
        self.starts.last_mut().is_some_and(|process| process.exit_status().is_none())
    }

    #[track_caller]
    pub fn pid(&self) -> u32 {
        self.starts.last().expect("the operator has been started").pid()
    }

    /// The output of all its starts.
    pub fn log(&self) -> String {
        read_log(&self.log)
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }

    /// Signals the operator, and not its workers.
    #[track_caller]
    pub fn signal(&mut self, signal: Signal) {
        self.process().signal(signal);
    }

    /// Sends SIGKILL, and waits for the end.
    #[track_caller]
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.wait_exit();
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait_exit()
    }

    #[track_caller]
    pub fn wait_exit(&mut self) -> ExitStatus {
        must(wait("the operator exits", || Ok(self.process().exit_status())))
    }

    /// The status and the body at `path`, once the operator listens.
    #[track_caller]
    pub fn http(&self, path: &str) -> (u16, String) {
        must(wait(&format!("the operator answers {path}"), || Ok(self.try_http(path).ok())))
    }

    /// Whether it holds the Lease, by its own account.
    #[track_caller]
    pub fn leads(&self) -> bool {
        self.http("/metrics").1.contains("\nystream_leader 1")
    }

    /// The value of one series of its metrics.
    #[track_caller]
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.http("/metrics").1.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }

    pub fn try_http(&self, path: &str) -> Result<(u16, String), String> {
        http_get(self.http_port(), path).map_err(explain)
    }

    #[track_caller]
    fn process(&mut self) -> &mut Process {
        self.starts.last_mut().expect("the operator has been started")
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let state = if self.is_running() { "running" } else { "not running" };
            eprintln!("---- operator ({state}) ----\n{}", tail(&self.log, 60));
        }
    }
}

/// Whether `YSTREAM_TEST_DRIVER=client` asks for the simulator's C client in place of its ODBC driver.
pub fn through_client() -> bool {
    match env::var("YSTREAM_TEST_DRIVER").as_deref() {
        Ok("client") => true,
        Ok("odbc") => false,
        Err(_) => in_mysql_mode(),
        Ok(other) => panic!("YSTREAM_TEST_DRIVER is {other:?}; write odbc or client"),
    }
}

/// Whether `YSTREAM_TEST_MODE=mysql` asks for simulated databases in that mode, which needs the C client.
pub fn in_mysql_mode() -> bool {
    match env::var("YSTREAM_TEST_MODE").as_deref() {
        Ok("mysql") => true,
        Ok("yashan") | Err(_) => false,
        Ok(other) => panic!("YSTREAM_TEST_MODE is {other:?}; write yashan or mysql"),
    }
}

/// `ystream-operator run`, with the simulator's driver unless `args` names another.
fn command(binary: &Path, cluster: &Cluster, http_port: u16, args: &[String]) -> Command {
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
fn http_get(port: u16, path: &str) -> Result<(u16, String)> {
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
