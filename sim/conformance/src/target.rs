//! The server that the user names, and the way to it.

use std::{env, io::Write, process::Command};

use anyhow::{Context, Result};
use clap::{ArgGroup, Parser};
use yasim_model::Mode;

use crate::session::Session;

/// Set in the copy of this program that has the data sources.
const PREPARED: &str = "YASIM_CONFORMANCE_PREPARED";

/// Checks what the operator assumes of YashanDB, and reports the reading of each open point
#[derive(Parser)]
#[command(group = ArgGroup::new("way").required(true))]
pub struct Target {
    /// The absolute path of the ODBC driver, libyas_odbc.so
    #[arg(long, visible_alias = "odbc-driver", env = "YASHAN_DRIVER", value_name = "PATH", group = "way")]
    pub driver: Option<String>,
    /// The absolute path of the C client, libyascli.so
    #[arg(long, env = "YASHAN_CLIENT_LIBRARY", value_name = "PATH", group = "way")]
    pub client_library: Option<String>,
    /// Every instance of the database, standbys too
    #[arg(long, env = "YASHAN_INSTANCES", value_name = "HOST:PORT,…", value_delimiter = ',', required = true)]
    pub instances: Vec<String>,
    /// Needs the grants of the operator's user, and CREATE TABLE
    #[arg(long, env = "YASHAN_USER")]
    pub user: String,
    /// Prefer the variable: other users of the machine can read a flag
    #[arg(long, env = "YASHAN_PASSWORD", hide_env_values = true)]
    pub password: String,
    /// Also switch over to the standby and back, which cuts every session on the primary
    #[arg(long)]
    pub allow_role_changes: bool,
}

impl Target {
    /// Runs `work` where [`Self::connect`] works, and says whether it passed. The driver manager finds data sources
    /// through the environment, which a process cannot safely change for itself. So that may be in a copy of this one.
    pub fn with_data_sources(&self, work: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let Some(driver) = self.driver.as_ref().filter(|_| env::var_os(PREPARED).is_none()) else { return work() };
        let mut file = tempfile::NamedTempFile::new()?;
        for (index, address) in self.instances.iter().enumerate() {
            writeln!(file, "[instance{index}]\nDriver = {driver}\nURL = {address}\nCHARACTER_SET = UTF8")?;
        }
        let mut copy = Command::new(env::current_exe()?);
        copy.args(env::args_os().skip(1)).env(PREPARED, "1").env("ODBCINI", file.path());
        Ok(copy.status()?.success())
    }

    /// Opens a session in yashan syntax on the instance at this place in `instances`.
    pub fn connect(&self, index: usize) -> Result<Session> {
        let session = self.log_in(index)?;
        if session.syntax() == Mode::Mysql {
            session.set_syntax(Mode::Yashan).context("cannot switch the session to yashan syntax")?;
        }
        Ok(session)
    }

    /// The same, in the syntax that a session begins with.
    pub(crate) fn log_in(&self, index: usize) -> Result<Session> {
        let (address, user, password) = (&self.instances[index], &self.user, &self.password);
        let session = match &self.client_library {
            Some(library) => Session::with_client(library, address, user, password),
            None => Session::with_data_source(&format!("instance{index}"), user, password),
        };
        session.with_context(|| format!("cannot connect to {address}"))
    }
}
