//! The released operator, built from the git history and kept under `target/released/<commit>`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::process::output;
use testkit::released::{COMMIT, NAME};
use testkit::workspace;

const OPERATOR: &str = "ystream-operator";

pub struct Build {
    pub operator: PathBuf,
    pub crds: PathBuf,
}

impl Build {
    pub fn current() -> Result<Self> {
        workspace::build(&workspace::PROGRAMS)?;
        Ok(Self { operator: workspace::operator(), crds: workspace::root().join("crds") })
    }

    pub fn released() -> Result<Self> {
        let target = workspace::bin_dir().parent().context("this program is in no target folder")?.to_owned();
        let dir = target.join("released").join(COMMIT);
        let source = dir.join("source");
        let build = Self { operator: dir.join(OPERATOR), crds: source.join("crds") };
        if !build.operator.exists() {
            println!("Building {NAME} from the git history.");
            unpack(&source)?;
            mark_version(&source)?;
            // It gets its name last, so that an interrupted build is not taken for a finished one.
            fs::rename(compile(&source, &target)?, &build.operator)?;
        }
        Ok(build)
    }

    /// What `--version` prints. That of a released build ends in its commit.
    pub fn version(&self) -> Result<String> {
        Ok(output(Command::new(&self.operator).arg("--version"))?.trim().to_owned())
    }
}

fn unpack(source: &Path) -> Result<()> {
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(workspace::root());
        git
    };
    output(git().args(["cat-file", "-e", &format!("{COMMIT}^{{commit}}")])).with_context(|| {
        format!("the released commit {NAME} is not in the git history; in a shallow clone, run `git fetch --unshallow`")
    })?;
    let archive = git().args(["archive", "--format=tar", COMMIT]).output().context("cannot run git")?;
    ensure!(archive.status.success(), "git archive failed: {}", String::from_utf8_lossy(&archive.stderr));
    if source.exists() {
        fs::remove_dir_all(source)?;
    }
    fs::create_dir_all(source)?;
    tar::Archive::new(&archive.stdout[..]).unpack(source).context("cannot unpack the released sources")
}

/// Adds the commit to the version. Cargo tells two packages apart by name and version, and not by
/// their workspace's folder: without this it could take one build of the operator for the other.
fn mark_version(source: &Path) -> Result<()> {
    let path = source.join("Cargo.toml");
    let manifest = fs::read_to_string(&path)?;
    let (head, rest) = manifest.split_once("\nversion = \"").context("the released Cargo.toml has no version")?;
    let (version, tail) = rest.split_once('"').context("the released version has no end")?;
    Ok(fs::write(&path, format!("{head}\nversion = \"{version}+{NAME}\"{tail}"))?)
}

/// Uses the dependencies that are compiled in `shared`, and leaves the programs there alone.
fn compile(source: &Path, shared: &Path) -> Result<PathBuf> {
    let target = source.join("target");
    let mut cargo = workspace::cargo();
    // `--workspace` gives the dependencies the features that they have in our own build. `--locked`
    // would refuse the marked version; the dependencies stay as the released Cargo.lock has them.
    cargo.current_dir(source).args(["build", "--workspace", "--bin", OPERATOR, "--target-dir"]).arg(&target);
    cargo.arg("--config").arg(workspace::root().join(".cargo/config.toml"));
    // It runs once, which does not repay the optimisation.
    cargo.args(["--config", "profile.dev.package.ystream-operator.opt-level=0"]);
    cargo.env("CARGO_BUILD_BUILD_DIR", shared).env("CARGO_INCREMENTAL", "0");
    ensure!(cargo.status().context("cannot run cargo")?.success(), "cannot build {}", source.display());
    Ok(target.join("debug").join(OPERATOR))
}
