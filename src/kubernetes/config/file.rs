//! The kubeconfig files, and the names in them.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use kube::config::{Kubeconfig, KubeconfigError};

use crate::plan::text::few;

/// Reads the file that the flag names, or else merges those of the environment. `None` if there is no file at all.
pub fn read(flag: Option<&Path>) -> Result<Option<Kubeconfig>> {
    let paths = match flag {
        Some(path) => vec![path.to_owned()],
        None => default_paths(),
    };
    if paths.is_empty() {
        return Ok(None);
    }
    let mut merged = Kubeconfig::default();
    for path in paths {
        merged = merged.merge(read_one(&path)?)?;
    }
    Ok(Some(merged))
}

/// kubectl passes over a missing file, unless the flag names it.
fn default_paths() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(list) = env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        paths.extend(env::split_paths(&list));
    } else if let Some(home) = env::home_dir() {
        paths.push(home.join(".kube/config"));
    }
    paths.retain(|path| path.exists());
    paths
}

fn read_one(path: &Path) -> Result<Kubeconfig> {
    Kubeconfig::read_from(path).map_err(|error| match error {
        KubeconfigError::ReadConfig(cause, _) => anyhow!("{}: {cause}", path.display()),
        // The parser quotes the lines around a fault, and they may hold a token.
        _ => anyhow!("{} is not a valid kubeconfig; kubectl config view says why", path.display()),
    })
}

/// One of a kubeconfig's lists. It is written like the flag that chooses from it.
#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Section {
    Context,
    Cluster,
    User,
}

impl Section {
    pub fn names(self, file: &Kubeconfig) -> Vec<String> {
        match self {
            Self::Context => file.contexts.iter().map(|entry| entry.name.clone()).collect(),
            Self::Cluster => file.clusters.iter().map(|entry| entry.name.clone()).collect(),
            Self::User => file.auth_infos.iter().map(|entry| entry.name.clone()).collect(),
        }
    }

    /// Fails unless the list has that name.
    pub(super) fn require(self, file: &Kubeconfig, name: &String) -> Result<()> {
        let known = self.names(file);
        if !known.contains(name) {
            bail!("the kubeconfig has no {self} {name}{}", choices(known));
        }
        Ok(())
    }
}

/// The end of a message about an unknown name.
pub fn choices(known: Vec<String>) -> String {
    if known.is_empty() { String::new() } else { format!("; choose from: {}", few(known, ", ")) }
}
