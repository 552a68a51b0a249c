//! Both programs and the licence, for one architecture.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use testkit::process::output;
use testkit::workspace;

use super::VERSION;

pub const PROGRAMS: [&str; 2] = ["ystream-operator", "kubectl-ystream"];

pub struct Archive {
    pub name: String,
    pub architecture: &'static str,
}

pub fn write(programs: &Path, out: &Path) -> Result<Archive> {
    let [operator, plugin] = PROGRAMS.map(|name| architecture(&programs.join(name)));
    let architecture = operator?;
    ensure!(architecture == plugin?, "the programs in {} are for different architectures", programs.display());
    let name = format!("ystream-operator-{VERSION}-linux-{architecture}.tar.gz");
    ensure!(!out.join(&name).exists(), "--programs names two folders for {architecture}");

    // The modes are set here, since a workflow's artifacts lose them.
    let stage = tempfile::tempdir()?;
    let files = [(programs, PROGRAMS[0], 0o755), (programs, PROGRAMS[1], 0o755), (workspace::root(), "LICENSE", 0o644)];
    for (folder, file, mode) in files {
        fs::copy(folder.join(file), stage.path().join(file))?;
        fs::set_permissions(stage.path().join(file), Permissions::from_mode(mode))?;
    }
    let mut tar = Command::new("tar");
    tar.current_dir(stage.path()).args(["--create", "--gzip", "--owner=0", "--group=0", "--numeric-owner", "--file"]);
    output(tar.arg(out.join(&name)).args(files.map(|(_, file, _)| file)))?;
    Ok(Archive { name, architecture })
}

/// Read from the ELF header, so that no archive gets the name of another architecture.
fn architecture(program: &Path) -> Result<&'static str> {
    let mut header = [0; 20];
    File::open(program)
        .and_then(|mut file| file.read_exact(&mut header))
        .with_context(|| format!("cannot read {}", program.display()))?;
    match header {
        [0x7f, b'E', b'L', b'F', .., 62, 0] => Ok("amd64"),
        [0x7f, b'E', b'L', b'F', .., 183, 0] => Ok("arm64"),
        _ => bail!("{} is not a Linux program for amd64 or arm64", program.display()),
    }
}
