//! Installing from the release downloads of Kubernetes and etcd.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use ureq::Agent;

use super::KUBERNETES_PROGRAMS;
use crate::api::tls;

const ETCD_VERSION: &str = "3.6.5";

/// Where the downloads are.
pub struct Releases {
    /// The URL of a folder with each program, and its checksum in `<program>.sha256`.
    pub kubernetes: String,
    /// The URL of a folder with `<etcd_name>.tar.gz` and `SHA256SUMS`.
    pub etcd: String,
    pub etcd_name: String,
}

impl Releases {
    pub fn official(version: &str) -> Result<Self> {
        let arch = match (std::env::consts::OS, std::env::consts::ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            (os, arch) => bail!("no Kubernetes server download is known for {os} on {arch}"),
        };
        Ok(Self {
            kubernetes: format!("https://dl.k8s.io/release/v{version}/bin/linux/{arch}"),
            etcd: format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD_VERSION}"),
            etcd_name: format!("etcd-v{ETCD_VERSION}-linux-{arch}"),
        })
    }

    /// Puts the programs in `bin`, each only after its checksum has matched.
    pub fn install(&self, bin: &Path) -> Result<()> {
        fs::create_dir_all(bin)?;
        let agent: Agent = Agent::config_builder()
            .tls_config(tls().build())
            .timeout_global(Some(Duration::from_mins(30)))
            .timeout_connect(Some(Duration::from_secs(30)))
            .build()
            .into();
        for program in KUBERNETES_PROGRAMS {
            let url = format!("{}/{program}", self.kubernetes);
            let sums = text(&agent, &format!("{url}.sha256"))?;
            let sum = sums.split_whitespace().next().unwrap_or_default();
            save_program(verified(&agent, &url, sum, bin)?, &bin.join(program))?;
        }
        self.install_etcd(&agent, bin)
    }

    fn install_etcd(&self, agent: &Agent, bin: &Path) -> Result<()> {
        let name = format!("{}.tar.gz", self.etcd_name);
        let sums = text(agent, &format!("{}/SHA256SUMS", self.etcd))?;
        let sum = sums
            .lines()
            .find_map(|line| line.strip_suffix(&name)?.split_whitespace().next())
            .with_context(|| format!("{}/SHA256SUMS does not list {name}", self.etcd))?;
        let file = verified(agent, &format!("{}/{name}", self.etcd), sum, bin)?;
        for entry in tar::Archive::new(GzDecoder::new(file)).entries()? {
            let entry = entry?;
            if entry.path()? == Path::new(&self.etcd_name).join("etcd") {
                return save_program(entry, &bin.join("etcd"));
            }
        }
        bail!("{name} does not hold etcd")
    }
}

fn text(agent: &Agent, url: &str) -> Result<String> {
    let text = agent.get(url).call().and_then(|response| response.into_body().read_to_string());
    text.with_context(|| format!("cannot download {url}"))
}

/// Downloads to a file without a name in `dir`, so that nothing unverified can be left behind.
fn verified(agent: &Agent, url: &str, expected: &str, dir: &Path) -> Result<File> {
    let failed = || format!("cannot download {url}");
    let mut file = tempfile::tempfile_in(dir)?;
    let response = agent.get(url).call().with_context(failed)?;
    io::copy(&mut response.into_body().into_reader(), &mut file).with_context(failed)?;
    file.rewind()?;
    let mut hasher = Sha256::new();
    io::copy(&mut file, &mut hasher)?;
    let actual = format!("{:x}", hasher.finalize());
    ensure!(actual.eq_ignore_ascii_case(expected), "{url} has the checksum {actual}, but {expected:?} is published");
    file.rewind()?;
    Ok(file)
}

fn save_program(mut content: impl Read, path: &Path) -> Result<()> {
    io::copy(&mut content, &mut File::create(path)?)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}
