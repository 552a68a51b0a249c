//! Runs the conformance suite against a database.

use std::{
    env,
    io::Write,
    process::{Command, ExitCode},
};

use anyhow::Result;
use clap::Parser;
use yasim_conformance::{Target, run};

/// Set in the copy of this program that has the data sources.
const PREPARED: &str = "YASIM_CONFORMANCE_PREPARED";

fn main() -> Result<ExitCode> {
    let target = Target::parse();
    let passed = if env::var_os(PREPARED).is_some() {
        run(&target)?
    } else {
        // The driver manager finds data sources through the environment, which a process cannot
        // safely change for itself.
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(target.data_sources().as_bytes())?;
        let mut copy = Command::new(env::current_exe()?);
        copy.args(env::args_os().skip(1)).env(PREPARED, "1").env("ODBCINI", file.path());
        copy.status()?.success()
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
