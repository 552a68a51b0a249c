//! Where the sources and the built programs are.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub const SIMULATOR: [&str; 1] = ["yasim"];
pub const PROGRAMS: [&str; 3] = ["ystream-operator", "kubectl-ystream", "yasim"];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("testkit is inside the workspace")
}

/// The folder of the profile that this program was built in, such as `target/debug`.
pub fn bin_dir() -> PathBuf {
    let mut dir = env::current_exe().expect("a running program has a path");
    dir.pop();
    if dir.ends_with("deps") {
        dir.pop();
    }
    dir
}

pub fn operator() -> PathBuf {
    bin_dir().join("ystream-operator")
}

pub fn yasim() -> PathBuf {
    bin_dir().join("yasim")
}

pub fn odbc_driver() -> PathBuf {
    bin_dir().join("libyasim_odbc.so")
}

pub fn client_library() -> PathBuf {
    bin_dir().join("libyasim_client.so")
}

/// Builds `programs` and the simulator's drivers into [`bin_dir`], unless `YSTREAM_PREBUILT` says
/// that they are there.
pub fn build(programs: &[&str]) -> Result<()> {
    if env::var_os("YSTREAM_PREBUILT").is_some() {
        return Ok(());
    }
    build_in(bin_dir().ends_with("release"), programs)
}

pub fn build_release(programs: &[&str]) -> Result<()> {
    build_in(true, programs)
}

fn build_in(release: bool, programs: &[&str]) -> Result<()> {
    let mut cargo = cargo();
    // Cargo picks the dependencies' features for the packages named. With all of them, this build
    // shares its work with `cargo test --workspace`.
    cargo.current_dir(root()).args(["build", "--workspace", "--lib"]);
    for program in programs {
        cargo.args(["--bin", program]);
    }
    if release {
        cargo.arg("--release");
    }
    let status = cargo.status().context("cannot run cargo")?;
    ensure!(status.success(), "cannot build {}", programs.join(", "));
    Ok(())
}

/// Cargo, as a shell would run it.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Cargo sets these for the program that it runs. Some build scripts watch them, and would
    // run again on every change between this build and one from a shell.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}
