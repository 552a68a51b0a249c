//! The operator's process, as a test handles it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::{Signal, build_simulator, explain, must};
use crate::cluster::Cluster;
use crate::operator::{command, http_get};
use crate::ports::PortBlock;
use crate::process::{Process, read_log, tail};
use crate::wait::wait;

pub struct Operator {
    command: Command,
    /// Earlier starts are kept, so that a test can see whether their workers end by themselves.
    starts: Vec<Process>,
    ports: PortBlock,
    log: PathBuf,
}

impl Operator {
    #[track_caller]
    pub(super) fn new(binary: &Path, cluster: &Cluster, args: &[String], log: PathBuf) -> Self {
        build_simulator();
        let ports = must(PortBlock::reserve());
        let command = command(binary, cluster, ports.port(0), args);
        Self { command, starts: Vec::new(), ports, log }
    }

    /// Sets a variable for the starts from now on.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.command.env(name, value);
        self
    }

    /// Starts it, with the same arguments and log each time.
    #[track_caller]
    pub fn start(&mut self) {
        assert!(!self.is_running(), "the operator is already running");
        self.starts.push(must(Process::spawn(&mut self.command, &self.log)));
    }

    /// Waits until `/readyz` says yes.
    #[track_caller]
    pub fn wait_ready(&mut self) {
        let port = self.ports.port(0);
        must(self.process().wait_ready(|| matches!(http_get(port, "/readyz"), Ok((200, _)))));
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

    pub fn try_http(&self, path: &str) -> Result<(u16, String), String> {
        http_get(self.ports.port(0), path).map_err(explain)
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
