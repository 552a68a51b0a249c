//! Finding or installing the programs that the local cluster is made of.

pub mod cache;
pub mod conda;
pub mod releases;

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::output;
use cache::Cache;
use conda::Conda;
use releases::Releases;

pub const KUBERNETES_VERSION: &str = "1.34.3";
/// Of the oldest release that the chart claims.
pub const OLDEST_KUBERNETES: &str = "1.29.4";

const KUBERNETES_PROGRAMS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kubectl"];

/// The folder that holds etcd, kube-apiserver, kube-controller-manager and kubectl.
///
/// It is `YSTREAM_KUBE_BIN`; else they come from conda-forge, if a conda client is installed; else
/// from their projects' own releases.
pub fn kubernetes() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("YSTREAM_KUBE_BIN") {
        return complete(Path::new(&dir)).context("YSTREAM_KUBE_BIN names an unusable folder");
    }
    kubernetes_at(KUBERNETES_VERSION)
}

/// The same for this very version.
pub fn kubernetes_at(version: &str) -> Result<PathBuf> {
    let prefix = Cache::of_user()?
        .get(&format!("kubernetes-{version}"), |prefix| {
            eprintln!("Installing Kubernetes {version} in {}", prefix.display());
            let server = format!("kubernetes-server={version}");
            let client = format!("kubernetes-client={version}");
            match Conda::find() {
                Some(conda) => conda.install(prefix, &[&server, &client, "etcd"])?,
                None => Releases::official(version)?.install(&prefix.join("bin"))?,
            }
            complete(&prefix.join("bin")).map(drop)
        })
        .context("cannot install Kubernetes; set YSTREAM_KUBE_BIN to a folder with its programs")?;
    Ok(prefix.join("bin"))
}

fn complete(dir: &Path) -> Result<PathBuf> {
    let programs = KUBERNETES_PROGRAMS.into_iter().chain(["etcd"]);
    let missing: Vec<_> = programs.filter(|name| !dir.join(name).is_file()).collect();
    ensure!(missing.is_empty(), "{} lacks {}", dir.display(), missing.join(", "));
    Ok(path::absolute(dir)?)
}

/// The path of `program`: on `PATH`, or else installed once from conda-forge's `package`, which
/// may carry a version, as in `kubernetes-helm=4`.
pub fn tool(program: &str, package: &str) -> Result<PathBuf> {
    on_path(program).map_or_else(|| installed(program, package), Ok)
}

fn installed(program: &str, package: &str) -> Result<PathBuf> {
    let prefix = Cache::of_user()?.get(&package.replace('=', "-"), |prefix| {
        Conda::find()
            .with_context(|| format!("install {program}, or micromamba to have it fetched"))?
            .install(prefix, &[package])
    })?;
    let path = prefix.join("bin").join(program);
    ensure!(path.is_file(), "the package {package} has no program {program}");
    Ok(path)
}

/// A program of Kubernetes that only a real node needs, from conda-forge's `package` if need be.
pub fn node_program(program: &str, package: &str) -> Result<PathBuf> {
    let beside = kubernetes()?.join(program);
    if beside.is_file() { Ok(beside) } else { tool(program, &format!("{package}={KUBERNETES_VERSION}")) }
}

/// Helm 4, the first whose `--wait` waits for custom resources. An older one on `PATH` is passed over.
pub fn helm() -> Result<PathBuf> {
    let is_new = |helm: &PathBuf| {
        output(Command::new(helm).args(["version", "--short"])).is_ok_and(|version| !version.starts_with("v3."))
    };
    on_path("helm").filter(is_new).map_or_else(|| installed("helm", "kubernetes-helm=4"), Ok)
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| path.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_incomplete_folder_is_refused_with_what_it_lacks() {
        let dir = tempfile::tempdir().unwrap();
        for name in ["kubectl", "kube-apiserver"] {
            std::fs::write(dir.path().join(name), "").unwrap();
        }
        let error = complete(dir.path()).unwrap_err().to_string();
        assert!(error.ends_with("lacks kube-controller-manager, etcd"), "{error}");
    }
}
