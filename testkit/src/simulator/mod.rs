//! A running `yasim serve`.

mod state;

use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;
use yasim_wire::{Link, Request, Response};

use crate::ports::PortBlock;
use crate::process::{Process, output, read_log};
use crate::workspace;
pub use state::{ADMIN, Anomaly, Call, Node, Service, State};

pub struct Simulator {
    /// Tests ask for the state many times a second, and a process for each question would cost more than the answer.
    link: Mutex<Link>,
    instances: u16,
    _process: Process,
    ports: PortBlock,
}

/// The commands of `yasim ctl` that are sent without that program.
#[derive(Serialize)]
enum Question<'a> {
    Calls,
    State,
    Sql { instance: &'a str, statement: &'a str, user: &'a str },
}

impl Simulator {
    /// Starts it with control on the block's first port, and waits until it serves.
    pub fn start(topology: &str, ports: PortBlock, flags: &[&str], log: &Path) -> Result<Self> {
        let mut command = yasim();
        command.args(["serve", "--topology", topology, "--port", &ports.port(0).to_string()]);
        let mut process = Process::spawn(command.args(flags), log)?;
        process.wait_ready(|| read_log(log).lines().any(|line| line.starts_with("ready")))?;
        let mut link = connect(ports.port(0))?;
        let state: State = serde_json::from_str(&ask(&mut link, &Question::State)?)?;
        Ok(Self { link: Mutex::new(link), instances: state.nodes.len().try_into()?, _process: process, ports })
    }

    /// The control port. The instance `db-k` is `k` ports further on.
    pub fn port(&self) -> u16 {
        self.ports.port(0)
    }

    /// Each instance's name, and its port on 127.0.0.1.
    pub fn instances(&self) -> Vec<(String, u16)> {
        (1..=self.instances).map(|k| (format!("db-{k}"), self.port() + k)).collect()
    }

    /// Runs `yasim ctl`, and returns what it printed.
    pub fn ctl(&self, args: &[&str]) -> Result<String> {
        output(yasim().args(["ctl", "--port", &self.port().to_string()]).args(args))
    }

    pub fn state(&self) -> Result<State> {
        Ok(serde_json::from_str(&self.ask(&Question::State)?)?)
    }

    /// Every call so far, oldest first.
    pub fn calls(&self) -> Result<Vec<Call>> {
        self.ask(&Question::Calls)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    /// The operator's package calls and switchovers, oldest first.
    pub fn operator_calls(&self) -> Result<Vec<Call>> {
        Ok(self.calls()?.into_iter().filter(Call::is_operators).collect())
    }

    /// Runs a statement as SYS, and returns its rows.
    pub fn sql(&self, instance: &str, statement: &str) -> Result<Value> {
        // A statement may take long, and must not keep other threads from the state.
        let mut link = connect(self.port())?;
        Ok(serde_json::from_str(&ask(&mut link, &Question::Sql { instance, statement, user: "SYS" })?)?)
    }

    /// Runs a package call as the DBA would, such as `STOP('ORDERS')`.
    pub fn by_hand(&self, instance: &str, call: &str) -> Result<()> {
        self.sql(instance, &format!("BEGIN DBMS_YSTREAM_ADM.{call}; END;")).map(drop)
    }

    fn ask(&self, question: &Question) -> Result<String> {
        ask(&mut self.link.lock().unwrap_or_else(PoisonError::into_inner), question)
    }
}

fn connect(port: u16) -> Result<Link> {
    Ok(Link::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?)?)
}

fn ask(link: &mut Link, question: &Question) -> Result<String> {
    match link.ask(&Request::Json(serde_json::to_string(question)?))? {
        Response::Json(answer) => Ok(answer),
        Response::Error { text, .. } => bail!(text),
        other => bail!("the simulator answered {other:?}"),
    }
}

fn yasim() -> Command {
    Command::new(workspace::yasim())
}
