//! Runs the quick tests with one mutant switched on, until one fails.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use super::weave::VARIABLE;

/// These judge the source or the time, and not what the planner decides.
const SKIPPED: [&str; 4] = ["--skip", "plan::tests::imports", "--skip", "plan::tests::cost"];
/// The golden plans catch most mutants, in a tenth of the time that the rest takes.
const STAGES: [&[&str]; 2] = [&["plan::"], &["--skip", "plan::"]];
/// A mutant may loop for ever, and fill the memory. Processor time is limited, so that a slow machine catches no more.
const LIMITS: [&str; 2] = ["--cpu=300", "--as=8000000000"];

pub struct Tests<'a> {
    pub program: PathBuf,
    /// The workspace that it was built in.
    pub folder: &'a Path,
}

impl Tests<'_> {
    pub fn first_failure(&self, mutant: Option<&str>) -> Result<Option<String>> {
        for stage in STAGES {
            if let Some(failure) = self.run(stage, mutant)? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    fn run(&self, filters: &[&str], mutant: Option<&str>) -> Result<Option<String>> {
        let mut tests = Command::new("prlimit")
            .args(LIMITS)
            .arg(&self.program)
            .args(filters)
            .args(SKIPPED)
            .args(["--test-threads", "2"])
            .envs(mutant.map(|name| (VARIABLE, name)))
            .envs([("INSTA_UPDATE", "no"), ("RUST_BACKTRACE", "0")])
            .envs([("INSTA_WORKSPACE_ROOT", self.folder), ("CARGO_MANIFEST_DIR", self.folder)])
            .current_dir(self.folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run prlimit")?;
        for line in BufReader::new(tests.stdout.take().context("the tests have no output")?).lines() {
            if let Some(test) = line?.strip_suffix(" ... FAILED") {
                tests.kill()?;
                tests.wait()?;
                return Ok(Some(test.into()));
            }
        }
        let status = tests.wait()?;
        Ok(if status.success() { None } else { Some(status.to_string()) })
    }
}
