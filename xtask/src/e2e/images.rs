//! The images, made from this machine's files, since none can be pulled.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use testkit::process::output;
use testkit::{tools, workspace};

use super::download;
use crate::dist::{PROGRAMS, VERSION};

pub const OPERATOR: &str = "localhost/ystream-operator";
/// The simulator's drivers, laid out as docs/install.md lays out the vendor's.
pub const DRIVER: &str = "localhost/driver:e2e";
pub const CLIENT: &str = "localhost/yasim:e2e";
pub const SANDBOX: &str = "localhost/sandbox:e2e";
const BASE: &str = "localhost/base:e2e";

/// Returns an archive of each image.
pub fn build(dir: &Path) -> Result<Vec<PathBuf>> {
    let built = |name| workspace::bin_dir().join(name);
    let busybox = tools::on_path("busybox").context("busybox is missing")?;

    // In place of Debian: the C library that the programs were linked with, OpenSSL under its own names, and a few commands.
    let base = dir.join("base");
    let ssl = format!("/usr/lib/{}-linux-gnu/libssl.so.3", std::env::consts::ARCH);
    let openssl = [ssl.replace("libssl", "libcrypto"), ssl];
    let linked = PROGRAMS.into_iter().chain(["yasim", "libyasim_odbc.so", "libyasim_client.so"]).map(built);
    let linked = linked.chain([busybox.clone()]).chain(openssl.iter().map(PathBuf::from));
    for library in linked.flat_map(|file| libraries(&file)).chain(openssl.clone()).collect::<BTreeSet<_>>() {
        place(Path::new(&library), &base, &library)?;
    }
    place(&busybox, &base, "bin/busybox")?;
    for command in ["cp", "ln", "sh", "sleep", "touch"] {
        symlink("busybox", base.join("bin").join(command))?;
    }
    layer(BASE, &base, "FROM scratch", "")?;

    let from_base = format!("FROM {BASE}");
    fs::create_dir_all(dir.join("sandbox"))?;
    layer(SANDBOX, &dir.join("sandbox"), &from_base, r#"ENTRYPOINT ["/bin/sleep", "86400"]"#)?;
    place(&workspace::odbc_driver(), &dir.join("driver"), "opt/yashandb/lib/libyas_odbc.so")?;
    place(&workspace::client_library(), &dir.join("driver"), "opt/yashandb/lib/libyascli.so")?;
    layer(DRIVER, &dir.join("driver"), &from_base, "")?;
    place(&built("yasim"), &dir.join("client"), "bin/yasim")?;
    layer(CLIENT, &dir.join("client"), &from_base, "ENV PATH=/bin")?;

    // The Dockerfile's last stage as it is, with the two stages before it replaced.
    let (stage, operator) = (dir.join("build"), format!("{OPERATOR}:{VERSION}"));
    for program in PROGRAMS {
        place(&download::dir().join(program), &stage, &format!("out/bin/{program}"))?;
    }
    output(
        bud(&operator)
            .arg(format!("--build-context=build={}", stage.display()))
            .arg(format!("--build-context=base=container-image://{BASE}"))
            .arg(workspace::root()),
    )?;

    let export = |(number, image): (usize, &str)| {
        let archive = dir.join(format!("{number}.tar"));
        output(buildah().args(["push", "--quiet", image, &format!("docker-archive:{}:{image}", archive.display())]))?;
        Ok(archive)
    };
    [SANDBOX, DRIVER, CLIENT, &operator].into_iter().enumerate().map(export).collect()
}

/// The shared libraries that a program loads. `ldd` fails on a static one, which has none.
fn libraries(program: &Path) -> Vec<String> {
    let listing = output(Command::new("ldd").arg(program)).unwrap_or_default();
    listing.split_whitespace().filter(|word| word.starts_with('/')).map(String::from).collect()
}

pub fn place(file: &Path, root: &Path, path: &str) -> Result<()> {
    let target = root.join(path.trim_start_matches('/'));
    fs::create_dir_all(target.parent().unwrap_or(root))?;
    fs::copy(file, &target).map(drop).with_context(|| format!("cannot copy {}", file.display()))
}

/// An image with the content of the folder `root` added.
fn layer(image: &str, root: &Path, from: &str, settings: &str) -> Result<()> {
    let file = root.with_extension("Dockerfile");
    fs::write(&file, format!("{from}\nCOPY . /\n{settings}\n"))?;
    output(bud(image).arg("--file").arg(file).arg(root)).map(drop)
}

fn bud(image: &str) -> Command {
    let mut command = buildah();
    command.args(["bud", "--isolation=chroot", "--pull-never", "--format=docker", "--tag", image]);
    command
}

fn buildah() -> Command {
    let mut command = Command::new("buildah");
    command.args(["--storage-driver=vfs", "--root=/var/lib/containers", "--runroot=/run/containers"]);
    command
}
