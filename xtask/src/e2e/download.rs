//! A release's files, as a user has them: checked and unpacked, in a folder outside the checkout.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::process::output;

use super::images::OPERATOR;
use crate::dist::{PROGRAMS, VERSION};

pub fn dir() -> PathBuf {
    env::temp_dir().join("download")
}

pub fn chart() -> String {
    dir().join(format!("ystream-operator-{VERSION}.tgz")).display().to_string()
}

pub fn prepare() -> Result<()> {
    let mut dist = Command::new(env::current_exe()?);
    dist.args(["dist", "--debug", "--image", OPERATOR, "--url=https://example.com", "--out"]).arg(dir());
    output(dist.env("YSTREAM_PREBUILT", "1")).context("cannot build the release's files")?;

    let run = |program: &Path, args: &[&str]| output(Command::new(program).current_dir(dir()).args(args));
    run(
        Path::new("sh"),
        &["-ec", "sha256sum --check --strict SHA256SUMS; tar -xzf ystream-operator-*-linux-*.tar.gz"],
    )?;
    for program in PROGRAMS {
        let version = run(&dir().join(program), &["--version"])?;
        ensure!(version.trim() == format!("{program} {VERSION}"), "{program} --version prints {version}");
    }
    Ok(())
}
