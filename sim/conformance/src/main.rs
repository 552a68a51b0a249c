//! Runs the conformance suite against a database.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use yasim_conformance::{Target, run};

fn main() -> Result<ExitCode> {
    let target = Target::parse();
    Ok(if target.with_data_sources(|| run(&target))? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
