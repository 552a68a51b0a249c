//! Installing from conda-forge, with whichever client the user has.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{Process, tail};

pub struct Conda(PathBuf);

impl Conda {
    /// The quickest client on `PATH`.
    pub fn find() -> Option<Self> {
        ["micromamba", "mamba", "conda"].into_iter().find_map(super::on_path).map(Self)
    }

    /// Creates an environment at `prefix`; its programs are then in `prefix/bin`.
    pub fn install(&self, prefix: &Path, packages: &[&str]) -> Result<()> {
        let log = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(&self.0);
        command
            .args(["create", "--yes", "--override-channels", "-c", "conda-forge", "--prefix"])
            .arg(prefix)
            .args(packages);
        // A client that outlived us would go on writing after the cache's lock is released.
        let status = Process::spawn(&mut command, log.path())?.join()?;
        ensure!(
            status.success(),
            "{} cannot install {}:\n{}",
            self.0.display(),
            packages.join(" "),
            tail(log.path(), 20)
        );
        Ok(())
    }
}
